"""Programs, and functions that read the keyboard or write files, are graded by what they do."""

import json
import sys

import pytest
import workshop
from classroom import write

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.author.verify.mutation import surviving_mutants
from grader.engine import Engine
from grader.errors import AuthorError
from grader.simulation.cohort import simulate
from grader.student.text import explain
from grader.verify import verify

HALF = """\
while True:
    try:
        n = int(input("Number: "))
        break
    except ValueError:
        pass
print(f"Half is {n / 2:.2f}")
"""
ADD = "import sys\nprint(sum(map(int, sys.stdin)))\n"
COPY = """\
import sys
if len(sys.argv) < 2:
    sys.exit("No file")
with open("out.txt", "w") as out:
    out.write(open(sys.argv[1]).read().upper())
"""
AREA = """\
def square(x):
    return x * x


def side():
    while not (text := input("Side: ")).isdigit():
        print("Again")
    return int(text) or exit("No side")


if __name__ == "__main__":
    print("Area", square(side()))
"""
TOOLS = """\
import numpy as np


def fit(source, target):
    np.savetxt(target, np.loadtxt(source) / 3)
    open("plot.png", "w").write("a picture")


def greet():
    print("Hello,", input("Name: "))


def ask():
    return int(input("Number: ")) + 1
"""
RIGHT = {"half.py": HALF, "add.py": ADD, "shout.py": COPY, "area.py": AREA, "tools.py": TOOLS}
CHECKS = r"""
import area, tools
from grader import Output, Problem, Program

half, add, shout = Program("half.py"), Program("add.py"), Program("shout.py")
half.example(stdin="cat\n3\n")
half.case("hidden", "Halves.", points=1, stdin="SECRET\n7654321\n")
half.case("refuses", "Asks again.", points=1, stdin="1.5")
half.mistake("floors", "Use /.", replace=("n / 2", "n // 2"))
half.mistake("doubles", "Halve it.", result=lambda right: right.replace("Half", "Twice"))
add.inputs(points=1, stdin=lambda rng: rng.integers(99, size=3))
shout.example(args=["in.txt"], files={"in.txt": "a\n"})
shout.case("hidden", "Copies.", points=1, args=["d/x.txt"], files=lambda rng: {"d/x.txt": "secret\n"})
shout.case("usage", "Refuses.", points=1)
Problem(area.square).inputs(points=1, x=lambda rng: int(rng.integers(3, 99)))
Problem(area.side).inputs(points=1, stdin=lambda rng: ["x", rng.integers(3, 99)])
whole = Program("area.py", Output(ignore_case=True, ignore_spacing=True, atol=0.1))
whole.inputs(points=1, stdin=lambda rng: ["x", rng.integers(3, 99)])
whole.case("zero", "Refuses 0.", points=1, stdin="0")
whole.case("text", "Asks again.", points=1, stdin="x")
Problem(tools.fit).inputs(
    points=1, source="x.txt", target="out/y.txt", files=lambda rng: {"x.txt": f"{rng.random()}\n2\n", "out/": ""}
)
Problem(tools.greet).inputs(points=1, stdin=lambda rng: f"Ada {rng.integers(99)}\n")
Problem(tools.ask).inputs(points=1, stdin=lambda rng: [rng.integers(99)])

@add.mistake
def counts():
    "Add the numbers."
    import sys
    print("There are", len(sys.stdin.readlines()))
"""


def assignment_in(root, files):
    write(root / "solutions/ps1", files)
    return Course(root).assignment("ps1")


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    files = {f"reference/{path}": code for path, code in RIGHT.items()}
    settings = "title: Programs\nseed: the-secret-seed\npoints: 13\nforbidden: [scipy]\n"
    return assignment_in(
        tmp_path_factory.mktemp("course"), files | {"checks.py": CHECKS, "assignment.yaml": settings}
    )


@pytest.fixture(scope="module")
def engine(assignment):
    with Engine(build_plan(assignment)) as engine:
        yield engine


@pytest.fixture(scope="module")
def faults(engine):
    """Grade the right files with some replaced, and return the result of each problem that lost points."""

    def faults(changed):
        result = engine.grade(workshop.as_files(RIGHT | changed))
        assert result["score"] is not None, result
        return {found["name"]: found for found in result["problems"] if found["score"] < found["max_score"]}

    return faults


