"""Lets a case or a mistake that is declared in a loop keep the values of its own turn of the loop.

Python looks a function's free names up when it is called, so every lambda would otherwise see the last turn's.
"""

from types import CellType, FunctionType
from typing import TypeVar, cast

T = TypeVar("T")
_Namespace = dict[str, object]

# Each snapshot's copy of its module's names, with the module's own, until that module has been imported whole.
_unfinished: list[tuple[_Namespace, _Namespace]] = []


def snapshot(value: T, file: str) -> T:
    """Return a copy of a function of `file` that sees names as they are now. Any other value comes back as it is."""
    if not isinstance(value, FunctionType) or value.__code__.co_filename != file:
        return value
    names = dict(value.__globals__)
    _unfinished.append((names, value.__globals__))
    cells = tuple(map(_copy_of_cell, value.__closure__ or ()))
    copy = FunctionType(value.__code__, names, value.__name__, value.__defaults__, cells)
    copy.__kwdefaults__ = value.__kwdefaults__
    copy.__doc__ = value.__doc__
    return cast(T, copy)


def finish_snapshots() -> None:
    """Add to each snapshot the names that were first defined after it, such as a helper lower in the file."""
    while _unfinished:
        names, module_names = _unfinished.pop()
        for name, value in module_names.items():
            names.setdefault(name, value)


def _copy_of_cell(cell: CellType) -> CellType:
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # The variable has no value yet.
        return cell
