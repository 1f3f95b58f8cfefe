"""Runs the reference and the known mistakes once, to make a plan."""

import contextlib
import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from grader.author.checks import Checks, blame, load_checks
from grader.author.course import Assignment
from grader.author.forms import form_of
from grader.author.objects.arguments import as_argument, classes_in
from grader.author.problem import CaseSpec, Problem
from grader.author.stubs import Stubs
from grader.author.trials import make_trial
from grader.author.workspace import in_fresh_folder
from grader.core import wire
from grader.core.limits import MEGABYTE, Limits
from grader.core.values.base import Keep
from grader.engine.pictures import authors_pictures
from grader.engine.plan import Case, CaseInput, Plan, ProblemPlan, as_data, digest, engine_fingerprint
from grader.engine.problem_run import ProblemRun
from grader.errors import AuthorError
from grader.judge.close import Close
from grader.judge.printed import PrintedText
from grader.loader.classes import attach, owners
from grader.loader.kinds import KINDS
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.runner import Runner
from grader.sandbox.host.session import LocalSession
from grader.sandbox.packing import pack
from grader.student.own_files import named_files

MAX_TRIALS = 300  # in one problem; a sampler's false-alarm rate is stated for this many, with a retry


def build_plan(assignment: Assignment, public_only: bool = False) -> Plan:
    """Return the plan of an assignment of any form. With `public_only`, the plan holds nothing secret."""
    return form_of(assignment).plan(public_only)


def plan_from_checks(
    assignment: Assignment, public_only: bool = False, seed: str | None = None, checks: Checks | None = None
) -> Plan:
    """Return the plan of a native assignment. `seed` and `checks` replace its own."""
    settings, limits, checks = assignment.settings, assignment.limits, checks or load_checks(assignment)
    planner = _Planner(assignment, checks, limits, seed or settings.seed, public_only)
    with checks.workspace.entered():
        problems = [planner.problem(problem) for problem in checks.problems]
    plan = Plan(
        assignment=assignment.name,
        title=settings.title,
        problems=problems,
        written=assignment.written,
        limits=limits,
        forbidden=settings.forbidden,
        packages=settings.packages,
        supplied=assignment.supplied,
        reference={} if public_only else reference_files(assignment),
        data={} if public_only else assignment.datasets,
    )
    plan.given = Stubs(assignment.folder / "reference.py", plan).given()
    if not public_only:
        shared = digest(
            as_data(limits),
            plan.forbidden,
            plan.packages,
            plan.supplied,
            plan.data,
            plan.given,
            engine_fingerprint(),
        )
        for problem in plan.problems:
            problem.fingerprint = digest(shared, as_data(problem))
        prints = [problem.fingerprint for problem in plan.problems]
        plan.fingerprint = digest(prints, as_data(plan.written), plan.reference)
    return plan


def run_locally(problem: ProblemPlan, answers: dict[str, Any], limits: Limits) -> ProblemRun:
    """Runs the author's own functions, right or wrong, in this process."""
    session = LocalSession(Runner(answers, limits.output_mb * MEGABYTE))
    with warnings.catch_warnings(), repeatably(), in_fresh_folder(), _on_its_class(problem.name, answers):
        warnings.simplefilter("ignore")  # mistakes are meant to go wrong
        return ProblemRun(problem, session, limits.cpu_seconds).run(public=True).run(public=False)


@contextlib.contextmanager
def _on_its_class(name: str, answers: dict[str, Any]) -> Iterator[None]:
    """A wrong method is also what the object's other methods call, and what a property does."""
    owner, _, method = name.partition(".")
    right = vars(answers[owner])[method] if method else None
    if method:
        attach(answers, name)
    try:
        yield
    finally:
        if method:
            setattr(answers[owner], method, right)


def reference_files(assignment: Assignment) -> dict[str, bytes]:
    """The reference as a submission, with the modules beside it that it imports."""
    files = {"reference.py": (assignment.folder / "reference.py").read_bytes()}
    modules = named_files(files, assignment.folder, lambda name: not name.endswith(".py"))
    return files | {name: path.read_bytes() for name, path in modules.items()}


