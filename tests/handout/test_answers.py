"""docs/authors/answers.md, run as written: each kind of answer, from the author's files to the student's check."""

# ruff: noqa: E501
import hashlib
import json
import random
import shutil

import pytest
from classroom import write
from kernels import cells_of, execute, text
from workshop import as_files, files_in, problem

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files, write_handout
from grader.author.verify.whole import release_warnings
from grader.engine import Engine
from grader.errors import AuthorError
from grader.gradescope.package import gradescope_zip
from grader.simulation.maker import Maker, code_in_notebook
from grader.verify import verify

SETTINGS = "format: 2\ntitle: Kinds\nseed: the-secret-seed\n"
HEIGHTS = "158.2\n181.3\n174.9\n166.1\n190.4\n"
MANIFEST = f"""files:
  - {{path: heights.txt, sha256: {hashlib.sha256(HEIGHTS.encode()).hexdigest()}, source: made up, licence: CC0, credit: none}}
"""
NAIVE = """\
import math

class Gaussian:
    def log_density(self, x):
        return [math.log(math.exp(-((v - self.mu) / self.sigma) ** 2 / 2) / self.sigma / math.sqrt(math.tau)) for v in x]
    def score(self, x):
        return sum(self.log_density(x)) / len(x)
    def update(self, x):
        self.mu = sum(x) / len(x)
        self.sigma = math.sqrt(sum((v - self.mu) ** 2 for v in x) / len(x))

def precision(sigma):
    if not sigma > 0:
        raise ValueError
    return 1 / sigma / sigma
"""
RIGHT = """\
import numpy as np

heights = np.loadtxt("datasets/heights.txt")

def standardized(x, mu, sigma):
    return (x - mu) / sigma

class Gaussian:
    def __init__(self, mu, sigma):
        self.mu, self.sigma = mu, sigma

    def log_density(self, x):
        z = standardized(x, self.mu, self.sigma)
        return -0.5 * (z * z + np.log(2 * np.pi * self.sigma**2))

    def score(self, x):
        return np.sum(self.log_density(x)) / x.size

    def update(self, x):
        self.mu = np.mean(x)
        self.sigma = np.sqrt(np.var(x))

tall = heights.copy()
tall = tall[tall > 170]
tall_mean = tall.sum() / len(tall)
resampled = heights[np.random.randint(5, size=500)]
more_data = "b"

def precision(sigma):
    if sigma > 0:
        return 1 / sigma**2
    raise ValueError(sigma)
"""


def course(root, *changes):
    files = files_in("authors/answers.md") | {
        "alternatives/naive.py": NAIVE,
        "alternatives/other.py": RIGHT,
    }
    files["assignment.yaml"] = f"{SETTINGS}points: 10\ndatasets: [heights.txt]\n"
    for name, old, new in changes:
        assert old in files[name]
        files[name] = files[name].replace(old, new) if old else files[name] + new
    write(root / "solutions/ps1", files)
    write(root / "datasets", {"heights.txt": HEIGHTS, "manifest.yaml": MANIFEST})
    return Course(root).assignment("ps1")


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def grade(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield lambda code: engine.grade(as_files(code))


def lost(result):
    return [p["name"] for p in result["problems"] if p["kind"] == "code" and p["score"] < p["max_score"]]


def test_it_verifies_though_its_reference_is_random(assignment):
    write_handout(assignment)
    report = verify(assignment, seeds=1)
    assert report.all_faults() + report.all_warnings() == []
    assert release_warnings(assignment, build_plan(assignment, public_only=True)) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            ('"b"', way)
            for way in ('"(B)"', '["B"]', '{"b"}', '"Shrinks."', 'np.array(["B"])', '"B: shrinks"')
        ),
        ("np.random.randint(5,", "np.random.default_rng().integers(5,"),
        ("more_data =", "tall[0] = 0\nmore_data ="),
        ("raise ValueError(sigma)", "raise np.linalg.LinAlgError"),
        ('"datasets/heights.txt"', '"/content/heights.txt"'),
        ('heights = np.loadtxt("datasets/heights.txt")', ""),
    ],
)
def test_right_answers_get_full_marks(grade, old, new):
    assert old in RIGHT and grade(RIGHT.replace(old, new))["score"] == 9


