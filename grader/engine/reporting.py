"""Turns the run of one problem into its result, with its pictures. This module decides what a student may see."""

import base64
import io
import logging

import numpy as np

from grader.core.result import CaseResult, Evidence, Grid, Outcome, Picture, Place, ProblemResult
from grader.core.values import adapted_in
from grader.core.values.tables import Table
from grader.engine.diagnosis import Editor, diagnose
from grader.engine.plan import PlannedTrial, ProblemPlan
from grader.engine.problem_run import Observation, ProblemRun
from grader.engine.wrong_outputs import digest_of
from grader.judge.base import FAILURE_KINDS, Verdict
from grader.judge.preview import preview
from grader.sandbox.guest.runner import load_code

_CANNOT_BE_DRAWN = ("present", "type", "shape", "finite", "keys")  # kinds of failure


def public_results(run: ProblemRun) -> list[Observation]:
    """Return the calls of public cases that returned a value, properties apart."""
    public = (seen for seen in run.observations if seen.case.public)
    return [seen for seen in public if not (seen.case.is_property or seen.reply.failure)]


def feedback_pictures(run: ProblemRun) -> list[Picture]:
    """Return the judge's pictures and the author's. Those that cannot be drawn are left out, at no cost in marks."""
    pictures = []
    for draw in _judges_pictures, authors_pictures:
        try:
            pictures += draw(run)
        except Exception:  # drawing code may not foresee every wrong answer
            logging.getLogger(__name__).info("No picture for %s.", run.problem.name, exc_info=True)
    return pictures


def authors_pictures(run: ProblemRun) -> list[Picture]:
    """Return what the problem's own `picture` function draws of each answer to a public case."""
    if run.problem.picture is None:
        return []
    draw, pictures = load_code(run.problem.picture), []
    for seen in public_results(run):
        if seen.trial.must_raise or seen.verdict.failure_kind in _CANNOT_BE_DRAWN:
            continue
        with np.errstate(all="ignore"):
            images = draw(seen.trial.arguments, _real_answer(seen)) or {}
            pictures += [_picture(caption, _png(image)) for caption, image in images.items()]
    return pictures


def _judges_pictures(run: ProblemRun) -> list[Picture]:
    """Return the judge's pictures of one public input: the first that failed, or else the first."""
    results = public_results(run)
    if not results:
        return []
    seen = next((seen for seen in results if seen.verdict.failure_kind), results[0])
    files = seen.case.judge.pictures(seen.reply.value, seen.trial)
    return [_picture(caption, png) for caption, png in files.items()]


def _real_answer(seen: Observation) -> object:
    answer = seen.case.judge.answer(seen.reply.value, seen.trial)
    return answer if isinstance(seen.trial.expected, tuple | dict) else np.real(answer)


def _picture(caption: str, png: bytes) -> Picture:
    return Picture(caption=caption, png=base64.b64encode(png).decode())


