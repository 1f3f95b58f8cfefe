"""Decides whether an upload can be graded as this assignment's work, and grades it.

Every route does both here. An upload that cannot be graded gets no score, and never a 0.
"""

import contextlib
import copy
import traceback
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from grader.core.files import CHOICE_SUFFIX, RESULT_FILE
from grader.core.result import FORMAT, Answer, Files, ProblemResult, Result, add_flag, status_of, ungraded
from grader.core.view import fails
from grader.engine.dependencies import Dependencies
from grader.engine.flags import blame_machine, flag_result, flag_surprises
from grader.engine.forms import Results, form_of
from grader.engine.paper import Paper, PaperReader, add_to_result, with_pages
from grader.engine.paper_files import split
from grader.engine.plan import Plan, ProblemPlan, WrittenPlan
from grader.engine.reporting import unrun
from grader.engine.reuse import EarlierResults
from grader.engine.slow import statement_seconds
from grader.engine.unpack import Upload
from grader.errors import GraderError, SandboxError
from grader.loader.analysis import StaticAnalysis
from grader.loader.cells import checksum
from grader.loader.noop_modules import COMPILER, DRAWING
from grader.loader.result_files import handed_in
from grader.loader.submission import LoaderSpec
from grader.sandbox.host.backends import Backend, open_backend
from grader.sandbox.host.doctor import Probe, probe
from grader.sandbox.host.libraries import import_names
from grader.sandbox.host.session import Session


@dataclass
class Refusal:
    """Why an upload cannot be graded."""

    cause: str  # for the student
    is_other_work: bool = False  # it is readable code, but not for this assignment


def find_refusal(upload: Upload, analysis: StaticAnalysis) -> Refusal | None:
    """Return why the upload cannot be graded, given the loader's analysis of its files; None if it can."""
    if "unreadable" in analysis:
        return Refusal(analysis["unreadable"], analysis.get("is_other_work", False))
    has_work = analysis["written"] or any(entry["attempted"] for entry in analysis["problems"].values())
    if upload.notes and not has_work:
        # Beside an untouched hand-out, the file that could not be opened is probably the work.
        return Refusal("No work was found.")
    return None


def _code_and_paper(files: Files, spec: LoaderSpec) -> tuple[Files, Files]:
    """Split an upload's files. Data that comes with paper alone is left out, unless it is a trained result."""
    code, paper = split(files)
    if paper and all(map(RESULT_FILE.search, code)) and not handed_in(spec.result_files.values(), code):
        return {}, paper
    return code, paper


class Inspector:
    """Tells at once whether an upload can be graded. Threads may share one.

    It parses the files in the sandbox and runs none of their code, so it loads none of the assignment's packages.
    """

    def __init__(self, plan: Plan) -> None:
        form, self._has_code = form_of(plan), bool(plan.problems)
        self._spec = form.loader_spec(import_names(plan.packages))
        self._backend = open_backend(plan.limits, [], {}, form.reader)
        self._paper_reader = PaperReader(plan)

    def refusal(self, upload: Upload) -> Refusal | None:
        """Return why the upload cannot be graded, or None if it can."""
        if upload.refusal:
            return Refusal(upload.refusal)
        code, paper = _code_and_paper(upload.files, self._spec)
        if paper and not code:
            cause = self._paper_reader.why_unreadable(paper)
            return Refusal(cause) if cause else None
        if paper and not self._has_code:
            return None
        with contextlib.closing(Session(self._backend, self._spec, code, analysis_only=True)) as session:
            return find_refusal(upload, session.open())

    def close(self) -> None:
        self._backend.close()
        self._paper_reader.close()