@pytest.mark.parametrize(
    ("name", "old", "new", "mistake"),
    [
        ("Gaussian.log_density", " + np.log(2 * np.pi * self.sigma**2)", "", "no_constant"),
        ("Gaussian.score", "/ x.size", "", "factor_n"),
        ("Gaussian.update", "np.sqrt(np.var(x))", "np.var(x)", "keeps_the_variance"),
        ("tall", "tall > 170", "tall > 180", None),
        ("tall", "tall[tall > 170]", "tall[tall > 170", None),
        ("tall_mean", "tall.sum() / len(tall)", "heights.mean()", "everyone"),
        ("resampled", "randint(5,", "randint(2,", None),
        (
            "resampled",
            "heights[np.random.randint(5, size=500)]",
            "np.random.randint(5, size=500)",
            "positions",
        ),
        ("more_data", '"b"', '"c"', "chose_C"),
        ("more_data", '"b"', '"ABC"', "chose_C"),
        ("more_data", '"b"', '["A", "B"]', None),
        ("more_data", '"b"', '"maybe"', None),
        ("more_data", '"b"', '["B"]\ntall_mean = tall.mean()\nmore_data[0] = "A"', None),
        ("precision", "raise ValueError(sigma)", "return -1.0", "should_raise"),
        ("precision", "ValueError(sigma)", "KeyError(sigma)", "other_exception"),
    ],
)
def test_a_wrong_answer_loses_its_own_problem(grade, name, old, new, mistake):
    result = grade(RIGHT.replace(old, new))
    assert lost(result) == [name]
    assert mistake in (None, problem(result, name)["mistake"])


def test_a_file_that_draws_at_its_top_level_always_gives_the_same(grade):
    code = "import random, numpy as np\ntall_mean = random.random() + np.random.rand() + np.random.default_rng().random()"
    assert len({problem(grade(code), "tall_mean")["digest"] for _ in range(2)}) == 1


def test_a_choice_gets_no_second_guess_through_an_earlier_answer(grade):
    code = RIGHT.replace("tall.sum() / len(tall)", "0").replace('"b"', '"B" if tall_mean else "A"')
    assert lost(grade(code)) == ["tall_mean", "more_data"]


def test_other_wrong_draws_are_not_taken_for_a_random_mistake(grade):
    code = RIGHT.replace("heights[np.random.randint(5, size=500)]", "np.random.randint(9, size=500)")
    assert problem(grade(code), "resampled")["mistake"] is None


def test_several_right_options(tmp_path):
    with Engine(build_plan(course(tmp_path, ("reference.py", '"B"', '{"B", "A"}')))) as engine:
        for answer, score in ('["b", "A"]', 1), ('"a and b"', 1), ('"BA"', 1), ('"A"', 0), ('"A, B, C"', 0):
            assert engine.grade(as_files(f"more_data = {answer}"))["score"] == score


def test_no_byte_of_the_handout_depends_on_a_hidden_value(assignment, tmp_path):
    changes = ('"B"', '["A", "B"]'), ("> 170]", "> 160]"), ("size=500)", "size=500)[::-1]")
    seed = "assignment.yaml", "the-secret-seed", "another-secret"
    other = course(tmp_path, seed, *(("reference.py", *change) for change in changes))
    assert handout_files(other) == handout_files(assignment)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("reference.py", "(x - mu) / sigma", "_minus(x, mu) / sigma\n_minus = np.subtract", "uses _minus, which students do not get"),
        ("reference.py", 'more_data = "B"', 'more_data = "B"  # given', "graded, so it cannot be given"),
        ("reference.py", 'more_data = "B"', 'more_data = "D"', "the options are A, B, C"),
        ("reference.py", 'raise ValueError("sigma must be positive")', "[][0]", "IndexError"),
        ("checks.py", '{"C": "The', '{"B": "The', "not one of its wrong options"),
        ("checks.py", "self=reference.Gaussian(1.0, 2.0)", "self=(1.0, 2.0)", r"as in self=reference.Gaussian\("),
    ],
)  # fmt: skip
def test_an_authors_slip_is_named(tmp_path, file, old, new, said):
    with pytest.raises(AuthorError, match=said):
        build_plan(course(tmp_path, (file, old, new)))


def test_release_names_what_is_neither_given_nor_graded(tmp_path):
    method = "reference.py", "    def score(", "    def peak(self):\n        return self.mu\n\n    def score("
    other = course(tmp_path, method, ("reference.py", "", "def helper(): pass\ndef _own(): pass\n"))
    (warning,) = release_warnings(other, build_plan(other, public_only=True))
    assert warning.startswith("Students do not get Gaussian.peak, helper: neither")


