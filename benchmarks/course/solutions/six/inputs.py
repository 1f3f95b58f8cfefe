"""The arguments of the twelve calls. The seeds are fixed, so that every grader gets the same numbers."""

import os
from typing import Any

import numpy as np

FULL = {"rows": 2000, "width": 256, "length": 20_000, "vocabulary": 200}
SMALL = {"rows": 50, "width": 8, "length": 200, "vocabulary": 10}
DRAWS = 5000


def arguments(seed: int, rows: int, width: int, length: int, vocabulary: int) -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(seed)
    mu, mixing = rng.normal(size=width), rng.normal(size=(width, 2 * width))
    cov = mixing @ mixing.T / width
    X = rng.multivariate_normal(mu, cov, rows, method="cholesky")
    p, q = rng.dirichlet(np.ones(vocabulary), size=2)
    ids = rng.choice(vocabulary, length, p=p)
    return {
        "fit_gaussian": {"X": X},
        "log_density": {"X": X, "mu": mu, "cov": cov},
        "fit_unigram": {"ids": ids, "size": vocabulary},
        "fit_bigram": {"ids": ids, "size": vocabulary},
        "kl_discrete": {"p": p, "q": q},
        "sample_gaussian": {"mu": mu, "cov": cov, "n": DRAWS},
    }


PUBLIC = arguments(1, **(SMALL if os.environ.get("SIX_PUBLIC") == "small" else FULL))
HIDDEN = arguments(2, **FULL)