def _png(image: np.ndarray) -> bytes:
    """Encode an image whose values run from 0 to 1."""
    from PIL import Image

    levels = (np.clip(np.nan_to_num(image), 0, 1) * 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(levels).save(file, "PNG", compress_level=1)
    return file.getvalue()


GRID_SIDE = 16
_MOST_COLUMNS = 5  # that a message names
# The kinds of failure that are an outcome of their own. Every other kind is "wrong".
_OUTCOMES: dict[str | None, Outcome] = {
    "error": "error",
    "timeout": "timeout",
    "out_of_memory": "out_of_memory",
}


def unrun(problem: ProblemPlan, outcome: Outcome, message: str, place: Place | None = None) -> ProblemResult:
    """Return the result of a problem whose cases were not run."""
    return ProblemResult(
        name=problem.name,
        title=problem.title,
        kind="code",
        score=0,
        max_score=problem.points,
        outcome=outcome,
        mistake=None,
        hint=None,
        cases=[],
        message=message,
        place=place,
        notes=[],
    )


def report(run: ProblemRun, disclose: bool, editor: Editor | None = None) -> ProblemResult:
    """Return a problem's result. The student sees the values and texts of public cases only if `disclose` is set.

    One `editor` should serve all the problems of a submission, because it limits what their hints cost.
    """
    problem = run.problem
    result = unrun(problem, "passed", "")
    result["message"], result["score"] = None, run.score()
    result["cases"] = _cases(run, disclose)
    has_full_marks = any(case.points for case in problem.cases) and result["score"] == problem.points
    if run.failures and not has_full_marks:
        _explain(result, run, editor)
        if disclose and problem.traits.is_value and "result_file" not in problem.details:
            _add_own_value(result, run)
    if disclose:
        result["pictures"] = feedback_pictures(run)
        result["notes"] = _remarks(run, message=result["message"] or "")
    return result


def _explain(result: ProblemResult, run: ProblemRun, editor: Editor | None) -> None:
    """Fill in the outcome, the message, the hint and the line to mark.

    The line is the hint's, or else that of the failure in the message. It is never that of another failure.
    """
    tried = {seen.case.name for seen in run.failures if seen.tried}
    failed = [case for case in result["cases"] if not case["passed"]]
    first = next((case for case in failed if case["name"] in tried), failed[0])
    result["outcome"] = _OUTCOMES.get(first["step"], "wrong")
    result["message"], result["place"] = first["message"], first["place"]
    if hint := diagnose(run, editor):
        result["mistake"], result["hint"] = hint.name or None, hint.text
        result["place"] = hint.place or result["place"]
    result["digest"], result["likeness"] = digest_of(run)


def _add_own_value(result: ProblemResult, run: ProblemRun) -> None:
    """Show students the value of their own variable, as it was read before any hidden input was sent."""
    for seen in public_results(run):
        if not seen.verdict.failure_kind:  # or else the case's own evidence shows it
            result["value"] = preview(seen.reply.value)


def _cases(run: ProblemRun, disclose: bool) -> list[CaseResult]:
    """Return the result of each case, which tells of its first input that failed."""
    shares = run.shares()
    first_failures = {seen.case.name: seen for seen in reversed(run.failures)}
    known_columns = _public_columns(run) if disclose and first_failures else []
    results = []
    for case in run.problem.cases:
        result = CaseResult(
            name=case.name,
            title=case.title,
            public=case.public,
            passed=True,
            score=case.points * shares[case.name],
            max_score=case.points,
            step=None,
            message=None,
            place=None,
            disclosed=disclose and case.public,
            evidence=None,
        )
        if case.name in first_failures:
            _add_failure(result, first_failures[case.name], known_columns)
        results.append(result)
    return results


def _add_failure(result: CaseResult, failure: Observation, known_columns: list[object]) -> None:
    """Mark a case as failed, with its evidence. The message quotes values only if the case is disclosed."""
    reply, verdict = failure.reply, failure.verdict
    evidence = _evidence(failure)
    result["passed"], result["evidence"] = False, evidence
    result["step"], result["place"] = verdict.failure_kind, reply.place
    if not result["disclosed"]:
        result["message"] = reply.message or _without_values(verdict, known_columns)
        return
    result["message"] = evidence["message"]
    if verdict.difference:
        evidence["grid"] = _grid(*verdict.difference)


def _without_values(verdict: Verdict, known_columns: list[object]) -> str:
    """Word a failure with no value in it. A column is named only if the student has seen its label already."""
    columns = verdict.columns
    if not columns or len(columns) > _MOST_COLUMNS or any(label not in known_columns for label in columns):
        return verdict.summary or FAILURE_KINDS.get(verdict.failure_kind or "", FAILURE_KINDS["close"])
    noun = "column" if len(columns) == 1 else "columns"
    return f"The table has wrong values in the {noun} {', '.join(map(preview, columns))}."


def _public_columns(run: ProblemRun) -> list[object]:
    """Return the column labels of the tables that the student's code gave for public cases."""
    values = adapted_in([seen.reply.value for seen in public_results(run)])
    return [label for value in values if type(value) is Table for label in value.column_labels]


def _evidence(failure: Observation) -> Evidence:
    """Return the input, both answers and the full message of a failure. For a hidden case only staff see them."""
    reply, trial, judge = failure.reply, failure.trial, failure.case.judge
    message = reply.message or f"{failure.verdict.message}."
    if reply.failure == "error" and reply.text:
        message = reply.text
    evidence = Evidence(input="", got="", expected="", message=message, printed=reply.printed, grid=None)
    if reply.failure:
        evidence["got"] = reply.exception or ""
    elif failure.case.is_property:
        evidence["got"] = preview(reply.value)
    else:
        answer = judge.answer(reply.value, trial)
        evidence["got"] = (
            judge.shown_answer(reply.value, trial) or _by_parts(answer, trial) or preview(answer)
        )
    if not failure.case.is_property:
        evidence["input"] = trial.shown_input
        evidence["expected"] = judge.shown(trial) or _by_parts(trial.expected, trial) or trial.shown_expected
    return evidence


def _by_parts(value: object, trial: PlannedTrial) -> str | None:
    """Return a value that holds what a call changed, such as attributes of `self`, with one named part a line.

    Return None if the trial has no such parts, or if the value does not fit them.
    """
    if "shown" not in trial.options or not trial.parts:
        return None
    if len(trial.parts) == 1 and trial.parts[0].startswith("self."):
        value = (value,)
    elif len(trial.parts) == 1 or type(value) is not tuple or len(value) != len(trial.parts):
        return None
    return "\n".join(f"{part} = {preview(item)}" for part, item in zip(trial.parts, value))


def _grid(name: str, errors: np.ndarray) -> Grid:
    """Shrink a matrix of errors to at most GRID_SIDE on each side, and scale the largest to 1."""
    is_finite = np.isfinite(errors)
    errors = np.where(is_finite, errors, max(errors[is_finite].max(initial=0), 1e-300))
    for axis, size in enumerate(errors.shape):
        block_starts = np.linspace(0, size, min(size, GRID_SIDE), endpoint=False).astype(int)
        errors = np.maximum.reduceat(errors, block_starts, axis)
    # Rounding up keeps a small error from looking like none.
    return Grid(name=name, errors=(np.ceil(errors / (errors.max() or 1) * 100) / 100).tolist())


def _remarks(run: ProblemRun, message: str) -> list[str]:
    """Return the judge's most detailed remark on the public cases, unless the message has one already."""
    found = (seen.case.judge.remark(seen.reply.value, seen.trial) for seen in public_results(run))
    remarks = [remark for remark in found if remark]
    if not remarks or any(remark in message for remark in remarks):
        return []
    return [f"{max(remarks, key=len)}, on the public cases."]
