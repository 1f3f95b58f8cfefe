"""Runs one sandboxed process, which confines itself, loads the submission and answers calls."""

import _thread
import faulthandler
import gc
import linecache
import mmap
import os
import signal
import socket
import sys
import warnings
from functools import partial
from itertools import accumulate, pairwise
from types import TracebackType

import numpy as np

from grader.core import wire
from grader.errors import UsageError
from grader.loader import noop_modules
from grader.loader.analysis import StaticAnalysis
from grader.loader.execute import Execution
from grader.loader.kinds import KINDS
from grader.loader.reader import Reader
from grader.loader.submission import LoaderSpec, Submission
from grader.sandbox.guest import workplace
from grader.sandbox.guest.confine import confine, try_protections, writes_for_itself
from grader.sandbox.guest.differences import take_difference
from grader.sandbox.guest.printing import Printed, StandardInput, StandardOutput
from grader.sandbox.guest.randomness import replace_system_randomness, seed_globals
from grader.sandbox.guest.run_files import Traces
from grader.sandbox.guest.runner import Runner, describe_error
from grader.sandbox.guest.script import scripts_of
from grader.sandbox.guest.stand_in import StandIn
from grader.sandbox.protocol import Channel, LoadRequest, Setup

_DEPTH_TO_READ = 6000  # a tree takes more frames to compile than the source that it came from


def serve(connection: socket.socket, setup: Setup) -> None:
    """Confine this process, load the submission that the judge sends, and answer its calls until it hangs up."""
    channel = Channel(connection)
    if sys.platform == "linux":
        channel.descriptors = []
    folder = wire.decode(channel.receive())
    try:
        limit_memory = confine(setup, folder, connection.fileno())
        workplace.move_in(folder)
    except UsageError as error:
        return channel.send_value({"refusal": str(error)})
    except OSError as error:
        return channel.send_value({"fault": str(error)})
    if not writes_for_itself():
        workplace.write_through_judge(channel)
    if sys.platform != "win32":  # the judge asks where it is stuck before it ends it
        faulthandler.register(signal.SIGUSR1, connection.fileno(), all_threads=False)
    channel.send_value({"ready": True})
    warnings.simplefilter("ignore")
    sys.stdin = StandardInput()
    sys.stdout, sys.stderr = StandardOutput(float("inf")), Printed(float("inf"))
    request = wire.decode(channel.receive())
    if "canaries" in request:
        limit_memory()
        channel.send_value(try_protections(request["canaries"]))
    elif "paper" in request:
        limit_memory()
        sys.modules[setup["reader"]].serve(channel, request)
    elif execution := _read(channel, sys.modules[setup["reader"]].READER, request):
        limit_memory()
        _answer_calls(channel, _load(channel, execution, request["output"]))
    return None


def _read(channel: Channel, reader: Reader, request: LoadRequest) -> Execution | None:
    """Parse the files and send their analysis. Return what will run them, or None if nothing is to be run."""
    gc.disable()  # parsing makes many objects and no garbage
    usual_depth = sys.getrecursionlimit()
    sys.setrecursionlimit(_DEPTH_TO_READ)
    try:
        analysis, execution = _analyse(channel, reader, request)
    except MemoryError:
        analysis, execution = {"unreadable": "The code is too large to be read."}, None
    except RecursionError:
        analysis, execution = {"unreadable": "The code is nested too deeply to be read."}, None
    except Exception as error:  # no student code has run, so this one is ours
        channel.send_value({"fault": describe_error(error)["text"]})
        raise
    channel.send_value(analysis)
    sys.setrecursionlimit(usual_depth)
    gc.freeze()
    gc.enable()
    return execution


