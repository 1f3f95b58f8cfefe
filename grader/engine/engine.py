"""Grades one submission."""

import contextlib
import copy
import re
import sys
import traceback
from collections.abc import Collection, Iterable
from pathlib import Path

from grader.core.result import FORMAT, Answer, Files, ProblemResult, Result, add_flag, status_of, ungraded
from grader.engine.causes import difference_flags
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan, ProblemPlan, WrittenPlan
from grader.engine.problem_runner import ProblemRunner
from grader.engine.real_packages import RealPackages, missing_package_flags, not_installed, packages_needed
from grader.engine.reuse import EarlierResults
from grader.engine.surprise import flag_surprises
from grader.engine.tries import SecondTries
from grader.engine.unpack import Upload
from grader.engine.upload import find_refusal
from grader.errors import GraderError, SandboxError
from grader.notebooks.grading.grading import grade_in_order
from grader.sandbox.guest.confine import writes_for_itself
from grader.sandbox.host.backends import open_backend
from grader.sandbox.host.doctor import Probe, probe
from grader.sandbox.host.session import Session

_NOT_IMPORTED = re.compile(
    r"No module named '(\w+)|Permission denied: '[^']*\.(?:py|so)'|cannot open shared object"
)
_NOT_WRITTEN = re.compile(r"not permitted|unable to open|cannot be opened")


def withheld(plan: Plan, fault: str) -> Result:
    note = "The grader failed on this submission, through no fault of yours. The staff will look at it."
    result = ungraded(plan.assignment, "", "withheld", plan.max_score, note)
    result["fault"] = fault
    return result


def unreadable(plan: Plan, cause: str) -> Result:
    """Return the result of an upload that cannot be graded, which staff are asked to look at."""
    result = ungraded(plan.assignment, "", "unreadable", plan.max_score, cause)
    add_flag(result, "no_work", cause)
    return result