def withheld(plan: Plan, fault: str) -> Result:
    """Return the result of an upload on which the grader itself failed. `fault` is for staff."""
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
    """Grades uploads by one plan, one after another. It keeps a warm sandbox, so close it when done."""

    def __init__(self, plan: Plan, private: Iterable[Path] = ()) -> None:
        """Prepare to grade against one plan.

        `private` are the paths that student code must not read. Each result records whether that held.
        """
        self.plan, self._form, self.private = plan, form_of(plan), list(private)
        self._backends: dict[frozenset[str], Backend] = {}
        self.backend = self._backend_with(set())
        self._statement_seconds = statement_seconds(plan, self.backend)
        self.loader_spec = self._loader_spec(self.backend)
        self._probe: Probe | None = None
        self._paper_reader = PaperReader(plan)

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._paper_reader.close()
        while self._backends:
            self._backends.popitem()[1].close()

    def with_plan(self, plan: Plan) -> "Engine":
        """Return an engine for another plan of the same assignment. It shares this one's warm process."""
        other = copy.copy(self)
        other.plan, other._form = plan, form_of(plan)
        other.loader_spec = other._loader_spec(self.backend)
        return other

    def with_backend(self, backend: Backend) -> "Engine":
        """Return an engine like this one, which starts its processes by a copy of this one's backend."""
        other = copy.copy(self)
        other.backend, other._backends = backend, {frozenset(): backend}
        return other

    def probe(self) -> Probe:
        """Return which protections hold in this engine's sandbox. They are tried once."""
        self._probe = self._probe or probe(self.backend, self.private)
        return self._probe

    def _loader_spec(self, backend: Backend) -> LoaderSpec:
        return replace(self._form.loader_spec(backend.modules), statement_seconds=self._statement_seconds)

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
                self.probe()
                result = self._grade_files(upload, only, previous)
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

    def _grade_files(self, upload: Upload, only: Collection[str] | None, previous: Result | None) -> Result:
        """Grade the upload's code, and add its work on paper to the written answers."""
        code, on_paper = _code_and_paper(upload.files, self.loader_spec)
        questions = [question for question in self.plan.written if only is None or question.name in only]
        if code or not on_paper:
            with contextlib.closing(Session(self.backend, self.loader_spec, code)) as session:
                result = self._grade(session, replace(upload, files=code), only, previous)
        else:
            result = _without_code(self.plan, on_paper, only, [])
        if not on_paper or not questions:
            return result
        if result["status"] == "unreadable":
            if self.plan.problems:
                return result
            result = _without_code(self.plan, on_paper, only, result["notes"])
        paper = self._paper_reader.read(on_paper, code, previous)
        if not code and paper.why_unreadable:
            return unreadable(self.plan, paper.why_unreadable)
        _add_paper(result, questions, paper)
        return result

    def _grade(
        self, session: Session, upload: Upload, only: Collection[str] | None, previous: Result | None
    ) -> Result:
        """Grade the upload in an open session, and return its result with its flags."""
        plan, analysis = self.plan, session.open()
        if refusal := find_refusal(upload, analysis):
            return unreadable(plan, refusal.cause)
        dependencies = Dependencies(plan, analysis)
        wanted = [problem for problem in plan.problems if only is None or problem.name in only]
        problems, missing_packages = self._grade_code(session, dependencies, wanted, previous)
        notes = analysis["notes"] + dependencies.choices(problems)
        questions = [question for question in plan.written if only is None or question.name in only]
        problems += [_written(question, analysis["written"].get(question.name)) for question in questions]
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
        flag_result(result, analysis, missing_packages)
        if self._probe:
            blame_machine(result, self._probe, self.backend.modules)
        flag_surprises(result, session.files, plan.packages)
        return result

    def _grade_code(
        self, session: Session, dependencies: Dependencies, wanted: list[ProblemPlan], previous: Result | None
    ) -> tuple[list[ProblemResult], set[str]]:
        """Return the results of these problems, and the packages that the work relied on and this machine lacks."""
        earlier = EarlierResults(self.plan, dependencies, session, previous)
        results = earlier.reusable(wanted)
        fresh = [problem for problem in wanted if problem.name not in results]
        self._form.run(session, dependencies, fresh, results)
        needed = _packages_needed(
            session.relied_on, [results[problem.name] for problem in fresh], session.files
        )
        missing = {name for name in needed if not find_spec(name)}
        if needed - missing:
            self._run_with_real_packages(needed - missing, session.files, fresh, results)
        for problem in wanted:
            results[problem.name]["key"] = earlier.key(problem)
        return [results[problem.name] for problem in wanted], missing

    def _run_with_real_packages(
        self, packages: set[str], files: Files, problems: list[ProblemPlan], results: Results
    ) -> None:
        """Run the problems again with these packages in place of their stand-ins. No problem loses by it."""
        backend, again = self._backend_with(packages), dict(results)
        with contextlib.closing(Session(backend, self._loader_spec(backend), files)) as session:
            self._form.run(session, Dependencies(self.plan, session.open()), problems, again)
        for name, result in again.items():
            if results[name]["outcome"] != "passed" and result["score"] >= results[name]["score"]:
                results[name] = result

    def _backend_with(self, packages: set[str]) -> Backend:
        """Return the sandbox that has just these packages besides the plan's, opening it on first use.

        Each set of packages has its own, so that no grade depends on an earlier one.
        """
        plan, key = self.plan, frozenset(packages)
        if key not in self._backends:
            loaded = self._form.packages() + sorted(packages)
            self._backends[key] = open_backend(
                plan.limits, loaded, plan.supplied | plan.data, self._form.reader
            )
        return self._backends[key]


