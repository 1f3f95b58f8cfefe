"""Every way in which a grade can rest on a guess: its cause, who must act, and what clears it.

Any flag is also cleared by accepting it in `grader adjust`, until the work or the flag's words change.
"""

from typing import NamedTuple

from grader.gradebook.types import Grade, Row


class Rule(NamedTuple):
    cause: str
    who: str  # must act: a "TA", a "marker", the "instructor" or the "author"
    clears: str
    holds: bool = False  # whether the grade stays here. Otherwise it leaves, and the student is named


class Flag(NamedTuple):
    kind: str
    text: str


RULES = {
    "machine": Rule(
        "This machine failed the code", "TA", "Mend the machine, and grade with `--afresh`.", holds=True
    ),
    "draft": Rule(
        "A draft that was never submitted",
        "instructor",
        "Once it is submitted, give a fresh worksheet as `--roster`.",
        holds=True,
    ),
    "newer_upload": Rule(
        "The platform has a later upload", "TA", "Download again, and grade that.", holds=True
    ),
    "partners_differ": Rule(
        "Partners handed in different work",
        "instructor",
        "`--forget` the upload that should not count, or part them in the roster.",
        holds=True,
    ),
    "stale_mark": Rule(
        "A mark is of an earlier answer or question", "marker", "Mark the answer again.", holds=True
    ),
    "stale_override": Rule(
        "An override is of earlier work", "TA", "Remove it, or repeat it with a new reason.", holds=True
    ),
    "unknown_time": Rule("Lateness is a guess", "TA", "Give the time as `submitted` in `grader adjust`."),
    "unread_extension": Rule(
        "The platform's extension could not be read", "TA", "Give it as `extension` in `grader adjust`."
    ),
    "unknown_group": Rule(
        "Handed in under another name",
        "TA",
        "If that is a group, give a roster with a group column, such as Canvas's group-set CSV.",
    ),
    "not_on_roster": Rule(
        "The sender is not known",
        "TA",
        "Put their id in the roster, or mark them `dropped` in `grader adjust`.",
    ),
    "matched_by_name": Rule("Matched by name alone", "TA", "Put the sender's id in the roster."),
    "which_attempt": Rule(
        "Another attempt may be the one to count",
        "TA",
        "Grade the right file alone, or choose with `--attempt`.",
    ),
    "withdrawn": Rule("No longer in the download", "TA", "`--forget` the student's earlier files."),
    "unread_file": Rule("A file could not be opened", "TA", "Ask for the file again, and grade it."),
    "no_work": Rule("No work was found", "TA", "Ask whether it is the right file, and grade the right one."),
    "misplaced_work": Rule(
        "Work may be in the wrong place", "TA", "Read it with `grader show`, and override what was missed."
    ),
    "repaired": Rule(
        "Broken code was mended by a guess",
        "TA",
        "Read it with `grader show`, and override what was misread.",
    ),
    "surprise": Rule(
        "It passed the student's check, and fails here",
        "author",
        "Find what differs between the two machines. Mend it and regrade, or override.",
    ),
    "weak_cases": Rule(
        "A wrong answer has full marks", "author", "Add a hidden case that catches it, and regrade."
    ),
}
# A total has these beside the flags of its grades.
RULES |= {
    "not_due": Rule(
        "Missing work is not due yet", "TA", "Grade it when it comes, or wait until it is due.", holds=True
    ),
    "provisional": Rule("A grade in the total is unfinished", "TA", "Finish that assignment's grading."),
    "doubtful_identity": Rule(
        "The row may be two students, or part of one",
        "TA",
        "Give rosters with emails, or list their ids under `same_student` in course.yaml.",
    ),
    "not_listed": Rule(
        "Not in an assignment's gradebook",
        "TA",
        "Grade it with a roster that has them, and then excuse them or mark them `dropped`.",
    ),
    "counts_zero": Rule("Missing work counts as 0", "TA", "Grade the work, or excuse them from it."),
}


def flags_of(grade: Grade | Row) -> list[Flag]:
    return [Flag(grade["flag_kinds"][text], text) for text in grade["flags"]]
