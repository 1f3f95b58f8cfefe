"""Handing out slip days and accommodations, one assignment after another."""

from collections.abc import Iterator

from grader.core.parsing import format_number as number
from grader.core.terminal import count, who
from grader.gradebook import Gradebook, term
from grader.gradebook.totals import TermStudent
from grader.gradebook.types import Allowance, Row
from grader.grading import enrolment, outputs
from grader.grading.term.folders import Graded
from grader.grading.term.policy import TermPolicy


def settle(folders: list[Graded], members: list[TermStudent], policy: TermPolicy) -> list[str]:
    """Bring each gradebook, its reports and `members` up to date. Gives a line for each score that moved.

    A gradebook is told what each student has left, and works out what they spend. Every run starts from the
    whole allowance, so it mends whatever an earlier one left, even one that was cut off.
    """
    moved: list[str] = []
    for member in members:
        member.slip_days_left = policy.slip_days
    for graded in folders:
        present = {m.rows[graded.name]["student"]: m for m in members if graded.name in m.rows}
        allowances = {
            student: Allowance(member.slip_days_left, policy.slip_days_each, member.extra_hours)
            for student, member in present.items()
        }
        for row in _give(graded, allowances):
            if member_of_row := present.get(row["student"]):
                moved += _move(graded.name, member_of_row.rows[graded.name], row)
                member_of_row.rows[graded.name] = row
                member_of_row.slip_days_left -= row["slip_days"]
    return moved


def _give(graded: Graded, allowances: dict[str, Allowance]) -> list[Row]:
    """Allowances can be worked out again, so they take no backup's place."""
    with Gradebook(graded.path) as book:
        behind = book.outdated()
        changed = term.changed_allowances(book, allowances) if graded.outline["policy"] else {}
        if not changed and not behind:
            return graded.rows
        book.check()
        with book.transaction():
            term.store_allowances(book, changed)
            if book.metadata("attempt_rule") == "on-time":  # an accommodation may change which that is
                enrolment.enrol(book)
        outputs.write_students(book)
        outputs.write_tables(book)
        rows = list(book.rows())
        # class.html reads every result, and shows no due time.
        if behind or list(map(_undated, rows)) != list(map(_undated, graded.rows)):
            outputs.write_overview(book)
        return rows


def _undated(row: Row) -> dict[str, object]:
    return {**row, "extended_to": None}


def _move(assignment: str, before: Row, after: Row) -> Iterator[str]:
    if before["score"] == after["score"]:
        return
    causes = ["an accommodation changed"] if before["extended_to"] != after["extended_to"] else []
    if before["slip_days"] != after["slip_days"]:
        was = f", not {before['slip_days']}" if before["slip_days"] else ""
        causes.append(f"spends {count(after['slip_days'], 'slip day')}{was}")
    if after["status"] == "withheld":
        causes.append(f"another attempt counts, so grade {assignment} again")
    old, new = (number(row["score"]) or "no score" for row in (before, after))
    yield f"{assignment}, {who(after['student'], after['name'])}: {old} -> {new}: {'; '.join(causes)}"
