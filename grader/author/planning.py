"""Runs the reference and the known mistakes once, to make a plan."""

import inspect
from collections.abc import Callable, Iterator

import numpy as np

from grader.author.checks import Checks, blame, load_checks
from grader.author.course import Assignment, form_of
from grader.author.objects.arguments import classes_in
from grader.author.planned import PlannedProblem, draws_numbers
from grader.author.problem import CaseSpec, Problem
from grader.author.project import project_files, supplied_files
from grader.author.short import sets_of_arguments
from grader.author.shortcuts import mend_cases, refuse_reward_for_nothing
from grader.author.stubs import Stubs
from grader.author.trials import TrialMaker, plain_arguments
from grader.core import wire
from grader.core.layout import engine_fingerprint
from grader.core.limits import MEGABYTE
from grader.core.values.base import Keep
from grader.engine.plan import Case, Plan, PlannedTrial, ProblemPlan, as_data, digest
from grader.engine.reporting import authors_pictures
from grader.errors import AuthorError
from grader.judge.base import Judge
from grader.judge.close import Close
from grader.judge.printed import Output
from grader.judge.result_forms import describe_form
from grader.judge.transcript import is_exchange
from grader.loader.classes import owners
from grader.loader.kinds import KINDS
from grader.sandbox.guest.calling import declared_names
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.packing import pack
from grader.sandbox.protocol import CallOptions
from grader.student.own_files import named_files

# The most inputs that one problem may have. A sampler's false-alarm rate is stated for this many, with a retry.
MAX_TRIALS = 300
MAX_REDRAWS = 25  # of a whole case of `inputs`, in search of a second answer


def build_plan(assignment: Assignment, public_only: bool = False) -> Plan:
    """Return the plan of an assignment of any form. With `public_only`, the plan holds nothing secret."""
    if not public_only:
        assignment.require_seed()
    with assignment.errors_in_own_terms():
        return form_of(assignment).plan(public_only)


def plan_from_checks(assignment: Assignment, public_only: bool = False, checks: Checks | None = None) -> Plan:
    """Return the plan of a native assignment. `checks` replaces the assignment's own."""
    with assignment.errors_in_own_terms():
        return Planner(assignment, public_only, checks).plan()


def _reference_files(assignment: Assignment, plan: Plan) -> dict[str, bytes]:
    """Return the reference as a submission, with the modules beside it that it imports."""
    files = {path: content for path, content in assignment.reference.items() if path not in plan.supplied}
    modules = named_files(files, assignment.folder, lambda name: not name.endswith(".py"))
    return files | {name: path.read_bytes() for name, path in modules.items()}


def _add_fingerprints(plan: Plan) -> None:
    """Give the plan and each problem a digest of all that decides its results, so that a regrade can skip it."""
    settings = as_data(plan.limits), plan.forbidden, plan.packages
    shared = digest(*settings, plan.supplied, plan.data, plan.given, plan.project, engine_fingerprint())
    for problem in plan.problems:
        problem.fingerprint = digest(shared, as_data(problem))
    fingerprints = [problem.fingerprint for problem in plan.problems]
    plan.fingerprint = digest(fingerprints, as_data(plan.written), plan.reference)


