"""The two problems that answer yes or no."""

import numpy as np
import reference
from inputs import distribution, with_entries

from checks.tables import GRADE, JOINT
from grader import Problem

# fmt: off
# Either side of the stated 1e-9, by far more than rounding.
INSIDE, OUTSIDE = 0.8e-9, 1.2e-9

valid = Problem(reference.is_distribution)
valid.example("A sum that is just close enough.", p=np.array([0.2, 0.7, 0.1 - 0.7e-9]))
valid.example("A slightly negative entry.", p=np.array([0.5, 0.5, -1e-12]))
valid.example("A sum just too large.", p=np.array([0.5, 0.5 + 1.3e-9]))
valid.example("A sum well below 1.", p=np.array([0.25, 0.5]))
valid.example("Integers, and zeros.", p=np.array([0, 1, 0]))
valid.example("A negative entry, in a sum of 1.", p=np.array([0.75, 0.75, -0.5]))


def sixty_fourths(rng, size):
    """A positive distribution that sums to exactly 1 in any order."""
    return (1 + rng.multinomial(64 - size, distribution(rng, size))) / 64


@valid.case(points=0.75)
def sums(rng):
    """Distinguishes a sum of 1 from a smaller and a larger one."""
    for scale in 1, 0.75, 1.25:
        yield dict(p=scale * sixty_fourths(rng, 5))


@valid.case(points=0.5)
def negative_entries(rng):
    """Rejects a negative entry, however small."""
    yield dict(p=sixty_fourths(rng, 3))
    yield dict(p=np.concatenate([sixty_fourths(rng, 3), [-0.25, 0.25]]))
    yield dict(p=np.append(sixty_fourths(rng, 4), -1e-15))


@valid.case(points=0.25)
def zeros_and_integers(rng):
    """Handles zeros, and integers."""
    yield dict(p=rng.permutation([0, 0, 0, 1]))
    yield dict(p=np.zeros(rng.integers(2, 6)))


@valid.case(points=0.5)
def nearly_one(rng):
    """Allows the sum to be off by 1e-9, and no more."""
    for error in INSIDE, -INSIDE, OUTSIDE, -OUTSIDE:
        yield dict(p=distribution(rng, 6) * (1 + error))


valid.mistake("exact_sum", answer=lambda p: bool(p.min() >= 0 and p.sum() == 1),
    hint="You reject sums that are within 1e-9 of 1. Floats are rounded, so an exact comparison is too strict.")
valid.mistake("loose_sum", answer=lambda p: bool(p.min() >= 0 and np.isclose(p.sum(), 1)),
    hint="You accept sums that are more than 1e-9 from 1. "
         "If you use np.isclose, note that it also has a relative tolerance of 1e-5.")
ignores_signs = valid.mistake("ignores_signs", answer=lambda p: abs(p.sum() - 1) <= 1e-9,
    hint="You accept negative entries as long as the sum is 1.")
valid.mistake("ignores_sum", answer=lambda p: p.min() >= 0,
    hint="You accept any entries that are not negative, whatever their sum.")
valid.mistake("refuses_zeros", answer=lambda p: p.min() > 0 and ignores_signs(p),
    hint="You reject an entry of 0. An outcome may have probability 0.")
valid.mistake("one_sided_sum", answer=lambda p: p.min() >= 0 and p.sum() - 1 <= 1e-9,
    hint="You accept sums far below 1. The sum must be neither too large nor too small.")
valid.mistake("slightly_negative", answer=lambda p: p.min() >= -1e-9 and ignores_signs(p),
    hint="You accept slightly negative entries. The tolerance of 1e-9 is only for the sum.")


NUDGE = np.outer([1, -0.5, -0.5], [1, -0.5, -0.5])  # It leaves the marginals as they are.
independent = Problem(reference.is_independent)
independent.example("Grades and letters.", joint=JOINT)
independent.example("Just close enough to a product.", joint=np.outer(GRADE, [0.5, 0.3, 0.2]) + 0.7e-9 * NUDGE)
independent.example("Off by 1e-8.", joint=0.25 + 1e-8 * np.array([[1, -1], [-1, 1]]))
independent.example("A row of zeros.", joint=np.array([[0.3, 0.7], [0, 0]]))
independent.example("Only some entries agree.", joint=np.array([[2, 2, 2], [2, 3, 1], [2, 1, 3]]) / 18)
independent.example("One entry is just too low.", joint=1 / 9 - 1.3e-9 * NUDGE)


def nudged(rng, error):
    """A product of marginals with one inner entry off by `error`, and no other by more than half of it."""
    product = np.outer(distribution(rng, 4), distribution(rng, 5))
    return dict(joint=product + error * np.outer([0, -0.5, 1, -0.5], [0, -0.5, 1, -0.5, 0]))


@independent.case(points=1)
def clear_cut(rng):
    """Distinguishes a product of marginals from a table that is far from one."""
    yield dict(joint=np.outer(sixty_fourths(rng, 3), sixty_fourths(rng, 3)))
    yield dict(joint=with_entries(distribution(rng, 3, 3), (1, 2), 2))


@independent.case(points=0.5)
def every_entry(rng):
    """Looks at every entry of a rectangular table, which may hold zeros."""
    yield dict(joint=np.outer(np.append(sixty_fourths(rng, 2), 0), np.append(0, sixty_fourths(rng, 3))))
    yield nudged(rng, 1e-4)


@independent.case(points=0.5)
def nearly_independent(rng):
    """Allows an entry to be off by 1e-9, and no more."""
    for error in INSIDE, -INSIDE, OUTSIDE, -OUTSIDE:
        yield nudged(rng, error)


def differences(joint):
    return joint - np.outer(*reference.marginals(joint))


independent.mistake("too_strict", answer=lambda joint: not differences(joint).any(),
    hint="You reject tables that are within 1e-9 of the product. "
         "Floats are rounded, so an exact comparison is too strict.")
independent.mistake("too_loose", answer=lambda joint: np.allclose(joint, joint - differences(joint)),
    hint="You accept tables that are more than 1e-9 from the product. "
         "If you use np.allclose, note that it also has a relative tolerance of 1e-5.")
independent.mistake("one_entry_suffices", answer=lambda joint: np.abs(differences(joint)).min() <= 1e-9,
    hint="You accept a table in which only some entries equal the product. Look at every one of them.")
independent.mistake("one_sided", answer=lambda joint: differences(joint).max() <= 1e-9,
    hint="You accept an entry that is too far below the product. An entry must be neither too large nor too small.")
