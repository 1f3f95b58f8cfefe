"""Finds the hand-out's cells in a student's notebook, and the written answers where it left room for them.

A cell is found by its label, then by its text, then by what lies around it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from grader.core.result import Answer
from grader.loader.cells import Cell, Output
from grader.loader.written import with_attachments, with_inline_pictures

_OTTER_CHECK = re.compile(r"""\s*(?:#.*\n\s*)*\w+\.check\(\s*["'](?:.*/)?([^"']+?)(?:\.py)?["']\s*\)[\s;]*""")
_ADDED_BY_OTTER = re.compile(r"<!--.*?-->|^_Points:_ .*?$", re.DOTALL | re.MULTILINE)
_ALIKE = 0.6  # the share of their words that two wordings of one cell have in common
_SHARE_OF_A_COPY = 0.3  # of the hand-out's cells, above which a notebook is a copy of it
_MAX_PAIRS = 20_000

NO_CELL = "*This task has no cell of its own, and none was added below it. Look in the notebook.*"
_PLACEHOLDERS = re.compile(
    r"YOUR ANSWER HERE|[_*]?(Type|Write) your answer here, replacing this text\.[_*]?", re.IGNORECASE
)
_OTTERS_CLOSING = re.compile(
    r"## Submission Make sure|--- To double-check your work|(#.* )?\w+\.(export|check_all)\("
)
_OTTERS_END = "<!-- END QUESTION -->"
_MAX_OUTPUT = 4000  # characters


@dataclass
class Given:
    """A cell of the hand-out."""

    label: str
    kind: str
    text: str
    role: str = ""  # "answer", "locked", "tests" or "task"
    name: str = ""  # of the problem that is tested here, or of the written question


def label_of(cell: Cell) -> str:
    """Return nbgrader's id of a cell, or else Jupyter's."""
    try:
        return str(cell.metadata["nbgrader"]["grade_id"])
    except (KeyError, TypeError):
        return str(cell.saved.get("id", ""))


def visible(text: str) -> str:
    """Return a cell's text without the comments and the points that Otter adds."""
    return _ADDED_BY_OTTER.sub("", text).strip()


def gist(text: str) -> str:
    """Return a cell's words, by which it is known whatever its spacing."""
    return " ".join(visible(text).split())


@dataclass
class Matching:
    """Pairs the hand-out's cells with those of one student's notebook."""

    given: list[Given]
    cells: list[Cell]
    labels: list[str]  # of the student's cells
    found: dict[int, int] = field(default_factory=dict)  # the student's cell for each of the hand-out's

    def __post_init__(self) -> None:
        self.labels = list(self._known_labels())
        self._given_gists = [gist(cell.text) for cell in self.given]
        self._gists = [gist(cell.text) for cell in self.cells]
        self._match_in_order([cell.label for cell in self.given], self.labels)
        self._match_in_order(self._given_gists, self._gists)
        self._match_reworded()
        self._match_moved()
        self._match_answers()

    @cached_property
    def share(self) -> float:
        """Return how much of the hand-out is there. Answers can be any text, so they do not count."""
        fixed = [index for index, cell in enumerate(self.given) if cell.role != "answer"]
        return sum(index in self.found for index in fixed) / max(len(fixed), 1)

    @property
    def is_a_copy(self) -> bool:
        return self.share > _SHARE_OF_A_COPY

    @cached_property
    def own_text(self) -> int:
        """Return how many characters the student wrote."""
        return sum(len(line) for cell in self.cells for line in self.new_lines(cell.text))

    def new_lines(self, text: str) -> list[str]:
        """Return the lines that are nowhere in the hand-out."""
        lines = (line.strip() for line in visible(text).split("\n"))
        return [line for line in lines if line and line not in self._given_lines]

    @cached_property
    def test_cells(self) -> set[int]:
        """Return the student's cells that are tests, or copies of them. None of them is run."""
        tests = [index for index, cell in enumerate(self.given) if cell.role == "tests"]
        texts = {self._given_gists[index] for index in tests}
        copies = {at for at, text in enumerate(self._gists) if text in texts}
        return copies | {self.found[index] for index in tests if index in self.found}

    def place(self, index: int) -> int:
        """Return how many of the student's cells come before one of the hand-out's, or before where it was."""
        stop = self.after(index)
        if index not in self.found:
            return max(self.before(index) + 1, stop)
        start, label, text = self.found[index], self.given[index].label, self._given_gists[index]
        copies = (at for at in range(start, stop) if self.labels[at] == label or self._gists[at] == text)
        return max(copies, default=start)

    def before(self, index: int) -> int:
        """Return the student's cell for the nearest of the hand-out's above this one, or -1."""
        return next((self.found[i] for i in reversed(range(index)) if i in self.found), -1)

    def after(self, index: int) -> int:
        """Return the student's cell for the nearest of the hand-out's below this one, or the end."""
        later = (self.found[i] for i in range(index + 1, len(self.given)) if i in self.found)
        return next(later, len(self.cells))

    @cached_property
    def _given_lines(self) -> set[str]:
        return {line.strip() for cell in self.given for line in cell.text.split("\n")}

    def _known_labels(self) -> Iterator[str]:
        """Yield each cell's label if the hand-out has it. Otter's `grader.check("q1")` is the cell of q1's tests."""
        tested = {cell.name: cell.label for cell in self.given if cell.role == "tests"}
        known = {cell.label for cell in self.given}
        for cell, label in zip(self.cells, self.labels):
            check = _OTTER_CHECK.fullmatch(cell.text[:400])
            if check and check[1] in tested:
                yield tested[check[1]]
            else:
                yield label if label in known else ""

    def _gaps(self) -> list[tuple[list[int], list[int]]]:
        """Return what is still unmatched, in the hand-out and in the copy, between each two matched cells."""
        taken, gaps = set(self.found.values()), []
        bounds = [(-1, -1), *sorted(self.found.items()), (len(self.given), len(self.cells))]
        for (first, start), (last, stop) in pairwise(bounds):
            if last - first > 1:
                own = [at for at in range(start + 1, stop) if at not in taken]
                gaps.append((list(range(first + 1, last)), own))
        return gaps

    def _match_in_order(self, wanted: Sequence[str], present: Sequence[str]) -> None:
        """Pair the unmatched cells whose labels, or whose words, are the same and are in the same order."""
        for given, own in self._gaps():
            own = [at for at in own if present[at]]
            matcher = SequenceMatcher(None, [wanted[i] for i in given], [present[at] for at in own], False)
            for first, start, size in matcher.get_matching_blocks():
                self.found.update(zip(given[first : first + size], own[start : start + size]))

    def _match_reworded(self) -> None:
        """Pair the unmatched cells that have nearly the same words."""
        for given, own in self._gaps():
            if len(given) * len(own) > _MAX_PAIRS:
                continue
            words = {at: set(self._gists[at].split()) for at in own if not self.labels[at]}
            for index in given:
                best = self._most_alike(index, words)
                if best is not None:
                    self.found[index] = best
                    words = {at: words[at] for at in words if at > best}

    def _most_alike(self, index: int, words: dict[int, set[str]]) -> int | None:
        """Return which of the student's cells has nearly the words of one of the hand-out's, if any has."""
        cell, wanted = self.given[index], set(self._given_gists[index].split())
        if cell.role == "answer":
            return None
        shares = {
            at: len(wanted & own) / max(len(wanted | own), 1)
            for at, own in words.items()
            if self.cells[at].kind == cell.kind
        }
        return max((at for at in shares if shares[at] >= _ALIKE), key=shares.__getitem__, default=None)

    def _match_moved(self) -> None:
        """Pair the cells that are out of order: any by its label, and a test or a locked cell by its words too."""
        free = sorted(set(range(len(self.cells))) - set(self.found.values()))
        for index, cell in enumerate(self.given):
            if index in self.found:
                continue
            text = self._given_gists[index] if cell.role in ("tests", "locked") else None
            same = (at for at in free if self.labels[at] == cell.label or self._gists[at] == text)
            if (at := next(same, None)) is not None:
                self.found[index] = at
                free.remove(at)

    def _match_answers(self) -> None:
        """Take, for each answer cell that is still unmatched, the next cell of its kind that is not empty."""
        for given, own in self._gaps():
            for index in given:
                cell = self.given[index]
                fits = [at for at in own if self.cells[at].kind == cell.kind and self._gists[at]]
                if cell.role == "answer" and fits:
                    self.found[index] = fits[0]
                    own = [at for at in own if at > fits[0]]


def written_answers(matching: Matching, is_notebook: bool) -> dict[str, Answer]:
    """Return the answer to each written question that has one, by the question's name."""
    rooms: dict[str, list[int]] = {}  # the hand-out's cells for each answer
    for index, given in enumerate(matching.given):
        if given.name and given.role in ("answer", "task"):
            rooms.setdefault(given.name, []).append(index)
    answers = {}
    for name, room in rooms.items():
        pictures: dict[str, str] = {}
        if text := _answer_text(matching, is_notebook, room, pictures):
            answers[name] = with_inline_pictures(text, pictures)
    return answers


def _answer_text(matching: Matching, is_notebook: bool, room: list[int], pictures: dict[str, str]) -> str:
    """Return the Markdown of one written answer, and add its pictures to `pictures`."""
    cells = _answer_cells(matching, room) if is_notebook and matching.share else []
    parts = [_as_markdown(matching.cells[at], pictures) for at in cells]
    text = "\n\n".join(filter(None, parts)) or _typed_into_the_question(matching, room[0])
    if not text and matching.given[room[0]].role == "task" and matching.own_text:
        return NO_CELL
    return text


def _answer_cells(matching: Matching, room: list[int]) -> Iterator[int]:
    """Yield the cells that were left for the answer, and those that the student added beside them."""
    own = [matching.found[index] for index in room if index in matching.found]
    start = _first_cell(matching, room[0], own)
    others = set(matching.found.values()).difference(own) | matching.test_cells
    for at in sorted({*own, *range(start, matching.after(room[-1]))} - others):
        text = matching.cells[at].text
        is_past_the_end = at > min(own, default=start) and _OTTERS_END in text[:40]
        if is_past_the_end or _OTTERS_CLOSING.match(gist(text)):
            return
        if matching.new_lines(_PLACEHOLDERS.sub("", text)):
            yield at


def _first_cell(matching: Matching, first: int, own: list[int]) -> int:
    """Return where an answer starts. A cell that is added above it belongs to it, unless it may be another's."""
    follows_another = first > 0 and matching.given[first - 1].role in ("answer", "tests")
    if own and (follows_another or matching.given[first].role == "task"):
        return own[0]
    return matching.before(first) + 1


def _typed_into_the_question(matching: Matching, first: int) -> str:
    """Return what the student added to the end of the question's own cell."""
    question = first - 1
    if question not in matching.found or matching.given[question].role not in ("", "locked"):
        return ""
    cell = matching.cells[matching.found[question]]
    if cell.kind != "markdown" or not gist(cell.text).startswith(gist(matching.given[question].text)):
        return ""
    return "\n".join(matching.new_lines(cell.text))


def _as_markdown(cell: Cell, pictures: dict[str, str]) -> str:
    """Return a cell of an answer as Markdown, with a code cell's outputs, and add its pictures to `pictures`."""
    if cell.kind == "markdown":
        return with_attachments(_PLACEHOLDERS.sub("", visible(cell.text)).strip(), cell.attachments, pictures)
    parts = [_fenced(cell.text, "python")]
    parts += [_saved_output(output, pictures) for output in cell.outputs]
    return "\n\n".join(filter(None, parts))


def _saved_output(output: Output, pictures: dict[str, str]) -> str:
    """Return an output as the student saved it, since no picture leaves the sandbox."""
    if output.has_picture:
        return with_attachments("![saved output](attachment:output)", {"output": output.data}, pictures)
    text = output.text
    if not text.strip():
        return ""
    return _fenced(text[:_MAX_OUTPUT].encode(errors="replace").decode(), "")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
