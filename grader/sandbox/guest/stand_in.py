"""Holds both ends of a stand-in: a student's code calls it, and the reference answers in a process of its own."""

import _thread
import builtins
import contextlib
import inspect
import io
import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import numpy as np

from grader.core import wire
from grader.core.values import adapter_for
from grader.core.values.base import Keep
from grader.sandbox.guest import pytorch
from grader.sandbox.guest.attributes import get_class_attributes, set_class_attributes
from grader.sandbox.guest.calling import Function, call_as_declared, declared_names, signature_with
from grader.sandbox.guest.console import Exchange, record, replay, unread_input
from grader.sandbox.guest.object_builder import ObjectBuilder, kept_arguments
from grader.sandbox.guest.objects import ObjectWatch, shared_paths
from grader.sandbox.guest.randomness import GlobalStates, global_states, set_global_states
from grader.sandbox.guest.recipes import (
    CONTAINERS,
    Data,
    Recipes,
    State,
    container_recipes,
    new_object_recipe,
)
from grader.sandbox.guest.values import NOT_IMPLEMENTED, TooLarge, to_data
from grader.sandbox.protocol import Channel

_RECIPE = "<recipe>"  # the key that tells an object from a dict
_UNSENT = wire.Opaque("a value that cannot be sent")
_asking = _thread.allocate_lock()
Generators = dict[str, np.random.Generator]  # those among a call's arguments, by position


class Surroundings(TypedDict):
    """What a call may use and change besides its arguments. It travels to the reference and back.

    The reference then draws the numbers that a right answer would have drawn, and the student's code goes on from there.
    """

    global_generators: GlobalStates
    generators: dict[str, str]  # the state of each, as JSON
    class_attributes: State
    stdin: str | None  # what is left to read, if the call is made in a console


def _surroundings(generators: Generators, class_attributes: State) -> Surroundings:
    states = {position: json.dumps(rng.bit_generator.state) for position, rng in generators.items()}
    return Surroundings(
        global_generators=global_states(),
        generators=states,
        class_attributes=class_attributes,
        stdin=unread_input(),
    )


def _take_on(surroundings: Surroundings, generators: Generators) -> None:
    """Put the global generators, and these, into the states that the other process has sent."""
    set_global_states(surroundings["global_generators"])
    for position, generator in generators.items():
        generator.bit_generator.state = json.loads(surroundings["generators"][position])


