"""Runs the reference on one set of a case's arguments, and records both as plain data: a `PlannedTrial`."""

import contextlib
import inspect
import math
import os
import re
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from grader.author.checks import Checks
from grader.author.importing import in_fresh_folder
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
from grader.author.program import console_inputs
from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.values import adapted_in, refusal
from grader.core.values.base import Keep
from grader.engine.plan import PlannedTrial, with_seeds_shifted
from grader.errors import AuthorError
from grader.judge.close import Close
from grader.judge.preview import describe
from grader.judge.printed import Output
from grader.loader.names import scan
from grader.sandbox.guest.calling import declared_names
from grader.sandbox.guest.console import ConsoleOptions
from grader.sandbox.guest.object_builder import ObjectBuilder
from grader.sandbox.guest.objects import Inspection, ObjectWatch
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.guest.recipes import Data, Recipes, container_recipes
from grader.sandbox.guest.runner import Runner
from grader.sandbox.guest.values import TooLarge, name_only, to_data
from grader.sandbox.packing import pack_for_sandbox
from grader.sandbox.protocol import REPLY_OVERHEAD, CallOptions

# The gap between the seeds of an input's repeats, so that no run of an answer has a seed of the reference's.
_SEEDS_APART = 100


def plain_arguments(
    problem: Problem, given: object, rng: np.random.Generator, checks: Checks
) -> tuple[Data, Recipes]:
    """Return the arguments that a case gave as plain data, with the recipes of those that are objects."""
    if problem.traits.makes_objects:
        raise AuthorError("a class is checked by properties, not by cases")
    bound = {}
    if problem.traits.has_parameters:
        if not isinstance(given, Mapping):
            raise AuthorError("a case must return a dict of arguments")
        function = checks.answers[problem.name]
        names = {"stdin", "args", "files"} if problem.traits.is_program else _console_names(function)
        inputs = console_inputs({name: given[name] for name in given if name in names})
        if problem.traits.is_program:
            bound = _bind(problem.name, function, {"args": [], "files": {}, **given, **inputs}, rng)
        else:
            bound = (
                _bind(problem.name, function, {n: given[n] for n in given if n not in names}, rng) | inputs
            )
    return describe_arguments(problem.local_name, bound, checks)


def _console_names(function: Callable[..., object]) -> set[str]:
    """Return which of a case's arguments are for the console in which a function is called."""
    return {"stdin", "files"} - inspect.signature(function).parameters.keys()


