"""Verifies a native assignment: proves the problems that changed, and then what holds of the whole."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from grader.author.checks import Checks, load_checks
from grader.author.course import Assignment
from grader.author.planning import Planner
from grader.author.release.handout import handout_files
from grader.author.verify.keys import Keys, reach_of
from grader.author.verify.library_settings import changes_settings
from grader.author.verify.order import unstated_orders
from grader.author.verify.problem import ProblemProofs, StateChanged, in_worker, unchanged
from grader.author.verify.reach import Reach
from grader.author.verify.report import Finding, ProblemReport, Report
from grader.author.verify.right import RightAnswers
from grader.author.verify.store import Proof, Store
from grader.author.verify.whole import file_faults, revealed_variables
from grader.author.verify.workers import share_out
from grader.author.verify.wrong import try_students_check
from grader.author.watching import Stamps, Watch
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.forms import form_of
from grader.engine.plan import Plan, digest
from grader.sandbox.host.libraries import import_names

# What a sandbox that has not loaded every package might cause.
_SANDBOX_FAULTS = {
    "right_answer_fails",
    "right_answer_refused",
    "naive_too_slow",
    "reference_too_slow",
    "blank_not_graded",
}


def verify_native(assignment: Assignment, seeds: int, reuse: bool) -> Report:
    """Return what is wrong with an assignment. With `reuse`, the stored proofs that still hold are not made again."""
    with Watch(assignment) as watch:
        checks = load_checks(assignment)
        found = {problem.name: reach_of(problem, checks, assignment.folder) for problem in checks.problems}
        reaches = {name: reach for name, reach in found.items() if reach}
        if reaches.keys() == found.keys() and not changes_settings(watch.code_files):
            with contextlib.suppress(StateChanged):
                return _Run(assignment, seeds, checks, reaches, watch, reuse).report()
    return _prove_in_order(assignment, seeds)


def _prove_in_order(assignment: Assignment, seeds: int) -> Report:
    """Prove every problem here, one after another, as is needed where running one may change another."""
    planner = Planner(assignment, public_only=True)
    public = planner.plan()
    handout = handout_files(assignment, public)
    report = Report({}, _file_findings(assignment, public, handout))
    with Engine(_for_sandbox(assignment, planner.checks, public)) as engine:
        report.findings += _blank_faults(engine, handout)
        with RightAnswers(engine, assignment.alternatives()) as right:
            proofs = ProblemProofs(assignment, seeds, None, right)
            report.problems = {problem.name: proofs.prove(problem.name) for problem in public.problems}
    _add_public_findings(report, planner, list(report.problems), list(revealed_variables(assignment, public)))
    report.findings += unstated_orders(assignment, planner.checks, public, report)
    return report


class _Run:
    """Verifies an assignment whose problems can be proved in any order, in any process, and on any day."""

    def __init__(
        self,
        assignment: Assignment,
        seeds: int,
        checks: Checks,
        reaches: dict[str, Reach],
        watch: Watch,
        reuse: bool,
    ) -> None:
        self._watch = watch
        self._assignment, self._seeds, self._checks, self._reaches = assignment, seeds, checks, reaches
        self._keys = Keys(assignment, checks, reaches, seeds)
        self._store = Store(assignment)
        if reuse:
            self._store.load()
        proofs = self._store.proofs
        self._kept = {name: proofs[name] for name in proofs if proofs[name].key == self._keys.of.get(name)}
        self._changed = [name for name in reaches if name not in self._kept]
        self._planner = Planner(assignment, public_only=True, checks=checks)

    def report(self) -> Report:
        """Return the verdict. Raise StateChanged if the problems turn out to depend on their order."""
        assignment, alternatives = self._assignment, self._assignment.alternatives()
        with unchanged(assignment, self._checks, self._changed):
            public = self._planner.plan({name: proof.public for name, proof in self._kept.items()})
            handout = handout_files(assignment, public)
            plan = _for_sandbox(assignment, self._checks, public)
            packages = self._packages_reached()
            report = self._prove(plan, packages, handout, alternatives)
            if packages != plan.packages and _SANDBOX_FAULTS & {
                found.kind for found in report.all_findings()
            }:
                report = self._prove(plan, plan.packages, handout, alternatives)
            suspects = {
                v: [n for n in names if n in self._changed] for v, names in self._keys.suspects.items()
            }
            revealed = list(revealed_variables(assignment, public, suspects))
            _add_public_findings(report, self._planner, self._changed, revealed)
        if not revealed:
            self._save(report, public)
        report.findings = _file_findings(assignment, public, handout) + report.findings
        report.findings += unstated_orders(assignment, self._checks, public, report)
        return report

    def _packages_reached(self) -> list[str]:
        """Return the packages to load before the sandbox starts. Loading the others takes longer than one proof."""
        packages = self._assignment.settings.packages
        if not self._kept:
            return packages
        reached = {package for name in self._changed for package in self._reaches[name].packages}
        return [package for package in packages if reached & set(import_names([package]))]

    def _prove(self, plan: Plan, packages: list[str], handout: Files, alternatives: Files) -> Report:
        """Grade the blank hand-out and prove the changed problems, in a sandbox that has loaded these packages."""
        report = Report({}, [])
        proved: dict[str, tuple[ProblemReport, Stamps]] = {}
        with Engine(replace(plan, packages=packages)) as engine:
            blank_key = digest(self._keys.shared, vars(plan.loader_spec([])), _blanks(plan, handout))
            if blank_key != self._store.blank_key:
                report.findings += _blank_faults(engine, handout)
                self._store.blank_key = "" if report.findings else blank_key
            if self._changed:
                proved = self._prove_changed(engine.with_plan(plan), alternatives, packages == plan.packages)
        for _, files in proved.values():
            self._store.files |= files
        reports = {name: proof.report for name, proof in self._kept.items()}
        reports |= {name: problem_report for name, (problem_report, _) in proved.items()}
        report.problems = {name: reports[name] for name in self._reaches}
        return report

    def _prove_changed(
        self, engine: Engine, alternatives: Files, has_every_package: bool
    ) -> dict[str, tuple[ProblemReport, Stamps]]:
        """Return the report on each changed problem, with the files that another process read for it."""
        assignment = self._assignment
        only = None if has_every_package else [name for name in self._reaches if self._is_needed(name)]
        with RightAnswers(engine, alternatives, only) as right:
            proofs = ProblemProofs(assignment, self._seeds, self._checks, right)
            if only:  # A worker would spend longer on loading every package.
                return {name: (proofs.prove(name), {}) for name in self._changed}
            worker = partial(
                in_worker, assignment.course, assignment.settings, self._seeds, engine.plan.dumps()
            )
            return share_out(self._changed, lambda name: (proofs.prove(name), {}), worker)

    def _is_needed(self, name: str) -> bool:
        """Return whether the proofs that are to be made may call a problem's answer."""
        (local_name,) = [problem.local_name for problem in self._checks.problems if problem.name == name]
        return name in self._changed or any(
            local_name in self._reaches[other].names for other in self._changed
        )

    def _save(self, report: Report, public: Plan) -> None:
        """Store each proof that found no fault. A fault may be due to the machine, and may name a line that moves."""
        if not self._keys.still_hold():
            return
        self._store.files |= self._watch.files()
        self._store.proofs = {
            problem.name: Proof(self._keys.of[problem.name], report.problems[problem.name], problem)
            for problem in public.problems
            if not report.problems[problem.name].faults
        }
        self._store.save(public)


