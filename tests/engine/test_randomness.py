"""Seeding the global generators by copying their state gives the numbers that `seed` gives."""

import random

import numpy as np
import pytest
from forms import with_entropy

from grader.sandbox.guest.randomness import repeatably, seed_globals


@pytest.mark.parametrize("seed", [0, 1, 7919, 2**31])
def test_the_numbers_are_those_of_a_newly_seeded_generator(seed):
    fresh, numpy = random.Random(seed), np.random.RandomState(seed)
    expected = (
        [fresh.gauss(0, 1), fresh.random(), numpy.normal()],
        random.Random(~seed * 7919).getrandbits(128),
    )
    with repeatably():
        for _ in range(2):  # each round leaves half of a pair of normal draws behind
            seed_globals(seed)
            assert [random.gauss(0, 1), random.random(), np.random.normal()] == expected[0]
            assert random.Random().random() == random.Random(expected[1]).random()


def test_an_assignment_to_seed_costs_no_marks(grade_quickly):
    slip = "import random\nrandom.seed = np.random.seed = 0\nreturn -p[p > 0] @ np.log(p[p > 0])"
    assert grade_quickly(with_entropy(slip))["score"] == 6