class Planner:
    """Runs the reference and the mistakes on every case of a native assignment, for one seed.

    `checks` and `seed` replace the assignment's own. The public cases are the same for every seed, so those of
    another planner can be taken over with `like`.
    """

    def __init__(
        self,
        assignment: Assignment,
        public_only: bool = False,
        checks: Checks | None = None,
        seed: str | None = None,
        like: "Planner | None" = None,
    ) -> None:
        self.assignment, self.public_only = assignment, public_only
        self.checks = checks or load_checks(assignment)
        self.seed = seed or assignment.settings.seed
        self.limits = assignment.limits
        self.max_bytes = int(self.limits.result_mb * MEGABYTE)
        self.answers = self.checks.answers
        self._declared = {problem.name: problem for problem in self.checks.problems}
        self._like = like
        self._planned: dict[str, PlannedProblem] = {}

    def plan(self, known: dict[str, ProblemPlan] | None = None) -> Plan:
        """Return the plan of the whole assignment. The problems in `known` are not planned again."""
        known = known or {}
        assignment, settings = self.assignment, self.assignment.settings
        plan = Plan(
            assignment=assignment.name,
            title=settings.title,
            problems=[known.get(name) or self.planned(name).plan for name in self._declared],
            written=assignment.written,
            limits=self.limits,
            forbidden=settings.forbidden,
            packages=settings.packages,
            supplied=supplied_files(assignment, self.checks),
            reference={},
        )
        if assignment.is_project:
            plan.project = project_files(assignment, plan, self.checks)
        else:
            plan.given = Stubs(assignment, plan).given()
        if not self.public_only:
            plan.reference = _reference_files(assignment, plan)
            plan.reference |= {file: self.answers[name] for name, file in plan.result_files.items()}
            plan.data = assignment.datasets
            _add_fingerprints(plan)
        return plan

    def planned(self, name: str) -> PlannedProblem:
        """Return a problem's cases, with what the reference gives and how each mistake fails. It is planned once."""
        if name not in self._planned:
            with self.checks.workspace.entered():
                self._planned[name] = self._plan_problem(self._declared[name])
        return self._planned[name]

    def digest_inputs(self, name: str) -> dict[str, str]:
        """Return a digest of the inputs of each of a problem's cases, by the case's name. No answer is run."""
        problem = self._declared[name]
        digests = {}
        for spec in _public_first(problem):
            with self.checks.workspace.entered(), blame(self.assignment, spec.where):
                digests[spec.name] = digest(self._inputs(problem, spec))
        return digests

    def _inputs(self, problem: Problem, spec: CaseSpec) -> list[dict[str, object]]:
        """Return each set of a case's arguments as plain data."""
        seed = self._seed_of(problem, spec)
        if spec.judge is None:
            return [self._property(problem, spec, seed).arguments]
        rng = np.random.default_rng(seed)
        with repeatably(seed):
            return [
                plain_arguments(problem, given, rng, self.checks.seen_from(problem.file))[0]
                for given in sets_of_arguments(spec.make, rng)
            ]

    def _plan_problem(self, problem: Problem) -> PlannedProblem:
        cases: list[Case] = []
        known = {}
        if self._like:
            other = self._like.planned(problem.name)
            cases = [case for case in other.plan.cases if case.public]
            known = {name: [seen for seen in run if seen.case.public] for name, run in other.seen.items()}
        returned_classes: set[str] = set()
        for spec in _public_first(problem)[len(cases) :]:
            if spec.public or not self.public_only:
                with blame(self.assignment, spec.where):
                    cases.append(self._case(problem, spec, returned_classes))
        with blame(self.assignment, problem.where):
            plan = self._assemble(problem, cases, returned_classes)
        planned = PlannedProblem(problem, plan, self.checks.seen_from(problem.file), self.limits, known)
        with blame(self.assignment, problem.where):
            mend_cases(planned, _judged_case)
        self._try_reference(planned)
        self._try_mistakes(planned)
        if self.public_only:
            plan.hints = plan.hints_of(cases)
        with blame(self.assignment, problem.where):
            refuse_reward_for_nothing(planned)
        return planned

    def _assemble(self, problem: Problem, cases: list[Case], returned_classes: set[str]) -> ProblemPlan:
        """Make a problem's plan from its planned cases, or refuse one that has too many inputs."""
        if sum(len(case.trials) for case in cases) > MAX_TRIALS:
            raise AuthorError(f"{problem.name} has more than {MAX_TRIALS} inputs")
        details = problem.details.copy()
        if self.assignment.is_project and problem.file in self.assignment.reference:
            details["file"], details["local_name"] = problem.file, problem.local_name
        if classes := self._classes_taken(problem, cases, returned_classes):
            details["takes"] = classes
        if "result_file" in details:
            form = describe_form(cases[0].trials[0].expected)
            details["prompt"] = f"Hand in `{details['result_file']}`, which holds {form}. {details['prompt']}"
        picture = None
        if problem.draw and not self.public_only:
            picture = pack(problem.draw, secret=True)
        return ProblemPlan(
            name=problem.name,
            title=problem.title,
            kind=problem.kind,
            details=details,
            points=round(sum(spec.points for spec in problem.cases), 6),
            parameters=self._parameters(problem, cases),
            hints={name: spec.hint for name, spec in problem.mistake_specs.items()},
            cases=cases,
            picture=picture,
        )

    def _try_reference(self, planned: PlannedProblem) -> None:
        """Raise AuthorError if the reference fails a case, or the author's picture of it cannot be drawn.

        It also drops the `types` option from each property whose results turn out not to need it.
        """
        problem = planned.declared
        with blame(self.assignment, problem.where):
            run = planned.run(self.answers[problem.name], planned.plan.cases, planned.seen.get(None, []))
        planned.seen[None] = run.observations
        if run.failures and not self.checks.altered:
            first = run.failures[0]
            spec = next(spec for spec in problem.cases if spec.name == first.case.name)
            with blame(self.assignment, spec.where):
                raise AuthorError(f"the reference fails this case: {first.cause}")
        for seen in run.observations:
            # A property that the reference gives only numbers and arrays is written for those.
            if seen.case.is_property and not seen.reply.has_types:
                seen.trial.options.pop("types", None)
        if planned.plan.picture:
            with blame(self.assignment, problem.where):
                authors_pictures(run)

    def _try_mistakes(self, planned: PlannedProblem) -> None:
        """Record in each input how each mistake fails on it, so that a student's failure can be recognised."""
        problem = planned.declared
        for name, spec in problem.mistake_specs.items():
            with blame(self.assignment, spec.where):
                run = planned.run(problem.wrong_answer(name), planned.plan.cases, planned.seen.get(name, []))
                # A hidden case's draws are large, and are of no further use.
                kept = [seen for seen in run.observations if seen.case.public or not draws_numbers(seen.case)]
                planned.seen[name] = kept
                for seen in run.failures:
                    # How a mistake fails would show students the variable's value, or one that is made from it.
                    if not (self.public_only and _reads_a_variable(problem, seen.case)):
                        seen.trial.mistakes[name] = seen.failure_signature

    def _seed_of(self, problem: Problem, spec: CaseSpec) -> int:
        """Return a case's own seed. No case depends on another, and a public one does not depend on the secret."""
        secret = "" if spec.public else self.seed
        return int(digest(secret, problem.name, spec.name), 16) >> 2

    def _case(self, problem: Problem, spec: CaseSpec, returned_classes: set[str]) -> Case:
        """Return the plan of one case, and add the classes of any objects that it returns to `returned_classes`."""
        seed = self._seed_of(problem, spec)
        if spec.judge is None:
            return Case(
                spec.name, spec.title, spec.public, spec.points, None, [self._property(problem, spec, seed)]
            )
        rng = np.random.default_rng(seed)
        checks = self.checks.seen_from(problem.file)

        def draw() -> Iterator[PlannedTrial]:
            for given in sets_of_arguments(spec.make, rng):
                maker = TrialMaker(
                    problem, spec, checks, self.max_bytes, *plain_arguments(problem, given, rng, checks)
                )
                trial = maker.make()
                returned_classes.update(maker.returned_classes)
                yield trial

        with repeatably(seed):  # This fixes a model's first weights, and what a case draws from np.random.
            trials = list(draw())
            if spec.must_vary:
                trials += _another_answer(trials, draw)
        if not trials:
            raise AuthorError(f"the case {spec.name} gives no arguments")
        return _judged_case(spec, trials)

    def _property(self, problem: Problem, spec: CaseSpec, seed: int) -> PlannedTrial:
        """Return the one input of a property: its code, its seed, and which of the student's answers it takes."""
        targets = self._targets_of_parameters(problem, spec)
        kinds = {
            name: self._declared[target].kind if target in self._declared else "class"
            for name, target in targets.items()
        }
        arguments = {
            "check": pack(spec.make, secret=not spec.public),
            "rng": wire.Seed(seed),
            "kinds": kinds,
            "where": f"solutions/{self.assignment.name}, the property {spec.name}",
        }
        if any(name != target for name, target in targets.items()):
            arguments["targets"] = targets
        returned = {name: self.checks.parts.get(target, []) for name, target in targets.items()}
        parts = {name: names for name, names in returned.items() if len(names) > 1}
        if parts:
            arguments["parts"] = parts
        options: CallOptions = {"types": int(Keep.TYPES)}
        return PlannedTrial(
            arguments, None, [], max_bytes=self.max_bytes, time_factor=spec.time_factor, options=options
        )

    def _targets_of_parameters(self, problem: Problem, spec: CaseSpec) -> dict[str, str]:
        """Return the problem or the class that each parameter of a property names. `main` is that of its own file."""
        targets = {}
        for other in sorted(self.checks.problems, key=lambda other: other.file == problem.file):
            owner, dot, method = other.local_name.partition(".")
            targets[owner] = other.name.removesuffix(dot + method)
        names = [name for name in inspect.signature(spec.make).parameters if name != "rng"]
        if not names:
            raise AuthorError("a property takes the student's answers as parameters, and this one has none")
        for name in names:
            if name not in targets:
                raise AuthorError(f"the parameter {name} is neither rng nor a problem")
        return {name: targets[name] for name in names}

    def _classes_taken(self, problem: Problem, cases: list[Case], returned_classes: set[str]) -> list[str]:
        """Return the student's classes that a problem's cases make objects of, or whose objects it returns."""
        checks = self.checks.seen_from(problem.file)
        graded_classes = owners(other.local_name for other in checks.problems)
        names = owners([problem.local_name]) | (returned_classes & (graded_classes | checks.given_classes))
        for case in cases:
            for trial in case.trials:
                names |= classes_in(trial.options.get("objects", {}))
                if case.is_property:
                    names |= graded_classes & trial.arguments["kinds"].keys()
        return sorted(name for name in names if isinstance(checks.answers.get(name), type))

    def _parameters(self, problem: Problem, cases: list[Case]) -> dict[str, str]:
        """Return each parameter's name, with the form in which the cases pass it."""
        if not problem.traits.has_parameters:
            return {}
        trials = [trial for case in cases if not case.is_property for trial in case.trials]
        parameters = {}
        for name in declared_names(inspect.signature(self.answers[problem.name])):
            # Where the cases pass both, "float" sorts before "int" and loses nothing.
            parameters[name] = min((_form(trial.arguments[name]) for trial in trials), default="")
        return parameters


