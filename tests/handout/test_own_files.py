"""Which files go with the work, and which data a hand-out's plan holds."""

import json

import pytest

from grader.author.release.handout import write_handout
from grader.student import handout as handouts
from grader.student.cautions import of_work
from grader.student.handout import Handout

FILES = (
    *("table.csv", "out.npy", "log.txt", "statistics.py", "scratch.py", "tools/__init__.py", "tools/sums.py"),
    *("tools/deep.py", "tools/unused.py", "words/a.txt", "words/b.txt", "words/.secret", "../outside.txt"),
)


@pytest.fixture
def handout(toy):
    write_handout(toy)
    for name in FILES:
        (toy.handout / name).parent.mkdir(exist_ok=True)
        (toy.handout / name).write_text("from . import deep" if name == "tools/sums.py" else "1")
    return Handout(toy.handout)


CASES = {
    "np.loadtxt('table.csv')": ["table.csv"],
    "%time x = 1\nPATH = Path(__file__).parent / './table.csv'\ndef f(:\n  1\nopen(PATH)": ["table.csv"],
    "def f(path='table.csv'): pass": ["table.csv"],
    "np.save('out.npy', x)\nopen('log.txt', mode='a')\n'table.csv'": [],
    "LOG = Path('log.txt')\nLOG.write_text('')": ["log.txt"],
    "if not os.path.exists('words'):\n    os.makedirs('words')\nopen(f'words/{n}.txt', 'w')": [],
    "np.save('out.npy', x)\nnp.load('out.npy')": ["out.npy"],
    "open(f'words/{n}.txt')": ["words/a.txt", "words/b.txt"],
    "os.listdir('words')": ["words/a.txt", "words/b.txt"],
    "import numpy, statistics as s\nimport given  # not scratch": ["statistics.py"],
    "from tools import (\n    sums,\n)": ["tools/__init__.py", "tools/deep.py", "tools/sums.py"],
    "%run scratch.py": ["scratch.py"],
    "f('../outside.txt', '.', '', '/', 'README.md', f'{x}', '[', 'x' * 300, 'toy.ipynb')  # table.csv": [],
}


def test_the_files_that_the_code_names_go_with_it(handout):
    found = {}
    for code in CASES:
        (handout.folder / "toy.py").write_text(code)
        found[code] = sorted(handout.work().keys() - {"toy.py"})
    assert found == CASES


def test_data_past_the_limit_are_left_out_and_named(handout, monkeypatch):
    monkeypatch.setattr(handouts, "MAX_DATA_MB", 1)
    (handout.folder / "table.csv").write_bytes(bytes(2**20))
    (handout.folder / "toy.py").write_text("open('table.csv'), open('log.txt')")
    files = handout.work()
    assert list(files) == ["toy.py", "log.txt"]
    assert handout.left_out == ["table.csv"] and "table.csv" in of_work(handout, files)[0]


def test_the_plan_holds_this_assignments_data(toy, unpacked):
    (toy.course.root / "datasets" / "text").mkdir(parents=True)
    for name in ("manifest.yaml", "text/x.txt", "exam.txt"):
        (toy.course.root / "datasets" / name).write_text("format: 1")
    toy.settings.datasets = ["text"]
    write_handout(toy)
    folder = unpacked(toy)
    data = toy.datasets
    assert Handout(folder).plan.data == data
    assert Handout(toy.handout).plan.data.keys() == {"datasets/manifest.yaml", "datasets/text/x.txt"}
    assert Handout(toy.handout).changed() == []

    (folder / "datasets" / "mine.txt").touch()
    (folder / "toy.py").write_text("os.listdir('datasets')")
    assert list(Handout(folder).work()) == ["toy.py", "datasets/mine.txt"]

    (folder / "datasets" / "mine.txt").unlink()
    manifest = json.loads((folder / "handout.json").read_text())
    first_release = {key: manifest[key] for key in ("format", "assignment", "files")}
    (folder / "handout.json").write_text(json.dumps(first_release))
    assert Handout(folder).plan.data == data
