"""What `verify` requires of an assignment that keeps its own notebooks. What its source could not have is advice."""

from dataclasses import dataclass, field

from grader.author.course import Assignment
from grader.author.notebooks.notebook import ALTERNATIVES, files_in
from grader.author.notebooks.planning import Planned, planned, public_part, run_tests
from grader.author.release.handout import handout_files, stale_files
from grader.author.verify.report import ProblemReport, Report
from grader.author.verify.whole import dataset_faults, point_faults
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.diagnosis import diagnose
from grader.engine.notebooks.walk import TestRun
from grader.engine.problem_run import Observation


@dataclass
class _Report(Report):
    advice: list[str] = field(default_factory=list)

    def all_warnings(self) -> list[str]:
        return super().all_warnings() + self.advice


def verify_notebooks(assignment: Assignment) -> Report:
    tried = planned(assignment)
    plan = tried.plan
    problems = {p.name: ProblemReport(p.name, p.points, len(p.hints)) for p in plan.problems}
    report = _Report(problems, [*point_faults(assignment, plan), *dataset_faults(assignment)])
    handout = handout_files(assignment, public_part(plan))
    if stale := stale_files(assignment, handout):
        report.faults.append(
            f"assignments/{plan.assignment} is out of date ({', '.join(stale)}): run `grader release`."
        )
    _right("The reference", tried.reference, report)
    alternatives = _alternatives(assignment)
    with Engine(plan) as engine:
        for label, files in alternatives.items():
            if not (runs := run_tests(engine, files)):
                report.faults.append(f"{label} is not a copy of any of the notebooks.")
            _right(label, runs, report)
        for name, run in run_tests(engine, {name: handout[name] for name in assignment.notebooks}).items():
            if run.score():
                problems[name].warn(f"The blank hand-out earns {run.score():g} of its points.")
    _mistakes(tried, report)
    if unchecked := [p.name for p in plan.problems if not any(case.public for case in p.cases)]:
        report.advice.append(f"Students have no public test of {', '.join(unchecked)}.")
    if not alternatives:
        report.advice.append(
            f"No other right answer tries the tests: put a solved notebook in {ALTERNATIVES}/."
        )
    if not tried.mistakes:
        report.advice.append("No mistake is declared, so students get only the general hints.")
    return report


def failure_of(seen: Observation) -> str:
    step = seen.trial.shown_input.split("\n")[0][:70]
    return seen.cause if step in seen.cause else f"At `{step}`: {seen.cause}"


def _alternatives(assignment: Assignment) -> dict[str, Files]:
    """Each is a notebook, or a folder as a student would hand in."""
    paths = sorted((assignment.folder / ALTERNATIVES).glob("[!._]*"))
    return {
        f"{ALTERNATIVES}/{p.name}": files_in(p) if p.is_dir() else {p.name: p.read_bytes()} for p in paths
    }


def _right(label: str, runs: dict[str, TestRun], report: Report) -> None:
    for name, run in runs.items():
        for seen in run.failures[:1]:
            report.problems[name].fault(f"{label} fails the test {seen.case.name}. {failure_of(seen)}")
        if not run.failures and run.score() < run.problem.points:
            report.problems[name].fault(f"{label} earns only {run.score():g} of its points.")


def _mistakes(tried: Planned, report: Report) -> None:
    for (problem, name), run in tried.mistakes.items():
        own, named = report.problems[problem], (diagnose(run) or [""])[0] if run.failures else ""
        if run.crashes:
            own.fault(f"The mistake {name} cannot run in the reference notebook.")
        elif not run.failures or (run.problem.points and run.score() == run.problem.points):
            own.fault(f"The mistake {name} gets full marks: add a test that catches it.")
        elif named != name:
            own.fault(
                f"The mistake {name} is diagnosed as {named or 'nothing'}: add a test that tells it apart."
            )
