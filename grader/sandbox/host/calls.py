"""Defines a call to student code, and what came back."""

import builtins
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, get_args

from grader.core import wire
from grader.core.result import Difference, Place
from grader.sandbox.guest.recipes import State
from grader.sandbox.protocol import CallOptions, Message

if TYPE_CHECKING:
    from typing_extensions import Unpack

SHARED_FROM = 128 * 1024  # bytes; a larger request is shared, not copied
_DIFFERENCES: dict[str, Difference] = {kind: kind for kind in get_args(Difference)}


class Request:
    """One call. It is encoded once, however many students it is sent to."""

    _descriptor: int | None = None  # of its copy in shared memory

    def __init__(
        self,
        target: str | wire.Handle,
        arguments: Sequence[object],
        max_bytes: int,
        time_factor: float = 1,
        **options: "Unpack[CallOptions]",
    ) -> None:
        """Encode a call whose result may weigh `max_bytes`, and which gets `time_factor` times the usual time.

        `options` are `CallOptions`.
        """
        self.max_bytes, self.time_factor, self.keeps_objects = max_bytes, time_factor, "keep" in options
        self.message = wire.encode(
            {"target": target, "arguments": list(arguments), "max_bytes": max_bytes, **options}
        )

    def share(self) -> int | None:
        """Return a descriptor of sealed memory that holds the message, or None if sending it is quicker."""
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

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        if self._descriptor is not None:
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
    state: State = field(default_factory=dict)  # of the call's objects, by label
    layout: int = 0  # how those objects keep their state: a `Layout`
    size: int = 0  # of the reply, in bytes
    has_types: bool = False  # of a property: whether any result was a table, a tensor or the like


def read_reply(message: Message, sources: list[Place]) -> Reply:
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


def _read_error(message: Message, reply: Reply) -> None:
    """Put into the reply why the call gave no value."""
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


def read_difference(kind: object) -> Difference | None:
    """Return the kind of difference that student code reported, if it is one."""
    return _DIFFERENCES.get(kind) if type(kind) is str else None


def read_place(at: object, sources: list[Place]) -> Place | None:
    """Return the place that a source index and a line number stand for, or None if there is no such place."""
    if type(at) is not list or [type(number) for number in at] != [int, int]:
        return None
    index, line = at
    if not (0 <= index < len(sources) and 0 < line <= sources[index]["line"]):
        return None
    return {**sources[index], "line": line}


def clean(text: object) -> str:
    """Return the start of a text that student code sent, or an empty text if it is not one."""
    return text[:400].encode(errors="replace").decode() if type(text) is str else ""
