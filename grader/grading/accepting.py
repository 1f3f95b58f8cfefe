"""Lists an assignment's flags and accepts them, for one student or for many at once."""

import json
import shlex
from collections.abc import Collection, Iterable

from grader.core import hashing
from grader.core.terminal import count, one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, marking, record
from grader.gradebook.flags import GRADE_RULES, flags_of
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Grade
from grader.grading import outputs
from grader.grading.rosters import Lookup
from grader.grading.summary import grouped


def require_kinds(kinds: Iterable[str]) -> None:
    """Raise UsageError if any of these words is not the name of a flag."""
    for kind in kinds:
        if kind not in GRADE_RULES:
            raise UsageError(
                f"There is no flag {kind!r}. `grader accept DIR` lists the flags that are raised."
            )


def list_flags(book: Gradebook) -> list[str]:
    """Return lines that show each kind of flag that is raised, with the command that accepts it."""
    lines = []
    with book.snapshot():
        grades, attempts = _flagged_grades(book), record.counted_ids(book)
    for kind, rule in GRADE_RULES.items():
        flagged = [grade for grade in grades if kind in grade["flag_facts"]]
        if not flagged:
            continue
        texts = [
            (name_of(grade), flag.text) for grade in flagged for flag in flags_of(grade) if flag.kind == kind
        ]
        revision = _revision(flagged, [kind], attempts)
        lines += [
            f"{kind}, {count(len(flagged), 'student')}: {rule.cause}.",
            *(f"  {one_line(line)}" for line in grouped(texts, limit=len(texts))),
            f"  To fix it: {rule.clears}",
            f"  If these grades are right: grader accept {shlex.quote(str(book.folder))} {kind}"
            f" --revision {revision} --reason TEXT",
            "",
        ]
    return lines[:-1] or ["No grade is flagged."]


def accept_flags(
    book: Gradebook, kinds: list[str], students: list[str], reason: str, by: str, revision: str | None = None
) -> list[str]:
    """Accept flags of these kinds for these students or, if none is named, for all. Return the lines to print.

    `revision` is what `list_flags` printed. If the flags have changed since then, nothing is accepted.
    """
    require_kinds(kinds)
    if not reason.strip():
        raise UsageError(
            'Accepting a flag needs a --reason, such as --reason "nobody was more than a day late".'
        )
    with book.transaction():
        grades = [grade for grade in _flagged_grades(book) if grade["flag_facts"].keys() & kinds]
        if revision is not None and revision != _revision(grades, kinds, record.counted_ids(book)):
            raise marking.Conflict(
                f"These flags have changed since revision {revision}, so nothing was accepted."
                f" Look at them again with: grader accept {shlex.quote(str(book.folder))}"
            )
        if students:
            grades = _only_those_of(book, grades, students, kinds)
        lines = [accept(book, grades, kind, by, reason) for kind in dict.fromkeys(kinds)]
    outputs.refresh(book)
    if still_flagged := sum(bool(row["flags"]) for row in book.rows()):
        lines.append(f"Still flagged: {count(still_flagged, 'grade')}.")
    return lines


def accept(book: Gradebook, grades: list[Grade], kind: str, by: str, reason: str) -> str:
    """Record that these grades are right in spite of any flags of one kind. Return a line that says whose."""
    flagged = [grade for grade in grades if kind in grade["flag_facts"]]
    if not flagged:
        return f"Nobody has the flag {kind}."
    for grade in flagged:
        student, facts = grade["student"], grade["flag_facts"][kind]
        attempt = record.counted_id(book, student)
        marking.decide(book, student, "accept", kind, facts, by, reason, attempt, revision=None)
    return one_line(
        f"Accepted {kind} for {count(len(flagged), 'student')}: {', '.join(map(name_of, flagged))}"
    )


def _only_those_of(
    book: Gradebook, grades: list[Grade], students: list[str], kinds: list[str]
) -> list[Grade]:
    """Pick out the grades of the students whom staff named. Refuse a student who has none of these flags."""
    by_student = {grade["student"]: grade for grade in grades}
    wanted = dict.fromkeys(map(Lookup(book).student, students))
    for student in wanted:
        if student not in by_student:
            raise UsageError(f"{student} has no flag {' or '.join(kinds)}, so nothing was accepted.")
    return [by_student[student] for student in wanted]


def _flagged_grades(book: Gradebook) -> list[Grade]:
    return [book.grade(row["student"]) for row in book.rows() if row["flags"]]


def _revision(grades: list[Grade], kinds: Collection[str], attempts: dict[str, str]) -> str:
    """Return a short digest of who has these flags, on which attempt, and with which facts."""
    state = [
        [grade["student"], attempts[grade["student"]], kind, facts]
        for grade in grades
        for kind, facts in grade["flag_facts"].items()
        if kind in kinds
    ]
    return hashing.sha256(json.dumps(state), 6)
