"""Checks that declared mistakes and shortcuts lose marks, and that each mistake gets its own hint."""

import dataclasses
import re
from collections.abc import Callable

from grader.author.checks import Checks
from grader.author.planning import run_locally
from grader.author.problem import Problem
from grader.author.verify.report import ProblemReport, Report
from grader.author.verify.shortcuts import Function, ignoring_rng, shortcuts
from grader.author.verify.whole import NO_POINTS
from grader.engine.diagnosis import diagnose
from grader.engine.plan import Case, Plan, ProblemPlan
from grader.engine.problem_run import ProblemRun
from grader.judge.compare import Tolerance, matches

_SAME = Tolerance(1e-9, 0, nan_matches=True)
# An exception that shows a slip in the mistake's own code, and not the mistake that it is meant to be.
_TYPO = re.compile(
    r"NameError|TypeError: (\S+ (takes|missing) .*positional argument"
    r"|\S+ got an unexpected keyword argument|.* object is not a mapping)"
)

Run = Callable[[object], ProblemRun]  # runs a problem's cases on one answer


def wrong_answers(checks: Checks, plan: Plan, report: Report) -> None:
    """Grade each mistake and each shortcut, and report those that earn too much or get the wrong hint."""
    for declared, problem in zip(checks.problems, plan.problems):
        findings = report.problems[problem.name]
        if not problem.points:
            findings.fault(NO_POINTS)
            continue
        if not any(case.public for case in problem.cases):
            findings.fault("It has no public case, so students cannot check it.")
        run = _runner(checks, plan, problem)
        for mistake in declared.mistakes:
            _check_mistake(findings, declared, mistake, run(declared.wrong_answer(mistake)))
        _check_shortcuts(findings, problem, run)
        _check_use_of_rng(findings, problem, checks.answers[problem.name], run)


def students_check(checks: Checks, public: Plan, report: Report) -> None:
    """Check that each mistake fails the student's own check, and is never taken for another mistake there."""
    for declared, problem in zip(checks.problems, public.problems):
        if problem.traits.is_value or not problem.cases:  # a public case may not reveal a variable's value
            continue
        run = _runner(checks, public, problem)
        for mistake, answer in declared.mistakes.items():
            is_hidden_only = declared.mistake_specs[mistake].hidden_only
            _check_public_run(report.problems[problem.name], mistake, is_hidden_only, run(answer))


def _runner(checks: Checks, plan: Plan, problem: ProblemPlan) -> Run:
    """Return a function that runs the problem's cases on an answer, with other seeds than the plan's.

    A student whose sampler has a declared mistake also draws other numbers than the plan recorded for it.
    """
    cases = []
    for case in problem.cases:
        trials = [dataclasses.replace(trial, runs=[seed + 2 for seed in trial.runs]) for trial in case.trials]
        cases.append(dataclasses.replace(case, trials=trials))
    reseeded = dataclasses.replace(problem, cases=cases)
    return lambda answer: run_locally(reseeded, checks.answers | {problem.name: answer}, plan.limits)


def _hint_name(attempt: ProblemRun) -> str:
    hint = diagnose(attempt)
    return hint.name if hint else ""


def _check_mistake(findings: ProblemReport, declared: Problem, mistake: str, attempt: ProblemRun) -> None:
    margins = [seen.verdict.margin for seen in attempt.observations if seen.case.points]
    findings.nearest_wrong = min(findings.nearest_wrong, max(margins))
    exception = next((seen.reply.text for seen in attempt.failures if seen.reply.exception), "")
    if attempt.score() == attempt.problem.points:
        findings.fault(f"The mistake {mistake} gets full marks: add a case that catches it.")
    elif _TYPO.match(exception):
        place = "solutions/" + declared.mistake_specs[mistake].where.rpartition("/solutions/")[2]
        findings.fault(f"The mistake {mistake} cannot run: {exception} ({place})")
    else:
        _check_hint(findings, mistake, attempt)


def _check_hint(findings: ProblemReport, mistake: str, attempt: ProblemRun) -> None:
    """Report a declared mistake that does not get its own hint."""
    named = _hint_name(attempt)
    if named == mistake:
        return
    if named == "cut_graph":  # every cut looks the same from outside
        findings.warn(
            f"The mistake {mistake} cuts the graph, and gets the general hint for that, not its own."
        )
    elif twin := _twin(attempt.problem, mistake):
        findings.fault(f"The mistake {mistake} fails just as {twin} does: add an input that tells it apart.")
    elif named in attempt.problem.hints:
        findings.fault(f"The mistake {mistake} is diagnosed as {named}: add an input that tells it apart.")
    else:
        findings.fault(
            f"The mistake {mistake} is diagnosed as {named or 'nothing'}, since other faults could give its answers "
            "too: add an input on which it gives an unround number, or three on which it gives different wrong answers."
        )


def _twin(problem: ProblemPlan, mistake: str) -> str | None:
    """Return another mistake that fails in exactly the same way. The hint rules then name neither of the two."""
    trials = [trial for case in problem.cases for trial in case.trials]
    own = [trial.mistakes.get(mistake) for trial in trials]
    for other in problem.hints:
        if other != mistake and matches([trial.mistakes.get(other) for trial in trials], own, _SAME):
            return other
    return None


def _check_shortcuts(findings: ProblemReport, problem: ProblemPlan, run: Run) -> None:
    shares = {shortcut: run(answer).shares() for shortcut, answer in shortcuts(problem)}
    for case in problem.cases:
        rewarded = [shortcut for shortcut in shares if shares[shortcut][case.name]]
        if case.points and rewarded:
            findings.fault(f"{rewarded[0]} earns the case {case.name}: {_remedy(problem, case)}")


def _check_use_of_rng(findings: ProblemReport, problem: ProblemPlan, right: Function, run: Run) -> None:
    for generator, answer in ignoring_rng(problem, right):
        if run(answer).score() == problem.points:
            findings.fault(
                f"A sampler that uses {generator} gets full marks: add a case of a few hundred draws."
            )


def _remedy(problem: ProblemPlan, case: Case) -> str:
    """Say how to change a case so that a shortcut no longer earns it."""
    if case.is_property:
        return (
            "its assertions hold for an answer that ignores its input. Also assert something that such an "
            "answer fails: that two results differ, or that one is close to the reference's."
        )
    if problem.traits.is_value:
        return "the tolerance reaches that far. Give the variable a tighter judge."
    return "give that case a second, different input."


def _check_public_run(
    findings: ProblemReport, mistake: str, is_hidden_only: bool, attempt: ProblemRun
) -> None:
    if not attempt.failures and not is_hidden_only:
        findings.fault(
            f"The mistake {mistake} passes every public case, so a student's check would not show it: "
            "change or add an example, or give the mistake hidden_only=True."
        )
    if attempt.failures and is_hidden_only:
        findings.warn(f"The mistake {mistake} is marked hidden_only, and fails a public case: drop the mark.")
    named = _hint_name(attempt)
    if named != mistake and named in attempt.problem.hints:
        findings.fault(
            f"A student's check takes the mistake {mistake} for {named}: add an example that tells them apart."
        )
