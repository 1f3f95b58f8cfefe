"""Ranks the pairs of submissions, finds what the two of a pair have in common, and draws that on similar.html."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from markupsafe import Markup

from grader.core.result import Excerpt, describe_cell
from grader.reports.listing import code_line
from grader.similarity.features import PHRASE_WORDS, WORD, ComparedAnswer, main_pieces
from grader.similarity.scoring import (
    Similarities,
    blocks_of_rows,
    chance_level,
    crowd_scores,
    group_rows,
    inflation,
)
from grader.similarity.submissions import Submission
from grader.similarity.terms import Piece, Spot

MAX_LINES = 120  # of one answer with its helpers


MIN_SCORE = 1
MIN_WEIGHT = 5  # in tenths of a score; a problem below it is not shown
MIN_LISTED = 100


@dataclass
class Side:
    """One student's answer: either code or words."""

    code: list[Excerpt]
    marked: set[Spot]  # the lines of code that the other student has too
    words: list[tuple[str, bool]]  # each word of a written answer, and whether the other has it too


@dataclass
class Match:
    """Two answers to one problem that are alike."""

    problem: str
    a: Side
    b: Side
    percent: int
    others: int  # how many other students answered this problem
    as_near: int  # how many of those are as near to either of the two
    output: str = ""  # a wrong output that both give
    same_output: int = 0  # how many others give it
    foreseen: bool = False


@dataclass
class SimilarPair:
    """Two submissions, by their rows."""

    scores: Similarities
    a: int
    b: int
    score: float
    weights: list[int]  # of each problem, in tenths of a score

    @property
    def submissions(self) -> tuple[Submission, Submission]:
        return self.scores.submissions[self.a], self.scores.submissions[self.b]

    @cached_property
    def problems(self) -> list[str]:
        """The problems on which the two are alike, the weightiest first."""
        weights = dict(zip(self.scores.problems, self.weights))
        return sorted(
            (name for name in weights if weights[name] >= MIN_WEIGHT), key=lambda name: -weights[name]
        )

    @cached_property
    def wrong_outputs(self) -> list[str]:
        """The problems on which the two give the same wrong output."""
        return [name for name in self.problems if _same_wrong_output(*self.submissions, name)]

    @cached_property
    def matches(self) -> list[Match]:
        """The alike answers, with the best evidence first: the same wrong output, and then weight."""
        return sorted((_match(self, name) for name in self.problems), key=lambda match: not match.output)


def _same_wrong_output(a: Submission, b: Submission, problem: str) -> bool:
    """Say whether two submissions both give a wrong output on a problem, and the same one."""
    first, second = a.answers[problem].wrong, b.answers[problem].wrong
    return bool(first and second and first.digest == second.digest)


def rank(scores: Similarities) -> tuple[list[SimilarPair], float]:
    """Return the pairs to list, the most alike first, and the score that chance can reach.

    Every pair above that score is listed. Lower ones fill the list up to about a pair for each student.
    """
    size = len(scores.submissions)
    present = np.array([not one.term for one in scores.submissions], bool)  # These rows come first.
    teams, _ = group_rows([one.team and f"{one.term}/{one.team}" for one in scores.submissions], size)
    crowd, best_matches = np.zeros(size), np.zeros(size)
    # Until the level of chance is known, many more pairs are kept than will be listed. So each is a compact record.
    kept = np.zeros(
        0, [("a", "i4"), ("b", "i4"), ("score", "f8"), ("weights", "u1", (len(scores.problems),))]
    )
    room, count, chance = max(MIN_LISTED, int(present.sum())), 0, round(chance_level(0), 1)
    for rows in blocks_of_rows(size):
        totals, weights = scores.totals(rows)
        crowd[rows] = crowd_scores(totals)
        # Each row is paired with the rows before it, whose crowds are known by now.
        compared = (np.arange(size) < rows[:, None]) & present & (teams[rows, None] != teams)
        totals = np.where(compared, totals - np.add.outer(crowd[rows], crowd) / 2, 0)
        best_matches = np.maximum(best_matches, totals.max(axis=0))
        best_matches[rows] = np.maximum(best_matches[rows], totals.max(axis=1))
        count += int(compared.sum())
        # The level of chance can only rise from here, so no pair that will stand out is dropped.
        chance, rounded = round(inflation(best_matches) * chance_level(count), 1), totals.round(1)
        at, a = np.nonzero(rounded >= _lowest_listed(rounded, room, chance))
        found = np.zeros(len(a), kept.dtype)
        found["a"], found["b"] = a, rows[at]
        found["score"], found["weights"] = rounded[at, a], weights[:, at, a].T
        kept = _first(np.concatenate([kept, found]), room, chance)
    return [
        SimilarPair(scores, a, b, score, list(map(int, weights))) for a, b, score, weights in kept.tolist()
    ], chance


