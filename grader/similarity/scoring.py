"""Scores each pair of submissions: how much likelier their answers are if they have one source than if not.

A score is a logarithm of odds. Every matrix has a row and a column for each submission.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grader.gradebook.types import Outline
from grader.similarity.features import ComparedAnswer, Features, features_of
from grader.similarity.submissions import Submission


class Medium(NamedTuple):
    """The constants that differ between code and prose."""

    sharpness: float  # An answer that is half like another counts as 0.5 ** sharpness of a match.
    short: float  # About a third of students would write an answer of this many pieces in the same way.
    telling: float  # This many pieces that no third student has double the odds.


CODE = Medium(sharpness=3, short=25, telling=1.5)
PROSE = Medium(sharpness=2, short=6, telling=1)
FEATURE_WEIGHTS = (0.85, 0.1, 0.05)  # in the order of `Features`
SHARES_COPIED = (0.15, 0.5, 0.9)  # of the problems; the one that fits a pair best is taken
IMAGINED_CLASSMATES = 12  # Without them, a class of three could not tell rare from common.
FORESEEN_WEIGHT = 0.4  # of a wrong output that comes from a declared mistake
SAME_CODE_DISCOUNT = 0.6  # The same code gives the same output, which is then less news.
CROWD_SHARE, MIN_CROWD = 0.1, 5  # Likeness that this many of the class have too is subtracted.
COLUMNS_AT_ONCE = 2048

CLASSES_PER_FALSE_ALARM = 100
MIN_CLASS_TO_CALIBRATE = 6
CALIBRATION_QUANTILE = 1 / 3  # It is low, so that copies do not move it unless most of the class copies.


@dataclass
class Likeness:
    """One problem's part in the scores. The matrices hold bytes, so that a large class fits in memory."""

    answered: int
    percent: np.ndarray  # of the two answers' main pieces that are shared, with rare pieces weighing more
    weight: np.ndarray  # in tenths of a score


class Similarities:
    """The evidence, for every pair of submissions, that one was copied from the other."""

    def __init__(self, outline: Outline, submissions: list[Submission]) -> None:
        size = len(submissions)
        self.submissions = submissions
        self.questions = {question["name"]: question["question"] for question in outline["questions"]}
        self.problems: dict[str, Likeness] = {}
        self._piece_counts = np.zeros(size)
        by_share = np.zeros((len(SHARES_COPIED), size, size), np.float32)
        other_evidence = np.zeros((size, size), np.float32)  # from wrong outputs and identical files
        for problem in outline["problems"]:
            self._add_problem(problem["name"], by_share, other_evidence)
        # An identical file is more evidence, unless it holds so little that anyone might write it.
        for rows, rarity in _groups({row: one.checksum for row, one in enumerate(submissions)}, size):
            ordinary = math.exp(-self._piece_counts[rows[0]] / (4 * CODE.short))
            other_evidence[np.ix_(rows, rows)] += rarity * (1 - ordinary)
        self.pairs = _subtract_crowd(by_share.max(axis=0, initial=0) + other_evidence)

    def _add_problem(self, name: str, by_share: np.ndarray, other_evidence: np.ndarray) -> None:
        """Compare the answers to one problem, and add their evidence to the totals."""
        answers = {row: one.answers[name] for row, one in enumerate(self.submissions) if name in one.answers}
        found = {
            row: features_of(answer, name, self.questions.get(name, "")) for row, answer in answers.items()
        }
        features = {row: one for row, one in found.items() if one}
        self._piece_counts[list(features)] += [len(one.main) for one in features.values()]
        # A missing answer is like no other, at even odds.
        alike, odds = np.zeros(other_evidence.shape, np.float32), np.ones(other_evidence.shape, np.float32)
        if len(features) > 1:
            among, medium = np.ix_(list(features), list(features)), PROSE if name in self.questions else CODE
            alike[among], odds[among] = _compare(list(features.values()), medium)
        for total, share in zip(by_share, SHARES_COPIED):
            total += np.log(1 - share + share * odds)
        outputs = _wrong_output_evidence(answers, features, alike)
        other_evidence += outputs
        weight = np.log(np.maximum(odds, 1)) + outputs
        self.problems[name] = Likeness(len(answers), _as_bytes(alike * 100), _as_bytes(weight * 10))


def chance_level(scores: np.ndarray, compared: np.ndarray) -> float:
    """Return a score that pairs who worked apart seldom reach in this class. `compared` marks each pair once.

    If answers were independent, odds of n to 1 would be met once in n such pairs. They are not: one choice of
    method decides several answers, so its evidence is counted several times.
    """
    level = math.log(CLASSES_PER_FALSE_ALARM * max(1, int(compared.sum())))
    if len(scores) < MIN_CLASS_TO_CALIBRATE:
        return level
    # With independent answers, about a third of n students would have no match that scores above log(n).
    best_matches = np.where(compared | compared.T, scores, 0).max(axis=1)
    inflation = float(np.quantile(best_matches, CALIBRATION_QUANTILE)) / math.log(len(scores))
    return max(1.0, inflation) * level


