"""Reads the cells of an .xlsx workbook as the text that a person would have typed."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

from openpyxl import Workbook, load_workbook
from openpyxl.cell import Cell
from openpyxl.styles.numbers import is_datetime
from openpyxl.worksheet.worksheet import Worksheet

from grader.core.limits import MEGABYTE
from grader.errors import UsageError


class SheetText(NamedTuple):
    rows: list[tuple[int, list[str]]]  # those that are not empty, each with its number
    uncalculated: str | None  # the address of a formula whose result the file does not hold


def read_sheets(path: Path, data: bytes, max_bytes: int) -> dict[str, SheetText]:
    """Return each sheet that is not hidden, by its name."""
    values, formulas = _load(path, data, max_bytes)
    return {
        sheet.title: SheetText(_rows(sheet), _first_uncalculated(sheet, formulas[sheet.title]))
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    }


def _load(path: Path, data: bytes, max_bytes: int) -> tuple[Workbook, Workbook]:
    """Return a workbook twice: with the results of its formulas, and with the formulas themselves.

    Raise UsageError if it is damaged, or unpacks to more than `max_bytes`.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size <= max_bytes:
            with warnings.catch_warnings(record=True):  # They are about formatting, which is not read.
                return load_workbook(io.BytesIO(data), data_only=True), load_workbook(io.BytesIO(data))
    except Exception:  # openpyxl has no error type of its own for a damaged file.
        raise UsageError(
            f"{path} is damaged, or is not an .xlsx workbook. Save it again as .xlsx or as CSV."
        ) from None
    raise UsageError(f"{path} unpacks to more than the limit of {max_bytes // MEGABYTE} MB for a table.")


def _cells(sheet: Worksheet) -> list[Cell]:
    # `iter_rows` would make every empty cell up to the last one that was ever formatted, which may be millions.
    return list(sheet._cells.values())


def _rows(sheet: Worksheet) -> list[tuple[int, list[str]]]:
    """Return each row that is not empty with its number, leaving out empty columns."""
    texts: dict[int, dict[int, str]] = defaultdict(dict)  # by row, then by column
    for cell in _cells(sheet):
        if cell.value is not None:
            texts[cell.row][cell.column] = _text(cell)
    # A cell that is merged down several rows, such as a team's name, belongs to each of them.
    for merged in sheet.merged_cells.ranges:
        first = texts.get(merged.min_row, {}).get(merged.min_col, "")
        for row in texts.keys() & range(merged.min_row, merged.max_row + 1):
            texts[row][merged.min_col] = first
    columns = sorted({column for row in texts.values() for column in row})
    return [(number, [texts[number].get(column, "") for column in columns]) for number in sorted(texts)]


def _first_uncalculated(values: Worksheet, formulas: Worksheet) -> str | None:
    """Return the address of the first formula whose result the file does not hold."""
    for cell in _cells(formulas):
        if cell.data_type == "f":
            result = values[cell.coordinate]
            # A formula whose result is empty text has no value either, but it has the type of text.
            if result.value is None and result.data_type == "n":
                return cell.coordinate
    return None


def _text(cell: Cell) -> str:
    """Return a cell's value as the text that a person would have typed. A duration is given in hours."""
    content = cell.value
    if isinstance(content, datetime):
        return _time_text(content, cell.number_format)
    if isinstance(content, timedelta):
        return f"{content / timedelta(hours=1):g} hours"
    if isinstance(content, int | float) and not isinstance(content, bool):
        return _number_text(content, cell.number_format)
    return str(content)


def _time_text(moment: datetime, number_format: str) -> str:
    """Write a date that shows no time as a date alone, which means the end of that day and not its start."""
    rounded = (moment + timedelta(seconds=0.5)).replace(microsecond=0)
    if rounded.time() == time() and is_datetime(number_format.lower()) == "date":
        return rounded.date().isoformat()
    return rounded.isoformat(sep=" ")


def _number_text(number: float, number_format: str) -> str:
    """Write a number in full, with the zeros that its format puts before an id, or its percent sign."""
    if number_format.endswith("%"):
        return f"{number * 100:.15g}%"
    text = f"{number:.15g}".upper()  # A spreadsheet keeps 15 digits, so a longer id shows as rounded.
    if re.fullmatch("0+", number_format) and text.isdigit():
        return text.zfill(len(number_format))
    return text
