"""Turns one set of a case's arguments into plain data, with what the reference makes of them."""

import contextlib
import copy
import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from grader.author.checks import Checks
from grader.author.constructions import built_with
from grader.author.problem import CaseSpec, Problem
from grader.author.workspace import in_fresh_folder
from grader.core import wire
from grader.core.errors import AuthorError
from grader.core.limits import MEGABYTE
from grader.core.values import Adapter, adapted_in, refusal
from grader.core.values.base import Keep
from grader.engine.plan import CaseInput
from grader.judge.preview import describe
from grader.sandbox.guest.objects import DESIGN, RETURNS_SELF, ObjectWatch, Workshop, dict_recipes
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.runner import REPLY_OVERHEAD, Runner
from grader.sandbox.guest.values import TooLarge, name_only, to_data
from grader.sandbox.loader.names import scan
from grader.sandbox.packing import pack, pack_for_sandbox


def make_trial(
    problem: Problem,
    spec: CaseSpec,
    given: Any,
    rng: np.random.Generator,
    checks: Checks,
    most_bytes: int,
    returned: set[str],
) -> CaseInput:
    """Adds to `returned` the names in the recipes of any objects that the reference returns."""
    judge, traits = spec.judge, problem.traits
    assert judge
    if traits.makes_objects:
        raise AuthorError("a class is checked by properties, not by cases")
    function, is_unseen = checks.answers[problem.name], traits.is_value and spec.public
    bound = _bind(problem.name, function, given, rng) if traits.has_parameters else {}
    arguments, objects = _taken_apart(problem.name, bound, checks)
    objects |= _dicts_it_changes(problem.name, arguments, objects, checks)
    options: dict[str, Any] = {"objects": objects} if objects else {}
    if around := judge.around(spec.public):
        options["around"] = pack_for_sandbox(around)
    if options:
        options["names"] = list(arguments)
    runner, parts = Runner(checks.answers, most_bytes), checks.parts.get(problem.name, [problem.name])
    parts = parts if all(parts) else []
    request = {"target": problem.name, "arguments": list(arguments.values()), "read": traits.is_value}
    try:
        result, printed = _call(runner, request | options)
        if (
            result is None
            and not around
            and (printed or _has_print(function))
            and problem.name in checks.procedures
        ):
            options |= {"prints": True, "names": list(arguments)}
            result, parts = _call(runner, request | options)[0], ["the printed text"]
    except Exception as error:
        if not (expected := _expected_exception(error, function)):
            raise
        options["catch"] = expected
        return CaseInput(arguments, expected, [], [0], most_bytes, {}, spec.time_factor, options)
    if not is_unseen:
        with contextlib.suppress(wire.WireError):
            returned |= texts_in(Workshop(checks.answers).take_all_apart({"": result})[1])
    watch = runner.watch or ObjectWatch(Workshop(checks.answers), {}, {})
    may_learn = traits.is_value or any(map(_holds_data, arguments.values()))
    shown = _shown(watch, result, problem.name in checks.procedures, may_learn)
    if not is_unseen and (shown != [""] or watch.holds_objects(result)):
        result, options["shown"], options["names"] = watch.result(result, shown), shown, list(arguments)
        parts = parts if shown == [""] else [p if p[:1].isidentifier() else f"the result{p}" for p in shown]
    value = _as_data(result, most_bytes, name_only if is_unseen else _not_data)
    # A Series may stand for a dict. The type of a secret value is secret too.
    if is_unseen or type(value) is dict or list(adapted_in(value)):
        options["types"] = int(Keep.LABELS)
    return CaseInput(
        arguments, judge.expect(value), parts, judge.runs(value), most_bytes, {}, spec.time_factor, options
    )


def _call(runner: Runner, request: dict[str, Any]) -> tuple[Any, str]:
    """Call the reference as the sandbox calls an answer, and return its result and the start of what it printed."""
    printed = Printed(math.inf, kept=100)
    with np.errstate(all="ignore"), repeatably(), in_fresh_folder(), contextlib.redirect_stdout(printed):
        return runner.call(wire.decode(bytearray(wire.encode(request)), [])), printed.text


