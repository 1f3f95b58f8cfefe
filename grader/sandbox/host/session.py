"""Runs one submission in the sandbox. After a crash or a time-out, a new process goes on with the next call."""

import contextlib
import errno
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.result import Difference, Files, Outcome, Place, describe_place
from grader.errors import SandboxError
from grader.loader.analysis import StaticAnalysis
from grader.loader.submission import LoaderSpec
from grader.sandbox.guest.runner import Runner
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.calls import Reply, Request, clean, read_difference, read_place, read_reply
from grader.sandbox.host.process import Process, Stopped, out_of_memory
from grader.sandbox.protocol import MAX_DESCRIPTORS, REPLY_OVERHEAD, LoadRequest, Message

ANALYSIS_SECONDS = 20
ANALYSIS_WEIGHT = 400 * MEGABYTE  # pasted pictures, as text; no student code has run yet
MAX_STUCK_STATEMENTS = 4
_NO_TIME = "Its top-level statements take too long."
_NO_SPACE = os.strerror(errno.ENOSPC), os.strerror(errno.EFBIG)
BATCH_WEIGHT = 2 * MEGABYTE  # a batch waits in the student's memory


@dataclass
class StandIns:
    """The problems that the reference answers in the student's place, and how it is asked."""

    parameters: dict[str, list[str]]  # of each problem that is stood in for
    ask: Callable[[str, list[object]], tuple[Reply, float]]  # gives the reply, and the time that it took


@dataclass
class Budget:
    """Seconds of CPU time and sleep, which several sessions share."""

    seconds: float


@dataclass
class LoadFailure:
    """A top-level statement that raised an exception, or had to be stopped."""

    place: Place | None
    text: str
    outcome: Outcome = "error"

    @property
    def where(self) -> str:
        return describe_place(self.place) if self.place else "a statement"

    @property
    def note(self) -> str:
        """What the student is told of it, below a problem that needs it."""
        return f"It depends on {self.where}, which failed: {self.text}"


