"""Work that passes for the student and fails in grading: what the check warns of, and what staff are told."""

import json
import sys

import numpy as np
import pytest

from grader.author.release.handout import stale_files, write_handout
from grader.engine import receipt
from grader.engine.versions import installed, known_change, newer_syntax, release
from grader.student import cautions
from grader.student.handout import Handout

RIGHT = "import numpy as np\ndef spread(x):\n    return np.var(x)\n"
# Right until numpy 2.4, and from numpy 2.0.
OLD_NUMPY = "def spread(x):\n    v = (x - x.mean()).reshape(-1, 1)\n    return float(v.T @ v) / len(x)\n"
NEW_NUMPY = "import numpy as np\ndef spread(x):\n    return np.var(np.concat([x]))\n"
NEW_PYTHON = 'def spread(x):\n    print(f"{vars()["x"]}")\n    return x.var()\n'
HERE = installed([])


@pytest.fixture
def engine(toy_engine):
    return toy_engine


@pytest.fixture
def handout(toy):
    write_handout(toy)
    return Handout(toy.handout)


@pytest.fixture(scope="module")
def shared_handout(shared_toy):
    write_handout(shared_toy)
    return Handout(shared_toy.handout)


def passed(engine, code, **versions):
    """The receipt of a machine on which `code` passed."""
    problems = engine.grade({"toy.py": RIGHT.encode()})["problems"]
    problems[1]["code"] = engine.grade({"toy.py": code.encode()})["problems"][1]["code"]
    return receipt.write(problems, HERE | versions)


def graded(engine, code, record=None, **options):
    files = {"toy.py": code.encode()} | ({"toy.receipt": record.encode()} if record else {})
    result = engine.grade(files, **options)
    flags = [flag for flag, kind in result.get("flag_kinds", {}).items() if kind == "surprise"]
    return result, " ".join(flags)


def test_another_numpy_is_named_with_or_without_a_receipt(engine):
    here = release(np.__version__)
    if (2, 0) <= here < (2, 4):
        code, theirs = RIGHT.replace("np.var(x)", "np.var(x) + 0 * np.product(x)"), "1.26.4"
    else:
        code, theirs = (NEW_NUMPY, "2.3.0") if here < (2, 0) else (OLD_NUMPY, "2.0.2")
    record = passed(engine, code, numpy=theirs)
    result, flag = graded(engine, code, record)
    assert f"The check ran on numpy {theirs}, and this run on numpy {np.__version__}." in flag
    assert (result["score"], theirs in result["problems"][1]["notes"][-1]) == (0, True)
    again, same = graded(engine, code, record, previous=result)
    assert (same, again["problems"]) == (flag, result["problems"])
    assert f"this is numpy {np.__version__}" in graded(engine, code)[1]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="it is no syntax error here")
def test_syntax_of_a_newer_python_is_named(engine):
    flag = graded(engine, NEW_PYTHON, passed(engine, NEW_PYTHON, Python="3.13.1"))[1]
    assert f"Python 3.13.1, and this run on Python {HERE['Python']}" in flag
    assert f"needs Python 3.12, and this is Python {HERE['Python']}" in graded(engine, NEW_PYTHON)[1]
    assert not graded(engine, NEW_PYTHON.replace('["x"]}', ""))[1]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="it is no syntax error here")
@pytest.mark.parametrize(
    "above", ['ONE = int(f"{\n1}")', 'def one():\n    return f"{"1"}"\nONE = int(one())']
)
def test_newer_syntax_outside_the_answer_is_named(engine, above):
    assert "needs Python 3.12" in graded(engine, f"{above}\ndef spread(x):\n    return x.var() * ONE")[1]


def test_each_other_cause_is_named(engine):
    missing = "import only_mine\n" + RIGHT.replace("np.", "only_mine.")
    assert "It imports only_mine" in graded(engine, missing, passed(engine, missing))[1]
    assert "It imports only_mine" in graded(engine, missing)[1]
    record = passed(engine, RIGHT)
    assert "has changed since" in graded(engine, RIGHT.replace("var", "std"), record)[1]
    assert "holds no answer" in graded(engine, "def centre(x):\n    return x - x.mean()\n", record)[1]


def test_a_receipt_names_both_versions_for_a_change_that_is_in_no_list(engine):
    code = RIGHT.replace("np.var(x)", "np.only_in_their_numpy(x)")
    result, flag = graded(engine, code, passed(engine, code, numpy="1.20.3"))
    assert all(part in flag for part in ("numpy 1.20.3", f"numpy {np.__version__}", "only_in_their_numpy"))
    assert "numpy 1.20.3" in result["problems"][1]["notes"][-1]


def test_work_that_does_the_same_on_both_sides_is_not_flagged(engine):
    for code in (RIGHT, RIGHT.replace("var", "std"), RIGHT.replace("var(x)", "product(x)[0]")):
        assert not graded(engine, code, receipt.write(graded(engine, code)[0]["problems"], HERE))[1]
    assert not graded(engine, RIGHT.replace("var", "vra"))[1]


def test_a_receipt_earns_nothing_and_its_text_is_not_shown(engine):
    wrong = RIGHT.replace("var", "std")
    honest = json.loads(passed(engine, wrong))
    plain = graded(engine, wrong)[0]
    forged = honest | {"versions": {"numpy": "1.0<b>", "Python": "3.9\x1b[2J", "<b>": "1"}}
    damaged = ["{", "[]", "[" * 100_000, *(json.dumps(honest | {key: 7}) for key in honest)]
    for record in (json.dumps(forged), *damaged):
        result, flag = graded(engine, wrong, record)
        assert (result["problems"], result["notes"]) == (plain["problems"], plain["notes"])
        assert bool(flag) == (record not in damaged)
        assert "<b>" not in flag and "\x1b" not in flag