def _has_print(function: Any) -> bool:
    """Return whether the function calls `print`, so that printing nothing for some input is its answer."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and "print" in scan(code).mentions


def as_argument(value: Any) -> Any:
    return pack(value, secret=False) if callable(value) else value


def texts_in(recipe: Any) -> set[str]:
    items = recipe.values() if type(recipe) is dict else recipe if type(recipe) is list else ()
    return {recipe} if type(recipe) is str else {text for item in items for text in texts_in(item)}


def _bind(name: str, function: Any, given: Any, rng: np.random.Generator) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise AuthorError("a case must return a dict of arguments")
    signature = inspect.signature(function)
    if any(p.kind > p.POSITIONAL_OR_KEYWORD for p in signature.parameters.values()):
        raise AuthorError(f"a case passes its arguments by position: take * out of {name}, or use a property")
    if "rng" in signature.parameters:
        given = {**given, "rng": wire.Seed(int(rng.integers(1 << 62)))}
    if name.endswith(".__init__"):
        given = {next(iter(signature.parameters)): None, **given}
    bound = signature.bind(**given)
    bound.apply_defaults()
    return dict(bound.arguments)


def _taken_apart(
    problem: str, bound: dict[str, Any], checks: Checks
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments as plain data, and the recipes of those that are objects."""

    def convert(value: Any) -> Any:
        is_generator = isinstance(
            value, np.random.Generator
        )  # kept by an object, or given to its constructor
        return wire.Seed(int(copy.deepcopy(value).integers(1 << 62))) if is_generator else as_argument(value)

    name = "one of them"
    try:
        data, recipes = Workshop(checks.answers, convert, built_with).take_all_apart(bound)
        for name in data:
            data[name] = wire.decode(wire.encode(data[name]))
    except wire.WireError as error:
        raise AuthorError(
            f"the argument {name} cannot be sent to a student's code. It holds {error}"
        ) from None
    (owner, _, method), first = problem.partition("."), next(iter(data), "")
    if method == "__init__":
        data[first], recipes[first] = {}, {"class": owner, "is_new": True}
    elif method and first == "self" and first not in recipes:
        raise AuthorError(
            f"self must be an object that the reference built, as in self=reference.{owner}(...)"
        )
    return data, wire.decode(wire.encode(recipes))


def _dicts_it_changes(
    problem: str, arguments: dict[str, Any], objects: dict[str, Any], checks: Checks
) -> dict[str, Any]:
    """The recipes of the dicts in which the reference keeps state, as an optimiser does its velocity."""
    if not (dicts := dict_recipes(arguments, objects)):
        return {}
    runner, values = Runner(checks.answers, math.inf), list(arguments.values())
    request = {"target": problem, "arguments": values, "names": list(arguments), "objects": objects | dicts}
    with contextlib.suppress(Exception):  # the real run reports it
        _call(runner, request)
    changed = runner.watch.changed() if runner.watch else []
    return {name: recipe for name, recipe in dicts.items() if name in changed}


def _holds_data(argument: Any) -> bool:
    """Whether it is more than a size or a setting."""
    items = (
        argument.values() if type(argument) is dict else argument if type(argument) in (list, tuple) else ()
    )
    return isinstance(argument, np.ndarray | Adapter) or any(map(_holds_data, items))


def _shown(watch: ObjectWatch, result: Any, returns_nothing: bool, may_learn: bool) -> list[str]:
    """What is judged: "" for what is returned, and the attributes of each object that the reference changes."""
    is_ignored = returns_nothing and result is None
    is_self = watch.result(result, [RETURNS_SELF]) if watch.objects else False
    changed = watch.changed(even_by_adding=True) or (list(watch.objects) if is_ignored or is_self else [])
    paths = [path for name in changed for path in watch.public(name, watch.objects[name])]
    if is_self or (paths and is_ignored):
        return paths + [RETURNS_SELF] * is_self
    if watch.design(result) and not watch.is_own(result):  # with no data, its weights are only random
        return [DESIGN, *(watch.public("", result) if may_learn else []), *paths]
    # A dataclass that holds only its fields is data, for which a dict will do.
    is_record = is_dataclass(result) and {*getattr(result, "__dict__", ())} <= {
        f.name for f in fields(result)
    }
    return [*([""] if is_record else watch.public("", result) or [""]), *paths]


def _expected_exception(error: Exception, function: Any) -> str | None:
    """One that the reference raises itself, or that its docstring names. Any other is a slip of the author's."""
    last, home = traceback.extract_tb(error.__traceback__)[-1], inspect.unwrap(function)
    if not inspect.isroutine(home) or isinstance(error, NotImplementedError):
        return None
    if last.filename == home.__code__.co_filename and re.search(r"\braise\b", last.line or ""):  # type: ignore[union-attr]
        return type(error).__name__
    named = re.findall(r"\w+", function.__doc__ or "")
    return next((kind.__name__ for kind in type(error).__mro__[:-3] if kind.__name__ in named), None)


def _as_data(result: Any, most_bytes: int, other: Callable[[Any], Any]) -> Any:
    mend = f"Make it smaller, or raise result_mb under limits, which is {most_bytes / MEGABYTE:g}"
    try:
        value = to_data(result, most_bytes, other, keep=Keep.LABELS, refuse=_refuse)
        if wire.decoded_size(wire.encode(value)) > most_bytes + REPLY_OVERHEAD:
            raise TooLarge(describe(value))
    except TooLarge as error:
        raise AuthorError(f"the reference returns {error}, which is past the size limit. {mend}") from None
    return value


def _not_data(value: Any) -> Any:
    _refuse(refusal(value) or f"a {type(value).__name__}, which is not data: check it with a property")


def _refuse(description: str) -> Any:
    raise AuthorError(f"the reference returns {description}")
