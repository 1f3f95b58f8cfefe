"""Defines a call to student code, and what came back."""

import builtins
import os
import sys
from dataclasses import dataclass, field
from typing import Any, get_args

from grader.core import wire
from grader.core.result import Difference, Place

SHARED_FROM = 128 * 1024  # bytes; a larger request is shared, not copied


class Request:
    """One call. It is encoded once, however many students it is sent to."""

    def __init__(
        self,
        target: str | wire.Handle,
        arguments: list[Any],
        max_bytes: int,
        time_factor: float = 1,
        **options: Any,
    ) -> None:
        """Describe one call to student code.

        `max_bytes` is the most that the result may weigh, and `options` are `CallOptions`.
        """
        self.max_bytes, self.time_factor, self.keeps_objects = max_bytes, time_factor, "keep" in options
        self.message = wire.encode(
            {"target": target, "arguments": arguments, "max_bytes": max_bytes, **options}
        )
        self._descriptor: int | None = None

    def share(self) -> int | None:
        """Return a descriptor of sealed memory that holds the message, if that is quicker than sending it; else
        None.
        """
        if sys.platform == "linux" and self._descriptor is None and len(self.message) >= SHARED_FROM:
            import fcntl

            try:
                descriptor = os.memfd_create("request", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
            except (OSError, AttributeError):  # some builds of Python lack it
                return None
            with open(descriptor, "wb", closefd=False) as memory:
                memory.write(self.message)
            seals = fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL
            fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, seals)
            self._descriptor = descriptor
        return self._descriptor

    def __del__(self, close: Any = os.close) -> None:
        if getattr(self, "_descriptor", None) is not None:
            close(self._descriptor)


@dataclass
class Reply:
    """What came of one call."""

    value: Any = None
    failure: str | None = None  # "error", "timeout" or "out_of_memory"
    message: str = ""  # ours, so safe to show
    exception: str | None = None  # the name of a built-in class
    text: str = ""  # the student's, as is `printed`
    printed: str = ""
    place: Place | None = None
    frames: list[Place] = field(default_factory=list)  # where it stood when time ran out, innermost first
    modified: list[int] = field(default_factory=list)  # positions of arguments
    caught: bool = False  # it raised the exception that was due
    difference: Difference | None = None  # between the sandbox and the student's machine, that the call met
    state: dict[str, Any] = field(default_factory=dict)  # of the call's objects, by label
    layout: int = 0  # how those objects keep their state: a `Layout`
    size: int = 0  # of the reply, in bytes
    has_types: bool = False  # of a property: whether any result was a table, a tensor or the like


def read_reply(message: dict[str, Any], sources: list[Place]) -> Reply:
    """Return the reply in a message. Nothing in it is taken on trust, since student code can write any message."""
    reply = Reply(message.get("value"), caught="caught" in message)
    reply.difference = read_difference(message.get("difference"))
    if "printed" in message:
        reply.printed = clean(message["printed"])
    if type(modified := message.get("modified")) is list:
        reply.modified = [index for index in modified[:32] if type(index) is int]
    if type(message.get("state")) is dict and type(message.get("layout")) is int:
        reply.state, reply.layout = message["state"], message["layout"]
    if "value" in message:
        return reply
    reply.failure, reply.place = "error", read_place(message.get("at"), sources)
    _read_error(message, reply)
    return reply


def _read_error(message: dict[str, Any], reply: Reply) -> None:
    name = message.get("exception")
    builtin = getattr(builtins, name, None) if type(name) is str else None
    if "flooded" in message:
        reply.message = "It printed more than the limit allows."
    elif isinstance(builtin, type) and issubclass(builtin, BaseException):
        reply.exception, reply.text = builtin.__name__, clean(message.get("text"))
        reply.message = f"It raised {builtin.__name__}."
        if reply.text.startswith("BdbQuit"):
            reply.text = "It stopped at breakpoint(), and nobody is there to answer. Take that line out."
    else:
        reply.message = "It gave no result."


def read_difference(kind: Any) -> Difference | None:
    """Return the kind of difference that student code reported, if it is one."""
    return next((known for known in get_args(Difference) if type(kind) is str and kind == known), None)


def read_place(at: Any, sources: list[Place]) -> Place | None:
    """Return the place that a source index and a line number stand for, or None if there is no such place."""
    if type(at) is not list or [type(number) for number in at] != [int, int]:
        return None
    index, line = at
    if not (0 <= index < len(sources) and 0 < line <= sources[index]["line"]):
        return None
    return {**sources[index], "line": line}


def clean(text: Any) -> str:
    """Return the start of a text that student code sent, or an empty text if it is not one."""
    return text[:400].encode(errors="replace").decode() if type(text) is str else ""
