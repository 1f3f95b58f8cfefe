"""Answers one call: in the sandbox, and in this process for the reference or a notebook's live function."""

import builtins
import contextlib
import inspect
import linecache
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import lru_cache
from types import CodeType, SimpleNamespace, TracebackType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values.base import Keep
from grader.sandbox.guest.differences import take_difference
from grader.sandbox.guest.objects import ObjectWatch
from grader.sandbox.guest.printing import Printed, TooMuchOutput, tidy_printed
from grader.sandbox.guest.randomness import seed_globals
from grader.sandbox.guest.stand_in import answer_for_student
from grader.sandbox.guest.values import TooLarge, is_unchanged, name_only, to_data

KEPT_CHARACTERS = 400
REPLY_OVERHEAD = 256 * 1024  # room for the texts that go with a value
Locate = Callable[[TracebackType | None], list[int] | None]


@lru_cache(maxsize=256)
def load_code(code: wire.Code) -> Any:
    """Runs the author's code. Never call it on a value that a student's process sent."""
    filename = f"<{code.name} {hash(code.source):x}>"
    linecache.cache[filename] = len(code.source), None, code.source.splitlines(keepends=True), filename
    namespace: dict[str, Any] = {"__name__": "builtins"}
    exec(compile(code.source, filename, "exec", dont_inherit=True), namespace)
    return namespace[code.name]


@lru_cache(maxsize=4)
def _compiled(source: str) -> CodeType:
    return compile(source, "<edited>", "exec", dont_inherit=True)


def revive(argument: Any) -> Any:
    """An argument as the function gets it."""
    if type(argument) is wire.Seed:
        return np.random.default_rng(argument.number)
    return load_code.__wrapped__(argument) if type(argument) is wire.Code else argument


def describe_error(error: BaseException) -> dict[str, str]:
    """The nearest built-in class, which says nothing that the student chose, and the full text."""
    builtin = next(c for c in type(error).__mro__ if getattr(builtins, c.__name__, None) is c)
    try:
        text = str(error)
    except Exception:
        text = ""
    text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if "DefaultCPUAllocator: can't allocate memory" in text:  # torch raises a RuntimeError
        builtin = MemoryError
    return {"exception": builtin.__name__, "text": text[:KEPT_CHARACTERS]}


