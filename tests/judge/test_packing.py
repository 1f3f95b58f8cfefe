"""A library's objects inside the functions that an author gives to a judge."""

from functools import partial

import pytest
import scipy.stats
from scipy import stats
from scipy.special import ndtr
from scipy.stats import norm

from grader.sandbox.guest.runner import load_code
from grader.sandbox.packing import pack

WIDE = norm(1, scale=2)
WIDE_CDF = WIDE.cdf
SHIFTED = partial(norm.cdf, loc=1)
FAMILIES = {"normal": norm, "wide": WIDE}


@pytest.mark.parametrize(
    "cdf",
    [
        lambda x: norm.cdf(x),
        lambda x: stats.expon.cdf(x),
        lambda x: scipy.stats.t(3).cdf(x),
        lambda x: WIDE.cdf(x),
        lambda x: WIDE_CDF(x),
        lambda x: SHIFTED(x),
        lambda x: FAMILIES["normal"].cdf(x) * FAMILIES["wide"].cdf(x),
        lambda x: ndtr(x),
        norm.cdf,
    ],
)
def test_a_distribution_of_scipys_is_packed(cdf):
    assert load_code(pack(cdf, secret=False))(0.3) == cdf(0.3)
