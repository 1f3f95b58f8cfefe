"""A handed-in file as cells, whatever its name says it is."""

import contextlib
import importlib.util
import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.core import hashing

MAX_CODE_CHARACTERS = 1_000_000

BLANK = EMPTY, NO_CODE = "is empty", "holds no Python code"

_NOT_CODE = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "an archive or an office document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"{\\rtf": "rich text",
    b"\xff\xfe": "UTF-16 text, which Python cannot run",
    b"\xfe\xff": "UTF-16 text, which Python cannot run",
}
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|body|meta|\?xml|!--)", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\s*\{\s*("|$)')
_ABOVE_NOTEBOOK = re.compile(
    r'(?:.{0,200}\n){1,3}?(?=\{\s*"(?:cells|metadata|nbformat)"\s*:)'
)  # a code fence, say
CONFLICT_MARK = re.compile(r"^(?:<{7}|>{7})(?: |$)|^={7}$", re.MULTILINE)


class Unreadable(Exception):
    """The file holds no code. The message completes a sentence that starts with its name."""


@dataclass
class Cell:
    kind: Literal["code", "markdown"]
    text: str
    number: int | None
    attachments: dict[str, Any] = field(default_factory=dict)
    run: int | None = None  # its execution count
    file: str | None = None  # where it came from, if another file runs it
    outputs: list[dict[str, Any]] = field(default_factory=list)  # what it showed, each by media type


def checksum(content: bytes) -> str:
    return hashing.sha256(content, 12)


def read_cells(content: bytes) -> list[Cell]:
    for signature, description in _NOT_CODE.items():
        if content.startswith(signature):
            raise Unreadable(f"is {description}")
    text = content.decode("utf-8-sig", errors="replace")
    if not text or text.isspace():
        raise Unreadable(EMPTY)
    if _WEB_PAGE.match(text):
        raise Unreadable("is a saved web page")
    if text.count("\0", 0, 4096) > 4:
        raise Unreadable("is not text")
    if _JSON_OBJECT.match(text) or _ABOVE_NOTEBOOK.match(text):
        cells = _notebook_cells(text)
    else:
        with contextlib.suppress(SyntaxError, ValueError, LookupError):  # a stray byte costs only its line
            text = importlib.util.decode_source(content)
        cells = [Cell("code", _tidy(text), None)]
    if sum(len(cell.text) for cell in cells if cell.kind == "code") > MAX_CODE_CHARACTERS:
        raise Unreadable(f"holds more than {MAX_CODE_CHARACTERS:,} characters of code")
    return cells


def as_saved(content: bytes) -> Any:
    """A notebook's JSON, read as leniently as `read_cells` reads it."""
    return _notebook_in(content.decode("utf-8-sig", errors="replace"))


def _notebook_in(text: str) -> Any:
    if above := _ABOVE_NOTEBOOK.match(text):
        text = text[above.end() : text.rfind("}") + 1]
    return json.loads(text, strict=False)


def _notebook_cells(text: str) -> list[Cell]:
    try:
        notebook = _notebook_in(text)
    except (ValueError, RecursionError):
        if CONFLICT_MARK.search(text):
            raise Unreadable(
                "holds a git merge conflict (lines such as <<<<<<<) that must be resolved"
            ) from None
        raise Unreadable("is a notebook that is cut short or damaged") from None
    sheets = _dicts(notebook.get("worksheets"))
    raw_cells = [cell for sheet in sheets or [notebook] for cell in _dicts(sheet.get("cells"))]
    cells = []
    for number, raw in enumerate(raw_cells, 1):
        source = raw.get("source", raw.get("input", ""))
        if isinstance(source, list):
            lines = [line for line in source if isinstance(line, str)]
            # Format 3 allowed lines without their ends.
            source = ("\n" if sheets and lines and not lines[0].endswith("\n") else "").join(lines)
        if not isinstance(source, str):
            continue
        attachments = raw.get("attachments")
        if raw.get("cell_type") == "code":
            run = raw.get("execution_count", raw.get("prompt_number"))
            run = run if type(run) is int else None
            shown = _dicts([output.get("data") for output in _dicts(raw.get("outputs"))])
            cells.append(Cell("code", _tidy(source), number, run=run, outputs=shown))
        else:
            heading = "# " if raw.get("cell_type") == "heading" else ""
            pictures = attachments if isinstance(attachments, dict) else {}
            cells.append(Cell("markdown", heading + _tidy(source), number, pictures))
    return cells


def _dicts(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _tidy(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").replace("\ufeff", "")
    text = text.replace("\xa0", " ")  # a no-break space, which comes with code that is pasted from a page
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
