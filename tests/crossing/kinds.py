"""The kinds of answer. A new kind joins the table with one entry here.

Each `code` is a right answer that calls `trouble()`. The reference is the same code, so `slip`, a replacement in
it, makes a wrong answer, and other definitions of `trouble` make one that crashes, loops or floods.
"""

import importlib.util
from typing import NamedTuple


class Kind(NamedTuple):
    problem: str
    code: str
    slip: tuple[str, str]
    checks: str
    packages: tuple[str, ...] = ()

    def answer(self, trouble="", slips=False):
        code = self.code.replace("trouble()", trouble or "None")
        return code.replace(*self.slip) if slips else code


def called(name, example, case, judge="None", options=""):
    """Return the checks of a function or a method, with one public case and one hidden."""
    return (
        f"p = Problem(reference.{name}, {judge})\np.example({example})\n"
        f"p.case('hidden', 'Works.', points=1, {options}{case})"
    )


NATIVE = [
    Kind(
        "double",
        "def double(x):\n    trouble()\n    return 2 * x",
        ("2 *", "3 *"),
        called("double", "x=1.5", "x=2.7"),
    ),
    Kind(
        "Tin.add",
        "class Tin:\n    def __init__(self):  # given\n        self.size = 1\n\n"
        "    def add(self, n):\n        trouble()\n        self.size += n",
        ("+=", "-="),
        called("Tin.add", "self=reference.Tin(), n=2", "self=reference.Tin(), n=5"),
    ),
    Kind(
        "Clock",
        "class Clock:\n    hour = 0\n\n    def tick(self):\n        trouble()\n"
        "        self.hour += 1\n        return self.hour",
        ("+= 1", "+= 2"),
        "p = Problem(reference.Clock)\n@p.property(public=True)\ndef starts(Clock):\n    assert Clock().tick() == 1\n"
        "@p.property(points=1)\ndef goes_on(Clock):\n    clock = Clock()\n    assert clock.tick() + clock.tick() == 3",
    ),
    Kind("rate", "rate = trouble() or 0.3719", ("0.37", "0.73"), "Variable('rate', points=1)"),
    Kind("best", "best = trouble() or 'B'", ("'B'", "'A'"), "Choice('best', 1, {'A': 'This', 'B': 'That'})"),
    Kind(
        "squares",
        "def squares(n):\n    trouble()\n    return pd.DataFrame({'n': range(n), 'square': np.arange(n) ** 2})",
        ("'square'", "'cube'"),
        called("squares", "n=2", "n=4"),
        ("pandas",),
    ),
    Kind(
        "norm",
        "def norm(v):\n    trouble()\n    return v.square().sum().sqrt()",
        (".sqrt()", ""),
        called("norm", "v=torch.tensor([3.0, 4.0])", "v=torch.tensor([1.0, 2.0, 3.0])"),
        ("torch",),
    ),
    Kind(
        "draw",
        "def draw(x, y):\n    trouble()\n    plt.plot(x, y)",
        ("plot(x, y)", "plot(y, x)"),
        called("draw", "x=[1, 2], y=[5, 3]", "x=[1, 2, 3], y=[9, 4, 7]", "Plot()", "time_factor=4, "),
        ("matplotlib",),
    ),
    Kind(
        "sample",
        "def sample(n, rng):\n    trouble()\n    return rng.random(n)",
        ("random(n)", "random(n) ** 3"),
        called("sample", "n=900", "n=3000", "Continuous(lambda draws, arguments: draws)"),
    ),
    Kind(
        "shift",
        "def shift(x):\n    step = 4\n    # BEGIN SOLUTION\n    trouble()\n    x += step\n    # END SOLUTION\n    return x",
        ("+=", "-="),
        called("shift", "x=1.5", "x=2.7"),
    ),
    Kind(
        "estimate",
        "def estimate(x, rng):\n    trouble()\n    return rng.normal(x) ** 2",
        ("** 2", "** 2 + 40"),
        called("estimate", "x=1.5", "x=2.7", "Estimate(100)"),
    ),
    Kind(
        "greet",
        "def greet(name):\n    trouble()\n    print('Hi,', name)",
        ("Hi,", "Ho,"),
        called("greet", "name='A'", "name='B'"),
    ),
]
NATIVE = [kind for kind in NATIVE if all(map(importlib.util.find_spec, kind.packages))]
PACKAGES = sorted({package for kind in NATIVE for package in kind.packages})
_IMPORTS = {"pandas": "pandas as pd", "torch": "torch", "matplotlib": "matplotlib.pyplot as plt"}
IMPORTS = "".join(f"import {name}\n" for name in ["numpy as np", *map(_IMPORTS.get, PACKAGES)])

# Their checks are nbgrader's test cells.
IMPORTED = [
    Kind("cubes", "def cube(x):\n    trouble()\n    return x ** 3", ("** 3", "** 2"), "assert cube(3) == 27"),
    Kind("sizes", "size = trouble() or 12", ("12", "13"), "assert size == 12"),
]

TROUBLES = {
    "crashing": "[][0]",
    "looping": "any(iter(int, 1))",
    "flooding": "any(print('.' * 9999) for _ in iter(int, 1))",
}