class _Planner:
    def __init__(
        self, assignment: Assignment, checks: Checks, limits: Limits, seed: str, public_only: bool
    ) -> None:
        self.assignment, self.checks, self.limits = assignment, checks, limits
        self.seed, self.public_only = seed, public_only
        self.most_bytes = int(limits.result_mb * MEGABYTE)
        self.answers = checks.answers

    def problem(self, problem: Problem) -> ProblemPlan:
        specs = sorted(problem.cases, key=lambda spec: not spec.public)
        cases, returned = [], set[str]()
        for spec in specs:
            if spec.public or not self.public_only:
                with blame(self.assignment, spec.where):
                    cases.append(self._case(problem, spec, returned))
        with blame(self.assignment, problem.where):
            if sum(len(case.trials) for case in cases) > MAX_TRIALS:
                raise AuthorError(f"{problem.name} has more than {MAX_TRIALS} inputs")
            plan = ProblemPlan(
                name=problem.name,
                title=problem.title,
                kind=problem.kind,
                details=problem.details | self._classes_taken(problem, cases, returned),
                points=round(sum(spec.points for spec in specs), 6),
                parameters=self._parameters(problem, cases),
                hints={name: spec.hint for name, spec in problem.mistake_specs.items()},
                cases=cases,
                picture=pack(problem.draw, secret=True) if problem.draw and not self.public_only else None,
            )
            own = self._run(plan, self.answers[problem.name])
            failures = [] if self.checks.altered else own.failures
        for seen in failures[:1]:
            with blame(self.assignment, next(spec.where for spec in specs if spec.name == seen.case.name)):
                raise AuthorError(f"the reference fails this case: {seen.cause}")
        for seen in own.observations:
            if seen.case.is_property and not seen.reply.has_types:  # it is written for numbers and arrays
                seen.trial.options.pop("types", None)
        self._try_pictures(problem, own)
        for name in problem.mistakes:
            with blame(self.assignment, problem.mistake_specs[name].where):
                for seen in self._run(plan, problem.wrong_answer(name)).failures:
                    if not (self.public_only and _reads_a_variable(problem, seen.case)):
                        seen.trial.mistakes[name] = seen.failure_signature
        if self.public_only:
            plan.hints = plan.hints_of(cases)
        return plan

    def _run(self, plan: ProblemPlan, answer: Any) -> ProblemRun:
        return run_locally(plan, self.answers | {plan.name: answer}, self.limits)

    def _try_pictures(self, problem: Problem, attempt: ProblemRun) -> None:
        if attempt.problem.picture:
            with blame(self.assignment, problem.where):
                authors_pictures(attempt)

    def _case(self, problem: Problem, spec: CaseSpec, returned: set[str]) -> Case:
        # A public case must not depend on the secret, and no case on any other.
        seed = int(digest("" if spec.public else self.seed, problem.name, spec.name), 16) >> 2
        if spec.judge is None:
            trials, judging = [self._property(spec, seed)], None
        else:
            rng = np.random.default_rng(seed)
            with repeatably(seed):  # for a model's first weights, and a case that draws from np.random
                made = spec.make(rng) if inspect.signature(spec.make).parameters else spec.make()
                inputs = made if isinstance(made, Iterable) and not isinstance(made, Mapping) else [made]
                trials = [
                    make_trial(problem, spec, arguments, rng, self.checks, self.most_bytes, returned)
                    for arguments in inputs
                ]
            if not trials:
                raise AuthorError(f"the case {spec.name} gives no arguments")
            judge = spec.judge
            if type(judge) is Close and all(trial.is_printed for trial in trials if not trial.must_raise):
                judge = PrintedText() if any(trial.is_printed for trial in trials) else judge
            attributes = {name: as_argument(value) for name, value in judge.attributes(trials).items()}
            judging = {"class": pack(type(judge), secret=not spec.public), "attributes": attributes}
        return Case(spec.name, spec.title, spec.public, spec.points, judging, trials)

    def _property(self, spec: CaseSpec, seed: int) -> CaseInput:
        kinds = {problem.name: problem.kind for problem in self.checks.problems}
        kinds |= dict.fromkeys(owners(kinds), "class")
        names = [name for name in inspect.signature(spec.make).parameters if name != "rng"]
        for name in set(names) - kinds.keys():
            raise AuthorError(f"the parameter {name} is neither rng nor a problem")
        if not names:
            raise AuthorError("a property takes the student's answers as parameters, and this one has none")
        arguments = {
            "check": pack(spec.make, secret=not spec.public),
            "rng": wire.Seed(seed),
            "kinds": {name: kinds[name] for name in names},
            "where": f"solutions/{self.assignment.name}, the property {spec.name}",
        }
        if parts := {name: found for name in names if len(found := self.checks.parts.get(name, [])) > 1}:
            arguments["parts"] = parts
        options = {"types": int(Keep.TYPES)}
        return CaseInput(
            arguments, None, [], max_bytes=self.most_bytes, time_factor=spec.time_factor, options=options
        )

    def _classes_taken(self, problem: Problem, cases: list[Case], returned: set[str]) -> dict[str, Any]:
        """The student's classes that its cases make objects of, or whose objects it returns."""
        named, methods = owners([problem.name]), owners(p.name for p in self.checks.problems)
        named |= returned & (methods | self.checks.given_classes)
        for case in cases:
            for trial in case.trials:
                named |= classes_in(trial.options.get("objects", {}))
                named |= methods & trial.arguments["kinds"].keys() if case.is_property else set()
        taken = sorted(name for name in named if isinstance(self.answers.get(name), type))
        return {"takes": taken} if taken else {}

    def _parameters(self, problem: Problem, cases: list[Case]) -> dict[str, str]:
        if not problem.traits.has_parameters:
            return {}
        trials = [trial for case in cases if not case.is_property for trial in case.trials]
        names = inspect.signature(self.answers[problem.name]).parameters
        forms = {name: {_form(trial.arguments[name]) for trial in trials} for name in names}
        # Where both are given, "float" sorts before "int" and loses nothing.
        return {name: min(found, default="") for name, found in forms.items()}


def _reads_a_variable(problem: Problem, case: Case) -> bool:
    """How a mistake fails such a case shows the variable's value, or one that is made from it."""
    kinds = case.trials[0].arguments["kinds"].values() if case.is_property else [problem.kind]
    return any(KINDS[kind].is_value for kind in kinds)


def _form(value: Any) -> str:
    if type(value) is np.ndarray:
        return (
            "int array" if value.dtype.kind in "iu" else "float array" if value.dtype.kind == "f" else "other"
        )
    if type(value) is list and value and type(value[0]) is np.ndarray:
        return f"rows of {_form(value[0])}"
    return "rng" if type(value) is wire.Seed else type(value).__name__
