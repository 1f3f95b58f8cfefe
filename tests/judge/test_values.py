"""Tables, dates and other libraries' values: over the wire, and in the comparator."""

import datetime as dt
import json
import subprocess
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from hinting import call_of, name_for
from scipy import sparse
from values import ADAPTED

from grader import AnyOrder, Close
from grader.core import wire
from grader.core.values import live
from grader.core.values.base import Keep
from grader.core.values.tensors import Tensor
from grader.engine.plan import same_frozen
from grader.judge.base import Trial
from grader.judge.preview import preview
from grader.sandbox.guest.values import is_unchanged, to_data

BIRDS = pd.DataFrame(
    {"kind": ["b", "a", "c", "a"], "mass": [3.1, np.nan, 4.7, 5.3], "eggs": [2, 1, 0, 3]}, index=[7, 3, 9, 4]
)
MEANS = BIRDS.groupby("kind")[["mass", "eggs"]].mean()
NUMBERED = BIRDS.reset_index(drop=True)


def sent(value, keep=Keep.LABELS):
    return wire.decode(wire.encode(to_data(value, 1 << 26, keep=keep)))


def judged(got, expected, judge=None):
    return (judge or Close()).compare(sent(got), Trial({}, sent(expected), ["result"]))


def assert_same(got, value):
    assert type(got) is type(value)
    if isinstance(value, pd.DataFrame):
        pd.testing.assert_frame_equal(got, value)
    elif isinstance(value, pd.Series):
        pd.testing.assert_series_equal(got, value)
    elif sparse.issparse(value):
        assert (got.dtype, got.toarray().tolist()) == (value.dtype, value.toarray().tolist())
    elif isinstance(value, pd.Index):
        pd.testing.assert_index_equal(got, value)
        assert getattr(got, "freq", None) == getattr(value, "freq", None)
    else:
        assert repr(got) == repr(value)


@pytest.mark.parametrize("value", ADAPTED, ids=lambda value: type(value).__name__)
def test_a_value_keeps_its_type_and_equals_itself(value):
    assert_same(wire.decode(wire.encode(value), []), value)
    assert_same(live(sent(value, Keep.TYPES)), value)
    assert_same(live(wire.from_tree(json.loads(json.dumps(wire.to_tree(value))))), value)
    assert judged(value, value).failure_kind is None and judged("other", value).failure_kind
    assert is_unchanged(wire.decode(wire.encode(value), []), wire.decode(wire.encode(value), []))
    assert "object at" not in preview(wire.decode(wire.encode(value)))


def test_a_frequency_is_no_part_of_an_answer():
    daily = pd.Series([1.5, 2.5], pd.date_range("2024-01-01", periods=2))
    assert judged(daily.set_axis(list(daily.index)), daily).failure_kind is None
    assert judged(daily[::-1], daily, AnyOrder()).failure_kind is None


def test_a_datascience_table_keeps_its_type_and_is_compared_as_a_table():
    table = pytest.importorskip("datascience").Table().with_columns("kind", ["b", "a"], "mass", [3.1, 4.7])
    assert_same(wire.decode(wire.encode(table), []), table)
    assert judged(table.sort("kind"), table, AnyOrder()).failure_kind is None
    assert "at row 0, column 'kind'" in judged(table.sort("kind"), table).message


