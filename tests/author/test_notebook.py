"""One notebook is a whole assignment."""

import base64
import json
import re
import zipfile

import jupytext
import nbformat
import pytest
from classroom import write
from kernels import execute, text
from nbformat import v4
from workshop import DOCS, as_files

from grader import grade_files
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.engine import Engine
from grader.errors import GraderError, UsageError
from grader.verify import verify

DOUBLE = 'def double(x):\n    """Twice x."""\n    return x + x'
CHECKS = "# checks\nfrom grader import Problem, Variable\nProblem(double).inputs(points=2, x=lambda rng: rng.normal())"
QUESTION = (
    "### Written question: Why (`why`, 2 points)\nWhy so?\n\n"
    "**Model answer**\n\nSECRET\n\n**Rubric**\n- SECRET (2 points)"
)


def markdown(source, **pictures):
    attachments = {name: {"image/png": base64.b64encode(data).decode()} for name, data in pictures.items()}
    return v4.new_markdown_cell(source, attachments=attachments)


def save(root, *cells, suffix="ipynb"):
    """Write the cells as the assignment ps1. Text stands for a code cell."""
    cells = [v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    notebook = v4.new_notebook(cells=cells, metadata={"note": "SECRET"})
    content = nbformat.writes(notebook) if suffix == "ipynb" else jupytext.writes(notebook, fmt="py:percent")
    write(root / "solutions/ps1", {f"ps1.{suffix}": content})


def read(root):
    return Course(root).assignment("ps1")


def handed_out(root):
    """Return the source of each cell of the students' notebook."""
    return ["".join(cell["source"]) for cell in json.loads(handout_files(read(root))["ps1.ipynb"])["cells"]]


def warned_cells(root):
    assignment = read(root)
    warnings = assignment.withheld(build_plan(assignment, public_only=True))
    return [int(re.search(r"cell (\d+)", warning)[1]) for warning in warnings]


def cells_of_the_manual():
    blocks = re.findall(
        r"```(python|markdown)\n(.*?)\n```", (DOCS / "authors/start.md").read_text("utf-8"), re.DOTALL
    )
    return [markdown(source) if kind == "markdown" else source for kind, source in blocks]


def test_the_manuals_notebook_verifies_before_any_release(tmp_path):
    save(tmp_path, *cells_of_the_manual())
    assignment = read(tmp_path)
    report = verify(assignment, seeds=1)
    assert (report.all_faults(), report.all_warnings(), len(report.problems)) == ([], [], 10)
    assert (assignment.settings.title, assignment.settings.packages) == ("Problem Set 1", ["pandas"])
    assert [item.points for item in assignment.questions[0].rubric] == [1, 1]
    assert [path.name for path in assignment.course.root.glob("solutions/ps1/*")] == ["ps1.ipynb"]


def test_the_percent_format_gives_the_same_hand_out(tmp_path):
    cells = (
        markdown("# T\nText"),
        "%matplotlib inline",
        DOUBLE,
        CHECKS,
        "print(double(2))",
        markdown(QUESTION),
    )
    save(tmp_path / "a", *cells)
    save(tmp_path / "b", *cells, suffix="py")
    assert handout_files(read(tmp_path / "a")) == handout_files(read(tmp_path / "b"))
    save(tmp_path / "a", *cells, suffix="py")
    assert Course(tmp_path / "a").names() == ["ps1"] and read(tmp_path / "a").questions
    save(tmp_path / "a", *cells[:-1], suffix="py")
    with pytest.raises(UsageError, match="differ"):
        read(tmp_path / "a")


@pytest.mark.parametrize(
    "first_line", ["# checks", "# check", "#Checks", "\n## CHECKS:", "# chekcs", "# checks of it"]
)
def test_nothing_secret_is_handed_out(author, first_line):
    shown = v4.new_code_cell("print(double(4))", metadata={"note": "SECRET"})
    shown.outputs = [v4.new_output("stream", text="SECRET")]
    save(
        author.root,
        markdown("# T\n<!-- SECRET -->\n![](attachment:a)", a=b"a public picture", unused=b"SECRET"),
        v4.new_raw_cell("SECRET"),
        DOUBLE + "  # SECRET\nprint('SECRET')",
        shown,
        CHECKS.replace("# checks", first_line),
        f"{first_line}\nprint('SECRET')",
        "def unchecked():\n    return 'SECRET'",
        "print(unchecked(), 'SECRET')",
        "answer = 'SECRET'\nprint(answer)",
        "ANSWER = 'SECRET'",
        "# answer = 'SECRET'",
        "assert double('SECRET')",
        "%%writefile solved.py\nprint('SECRET')",
        "X = len('SECRET')\ntotal = X + 1\nopen('total.txt', 'w').write('SECRET')\nopen('total.txt').read()",
        "# checks\nVariable('total', points=1)\nopen('hidden.txt').read()",
        markdown(QUESTION.replace("SECRET", "SECRET ![](attachment:b)", 1), b=b"SECRET"),
        v4.new_markdown_cell("SECRET", metadata={"nbgrader": {"solution": True}}),
        v4.new_code_cell("print('SECRET')", metadata={"tags": ["remove-cell"]}),
    )
    author.write({"solutions/ps1/total.txt": "SECRET", "solutions/ps1/hidden.txt": "SECRET"})
    author.run("release", "ps1", "--zip", "ps1.zip", "--gradescope", "auto.zip")
    with zipfile.ZipFile("ps1.zip") as students, zipfile.ZipFile("auto.zip") as autograder:
        files = [students.read(name) for name in students.namelist() if "/grader/" not in name]
        files += [autograder.read(name) for name in autograder.namelist() if "public" in name]
    assert b"a public picture" in files and any(b"print(double(4))" in content for content in files)
    assert not any(
        secret in content for content in files for secret in (b"SECRET", base64.b64encode(b"SECRET"))
    )
    assert warned_cells(author.root) == [7, 8, 9, 10, 12]


def test_demonstrations_and_given_code_keep_their_places_and_only_the_reference_is_run(tmp_path):
    demos = [
        "# It fails.\nxs = [double(1), 1 / 0]\nprint(xs)",
        "# demo\ndef show():\n    print(xs, SIZE)\nshow()",
    ]
    given = '# given\ndef rain():\n    return open("rain.txt").read().split()\nrain'
    cells = (
        "SIZE = 3",
        DOUBLE,
        CHECKS,
        *demos,
        given,
        "days = list(rain())",
        "days.append('x')",
        "print(days)",
    )
    more = (
        "# checks\nVariable('days', points=1)\nProblem(nth).inputs(points=1, n=lambda rng: rng.integers(2))"
    )
    nth = "def nth(n):\n    return rain()[n]"
    save(tmp_path, *cells, nth, more)
    write(tmp_path / "solutions/ps1", {"rain.txt": "1 2", "assignment.yaml": "seed: a-long-seed"})
    cells = handed_out(tmp_path)
    wanted = ["SIZE = 3", 'check("double")', *demos, "rain", "days = ...", "print(days)"]
    assert [cell for cell in cells if cell in wanted] == wanted
    assert not any("append" in cell for cell in cells)
    assert "'rain.txt'" in cells[0]  # Colab's cell puts it beside the notebook.
    with Engine(build_plan(read(tmp_path))) as engine:
        assert engine.grade(as_files([given, DOUBLE, "days = [*rain(), 'x']", nth]))["score"] == 4


def test_a_first_cell_of_imports_and_settings_gives_both(tmp_path):
    save(tmp_path, "import math\nfrom grader import verify\nprint(math.pi)", DOUBLE, CHECKS, "print(math.e)")
    assert {"import math", "print(math.pi)", "print(math.e)"} <= set(handed_out(tmp_path))
    assert b"import math" in handout_files(read(tmp_path))["ps1.py"]


def test_a_call_that_changes_an_answer_is_part_of_it(tmp_path):
    grow = "def _grow(rows):\n    rows.append(7)"
    save(
        tmp_path,
        grow,
        "rows = []",
        "_grow(rows)",
        "# checks\nfrom grader import *\nVariable('rows', points=1)",
    )
    write(tmp_path / "solutions/ps1", {"assignment.yaml": "seed: a-long-seed"})
    assert build_plan(read(tmp_path)).problems[0].cases[-1].trials[0].expected == [7]
    assert warned_cells(tmp_path) == [3]


def test_data_that_students_would_lack_is_named_and_the_advice_works(tmp_path):
    rest = "mean = sum(data) / 2", "# checks\nfrom grader import Variable\nVariable('mean', points=1)"
    save(tmp_path, "data = [3, 4]", *rest)
    assert warned_cells(tmp_path) == [1]
    save(tmp_path, f"data = [3, 4, 5]\nstep = sum(data)\n{rest[0]}", rest[1])
    assert warned_cells(tmp_path) == [1]
    save(tmp_path, "# given\ndata = [3, 4]", *rest)
    assert warned_cells(tmp_path) == [] and any("data = [3, 4]" in cell for cell in handed_out(tmp_path))


REBINDING = [
    DOUBLE,
    "# checks\nfrom grader import Problem, Variable, verify\ndouble = Problem(double)",
    "# checks\ndouble.inputs(points=2, x=lambda rng: double(rng.normal()))\n"
    "double.mistake('more', 'Too much.', answer=lambda x: double(x) + 1)",
    "four = double(2)",
    "# checks\nfour = Variable('four')\n@four.property(points=1)\ndef again(four):\n    assert four == double(2)",
    "print(four + 1, type(double).__name__)",
]


def test_in_jupyter_checks_may_rebind_a_name_and_run_twice_and_verify_reads_what_is_saved(tmp_path):
    save(tmp_path, *REBINDING, "verify(seeds=1)")
    twice = [cell for cell in REBINDING for _ in range(2)]
    outputs = execute([*twice, "verify(seeds=1)", "four = 5", "verify()"], tmp_path / "solutions/ps1")
    assert text(outputs[-4]) == "5 function"
    assert "ps1: verified" in text(outputs[-3])
    assert "not saved" in text(outputs[-1]) and "four = 5" in text(outputs[-1])


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ([DOUBLE], "cell 2"),
        ([CHECKS, DOUBLE], "cell 2, line 3"),
        ([DOUBLE, CHECKS, DOUBLE], "cell 4, line 1"),
        ([DOUBLE + "\nif x", CHECKS], "cell 2, line 4"),
        ([DOUBLE + " + missing", CHECKS], "cell 2, line 3"),
        ([DOUBLE, CHECKS.replace("x=", "y=")], "cell 3, line 3"),
        ([DOUBLE, CHECKS.replace("# checks", "# tests")], "cell 3, line 3"),
        ([DOUBLE + "\n" + CHECKS], "cell 2, line 4"),
        ([DOUBLE, CHECKS + "\np = Problem(len)", "p.example(x='SECRET')"], "cell 4, line 1"),
        (["k = 2", "def f():  # given\n    return k", DOUBLE, CHECKS], "cell 3, line 1"),
        (["# given\nopen('absent.txt')", DOUBLE, CHECKS], "cell 2, line 2"),
        ([DOUBLE, CHECKS, markdown(QUESTION.replace("Written", "Writen"))], "cell 4"),
        ([DOUBLE, CHECKS, markdown(QUESTION.replace("**Model answer**", "**Key**"))], "cell 4"),
        ([DOUBLE, CHECKS, markdown(QUESTION.replace(", 2 points", ""))], "cell 4"),
        ([DOUBLE, CHECKS, markdown(QUESTION), markdown(QUESTION)], "cell 5"),
        ([DOUBLE, CHECKS, markdown("![](attachment:gone)")], "cell 4"),
    ],
)
def test_a_fault_names_its_cell_and_nothing_is_written(author, cells, place):
    save(author.root, markdown("# T"), *cells)
    before = sorted(author.root.rglob("*"))
    said = author.run("release", "ps1", status=1)
    assert f"solutions/ps1/ps1.ipynb, {place}:" in said or f"solutions/ps1/ps1.ipynb, {place}, for" in said
    assert not re.search(r"(reference|checks)\.py", said)
    assert sorted(author.root.rglob("*")) == before


