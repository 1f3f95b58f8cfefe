"""Finds small changes to the reference that keep full marks, though some input shows that they are wrong.

Mutants run in the sandbox, since a changed line may do anything. Their budget is counted in calls and in lines of
code, and not in seconds, so every machine tries the same ones.
"""

import contextlib
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grader.author.planned import PlannedProblem, draws_numbers
from grader.author.verify.effort import MAX_COUNTED, Effort
from grader.author.verify.mutation import Change, Definition, WholeProgram
from grader.author.verify.report import ProblemReport
from grader.author.verify.rounding import floats_in
from grader.author.verify.variants import variants_of
from grader.engine.plan import Case, PlannedTrial
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, Observation, ProblemRun, judge_replies
from grader.errors import AuthorError
from grader.sandbox.host.session import Session

BUDGET = 300  # for one problem, in the units of `Effort.weight`
MAX_WEIGHT = 25  # A heavier call is only made to confirm what is about to be reported.
MAX_WARNINGS = 3
_CLEARLY = 100  # tolerances; a mutant that is nearer than this may only round differently
# The cases are plainly too weak if this many mutants keep full marks, and they are this share of the wrong ones.
_WEAK_COUNT, _WEAK_SHARE = 8, 0.75


class _Probe(NamedTuple):
    """An input on which a mutant can be compared with the reference."""

    case: Case
    trial: PlannedTrial
    weight: int
    advice: str = ""  # what the author should do if it catches a mutant that the hidden cases miss


