"""A CSV file as people and platforms save it: any separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.limits import MEGABYTE
from grader.core.terminal import one_line

MAX_TABLE_BYTES = 50 * MEGABYTE
SEPARATORS = ",;\t|"
csv.field_size_limit(MAX_TABLE_BYTES)


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line number, as wide as the header
    separator: str
    encoding: str  # in which to write it back
    quoted: bool  # whether every heading was in quotes

    @property
    def labels(self) -> list[str]:
        return [label(heading) for heading in self.header]

    def error(self, line: int, message: str) -> UsageError:
        return UsageError(f"{self.path}, line {line}: {message.rstrip('.')}.")


def label(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def value(cell: str) -> str:
    """A cell without its padding, or what a spreadsheet adds to keep it as text."""
    text = one_line(cell.replace("\ufeff", "").replace("\u200b", ""))
    return match[1] if (match := re.fullmatch(r'="(.*)"', text)) else re.sub(r"^'(?=[\d=+@-])", "", text)


def read_table(path: Path, is_heading: Callable[[str], object], expected: str) -> Table:
    """The header is the early row with the most known labels. `expected` describes it, for the error."""
    text, encoding = _read_text(path)
    candidates = []
    try:
        for separator in SEPARATORS:
            for index, row in enumerate(islice(_reader(text, separator), 30)):
                known = sum(bool(is_heading(label(cell))) for cell in row if not set(cell) & set(";\t"))
                candidates.append((known, -index, len(row), -SEPARATORS.index(separator), separator))
        known, above, *_, separator = max(candidates, default=(0, 0, 0, 0, ""))
        if not known:
            raise UsageError(f"{path} has no header row that can be used. {expected}.")
        reader = _reader(text, separator)
        header = next(islice(reader, -above, None))
        quoted = f'{separator}"'.join(f'{heading}"' for heading in header) in text
        while not header[-1].strip():
            header.pop()
        table = Table(path, header, [], separator, encoding, quoted)
        labels, line = table.labels, reader.line_num + 1
        for row in reader:
            if any(cell.strip() for cell in row[len(header) :]):
                raise table.error(
                    line, f"it has more cells than the header. Quote any cell with a {separator!r}"
                )
            if row and "\n" in row[-1].strip() and text.endswith(row[-1]):
                raise table.error(line, "a quotation mark is never closed")
            row = (row + [""] * len(header))[: len(header)]
            if any(map(label, row)) and not (label(row[0]) == labels[0] and list(map(label, row)) == labels):
                table.rows.append((line, row))
            line = reader.line_num + 1
        if table.rows and _is_total(table.rows[-1][1]):
            table.rows.pop()
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV file: {error}. Save it again as CSV.") from None
    return table


def _is_total(row: list[str]) -> bool:
    """Whether it is a spreadsheet's last line: a word such as Total, and figures."""
    first, *rest = filter(None, map(label, row))
    return first in ("total", "totals", "sum", "average", "mean") and all(map(str.isdigit, rest))


def _reader(text: str, separator: str) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _read_text(path: Path) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            data = file.read(MAX_TABLE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}. Give the path of a CSV file.") from None
    if len(data) > MAX_TABLE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // MEGABYTE} MB for a table.")
    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"], threshold=1).best()
    if best is None or data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise UsageError(f"{path} is not a text file. Save it from the spreadsheet as CSV in UTF-8.")
    encoding = "utf-16" if "16" in best.encoding else "utf-8-sig" if best.bom else "utf-8"
    return str(best), encoding