@pytest.mark.parametrize(
    "code",
    [
        "print(sum(map(int, open(0))))",
        "import sys\nprint(sum(map(int, sys.stdin.buffer.read().split())))",
        "import fileinput\nprint(sum(int(line) for line in fileinput.input()))",
        "import os\nos.write(1, b'%d' % sum(map(int, os.read(0, 999).split())))",
        "t = 0\nwhile True:\n  try: t += int(input('More? '))\n  except EOFError: print(t); exit()",
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(sum(map(int, sys.stdin)), end=' \\n\\n')",
        "import argparse, sys\nargparse.ArgumentParser().parse_args()\nprint('Hm', file=sys.stderr)\n" + ADD,
        "import atexit, sys\natexit.register(print, sum(map(int, sys.stdin)))",
        "print('\\033[2J\\033[1;32m', sum(map(int, open(0))), '\\033[0m', sep='')",
        "import time\nend = time.time() + 60\ntime.sleep(61)\nassert time.time() > end\n" + ADD,
        "\ufeff" + ADD.replace("\n", "\r\n"),
    ],
)
def test_every_way_to_read_and_print_is_right(faults, code):
    assert not faults({"add.py": code})


@pytest.mark.parametrize(
    "leaves_state",
    [
        "import helper\nassert not helper.seen\nhelper.seen.append(1)",
        "import sys, builtins\nassert not hasattr(sys, 'x') and not hasattr(builtins, 'x')\nsys.x = builtins.x = 1",
        "import sys\nassert 'x' not in sys.path\nsys.path.append('x')",
        "from collections import Counter\nassert not hasattr(Counter, 'x')\nCounter.x = 1",
        "import calendar\nassert calendar.mdays[2] == 28\ncalendar.mdays[2] = 29",
        "import math\nassert math.pi > 3\nmath.pi = 3",
        "import os\nassert 'X' not in os.environ\nos.environ['X'] = '1'",
        "import os\nos.mkdir('made')\nos.chdir('made')\nopen('file', 'x')",
        "assert open('count.txt').read() == '0'\nopen('count.txt', 'w').write('1')",
        "import decimal\nassert decimal.getcontext().prec > 3\ndecimal.getcontext().prec = 3",
    ],
)
def test_each_input_gets_a_fresh_run(faults, leaves_state):
    assert not faults({"add.py": f"{leaves_state}\n{ADD}", "helper.py": "seen = []", "count.txt": "0"})


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ("Half", "half", "letter_case"),
        ("is {", "is  {", "spacing"),
        (".2f", ".0f", "rounding"),
        (".2f", ".3f", "number_format"),
        ('input("Number: ")', 'print("Give one") or input()', "prompt_with_print"),
        ("break", "print(n); break", "extra_lines"),
        ("pass", "n = 0; break", "asks_too_little"),
        ("print(", "input(); print(", "asks_too_much"),
        ("n / 2", "int(n / 2)", "floors"),
        ("Half", "Twice", "doubles"),
    ],
)
def test_a_wrong_program_gets_its_hint_and_no_hidden_input(faults, old, new, hint):
    (found,) = faults({"half.py": HALF.replace(old, new)}).values()
    assert (found["name"], found["outcome"], found["mistake"]) == ("half", "wrong", hint)
    shown = json.dumps([explain(found), [case["message"] for case in found["cases"]]])
    assert "SECRET" not in shown and "76543" not in shown and "38271" not in shown


def test_a_program_must_ask_again_where_the_reference_does(faults):
    gives_up = "text = input()\nif text == '1.5':\n    exit()\n" + HALF
    assert faults({"half.py": gives_up})["half"]["score"] == 1


def test_a_failure_shows_the_exchange(faults):
    rows = dict(explain(faults({"half.py": HALF.replace("Half", "Oh")})["half"]))
    assert rows["Yours"] == "$ python half.py\nNumber: cat\nNumber: 3\nOh is 1.50   <-- the first difference"


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n    try:\n        input()\n    except:\n        pass",
        "while 1:\n  try:\n    while 1:\n      try: input('?')\n      except: print('No')\n  except: pass",
        "import sys\nwhile sys.stdin.readline() != 'stop':\n    pass",
    ],
)
def test_a_program_that_never_stops_asking_is_stopped(faults, code):
    (found,) = faults({"add.py": code}).values()
    assert (found["outcome"], found["mistake"]) == ("wrong", "never_stops_asking")


@pytest.mark.parametrize(
    ("code", "outcome", "line"),
    [
        ("x = 1\nprint(1 / 0)", "error", 2),
        ("print('a'", "error", 1),
        ("import sys\n" + ADD.replace("print", "  print"), "error", 3),
        ("import scipy\n" + ADD, "forbidden", 1),
        ("while True:\n    try:\n        print('a' * 999)\n    except:\n        pass", "error", None),
        (ADD + "sys.exit(1)", "wrong", None),
        ("# To do\n", "not_attempted", None),
    ],
)
def test_a_broken_program_costs_its_own_problem(faults, code, outcome, line):
    (found,) = faults({"add.py": code}).values()
    assert (found["name"], found["outcome"]) == ("add", outcome)
    assert not line or found["place"]["line"] == line


