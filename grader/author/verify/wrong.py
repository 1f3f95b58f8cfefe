"""Verifies that declared mistakes and shortcuts lose marks, and that each mistake gets its own hint."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from grader.author.planned import PlannedProblem, draws_numbers
from grader.author.problem import name_for_author
from grader.author.shortcuts import CONSTANTS, always, doing_nothing
from grader.author.verify.report import ProblemReport
from grader.engine.diagnosis import diagnose
from grader.engine.plan import Case, PlannedTrial, ProblemPlan
from grader.engine.problem_run import Observation, ProblemRun
from grader.judge.compare import Tolerance, matches
from grader.judge.estimates import SURE_MARGIN
from grader.judge.preview import preview

Function = Callable[..., object]

_TABLE = "A table of the public answers"
_EXACT = Tolerance(0, 0)
_SAME = Tolerance(1e-9, 0, nan_matches=True)
# An exception that shows a slip in the mistake's own code, and not the mistake that it is meant to be.
_TYPO = re.compile(
    r"NameError|TypeError: (\S+ (takes|missing) .*positional argument"
    r"|\S+ got an unexpected keyword argument|.* object is not a mapping)"
)


def try_wrong_answers(versions: list[PlannedProblem], report: ProblemReport) -> None:
    """Report the mistakes and shortcuts that earn too much or get the wrong hint, on each seed's plan of a problem."""
    on_public: dict[str, list[Observation]] = {}  # what each mistake gave, which is the same for every seed
    for planned in versions:
        cases = _as_a_student_draws(planned.plan.cases)
        for mistake, spec in planned.declared.mistake_specs.items():
            run = _run_mistake(planned, mistake, cases, on_public.get(mistake, []))
            on_public[mistake] = [seen for seen in run.observations if seen.case.public]
            _check_mistake(report, mistake, spec.where, run)
        if planned is not versions[0]:  # Every seed has the same public cases, and they earn nothing.
            cases = [case for case in cases if not case.public]
        _check_shortcuts(report, planned, cases)
        _check_use_of_rng(report, planned, cases)
    _check_one_answer_for_all(report, versions)


def try_students_check(public: PlannedProblem, report: ProblemReport) -> None:
    """Report each mistake that passes the student's own check, or is taken for another mistake there."""
    if (
        public.plan.traits.is_value or not public.plan.cases
    ):  # A public case may not reveal a variable's value.
        return
    cases = _as_a_student_draws(public.plan.cases)
    for mistake, spec in public.declared.mistake_specs.items():
        run = _run_mistake(public, mistake, cases, [])
        if not run.failures and not spec.hidden_only:
            report.add(
                "mistake_passes_publicly",
                f"The mistake {mistake} passes every public case, so a student's check would not show it: "
                "change or add an example, or give the mistake hidden_only=True.",
            )
        if run.failures and spec.hidden_only:
            report.add(
                "needless_hidden_only",
                f"The mistake {mistake} is marked hidden_only, and fails a public case: drop the mark.",
            )
        named = _hint_name(run)
        if named != mistake and named in run.problem.hints:
            report.add(
                "mistake_misdiagnosed_publicly",
                f"A student's check takes the mistake {mistake} for {named}: add an example that tells them apart.",
            )


# Mistakes


def _as_a_student_draws(cases: list[Case]) -> list[Case]:
    """Return the cases with other seeds, since a student's sampler draws other numbers than the plan recorded."""
    reseeded = []
    for case in cases:
        if draws_numbers(case):
            trials = [replace(trial, runs=[seed + 2 for seed in trial.runs]) for trial in case.trials]
            case = replace(case, trials=trials)
        reseeded.append(case)
    return reseeded


def _run_mistake(
    planned: PlannedProblem, mistake: str, cases: list[Case], earlier: list[Observation]
) -> ProblemRun:
    """Return a mistake's run. Planning has run it, so only the cases that draw are run, unless they were `earlier`."""
    known = [seen for seen in planned.seen[mistake] if not draws_numbers(seen.case)]
    known += [seen for seen in earlier if draws_numbers(seen.case)]
    return planned.run(planned.declared.wrong_answer(mistake), cases, known)


def _hint_name(run: ProblemRun) -> str:
    hint = diagnose(run)
    return hint.name if hint else ""