class TrialMaker:
    """Makes one `PlannedTrial`. It finds out how the call must be made by trying it on the reference."""

    def __init__(
        self,
        problem: Problem,
        spec: CaseSpec,
        checks: Checks,
        max_bytes: int,
        arguments: Data,
        recipes: Recipes,
    ) -> None:
        assert spec.judge
        self._problem, self._spec, self._judge, self._checks = problem, spec, spec.judge, checks
        self._function = checks.answers[problem.name]
        self._max_bytes = max_bytes
        self._arguments, self._recipes = arguments, recipes
        self._runner = Runner(checks.answers, max_bytes)
        # A public case of a variable tests only that it is set, and must not tell its value.
        self._is_secret = problem.traits.is_value and spec.public
        self._options: CallOptions = {}
        self._inspection = Inspection()
        self._left_files = False  # whether the latest call wrote into its folder
        self.returned_classes: set[str] = set()  # those of the objects that the reference returns

    def make(self) -> PlannedTrial:
        """Run the reference, and return the arguments with the result or the exception that is expected."""
        if self._problem.traits.is_program:
            return self._trial_for_program()
        self._choose_options()
        try:
            result, parts = self._result_of_reference()
        except Exception as error:
            if expected := _expected_exception(error, self._function):
                return self._expecting_exception(expected)
            raise
        trial = self._expecting_result(result, parts)
        for repeat in range(1, self._judge.repeats + 1):
            trial.repeats[repeat * _SEEDS_APART] = self._expected_with_seed(repeat * _SEEDS_APART)
        return trial

    def _expected_with_seed(self, seed: int) -> object:
        """Return what the judge expects where the reference draws other random numbers."""
        result, _ = self._call(self._runner, self._options | {"seed": seed}, shift=seed)
        return self._judge.expect(_as_data(result, self._max_bytes, _refuse_object))

    def _trial_for_program(self) -> PlannedTrial:
        exchange, _ = self._call(self._runner, {})
        expected: Any = self._judge.expect(_as_data(exchange, self._max_bytes, _refuse_object))
        # A copy that was handed in must not pass for a file that the program wrote.
        self._arguments["files"] = dict.fromkeys(expected["files"]) | self._arguments["files"]
        return self._trial(expected, [], [0])

    def _add_options(self, options: CallOptions) -> None:
        """Add options of the kind that needs the arguments' names."""
        self._options.update(options | {"names": list(self._arguments)})

    def _choose_options(self) -> None:
        """Set the options that the arguments and the judge call for."""
        name, answers = self._problem.local_name, self._checks.answers
        self._choose_console()
        objects = self._recipes | self._containers_that_change()
        if objects:
            self._options["objects"] = objects
        if around := self._judge.around(self._spec.public):
            self._options["around"] = pack_for_sandbox(around)
        if self._options or self._has_special_parameters():
            self._add_options({})
        self._inspection = inspection_of_member(name, answers, objects)
        if shared := changing_class_attributes(name, answers, lambda: self._try(self._options)):
            self._inspection["class_attributes"] = shared
        if self._inspection:
            self._add_options({"inspection": self._inspection})

    def _has_special_parameters(self) -> bool:
        """Return whether the function has `*args`, `**kwargs`, or a parameter that can only be passed by name."""
        if not self._problem.traits.has_parameters:
            return False
        parameters = inspect.signature(self._function).parameters.values()
        return any(p.kind > p.POSITIONAL_OR_KEYWORD for p in parameters)

    def _choose_console(self) -> None:
        """Take a case's `stdin` and `files` out of the function's arguments, and give them to its console."""
        if self._arguments.keys() & {"stdin", "files"}:
            names = _console_names(self._function) & self._arguments.keys()
            if inputs := {name: self._arguments.pop(name) for name in names}:
                stdin, files = inputs.get("stdin", ""), inputs.get("files", {})
                self._options["console"] = ConsoleOptions(stdin=stdin, files=files, whole=False)

    def _containers_that_change(self) -> Recipes:
        """Return the recipes of the dicts, lists and sets that the reference is meant to change."""
        containers = container_recipes(self._arguments, self._recipes)
        if not containers:
            return {}
        runner = Runner(self._checks.answers, math.inf)
        options: CallOptions = {"names": list(self._arguments), "objects": self._recipes | containers}
        with contextlib.suppress(Exception):  # The real call reports it.
            self._call(runner, options)
        if not runner.watch:
            return {}
        after = runner.watch.objects
        changed = [name for name in runner.watch.changed() if name in containers]
        return {name: containers[name] for name in changed if not self._is_slip(name, after[name])}

    def _is_slip(self, name: str, after: Any) -> bool:
        """Return whether a change to an argument looks unintended, as when a median sorts its list. That is refused."""
        only_rewrites_list = type(after) is list and len(after) == len(self._arguments[name])
        return only_rewrites_list and self._problem.name not in self._checks.procedures

    def _result_of_reference(self) -> tuple[object, list[str]]:
        """Return what the reference gives, and the names of its parts. One that returns nothing may give its output."""
        name = self._problem.name
        result, printed = self._call(self._runner, self._options)
        returns_nothing = result is None and name in self._checks.procedures and "around" not in self._options
        prints = returns_nothing and bool(printed or _calls_print(self._function))
        if exchange := self._exchange_of_reference(returns_nothing, prints):
            return exchange, []
        if prints:
            self._add_options({"prints": True})
            return self._call(self._runner, self._options)[0], ["the printed text"]
        parts = self._checks.parts.get(name, [name])
        return result, parts if all(parts) else []

    def _exchange_of_reference(self, returns_nothing: bool, prints: bool) -> object:
        """Return all that the reference does in a console, if that is what must be judged, or else None.

        It is, where a function writes files that count, or prints its answer after reading input.
        """
        given = self._options.get("console")
        is_suitable = type(self._judge) is Close or isinstance(self._judge, Output)
        if not (is_suitable and (given or self._left_files)) or self._watch.changed():
            return None
        console = ConsoleOptions(stdin="", files={}, whole=True)
        if given:
            console = given | {"whole": True}
        options = self._options | {"names": list(self._arguments), "console": console}
        judge = self._judge if isinstance(self._judge, Output) else Output()
        exchange: Any = judge.expect(self._call(self._runner, options)[0])
        if not returns_nothing:
            exchange["files"] = self._named_by_arguments(exchange["files"])
        if not (exchange["files"] or (prints and given)):
            return None
        console["files"] = dict.fromkeys(exchange["files"]) | console["files"]
        self._options = options
        return exchange if prints else exchange | {"screen": None}

    def _named_by_arguments(self, files: Data) -> Data:
        """Return the files whose paths the function was given. One that returns a value may keep others for itself."""
        named = {os.path.normpath(value) for value in self._arguments.values() if type(value) is str}
        return {path: text for path, text in files.items() if path in named}

    def _expecting_exception(self, exception: str) -> PlannedTrial:
        """Return the trial that expects this exception, with the checks on any objects in the call."""
        self._options["catch"] = exception
        trial = self._trial(exception, [], [0])
        if any(subjects(self._watch, None)):
            plan_state_check(self._problem, self._judge, trial, self._checks, self._try)
        return trial

    def _expecting_result(self, result: object, parts: list[str]) -> PlannedTrial:
        """Return the input that expects this result of the reference, with the checks on any objects in the call."""
        if self._is_secret:
            value = _as_data(result, self._max_bytes, name_only)
            return self._trial_for_value(value, parts)
        with contextlib.suppress(wire.WireError, RecursionError):
            self.returned_classes = classes_in(
                ObjectBuilder(self._checks.answers).describe_all({"": result})[1]
            )
        watch = self._watch
        has_objects = "class_attributes" in self._inspection or any(subjects(watch, result))
        shown = self._shown_paths(watch, result)
        if has_objects:
            watch.public = self._inspection["public"] = public_names(watch, result)
            self._add_options({"inspection": self._inspection})
        if shown != [""] or watch.holds_objects(result):
            result = watch.result(result, shown)
            self._add_options({"shown": shown})
        value = _as_data(result, self._max_bytes, _refuse_object)
        trial = self._trial_for_value(value, _part_names(shown, parts))
        if len(shown) > 1 and shown[0] == "":
            trial.returned_parts = parts
        if has_objects:
            plan_state_check(self._problem, self._judge, trial, self._checks, self._try)
            if shown == [CLASS_OF_RESULT] and not trial.state:
                _refuse(f"a {value}, of which nothing can be seen: check it with a property")
        return trial

    def _shown_paths(self, watch: ObjectWatch, result: object) -> list[str]:
        """Return what is judged: "" for what is returned, and the attributes of the objects that change."""
        may_learn = self._problem.traits.is_value or any(map(holds_data, self._arguments.values()))
        return shown_paths(watch, result, self._problem.name in self._checks.procedures, may_learn)

    def _trial_for_value(self, value: object, parts: list[str]) -> PlannedTrial:
        """Return the trial that expects this value. Where labels matter, its options ask the sandbox to keep them."""
        # A Series may stand for a dict, so labels are kept. The type of a secret value is secret too.
        if self._is_secret or type(value) is dict or list(adapted_in(value)):
            self._options["types"] = int(Keep.LABELS)
        return self._trial(self._judge.expect(value), parts, self._judge.runs(value))

    def _trial(self, expected: object, parts: list[str], runs: list[int]) -> PlannedTrial:
        return PlannedTrial(
            self._arguments, expected, parts, runs, self._max_bytes, {}, self._spec.time_factor, self._options
        )

    @property
    def _watch(self) -> ObjectWatch:
        """The objects of the latest call."""
        return self._runner.watch or ObjectWatch(self._checks.answers, {}, {})

    def _try(self, options: CallOptions) -> tuple[ObjectWatch, bytes]:
        """Call the reference with other options, and return its objects and its result or exception, encoded."""
        defaults: CallOptions = {"names": list(self._arguments), "inspection": {}}
        try:
            result, _ = self._call(self._runner, defaults | options)
            outcome = to_data(result, self._max_bytes, keep=Keep.LABELS)
        except Exception as error:
            outcome = wire.Opaque(type(error).__name__)
        return self._watch, wire.encode(outcome)

    def _call(self, runner: Runner, options: CallOptions, shift: int = 0) -> tuple[object, str]:
        """Call the reference as the sandbox calls an answer, and return its result and the start of its output.

        `shift` is added to the seed of its `rng`.
        """
        request = {
            "target": self._problem.name,
            "arguments": with_seeds_shifted(self._arguments, shift),
            "read": self._problem.traits.is_value,
            **options,
        }
        if "console" in self._options:  # Every kind of call needs the input.
            request = {"console": self._options["console"], "names": list(self._arguments)} | request
        seed = options.get("seed", 0)
        printed = Printed(math.inf, kept=100)
        with (
            np.errstate(all="ignore"),
            repeatably(seed),
            in_fresh_folder(),
            contextlib.redirect_stdout(printed),
        ):
            # Encoding makes a copy, which the reference may change as it likes.
            result = runner.call(wire.decode(bytearray(wire.encode(request)), []))
            self._left_files = not all(entry.is_symlink() for entry in list(os.scandir()))
            return result, printed.text