def test_a_damaged_notebook_is_refused(tmp_path):
    save(tmp_path, DOUBLE, CHECKS)
    path = tmp_path / "solutions/ps1/ps1.ipynb"
    path.write_text(path.read_text()[:200])
    with pytest.raises(GraderError, match="ps1.ipynb"):
        read(tmp_path)


def test_nothing_is_graded_until_the_first_release_has_fixed_the_seed(author):
    save(author.root, DOUBLE, CHECKS)
    author.write({"class/ada.py": DOUBLE, "solutions/ps1/assignment.yaml": "forbidden: [math]"})
    assert "grader release ps1" in author.run("grade", "ps1", "class", "--out", "graded", status=2)
    with pytest.raises(UsageError):
        grade_files("ps1", ["class/ada.py"])
    assert not (author.root / "graded").exists()
    author.run("release", "ps1")
    first = read(author.root)
    save(author.root, markdown("More text."), DOUBLE, CHECKS)
    assert read(author.root).fingerprint() == first.fingerprint()
    save(author.root, DOUBLE, CHECKS.replace("points=2", "points=5"))
    author.run("release", "ps1")
    author.run("verify", "ps1", "--seeds", "1")
    assert (read(author.root).settings.seed, first.settings.forbidden) == (first.settings.seed, ["math"])
    assert grade_files("ps1", ["class/ada.py"])[0]["score"] == 5


