"""Says what form a file of results must have, and puts a student's file into that form.

A form follows from the author's own file, and holds none of its predictions, so students may see it.
"""

import contextlib
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from grader.judge.compare import as_array
from grader.judge.preview import preview

# A table leaves the sandbox as one array of bytes, which weighs far less than a list of its cells.
ROW_END, CELL_END = "\x1e", "\x1f"
_MOST_CELLS = 5_000_000
_MOST_CHARACTERS = 100_000_000  # in an array of the cells, where each takes the room of the longest
_MOST_CLASSES = 50
_LONGEST_CELL = 200
_INDEX_HEADINGS = ("", "unnamed: 0", "index", "id")
_USE_POINTS = "Write a decimal number with a point, as in 1.5"
_TRUTH = {"true": "1", "false": "0"}


class Form(TypedDict, total=False):
    """The form of one array, which may come from a table, or of several arrays."""

    shape: tuple[int, ...]
    holds: str  # "numbers", "whole numbers" or "text"
    classes: list[str]  # the texts that occur, if they are few
    columns: list[str]  # a table's headings, if it has any, without that of its ids
    ids: list[str]  # of a table's rows, in sorted order
    order: list[int]  # the position in `ids` of each row of the author's table
    arrays: dict[str, "Form"]  # by name
    has_no_others: bool  # whether more arrays than those are refused
    dtype: str


@dataclass
class Misfit(Exception):
    """A file does not have the form that is due."""

    failure_kind: str
    cause: str  # follows the file's name in a sentence


def form_of(parsed: dict[str, Any]) -> Form:
    """Return the form of the author's own file."""
    if "cells" not in parsed:
        value = parsed["value"]
        if type(value) is dict:
            return Form(arrays={name: _form_of_array(np.asarray(array)) for name, array in value.items()})
        return _form_of_array(np.asarray(value))
    cells, form = _cells(parsed["cells"]), Form(columns=[])
    if _has_headings(cells):
        headings, cells = cells[0].tolist(), cells[1:]
        if len(headings) > 1 and headings[0].lower() in _INDEX_HEADINGS:
            if headings[0].lower() == "id":
                form |= _form_of_ids(_ids(cells[:, 0]))
            headings, cells = headings[1:], cells[:, 1:]
        form["columns"] = headings
    values = _numbers(cells)
    if values is None:
        values = cells
    elif not any("." in cell for cell in cells.flat) and (values % 1 == 0).all():
        values = values.astype(int)
    return form | _form_of_array(values[:, 0] if values.shape[1] == 1 else values)


def _form_of_ids(ids: list[str]) -> Form:
    if len(set(ids)) < len(ids):
        raise Misfit("keys", "has two rows with the same id")
    return Form(ids=sorted(ids), order=np.searchsorted(sorted(ids), ids).tolist())


def _form_of_array(array: np.ndarray) -> Form:
    form = Form(shape=array.shape, holds="numbers")
    if array.dtype.kind in "biu":
        form["holds"] = "whole numbers"
    elif array.dtype.kind == "f":
        form["dtype"] = array.dtype.name
    else:
        form["holds"] = "text"
        classes = sorted(set(map(str, array.flat)))
        if len(classes) <= min(_MOST_CLASSES, array.size / 4):
            form["classes"] = classes
    return form


def describe_form(form: Form) -> str:
    """Return a form in words, for the hand-out and for messages."""
    if "arrays" in form:
        return ", ".join(f"{name} of shape {own['shape']}" for name, own in form["arrays"].items())
    if form.get("columns") == []:
        return f"{form['shape'][0]} rows of {form['holds']}, with {_width(form)} in each row"
    if "columns" not in form:
        return f"an array of {form['holds']} of shape {form['shape']}"
    columns = ["id", *form["columns"]] if "ids" in form else form["columns"]
    return f"a table of {form['shape'][0]} rows of {form['holds']}, under the headings {','.join(columns)}"


def _width(form: Form) -> int:
    """Return how many columns of values a table has."""
    return int(np.prod(form["shape"][1:]))


