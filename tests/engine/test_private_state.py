"""The class with private state of docs/authors/answers.md, by each route; and the objects of a stored plan."""

from pathlib import Path

import pytest
import workshop
from workshop import as_files, files_in, problem, scores

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.engine.live import check_live
from grader.engine.plan import Plan
from grader.sandbox.guest.objects import ObjectWatch
from grader.verify import verify

FILES = files_in("authors/answers.md", tail=", with private state")
REFERENCE = FILES["reference.py"]
IN_A_LIST = """
class Tally:
    def __init__(self):
        self.names = []

    def vote(self, name):
        self.names.append(name)

    def count(self, name):
        return self.names.count(name)
"""
FORGETS = REFERENCE.replace("self._votes.get(name, 0) + 1", "1")


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    settings = "title: Votes\nseed: the-secret-seed\npoints: 3\nlimits: {cpu_seconds: 0.3}\n"
    root = tmp_path_factory.mktemp("course")
    return workshop.assignment(
        root, settings=settings, reference=REFERENCE, checks=FILES["checks.py"], naive=IN_A_LIST
    )


@pytest.fixture(scope="module")
def grade(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield lambda code: engine.grade(as_files(code))


def test_a_declared_mistake_is_known_under_other_private_names(grade):
    for code in FORGETS, FORGETS.replace("_votes", "_n"):
        result = grade(code)
        assert scores(result) == [1, 0, 1]
        assert problem(result, "Tally.vote")["mistake"] == "forgets_earlier_votes"


def test_a_method_that_is_not_written_or_never_ends_costs_no_other(grade):
    for body in "raise NotImplementedError", "while True: pass":
        code = REFERENCE.replace("self._votes[name] = self._votes.get(name, 0) + 1", body)
        assert scores(grade(code)) == [1, 0, 1]


@pytest.mark.parametrize(("code", "outcome"), [(IN_A_LIST, "passed"), (FORGETS, "wrong")])
def test_the_check_in_a_notebook_agrees(assignment, code, outcome):
    exec(code, namespace := {})
    plan = Plan.from_json(build_plan(assignment, public_only=True).to_json())
    assert check_live(plan, "Tally.vote", namespace, None)["outcome"] == outcome


def test_the_assignment_is_verified(assignment):
    assert [fault for fault in verify(assignment).faults if "grader release" not in fault] == []


def test_the_reference_never_replays_a_history_that_a_student_sent():
    exec(REFERENCE, namespace := {})
    calls = [{"member": "secret", "kind": "set", "arguments": {"value": 1}, "objects": {}, "keywords": []}]
    recipe = {
        "makeup": "object",
        "class": "Tally",
        "parts": {},
        "number": 0,
        "history": calls,
        "needs_replay": True,
    }
    assert vars(ObjectWatch(namespace, {"0": {}}, {"0": recipe}).objects["0"]) == {}
    assert vars(ObjectWatch(namespace, {"0": {}}, {"0": recipe}, {}).objects["0"]) == {"secret": 1}


def test_the_objects_of_a_plan_of_da2cd55_are_still_built_and_judged():
    plan = Plan.loads(Path(__file__).with_name("objects-da2cd55.plan").read_bytes())
    right = plan.reference["reference.py"].decode()
    with Engine(plan) as engine:
        assert engine.grade(as_files(right))["score"] == 18
        assert engine.grade(as_files(right.replace("+= 1", "+= 2")))["score"] == 17