def test_a_constant_of_the_checks_stays_with_them(tmp_path):
    constants = "# checks\nTOP = 987\nLOW, HIGH = -TOP, TOP\nfor N in [HIGH]:\n    SCALE: int = N"
    save(tmp_path, DOUBLE, constants, CHECKS.replace("normal()", "normal(LOW, SCALE)"))
    assert "987" not in "".join(handed_out(tmp_path))


@pytest.mark.parametrize(
    "inputs",
    [
        "self=lambda rng: Box(int(rng.integers(1, 9))), k=lambda rng: int(rng.integers(1, 9))",
        "lambda rng: (dict(self=Box(int(rng.integers(3, 8))), k=k) for k in (2, 9))",
    ],
)
def test_a_method_that_changes_its_object_or_raises_takes_inputs(tmp_path, inputs):
    box = """class Box:
    def __init__(self, n):  # given
        self.n = n
    def take(self, k):
        if k > self.n:
            raise ValueError("too few")
        self.n -= k"""
    save(tmp_path, box, f"# checks\nfrom grader import Problem\nProblem(Box.take).inputs({inputs}, points=1)")
    assert verify(read(tmp_path), seeds=1).all_faults() == []


def test_a_release_ends_by_saying_whether_this_version_is_verified(author):
    def verdict():
        return author.run("release", "ps1").strip().splitlines()[-1]

    save(author.root, DOUBLE, CHECKS.replace("rng.normal()", "0.0"))
    author.run("verify", "ps1", "--seeds", "1", status=1)
    assert "FAILED" in verdict()
    save(author.root, DOUBLE, CHECKS)
    author.run("verify", "ps1", "--seeds", "1", status=1)  # only because the hand-out is old
    assert verdict() == "This version has been verified."
    (author.root / "solutions/ps1/assignment.yaml").write_text("seed: another-made-up-seed\n")
    assert "with another seed" in verdict()
    save(author.root, DOUBLE.replace("+", "*"), CHECKS)
    assert "not been verified" in verdict()


