"""Turns results into Gradescope's results.json."""

from grader.core.result import ProblemResult, Result
from grader.core.terminal import printable
from grader.core.view import not_passing, view_of
from grader.engine.forms import form_of
from grader.engine.plan import Plan, ProblemPlan
from grader.gradebook.flags import holding_kinds
from grader.student.text import as_text, explain, tally, verdict

MAX_OUTPUT_CHARACTERS = 20_000
UNFINISHED = "The autograder ran out of time."
_NOT_FINAL = "NOT FINAL: the staff will look at this upload before its score counts."

Json = dict[str, object]


def no_grade(cause: str, status: str = "withheld") -> Json:
    """Return the results of an upload that has no grade. Gradescope needs a score, so the text says that 0 is none."""
    advice = "This is no fault of yours. Tell the staff."
    if status == "unreadable":
        advice = "Upload your work again."
    return {
        "score": 0,
        "output": f"NOT GRADED: this 0 is not your score. {printable(cause)} {advice}",
        "output_format": "text",
        "extra_data": {"status": status},
    }


def results_json(plan: Plan, public: Result | None, whole: Result) -> Json:
    """Return the results of a graded upload. Either result may lack the problems for which there was no time.

    Students see `public` at once, and `whole` when grades are published.
    """
    scored = {problem["name"]: _scored_row(problem) for problem in whole["problems"]}
    unfinished = [problem.name for problem in plan.problems if problem.name not in scored]
    status, flags, summary = whole["status"], list(whole.get("flags", [])), _summary(public, plan)
    if unfinished:
        flags.insert(0, f"{UNFINISHED} Not graded, and counted as 0 so far: {', '.join(unfinished)}.")
        summary.insert(0, f"NOT GRADED in full: the total is not your score. {UNFINISHED} Tell the staff.")
    if unfinished or holding_kinds(whole):  # as `grader grade` holds such a grade back
        status = "withheld"
    return {
        "output": printable("\n".join(summary)),
        "output_format": "text",
        "test_output_format": "text",
        "extra_data": {"status": status, "protections": whole.get("protections"), "flags": flags},
        "tests": [
            *_staff_rows(flags),
            *_public_rows(public),
            *(scored.get(problem.name) or _unfinished_row(problem) for problem in plan.problems),
        ],
    }


def _summary(public: Result | None, plan: Plan) -> list[str]:
    """Return the lines that students see above the rows."""
    if not public:
        return ["There was no time for the public cases."]
    lines = [f"Checked {public['file']}, checksum {public['checksum']}.", *public["notes"]]
    if holding_kinds(public):
        lines.insert(0, _NOT_FINAL)
    checked = {problem["name"] for problem in public["problems"]}
    if left := [problem.name for problem in plan.problems if problem.name not in checked]:
        lines.append(f"There was no time for the public cases of {', '.join(left)}.")
    return [*lines, tally(public["problems"]), form_of(plan).note_on_hidden_cases]


def _staff_rows(flags: list[str]) -> list[Json]:
    """Return the row that lists the flags, if there are any. It is a hidden test, which only staff see."""
    text = printable("\n\n".join(flags))[:MAX_OUTPUT_CHARACTERS]
    row: Json = {
        "name": "For staff: look before publishing",
        "status": "failed",
        "output": text,
        "visibility": "hidden",
    }
    return [row] if flags else []


def _unfinished_row(problem: ProblemPlan) -> Json:
    """Return the row for a problem that there was no time to grade. It scores 0, and says that it is no grade."""
    return {
        "name": f"{problem.name}: hidden cases",
        "score": 0,
        "max_score": problem.points,
        "output": f"NOT GRADED: this 0 is not your score. {UNFINISHED}",
        "visibility": "after_published",
        "extra_data": {"outcome": "withheld", "mistake": None},
    }


def _public_rows(public: Result | None) -> list[Json]:
    if not public:
        return []
    return [_public_row(problem, public["problems"]) for problem in public["problems"]]


def _public_row(problem: ProblemResult, others: list[ProblemResult]) -> Json:
    """Return the row that students see at once for a problem's public cases or written answer. It has no score."""
    answer = problem.get("answer")
    detail = printable(answer["text"]) if answer else as_text(explain(problem, others))
    return {
        "name": f"{problem['name']}: {'written answer' if problem['kind'] == 'written' else 'public cases'}",
        "status": "failed" if not_passing([problem]) else "passed",
        "output": f"{verdict(problem)}\n{detail}".strip()[:MAX_OUTPUT_CHARACTERS],
        "visibility": "visible",
    }


def _scored_row(problem: ProblemResult) -> Json:
    """Return the row with a problem's score and its hidden cases, which students see once grades are published."""
    view = view_of(problem)
    rows = [("Problem", view.message), ("Yours", view.value), ("Hint", view.hint)]
    rows += [("Note", note) for note in view.notes]
    for case in view.cases:
        if not case.public:
            rows.append((f"{case.score:g}/{case.max_score:g}", f"{case.title} {case.message}"))
    return {
        "name": f"{problem['name']}: hidden cases",
        "score": problem["score"],
        "max_score": problem["max_score"],
        "output": printable(as_text([row for row in rows if row[1]]))[:MAX_OUTPUT_CHARACTERS],
        "visibility": "after_published",
        "extra_data": {"outcome": problem["outcome"], "mistake": problem["mistake"]},
    }
