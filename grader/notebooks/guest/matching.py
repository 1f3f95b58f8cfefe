"""Finds the hand-out's cells in a student's notebook: by label, then by text, then by what lies around them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from grader.loader.cells import Cell

_OTTER_CHECK = re.compile(r"""\s*(?:#.*\n\s*)*\w+\.check\(\s*["'](?:.*/)?([^"']+?)(?:\.py)?["']\s*\)[\s;]*""")
_ADDED_BY_OTTER = re.compile(r"<!--.*?-->|^_Points:_ .*?$", re.DOTALL | re.MULTILINE)
_ALIKE = 0.6  # the share of their words that two wordings of one cell have in common
_SHARE_OF_A_COPY = 0.3  # of the hand-out's cells, above which a notebook is a copy of it
_MAX_PAIRS = 20_000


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
        for given, own in self._gaps():
            own = [at for at in own if present[at]]
            matcher = SequenceMatcher(None, [wanted[i] for i in given], [present[at] for at in own], False)
            for first, start, size in matcher.get_matching_blocks():
                self.found.update(zip(given[first : first + size], own[start : start + size]))

    def _match_reworded(self) -> None:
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
