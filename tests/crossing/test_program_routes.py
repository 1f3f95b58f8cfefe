"""Programs get the same result by every route, and a faulty one costs only its own problem."""

import sys

import pytest
from classroom import write, zipped
from crossing.kinds import TROUBLES, Kind
from crossing.routes import ROUTES, seen_in

from grader.author.course import Course
from grader.author.release.handout import handout_files, write_handout
from grader.student.handout import Handout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the site and Gradescope need Linux")

PROGRAMS = [
    Kind(
        "twice",
        "trouble()\nprint(2 * int(input('Number: ')))",
        ("2 *", "3 *"),
        "stdin=lambda rng: [rng.integers(1, 99)]",
    ),
    Kind(
        "save",
        "import sys\ntrouble()\nopen('out.txt', 'w').write(sys.argv[1] + '!')",
        ("!", "?"),
        "args=lambda rng: [rng.integers(999)]",
    ),
]
NEVER_STOPS = "while True:\n    try:\n        input()\n    except:\n        pass"
FIRST, SECOND = PROGRAMS
RIGHT = {f"{kind.problem}.py": kind.answer() for kind in PROGRAMS}
# Each submission's files, and the outcomes of its two programs.
WORK = {
    "right": (RIGHT, ["passed", "passed"]),
    "wrong": ({f"{kind.problem}.py": kind.answer(slips=True) for kind in PROGRAMS}, ["wrong", "wrong"]),
    "crashing": (RIGHT | {"twice.py": FIRST.answer(TROUBLES["crashing"])}, ["error", "passed"]),
    "looping": (RIGHT | {"twice.py": FIRST.answer(TROUBLES["looping"])}, ["timeout", "passed"]),
    "flooding": (RIGHT | {"twice.py": FIRST.answer(TROUBLES["flooding"])}, ["error", "passed"]),
    "asking": (RIGHT | {"twice.py": FIRST.answer(NEVER_STOPS)}, ["wrong", "passed"]),
    "missing": ({"save.py": SECOND.answer()}, ["not_attempted", "passed"]),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("programs"))
    checks = [f"Program('{kind.problem}.py').inputs(points=1, {kind.checks})" for kind in PROGRAMS]
    files = {f"reference/{path}": code for path, code in RIGHT.items()} | {
        "assignment.yaml": "title: Programs\nseed: the-secret-seed\npoints: 2\nlimits: {cpu_seconds: 0.2}\n",
        "checks.py": "\n".join(["from grader import Program", *checks]),
    }
    write(course.root / "solutions/ps1", files)
    return course


@pytest.fixture(scope="module")
def rounds(course):
    handout = handout_files(course.assignment("ps1"))
    work = {student: files for student, (files, _) in WORK.items()} | {
        "blank": {p: handout[p] for p in RIGHT}
    }
    folder = write(course.root / "uploads", {f"{s}/project.zip": zipped(files) for s, files in work.items()})
    return [{student: folder / student / "project.zip" for student in work}]


@pytest.fixture(scope="module")
def expected(course, rounds):
    return ROUTES["python"](course, "ps1", rounds)


def test_a_fault_costs_its_own_program(expected):
    outcomes = {student: list(seen.outcomes.values()) for student, seen in expected.items()}
    assert outcomes == {student: due for student, (_, due) in WORK.items()} | {"blank": ["not_attempted"] * 2}


@pytest.mark.slow
@pytest.mark.parametrize("route", ["grade", "gradescope", "site"])
def test_every_route_gives_the_same_result(course, rounds, expected, route):
    assert ROUTES[route](course, "ps1", rounds) == expected


@pytest.mark.slow
def test_the_students_check_gives_the_same_outcomes(course, expected):
    write_handout(course.assignment("ps1"))
    handout = Handout(course.assignment("ps1").handout)
    for student in ("right", "wrong", "asking", "missing"):
        seen = seen_in(handout.check({path: code.encode() for path, code in WORK[student][0].items()}))
        assert seen.outcomes == expected[student].outcomes