@pytest.mark.parametrize(
    "parameters, body, inputs, call",
    [
        ("a, /", "3 * a", "", "x"),
        ("a, b=1, *, k=2", "a * k + b", "k=DRAW", "x, k=5"),
        ("a, *rest", "a + sum(rest)", "rest=lambda rng: rng.normal(size=3)", "x, 1, 2"),
        (
            "a, *rest, k, **more",
            "a * k + sum(rest) + more['z']",
            "rest=[4], k=DRAW, z=DRAW",
            "x, 1, k=2, z=3",
        ),
    ],
)
def test_every_kind_of_parameter_is_graded_and_a_slip_costs_once(tmp_path, parameters, body, inputs, call):
    first, second = (
        f"def first({parameters}):\n    return {body}",
        f"def second(x):\n    return first({call})",
    )
    checks = f"""# checks
from grader import Problem
DRAW = lambda rng: rng.normal()
Problem(first).inputs(points=1, a=DRAW, {inputs})
Problem(second).inputs(points=2, x=DRAW)"""
    save(tmp_path, first, second, checks)
    write(tmp_path / "solutions/ps1", {"assignment.yaml": "seed: a-long-seed"})
    with Engine(build_plan(read(tmp_path))) as engine:
        scores = [engine.grade(as_files([first + slip, second]))["score"] for slip in ("", " + 1")]
    assert scores == [3, 2]


