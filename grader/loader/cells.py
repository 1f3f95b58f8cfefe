"""Reads a notebook or a script as a list of cells. The content decides which it is, and the name does not.

Students hand in damaged and very old notebooks, which nbformat would refuse whole. `read_cells` skips any part
that has the wrong shape, and keeps the rest.
"""

import contextlib
import importlib.util
import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from grader.core import hashing
from grader.core.text import as_text, as_utf8

MAX_CODE_CHARACTERS = 1_000_000
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
CONFLICT_MARK = re.compile(r"^(?:<{7}|>{7})(?: |$)|^={7}$", re.MULTILINE)

_NOT_A_NOTEBOOK = "is not a Jupyter notebook, or is damaged"

_SIGNATURES = {
    b"%PDF": "a PDF",
    b"PK\x03\x04": "an archive or an office document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"{\\rtf": "rich text",
}
_WEB_PAGE = re.compile(r"\s*<(!doctype|html|head|body|meta|\?xml|!--)", re.IGNORECASE)
_JSON_OBJECT = re.compile(r'\s*\{\s*("|$)')
# Up to three short lines above a notebook's JSON, such as the start of a Markdown code fence.
_LINES_ABOVE_NOTEBOOK = re.compile(r'(?:.{0,200}\n){1,3}?(?=\{\s*"(?:cells|metadata|nbformat)"\s*:)')

JsonObject = dict[str, Any]


class Unreadable(Exception):
    """The file holds no code. The message completes a sentence that starts with the file's name."""


class Blank(Unreadable):
    """The file is empty or holds only text, so no work was lost with it."""


@dataclass
class Output:
    """One thing that a code cell showed, as the notebook saved it."""

    saved: JsonObject

    @property
    def data(self) -> JsonObject:
        """Return the forms in which the output can be shown, by media type."""
        return _as_object(self.saved.get("data"))

    @property
    def is_stderr(self) -> bool:
        return self.saved.get("name") == "stderr"

    @property
    def has_picture(self) -> bool:
        return not self.data.keys().isdisjoint(PICTURE_TYPES)

    @property
    def text(self) -> str:
        """Return what the cell printed, or the plain-text form of the value that it showed."""
        return join_lines(self.saved.get("text") or self.data.get("text/plain"))

    @property
    def traceback(self) -> str:
        return join_lines(self.saved.get("traceback"), "\n")


@dataclass
class Cell:
    """One cell of a notebook. A script is a single code cell that has no number."""

    kind: Literal["code", "markdown"]  # a raw cell counts as Markdown
    text: str
    number: int | None  # counts all cells from 1
    attachments: JsonObject = field(default_factory=dict)  # the pictures that are pasted into Markdown
    execution_count: int | None = None
    file: str | None = None  # the file that it came from, if `%run` brought it into another
    outputs: list[Output] = field(default_factory=list)
    saved: JsonObject = field(default_factory=dict)  # the cell's own JSON

    @property
    def metadata(self) -> JsonObject:
        return _as_object(self.saved.get("metadata"))


@dataclass
class Notebook:
    """A notebook's cells, and the whole of its JSON."""

    cells: list[Cell]
    saved: JsonObject

    @property
    def metadata(self) -> JsonObject:
        return _as_object(self.saved.get("metadata"))


def checksum(content: bytes) -> str:
    """Return the short hash by which students and staff can tell that two files are the same."""
    return hashing.sha256(content, 12)


def read_cells(content: bytes) -> list[Cell]:
    """Return the cells of a notebook or a script. Raise `Unreadable` if the file is neither."""
    text = _decode(content)
    if _is_notebook(text):
        return _parse_notebook(text).cells
    # A script may declare its encoding. One that declares none, or a false one, is read like any other text.
    with contextlib.suppress(SyntaxError, ValueError, LookupError):
        text = importlib.util.decode_source(as_utf8(content))
    cells = [Cell("code", _tidy(text), None)]
    _check_size(cells)
    return cells


def read_whole_notebook(content: bytes) -> Notebook:
    """Read an author's notebook, of which no cell may be lost. Raise `Unreadable` for any other file."""
    text = _decode(content)
    if not _is_notebook(text):
        raise Unreadable(_NOT_A_NOTEBOOK)
    notebook = _parse_notebook(text)
    if "worksheets" in notebook.saved:
        raise Unreadable("is in a notebook format from before 2015. Open it in Jupyter and save it again")
    intact_cells = [cell.saved for cell in notebook.cells if "cell_type" in cell.saved]
    if intact_cells != notebook.saved.get("cells"):
        raise Unreadable(_NOT_A_NOTEBOOK)
    return notebook


def join_lines(value: object, separator: str = "") -> str:
    """Return text that a notebook holds either as one string or as a list of lines."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return separator.join([line for line in value if isinstance(line, str)])
    return ""


def _decode(content: bytes) -> str:
    """Return the file as text. Raise `Unreadable` if it is plainly something other than code."""
    for signature, description in _SIGNATURES.items():
        if content.startswith(signature):
            raise Unreadable(f"is {description}")
    text = as_text(content)
    if not text or text.isspace():
        raise Blank("is empty")
    if _WEB_PAGE.match(text):
        raise Unreadable("is a saved web page")
    if text.count("\0", 0, 4096) > 4:
        raise Unreadable("is not text")
    return text


def _is_notebook(text: str) -> bool:
    return bool(_JSON_OBJECT.match(text) or _LINES_ABOVE_NOTEBOOK.match(text))


def _parse_notebook(text: str) -> Notebook:
    """Parse a notebook's JSON, leaving out a code fence around it. Raise `Unreadable` with the likely cause."""
    json_text = text
    if above := _LINES_ABOVE_NOTEBOOK.match(text):
        json_text = text[above.end() : text.rfind("}") + 1]
    try:
        saved = json.loads(json_text, strict=False)  # an editor may have left a real tab in a string
    except (ValueError, RecursionError):
        cause = "is a notebook that is cut short or damaged"
        if CONFLICT_MARK.search(text):
            cause = "holds a git merge conflict (lines such as <<<<<<<) that must be resolved"
        raise Unreadable(cause) from None
    cells = _notebook_cells(saved)
    _check_size(cells)
    return Notebook(cells, saved)


def _check_size(cells: list[Cell]) -> None:
    """Raise `Unreadable` if the code cells together hold more than MAX_CODE_CHARACTERS."""
    if sum(len(cell.text) for cell in cells if cell.kind == "code") > MAX_CODE_CHARACTERS:
        raise Unreadable(f"holds more than {MAX_CODE_CHARACTERS:,} characters of code")


def _notebook_cells(notebook: JsonObject) -> list[Cell]:
    """Return the cells of a notebook in format 4, or in format 3, which kept them in worksheets."""
    worksheets = _objects_in(notebook.get("worksheets"))
    saved_cells = []
    for holder in worksheets or [notebook]:
        saved_cells += _objects_in(holder.get("cells"))
    cells = []
    for number, saved in enumerate(saved_cells, 1):
        source = _source_of(saved, is_format_3=bool(worksheets))
        if source is not None:
            cells.append(_make_cell(saved, _tidy(source), number))
    return cells


def _source_of(saved: JsonObject, is_format_3: bool) -> str | None:
    """Return the text of a saved cell, or None if it is damaged."""
    source = saved.get("source", saved.get("input", ""))
    if isinstance(source, str):
        return source
    if not isinstance(source, list):
        return None
    if is_format_3 and source and not str(source[0]).endswith("\n"):  # it allowed lines without their ends
        return join_lines(source, "\n")
    return join_lines(source)


def _make_cell(saved: JsonObject, text: str, number: int) -> Cell:
    """Return a saved cell as a `Cell`. Any cell that is not code counts as Markdown."""
    if saved.get("cell_type") == "code":
        count = saved.get("execution_count", saved.get("prompt_number"))
        if type(count) is not int:
            count = None
        outputs = [Output(output) for output in _objects_in(saved.get("outputs"))]
        return Cell("code", text, number, execution_count=count, outputs=outputs, saved=saved)
    if saved.get("cell_type") == "heading":  # of format 3
        text = f"# {text}"
    return Cell("markdown", text, number, _as_object(saved.get("attachments")), saved=saved)


def _as_object(value: object) -> JsonObject:
    """Return the value if it is a JSON object, and an empty object otherwise."""
    if isinstance(value, dict):
        return value
    return {}


def _objects_in(value: object) -> list[JsonObject]:
    """Return the JSON objects in a value that should be a list of them."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _tidy(text: str) -> str:
    """Make the line ends uniform, and replace the invisible characters that Python would refuse."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").replace("\ufeff", "")
    text = text.replace("\xa0", " ")  # a no-break space, which comes with code that is pasted from a page
    return text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
