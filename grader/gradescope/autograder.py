"""Runs on Gradescope: grades the one submission there, and writes results.json."""

import json
import sys
import time
import traceback
from pathlib import Path

from grader.core.files import atomic_write
from grader.engine import Engine
from grader.engine.plan import Plan
from grader.engine.unpack import unpack_path
from grader.gradescope.deadline import grade_within
from grader.gradescope.results import UNFINISHED, Json, no_grade, results_json
from grader.sandbox.host.doctor import require_confinement

WHOLE_PLAN = "plan.bin"
PUBLIC_PLAN = "public_cases.json"
SHARE_FOR_PUBLIC_CASES = 0.3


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
    return results_json(plan, public, whole, upload.notes)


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
