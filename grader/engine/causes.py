"""Traces a problem's failure back to its first cause: a statement that failed, or a difference of the sandbox."""

from collections.abc import Mapping

from grader.core.result import Difference, ProblemResult
from grader.engine.problem_run import ProblemRun
from grader.sandbox.host.session import LoadFailure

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
    name_first_cause(result, run, [failures[key] for key in needed if key in failures])
    met = [seen.reply.difference for seen in run.failures if seen.reply.difference]
    name_difference(result, met + [differences[key] for key in needed if key in differences])


def name_first_cause(result: ProblemResult, run: ProblemRun, failures: list[LoadFailure]) -> None:
    """Make the first failed statement the main message, where the problem's own failure only follows from it.

    `failures` are of the top-level statements that the problem needs, in the order in which they ran.
    """
    if result["outcome"] == "passed" or result.get("needs_broken_line"):
        return
    if run.failures[0].reply.exception != "NameError":
        # A loop that was stopped leaves its list empty. Any other failure may have had no effect.
        failures = [failure for failure in failures if failure.outcome != "error"]
    if failures:
        _blame_statement(result, run, failures[0])


def _blame_statement(result: ProblemResult, run: ProblemRun, failure: LoadFailure) -> None:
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


def name_difference(result: ProblemResult, met: list[Difference]) -> None:
    """Tell the student of a difference that a failed problem met. It replaces the hint, which would mislead."""
    if met and result["outcome"] != "passed":
        result["difference"] = met[0]
        result["mistake"], result["hint"] = met[0], DIFFERENCES[met[0]]