def _for_sandbox(assignment: Assignment, checks: Checks, public: Plan) -> Plan:
    """Return the plan with the reference and the data, but with only the public cases."""
    return Planner(assignment, checks=checks).plan(
        {problem.name: replace(problem) for problem in public.problems}
    )


def _file_findings(assignment: Assignment, public: Plan, handout: Files) -> list[Finding]:
    withheld = [Finding("advice", text) for text in assignment.withheld(public) or []]
    return file_faults(assignment, public, handout) + withheld


def _add_public_findings(report: Report, public: Planner, names: list[str], revealed: list[Finding]) -> None:
    """Add what the student's own check shows of these problems, and the variables that the hand-out reveals."""
    for name in names:
        try_students_check(public.planned(name), report.problems[name])
    for fault in revealed:
        report.problems[str(fault.problem)].findings.append(fault)


def _blanks(plan: Plan, handout: Files) -> dict[str, Files]:
    """Return each way to hand in the hand-out untouched, by what to call it."""
    files = {name: handout[name] for name in form_of(plan).work_files()}
    if plan.project:
        return {"project": files}
    return {name: {name: content} for name, content in files.items()}


def _blank_faults(engine: Engine, handout: Files) -> Iterator[Finding]:
    """Yield a fault if the blank script, notebook or project cannot be graded, or counts as an attempt."""
    for name, files in _blanks(engine.plan, handout).items():
        result = engine.grade(files)
        if result["score"] is None:
            cause = result.get("fault", result["notes"])
            yield Finding("blank_not_graded", f"The blank {name} cannot be graded: {cause}")
        for problem in result["problems"]:
            if problem["outcome"] != "not_attempted":
                text = f"The blank {name} counts as an attempt at {problem['name']}."
                yield Finding("blank_is_an_attempt", text)
