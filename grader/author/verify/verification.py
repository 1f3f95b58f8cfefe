"""Everything that `grader verify` requires of an assignment."""

from grader.author.checks import load_checks
from grader.author.course import Assignment
from grader.author.planning import build_plan, plan_from_checks
from grader.author.release.handout import handout_files, stale_files
from grader.author.verify.report import ProblemReport, Report
from grader.author.verify.right import right_answers
from grader.author.verify.whole import dataset_faults, point_faults, revealed_variables
from grader.author.verify.wrong import students_check, wrong_answers
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.plan import Plan, digest


def verify_checks(assignment: Assignment, seeds: int) -> Report:
    """Test a native assignment, on that many sets of hidden inputs."""
    checks = load_checks(assignment)
    plan, alternatives = build_plan(assignment), assignment.alternatives()
    problems = {p.name: ProblemReport(p.name, p.points, len(p.hints)) for p in plan.problems}
    report = Report(problems, [*point_faults(assignment, plan), *dataset_faults(assignment)])
    public = build_plan(assignment, public_only=True)
    handout = handout_files(assignment, public)
    if stale := stale_files(assignment, handout):
        names = ", ".join(stale)
        report.faults.append(f"assignments/{plan.assignment} is out of date ({names}): run `grader release`.")
    for name, leak in revealed_variables(assignment, public):
        problems[name].fault(leak)
    _repeatable(plan, build_plan(assignment), report)
    with Engine(plan) as engine, checks.workspace.entered():
        _blanks(engine, handout, report)
        for index in range(seeds):
            plan = plan_from_checks(assignment, seed=f"{assignment.settings.seed} {index}") if index else plan
            right_answers(alternatives, plan, engine, report)
            wrong_answers(checks, plan, report)
        students_check(checks, public, report)
    return report


def _repeatable(plan: Plan, again: Plan, report: Report) -> None:
    for first, second in zip(plan.problems, again.problems):
        for cases in zip(first.cases, second.cases):
            if len({digest([trial.arguments for trial in case.trials]) for case in cases}) > 1:
                report.problems[first.name].fault(
                    f"The case {cases[0].name} has other inputs on each run: draw them from rng, or fix them."
                )


def _blanks(engine: Engine, handout: Files, report: Report) -> None:
    for name in (f"{engine.plan.assignment}.py", f"{engine.plan.assignment}.ipynb"):
        result = engine.grade({name: handout[name]})
        if result["score"] is None:
            report.faults.append(f"The blank {name} cannot be graded: {result.get('fault', result['notes'])}")
        for problem in result["problems"]:
            if problem["outcome"] != "not_attempted":
                report.faults.append(f"The blank {name} counts as an attempt at {problem['name']}.")
