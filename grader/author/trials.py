"""Turns one set of a case's arguments into plain data, with what the reference makes of them."""

import contextlib
import inspect
import math
import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from grader.author.checks import Checks
from grader.author.objects.arguments import classes_in, describe_arguments
from grader.author.objects.results import (
    CLASS_OF_RESULT,
    changing_class_attributes,
    holds_data,
    inspection_of_member,
    shown_paths,
)
from grader.author.objects.state import plan_state_check, public_names, subjects
from grader.author.problem import CaseSpec, Problem
from grader.author.workspace import in_fresh_folder
from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.values import adapted_in, refusal
from grader.core.values.base import Keep
from grader.engine.plan import CaseInput
from grader.errors import AuthorError
from grader.judge.preview import describe
from grader.loader.names import scan
from grader.sandbox.guest.object_builder import ObjectBuilder
from grader.sandbox.guest.objects import ObjectWatch
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.recipes import dict_recipes
from grader.sandbox.guest.runner import Runner
from grader.sandbox.guest.values import TooLarge, name_only, to_data
from grader.sandbox.packing import pack_for_sandbox
from grader.sandbox.protocol import REPLY_OVERHEAD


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
    arguments, objects = describe_arguments(problem.name, bound, checks)
    objects |= _dicts_it_changes(problem.name, arguments, objects, checks)
    options: dict[str, Any] = {"objects": objects} if objects else {}
    if around := judge.around(spec.public):
        options["around"] = pack_for_sandbox(around)
    if options:
        options["names"] = list(arguments)
    runner, parts = Runner(checks.answers, most_bytes), checks.parts.get(problem.name, [problem.name])
    parts = parts if all(parts) else []
    request = {"target": problem.name, "arguments": list(arguments.values()), "read": traits.is_value}

    def run(options: dict[str, Any]) -> tuple[ObjectWatch, bytes]:
        """Call the reference, and return its objects and its result or exception, encoded."""
        extra = {"names": list(arguments), "inspection": {}}
        try:
            outcome = to_data(_call(runner, request | extra | options)[0], most_bytes, keep=Keep.LABELS)
        except Exception as error:
            outcome = wire.Opaque(type(error).__name__)
        return runner.watch or ObjectWatch(checks.answers, {}, {}), wire.encode(outcome)

    inspection = inspection_of_member(problem.name, checks.answers, objects)
    if shared := changing_class_attributes(problem.name, checks.answers, lambda: run(options)):
        inspection["class_attributes"] = shared
    if inspection:
        options |= {"inspection": inspection, "names": list(arguments)}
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
        trial = CaseInput(arguments, expected, [], [0], most_bytes, {}, spec.time_factor, options)
        if runner.watch and any(subjects(runner.watch, None)):
            plan_state_check(problem, judge, trial, checks, run)
        return trial
    if not is_unseen:
        with contextlib.suppress(wire.WireError, RecursionError):
            returned |= classes_in(ObjectBuilder(checks.answers).describe_all({"": result})[1])
    watch = runner.watch or ObjectWatch(checks.answers, {}, {})
    has_objects = bool(shared) or any(subjects(watch, result))
    may_learn = traits.is_value or any(map(holds_data, arguments.values()))
    shown = shown_paths(watch, result, problem.name in checks.procedures, may_learn)
    if has_objects and not is_unseen:
        watch.public = inspection["public"] = public_names(watch, result)
        options |= {"inspection": inspection, "names": list(arguments)}
    returned_parts = parts if shown[:1] == [""] and len(shown) > 1 and not is_unseen else []
    if not is_unseen and (shown != [""] or watch.holds_objects(result)):
        result, options["shown"], options["names"] = watch.result(result, shown), shown, list(arguments)
        parts = parts if shown == [""] else [p if p[:1].isidentifier() else f"the result{p}" for p in shown]
    value = _as_data(result, most_bytes, name_only if is_unseen else _not_data)
    # A Series may stand for a dict. The type of a secret value is secret too.
    if is_unseen or type(value) is dict or list(adapted_in(value)):
        options["types"] = int(Keep.LABELS)
    trial = CaseInput(
        arguments, judge.expect(value), parts, judge.runs(value), most_bytes, {}, spec.time_factor, options
    )
    trial.returned_parts = returned_parts
    if has_objects and not is_unseen:
        plan_state_check(problem, judge, trial, checks, run)
        if shown == [CLASS_OF_RESULT] and not trial.state:
            _refuse(f"a {value}, of which nothing can be seen: check it with a property")
    return trial


def _call(runner: Runner, request: dict[str, Any]) -> tuple[Any, str]:
    """Call the reference as the sandbox calls an answer, and return its result and the start of what it printed."""
    printed = Printed(math.inf, kept=100)
    with (
        np.errstate(all="ignore"),
        repeatably(request.get("seed", 0)),
        in_fresh_folder(),
        contextlib.redirect_stdout(printed),
    ):
        return runner.call(wire.decode(bytearray(wire.encode(request)), [])), printed.text


def _has_print(function: Any) -> bool:
    """Return whether the function calls `print`, so that printing nothing for some input is its answer."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and "print" in scan(code).mentions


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