@dataclass
class StandIn:
    """The student's end of the stand-in for one problem."""

    channel: Channel
    name: str
    parameters: list[str]
    max_bytes: int
    classes: Callable[[], State]  # the student's own, as they now are

    def value(self) -> object:
        """Return the reference's value of a variable, or None if it could not be had."""
        answer = self._ask([_surroundings({}, {}) | {"stdin": None}])
        if "value" not in answer:
            return None
        (result, _objects), _states, _printed = answer["value"]
        return self._rebuilt(result)

    def function(self, own: Any) -> Function:
        """Return the function that takes the place of `own`, the student's version. It accepts the same keywords."""
        try:
            signature = inspect.signature(own)
        except (TypeError, ValueError):
            signature = signature_with(self.parameters)
        count = len(self.parameters)
        extras = list(signature.parameters.values())[count:]
        has_stars = any(name.startswith("*") for name in self.parameters)

        def stand_in(*arguments: object, **keywords: object) -> object:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            values = list(bound.arguments.values()) if has_stars else [*bound.args, *bound.kwargs.values()]
            # An option of the student's own asks for something that the reference does not do.
            if any(value is not extra.default for value, extra in zip(values[count:], extras)):
                return own(*arguments, **keywords)
            try:
                result = self._call(values[:count])
            except wire.WireError:
                return own(*arguments, **keywords)
            # What the reference yields arrives as a list.
            if type(result) is list and (inspect.isgeneratorfunction(own) or self.name.endswith(".__iter__")):
                return iter(result)
            return result

        return stand_in

    def _call(self, values: list[object]) -> object:
        """Have the reference make this call, and bring about here what it did to objects, generators and graphs."""
        named = {str(position): value for position, value in enumerate(values)}
        generators = {
            position: value
            for position, value in named.items()
            if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64
        }
        named |= dict.fromkeys(generators)  # only their states are sent
        before = _surroundings(generators, get_class_attributes(self.classes(), shared_paths))
        arguments = self._describe(named)
        after: list[Surroundings] = []  # a gradient repeats the call later, and only the first call counts

        def ask(arguments: list[object]) -> Any:
            if "value" not in (answer := self._ask([before, *arguments])):
                raise self._error(answer.get("exception") or "ValueError")
            result, surroundings, shown = answer["value"]
            if type(shown) is str:
                print(shown, end="")
            else:
                replay(shown)
                result, exception = shown["returned"]
                if exception:
                    raise self._error(exception)
            after.append(surroundings)
            return result

        if pytorch.loaded():
            result, (data, recipes) = pytorch.ask_in_graph(list(named.values()), arguments, ask)
        else:
            result, (data, recipes) = ask(arguments)
        _take_on(after[0], generators)
        builder = ObjectBuilder(self.classes())
        for position, recipe in recipes.items():
            builder.fill(named[position], data[position], recipe)
        if type(result) is str:  # the reference returned one of its arguments, such as `self`
            result = named[result]
        else:
            result = self._rebuilt(result)
        # This comes last, since rebuilding the result runs the student's constructors.
        set_class_attributes(self.classes(), after[0]["class_attributes"])
        return result

    def _error(self, name: str) -> BaseException:
        """Return an exception of the built-in class that the reference raised."""
        kind = getattr(builtins, name)
        error: BaseException = kind.__new__(
            kind, f"{self.name} was called with arguments that it does not take"
        )
        return error

    def _describe(self, named: Data) -> list[object]:
        """Return the arguments as data, each object with its recipe. Raise WireError if one cannot be sent."""
        builder = ObjectBuilder(self.classes(), self._sendable)
        if self.name.endswith(".__init__"):  # `self` is still empty
            data, recipes = builder.describe_all(named | {"0": None})
            data["0"], recipes["0"] = {}, new_object_recipe(self.name.split(".")[-2])
        else:
            data, recipes = builder.describe_all(named)
        if any(value is _UNSENT for value in data.values()):
            raise wire.WireError(_UNSENT.description)
        for position, recipe in recipes.items():
            data[position] = {_RECIPE: recipe, "data": data[position]}
        return list(data.values())

    def _rebuilt(self, result: Any) -> object:
        return _as_students_have_it(ObjectBuilder(self.classes()).build_all(*result)[""])

    def _ask(self, arguments: list[object]) -> Data:
        """Send these arguments to the judge for the reference, wait, and return the answer. Threads take turns."""
        question = wire.encode({"ask": self.name, "arguments": arguments})
        with _asking:
            self.channel.send(question)
            answer: Data = wire.decode(self.channel.receive(), [])
        return answer

    def _sendable(self, value: object) -> object:
        """Return an argument as data, or `_UNSENT`. An iterable becomes a list, and a generator a seed."""

        def other(value: Any) -> object:
            """Return a generator as a seed and an iterable as a list. Raise WireError for a function."""
            if isinstance(value, np.random.Generator):
                return wire.Seed(int(value.integers(1 << 62)))
            if callable(value):
                raise wire.WireError("a function cannot be sent")
            return [to_data(item, self.max_bytes, other, keep=Keep.TYPES) for item in value]

        try:
            return to_data(value, self.max_bytes, other, keep=Keep.TYPES)
        except (wire.WireError, TypeError, TooLarge):
            return _UNSENT


def answer_for_student(
    function: Function, arguments: list[Any], forms: list[str], answers: State
) -> tuple[object, Surroundings, str | Exchange]:
    """Make a student's call on the reference's function, in the reference's process. Nothing that they sent is run.

    The first of `arguments` is the student's `Surroundings`. Return the answer, the new ones, and what was printed.
    For a call in a console, the last is the whole exchange, which holds the answer.
    """
    surroundings, *arguments = arguments
    generators = {position: np.random.default_rng(0) for position in surroundings["generators"]}
    _take_on(surroundings, generators)
    # Only plain values are replaced, and only what was replaced is sent back, so nothing else can be read this way.
    classes, sent = ObjectBuilder(answers).classes, surroundings["class_attributes"]
    paths = list(get_class_attributes(classes, sent))
    set_class_attributes(classes, {path: sent[path] for path in paths})
    call = partial(_answer, function, arguments, forms, answers, generators)
    shown: str | Exchange
    if surroundings["stdin"] is None:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            answer, shown = call(), printed.getvalue()
    else:
        answer, shown = None, record(call, surroundings["stdin"])
    return answer, _surroundings(generators, get_class_attributes(classes, paths)), shown


