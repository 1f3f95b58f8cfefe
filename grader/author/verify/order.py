"""Warns where the order of a table's labelled rows is judged, although students are not told of any order."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from grader.author.checks import Checks
from grader.author.course import Assignment
from grader.author.verify.report import Finding, Report
from grader.core.values import adapted_in
from grader.core.values.tables import Table
from grader.engine.plan import Plan, ProblemPlan
from grader.judge.close import Close

if TYPE_CHECKING:  # Importing it loads a Markdown parser.
    from grader.author.release.outline import Block

_SPEAKS_OF_ORDER = re.compile(
    r"\b(order(ed|ing)?|sort(s|ed|ing)?|rank(s|ed|ing)?|(a|de)scending|(in|de)creasing|alphabetical(ly)?|"
    r"chronological(ly)?|\w+est (first|last|to))\b",
    re.IGNORECASE,
)
_ADVICE = (
    "Its rows must be in the order of your answer, but neither its docstring nor its text speaks of an order. "
    "A right answer in another order would lose points. Say which order you want, or write `{}`, "
    "with `AnyOrder` imported from grader."
)


def judges_row_order(problem: ProblemPlan) -> bool:
    """Return whether the default judge compares a table whose rows could be told apart by their labels."""
    cases = [case for case in problem.cases if not case.is_property and type(case.judge) is Close]
    values = adapted_in([trial.expected for case in cases for trial in case.trials])
    return any(type(value) is Table and _has_labelled_rows(value) for value in values)


def _has_labelled_rows(table: Table) -> bool:
    """Return whether the index is more than row numbers, such as those that a filter leaves."""
    is_named = any(level.name is not None for level in table.index)
    return len(table) > 1 and (is_named or any(type(label) is not int for label in table.row_labels))


def unstated_orders(
    assignment: Assignment, checks: Checks, public: Plan, report: Report
) -> Iterator[Finding]:
    """Yield the warnings. They are not stored with a proof, which outlives a change to the hand-out's text."""
    problems = [problem for problem in public.problems if report.problems[problem.name].judges_row_order]
    blocks = assignment.outline(public) if problems else []
    for problem in problems:
        text = _text_about(problem.name, blocks)
        if not problem.traits.is_value:
            text += f"\n{checks.answers[problem.name].__doc__}"
        if not _SPEAKS_OF_ORDER.search(text):
            yield Finding("order_not_stated", _ADVICE.format(_in_any_order(problem)), problem.name)


def _in_any_order(problem: ProblemPlan) -> str:
    """Return the declaration that accepts a problem's rows in any order."""
    if problem.traits.is_value:
        return f'Variable("{problem.name}", points={problem.points:g}, judge=AnyOrder())'
    return f"Problem({problem.name}, AnyOrder())"


def _text_about(name: str, blocks: list["Block"]) -> str:
    """Return a problem's title and text. If it has no text of its own, the nearest text above it counts."""
    text = ""
    for block in blocks:
        if block.kind in ("part", "text", "problem"):
            text = block.text or text
        if block.kind == "problem" and block.name == name:
            return f"{block.title}\n{text}"
    return ""
