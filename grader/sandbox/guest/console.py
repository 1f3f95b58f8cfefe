"""Runs code as if at a terminal: with typed input and some files, recording all that it shows and writes."""

import builtins
import contextlib
import getpass
import io
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from itertools import groupby
from types import FrameType
from typing import IO, Any, ClassVar, Literal, NoReturn, TypedDict

from grader.core.limits import MEGABYTE
from grader.sandbox.guest.printing import StandardOutput, TooMuchOutput
from grader.sandbox.guest.run_files import StartingFiles, folder_with

MAX_SCREEN = 2 * MEGABYTE
_MAX_READS_PAST_THE_END = 100
_PIECES_IN_ORDER = 5000
_MAX_SHARED_INPUT = 64 * 1024  # bytes; it travels with each call of a stand-in
_DESCRIPTORS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}

Part = Literal["command", "printed", "stderr", "exit", "prompt", "typed", "end"]
"""What a piece of the screen is. "exit" is the text of `sys.exit(text)`, and "end" a read past the end of the input."""

Ending = Literal["success", "failure", "waiting", "never_stops"]
"""How a run ended. The last two were asking for more input: one raised EOFError, and the other had to be stopped."""


class Exchange(TypedDict):
    """All that one run did."""

    screen: list[tuple[Part, str]]  # in order
    ending: Ending
    files: dict[str, str | bytes]  # those that it made or changed
    returned: object


class ConsoleOptions(TypedDict):
    """How a function is called in a console."""

    stdin: str
    files: StartingFiles
    whole: bool  # the result is the whole `Exchange`, and not only what the function returns


def run_in_console(
    call: Callable[[], object], stdin: str, files: StartingFiles, command: str = ""
) -> Exchange:
    """Make the call with this input and these files, and then tidy the working folder.

    If the call raises an exception, the screen so far is printed, and the exception goes on.
    """
    console = _Console(stdin, command)
    exchange = Exchange(screen=[], ending="success", files={}, returned=None)
    try:
        with folder_with(files, exchange["files"]), console.connected():
            exchange["returned"] = console.run(call)
    except BaseException:
        sys.stdout.write("".join(text for _, text in console.screen()))
        raise
    exchange["screen"], exchange["ending"] = console.screen(), console.ending
    return exchange


def call_in_console(call: Callable[[], object], options: ConsoleOptions) -> object:
    """Call a function in a console. Return the exchange, or else its result or what kept it from giving one."""
    exchange = run_in_console(call, options["stdin"], options["files"])
    if options["whole"]:
        return exchange
    sys.stdout.write("".join(text for part, text in exchange["screen"] if part == "printed"))
    if exchange["ending"] in ("waiting", "never_stops"):
        raise EOFError("it asks for more input than there is")
    if exchange["ending"] == "failure":
        raise SystemExit(1)
    return exchange["returned"]


def unread_input() -> str | None:
    """Return the input that is left in the present console. Return None if there is no console, or too much."""
    console = _Console.present
    if not console:
        return None
    with console.keys.getbuffer()[console.keys.tell() :] as unread:
        if len(unread) > _MAX_SHARED_INPUT:
            return None
        return bytes(unread).decode(errors="replace")


def record(call: Callable[[], object], stdin: str) -> Exchange:
    """Make a call in a console, for `replay` to repeat in another process.

    What it returns is a pair: the call's result, and the name of the built-in class of its exception or "".
    """

    def caught() -> tuple[object, str]:
        try:
            return call(), ""
        except Exception as error:
            return None, next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")

    console = _Console(stdin, "")
    with console.connected():
        returned = console.run(caught)
    return Exchange(screen=console.screen(), ending=console.ending, files={}, returned=returned)


def replay(exchange: Exchange) -> None:
    """Read and print in the present console as a recorded call did, and exit if it did."""
    assert _Console.present
    status: str | int = int(exchange["ending"] != "success")
    for part, text in exchange["screen"]:
        if part in ("typed", "end"):
            for _ in range(text.count("\n")):
                sys.stdin.readline()
        elif part == "printed":
            print(text, end="", flush=True)
        elif part == "exit":
            status = text.removesuffix("\n")
        elif part != "command":
            _Console.present.show(part, text.encode())
    if exchange["returned"] is None:
        sys.exit(status)


