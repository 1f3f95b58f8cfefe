"""Runs the warm process, which holds numpy and no secret, and forks a child whenever the judge asks."""

import contextlib
import gc
import importlib
import os
import shutil
import signal
import socket
import sys
import threading
import time

import numpy as np

from grader.sandbox.guest import child, differences, figures, pytorch, serial
from grader.sandbox.guest.confine import changes_user
from grader.sandbox.protocol import COPY, CUT_OFF, FORK, NUMBER, STOP, Setup

_COMMON = (
    "numpy.random numpy.linalg numpy.ma numpy.typing bisect collections copy dataclasses decimal fractions "
    "functools heapq itertools math operator statistics string typing encodings.idna encodings.utf_8_sig"
)
# After a change of user, Python's own files may be out of reach.
_LESS_COMMON = (
    "numpy.fft numpy.polynomial numpy.testing array cmath concurrent.futures.thread csv datetime doctest "
    "encodings.cp1252 logging pathlib pprint timeit traceback unicodedata unittest"
)


def main(setup: Setup) -> None:
    """Load the packages, and then fork on request, or serve one submission where there is no forking."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the judge, whose end is ours
    gc.disable()  # imports make many objects and little garbage
    serial.replace_process_pools()
    modules = _COMMON.split()
    if changes_user():
        modules += _LESS_COMMON.split()
    for name in [*modules, *setup["packages"]]:
        importlib.import_module(name)
    importlib.import_module(setup["reader"])  # now, since confined code cannot read this package
    if "matplotlib" in sys.modules:
        figures.warm_up()
    pytorch.warm_up(setup["folders"])
    serial.replace_data_loader_workers()
    differences.watch_libraries()
    # scikit-learn looks for its thread pools once, by reading /proc, which confined code may not.
    if find := getattr(sys.modules.get("sklearn.utils.parallel"), "_get_threadpool_controller", None):
        find()
    gc.enable()
    if sys.platform == "win32":
        connection = socket.fromshare(sys.stdin.buffer.read())
    else:
        connection = socket.socket(fileno=setup["descriptor"])
    connection.setblocking(True)
    if setup["forks"]:
        _warm_up()
        if _fork_on_request(connection, setup):  # a judge that was killed cannot clear up
            shutil.rmtree(setup["folders"], ignore_errors=True)
    else:
        if sys.platform != "linux":
            _watch(setup["judge"])
        _serve_and_exit(connection, setup)


def _warm_up() -> None:
    """Do once the work that every fork would otherwise repeat."""
    np.linalg.solve(np.eye(64) @ np.eye(64), np.random.default_rng(0).normal(size=64))  # sets up BLAS
    if sys.platform == "linux":
        from grader.sandbox.guest import linux

        linux.prefer_huge_pages()
    gc.collect()
    gc.freeze()  # a collection would write to, and so copy, every page


def _fork_on_request(judge: socket.socket, setup: Setup) -> bool:
    """Start and end children as the judge asks, and end them all when it is gone. Return whether it left unannounced."""
    children: set[int] = set()
    try:
        while True:
            message, descriptors, _, _ = socket.recv_fds(judge, NUMBER.size, 1)
            if not message:
                return True
            (pid,) = NUMBER.unpack(message)
            if pid == STOP:
                return False
            if pid in (FORK, COPY):
                answer = os.fork()
                if answer == 0:
                    if pid == COPY:
                        judge.close()  # or the first judge would not learn of the first process's end
                        _fork_for_another_and_exit(socket.socket(fileno=descriptors[0]), setup)
                    _serve_and_exit(socket.socket(fileno=descriptors[0]), setup)
                os.close(descriptors[0])
                children.add(answer)
            else:
                children.remove(pid)
                answer = _end(pid)
            judge.sendall(NUMBER.pack(answer))
    except ConnectionError:
        return True
    finally:
        for pid in children:
            _end(pid)


def _fork_for_another_and_exit(judge: socket.socket, setup: Setup) -> None:
    """In a fresh copy of the warm process, fork sandboxes for another judge until it is done, and exit."""
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the first judge reads that pipe to its end
        _fork_on_request(judge, setup)
    finally:
        os._exit(0)


def _end(pid: int) -> int:
    """Kill a child, and return its exit status."""
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _serve_and_exit(connection: socket.socket, setup: Setup) -> None:
    """Serve one submission and end this process, with the status CUT_OFF if the connection broke."""
    try:
        with contextlib.suppress(EOFError):
            child.serve(connection, setup)
    except OSError:
        os._exit(CUT_OFF)
    finally:
        os._exit(0)


def _watch(judge: int) -> None:
    """Start a thread that ends this process when the judge is gone, for systems whose kernel cannot be asked to."""
    import psutil

    def wait() -> None:
        """Wait until the judge's process is gone, and then end this one."""
        while psutil.pid_exists(judge):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