def _check_mistake(report: ProblemReport, mistake: str, where: str, run: ProblemRun) -> None:
    margins = [seen.verdict.margin for seen in run.observations if seen.case.points]
    report.nearest_wrong = min(report.nearest_wrong, max(margins))
    exception = next((seen.reply.text for seen in run.failures if seen.reply.exception), "")
    advice = "add a case that catches it"
    if _note_estimate(report, mistake, run):
        advice = "raise calls=, or add an input on which it matters more"
    paid_failures = [seen for seen in run.failures if seen.case.points]
    if run.score() == run.problem.points:
        report.add("mistake_passes", f"The mistake {mistake} gets full marks: {advice}.")
    elif all(seen.case.judge.calls > 1 and seen.verdict.margin < SURE_MARGIN for seen in paid_failures):
        report.add("mistake_fails_by_luck", f"The mistake {mistake} loses marks only by luck: {advice}.")
    elif _TYPO.match(exception):
        place = "solutions/" + where.rpartition("/solutions/")[2]
        report.add("mistake_cannot_run", f"The mistake {mistake} cannot run: {exception} ({place})")
    else:
        _check_hint(report, mistake, run)


def _note_estimate(report: ProblemReport, mistake: str, run: ProblemRun) -> bool:
    """Record how far a mistake is from passing the cases that are random estimates. Return whether there are any."""
    margins = [
        seen.verdict.margin for seen in run.observations if seen.case.points and seen.case.judge.calls > 1
    ]
    if margins:
        report.estimated[mistake] = min(max(margins), report.estimated.get(mistake, math.inf))
    return bool(margins)


def _check_hint(report: ProblemReport, mistake: str, run: ProblemRun) -> None:
    """Report a declared mistake that does not get its own hint."""
    named = _hint_name(run)
    if named == mistake:
        return
    advice = "add an input that tells it apart"
    if named == "cut_graph":  # Every cut looks the same from outside.
        text = f"The mistake {mistake} cuts the graph, and gets the general hint for that, not its own."
        report.add("mistake_cuts_graph", text)
    elif twin := _twin(run.problem, mistake):
        report.add("mistake_has_twin", f"The mistake {mistake} fails just as {twin} does: {advice}.")
    elif named in run.problem.hints:
        report.add("mistake_misdiagnosed", f"The mistake {mistake} is diagnosed as {named}: {advice}.")
    else:
        report.add(
            "mistake_misdiagnosed",
            f"The mistake {mistake} is diagnosed as {named or 'nothing'}, since other faults could give its answers "
            "too: add an input on which it gives an unround number, or three on which it gives different wrong answers.",
        )


def _twin(problem: ProblemPlan, mistake: str) -> str | None:
    """Return another mistake that fails in exactly the same way. The hint rules then name neither of the two."""
    trials = [trial for case in problem.cases for trial in case.trials]
    own = [trial.mistakes.get(mistake) for trial in trials]
    for other in problem.hints:
        if other != mistake and matches([trial.mistakes.get(other) for trial in trials], own, _SAME):
            return other
    return None


# Shortcuts: answers that take no work


def _check_shortcuts(report: ProblemReport, planned: PlannedProblem, cases: list[Case]) -> None:
    """Report each case whose points a shortcut earns. It is only a warning if that is a small share of a function's."""
    problem, told = planned.plan, dict[str, bool]()  # whether each case has been reported as a fault
    for shortcut, answer in _shortcuts(problem):
        earned = _cases_earned(planned, answer, cases)
        is_much = problem.traits.is_value or sum(case.points for case in earned) >= problem.points / 2
        for case in earned:
            is_fault = is_much or case.is_property
            if case.name not in told or is_fault > told[case.name]:
                told[case.name] = is_fault
                remedy = _remedy(problem, case, shortcut == _TABLE)
                text = f"{shortcut} earns {name_for_author(case.name)}: {remedy}"
                report.add("shortcut_earns_points" if is_fault else "advice", text)


def _cases_earned(planned: PlannedProblem, answer: object, cases: list[Case]) -> list[Case]:
    # Nearly every shortcut fails a case's first input, and then the others need not be run.
    shares = planned.run(answer, [replace(case, trials=case.trials[:1]) for case in cases]).shares()
    return [
        case for case in cases if case.points and shares[case.name] and planned.run(answer, [case]).score()
    ]