def _bind(
    name: str, function: Callable[..., object], given: Mapping[str, object], rng: np.random.Generator
) -> dict[str, object]:
    """Return every argument of the function in order, with its defaults, and with a seed for its `rng`."""
    signature, rest = inspect.signature(function), dict(given)
    if "rng" in signature.parameters:
        rest["rng"] = wire.Seed(int(rng.integers(1 << 62)))
    if name.endswith(".__init__"):  # Its `self` is made when it is called.
        rest.setdefault(next(iter(signature.parameters)), None)
    bound = {}
    for key, parameter in zip(declared_names(signature), signature.parameters.values()):
        bound[key] = _take_argument(parameter, rest)
    faults = [f"{name} has no parameter {key}" for key in rest]
    faults += [f"the case gives no value for {key}" for key in bound if bound[key] is signature.empty]
    if faults:
        raise AuthorError(f"{faults[0]}. The parameters of {name} are: {', '.join(bound) or 'none'}")
    return bound


def _take_argument(parameter: inspect.Parameter, rest: dict[str, Any]) -> object:
    """Remove a parameter's value from `rest`, and return it or the default. `**kwargs` takes all that is left."""
    if parameter.kind is parameter.VAR_POSITIONAL:
        return tuple(rest.pop(parameter.name, ()))
    if parameter.kind is parameter.VAR_KEYWORD:
        named = dict(rest.pop(parameter.name, {}))
        return named | {key: rest.pop(key) for key in list(rest)}
    return rest.pop(parameter.name, parameter.default)


