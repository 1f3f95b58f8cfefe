"""Says what form a file of results must have, and puts a student's file into that form.

A form follows from the author's own file, and holds none of its predictions, so students may see it.
"""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from grader.judge.compare import as_array
from grader.judge.preview import preview

_MOST_CLASSES = 50
_INDEX_HEADINGS = ("", "unnamed: 0", "index", "id")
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
    cells, form = np.array(parsed["cells"], str), Form(columns=[])
    if _has_headings(cells):
        headings, cells = cells[0].tolist(), cells[1:]
        if len(headings) > 1 and headings[0].lower() in _INDEX_HEADINGS:
            if headings[0].lower() == "id":
                form["ids"] = sorted(_ids(cells[:, 0]))
                form["order"] = np.searchsorted(form["ids"], _ids(cells[:, 0])).tolist()
            headings, cells = headings[1:], cells[:, 1:]
        form["columns"] = headings
    values = _numbers(cells)
    if values is None:
        values = cells
    elif not any("." in cell for cell in cells.flat) and (values % 1 == 0).all():
        values = values.astype(int)
    return form | _form_of_array(values[:, 0] if values.shape[1] == 1 else values)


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
        return (
            f"{form['shape'][0]} rows of {form['holds']}, with {int(np.prod(form['shape'][1:]))} in each row"
        )
    if "columns" not in form:
        return f"an array of {form['holds']} of shape {form['shape']}"
    columns = ["id", *form["columns"]] if "ids" in form else form["columns"]
    return f"a table of {form['shape'][0]} rows of {form['holds']}, under the headings {','.join(columns)}"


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
        raise Misfit("type", f"holds text{where}, where it should hold only numbers")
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
    if array.size and all(type(item) is str and len(item) <= 200 for item in array.flat):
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


def _cells(rows: object) -> np.ndarray:
    cells = _text_or_numbers(rows)
    if cells is None or cells.ndim != 2:
        raise Misfit("type", "is not a table")
    return cells.astype(str)


def _has_headings(cells: np.ndarray) -> bool:
    """Return whether a table's first row holds headings: text that does not occur below it."""
    first = cells[0].tolist()
    if len(first) > 1 and not first[0]:  # pandas leaves its index without a heading
        return True
    return any(_numbers(column[:1]) is None and column[0] not in column[1:] for column in cells.T)


def _ids(column: np.ndarray) -> list[str]:
    """Return the ids of a table's rows, with 7.0 as 7."""
    return [cell.removesuffix(".0") for cell in column.tolist()]


def _table_values(cells: np.ndarray, form: Form) -> np.ndarray:
    """Return a table without its headings and its index, with the rows and columns in the author's order."""
    rows, width = form["shape"][0], int(np.prod(form["shape"][1:]))
    headings, known = [], form.get("columns", [])
    if _starts_with_headings(cells, form):
        headings, cells = [heading.lstrip("# ").lower() for heading in cells[0].tolist()], cells[1:]
    if len(cells) != rows and cells.shape != (1, rows):
        raise Misfit("shape", f"should have {rows} rows of values, and has {len(cells)}")
    if "ids" in form:
        cells = _in_order_of_ids(cells, headings, form)
    if known and all(name.lower() in headings for name in known):
        return cells[:, [headings.index(name.lower()) for name in known]]
    has_index = "ids" in form or (bool(headings) and headings[0] in _INDEX_HEADINGS)
    if has_index and cells.shape[1] == width + 1:
        return np.delete(cells, headings.index("id") if "id" in headings else 0, axis=1)
    return cells


def _starts_with_headings(cells: np.ndarray, form: Form) -> bool:
    """Return whether a student's table has headings. Where its first row could be values, their count decides."""
    first, has_a_spare_row = cells[0].tolist(), len(cells) == form["shape"][0] + 1
    if first == list(map(str, range(len(first)))):  # as pandas heads columns that have no name
        return has_a_spare_row
    if form["holds"] == "text" or "ids" in form:
        return has_a_spare_row or bool(set(form["columns"]) & set(first))
    return _has_headings(cells)


def _in_order_of_ids(cells: np.ndarray, headings: list[str], form: Form) -> np.ndarray:
    ids = _ids(cells[:, headings.index("id") if "id" in headings else 0])
    if sorted(ids) != form["ids"]:
        missing = min(set(form["ids"]) - set(ids))
        raise Misfit("keys", f"needs a column id that has each id once. It has no row for the id {missing}")
    return cells[np.argsort(ids)][form.get("order", slice(None))]
