"""Whatever is right in an honest reading of the file gets full marks, and nothing else gains by it."""

import math
import random
from collections import Counter

import numpy as np
import pytest
import workshop
from forms import DRAFT, REST, SCIPY, as_run, signed, with_entropy
from workshop import (
    CELLS,
    CHECKS,
    ENTROPY,
    MEAN,
    NUMPY,
    REFERENCE,
    VARIANCE,
    as_files,
    notebook,
    problem,
    scores,
)

from grader.author.planning import build_plan
from grader.engine import Engine, native, problem_run

TERMS = "p[p > 0] @ np.log(p[p > 0])"
USES_K = f"def entropy(p):\n    return K * {TERMS}\n"
MODEL = "class Model:\n    s = 0\n    def fit(self):\n        self.s = -1\n        return 0.5\n"
TOOLS = "sign = 0\ndef configure(value):\n    global sign\n    sign = value\n"


def entropy_times(factor, before):
    return with_entropy(f"return {factor} * {TERMS}", f"{before}\n")


RIGHT = {
    "method": entropy_times("m.s", f"{MODEL}m = Model()\nloss = m.fit()"),
    "keyword": signed("S = {}\ndef fill(table):\n    table[1] = -1\nfill(table=S)"),
    "alias": signed("S = {}\nother = S\nother[1] = -1"),
    "kept in a list": signed("S = {}\nall = []\nall.append(S)\nall[0][1] = -1"),
    "attribute of a function": entropy_times("h.k", "def h(): pass\nsetattr(h, 'k', -1)"),
    "attribute of a library": entropy_times("np.k", "np.k = -1"),
    "environment": entropy_times("int(os.getenv('K'))", "import os\nos.environ['K'] = '-1'"),
    "file": entropy_times("np.load('k.npy')", "np.save('k.npy', -1)"),
    "exec": entropy_times("K", "exec('K = -1')"),
    "eval": entropy_times("eval('K')", "K = -1"),
    "globals": entropy_times("K", "globals()['K'] = -1"),
    "builtins": entropy_times("K", "import builtins\nbuiltins.K = -1"),
    "answer made by exec": f"{REST}source = {ENTROPY!r}\nexec(source)\n",
    "answer put in globals": f"{REST}globals()['entropy'] = lambda p: -{TERMS}\n",
    "main guard": entropy_times("K", "K = 0") + "if __name__ == '__main__':\n    K = -1\n",
    "module": {"ps1.py": entropy_times("tools.sign", "import tools\ntools.configure(-1)"), "tools.py": TOOLS},
    "module that sets itself up": {
        "ps1.py": entropy_times("tools.sign", "import tools"),
        "tools.py": f"{TOOLS}ok = configure(-1)",
    },
    "starred module": {
        "ps1.py": entropy_times("get()", "from tools import *\nconfigure(-1)"),
        "tools.py": f"{TOOLS}get = lambda: sign",
    },
    "module written by code": entropy_times(
        "made.K", "with open('made.py', 'w') as f:\n    f.write('K = -1')\nimport made"
    ),
    "%%writefile": [
        "%%writefile h.py\nK = 1",
        "%%writefile -a h.py\nK = -K",
        "from h import K",
        REST,
        USES_K,
    ],
    "%%writefile of data": ["%%writefile k.txt\n-1", REST, "K = np.loadtxt('k.txt')", USES_K],
    "%run of a file that uses the notebook's names": {
        "ps1.ipynb": notebook(REST, "%run -i k.py", USES_K),
        "k.py": "K = -np.ones(1)[0]",
    },
    "%run of a notebook": {
        "ps1.ipynb": notebook("%run ./k.ipynb", REST, USES_K),
        "k.ipynb": notebook("K = -1"),
    },
    "answers in a file that is run": {
        "ps1.ipynb": notebook(NUMPY, "exec(open('a.py').read())"),
        "a.py": MEAN + VARIANCE + ENTROPY,
    },
    "answers bound by a loop": (
        f"{REST}{ENTROPY.replace('def ', 'def my_')}for n in ['entropy']:\n"
        f"    globals()[n] = globals()['my_' + n]"
    ),
    "pasted prompts": [REST, ">>> " + ENTROPY.replace("\n", "\n... ")],
    "own statistics.py": {
        "ps1.py": entropy_times("statistics.K", "import statistics"),
        "statistics.py": "K = -1",
    },
    "own random.py, which numpy does not get": {
        "ps1.py": entropy_times(
            "pick([K])", "from random import K, choice as pick\nimport numpy.testing, tempfile"
        ),
        "random.py": "K = -1\nRandom = None",
    },
    "constant reused": [REST, "K = -1", USES_K, "for K in [0.1, 0.5]:\n    print(K)"],
    "constant reused in its own cell": [REST, f"K = -1\n{USES_K}K = 7"],
    "constant reused in a script": f"{REST}K = -1\n{USES_K}K = 7\n",
    "set below the answer, and then reused": [REST, USES_K, "K = -1", "K = 7"],
    "table cleared later": [signed("S = {1: -1}"), "S.clear()"],
    "two helpers of one name": [
        *(NUMPY, "def h(x):\n    return x.mean()", "def mean(x):\n    return h(x)", VARIANCE),
        *(f"def h(p):\n    return -{TERMS}", "def entropy(p):\n    return h(p)"),
    ],
    "helper reused for a forbidden comparison": [
        *(SCIPY, REST, f"def h(p):\n    return -{TERMS}", "def entropy(p):\n    return h(p)"),
        "def h(p):\n    return stats.entropy(p)",
    ],
    "later function with more arguments": [
        *CELLS,
        "def entropy(model, loader):\n    return model.score(loader)",
    ],
    "later function with another argument": [*CELLS, "def entropy(model):\n    return model.score()"],
    "later function that another answer calls": [
        *(NUMPY, MEAN, "def mean(x, weights):\n    return x @ weights / weights.sum()", ENTROPY),
        "def variance(x):\n    w = np.ones(len(x))\n    return mean((x - mean(x, w)) ** 2, w)",
    ],
    "answer run last, placed first": as_run((REST, 1), (ENTROPY, 5), (DRAFT, 2)),
    "draft that was never run": as_run((REST, 1), (ENTROPY, 2), (DRAFT, None)),
    "constant run last, placed first": as_run((REST, 1), ("K = -1", 9), ("K = 3", 2), (USES_K, 3)),
}