def _calls_print(function: Callable[..., object]) -> bool:
    """Return whether the function calls `print`, so that printing nothing for some input is its answer."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and "print" in scan(code).mentions


def _part_names(shown: list[str], returned_parts: list[str]) -> list[str]:
    """Return what messages call each part of what is judged."""
    if shown == [""]:
        return returned_parts
    return [path if path[:1].isidentifier() else f"the result{path}" for path in shown]


def _expected_exception(error: Exception, function: Callable[..., object]) -> str | None:
    """Return the exception's name if the reference raises it itself, or its docstring names it.

    Any other exception is a mistake of the author's, for which this returns None.
    """
    original = inspect.unwrap(function)
    if not inspect.isroutine(original) or isinstance(error, NotImplementedError):
        return None
    last = traceback.extract_tb(error.__traceback__)[-1]
    if last.filename == inspect.getfile(original) and re.search(r"\braise\b", last.line or ""):
        return type(error).__name__
    documented = re.findall(r"\w+", function.__doc__ or "")
    for kind in type(error).__mro__:
        if kind not in (Exception, BaseException, object) and kind.__name__ in documented:
            return kind.__name__
    return None


def _as_data(result: object, max_bytes: int, convert_other: Callable[[object], object]) -> object:
    """Return the reference's result as plain data. Raise AuthorError if it is too large or cannot be sent.

    `convert_other` gets each part of it that is not data.
    """
    try:
        value = to_data(result, max_bytes, convert_other, keep=Keep.LABELS, refuse=_refuse)
        if wire.decoded_size(wire.encode(value)) > max_bytes + REPLY_OVERHEAD:
            raise TooLarge(describe(value))
    except TooLarge as error:
        raise AuthorError(
            f"the reference returns {error}, which is past the size limit. "
            f"Make it smaller, or raise result_mb under limits, which is {max_bytes / MEGABYTE:g}"
        ) from None
    return value


def _refuse_object(value: object) -> NoReturn:
    _refuse(refusal(value) or f"a {type(value).__name__}, which is not data: check it with a property")


def _refuse(description: str) -> NoReturn:
    raise AuthorError(f"the reference returns {description}")
