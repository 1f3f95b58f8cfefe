"""Runs the reference notebooks and the known mistakes in the sandbox, to make a plan."""

import ast
import contextlib
from dataclasses import dataclass, field, replace
from typing import Any

from grader.author.checks import blame
from grader.author.course import Assignment
from grader.author.notebooks.drafting import untried_plan
from grader.author.notebooks.tests import load_tests
from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import LoadFailures
from grader.engine.notebooks.grading import problems_in, routes_of
from grader.engine.notebooks.steps import Step
from grader.engine.notebooks.walk import TestRun, Walk
from grader.engine.plan import (
    Plan,
    as_data,
    digest,
    engine_fingerprint,
)
from grader.sandbox.host.session import Budget, Session

_LEAST_ROOM = 2 * MEGABYTE
_ROOM_FACTOR = 48
_NO_LIMIT = 1e6  # seconds


@dataclass
class Planned:
    plan: Plan
    reference: dict[str, TestRun] = field(default_factory=dict)  # how the reference does
    mistakes: dict[tuple[str, str], TestRun] = field(default_factory=dict)
    failed_statements: LoadFailures = field(default_factory=dict)  # of the reference
    seconds: float = 0  # that the reference takes in all

    @property
    def failing(self) -> set[tuple[str, str]]:
        return {(name, seen.case.name) for name, run in self.reference.items() for seen in run.failures}


def plan_notebooks(assignment: Assignment, public_only: bool = False) -> Plan:
    plan = planned(assignment).plan
    return public_part(plan) if public_only else plan


def planned(assignment: Assignment) -> Planned:
    """A reference that fails a test stops nothing here, as it does not for the peers. `verify` names it."""
    made = Planned(untried_plan(assignment, declared := load_tests(assignment)))
    plan = made.plan
    with Engine(plan) as engine:
        budget = Budget(_NO_LIMIT)
        made.reference = run_tests(engine, plan.reference, budget=budget, failures=made.failed_statements)
        made.seconds = _NO_LIMIT - budget.seconds
        _send_whole_where_needed(engine, made)
        for run in made.reference.values():
            _fit_room(run)
        for tests in declared.problems:
            for name, mistake in tests.mistakes.items():
                with blame(assignment, mistake.where):
                    ast.parse(mistake.code)
                run = run_tests(engine, plan.reference, {tests.name: mistake.code})[tests.name]
                made.mistakes[tests.name, name] = run
                for seen in run.failures:
                    seen.trial.mistakes[name] = seen.failure_signature
    shared = digest(as_data(plan), engine_fingerprint())  # a test may depend on any other
    for problem in plan.problems:
        problem.fingerprint = digest(shared, problem.name)
    plan.fingerprint = shared
    return made


def run_tests(
    engine: Engine,
    files: Files,
    patches: dict[str, str] | None = None,
    budget: Budget | None = None,
    failures: LoadFailures | None = None,
) -> dict[str, TestRun]:
    """Every test in one walk, or with `patches` those of the notebooks that they are for."""
    runs: dict[str, TestRun] = {}
    with contextlib.closing(Session(engine.backend, engine.brief, files, budget=budget)) as session:
        routes = routes_of(session)
        for notebook in engine.plan.notebooks:
            name, problems = notebook["name"], problems_in(engine.plan, notebook)
            if problems and name in routes and (not patches or patches.keys() & notebook["answers"].keys()):
                walk = Walk(session, name, routes[name], failures={} if failures is None else failures)
                runs |= walk.through(problems, patches=patches)
    return runs


def public_part(plan: Plan) -> Plan:
    problems = []
    for problem in plan.problems:
        cases = [case for case in problem.cases if case.public]
        messages = {c.name: problem.details["messages"][c.name] for c in cases}
        hints, details = problem.hints_of(cases), problem.details | {"messages": messages}
        problems.append(replace(problem, cases=cases, hints=hints, details=details, fingerprint=""))
    notebooks = [notebook | {"before_each_cell": ""} for notebook in plan.notebooks]
    return replace(plan, problems=problems, notebooks=notebooks, reference={}, data={}, fingerprint="")


def _send_whole_where_needed(engine: Engine, made: Planned) -> None:
    """Where the reference's values cannot leave the sandbox, or change on the way, the assertion goes in."""
    doubtful = [
        (seen.trial.options, dict(seen.trial.options))
        for run in made.reference.values()
        for seen in run.observations
        if seen.trial.options["whole"] and not seen.reply.failure
        if seen.verdict.failure_kind
        or (seen.trial.options["form"] == "holds" and _is_opaque(seen.reply.value))
    ]
    if not doubtful:
        return
    for options, split in doubtful:
        options.update(vars(Step("run", [split["whole"]], split["text"], is_weak=True)))
    made.reference = run_tests(engine, made.plan.reference)
    failed = {id(seen.trial.options) for run in made.reference.values() for seen in run.failures}
    if wrong := [(options, split) for options, split in doubtful if id(options) in failed]:
        for options, split in wrong:  # the reference is at fault, and not the way out
            options.update(split)
        made.reference = run_tests(engine, made.plan.reference)


def _is_opaque(value: Any) -> bool:
    if isinstance(value, list | tuple | set | dict):
        return any(map(_is_opaque, [*value, *value.values()] if isinstance(value, dict) else value))
    return type(value) is wire.Opaque


def _fit_room(run: TestRun) -> None:
    for case in run.problem.cases:
        for trial, seen in zip(case.trials, (o for o in run.observations if o.case is case)):
            size = wire.decoded_size(wire.encode(seen.reply.value))
            extra = _ROOM_FACTOR * size // MEGABYTE * MEGABYTE  # or a random value would change the hand-out
            trial.max_bytes = min(trial.max_bytes, _LEAST_ROOM + extra)
