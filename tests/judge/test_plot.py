"""Plot passes any way of drawing the same thing, and names how another drawing differs."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.figure import Figure

from grader import Plot
from grader.core import wire
from grader.core.errors import AuthorError
from grader.judge.base import Question
from grader.sandbox.guest.figures import capture
from grader.sandbox.guest.values import to_data

x, y = np.random.default_rng(0).uniform(1, 9, (2, 9))
g, t, names, counts = np.arange(9) % 3, np.linspace(1, 4, 60), ["b", "c", "a"], [3, 5, 2]
frame, M = pd.DataFrame({"x": x, "y": y, "g": g}), np.arange(6.0).reshape(2, 3)
days = pd.Series([1.0, 3, 2, 5], pd.date_range("2024-01-01", periods=4))
SCOPE = globals() | {"sns": sns, "Figure": Figure}

# For each reference and judge: other drawings, each with its hint, or None if it is right.
WAYS = {
    ("plt.scatter(x, y, c=g)", "colours=True"): {
        "for k in 2, 0, 1: plt.plot(x[g == k], y[g == k], '+')": None,
        "for a, b, k in zip(x, y, g): plt.scatter(a, b, color='rgb'[k], alpha=a / 9)": None,
        "frame.plot.scatter('x', 'y', c='g', cmap='viridis'); plt.show()": None,
        "sns.relplot(frame, x='x', y='y', hue='g', style='g'); plt.close()": None,
        "Figure().subplots().scatter(x, y, facecolors='none', edgecolors=[f'C{k}' for k in g])": None,
        "plt.scatter(x, y, c='grey'); plt.scatter(x, y, c=g); plt.axhline(3); plt.clf()": None,
        "pass": "nothing",
        "plt.subplot(projection='3d').bar(x, y)": "nothing",
        "plt.scatter(x, y, c=g, alpha=0)": "nothing",
        "plt.scatter(y, x, c=g)": "swapped",
        "plt.plot(x, y)": "joined",
        "plt.scatter(x[1:], y[1:], c=g[1:])": "some_points",
        "plt.scatter(x, y, c=g); plt.xlim(0, 5)": "some_points",
        "plt.scatter(x + 0.1, y, c=g)": "no_points",
        "plt.scatter(x, y, c=g); plt.plot(0, 0, 'o')": "more_points",
        "for k in range(3): plt.scatter(x, y)": "one_colour",
        "plt.scatter(x, y, c=np.sort(g))": "mixed_colours",
        "plt.scatter(x, y, c=g > 0)": "shared_colour",
        "for k in range(3): plt.scatter(x[g == k], y[g == k], c=f'C{k}'); plt.show()": "split",
        "plt.scatter(x, y, c=g); plt.yscale('log')": "scale",
    },
    ("plt.plot(t, t**2); plt.axvline(2)", ""): {
        "u = np.linspace(4, 1, 200); plt.plot(u, u**2, 'o-'); plt.vlines(2, 0, 9); plt.axhline(0)": None,
        "plt.plot(t[:31], t[:31] ** 2, t[30:], t[30:] ** 2); plt.plot([2, 2], [0, 1])": None,
        "sns.lineplot(x=t, y=t**2).axvline(2)": None,
        "plt.plot(t, t**2); plt.axvline(2.1)": "no_line",
        "plt.scatter(t, t**2)": "no_line",
        "plt.plot(t**2); plt.axvline(2)": "other_line",
        "u = np.r_[t[::3], t[1::3], t[2::3]]; plt.plot(u, u**2); plt.axvline(2)": "out_of_order",
        "plt.plot(t, t**2, t, t); plt.axvline(2)": "more_lines",
    },
    ("plt.loglog([1, 100], [1, 1e4])", ""): {"u = np.array([1, 7, 100]); plt.loglog(u, u**2)": None},
    ("plt.plot(days.index, days)", ""): {"days.plot()": None, "days.shift(1, 'D').plot()": "other_line"},
    ("plt.bar(names, counts)", ""): {
        "pd.Series(counts, names).sort_index().plot.barh()": None,
        "sns.countplot(x=np.repeat(names, counts))": None,
        "plt.bar([0, 2, 4], counts, 0.3); plt.xticks([0, 2, 4], names)": None,
        "plt.bar(range(3), counts)": "other_bars",
        "plt.plot(names, counts)": "no_bars",
        "plt.bar(sorted(names), counts)": "bars_misnamed",
        "plt.bar(names, np.divide(counts, 10))": "bars_scaled",
        "plt.bar(names, [3, 5, 1])": "bar_lengths",
        "plt.bar([*names, 'd'], [*counts, 1])": "other_bars",
    },
    ("plt.bar([1990, 2000, 2005], counts)", ""): {"pd.Series(counts, [1990, 2000, 2005]).plot.bar()": None},
    ("plt.hist(x, 4)", ""): {
        "sns.histplot(x, bins=4)": None,
        "plt.hist(x, 4, histtype='step')": None,
        "plt.stairs(*np.histogram(x, 4))": None,
        "plt.hist(x, 5)": "other_bars",
        "plt.hist(x, 4, density=True)": "bars_scaled",
    },
    ("plt.imshow(M)", ""): {
        "sns.heatmap(M, annot=True)": None,
        "plt.pcolormesh(M[::-1]); plt.colorbar()": None,
        "plt.imshow(M, origin='lower')": "upside_down",
        "plt.matshow(M.T)": "swapped",
        "plt.imshow(M + 1)": "other_image",
    },
    ("a, b = plt.subplots(2)[1]; a.plot(t); b.hist(x)", ""): {
        "plt.hist(x); plt.figure(); plt.plot(t)": None,
        "plt.hist(x); plt.plot(t)": "panels",
    },
    ("plt.plot(t, label='fit'); plt.legend(); plt.gca().set(xlabel='Time', ylabel='mass')", "wording=True"): {
        "plt.plot(t); plt.figlegend(['The fit']); plt.gcf().supxlabel('time (s)'); plt.ylabel('MASS')": None,
        "plt.plot(t); plt.legend(['fit']); plt.xlabel('time'); plt.ylabel(' ')": "no_y",
        "plt.plot(t); plt.legend(['fit']); plt.xlabel('mass'); plt.ylabel('time')": "labels_swapped",
        "plt.plot(t); plt.legend(['fit']); plt.xlabel('x'); plt.ylabel('mass')": "other_x",
        "plt.plot(t, label='fit'); plt.xlabel('time'); plt.ylabel('mass')": "no_legend",
        "plt.plot(t); plt.legend(['fit']); plt.show(); plt.xlabel('time'); plt.ylabel('mass')": "split",
    },
}


def drawn(code, picture=False):
    return wire.decode(wire.encode(to_data(capture(lambda: exec(code, dict(SCOPE)), picture), 1 << 22)))


@pytest.mark.parametrize(("reference", "options"), WAYS)
def test_ways_to_draw(reference, options):
    judge = eval(f"Plot({options})")
    question = Question({}, judge.expect(drawn(reference)), [])
    ways = {reference: None, **WAYS[reference, options]}
    verdicts = {code: judge.compare(drawn(code), question) for code in ways}
    assert {code: v.failure_kind and v.hint[0].removeprefix("plot_") for code, v in verdicts.items()} == ways


def test_the_expected_figure_is_drawn_as_it_is_judged():
    code = "plt.scatter(x, y, c=g); plt.plot(t, t); plt.axhline(2); plt.bar(names, counts); plt.xlabel('$')"
    question = Question({}, Plot().expect(got := drawn(code, picture=True)), [])
    pictures = {}
    again = capture(lambda: pictures.update(Plot().pictures(got, question)), picture=False)
    assert [png[1:4] for png in pictures.values()] == [b"PNG", b"PNG"]
    assert Plot(colours=True).compare(again, question).failure_kind is None


def test_a_notebooks_own_figures_are_left_alone():
    own = plt.figure()
    assert len(drawn("plt.plot(t); plt.show(); plt.plot(t)")["panels"]) == 2
    assert (plt.get_fignums(), own.axes) == ([own.number], [])
    plt.close(own)


def test_forged_drawings_fail_and_show_nothing():
    right = drawn("plt.scatter(x, y); plt.bar(names, counts); plt.imshow(M); plt.plot(t)")
    judge, (panel,) = Plot(colours=True), right["panels"]
    question = Question({}, judge.expect(right), [])
    junk = [None, 3, "text", [None], {"x": 1}, np.zeros(3), np.full((2, 5), np.nan), wire.Opaque("large")]
    forged = [{"panels": [panel | {key: value}], "png": b"<svg>"} for key in panel for value in junk]
    for got in [*junk, *forged]:
        verdict = judge.compare(got, question)
        assert verdict.failure_kind == "drawn"
        assert judge.answer(got, question)
        assert judge.alike(*[judge.trace(got, question, verdict)] * 2)
        assert "Your figure" not in judge.pictures(got, question)


def test_an_author_is_told_what_cannot_be_judged():
    with pytest.raises(AuthorError, match="draws no points"):
        Plot().expect(drawn("plt.pie(counts)"))
    with pytest.raises(ValueError, match="names xlabel"):
        Plot(labels=["xlabel"])
