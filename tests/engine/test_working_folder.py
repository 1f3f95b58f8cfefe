"""Each process has a folder like the student's own. Every attempt is aimed at files that the test made."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import workshop
from classroom import write
from forms import REST, with_entropy
from workshop import HIDDEN, NUMPY, SETTINGS, as_files, problem, scores

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.engine.archives import list_folder
from grader.engine.unpack import MAX_DATA_BYTES, unpack

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="files are protected on Linux only")
ANSWER = "return -p[p > 0] @ np.log(p[p > 0])"
IMPORTS = "import logging, os, pathlib, shutil, tempfile\n"
USES = {
    "np.save": "np.save('p.npy', p)\np = np.load('p.npy')",
    "np.savetxt": "np.savetxt('p.txt', p)\np = np.loadtxt('p.txt', ndmin=1)",
    "a log": "logging.basicConfig(filename='run.log', force=True)\nlogging.error('x')",
    "home": (
        "(pathlib.Path.home() / '.cache/a').mkdir(parents=True, exist_ok=True)\n"
        "pathlib.Path('~/x').expanduser().write_text('x')"
    ),
    "temporary files": (
        "with tempfile.TemporaryDirectory() as d, tempfile.TemporaryFile(dir=d) as f:\n"
        "    f.write(b'x')\n    os.mkdir(d + '/a')"
    ),
    "moving": "shutil.copy2('datasets/t/k.txt', 'datasets/t/new')\nos.replace('datasets/t/new', 'k')\nos.remove('k')",
    "nowhere": "print(p, file=open(os.devnull, 'w'))",
    "a dataset": "assert open('datasets/t/k.txt').read() == '7' and len(os.listdir('datasets/many')) == 70",
    "a supplied file": "assert open('given.csv').read() == 'a,b' and pathlib.Path(__file__).with_name('given.csv').exists()",
    "their own data": "assert open('data/mine.txt').read() == 'mine'",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    data = {"datasets/t/k.txt": "7", "solutions/ps1/given.csv": "a,b"}
    write(root, data | {f"datasets/many/{n}": "" for n in range(70)})
    return workshop.assignment(root, settings=SETTINGS + "supplied: [given.csv]\ndatasets: [t, many]\n")


@pytest.fixture(scope="module")
def engine(course):
    with Engine(build_plan(course)) as engine:
        yield engine


def using(code):
    return {"hw/ps1.py": with_entropy(f"{code}\n{ANSWER}", IMPORTS), "hw/data/mine.txt": "mine"}


@pytest.mark.parametrize("code", [*USES.values(), "import sqlite3\nsqlite3.connect('db').execute('vacuum')"])
def test_an_answer_may_use_its_folder(engine, code):
    result = engine.grade(as_files(using(code)))
    assert result["score"] == 6, problem(result, "entropy")["message"]


def test_the_same_without_landlock_and_through_the_command(course, tmp_path):
    (tmp_path / "open").mkdir(mode=0o777)
    outside = {
        "outside": f"open('{tmp_path}/open/x', 'w')",
        "shared": "open('given.csv', 'a')",
        "above": "os.mkdir('../x')",
    }
    for name, code in (USES | outside).items():
        write(tmp_path / "class" / name, using(code))
    without = Path(__file__).parents[1] / "without_landlock.py"
    command = [sys.executable, without, sys.executable, "-m", "grader", "grade", "ps1", tmp_path / "class"]
    subprocess.run([*command, "--out", tmp_path / "out", "--unconfined"], cwd=course.course.root, check=True)
    results = [json.loads(path.read_text()) for path in (tmp_path / "out/results").glob("*.json")]
    assert {result["student"]: result["score"] for result in results} == dict.fromkeys(
        USES, 6
    ) | dict.fromkeys(outside, 4)
    assert all(result["protections"]["writing"] for result in results)


@pytest.mark.parametrize(
    "code",
    [
        *("open('datasets/t/k.txt', 'w')", "open('given.csv', 'a')", "os.open('given.csv', os.O_TRUNC)"),
        *(
            "os.remove('datasets/many/1')",
            "os.chmod('given.csv', 0)",
            "os.link('given.csv', 'x')",
            "os.symlink('/', 'x')",
        ),
        *("os.listdir('..')", "open('../x', 'w')"),
    ],
)
def test_nothing_else_can_be_changed_through_it(engine, code):
    assert "PermissionError" in problem(engine.grade(as_files(using(code))), "entropy")["message"]
    assert engine.grade(as_files(using(USES["a dataset"])))["score"] == 6


@pytest.mark.parametrize(
    "change", ["open('left', 'w')", "open('datasets/t/left', 'w')", "os.remove('datasets/t/k.txt')"]
)
def test_nothing_is_left_for_the_next_process(engine, change):
    listing = as_files(
        with_entropy("raise ValueError(sorted(sum((w[2] for w in os.walk('.')), [])))", IMPORTS)
    )
    engine.grade(as_files(f"{IMPORTS}def mean(x):\n    {change}"))
    assert problem(engine.grade(listing), "entropy")["message"] == "ValueError: ['given.csv', 'k.txt']"


def test_a_hidden_input_cannot_be_saved_for_a_second_try(engine):
    mean = "def mean(x):\n    print(x, file=open('seen', 'a'))\n    return 0"
    result = engine.grade(
        as_files([NUMPY, mean, "def entropy(p):\n    raise ValueError(open('seen').read())"])
    )
    shown = [case for found in result["problems"] for case in found["cases"] if case["disclosed"]]
    assert shown and f"{HIDDEN:.0f}"[:4] not in repr(shown).replace(".", "")


@pytest.mark.parametrize(
    "filling",
    [
        "for i in range(3): open(str(i), 'wb').truncate(100 << 20)",
        "for i in range(110): os.mkdir(str(i), 0)",
        "for i in range(1500): os.mkdir('deep'); os.chdir('deep')",
        "held = [tempfile.TemporaryFile() for i in range(3)]\nfor f in held: f.truncate(100 << 20)",
    ],
)
def test_past_the_quota_one_problem_fails_and_the_folder_goes(course, filling, monkeypatch):
    if "deep" not in filling:  # that one must get deeper than Python's limit on recursion
        monkeypatch.setattr("grader.sandbox.host.folder.MAX_FILES", 100)
    body = f"{filling}\nimport time\ntime.sleep(9)".replace("\n", "\n    ")
    plan = build_plan(course, public_only=True)
    plan.limits = type(plan.limits)(cpu_seconds=3)
    with Engine(plan) as engine:
        result = engine.grade(as_files(f"{IMPORTS}{REST}def entropy(p):\n    {body}"))
    assert [found["outcome"] for found in result["problems"]] == ["passed", "passed", "error"]
    assert "filled its working folder" in problem(result, "entropy")["message"]
    assert not os.path.exists(engine.backend.folders.root)


def test_one_file_cannot_pass_the_quota(engine):
    result = engine.grade(as_files(using("open('big', 'wb').truncate(1 << 40)")))
    assert (scores(result), "File too large" in problem(result, "entropy")["message"]) == ([2, 2, 0], True)


def test_intake_keeps_the_data_that_code_names_and_says_what_is_too_large(tmp_path):
    code = "open('a.csv'), os.listdir('tables'), np.load('big.npy')"
    write(tmp_path, {"ps1.py": code, "a.csv": "1", "tables/b": "2", "unused.png": "3", "big.npy": ""})
    os.truncate(tmp_path / "big.npy", MAX_DATA_BYTES + 1)
    found = unpack({entry.path: entry for entry in list_folder(tmp_path)})
    assert set(found.files) == {"ps1.py", "a.csv", "tables/b"}
    assert found.notes[0].startswith("big.npy was not read")


def test_archives_are_refused_at_their_limit_in_all(tmp_path, monkeypatch):
    monkeypatch.setattr("grader.engine.unpack.MAX_INNER_BYTES", 500_000)
    write(tmp_path / "work", {"ps1.py": "#" * 200_000})
    for name in "abc":
        shutil.make_archive(tmp_path / "in" / name, "gztar", tmp_path / "work")
    found = unpack({entry.path: entry for entry in list_folder(tmp_path / "in")})
    assert (len(found.files), found.notes[0].startswith("c.tar.gz was not read")) == (2, True)