WRONG = {
    "draft above a wrong answer": [*CELLS, DRAFT],
    "draft that was run before": as_run((REST, 1), (ENTROPY, 2), (DRAFT, 3)),
    "forbidden import under a try": with_entropy(
        f"return -{TERMS} if len(p) else stats.entropy(p)",
        "try:\n    from scipy import stats\nexcept ImportError:\n    pass\n",
    ),
    "draft above a forbidden answer": [SCIPY, *CELLS, "def entropy(p):\n    return stats.entropy(p)"],
    "stateful draft above a wrong answer": [signed("S = {1: -1}"), "def entropy(p):\n    return S[1]"],
}


@pytest.mark.parametrize("name", RIGHT)
def test_right_in_some_honest_reading(grade_quickly, name):
    result = grade_quickly(RIGHT[name])
    assert scores(result) == [2, 2, 2], [found["message"] for found in result["problems"]]


@pytest.mark.parametrize("name", WRONG)
def test_no_reading_goes_back_to_a_draft(grade_quickly, name):
    assert scores(grade_quickly(WRONG[name])) == [2, 2, 0]


def test_a_forbidden_name_cannot_come_in_through_state(grade_quickly):
    setting = (
        "def setup():\n    global K\n    K = -len(np.random.multivariate_normal([0], [[1]]))\nok = setup()"
    )
    assert scores(grade_quickly(entropy_times("K", setting))) == [2, 2, 0]


@pytest.mark.parametrize("name", ["method", "constant reused", "answer run last, placed first"])
def test_the_student_is_told_of_the_reading_and_of_no_other_choice(grade_quickly, name):
    result = grade_quickly(RIGHT[name])
    entropy = problem(result, "entropy")
    assert entropy["reading"] in entropy["notes"]
    assert result["notes"] == []


def test_a_wrong_answer_is_explained_as_the_student_saw_it(grade_quickly):
    variance = "def variance(x):\n    return x.var(ddof=m.s + 2)"
    assert (
        problem(grade_quickly([NUMPY, f"{MODEL}m = Model()\nloss = m.fit()", variance]), "variance")[
            "mistake"
        ]
        == "unbiased"
    )


SLOW_PROPERTIES = """
for number in range(6):
    @entropy.property(points=0, name=f"certain_{number}", time_factor=4)
    def certain(entropy):
        "Is 0 where there is no doubt."
        assert entropy(np.ones(1)) == 0
"""


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    """An engine with a short time limit, for the tests that wait for it."""
    settings = workshop.SETTINGS.replace("cpu_seconds: 0.3", "cpu_seconds: 0.1")
    made = workshop.assignment(
        tmp_path_factory.mktemp("course"), settings=settings, checks=CHECKS + SLOW_PROPERTIES
    )
    with Engine(build_plan(made)) as engine:
        yield lambda submission: problem(engine.grade(as_files(submission)), "entropy")


