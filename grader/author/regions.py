"""Finds the regions between markers such as `# BEGIN SOLUTION` and `# END SOLUTION`, and blanks those of Python code."""

import ast
import re
from typing import NamedTuple

from grader.errors import LocatedError
from grader.loader.statements import first_line

# A comment that its author probably meant as a marker. Handing out its line could give a solution away.
_LIKE_A_MARKER = re.compile(r"#[#=\s]*((?i:(BEGIN|END)[ _-]*SOLUTION)|SOLUTION( NO PROMPT)?\s*$)")
# What may stand for a part of an expression: a value, some items of a list, or some items of a dict.
_BLANK_VALUES = ("...", "...,", "...: ...,")


class Markers(NamedTuple):
    """The words that open and close a region, and the patterns that find them in a line."""

    begin: str
    end: str
    begins: re.Pattern[str]
    ends: re.Pattern[str]
    may_end_alone: bool = False  # nbgrader passes over an end that nothing began


def comment_markers(word: str, flags: int = 0) -> Markers:
    """Return the markers `# BEGIN word` and `# END word`, with any number of `#`."""
    begins = re.compile(rf"^\s*#[#=\s]*BEGIN\s*{word}\b", flags)
    ends = re.compile(rf"#[#=\s]*END\s*{word}\b", flags)
    return Markers(f"BEGIN {word}", f"END {word}", begins, ends)


SOLUTION = comment_markers("SOLUTION")


class Region(NamedTuple):
    """The lines of a region's two markers, counted from 1."""

    first: int
    last: int

    def holds(self, line: int) -> bool:
        return self.first <= line <= self.last


def find_regions(lines: list[str], where: str, markers: Markers = SOLUTION) -> list[Region]:
    """Return the regions in order. Raise LocatedError, naming `where` and the line, if the markers do not pair up."""
    regions, begun = [], 0
    for number, line in enumerate(lines, 1):
        if markers.begins.search(line):
            if begun:
                break
            begun = number
        elif markers.ends.search(line):
            if begun:
                regions.append(Region(begun, number))
            elif not markers.may_end_alone:
                cause = f"this {markers.end} has no {markers.begin} on a line of its own above it"
                raise LocatedError(f"{where}, line {number}: {cause}.")
            begun = 0
    if begun:
        raise LocatedError(f"{where}, line {begun}: this {markers.begin} has no {markers.end}.")
    return regions


class SolutionRegions:
    """The solution regions of one Python file. `where` names the file in errors."""

    def __init__(self, lines: list[str], where: str) -> None:
        self._lines, self._where = lines, where
        self.regions = find_regions(lines, where)

    def covers(self, node: ast.stmt) -> bool:
        """Return whether a statement starts inside a region, so that none of it is given."""
        return any(region.holds(node.lineno) for region in self.regions)

    def inside(self, node: ast.stmt) -> list[Region]:
        """Return the regions of a statement that is partly given."""
        if self.covers(node):
            return []
        last = node.end_lineno or node.lineno
        return [region for region in self.regions if first_line(node) < region.first < last]

    def code(self, region: Region) -> list[str]:
        """Return the lines of a region that are neither blank nor comments."""
        lines = self._lines[region.first - 1 : region.last]
        return [line for line in lines if line.strip()[:1] not in ("", "#")]

    def blanked(self, node: ast.stmt, name: str) -> str:
        """Return a partly given statement as students get it, with a placeholder between each pair of markers."""
        return self._blanked(first_line(node), node.end_lineno or node.lineno, self.inside(node), name)

    def whole_file(self, name: str) -> str:
        """Return the file as students get it, with a placeholder in each region."""
        return self._blanked(1, len(self._lines), self.regions, name).rstrip()

    def _blanked(self, first: int, last: int, regions: list[Region], name: str) -> str:
        lines: list[str] = []
        for region in regions:
            lines += self._given_lines(first, region.first - 1)
            lines += self._blank(region, name)
            first = region.last + 1
        lines += self._given_lines(first, last)
        return "\n".join(line.rstrip().expandtabs(4) for line in lines)

    def _given_lines(self, first: int, last: int) -> list[str]:
        """Return lines that students get. Raise LocatedError if one seems to be meant as a marker."""
        lines = self._lines[first - 1 : last]
        for number, line in enumerate(lines, first):
            if _LIKE_A_MARKER.search(line):
                advice = "write `# BEGIN SOLUTION` and `# END SOLUTION`, in capitals, on lines of their own"
                raise LocatedError(f"{self._where}, line {number}: students would get this line: {advice}.")
        return lines

    def _blank(self, region: Region, name: str) -> list[str]:
        """Return the markers around the first placeholder with which the file still compiles."""
        above, below = self._lines[: region.first - 1], self._lines[region.last :]
        model = [*self.code(region), self._lines[region.first - 1]][0]
        indent = model.removesuffix(model.lstrip())
        for placeholder in (unwritten(name), *_BLANK_VALUES):
            lines = [indent + text for text in (f"# {SOLUTION.begin}", placeholder, f"# {SOLUTION.end}")]
            if _compiles([*above, *lines, *below]):
                return lines
        cause = "the code is not Python without this region: put whole statements between the markers"
        raise LocatedError(f"{self._where}, line {region.first}: {cause}.")


def unwritten(name: str) -> str:
    """Return the statement that stands for the code that students must write."""
    return f'raise NotImplementedError("{name} is not written yet")'


def _compiles(lines: list[str]) -> bool:
    try:
        compile("\n".join(lines), "<hand-out>", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True
