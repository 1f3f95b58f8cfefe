"""Gives the author's commands an imported assignment: its plan, its hand-out and the verdict of `verify`."""

import re

from grader.author.course import Assignment, AuthorForm
from grader.author.release.handout import handout_files
from grader.author.verify.report import Finding, ProblemReport, Report
from grader.author.verify.whole import file_faults
from grader.core.result import Files
from grader.core.text import read_text
from grader.engine import Engine
from grader.engine.diagnosis import diagnose
from grader.engine.plan import Plan
from grader.errors import AuthorError
from grader.notebooks.authoring.notebook import ALTERNATIVES, HANDOUT, files_in
from grader.notebooks.authoring.planning import (
    Planned,
    failure_of,
    planned,
    public_part,
    run_tests,
)
from grader.notebooks.authoring.tests import load_tests
from grader.notebooks.grading.walk import TestRun, notebooks_of

_LEFT_IN = re.compile(r"#+ *(BEGIN SOLUTION|BEGIN HIDDEN TESTS)")


class NotebookForm(AuthorForm):
    """The form of an assignment that keeps its own notebooks."""

    has_reference = False

    def problem_names(self) -> list[str]:
        return [problem.name for problem in load_tests(self.assignment).problems]

    def plan(self, public_only: bool) -> Plan:
        whole = planned(self.assignment).plan
        return public_part(whole) if public_only else whole

    def public_plan(self, whole: Plan) -> Plan:
        return public_part(whole)

    def handout_texts(self, public: Plan) -> dict[str, str]:
        """Return the text of each file that students edit: the notebooks, and the stubs of their modules."""
        texts = {}
        for notebook in notebooks_of(public):
            for number, cell in enumerate(notebook.cells, 1):
                if cell.kind == "code" and (marker := _LEFT_IN.search(cell.text)):
                    place = f"solutions/{self.assignment.name}/{HANDOUT}/{notebook.name}, cell {number}"
                    raise AuthorError(
                        f"{place} has {marker[1].strip()}, and students get it as it is. Take that part out."
                    )
            texts[notebook.name] = read_text(self.assignment.folder / HANDOUT / notebook.name)
            texts |= notebook.stubs
        return texts

    def verify(self, seeds: int, reuse: bool) -> Report:
        """Check that the hand-out is current, that right work passes, and that each declared mistake is named."""
        assignment = self.assignment
        tried = planned(assignment)
        plan = tried.plan
        problems = {own.name: ProblemReport(own.name, own.points, len(own.hints)) for own in plan.problems}
        handout = handout_files(assignment, public_part(plan))
        report = Report(problems, file_faults(assignment, plan, handout))
        _require_full_marks("The reference", tried.reference.runs, report)
        alternatives = _alternatives(assignment)
        with Engine(plan) as engine:
            for label, files in alternatives.items():
                runs = run_tests(engine, files).runs
                if not runs:
                    text = f"{label} is not a copy of any of the notebooks."
                    report.findings.append(Finding("unknown_alternative", text))
                _require_full_marks(label, runs, report)
            blank = run_tests(engine, {name: handout[name] for name in assignment.notebooks})
        for name, run in blank.runs.items():
            if run.score():
                problems[name].add(
                    "blank_earns_points", f"The blank hand-out earns {run.score():g} of its points."
                )
        for (problem, mistake), run in tried.mistakes.items():
            _require_diagnosis(mistake, run, problems[problem])
        report.findings += [Finding("advice", text) for text in _advice(tried, bool(alternatives))]
        return report


FORM = NotebookForm


def _alternatives(assignment: Assignment) -> dict[str, Files]:
    """Return the other right answers. Each is a notebook, or a folder as a student would hand it in."""
    found = {}
    for path in sorted((assignment.folder / ALTERNATIVES).glob("[!._]*")):
        label = f"{ALTERNATIVES}/{path.name}"
        if path.is_dir():
            found[label] = files_in(path)
        else:
            found[label] = {path.name: path.read_bytes()}
    return found


def _require_full_marks(label: str, runs: dict[str, TestRun], report: Report) -> None:
    """Report each problem in which some right work loses points."""
    for name, run in runs.items():
        if run.failures:
            first = run.failures[0]
            report.problems[name].add(
                "right_answer_fails", f"{label} fails the test {first.case.name}. {failure_of(first)}"
            )
        elif run.score() < run.problem.points:
            report.problems[name].add(
                "right_answer_fails", f"{label} earns only {run.score():g} of its points."
            )


def _require_diagnosis(mistake: str, run: TestRun, report: ProblemReport) -> None:
    """Report a declared mistake that cannot run, that passes, or that is taken for another."""
    if run.crashes:
        report.add("mistake_cannot_run", f"The mistake {mistake} cannot run in the reference notebook.")
        return
    if not run.failures or run.score() == run.problem.points > 0:
        report.add("mistake_passes", f"The mistake {mistake} gets full marks: add a test that catches it.")
        return
    diagnosis = diagnose(run)
    named = diagnosis.name if diagnosis else ""
    if named != mistake:
        report.add(
            "mistake_misdiagnosed",
            f"The mistake {mistake} is diagnosed as {named or 'nothing'}: add a test that tells it apart.",
        )


def _advice(tried: Planned, has_alternatives: bool) -> list[str]:
    """Return what would make the assignment better. Its source could not have had these, so they are no faults."""
    advice = []
    unchecked = [own.name for own in tried.plan.problems if not any(case.public for case in own.cases)]
    if unchecked:
        advice.append(f"Students have no public test of {', '.join(unchecked)}.")
    if not has_alternatives:
        advice.append(f"No other right answer tries the tests: put a solved notebook in {ALTERNATIVES}/.")
    if not tried.mistakes:
        advice.append("No mistake is declared, so students get only the general hints.")
    return advice