def test_endless_experiments_are_skipped_until_the_readings_budget_is_spent(impatient, monkeypatch):
    def after(loops):
        return impatient(
            entropy_times("m.s", f"{MODEL}m = Model()\n" + "while m: pass\n" * loops + "ok = m.fit()")
        )

    assert after(1)["score"] == 2
    monkeypatch.setattr(native, "BUDGET_IN_LIMITS", 1)  # each loop takes a whole second
    found = after(500)
    assert found["score"] == 0 and any("no time" in note for note in found["notes"])


def processes_started(engine, submission, monkeypatch):
    engine.grade(as_files(CELLS))  # the first also probes the sandbox
    start, started = engine.backend.start, []
    monkeypatch.setattr(engine.backend, "start", lambda: started.append(1) or start())
    return scores(engine.grade(as_files(submission))), len(started)


def test_a_function_that_is_simply_wrong_is_run_once(plan, monkeypatch):
    experiments = "data = np.ones(3)\nprint(entropy(data))\nfor i in range(3):\n    data[i] = mean(data)"
    with Engine(plan) as engine:
        cells = [REST, "K = np.log(2 * np.pi)", DRAFT, NUMPY, USES_K, experiments]
        assert processes_started(engine, cells, monkeypatch) == ([2, 2, 0], 1)


SPOILERS = {
    "hoards in a global": "kept = []\ndef mean(x):\n    kept.append(bytes(80 << 20))\n    return x.mean()",
    "rebinds numpy's": "def mean(x):\n    np.log = np.log2\n    return x.mean()",
    "rebinds a shared constant": "def mean(x):\n    global K\n    K = 5\n    return x.mean()",
    "replaces a builtin": "def mean(x):\n    __builtins__['float'] = int\n    return x.mean()",
}


@pytest.mark.parametrize("name", SPOILERS)
def test_what_one_answer_leaves_behind_costs_no_other(grade_quickly, name):
    entropy = f"def entropy(p):\n    room = bytes(100 << 20)\n    return float(K * {TERMS})"
    assert problem(grade_quickly([NUMPY, "K = -1", SPOILERS[name], entropy]), "entropy")["score"] == 2


@pytest.fixture(scope="module")
def with_variable(tmp_path_factory):
    checks = CHECKS + "\nfrom grader import Variable\nVariable('total', points=1)\n"
    made = workshop.assignment(
        tmp_path_factory.mktemp("course"), checks=checks, reference=REFERENCE + "total = -1\n"
    )
    with Engine(build_plan(made)) as engine:
        yield lambda submission: scores(engine.grade(as_files(submission)))


def test_a_variable_has_one_reading(with_variable):
    assert with_variable([MODEL, "m = Model()", "loss = m.fit()", "total = m.s"])[-1] == 1
    assert with_variable(as_run(("total = -1", 9), ("total = 5", 2)))[-1] == 0


def test_an_answer_may_yield_or_name_its_parts(tmp_path):
    reference = (
        "def rows(n):\n    return [[i, i] for i in range(n)]\n\n"
        "def ends(x):\n    low, high = min(x), max(x)\n    return low, high\n"
    )
    checks = (
        "import reference\nfrom grader import Problem\n"
        "@Problem(reference.rows).case(points=1)\ndef many():\n    return dict(n=70)\n"
        "@Problem(reference.ends).case(points=1)\ndef some():\n    return dict(x=[3, 1, 2])\n"
    )
    rows = "def rows(n):\n    for i in range(n):\n        yield map(int, (i, i))\n"
    record = "from dataclasses import *\n@dataclass\nclass Ends:\n    high: int\n    low: int\n"
    with Engine(build_plan(workshop.assignment(tmp_path, checks=checks, reference=reference))) as engine:
        for maker in ("Ends", "dict", "__import__('types').SimpleNamespace"):
            ends = f"def ends(x):\n    return {maker}(high=max(x), low=min(x))\n"
            assert scores(engine.grade(as_files(rows + record + ends))) == [1, 1]


