"""A submission's calls go to its process in batches, which must change no result and disclose nothing."""

import contextlib
import socket
import time

import numpy as np
import psutil
import pytest
import workshop
from workshop import CHECKS, HIDDEN, RIGHT, as_files, problem, scores

from grader.author.planning import build_plan
from grader.core import wire
from grader.core.limits import Limits
from grader.engine import Engine
from grader.loader.submission import LoaderSpec
from grader.sandbox.host.backends import open_backend
from grader.sandbox.host.calls import SHARED_FROM, Request
from grader.sandbox.host.session import BATCH_WEIGHT, Session
from grader.sandbox.protocol import MAX_DESCRIPTORS, Channel

COUNTING = "seen = []\ndef count(x):\n    seen.append(1)\n    return len(seen), float(x[0])\n"


@pytest.fixture(params=["fork", "spawn"])
def session(request, monkeypatch):
    monkeypatch.setenv("GRADER_BACKEND", request.param)
    with contextlib.closing(open_backend(Limits(), [])) as backend:
        opened = Session(backend, LoaderSpec("ps1", {"count": "function"}), as_files(COUNTING))
        with contextlib.closing(opened):
            yield opened


def counts(how_many, size=1):
    return [Request("count", [np.full(size, float(number))], 100) for number in range(how_many)]


@pytest.mark.parametrize("size", [1, SHARED_FROM // 16, SHARED_FROM // 8], ids=["tiny", "copied", "shared"])
def test_more_calls_than_one_batch_holds_each_run_once_and_in_order(session, size):
    requests = counts(2 * max(MAX_DESCRIPTORS, 2 * BATCH_WEIGHT // SHARED_FROM) + 1, size)
    session.send_ahead(requests)
    replies = session.call(requests[:3], 5) + session.call(requests[3:], 5)
    assert [reply.value for reply in replies] == [(n + 1, n) for n in range(len(requests))]


def test_a_call_that_was_not_foreseen_never_gets_the_reply_to_another(session):
    first, second, third = counts(3)
    session.send_ahead([first, second])
    assert [reply.value[1] for reply in session.call([first, third], 5)] == [0, 2]


def test_a_reply_that_has_come_is_not_timed_any_further():
    ours, theirs = socket.socketpair()
    ours.settimeout(0.01)
    ticks = []

    def tick():
        ticks.append(Channel(theirs).send(wire.encode("done")))

    with ours, theirs:
        assert wire.decode(Channel(ours, tick).receive()) == "done"
    assert len(ticks) == 1


@pytest.mark.parametrize("ends_first", [True, False])
def test_a_closed_connection_is_named_whichever_side_ends_the_process(session, ends_first):
    rest = "pass" if ends_first else "time.sleep(60)"
    session.files = as_files(f"import os, time\ndef count(x):\n    os.closerange(3, 256)\n    {rest}\n")
    requests = counts(1)
    session.send_ahead(requests)
    while ends_first and psutil.Process(session._process.pid).status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.01)
    assert "closed the grader's connection" in session.call(requests, 5)[0].message


def test_no_hidden_input_is_in_the_process_while_a_public_case_runs(grade_quickly):
    looks = f"""
import sys
def mean(x):
    frame, found = sys._getframe(), False
    while frame := frame.f_back:
        texts = [value for value in frame.f_locals.values() if isinstance(value, bytes)]
        found |= any(np.float64({HIDDEN}).tobytes() in text for text in texts)
    return "in the batch" if found else "nowhere"
"""
    public, hidden = problem(grade_quickly(RIGHT + looks), "mean")["cases"]
    assert (public["evidence"]["got"], hidden["evidence"]["got"]) == ("'nowhere'", "'in the batch'")


def test_a_property_between_other_cases_needs_no_new_process(tmp_path, monkeypatch):
    never_negative = '''
@variance.property(points=1)
def never_negative(variance, rng):
    """Is never negative."""
    assert variance(rng.normal(size=3)) >= 0
'''
    settings = workshop.SETTINGS.replace("points: 6", "points: 7")
    plan = build_plan(workshop.assignment(tmp_path, checks=CHECKS + never_negative, settings=settings))
    assert scores_and_processes(plan, RIGHT, monkeypatch) == ([2, 3, 2], 1)


def test_a_second_look_at_an_object_needs_no_new_process(tmp_path, monkeypatch):
    reference = """
class Tally:
    def __init__(self):
        self.total = 0.0

    def add(self, x):
        self.total += x

    def half(self):
        return self.total / 2
"""
    checks = """
from reference import Tally
from grader import Problem

used = Tally()
used.add(0.37)
Problem(Tally.add).case("one", "One.", points=3, self=used, x=1.25)
Problem(Tally.half).case("one", "One.", points=3, self=used)
"""
    plan = build_plan(workshop.assignment(tmp_path, reference=reference, checks=checks))
    keeps_more = reference.replace("+= x", "+= x\n        self.last = x")
    assert scores_and_processes(plan, keeps_more, monkeypatch) == ([3, 3], 1)


def scores_and_processes(plan, source, monkeypatch):
    with Engine(plan) as engine:
        engine.grade(as_files(source))  # the first also probes the sandbox
        start, started = engine.backend.start, []
        monkeypatch.setattr(engine.backend, "start", lambda: started.append(1) or start())
        return scores(engine.grade(as_files(source))), len(started)