class _Clock:
    """Makes the pauses of one run take no time, though the clocks of `time` move on as if they had."""

    def __init__(self, console: "_Console") -> None:
        self._console, self._skipped, self._usual_sleep = console, 0.0, time.sleep
        self._threads = threading.active_count()

    def replacements(self) -> dict[str, object]:
        clocks = {name: self._moved_on(vars(time)[name]) for name in ("time", "monotonic", "perf_counter")}
        return {"sleep": self._sleep, **clocks}

    def _moved_on(self, clock: Callable[[], float]) -> Callable[[], float]:
        return lambda: clock() + self._skipped

    def _sleep(self, seconds: float, /) -> None:
        # A pause may be meant to let another thread work.
        if self._console.is_running and threading.active_count() == self._threads and seconds > 0:
            self._skipped += seconds
        else:
            self._usual_sleep(seconds)


class _Stopped(BaseException):
    """Ends code that never stops asking for input, or printing."""


class _Stopper:
    """A trace function that raises `_Stopped` at each line of one frame, so that no `except:` can swallow it.

    Python drops a trace function once it has raised. So each of these installs the next as it is dropped.
    """

    def __init__(self, frame: FrameType, console: "_Console") -> None:
        self._frame, self._console = frame, console
        sys.settrace(lambda *event: None)
        frame.f_trace = self

    def __call__(self, frame: FrameType, event: str, argument: object) -> Any:
        if event != "line":
            return self
        del self  # or the traceback would keep it from being dropped
        raise _Stopped

    def __del__(self) -> None:
        if self._console.is_running:
            _Stopper(self._frame, self._console)


class _Stream(io.RawIOBase):
    """Standard input, output or error. Like a terminal, it gives one line at a time."""

    def __init__(self, console: "_Console", number: int) -> None:
        self._console, self._number = console, number
        self.name = ("<stdin>", "<stdout>", "<stderr>")[number]

    def fileno(self) -> int:
        return self._number

    def readable(self) -> bool:
        return self._number == 0

    def writable(self) -> bool:
        return self._number != 0

    def readinto(self, space: Any) -> int:
        line = self._console.type_in(self._console.keys.readline(len(space)))
        space[: len(line)] = line
        return len(line)

    def write(self, data: Any) -> int:
        return self._console.show("printed" if self._number == 1 else "stderr", bytes(data))

    def close(self) -> None:
        pass


