"""`grader verify` proves again only what changed, and still gives the verdict of a full run."""

import dataclasses
import os
import subprocess
import zipfile

import pytest
from classroom import write

from grader.author.course import Course
from grader.author.release.handout import handout_files, student_zip, write_handout
from grader.author.verify import workers
from grader.verify import verify

FILES = {
    "assignment.yaml": "title: A\nseed: a-made-up-seed\npoints: 5\nforbidden: [numpy.sum]\n",
    "reference.py": '''import numpy as np

SCALE = 2


def _shift(x):
    return x + 1


def scaled(x):
    """Scale it."""
    return SCALE * _shift(x)


def total(x):
    return scaled(x).cumsum()[-1]


def norm(x):
    return np.abs(x).max()


class Tin:
    def __init__(self, size):  # given
        self.size = size

    def area(self):
        return self.size**2


answer = 1.5
''',
    "checks.py": """import numpy as np
import reference
from tools import SIZE

from grader import Problem, Variable

SHARED = np.random.default_rng(0)
LOW = {"norm": -1}


def positive(rng):
    return rng.random(SIZE)


Problem(reference.scaled).inputs(points=1, x=positive).example(x=SHARED.random(2))
Problem(reference.total).inputs(points=1, x=lambda rng: rng.random(3) * np.loadtxt("private/factor.txt"))
norm = Problem(reference.norm)
norm.example(x=SHARED.random(3) + 1.5)
norm.case("signs", "Signs.", points=1, x=lambda rng: np.array([0.3, 2, 0.1]) * rng.random() * LOW["norm"])
Problem(reference.Tin.area).inputs(points=1, self=lambda rng: reference.Tin(rng.random()))
Variable("answer", points=1)
""",
    "tools.py": "SIZE = 4\n",
    "alternatives/other.py": "def norm(x):\n    return max(map(abs, x))\n",
    "../../private/factor.txt": "3\n",
}
ALL = {"scaled", "total", "norm", "Tin.area", "answer"}
# Each edit is made on top of the last: the file, the old and the new text, and the problems to be proved again.
EDITS = [
    ("checks.py", "norm = ", "# A comment moves every line.\nnorm = ", set()),
    ("reference.py", "np.abs(x).max()", "np.abs(x).max() + 0", {"norm"}),
    ("reference.py", "SCALE * _shift(x)", "SCALE * np.sum([_shift(x)], 0)", {"scaled", "total"}),
    ("reference.py", "np.sum([_shift(x)], 0)", "_shift(x)", {"scaled", "total"}),
    ("reference.py", "self.size**2", "self.size**3", {"Tin.area"}),
    ("checks.py", "rng.random(SIZE)", "rng.random(SIZE + 1)", {"scaled"}),
    ("checks.py", '"norm": -1', '"norm": 1', {"norm"}),
    ("checks.py", "SHARED.random(2)", "SHARED.random(5)", {"scaled", "norm"}),
    ("checks.py", "+ 1.5", "+ reference.answer", {"norm"}),  # the same value, which now reveals the variable
    ("checks.py", "+ reference.answer", "+ 1.5", set()),
    ("reference.py", "answer = 1.5", "answer = np.sum([1.5]).item()", {"answer"}),
    ("reference.py", "x + 1", "x * 0", ALL),
    ("../../private/factor.txt", "3", "1e-20", ALL),
    ("alternatives/other.py", "max(", "min(", ALL),
    ("assignment.yaml", "[numpy.sum]", "[numpy.abs]", ALL),
    ("checks.py", "SHARED = ", "np.set_printoptions()\nSHARED = ", ALL),
]


@pytest.fixture
def course(tmp_path):
    write(tmp_path / "solutions/a", FILES)
    return Course(tmp_path)


def edit(course, name, old, new):
    path = course.root / "solutions/a" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def verdict(course, reuse=True):
    """Return all that `verify` finds but the times, and the problems that it proved."""
    report = verify(course.assignment("a"), seeds=1, reuse=reuse)
    problems = [dataclasses.replace(p, naive_share=0, is_reused=False) for p in report.problems.values()]
    return (report.findings, problems), {name for name, p in report.problems.items() if not p.is_reused}


def faulty(found):
    return {problem.name for problem in found[1] if problem.faults}


def test_a_reused_verdict_equals_a_fresh_one(course):
    write_handout(course.assignment("a"))
    found, proved = verdict(course)
    assert (found[0], faulty(found), proved) == ([], set(), ALL)
    for name, old, new, changed in EDITS:
        not_stored = faulty(found)
        if "reference.answer" in old:  # The proofs from before the variable was revealed are still there.
            not_stored = set()
        edit(course, name, old, new)
        found, proved = verdict(course)
        assert proved == changed | not_stored, new
        assert found == verdict(course, reuse=False)[0], new


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "checks.py",
            "rng.random(SIZE)",
            "getattr(reference, 'no' + 'rm')(rng.random(2)) * rng.random(SIZE)",
        ),
        ("checks.py", "rng.random(SIZE)", "eval('reference.norm')(rng.random(2)) * rng.random(SIZE)"),
        ("checks.py", "x=positive", "x=lambda rng, m=reference: m.norm(rng.random(2)) * rng.random(2)"),
    ],
)
def test_code_that_is_reached_by_a_computed_name(course, name, old, new):
    edit(course, name, old, new)
    verdict(course)
    edit(course, "reference.py", "np.abs(x).max()", "np.abs(x).max() + 0")
    assert verdict(course)[1] >= {"scaled", "norm"}


