"""A seeded differential test: any way to draw a picture passes, and any change that can be seen fails.

Each picture has several ways to draw it. Every way serves as the reference for every other, on random data.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from grader import Plot
from grader.core import wire
from grader.judge.base import Trial
from grader.sandbox.guest.figures import capture
from grader.sandbox.guest.values import to_data

# For each picture, the ways to draw it, and drawings that differ from it. The table `t` has the columns below.
PICTURES = {
    "points": (
        [
            "plt.scatter(t.a, t.b)",
            "plt.plot(t.a[::-1], t.b[::-1], 'x')",
            "t.plot.scatter('a', 'b', s=80)",
            "sns.scatterplot(t, x='a', y='b', hue='name', legend=False)",
        ],
        ["plt.scatter(t.b, t.a)", "plt.plot(t.a, t.b)", "plt.scatter(t.a, t.b); plt.ylim(top=t.b.median())"],
    ),
    "a line over dates": (
        [
            "plt.plot(t.day, t.a)",
            "t.plot(x='day', y='a')",
            "t.set_index('day').a.plot(x_compat=True, style='--')",
            "sns.lineplot(t[::-1], x='day', y='a')",
        ],
        ["plt.plot(t.a)", "plt.step(t.day, t.a)", "plt.plot(t.day[1:], t.a[:-1])"],
    ),
    "a line over names": (
        ["plt.plot(t.name, t.a)", "t.plot(x='name', y='a')", "plt.plot(t.a); plt.xticks(t.index, t.name)"],
        ["plt.plot(t.name[::-1], t.a)", "plt.plot(t.a)"],
    ),
    "bars": (
        [
            "plt.bar(t.name, t.a)",
            "plt.barh(t.name[::-1], t.a[::-1], 0.3)",
            "t.sort_values('a').plot.bar('name', 'a')",
            "sns.barplot(t, x='name', y='a', hue='name')",
        ],
        ["plt.bar(t.name, t.a, bottom=1)", "plt.bar(t.name, t.a / t.a.sum())", "plt.bar(t.index, t.a)"],
    ),
    "stacked bars": (
        [
            "plt.bar(t.name, t.a); plt.bar(t.name, t.b, bottom=t.a)",
            "plt.barh(t.name, t.a + t.b); plt.barh(t.name, t.a)",
            "t.plot.bar('name', ['a', 'b'], stacked=True, edgecolor='k')",
            "sns.histplot(t.melt('name', ['b', 'a']), x='name', weights='value', hue='variable', multiple='stack')",
        ],
        [
            "plt.bar(t.name, t.a); plt.bar(t.name, t.b)",
            "plt.bar(t.name, t.a); plt.bar(t.name, t.a + t.b)",
            "t.plot.bar('name', ['a', 'b'])",
        ],
    ),
    "grouped bars": (
        [
            "plt.bar(t.index - 0.2, t.a, 0.4); plt.bar(t.index + 0.2, t.b, 0.4); plt.xticks(t.index, t.name)",
            "t.plot.barh('name', ['a', 'b'])",
            "sns.barplot(t.melt('name', ['a', 'b']), x='name', y='value', hue='variable')",
        ],
        ["t.plot.bar('name', ['a', 'b'], stacked=True)", "plt.bar(t.name, t.a); plt.bar(t.name, t.b)"],
    ),
    "a histogram": (
        [
            "plt.hist(t.a, 3, rwidth=0.8)",
            "t.a.plot.hist(bins=3)",
            "plt.stairs(*np.histogram(t.a, 3), fill=True)",
            "n, edges = np.histogram(t.a, 3); plt.bar(edges[:-1], n, np.diff(edges), align='edge')",
        ],
        ["plt.hist(t.a, 4)", "plt.hist(t.a, 3, cumulative=True)", "plt.hist(t.a, 3, log=True)"],
    ),
    "an image": (
        [
            "plt.imshow(t[['a', 'b']])",
            "plt.imshow(t[['a', 'b']][::-1], origin='lower', cmap='gray')",
            "sns.heatmap(t[['a', 'b']], cbar=False)",
        ],
        ["plt.imshow(t[['b', 'a']])", "plt.pcolormesh(t[['a', 'b']])"],
    ),
}
STYLES = ["", "plt.grid()", "plt.title('mine')", "plt.xticks(rotation=45)", "plt.show()", "plt.margins(0.2)"]
FREQUENCIES = [
    pd.offsets.MonthEnd(),
    pd.offsets.Week(weekday=2),
    pd.offsets.QuarterBegin(),
    pd.offsets.Hour(),
]


def random_table(rng):
    rows = int(rng.integers(4, 8))
    days = pd.date_range("2021-03-01", periods=rows, freq=FREQUENCIES[rng.integers(len(FREQUENCIES))])
    a, b = rng.uniform(1, 9, (2, rows)) * 10.0 ** rng.integers(0, 3)
    return pd.DataFrame({"name": rng.permutation(list("PQRSTUV"))[:rows], "day": days, "a": a, "b": b})


def drawn(code, table):
    scope = {"plt": plt, "np": np, "sns": sns, "t": table}
    return wire.decode(wire.encode(to_data(capture(lambda: exec(code, scope), picture=False), 1 << 22)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("picture", PICTURES)
def test_only_what_can_be_seen_counts(picture, seed):
    rng = np.random.default_rng([seed, *picture.encode()])
    table, (ways, different) = random_table(rng), PICTURES[picture]
    right = {way: drawn(f"{way}\n{rng.choice(STYLES)}", table) for way in ways}
    wrong = {code: drawn(code, table) for code in different}
    changed = table.assign(a=table.a.mask(table.a == table.a.max(), 1.3 * table.a))
    wrong["one value is changed"] = drawn(rng.choice(ways), changed)
    wrong["a row is left out"] = drawn(rng.choice(ways), table[:-1])
    judge = Plot(labels=[])
    for reference, drawing in right.items():
        trial = Trial({}, judge.expect(drawing), [])
        passed = [name for name, got in (right | wrong).items() if not judge.compare(got, trial).failure_kind]
        assert passed == ways, reference
