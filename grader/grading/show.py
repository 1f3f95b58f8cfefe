"""`grader show`: all that is known of one student's grade, hidden cases included."""

import json
import textwrap
from collections.abc import Iterator

from grader.core.parsing import format_number as number
from grader.core.result import CaseResult, describe_place, evidence_rows
from grader.core.terminal import count, one_line, who
from grader.gradebook import Gradebook, record
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.types import Event, Grade, GradedProblem
from grader.grading.lookup import Lookup
from grader.grading.summary import describe_change, section


def show_student(book: Gradebook, student: str, problem: str | None) -> Iterator[str]:
    lookup = Lookup(book)
    grade = book.grade(lookup.student(student))
    chosen = lookup.problem(problem)["name"] if problem else None
    yield from _heading(book, grade)
    if not chosen and grade["problems"]:
        yield ""
        width = max(len(p["name"]) for p in grade["problems"])
        for p in grade["problems"]:
            yield f"  {p['name']:{width}}  {_score(p):>11}  {_verdict(p)}"
    for p in grade["problems"]:
        if p["name"] == chosen or (not chosen and p["kind"] == "code" and _went_wrong(p)):
            yield from _problem(p)
    events = [(e["at"], _event(e)) for e in book.log(grade["student"])]
    events += [
        (change["at"], f"regrade, {describe_change(change)}") for change in book.changes(grade["student"])
    ]
    lines = [f"{at[:16].replace('T', ' ')} UTC  {what}" for at, what in sorted(events, key=lambda e: e[0])]
    yield from section("History", lines, len(lines))


def _heading(book: Gradebook, grade: Grade) -> Iterator[str]:
    score = "" if grade["score"] is None else f"{number(grade['score'])} of {number(grade['max_score'])}, "
    yield f"{one_line(who(grade['student'], grade['name']))}: {score}{grade['status'].replace('_', ' ')}"
    if grade["penalty"] or grade["kept"]:
        kept = f", {number(grade['kept'])} kept from before a regrade" if grade["kept"] else ""
        yield f"Raw score {number(grade['raw_score'])}, late penalty {number(grade['penalty'])}{kept}."
    if grade["override"]:
        was = (
            ""
            if grade["raw_score"] is None
            else f" from {number((grade['score'] or 0) - grade['adjustment'])}"
        )
        yield f"The total was set{was} by {grade['override']['by']}: {grade['override']['reason']}"
    if attempt := record.counted_attempt(book, grade["student"]):
        yield one_line(f"Handed in: {', '.join(attempt['tops'])}")
    if "file" in grade:
        yield one_line(f"Graded: {grade['file']} (checksum {grade.get('checksum', '')[:12]})")
    lateness = [grade["lateness"]["note"]] if grade["lateness"] else []
    yield from filter(None, [*lateness, *grade["notes"], grade.get("fault")])
    for kind, text in flags_of(grade):
        rule = RULES[kind]
        yield f"Flag {kind}{', which holds the grade back' if rule.holds else ''}: {text}"
        yield f"  For the {rule.who}: {rule.clears} Or accept it in `grader adjust`."


def _went_wrong(problem: GradedProblem) -> bool:
    return problem["outcome"] not in ("passed", "not_attempted")


def _score(problem: GradedProblem) -> str:
    return f"{number(problem['score'])} of {number(problem['max_score'])}"


def _verdict(problem: GradedProblem) -> str:
    mistake = f" ({problem['mistake']})" if problem["mistake"] else ""
    return problem["outcome"].replace("_", " ") + mistake + (", overridden" if "override" in problem else "")


def _problem(problem: GradedProblem) -> Iterator[str]:
    yield from ("", f"{problem['name']}: {_score(problem)}, {_verdict(problem)}")
    said = [problem["hint"] and f"Hint: {problem['hint']}", *problem.get("notes", [])]
    if not any(case["message"] == problem.get("message") for case in problem["cases"]):
        said.append(problem.get("message"))
    if carried := problem.get("carried"):
        said.append(f"Credit was carried forward, with the reference in place of {', '.join(carried)}.")
    if override := problem.get("override"):
        said.append(f"Was {number(problem['automatic_score'])}. {override['by']}: {override['reason']}")
    yield from (_indent(text, 2) for text in said if text)
    for excerpt in problem.get("code", []):
        yield from ("", f"  {describe_place(excerpt)}:")
        for line, text in enumerate(excerpt["text"].splitlines(), excerpt["line"]):
            yield f"  {line:>4} | {text}"
    if answer := problem.get("answer"):
        yield from ("", textwrap.indent(answer["text"], "  | ", lambda line: True))
    if mark := problem.get("mark"):
        yield from ("", f"  Marked by {mark['marker']}. {mark['comment']}".rstrip())
        yield from (f"    {item['points']:+g} {item['text']}" for item in mark["items"])
    if problem["cases"]:
        yield ""
    for case in problem["cases"]:
        yield from _case(case, case["name"] in problem.get("voided", []))


def _case(case: CaseResult, void: bool) -> Iterator[str]:
    worth = "public" if case["public"] else f"{number(case['score'])} of {number(case['max_score'])}"
    verdict = "void  " if void else "passed" if case["passed"] else "FAILED"
    yield f"  {verdict} {case['name']} ({worth}): {case['title']}"
    if case["passed"]:
        return
    evidence = case["evidence"]
    parts = {"why": (evidence and evidence["message"]) or case["message"]}
    parts["where"] = describe_place(case["place"]) if case["place"] else None
    if evidence:
        parts |= evidence_rows(evidence, ("input", "student", "reference", "printed"))
    for name, text in parts.items():
        if text:
            yield f"    {name + ':':11}{_indent(text, 15).lstrip()}"


def _indent(text: str, width: int) -> str:
    return textwrap.indent(text.rstrip(), " " * width)


def _event(event: Event) -> str:
    value = json.loads(event["value"])
    what = f"{event['kind']} {event['subject']}".strip()
    if value is None:
        what += " removed"
    elif event["kind"] == "mark":
        items = f" with {count(len(value['items']), 'rubric item')}" if value["items"] else ""
        what += items or (" not finished" if value["points"] is None else f" {value['points']:g}")
    elif isinstance(value, str):
        what += f" {value}"
    elif value is not True:
        what += " " + (count(value, "hour") if event["kind"] == "extension" else f"{value:g}")
    return f"{what}, by {event['by']}" + (f": {event['reason']}" if event["reason"] else "")
