"""Both ends of a stand-in: a student's code calls it, and the reference answers in a process of its own."""

import _thread
import builtins
import inspect
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import adapter_for
from grader.core.values.base import Keep
from grader.sandbox.channel import Channel
from grader.sandbox.guest import autograd, pytorch
from grader.sandbox.guest.object_builder import ObjectBuilder, kept_arguments
from grader.sandbox.guest.objects import ObjectWatch
from grader.sandbox.guest.random_states import RandomStates, adopt_states, states_of
from grader.sandbox.guest.recipes import Data, dict_recipes, new_object_recipe
from grader.sandbox.guest.values import NOT_IMPLEMENTED, TooLarge, to_data

_RECIPE = "<recipe>"  # the key that tells an object from a dict
_UNSENT = wire.Opaque("a value that cannot be sent")
_asking = _thread.allocate_lock()


@dataclass
class StandIn:
    """The student's end, for one problem."""

    channel: Channel
    name: str
    parameters: list[str]
    max_bytes: int
    classes: Callable[[], dict[str, Any]]  # the student's own, as they now are

    def value(self) -> Any:
        answer = self._ask([RandomStates([]).data])
        return self._rebuilt(answer["value"][0][0]) if "value" in answer else None

    def function(self, own: Any) -> Any:
        """It takes the keywords of the student's own version."""
        try:
            signature = inspect.signature(own)
        except (TypeError, ValueError):
            kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
            signature = inspect.Signature([inspect.Parameter(name, kind) for name in self.parameters])
        count = len(self.parameters)
        extras = list(signature.parameters.values())[count:]

        def stand_in(*arguments: Any, **keywords: Any) -> Any:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            values = [*bound.args, *bound.kwargs.values()]
            # An option of the student's own asks for something that the reference does not do.
            if any(value is not extra.default for value, extra in zip(values[count:], extras)):
                return own(*arguments, **keywords)
            try:
                return self._call(values[:count])
            except wire.WireError:
                return own(*arguments, **keywords)

        return stand_in

    def _call(self, values: list[Any]) -> Any:
        states = RandomStates(values)
        values = states.without_generators()
        builder = ObjectBuilder(self.classes(), self._sendable)
        named, (owner, _, method) = (
            {str(at): value for at, value in enumerate(values)},
            self.name.partition("."),
        )
        data, recipes = builder.describe_all(named | {"0": None} if method == "__init__" else named)
        if method == "__init__":
            data["0"], recipes["0"] = {}, new_object_recipe(owner)
        if any(value is _UNSENT for value in data.values()):
            raise wire.WireError(_UNSENT.description)
        recipes |= dict_recipes(named, recipes)
        arguments = [{_RECIPE: recipes[at], "data": v} if at in recipes else v for at, v in data.items()]
        ask = partial(self._result, states)
        crossing = autograd.Crossing(values, arguments, ask) if pytorch.loaded() else None
        result, (data, recipes) = crossing.forward() if crossing else ask(arguments)
        builder = ObjectBuilder(self.classes())
        for at, recipe in recipes.items():
            builder.fill(named[at], data[at], recipe)
        if type(result) is str:
            return named[result]
        return self._rebuilt(crossing.linked(result) if crossing else result)

    def _rebuilt(self, result: tuple[Data, Data]) -> Any:
        return _as_students_have_it(ObjectBuilder(self.classes()).build_all(*result)[""])

    def _result(self, states: RandomStates, arguments: list[Any]) -> Any:
        if "value" not in (answer := self._ask([states.data, *arguments])):
            kind = getattr(builtins, answer.get("exception") or "ValueError")
            raise kind.__new__(kind, f"{self.name} was called with arguments that it does not take")
        result, after = answer["value"]
        states.move_on(after)
        return result

    def _ask(self, arguments: list[Any]) -> dict[str, Any]:
        question = wire.encode({"ask": self.name, "arguments": arguments})
        with _asking:
            self.channel.send(question)
            answer: dict[str, Any] = wire.decode(self.channel.receive(), [])
        return answer

    def _sendable(self, value: Any) -> Any:
        def other(value: Any) -> Any:
            if isinstance(value, np.random.Generator):
                return wire.Seed(int(value.integers(1 << 62)))
            if callable(value):
                raise wire.WireError("a function cannot be sent")
            return [to_data(item, self.max_bytes, other, keep=Keep.TYPES) for item in value]

        try:
            return to_data(value, self.max_bytes, other, keep=Keep.TYPES)
        except (wire.WireError, TypeError, TooLarge):
            return _UNSENT


