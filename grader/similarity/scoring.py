"""Scores each pair of submissions: how much likelier their answers are if they have one source than if not.

A score is a logarithm of odds. A submission is known by its row, which is its index in the class. Every matrix has
the rows that were asked for and a column for each submission, so memory grows only as the class does.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from grader.gradebook.types import Outline
from grader.similarity.features import NO_FEATURES, ComparedAnswer, Features, WrongOutput, features_of
from grader.similarity.submissions import Submission


class Medium(NamedTuple):
    """The constants that differ between code and prose."""

    sharpness: int  # An answer that is half like another counts as 0.5 ** sharpness of a match.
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
ROWS_AT_ONCE = 256
# Pieces that more than this share of the class have are compared as a matrix, and the others one by one.
COMMON_SHARE = 1 / 32

CLASSES_PER_FALSE_ALARM = 100
MIN_CLASS_TO_CALIBRATE = 6
CALIBRATION_QUANTILE = 1 / 3  # It is low, so that copies do not move it unless most of the class copies.


class Similarities:
    """The evidence, for any pair of submissions, that one was copied from the other."""

    def __init__(self, outline: Outline, submissions: list[Submission]) -> None:
        self.submissions = submissions
        questions = {question["name"]: question["question"] for question in outline["questions"]}
        names = [problem["name"] for problem in outline["problems"]]
        self.problems = {name: ProblemScores(submissions, name, questions.get(name)) for name in names}
        # An identical file is more evidence, unless it holds so little that anyone might write it.
        self._files, rarity = group_rows([one.checksum for one in submissions], len(submissions))
        pieces = sum((problem.lengths for problem in self.problems.values()), np.zeros(len(submissions)))
        self._file_evidence = rarity * (1 - np.exp(-pieces[self._files] / (4 * CODE.short)))

    def totals(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores of some rows, and a matrix for each problem with its weight, in tenths of a score."""
        shape = len(rows), len(self.submissions)
        by_share = np.zeros((len(SHARES_COPIED), *shape), np.float32)
        weights = np.zeros((len(self.problems), *shape), np.uint8)
        totals = (self._files[rows, None] == self._files) * self._file_evidence[rows, None]
        for problem, weight in zip(self.problems.values(), weights):
            odds, outputs = problem.evidence(rows)
            for total, share in zip(by_share, SHARES_COPIED):
                total += np.log(1 - share + share * odds)
            totals += outputs
            weight[:] = (10 * (np.log(np.maximum(odds, 1)) + outputs)).round().clip(0, 255)
        totals += by_share.max(axis=0, initial=0)
        totals[np.arange(len(rows)), rows] = 0
        return totals, weights