def fitted(parsed: dict[str, Any], form: Form) -> Any:
    """Return a student's result as the author's `score` gets it. Raise Misfit if it has another form."""
    if "arrays" in form:
        return _fitted_arrays(parsed.get("value"), form["arrays"], "has_no_others" in form)
    if "cells" in parsed:
        return _fitted_array(_table_values(_cells(parsed["cells"]), form), form, "")
    return _fitted_array(parsed.get("value"), form, "")


def _fitted_arrays(value: Any, forms: dict[str, Form], has_no_others: bool) -> dict[str, np.ndarray]:
    if type(value) is not dict:
        raise Misfit("type", f"should hold several arrays by name, such as {next(iter(forms))}")
    if missing := [name for name in forms if name not in value]:
        raise Misfit("keys", f"has no {missing[0]}. It has {preview(list(value))}")
    if has_no_others and (others := [name for name in value if name not in forms]):
        raise Misfit("keys", f"has {preview(others[0])}, which the model that is asked for does not have")
    return {name: _fitted_array(value[name], form, f" in {name}") for name, form in forms.items()}


def _fitted_array(value: object, form: Form, where: str) -> np.ndarray:
    array = _text_or_numbers(value)
    if array is None:
        raise Misfit("type", f"does not hold an array{where}")
    if np.squeeze(array).shape != tuple(size for size in form["shape"] if size != 1):
        raise Misfit("shape", f"has the shape {array.shape}{where}, which should be {form['shape']}")
    array = array.reshape(form["shape"])
    if form["holds"] == "text":
        array = array.astype(str)
        if "classes" in form and not np.isin(array, form["classes"]).any():
            raise Misfit("type", f"should hold values such as {', '.join(form['classes'][:5])}{where}")
        return array
    numbers = _numbers(array)
    if numbers is None:
        text = next(str(cell) for cell in array.flat if _numbers(np.array(cell)) is None)
        raise Misfit("type", f"holds {preview(text)}{where}, where it should hold a number, such as 1234.5")
    if not np.isfinite(numbers).all():
        raise Misfit("finite", f"has values that are missing, NaN or infinite{where}")
    if form["holds"] == "numbers":
        return numbers.astype(form["dtype"])
    if (numbers % 1).any():
        raise Misfit("type", f"holds fractions{where}, where it should hold whole numbers, such as classes")
    return numbers.astype(int)


def _text_or_numbers(value: object) -> np.ndarray | None:
    """Return a value as an array. Text comes out of the sandbox as lists."""
    array = as_array(value)
    if array is not None:
        return None if array.dtype.kind == "c" else array
    try:
        array = np.array(value, object)
    except ValueError:
        return None
    if array.size and all(type(item) is str and len(item) <= _LONGEST_CELL for item in array.flat):
        return array.astype(str)
    return None


def _numbers(array: np.ndarray) -> np.ndarray | None:
    """Return an array as floats, with NaN for an empty cell; or None if it holds other text."""
    if array.dtype.kind != "U":
        return array.astype(float)
    try:
        cells = [_TRUTH.get(cell.lower(), cell or "nan") for cell in array.ravel().tolist()]
        return np.array(list(map(float, cells))).reshape(array.shape)
    except ValueError:
        return None


def rows_in(table: np.ndarray) -> list[list[str]]:
    """Return the cells of a table that was parsed, row by row."""
    return [row.split(CELL_END) for row in table.tobytes().decode(errors="replace").split(ROW_END)]


def _cells(table: object) -> np.ndarray:
    """Return a table's cells, without the empty rows and columns that a spreadsheet may leave."""
    if not isinstance(table, np.ndarray):
        raise Misfit("type", "is not a table")
    count = 1 + sum(table.tobytes().count(end.encode()) for end in (ROW_END, CELL_END))
    if count > _MOST_CELLS:
        raise Misfit("shape", f"has more than {_MOST_CELLS:,} cells")
    rows = rows_in(table)
    longest = max(max(map(len, row)) for row in rows)
    if longest > _LONGEST_CELL or count * longest > _MOST_CHARACTERS:
        raise Misfit("type", f"has a cell of {longest} characters, which is too long")
    for position, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            counts = f"{len(row)} in row {position}, and {len(rows[0])} in the first"
            raise Misfit("shape", f"has rows with different numbers of cells: {counts}. {_USE_POINTS}")
    cells = np.array(rows, str)
    is_filled = cells != ""
    if not is_filled.any():
        raise Misfit("type", "has only empty cells")
    end = np.flatnonzero(is_filled.any(axis=1))[-1] + 1
    return cells[:end, is_filled.any(axis=0)]