def test_containers_keep_their_types():
    for value in Counter("aab"), OrderedDict(a=1), defaultdict(list, a=[1]), deque([1], 3), range(1, 9, 2):
        assert_same(wire.decode(wire.encode(value)), value)
    assert wire.decode(wire.encode({frozenset({1}): 2})) == {frozenset({1}): 2}


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (BIRDS[["eggs", "kind", "mass"]], BIRDS),
        (BIRDS.astype({"kind": "category", "eggs": float, "mass": "Float64"}), BIRDS),
        (BIRDS.astype(object).where(BIRDS.notna(), None), BIRDS),
        (BIRDS.set_axis(BIRDS.index.astype(float)), BIRDS),
        (MEANS.rename_axis(None) * (1 + 1e-9), MEANS),
        (MEANS.mass.rename("other"), MEANS.mass),
        (MEANS.mass.to_dict(), MEANS.mass),
        (MEANS.mass, MEANS.mass.to_dict()),
        (MEANS, MEANS.to_numpy()),
        (pd.Series([1], [0.1 + 0.2]), pd.Series([1], [0.3])),
        (BIRDS.kind.unique(), ["b", "a", "c"]),
        (pd.Timestamp("2024-02-29"), dt.date(2024, 2, 29)),
        (np.datetime64("2024-02-29T10:00:00.000000000"), dt.datetime(2024, 2, 29, 10)),
        (pd.Timestamp("2024-07-01 12:00Z"), dt.datetime(2024, 7, 1, 14, tzinfo=ZoneInfo("Europe/Paris"))),
        (pd.Timedelta(hours=36), dt.timedelta(days=1.5)),
        ({pd.Timestamp("2024-01-01"): 1}, {dt.date(2024, 1, 1): 1}),
        (Decimal("0.25"), Fraction(1, 4)),
        (sparse.csc_matrix(np.eye(3)), sparse.eye_array(3)),
        (np.eye(3), sparse.eye_array(3)),
        (sparse.eye_array(3), np.eye(3)),
        (sparse.eye_array(10**5), sparse.eye_array(10**5, format="csr")),
    ],
)
def test_what_does_not_count(got, expected):
    assert judged(got, expected).message == ""


