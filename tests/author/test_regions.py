"""Solution regions: what students get, what counts as an attempt, and what is refused."""

import re

import pytest
from classroom import write
from workshop import as_files, scores

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.engine import Engine
from grader.errors import AuthorError

REFERENCE = '''\
import math

### BEGIN SOLUTION
SECRET_RATE = 0.61803
### END SOLUTION

settings = {
    "steps": 10,
    # BEGIN SOLUTION
    "rate": SECRET_RATE,
    # END SOLUTION
}


def spread(values, root):
    """Measures spread."""
    if not values:
        raise ValueError("there must be at least one value to measure the spread of")
    ### BEGIN SOLUTION ###
    centre = sum(values) / len(values)
    variance = sum((value - centre) ** 2 for value in values) / len(values)
    ### END SOLUTION ###
    if root:
# BEGIN SOLUTION
        return math.sqrt(variance)
# END SOLUTION
    return variance  # Without the root.


def greet(name):
    """Greets."""
    name = name.title()
    # BEGIN SOLUTION
    print("Good morning to", name)
    # END SOLUTION


class Tin:
    def __init__(self):  # given
        self.size = 1

    def add(self, n):
        """Adds."""
        n = abs(n)
        # BEGIN SOLUTION
        self.size += 71 * n
        # END SOLUTION
        return self.size
'''
CHECKS = """\
import reference
from grader import Problem, Variable

Variable("settings", points=1)
spread, greet, add = Problem(reference.spread), Problem(reference.greet), Problem(reference.Tin.add)
spread.example(values=[1, 2], root=False)
spread.case("plain", "Plain.", points=1, values=[1, 5, 6], root=False)
spread.case("root", "Root.", points=1, values=[1, 5, 7], root=True)
greet.example(name="al")
greet.case("other", "Other.", points=1, name="bo")
add.example(self=reference.Tin(), n=1)
add.case("other", "Other.", points=1, self=reference.Tin(), n=-3)
"""
PLACEHOLDER = re.compile(r"raise NotImplementedError.*")


def assignment(root, reference=REFERENCE, **more):
    files = {"assignment.yaml": "title: Parts\nseed: hush-hush\npoints: 5\n", "checks.py": CHECKS}
    write(root / "solutions/ps1", files | {"reference.py": reference} | more)
    return Course(root).assignment("ps1")


def handed_out(made):
    return handout_files(made, build_plan(made, public_only=True))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    made = assignment(tmp_path_factory.mktemp("regions"))
    with Engine(build_plan(made)) as engine:
        yield engine, handed_out(made)


def test_students_get_the_rest_and_nothing_of_a_region(released):
    _, files = released
    script = files["ps1.py"].decode()
    compile(script, "ps1.py", "exec")
    for given in ('"steps": 10', "at least one value", "# Without the root.", "n = abs(n)"):
        assert given in script
    for secret in (b"61803", b"SECRET_RATE", b"centre)", b"math.sqrt(variance", b"71 * n"):
        assert not any(secret in content for name, content in files.items() if not name.startswith("grader/"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text,
        lambda text: text.replace("# END SOLUTION", "# END SOLUTION, to do"),
        lambda text: re.sub(r"( +)(if root:|n = abs|name = name)", r"\1print('here')\n\1\2", text),
        lambda text: PLACEHOLDER.sub("pass", text),
    ],
)
def test_untouched_regions_are_not_attempted(released, edit):
    engine, files = released
    result = engine.grade(as_files(edit(files["ps1.py"].decode())))
    assert {problem["outcome"] for problem in result["problems"]} == {"not_attempted"}


def test_right_answers_get_their_marks(released):
    engine, files = released
    rewritten = "import statistics as s\ndef spread(v, r):\n    return (s.pstdev if r else s.pvariance)(v)\n"
    assert scores(engine.grade(as_files(REFERENCE))) == [1, 2, 1, 1]
    assert scores(engine.grade(as_files(REFERENCE + files["ps1.py"].decode()))) == [1, 2, 1, 1]
    assert scores(engine.grade(as_files(rewritten))) == [0, 2, 0, 0]


def test_one_region_of_two_earns_the_cases_that_need_only_it(released):
    engine, _ = released
    half = REFERENCE.replace("return math.sqrt(variance)", "raise NotImplementedError")
    assert scores(engine.grade(as_files(half))) == [1, 1, 1, 1]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("    ### END SOLUTION ###\n", "", 19),
        ("    ### BEGIN SOLUTION ###\n", "", 21),
        ("        # END SOLUTION\n", "", 45),
        ("    if root:\n# BEGIN SOLUTION\n", "    if root:  # BEGIN SOLUTION\n", 25),
        ("n = abs(n)", "n = abs(n)  # SOLUTION", 44),
        ("self):  # given\n", "self):  # given\n        # BEGIN SOLUTION\n        # END SOLUTION\n", 39),
        ("name.title()", "name.title() * bool(SECRET_RATE)", 30),
        (
            "    if root:\n# BEGIN SOLUTION\n        return math.sqrt(variance)\n# END SOLUTION\n",
            "# BEGIN SOLUTION\n    if root:\n# END SOLUTION\n        return math.sqrt(variance)\n",
            23,
        ),
    ],
)
def test_a_faulty_region_is_refused_by_line(tmp_path, old, new, line):
    with pytest.raises(AuthorError, match=f"reference.py, line {line}:"):
        build_plan(assignment(tmp_path, REFERENCE.replace(old, new)))


def test_the_notes_may_quote_the_given_rest_but_not_a_region(tmp_path):
    lines = REFERENCE.split("\n")
    handed_out(assignment(tmp_path / "rest", **{"handout.md": "\n".join(lines[16:18])}))
    with pytest.raises(AuthorError, match="line 19"):
        handed_out(assignment(tmp_path / "region", **{"handout.md": lines[20]}))
