"""Draws the pictures for a problem's feedback. They come from public cases only."""

import base64
import io
import logging

import numpy as np

from grader.core.result import Picture
from grader.engine.problem_run import Observation, ProblemRun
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
