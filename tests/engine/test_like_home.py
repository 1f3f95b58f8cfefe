"""The sandbox behaves as the student's machine does. Where it cannot, the cause is named and staff must look."""

import pytest
import workshop
from workshop import CELLS, MEAN, NUMPY, RIGHT, VARIANCE, as_files, problem, scores

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.errors import AuthorError

TERM = "def term(q):\n    return -q * np.log(q) if q else 0.0\n"


def with_entropy(*lines, above=""):
    body = "".join(f"    {line}\n" for line in lines)
    return f"{NUMPY}{MEAN}{VARIANCE}{TERM}{above}\ndef entropy(p):\n{body}"


def kinds(result):
    return sorted(result.get("flag_kinds", {}).values())


def engine_for(root, reference, checks, packages="[]", seconds=2, points=2):
    settings = f"title: T\nseed: {workshop.SEED}\npoints: {points}\npackages: {packages}\n"
    settings += f"limits: {{cpu_seconds: {seconds}}}\n"
    checks = f"import numpy as np\nimport reference\nfrom grader import *\n{checks}"
    return Engine(
        build_plan(workshop.assignment(root, settings=settings, reference=reference, checks=checks))
    )


WORKS_AT_HOME = {
    "Pool": [
        "import multiprocessing",
        "with multiprocessing.Pool(2) as pool:",
        "  return sum(pool.map(term, p))",
    ],
    "a context's pool": [
        "import multiprocessing as mp",
        "pool = mp.get_context('fork').Pool()",
        "return sum(job.get() for job in [pool.apply_async(term, (q,)) for q in p])",
    ],
    "a worker changes its copy": [
        "from multiprocessing import Pool",
        "return Pool().map(lambda x: (sum(map(term, x)), x.fill(0))[0], [p])[0]",
    ],
    "ThreadPool": ["from multiprocessing.pool import ThreadPool", "return sum(ThreadPool(2).imap(term, p))"],
    "dummy": ["from multiprocessing.dummy import Pool", "return sum(Pool(2).map(term, p))"],
    "ProcessPoolExecutor": [
        "from concurrent.futures import ProcessPoolExecutor",
        "with ProcessPoolExecutor() as pool:",
        "  return sum(pool.map(term, p))",
    ],
    "Process and Queue": [
        "from multiprocessing import Process, Queue",
        "out = Queue()",
        "worker = Process(target=out.put, args=[sum(map(term, p))])",
        "worker.start(); worker.join()",
        "return out.get()",
    ],
    "a manager's list": [
        "import multiprocessing as mp",
        "with mp.Manager() as manager:",
        "  terms = manager.list()",
        "  mp.Pool().starmap(list.append, [(terms, term(q)) for q in p])",
        "  return sum(terms)",
    ],
    "a shared value": [
        "import multiprocessing as mp",
        "total = mp.Value('d', 0)",
        "worker = mp.get_context('spawn').Process(target=setattr, args=(total, 'value', sum(map(term, p))))",
        "worker.start(); worker.join()",
        "return total.value",
    ],
    "stdout's encoding": [
        "import sys",
        "sys.stdout.reconfigure(encoding='utf-8')",
        "return sum(map(term, p))",
    ],
    "asyncio": ["import asyncio", "async def work(): return sum(map(term, p))", "return asyncio.run(work())"],
    "its own source": [
        "import inspect",
        "return sum(map(term, p)) * inspect.getsource(term).count('def term')",
    ],
}


@pytest.mark.parametrize("name", WORKS_AT_HOME)
def test_what_works_at_home_works_here(grade_quickly, name):
    result = grade_quickly(with_entropy(*WORKS_AT_HOME[name]))
    assert (scores(result), kinds(result)) == ([2, 2, 2], []), problem(result, "entropy")["message"]