class _Console:
    """The terminal of one run."""

    present: ClassVar["_Console | None"] = None

    def __init__(self, stdin: str, command: str) -> None:
        self.keys = io.BytesIO(stdin.encode())
        self.ending: Ending = "success"
        self.is_running = False
        self._pieces: list[tuple[Part, bytes]] = [("command", command.encode())]
        self._room = MAX_SCREEN
        self._is_unfinished = False  # whether the latest read gave a last line that has no line break
        self._ends: list[int] = []  # the index of each "end" among the pieces
        self._opened: weakref.WeakSet[IO[Any]] = weakref.WeakSet()
        self._usual_open, self._usual_read, self._usual_write = io.open, os.read, os.write

    def run(self, call: Callable[[], object]) -> object:
        """Make the call, note how it ends, and return its result."""
        usual_trace = sys.gettrace()
        self.is_running = True
        try:
            return call()
        except SystemExit as exit:
            self._note_exit(exit.code)
        except EOFError:
            if not self._ends:
                raise
            self.ending = "waiting"
        except _Stopped:
            if self._room < 0:
                raise TooMuchOutput from None
            self.ending = "never_stops"
        finally:
            self.is_running = False
            sys.settrace(usual_trace)
            self._flush([sys.stdout, *self._opened])  # as Python does when it ends
        return None

    def screen(self) -> list[tuple[Part, str]]:
        """Return what was shown, with neighbouring pieces of one part joined. An endless exchange is cut short."""
        pieces = list(self._pieces)
        # Far down a long exchange, the order of reading and printing is not worth its weight.
        far = slice(_PIECES_IN_ORDER, min(self._ends, default=len(pieces)) - 1)
        pieces[far] = sorted(pieces[far], key=lambda piece: piece[0])
        if self.ending == "never_stops":
            pieces = pieces[: self._ends[2] + 1]
        joined = (
            (part, b"".join(data for _, data in group)) for part, group in groupby(pieces, lambda p: p[0])
        )
        return [(part, data.decode(errors="replace")) for part, data in joined]

    def show(self, part: Part, data: bytes) -> int:
        """Put some bytes on the screen, and return how many they were."""
        self._room -= len(data)
        if self._room < 0 and self.is_running:
            self._stop()
        self._pieces.append((part, data))
        return len(data)

    def type_in(self, data: bytes) -> bytes:
        """Echo what has been read, and return it. Empty data means the end of the input."""
        was_unfinished = self._is_unfinished
        self._is_unfinished = bool(data) and not data.endswith(b"\n") and self._is_at_end()
        if data:
            self._pieces.append(("typed", data + b"\n" if self._is_unfinished else data))
        if (
            data or was_unfinished
        ):  # The read that ends a last line without a line break asks for nothing more.
            return data
        self._ends.append(len(self._pieces))
        self._pieces.append(("end", b"" if self._pieces[-1][0] == "end" else b"^D\n"))
        if len(self._ends) > _MAX_READS_PAST_THE_END and self.is_running:
            self._stop()
        return data

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Make every usual way to read and print lead to this console, inside the block."""
        streams = {"stdin": self._open(0), "stdout": self._open(1, "w"), "stderr": self._open(2, "w")}
        replacements: dict[object, dict[str, object]] = {
            sys: {**streams, **{f"__{name}__": stream for name, stream in streams.items()}},
            builtins: {"input": self._input, "open": self._open, "exit": sys.exit, "quit": sys.exit},
            io: {"open": self._open},
            os: {"read": self._read, "write": self._write, "_exit": sys.exit},
            time: _Clock(self).replacements(),
            getpass: {"getpass": lambda prompt="Password: ", stream=None: self._input(prompt)},
        }
        usual = {
            module: {name: vars(module).get(name) for name in new} for module, new in replacements.items()
        }
        try:
            for module, new in replacements.items():
                vars(module).update(new)
            StandardOutput.console, _Console.present = _Stream(self, 1).write, self
            yield
        finally:
            StandardOutput.console, _Console.present = None, None
            for module, old in usual.items():
                vars(module).update(old)

    def _is_at_end(self) -> bool:
        return self.keys.tell() == len(self.keys.getbuffer())

    def _input(self, prompt: object = "", /) -> str:
        self._flush([sys.stdout])
        if (
            prompt != "" or self._is_at_end()
        ):  # An empty one matters only there, and would lengthen the record.
            self.show("prompt", str(prompt).encode())
        line: str = sys.stdin.readline()
        if not line:
            raise EOFError("EOF when reading a line")
        return line.removesuffix("\n")

    def _open(self, file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
        opened: Any
        number = file if isinstance(file, int) else _DESCRIPTORS.get(str(file))
        if number not in (0, 1, 2):
            opened = self._usual_open(file, mode, *arguments, **keywords)
        else:
            opened = _Stream(self, number)
            if opened.readable():
                opened = io.BufferedReader(opened)
            if "b" not in mode:
                opened = io.TextIOWrapper(opened, "utf-8", newline="\n", write_through=True)
        self._opened.add(opened)
        return opened

    def _read(self, descriptor: int, size: int) -> bytes:
        if descriptor != 0:
            return self._usual_read(descriptor, size)
        return self.type_in(
            self.keys.read(size or -1)
        )  # `os.fstat(0).st_size`, which asks for all, is 0 here

    def _write(self, descriptor: int, data: bytes) -> int:
        if descriptor not in (1, 2):
            return self._usual_write(descriptor, data)
        return _Stream(self, descriptor).write(data)

    def _note_exit(self, code: object) -> None:
        if code not in (None, 0):
            self.ending = "failure"
        if not isinstance(code, int | None):
            self._pieces.append(("exit", f"{code}\n".encode(errors="replace")[:MAX_SCREEN]))

    def _stop(self) -> NoReturn:
        """End the code that is running, whatever it catches."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code is not _Console.run.__code__:
            is_ours = str(frame.f_globals.get("__name__")).startswith("grader.")
            if not (is_ours or isinstance(frame.f_trace, _Stopper)):
                _Stopper(frame, self)
            frame = frame.f_back
        raise _Stopped

    @staticmethod
    def _flush(files: list[Any]) -> None:
        for file in files:
            with contextlib.suppress(Exception):  # it may be closed
                file.flush()
