"""No marks are lost to a stand-in for a package, and a leftover plot does not need the real one."""

import importlib.util

import pytest
import workshop
from workshop import as_files, scores

from grader.author.planning import build_plan
from grader.engine import Engine

SETTINGS = "title: Counts\nseed: the-secret-seed\npoints: 2\npackages: [pandas]\nlimits: {cpu_seconds: 1}\n"
START = "import numpy as np\nimport pandas as pd\nimport matplotlib.pyplot as plt\n"
COUNTS = "np.histogram(x, 3)[0]"
DOUBLE = "def double(x):\n    return 2 * x\n"
REFERENCE = f"import numpy as np\ndef counts(x):\n    return {COUNTS}\n{DOUBLE}"
CHECKS = """
import reference
from grader import Problem
Problem(reference.counts).case("nine", "Nine.", points=1, x=lambda rng: rng.normal(size=9))
Problem(reference.double).case("one", "One.", points=1, x=0.37)
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    plan = build_plan(workshop.assignment(root, settings=SETTINGS, reference=REFERENCE, checks=CHECKS))
    with Engine(plan) as engine:
        yield engine


def submission(body, rest=DOUBLE):
    return as_files(START + "def counts(x):\n    " + body.replace("\n", "\n    ") + f"\n{rest}")


@pytest.mark.parametrize(
    "body",
    [
        "found, edges, bars = plt.hist(x, 3); return found",
        "return [bar.get_height() for bar in pd.Series(x).plot.hist(bins=3).patches]",
        f"plt.plot(x); return {COUNTS} if plt.gca().get_xlim()[0] < 0 else None",
        f"a, b = plt.plot(x, x, x, -x); return {COUNTS}",
        f"plt.plot(x); plt.savefig('a.png'); open('a.png').close(); return {COUNTS}",
        f"assert isinstance(plt.gca(), plt.Axes); return {COUNTS}",
        f"import matplotlib.colors; return {COUNTS} * +matplotlib.colors.to_rgb('red')[0]",
        "exec('from pylab import *', names := {}); return names['hist'](x, 3)[0]",
        "import seaborn as sns; return [bar.get_height() for bar in sns.histplot(x, bins=3).patches]",
    ],
)
def test_what_a_plot_call_returns_is_real(engine, body):
    assert scores(engine.grade(submission(body))) == [1, 1]


def test_a_wrong_answer_from_a_plot_is_explained_by_its_real_values(engine):
    result = engine.grade(submission("return plt.hist(x, 4)[0]"))
    assert [case["step"] for case in result["problems"][0]["cases"]] == ["shape"]
    assert not result.get("flags")


@pytest.mark.parametrize(
    "leftover",
    [
        "plt.rcParams['font.size'] = 9; plt.plot(x); plt.title('x'); plt.show()",
        "figure, axes = plt.subplots(); axes.hist(x); n, edges, bars = plt.hist(x)",
        "for axes in plt.subplots(2, 3)[1].flat: axes.plot(x)",
        "figure, (a, b, c) = plt.subplots(ncols=3, figsize=(3, 1)); pd.Series(x).plot(ax=c).legend()",
        "import seaborn as sns; from mpl_toolkits.mplot3d import Axes3D; sns.histplot(x).set(title='x')",
        "from tqdm.auto import tqdm\nfor _ in (bar := tqdm(x)): bar.set_description('x')\nassert bar.n == len(bar) == 9",
        "import tqdm; tqdm.tqdm.pandas(); x = pd.Series(x).progress_apply(float).to_numpy()",
        "from tqdm.contrib import tenumerate; x = [x[i] for (i,), _ in tenumerate(x, desc='x')]",
        "import tqdm; x = [v for v, _ in tqdm.contrib.tzip(tqdm.contrib.tmap(float, x), tqdm.std.tqdm(x))]",
        "from tqdm.contrib import itertools; x = np.unique(list(itertools.product(x, repeat=2, leave=False)))",
        "from tqdm.contrib.concurrent import thread_map; x = thread_map(np.add, x, 0 * x, max_workers=2)",
        "from tqdm import tqdm; tqdm._instances.clear(); tqdm.set_lock(tqdm.get_lock())",
        "from numba.typed import List; from numba.experimental import jitclass; x = jitclass([])(List)(x)",
        "import numba; x = numba.vectorize(['f8(f8)'])(lambda v: float(v))(numba.njit(lambda v: v)(x))",
        "from IPython.display import HTML; display(HTML('x')); assert 'colab' not in str(get_ipython())",
    ],
)
def test_leftovers_need_no_real_package_even_beside_a_wrong_answer(engine, leftover, monkeypatch):
    started = []
    monkeypatch.setattr(engine, "_backend_with", started.append)
    result = engine.grade(submission(f"{leftover}\nreturn {COUNTS}", rest=DOUBLE.replace("2", "3")))
    assert (scores(result), started, result.get("flags", [])) == ([1, 0], [], [])


@pytest.mark.skipif(bool(importlib.util.find_spec("numba")), reason="numba is installed")
@pytest.mark.parametrize(
    "body",
    [
        f"from numba.np.extensions import cross2d; return {COUNTS} * cross2d([1, 0], [0, 1])",
        f"import numba; numba.njit(lambda: sum(range(10**11)))(); return {COUNTS}",
    ],
)
def test_staff_must_look_where_the_real_package_is_not_installed(engine, body):
    result = engine.grade(submission(body))
    assert scores(result) == [0, 1]
    assert len(result["flags"]) == 1 and "numba" in result["flags"][0]
