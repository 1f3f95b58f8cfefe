"""The pairs to list, and what each has in common."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grader.gradebook.types import Outline
from grader.similarity.features import located_substance
from grader.similarity.page import Match, Side
from grader.similarity.scoring import Similarities, chance_level
from grader.similarity.terms import Spot
from grader.similarity.wording import PHRASE, WORD
from grader.similarity.work import ComparedAnswer, Work

LEAST_SCORE = 1
LEAST_WEIGHT = 5  # tenths; a problem below it is not shown
FEWEST_LISTED = 100


@dataclass
class SimilarPair:
    a: int
    b: int
    score: float


def rank(works: list[Work], scores: Similarities) -> tuple[list[SimilarPair], float]:
    """Most alike first, and the score that chance reaches. Below it, about a pair for each student is kept."""
    present = np.array([not work.term for work in works], bool)
    numbers: dict[object, int] = {}
    teams = np.array(
        [numbers.setdefault((w.term, w.team) if w.team else at, at) for at, w in enumerate(works)]
    )
    wanted = np.triu(present[:, None] & (teams[:, None] != teams), 1)  # the present term comes first
    chance = round(chance_level(int(wanted.sum())), 1)
    rounded = scores.pairs.astype(float).round(1)
    first, second = np.nonzero(wanted & (rounded >= LEAST_SCORE))
    found = rounded[first, second]
    kept = max(FEWEST_LISTED, int(present.sum()), int((found >= chance).sum()))
    order = np.argsort(-found, kind="stable")[:kept]
    return [SimilarPair(int(first[at]), int(second[at]), float(found[at])) for at in order], chance


def shared_problems(pair: SimilarPair, scores: Similarities) -> list[str]:
    """The weightiest first."""
    weights = {name: int(likeness.weight[pair.a, pair.b]) for name, likeness in scores.problems.items()}
    return sorted(
        (name for name in weights if weights[name] >= LEAST_WEIGHT), key=lambda name: -weights[name]
    )


def same_wrong_output(a: Work, b: Work, problem: str) -> bool:
    first, second = (work.answers[problem].wrong for work in (a, b))
    return bool(first and second and first.digest == second.digest)


def matches_of(
    pair: SimilarPair, outline: Outline, works: list[Work], scores: Similarities
) -> Iterator[Match]:
    questions = {question["name"]: question["question"] for question in outline["questions"]}
    for name in shared_problems(pair, scores):
        likeness = scores.problems[name]
        a, b = works[pair.a].answers[name], works[pair.b].answers[name]
        first, second = (located_substance(answer, name, questions.get(name, "")) for answer in (a, b))
        shared = {piece for piece, _ in first} & {piece for piece, _ in second}
        percent = int(likeness.percent[pair.a, pair.b])
        as_near = np.maximum(likeness.percent[pair.a], likeness.percent[pair.b]) >= percent
        as_near[[pair.a, pair.b]] = False
        match = Match(name, _side(a, first, shared), _side(b, second, shared), percent)
        match.as_near, match.others = int(as_near.sum()), likeness.answered - 2
        if a.wrong and same_wrong_output(works[pair.a], works[pair.b], name):
            outputs = (work.answers[name].wrong for work in works if name in work.answers)
            match.same_output = sum(wrong.digest == a.wrong.digest for wrong in outputs if wrong) - 2
            match.output, match.foreseen = a.wrong.example, a.wrong.foreseen
        yield match


def _side(answer: ComparedAnswer, pieces: list[tuple[int, Spot]], shared: set[int]) -> Side:
    if answer.code:
        held, common = (
            Counter(spot for _, spot in pieces),
            Counter(s for piece, s in pieces if piece in shared),
        )
        return Side(answer.code, {spot for spot in common if 2 * common[spot] >= held[spot]}, [])
    marked = {at + step for piece, (_, at) in pieces if piece in shared for step in range(PHRASE)}
    starts = [0, *(word.start() for word in WORD.finditer(answer.prose)), len(answer.prose)]
    words = [
        (answer.prose[start:end], at in marked) for at, (start, end) in enumerate(zip(starts, starts[1:]), -1)
    ]
    return Side([], set(), words)
