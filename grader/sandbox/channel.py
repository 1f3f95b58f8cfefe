"""Sends and receives length-prefixed messages over a socket, for both sides."""

import contextlib
import selectors
import socket
from collections.abc import Callable, Sequence

import numpy as np

from grader.core import wire

MAX_DESCRIPTORS = 64
CUT_OFF = 174  # the exit status of a sandboxed process whose connection is gone
_CHUNK = 1 << 16


class Channel:
    """One end of the connection between the judge and a sandboxed process."""

    def __init__(self, connection: socket.socket, tick: Callable[[], None] = lambda: None) -> None:
        """Wrap a connected socket.

        `tick` is called before each wait, and may raise to give up.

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
                with contextlib.suppress(TimeoutError):
                    if descriptors:
                        rest = rest[socket.send_fds(self.connection, [rest], descriptors) :]
                        descriptors = ()
                    else:
                        rest = rest[self.connection.send(rest) :]
                if rest:
                    self.tick()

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
        """Read what has arrived into `space`, and return how many bytes that was: 0 if the wait timed out."""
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
