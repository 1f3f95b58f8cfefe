"""Prints all that is known of one student's grade, hidden cases included, for `grader show`."""

import textwrap
from collections.abc import Iterator

from grader.core.parsing import format_number as number
from grader.core.result import CaseResult, Excerpt, describe_place, evidence_rows
from grader.core.terminal import one_line
from grader.core.view import in_columns, view_of
from grader.gradebook import Gradebook, record
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Grade, GradedProblem
from grader.grading.rosters import Lookup
from grader.grading.summary import describe_change, describe_event, section
from grader.reports.words import error_first


def show_student(book: Gradebook, student: str, problem: str | None) -> Iterator[str]:
    """Yield the lines on one problem or, with None, on the whole grade and each problem that went wrong."""
    lookup = Lookup(book)
    grade = book.grade(lookup.student(student))
    if problem:
        name = lookup.problem(problem)["name"]
        table, detailed = [], [found for found in grade["problems"] if found["name"] == name]
    else:
        table, detailed = _table(grade["problems"]), list(filter(_went_wrong, grade["problems"]))
    yield from _totals(grade)
    yield from _upload(book, grade)
    yield from _flags(grade)
    yield from table
    for found in detailed:
        yield from _problem(found)
    yield from _history(book, grade["student"])


def _totals(grade: Grade) -> Iterator[str]:
    """Yield the lines on the score, the late penalty and any override of the total."""
    state = grade["status"].replace("_", " ")
    if grade["score"] is not None:
        state = f"{number(grade['score'])} of {number(grade['max_score'])}, {state}"
    yield f"{one_line(name_of(grade))}: {state}"
    if grade["penalty"] or grade["kept"]:
        kept = f", {number(grade['kept'])} kept from before a regrade" if grade["kept"] else ""
        yield f"Raw score {number(grade['raw_score'])}, late penalty {number(grade['penalty'])}{kept}."
    if override := grade["override"]:
        action = "The total was set"
        if grade["raw_score"] is not None:
            action += f" from {number(override['score'] - grade['adjustment'])}"
        yield f"{action} by {override['by']}: {override['reason']}"


def _upload(book: Gradebook, grade: Grade) -> Iterator[str]:
    """Yield the lines on which file was graded, when it came, and what went wrong with it."""
    if attempt := record.counted_attempt(book, grade["student"]):
        yield one_line(f"Handed in: {', '.join(attempt['tops'])}")
    if "file" in grade:
        yield one_line(f"Graded: {grade['file']} (checksum {grade.get('checksum', '')[:12]})")
    if grade["lateness"] and grade["lateness"]["note"]:
        yield grade["lateness"]["note"]
    yield from grade["notes"]
    yield from filter(None, error_first(grade.get("fault", "")))


def _flags(grade: Grade) -> Iterator[str]:
    """Yield each flag, with who must act and how."""
    for kind, text in flags_of(grade):
        rule = RULES[kind]
        yield f"Flag {kind}{', which holds the grade back' if rule.holds else ''}: {text}"
        command = f"grader accept DIR {kind} --student {one_line(grade['student'])} --reason TEXT"
        yield f"  For the {rule.who}: {rule.clears} Or accept it with `{command}`."


def _table(problems: list[GradedProblem]) -> list[str]:
    """Return a line for each problem, with its score and its outcome."""
    if not problems:
        return []
    width = max(len(problem["name"]) for problem in problems)
    return [
        "",
        *(f"  {problem['name']:{width}}  {_score(problem):>11}  {_verdict(problem)}" for problem in problems),
    ]


def _went_wrong(problem: GradedProblem) -> bool:
    return problem["kind"] == "code" and problem["outcome"] not in ("passed", "not_attempted")


def _score(scored: GradedProblem | CaseResult) -> str:
    return f"{number(scored['score'])} of {number(scored['max_score'])}"


def _verdict(problem: GradedProblem) -> str:
    verdict = problem["outcome"].replace("_", " ")
    if problem["mistake"]:
        verdict += f" ({problem['mistake']})"
    if "override" in problem:
        verdict += ", overridden"
    elif "automatic_score" in problem:
        verdict += ", scored with its group"
    return verdict


