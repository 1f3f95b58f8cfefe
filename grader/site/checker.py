"""Runs public checks in a worker. Its plan is the hand-out's, so it has no hidden case to give away."""

import time
from pathlib import Path

from grader.core.result import ProblemResult, Result
from grader.core.terminal import printable
from grader.core.view import fails, not_passing
from grader.engine.engine import Engine, withheld
from grader.engine.plan import Plan
from grader.engine.unpack import unpack
from grader.errors import UsageError
from grader.site.intake import entries_of
from grader.site.tables import Site, uploads
from grader.site.tables.uploads import CheckedProblem, Report
from grader.student import text

SLOW_SECONDS = 5  # after such a check, a student's next is left to the first worker, so the others stay free
MAX_ENGINES = 2


class Checker:
    pause_seconds = 0.1

    def __init__(self, term: Path, private: list[Path], number: int) -> None:
        self.term, self.private, self.number = term, private, number
        self._engines: dict[str, Engine] = {}  # by plan, the last used last

    def step(self, site: Site) -> bool:
        """Check the next upload, and say whether there was one."""
        if not (upload := uploads.take_turn(site, self.number, slow_too=self.number == 0)):
            return False
        key = site.assignments(removed_too=True)[upload.assignment].public_plan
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


def report_of(result: Result) -> Report:
    """Return what `grader check` would say. An upload with no work in it does not replace an earlier one."""
    problems = result["problems"]
    if result["status"] == "withheld":
        has_work, summary = True, "The check could not be run. Your work is kept, and will be graded."
    elif any(problem["outcome"] != "not_attempted" for problem in problems):
        has_work, summary = True, text.tally(problems)
    else:
        has_work, summary = False, "No work was found in it."
    return Report(
        has_work=has_work,
        summary=summary,
        notes=[printable(note) for note in result["notes"]],
        file=printable(result.get("file", "")),
        checksum=result.get("checksum", ""),
        problems=[_checked(problem, problems) for problem in problems],
    )


def _checked(problem: ProblemResult, problems: list[ProblemResult]) -> CheckedProblem:
    if fails(problem):
        tone = "bad"
    elif not_passing([problem]):
        tone = "idle"
    else:
        tone = "good"
    rows = text.explain(problem, problems)
    return CheckedProblem(name=problem["name"], verdict=text.verdict(problem), tone=tone, rows=rows)
