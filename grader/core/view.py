"""Decides what is shown of one problem's result, and in what words.

Every renderer draws this view: the student's check in a terminal, a notebook and the site (`student/`), the
feedback page and its text (`reports/`), `grader show`, and Gradescope's rows. It holds only what the student may see.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grader.core.result import CaseResult, Evidence, Outcome, Place, ProblemResult

OUTCOMES: dict[Outcome, str] = {
    "passed": "Right",
    "wrong": "Wrong answer",
    "not_attempted": "Not attempted",
    "error": "Raised an error",
    "timeout": "Too slow",
    "out_of_memory": "Out of memory",
    "forbidden": "Not allowed",
    "unmarked": "Not marked yet",
    "marked": "Marked",
}
_MAX_SOURCE_LINE = 200  # characters

Rows = list[tuple[str, str]]
"""Texts, each after its label, such as ("Hint", "Divide by N.")."""


class CaseLine(NamedTuple):
    """One case in a list of a problem's cases."""

    title: str
    passed: bool
    public: bool
    score: float
    max_score: float
    message: str  # what failed, or "" if the problem's message or an earlier line has said the same


class Example(NamedTuple):
    """A failed case whose input and answers the student may see."""

    title: str
    evidence: Evidence
    raised: bool  # whether the answer raised an exception, and so gave no value


@dataclass(frozen=True)
class ProblemView:
    """What a student is told about one problem. A text is "" where there is nothing to say."""

    message: str  # the main thing that is wrong
    hint: str
    notes: list[str]
    place: Place | None  # the line that the message or the hint is about
    source_line: str  # the code on that line
    value: str  # the student's own value of a wrong variable
    example: Example | None
    cases: list[CaseLine]  # those that have points or failed

    @property
    def failed_cases(self) -> list[CaseLine]:
        return [case for case in self.cases if not case.passed]


def view_of(problem: ProblemResult, others: Sequence[ProblemResult] = ()) -> ProblemView:
    """Return the view of a problem's result.

    The student's check passes the results of the `others`. It has no reference to stand in for an earlier
    problem as grading does, so its hint first points to any failing problem that this one calls.
    """
    message = problem.get("message") or ""
    return ProblemView(
        message=message,
        hint=_hint(problem, others),
        notes=notes_on(problem),
        place=problem.get("place"),
        source_line=_source_line(problem),
        value=problem.get("value", ""),
        example=_example(problem["cases"]),
        cases=_case_lines(problem["cases"], message),
    )


def fails(problem: ProblemResult) -> bool:
    """Return whether the problem was attempted and is not right."""
    return problem["outcome"] not in ("passed", "unmarked", "not_attempted")


def not_passing(problems: Iterable[ProblemResult]) -> list[str]:
    """Return the names of the problems that fail or are blank. A written answer that awaits its mark is neither."""
    return [
        problem["name"]
        for problem in problems
        if problem["outcome"] not in ("passed", "unmarked")
        or borrows_pages(problem)
        or has_unreadable_file(problem)
    ]


def borrows_pages(problem: ProblemResult) -> bool:
    """Return whether a written question has no answer of its own, and waits for a marker to look in the others' pages."""
    answer = problem.get("answer")
    return bool(answer and answer.get("is_borrowed")) and problem["outcome"] == "unmarked"


def has_unreadable_file(problem: ProblemResult) -> bool:
    """Return whether an answer on paper has a file that the student must hand in again."""
    answer = problem.get("answer")
    return bool(
        answer and any(page.get("fault", "no_extra") != "no_extra" for page in answer.get("pages", []))
    )


def notes_on(problem: ProblemResult) -> list[str]:
    """Return the grader's notes on a problem, with a sentence on any credit that was carried forward."""
    notes = list(problem.get("notes", ()))
    if carried := problem.get("carried"):
        earlier = " and ".join(f"`{name}`" for name in carried)
        notes.append(
            f"This was graded with a correct {earlier} in place of yours, so that mistake costs you only once."
        )
    return notes


def in_columns(rows: Rows, label_width: int, indent: int) -> str:
    """Return rows as plain text. Every line of a text starts in the same column, so that a table stays aligned."""
    lines = []
    for label, text in rows:
        first, *rest = text.split("\n")
        lines.append(label.ljust(label_width) + first)
        lines += [" " * label_width + line for line in rest]
    return textwrap.indent("\n".join(line.rstrip() for line in lines), " " * indent)


def _hint(problem: ProblemResult, others: Sequence[ProblemResult]) -> str:
    """Return a problem's hint, after a note on the failing problems that it calls."""
    hint = problem["hint"] or ""
    callees = [
        other["name"] for other in others if other["name"] in problem.get("calls", []) and fails(other)
    ]
    if not callees:
        return hint
    verb = "fails" if len(callees) == 1 else "fail"
    about_callees = (
        f"It calls {', '.join(callees)}, which {verb} too and may be the cause. "
        "In grading, a mistake in an earlier problem costs you points only once."
    )
    if not hint:
        return about_callees
    return f"{about_callees} If the mistake is here: {hint}"


def _source_line(problem: ProblemResult) -> str:
    """Return the code at the problem's place, if that is part of the code that was graded."""
    place = problem.get("place")
    if not place:
        return ""
    for excerpt in problem.get("code", []):
        lines = excerpt["text"].split("\n")
        index = place["line"] - excerpt["line"]
        if excerpt["file"] == place["file"] and excerpt["cell"] == place["cell"] and 0 <= index < len(lines):
            return lines[index].strip()[:_MAX_SOURCE_LINE]
    return ""


def _example(cases: list[CaseResult]) -> Example | None:
    """Return the first failed case whose evidence the student may see, or None if there is none."""
    for case in cases:
        if not case["passed"] and case["disclosed"] and case["evidence"]:
            return Example(case["title"], case["evidence"], raised=case["step"] == "error")
    return None


def _case_lines(cases: list[CaseResult], main_message: str) -> list[CaseLine]:
    """Return a line for each case that has points or failed. No message is repeated."""
    lines, said = [], {main_message}
    for case in cases:
        message = ""
        if not case["passed"] and case["message"] and case["message"] not in said:
            message = case["message"]
            said.add(message)
        if case["max_score"] or not case["passed"]:
            lines.append(
                CaseLine(
                    case["title"], case["passed"], case["public"], case["score"], case["max_score"], message
                )
            )
    return lines
