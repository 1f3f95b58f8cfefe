"""Catches what student code prints."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterator
from typing import ClassVar


class TooMuchOutput(BaseException):
    """Raised when too much is printed. It is no Exception, so `except Exception` in a loop does not swallow it."""


class Printed(io.TextIOBase):
    """A stream that keeps the first `kept` characters, and stops the code once it has printed `limit`."""

    encoding = "utf-8"

    def __init__(self, limit: float, kept: float = 0) -> None:
        self.room, self._to_keep = limit, kept
        self._pieces: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def write(self, text: str | bytes) -> int:
        """Count the text, and keep it if there is room. Raise TooMuchOutput if the limit has already been passed."""
        if self.room < 0:
            raise TooMuchOutput
        self.room -= len(text)
        if self._to_keep > 0 and text:
            if isinstance(text, str):
                piece = text
            else:
                piece = bytes(text).decode(errors="replace")
            self._pieces.append(piece[: int(min(self._to_keep, len(piece)))])
            self._to_keep -= len(piece)
        return len(text)

    def close(self) -> None:
        pass

    def reconfigure(self, **settings: object) -> None:
        pass

    @property
    def buffer(self) -> "Printed":
        return self


class StandardOutput(Printed):
    """A `sys.stdout` that code may keep and write to later, as a logger or `from sys import stdout` does."""

    _answer: ClassVar["StandardOutput | None"] = None
    console: ClassVar[Callable[[bytes], int] | None] = None  # writes to the console, during a call in one

    def write(self, text: str | bytes) -> int:
        if StandardOutput.console:
            return StandardOutput.console(text.encode() if isinstance(text, str) else text)
        return Printed.write(StandardOutput._answer or self, text)

    @contextlib.contextmanager
    def collect_answer(self) -> Iterator[None]:
        """Take all that goes to standard output inside the block, even through an earlier `sys.stdout`."""
        StandardOutput._answer = self
        try:
            with contextlib.redirect_stdout(self):
                yield
        finally:
            StandardOutput._answer = None


class StandardInput(io.TextIOBase):
    """An empty `sys.stdin` that code may keep, as `from sys import stdin` does. In a console it reads what is typed."""

    def read(self, size: int | None = -1, /) -> str:
        return "" if sys.stdin is self else sys.stdin.read(-1 if size is None else size)

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return "" if sys.stdin is self else sys.stdin.readline(size)


def tidy_printed(text: str) -> str:
    """Return the text without what nobody can see: spaces at the end of a line, and blank lines at the end."""
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))