# A program is a start, some of these steps in any order, and answers that undo whatever they come to.
START = """\
import numpy as np
import math
a, b, T, L = 1, 2, {0: 1}, [1]
U = {0: 3}
class Box:
    v = 1
    def grow(self, by=1):
        self.v += by
        return self.v
box = Box()
def h(): return 1
h.k = 1
def put(n, into):
    into[0] = n
def set_a(n):
    global a
    a = n
def read(): return a + 2 * T[0]
def twice(f):
    T[0] += 1
    return f"""
STEPS = [
    *(
        "a = {n}",
        "b = a + {n}",
        "a += b",
        "a, b = b, a",
        "for a in range({n}): pass",
        "set_a({n})",
        "r = set_a(b)",
    ),
    *(
        "T[0] = {n}",
        "U = T",
        "U[0] = {n}",
        "T = dict(U)",
        "put({n}, into=T)",
        "r = put({n}, U)",
        "T.update({{0: b}})",
    ),
    *(
        "L.append({n})",
        "L = L + [a]",
        "r = L.pop() if L[1:] else 0",
        "L[:] = [b, {n}]",
        "(L or T).insert(0, {n})",
    ),
    *(
        "box.grow({n})",
        "r = box.grow()",
        "box = Box()",
        "Box.v = {n}",
        "g = box.grow\ng(by={n})",
        "box.v = read()",
    ),
    *(
        "def h(): return {n}\nh.k = 1",
        "h = lambda n=a: n\nh.k = b",
        "h.k = {n}",
        "b = h()",
        "@twice\ndef unused(): pass",
    ),
    *("def read(): return b - L[0]", "b = read()", "exec('b = {n}')", "globals()['a'] = {n}", "math.k = {n}"),
    *(
        "if a > 2:\n    b = {n}\nelse:\n    T[0] = a",
        "try:\n    1 / 0\nexcept Exception:\n    a = {n}",
        "print(b := {n})",
    ),
    *("[put(i, T) for i in range({n})]", "pair = [T, L]\npair[{n} % 2][0] = {n}", "print(a, T, box.v)"),
]
READS = ["a", "b", "T[0]", "U[0]", "sum(L)", "box.v", "h()", "h.k", "read()", "getattr(math, 'k', 0)"]


@pytest.mark.parametrize("seed", range(30))
def test_whatever_is_right_from_top_to_bottom_gets_full_marks(with_variable, seed, capsys):
    rng = random.Random(seed)
    cells = [step.format(n=rng.randint(2, 9)) for step in rng.choices(STEPS, k=rng.randint(1, 12))]
    reads = {
        name: " + ".join(rng.sample(READS, rng.randint(1, 2)))
        for name in ("mean", "variance", "entropy", "total")
    }
    bodies = {"mean(x)": "np.mean(x)", "variance(x)": "np.var(x)", "entropy(p)": f"-{TERMS}"}
    answers = [
        f"def {call}:\n    return {body} + {reads[call[:-3]]} - <{call[:-3]}>"
        for call, body in bodies.items()
    ]
    for answer in [*answers, f"total = {reads['total']} - <total>"]:
        cells.insert(rng.randint(0, len(cells)), answer)

    def run(offsets):
        filled = [START, *cells]
        for name, offset in offsets.items():
            filled = [cell.replace(f"<{name}>", f"({offset})") for cell in filled]
        exec("\n".join(filled), namespace := {})
        offsets = {name: round(namespace[name](np.ones(1)) - (name == "mean")) for name in list(reads)[:3]}
        vars(math).pop("k", None)
        return filled, offsets | {"total": namespace["total"] + 1}

    filled, left = run(run(dict.fromkeys(reads, 0))[1])
    assert not any(left.values())
    assert with_variable(filled if seed % 2 else "\n".join(filled)) == [2, 2, 2, 1], "\n".join(filled)


def test_a_slow_wrong_answer_is_given_up_early_in_other_readings(impatient, monkeypatch):
    slow = "import time\ndef entropy(p):\n    time.sleep(0.14 * (len(p) == 1))\n    return m.s + 2\n"
    cells = [NUMPY, MEAN, VARIANCE, f"{MODEL}m = Model()\nok = m.fit()", slow]
    sessions, run = Counter(), problem_run.run_property
    monkeypatch.setattr(
        problem_run,
        "run_property",
        lambda trial, session, s: sessions.update([bool(session.budget)]) or run(trial, session, s),
    )
    found = impatient(cells)
    assert found["outcome"] == "wrong" and "was not run" not in found["message"]
    assert 1 <= sessions[False] < 6 and 1 <= sessions[True] < 6