def _compare(answers: list[Features], medium: Medium) -> tuple[np.ndarray, np.ndarray]:
    """Return how alike each two answers are, and the odds: their match against each one's match with the class."""
    main, *token_sets = zip(*answers)
    alike, rare_pieces = _overlap(main)
    lengths = np.array([len(pieces) for pieces in main], np.float32)
    ordinary = np.exp(-lengths / medium.short)
    odds, total_weight = FEATURE_WEIGHTS[0] * _odds(alike**medium.sharpness, ordinary), FEATURE_WEIGHTS[0]
    for weight, sets in zip(FEATURE_WEIGHTS[1:], token_sets):
        if any(map(len, sets)):
            # Tokens count only as far as the main pieces agree, so a common comment or name is no match.
            match = (_overlap(sets)[0] * np.sqrt(alike)) ** medium.sharpness
            odds += weight * _odds(match, ordinary)
            total_weight += weight
    # Rarity alone stops at the size of the class, but a long match that nobody else has says more.
    peculiar = 1 + rare_pieces / medium.telling
    return alike, odds / total_weight * np.minimum.outer(peculiar, peculiar) ** (alike**medium.sharpness)


def _odds(match: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Divide each match by how well the two answers match the class, imagined classmates included."""
    count = len(match)
    np.fill_diagonal(match, 0)
    imagined = IMAGINED_CLASSMATES * ordinary * min(1, IMAGINED_CLASSMATES / count)
    usual = np.sqrt((match.sum(axis=1) + 0.5 + imagined) / (count + IMAGINED_CLASSMATES))
    return match / np.outer(usual, usual)


def _overlap(sets: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the cosine of each two sets, with rare pieces weighing more, and how many rare pieces each has."""
    count = len(sets)
    rows = np.repeat(np.arange(count), [len(pieces) for pieces in sets])
    _, piece, holders = np.unique(np.concatenate(sets), return_inverse=True, return_counts=True)
    weight = np.log((count + 1) / holders)[piece] + 0.1
    norms = np.sqrt(np.bincount(rows, weight, count).clip(1e-9)).astype(np.float32)
    rare_pieces = np.bincount(rows, 1 / np.maximum(holders[piece] - 1, 1) ** 2, count).astype(np.float32)

    # Only a piece that two sets share needs a column. The columns are multiplied in blocks, to bound memory.
    shared = holders[piece] > 1
    rows, roots = rows[shared], np.sqrt(weight[shared])
    columns, width = (np.cumsum(holders > 1) - 1)[piece[shared]], int((holders > 1).sum())
    products = np.zeros((count, count), np.float32)
    for start in range(0, width, COLUMNS_AT_ONCE):
        block = np.zeros((count, min(COLUMNS_AT_ONCE, width - start)), np.float32)
        inside = (start <= columns) & (columns < start + COLUMNS_AT_ONCE)
        block[rows[inside], columns[inside] - start] = roots[inside]
        products += block @ block.T
    return (products / np.outer(norms, norms)).clip(0, 1), rare_pieces


def _wrong_output_evidence(
    answers: dict[int, ComparedAnswer], features: dict[int, Features], alike: np.ndarray
) -> np.ndarray:
    """Return what it adds to each pair's score that they give the same wrong output."""
    # A function that computes nothing gives what any other such function gives. A variable is only its value.
    outputs = {
        row: answer.wrong
        for row, answer in answers.items()
        if answer.wrong and (row in features or not answer.code[0]["text"].startswith("def "))
    }
    evidence = np.zeros_like(alike)
    for rows, rarity in _groups({row: wrong.digest for row, wrong in outputs.items()}, len(answers)):
        among = np.ix_(rows, rows)
        evidence[among] = rarity * (1 - SAME_CODE_DISCOUNT * alike[among] ** CODE.sharpness)
        if outputs[rows[0]].foreseen:
            evidence[among] *= FORESEEN_WEIGHT
    return evidence


def _groups(keys: dict[int, str], class_size: int) -> Iterator[tuple[list[int], float]]:
    """Yield the rows that share a key, and how rare that key is."""
    groups = defaultdict(list)
    for row, key in keys.items():
        groups[key].append(row)
    for key, rows in groups.items():
        if key and len(rows) > 1:
            yield rows, math.log((class_size + IMAGINED_CLASSMATES) / len(rows))


def _subtract_crowd(totals: np.ndarray) -> np.ndarray:
    """Subtract the score that each student has with many others, as those who follow one lecture do."""
    np.fill_diagonal(totals, 0)
    rank = max(MIN_CROWD, round(CROWD_SHARE * len(totals)))
    if rank >= len(totals):
        return totals
    crowd = np.partition(totals, -rank, axis=1)[:, -rank]
    return totals - np.add.outer(crowd, crowd) / 2


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return values.round().clip(0, 255).astype(np.uint8)
