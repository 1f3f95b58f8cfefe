"""A student's feedback as plain text that is also Markdown, for platforms that will not show a page."""

from collections.abc import Iterator
from textwrap import indent

from grader.core.result import describe_place, evidence_rows
from grader.core.terminal import one_line, printable
from grader.gradebook.types import Grade, GradedProblem
from grader.reports import words
from grader.reports.disclosure import Repair, arrange, mark_parts, remarks_on, without_score


def feedback_text(grade: Grade) -> str:
    return printable("\n\n".join(filter(None, _paragraphs(grade)))) + "\n"


def _paragraphs(grade: Grade) -> Iterator[str]:
    feedback = arrange(grade)
    yield f"# {grade['title']}"
    yield f"Feedback for {one_line(grade['name'] or grade['student'])}"
    if grade["score"] is None:
        yield without_score(grade)
    else:
        so_far = " so far" * (grade["status"] == "awaiting_marks")
        yield f"Score{so_far}: {words.number(grade['score'])} of {words.number(grade['max_score'])}"
    yield _bullets([f"{label}: {value}" for label, value in feedback.sums])
    if grade["override"]:
        yield f"Staff set this score: {grade['override']['reason']}"
    if grade["lateness"]:
        yield grade["lateness"]["note"]
    if feedback.changes:
        yield f"## Your score has changed\n\n{_bullets(feedback.changes)}"
    if feedback.repairs:
        yield "## What to mend"
    for repair in feedback.repairs:
        yield from _repair(repair)
    unattempted = [
        " ".join([f"`{p['name']}` ({words.points(p['max_score'])})", p.get("message") or "", *remarks_on(p)])
        for p in feedback.unattempted
    ]
    for heading, lines in (
        ("Not attempted", unattempted),
        ("Full marks, with a note", [f"`{name}`: {remark}" for name, remark in feedback.remarks]),
        ("About your submission", grade["notes"]),
    ):
        if lines:
            yield f"## {heading}\n\n{_bullets(lines)}"
    if feedback.written:
        yield "## Written answers"
    for problem in feedback.written:
        yield from _written(problem)
    if right := [p["name"] for p in grade["problems"] if p["kind"] == "code" and not words.lost(p)]:
        yield "## Full marks\n\n" + ", ".join(f"`{name}`" for name in right)


def _repair(repair: Repair) -> Iterator[str]:
    problem = repair.problem
    yield f"### `{problem['name']}`: {_score(problem)}"
    yield one_line(repair.message)
    if repair.place:
        yield f"See {one_line(describe_place(repair.place))}."
    if problem["hint"]:
        yield f"Hint: {one_line(problem['hint'])}"
    yield from map(one_line, remarks_on(problem))
    if repair.example:
        _, seen = repair.example
        rows = evidence_rows(seen, ("Input:", "Yours:", "Expected:"))
        lines = [f"{label:10}{indent(text, ' ' * 10).lstrip()}" for label, text in rows]
        yield indent("\n".join(lines), "    ")
    yield _bullets([f"Failed: {case.title} {case.news}" for case in repair.cases if not case.passed])


def _written(problem: GradedProblem) -> Iterator[str]:
    state = _score(problem) if problem["outcome"] == "marked" else words.verdict(problem).lower()
    yield f"### {problem['title']} ({state})"
    if (mark := problem.get("mark")) and not mark["pending"]:
        yield _bullets([f"{words.signed(points)}: {text}" for points, text in mark_parts(mark)])
        yield indent(mark["comment"], "> ")
    yield from map(one_line, remarks_on(problem))


def _score(problem: GradedProblem) -> str:
    return f"{words.number(problem['score'])} of {words.number(problem['max_score'])}"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {one_line(line)}" for line in lines)
