"""Lists every reason why a grade may be wrong, with who must act and what clears it.

A flagged grade is held back from every export until the cause is fixed, or a person accepts the flag.
"""

from typing import NamedTuple

from grader.core.result import Result
from grader.gradebook.types import Grade, Row


class Rule(NamedTuple):
    """What one kind of flag means."""

    cause: str
    who: str  # must act: a "TA", a "marker", the "instructor" or the "author"
    clears: str
    holds: bool = True  # whether it holds the grade back. If not, the export only names the student
    only_score: bool = False  # whether it doubts the score alone, so that an override of the total clears it


class Flag(NamedTuple):
    """A flag as staff read it. Code looks only at the kind, so the text may be reworded freely."""

    kind: str
    text: str


_OVERRIDE_OR_ACCEPT = "Read it with `grader show`, override any score that is wrong, and accept the flag."

GRADE_RULES = {
    "machine": Rule(
        "This machine could not run the code properly",
        "TA",
        "Fix the machine, and grade with `--afresh`.",
        only_score=True,
    ),
    "sandbox": Rule(
        "The sandbox or a package's version differs from the student's machine",
        "TA",
        _OVERRIDE_OR_ACCEPT,
        only_score=True,
    ),
    "draft": Rule(
        "The work is a draft that was never submitted",
        "instructor",
        "Once it is submitted, give a new worksheet as `--roster`.",
    ),
    "newer_upload": Rule("The platform has a later upload", "TA", "Download again, and grade that."),
    "partners_differ": Rule(
        "Partners handed in different work",
        "instructor",
        "`--forget` the upload that should not count, or separate them in the roster.",
    ),
    "stale_mark": Rule(
        "The answer or the question changed after it was marked",
        "marker",
        "Mark the answer again.",
        only_score=True,
    ),
    "stale_override": Rule(
        "The work changed after its score was overridden",
        "TA",
        "Remove the override, or repeat it with a new reason.",
        only_score=True,
    ),
    "stale_group": Rule(
        "The cases or the outputs changed after a group was given a score",
        "TA",
        "Save or undo the group's mark on the marking page, under Groups.",
        only_score=True,
    ),
    "unknown_time": Rule(
        "Lateness is a guess", "TA", "Give the time as `submitted` in `grader adjust`.", only_score=True
    ),
    "earlier_due": Rule(
        "The platform's due time is earlier than the one in assignment.yaml",
        "instructor",
        "If the platform's is right, put it in assignment.yaml and grade again.",
        only_score=True,
    ),
    "unread_extension": Rule(
        "The platform's extension could not be read",
        "TA",
        "Give it as `extension` in `grader adjust`.",
        only_score=True,
    ),
    "unknown_group": Rule(
        "The work was handed in under another name",
        "TA",
        "If that is a group, give a roster with a group column, such as Canvas's group-set CSV.",
    ),
    "not_on_roster": Rule(
        "The sender is not on the roster",
        "TA",
        "Put their id in the roster, or mark them `dropped` in `grader adjust`.",
    ),
    "matched_by_name": Rule(
        "The sender was matched by name alone", "TA", "Put the sender's id in the roster."
    ),
    "which_attempt": Rule(
        "Another attempt may be the one to count",
        "TA",
        "Grade the right file alone, or choose with `--attempt`.",
        only_score=True,
    ),
    "withdrawn": Rule(
        "The work is no longer in the download", "TA", "`--forget` the student's earlier files."
    ),
    "unread_file": Rule(
        "A file could not be opened", "TA", "Ask for the file again, and grade it.", only_score=True
    ),
    "no_work": Rule(
        "No work was found",
        "TA",
        "Ask whether it is the right file, and grade the right one.",
        only_score=True,
    ),
    "misplaced_work": Rule("Work may be in the wrong place", "TA", _OVERRIDE_OR_ACCEPT, only_score=True),
    "repaired": Rule("Broken code was repaired by a guess", "TA", _OVERRIDE_OR_ACCEPT, only_score=True),
    "surprise": Rule(
        "It passed the student's check, and fails here",
        "author",
        "Find what differs between the two machines. Fix it and regrade, or override and accept the flag.",
        only_score=True,
    ),
    # This is a limit of the test that applies to everyone who passes it, and no sign that this grade is wrong.
    "unconfirmed": Rule(
        "A test could be checked only inside the sandbox",
        "TA",
        "Read the answer, and override the score if it fakes the comparison.",
        holds=False,
        only_score=True,
    ),
    "own_layout": Rule(
        "One fault in a class may have cost several problems", "TA", _OVERRIDE_OR_ACCEPT, only_score=True
    ),
    "weak_cases": Rule(
        "A wrong answer has full marks",
        "author",
        "Add a hidden case that catches it, and regrade.",
        only_score=True,
    ),
}

# A term's total has these, as well as the flags of its grades.
TOTAL_RULES = {
    "not_due": Rule("Work is not due yet", "TA", "Wait until it is due, or export with `--include not_due`."),
    "doubtful_identity": Rule(
        "The row may be two students, or part of one",
        "TA",
        "Give rosters with emails, or list their ids under `same_student` in course.yaml.",
    ),
    "not_listed": Rule(
        "The student is not in an assignment's gradebook",
        "TA",
        "Grade it with a roster that has them. Excuse them if they joined the course later.",
    ),
    # An unfinished total is already held back by its status.
    "provisional": Rule(
        "A grade in the total is unfinished", "TA", "Finish that assignment's grading.", holds=False
    ),
    "counts_zero": Rule(
        "Missing work counts as 0", "TA", "Grade the work, or excuse them from it.", holds=False
    ),
}

RULES = GRADE_RULES | TOTAL_RULES


def flags_of(grade: Result | Grade | Row) -> list[Flag]:
    """Return the flags on a result of the engine, or those on a grade that nobody has accepted."""
    return [Flag(kind, text) for text, kind in grade.get("flag_kinds", {}).items()]


def holding_kinds(grade: Result | Grade | Row) -> list[str]:
    """Return the kinds of the flags that hold a grade, or a result of the engine, back."""
    return [flag.kind for flag in flags_of(grade) if RULES[flag.kind].holds]