def test_a_property_takes_a_dict_or_a_dataclass_for_a_tuple(tmp_path):
    check = "@Problem(reference.ends).property(points=1)\ndef both(ends):\n    low, high = ends([3, 1])\n    assert (low, high) == (1, 3)\n"
    ends = "def ends(x):\n    low, high = min(x), max(x)\n    return low, high\n"
    record = "import dataclasses\nEnds = dataclasses.make_dataclass('Ends', ['high', 'low'])\n"
    with Engine(build_plan(course(tmp_path, ("reference.py", "", ends), ("checks.py", "", check)))) as engine:
        for result, score in ("dict(high=high, low=low)", 1), ("Ends(high, low)", 1), ("Ends(low, high)", 0):
            code = record + ends.replace("return low, high", f"return {result}")
            assert engine.grade(as_files(code))["score"] == score


@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
def test_a_made_up_student_with_each_mistake_is_charged_for_it_once(assignment, grade, suffix):
    maker = Maker(assignment)
    for slipping, mistake in [(declared, name) for declared in maker.problems for name in declared.mistakes]:
        pieces = maker.with_mistake(maker.styles[0], slipping, mistake)
        result = grade({f"ps1{suffix}": maker.file(pieces, "right", suffix, "# Made up\n", random.Random(0))})
        assert lost(result) == [slipping.name]
        assert problem(result, slipping.name)["mistake"] == mistake


def test_the_students_check_in_a_terminal(assignment, unpacked, run):
    folder = unpacked(assignment)
    (folder / "ps1.py").write_text(RIGHT.replace('"b"', '"A"').replace("np.sqrt(np.var(x))", "np.var(x)"))
    status, said = run(folder, "grader", "check", "Gaussian", "more_data")
    assert (
        status == 1
        and "Problems that pass: 2 of 3. Values that are set, but that only grading can check: 1, worth 1"
        in said
    )
    assert said.count("only grading checks its value") == 1
    assert "self.mu = 1 self.sigma = 2" in said and "sigma is the standard deviation" in said


def test_the_students_check_in_a_notebook(assignment, unpacked, grade, kernel_environment):
    folder = unpacked(assignment)
    code = RIGHT.replace('"b"', '"D"').replace("/ x.size", "/ x.sise").replace("- mu) /", "- mu) * 1 /")
    notebook = code_in_notebook((folder / "ps1.ipynb").read_text("utf-8"), code)
    said = text(*execute(cells_of(notebook), folder))
    assert (
        "Problems that pass: 3 of 5. Values that are set, but that only grading can check: 3" in said
        and "the options are A, B, C" in said
    )
    assert "in score, at: return np.sum" in said and "You changed the given code for standardized" in said
    assert lost(grade({"ps1.ipynb": notebook})) == ["more_data", "Gaussian.score"]
    assert "- B: shrinks" in "".join(
        line for cell in json.loads(notebook)["cells"] for line in cell["source"]
    )


def test_gradescopes_copy_of_the_grader(assignment, run, tmp_path):
    gradescope_zip(assignment, handout_files(assignment), tmp_path / "autograder.zip")
    shutil.unpack_archive(tmp_path / "autograder.zip", tmp_path / "source")
    write(tmp_path, {"submission/ps1.py": RIGHT.replace("-0.5 *", "0.5 *"), "results/results.json": ""})
    write(tmp_path, {"submission_metadata.json": "{}"})
    run(tmp_path / "source", "grader.gradescope.autograder", tmp_path, 60)
    tests = json.loads((tmp_path / "results/results.json").read_text())["tests"]
    assert [test["name"] for test in tests if test.get("score") == 0] == [
        "Gaussian.log_density: hidden cases"
    ]
    assert sum(test.get("score", 0) for test in tests) == 8


@pytest.mark.torch
def test_the_torch_module(tmp_path):
    files = files_in("authors/answers.md", tail=", with `packages: [torch]`")
    write(
        tmp_path / "solutions/ps1", files | {"assignment.yaml": f"{SETTINGS}points: 2\npackages: [torch]\n"}
    )
    with Engine(build_plan(Course(tmp_path).assignment("ps1"))) as engine:
        assert engine.grade(as_files(files["reference.py"]))["score"] == 2
        assert lost(engine.grade(as_files(files["reference.py"].replace("zero_grad()", "state")))) == [
            "train_step"
        ]
