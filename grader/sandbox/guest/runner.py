"""Answers one call: in the sandbox, and in this process for the reference or a notebook's live function."""

import builtins
import inspect
import linecache
import mmap
import sys
import warnings
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, TracebackType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.loader.classes import classes_key
from grader.sandbox.guest.calling import Function, call_as_declared
from grader.sandbox.guest.console import call_in_console
from grader.sandbox.guest.differences import take_difference
from grader.sandbox.guest.objects import ObjectWatch
from grader.sandbox.guest.printing import Printed, StandardOutput, TooMuchOutput, tidy_printed
from grader.sandbox.guest.randomness import seed_globals
from grader.sandbox.guest.recipes import Data, State
from grader.sandbox.guest.script import Script
from grader.sandbox.guest.stand_in import answer_for_student
from grader.sandbox.guest.values import TooLarge, is_unchanged, name_only, record_as_dict, to_data
from grader.sandbox.protocol import REPLY_OVERHEAD, CallRequest, Message

KEPT_CHARACTERS = 400
_CONTAINERS = frozenset({list, tuple, dict, set})
Locate = Callable[[TracebackType | None], list[int] | None]
Buffer = bytes | bytearray | mmap.mmap


@lru_cache(maxsize=256)
def load_code(code: wire.Code) -> Any:
    """Run the author's packed code, and return what it defines. Never call this on what a student's process sent."""
    filename = f"<{code.name} {hash(code.source):x}>"
    linecache.cache[filename] = len(code.source), None, code.source.splitlines(keepends=True), filename
    namespace: dict[str, object] = {"__name__": "builtins"}
    exec(compile(code.source, filename, "exec", dont_inherit=True), namespace)
    return namespace[code.name]


@lru_cache(maxsize=4)
def _compiled(source: str) -> CodeType:
    return compile(source, "<edited>", "exec", dont_inherit=True)


def revive(argument: object) -> object:
    """Return an argument as the function gets it: a seed becomes a generator, and packed code a function."""
    if type(argument) is wire.Seed:
        return np.random.default_rng(argument.number)
    if type(argument) is wire.Code:
        return load_code.__wrapped__(argument)
    return argument


def describe_error(error: BaseException) -> dict[str, str]:
    """Return an exception's full text, and the name of its nearest built-in class, which is safe to show."""
    builtin = next(c for c in type(error).__mro__ if getattr(builtins, c.__name__, None) is c)
    try:
        text = str(error)
    except Exception:
        text = ""
    if text:
        text = f"{type(error).__name__}: {text}"
    else:
        text = type(error).__name__
    if "DefaultCPUAllocator: can't allocate memory" in text:  # torch raises a RuntimeError
        builtin = MemoryError
    return {"exception": builtin.__name__, "text": text[:KEPT_CHARACTERS]}