MEAN = (
    "# given\ndata = [3, 4, 9]",
    "mean = sum(data) / 3",
    "# checks\nfrom grader import *\nVariable('mean', points=1)",
)


def test_a_demonstration_that_repeats_an_answer_is_kept_back_and_a_value_is_warned_of(tmp_path):
    cube = "def cube(x):\n    return x * x * x + 0 * abs(x)"
    repeats = "print(sum( data )/3)", "# x*x*x + 0*abs(x)\nprint(cube(2))"
    others = "print(mean, sum(data) / 30)", markdown("It is not 5.34, and not 5.3.")
    save(tmp_path, *MEAN, cube, CHECKS.replace("double", "cube"), *repeats, markdown("It is 5.333."), *others)
    assert warned_cells(tmp_path) == [6, 7, 8]
    assert [cell for cell in handed_out(tmp_path) if cell in (*repeats, *others)] == [others[0]]


def test_students_get_what_is_plainly_theirs_without_a_mark(tmp_path):
    imports = "import os; import sys as S\ntry:\n    import not_installed\nexcept ImportError:\n    pass"
    region = (
        "data = [3, 4]\n### BEGIN SOLUTION\nstep = 'SECRET'\nmean = sum(data) / len(step)\n### END SOLUTION"
    )
    cells = imports, "class Empty(ValueError):\n    pass", region, "print(1)\nfrom math import *"
    save(tmp_path, *cells, DOUBLE + " * pi", MEAN[2], f"%%time\n{CHECKS}")
    code = "\n".join(handed_out(tmp_path))
    assert all(
        code.count(part) == 1 for part in ("sys as S", "not_installed", "class Empty", "data = [3, 4]")
    )
    assert "SECRET" not in code and "# private" not in code
    assert (warned_cells(tmp_path), read(tmp_path).settings.packages) == ([], [])


def test_a_path_that_is_made_of_parts_is_found_and_only_a_public_one_is_supplied(tmp_path):
    given = """# given
import os, pathlib
DATA = pathlib.Path("data")
texts = (DATA / "a").read_text(), open(os.path.join("data", "raw", "b")).read(), open(f"{DATA}/c").read()"""
    save(tmp_path, given, DOUBLE, CHECKS + "\n(DATA / 'hidden').read_text()")
    write(tmp_path / "solutions/ps1/data", dict.fromkeys(["a", "raw/b", "c", "hidden", "unused"], "1"))
    supplied = [path for path in handout_files(read(tmp_path)) if path.startswith("data/")]
    assert sorted(supplied) == ["data/a", "data/c", "data/raw/b"]


@pytest.mark.parametrize(
    "cells, number",
    [
        ([DOUBLE, "# checks\nassert double(2) == 4"], 2),
        ([DOUBLE, CHECKS.replace("rng.normal()", "1.0")], 2),
        ([DOUBLE, CHECKS, "# given\ndef check(x):\n    print(x)"], 3),
        (["if True:\n    def double(x):\n        return x + x", CHECKS], 1),
        (["double = lambda x: x + x", CHECKS], 2),
        ([DOUBLE + " + 0 * abs(x) * abs(x)", CHECKS, markdown("`return x + x + 0 * abs(x) * abs(x)`")], 3),
    ],
)
def test_a_failed_verify_names_the_cell(author, cells, number):
    save(author.root, *cells)
    assert f"ps1.ipynb, cell {number}" in author.run("verify", "ps1", "--seeds", "1", status=1)


def test_a_problems_heading_has_only_the_start_of_its_docstring(tmp_path):
    save(tmp_path, DOUBLE.replace("Twice x.", "Twice x. It may be negative.\n    x: a number"), CHECKS)
    assert "### Twice x (`double`, 2 points)" in handed_out(tmp_path)
