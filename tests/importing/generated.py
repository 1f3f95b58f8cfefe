"""Generates tests and answers at random, and scores them in plain Python, as the peers do."""

import contextlib
import doctest
import io
import random
import warnings

from importing.sources import answer, cell, check, marked, notebook, question

GIVEN = "import math\nimport numpy as np\nfrom collections import UserList\nfrom unittest import TestCase"
MODULAR = """\
class Modular:
    def __init__(self, n):
        self.n = n % 7
    def __eq__(self, other):
        return isinstance(other, int) and (other - self.n) % 7 == 0
    def __repr__(self):
        return str(self.n)
"""
# For each name, the reference's answer and then others: right in another way, or wrong.
ANSWERS = {
    "twice": [
        "def twice(x):\n    if x < 0:\n        raise ValueError('negative')\n    return 2 * x",
        "def twice(x):\n    if x < 0:\n        raise ValueError('negative')\n    return x + x",
        "def twice(x):\n    return abs(x) * 2",
        "def twice(x):\n    return x * x",
        "def twice(x):\n    if x < 0 or x == 3:\n        raise KeyError(x)\n    return 2 * x",
        "def twice(x):\n    print(end='')",
        "def twice(x):\n    raise NotImplementedError()",
        "def twice(x):\n    return float('nan')",
    ],
    "doubled": [
        "def doubled(v):\n    return [2 * x for x in v]",
        "def doubled(v):\n    return UserList(2 * x for x in v)",
        "def doubled(v):\n    v[:] = [2 * x for x in v]\n    return v",
        "def doubled(v):\n    return tuple(2 * x for x in v)",
        "def doubled(v):\n    return np.array(v) * 2",
        "def doubled(v):\n    return (2 * x for x in v)",
        "def doubled(v):\n    return v * 2",
    ],
    "both_ends": [
        "def both_ends(f):\n    return f(0) + f(1)",
        "def both_ends(f):\n    return sum(map(f, (0, 1)))",
        "def both_ends(f):\n    return [f(0) + f(1) for _ in range(9)][0]",
        "def both_ends(f):\n    return 1",
    ],
    "ticket": [
        "issued = 0\ndef ticket():\n    global issued\n    issued += 1\n    return issued",
        "import itertools\nticket = itertools.count(1).__next__",
        "issued = 0\ndef ticket():\n    global issued\n    issued += 1 + (issued == 4)\n    return issued",
        "def ticket():\n    return 1",
    ],
    "stack": [
        "stack = list(range(60))",
        "stack = [*range(59), 0]",
        "stack = list(range(61))",
        "stack = None",
    ],
    "weekday": [
        "def weekday(n):\n    return n % 7",
        f"{MODULAR}weekday = Modular",
        "def weekday(n):\n    return n",
        "def weekday(n):\n    return str(n % 7)",
    ],
    "table": [
        "table = {'a': [1, 2], 'b': None}",
        "table = dict(b=None, a=[1, 2])",
        "table = {'a': (1, 2), 'b': 0}",
        "table = {'a': [1, math.nan]}",
    ],
}
# These give other results in a doctest, by the kindnesses that the manual lists.
NOT_FOR_DOCTESTS = ("np.array(v)", "dict(b=None")


def student(seed, for_doctests=False):
    """Return an answer for each name. Student 0 has the reference's."""
    rng, answers = random.Random(seed), {}
    for name, choices in ANSWERS.items():
        allowed = [
            code for code in choices if not (for_doctests and any(s in code for s in NOT_FOR_DOCTESTS))
        ]
        answers[name] = rng.choice(allowed) if seed and rng.random() < 0.55 else choices[0]
    return answers


