"""Gives the author's commands a native assignment, which is a reference.py and its checks, and verifies it."""

import contextlib
from collections.abc import Iterator

from grader.author.checks import load_checks
from grader.author.course import Assignment, AuthorForm
from grader.author.planning import Planner
from grader.author.release.handout import generated_texts, handout_files
from grader.author.verify.report import Finding, ProblemReport, Report
from grader.author.verify.right import RightAnswers
from grader.author.verify.whole import NO_POINTS, file_faults, revealed_variables
from grader.author.verify.wrong import try_students_check, try_wrong_answers
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.plan import Plan


class NativeForm(AuthorForm):
    has_reference = True

    def problem_names(self) -> list[str]:
        return [problem.name for problem in load_checks(self.assignment).problems]

    def plan(self, public_only: bool) -> Plan:
        return Planner(self.assignment, public_only).plan()

    def handout_texts(self, public: Plan) -> dict[str, str]:
        return generated_texts(self.assignment, public)

    def verify(self, seeds: int) -> Report:
        """Prove each problem on this many sets of hidden inputs, and then what holds of the whole."""
        assignment = self.assignment
        proofs = _ProblemProofs(assignment, seeds)
        plan, public = proofs.whole.plan(), proofs.public.plan()
        alternatives = assignment.alternatives()
        handout = handout_files(assignment, public)
        report = Report({}, file_faults(assignment, plan, handout))
        report.findings += [Finding("advice", text) for text in assignment.withheld(public) or []]
        with Engine(plan) as engine, contextlib.closing(RightAnswers(engine, alternatives)) as right_answers:
            report.findings += _blank_faults(engine, handout)
            for problem in plan.problems:
                report.problems[problem.name] = proofs.prove(problem.name, right_answers)
        for fault in revealed_variables(assignment, public):
            report.problems[str(fault.problem)].findings.append(fault)
        return report


FORM = NativeForm


class _ProblemProofs:
    """Proves one problem at a time. No proof depends on another."""

    def __init__(self, assignment: Assignment, seeds: int) -> None:
        # Each planner imports the checks afresh, as grading does, since running them may change their variables.
        self.whole = Planner(assignment)
        self.public = Planner(assignment, public_only=True)
        self._other_seeds = [
            Planner(assignment, seed=f"{assignment.settings.seed} {index}", like=self.whole)
            for index in range(1, seeds)
        ]
        self._repeats = Planner(assignment), Planner(assignment)

    def prove(self, name: str, right_answers: RightAnswers) -> ProblemReport:
        """Return what is wrong with one problem, over all the seeds."""
        versions = [planner.planned(name) for planner in (self.whole, *self._other_seeds)]
        problem = versions[0].plan
        report = ProblemReport(name, problem.points, len(problem.hints))
        first, second = (planner.digest_inputs(name) for planner in self._repeats)
        for case in first:
            if first[case] != second.get(case):
                advice = "draw them from rng, or fix them"
                report.add("inputs_vary", f"The case {case} has other inputs on each run: {advice}.")
        right_answers.try_on([version.plan for version in versions], report)
        if not problem.points:
            report.add("no_points", NO_POINTS)
        else:
            if not any(case.public for case in problem.cases):
                report.add("no_public_case", "It has no public case, so students cannot check it.")
            try_wrong_answers(versions, report)
        try_students_check(self.public.planned(name), report)
        return report


def _blank_faults(engine: Engine, handout: Files) -> Iterator[Finding]:
    """Yield a fault if the blank script or the blank notebook cannot be graded, or counts as an attempt."""
    for name in (f"{engine.plan.assignment}.py", f"{engine.plan.assignment}.ipynb"):
        result = engine.grade({name: handout[name]})
        if result["score"] is None:
            cause = result.get("fault", result["notes"])
            yield Finding("blank_not_graded", f"The blank {name} cannot be graded: {cause}")
        for problem in result["problems"]:
            if problem["outcome"] != "not_attempted":
                text = f"The blank {name} counts as an attempt at {problem['name']}."
                yield Finding("blank_is_an_attempt", text)
