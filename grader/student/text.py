"""A self-check's result in words, for the terminal, the notebook, pytest and Gradescope."""

import textwrap
from collections.abc import Sequence

from grader.core.result import Answer, Place, ProblemResult, Result, describe_place, evidence_rows
from grader.core.terminal import count, one_line, printable

HIDDEN = "These cases are public. The points come from hidden ones, which ask the same with other numbers."
WIDTH = 100
_PROSE = ("Case", "Problem", "Hint", "Note", "Also")
_OF_A_SECRET_VALUE = ("is_set", "is_option")  # the public cases of a variable, and of a choice
_VERDICTS = {
    "not_attempted": "not written yet",
    "wrong": "wrong",
    "error": "error",
    "timeout": "too slow",
    "out_of_memory": "out of memory",
    "forbidden": "uses a forbidden name",
}

Rows = list[tuple[str, str]]


def fails(problem: ProblemResult) -> bool:
    """Whether it was attempted and is not right."""
    return problem["outcome"] not in ("passed", "unmarked", "not_attempted")


def is_unjudged(problem: ProblemResult) -> bool:
    """Return whether the problem passes a check that cannot see if it is right, since its value is secret."""
    is_secret = any(case["name"] in _OF_A_SECRET_VALUE for case in problem["cases"])
    return is_secret and problem["outcome"] == "passed" and all(case["public"] for case in problem["cases"])


def verdict(problem: ProblemResult) -> str:
    if problem["kind"] == "written":
        answer = problem.get("answer")
        return answered(answer) if answer else "not answered yet"
    passed, total = sum(case["passed"] for case in problem["cases"]), len(problem["cases"])
    if problem["outcome"] == "passed":
        if is_unjudged(problem):
            return f"passes {count(total, 'public case')} (it is set; only grading checks its value)"
        return f"passes {count(total, 'public case')}"
    words = _VERDICTS[problem["outcome"]]
    return f"{words}: passes {passed} of {count(total, 'public case')}" if passed else words


def answered(answer: Answer) -> str:
    pictures = f", {count(len(answer['pictures']), 'picture')}" if answer["pictures"] else ""
    return f"answered ({count(len(answer['text'].split()), 'word')}{pictures})"


def explain(problem: ProblemResult, others: Sequence[ProblemResult] = ()) -> Rows:
    """Labelled lines on the first failing case. `others` are the results of the problems that it may call."""
    notes = [("Note", note) for note in problem.get("notes", [])]
    rows = [*_failure(problem, others), *notes] if fails(problem) else notes
    return [(label, printable(text).strip("\n").rstrip()) for label, text in rows if text.strip()]


def _failure(problem: ProblemResult, others: Sequence[ProblemResult]) -> Rows:
    failed = [case for case in problem["cases"] if not case["passed"]]
    rows = [("Case", case["title"]) for case in failed[:1]]
    if failed and failed[0]["disclosed"] and (evidence := failed[0]["evidence"]):
        rows += evidence_rows({**evidence, "got": ""} if failed[0]["step"] == "error" else evidence)
    rows.append(("Yours", problem.get("value", "")))
    rows.append(("Problem", problem.get("message") or ""))
    if place := problem.get("place"):
        rows.append(("Where", f"{describe_place(place)}\n{_line_at(problem, place)}"))
    hint = problem["hint"] or ""
    if callees := [
        other["name"] for other in others if other["name"] in problem.get("calls", []) and fails(other)
    ]:
        hint = (
            f"It calls {', '.join(callees)}, which {'fails' if len(callees) == 1 else 'fail'} too "
            "and may be the cause. In grading, a slip in an earlier problem is not charged twice."
        ) + (f" If the slip is here: {hint}" if hint else "")
    rows.append(("Hint", hint))
    for case in failed[1:3]:
        cause = "" if case["message"] == failed[0]["message"] else case["message"] or ""
        rows.append(("Also", f"{case['title']} {cause or 'It fails in the same way.'}"))
    return rows


def _line_at(problem: ProblemResult, place: Place) -> str:
    for excerpt in problem.get("code", []):
        lines, index = excerpt["text"].split("\n"), place["line"] - excerpt["line"]
        if (excerpt["file"], excerpt["cell"]) == (place["file"], place["cell"]) and 0 <= index < len(lines):
            return lines[index].strip()[:200]
    return ""


def as_text(rows: Rows) -> str:
    lines = []
    for label, text in rows:
        body = textwrap.wrap(text, WIDTH - 12) if label in _PROSE and "\n" not in text else text.split("\n")
        lines += [f"  {label if i == 0 else '':10}{line}".rstrip() for i, line in enumerate(body)]
    return "\n".join(lines)


def not_passing(problems: Sequence[ProblemResult]) -> list[str]:
    return [problem["name"] for problem in problems if problem["outcome"] not in ("passed", "unmarked")]


def tally(problems: Sequence[ProblemResult]) -> str:
    """Return the line that counts what passes. What the check cannot judge is counted apart."""
    unjudged = [problem for problem in problems if is_unjudged(problem)]
    code = [problem for problem in problems if problem["kind"] == "code" and not is_unjudged(problem)]
    written = [problem for problem in problems if problem["kind"] == "written"]
    parts = []
    if code:
        parts.append(f"Problems that pass: {len(code) - len(not_passing(code))} of {len(code)}.")
    if unjudged:
        points = sum(problem["max_score"] for problem in unjudged)
        parts.append(
            f"Set, but only grading can tell if right: {len(unjudged)}, worth {points:g} of the points."
        )
    if written:
        parts.append(f"Written answers: {len(written) - len(not_passing(written))} of {len(written)}.")
    return " ".join(parts)


def checker_fault(result: Result) -> str:
    return f"The checker failed, through no fault of yours. Tell the staff: {one_line(result['fault'])}"


def failure_for_pytest(result: Result, name: str) -> str | None:
    for problem in result["problems"]:
        if problem["name"] == name:
            rows = explain(problem, result["problems"])
            return None if problem["outcome"] == "passed" else f"{verdict(problem)}\n{as_text(rows)}"
    return printable(" ".join(result["notes"]))