def answer_for_student(function: Any, arguments: list[Any], forms: list[str], answers: dict[str, Any]) -> Any:
    """The reference's end. Nothing that a student sent is run.

    The first of `arguments` holds the states of the student's generators. It returns the answer, and the new states.
    """
    states, *arguments = arguments
    generators = adopt_states(states)
    answer = _answer(function, arguments, forms, answers, generators)
    return answer, states_of(generators)


def _answer(
    function: Any, arguments: list[Any], forms: list[str], answers: dict[str, Any], generators: dict[str, Any]
) -> Any:
    """Return the result, taken apart, or the position of the argument that it is; and what became of the objects."""
    tracing = arguments[-1].get(autograd.KEY) if arguments and type(arguments[-1]) is dict else None
    named = {str(at): argument for at, argument in enumerate(arguments[:-1] if tracing else arguments)}
    recipes = {at: a[_RECIPE] for at, a in named.items() if type(a) is dict and _RECIPE in a}
    data = {at: a["data"] if at in recipes else a for at, a in named.items()}
    data |= {
        at: _conform(named[at], like) for at, like in zip(named, forms) if at not in (*recipes, *generators)
    }
    data |= generators
    watch = ObjectWatch(answers, data, recipes)

    def call(*values: Any) -> Any:
        value = function(*values)
        given = next((at for at, made in watch.objects.items() if made is value), None)
        return given or ObjectBuilder(answers, built_with=kept_arguments).describe_all({"": value})

    traced = autograd.Traced(call, **tracing) if tracing else None
    result = (traced or call)(*watch.arguments.values())
    changed = watch.changed(even_by_adding=True)
    # An optimizer changes with its model, and a private attribute changes, though nothing public shows it.
    sent = {
        at: made
        for at, made in watch.objects.items()
        if at in changed
        or recipes[at].get("private")
        or recipes[at].get("is_new")
        or (changed and type(made) is not dict)
    }
    data, recipes = ObjectBuilder(answers).describe_all(sent)
    answer = result, (data, recipes | dict_recipes(sent, recipes))
    return (answer, traced.gradients) if traced else answer


def _conform(argument: Any, like: str) -> Any:
    """What a student passed to a stand-in, in the form that the reference is promised."""
    if adapter_for(type(argument)) and like in ("int array", "float array", "list", "tuple"):
        argument = to_data(argument, sys.maxsize)
    if like == "Tensor":
        return pytorch.as_tensor(argument)
    if like.startswith("rows of "):
        return [_conform(row, like.removeprefix("rows of ")) for row in argument]
    if like in ("int array", "float array"):
        array = np.asarray(argument, float)
        return array.astype(np.int64) if like == "int array" and (array % 1 == 0).all() else array
    if like == "rng":
        return np.random.default_rng(argument.number)
    if isinstance(argument, np.ndarray) and like != "OtherArray":
        argument = argument.tolist()
    if like == "int" and isinstance(argument, float) and argument.is_integer():
        return int(argument)
    return tuple(argument) if like == "tuple" else argument


def _as_students_have_it(value: Any) -> Any:
    if type(value) is wire.Opaque and value == NOT_IMPLEMENTED:
        return NotImplemented
    if type(value) is float:
        return np.float64(value)
    if type(value) is tuple:
        return tuple(map(_as_students_have_it, value))
    if type(value) is dict and all(type(count) is int for count in value.values()):
        return Counter(value)
    return value
