"""Tells this assignment's work from another assignment's, by the names that the files define."""

from collections.abc import Collection

from grader.sandbox.loader.statements import DEFINITIONS
from grader.sandbox.loader.submission import Submission

# Two assignments may share a name or two, such as `entropy`. Such a file is taken for the other's when it has
# this many definitions that are unknown here for each name that is known, and at least the minimum in all.
UNKNOWN_PER_KNOWN = 3
MIN_UNKNOWN = 6


def is_other_work(submission: Submission, attempted: Collection[str], needed: Collection[str]) -> bool:
    """Return whether the files are for another assignment. The untouched hand-out is not.

    `attempted` names the problems and written questions that have an answer, and `needed` has the keys of the
    statements that those answers use.
    """
    problems = submission.spec.graded.keys()
    defined = {name for program in submission.ranked for name in program.assignments}
    known = set(attempted) | (problems & defined)
    if not known:
        return bool(problems)
    if 2 * len(known) >= len(problems):
        return False
    unknown = {
        statement.node.name
        for statement in submission.ranked[0].statements
        if isinstance(statement.node, DEFINITIONS) and statement.key not in needed and not statement.given
    } - known
    return len(unknown) >= max(UNKNOWN_PER_KNOWN * len(known), MIN_UNKNOWN)


def describe_other_work(submission: Submission) -> str:
    """Return what a student is told of files that are for another assignment."""
    spec, main = submission.spec, submission.ranked[0]
    example = next(name for name in spec.graded if name not in main.assignments)
    return (
        f"No answer to {spec.assignment}, such as {example}, is in {main.file}. "
        "It seems to be for another assignment. Is it the right file?"
    )
