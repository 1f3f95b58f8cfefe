"""Every kind of answer, in every kind of submission, gets the same result by every route."""

import functools
import json
import os
import sys
from typing import NamedTuple

import pytest
from classroom import write, zipped
from crossing import kinds
from crossing.routes import ROUTES, Seen, command

from grader.author.course import Course
from grader.author.release.handout import handout_files
from grader.engine import engine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the site and Gradescope need Linux")

ASSIGNMENTS = {"native": kinds.NATIVE, "imported": kinds.IMPORTED}
LIMITS = "limits: {cpu_seconds: 0.15, output_mb: 1}\n"
OUTCOMES = {
    "wrong": {"wrong"},
    "crashing": {"error"},
    "looping": {"timeout"},
    "flooding": {"error", "timeout"},
}
UNGRADABLE = ("damaged", "damaged-beside-blank", "another-assignment")
# A faulty submission has its fault in every other problem, so that the problems between show what it costs.
FAULTY = [f"{fault}-{half}" for fault in OUTCOMES for half in (0, 1)]
SUBMISSIONS = ["right", "blank", *FAULTY, *UNGRADABLE, "fixed-later", "broken-later"]


class Work(NamedTuple):
    """What a submission is expected to get, if it can be graded at all."""

    fault: str = ""
    half: int = 0

    def is_faulty(self, index):
        return bool(self.fault) and index % 2 == self.half


def work_of(submission):
    fault, _, half = {"broken-later": "wrong-1"}.get(submission, submission).partition("-")
    return Work(fault, int(half)) if fault in OUTCOMES else Work()


def answers(name, work):
    return [
        kind.answer(kinds.TROUBLES.get(work.fault), work.fault == "wrong")
        if work.is_faulty(index)
        else kind.answer()
        for index, kind in enumerate(ASSIGNMENTS[name])
    ]


def nbgrader_cell(source, label, **role):
    marks = {
        "grade": False,
        "solution": False,
        "locked": False,
        "grade_id": label,
        "schema_version": 3,
    } | role
    return {
        "cell_type": "code",
        "metadata": {"nbgrader": marks},
        "source": source,
        "outputs": [],
        "execution_count": None,
    }


def as_notebook(codes):
    cells = []
    for kind, code in zip(kinds.IMPORTED, codes):
        cells.append(nbgrader_cell(code, f"{kind.problem}_answer", solution=True))
        cells.append(nbgrader_cell(kind.checks, kind.problem, grade=True, locked=True, points=1))
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells})


def as_file(name, work):
    if name == "imported":
        return as_notebook(answers(name, work))
    return "\n\n\n".join([kinds.IMPORTS, *answers(name, work)]) + "\n"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("crossing"))
    checks = [
        f"{kinds.IMPORTS}import reference\nfrom grader import *",
        *(kind.checks for kind in kinds.NATIVE),
    ]
    settings = f"title: All\nseed: the-secret-seed\npoints: {len(kinds.NATIVE)}\npackages: {kinds.PACKAGES}\n"
    solved = [f"### BEGIN SOLUTION\n{code}\n### END SOLUTION" for code in answers("imported", Work())]
    files = {
        "solutions/native/assignment.yaml": settings + LIMITS,
        "solutions/native/reference.py": as_file("native", Work()),
        "solutions/native/checks.py": "\n".join(checks),
        "source/imported/imported.ipynb": as_notebook(solved),
    }
    write(course.root, files)
    command(course, "import", "source/imported", "--name", "imported")
    settings = course.root / "solutions/imported/assignment.yaml"
    kept = settings.read_text().partition("limits:")[0]
    settings.write_text(kept + LIMITS)
    return course


@pytest.fixture(scope="module", autouse=True)
def warm_engines():
    """Routes that make an engine for each upload share one warm process, whose start takes seconds."""
    backends, opened, owner = {}, engine.open_backend, os.getpid()

    def open_backend(*arguments):
        if os.getpid() != owner:
            return opened(*arguments)
        if (key := repr(arguments)) not in backends:
            backends[key] = opened(*arguments)
            backends[key].close = lambda: None
        return backends[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "open_backend", open_backend)
        yield
    for backend in backends.values():
        type(backend).close(backend)


@functools.cache
def rounds_of_uploads(course, name):
    filename = {"native": "native.py", "imported": "imported.ipynb"}[name]
    other = next(other for other in ASSIGNMENTS if other != name)
    blank, cut_short = (
        handout_files(course.assignment(name))[filename],
        zipped({filename: as_file(name, Work())})[:-40],
    )
    first = {student: (filename, as_file(name, work_of(student))) for student in ["right", *FAULTY]} | {
        "blank": (filename, blank),
        "damaged": ("work.zip", cut_short),
        "damaged-beside-blank": ("both.zip", zipped({filename: blank, "work.zip": cut_short})),
        "another-assignment": (filename, as_file(other, Work())),
        "fixed-later": (filename, as_file(name, Work("wrong", 0))),
        "broken-later": (filename, as_file(name, Work())),
    }
    second = {
        student: (filename, as_file(name, work_of(student))) for student in ("fixed-later", "broken-later")
    }
    rounds = []
    for number, uploads in enumerate([first, second]):
        folder = course.root / "uploads" / name / str(number)
        write(folder, {f"{student}/{file}": content for student, (file, content) in uploads.items()})
        rounds.append({student: folder / student / file for student, (file, _) in uploads.items()})
    return rounds


@functools.cache
def results_by(route, course, name):
    return ROUTES[route](course, name, rounds_of_uploads(course, name))


@pytest.mark.parametrize("submission", SUBMISSIONS)
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_fault_costs_its_own_problem_and_no_other(course, name, submission):
    seen, work = results_by("python", course, name)[submission], work_of(submission)
    if submission in UNGRADABLE:
        assert seen == Seen({}, {}, {})
        return
    for index, kind in enumerate(ASSIGNMENTS[name]):
        outcomes = OUTCOMES[work.fault] if work.is_faulty(index) else {"passed"}
        outcomes = {"not_attempted"} if submission == "blank" else outcomes
        assert seen.outcomes[kind.problem] in outcomes, kind.problem
        assert seen.scores[kind.problem] == (outcomes == {"passed"}), kind.problem


@pytest.mark.slow
@pytest.mark.parametrize("route", sorted(ROUTES.keys() - {"python", "check"}))
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_every_route_gives_the_same_result(course, name, route):
    assert results_by(route, course, name) == results_by("python", course, name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_the_students_check_gives_the_same_outcomes(course, name):
    for submission, graded in results_by("python", course, name).items():
        outcomes = dict(graded.outcomes)
        # A check cannot see whether a variable or a choice has the right value, which is secret.
        outcomes |= {secret: "passed" for secret in ("rate", "best") if outcomes.get(secret) == "wrong"}
        assert results_by("check", course, name)[submission].outcomes == outcomes, submission
