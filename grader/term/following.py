"""Keeps a term up to date when one of its assignments changes, or is about to be sent to a platform."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.core.terminal import one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, backups
from grader.gradebook.database import Store
from grader.grading import outputs
from grader.grading.summary import section
from grader.term import POLICY_FILE
from grader.term.folders import graded_in, is_graded
from grader.term.store import TermStore


def term_of(folder: Path) -> Path | None:
    """Return the term that an assignment's folder is in, if `grader term` or the site has made it one."""
    if folder.name in ("", ".."):  # Such a path does not show its parent.
        folder = folder.resolve()
    return folder.parent if TermStore.is_in(folder.parent) else None


def follow(folder: Path, course: Path | None = None) -> list[str]:
    """Update the term after a command has changed an assignment, and return the lines to print.

    The command's work stands, whatever is wrong with the term.
    """
    try:
        return _settle(folder, course)
    except UsageError as error:
        return ["", f"The term's slip days and totals are out of date: {error}"]


@contextmanager
def open_to_send(
    folder: Path, course: Path | None, say: Callable[[list[str]], None], feedback_or_raw: bool = False
) -> Iterator[Store]:
    """Open an assignment's gradebook with its slip days settled or, given a term, the store of its totals."""
    is_term = not is_graded(folder) and bool(graded_in(folder))
    lines = []
    if is_term and feedback_or_raw:
        raise UsageError(f"{folder} is a term, whose totals have no feedback and no raw scores.")
    if is_term:
        from grader.term.run import total_term

        term = total_term(folder, course)
        lines = term.notes + section("Scores that moved", term.moved, len(term.moved))
    elif is_graded(folder):
        _require_policy_applied(folder, course)
        lines = _settle(folder, course)
    if lines:
        say(lines)
    source = TermStore(folder) if is_term else Gradebook(folder)
    with source:
        source.check()
        yield source


@contextmanager
def open_for_export(
    folder: Path,
    course: Path | None,
    say: Callable[[list[str]], None],
    take_excusals: Callable[[Gradebook], list[str]],
    feedback_or_raw: bool,
) -> Iterator[Store]:
    """Open an assignment's grades, or a term's totals.

    For a term, `take_excusals` first asks the platform about each assignment, since a student may have been
    excused there after its scores were sent.
    """
    if not is_graded(folder):
        for path in graded_in(folder):
            with Gradebook(path) as book:
                if lines := take_excusals(book):
                    say([one_line(f"{path.name}: {line}") for line in lines])
                    outputs.refresh(book)
    with open_to_send(folder, course, say, feedback_or_raw) as book:
        try:
            yield book
        finally:
            if isinstance(book, Gradebook) and book.outdated():  # The platform has told of an excusal.
                outputs.refresh(book)
            # A score that has now been handed back may free slip days, or a later grade.
            if isinstance(book, Gradebook) and term_of(folder) and (lines := follow(folder, course)):
                say(lines)
        backups.back_up(book)


def _settle(folder: Path, course: Path | None) -> list[str]:
    """Total the term that an assignment is in, and return lines on the scores that moved.

    If it is in no term but its course has a course.yaml, return a reminder to run `grader term`.
    """
    if term := term_of(folder):
        from grader.term.run import total_term

        return total_term(term).moved_lines()
    if _unapplied_policy(folder, course):
        return ["", f"{POLICY_FILE} is not applied to {folder} until you run: grader term {folder.parent}"]
    return []


def _unapplied_policy(folder: Path, course: Path | None) -> Path | None:
    """Return the course's course.yaml, if it has one and this assignment's folder is not in a term yet."""
    from grader.term.policy import course_near

    root = course or course_near(folder.resolve())
    if root and (root / POLICY_FILE).exists() and not term_of(folder):
        return root / POLICY_FILE
    return None


def _require_policy_applied(folder: Path, course: Path | None) -> None:
    """Refuse to send grades that lack the slip days or the accommodations of course.yaml."""
    from grader.core.settings import read_yaml
    from grader.term.policy import TermPolicy

    path = _unapplied_policy(folder, course)
    if not path:
        return
    policy = read_yaml(path, TermPolicy)
    with Gradebook(folder) as book:
        lacks_accommodations = policy.accommodations and book.outline()["policy"]
        lacks_slip_days = policy.slip_days and any(row["penalty"] for row in book.rows())
    if lacks_accommodations or lacks_slip_days:
        raise UsageError(
            f"Nothing was sent, since the slip days and accommodations of {path} are not applied to {folder}."
            f" Run this first: grader term {folder.parent}"
        )
