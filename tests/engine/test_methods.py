"""Methods as problems, with given code around them."""

# ruff: noqa: E501
import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.author.release.notebook import stub_notebook, stub_script
from grader.engine import Engine
from grader.engine.live import check_live

SETTINGS = "format: 2\ntitle: Methods\nseed: the-secret-seed\npoints: 8\nforbidden: [statistics]\n"
IMPORT = "import numpy as np\n"
GIVEN = "def squared(x):  # given\n    return x**2\n"
HEAD = "class Cloud:\n"
INIT = "    def __init__(self, points):  # given\n        self.points = points\n"
CENTRE = "    def centre(self):\n        return self.points.mean()\n"
SPREAD = "    def spread(self):\n        return np.mean(squared(self.points - self.centre()))\n"
SHIFT = "    def shift(self, by):\n        self.points = self.points + by - self.centre()\n"
GAP = "def gap(a, b):\n    return a.centre() - Cloud(b).centre()\n"
RIGHT = "\n".join([IMPORT, GIVEN, HEAD + INIT, CENTRE, SPREAD, SHIFT, GAP])
CHECKS = """
import numpy as np
import reference
from grader import Problem

def cloud(rng):
    return reference.Cloud(rng.normal(size=5))

centre, spread, shift = (Problem(getattr(reference.Cloud, name)) for name in ("centre", "spread", "shift"))
for method, more in (centre, {}), (spread, {}), (shift, dict(by=0.37)):
    method.example(self=reference.Cloud(np.array([1.0, 2.0, 6.1])), **more)
    method.case("five", "Five points.", points=2, self=cloud, **more)
centre.mistake("median", "That is the median.", answer=lambda self: np.median(self.points))
Problem(reference.gap).case("two", "Two clouds.", points=2, a=cloud, b=lambda rng: rng.normal(size=3))

@shift.mistake
def not_centred(self, by):
    "Centre it first."
    self.points = self.points + by
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    return workshop.assignment(root, settings=SETTINGS, reference=RIGHT, checks=CHECKS)


@pytest.fixture(scope="module")
def grade(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield lambda code: engine.grade(as_files(code))


def lost(result):
    return {p["name"]: p["outcome"] for p in result["problems"] if p["score"] < p["max_score"]}


def notes(result):
    return " ".join(note for found in result["problems"] for note in found["notes"])


def stub(method):
    return method.partition("\n")[0] + "\n        raise NotImplementedError\n"


BLANK = HEAD + INIT + stub(CENTRE) + stub(SPREAD) + stub(SHIFT)
RIGHT_WAYS = {
    "as the reference": RIGHT,
    "in place, and returns itself": RIGHT.replace(SHIFT, "    def shift(self, by):\n        self.points += by - self.centre()\n        return self\n"),
    "keeps something of its own": RIGHT.replace("return self.points.mean()", "self.seen = 1; return self.points.mean()"),
    "a helper method": RIGHT.replace("self.points.mean()\n", "self._m()\n    def _m(self):\n        return mean(self.points)\n") + "mean = np.mean\n",
    "the stub again below": [RIGHT, BLANK],
    "a copy of the class for each method": [IMPORT, GIVEN, GAP, *(BLANK.replace(stub(m), m) for m in (CENTRE, SPREAD, SHIFT))],
    "a class that extends itself": [IMPORT, GIVEN, GAP, HEAD + INIT + CENTRE, "class Cloud(Cloud):\n" + SPREAD + SHIFT],
    "attached afterwards": RIGHT.replace(CENTRE, stub(CENTRE)) + "def middle(self):\n    return self.points.mean()\nCloud.centre = middle\n",
    "inherited": RIGHT.replace(CENTRE, "").replace(HEAD, "class Base:\n" + CENTRE + "class Cloud(Base):\n"),
    "in a module": {"ps1.py": "from model import Cloud\n" + GAP, "model.py": RIGHT.replace(GAP, "")},
    "its name is reused": RIGHT + "Cloud = Cloud(np.ones(3))\n",
}  # fmt: skip


@pytest.mark.parametrize("way", RIGHT_WAYS)
def test_right_methods_get_full_marks_and_no_remark(grade, way):
    result = grade(RIGHT_WAYS[way])
    assert (result["score"], notes(result)) == (8, "")


@pytest.mark.parametrize(
    ("new", "outcome"),
    [
        ("np.median(self.points)", "wrong"),
        ("self.points.mean(", "error"),
        ("self.points.mean()\n      1", "error"),
        ("self.pints.mean()", "error"),
        ("__import__('statistics').mean(self.points)", "forbidden"),
    ],
)
def test_a_slip_in_one_method_is_charged_once(grade, new, outcome):
    result = grade(RIGHT.replace("self.points.mean()", new))
    assert lost(result) == {"Cloud.centre": outcome}
    assert [p["carried"] for p in result["problems"][1:]] == [["Cloud.centre"]] * 3


def test_a_method_that_was_not_attempted_is_not_stood_in_for(grade):
    found = problem(grade(RIGHT.replace(CENTRE, stub(CENTRE))), "Cloud.spread")
    assert found["score"] == 0 and "It calls Cloud.centre, which is not written yet." in found["notes"]


def test_a_function_is_excused_a_faulty_method_that_changes_its_object(tmp_path):
    moved = "def moved(x):\n    cloud = Cloud(x)\n    cloud.shift(2.0)\n    return cloud.points\n"
    checks = CHECKS + "Problem(reference.moved).case('one', 'One.', points=1, x=np.array([0.3, 1.9]))\n"
    assignment = workshop.assignment(tmp_path, settings=SETTINGS, reference=RIGHT + moved, checks=checks)
    with Engine(build_plan(assignment)) as engine:
        assert lost(engine.grade(as_files(RIGHT.replace("+ by", "- by") + moved))) == {"Cloud.shift": "wrong"}


@pytest.mark.parametrize(
    ("name", "old", "new", "score", "mistake", "said"),
    [
        ("Cloud.centre", "self.points.mean()", "np.quantile(self.points, 0.5)", 0, "median", "should be"),
        ("Cloud.shift", "+ by - self.centre()", "+ by", 0, "not_centred", "self.points["),
        ("Cloud.shift", "self.points = self.points + by", "return self.points + by", 0, None, "self.points["),
        ("Cloud.spread", "return np.mean(squared(self.points - self.centre()))", "self.points -= self.centre(); return np.mean(self.points**2)", 1, "modifies_argument", "changed its argument self"),
        ("Cloud.shift", SHIFT, SHIFT.replace("    def", "def"), 0, None, "outside Cloud"),
        ("Cloud.shift", "def shift", "def shfit", 0, None, "Did you mean shift?"),
    ],
)  # fmt: skip
def test_a_wrong_method_is_explained(grade, name, old, new, score, mistake, said):
    result = grade(RIGHT.replace(old, new))
    found = problem(result, name)
    assert (list(lost(result)), found["score"]) == ([name], score)
    assert said in found["message"] and mistake in (None, found["mistake"])


def test_a_kernels_other_classes_are_not_taken_for_the_assignments(assignment):
    exec(f"from numpy import ndarray\n{RIGHT}", namespace := {})
    plan = build_plan(assignment, public_only=True)
    assert check_live(plan, "Cloud.shift", namespace, None)["outcome"] == "passed"


def test_the_stubs_keep_what_is_given_and_are_no_attempt(assignment, grade):
    script = stub_script(assignment)
    assert GIVEN in script and INIT in script and "mean" not in script
    for blank in script, {"ps1.ipynb": stub_notebook(assignment)}:
        assert [found["outcome"] for found in grade(blank)["problems"]] == ["not_attempted"] * 4


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (GIVEN, "", "The given code for squared is not in your work"),
        (INIT, "", "The given code for Cloud.__init__ is not in your work"),
        ("x**2", "x**3", "You changed the given code for squared (ps1.py, line 3)"),
        ("x**2", "x**", "You changed the given code for squared"),
        ("self.points = points", "self.pts = points", "You changed the given code for Cloud.__init__"),
        ("self.points = points", "self.points = (", "You changed the given code for Cloud.__init__"),
    ],
)
def test_given_code_is_put_back_and_the_student_is_told(grade, old, new, said):
    result = grade(RIGHT.replace(old, new))
    assert result["score"] == 8 and said in notes(result)


def test_answers_may_rest_on_what_the_student_added_to_given_code(grade):
    code = RIGHT.replace("self.points = points", "self.points, self.n = points, len(points)")
    code = code.replace("points.mean()", "points.sum() / self.n")
    result = grade(code)
    assert result["score"] == 8 and "your own version of the given code" in notes(result)
    assert lost(grade(code.replace("/ self.n", "/ (self.n - 1)"))) == {"Cloud.centre": "wrong"}