def _check_one_answer_for_all(report: ProblemReport, versions: list[PlannedProblem]) -> None:
    """Report a function whose hidden inputs differ and all have the same answer, whatever that is."""
    planned = versions[0]
    paid = [case for version in versions for case in version.plan.cases if case.points]
    trials = [trial for case in paid for trial in case.trials]
    if any(case.is_property or case.judge.by_chance for case in paid) or report.faults:
        return
    first = trials[0]
    if all(matches(trial.arguments, first.arguments, _EXACT) for trial in trials):
        return
    if not all(matches(trial.expected, first.expected, _SAME) for trial in trials):
        return
    if planned.run(always(first.expected), planned.plan.cases).score() == planned.plan.points:
        text = (
            f"Always returning {preview(first.expected)} gets full marks: add an input with another answer."
        )
        report.add("shortcut_earns_points", text)


def _shortcuts(problem: ProblemPlan) -> Iterator[tuple[str, object]]:
    """Yield each answer that takes no work, after its name for the author."""
    yield "Doing nothing", doing_nothing(problem)  # It earns nothing, but a judge may fail on it.
    expected = [trial.expected for case in problem.cases for trial in case.trials]
    # 0 passes for False and 1 for True, so those of the answers' own type come first.
    for constant in sorted(CONSTANTS, key=lambda constant: type(constant) not in map(type, expected)):
        if not problem.traits.is_value:
            yield f"Always returning {constant}", always(constant)
        elif not any(matches(constant, value, _EXACT) for value in expected):
            yield f"The value {constant}", constant
    examples = [t for case in problem.cases if case.public and not case.is_property for t in case.trials]
    if examples and problem.traits.has_parameters:
        yield _TABLE, _looking_up(examples)


def _looking_up(examples: list[PlannedTrial]) -> Function:
    """Return a function that knows the answers to these inputs, and gives the first answer for any other."""

    def look_up(*arguments: object, **keywords: object) -> object:
        for example in examples:
            if matches(list(arguments), list(example.arguments.values()), _EXACT):
                return example.expected
        return examples[0].expected

    return look_up


def _remedy(problem: ProblemPlan, case: Case, is_table: bool) -> str:
    """Say why a shortcut earns a case, and how to change that."""
    if case.is_property:
        return (
            "its assertions hold for an answer that ignores its input. Also assert something that such an "
            "answer fails: that two results differ, or that one is close to the reference's. "
            "If you do assert that, the right result is too near this answer: try several inputs, far from it."
        )
    if problem.traits.is_value:
        return "the tolerance reaches that far. Give the variable a tighter judge."
    examples = [trial for other in problem.cases if other.public for trial in other.trials]
    if is_table and any(matches(t.arguments, e.arguments, _EXACT) for t in case.trials for e in examples):
        return (
            "it repeats the input of a public example. Give it inputs that no example has. "
            "`inputs` makes an example too, so chosen inputs belong in `case`."
        )
    if problem.traits.is_program:
        return "a program that prints nothing, or what an example prints, passes it. Add an input with other output."
    if not all(matches(trial.expected, case.trials[0].expected, _SAME) for trial in case.trials):
        return "its answers differ by less than the tolerance. Use inputs with larger answers, or a smaller atol."
    return (
        f"its only right answer is {preview(case.trials[0].expected)}. Write the case with @case, "
        "and also yield an input that has another answer."
    )


def _check_use_of_rng(report: ProblemReport, planned: PlannedProblem, cases: list[Case]) -> None:
    """Report a problem that gives full marks to a sampler that is right, but ignores the `rng` that it is given."""
    problem = planned.plan
    is_sampler = any(case.judge.by_chance for case in problem.cases if not case.is_property)
    if not (is_sampler and "rng" in problem.parameters):
        return
    for generator, seed in [("a fixed seed of its own", 0), ("an unseeded generator of its own", None)]:
        answer = _with_own_generator(planned.checks.answers[problem.name], seed)
        if planned.run(answer, cases).score() == problem.points:
            text = f"A sampler that uses {generator} gets full marks: add a case of a few hundred draws."
            report.add("rng_ignored", text)


def _with_own_generator(sampler: Function, seed: int | None) -> Function:
    """Return a version of the sampler that ignores the generator it is given, and makes its own from `seed`."""

    def replaced(argument: object) -> object:
        if isinstance(argument, np.random.Generator):
            return np.random.default_rng(seed)
        return argument

    return lambda *arguments: sampler(*map(replaced, arguments))
