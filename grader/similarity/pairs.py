"""Ranks the pairs of submissions, and finds what the two of a pair have in common."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from grader.gradebook.types import Outline
from grader.similarity.features import main_pieces
from grader.similarity.page import Match, Side
from grader.similarity.scoring import Similarities, chance_level
from grader.similarity.submissions import ComparedAnswer, Submission
from grader.similarity.terms import Piece
from grader.similarity.tokens import PHRASE_WORDS, WORD

MIN_SCORE = 1
MIN_WEIGHT = 5  # in tenths of a score; a problem below it is not shown
MIN_LISTED = 100


@dataclass
class SimilarPair:
    """Two submissions, by their rows in the matrices."""

    a: int
    b: int
    score: float


def rank(submissions: list[Submission], scores: Similarities) -> tuple[list[SimilarPair], float]:
    """Return the pairs to list, the most alike first, and the score that chance can reach.

    Every pair above that score is listed. Lower ones fill the list up to about a pair for each student.
    """
    present = np.array([not submission.term for submission in submissions], bool)
    teams = _team_numbers(submissions)
    compared = np.triu(present[:, None] & (teams[:, None] != teams), 1)  # The present term's rows come first.
    chance = round(chance_level(scores.pairs, compared), 1)
    rounded = scores.pairs.astype(float).round(1)
    first, second = np.nonzero(compared & (rounded >= MIN_SCORE))
    found = rounded[first, second]
    listed = max(MIN_LISTED, int(present.sum()), int((found >= chance).sum()))
    order = np.argsort(-found, kind="stable")[:listed]
    return [SimilarPair(int(first[at]), int(second[at]), float(found[at])) for at in order], chance


def _team_numbers(submissions: list[Submission]) -> np.ndarray:
    """Return a number for each submission that only its partners share."""
    numbers = np.arange(len(submissions))
    first_rows: dict[tuple[str, str], int] = {}
    for row, submission in enumerate(submissions):
        if submission.team:
            numbers[row] = first_rows.setdefault((submission.term, submission.team), row)
    return numbers


def shared_problems(pair: SimilarPair, scores: Similarities) -> list[str]:
    """Return the problems on which a pair is alike, the weightiest first."""
    weights = {name: int(likeness.weight[pair.a, pair.b]) for name, likeness in scores.problems.items()}
    shared = [name for name, weight in weights.items() if weight >= MIN_WEIGHT]
    return sorted(shared, key=lambda name: -weights[name])


def same_wrong_output(a: Submission, b: Submission, problem: str) -> bool:
    first, second = a.answers[problem].wrong, b.answers[problem].wrong
    return bool(first and second and first.digest == second.digest)


def matches_of(
    pair: SimilarPair, outline: Outline, submissions: list[Submission], scores: Similarities
) -> list[Match]:
    """Return a pair's alike answers, with the best evidence first: the same wrong output, and then weight."""
    questions = {question["name"]: question["question"] for question in outline["questions"]}
    matches = [
        _match(pair, name, questions.get(name, ""), submissions, scores)
        for name in shared_problems(pair, scores)
    ]
    return sorted(matches, key=lambda match: not match.output)


def _match(
    pair: SimilarPair, problem: str, question: str, submissions: list[Submission], scores: Similarities
) -> Match:
    """Describe what a pair's answers to one problem share, and how many other students come as near."""
    likeness = scores.problems[problem]
    a, b = submissions[pair.a].answers[problem], submissions[pair.b].answers[problem]
    pieces_a, pieces_b = main_pieces(a, problem, question), main_pieces(b, problem, question)
    shared = {piece for piece, _ in pieces_a} & {piece for piece, _ in pieces_b}
    percent = int(likeness.percent[pair.a, pair.b])
    as_near = np.maximum(likeness.percent[pair.a], likeness.percent[pair.b]) >= percent
    as_near[[pair.a, pair.b]] = False
    match = Match(
        problem=problem,
        a=_side(a, pieces_a, shared),
        b=_side(b, pieces_b, shared),
        percent=percent,
        others=likeness.answered - 2,
        as_near=int(as_near.sum()),
    )
    if a.wrong and same_wrong_output(submissions[pair.a], submissions[pair.b], problem):
        answered = [other for other in submissions if problem in other.answers]
        match.same_output = (
            sum(same_wrong_output(submissions[pair.a], other, problem) for other in answered) - 2
        )
        match.output, match.foreseen = a.wrong.example, a.wrong.foreseen
    return match


def _side(answer: ComparedAnswer, pieces: list[Piece], shared: set[int]) -> Side:
    """Return an answer with its shared parts marked. A line is marked if half of its pieces are shared."""
    shared_spots = Counter(spot for piece, spot in pieces if piece in shared)
    if not answer.code:
        return Side([], set(), _marked_words(answer.prose, [index for _, index in shared_spots]))
    all_spots = Counter(spot for _, spot in pieces)
    marked = {spot for spot, count in shared_spots.items() if 2 * count >= all_spots[spot]}
    return Side(answer.code, marked, [])


def _marked_words(prose: str, phrase_starts: list[int]) -> list[tuple[str, bool]]:
    marked = {first + step for first in phrase_starts for step in range(PHRASE_WORDS)}
    # Each word takes the text up to the next word. Whatever comes before the first word has the index -1.
    starts = [0, *(word.start() for word in WORD.finditer(prose)), len(prose)]
    texts = [prose[start:end] for start, end in zip(starts, starts[1:])]
    return [(text, index in marked) for index, text in enumerate(texts, -1)]
