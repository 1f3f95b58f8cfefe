"""Reads a table from a CSV file or a workbook, as people and platforms save it.

It may have any common separator, a title above its header, empty rows, and a last row of totals.
"""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from grader.core.limits import MEGABYTE
from grader.core.terminal import one_line
from grader.core.text import as_text
from grader.errors import UsageError

MAX_TABLE_BYTES = 50 * MEGABYTE
MAX_ROWS_ABOVE_HEADER = 30
SEPARATORS = ",;\t|"
FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
csv.field_size_limit(MAX_TABLE_BYTES)

Rows = Iterable[tuple[int, list[str]]]
"""Rows of cells, each with the number of the line that it starts on."""

IsHeading = Callable[[str], object]


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each is as wide as the header
    # How to write it back as CSV:
    separator: str = ","
    encoding: str = "utf-8"
    quoted: bool = False  # whether every heading was in quotes
    is_workbook: bool = False

    @property
    def labels(self) -> list[str]:
        return [label(heading) for heading in self.header]

    def error(self, line: int, message: str) -> UsageError:
        """Make an error that names the file and the place in it."""
        unit = "row" if self.is_workbook else "line"
        return UsageError(f"{self.path}, {unit} {line}: {message.rstrip('.')}.")


class _Header(NamedTuple):
    """The row of a file that is most like a header."""

    known: int  # how many of its cells are known headings
    line: int
    cells: list[str]

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.known, -self.line, len(self.cells)


def label(heading: str) -> str:
    """Return a heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def value(cell: str) -> str:
    """Return a cell without its padding, and without what a spreadsheet adds to keep it as text."""
    text = one_line(cell.replace("\ufeff", "").replace("\u200b", ""))
    if formula := re.fullmatch(r'="(.*)"', text):
        return formula[1]
    return re.sub(r"^'(?=[\d=+@-])", "", text)


def read_table(path: Path, is_heading: IsHeading, expected: str) -> Table:
    """Read a table whose header is the early row with the most labels that `is_heading` knows.

    `expected` is a sentence that describes the header, for the error if there is none.
    """
    data = _read_bytes(path)
    try:
        if data.startswith(b"PK\x03\x04"):
            table = _read_workbook(path, data, is_heading)
        else:
            table = _read_csv(path, data, is_heading)
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV file: {error}. Save it again as CSV.") from None
    if table is None:
        raise UsageError(f"{path} has no header row that can be used. {expected}.")
    return table


def _read_bytes(path: Path) -> bytes:
    """Return a table file's content. Raise UsageError if it cannot be read, is empty or is too large."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise UsageError(
            f"{path} cannot be read: {error.strerror}. Give the path of a CSV or .xlsx file."
        ) from None
    if len(data) > MAX_TABLE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // MEGABYTE} MB for a table.")
    if not data:
        raise UsageError(f"{path} is empty. Save or download it again.")
    return data


def _read_workbook(path: Path, data: bytes, is_heading: IsHeading) -> Table | None:
    """Read the one visible sheet that has a header. Return None if no sheet has."""
    from grader.platforms.workbook import read_sheets

    sheets = read_sheets(path, data, MAX_TABLE_BYTES)
    headers = {name: _find_header(sheet.rows, is_heading) for name, sheet in sheets.items()}
    most_known = max((header.known for header in headers.values()), default=0)
    if not most_known:
        return None
    # One known word may be a note's, but a sheet with two is a table.
    names = [name for name, header in headers.items() if header.known >= min(most_known, 2)]
    if len(names) > 1:
        raise UsageError(
            one_line(f"{path} has several sheets that could be the table: {', '.join(map(repr, names))}.")
            + " Hide the others, or save the right one as CSV."
        )
    sheet = sheets[names[0]]
    if sheet.uncalculated:
        raise UsageError(
            f"{path} has a formula in cell {sheet.uncalculated} that was never calculated."
            " Open the file in a spreadsheet program, and save it again."
        )
    table = Table(path, [], [], is_workbook=True)
    _fill(table, headers[names[0]], sheet.rows)
    return table


def _read_csv(path: Path, data: bytes, is_heading: IsHeading) -> Table | None:
    """Read a CSV file with the separator that gives the best header. Return None if none gives one."""
    text, encoding = _decode(path, data)
    headers = {mark: _find_header(_csv_rows(text, mark), is_heading) for mark in SEPARATORS}
    separator = max(headers, key=lambda mark: headers[mark].rank)
    header = headers[separator]
    if not header.known:
        return None
    quoted = f'{separator}"'.join(f'{heading}"' for heading in header.cells) in text
    table = Table(path, [], [], separator, encoding, quoted)
    rows = list(_csv_rows(text, separator))
    last_line, last_row = rows[-1]
    if last_row and "\n" in last_row[-1].strip() and text.endswith(last_row[-1]):
        raise table.error(last_line, "a quotation mark is never closed")
    _fill(table, header, rows)
    return table


def _decode(path: Path, data: bytes) -> tuple[str, str]:
    """Return a file's text, and the encoding in which to write it back."""
    text = as_text(data)
    if "\0" in text.rstrip("\0") or text.startswith("%PDF"):
        raise UsageError(
            f"{path} holds bytes that are not text, and is not an .xlsx workbook."
            " Save it again as .xlsx with no password, or as CSV in UTF-8."
        )
    return text, json.detect_encoding(data)


def _csv_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of the line that it starts on."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        yield line, row
        line = reader.line_num + 1


def _find_header(rows: Rows, is_heading: IsHeading) -> _Header:
    """Return the earliest of the first rows that has the most known headings."""
    candidates = [_Header(0, 0, [])]
    for line, row in islice(rows, MAX_ROWS_ABOVE_HEADER):
        # A cell that holds a separator is a whole line that was split at the wrong one.
        known = [cell for cell in row if is_heading(label(cell)) and not set(cell) & set(";\t")]
        candidates.append(_Header(len(known), line, row))
    return max(candidates, key=lambda header: (header.known, -header.line))


def _fill(table: Table, header: _Header, rows: Rows) -> None:
    """Give a table its header and the rows below it, without empty rows, repeated headers and totals."""
    table.header = list(header.cells)
    while not table.header[-1].strip():
        table.header.pop()
    width, labels = len(table.header), table.labels
    for line, row in rows:
        if line <= header.line:
            continue
        # In a workbook these are notes beside the table. In a CSV file they may mean that cells have shifted.
        if any(cell.strip() for cell in row[width:]) and not table.is_workbook:
            raise table.error(
                line, f"it has more cells than the header. Quote any cell with a {table.separator!r}"
            )
        cells = (row + [""] * width)[:width]
        if _is_data(cells, labels):
            table.rows.append((line, cells))
    if table.rows and _is_total(table.rows[-1][1]):
        table.rows.pop()


def _is_data(cells: list[str], header_labels: list[str]) -> bool:
    """Say whether a row is neither empty nor a copy of the header."""
    is_header = all(label(cell) == heading for cell, heading in zip(cells, header_labels))
    return any(map(label, cells)) and not is_header


def _is_total(row: list[str]) -> bool:
    """Say whether a row is a spreadsheet's last line: a word such as Total, and figures."""
    first, *rest = filter(None, map(label, row))
    return first in ("total", "totals", "sum", "average", "mean") and all(map(str.isdigit, rest))
