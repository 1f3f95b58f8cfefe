"""Traces a problem's failure back to its first cause: a statement that failed, or a difference of the sandbox."""

from collections.abc import Mapping

from grader.core.result import Difference, ProblemResult
from grader.engine.problem_run import ProblemRun
from grader.engine.slow import MOST_SECONDS, TIMES_THE_REFERENCE
from grader.sandbox.guest.attributes import Layout
from grader.sandbox.host.session import LoadFailure, Session

DIFFERENCES: dict[Difference, str] = {
    "not_permitted": (
        "Grading does not let code start another program, use the network, or use a file outside its own folder. "
        "This code tried one of those, which may work on your machine."
    ),
    "chained_assignment": (
        "An assignment such as table[a][b] = x changes the table in pandas 2, which Colab has, but does nothing "
        "in pandas 3, which grading uses. Write table.loc[b, a] = x instead."
    ),
    "position_as_label": (
        "Where a Series has labels that are not numbers, series[0] gives its first value in pandas 2, which Colab "
        "has, but is an error in pandas 3, which grading uses. Write series.iloc[0] instead."
    ),
    "slow_statement": (
        f"Grading allows a statement {TIMES_THE_REFERENCE} times the time that the staff's solution needs. "
        f"The check allows {MOST_SECONDS // 60} minutes, so this code may have passed there."
    ),
}


def name_cause(
    result: ProblemResult,
    run: ProblemRun,
    needed: list[str],
    failures: Mapping[str, LoadFailure],
    differences: Mapping[str, Difference],
) -> None:
    """Explain a failure by a top-level statement that failed, or by a difference that the code met.

    `needed` are the keys of the statements that the problem needs, in order. The two tables are by those keys.
    """
    if result["outcome"] == "passed":
        return
    failed = [failures[key] for key in needed if key in failures]
    if run.failures[0].reply.exception != "NameError":
        # A loop that was stopped leaves its list empty. Any other failure may have had no effect.
        failed = [failure for failure in failed if failure.outcome != "error"]
    if failed and not result.get("needs_broken_line"):
        _blame_statement(result, run, failed[0])
    met = [differences[key] for key in needed if key in differences]
    if any(failure.outcome == "timeout" for failure in failed) and _has_less_time_than_the_check(run):
        met.insert(0, "slow_statement")
    _name_difference(result, run, met)
    if any(seen.reply.layout != Layout.SAME for seen in run.failures):
        result["own_layout"] = True  # the cause may then be in another method


def _has_less_time_than_the_check(run: ProblemRun) -> bool:
    """Return whether the limit on a statement came from the reference's time, which the student's check lacks."""
    return isinstance(run.session, Session) and 0 < run.session.spec.statement_seconds < MOST_SECONDS


def _name_difference(result: ProblemResult, run: ProblemRun, in_statements: list[Difference]) -> None:
    """Tell the student of the first difference that the code met. It replaces the hint, which would mislead."""
    met = [seen.reply.difference for seen in run.failures if seen.reply.difference] + in_statements
    if met:
        result["difference"] = met[0]
        result["mistake"], result["hint"] = met[0], DIFFERENCES[met[0]]


def _blame_statement(result: ProblemResult, run: ProblemRun, failure: LoadFailure) -> None:
    """Make a failed statement the main message, since the problem's own failure only follows from it."""
    if failure.outcome == "timeout":
        message = f"It needs {failure.where}, which was stopped for taking too long. {failure.text}"
    else:
        message = f"It needs {failure.where}, which failed: {failure.text}"
    result.update({"outcome": failure.outcome, "message": message, "mistake": None, "hint": None})
    result["place"] = failure.place or result["place"]
    if failure.note in result["notes"]:
        result["notes"].remove(failure.note)
    lacking = {seen.case.name for seen in run.failures if seen.reply.exception == "NameError"}
    for case in result["cases"]:
        if case["name"] in lacking:
            case["message"] = message
