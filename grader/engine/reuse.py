"""Decides which of a student's earlier results still hold, after a regrade or a new upload."""

import copy

from grader.core.files import RECEIPT_SUFFIX
from grader.core.hashing import sha256
from grader.core.result import ProblemResult, Result
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan, ProblemPlan
from grader.sandbox.host.session import Session


class EarlierResults:
    """Finds the results of a student's last grading that a fresh one would only repeat."""

    def __init__(
        self, plan: Plan, dependencies: Dependencies, session: Session, previous: Result | None
    ) -> None:
        self._plan, self._dependencies, self._session = plan, dependencies, session
        work = sorted(path for path in session.files if not path.endswith(RECEIPT_SUFFIX))
        self._files = sha256(repr([(path, sha256(session.files[path])) for path in work]), 12)
        self._earlier = {old["name"]: old for old in previous["problems"]} if previous else {}

    def key(self, problem: ProblemPlan) -> str:
        """Return a text that changes when the problem must be run again: a hash of what it rests on, and one of all files.

        It rests on its own checks and code and, through carry-forward, on those of the problems that it calls.
        Where the working folder held anything of the student's, any code may have read it, so it rests on every file.
        So does a method that may be judged through the student's other methods.
        """
        names = self._dependencies.with_callees([problem.name])
        checks = [other.fingerprint for other in self._plan.problems if other.name in names]
        reference = b"".join(self._plan.reference.values()) if len(names) > 1 else b""
        work = self._dependencies.self_contained_work(names)
        if not work or self._session.used_folder or problem.replays:
            work = self._files
        return f"{sha256(' '.join([*checks, work]).encode() + reference, 16)}-{self._files}"

    def reusable(self, problems: list[ProblemPlan]) -> dict[str, ProblemResult]:
        """Return the earlier results that still hold, by problem."""
        kept = {problem.name: old for problem in problems if (old := self._reuse(problem))}
        # Problems that share state, such as one generator, see other numbers when some of them are left out.
        sharing = self._dependencies.disturbers
        is_whole = len(problems) == len(self._plan.problems)
        if is_whole and not sharing <= kept.keys():
            return {name: result for name, result in kept.items() if name not in sharing}
        return kept

    def _reuse(self, problem: ProblemPlan) -> ProblemResult | None:
        """Return a copy of the problem's earlier result if that still holds, or else None."""
        old = self._earlier.get(problem.name)
        if not old:
            return None
        then, now = old.get("key", ""), self.key(problem)
        if then == now:
            return copy.deepcopy(old)
        # From other files only a plain pass is kept: what is said of a failure names lines, which may have moved.
        is_plain_pass = old["outcome"] == "passed" and not old.get("carried") and "reading" not in old
        if not is_plain_pass or then.partition("-")[0] != now.partition("-")[0]:
            return None
        kept = copy.deepcopy(old)
        self._dependencies.annotate(kept, {})
        return kept
