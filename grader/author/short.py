"""Turns the short form of a case or a mistake into the function that the long form would have been.

A case or a mistake that is declared in a loop must keep the values of its own turn of the loop. Python looks a
function's free names up when it is called, so each such function is replaced by a snapshot.
"""

import inspect
import itertools
import linecache
from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import Parameter
from types import CellType, FunctionType
from typing import TypeVar, cast

Function = Callable[..., object]
T = TypeVar("T")
_Namespace = dict[str, object]

_BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_file_numbers = itertools.count()

# Each snapshot's copy of its module's names, with the module's own, until that module has been imported whole.
_unfinished: list[tuple[_Namespace, _Namespace]] = []


def case_function(make: object, arguments: Mapping[str, object]) -> Function:
    """Return the function that makes a case's arguments: `make`, or else one that draws `arguments` in order."""

    def draw_arguments(rng: object) -> dict[str, object]:
        drawn = dict(arguments)
        for name, value in arguments.items():
            if callable(value) and is_drawn(value):
                drawn[name] = value(rng)
        return drawn

    if make is None:
        return draw_arguments
    if arguments or not callable(make):
        raise ValueError(
            "give a case its arguments by name, as in x=1, or else one function that makes them all"
        )
    return make


def repeated(make: Function, times: int) -> Function:
    """Return a function that yields the arguments of that many calls of `make`, which may itself yield several."""

    def draw_repeatedly(rng: object) -> Iterator[object]:
        for _ in range(times):
            yield from sets_of_arguments(make, rng)

    return draw_repeatedly


def sets_of_arguments(make: Function, rng: object) -> Iterable[object]:
    """Call the author's function for a case, which may return one set of arguments or yield several."""
    made = make(rng) if inspect.signature(make).parameters else make()
    if isinstance(made, Iterable) and not isinstance(made, Mapping):
        return made
    return [made]


def is_drawn(argument: object) -> bool:
    """Return whether an argument is a function of `rng` alone. Any other callable is itself the argument."""
    if not callable(argument):
        return False
    try:
        parameters = inspect.signature(argument).parameters.values()
    except (TypeError, ValueError):
        return False
    return [p.name for p in parameters if p.default is p.empty] == ["rng"]


def mistake_function(
    name: str, reference: Function, answer: object, given: object, result: object
) -> FunctionType:
    """Return a wrong function with the reference's parameters, made from `answer`, or from `given` and `result`.

    It is compiled from source and is no closure, so that it can be packed like any other function.
    """
    changes_reference = given is not None or result is not None
    if (answer is not None) == changes_reference:
        raise ValueError(f"the mistake {name} needs answer= alone, or else given=, result= or both")
    parameters = list(inspect.signature(reference).parameters.values())
    if any(parameter.kind not in _BY_NAME for parameter in parameters):
        raise ValueError(
            f"{reference.__name__} has / or * in its parameters: write the mistake with the decorator"
        )
    names = [parameter.name for parameter in parameters]
    scope = {"_reference": reference, "_answer": answer, "_given": given, "_result": result}
    if answer is not None:
        return _compiled(parameters, _call_source("answer", answer, names), scope)
    expression = _reference_call_source(given, names)
    if result is not None:
        expression = _call_source("result", result, names, expression)
    return _compiled(parameters, expression, scope)


def _reference_call_source(given: object, names: list[str]) -> str:
    """Return source that calls the reference with the arguments that `given` changes, if there are any."""
    arguments = ", ".join(f"{name}={name}" for name in names)
    if given is None:
        return f"_reference({arguments})"
    if isinstance(given, Mapping):
        _require_among(names, "given", list(given))
        changes = "_given"
    else:
        changes = _call_source("given", given, names)
    return f"_reference(**{{**dict({arguments}), **{changes}}})"


def _call_source(role: str, function: object, names: list[str], *positional: str) -> str:
    """Return source that calls `function` with `positional`, and with those of the arguments that it names."""
    if not callable(function):
        raise ValueError(f"{role}= takes a function, such as a lambda")
    parameters = list(inspect.signature(function).parameters.values())
    if len(parameters) < len(positional):
        raise ValueError(f"{role}= takes the right answer first, as in lambda right: -right")
    named = [p for p in parameters[len(positional) :] if p.kind in _BY_NAME]
    wanted = [p.name for p in named if p.name in names or p.default is p.empty]
    _require_among(names, role, wanted)
    keywords = [f"{name}={name}" for name in wanted]
    return f"_{role}({', '.join([*positional, *keywords])})"


def _require_among(names: list[str], role: str, wanted: list[str]) -> None:
    """Raise ValueError if the mistake's `role=` asks for an argument that is not among `names`."""
    for name in wanted:
        if name not in names:
            raise ValueError(f"{role}= names {name}, and the arguments are: {', '.join(names) or 'none'}")


def _compiled(parameters: list[Parameter], expression: str, scope: dict[str, object]) -> FunctionType:
    """Return a function with these parameters that returns `expression`, and whose source can be looked up."""
    signature = inspect.Signature([p.replace(annotation=p.empty, default=p.empty) for p in parameters])
    source = f"def wrong{signature}:\n    return {expression}\n"
    file = f"<mistake {next(_file_numbers)}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), scope)
    wrong = scope["wrong"]
    assert isinstance(wrong, FunctionType)
    # A default may be any object, so it is set here and not written into the source.
    optional = [p for p in parameters if p.default is not p.empty]
    wrong.__defaults__ = tuple(p.default for p in optional if p.kind != p.KEYWORD_ONLY)
    wrong.__kwdefaults__ = {p.name: p.default for p in optional if p.kind == p.KEYWORD_ONLY}
    return wrong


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
    """Return a new closure cell with the same value, or the cell itself if it is still empty."""
    try:
        return CellType(cell.cell_contents)
    except ValueError:  # The variable has no value yet.
        return cell
