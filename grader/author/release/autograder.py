"""Runs on Gradescope: grades the one submission there, and writes results.json."""

import json
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from grader.author.release.deadline import grade_within
from grader.core.files import whole
from grader.core.result import ProblemResult, Result
from grader.core.terminal import printable
from grader.core.view import not_passing, view_of
from grader.engine import Engine
from grader.engine.forms import form_of
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.unpack import unpack_path
from grader.sandbox.host.doctor import require_confinement
from grader.student.text import as_text, explain, tally, verdict

WHOLE_PLAN = "plan.bin"
PUBLIC_PLAN = "public_cases.json"
MAX_OUTPUT_CHARACTERS = 20_000
SHARE_FOR_PUBLIC_CASES = 0.3
UNFINISHED = "The autograder ran out of time."
HELD = ("machine", "sandbox")  # the kinds of flag that say that marks may have been lost to the grader

Json = dict[str, Any]


def no_grade(cause: str, status: str = "withheld") -> Json:
    """Gradescope's format needs a score, so the text says that this 0 is none."""
    mend = (
        "Upload your work again." if status == "unreadable" else "This is no fault of yours. Tell the staff."
    )
    return {
        "score": 0,
        "output": f"NOT GRADED: this 0 is not your score. {printable(cause)} {mend}",
        "output_format": "text",
        "extra_data": {"status": status},
    }


def grade(root: Path, seconds: float) -> Json:
    """Grade the submission in Gradescope's folder `root`, and return the content of results.json."""
    end = time.monotonic() + seconds
    private = [root / "source" / WHOLE_PLAN, root / "results", root / "submission_metadata.json"]
    require_confinement([path for path in private if path.exists()], unconfined=False)
    upload = unpack_path(root / "submission")
    plan = Plan.loads((root / "source" / WHOLE_PLAN).read_bytes())
    # What students see at once comes from a run that holds no hidden case, so it cannot tell of one.
    public_plan = Plan.from_json((root / "source" / PUBLIC_PLAN).read_text(encoding="utf-8"))
    with Engine(plan) as engine:
        public = grade_within(seconds * SHARE_FOR_PUBLIC_CASES, engine.with_plan(public_plan), upload)
        whole = grade_within(end - time.monotonic(), engine, upload)
    if not whole:
        return no_grade(UNFINISHED)
    if whole["status"] == "unreadable":
        return no_grade(" ".join(whole["notes"]), "unreadable")
    scored = {problem["name"]: problem for problem in whole["problems"]}
    unfinished = [problem.name for problem in plan.problems if problem.name not in scored]
    flags = [*whole.get("flags", []), *upload.notes]
    summary = _summary(public, public_plan)
    is_held = any(kind in HELD for kind in whole.get("flag_kinds", {}).values())
    if public and any(kind in HELD for kind in public.get("flag_kinds", {}).values()):
        summary.insert(
            0, "NOT FINAL: the grader may have cost you marks, so the staff will look at this upload."
        )
    if unfinished:
        flags.insert(0, f"{UNFINISHED} Not graded, and counted as 0 so far: {', '.join(unfinished)}.")
        summary.insert(0, f"NOT GRADED in full: the total is not your score. {UNFINISHED} Tell the staff.")
    shown = public["problems"] if public else []
    return {
        "output": printable("\n".join(summary)),
        "output_format": "text",
        "test_output_format": "text",
        "extra_data": {
            "status": "withheld" if unfinished or is_held else whole["status"],
            "protections": whole.get("protections"),
            "flags": flags,
        },
        "tests": [
            *_staff_rows(flags),
            *(_public_row(problem, shown) for problem in shown),
            *(_scored_row(scored[p.name]) if p.name in scored else _unfinished_row(p) for p in plan.problems),
        ],
    }


def _summary(public: Result | None, plan: Plan) -> list[str]:
    if not public:
        return ["There was no time for the public cases."]
    lines = [f"Checked {public['file']}, checksum {public['checksum']}.", *public["notes"]]
    checked = {problem["name"] for problem in public["problems"]}
    if left := [problem.name for problem in plan.problems if problem.name not in checked]:
        lines.append(f"There was no time for the public cases of {', '.join(left)}.")
    return [*lines, tally(public["problems"]), form_of(plan).note_on_hidden_cases]


def _staff_rows(flags: list[str]) -> list[Json]:
    """Staff see a hidden test, and students never do."""
    text = printable("\n\n".join(flags))[:MAX_OUTPUT_CHARACTERS]
    row = {
        "name": "For staff: look before publishing",
        "status": "failed",
        "output": text,
        "visibility": "hidden",
    }
    return [row] if flags else []


def _unfinished_row(problem: ProblemPlan) -> Json:
    return {
        "name": f"{problem.name}: hidden cases",
        "score": 0,
        "max_score": problem.points,
        "output": f"NOT GRADED: this 0 is not your score. {UNFINISHED}",
        "visibility": "after_published",
        "extra_data": {"outcome": "withheld", "mistake": None},
    }


def _public_row(problem: ProblemResult, others: list[ProblemResult]) -> Json:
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


def main(root: Path, seconds: float) -> None:
    try:
        results = json.dumps(grade(root, seconds), allow_nan=False, indent=1)
    except Exception:
        traceback.print_exc()  # for staff: it may quote a hidden case
        results = json.dumps(no_grade("The autograder failed."))
    with whole(root / "results" / "results.json") as partial:
        partial.write_text(results, encoding="ascii")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
