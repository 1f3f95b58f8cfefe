"""The life of one sandboxed process: confine, load the submission, answer calls."""

import _thread
import faulthandler
import gc
import io
import linecache
import mmap
import os
import signal
import socket
import sys
import warnings
from itertools import accumulate, pairwise
from types import TracebackType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.errors import UsageError
from grader.sandbox.channel import Channel
from grader.sandbox.guest import canary, workplace
from grader.sandbox.guest.confine import confine, writes_for_itself
from grader.sandbox.guest.differences import take_difference
from grader.sandbox.guest.printing import Printed
from grader.sandbox.guest.randomness import replace_system_randomness, seed_globals
from grader.sandbox.guest.runner import Runner, describe_error
from grader.sandbox.guest.stand_in import StandIn
from grader.sandbox.loader import noop_modules
from grader.sandbox.loader.analysis import analyse
from grader.sandbox.loader.execute import Execution
from grader.sandbox.loader.kinds import KINDS
from grader.sandbox.loader.submission import LoaderSpec, Submission
from grader.sandbox.notebooks.analysis import analyse_notebooks
from grader.sandbox.notebooks.kernel import Kernel
from grader.sandbox.notebooks.submission import NotebookSubmission

_DEPTH_TO_READ = 6000  # a tree takes more frames to compile than the source that it came from
_BY_NEED: Any = Submission, analyse, Execution
_IN_ORDER: Any = NotebookSubmission, analyse_notebooks, Kernel


def serve(connection: socket.socket, setup: dict[str, Any]) -> None:
    channel = Channel(connection)
    if sys.platform == "linux":
        channel.descriptors = []
    folder = wire.decode(channel.receive())
    _find_thread_pools()
    try:
        limit_memory = confine(setup, folder, connection.fileno())
        workplace.move_in(folder)
    except (OSError, UsageError) as error:
        channel.send(wire.encode({"refusal" if isinstance(error, UsageError) else "fault": str(error)}))
        return
    if not writes_for_itself():
        workplace.write_through_judge(channel)
    if sys.platform != "win32":  # the judge asks where it is stuck before it ends it
        faulthandler.register(signal.SIGUSR1, connection.fileno(), all_threads=False)
    channel.send(wire.encode({"ready": True}))
    warnings.simplefilter("ignore")
    sys.stdin = io.StringIO()
    sys.stdout = sys.stderr = Printed(float("inf"))
    load_request = wire.decode(channel.receive())
    if "canaries" in load_request:
        limit_memory()
        channel.send(wire.encode(canary.try_all(load_request["canaries"])))
    elif execution := _read(channel, load_request):
        limit_memory()
        _answer_calls(channel, _load(channel, execution, load_request["output"]))


def _find_thread_pools() -> None:
    """scikit-learn does so once, by reading /proc, which a confined process may not. KMeans and others need it."""
    if find := getattr(sys.modules.get("sklearn.utils.parallel"), "_get_threadpool_controller", None):
        find()


def _read(channel: Channel, load_request: dict[str, Any]) -> Execution | None:
    """All that is done before any of the student's code runs."""

    def stand_in(name: str, own: Any) -> Any:
        made = StandIn(
            channel, name, load_request["replaced"][name], load_request["max_bytes"], execution.classes
        )
        return (
            made.value()
            if KINDS[submission.spec.graded.get(name, "function")].is_value
            else made.function(own)
        )

    gc.disable()  # parsing makes many objects and no garbage
    usual_depth = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEPTH_TO_READ)
    try:
        spec = LoaderSpec(**load_request["spec"])
        read, examine, execute = _IN_ORDER if spec.notebooks else _BY_NEED
        submission = read(load_request.pop("files"), spec)
        found = examine(submission) if load_request["analyse"] else {}
        if "unreadable" in found or load_request["analysis_only"]:
            channel.send(wire.encode(found))
            return None
        execution: Execution = execute(
            submission,
            announce=lambda key: channel.send(wire.encode({"running": key})),
            skip=load_request["skip"],
            replaced=load_request["replaced"],
            stand_in=stand_in,
            only=load_request["only"],
            reading=load_request["reading"],
        )
        _publish_source(submission)
        workplace.lay_out(submission.own_files())
        channel.send(wire.encode(found))
    except (MemoryError, RecursionError) as error:
        cause = "too large" if isinstance(error, MemoryError) else "nested too deeply"
        channel.send(wire.encode({"unreadable": f"The code is {cause} to be read."}))
        return None
    except Exception as error:  # no student code has run, so this one is ours
        channel.send(wire.encode({"fault": describe_error(error)["text"]}))
        raise
    sys.setrecursionlimit(usual_depth)
    gc.freeze()
    gc.enable()
    return execution