class ProblemScores:
    """Compares the class's answers to one problem. `question` is the text of a written one, and None for code."""

    def __init__(self, submissions: list[Submission], name: str, question: str | None) -> None:
        self.question, self._medium = question or "", CODE if question is None else PROSE
        answers = [submission.answers.get(name) for submission in submissions]
        found = [features_of(answer, name, self.question) if answer else None for answer in answers]
        features = [one or NO_FEATURES for one in found]
        self.answered = sum(answer is not None for answer in answers)
        self.lengths = np.array([len(one.main) for one in features], np.float32)
        count = int(np.count_nonzero(self.lengths))
        self.main = Overlap([one.main for one in features], count)
        self._tokens = [Overlap(sets, count) for sets in list(zip(*features))[1:] if any(map(len, sets))]
        self._usual = self._usual_matches(max(count, 1))
        wrong = [_telling_output(answer, one) for answer, one in zip(answers, found)]
        self._outputs, rarity = group_rows([one.digest if one else "" for one in wrong], self.answered)
        is_foreseen = np.array([bool(one and one.foreseen) for one in wrong], bool)[self._outputs]
        self._output_evidence = np.where(is_foreseen, FORESEEN_WEIGHT * rarity, rarity)

    def _matches(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        """Return, for each kind of feature, how far these rows match each of the first `size` answers."""
        alike = self.main.cosines(rows, size)
        # Tokens count only as far as the main pieces agree, so a common comment or name is no match.
        kinds = [alike, *(tokens.cosines(rows, size) * np.sqrt(alike) for tokens in self._tokens)]
        # Multiplying is many times as fast as numpy's power.
        return [reduce(np.multiply, [kind] * self._medium.sharpness) for kind in kinds]

    def _usual_matches(self, count: int) -> np.ndarray:
        """Return, for each kind of feature, how well each answer matches the class, imagined classmates included."""
        sums = np.zeros((1 + len(self._tokens), len(self.lengths)), np.float32)
        for rows in blocks_of_rows(len(self.lengths)):
            # A match is symmetric, so each is worked out once and added to both of its answers.
            for total, match in zip(sums, self._matches(rows, rows[-1] + 1)):
                total[rows] += match.sum(axis=1)
                total[: rows[0]] += match[:, : rows[0]].sum(axis=0)
        ordinary = np.exp(-self.lengths / self._medium.short)
        imagined = IMAGINED_CLASSMATES * ordinary * min(1, IMAGINED_CLASSMATES / count)
        return np.sqrt((sums + 0.5 + imagined) / (count + IMAGINED_CLASSMATES))

    def evidence(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the odds that two answers have one source, and what the same wrong output adds to their score."""
        matches = self._matches(rows, len(self.lengths))
        odds = np.zeros_like(matches[0])
        for weight, match, usual in zip(FEATURE_WEIGHTS, matches, self._usual):
            odds += weight / sum(FEATURE_WEIGHTS[: len(matches)]) * match / np.outer(usual[rows], usual)
        # Rarity alone stops at the size of the class, but a long match that nobody else has says more.
        peculiar = np.log1p(self.main.rare_pieces / self._medium.telling)
        odds *= np.exp(np.minimum.outer(peculiar[rows], peculiar) * matches[0])
        is_missing = self.lengths == 0  # Such an answer says nothing either way.
        odds[is_missing[rows]] = odds[:, is_missing] = 1
        outputs = (self._outputs[rows, None] == self._outputs) * self._output_evidence[rows, None]
        return odds, outputs * (1 - SAME_CODE_DISCOUNT * matches[0])


class Overlap:
    """One kind of feature of all the answers to a problem. `count` is how many answers there are."""

    def __init__(self, sets: Sequence[np.ndarray], count: int) -> None:
        rows = np.repeat(np.arange(len(sets)), [len(pieces) for pieces in sets])
        everyones = np.concatenate([NO_FEATURES.main, *sets])
        _, piece, holders = np.unique(everyones, return_inverse=True, return_counts=True)
        weights = np.log((count + 1) / holders) + 0.1  # A rare piece weighs more.
        rarity = 1 / np.maximum(holders - 1, 1) ** 2
        self.rare_pieces = np.bincount(rows, rarity[piece], len(sets)).astype(np.float32)
        self._norms = np.sqrt(np.bincount(rows, weights[piece], len(sets)).clip(1e-9)).astype(np.float32)
        self._weights = weights.astype(np.float32)
        is_common = holders > max(1, COMMON_SHARE * len(sets))
        common, holds = is_common[piece], np.zeros((len(sets), is_common.sum()), bool)
        holds[rows[common], np.cumsum(is_common)[piece[common]] - 1] = True
        self._holds, self._common_weights = np.packbits(holds, axis=1), self._weights[is_common]
        # The rest are listed with their holders, piece by piece. A piece that nobody shares adds to no product.
        rest = np.flatnonzero(~common & (holders[piece] > 1))
        rest = rest[np.argsort(piece[rest])]
        self._rows, self._pieces = rows[rest].astype(np.int32), piece[rest].astype(np.int32)

    def cosines(self, rows: np.ndarray, size: int) -> np.ndarray:
        """Return the weighted share of pieces that these rows have in common with each other one below `size`."""
        holds = np.unpackbits(self._holds[:size], axis=1, count=len(self._common_weights)).astype(np.float32)
        products = (holds[rows] * self._common_weights) @ holds.T
        products += self._rare_products(rows)[:, :size]
        products[np.arange(len(rows)), rows] = 0
        return (products / np.outer(self._norms[rows], self._norms[:size])).clip(0, 1)

    def _rare_products(self, rows: np.ndarray) -> np.ndarray:
        """Return the weight of the uncommon pieces that each of these rows shares with each row. `rows` is sorted."""
        size, own = len(self._norms), np.flatnonzero(np.isin(self._rows, rows))
        pieces = self._pieces[own]
        first = np.searchsorted(self._pieces, pieces)
        many = np.searchsorted(self._pieces, pieces, "right") - first
        # Each piece of these rows is repeated for each of its holders.
        others = self._rows[np.repeat(first - (np.cumsum(many) - many), many) + np.arange(many.sum())]
        cells = np.repeat(np.searchsorted(rows, self._rows[own]) * size, many) + others
        products = np.zeros(len(rows) * size, np.float32)
        np.add.at(products, cells, np.repeat(self._weights[pieces], many))
        return products.reshape(len(rows), size)


def blocks_of_rows(size: int) -> Iterator[np.ndarray]:
    for start in range(0, size, ROWS_AT_ONCE):
        yield np.arange(start, min(start + ROWS_AT_ONCE, size))


def group_rows(keys: Sequence[str], class_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return for each row the first row with its key, and how rare that key is. An empty key is shared by nobody."""
    first_rows: dict[str, int] = {}
    groups = np.array([first_rows.setdefault(key, row) if key else row for row, key in enumerate(keys)], int)
    rarity = np.log((class_size + IMAGINED_CLASSMATES) / np.bincount(groups)[groups])
    return groups, rarity.astype(np.float32)


def _telling_output(answer: ComparedAnswer | None, features: Features | None) -> WrongOutput | None:
    """Return an answer's wrong output, or None if it has none or is a function with nothing to compare."""
    # A function that computes nothing gives what any other such function gives. A variable is only its value.
    if answer and answer.wrong and (features or not answer.code[0]["text"].startswith("def ")):
        return answer.wrong
    return None


def crowd_scores(totals: np.ndarray) -> np.ndarray:
    """Return the score that each row has with many others, as those who follow one lecture do."""
    rank = max(MIN_CROWD, round(CROWD_SHARE * totals.shape[1]))
    if rank >= totals.shape[1]:
        return np.zeros(len(totals))
    return np.partition(totals, -rank, axis=1)[:, -rank]


def chance_level(pairs: int) -> float:
    """Return a score that this many pairs who worked apart seldom reach, if their answers are independent."""
    return math.log(CLASSES_PER_FALSE_ALARM * max(1, pairs))


def inflation(best_matches: np.ndarray) -> float:
    """Return how many times too large the scores of ordinary students are, given each one's highest.

    One choice of method decides several answers, so its evidence is counted several times. With independent
    answers, about a third of n students would have no match that scores above log(n).
    """
    if len(best_matches) < MIN_CLASS_TO_CALIBRATE:
        return 1.0
    return max(1.0, float(np.quantile(best_matches, CALIBRATION_QUANTILE)) / math.log(len(best_matches)))
