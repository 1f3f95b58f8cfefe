"""Writes the result of a student's check as plain text, for the terminal, pytest, the site and Gradescope."""

import textwrap
from collections.abc import Sequence

from grader.core.result import Answer, ProblemResult, Result, describe_place, evidence_rows
from grader.core.terminal import count, one_line, printable
from grader.core.view import (
    OUTCOMES,
    ProblemView,
    Rows,
    borrows_pages,
    fails,
    has_unreadable_file,
    in_columns,
    not_passing,
    view_of,
)

WIDTH = 100
CODE_LABELS = ("Input", "Yours", "Expected", "Printed", "Where")  # Their texts keep their own layout.

_INDENT = 2
_LABEL_WIDTH = 10
_MAX_OTHER_CASES = 2  # how many failed cases are listed after the first
_CASES_OF_A_SECRET_VALUE = ("is_set", "is_option", "has_form")  # of a variable, a choice and a trained result


def verdict(problem: ProblemResult) -> str:
    """Return a problem's result in a few words, such as "wrong answer: passes 1 of 2 public cases"."""
    if problem["kind"] == "written":
        if borrows_pages(problem):
            return "no answer of its own: the marker will look in your other pages"
        if has_unreadable_file(problem):
            return "a file cannot be read: hand it in again"
        answer = problem.get("answer")
        return answered(answer) if answer else "not answered yet"
    if problem["outcome"] == "not_attempted":
        return "not written yet"
    cases = count(len(problem["cases"]), "public case")
    if _is_unjudged(problem):
        return f"passes {cases} (it is set; only grading checks its value)"
    if problem["outcome"] == "passed":
        return f"passes {cases}"
    outcome = OUTCOMES[problem["outcome"]].lower()
    if passed := sum(case["passed"] for case in problem["cases"]):
        return f"{outcome}: passes {passed} of {cases}"
    return outcome


def answered(answer: Answer) -> str:
    """Return how long a written answer is, such as "answered (40 words, 1 picture)"."""
    pages = answer.get("pages", [])
    drawn = sum("image" in page for page in pages)
    sizes = {
        "word": len(answer["text"].split()),
        "picture": len(answer["pictures"]),
        "page": drawn,
        "unopened file": len(pages) - drawn,
    }
    return f"answered ({', '.join(count(size, unit) for unit, size in sizes.items() if size)})"


def explain(problem: ProblemResult, others: Sequence[ProblemResult] = ()) -> Rows:
    """Return the rows that explain a problem's result. `others` are the results of the problems that it may call."""
    view = view_of(problem, others)
    rows = _failure_rows(view) if fails(problem) else []
    rows += [("Note", note) for note in view.notes]
    return [(label, printable(text).strip("\n").rstrip()) for label, text in rows if text.strip()]


def _failure_rows(view: ProblemView) -> Rows:
    """Return the first failed case in full, then the hint, and then a few more failed cases."""
    rows = _first_case_rows(view)
    rows += [("Yours", view.value), ("Problem", view.message)]
    if view.place:
        rows.append(("Where", f"{describe_place(view.place)}\n{view.source_line}"))
    rows.append(("Hint", view.hint))
    for case in view.failed_cases[1 : 1 + _MAX_OTHER_CASES]:
        rows.append(("Also", f"{case.title} {case.message or 'It fails in the same way.'}"))
    return rows


def _first_case_rows(view: ProblemView) -> Rows:
    """Return the rows for the first failed case: its title, and its input and answers if they are public."""
    if not view.failed_cases:  # No case was run.
        return []
    title = view.failed_cases[0].title
    if not view.example or view.example.title != title:
        return [("Case", title)]
    evidence = view.example.evidence.copy()
    if view.example.raised:  # The message already shows the exception.
        evidence["got"] = ""
    return [("Case", title), *evidence_rows(evidence)]


def as_text(rows: Rows) -> str:
    """Return rows as indented text, with their sentences wrapped to the terminal's width."""
    wrapped = []
    for label, text in rows:
        if label not in CODE_LABELS and "\n" not in text:
            text = textwrap.fill(text, WIDTH - _INDENT - _LABEL_WIDTH)
        wrapped.append((label, text))
    return in_columns(wrapped, _LABEL_WIDTH, _INDENT)


def tally(problems: Sequence[ProblemResult]) -> str:
    """Return the line that counts what passes. What the check cannot judge is counted apart."""
    unjudged = list(filter(_is_unjudged, problems))
    code = [problem for problem in problems if problem["kind"] == "code" and not _is_unjudged(problem)]
    written = [problem for problem in problems if problem["kind"] == "written"]
    parts = []
    if code:
        parts.append(f"Problems that pass: {len(code) - len(not_passing(code))} of {len(code)}.")
    if unjudged:
        points = count(sum(problem["max_score"] for problem in unjudged), "point")
        parts.append(
            f"Values that are set, but that only grading can check: {len(unjudged)}, worth {points}."
        )
    if written:
        parts.append(f"Written answers: {len(written) - len(not_passing(written))} of {len(written)}.")
    return " ".join(parts)


def not_written(problems: Sequence[ProblemResult]) -> list[str]:
    """Return the names of the problems that have no answer yet."""
    return [
        problem["name"]
        for problem in problems
        if problem["outcome"] == "not_attempted" or borrows_pages(problem)
    ]


def _is_unjudged(problem: ProblemResult) -> bool:
    """Return whether the problem passes a check that cannot see if it is right, since its value is secret."""
    is_secret = any(case["name"] in _CASES_OF_A_SECRET_VALUE for case in problem["cases"])
    return is_secret and problem["outcome"] == "passed" and all(case["public"] for case in problem["cases"])


def checker_fault(result: Result) -> str:
    """Return what a student is told when the checker itself has failed."""
    return f"The checker failed. This is not your fault. Tell the staff: {one_line(result['fault'])}"


def failure_for_pytest(result: Result, name: str) -> str | None:
    """Return why a problem does not pass, or None if it does. Every hand-out's test file calls this."""
    for problem in result["problems"]:
        if problem["name"] != name:
            continue
        if problem["outcome"] == "passed":
            return None
        return f"{verdict(problem)}\n{as_text(explain(problem, result['problems']))}"
    return printable(" ".join(result["notes"]))  # The file could not be read.
