"""A reference of several files: the manual's example, handed in tidily and untidily."""

import ast

import pytest
import workshop
from classroom import write
from workshop import as_files, problem

from grader.author.checks import load_checks
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.engine import Engine
from grader.errors import AuthorError

EXAMPLE = workshop.files_in("authors/projects.md")
TREE = {path.removeprefix("reference/"): text for path, text in EXAMPLE.items() if "reference/" in path}
LAYERS, MODEL = "nets/layers.py", "nets/model.py"
WORK = {path: TREE[path] for path in (LAYERS, MODEL, "q1.py", "q2.py")}
NAMES = ["affine", "relu", "Net.scores", "q1.main", "q2.main"]


def assignment(root, files):
    write(root / "solutions/nets", files)
    return Course(root).assignment("nets")


@pytest.fixture(scope="module")
def nets(tmp_path_factory):
    return assignment(tmp_path_factory.mktemp("course"), EXAMPLE)


@pytest.fixture(scope="module")
def engine(nets):
    with Engine(build_plan(nets)) as engine:
        yield engine


@pytest.fixture(scope="module")
def blank(nets):
    return handout_files(nets)


def grade(engine, files):
    result = engine.grade(as_files(files))
    assert result["status"] == "graded", result
    return result


def lost(result):
    return {p["name"]: p["outcome"] for p in result["problems"] if p["score"] < p["max_score"]}


def changed(path, old, new, files=WORK):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


def renamed(rename):
    return {rename(path): text for path, text in WORK.items()}


def flat(pattern):
    return renamed(lambda path: pattern.format(path.rpartition("/")[2].removesuffix(".py")))


def test_the_handout_has_the_same_tree_with_stubs(engine, blank):
    assert [p.name for p in engine.plan.problems] == NAMES
    assert {path for path in blank if path.endswith((".py", ".ipynb"))} == {*TREE, "test_nets.py"}
    assert blank["nets/shapes.py"].decode() == TREE["nets/shapes.py"]
    assert b"from .shapes import as_rows" in blank[LAYERS] and b"as_rows(x)" not in blank[LAYERS]
    assert lost(grade(engine, blank)) == dict.fromkeys(NAMES, "not_attempted")