class Engine:
    def __init__(self, plan: Plan, private: Iterable[Path] = ()) -> None:
        """Results record that files were protected only if the `private` paths were."""
        self.plan, self._private = plan, list(private)
        warm = [module for notebook in plan.notebooks for module in notebook["modules"]]
        self.backend = open_backend(plan.limits, plan.packages + warm, plan.supplied | plan.data)
        self._real_packages = RealPackages(plan.limits, plan.packages + warm, plan.supplied | plan.data)
        self.brief = plan.loader_spec(self.backend.modules)
        self._probe: Probe | None = None

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.close()
        self._real_packages.close()

    def with_plan(self, plan: Plan) -> "Engine":
        """Return an engine for another plan of the same assignment. It shares this one's warm process."""
        other = copy.copy(self)
        other.plan, other.brief = plan, plan.loader_spec(self.backend.modules)
        return other

    def grade(
        self, files: Files, only: Collection[str] | None = None, previous: Result | None = None
    ) -> Result:
        """Grade files that need no unpacking. See `grade_upload`."""
        return self.grade_upload(Upload(files), only, previous)

    def grade_upload(
        self, upload: Upload, only: Collection[str] | None = None, previous: Result | None = None
    ) -> Result:
        """Grade one upload. Every route to a grade ends here.

        Work that cannot be read or is for another assignment is `unreadable`, and a failure of the grader makes
        it `withheld`. Neither has a score. `only` names the problems to grade, if not all. `previous` is an
        earlier result of the same student, of which whatever still holds is not run again.
        """
        if upload.refusal:
            return unreadable(self.plan, upload.refusal)
        for _ in range(2):  # a process that was killed from outside is given one more chance
            try:
                self._probe = self._probe or probe(self.backend, self._private)
                with contextlib.closing(Session(self.backend, self.brief, upload.files)) as session:
                    result = self._grade(session, upload, only, previous)
                break
            except SandboxError as error:
                result = withheld(self.plan, str(error))
            except Exception as error:
                fault = str(error) if isinstance(error, GraderError) else traceback.format_exc(-4)
                result = withheld(self.plan, fault)
                break
        result["notes"] += upload.notes
        result["plan"] = self.plan.fingerprint
        result["protections"] = self._probe.held if self._probe else {}
        return result

    def _grade(
        self, session: Session, upload: Upload, only: Collection[str] | None, previous: Result | None
    ) -> Result:
        plan, analysis = self.plan, session.open()
        if refusal := find_refusal(upload, analysis):
            return unreadable(plan, refusal.cause)
        dependencies = Dependencies(plan, analysis)
        wanted = [problem for problem in plan.problems if only is None or problem.name in only]
        earlier = EarlierResults(plan, dependencies, session, previous)
        results = earlier.reusable(wanted)
        fresh = [problem for problem in wanted if problem.name not in results]
        self._run(session, dependencies, fresh, results)
        needed = packages_needed(
            session.relied_on, [results[problem.name] for problem in fresh], session.files
        )
        missing = not_installed(needed)
        self._run_with_real_packages(needed - missing, session.files, fresh, results)
        for problem in wanted:
            results[problem.name]["key"] = earlier.key(problem)
        problems = [results[problem.name] for problem in wanted]
        notes = analysis["notes"] + dependencies.choices(problems)
        broken_lines = list(dependencies.broken_lines(problems))
        problems += [
            _written(q, analysis["written"].get(q.name))
            for q in plan.written
            if only is None or q.name in only
        ]
        result = Result(
            format=FORMAT,
            assignment=plan.assignment,
            student="",
            status=status_of(problems),
            score=round(sum(problem["score"] for problem in problems), 6),
            max_score=plan.max_score,
            notes=notes,
            problems=problems,
            file=analysis["file"],
            checksum=analysis["checksum"],
        )
        for kind, text in analysis["flags"]:
            add_flag(result, kind, text)
        for text in broken_lines:
            add_flag(result, "repaired", text)
        if plan.problems and not any(entry["attempted"] for entry in analysis["problems"].values()):
            add_flag(
                result, "no_work", f"{analysis['file']} attempts no problem in code. Is it the right file?"
            )
        for text in [*difference_flags(problems), *missing_package_flags(missing, problems)]:
            add_flag(result, "sandbox", text)
        _flag_weak_cases(result)
        self._blame_machine(result)
        flag_surprises(result, session.files, plan.packages)
        return result

    def _run(
        self,
        session: Session,
        dependencies: Dependencies,
        fresh: list[ProblemPlan],
        results: dict[str, ProblemResult],
    ) -> None:
        plan = self.plan
        if plan.notebooks:
            results |= grade_in_order(plan, session, dependencies, fresh)
            return
        runner, attempts = ProblemRunner(dependencies, plan.limits.cpu_seconds), []
        for problem in fresh:
            if refusal := dependencies.refusal(problem):
                dependencies.annotate(refusal, {})
                results[problem.name] = refusal
            else:
                attempts.append(runner.attempt(problem, session))
        results |= {result["name"]: result for result in runner.run(session, attempts)}
        SecondTries(plan, runner, session, results).run(fresh)

    def _run_with_real_packages(
        self, packages: set[str], files: Files, fresh: list[ProblemPlan], results: dict[str, ProblemResult]
    ) -> None:
        """Run the problems again with these packages in place of their stand-ins. No problem loses by it."""
        if not packages:
            return
        backend, again = self._real_packages.backend_with(packages), dict(results)
        with contextlib.closing(Session(backend, self.plan.loader_spec(backend.modules), files)) as session:
            self._run(session, Dependencies(self.plan, session.open()), fresh, again)
        for name, result in again.items():
            if results[name]["outcome"] != "passed" and result["score"] >= results[name]["score"]:
                results[name] = result

    def _blame_machine(self, result: Result) -> None:
        """Where the sandbox lacks something that the student had, an error may not be theirs."""
        if self._probe and self._probe.can_import and writes_for_itself():
            return
        for problem in (problem for problem in result["problems"] if problem["outcome"] == "error"):
            evidence = (case["evidence"]["message"] for case in problem["cases"] if case["evidence"])
            said = " ".join([*evidence, *problem["notes"]])
            if self._probe and not self._probe.can_import:
                libraries = ("", "numpy", *self.backend.modules, *sys.stdlib_module_names)
                if any(module in libraries for module in _NOT_IMPORTED.findall(said)):
                    raise SandboxError(
                        "Student code cannot import Python's own modules here: see `grader doctor`."
                    )
            if _NOT_WRITTEN.search(said) and not writes_for_itself():
                text = f"{problem['name']} was refused something. Without Landlock, only Python's own calls can write."
                add_flag(result, "machine", text)


def _flag_weak_cases(result: Result) -> None:
    for problem in result["problems"]:
        failed = [case["name"] for case in problem["cases"] if not case["passed"]]
        if failed and problem["score"] == problem["max_score"] > 0:
            text = f"{problem['name']} has full marks, though it fails {failed[0]}, which has no points."
            add_flag(result, "weak_cases", text)


def _written(question: WrittenPlan, answer: Answer | None) -> ProblemResult:
    return ProblemResult(
        name=question.name,
        title=question.title,
        kind="written",
        score=0,
        max_score=question.points,
        outcome="unmarked" if answer else "not_attempted",
        mistake=None,
        hint=None,
        cases=[],
        answer=answer,
    )