@pytest.mark.parametrize(
    ("line", "is_new"),
    [
        ("""f"{d["k"]}" """, True),
        ("""print(f'{", ".join(d['k'])} items')""", True),
        (r"""f"{'\n'.join(x)}" """, True),
        ("def first[T](x: list[T]): pass", True),
        ("type Vector = list", True),
        ('f"{x.zfill(2)\n    }-{y}"', True),
        ('f"""{"\\n".join(x)}"""', True),
        ('f"""{x\n}\\n"""', False),
        ('f"\\N{DEGREE SIGN}{x}"', False),
        ("""f"{d['k']}" + g("{", "}")""", False),
        (r"""f"{x:{w}.2f}\n{{" + "}" """, False),
        ('''f"""{d["k"]}"""''', False),
        ("""# f"{d["k"]}" """, False),
        ("type = x[0]", False),
    ],
)
def test_newer_syntax_agrees_with_this_python(line, is_new):
    assert bool(newer_syntax(line, "3.11.9")) == is_new
    assert not newer_syntax(line, "3.12.0")
    if is_new and sys.version_info < (3, 12):
        pytest.raises(SyntaxError, compile, line, "", "exec")
    else:
        compile(line, "", "exec")


@pytest.mark.filterwarnings("ignore")
def test_what_fails_on_some_versions_is_known_wherever_it_fails():
    errors = []
    for code in (
        *("np.trapz", "np.in1d", "np.Inf", "np.product", "np.ones(1).ptp()", "float(np.ones(1))"),
        *(
            "np.int",
            "np.float",
            "np.asscalar",
            "np.alltrue",
            "from numpy import NaN",
            "from numpy import int",
        ),
        *("np.trapezoid", "np.linalg.vecdot", "np.eye(1).mT", "np.cumulative_sum", "np.matvec"),
        *("np.zeros(1).__setitem__(0, np.ones(1))", "np.quantile([1], 0, interpolation='linear')"),
        *("import math; math.sumprod", "from itertools import batched", "import tomllib", "import imp"),
    ):
        try:
            exec(code, {"np": np})
        except Exception as error:
            errors.append(f"{type(error).__name__}: {error}")
    assert len(errors) >= 5
    assert [error for error in errors if not known_change(error, HERE, {})] == []
    assert [error for error in errors if known_change(error, HERE, HERE)] == []


def test_a_hand_out_from_other_versions_is_current_and_every_check_warns(toy, handout, run):
    assert (handout.versions, cautions.of_machine(handout)) == (HERE, [])
    manifest = toy.handout / "handout.json"
    others = {"Python": "3.9.1", "numpy": np.__version__.rpartition(".")[0] + ".99"}
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"versions": others}))
    plan, cases = handout.cases, toy.handout / "public_cases.json"
    trial = plan.problems[1].cases[0].trials[0]
    trial.mistakes["unbiased"]["trace"] = "as on another version"
    cases.write_text(plan.to_json())
    assert stale_files(toy) == []
    trial.expected += 1e-5
    cases.write_text(plan.to_json())
    assert stale_files(toy) == ["public_cases.json"]
    (toy.handout / "toy.py").write_text("import yaml\n" + RIGHT.replace("np.var(x)", "yaml and np.var(x)"))
    for command in (["grader", "check", "spread"], ["grader", "submit"], ["pytest", "-k", "spread"]):
        said = run(toy.handout, *command)[1]
        assert f"You have Python {HERE['Python']}, but grading uses Python 3.9.1." in said
        assert "spread: It imports yaml" in said
    write_handout(toy, force=True)
    assert Handout(toy.handout).versions == HERE


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("def spread(x):\n    import torch\n", "spread: It imports torch"),
        ("from mine import f\ndef spread(x):\n    return f(x)\n", "spread: It imports pandas"),
        ("def spread(x):\n    breakpoint()\n    return 1\n", "spread: It calls breakpoint()"),
        ("import pandas, math, given\ndef spread(x):\n    return math.pi, given\npandas.NA\n", None),
        ("import matplotlib.pyplot as plt\ndef spread(x):\n    return plt.plot(x)\n", None),
        ("try:\n    import cupy as np\nexcept ImportError:\n    import numpy as np\nspread = np.var\n", None),
    ],
)
def test_only_what_an_answer_needs_is_warned_of(shared_handout, code, warning):
    files = {"toy.py": code.encode(), "mine.py": b"import pandas\ndef f(x):\n    return pandas.Series(x)\n"}
    said = cautions.of_work(shared_handout, files)
    assert [caution[: len(warning or "")] for caution in said] == ([warning] if warning else [])


def test_files_that_hide_pythons_or_differ_from_the_graders_are_named(folder, run):
    for name in ("random.py", "numpy.py", "re.py", "given.py"):
        (folder / name).write_text("raise SystemExit('mine')")
    (folder / "toy.py").write_text("def spread(x):\n    return x.var()\n")
    status, said = run(folder, "grader", "check", "spread")
    assert status == 0
    assert all(f"Your {name}.py has the name of a module" in said for name in ("random", "numpy", "re"))
    assert "You have changed given.py" in said
