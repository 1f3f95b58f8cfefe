"""Known mistakes and shortcuts lose marks, and what a student is told of them is true."""

import dataclasses
import re
from typing import Any

from grader.author.checks import Checks
from grader.author.planning import run_locally
from grader.author.verify.report import ProblemReport, Report
from grader.author.verify.shortcuts import ignoring_rng, shortcuts
from grader.author.verify.whole import NO_POINTS
from grader.engine.diagnosis import diagnose
from grader.engine.plan import Case, Plan, ProblemPlan
from grader.engine.problem_run import ProblemRun
from grader.judge.compare import Tolerance, matches

_SAME = Tolerance(1e-9, 0, nan_matches=True)
_TYPO = re.compile(
    r"NameError|TypeError: (\S+ (takes|missing) .*positional argument"
    r"|\S+ got an unexpected keyword argument|.* object is not a mapping)"
)


def wrong_answers(checks: Checks, plan: Plan, report: Report) -> None:
    for declared, problem in zip(checks.problems, plan.problems):
        own, problem = report.problems[problem.name], _with_other_draws(problem)

        def run(answer: Any, problem: ProblemPlan = problem) -> ProblemRun:
            return run_locally(problem, checks.answers | {problem.name: answer}, plan.limits)

        if not problem.points:
            own.fault(NO_POINTS)
            continue
        if not any(case.public for case in problem.cases):
            own.fault("It has no public case, so students cannot check it.")
        for name in declared.mistakes:
            attempt = run(declared.wrong_answer(name))
            named = (diagnose(attempt) or [""])[0] or "nothing"
            raised = next((seen.reply.text for seen in attempt.failures if seen.reply.exception), "")
            if attempt.score() == problem.points:
                own.fault(f"The mistake {name} gets full marks: add a case that catches it.")
            elif _TYPO.match(raised):
                place = "solutions/" + declared.mistake_specs[name].where.rpartition("/solutions/")[2]
                own.fault(f"The mistake {name} cannot run: {raised} ({place})")
            elif named == "cut_graph":  # every cut looks the same from outside
                own.warn(
                    f"The mistake {name} cuts the graph, and gets the general hint for that, not its own."
                )
            elif named != name:
                own.fault(f"The mistake {name} {_why_unnamed(problem, name, named)}.")
            margins = [seen.verdict.margin for seen in attempt.observations if seen.case.points]
            own.nearest_wrong = min(own.nearest_wrong, max(margins))
        earned = {label: run(answer).shares() for label, answer in shortcuts(problem)}
        for case in problem.cases:
            if case.points and (label := next((k for k in earned if earned[k][case.name]), "")):
                own.fault(f"{label} earns the case {case.name}: {_remedy(problem, case)}")
        for label, answer in ignoring_rng(problem, checks.answers[problem.name]):
            if run(answer).score() == problem.points:
                own.fault(f"A sampler that uses {label} gets full marks: add a case of a few hundred draws.")


def _why_unnamed(problem: ProblemPlan, name: str, named: str) -> str:
    if twin := _twin(problem, name):
        return f"fails just as {twin} does: add an input that tells it apart"
    if named in problem.hints:
        return f"is diagnosed as {named}: add an input that tells it apart"
    return (
        f"is diagnosed as {named}, since other faults could give its answers too: "
        "add an input on which it gives an unround number, or three on which it gives different wrong answers"
    )


def _twin(problem: ProblemPlan, name: str) -> str | None:
    """A mistake that fails just as this one does. A diagnosis names neither, which hides the cause."""
    trials = [trial for case in problem.cases for trial in case.trials]
    failures = {other: [trial.mistakes.get(other) for trial in trials] for other in problem.hints}
    alike = (other for other in failures if matches(failures[other], failures[name], _SAME))
    return next((other for other in alike if other != name), None)


def _remedy(problem: ProblemPlan, case: Case) -> str:
    if case.is_property:
        return (
            "its assertions hold for an answer that ignores its input. Also assert something that such an "
            "answer fails: that two results differ, or that one is close to the reference's."
        )
    if problem.traits.is_value:
        return "the tolerance reaches that far. Give the variable a tighter judge."
    return "give that case a second, different input."


def students_check(checks: Checks, public: Plan, report: Report) -> None:
    """Each mistake fails the student's own check, which never takes it for another."""
    for declared, problem in zip(checks.problems, public.problems):
        if problem.traits.is_value or not problem.cases:  # a public case may say nothing of a value
            continue
        own, problem = report.problems[problem.name], _with_other_draws(problem)
        for name, wrong in declared.mistakes.items():
            attempt = run_locally(problem, checks.answers | {problem.name: wrong}, public.limits)
            _note_check(own, name, declared.mistake_specs[name].hidden_only, attempt)


def _note_check(own: ProblemReport, name: str, hidden_only: bool, attempt: ProblemRun) -> None:
    if not attempt.failures and not hidden_only:
        own.fault(
            f"The mistake {name} passes every public case, so a student's check would not show it: "
            "change or add an example, or give the mistake hidden_only=True."
        )
    if attempt.failures and hidden_only:
        own.warn(f"The mistake {name} is marked hidden_only, and fails a public case: drop the mark.")
    named = (diagnose(attempt) or [name])[0]
    if named != name and named in attempt.problem.hints:
        own.fault(
            f"A student's check takes the mistake {name} for {named}: add an example that tells them apart."
        )


def _with_other_draws(problem: ProblemPlan) -> ProblemPlan:
    """A student with a sampler's mistake draws other numbers than the plan saw, so the test does too."""
    cases = [
        dataclasses.replace(
            case, trials=[dataclasses.replace(t, runs=[r + 2 for r in t.runs]) for t in case.trials]
        )
        for case in problem.cases
    ]
    return dataclasses.replace(problem, cases=cases)
