"""One submission in the sandbox. After a crash or a time-out, a new process goes on with the next call."""

import contextlib
import errno
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from grader.core import wire
from grader.core.errors import SandboxError
from grader.core.limits import MEGABYTE
from grader.core.result import Difference, Files, Outcome, Place, describe_place
from grader.sandbox.channel import MAX_DESCRIPTORS
from grader.sandbox.guest.runner import REPLY_OVERHEAD, Runner
from grader.sandbox.host.backends import Backend
from grader.sandbox.host.calls import Reply, Request, clean, read_difference, read_place, read_reply
from grader.sandbox.host.process import Process, Stopped, out_of_memory
from grader.sandbox.loader.analysis import StaticAnalysis
from grader.sandbox.loader.submission import LoaderSpec

ANALYSIS_SECONDS = 20
ANALYSIS_WEIGHT = 400 * MEGABYTE  # pasted pictures, as text; no student code has run yet
MAX_STUCK_STATEMENTS = 4
_NO_TIME = "Its top-level statements take too long."
BATCH_WEIGHT = 2 * MEGABYTE  # a batch waits in the student's memory


@dataclass
class StandIns:
    parameters: dict[str, list[str]]  # of each problem that is stood in for
    ask: Callable[[str, list[Any]], tuple[Reply, float]]  # gives the reply, and the time that it took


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
    _number = 0
    _used_folder = False  # by a process that has ended
    _beyond_loading: Stopped | None = field(default=None, init=False)
    _sent: deque[Request] = field(default_factory=deque, init=False)  # whose replies are not read yet

    @property
    def did_not_load(self) -> bool:
        return self._beyond_loading is not None

    @property
    def used_folder(self) -> bool:
        """Whether the working folder has held any file of the student's, handed in or written by their code."""
        return self._used_folder or bool(self._process and self._process.used_folder())

    def open(self) -> StaticAnalysis:
        """Loads the submission, unless it is loaded. Statements that never return are left out."""
        while not (self._process and self._process.alive) and not self._beyond_loading:
            self._retire()
            if self.budget and self.budget.seconds <= 0:
                self._beyond_loading = Stopped("timeout", _NO_TIME)
            else:
                self._load()
        return self.analysis

    def close(self) -> None:
        self._retire()

    def leave_budget(self) -> None:
        """What runs from now on bears on no grade, so other sessions must not pay for it."""
        if self.budget and self._process:
            self.budget.seconds -= self._process.time_used()
        self.budget = None

    def again(self, **changes: Any) -> "Session":
        """The same submission, to be loaded afresh."""
        return replace(self, **{"stuck": dict(self.stuck), "failures": {}, "differences": {}, **changes})

    def cpu_time(self) -> float:
        """Of the present process, sleep included."""
        return self._process.time_used() if self._process and self._process.alive else 0.0

    def send_ahead(self, requests: Iterable[Request]) -> None:
        """Lets the process start on the next calls, in the order given. Fewer turns cost less CPU."""
        self.open()
        if not self._sent and not self._beyond_loading:
            with contextlib.suppress(Stopped):  # `call` starts again with a new process
                self._send(requests, self.backend.limits.cpu_seconds)

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        """Return the replies in order, each made within `seconds`.

        There is at least one. They end early if the process ends, or once they weigh as much as one result may.
        """
        if any(sent is not request for sent, request in zip(self._sent, requests)):
            self._retire()  # it is at work on other calls
        self.open()
        if self._beyond_loading:
            return [Reply(failure=self._beyond_loading.outcome, message=self._beyond_loading.message)]
        process, replies = cast(Process, self._process), []
        room = self.backend.limits.result_mb * MEGABYTE
        try:
            for index, request in enumerate(requests):
                if not self._sent:
                    self._send(requests[index:], seconds)
                process.allow(seconds * self._sent.popleft().time_factor)
                replies.append(self._reply(process, request))
                room -= replies[-1].size
                if not process.alive or room < 0:
                    break
        except Stopped as stopped:
            places = (read_place(frame, self.analysis.get("sources", [])) for frame in stopped.frames)
            replies.append(
                Reply(failure=stopped.outcome, message=stopped.message, frames=list(filter(None, places)))
            )
        return replies

    def _retire(self) -> None:
        if self._process:
            process, self._process = self._process, None
            process.end()
            self._used_folder |= process.used_folder()
            if self.budget:
                self.budget.seconds -= process.time_used()

    def _send(self, requests: Iterable[Request], seconds: float) -> None:
        """Sends as many as fit in one batch: their sizes, of which 0 stands for a shared one, and the rest."""
        messages, descriptors, weight = [], [], 0
        for request in requests:
            if (memory := request.share()) is not None:
                descriptors.append(memory)
            messages.append(request.message if memory is None else b"")
            self._sent.append(request)
            weight += len(messages[-1])
            if weight >= BATCH_WEIGHT or len(descriptors) == MAX_DESCRIPTORS:
                break
        if messages:
            process = cast(Process, self._process)
            process.allow(seconds)
            process.send(wire.encode([list(map(len, messages)), b"".join(messages)]), descriptors)

    def _reply(self, process: Process, request: Request) -> Reply:
        self._number += 1
        limits, has_live_threads = self.backend.limits, False
        max_bytes = (
            max(request.max_bytes, limits.result_mb * MEGABYTE) if self.stand_ins else request.max_bytes
        )
        while True:
            message = process.receive(max_bytes + 2 * REPLY_OVERHEAD)
            number = message.get("number")
            if type(number) is int and number == self._number:
                break
            if "ask" in message:
                self._stand_in(process, message)
            elif "has_live_threads" in message:
                has_live_threads = True
            elif type(number) is not int:  # a reply with another number is left over from a forgery
                raise process.garbled()
        reply = read_reply(message, self.analysis.get("sources", []))
        reply.size = process.last_size
        if reply.exception == "OSError" and any(
            os.strerror(n) in reply.text for n in (errno.ENOSPC, errno.EFBIG)
        ):
            self.backend.folders.require_space()
        if reply.exception == "MemoryError":
            reply.failure, reply.message = "out_of_memory", out_of_memory(limits.memory_mb).message
        if reply.exception == "MemoryError" or (has_live_threads and not request.keeps_objects):
            process.end()
        return reply

    def _stand_in(self, process: Process, message: dict[str, Any]) -> None:
        name, arguments = message["ask"], message.get("arguments")
        if not (self.stand_ins and type(name) is str and name in self.stand_ins.parameters):
            raise process.garbled()
        started = time.thread_time()
        reply, seconds = self.stand_ins.ask(name, list(arguments) if type(arguments) is list else [])
        process.charge(seconds + time.thread_time() - started)
        process.send(wire.encode({"exception": reply.exception} if reply.failure else {"value": reply.value}))

    def _load(self) -> None:
        self._sent.clear()
        process = self._process = Process(self.backend)
        process.relied_on = self.relied_on
        limits, self._number, running = self.backend.limits, 0, None
        load_request = {
            "files": self.files,
            "spec": vars(self.spec),
            "analyse": not self.analysis,
            "analysis_only": self.analysis_only,
            "only": self.only,
            "reading": self.reading,
            "skip": list(self.stuck),
            "replaced": self.stand_ins.parameters if self.stand_ins else {},
            "max_bytes": int(limits.result_mb * MEGABYTE),
            "output": limits.output_mb * MEGABYTE,
        }
        try:
            process.allow(ANALYSIS_SECONDS)
            process.send(wire.encode(load_request))
            message = process.receive(ANALYSIS_WEIGHT)
            if "fault" in message:
                process.end()
                raise SandboxError(f"The loader failed: {message['fault']}")
            self.analysis = self.analysis or cast(StaticAnalysis, message)
            if "unreadable" in self.analysis:
                self._beyond_loading = Stopped("error", self.analysis["unreadable"])
                return
            if self.analysis_only:
                self._beyond_loading = Stopped("error", "The files were only analysed.")
                return
            process.limit_memory()
            allowance = max(limits.cpu_seconds, 1)
            process.allow(allowance)
            while "failures" not in (message := process.receive(limits.result_mb * MEGABYTE)):
                if "ask" in message:
                    self._stand_in(process, message)
                    continue
                running = clean(message.get("running"))
                if process.time_used() > (
                    self.budget.seconds if self.budget else MAX_STUCK_STATEMENTS * allowance
                ):
                    running = None
                    raise Stopped("timeout", _NO_TIME)
                process.allow(allowance)
            self._read_failures(message["failures"], message.get("differences"))
        except Stopped as stopped:
            if not self.analysis:
                self.analysis = StaticAnalysis(
                    unreadable=f"The files are too large or complex to read. {stopped.message}"
                )
            self._retire()
            given_up = not self.budget and len(self.stuck) - self.forgiven >= MAX_STUCK_STATEMENTS
            if not running or running in self.stuck or given_up:
                self._beyond_loading = Stopped(stopped.outcome, f"The file did not load. {stopped.message}")
            else:
                self.stuck[running] = stopped.with_traceback(None)

    def _read_failures(self, failures: Any, differences: Any) -> None:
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


def _items(value: Any) -> Iterable[tuple[Any, Any]]:
    return value.items() if type(value) is dict else ()


class LocalSession:
    """The same calls on trusted functions in this process: the reference, or a notebook's own."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        runner.interruptible = True

    def open(self) -> None:
        pass

    def cpu_time(self) -> float:
        return 0.0

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        messages = (self.runner.answer(request.message, bytearray(request.message)) for request in requests)
        return [read_reply(wire.decode(bytearray().join(message)), []) for message in messages]
