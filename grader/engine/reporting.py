"""Turns an attempt into a problem's result. This is where it is decided what a student may see."""

import base64
import io
from typing import Any

import numpy as np

from grader.core import hashing
from grader.core.result import CaseResult, Evidence, Grid, Outcome, Picture, Place, ProblemResult
from grader.engine.diagnosis import diagnose
from grader.engine.editing import Editor
from grader.engine.plan import Case, ProblemPlan
from grader.engine.problem_run import Observation, ProblemRun
from grader.judge.base import FAILURE_KINDS
from grader.judge.preview import preview
from grader.sandbox.guest.runner import load_code

GRID_SIDE = 16
_FAULTS: dict[str | None, Outcome] = {
    "error": "error",
    "timeout": "timeout",
    "out_of_memory": "out_of_memory",
}


def unrun(problem: ProblemPlan, outcome: Outcome, message: str, place: Place | None = None) -> ProblemResult:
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


def report(attempt: ProblemRun, disclose: bool, editor: Editor | None = None) -> ProblemResult:
    """Only if `disclose` is set does the student get the values and texts of the public cases.

    One `editor` should serve all of a submission's problems, since it bounds what their hints cost.
    """
    problem, shares, failures = attempt.problem, attempt.shares(), attempt.failures
    first_failures = {seen.case.name: seen for seen in reversed(failures)}
    result = unrun(problem, "passed", "")
    result["message"], result["score"] = None, attempt.score()
    result["cases"] = [
        _case(case, shares[case.name], first_failures.get(case.name), disclose) for case in problem.cases
    ]
    graded = any(case.points for case in problem.cases)
    if failures and not (graded and result["score"] == problem.points):
        _explain(result, attempt, editor)
    if disclose:
        result["pictures"] = _judges_pictures(attempt) + _pictures(attempt)
        result["notes"] = _remarks(attempt, said=result["message"] or "")
    return result


def _explain(result: ProblemResult, attempt: ProblemRun, editor: Editor | None) -> None:
    first = next(case for case in result["cases"] if not case["passed"])
    result["outcome"] = _FAULTS.get(first["step"], "wrong")
    result["message"], result["place"] = first["message"], first["place"]
    if found := diagnose(attempt, editor):
        result["mistake"], result["hint"] = found.name or None, found.hint
        result["place"] = found.place or result["place"]
    outputs = [
        (case["name"], case["step"], evidence["message" if case["step"] in _FAULTS else "got"])
        for case in result["cases"]
        if (evidence := case["evidence"])
    ]
    result["digest"] = hashing.sha256(repr(outputs), 12)


def _case(case: Case, share: float, failure: Observation | None, disclose: bool) -> CaseResult:
    result = CaseResult(
        name=case.name,
        title=case.title,
        public=case.public,
        passed=failure is None,
        score=case.points * share,
        max_score=case.points,
        step=None,
        message=None,
        place=None,
        disclosed=disclose and case.public,
        evidence=None,
    )
    if failure:
        reply, verdict = failure.reply, failure.verdict
        safe = reply.message or FAILURE_KINDS.get(verdict.failure_kind or "", FAILURE_KINDS["close"])
        full = (
            reply.text if reply.failure == "error" and reply.text else reply.message or f"{verdict.message}."
        )
        result["step"], result["place"] = verdict.failure_kind, reply.place
        result["message"] = full if result["disclosed"] else safe
        result["evidence"] = Evidence(
            input="" if case.is_property else failure.trial.shown_input,
            got=reply.exception or "" if reply.failure else preview(_answer(failure)),
            expected=""
            if case.is_property
            else case.judge.shown(failure.trial) or failure.trial.shown_expected,
            message=full,
            printed=reply.printed,
            grid=_grid(*verdict.difference) if verdict.difference and result["disclosed"] else None,
        )
    return result


def _answer(seen: Observation) -> Any:
    return seen.reply.value if seen.case.is_property else seen.case.judge.answer(seen.reply.value, seen.trial)


def _grid(name: str, errors: np.ndarray) -> Grid:
    errors = np.where(np.isfinite(errors), errors, max(errors[np.isfinite(errors)].max(initial=0), 1e-300))
    for axis, size in enumerate(errors.shape):
        errors = np.maximum.reduceat(
            errors, np.linspace(0, size, min(size, GRID_SIDE), False).astype(int), axis
        )
    return Grid(name=name, errors=(np.ceil(errors / (errors.max() or 1) * 100) / 100).tolist())


def _remarks(attempt: ProblemRun, said: str) -> list[str]:
    remarks = [
        remark
        for seen in attempt.observations
        if seen.case.public and not seen.case.is_property and not seen.reply.failure
        if (remark := seen.case.judge.remark(seen.reply.value, seen.trial))
    ]
    if not remarks:
        return []
    remark = max(remarks, key=len)
    return [] if remark.partition(":")[0] in said else [f"{remark}, on the public cases."]


def _judges_pictures(attempt: ProblemRun) -> list[Picture]:
    """Of one public input: the first that failed, or else the first."""
    shown = [o for o in attempt.observations if o.case.public and not (o.case.is_property or o.reply.failure)]
    if not (seen := min(shown, key=lambda seen: not seen.verdict.failure_kind, default=None)):
        return []
    drawn = seen.case.judge.pictures(seen.reply.value, seen.trial)
    return [Picture(caption=caption, png=base64.b64encode(png).decode()) for caption, png in drawn.items()]


def _pictures(attempt: ProblemRun) -> list[Picture]:
    if attempt.problem.picture is None:
        return []
    pictures = []
    for seen in attempt.observations:
        unusable = (
            seen.reply.failure
            or seen.trial.must_raise
            or seen.verdict.failure_kind in ("present", "type", "shape", "finite", "keys")
        )
        if seen.case.public and not seen.case.is_property and not unusable:
            answer = _answer(seen)
            answer = answer if isinstance(seen.trial.expected, tuple | dict) else np.real(answer)
            with np.errstate(all="ignore"):
                drawn = load_code(attempt.problem.picture)(seen.trial.arguments, answer) or {}
                pictures += [Picture(caption=caption, png=_png(image)) for caption, image in drawn.items()]
    return pictures


def _png(image: np.ndarray) -> str:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray((np.clip(np.nan_to_num(image), 0, 1) * 255).astype(np.uint8)).save(
        file, "PNG", compress_level=1
    )
    return base64.b64encode(file.getvalue()).decode()