def _publish_source(submission: Submission) -> None:
    """Let `inspect.getsource` read the student's code, as it can in Jupyter. `torch.jit.script` needs that."""
    for source in submission.sources:
        lines = [f"{line}\n" for line in source.lines]
        linecache.cache[source.filename] = 0, None, lines, source.filename
        if source.cell is None:  # the source of a class is looked for in its module's file
            path = submission.own_path(source.file)
            linecache.cache[path] = 0, None, lines, path


def _load(channel: Channel, execution: Execution, output_limit: float) -> Runner:
    replace_system_randomness()  # so that even code that draws by itself gets the same grade each time
    seed_globals(0)
    noop_modules.reporter.send = lambda package: channel.send(wire.encode({"relied_on": package}))
    differences: dict[str, str] = {}
    announce, running = execution.announce, ""

    def begin(key: str) -> None:
        """Note what the last statement met, and tell the judge which one runs next."""
        nonlocal running
        if difference := take_difference(None):
            differences[running] = difference
        running = key
        announce(key)

    execution.announce = begin
    runner = Runner(execution.answers(), output_limit, _locate)
    if difference := take_difference(None):
        differences[running] = difference
    for statement, error in execution.failures.items():
        if difference := take_difference(error):
            differences[statement.key] = difference
    runner.float_errors = dict(np.geterr())  # as the student has them, since an answer may catch one
    execution.announce = lambda key: None  # a module that is imported during a call is part of that call
    failures = {
        statement.key: [*(_locate(error.__traceback__) or statement.start), describe_error(error)["text"]]
        for statement, error in execution.failures.items()
    }
    for statements in execution.needed.values():
        failures |= {s.key: [s.source.index, *s.error] for s in statements if s.error}
    channel.send(wire.encode({"failures": failures, "differences": differences}))
    return runner


def _answer_calls(channel: Channel, runner: Runner) -> None:
    number, threads = 0, _thread._count()
    while True:
        sizes, joined = wire.decode(channel.receive())
        for start, stop in pairwise(accumulate(sizes, initial=0)):
            number += 1
            if request := joined[start:stop]:
                reply = runner.answer(request, bytearray(request), number)
            else:
                reply = runner.answer(*_map_shared(channel), number)
            if _thread._count() > threads:  # a thread that was left running would be charged to the next call
                channel.send(wire.encode({"has_live_threads": True}))
            channel.send(*reply)
            del reply  # so that the next call reuses its memory


def _map_shared(channel: Channel) -> tuple[mmap.mmap, mmap.mmap]:
    """A large request comes as sealed shared memory, of which only the pages that are written get copied."""
    assert channel.descriptors
    descriptor = channel.descriptors.pop(0)
    original, scratch = (mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY) for _ in range(2))
    os.close(descriptor)
    return original, scratch


def _locate(traceback: TracebackType | None) -> list[int] | None:
    """The source and line of the innermost frame that is the student's."""
    found = None
    while traceback:
        filename = traceback.tb_frame.f_code.co_filename
        if filename.startswith("<source "):
            found = [int(filename[8:-1]), traceback.tb_lineno or 1]
        traceback = traceback.tb_next
    return found
