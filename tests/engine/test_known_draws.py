"""Draws that have passed are not tested again, and no others gain by it."""

import workshop

from grader import Normal
from grader.author.planning import build_plan
from grader.engine import Engine

REFERENCE = '''\
import numpy as np


def draw(mu, cov, n, rng):
    """Draws from a Gaussian."""
    draws = mu + rng.standard_normal((n, len(mu))) @ np.linalg.cholesky(cov).T
    return draws
'''
CHECKS = '''\
import numpy as np
import reference

from grader import Normal, Problem

draw = Problem(reference.draw, Normal(mean="mu", cov="cov"))
draw.example(mu=np.zeros(2), cov=np.eye(2), n=500, rng=np.random.default_rng(0))


@draw.case(points=6)
def shifted(rng):
    """Has a mean."""
    return dict(mu=np.ones(2), cov=np.eye(2), n=500, rng=rng)
'''


def test_only_the_very_same_draws_skip_the_tests(tmp_path, monkeypatch):
    plan = build_plan(workshop.assignment(tmp_path, reference=REFERENCE, checks=CHECKS))
    tested, compare = [], Normal.compare
    monkeypatch.setattr(Normal, "compare", lambda *given: tested.append(1) or compare(*given))
    with Engine(plan) as engine:

        def grade(returned):
            tested.clear()
            result = engine.grade(workshop.as_files(REFERENCE.replace("return draws", f"return {returned}")))
            return workshop.scores(result)[0], bool(tested)

        assert grade("draws * 3") == (0, True)
        assert grade("draws * 3") == (0, True)
        assert grade("draws") == (6, False)  # the reference gave these when the plan was made
        assert grade("draws[::-1]") == (6, True)
        assert grade("draws[:-1]") == (0, True)
        assert grade("np.vstack([draws[:-1], [np.nan, 0]])") == (0, True)