REFUSED = {
    "a program": with_entropy("import subprocess", "subprocess.run(['true'])", "return sum(map(term, p))"),
    "a socket": with_entropy("import socket", "socket.socket()", "return sum(map(term, p))"),
    "a pair of datagram sockets": with_entropy("import socket", "socket.socketpair(type=socket.SOCK_DGRAM)"),
    "a file outside": with_entropy("open('../notes.txt', 'w')", "return sum(map(term, p))"),
    "at the top level": with_entropy("return K * sum(map(term, p))", above="import os\nK = os.fork() + 1"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_the_sandbox_refuses_is_named_and_held(grade_quickly, name):
    result = grade_quickly(REFUSED[name])
    assert (scores(result), kinds(result)) == ([2, 2, 0], ["sandbox"])
    assert problem(result, "entropy")["mistake"] == "not_permitted"
    assert grade_quickly(REFUSED[name], previous=result) == result


def test_a_refusal_that_costs_nothing_holds_nothing(grade_quickly):
    result = grade_quickly(f"{RIGHT}\nimport os\nos.fork()\n")
    assert (scores(result), kinds(result)) == ([2, 2, 2], [])


DRAWS = [
    "np.random.rand()",
    "random.random()",
    "random.Random().random()",
    "np.random.RandomState().rand()",
    "np.random.default_rng().random()",
    "random.SystemRandom().random()",
    "(random.seed(), np.random.seed(), random.random() + np.random.rand())[2]",
]


@pytest.mark.parametrize("draw", DRAWS)
def test_a_case_gets_the_same_draws_whatever_ran_before_it(grade_quickly, draw):
    code = f"import random\n{NUMPY}def mean(x):\n    return {draw}\ndef entropy(p):\n    return {draw}\n"
    whole, alone = grade_quickly(code), grade_quickly(code, only=["entropy"])
    assert problem(whole, "entropy")["cases"] == problem(alone, "entropy")["cases"]


def test_a_case_that_draws_from_numpys_global_generator_is_the_same_in_every_plan(tmp_path):
    checks = workshop.CHECKS.replace("rng.normal", "np.random.normal").replace(
        "1.0, 2.0, 6.0", "*np.random.rand(3)"
    )
    assignment = workshop.assignment(tmp_path, checks=checks)
    assert build_plan(assignment).dumps() == build_plan(assignment).dumps()


@pytest.mark.parametrize("second", [{"sign.tsv": "1"}, {}], ids=["changed", "gone"])
def test_a_pass_is_not_kept_when_a_file_that_it_read_is_another(grade_quickly, second):
    code = with_entropy(
        "import linecache", "return -int(linecache.getline('sign.tsv', 1)) * sum(map(term, p))"
    )
    first = grade_quickly({"ps1.py": code, "sign.tsv": "-1"})
    again = grade_quickly({"ps1.py": code, **second}, previous=first)
    assert (scores(first), scores(again)) == ([2, 2, 2], [2, 2, 0])
    assert again == grade_quickly({"ps1.py": code, **second})


def test_of_two_files_the_function_that_takes_the_arguments_is_graded(grade_quickly):
    files = {"q1.py": f"{NUMPY}{MEAN}{VARIANCE}def entropy():\n    print(1)\n", "q2.py": NUMPY + CELLS[3]}
    assert scores(grade_quickly(files)) == [2, 2, 2]


def test_a_redefined_answer_gets_one_true_note(grade_quickly):
    result = grade_quickly([*CELLS, "def mean(x):\n    return 1.5\n"])
    variance = problem(result, "variance")
    assert (scores(result), variance["carried"], variance["notes"]) == ([0, 2, 2], ["mean"], [])


def with_random_helper(number, parameters, draw, later):
    """Return a helper that adds noise, and an answer that calls it between draws of its own."""
    call = f"noise_{number}({parameters})"
    return (
        f"def {call}:\n    return x + {draw}\n"
        f"def energy_{number}({parameters}):\n    return {later} + np.sum({call} * {call}) + {later}\n"
    )


def test_a_faulty_random_helper_is_charged_once(tmp_path):
    reference = (
        f"import random\n{NUMPY}"
        + with_random_helper(1, "x, rng", "rng.normal(size=2)", "rng.random()")
        + with_random_helper(2, "x", "np.random.normal(size=2)", "np.random.rand()")
        + with_random_helper(3, "x", "random.gauss(0, 1)", "random.random()")
    )
    checks = (
        "for n in 1, 2, 3:\n    for name in f'noise_{n}', f'energy_{n}':\n"
        "        Problem(getattr(reference, name)).case('c', 'C.', points=1, x=1.5)\n"
    )
    with engine_for(tmp_path, reference, checks, points=6) as engine:
        assert scores(engine.grade(as_files(reference))) == [1, 1] * 3
        assert scores(engine.grade(as_files(reference.replace("x +", "2 * x +")))) == [0, 1] * 3


TABLES = """\
import pandas as pd
RAW = pd.DataFrame({"a": [1.0, 2.0, None], "b": [3.0, 4.0, 5.0]})  # given
complete = RAW.dropna()
complete.loc[0, "a"] += 1
total = complete.sum().sum()
"""


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    checks = "Variable('complete', points=1)\nVariable('total', points=1)\n"
    with engine_for(tmp_path_factory.mktemp("tables"), TABLES, checks, "[pandas]", 0.5) as engine:
        yield lambda code: engine.grade(as_files(code))


LATER_WORK = [
    'complete["cluster"] = [0, 1]',
    'complete.insert(0, "cluster", [0, 1])',
    "complete = complete.assign(cluster=[0, 1])",
    'complete = complete.copy()\ncomplete["cluster"] = [0, 1]',
    'frame = complete\nframe["cluster"] = [0, 1]',
    'def look(frame):\n    frame["cluster"] = [0, 1]\nlook(complete)',
    'def look():\n    complete["cluster"] = [0, 1]\nlook()',
    'for k in 1, 2:\n    complete[f"k{k}"] = k',
    'complete.sort_values("a", ascending=False, inplace=True)\ncomplete.drop(columns="b", inplace=True)',
    "complete = pd.concat([complete, complete], axis=1)",
]


@pytest.mark.parametrize("later", LATER_WORK)
def test_later_work_on_a_table_does_not_cost_its_marks(tables, later):
    assert scores(tables([TABLES, later])) == scores(tables(f"{TABLES}{later}\n")) == [1, 1]


def test_a_wrong_table_is_not_blamed_for_a_column_that_later_work_adds(tables):
    wrong = TABLES.replace("RAW.dropna()", "RAW.copy()")
    alone, with_later_work = tables([wrong]), tables([wrong, 'complete["cluster"] = 0'])
    assert problem(with_later_work, "complete")["message"] == problem(alone, "complete")["message"]


def test_a_public_property_that_fails_through_another_answer_raises_no_flag(tmp_path):
    reference = "first = [1.0, 2.0]\nsecond = len(first)\n"
    checks = (
        "Variable('first', points=1)\n@Variable('second', points=1).property(public=True)\n"
        "def fits(first, second):\n    assert first[-1] == second\n"
    )
    with engine_for(tmp_path, reference, checks) as engine:
        result = engine.grade(as_files(reference.replace("2.0", "5.0")))
    assert (scores(result), kinds(result)) == ([0, 1], [])


def test_a_deliberate_crash_is_not_taken_for_swapped_operands(grade_quickly):
    entropy = problem(grade_quickly(with_entropy("1 / 0", "return sum(map(term, p))")), "entropy")
    assert entropy["outcome"] == "error" and entropy["mistake"] != "swapped_operands"


def test_a_variable_gets_no_second_guess(tables):
    assert scores(tables([TABLES, "total = 3.0"])) == [1, 0]
    assert scores(tables([TABLES, "complete = complete.copy()", "total = total + 1"])) == [1, 0]
    assert scores(tables([TABLES, "complete = RAW"])) == [0, 1]


def test_an_error_in_a_variables_line_is_the_headline(tables):
    result = tables(TABLES.replace("RAW.dropna()", "RAW['c']"))
    complete = problem(result, "complete")
    assert (scores(result), complete["outcome"], complete["hint"]) == ([0, 1], "error", None)
    assert "KeyError" in complete["message"] and "NameError" not in str(complete["cases"][0]["message"])


def test_a_slow_line_is_a_time_out_and_costs_one_variable(tables):
    result = tables(TABLES.replace("RAW.dropna()", "RAW.head(sum(range(10**15)))"))
    complete = problem(result, "complete")
    assert (scores(result), complete["outcome"], complete["hint"]) == ([0, 1], "timeout", None)


def test_an_assignment_that_only_pandas_2_carries_out_is_named_and_held(tables):
    pandas = pytest.importorskip("pandas")
    chained = TABLES.replace('complete.loc[0, "a"]', 'complete["a"][0]')
    result = tables(f"import warnings\nwarnings.filterwarnings('ignore')\n{chained}")
    if pandas.__version__ < "3":
        assert scores(result) == [1, 1]
    else:
        assert (scores(result), kinds(result)) == ([0, 1], ["sandbox"])
        assert problem(result, "complete")["mistake"] == "chained_assignment"


def test_a_position_that_only_pandas_2_takes_is_named_and_held(tables):
    pandas = pytest.importorskip("pandas")
    by_position = tables(f"{TABLES}total = complete.sum()[0]\n")
    assert kinds(by_position) == (["sandbox"] if pandas.__version__ >= "3" else [])
    assert kinds(tables(f"{TABLES}total = complete.sum()[7]\n")) == []


def test_a_line_that_sets_up_a_library_counts(tables, tmp_path):
    progress = "from tqdm import tqdm\ntqdm.pandas()\n"
    assert scores(tables(f"{progress}{TABLES}total = pd.Series([total]).progress_apply(float)[0]\n")) == [
        1,
        1,
    ]
    reference = f"{NUMPY}def show(x):\n    print(x.round(2))\n"
    checks = "Problem(reference.show).case('c', 'C.', points=2, x=np.array([1 / 3, 2 / 3]))"
    with engine_for(tmp_path, reference, checks) as engine:
        own = f"{NUMPY}np.set_printoptions(precision=2)\ndef show(x):\n    print(np.asarray(x))\n"
        assert engine.grade(as_files(own))["score"] == 2


@pytest.mark.parametrize("ending", ["raise SystemExit", "return bytearray(1 << 40)"])
def test_a_call_that_is_cut_short_gets_no_hint_about_its_arguments(grade_quickly, ending):
    found = problem(grade_quickly(with_entropy(ending)), "entropy")
    assert (found["score"], found["mistake"]) == (0, None)


@pytest.mark.parametrize(
    "work",
    ["mean = 0\ndef other(x):\n    return x\n", "class Sample:\n    def mean(self):\n        return 1\n"],
)
def test_a_namesake_does_not_make_another_assignments_file_this_ones(grade_quickly, work):
    assert grade_quickly(work)["status"] == "unreadable"


STAIRS = "def stairs(n):\n    for i in range(n):\n        print('#' * (i + 1), (i + 1) * 0.1)\n"
PRINTING = {
    STAIRS: 2,
    "def stairs(n):\n    print(*(f'{chr(35) * i} {i / 10}  ' for i in range(1, n + 1)), sep='\\n')\n": 2,
    f"import sys\n{STAIRS}    print('debugging', file=sys.stderr)\n    return n\n": 2,
    "from sys import stdout\n" + STAIRS.replace("0.1)", "0.1, file=stdout)"): 2,
    "from sys import stderr\n" + STAIRS.replace("0.1)", "0.1, file=stderr)"): 0,
    "import logging, sys\nlogging.basicConfig(stream=sys.stdout, format='%(message)s')\n"
    + STAIRS.replace("print(", "logging.error('%s %s', "): 2,
    STAIRS.replace("range(n)", "range(max(n, 1))"): 1,
    STAIRS.replace("* 0.1", "* 0.1001"): 0,
    STAIRS.replace("'#'", "' #'"): 0,
    STAIRS.replace("print(", "return ("): 0,
    "def stairs(n):\n    print('wrong')\n": 0,
}


def test_what_a_procedure_prints_is_judged(tmp_path):
    checks = (
        "p = Problem(reference.stairs)\np.case('some', 'S.', points=1, n=7)\n"
        "p.case('few', 'F.', lambda: [dict(n=0), dict(n=2)], points=1)"
    )
    with engine_for(tmp_path, STAIRS, checks) as engine:
        assert {code: engine.grade(as_files(code))["score"] for code in PRINTING} == PRINTING


def test_a_valid_answer_far_larger_than_the_references_is_judged(tmp_path):
    checks = (
        "from grader.judge.base import Judge\n"
        "class SumsToOne(Judge):\n"
        "    def compare(self, got, question):\n"
        "        return Verdict(None if np.isclose(np.sum(got), 1) else 'close')\n"
        "Problem(reference.weights, SumsToOne()).case('c', 'C.', points=2, least=2)\n"
    )
    reference = f"{NUMPY}def weights(least):\n    return np.ones(least) / least\n"
    with engine_for(tmp_path, reference, checks) as engine:
        large = reference.replace("np.ones(least) / least", "np.ones(10**6) / 10**6")
        assert [engine.grade(as_files(code))["score"] for code in (large, large.replace("/", "*"))] == [2, 0]


SAVING = f"{NUMPY}def save(x):\n    np.save('kept.npy', x)\ndef load():\n    return np.load('kept.npy')\n"


def test_planning_refuses_a_problem_on_which_doing_nothing_earns_points(tmp_path):
    checks = "import reference\nfrom grader import Problem\nProblem(reference.save).case('c', 'C.', points=6, x=[1])"
    in_memory = "kept = []\ndef save(x):\n    kept.append(x)\n"
    assignment = workshop.assignment(tmp_path, reference=in_memory, checks=checks)
    with pytest.raises(AuthorError, match="save: an answer that does nothing earns"):
        build_plan(assignment)


def test_each_run_of_an_authors_code_has_its_own_folder(tmp_path):
    checks = (
        "import reference\nfrom grader import Problem\nProblem(reference.load)\n"
        "@Problem(reference.save).property(points=6)\n"
        "def comes_back(save, load):\n    save([1, 2])\n    assert list(load()) == [1, 2]\n"
    )
    assignment = workshop.assignment(tmp_path, reference=SAVING, checks=checks)
    build_plan(assignment)
    assert [path.name for path in tmp_path.iterdir()] == ["solutions"]


TORCH_HELPER = f"{NUMPY}import torch\n" + with_random_helper(
    1, "x", "torch.randn(2).double().numpy()", "torch.rand(()).item()"
)


@pytest.fixture(scope="module")
def with_torch(tmp_path_factory):
    reference = f"{TORCH_HELPER}def total(n):\n    return n * (n - 1) / 2\n"
    checks = (
        "for f in reference.noise_1, reference.energy_1:\n    Problem(f).case('c', 'C.', points=1, x=1.5)\n"
        "Problem(reference.total).case('c', 'C.', points=2, n=9)"
    )
    with engine_for(
        tmp_path_factory.mktemp("torch"), reference, checks, "[torch, joblib]", 10, points=4
    ) as engine:
        yield lambda code: engine.grade(as_files(code))


@pytest.mark.torch
def test_a_faulty_helper_that_draws_from_torch_is_charged_once(with_torch):
    assert scores(with_torch(TORCH_HELPER)) == [1, 1, 0]
    assert scores(with_torch(TORCH_HELPER.replace("x +", "2 * x +"))) == [0, 1, 0]


@pytest.mark.torch
def test_torchs_workers_compiler_and_scripts_and_scikit_learns_jobs(with_torch):
    answers = [
        "def total(n):\n    return sum(b.sum() for b in DataLoader(range(n), 3, num_workers=2, prefetch_factor=4))",
        "@torch.jit.script\ndef add(x):\n    return x.sum()\ndef total(n):\n    return add(torch.arange(n))",
        "def total(n):\n    return torch.compile(lambda x: (x + 0).sum())(torch.arange(n))",
        "from joblib import Parallel, delayed\ndef total(n):\n    return sum(Parallel(-1)(map(delayed(int), range(n))))",
    ]
    for answer in answers:
        result = with_torch(f"import torch\nfrom torch.utils.data import DataLoader\n{answer}\n")
        assert result["score"] == 2, problem(result, "total")["cases"]
