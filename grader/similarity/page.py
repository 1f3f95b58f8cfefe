"""Similar submissions side by side, for staff."""

from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from grader.core.result import Excerpt, describe_cell
from grader.core.terminal import printable
from grader.gradebook.types import Outline
from grader.reports.rendering import MAX_WIDTH, template

MAX_LINES = 120  # of one answer with its helpers


@dataclass
class ShownStudent:
    student: str
    name: str
    term: str  # empty for the present one
    partners: list[str]


@dataclass
class Side:
    code: list[Excerpt]
    marked: set[tuple[int, int]]  # an excerpt's index and a line of it, from 0
    words: list[tuple[str, bool]]  # of a written answer, and whether each is marked


@dataclass
class Match:
    problem: str
    a: Side
    b: Side
    percent: int
    others: int = 0  # who answered this problem
    as_near: int = 0  # of those, to either of the two
    output: str = ""  # a wrong one that both give
    same_output: int = 0  # how many others give it
    foreseen: bool = False


@dataclass
class PairRow:
    a: ShownStudent
    b: ShownStudent
    score: float
    same_file: bool
    matches: list[Match]


def similar_page(
    outline: Outline, entries: list[PairRow], compared: str, listed: int, chance: float, left_out: list[str]
) -> str:
    page = template("similar.html", __package__).render(
        outline=outline,
        titles={problem["name"]: problem["title"] for problem in outline["problems"]},
        entries=entries,
        above=sum(entry.score >= chance for entry in entries),
        compared=compared,
        listed=listed,
        chance=chance,
        left_out=left_out,
        show=_show,
    )
    return printable(page)  # a mark that reorders a line would show other code than was graded


def _show(side: Side) -> Markup:
    if not side.code:
        runs = (
            (marked, "".join(w for w, _ in run)) for marked, run in groupby(side.words, lambda word: word[1])
        )
        text = Markup().join(Markup("<mark>{}</mark>").format(run) if marked else run for marked, run in runs)
        return Markup('<p class="words" dir="auto">{}</p>').format(text)
    parts, room, last = [], MAX_LINES, ""
    for index, excerpt in enumerate(side.code):
        lines = [(at, line) for at, line in enumerate(excerpt["text"].split("\n")) if line.strip()]
        rows = [
            Markup("<{0} data-n={1}>{2}</{0}>").format(
                "mark" if (index, at) in side.marked else "span",
                excerpt["line"] + at,
                line[:MAX_WIDTH] + " …" * (len(line) > MAX_WIDTH),
            )
            for at, line in lines[: max(room, 0)]
        ]
        room -= len(lines)
        if rows and last != (last := describe_cell(excerpt)):
            parts.append(Markup('<div class="where">{}</div>').format(last))
        parts += [Markup("<pre>{}</pre>").format(Markup().join(rows))] if rows else []
    if room < 0:
        parts.append(Markup('<div class="where">… {:,} more lines</div>').format(-room))
    return Markup('<div class="listing">{}</div>').format(Markup().join(parts))