class Runner:
    """A request has a `target`, its `arguments` and `max_bytes`. It may have these options.

    read      the target is not called
    member    it is this attribute of the target that is meant
    keywords  more arguments
    keep      the result, or what in it is not data, stays here behind a handle
    edited    source that defines another version of the target
    like      the forms into which a stand-in's arguments are put
    types     how much of the result's type is sent: a `Keep`
    seed      for the global generators; without it they go on from the last call
    torch_seed  for torch's, if that is another
    prints    what the call prints is its result
    around    a judge's code that makes the call, and gets the arguments under their `names`
    objects   recipes for the arguments that are objects, by name
    shown     what of those objects is the result, with what is returned
    inspection  what else is done with those objects: an `Inspection`
    catch     the name of the exception that is due
    record    a dataclass that is returned is sent as a dict
    """

    def __init__(self, answers: dict[str, Any], output_limit: float, locate: Locate = lambda _: None) -> None:
        self.answers, self.output_limit, self.locate = answers, output_limit, locate
        self.kept: list[Any] = []
        self.watch: ObjectWatch | None = None  # of the last call's objects
        self.interruptible = False
        self.float_errors: dict[str, Any] = {"all": "ignore"}

    def answer(self, original: Any, scratch: Any, number: int = 0) -> wire.Pieces:
        """The encoded reply. `scratch` is a writable copy of the request, which the arguments are views of."""
        revived: list[Any] = []
        request = wire.decode(scratch, revived)
        given = request["arguments"]
        held: list[Any] = []
        before = _outline(given, held)
        streams = sys.stdout, sys.stderr
        printed = Printed(self.output_limit, KEPT_CHARACTERS)
        sys.stdout = sys.stderr = printed
        reply: dict[str, Any] = {"number": number}
        raised = None
        if "seed" in request:  # each case starts afresh, so that no other case or problem bears on it
            seed_globals(request["seed"], request.get("torch_seed"))
        try:
            with np.errstate(**self.float_errors), warnings.catch_warnings():
                value = self.call(request)
                reply["value"] = self._plain(value, request)
        except BaseException as error:
            if self.interruptible and isinstance(error, KeyboardInterrupt):
                raise
            if "catch" in request and _is_named(error, request["catch"]):
                reply["value"], reply["caught"] = None, True
            else:
                raised = error
                reply |= describe_error(error)
                reply["at"] = self.locate(error.__traceback__)
        finally:
            sys.stdout, sys.stderr = streams
        if printed.room < 0 or isinstance(raised, TooMuchOutput):
            reply = {"number": number, "flooded": True, "at": reply.get("at")}
        if printed.text:
            reply["printed"] = printed.text
        if difference := take_difference(raised):
            reply["difference"] = difference
        del raised  # its traceback holds the arguments, and whatever memory the call took
        is_judged = "like" not in request
        if is_judged and (revived or before != _outline(given, held) or not _same_bytes(original, scratch)):
            pristine = wire.decode(original, [])["arguments"]
            reply["modified"] = [
                index for index, a in enumerate(given) if not is_unchanged(a, pristine[index])
            ]
        if self.watch:
            reply["modified"] = _with_objects(reply.get("modified", []), self.watch, request)
            reply |= self.watch.report(has_result="value" in reply)
        message = wire.encode_in_pieces(reply)
        if wire.decoded_size(*message) > request["max_bytes"] + REPLY_OVERHEAD:
            return [wire.encode(reply | {"value": wire.Opaque("a value far larger than the answer")})]
        return message

    def call(self, request: dict[str, Any]) -> Any:
        target, self.watch = request["target"], None
        if isinstance(target, wire.Handle):
            value = self.kept[target.number]
        elif target in self.answers:
            value = self.answers[target]
        else:
            raise NameError(f"name {target!r} is not defined")
        if "edited" in request:  # a variant of the answer and its helpers, which leaves the real ones alone
            namespace = dict(inspect.unwrap(value).__globals__)
            exec(_compiled(request["edited"]), namespace)
            value = namespace[target.rpartition(".")[2]]
        if "member" in request:
            value = getattr(value, request["member"])
        if "like" in request:
            function = (lambda: value) if request.get("read") else value
            return answer_for_student(function, request["arguments"], request["like"], self.answers)
        arguments = list(map(self._revive, request["arguments"]))
        keywords = {name: self._revive(item) for name, item in request.get("keywords", {}).items()}
        if "names" not in request:
            return value if request.get("read") else value(*arguments, **keywords)
        named = dict(zip(request["names"], arguments))
        if request.keys() & {"objects", "shown", "inspection"}:
            recipes, inspection = request.get("objects", {}), request.get("inspection", {})
            self.watch = ObjectWatch(self.answers, named, recipes, inspection, revive)
            named = self.watch.arguments

        def call(**others: Any) -> Any:
            if self.watch:
                return self.watch.call((lambda: value) if request.get("read") else value, named | others)
            return value if request.get("read") else value(*(named | others).values())

        if "prints" in request:
            result = self._printed_by(call)
        else:
            result = load_code(request["around"])(call, named) if "around" in request else call()
        return self.watch.result(result, request["shown"]) if self.watch and "shown" in request else result

    def _printed_by(self, call: Callable[[], Any]) -> str:
        """Make the call, and return what it printed. Warnings and progress bars go to stderr, and do not count."""
        output = Printed(self.output_limit, kept=self.output_limit)
        with contextlib.redirect_stdout(output):
            call()
        return tidy_printed(output.text)

    def _revive(self, argument: Any) -> Any:
        return self.kept[argument.number] if type(argument) is wire.Handle else revive(argument)

    def _plain(self, value: Any, request: dict[str, Any]) -> Any:
        types = Keep.TYPES if "like" in request else request.get("types", Keep.VALUES)
        try:
            if not request.get("keep"):
                return to_data(value, request["max_bytes"], name_only, keep=types)
            if request["keep"] == "always":
                return self._keep(value)
            if request.get("record") and (is_dataclass(value) or isinstance(value, SimpleNamespace)):
                value = (
                    {f.name: getattr(value, f.name) for f in fields(value)}
                    if is_dataclass(value)
                    else vars(value)
                )
            return to_data(value, request["max_bytes"], self._keep, compact=False, keep=types)
        except TooLarge as error:
            return wire.Opaque(f"{error} far larger than the answer")

    def _keep(self, value: Any) -> wire.Handle:
        self.kept.append(value)
        return wire.Handle(len(self.kept) - 1)


def _is_named(error: BaseException, name: str) -> bool:
    """A subclass will do, except those that say that the code itself is at fault."""
    kinds = [type(error)] if isinstance(error, NotImplementedError | RecursionError) else type(error).__mro__
    return any(kind.__name__ == name for kind in kinds)


def _with_objects(modified: list[int], watch: ObjectWatch, request: dict[str, Any]) -> list[int]:
    """An object counts as modified where it changed and is not a part of the result."""
    shown = {path.partition(".")[0] for path in request.get("shown", [])}
    changed = watch.changed() if watch.objects.keys() - shown else []
    return [
        index
        for index, name in enumerate(request["names"])
        if name not in shown and (name in changed if name in watch.objects else index in modified)
    ]


def _outline(value: Any, held: list[Any]) -> Any:
    """Changes when a container does. `held` keeps the items alive, so that their ids are not reused."""
    if type(value) is np.ndarray:
        return value.shape
    if type(value) not in (list, tuple, dict, set):
        return None
    items = [*value, *value.values()] if type(value) is dict else list(value)
    held.append(items)
    flat = len(items) > 8 and not {list, tuple, dict, set} & set(map(type, items))
    return list(map(id, items)), None if flat else [_outline(item, held) for item in items]


def _same_bytes(original: Any, scratch: Any) -> bool:
    if type(scratch) is bytearray:
        return scratch == original
    return bool(np.array_equal(np.frombuffer(original, np.uint64), np.frombuffer(scratch, np.uint64)))
