"""Draws similar.html, which shows staff the similar submissions side by side."""

from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from grader.core.result import Excerpt, describe_cell
from grader.core.terminal import printable
from grader.gradebook.types import Outline
from grader.reports.listing import code_line
from grader.reports.rendering import template
from grader.similarity.submissions import Submission
from grader.similarity.terms import Spot

MAX_LINES = 120  # of one answer with its helpers
OPEN_MATCHES = 3  # besides those with the same wrong output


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
