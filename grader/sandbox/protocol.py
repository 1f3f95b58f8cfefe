"""Defines what the judge sends to a sandboxed process, and the channel that carries messages both ways.

A process is started with a `Setup`, gets one `LoadRequest`, and then any number of `CallRequest`s. What it sends back
has no type here, since student code can write any message: `sandbox.host.calls` checks each part.
"""

import selectors
import socket
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from grader.core import wire
from grader.core.result import Files

if TYPE_CHECKING:
    from grader.sandbox.guest.console import ConsoleOptions
    from grader.sandbox.guest.objects import Inspection
    from grader.sandbox.guest.recipes import Recipes


REPLY_OVERHEAD = 256 * 1024  # room in a reply for the texts that go with a value
MAX_DESCRIPTORS = 64
MAX_PAGE_PIXELS = 3_000_000  # A4 at 175 dots an inch
MAX_PAGE_SIDE = 16_000  # WebP allows little more
CUT_OFF = 174  # the exit status of a sandboxed process whose connection is gone
_CHUNK = 1 << 16
# The judge sends the warm process one number at a time. Any but these asks for the end of the child with that id.
NUMBER = struct.Struct("q")
FORK, STOP, COPY = 0, -1, -2

Message = dict[str, Any]
"""What a sandboxed process sends. Any key may be missing, and any value of any type."""


class Setup(TypedDict):
    """How a new interpreter is to load packages and confine itself."""

    grader: str  # the file of this package's __init__.py
    path: list[str]  # its sys.path
    packages: list[str]  # the modules to import at once
    reader: str  # the module whose READER loads a submission
    readable: list[str]
    folders: str  # the folder that holds every working folder
    seconds: float
    memory: int  # in bytes
    judge: int  # the judge's process id
    forks: bool  # whether it forks for each submission, or serves one itself
    descriptor: int  # of its connection to the judge


class Canaries(TypedDict):
    """What a process is to try to reach, in place of loading a submission. All of it is the judge's own."""

    file: str  # to read
    new_file: str  # to write
    port: int  # on the loopback address
    judge: int  # the judge's process id
    memory: int  # bytes to allocate
    private: list[str]  # more paths to read


class LoadRequest(TypedDict):
    """Which submission to load, and how."""

    files: Files
    spec: dict[str, Any]  # the fields of a LoaderSpec
    analyse: bool  # whether the judge still lacks the analysis
    analysis_only: bool  # run none of the code
    only: list[str] | None  # the answers to load, if not all
    reading: list[int] | None  # the statements to run, if not those that the answers plainly need
    skip: list[str]  # the keys of statements that never returned in an earlier process
    replaced: dict[str, list[str]]  # the problems that the reference answers, each with its parameters
    max_bytes: int  # of a call to a stand-in
    output: float  # how many characters a call may print


class PagesRequest(TypedDict):
    """Which PDF or photograph to decode, in place of loading a submission."""

    paper: bytes
    most_pages: int
    signs: dict[str, list[str]]  # for each question, the texts that show where its answer starts
    notebooks: list[bytes]  # of which a PDF may be a mere print


class CallOptions(TypedDict, total=False):
    """How a call is made, and what of it comes back. A plan stores these keys."""

    read: bool  # the target is a value, and is not called
    member: str  # it is this attribute of the target that is meant
    edited: str  # source that defines another version of the target
    keywords: dict[str, object]  # more arguments
    names: list[str]  # of the arguments; `around`, `prints` and the options for objects need them
    seed: int  # for the global generators; without it they go on from the last call
    torch_seed: int  # for torch's, if that is another
    catch: str  # the name of the exception that is due
    around: wire.Code  # a judge's function that makes the call
    prints: bool  # what the call prints is its result
    console: "ConsoleOptions"  # the call gets typed input or files
    types: int  # how much of the result's type is sent: a `Keep`
    keep: Literal["always", "objects"]  # the result, or what in it is not data, stays behind a handle
    record: bool  # a dataclass that is returned is sent as a dict
    objects: "Recipes"  # of the arguments that are objects, by name
    shown: list[str]  # what of those objects is a part of the result
    inspection: "Inspection"  # what else is done with those objects
    like: list[str]  # the call is a stand-in's, and its arguments are put into these forms


class CallRequest(CallOptions):
    """One call to an answer."""

    target: str | wire.Handle  # a problem's name, or an object that an earlier call left behind
    arguments: list[object]
    max_bytes: int  # the most that the result may weigh


class Channel:
    """One end of the connection between the judge and a sandboxed process."""

    def __init__(self, connection: socket.socket, tick: Callable[[], None] = lambda: None) -> None:
        """Wrap a connected socket. `tick` is called before each wait, and may raise to give up.

        It is not called after a wait, where it could charge one call with the time of the next.
        """
        self.connection, self.tick = connection, tick
        self.descriptors: list[int] | None = None  # set to a list to accept them
        self._buffer, self._scratch = bytearray(), np.empty(_CHUNK, np.uint8).data

    def send(self, *pieces: bytes | memoryview, descriptors: Sequence[int] = ()) -> None:
        """Send one message, which is the pieces joined, and with it any open file descriptors."""
        size = sum(map(len, pieces))
        parts = [wire.LENGTH.pack(size), *pieces]
        if size <= _CHUNK * len(pieces):  # joining small pieces costs less than a system call for each
            parts = [b"".join(parts)]
        for part in parts:
            rest = memoryview(part)
            while rest:
                try:
                    if descriptors:
                        rest = rest[socket.send_fds(self.connection, [rest], descriptors) :]
                        descriptors = ()
                    else:
                        rest = rest[self.connection.send(rest) :]
                except TimeoutError:  # `contextlib.suppress` would cost as much as a small message does
                    pass
                if rest:
                    self.tick()

    def send_value(self, value: object) -> None:
        self.send(wire.encode(value))

    def receive(self, limit: float = float("inf")) -> memoryview:
        """Return the next message. Raise EOFError at the end, and WireError if it weighs more than `limit`."""
        while len(self._buffer) < wire.LENGTH.size:
            self._buffer += self._scratch[: self._read_into(self._scratch)]
        size = wire.LENGTH.unpack_from(self._buffer)[0]
        if size > limit:
            raise wire.WireError("too large")
        start = self._buffer[wire.LENGTH.size : wire.LENGTH.size + size]
        del self._buffer[: wire.LENGTH.size + size]
        message, filled = memoryview(start), len(start)
        if filled < size:
            message = np.empty(size, np.uint8).data
            message[:filled] = start
        while filled < size:
            filled += self._read_into(message[filled:])
        if wire.decoded_size(message) > limit:
            raise wire.WireError("too large")
        return message

    def has_input(self) -> bool:
        """Return whether the other end has sent something that has not been read from the socket yet."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            return bool(selector.select(0))

    def _read_into(self, space: memoryview) -> int:
        """Read what has arrived into `space`, and return how many bytes that was: 0 if the wait timed out.

        Raise EOFError if the other end has closed.
        """
        self.tick()
        try:
            if self.descriptors is None:
                count = self.connection.recv_into(space)
            else:
                piece, received, _, _ = socket.recv_fds(
                    self.connection, min(len(space), _CHUNK), MAX_DESCRIPTORS
                )
                self.descriptors += received
                count = len(piece)
                space[:count] = piece
            if not count:
                raise EOFError
        except TimeoutError:
            count = 0
        return count