LAYOUTS = {
    "as handed out": TREE,
    "deep": renamed("work.zip/final/nets/{}".format),
    "flat": flat("{}.py"),
    "renumbered": flat("{}-1.py"),
    "downloaded twice": flat("{} (2).py"),
    "with Canvas's prefix": flat("okaformira_LATE_4417_90211_{}-3.py"),
    "with a name": flat("Ada_{}.py"),
    "in other folders": flat("src/{}.py.txt"),
    "under another name": {path.replace("layers", "part_a"): text for path, text in WORK.items()},
    "beside an old copy": WORK | {"old/nets/layers.py": "def affine(x, w):\n    return 0\n"},
    "beside an old submission": renamed("work/{}".format)
    | {f"zz.zip/{LAYERS}": "def affine(x, w):\n    return 0\n"},
    "in a folder that sounds old": renamed("from_scratch/new/{}".format)
    | {f"from_scratch/old/{LAYERS}": "def affine(x, w):\n    return 0\n"},
    "beside tests": WORK | {"test_layers.py": "def affine(x, w):\n    return 0\n"},
    "with supplied code changed": TREE | {"nets/shapes.py": "def as_rows(x):\n    return 0\n"},
    "with a loose copy of it": flat("{}.py") | {"shapes.py": "def as_rows(x):\n    return 0\n"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_files_are_found_wherever_they_are(engine, layout):
    result = grade(engine, LAYOUTS[layout])
    assert not lost(result) and not result.get("flags")
    assert not any(p.get("carried") for p in result["problems"])


def test_a_helper_that_is_added_to_a_supplied_file_runs_and_replaces_nothing(engine):
    added = "def clip(x):\n    return np.maximum(x, 0)\n\n\ndef len(x):\n    return 1\n\n\nas_rows = None\n"
    files = changed(LAYERS, "np.maximum(x, 0)", "clip(x)", changed(LAYERS, "import as_rows", "import *"))
    result = grade(engine, files | {"nets/shapes.py": TREE["nets/shapes.py"] + added})
    assert not lost(result) and "nets/shapes.py" in result["notes"][0]


@pytest.mark.parametrize("path", ["nets/tools/shapes.py", "tools/shapes.py"])
def test_an_own_module_with_a_supplied_name_is_no_change_to_it(engine, path):
    assert not grade(engine, TREE | {path: "def clip(x):\n    return x\n"})["notes"]


@pytest.mark.parametrize("path", ["mine.py", "mine-1.py", "nets/Mine.py", "nets/mine (2).py"])
def test_an_own_module_is_found_as_the_other_files_are(engine, path):
    files = changed(LAYERS, "from .shapes import as_rows", "from .mine import as_rows")
    result = grade(engine, files | {path: "from .shapes import as_rows\n"})
    assert not lost(result)


def test_an_edited_copy_counts_before_the_blank_file(engine, blank):
    assert not lost(grade(engine, blank | flat("{} (1).py")))


@pytest.mark.parametrize(
    ("line", "prefix"),
    [
        ("from .layers import affine, relu", ""),
        ("from . import layers", "layers."),
        ("import nets.layers", "nets.layers."),
        ("import nets.layers as L", "L."),
        ("import layers", "layers."),
        ("from .mine import *", ""),
        ("from nets import mine", "mine.layers."),
    ],
)
def test_a_slip_is_charged_once_through_any_import(engine, line, prefix):
    files = changed(MODEL, "from nets.layers import *", line)
    files = changed(MODEL, "relu(affine(", f"{prefix}relu({prefix}affine(", files)
    files["nets/mine.py"] = "from . import layers\nfrom .layers import *\n"
    assert not lost(grade(engine, files))
    result = grade(engine, changed(LAYERS, "return as_rows", "return -as_rows", files))
    assert lost(result) == {"affine": "wrong"}
    assert problem(result, "affine")["mistake"] == "negated"
    assert problem(result, "q1.main")["carried"] == ["affine"]


@pytest.mark.parametrize(
    ("old", "new", "cost"),
    [
        ("as_rows(x) @ w", "as_rows(x @ w", {"affine": "error"}),
        ("def affine", "def afine", {"affine": "error"}),
        ("def relu", "x = (\n\n\nprint(1 / 0)\n\n\ndef relu", {}),
    ],
)
def test_a_file_that_python_could_not_import_costs_only_the_faulty_answer(engine, old, new, cost):
    assert lost(grade(engine, changed(LAYERS, old, new))) == cost


@pytest.mark.parametrize("content", [None, "", b"\0\1\2"])
@pytest.mark.parametrize(("path", "names"), [(LAYERS, ["affine", "relu"]), (MODEL, ["Net.scores"])])
def test_a_missing_file_costs_its_own_problems(engine, path, names, content):
    files = {other: text for other, text in (WORK | {path: content}).items() if text is not None}
    result = grade(engine, files)
    assert lost(result) == dict.fromkeys(names, "not_attempted")
    assert path in problem(result, names[0])["message"] and path in " ".join(result["notes"])


def test_a_blank_file_earns_as_much_as_a_missing_one(engine, blank):
    result = grade(engine, WORK | {LAYERS: blank[LAYERS]})
    assert lost(result) == dict.fromkeys(["affine", "relu"], "not_attempted")


def test_a_blank_answer_is_not_replaced_within_its_own_file(engine):
    layers = "def relu(x):\n    return affine(x, [[1, 0, 0], [0, 1, 0], [0, 0, 1]]).clip(0)\n"
    assert set(lost(grade(engine, WORK | {LAYERS: layers}))) == {"affine", "relu"}


def test_a_faulty_answer_that_is_never_called_is_not_blamed(engine):
    files = changed(LAYERS, "return as_rows", "return -as_rows", changed(LAYERS, "maximum", "minimum"))
    scores = "return relu(x) if x is None else affine(x, self.w).clip(0)"
    result = grade(engine, changed(MODEL, "return relu(affine(x, self.w))", scores, files))
    assert problem(result, "Net.scores")["carried"] == problem(result, "q1.main")["carried"] == ["affine"]


def test_an_answer_may_be_moved_to_a_module_that_is_imported_with_a_star(engine):
    rest, keyword, relu = WORK[LAYERS].rpartition("def ")
    files = WORK | {
        LAYERS: f"{rest}from .mine import *\n",
        "nets/mine.py": f"import numpy as np\n{keyword}{relu}",
    }
    assert not lost(grade(engine, files))
    assert lost(grade(engine, changed("nets/mine.py", "maximum", "minimum", files))) == {"relu": "wrong"}


RELU = WORK[LAYERS][WORK[LAYERS].index("def relu") :]
NO_RELU = changed(LAYERS, RELU, "")


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("from .mine import Net", "nets/mine.py"),
        ("from .mine import *", "nets/mine.py"),
        ("from .layers import Net", LAYERS),
        ("from .shapes import Net", "nets/shapes.py"),
    ],
)
def test_a_class_is_graded_in_the_file_that_it_was_moved_to(engine, line, path):
    code = WORK[MODEL].replace("from nets.layers import *", "" if path == LAYERS else "import nets.layers")
    if path != LAYERS:
        code = code.replace("relu(affine(", "nets.layers.relu(nets.layers.affine(")
    files = WORK | {MODEL: line, path: TREE.get(path, "") + code}
    result = grade(engine, changed(path, "self.w = w", "self.w = -w", files))  # given code is still put back
    assert not lost(result) and not result.get("flags")
    assert lost(grade(engine, changed(path, "(x, self.w)", "(-x, self.w)", files))) == {"Net.scores": "wrong"}