def _another_answer(
    trials: list[PlannedTrial], draw: Callable[[], Iterator[PlannedTrial]]
) -> list[PlannedTrial]:
    """Return one more input, whose answer differs, if these all have the same answer and further draws find one.

    Otherwise an unlucky seed would let a constant earn the case.
    """
    answers = {digest(trial.expected) for trial in trials}
    if len(answers) == 1 and trials[0].expected is not None:
        for _ in range(MAX_REDRAWS):
            for trial in draw():
                if digest(trial.expected) not in answers:
                    return [trial]
    return []


def _public_first(problem: Problem) -> list[CaseSpec]:
    return sorted(problem.cases, key=lambda spec: not spec.public)


def _judged_case(spec: CaseSpec, trials: list[PlannedTrial]) -> Case:
    """Return the case that has these inputs, with its judge."""
    assert spec.judge
    judge = _judge_for(spec.judge, trials)
    attributes = {
        name: pack(value, secret=not spec.public) if callable(value) else value
        for name, value in judge.attributes(trials).items()
    }
    judging = {"class": pack(type(judge), secret=not spec.public), "attributes": attributes}
    return Case(spec.name, spec.title, spec.public, spec.points, judging, trials)


def _judge_for(judge: Judge, trials: list[PlannedTrial]) -> Judge:
    """Return the author's judge, or `Output` in place of the default one where the answer is printed or written."""
    if type(judge) is Close and any(is_exchange(t.expected) and t.expected["files"] for t in trials):
        return Output(rtol=judge.rtol, atol=judge.atol)
    always_prints = all(trial.is_printed or trial.must_raise for trial in trials)
    if type(judge) is Close and always_prints and any(trial.is_printed for trial in trials):
        return Output()
    return judge


def _reads_a_variable(problem: Problem, case: Case) -> bool:
    """Return whether a case looks at a graded variable."""
    if case.is_property:
        return any(KINDS[kind].is_value for kind in case.trials[0].arguments["kinds"].values())
    return problem.traits.is_value


def _form(value: object) -> str:
    """Return a name for the type of an argument, such as "float array"."""
    if type(value) is np.ndarray:
        return {"i": "int array", "u": "int array", "f": "float array"}.get(value.dtype.kind, "other")
    if type(value) is list and value and type(value[0]) is np.ndarray:
        return f"rows of {_form(value[0])}"
    if type(value) is wire.Seed:
        return "rng"
    return type(value).__name__
