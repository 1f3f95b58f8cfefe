"""A student's feedback, as one page that needs no network and holds no script."""

import base64
from collections.abc import Iterable
from functools import lru_cache

from markupsafe import Markup

from grader.gradebook.types import Grade
from grader.reports import words
from grader.reports.disclosure import arrange, mark_parts, remarks_on, without_score
from grader.reports.rendering import template

MAX_EXCERPTS = 4
COARSE_BELOW = 300  # pixels across


def feedback_page(grade: Grade) -> str:
    problems = [
        (p["name"], p["kind"], p["score"], p["max_score"], words.tone(p), words.verdict(p))
        for p in grade["problems"]
    ]
    return template("feedback.html").render(
        grade=grade,
        feedback=arrange(grade),
        without_score=without_score,
        mark_parts=mark_parts,
        strip=_rows("piece", problems),
        every=_rows("problem", problems),
        drawn=[p for p in grade["problems"] if p.get("pictures") and not words.lost(p)],
        tone=words.tone,
        verdict=words.verdict,
        remarks_on=remarks_on,
        max_excerpts=MAX_EXCERPTS,
        rows=_rows,
        is_coarse=_is_coarse,
    )


def _is_coarse(png: str) -> bool:
    """Whether the page enlarges it, so that its pixels should stay sharp. A PNG starts with its width."""
    return int.from_bytes(base64.b64decode(png[:32])[16:20], "big") < COARSE_BELOW


def _rows(macro: str, rows: Iterable[tuple]) -> Markup:
    return Markup("".join([_row(macro, values) for values in rows]))


@lru_cache(maxsize=4096)
def _row(macro: str, values: tuple) -> str:
    return getattr(template("rows.html").module, macro)(*values)