@pytest.mark.parametrize(("one", "other"), [(LAYERS, MODEL), (LAYERS, "q1.py"), ("q1.py", "q2.py")])
def test_swapped_files_are_put_back(engine, one, other):
    result = grade(engine, WORK | {one: WORK[other], other: WORK[one]})
    assert not lost(result) and one in " ".join(result["notes"])


@pytest.mark.parametrize("path", [MODEL, "q1.py", "nets/shapes.py", "extra.py"])
def test_an_answer_in_one_other_file_is_graded_there(engine, path):
    files = NO_RELU | {path: f"{TREE.get(path, '')}\nimport numpy as np\n{RELU}"}
    result = grade(engine, files)
    assert not lost(result) and not result.get("flags")
    assert lost(grade(engine, changed(path, "maximum", "minimum", files))) == {"relu": "wrong"}


@pytest.mark.parametrize(
    "others",
    [["a.py", "b.py"], [f"old/{LAYERS}"], ["nets/.ipynb_checkpoints/layers-checkpoint.py"], ["test_it.py"]],
)
def test_an_answer_that_is_elsewhere_and_in_doubt_is_flagged(engine, others):
    result = grade(engine, NO_RELU | {path: f"# {path}\n{RELU}" for path in others})
    assert lost(result) == {"relu": "not_attempted"} and others[0] in str(result["flags"])


def test_a_copy_of_another_files_main_is_not_flagged(engine, blank):
    result = grade(engine, WORK | {"q2.py": blank["q2.py"], "run.py": WORK["q1.py"]})
    assert lost(result) == {"q2.main": "not_attempted"} and not result.get("flags")


def test_a_stub_in_another_file_is_no_answer(engine, blank):
    result = grade(engine, NO_RELU | {"start.py": blank[LAYERS]})
    assert lost(result) == {"relu": "not_attempted"} and not result.get("flags")


