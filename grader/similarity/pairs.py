"""Ranks the pairs of submissions, finds what the two of a pair have in common, and draws that on similar.html."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from markupsafe import Markup

from grader.core.result import Excerpt, describe_cell
from grader.core.terminal import printable
from grader.gradebook.types import Outline
from grader.reports.listing import code_line
from grader.reports.rendering import template
from grader.similarity.features import PHRASE_WORDS, WORD, ComparedAnswer, main_pieces
from grader.similarity.scoring import Similarities, chance_level
from grader.similarity.submissions import Submission
from grader.similarity.terms import Piece, Spot

MAX_LINES = 120  # of one answer with its helpers
OPEN_MATCHES = 3  # besides those with the same wrong output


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
class ShownPair:
    a: Submission
    b: Submission
    score: float
    matches: list[Match]  # the best evidence first

    @property
    def same_file(self) -> bool:
        return bool(self.a.checksum) and self.a.checksum == self.b.checksum

    @property
    def wrong_outputs(self) -> int:
        return sum(bool(match.output) for match in self.matches)


def similar_page(
    outline: Outline, pairs: list[ShownPair], compared: str, listed: int, chance: float, left_out: list[str]
) -> str:
    page = template("similar.html", __package__).render(
        outline=outline,
        titles={problem["name"]: problem["title"] for problem in outline["problems"]},
        pairs=pairs,
        above=sum(pair.score >= chance for pair in pairs),
        compared=compared,
        listed=listed,
        chance=chance,
        left_out=left_out,
        open_matches=OPEN_MATCHES,
        show=_show,
    )
    return printable(page)  # A character that reorders a line would show other code than was graded.


def _show(side: Side) -> Markup:
    return _show_code(side) if side.code else _show_words(side)


def _show_words(side: Side) -> Markup:
    parts: list[str] = []
    for is_marked, run in groupby(side.words, lambda word: word[1]):
        text = "".join(word for word, _ in run)
        parts.append(Markup("<mark>{}</mark>").format(text) if is_marked else text)
    return Markup('<p class="words" dir="auto">{}</p>').format(Markup().join(parts))


def _show_code(side: Side) -> Markup:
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
