"""Writes a student's feedback as plain text that is also Markdown, for platforms that will not show a page."""

from collections.abc import Iterator
from textwrap import indent

from grader.core.result import describe_place, evidence_rows
from grader.core.terminal import one_line, printable
from grader.core.view import in_columns
from grader.gradebook.types import Grade, GradedProblem
from grader.reports import words
from grader.reports.feedback import (
    Feedback,
    LostPoints,
    arrange,
    comment_on,
    mark_parts,
    remarks_on,
    without_score,
)

LABEL_WIDTH = 10
CODE_INDENT = 4


def feedback_text(grade: Grade) -> str:
    """Return all of a student's feedback as Markdown, without the sections that would be empty."""
    feedback = arrange(grade)
    to_fix = [paragraph for lost in feedback.to_fix for paragraph in _lost_points(lost)]
    written = [paragraph for problem in feedback.written for paragraph in _written(problem)]
    remarks = [f"`{name}`: {remark}" for name, remark in feedback.remarks]
    right = [
        problem for problem in grade["problems"] if problem["kind"] == "code" and not words.lost(problem)
    ]
    paragraphs = [
        *_heading(grade, feedback),
        *_section("Your score has changed", _bullets(feedback.changes)),
        *_section("What to fix", *to_fix),
        *_section("Not attempted", _bullets([_unattempted(problem) for problem in feedback.unattempted])),
        *_section("Full marks, with a note", _bullets(remarks)),
        *_section("About your submission", _bullets(grade["notes"])),
        *_section("Written answers", *written),
        *_section("Full marks", ", ".join(f"`{problem['name']}`" for problem in right)),
    ]
    return printable("\n\n".join(filter(None, paragraphs))) + "\n"


def _section(title: str, *paragraphs: str) -> list[str]:
    """Return a heading followed by the paragraphs, or an empty list if they are all empty."""
    if not any(paragraphs):
        return []
    return [f"## {title}", *paragraphs]


def _heading(grade: Grade, feedback: Feedback) -> Iterator[str]:
    """Yield the opening paragraphs: the title, name, score with its parts, and any override or lateness."""
    yield f"# {grade['title']}"
    yield f"Feedback for {one_line(grade['name'] or grade['student'])}"
    if grade["score"] is None:
        yield without_score(grade)
    else:
        label = "Score so far" if grade["status"] == "awaiting_marks" else "Score"
        yield f"{label}: {words.number(grade['score'])} of {words.number(grade['max_score'])}"
    yield _bullets([f"{label}: {value}" for label, value in feedback.sums])
    if grade["override"]:
        yield f"Staff set this score: {grade['override']['reason']}"
    if grade["lateness"]:
        yield grade["lateness"]["note"]


def _lost_points(lost: LostPoints) -> Iterator[str]:
    """Yield the paragraphs of feedback on a problem that lost points."""
    problem, view = lost
    yield f"### `{problem['name']}`: {_score(problem)}"
    yield one_line(view.message)
    if view.place:
        yield f"See {one_line(describe_place(view.place))}."
    if view.hint:
        yield f"Hint: {one_line(view.hint)}"
    if comment := comment_on(problem):
        yield "Comment from staff:"
        yield indent(comment, " " * CODE_INDENT)
    yield from map(one_line, remarks_on(problem))
    if view.value:
        yield "Your value:"
        yield indent(view.value, " " * CODE_INDENT)
    if view.example:
        rows = evidence_rows(view.example.evidence, ("Input:", "Yours:", "Expected:"))
        yield in_columns(rows, LABEL_WIDTH, CODE_INDENT)
    yield _bullets([f"Failed: {case.title} {case.message}" for case in view.failed_cases])


def _unattempted(problem: GradedProblem) -> str:
    name = f"`{problem['name']}` ({words.points(problem['max_score'])})"
    return " ".join([name, problem.get("message") or "", *remarks_on(problem)])


def _written(problem: GradedProblem) -> Iterator[str]:
    """Yield the Markdown blocks for a written problem: its heading, its mark's parts and comment, and any remarks."""
    state = _score(problem) if problem["outcome"] == "marked" else words.verdict(problem).lower()
    yield f"### {problem['title']} ({state})"
    mark = problem.get("mark")
    if mark and not mark["pending"]:
        yield _bullets([f"{words.signed(points)}: {text}" for points, text in mark_parts(mark)])
        yield indent(mark["comment"], "> ")
    yield from map(one_line, remarks_on(problem))


def _score(problem: GradedProblem) -> str:
    return f"{words.number(problem['score'])} of {words.number(problem['max_score'])}"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {one_line(line)}" for line in lines)
