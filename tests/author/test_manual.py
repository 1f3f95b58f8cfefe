"""docs/authors/files.md and the page that extends it, run as they are written."""

import re

import pytest
from classroom import write
from workshop import DOCS, as_files, files_in, problem

import grader
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import write_handout
from grader.core.settings import LimitSettings, Settings
from grader.engine import Engine
from grader.simulation.cohort import simulate
from grader.verify import verify

PAGES = "authors/files.md", "authors/checks.md"
SETTINGS = "points: 12\nforbidden: [numpy.var, statistics]\nlimits: {cpu_seconds: 2}"
NAIVE = """\
import math

import numpy as np

def variance(x):
    mean = sum(x) / len(x)
    return sum((value - mean) ** 2 for value in x) / len(x)

def factor(A):
    L = np.zeros(A.shape)
    for i in range(len(A)):
        for j in range(i + 1):
            rest = A[i, j] - L[i] @ L[j]
            L[i, j] = math.sqrt(rest) if i == j else rest / L[j, j]
    return L.tolist()

class RunningMean:
    def __init__(self):
        self.seen = []
    def add(self, x):
        self.seen.append(x)
    def mean(self):
        return sum(self.seen) / len(self.seen)

def slope(f, x, h):
    return f(x + h) / (2 * h) - f(x - h) / (2 * h)

def top_eigenvector(A):
    v = np.arange(1.0, len(A) + 1)
    for _ in range(100):
        v = A @ v / np.linalg.norm(A @ v)
    return v

def eigenvalues(A):
    return set(np.roots(np.poly(A)))

def direction(x, y):
    return math.atan2(y, x)
"""
RIGHT = """\
import numpy as np

def variance(x):
    return np.std(x) ** 2

print(variance(np.arange(3)), np.var(np.arange(3)))

def factor(A):
    values, vectors = np.linalg.eigh(A)
    return vectors * np.sqrt(values)

class RunningMean:
    value = n = 0
    def add(self, x):
        self.n += 1
        self.value += (x - self.value) / self.n
    def mean(self):
        return self.value

def slope(f, x, h):
    return np.diff([f(x - h), f(x + h)])[0] / h / 2

def top_eigenvector(A):
    return -np.linalg.eigh(A)[1][:, -1]

def eigenvalues(A):
    return np.linalg.eigvalsh(A)[::-1]

def direction(x, y):
    return np.angle(x + 1j * y) + 2 * np.pi
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    files = files_in(*PAGES)
    files["assignment.yaml"] = files["assignment.yaml"].replace("points: 2", SETTINGS)
    write(root / "solutions/ps1", files | {"alternatives/naive.py": NAIVE, "alternatives/other.py": RIGHT})
    return Course(root).assignment("ps1")


@pytest.fixture(scope="module")
def grade(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield lambda code: engine.grade(as_files(code))


def lost(result):
    return {p["name"] for p in result["problems"] if p["kind"] == "code" and p["score"] < p["max_score"]}


def test_the_page_on_files_is_a_whole_assignment(tmp_path):
    write(tmp_path / "solutions/ps1", files_in("authors/files.md"))
    write_handout(first := Course(tmp_path).assignment("ps1"))
    report = verify(first, seeds=1)
    assert (list(report.problems), report.all_faults(), report.all_warnings()) == (["variance"], [], [])


def test_the_assignment_verifies(assignment):
    write_handout(assignment)
    report = verify(assignment)
    assert report.all_faults() + report.all_warnings() == []


def test_right_answers_get_full_marks(grade):
    result = grade(RIGHT)
    assert (result["score"], result["max_score"], lost(result)) == (12, 12, set())


@pytest.mark.parametrize(
    ("name", "right", "wrong", "mistake"),
    [
        ("variance", "np.std(x)", "np.std(x, ddof=1)", "unbiased"),
        ("variance", "np.std(x) ** 2", "np.std(x)", "rooted"),
        ("factor", "np.sqrt(values)", "values", None),
        ("factor", "vectors * np.sqrt(values)", "np.full(A.shape, np.nan)", None),
        ("RunningMean", "self.n += 1", "self.n = 1", "KeepsTheLast"),
        ("slope", "/ h / 2", "/ h", "factor_2"),
        ("top_eigenvector", "-np.linalg.eigh(A)[1][:, -1]", "np.linalg.eigh(A)[1][:, 0]", None),
        ("eigenvalues", "np.linalg.eigvalsh(A)[::-1]", "np.diag(A)", None),
        ("direction", "np.angle(x + 1j * y) + 2 * np.pi", "np.arctan(np.divide(y, x))", "loses_the_quadrant"),
        ("direction", "2 * np.pi", "np.nan", "nan"),
        ("direction", "np.angle(x + 1j * y)", "np.array([x, y])", None),
    ],
)
def test_a_wrong_answer_loses_its_own_problem(grade, name, right, wrong, mistake):
    result = grade(RIGHT.replace(right, wrong))
    found = problem(result, name)
    assert (found["score"], found["outcome"], found["mistake"]) == (0, "wrong", mistake)
    assert lost(result) == {name}


def test_a_forbidden_name(grade):
    found = problem(
        grade(
            re.findall(
                r"# a student's file\n(.*?)```", (DOCS / "authors/checks.md").read_text("utf-8"), re.DOTALL
            )[0]
        ),
        "variance",
    )
    assert (found["score"], found["outcome"]) == (0, "forbidden")
    assert problem(grade("def variance(x):\n    return x.var()\n"), "variance")["outcome"] == "passed"


def test_a_made_up_class_has_every_kind_of_mistake(assignment, grade, tmp_path):
    simulate(assignment, 30, tmp_path)
    results = [grade({path.name: path.read_bytes()}) for path in tmp_path.glob("*-nearly-right.*")]
    named = {p["mistake"] for result in results for p in result["problems"] if p["name"] in lost(result)}
    assert named == {"unbiased", "absolute_deviation", "KeepsTheLast", "loses_the_quadrant"}


def test_every_public_name_and_setting_is_described():
    names = {*grader.__all__, *Settings.model_fields, *LimitSettings.model_fields} - {"check", "submit"}
    manual = "\n".join(page.read_text("utf-8") for page in DOCS.rglob("*.md"))
    assert [name for name in names if not re.search(rf"(`|import (\w+, )*|grader\.){name}\b", manual)] == []
