"""How much likelier each pair's answers are if they have one source than if they were written apart.

docs/copying.md gives the method. Every matrix has a row and a column for each upload.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grader.gradebook.types import Outline
from grader.similarity.features import Views, views
from grader.similarity.work import Work


class Medium(NamedTuple):
    sharpness: float  # an answer that is half like another is 0.5 ** sharpness of a match
    short: float  # about a third of students would write an answer of this many pieces alike
    telling: float  # this many pieces that no third student has double the odds


CODE = Medium(sharpness=3, short=25, telling=1.5)
PROSE = Medium(sharpness=2, short=6, telling=1)
VIEW_WEIGHTS = (0.85, 0.1, 0.05)
SHARES_COPIED = (0.15, 0.5, 0.9)  # of the problems; the one that fits a pair best is taken
UNSEEN = 12  # imagined classmates, so that a class of three can tell rare from common at all
CROWD = 0.1  # likeness that this share of the class has too is discounted
COLUMNS_AT_ONCE = 2048


@dataclass
class Likeness:
    """One problem's part in the scores. Whole numbers keep a large class small."""

    answered: int
    percent: np.ndarray  # of the two answers' substance that is shared, with rare pieces weighing more
    weight: np.ndarray  # in tenths of a score


@dataclass
class Similarities:
    pairs: np.ndarray
    problems: dict[str, Likeness]


def score_class(outline: Outline, works: list[Work]) -> Similarities:
    size = len(works)
    totals = np.zeros((len(SHARES_COPIED), size, size), np.float32)
    beside = np.zeros((size, size), np.float32)  # what the code does not already say
    questions = {question["name"]: question["question"] for question in outline["questions"]}
    problems, pieces = {}, np.zeros(size)
    for name in (problem["name"] for problem in outline["problems"]):
        answers = {at: work.answers[name] for at, work in enumerate(works) if name in work.answers}
        seen = {
            at: v for at, answer in answers.items() if (v := views(answer, name, questions.get(name, "")))
        }
        pieces[list(seen)] += [len(view.substance) for view in seen.values()]
        alike, odds = np.zeros((size, size), np.float32), np.ones((size, size), np.float32)
        if len(seen) > 1:
            among = np.ix_(list(seen), list(seen))
            alike[among], odds[among] = _compare(list(seen.values()), PROSE if name in questions else CODE)
            for total, share in zip(totals, SHARES_COPIED):
                total += np.log(1 - share + share * odds)
        weight = np.log(np.maximum(odds, 1))
        # A function that computes nothing gives what any other such gives. A variable is only its value.
        outputs = {
            at: answer.wrong
            for at, answer in answers.items()
            if answer.wrong and (at in seen or not answer.code[0]["text"].startswith("def "))
        }
        for members, rarity in _groups(((at, wrong.digest) for at, wrong in outputs.items()), len(answers)):
            among = np.ix_(members, members)
            added = (
                rarity
                * (0.4 if outputs[members[0]].foreseen else 1)
                * (1 - 0.6 * alike[among] ** CODE.sharpness)
            )
            beside[among] += added
            weight[among] += added
        problems[name] = Likeness(len(answers), _whole(alike * 100), _whole(weight * 10))
    # The very same file says more, unless it holds so little that anyone might write it.
    for members, rarity in _groups(enumerate(work.checksum for work in works), size):
        beside[np.ix_(members, members)] += rarity * (1 - math.exp(-pieces[members[0]] / (4 * CODE.short)))
    return Similarities(_above_the_crowd(totals.max(axis=0, initial=0) + beside), problems)


def chance_level(pairs: int) -> float:
    """Odds of n to 1 are met about once in n pairs that were written apart."""
    return math.log(max(pairs, 100))


def _compare(answers: list[Views], medium: Medium) -> tuple[np.ndarray, np.ndarray]:
    """How alike each two are, and the odds of that: their match against each one's match with the class."""
    count = len(answers)
    ordinary = np.exp(-np.array([len(answer.substance) for answer in answers], np.float32) / medium.short)
    odds, weights = np.zeros((count, count), np.float32), 0.0
    for view, (weight, sets) in enumerate(zip(VIEW_WEIGHTS, zip(*answers))):
        if not any(map(len, sets)):
            continue
        overlap, own = _overlap(sets)
        if view == 0:
            alike, peculiar = overlap, 1 + own / medium.telling
        # A view counts only as far as the substance agrees, so a common comment or name is no match.
        match = (overlap if view == 0 else overlap * np.sqrt(alike)) ** medium.sharpness
        np.fill_diagonal(match, 0)
        usual = np.sqrt(
            (match.sum(axis=1) + 0.5 + UNSEEN * ordinary * min(1, UNSEEN / count)) / (count + UNSEEN)
        )
        odds += weight * match / np.outer(usual, usual)
        weights += weight
    # Rarity alone stops at the size of the class, though a long match that nobody else has says more.
    return alike, odds / weights * np.minimum.outer(peculiar, peculiar) ** (alike**medium.sharpness)


def _overlap(sets: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of each two sets, with rare pieces weighing more; and how many rare pieces each holds."""
    count = len(sets)
    rows = np.repeat(np.arange(count), [len(pieces) for pieces in sets])
    _, piece, holders = np.unique(np.concatenate(sets), return_inverse=True, return_counts=True)
    weight = np.log((count + 1) / holders)[piece] + 0.1
    norms = np.sqrt(np.bincount(rows, weight, count).clip(1e-9)).astype(np.float32)
    own = np.bincount(rows, 1 / np.maximum(holders[piece] - 1, 1) ** 2, count).astype(np.float32)
    shared = holders[piece] > 1
    rows, roots, columns = rows[shared], np.sqrt(weight[shared]), (np.cumsum(holders > 1) - 1)[piece[shared]]
    overlap, width = np.zeros((count, count), np.float32), int((holders > 1).sum())
    for start in range(0, width, COLUMNS_AT_ONCE):
        block = np.zeros((count, min(COLUMNS_AT_ONCE, width - start)), np.float32)
        inside = (start <= columns) & (columns < start + COLUMNS_AT_ONCE)
        block[rows[inside], columns[inside] - start] = roots[inside]
        overlap += block @ block.T
    return (overlap / np.outer(norms, norms)).clip(0, 1), own


def _groups(keys: Iterable[tuple[int, str]], among: int) -> Iterator[tuple[list[int], float]]:
    """Those who have the same key, and how rare it is."""
    groups = defaultdict(list)
    for at, key in keys:
        groups[key].append(at)
    for key, members in groups.items():
        if key and len(members) > 1:
            yield members, math.log((among + UNSEEN) / len(members))


def _above_the_crowd(totals: np.ndarray) -> np.ndarray:
    """Answers are not independent: students who follow one lecture agree on many at once."""
    np.fill_diagonal(totals, 0)
    rank = max(5, round(CROWD * len(totals)))
    if rank >= len(totals):
        return totals
    crowd = np.partition(totals, -rank, axis=1)[:, -rank]
    return totals - np.add.outer(crowd, crowd) / 2


def _whole(values: np.ndarray) -> np.ndarray:
    return values.round().clip(0, 255).astype(np.uint8)