@dataclass
class Session:
    """One submission, loaded in one sandboxed process at a time."""

    backend: Backend
    spec: LoaderSpec
    files: Files
    stand_ins: StandIns | None = None
    analysis: StaticAnalysis = field(default_factory=lambda: StaticAnalysis())
    stuck: dict[str, Stopped] = field(default_factory=dict)  # statements that never returned, and how
    failures: dict[str, LoadFailure] = field(default_factory=dict)  # by statement
    differences: dict[str, Difference] = field(default_factory=dict)  # that each statement met
    only: list[str] | None = None  # the answers to load, if not all
    reading: list[int] | None = None  # the statements to run, if not what the answers plainly need
    budget: Budget | None = None  # no statement is started once it is spent
    forgiven: int = 0  # how many of the stuck statements were another session's
    analysis_only: bool = False  # none of the student's code is run
    relied_on: set[str] = field(default_factory=set)  # stand-ins for packages; `again` shares this set
    _process: Process | None = field(default=None, init=False)
    _number = 0  # of the last call that was answered
    _running: str | None = field(default=None, init=False)  # the key of the statement that is being loaded
    _used_folder = False  # by a process that has ended
    _not_loaded: Stopped | None = field(default=None, init=False)
    _sent: deque[Request] = field(default_factory=deque, init=False)  # whose replies are not read yet

    @property
    def did_not_load(self) -> bool:
        return self._not_loaded is not None

    @property
    def used_folder(self) -> bool:
        """Whether the working folder has held any file of the student's, handed in or written by their code."""
        return self._used_folder or bool(self._process and self._process.used_folder())

    def open(self) -> StaticAnalysis:
        """Load the submission if it is not loaded, without the statements that never return. Return its analysis."""
        while not (self._process and self._process.alive) and not self._not_loaded:
            self.close()
            if self.budget and self.budget.seconds <= 0:
                self._not_loaded = Stopped("timeout", _NO_TIME)
            else:
                self._load()
        return self.analysis

    def close(self) -> None:
        """End the present process, and charge its time to the budget. A later call starts another."""
        if self._process:
            process, self._process = self._process, None
            process.end()
            self._used_folder |= process.used_folder()
            if self.budget:
                self.budget.seconds -= process.time_used()

    def leave_budget(self) -> None:
        """Stop charging the shared budget, since what runs from now on bears on no grade."""
        if self.budget and self._process:
            self.budget.seconds -= self._process.time_used()
        self.budget = None

    def again(self, **changes: Any) -> "Session":
        """Return a new session of the same submission, with these fields changed."""
        return replace(self, **{"stuck": dict(self.stuck), "failures": {}, "differences": {}, **changes})

    def cpu_time(self) -> float:
        """Return the CPU time and sleep of the present process."""
        return self._process.time_used() if self._process and self._process.alive else 0.0

    def send_ahead(self, requests: Iterable[Request]) -> None:
        """Let the process start on the next calls, in this order. Fewer turns between processes cost less CPU."""
        self.open()
        if not self._sent and not self._not_loaded:
            with contextlib.suppress(Stopped):  # `call` starts again with a new process
                self._send(requests, self.backend.limits.cpu_seconds)

    def call(self, requests: list[Request], seconds: float, pause_after: float = math.inf) -> list[Reply]:
        """Return the replies in order, each made within `seconds`.

        There is at least one. They end early if the process ends, or once they weigh as much as one result may,
        or have taken `pause_after` seconds on the clock.
        """
        if any(sent is not request for sent, request in zip(self._sent, requests)):
            self.close()  # it is at work on other calls
        self.open()
        if self._not_loaded:
            return [Reply(failure=self._not_loaded.outcome, message=self._not_loaded.message)]
        process, replies = cast(Process, self._process), []
        room, until = self.backend.limits.result_mb * MEGABYTE, time.monotonic() + pause_after
        try:
            for index, request in enumerate(requests):
                if not self._sent:
                    self._send(requests[index:], seconds)
                process.allow(seconds * self._sent.popleft().time_factor)
                replies.append(self._reply(process, request))
                room -= replies[-1].size
                if not process.alive or room < 0 or time.monotonic() > until:
                    break
        except Stopped as stopped:
            places = (read_place(frame, self.analysis.get("sources", [])) for frame in stopped.frames)
            replies.append(
                Reply(failure=stopped.outcome, message=stopped.message, frames=list(filter(None, places)))
            )
        return replies

    def _send(self, requests: Iterable[Request], seconds: float) -> None:
        """Send as many of the requests as fit in one batch. A large one goes as shared memory, and is empty here."""
        messages, descriptors, weight = [], [], 0
        for request in requests:
            self._sent.append(request)
            if (memory := request.share()) is None:
                messages.append(request.message)
            else:
                messages.append(b"")
                descriptors.append(memory)
            weight += len(messages[-1])
            if weight >= BATCH_WEIGHT or len(descriptors) == MAX_DESCRIPTORS:
                break
        if messages:
            process = cast(Process, self._process)
            process.allow(seconds)
            process.send(wire.encode([list(map(len, messages)), b"".join(messages)]), descriptors)

    def _reply(self, process: Process, request: Request) -> Reply:
        """Wait for the reply to the next call, and end the process if it is no longer fit for another."""
        message, is_spent = self._receive_reply(process, request)
        reply = read_reply(message, self.analysis.get("sources", []))
        reply.size = process.last_size
        if reply.exception == "OSError" and any(cause in reply.text for cause in _NO_SPACE):
            self.backend.folders.require_space()
        if reply.exception == "MemoryError":
            reply.failure = "out_of_memory"
            reply.message = out_of_memory(self.backend.limits.memory_mb).message
            process.end()
        elif is_spent and not request.keeps_objects:
            process.end()
        return reply

    def _receive_reply(self, process: Process, request: Request) -> tuple[Message, bool]:
        """Serve the process until its reply comes. Return that, and whether the call left a thread or other state behind."""
        self._number += 1
        limit = max(request.max_bytes, self.backend.limits.result_mb * MEGABYTE) + 2 * REPLY_OVERHEAD
        is_spent = False
        while True:
            message = process.receive(limit)
            number = message.get("number")
            if type(number) is int and number == self._number:
                return message, is_spent
            if "ask" in message:
                self._stand_in(process, message)
            elif "is_spent" in message:
                is_spent = True
            elif type(number) is not int:  # a reply with another number is left over from a forgery
                raise process.garbled()

    def _stand_in(self, process: Process, message: Message) -> None:
        """Pass a student's call on to the reference, and charge the student with the time that it takes."""
        name, arguments = message["ask"], message.get("arguments")
        if not (
            self.stand_ins
            and type(name) is str
            and name in self.stand_ins.parameters
            and type(arguments) is list
        ):
            raise process.garbled()
        started = time.thread_time()
        reply, seconds = self.stand_ins.ask(name, arguments)
        process.charge(seconds + time.thread_time() - started)
        if reply.failure:
            process.send(wire.encode({"exception": reply.exception}))
        else:
            process.send(wire.encode({"value": reply.value}))

    def _load(self) -> None:
        """Start a process, and have it load the submission. If a statement stops it, `open` tries again without that."""
        self._sent.clear()
        process = self._process = Process(self.backend)
        process.relied_on = self.relied_on
        self._number, self._running = 0, None
        try:
            self._receive_analysis(process)
            if "unreadable" in self.analysis:
                self._not_loaded = Stopped("error", self.analysis["unreadable"])
            elif self.analysis_only:
                self._not_loaded = Stopped("error", "The files were only analysed.")
            else:
                self._follow_statements(process)
        except Stopped as stopped:
            self.close()
            self._note_stop(stopped)

    def _receive_analysis(self, process: Process) -> None:
        """Send the files to a new process, and keep its analysis of them if the session has none yet."""
        limits = self.backend.limits
        request = LoadRequest(
            files=self.files,
            spec=vars(self.spec),
            analyse=not self.analysis,
            analysis_only=self.analysis_only,
            only=self.only,
            reading=self.reading,
            skip=list(self.stuck),
            replaced=self.stand_ins.parameters if self.stand_ins else {},
            max_bytes=int(limits.result_mb * MEGABYTE),
            output=limits.output_mb * MEGABYTE,
        )
        process.allow(ANALYSIS_SECONDS)
        process.send(wire.encode(request))
        message = process.receive(ANALYSIS_WEIGHT)
        if "fault" in message:
            process.end()
            raise SandboxError(f"The loader failed: {message['fault']}")
        # No student code has run yet, so this message can be trusted.
        self.analysis = self.analysis or cast(StaticAnalysis, message)

    def _follow_statements(self, process: Process) -> None:
        """Give each top-level statement its time, until the process says that it has loaded."""
        limits = self.backend.limits
        allowance = max(limits.cpu_seconds, self.spec.statement_seconds, 1)
        in_all = self.budget.seconds if self.budget else MAX_STUCK_STATEMENTS * allowance
        process.limit_memory()
        process.allow(allowance)
        while "failures" not in (message := process.receive(limits.result_mb * MEGABYTE)):
            if "ask" in message:
                self._stand_in(process, message)
            elif process.time_used() > in_all:
                self._running = None
                raise Stopped("timeout", _NO_TIME)
            else:
                self._running = clean(message.get("running"))
                process.allow(allowance)
        self._read_failures(message["failures"], message.get("differences"))

    def _note_stop(self, stopped: Stopped) -> None:
        """Remember the statement that stopped a load, so that the next leaves it out; or else give up loading."""
        if not self.analysis:
            self.analysis = StaticAnalysis(
                unreadable=f"The files are too large or complex to read. {stopped.message}"
            )
        has_too_many = not self.budget and len(self.stuck) - self.forgiven >= MAX_STUCK_STATEMENTS
        if not self._running or self._running in self.stuck or has_too_many:
            self._not_loaded = Stopped(stopped.outcome, f"The file did not load. {stopped.message}")
        else:
            self.stuck[self._running] = stopped.with_traceback(None)

    def _read_failures(self, failures: object, differences: object) -> None:
        """Take in what the process says of its top-level statements. Student code may have written it."""
        sources = self.analysis.get("sources", [])
        for key, failure in _items(failures):
            if type(failure) is list and len(failure) == 3:
                self.failures[key] = LoadFailure(read_place(failure[:2], sources), clean(failure[2]))
        for key, stopped in self.stuck.items():
            at = [int(part) if part.isdecimal() else -1 for part in key.split(":")]
            self.failures[key] = LoadFailure(read_place(at, sources), stopped.message, stopped.outcome)
        for key, kind in _items(differences):
            if difference := read_difference(kind):
                self.differences[key] = difference


def _items(value: object) -> Iterable[tuple[str, object]]:
    """Return the items of what student code sent, if that is a dict."""
    return value.items() if type(value) is dict else ()


class LocalSession:
    """Makes the same calls in this process, on trusted functions: the reference's, or a student's own at home."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        runner.interruptible = True

    def open(self) -> None:
        pass

    def cpu_time(self) -> float:
        return 0.0

    def call(self, requests: list[Request], seconds: float, pause_after: float = math.inf) -> list[Reply]:
        messages = (self.runner.answer(request.message, bytearray(request.message)) for request in requests)
        return [read_reply(wire.decode(bytearray().join(message)), []) for message in messages]