@pytest.mark.parametrize(
    "line",
    ["class Net", "class Net(object:", "class Net object:", "Class Net:", "class Net:\n    size = = 1"],
)
def test_a_faulty_class_line_is_charged_once(engine, line):
    assert lost(grade(engine, changed(MODEL, "class Net:", line))) == {"Net.scores": "error"}


STACK = {
    "assignment.yaml": "title: Stack\nseed: the-secret-seed\npoints: 4\n",
    "reference/parts.py": """\
class Base:
    def twice(self, x):
        return 2 * x

    def thrice(self, x):
        return 3 * x


class Child(Base):
    def more(self, x):
        return self.twice(x) + 1
""",
    "reference/use.py": "from parts import Child\n\n\ndef total(x):\n    return Child().more(x) + Child().thrice(x)\n",
    "checks.py": """\
import parts, use
from grader import Problem

for method in parts.Base.twice, parts.Base.thrice:
    Problem(method).inputs(points=1, self=parts.Base(), x=lambda rng: rng.random())
Problem(parts.Child.more).inputs(points=1, self=parts.Child(), x=lambda rng: rng.random())
Problem(use.total).inputs(points=1, x=lambda rng: rng.random())
""",
}


def test_a_faulty_class_line_spares_the_other_methods_and_keeps_the_bases(tmp_path):
    work = {path: STACK[f"reference/{path}"] for path in ("parts.py", "use.py")}
    with Engine(build_plan(assignment(tmp_path, STACK))) as engine:
        assert lost(grade(engine, changed("parts.py", "Base:", "Base", work))) == {"Base.twice": "error"}
        assert lost(grade(engine, changed("parts.py", "(Base):", "(Base", work))) == {"Child.more": "error"}