def comparison(rng):
    n, m = rng.randrange(5), rng.randrange(9)
    near = 2 * n + rng.choice([0, 0, 0, 1])
    return rng.choice(
        [
            f"twice({n}) {rng.choice(['==', '==', '!=', '<', '<=', '>', '>='])} {near}",
            f"{near} == twice({n})",
            f"{near - 1} < twice({n}) <= {near}",
            f"{m} < ticket() < ticket()",
            f"twice({n}) in ({near}, {m})",
            f"twice({n}) not in [{m}]",
            f"abs(twice({n}) - {near}) < 1e-9",
            f"round(twice({n}) - {near}, 3) == 0",
            f"math.isclose(twice({n}), {near}, abs_tol=0.1)",
            f"np.allclose(doubled([{n}, 1]), [{near}, 2])",
            f"twice({n}) == 2 * len('{'x' * n}')",
            f"twice({n}) == twice({m}) - {2 * (m - n)}",
            f"twice(-1) == {m}",
            f"doubled([{n}, {m}]) == [{near}, {2 * m}]",
            f"doubled([{n}]) != [{m}]",
            f"{near} in doubled([{n}, {m}])",
            f"len(doubled([{n}])) == 1",
            f"all(twice(x) == 2 * x for x in range({n}))",
            f"isinstance(doubled([{n}]), list)",
            f"twice({n}) is not None",
            f"ticket() {rng.choice(['>', '<', '!='])} {m}",
            f"ticket() % 2 == {n % 2}",
            f"stack.pop() {rng.choice(['>', '!=', '<'])} {40 + 2 * m}",
            f"len(stack) % 3 == {n % 3}",
            f"weekday({7 + m}) == {m % 7}",
            f"[weekday({m})] == [{m % 7}]",
            "table == {'a': [1, 2], 'b': None}",
            f"table['a'][1] == {rng.choice([1, 2])}",
            "'b' in table",
            "table.get('b')",
        ]
    )


def condition(rng, depth=0):
    if depth == 2 or rng.random() < 0.45:
        return comparison(rng)
    operator = rng.choice(["and", "or", "not"])
    if operator == "not":
        return f"not ({condition(rng, depth + 1)})"
    return f" {operator} ".join(f"({condition(rng, depth + 1)})" for _ in range(rng.choice([2, 2, 3])))


def statements(rng):
    """Return some lines of a test that is written with assertions."""
    n, m, holds = rng.randrange(5), rng.randrange(5), condition(rng)
    return rng.choice(
        [
            *[f"assert {holds}"] * 5,
            f"assert {holds}, f'at {{ticket()}}'",
            f"if not ({holds}):\n    raise ValueError('no')",
            f"if {holds}:\n    limit = {m}\nelse:\n    assert False",
            f"ok = {holds}\nassert ok",
            f"def check():\n    assert {holds}\ncheck()",
            f"want = {2 * n}\nassert twice({n}) == want",
            f"want = [{2 * n}]\nassert doubled([{n}]) == want\nwant.append(0)\nassert doubled([{n}, 0]) == want",
            f"limit = {m}",
            f"assert twice({n}) >= limit",
            f"for x, want in [({n}, {2 * n}), ({m}, {2 * m})]:\n    assert twice(x) == want\n    assert {holds}",
            f"for x in range({n}):\n    if twice(x) != 2 * x:\n        raise AssertionError(x)",
            f"for x, y in zip([{n}, 1], [{2 * n}, 2]):\n    if x == {m}:\n        break\n    assert twice(x) == y",
            f"cases = [([{n}], [{2 * n}]), ([3], [6])]\nfor given, want in cases:\n    assert doubled(given) == want"
            + rng.choice(["", "\nassert cases[1][0] == [3]", "\nassert doubled(cases[1][0]) == cases[1][1]"]),
            f"given = [{n}, 1]\nbefore = {rng.choice(['given', 'list(given)', f'[{n}, 1]'])}\n"
            "doubled(given)\nassert given == before",
            "calls = 0\ndef spy(x):\n    global calls\n    calls += 1\n    return x\n"
            f"assert both_ends(spy) == 1\nassert calls {rng.choice(['<= 5', '== 2', '== twice(1)'])}",
            "seen = []\nboth_ends(lambda x: seen.append(x) or x)\nassert seen == [0, 1]",
            "try:\n    twice(-1)\nexcept ValueError:\n    pass\nelse:\n    raise AssertionError('no error')",
            f"try:\n    twice(-1)\n    assert False\nexcept {rng.choice(['ValueError', 'Exception'])}:\n    pass",
            "with TestCase().assertRaises(ValueError):\n    twice(-2)",
            f"TestCase().assertEqual(doubled([{n}]), [{2 * n}])",
            f"TestCase().assertTrue({holds})",
            f"TestCase().assertAlmostEqual(twice({n}), {2 * n}.001, places=1)",
            f"np.testing.assert_allclose(doubled([{n}, 1]), [{2 * n}, 2])",
            f"assert (got := twice({n})) >= 0 and got == {2 * n}",
        ]
    )


