"""Runs every test that `grader verify` makes of an assignment."""

from grader.author.checks import load_checks
from grader.author.course import Assignment
from grader.author.planning import build_plan, digest_inputs, plan_from_checks
from grader.author.release.handout import handout_files, stale_files
from grader.author.verify.report import ProblemReport, Report
from grader.author.verify.right import right_answers
from grader.author.verify.whole import dataset_faults, point_faults, revealed_variables
from grader.author.verify.wrong import students_check, wrong_answers
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.plan import Plan


def verify_checks(assignment: Assignment, seeds: int) -> Report:
    """Test a native assignment on this many sets of hidden inputs, and return its faults, warnings and margins."""
    checks = load_checks(assignment)
    # Each plan imports the checks afresh, as grading does, since running them may change their variables.
    plan = build_plan(assignment)
    public = build_plan(assignment, public_only=True)
    alternatives = assignment.alternatives()
    problems = {p.name: ProblemReport(p.name, p.points, len(p.hints)) for p in plan.problems}
    report = Report(problems, [*point_faults(assignment, plan), *dataset_faults(assignment)])
    handout = handout_files(assignment, public)
    _test_handout(assignment, handout, public, report)
    _test_repeatability(assignment, report)
    with Engine(plan) as engine, checks.workspace.entered():
        _test_blanks(engine, handout, report)
        for index in range(seeds):
            if index > 0:
                plan = plan_from_checks(assignment, seed=f"{assignment.settings.seed} {index}")
            right_answers(alternatives, plan, engine, report)
            wrong_answers(checks, plan, report)
        students_check(checks, public, report)
    return report


def _test_handout(assignment: Assignment, handout: Files, public: Plan, report: Report) -> None:
    """Test that the released hand-out is up to date, and gives no variable away."""
    if stale := stale_files(assignment, handout):
        names = ", ".join(stale)
        report.faults.append(f"assignments/{assignment.name} is out of date ({names}): run `grader release`.")
    for name, how in revealed_variables(assignment, public):
        report.problems[name].fault(how)


def _test_repeatability(assignment: Assignment, report: Report) -> None:
    """Test that each case has the same inputs when it is made a second time."""
    first, second = digest_inputs(assignment), digest_inputs(assignment)
    for (problem, case), inputs in first.items():
        if second.get((problem, case)) != inputs:
            report.problems[problem].fault(
                f"The case {case} has other inputs on each run: draw them from rng, or fix them."
            )


def _test_blanks(engine: Engine, handout: Files, report: Report) -> None:
    """Test that the blank script and the blank notebook can be graded, and count as no attempt."""
    for name in (f"{engine.plan.assignment}.py", f"{engine.plan.assignment}.ipynb"):
        result = engine.grade({name: handout[name]})
        if result["score"] is None:
            report.faults.append(f"The blank {name} cannot be graded: {result.get('fault', result['notes'])}")
        for problem in result["problems"]:
            if problem["outcome"] != "not_attempted":
                report.faults.append(f"The blank {name} counts as an attempt at {problem['name']}.")