def _answer(
    function: Function, arguments: list[Any], forms: list[str], answers: State, generators: Generators
) -> object:
    """Return the result as data, or the position of the argument that it is; and what became of the objects."""
    tracing = {}
    if arguments and type(arguments[-1]) is dict and pytorch.WEIGHTS_KEY in arguments[-1]:
        tracing = arguments.pop()
    data, recipes = _read_arguments(arguments, forms, generators)
    recipes |= container_recipes(data, recipes)
    watch = ObjectWatch(answers, data, recipes)

    def call(*values: object) -> object:
        value = _call_in_order(function, values)
        for position, made in watch.objects.items():
            if made is value:
                return position
        return ObjectBuilder(answers, built_with=kept_arguments).describe_all({"": value})

    values = list(watch.arguments.values())
    if not tracing:
        return call(*values), _describe_changes(watch, recipes, answers)
    result, gradients = pytorch.with_gradients(call, values, tracing[pytorch.WEIGHTS_KEY])
    return (result, _describe_changes(watch, recipes, answers)), gradients


def _call_in_order(function: Function, values: tuple[object, ...]) -> object:
    """Call the reference with one value for each of its parameters, even those that take none by position."""
    if values:
        names = declared_names(inspect.signature(function))
        if len(names) == len(values):
            return call_as_declared(function, dict(zip(names, values)))
    return function(*values)


def _read_arguments(
    arguments: list[object], forms: list[str], generators: Generators
) -> tuple[Data, Recipes]:
    """Return a stand-in's arguments, and the recipes of those that are objects, by position."""
    data: Data = {}
    recipes: Recipes = {}
    for index, (argument, form) in enumerate(zip(arguments, forms)):
        position = str(index)
        if position in generators:
            data[position] = generators[position]
        elif type(argument) is dict and _RECIPE in argument:
            data[position], recipes[position] = argument["data"], argument[_RECIPE]
        else:
            data[position] = _conform(argument, form)
    return data, recipes


def _describe_changes(watch: ObjectWatch, recipes: Recipes, answers: State) -> tuple[Data, Recipes]:
    """Return the data and recipes of the objects that the call may have changed."""
    changed, sent = watch.changed(even_by_adding=True), {}
    for position, made in watch.objects.items():
        # An optimizer changes with its model, and a private attribute changes, though nothing public shows it.
        is_unseen = recipes[position].get("private") or recipes[position].get("is_new")
        if position in changed or is_unseen or (changed and type(made) not in CONTAINERS):
            sent[position] = made
    data, new_recipes = ObjectBuilder(answers).describe_all(sent)
    return data, new_recipes | container_recipes(sent, new_recipes)


def _conform(argument: Any, form: str) -> object:
    """Return what a student passed to a stand-in, in the form that the reference is promised."""
    if not form:  # only properties check that problem, so nothing is promised
        return argument
    if adapter_for(type(argument)) and form in ("int array", "float array", "list", "tuple"):
        argument = to_data(argument, sys.maxsize)
    if form == "Tensor":
        return pytorch.as_tensor(argument)
    if form == "rng":
        return np.random.default_rng(argument.number)
    if form.startswith("rows of "):
        return [_conform(row, form.removeprefix("rows of ")) for row in argument]
    if form in ("int array", "float array"):
        return _as_array(argument, wants_integers=form == "int array")
    return _as_builtin(argument, form)


def _as_array(argument: object, wants_integers: bool) -> np.ndarray:
    """Return the argument as an array of floats, or of integers if those are wanted and every entry is whole."""
    array = np.asarray(argument, float)
    if wants_integers and (array % 1 == 0).all():
        return array.astype(np.int64)
    return array


def _as_builtin(argument: Any, form: str) -> object:
    """Return the argument in Python's own types: an array as a list, and an int or a tuple if `form` says so."""
    if isinstance(argument, np.ndarray) and form != "OtherArray":
        argument = argument.tolist()
    if form == "int" and isinstance(argument, float) and argument.is_integer():
        return int(argument)
    if form == "tuple":
        return tuple(argument)
    return argument


def _as_students_have_it(value: object) -> object:
    """Return the reference's result in the type that a student's own version would most likely give."""
    if type(value) is wire.Opaque and value == NOT_IMPLEMENTED:
        return NotImplemented
    if type(value) is float:
        return np.float64(value)
    if type(value) is tuple:
        return tuple(map(_as_students_have_it, value))
    if type(value) is dict and all(type(count) is int for count in value.values()):
        return Counter(value)
    return value