class Runner:
    """Makes the calls that the judge asks for, on these answers. `CallOptions` says what may be asked."""

    def __init__(self, answers: State, output_limit: float, locate: Locate = lambda _: None) -> None:
        self.answers, self.output_limit, self.locate = answers, output_limit, locate
        self.kept: list[object] = []
        self.watch: ObjectWatch | None = None  # of the last call's objects
        self.interruptible = False
        self.float_errors: dict[str, Any] = {"all": "ignore"}

    def answer(self, original: Buffer, scratch: Buffer, number: int = 0) -> wire.Pieces:
        """Make the call in the encoded request `original`, and return the encoded reply.

        `scratch` is a writable copy of the request. The arguments are views of it, so a change to one shows there.
        """
        watched = _WatchedArguments(original, scratch)
        request = watched.request
        reply = self._reply_to(request) | {"number": number}
        if "like" not in request:
            modified = watched.modified()
            if self.watch:
                modified = _with_objects(modified, self.watch, request)
                reply |= self.watch.report(has_result="value" in reply)
            if modified:
                reply["modified"] = modified
        message = wire.encode_in_pieces(reply)
        if wire.decoded_size(*message) > request["max_bytes"] + REPLY_OVERHEAD:
            return [wire.encode(reply | {"value": wire.Opaque("a value far larger than the answer")})]
        return message

    def _reply_to(self, request: CallRequest) -> Message:
        """Make the call, and return how it ended and the start of what it printed."""
        if "seed" in request:  # each case starts afresh, so that no other case or problem bears on it
            seed_globals(request["seed"], request.get("torch_seed"))
        printed, streams = Printed(self.output_limit, KEPT_CHARACTERS), (sys.stdout, sys.stderr)
        sys.stdout = sys.stderr = printed
        try:
            with np.errstate(**self.float_errors), warnings.catch_warnings():
                reply: Message = {"value": self._as_data(self.call(request), request)}
            difference = take_difference(None)
        except BaseException as error:
            if self.interruptible and isinstance(error, KeyboardInterrupt):
                raise
            reply, difference = self._describe_failure(error, request), take_difference(error)
        finally:
            sys.stdout, sys.stderr = streams
        if printed.room < 0:  # even if the code caught TooMuchOutput and went on
            reply = {"flooded": True, "at": reply.get("at")}
        if printed.text:
            reply["printed"] = printed.text
        if difference:
            reply["difference"] = difference
        return reply

    def _describe_failure(self, error: BaseException, request: CallRequest) -> Message:
        """Return the reply for an exception: it was the expected one, it came of too much output, or an error."""
        if "catch" in request and _is_named(error, request["catch"]):
            return {"value": None, "caught": True}
        at = self.locate(error.__traceback__)
        if isinstance(error, TooMuchOutput):
            return {"flooded": True, "at": at}
        return {**describe_error(error), "at": at}

    def call(self, request: CallRequest) -> object:
        """Make the call, and return its result as it is."""
        self.watch = None
        target = self._find_target(request)
        function = (lambda *arguments, **keywords: target) if request.get("read") else target
        if "like" in request:
            return answer_for_student(
                function, request["arguments"], request["like"], self._answers_for(request)
            )
        arguments = list(map(self._revive, request["arguments"]))
        if "names" in request:
            return self._call_by_name(function, dict(zip(request["names"], arguments)), request)
        keywords = {name: self._revive(item) for name, item in request.get("keywords", {}).items()}
        return function(*arguments, **keywords)

    def _answers_for(self, request: CallRequest) -> State:
        """Return the answers, with the classes that the request's problem means by each name."""
        classes: State = self.answers.get(classes_key(str(request["target"])), {})
        return self.answers | classes

    def _find_target(self, request: CallRequest) -> Any:
        """Return what a request calls: a kept value, an answer or an edited copy of it, or a member of one of these."""
        name = request["target"]
        if isinstance(name, wire.Handle):
            target = self.kept[name.number]
        elif name not in self.answers:
            raise NameError(f"name {name!r} is not defined")
        elif "edited" in request and isinstance(self.answers[name], Script):
            target = Script(self.answers[name].code.with_source(request["edited"]))
        elif "edited" in request:  # a variant of the answer and its helpers, which leaves the real ones alone
            namespace = dict(inspect.unwrap(self.answers[name]).__globals__)
            exec(_compiled(request["edited"]), namespace)
            target = namespace[name.rpartition(".")[2]]
        else:
            target = self.answers[name]
        if "member" in request:
            return getattr(target, request["member"])
        return target

    def _call_by_name(self, function: Function, named: Data, request: CallRequest) -> object:
        """Make a call whose arguments are objects, or whose result is more than what it returns."""
        if request.keys() & {"objects", "shown", "inspection"}:
            recipes, inspection = request.get("objects", {}), request.get("inspection", {})
            self.watch = ObjectWatch(self._answers_for(request), named, recipes, inspection, revive)
            named = self.watch.arguments

        def call_plainly(arguments: Data) -> object:
            if self.watch:
                return self.watch.call(function, arguments)
            return call_as_declared(function, arguments)

        def call(**others: object) -> object:
            if "console" in request:
                return call_in_console(lambda: call_plainly(named | others), request["console"])
            return call_plainly(named | others)

        result: object
        if "prints" in request:
            result = self._printed_by(call)
        elif "around" in request:
            result = load_code(request["around"])(call, named)
        else:
            result = call()
        if self.watch and "shown" in request:
            return self.watch.result(result, request["shown"])
        return result

    def _printed_by(self, call: Callable[[], object]) -> str:
        """Make the call, and return what it printed. Warnings and progress bars go to stderr, and do not count."""
        output = StandardOutput(self.output_limit, kept=self.output_limit)
        with output.collect_answer():
            call()
        return tidy_printed(output.text)

    def _revive(self, argument: object) -> object:
        """Return an argument as the function gets it. A handle becomes the value that was kept under it."""
        if type(argument) is wire.Handle:
            return self.kept[argument.number]
        return revive(argument)

    def _as_data(self, value: object, request: CallRequest) -> object:
        """Return a result as plain data that can be sent. A property's objects stay here, behind handles."""
        types = request.get("types", Keep.VALUES)
        if "like" in request:
            types = Keep.TYPES
        if request.get("keep") == "always":
            return self._keep(value)
        try:
            if not request.get("keep"):
                return to_data(value, request["max_bytes"], name_only, keep=types)
            if request.get("record"):
                value = record_as_dict(value)
            return to_data(value, request["max_bytes"], self._keep, compact=False, keep=types)
        except TooLarge as error:
            return wire.Opaque(f"{error} far larger than the answer")

    def _keep(self, value: object) -> wire.Handle:
        self.kept.append(value)
        return wire.Handle(len(self.kept) - 1)