def _problem(problem: GradedProblem) -> Iterator[str]:
    """Yield all that is known of one problem: remarks, the code or the answer, and each case."""
    yield ""
    yield f"{problem['name']}: {_score(problem)}, {_verdict(problem)}"
    for remark in _remarks(problem):
        yield _indent(remark, 2)
    for excerpt in problem.get("code", []):
        yield from _code(excerpt)
    yield from _written(problem)
    if problem["cases"]:
        yield ""
    for case in problem["cases"]:
        yield from _case(case, is_void=case["name"] in problem.get("voided", []))


def _remarks(problem: GradedProblem) -> Iterator[str]:
    """Yield a problem's hint, notes, message, group's mark and override."""
    view = view_of(problem)
    if view.hint:
        yield f"Hint: {view.hint}"
    yield from view.notes
    # Each failed case has its own message below.
    if view.message and all(case["message"] != view.message for case in problem["cases"]):
        yield view.message
    if view.value:
        yield in_columns([("Their value:", view.value)], label_width=13, indent=0)
    if mark := problem.get("group_mark"):
        score = "no score" if mark["score"] is None else number(mark["score"])
        yield f"{mark['by']} gave its group {score}. {mark['comment']}"
    if override := problem.get("override"):
        yield f"Was {number(problem['automatic_score'])}. {override['by']}: {override['reason']}"


def _code(excerpt: Excerpt) -> Iterator[str]:
    """Yield a blank line, the excerpt's place, and its numbered lines."""
    yield ""
    yield f"  {describe_place(excerpt)}:"
    for line, text in enumerate(excerpt["text"].splitlines(), excerpt["line"]):
        yield f"  {line:>4} | {text}"


def _written(problem: GradedProblem) -> Iterator[str]:
    """Yield a written answer and its mark."""
    if answer := problem.get("answer"):
        yield ""
        yield textwrap.indent(answer["text"], "  | ", lambda line: True)
        for page in answer.get("pages", []):
            yield f"  On paper: {page['file']}, page {page['number']}. {page.get('message', '')}".rstrip()
    if mark := problem.get("mark"):
        yield ""
        yield f"  Marked by {mark['marker']}. {mark['comment']}".rstrip()
        for item in mark["items"]:
            yield f"    {item['points']:+g} {item['text']}"


def _case(case: CaseResult, is_void: bool) -> Iterator[str]:
    """Yield a case's outcome and, if it failed, the evidence."""
    worth = "public" if case["public"] else _score(case)
    verdict = "passed" if case["passed"] else "FAILED"
    if is_void:
        verdict = "void"
    yield f"  {verdict:6} {case['name']} ({worth}): {case['title']}"
    if not case["passed"]:
        rows = [(f"{label}:", text.rstrip()) for label, text in _failure(case).items() if text]
        yield in_columns(rows, label_width=11, indent=4)


def _failure(case: CaseResult) -> dict[str, str | None]:
    """Return what is known of a failed case, by label."""
    parts = {"why": case["message"]}
    if case["place"]:
        parts["where"] = describe_place(case["place"])
    if evidence := case["evidence"]:
        parts["why"] = evidence["message"] or case["message"]
        parts.update(evidence_rows(evidence, ("input", "student", "reference", "printed")))
    return parts


def _indent(text: str, width: int) -> str:
    return textwrap.indent(text.rstrip(), " " * width, lambda line: True)


def _history(book: Gradebook, student: str) -> list[str]:
    """Return the decisions and the regrades of one student, in order of time."""
    events = [(event["at"], describe_event(event)) for event in book.log(student)]
    events += [(change["at"], f"regrade, {describe_change(change)}") for change in book.changes(student)]
    events.sort(key=lambda event: event[0])
    lines = [f"{at[:16].replace('T', ' ')} UTC  {what}" for at, what in events]
    return section("History", lines, len(lines))