def test_a_faulty_class_line_is_charged_once_where_the_class_is_one_problem(tmp_path):
    checks = """\
import parts, use
from grader import Problem

@Problem(parts.Child).property(points=3)
def adds(Child):
    assert Child().more(1) == 3

Problem(use.total).inputs(points=1, x=lambda rng: rng.random())
"""
    parts = STACK["reference/parts.py"].replace("Base:", "Base:  # given")
    work = {"parts.py": parts, "use.py": STACK["reference/use.py"]}
    files = STACK | {"checks.py": checks, "reference/parts.py": parts}
    with Engine(build_plan(assignment(tmp_path, files))) as engine:
        assert lost(grade(engine, changed("parts.py", "(Base):", "(Base)", work))) == {"Child": "error"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_files_in_utf_16_are_read(engine, encoding):
    files = changed(LAYERS, ".shapes", ".mine") | {"nets/mine.py": TREE["nets/shapes.py"]}
    files["part_a.py"] = files.pop(MODEL)
    saved = {path: f"\ufeff{text}".replace("\n", "\r\n").encode(encoding) for path, text in files.items()}
    result = grade(engine, saved)
    assert not lost(result) and not result.get("flags")


CIRCLE = {
    "assignment.yaml": "title: Circle\nseed: the-secret-seed\npoints: 2\n",
    "reference/pair/__init__.py": "",
    "reference/pair/a.py": "import pair.b\n\n\ndef halve(x, n):\n    return pair.b.shift(x / 2, n - 1) if n else x\n",
    "reference/pair/b.py": "import pair.a\n\n\ndef shift(x, n):\n    return pair.a.halve(x + 1, n - 1) if n else x\n",
    "checks.py": """\
from pair import a, b
from grader import Problem

for answer in a.halve, b.shift:
    Problem(answer).inputs(points=1, x=lambda rng: rng.random(), n=3)
""",
}
PAIR = {path: CIRCLE[f"reference/{path}"] for path in ("pair/a.py", "pair/b.py")}


@pytest.fixture(scope="module")
def circle(tmp_path_factory):
    with Engine(build_plan(assignment(tmp_path_factory.mktemp("course"), CIRCLE))) as engine:
        yield engine


def test_a_slip_is_charged_once_among_files_that_import_each_other(circle):
    first, second = changed("pair/a.py", "/ 2", "/ 3", PAIR), changed("pair/b.py", "+ 1", "+ 2", PAIR)
    assert lost(grade(circle, first)) == {"halve": "wrong"}
    assert lost(grade(circle, second)) == {"shift": "wrong"}
    assert len(lost(grade(circle, changed("pair/b.py", "+ 1", "+ 2", first)))) == 2


def test_answers_that_only_call_each_other_do_not_both_pass(circle):
    files = changed("pair/a.py", " if n else x", "", changed("pair/b.py", " if n else x", "", PAIR))
    assert lost(grade(circle, files))


def test_files_that_import_each_other_load_in_either_order(circle):
    files = changed("pair/b.py", "pair.a.halve", "halve", PAIR)
    assert not lost(grade(circle, changed("pair/b.py", "import pair.a", "from .a import halve", files)))


@pytest.mark.parametrize("names", ["shift", "*"])
def test_an_import_that_is_added_to_an_empty_package_file_runs(circle, names):
    files = changed("pair/a.py", "pair.b.shift", "pair.shift", PAIR)
    assert not lost(grade(circle, files | {"pair/__init__.py": f"from .b import {names}\n"}))


def test_each_main_is_graded_in_its_own_file(engine):
    files = changed("q2.py", "axis=1", "axis=0")
    result = grade(engine, changed("q1.py", "import numpy", "from q2 import *\nimport numpy", files))
    assert lost(result) == {"q2.main": "wrong"}
    assert "q2.main" not in problem(result, "q1.main")["calls"]


def test_a_general_hint_points_into_the_right_file(engine):
    main = problem(grade(engine, changed("q1.py", "axis=1", "axis=0")), "q1.main")
    assert "axis" in main["hint"] and main["place"]["file"] == "q1.py"


def test_work_without_any_of_the_files_gets_no_score(engine):
    result = engine.grade(as_files({"ps1.py": workshop.RIGHT}))
    assert result["score"] is None and LAYERS in result["notes"][0]


PASSES = {
    "assignment.yaml": "title: Passes\nseed: the-secret-seed\npoints: 3\n",
    "reference/layers.py": "def forward(x):\n    return x**2, x\n\n\ndef backward(cache):\n    return cache + cache\n",
    "reference/net.py": "from layers import *\n\n\ndef slope(x):\n    return backward(forward(x)[1]).sum()\n",
    "checks.py": """\
import layers, net
from grader import Problem

@Problem(layers.forward).property(points=1)
def squares(rng, forward):
    assert forward(3)[0] == 9

@Problem(layers.backward).property(points=1)
def doubles(forward, backward):
    assert backward(forward(4)[1]) == 8

Problem(net.slope).inputs(points=1, x=lambda rng: rng.normal(size=3))
""",
}


def test_a_slip_is_charged_once_where_answers_share_a_cache_of_their_own_design(tmp_path):
    layers = (
        "def forward(x):\n    return x**2, {'x': x}\n\n\ndef backward(cache):\n    return 3 * cache['x']\n"
    )
    with Engine(build_plan(assignment(tmp_path, PASSES))) as engine:
        result = grade(engine, {"layers.py": layers, "net.py": PASSES["reference/net.py"]})
    assert lost(result) == {"backward": "wrong"} and problem(result, "slope")["carried"] == ["backward"]


MODEL_OF = """\
from util import Data

rate = {k}.25


def main(x):
    from util import twice

    return twice(Model().fit(Data(x)))


class Model:
    def __init__(self):  # given
        self.k = {k}

    def fit(self, data):
        self.k += data.x
        return self.k * {k}
"""
TWINS = {
    "assignment.yaml": "title: Twins\nseed: the-secret-seed\npoints: 8\n",
    "reference/util.py": "class Data:\n    def __init__(self, x):\n        self.x = x\n\n\n"
    "def twice(x):\n    return 2 * x\n",
    "reference/a/main.py": MODEL_OF.format(k=2),
    "reference/b/main.py": MODEL_OF.format(k=3),
    "checks.py": """\
import a.main, b.main, util
from grader import Problem, Variable

for module in (a.main, b.main):
    main = Problem(module.main).inputs(points=1, x=lambda rng: rng.random())
    fit = Problem(module.Model.fit)
    fit.inputs(points=1, self=module.Model(), data=lambda rng: util.Data(rng.random()))
    Variable(f"{module.__name__}.rate", points=1)
    k = module.Model().k

    @main.property(points=1, name="at_zero")
    def at_zero(main, Model):
        assert main(0) == 2 * k * k and Model().k == k
""",
}


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    with Engine(build_plan(assignment(tmp_path_factory.mktemp("course"), TWINS))) as engine:
        yield engine


def test_files_classes_and_variables_may_share_their_names(twins):
    work = {path: TWINS[f"reference/{path}"] for path in ("a/main.py", "b/main.py")}
    assert [p.name for p in twins.plan.problems][:3] == ["a.main.rate", "a.main.Model.fit", "a.main.main"]
    assert not lost(grade(twins, work))
    for module in "ab":
        result = grade(twins, changed(f"{module}/main.py", "+= data", "-= data", work))
        assert lost(result) == {f"{module}.main.Model.fit": "wrong"}


def test_flattened_namesakes_are_told_apart_or_flagged(twins):
    work = {
        name: twins.plan.project[path]["blank"].decode() + TWINS[f"reference/{path}"]
        for name, path in {"main.py": "b/main.py", "main-1.py": "a/main.py"}.items()
    }
    assert not lost(grade(twins, work))
    unknown = "def main(x):\n    return x\n"
    assert grade(twins, {"a/main.py": work["main-1.py"], "main.py": unknown})["flags"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"reference/solved.py": TREE["q2.py"]}, "would give away"),
        ({"reference/q3.py": "# BEGIN SOLUTION\nx = 1\n# END SOLUTION\n"}, "q3.py has a solution region"),
        (
            {
                "reference/q2.py": TREE["q2.py"] + "def helper():\n    return 1\n",
                "reference/run.py": "from q2 import helper\n",
            },
            "imports helper",
        ),
        ({"reference/nets/shapes.py": "def as_rows(x:\n"}, "reference/nets/shapes.py, line 1"),
        ({"checks.py": EXAMPLE["checks.py"] + "import queue\nProblem(queue.Queue)\n"}, "Queue"),
    ],
)
def test_release_refuses_a_faulty_tree(tmp_path, files, words):
    with pytest.raises(AuthorError, match=words):
        handout_files(assignment(tmp_path, EXAMPLE | files))


def test_a_package_that_gathers_its_modules_keeps_their_order(tmp_path):
    files = EXAMPLE | {
        "reference/nets/__init__.py": "from .model import Net\n",
        "reference/nets/layers.py": "from . import shapes\n" + TREE[LAYERS],
        "checks.py": "import q1\nfrom nets import layers, Net\nfrom grader import Problem\n"
        "Problem(q1.main), Problem(Net.scores), Problem(layers.relu)\n",
    }
    problems = load_checks(assignment(tmp_path, files)).problems
    assert [declared.name for declared in problems] == ["relu", "Net.scores", "main"]


def test_the_stubs_are_python_in_the_references_order(tmp_path):
    blank = handout_files(assignment(tmp_path, TWINS))["a/main.py"]
    assert [type(node) for node in ast.parse(blank).body] == [
        ast.ImportFrom,
        ast.Assign,
        ast.FunctionDef,
        ast.ClassDef,
    ]
