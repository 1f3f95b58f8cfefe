"""A worker that runs public checks. Its plan is the hand-out's, so it has no hidden case to give away."""

import time
from pathlib import Path
from typing import Any

from grader.core.errors import UsageError
from grader.core.result import Result
from grader.core.terminal import printable
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import unpack
from grader.gradebook.site import Site, assignments, uploads
from grader.grading.site.intake import entries_of
from grader.student import text

SLOW_SECONDS = 5  # after such a check, a student's next is left to the first worker, so the others stay free
MAX_ENGINES = 2


class Checker:
    pause_seconds = 0.1

    def __init__(self, term: Path, private: list[Path], number: int) -> None:
        self.term, self.private, self.number = term, private, number
        self._engines: dict[str, Engine] = {}  # by plan, the last used last

    def step(self, site: Site) -> bool:
        """Whether there was work."""
        if not (upload := uploads.take_turn(site, self.number, slow_too=self.number == 0)):
            return False
        key = assignments.opened(site)[upload.assignment].public_plan
        unpacked = unpack(entries_of(upload.filename, site.content(upload.sha256)))
        try:
            engine = self._engine(site, key)
            start = time.monotonic()
            result = engine.grade_upload(unpacked)
        except UsageError as error:  # such as a package that this machine lacks
            result, start = withheld(Plan.loads(site.content(key)), str(error)), time.monotonic()
        uploads.store_report(site, upload, report_of(result), time.monotonic() - start > SLOW_SECONDS)
        if result["status"] == "withheld":
            self.close()
            raise UsageError(f"A public check of {upload.assignment} failed: {result['fault']}")
        return True

    def close(self) -> None:
        while self._engines:
            self._engines.popitem()[1].close()

    def _engine(self, site: Site, key: str) -> Engine:
        engine = self._engines.pop(key, None)
        self._engines[key] = engine or Engine(Plan.loads(site.content(key)), self.private)
        if len(self._engines) > MAX_ENGINES:
            self._engines.pop(next(iter(self._engines))).close()
        return self._engines[key]


def report_of(result: Result) -> dict[str, Any]:
    """What `grader check` would say. Without work in it, an upload does not take an earlier one's place."""
    problems, failed = result["problems"], result["status"] == "withheld"
    has_work = failed or any(problem["outcome"] != "not_attempted" for problem in problems)
    summary = text.tally(problems) if has_work else "No work was found in it."
    return {
        "has_work": has_work,
        "summary": "The check could not be run. Your work is kept, and will be graded."
        if failed
        else summary,
        "notes": [printable(note) for note in result["notes"]],
        "file": printable(result.get("file", "")),
        "checksum": result.get("checksum", ""),
        "problems": [
            {
                "name": problem["name"],
                "verdict": text.verdict(problem),
                "tone": "bad" if text.fails(problem) else "idle" if text.not_passing([problem]) else "good",
                "rows": text.explain(problem, problems),
            }
            for problem in problems
        ],
    }
