"""Plot passes any way of drawing the same thing, and names how another drawing differs."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.figure import Figure

from grader import Plot
from grader.core import wire
from grader.errors import AuthorError
from grader.judge.base import Trial
from grader.judge.sketch import sketch
from grader.sandbox.guest.figures import capture
from grader.sandbox.guest.values import to_data

x, y = np.random.default_rng(0).uniform(1, 9, (2, 9))
g, t, names, counts = np.arange(9) % 3, np.linspace(1, 4, 60), ["b", "c", "a"], [3, 5, 2]
frame, M = pd.DataFrame({"x": x, "y": y, "g": g}), np.arange(6.0).reshape(2, 3)
days = pd.Series([1.0, 3, 2, 5], pd.date_range("2024-01-01", periods=4))
months = days.set_axis(pd.date_range("2024-01-31", periods=4, freq=pd.offsets.MonthEnd()))
hours = days.set_axis(pd.date_range("2024-01-31", periods=4, freq=pd.offsets.Hour()))
A, B = np.array([2.0, 5, 3]), np.array([4.0, 1.5, 2.5])
table = pd.DataFrame({"a": A, "b": B}, names)
SCOPE = globals() | {"sns": sns, "Figure": Figure}

# For each reference and judge: other drawings, each with its hint, or None if it is right.
WAYS = {
    ("plt.subplot(121, title='loss').plot(A); plt.subplot(122, title='gain').plot(B)", ""): {
        "plt.subplot(211, title='Gain').plot(B); plt.subplot(212, title='Loss').plot(A)": None,
        "plt.subplot(121, title='one').plot(B); plt.subplot(122, title='two').plot(A)": None,
        "plt.subplot(121, title='loss').plot(B); plt.subplot(122, title='gain').plot(A)": "titles_swapped",
    },
    ("plt.plot(A); plt.plot(B); plt.plot(A + B, 'o'); plt.legend(['a', 'b', 'sum'])", ""): {
        "plt.plot(B); plt.plot(A); plt.plot(A + B, 'o', mfc='C0'); plt.legend(['B', 'A', 'Sum'])": None,
        "plt.plot(A, 'k'); plt.plot(B, 'k:'); plt.plot(A + B, 'ko'); plt.legend(['a', 'b', 'sum'])": None,
        "plt.plot(B); plt.plot(A); plt.plot(A + B, 'o'); plt.legend(['one', 'two', 'all'])": None,
        "plt.plot(B); plt.plot(A); plt.plot(A + B, 'o'); plt.legend(['a', 'b', 'sum'])": "legend_swapped",
    },
    ("table.plot.bar(xlabel='shop', ylabel='sales')", ""): {
        "table[['b', 'a']].plot.barh(ylabel='shop', xlabel='sales')": None,
        "table[['b', 'a']].plot.bar(xlabel='shop', ylabel='sales').legend(['a', 'b'])": "legend_swapped",
        "table.plot.bar(xlabel='Sales', ylabel='Shop')": "labels_swapped",
    },
    ("plt.errorbar([0, 1, 2], A, yerr=B, fmt='o')", ""): {
        "plt.errorbar([0, 1, 2], A, yerr=B, fmt='s', capsize=4); plt.axvline(1); plt.hlines(2, 0, 2)": None,
        "plt.scatter([0, 1, 2], A); plt.vlines([0, 1, 2], A - B, A + B)": None,
        "plt.errorbar([0, 1, 2], A, yerr=2 * B, fmt='o')": "more_lines",
        "plt.errorbar([0, 1, 2], A, yerr=B / 2, fmt='o')": "other_line",
    },
    ("plt.boxplot([x, y]); plt.xticks([1, 2], ['x', 'y'])", ""): {
        "plt.boxplot([x, y], patch_artist=True, widths=0.7, showmeans=True)": None,
        "sns.boxplot(frame[['y', 'x']])": None,
        "sns.boxplot(frame[['y', 'x']], orient='h')": None,
        "frame[['x', 'y']].plot.box()": None,
        "plt.boxplot([y, x]); plt.xticks([1, 2], ['x', 'y'])": "other_boxes",
        "plt.boxplot(x)": "other_boxes",
    },
    ("plt.plot(A); plt.fill_between([0, 1, 2], A - B, A + B)", ""): {
        "sns.lineplot(A); plt.fill_between([0, 1, 2], A + B, A - B, alpha=0.2)": None,
        "plt.plot(A); plt.fill([0, 1, 2, 2, 1, 0], [*(A - B), *(A + B)[::-1]])": None,
        "plt.plot(A)": "no_area",
        "plt.plot(A); plt.fill_between([0, 1, 2], A - 2 * B, A + 2 * B)": "other_area",
    },
    ("plt.stackplot([0, 1, 2], A, B)", ""): {
        "pd.DataFrame({'a': A, 'b': B}).plot.area(legend=False)": None,
        "plt.fill_between([0, 1, 2], A); plt.fill_between([0, 1, 2], B)": "other_area",
    },
    ("sns.lineplot(x=[0, 0, 1, 1], y=[1, 3, 4, 8])", ""): {"plt.plot([2, 6])": None},
    ("plt.pie(A, labels=names)", ""): {
        "table['a'][::-1].plot.pie(startangle=90, autopct='%d', shadow=True, counterclock=False)": None,
        "plt.pie(A[::-1] / 10); plt.legend(names[::-1])": None,
        "plt.pie(A[::-1], labels=names)": "other_slices",
        "plt.bar(names, A)": "other_slices",
    },
    ("plt.matshow(M)", ""): {"plt.pcolor(M[::-1])": None, "plt.pcolor(M)": "upside_down"},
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
        "plt.scatter(x, y, c=g); plt.xlim(0, 5)": "outside_limits",
        "plt.scatter(x, y, c=g); plt.axis([20, 30, 20, 30])": "outside_limits",
        "plt.scatter(y, x, c=g); plt.xlim(20, 30)": "swapped",
        "plt.scatter(x + 1, y, c=g); plt.xlim(20, 30)": "no_points",
        "plt.scatter(x[:6], y[:6], c=g[:6]); plt.scatter(y[6:], x[6:])": "some_swapped",
        "plt.scatter(x + (g == 0), y, c=g)": "misplaced_points",
        "plt.scatter(x, y, c=g); plt.gca().invert_yaxis()": "reversed",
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
        "plt.plot(t, t**2, color='none'); plt.axvline(2)": "other_line",
        "plt.step(t, t**2); plt.axvline(2)": "other_line",
        "plt.plot(t, t**2); plt.axvline(2); plt.ylim(0, 9)": "outside_limits",
        "plt.plot(t, t**2); plt.axvline(2); plt.axis([1, 4, 0, 15.9])": None,
        "plt.plot(t**2); plt.axvline(2)": "other_line",
        "u = np.r_[t[::3], t[1::3], t[2::3]]; plt.plot(u, u**2); plt.axvline(2)": "out_of_order",
        "plt.plot(t, t**2, t, t); plt.axvline(2)": "more_lines",
    },
    ("plt.loglog([1, 100], [1, 1e4])", ""): {"u = np.array([1, 7, 100]); plt.loglog(u, u**2)": None},
    ("plt.plot(days.index, days)", ""): {"days.plot()": None, "days.shift(1, 'D').plot()": "other_line"},
    ("plt.plot(months.index, months)", ""): {
        "months.plot()": None,
        "months.plot(x_compat=True)": None,
        "months.to_period().plot()": None,
        "months.shift(1, 'MS').plot()": "other_line",
        "plt.plot(months.values)": "other_line",
    },
    ("months.plot(); plt.axhline(2)", ""): {
        "plt.plot(months); plt.axhline(2)": None,
        "sns.lineplot(months).axhline(2)": None,
        "plt.plot(months.index, months[::-1]); plt.axhline(2)": "other_line",
    },
    ("plt.plot(hours)", ""): {"hours.plot()": None, "hours.shift(1, 'h').plot()": "other_line"},
    ("plt.bar(months.index, months, 20)", ""): {
        "months.plot.bar()": None,
        "plt.bar(months.index.astype(str), months)": None,
        "(months + 1).plot.bar()": "bar_lengths",
    },
    ("plt.plot(names, counts)", ""): {
        "pd.Series(counts, names).plot()": None,
        "plt.plot([1, 2, 3], counts); plt.xticks([1, 2, 3], names)": None,
        "plt.plot(counts)": "no_names",
        "plt.plot(sorted(names), counts)": "other_line",
    },
    ("plt.scatter(counts, names)", ""): {"plt.scatter(counts[::-1], names[::-1])": None},
    ("plt.bar(names, A); plt.bar(names, B, bottom=A)", ""): {
        "plt.bar(names, A + B); plt.bar(names, A)": None,
        "plt.bar(names, A, zorder=3); plt.bar(names, A + B)": None,
        "table.plot.barh(stacked=True, alpha=0.5)": None,
        "plt.bar(names, A); plt.bar(names, -B, bottom=A + B)": None,
        "plt.bar(names, A); plt.bar(names, B)": "bars_not_stacked",
        "table.plot.bar()": "bars_not_stacked",
        "plt.bar(names, B); plt.bar(names, A, bottom=B)": "bars_misplaced",
        "plt.bar(names, A); plt.bar(names, A + B)": "bar_lengths",
        "plt.bar(names, A, color='k'); plt.bar(names, B, bottom=A, color='k')": "bars_hidden",
        "table.plot.bar(stacked=True, ylim=(0, 4))": "outside_limits",
    },
    ("plt.bar(names, A + B); plt.bar(names, A)", ""): {
        "table.plot.bar(stacked=True)": None,
        "plt.bar(names, A); plt.bar(names, A + B)": "bars_not_stacked",
    },
    ("table.plot.bar()", "labels=[]"): {
        "plt.bar([0, 3, 6], A); plt.bar([1.2, 4.2, 7.2], B); plt.xticks([0.6, 3.6, 6.6], names)": None,
        "sns.barplot(table.reset_index().melt('index'), x='index', y='value', hue='variable')": None,
        "table.plot.bar(stacked=True)": "bars_not_grouped",
        "plt.bar(names, A, alpha=0.5); plt.bar(names, B, alpha=0.5)": "bars_not_grouped",
    },
    ("plt.bar(g[:3] - 0.2, A, 0.4); plt.bar(g[:3] + 0.2, B, 0.4)", ""): {
        "plt.bar(g[:3] - 0.1, A, 0.2); plt.bar(g[:3] + 0.1, B, 0.2)": None,
        "table.reset_index(drop=True).plot.bar()": None,
    },
    ("plt.hist([x, y], range(11), stacked=True)", ""): {
        "plt.hist([x, y], range(11), stacked=True, histtype='stepfilled')": None,
        "plt.hist(np.r_[x, y], range(11)); plt.hist(x, range(11))": None,
        "plt.hist(x, range(11), alpha=0.5); plt.hist(y, range(11), alpha=0.5)": "bars_not_stacked",
    },
    ("plt.bar(['A+', 'A', 'A-'], counts)", ""): {"plt.bar(['A-', 'A', 'A+'], counts)": "bars_misnamed"},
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
        "sns.histplot(x, bins=4, element='step')": None,
        "sns.histplot(x, bins=4, element='step', stat='density')": "bars_scaled",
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
    ("sns.heatmap(table.set_axis(['u', 'v'], axis=1))", ""): {
        "plt.imshow(table); plt.xticks([0, 1], ['U', 'V']); plt.yticks([0, 1, 2], names)": None,
        "plt.pcolor(table[::-1]); plt.yticks([0.5, 1.5, 2.5], names[::-1])": None,
        "plt.imshow(table); plt.yticks([0, 2], names[::2])": None,
        "sns.heatmap(table.values, xticklabels=['one', 'two'])": None,
        "plt.imshow(table); plt.xticks([0, 1], ['V', 'U'])": "names_swapped",
        "plt.pcolor(table[::-1]); plt.yticks([0.5, 1.5, 2.5], names)": "names_swapped",
        "sns.heatmap(table, yticklabels=['c', 'b', 'other'])": "names_swapped",
    },
    ("sns.heatmap(M[:, :2], xticklabels=['u', 'v'])", ""): {
        "sns.heatmap(M[:, :2], yticklabels=[1, 2])": None,
        "sns.heatmap(M[:, :2], yticklabels=[1, 0])": "names_swapped",
        "sns.heatmap(M[:, :2], yticklabels=['u', 'v'])": "names_swapped",
    },
    ("sns.heatmap(table.corr())", ""): {"sns.heatmap(table[['b', 'a']].corr())": None},
    ("a, b = plt.subplots(2)[1]; a.plot(t); b.hist(x)", ""): {
        "plt.hist(x); plt.figure(); plt.plot(t)": None,
        "plt.hist(x); plt.plot(t)": "panels",
    },
    ("a, b = plt.subplots(2)[1]; a.scatter(x, y); b.scatter(x, y); b.plot(t, t)", ""): {
        "plt.scatter(x, y); plt.plot(t, t); plt.figure(); plt.scatter(x, y)": None,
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
    trial = Trial({}, judge.expect(drawn(reference)), [])
    ways = {reference: None, **WAYS[reference, options]}
    verdicts = {code: judge.compare(drawn(code), trial) for code in ways}
    assert {code: v.failure_kind and v.hint[0].removeprefix("plot_") for code, v in verdicts.items()} == ways


@pytest.mark.parametrize(
    ("reference", "wrong"),
    [
        ("months.plot()", "(months + 1).plot()"),
        ("plt.hist(x, range(11)); plt.hist(y, range(11))", "plt.hist([x, y], range(11), stacked=True)"),
        ("plt.plot(names, counts)", "plt.plot(names, counts[::-1])"),
    ],
)
def test_the_panels_of_a_stored_plan_still_judge(reference, wrong):
    stored = ["points", "marks", "segments", "bars", "bar_names", "sideways", "images", "scales", "labels"]
    panels = [{key: panel[key] for key in stored} for panel in drawn(reference)["panels"]]
    trial = Trial({}, {"panels": panels}, [])
    assert [Plot().compare(drawn(code), trial).failure_kind for code in (reference, wrong)] == [
        None,
        "drawn",
    ]


def test_the_expected_figure_is_drawn_as_it_is_judged():
    code = "plt.scatter(x, y, c=g); plt.plot(t, t); plt.axhline(2); plt.bar(names, counts); plt.xlabel('$')"
    trial = Trial({}, Plot().expect(got := drawn(code, picture=True)), [])
    pictures = {}
    again = capture(lambda: pictures.update(Plot().pictures(got, trial)), picture=False)
    assert [png[1:4] for png in pictures.values()] == [b"PNG", b"PNG"]
    assert Plot(colours=True).compare(again, trial).failure_kind is None


@pytest.mark.parametrize("code", ["plt.pie(A, labels=names)", "plt.stackplot([0, 1, 2], A, B)"])
def test_an_expected_pie_or_area_is_drawn_as_it_is_judged(code):
    trial = Trial({}, Plot().expect(drawn(code)), [])
    again = capture(lambda: sketch.__wrapped__(wire.encode(trial.expected)), picture=False)
    assert Plot().compare(again, trial).failure_kind is None


def test_a_notebooks_own_figures_are_left_alone():
    plt.close("all")  # those of earlier tests in this process
    own = plt.figure()
    assert len(drawn("plt.plot(t); plt.show(); plt.plot(t)")["panels"]) == 2
    assert (plt.get_fignums(), own.axes) == ([own.number], [])
    plt.close(own)


def test_forged_drawings_fail_and_show_nothing():
    right = drawn("plt.scatter(x, y); plt.bar(names, counts); plt.imshow(M); plt.plot(t)")
    judge, (panel,) = Plot(colours=True), right["panels"]
    trial = Trial({}, judge.expect(right), [])
    junk = [None, 3, "text", [None], {"x": 1}, np.zeros(3), np.full((2, 5), np.nan), wire.Opaque("large")]
    forged = [{"panels": [panel | {key: value}], "png": b"<svg>"} for key in panel for value in junk]
    for got in [*junk, *forged]:
        verdict = judge.compare(got, trial)
        assert verdict.failure_kind == "drawn"
        assert judge.answer(got, trial)
        assert judge.alike(*[judge.trace(got, trial, verdict)] * 2)
        assert "Your figure" not in judge.pictures(got, trial)


def test_an_author_is_told_what_cannot_be_judged():
    with pytest.raises(AuthorError, match="draws no points"):
        Plot().expect(drawn("plt.contour(M)"))
    with pytest.raises(ValueError, match="names xlabel"):
        Plot(labels=["xlabel"])