@pytest.mark.parametrize(
    ("got", "expected", "message"),
    [
        (BIRDS.replace(4.7, 4.8), BIRDS, "result at row 9, column 'mass' is 4.8 and should be 4.7"),
        (BIRDS.replace("c", "d"), BIRDS, "result at row 9, column 'kind' is 'd' and should be 'c'"),
        (BIRDS.fillna(0), BIRDS, "at row 3, column 'mass' is 0 and should be nan"),
        (BIRDS.replace("c", None), BIRDS, "at row 9, column 'kind' is missing and should be 'c'"),
        (BIRDS.drop(columns="eggs"), BIRDS, "lacks the column 'eggs'"),
        (BIRDS.dropna(), BIRDS, "has 3 rows, not 4: it lacks the row 3"),
        (BIRDS.sort_index(), BIRDS, "rows in the wrong order: at position 0 is the row 3, where 7 should be"),
        (MEANS.mass + 1, MEANS.mass, "result at row 'b' is 4.1"),
        (MEANS.to_numpy(), MEANS, "should be a DataFrame of 3 rows and 2 columns"),
        (dt.date(2024, 1, 2), dt.date(2024, 2, 1), "is 2024-01-02 and should be 2024-02-01"),
        (pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-01 00:00Z"), "with a time zone"),
        ({1, 2}, {1, 3}, "lacks the member 3"),
        (sparse.eye_array(3, k=1), sparse.eye_array(3), "result[0, 1] is 1 and should be 0"),
        (BIRDS.groupby("kind"), MEANS, "a groupby that is not aggregated: finish it"),
        (sys.__stdin__, "text", "an open file: use what it holds"),
    ],
)
def test_a_failure_says_where(got, expected, message):
    assert message in judged(got, expected).message


def test_one_wrong_row_in_a_long_shuffled_table_counts_once():
    table = pd.DataFrame({"mass": np.arange(8000) / 7, "day": pd.Timestamp("2024-01-01"), "kind": "a"})
    shuffled = table.sample(frac=1, random_state=0)
    assert judged(shuffled, table, AnyOrder()).failure_kind is None
    assert "(1 of 24000 entries" in judged(shuffled.replace(0.0, 9999.0), table, AnyOrder()).message


def test_any_order_moves_whole_rows():
    shuffled, twice = NUMBERED.iloc[[2, 0, 3, 1]], BIRDS.set_index("kind")
    right = [(MEANS[::-1], MEANS), (shuffled, NUMBERED), (shuffled.reset_index(drop=True), NUMBERED)]
    for got, expected in [*right, (twice[::-1], twice), ((MEANS[::-1], 1), (MEANS, 1))]:
        parts = ["result"] if type(expected) is not tuple else ["means", "count"]
        assert AnyOrder().compare(sent(got), Trial({}, sent(expected), parts)).failure_kind is None
    counts = pd.Series([0, 0, 1]).value_counts()
    for got, expected in [
        (MEANS[::-1].set_axis(MEANS.index), MEANS),
        (NUMBERED.assign(eggs=NUMBERED.eggs.to_numpy()[::-1]), NUMBERED),
        (twice.set_axis(["a", "a", "b", "c"]), twice),
        (counts[::-1].set_axis(counts.index), counts),
        (BIRDS, NUMBERED),
    ]:
        assert judged(got, expected, AnyOrder()).failure_kind


@pytest.mark.parametrize(
    ("got", "expected", "name"),
    [
        (BIRDS, NUMBERED, "index_not_reset"),
        (NUMBERED, BIRDS, "index_lost"),
        (MEANS, MEANS.reset_index(), "labels_in_index"),
        (MEANS.mass, MEANS.mass.reset_index(), "labels_in_index"),
        (MEANS.reset_index(), MEANS, "labels_in_column"),
        (MEANS.T, MEANS, "table_transposed"),
        (BIRDS, BIRDS.sort_values("eggs"), "rows_unsorted"),
        (BIRDS[::-1], BIRDS, "rows_unsorted"),  # So few rows may be backwards by chance.
        (pd.Series(range(6), list("abcdef"))[::-1], pd.Series(range(6), list("abcdef")), "rows_reversed"),
        (MEANS[["mass"]], MEANS.mass, "frame_for_series"),
        (MEANS.mass, MEANS[["mass"]], "series_for_frame"),
        (BIRDS, BIRDS[["kind", "mass"]], "extra_columns"),
        (BIRDS.rename(columns=str.upper), BIRDS, "column_labels"),
        (BIRDS, BIRDS.dropna(), "missing_values_kept"),
        (BIRDS, BIRDS.fillna(0), "missing_for_zero"),
        (MEANS.to_numpy(), MEANS, "no_labels"),
        (-MEANS[["eggs", "mass"]], MEANS, "sign_flipped"),
        (BIRDS.head(2), BIRDS, "missing_rows"),
        (BIRDS.groupby("kind"), MEANS, "cannot_be_sent"),
        (BIRDS.replace(4.7, 1), BIRDS, ""),
        (np.array([3.3, 1.2, 9.1, 2.6]), np.array([1.2, 2.6, 3.3, 9.1]), "unsorted"),
        (
            np.array([[0.2, 0.6], [0.8, 0.4]]),
            np.array([[0.3, 0.7], [0.9, 0.1]]),
            "normalised_along_wrong_axis",
        ),
    ],
)
def test_a_general_hint_names_the_slip(got, expected, name):
    assert name_for([call_of(sent(got), sent(expected), parts=["result"])]) == name


def test_judging_a_table_imports_no_library():
    script = (
        "import sys, grader.engine, grader.author.planning; from grader.core import wire;"
        "from grader.judge.compare import *; table = wire.decode(sys.stdin.buffer.read());"
        "assert matches(table, table, Tolerance(0, 0)) and not {'pandas', 'scipy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], input=wire.encode(ADAPTED), check=True)


def test_a_hand_out_in_single_precision_is_not_out_of_date_on_another_machine():
    def frozen(loss, dtype):
        return json.dumps(wire.to_tree({"x": Tensor(np.ones(2, dtype)), "loss": loss}))

    assert same_frozen(frozen(1.0, np.float32), frozen(1.00002, np.float32))
    assert not same_frozen(frozen(1.0, np.float32), frozen(1.01, np.float32))
    assert not same_frozen(frozen(1.0, np.float64), frozen(1.00002, np.float64))


@pytest.mark.parametrize(
    ("got", "expected", "count", "columns"),
    [
        (MEANS + 1, MEANS, "6 of 6", ("mass", "eggs")),
        (MEANS.assign(eggs=0.25), MEANS, "3 of 6", ("eggs",)),
        (NUMBERED.assign(kind="a", eggs=2), NUMBERED, "5 of 12", ("kind", "eggs")),
        (sparse.eye_array(4) * 2, sparse.eye_array(4), "4 of 16", ()),
    ],
)
def test_the_count_of_wrong_entries_covers_the_whole_value(got, expected, count, columns):
    verdict = judged(got, expected)
    assert f"({count} entries" in verdict.message and verdict.columns == columns


def test_many_rows_are_paired_although_small_errors_change_their_sorted_order():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 2, (8000, 3)), columns=list("abc"))
    shuffled = table.sample(frac=1, random_state=0, ignore_index=True) * rng.normal(1, 1e-4, (8000, 3))
    assert judged(shuffled, table, AnyOrder(rtol=1e-3)).failure_kind is None
    shuffled.iloc[5, 1] = 7
    assert "(1 of 24000 entries" in judged(shuffled, table, AnyOrder(rtol=1e-3)).message