def test_a_function_of_numpy_is_known_by_its_name(course):
    edit(course, "checks.py", "LOW = ", "GROW = np.exp\nLOW = ")
    edit(course, "checks.py", "rng.random(SIZE)", "GROW(rng.random(SIZE))")
    verdict(course)
    edit(course, "checks.py", "GROW = np.exp", "GROW = np.cosh")
    assert verdict(course)[1] == {"scaled"}


def test_cases_that_share_a_generator_are_proved_in_order(course):
    edit(course, "checks.py", "rng.random(SIZE)", "SHARED.random(SIZE)")
    edit(course, "checks.py", "rng.random(3) *", "SHARED.random(3) *")
    write_handout(course.assignment("a"))
    for _ in range(2):
        found, proved = verdict(course)
        assert (found[0], faulty(found), proved) == ([], set(), ALL)


def test_the_store_is_private_and_may_be_damaged(course, tmp_path):
    assignment = course.assignment("a")
    fingerprint, (found, _) = assignment.fingerprint(), verdict(course)
    assert assignment.fingerprint() == fingerprint
    student_zip(assignment, handout_files(assignment), tmp_path / "a.zip")
    assert not [name for name in zipfile.ZipFile(tmp_path / "a.zip").namelist() if "verify" in name]
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert b"verify" not in subprocess.check_output(["git", "status", "-suall"], cwd=tmp_path)
    store = tmp_path / ".verify_cache/a"
    for damaged in store.read_bytes()[:-9], store.read_bytes().replace(b"worst_right", b"naive_share"):
        store.write_bytes(damaged)
        assert verdict(course) == (found, ALL)


def test_another_version_of_a_package_proves_all_again(course, tmp_path, monkeypatch):
    (tmp_path / "site/made_up-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    verdict(course)
    (tmp_path / "site/made_up-1.0.dist-info").rename(tmp_path / "site/made_up-1.1.dist-info")
    assert verdict(course)[1] == ALL


def test_workers_find_what_one_process_does(course, tmp_path, monkeypatch):
    edit(course, "alternatives/other.py", "max(", "min(")
    alone = verdict(course, reuse=False)
    # This process waits in its first hidden case, until a worker has reached another problem's.
    meeting = f"""
def meet(rng):
    import os, time
    if os.getpid() != {os.getpid()}:
        open({str(tmp_path / "met")!r}, "w").close()
    for _ in range(600):
        if os.path.exists({str(tmp_path / "met")!r}):
            break
        time.sleep(0.05)
    return dict(x=np.ones(2))
"""
    edit(course, "checks.py", "def positive", f"{meeting}\n\ndef positive")
    edit(
        course,
        "checks.py",
        ".example(x=SHARED.random(2))",
        ".example(x=SHARED.random(2))\ndeclared[0].case('m', 'M.', meet, points=0)",
    )
    edit(course, "checks.py", "norm.example", "norm.case('m', 'M.', meet, points=0)\nnorm.example")
    edit(
        course,
        "checks.py",
        "from grader import",
        "from grader.author.problem import declared\nfrom grader import",
    )
    monkeypatch.setattr(workers, "_START_SECONDS", 0)
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    found, _ = verdict(course, reuse=False)
    assert (tmp_path / "met").exists()
    assert [problem.findings for problem in found[1]] == [problem.findings for problem in alone[0][1]]


def test_the_flag_proves_everything(author):
    assert "not proved again" not in author.run("verify", "--seeds", "1")
    assert "not proved again: 2 problems" in author.run("verify", "--seeds", "1")
    assert "not proved again" not in author.run("verify", "--seeds", "1", "--fresh")


@pytest.mark.parametrize(
    "change",
    [
        "OLD = np.set_printoptions(precision=8)\nassert OLD is None",
        "def prepare():\n    np.made_up_setting = 1",
        "from numpy import seterr as quiet\ndef prepare():\n    quiet()",
    ],
)
def test_nothing_is_kept_where_a_library_may_be_changed(course, change):
    edit(course, "checks.py", "SHARED = ", f"{change}\nSHARED = ")
    verdict(course)
    assert verdict(course)[1] == ALL


def test_a_file_that_python_never_opens(course):
    edit(course, "checks.py", 'np.loadtxt("private/factor.txt")', 'os.path.getsize("private/factor.txt")')
    edit(course, "checks.py", "import reference", "import os\nimport reference")
    verdict(course)
    assert verdict(course)[1] == set()
    edit(course, "../../private/factor.txt", "3", "33")
    assert verdict(course)[1] == ALL
