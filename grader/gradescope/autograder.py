"""Runs on Gradescope: grades the one submission there, and writes results.json."""

import itertools
import json
import sys
import time
import traceback
from pathlib import Path

from grader.core.files import atomic_write
from grader.core.result import Result, add_flag
from grader.engine import Engine
from grader.engine.paper_files import question_names
from grader.engine.plan import Plan
from grader.engine.unpack import Upload, unpack_path
from grader.errors import SandboxError
from grader.gradescope.results import UNFINISHED, Json, no_grade, results_json
from grader.sandbox.host.doctor import require_confinement
from grader.sandbox.host.process import PastDeadline, deadline

WHOLE_PLAN = "plan.bin"
PUBLIC_PLAN = "public_cases.json"
SHARE_FOR_PUBLIC_CASES = 0.3
SHARE_FOR_ALL_AT_ONCE = 0.2  # after which the problems are graded one by one


def grade(root: Path, seconds: float) -> Json:
    """Grade the submission in Gradescope's folder `root`, and return the content of results.json."""
    end = time.monotonic() + seconds
    private = [root / "source" / WHOLE_PLAN, root / "results", root / "submission_metadata.json"]
    require_confinement([path for path in private if path.exists()], unconfined=False)
    plan = Plan.loads((root / "source" / WHOLE_PLAN).read_bytes())
    upload = unpack_path(root / "submission", question_names(plan))
    # What students see at once comes from a run that holds no hidden case, so it cannot tell of one.
    public_plan = Plan.from_json((root / "source" / PUBLIC_PLAN).read_text(encoding="utf-8"))
    with Engine(plan) as engine:
        public = grade_within(seconds * SHARE_FOR_PUBLIC_CASES, engine.with_plan(public_plan), upload)
        whole = grade_within(end - time.monotonic(), engine, upload)
    if not whole:
        return no_grade(UNFINISHED)
    if whole["status"] == "unreadable":
        return no_grade(" ".join(whole["notes"]), "unreadable")
    return results_json(plan, public, whole)


def grade_within(seconds: float, engine: Engine, upload: Upload) -> Result | None:
    """Return the result, less the problems that were not finished in time; None if the files did not even load."""
    end, plan = time.monotonic() + seconds, engine.plan

    def run(allowed: float, only: list[str] | None, previous: Result | None = None) -> Result | None:
        return _grade_some(min(allowed, end - time.monotonic()), engine, upload, only, previous)

    if whole := run(seconds * SHARE_FOR_ALL_AT_ONCE, None):
        return whole
    done = question_names(plan)
    result = run(seconds, done)
    if not result or result["status"] == "unreadable":
        return result
    # First each problem gets an equal share, so that a slow one does not cost the quick ones below it.
    equal_share = seconds / 2 / max(len(plan.problems), 1)
    for allowed, problem in itertools.product((equal_share, seconds), plan.problems):
        if problem.name in done:
            continue
        more = run(allowed, [*done, problem.name], result)
        if more and not _awaits_another(plan, more, problem.name, done):
            result, done = more, [*done, problem.name]
    return result


def _grade_some(
    seconds: float, engine: Engine, upload: Upload, only: list[str] | None, previous: Result | None
) -> Result | None:
    """Return the result of the problems in `only`, or of all; None if that takes longer than `seconds`.

    Raise SandboxError if the result is withheld.
    """
    try:
        with deadline(seconds):
            result = engine.grade_upload(upload, only, previous)
    except PastDeadline:
        return None
    if result["status"] == "withheld":
        raise SandboxError(result.get("fault"))
    for note in upload.notes:
        add_flag(result, "unread_file", note)
    return result


def _awaits_another(plan: Plan, result: Result, name: str, done: list[str]) -> bool:
    """Return whether the problem fails and calls an earlier one that is not graded yet, which may be to blame."""
    names = [problem.name for problem in plan.problems]
    waiting = set(names[: names.index(name)]) - set(done)
    return any(
        problem["name"] == name and problem["outcome"] != "passed" and waiting & set(problem.get("calls", []))
        for problem in result["problems"]
    )


def main(root: Path, seconds: float) -> None:
    """Grade the submission within that many seconds, and write results.json whatever happens."""
    try:
        results = json.dumps(grade(root, seconds), allow_nan=False, indent=1)
    except Exception:
        traceback.print_exc()  # for staff: it may quote a hidden case
        results = json.dumps(no_grade("The autograder failed."))
    with atomic_write(root / "results" / "results.json") as partial:
        partial.write_text(results, encoding="ascii")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