def _lowest_listed(scores: np.ndarray, many: int, level: float) -> float:
    """Return the least score that is among this many highest, or else reaches `level`."""
    high = scores[scores >= MIN_SCORE]
    if len(high) <= many:
        return MIN_SCORE
    return min(level, float(np.partition(high, -many)[-many]))


def _first(pairs: np.ndarray, many: int, level: float) -> np.ndarray:
    """Return this many pairs, the most alike first, and any further ones that reach `level`."""
    pairs = pairs[np.lexsort((pairs["b"], pairs["a"], -pairs["score"]))]
    return pairs[: max(many, int((pairs["score"] >= level).sum()))]


def _match(pair: SimilarPair, problem: str) -> Match:
    """Describe what a pair's answers to one problem share, and how many other students come as near."""
    likeness = pair.scores.problems[problem]
    a, b = (submission.answers[problem] for submission in pair.submissions)
    pieces_a, pieces_b = (
        main_pieces(a, problem, likeness.question),
        main_pieces(b, problem, likeness.question),
    )
    shared = {piece for piece, _ in pieces_a} & {piece for piece, _ in pieces_b}
    percents = (100 * likeness.main.cosines(np.array([pair.a, pair.b]), len(likeness.lengths))).round()
    percent = int(percents[0, pair.b])
    as_near = percents.max(axis=0) >= percent
    as_near[[pair.a, pair.b]] = False
    match = Match(
        problem=problem,
        a=_side(a, pieces_a, shared),
        b=_side(b, pieces_b, shared),
        percent=percent,
        others=likeness.answered - 2,
        as_near=int(as_near.sum()),
    )
    if a.wrong and problem in pair.wrong_outputs:
        answered = [other for other in pair.scores.submissions if problem in other.answers]
        match.same_output = (
            sum(_same_wrong_output(pair.submissions[0], other, problem) for other in answered) - 2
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
    """Cut prose into words with what follows them, each with whether it is in one of the shared phrases."""
    marked = {first + step for first in phrase_starts for step in range(PHRASE_WORDS)}
    # Each word takes the text up to the next word. Whatever comes before the first word has the index -1.
    starts = [0, *(word.start() for word in WORD.finditer(prose)), len(prose)]
    texts = [prose[start:end] for start, end in zip(starts, starts[1:])]
    return [(text, index in marked) for index, text in enumerate(texts, -1)]


def draw_side(side: Side) -> Markup:
    """Return one student's answer as HTML, with the shared parts marked."""
    return _show_code(side) if side.code else _show_words(side)


def _show_words(side: Side) -> Markup:
    """Return a written answer as HTML, with its shared words highlighted."""
    parts: list[str] = []
    for is_marked, run in groupby(side.words, lambda word: word[1]):
        text = "".join(word for word, _ in run)
        parts.append(Markup("<mark>{}</mark>").format(text) if is_marked else text)
    return Markup('<p class="words" dir="auto">{}</p>').format(Markup().join(parts))


def _show_code(side: Side) -> Markup:
    """Return an answer's code as HTML, with its shared lines marked. It is cut short at MAX_LINES."""
    parts, room, last_cell = [], MAX_LINES, ""
    for index, excerpt in enumerate(side.code):
        rows = _rows(excerpt, {line for marked_index, line in side.marked if marked_index == index})
        if rows and room > 0:
            if describe_cell(excerpt) != last_cell:
                last_cell = describe_cell(excerpt)
                parts.append(Markup('<div class="where">{}</div>').format(last_cell))
            parts.append(Markup("<pre>{}</pre>").format(Markup().join(rows[:room])))
        room -= len(rows)
    if room < 0:
        parts.append(Markup('<div class="where">… {:,} more lines</div>').format(-room))
    return Markup('<div class="listing">{}</div>').format(Markup().join(parts))


def _rows(excerpt: Excerpt, marked: set[int]) -> list[Markup]:
    """Return an element for each line that is not blank."""
    lines = enumerate(excerpt["text"].split("\n"))
    return [
        Markup(code_line(line, excerpt["line"] + index, index in marked))
        for index, line in lines
        if line.strip()
    ]