def _has_headings(cells: np.ndarray) -> bool:
    """Return whether a table's first row holds headings: text that does not occur below it."""
    first = cells[0].tolist()
    if len(first) > 1 and not first[0]:  # pandas leaves its index without a heading
        return True
    return any(_numbers(column[:1]) is None and column[0] not in column[1:] for column in cells.T)


def _ids(column: np.ndarray) -> list[str]:
    """Return the ids of a table's rows, with 007, 7.0 and 7e+00 as 7."""
    return list(map(_id, column.tolist()))


def _id(cell: str) -> str:
    if cell.isdecimal():
        return str(int(cell))
    with contextlib.suppress(ValueError):
        if "." in cell and float(cell).is_integer():
            return str(int(float(cell)))
    return cell


def _table_values(cells: np.ndarray, form: Form) -> np.ndarray:
    """Return a table without its headings and its index, with the rows and columns in the author's order."""
    rows, headings = form["shape"][0], [""] * cells.shape[1]
    if _starts_with_headings(cells, form):
        headings, cells = [heading.lstrip("# ").lower() for heading in cells[0].tolist()], cells[1:]
    if cells.shape == (1, rows) and _width(form) == 1:  # all on one line
        headings, cells = [""], cells.T
    if len(cells) != rows:
        raise Misfit("shape", f"should have {rows} rows of values, and has {len(cells)}")
    columns = list(range(len(headings)))
    if "ids" in form:
        id_column = _column_of_ids(cells, headings, form["ids"])
        cells = cells[np.argsort(_ids(cells[:, id_column]))][form.get("order", slice(None))]
        columns.remove(id_column)
    known = [name.lower() for name in form["columns"]]
    if known and set(known) <= set(headings):
        return cells[:, [headings.index(name) for name in known]]
    return _without_index(cells[:, columns], [headings[column] for column in columns], _width(form))


def _without_index(cells: np.ndarray, headings: list[str], width: int) -> np.ndarray:
    """Return the `width` columns of values. A spare column is an index if its heading or its counting says so."""
    for column in reversed(range(len(headings))):
        is_named_so = any(headings) and headings[column] in _INDEX_HEADINGS
        if cells.shape[1] > width and (is_named_so or _counts_rows(cells[:, column])):
            cells = np.delete(cells, column, axis=1)
    if cells.shape[1] != width:
        cause = f"has {cells.shape[1]} columns of values, and should have {width}"
        raise Misfit("shape", f"{cause}. {_USE_POINTS}" if cells.shape[1] == 2 * width else cause)
    return cells


def _counts_rows(column: np.ndarray) -> bool:
    """Return whether a column counts up from 0 or from 1."""
    numbers = _numbers(column)
    return numbers is not None and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _starts_with_headings(cells: np.ndarray, form: Form) -> bool:
    """Return whether a student's table has headings. Where its first row could be values, their count decides."""
    first, has_a_spare_row = cells[0].tolist(), len(cells) == form["shape"][0] + 1
    if first == list(map(str, range(len(first)))):  # as pandas heads columns that have no name
        return has_a_spare_row or ("classes" in form and "0" not in form["classes"] and first == ["0"])
    if form["holds"] == "text" or "ids" in form:
        return has_a_spare_row or bool(set(form["columns"]) & set(first))
    return _has_headings(cells)


def _column_of_ids(cells: np.ndarray, headings: list[str], ids: list[str]) -> int:
    """Return the column that is headed id or, if none is, the last that has each id once: an index comes first."""
    columns = [headings.index("id")] if "id" in headings else range(len(headings))
    for column in reversed(columns):
        if sorted(_ids(cells[:, column])) == ids:
            return column
    missing = min(set(ids) - set(_ids(cells[:, columns[0]])))
    raise Misfit("keys", f"needs a column id that has each id once. It has no row for the id {missing}")
