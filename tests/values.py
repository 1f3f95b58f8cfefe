"""Strategies for the plain data that can come back from student code."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from grader.core import wire

KEYS = st.none() | st.booleans() | st.integers() | st.text(max_size=4) | st.tuples(st.text(max_size=2))
ARRAYS = arrays.arrays(
    st.sampled_from(list(wire.DTYPES.values())),
    arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3),
)
PLAIN = st.recursive(
    KEYS | st.floats() | st.complex_numbers() | st.binary(max_size=4) | ARRAYS | st.sets(KEYS, max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3)
    ),
    max_leaves=6,
)

_DAYS = pd.to_datetime(["2024-03-30 12:00", None, "2024-03-31 12:00"])
_FRAME = pd.DataFrame(
    {
        "text": ["a", None, "é"],
        "count": np.array([1, 2, 3], np.int32),
        "size": [0.5, np.nan, 2.0],
        "flag": [True, False, True],
        "maybe": pd.array([1, None, 3], "Int64"),
        "grade": pd.Categorical(["low", None, "high"], ["low", "high"], ordered=True),
        "band": pd.cut([1, 5, 9], 2),
        "day": _DAYS,
        "local": _DAYS.tz_localize("Europe/Paris"),
        "wait": _DAYS - _DAYS[0],
        "month": _DAYS.to_period("M"),
        "mixed": [[1, 2], dt.date(2024, 1, 1), Fraction(1, 2)],
    }
)
ADAPTED = [
    *(_FRAME, _FRAME.iloc[:0, 1:4], pd.DataFrame(), _FRAME.set_index("local")["size"], _FRAME["text"]),
    _FRAME.groupby(["flag", "count"])[["size"]].agg(["min", "max"]),
    pd.DataFrame([[1, 2.5], [3, 4.5]], index=["a", "a"], columns=["x", "x"]),
    pd.Series([1.5, 2.5], pd.date_range("2024-03-25", periods=2, freq="W-MON", tz="Europe/Paris")),
    *(pd.bdate_range("2024-01-05", periods=3), pd.timedelta_range(0, periods=2, freq="90min")[::-1]),
    *(
        _FRAME.columns,
        _FRAME["grade"].dropna().array,
        _DAYS,
        pd.NA,
        pd.NaT,
        pd.Interval(0, 1.5),
        pd.Period("2024Q1"),
    ),
    *(dt.date(1900, 2, 28), dt.time(23, 59, 1, 5), dt.timedelta(-3, 4), dt.datetime(2024, 1, 1, 0, 0, 0, 7)),
    dt.datetime(2024, 7, 1, 14, tzinfo=ZoneInfo("Europe/Paris")),
    *(_FRAME["local"][2], _FRAME["wait"][2], np.datetime64("2024-01-01"), np.timedelta64(5, "m")),
    *(np.array([["a", "bc"]]), np.array(["2024-01-01", "NaT"], "M8[ns]"), Fraction(-2, 3), Decimal("1.10")),
    *(sparse.csr_matrix([[0, 2], [3, 0]]), sparse.coo_array(np.eye(2, 3))),
]