def _is_named(error: BaseException, name: str) -> bool:
    """Return whether the error is of the class with that name. A subclass will do, unless it means unfinished code."""
    if isinstance(error, NotImplementedError | RecursionError):
        return type(error).__name__ == name
    return any(kind.__name__ == name for kind in type(error).__mro__)


def _with_objects(modified: list[int], watch: ObjectWatch, request: CallRequest) -> list[int]:
    """Return the positions of the modified arguments, where an object counts if it changed and was not meant to."""
    shown = {path.partition(".")[0] for path in request.get("shown", [])}
    names = request["names"]
    changed = {names[index] for index in modified} - watch.objects.keys()
    if watch.objects.keys() - shown:
        changed.update(watch.changed())
    return [index for index, name in enumerate(names) if name in changed - shown]


class _WatchedArguments:
    """Decodes a request, and later tells which of its arguments the call changed in place."""

    def __init__(self, original: Buffer, scratch: Buffer) -> None:
        self._original, self._scratch = original, scratch
        self._library_values: list[object] = []  # tables and tensors, whose changes the bytes may not show
        self._held: list[object] = []  # keeps items alive, so that their ids are not reused
        self.request: CallRequest = wire.decode(scratch, self._library_values)
        self._before = self._outline(self.request["arguments"])

    def modified(self) -> list[int]:
        """Return the positions of the changed arguments. Most calls change none, which is quick to see."""
        if self._is_untouched():
            return []
        given, pristine = self.request["arguments"], wire.decode(self._original, [])["arguments"]
        return [index for index, value in enumerate(given) if not is_unchanged(value, pristine[index])]

    def _is_untouched(self) -> bool:
        """Return whether the whole request is exactly as it came."""
        if not self._library_values:
            return self._before == self._outline(self.request["arguments"]) and self._same_bytes()
        try:
            return wire.encode(self.request) == self._original[:]
        except wire.WireError:  # the call has put something other than data into an argument
            return False

    def _outline(self, value: Any) -> object:
        """Return a summary that changes when a container gains, loses or swaps an item, or an array its shape."""
        if type(value) is np.ndarray:
            return value.shape
        if type(value) not in _CONTAINERS:
            return None
        items = [*value, *value.values()] if type(value) is dict else list(value)
        self._held.append(items)
        if len(items) > 8 and _CONTAINERS.isdisjoint(map(type, items)):
            return list(map(id, items))
        return list(map(id, items)), list(map(self._outline, items))

    def _same_bytes(self) -> bool:
        """Return whether the writable copy of the request is still equal to the original."""
        if type(self._scratch) is bytearray:
            return self._scratch == self._original
        before, after = (np.frombuffer(data, np.uint64) for data in (self._original, self._scratch))
        return bool(np.array_equal(before, after))
