"""Draws text as a PDF or a picture, for a platform that returns feedback under the name of the student's scan."""

import io
import textwrap
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS, PAGE_LINES = 90, 60
FONT_POINTS = 9
PAGE_INCHES, LINE_INCHES, MARGIN_INCHES = 8.27, 0.17, 0.7
DOTS_PER_INCH = 120
MAX_PIXELS = 16_000  # down a picture. WebP holds little more.


def printed(text: str, suffix: str) -> bytes:
    """Return a file of the type that `suffix` names. For a type that cannot be written, such as HEIC, it is a JPEG."""
    from matplotlib.backends.backend_pdf import PdfPages

    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, COLUMNS) or [""]]
    saved = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        if suffix == "pdf":
            with PdfPages(saved) as document:
                for start in range(0, len(lines), PAGE_LINES):
                    document.savefig(_sheet(lines[start : start + PAGE_LINES]))
        else:
            sheet = _sheet(lines)
            density = min(DOTS_PER_INCH, MAX_PIXELS / sheet.get_figheight())
            sheet.savefig(saved, format=suffix if suffix in ("png", "webp") else "jpeg", dpi=density)
    return saved.getvalue()


def _sheet(lines: list[str]) -> "Figure":
    """Return a sheet that is as tall as a page, or as these lines need."""
    from matplotlib.figure import Figure

    height = max(len(lines), PAGE_LINES) * LINE_INCHES + 2 * MARGIN_INCHES
    sheet = Figure((PAGE_INCHES, height))
    for number, line in enumerate(lines):
        left, up = MARGIN_INCHES / PAGE_INCHES, 1 - (MARGIN_INCHES + number * LINE_INCHES) / height
        sheet.text(
            left, up, line, family=["DejaVu Sans Mono", "DejaVu Sans"], size=FONT_POINTS, parse_math=False
        )
    return sheet