def test_files_and_endings_are_judged(faults):
    unclosed = COPY.replace('with open("out.txt", "w") as out:\n    ', 'out = open("out.txt", "a")\n')
    assert not faults({"shout.py": unclosed, "out.txt": "handed in"})
    assert not faults({"shout.py": COPY.replace('sys.exit("No file")', 'print("No file"); sys.exit(2)')})
    assert (
        faults({"shout.py": COPY.replace('sys.exit("No file")', 'print("No file"); exit()')})["shout"][
            "score"
        ]
        == 1
    )
    assert faults({"shout.py": COPY.replace("upper", "lower")})["shout"]["score"] == 1
    assert faults({"shout.py": COPY.partition("with")[0], "out.txt": "SECRET\n"})["shout"]["score"] == 1


def test_a_judge_relaxes_case_spacing_and_numbers(faults):
    assert not faults({"area.py": AREA.replace('"Area", ', '"\\nAREA ", 0.05 + ')})
    assert faults({"area.py": AREA.replace('"Area", ', '"Area", 0.2 + ')}).keys() == {"area"}


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("x * x", "x + x", "square"),
        ("x * x", "x *", "square"),
        ('print("Again")', "return 1", "side"),
    ],
)
def test_a_wrong_function_is_charged_once(faults, old, new, lost):
    assert faults({"area.py": AREA.replace(old, new)}).keys() == {lost}


def test_a_wrong_program_is_not_excused_by_a_wrong_function(faults):
    both = AREA.replace('print("Again")', "return 1").replace('"Area"', '"Size"')
    assert faults({"area.py": both}).keys() == {"side", "area"}


def test_an_unfinished_line_before_a_read_is_a_prompt(faults):
    assert not faults({"half.py": HALF.replace('input("Number: ")', 'print("Any? ", end="") or input()')})


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="they are no errors here")
@pytest.mark.parametrize(
    ("old", "new"), [(" / 2:", "\n / 2:"), ("print(", "if n > 99: from itertools import batched\nprint(")]
)
def test_a_program_for_a_newer_python_is_flagged(engine, old, new):
    result = engine.grade(workshop.as_files(RIGHT | {"half.py": HALF.replace(old, new)}))
    assert list(result["flag_kinds"].values()) == ["surprise"]


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("/ 3)", "/ 3, fmt='%.10f'); print('Done')", set()),
        ("a picture", "another", set()),
        ("Name: ", "Who? ", set()),
        ("/ 3", "/ 3.001", {"fit"}),
        ("np.savetxt", "print", {"fit"}),
        ("Hello", "Hi", {"greet"}),
        ("+ 1", "+ int(input())", {"ask"}),
    ],
)
def test_a_function_may_read_and_write(faults, old, new, lost):
    assert faults({"tools.py": TOOLS.replace(old, new)}).keys() == lost


def test_a_program_under_another_name_is_graded_or_flagged(engine):
    others = {path: code for path, code in RIGHT.items() if path != "half.py"} | {"mine.py": ""}
    result = engine.grade(workshop.as_files(others | {"task1.py": "import mine\n" + HALF}))
    assert result["score"] == result["max_score"] and not result.get("flag_kinds")
    result = engine.grade(workshop.as_files(others | {"task1.py": HALF, "task2.py": ADD}))
    assert list(result["flag_kinds"].values()) == ["misplaced_work"]


def test_the_blank_hand_out_holds_no_answer(assignment, engine):
    handout = handout_files(assignment)
    assert b"ValueError" not in handout["half.py"]
    result = engine.grade({path: handout[path] for path in RIGHT})
    assert {found["outcome"] for found in result["problems"]} == {"not_attempted"}


def test_the_manuals_example_is_verified_mutated_and_simulated(tmp_path):
    assignment = assignment_in(tmp_path, workshop.files_in("authors/programs.md"))
    report = verify(assignment, seeds=1)
    assert not report.all_faults()
    assert all(problem.mutants_caught and not problem.mutants_missed for problem in report.problems.values())
    survivors, tried = surviving_mutants(assignment)
    assert len(survivors) < tried / 4
    simulate(assignment, 3, tmp_path / "class")
    with Engine(build_plan(assignment)) as engine:
        uploads = [
            {p.name: p.read_bytes() for p in own.iterdir()} for own in sorted(tmp_path.glob("class/*"))
        ]
        right, nearly, blank = (engine.grade(files)["score"] for files in uploads)
    assert right == 5 > nearly > blank == 0


def test_a_hand_out_that_quotes_a_program_is_refused(tmp_path):
    files = workshop.files_in("authors/programs.md")
    files["handout.md"] = f"# Tips\n\n```text\n{files['reference/tip.py']}```\n"
    with pytest.raises(AuthorError, match="would give away"):
        handout_files(assignment_in(tmp_path, files))