def _packages_needed(
    relied_on: Collection[str], results: Collection[ProblemResult], files: Files
) -> set[str]:
    """Return the packages whose stand-ins may have cost marks. `relied_on` is what the stand-ins reported."""
    outcomes = {result["outcome"] for result in results if fails(result)}
    if not outcomes:
        return set()
    needed = set(relied_on) - {COMPILER}
    if COMPILER in relied_on and "timeout" in outcomes:
        needed.add("numba")
    if needed & DRAWING:
        needed = (needed - {"mpl_toolkits", "pylab"}) | {"matplotlib"}
        # seaborn becomes real with matplotlib, and importing it during a call would use up the time limit.
        if find_spec("seaborn") and any(b"seaborn" in content for content in files.values()):
            needed.add("seaborn")
    return needed


def _without_code(plan: Plan, on_paper: Files, only: Collection[str] | None, causes: list[str]) -> Result:
    """Return the result of an upload that has only paper, before that is added. `causes` say why it has no code."""
    problems = [unrun(problem, "not_attempted", "No code was handed in.") for problem in plan.problems]
    problems += [_written(question, None) for question in plan.written]
    file = min(on_paper, key=lambda path: path.endswith(CHOICE_SUFFIX))
    result = Result(
        format=FORMAT,
        assignment=plan.assignment,
        student="",
        status="graded",
        score=0,
        max_score=plan.max_score,
        notes=[*causes, *(["Only work on paper was handed in, and no code."] if plan.problems else [])],
        problems=[problem for problem in problems if only is None or problem["name"] in only],
        file=file,
        checksum=checksum(on_paper[file]),
    )
    for note in result["notes"]:
        add_flag(result, "no_work", note)
    return result


def _add_paper(result: Result, questions: list[WrittenPlan], paper: Paper) -> None:
    """Give the result's written answers their pages."""
    code = [problem for problem in result["problems"] if problem["kind"] == "code"]
    typed = {problem["name"]: answer for problem in result["problems"] if (answer := problem.get("answer"))}
    answers = with_pages(typed, paper, [question.name for question in questions])
    result["problems"] = code + [_written(question, answers.get(question.name)) for question in questions]
    result["status"] = status_of(result["problems"])
    add_to_result(result, paper)


def _written(question: WrittenPlan, answer: Answer | None) -> ProblemResult:
    """Return the result of a written question, which waits for a person to mark it."""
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