class Mutants:
    """The mutants of one problem's reference. `session` has the reference loaded."""

    def __init__(
        self,
        planned: PlannedProblem,
        definition: Definition | WholeProgram,
        efforts: list[Effort],
        session: Session,
    ) -> None:
        self._problem = planned.plan
        self._definition, self._session = definition, session
        self._seconds = planned.limits.cpu_seconds
        light = [effort for effort in efforts if effort.weight() <= MAX_WEIGHT and effort.lines < MAX_COUNTED]
        self._max_steps = 1000 + 20 * max((effort.lines for effort in light), default=0)
        self._own = sorted(
            (_Probe(e.case, e.trial, e.weight()) for e in light), key=lambda probe: probe.weight
        )
        self._weight_of_all = sum(effort.weight() for effort in efforts)
        self._left = BUDGET

    def try_all(self, report: ProblemReport) -> None:
        """Try mutants until the budget is spent, and report those that keep full marks and are shown to be wrong."""
        hidden = self._passed_by_reference([probe for probe in self._own if probe.case.points])
        covers_all = self._are_all_that_is_graded(hidden)
        changes = self._definition.changes() if hidden else []
        random.Random(0).shuffle(changes)  # so that a long function is not only tried at its start
        survivors: list[tuple[Change, str]] = []
        self._left = BUDGET
        for change in changes:
            if self._left <= 0:
                break
            source = self._definition.limited_source(change, self._max_steps)
            if self._first_failure(source, hidden, 1):
                report.mutants_caught += 1
            elif probe := self._first_failure(source, self._other_inputs, _CLEARLY):
                if covers_all or self._keeps_full_marks(change):
                    survivors.append((change, probe.advice))
                else:
                    report.mutants_caught += 1
        _report_survivors(survivors, self._definition.lines, report)

    def _are_all_that_is_graded(self, probes: list[_Probe]) -> bool:
        """Return whether a mutant that passes these probes has full marks, so that it need not be graded whole."""
        paid = [trial for case in self._problem.cases if case.points for trial in case.trials]
        has_objects = self._problem.traits.is_method or any(trial.state for trial in paid)
        return len(probes) == len(paid) and not has_objects

    def _call(self, source: str, probes: list[_Probe]) -> Iterator[tuple[_Probe, Observation | None]]:
        """Yield each probe with what this version of the answer gives, or with None if its judge fails on that."""
        for probe in probes:
            self._left -= probe.weight
            requests = probe.trial.requests(self._problem, edited=source)
            replies = self._session.call(requests, self._seconds * LIMIT_AFTER_TIMEOUT)
            if replies[-1].failure in ("timeout", "out_of_memory"):
                self._left -= BUDGET // 3
            try:
                yield probe, judge_replies(probe.case, probe.trial, replies)
            except AuthorError:
                yield probe, None

    def _first_failure(self, source: str, probes: list[_Probe], margin: float) -> _Probe | None:
        for probe, seen in self._call(source, probes):
            if seen and seen.verdict.failure_kind and not 0 < seen.verdict.margin < margin:
                return probe
        return None

    @cached_property
    def _unchanged(self) -> str:
        return self._definition.limited_source(None, self._max_steps)

    def _passed_by_reference(self, probes: list[_Probe]) -> list[_Probe]:
        """Return the probes that the reference passes when it is run as a mutant is. The others would prove nothing."""
        return [
            probe
            for probe, seen in self._call(self._unchanged, probes)
            if seen and not seen.verdict.failure_kind
        ]

    @cached_property
    def _other_inputs(self) -> list[_Probe]:
        """The inputs that earn no points: the author's own first, and then variants of them."""
        left = self._left
        unpaid = [
            probe._replace(advice=f"Add a hidden case with points, and an input like: {_shown(probe.trial)}")
            for probe in self._own
            if not probe.case.points
        ]
        probes = self._passed_by_reference([*unpaid, *self._variants()])
        self._left = left
        return probes

    def _variants(self) -> Iterator[_Probe]:
        """Yield variants of the first light hidden input, with what the reference gives, if it takes them."""
        if self._problem.traits.is_program:  # Most changes to what is typed would break the program's rules.
            return
        plain = [
            p for p in self._own if p.case.points and p.trial.options.keys() <= {"types", "prints", "names"}
        ]
        # With a generator among its arguments, an answer may differ from the reference by chance alone.
        for first in [probe for probe in plain if not draws_numbers(probe.case)][:1]:
            variants = [
                first._replace(
                    trial=trial,
                    advice=f"If it is possible that {description}, add a hidden case such as: {_shown(trial)}",
                )
                for description, trial in variants_of(first.trial, [probe.trial for probe in self._own])
            ]
            for probe, seen in self._call(self._unchanged, variants):
                if seen and not seen.reply.failure and np.isfinite(floats_in(seen.reply.value)).all():
                    yield probe._replace(
                        trial=replace(probe.trial, expected=probe.case.judge.expect(seen.reply.value))
                    )

    def _keeps_full_marks(self, change: Change) -> bool:
        """Return whether the reference with this change earns every point, when it is graded as a submission."""
        self._left -= self._weight_of_all + MAX_WEIGHT
        files = self._session.files | {self._definition.path: self._definition.changed_file(change).encode()}
        cases = sorted(
            (case for case in self._problem.cases if case.points), key=lambda case: case.is_property
        )
        session = Session(self._session.backend, self._session.spec, files, only=self._session.only)
        with contextlib.closing(session), contextlib.suppress(AuthorError):
            runs = (
                ProblemRun(replace(self._problem, cases=[case]), session, self._seconds) for case in cases
            )
            return not any(run.run(public=False).failures for run in runs)
        return False


def _shown(trial: PlannedTrial) -> str:
    """Return all the arguments of an input on one line. Long ones are cut short."""
    return ", ".join(line.strip() for line in trial.shown_input.splitlines())


def _report_survivors(survivors: list[tuple[Change, str]], lines: list[str], report: ProblemReport) -> None:
    """Warn of the first mutant that each kind of input would catch, or fail the problem if most mutants pass."""
    report.mutants_missed = len(survivors)
    by_advice: dict[str, Change] = {}
    for change, advice in sorted(survivors, key=lambda survivor: survivor[0].position):
        by_advice.setdefault(advice, change)
    for advice, change in list(by_advice.items())[:MAX_WARNINGS]:
        report.add("mutant_passes", f"An answer with {change.describe(lines)} keeps full marks. {advice}")
    wrong = len(survivors) + report.mutants_caught
    if len(survivors) >= max(_WEAK_COUNT, _WEAK_SHARE * wrong):
        report.add(
            "cases_too_weak",
            f"Its hidden cases miss {len(survivors)} of {wrong} small changes "
            "that make the reference wrong. Add the inputs that the warnings name.",
        )
