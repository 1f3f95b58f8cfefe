"""Draws a student's feedback as one page, which needs no network and holds no script."""

import base64
from collections.abc import Iterable
from functools import lru_cache

from markupsafe import Markup

from grader.gradebook.types import Grade
from grader.reports import words
from grader.reports.disclosure import arrange, mark_parts, remarks_on, without_score
from grader.reports.rendering import template

SMALL_PICTURE = 300  # pixels across


def feedback_page(grade: Grade) -> str:
    return template("feedback.html").render(grade=grade, body=feedback_body(grade))


def feedback_body(grade: Grade) -> Markup:
    """Return the feedback for another page to hold. That page needs the styles base.css and feedback.css."""
    problems = [
        (
            problem["name"],
            problem["kind"],
            problem["score"],
            problem["max_score"],
            words.tone(problem),
            words.verdict(problem),
        )
        for problem in grade["problems"]
    ]
    body = template("feedback-body.html").render(
        grade=grade,
        feedback=arrange(grade),
        strip=_rows("piece", problems),
        every=_rows("problem", problems),
        drawn=[
            problem for problem in grade["problems"] if problem.get("pictures") and not words.lost(problem)
        ],
        is_small=_is_small,
        mark_parts=mark_parts,
        remarks_on=remarks_on,
        rows=_rows,
        tone=words.tone,
        verdict=words.verdict,
        without_score=without_score,
    )
    # Students' text may hold half of a surrogate pair, which UTF-8 cannot encode.
    return Markup(body.encode(errors="replace").decode())


def _is_small(png: str) -> bool:
    """Say whether the page enlarges a picture, so that its pixels must stay sharp."""
    width = base64.b64decode(png[:32])[16:20]  # from the PNG's header
    return int.from_bytes(width, "big") < SMALL_PICTURE


def _rows(macro: str, rows: Iterable[tuple[object, ...]]) -> Markup:
    """Call a macro of rows.html for each tuple of values."""
    return Markup("".join([_row(macro, values) for values in rows]))


@lru_cache(maxsize=4096)  # Most rows are the same for many students.
def _row(macro: str, values: tuple[object, ...]) -> str:
    return getattr(template("rows.html").module, macro)(*values)