def _analyse(
    channel: Channel, reader: Reader, request: LoadRequest
) -> tuple[StaticAnalysis, Execution | None]:
    """Parse and analyse the submission. Return the analysis, and the execution to run unless none is needed."""
    submission = reader.parse(request["files"], LoaderSpec(**request["spec"]))
    # The submission keeps what it needs, and the rest should not count as the student's memory.
    request["files"] = {}
    if request["analyse"]:
        analysis = reader.analyse(submission)
    else:
        analysis = StaticAnalysis()
    if "unreadable" in analysis or request["analysis_only"]:
        return analysis, None

    def stand_in(name: str, own: object) -> object:
        classes = partial(execution.classes, name)
        made = StandIn(channel, name, request["replaced"][name], request["max_bytes"], classes)
        if KINDS[submission.spec.graded.get(name, "function")].is_value:
            return made.value()
        return made.function(own)

    execution: Execution = reader.execute(
        submission,
        announce=lambda key: channel.send(wire.encode({"running": key})),
        skip=request["skip"],
        replaced=request["replaced"],
        stand_in=stand_in,
        only=request["only"],
        reading=request["reading"],
    )
    _publish_source(submission)
    workplace.lay_out(submission.own_files())
    return analysis, execution


def _publish_source(submission: Submission) -> None:
    """Let `inspect.getsource` read the student's code, as it can in Jupyter. `torch.jit.script` needs that."""
    for source in submission.sources:
        lines = [f"{line}\n" for line in source.lines]
        linecache.cache[source.filename] = 0, None, lines, source.filename
        if source.cell is None:  # the source of a class is looked for in its module's file
            path = submission.own_path(source.file)
            linecache.cache[path] = 0, None, lines, path


def _load(channel: Channel, execution: Execution, output_limit: float) -> Runner:
    """Run the statements that the answers need, tell the judge which failed, and return a runner of the answers."""
    replace_system_randomness()  # so that even code that draws by itself gets the same grade each time
    seed_globals(0)
    noop_modules.reporter.send = lambda package: channel.send_value({"relied_on": package})
    differences: dict[str, str] = {}  # from the student's machine, by the key of the statement that met one
    running, announce = "", execution.announce

    def note_difference(key: str, error: BaseException | None) -> None:
        if difference := take_difference(error):
            differences[key] = difference

    def begin(key: str) -> None:
        """Note any difference that the last statement met, and tell the judge that this statement is starting."""
        nonlocal running
        note_difference(running, None)
        running = key
        announce(key)

    execution.announce = begin
    runner = Runner(execution.answers() | scripts_of(execution), output_limit, _locate)
    runner.float_errors = dict(np.geterr())  # as the student has them, since an answer may catch one
    execution.announce = lambda key: None  # a module that is imported during a call is part of that call
    note_difference(running, None)
    failures = {}
    for statement, error in execution.failures.items():
        note_difference(statement.key, error)
        at = _locate(error.__traceback__) or statement.start
        failures[statement.key] = [*at, describe_error(error)["text"]]
    for statements in execution.needed.values():
        failures |= {s.key: [s.source.index, *s.error] for s in statements if s.error}
    channel.send_value({"failures": failures, "differences": differences})
    return runner


def _answer_calls(channel: Channel, runner: Runner) -> None:
    """Answer batches of calls for ever. A batch is the sizes of its requests, and the requests joined."""
    number, threads = 0, _thread._count()
    while True:
        sizes, joined = wire.decode(channel.receive())
        for start, stop in pairwise(accumulate(sizes, initial=0)):
            number += 1
            if request := joined[start:stop]:
                reply = runner.answer(request, bytearray(request), number)
            else:
                reply = runner.answer(*_map_shared(channel), number)
            # A thread that was left running would be charged to the next call.
            if _thread._count() > threads or Traces.are_left:
                channel.send_value({"is_spent": True})
            channel.send(*reply)
            del reply  # so that the next call reuses its memory


def _map_shared(channel: Channel) -> tuple[mmap.mmap, mmap.mmap]:
    """Map a large request, which comes as sealed shared memory, twice. Only pages that are written get copied."""
    assert channel.descriptors
    descriptor = channel.descriptors.pop(0)
    original, scratch = (mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY) for _ in range(2))
    os.close(descriptor)
    return original, scratch


def _locate(traceback: TracebackType | None) -> list[int] | None:
    """Return the source and line of the innermost frame that is the student's."""
    found = None
    while traceback:
        filename = traceback.tb_frame.f_code.co_filename
        if filename.startswith("<source "):
            found = [int(filename[8:-1]), traceback.tb_lineno or 1]
        traceback = traceback.tb_next
    return found