def expression(rng):
    """Return the last line of a doctest."""
    n = rng.randrange(5)
    shown = [f"twice({n})", f"doubled([{n}, 1])", "ticket()", "stack.pop()", f"weekday({n + 7})", "table"]
    shown += ["table.get('b')", f"print(twice({n}), ticket())", f"type(twice({n}))"]
    return rng.choice([condition(rng), rng.choice(shown)])


def _start(answers):
    names = {"__name__": "__main__"}
    exec("\n".join([GIVEN, "limit = 0", *answers.values()]), names)
    return names


def _passes(code, names):
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            exec(code, names)
    except Exception:
        return False
    return True


def assertion_scores(tests, answers):
    """Score as nbgrader does: every cell runs in the one namespace, and fails at its first exception."""
    names = _start(answers)
    return {name: int(_passes("\n".join(parts), names)) for name, parts in tests.items()}


def doctest_scores(tests, answers):
    """Score as Otter does: every doctest runs in a copy of the namespace."""
    names, found = _start(answers), {}
    for name, (code, output) in tests.items():
        example = f">>> {code}\n{output or ''}"
        test = doctest.DocTestParser().get_doctest(example, names, name, None, None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found[name] = int(
                not doctest.DocTestRunner(verbose=False).run(test, out=lambda text: None).failed
            )
    return found


def assertion_tests(seed, count):
    """Return test cells that the reference passes, each as its public and its hidden part."""
    rng, tests = random.Random(seed), {}
    while len(tests) < count:
        name = f"t{len(tests)}"
        parts = ["\n".join(statements(rng) for _ in range(rng.randrange(least, 3))) for least in (0, 1)]
        if assertion_scores(tests | {name: parts}, student(0))[name]:
            tests[name] = parts
    return tests


def doctests(seed, count):
    """Return Otter's test cells, each as its code and the output that the reference shows."""
    rng, tests = random.Random(seed), {}
    while len(tests) < count:
        code, names = expression(rng), _start(student(0))
        for earlier, _ in tests.values():
            _passes(earlier, names)
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()) as printed:
            value = eval(code, names)
            output = printed.getvalue().rstrip() or (None if value is None else repr(value))
            tests[f"t{len(tests)}"] = code, output
    return tests


def nbgrader_source(tests):
    cells = [marked("code", "given", f"{GIVEN}\nlimit = 0", locked=True)]
    cells += [
        answer(name, f"### BEGIN SOLUTION\n{code}\n### END SOLUTION") for name, code in student(0).items()
    ]
    for name, (public, hidden) in tests.items():
        cells.append(check(name, f"{public}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS", 1))
    return notebook(cells)


def otter_master(tests):
    cells = [cell("raw", "# ASSIGNMENT CONFIG\ngenerate: true\nexport_cell: false"), cell("code", GIVEN)]
    for name, code in student(0).items():
        cells += question(
            name, "Write it.", cell("code", f"# BEGIN SOLUTION\n{code}\n# END SOLUTION", name), []
        )
    for number, (name, (code, output)) in enumerate(tests.items()):
        hidden = "# HIDDEN\n" if number % 2 else ""
        cells += question(name, "Test it.", cell("code", "pass"), [(hidden + code, output)])
    return notebook(cells)
