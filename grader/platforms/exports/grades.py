"""Reads a platform's own gradebook file, and writes it again with the scores filled in."""

import csv
import io
import re
from dataclasses import dataclass

from grader.core.parsing import format_number
from grader.core.terminal import one_line
from grader.errors import UsageError
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.cells import EXCUSED, NOT_ASSIGNED, Matches, PlatformCell, match
from grader.platforms.exports.scores import Scores
from grader.platforms.exports.sheets import Sheet, Wanted, number_in
from grader.platforms.roster import gradebook_platforms, people_in, platform_of
from grader.platforms.table import FORMULA_ERROR, Table, value

_NOT_A_SCORE = {"EX": EXCUSED, "EXEMPT": EXCUSED, "EXCUSED": EXCUSED, "N/A": NOT_ASSIGNED}


@dataclass
class GradebookFile:
    """A platform's gradebook, with one assignment's column and each student's row found."""

    platform: GradebookPlatform
    table: Table
    sheet: Sheet
    matches: Matches

    @property
    def title(self) -> str:
        """Return the heading of the assignment's column."""
        return one_line(self.table.header[self.sheet.column])

    @property
    def target(self) -> str:
        """Return the name under which the scores that were sent to this column are remembered."""
        return f"{self.platform.name} {self.sheet.key}"

    def cells(self, sent: dict[str, list[str]]) -> dict[str, PlatformCell]:
        """Return each student's cell. `sent` is what earlier exports remembered, by the platform's id."""
        rows, cells = dict(self.table.rows), {}
        for student, person in self.matches.people.items():
            score = _score_in(rows[person["line"]][self.sheet.column], self.sheet.mark)
            cells[student] = PlatformCell(person, score, sent.get(person["id"], []))
        return cells

    def filled_in(self, scores: dict[str, str]) -> bytes:
        """Return a CSV file with only the rows that get a score. `scores` are by the platform's id."""
        by_line = {
            person["line"]: scores[person["id"]]
            for person in self.matches.people.values()
            if person["id"] in scores
        }
        rows = [self.table.header, *self.sheet.leading]
        for line, row in self.table.rows:
            if line in by_line:
                rows.append(row.copy())
                rows[-1][self.sheet.column] = by_line[line].replace(".", self.sheet.mark)
        text = io.StringIO()
        quoting = csv.QUOTE_ALL if self.table.quoted or self.platform.quotes_all else csv.QUOTE_MINIMAL
        writer = csv.writer(text, delimiter=self.table.separator, quoting=quoting)  # type: ignore[arg-type]
        writer.writerows([row[column] for column in self.sheet.kept] for row in rows)
        return text.getvalue().encode(self.table.encoding)


def destination(name: str) -> GradebookPlatform:
    """Return the platform that `--to` names."""
    known = {platform.name: platform for platform in gradebook_platforms()}
    if name not in known:
        raise UsageError(f"There is no export to {name!r}. Give --to one of {', '.join(sorted(known))}.")
    return known[name]


def read_gradebook(
    table: Table, platform: GradebookPlatform, scores: Scores, column: str | None = None
) -> GradebookFile:
    """Find the students, and the column that is named or else has the assignment's title."""
    found = platform_of(table)
    if found is not platform:
        remedy = f"Use --to {found.name}" if found else f"Give the file from {platform.where_from}"
        raise UsageError(f"{table.path} is not a {platform.title} gradebook file. {remedy}.")
    matches = match(scores, platform, people_in(table))
    return GradebookFile(platform, table, platform.lay_out(table, Wanted(column, scores.titles)), matches)


def scale_factor(scores: Scores, column: str, maximum: float | None, scale: bool | None) -> float:
    """Return what to multiply the scores by. If the column has another maximum, staff must choose."""
    if scale is None and maximum not in (None, scores.max_score):
        raise UsageError(
            f"{column} is out of {maximum:g}, and {scores.name} is out of {scores.max_score:g}."
            " Give --scale to convert the scores, or --no-scale to write them as they are."
        )
    if not scale:
        return 1
    if not maximum:
        raise UsageError(f"{column} does not say what it is out of, so --scale cannot be used.")
    return maximum / scores.max_score


def describe_scaling(scores: Scores, factor: float) -> str:
    """Return a phrase to add to a sentence if the scores were scaled, or else nothing."""
    if factor == 1:
        return ""
    return f", scaled from {scores.max_score:g} to {scores.max_score * factor:g}"


def _score_in(cell: str, mark: str) -> str:
    """Read a cell's score. Words such as Needs Grading are no score, but may have one beside them."""
    text = value(cell)
    if text.upper() in _NOT_A_SCORE:
        return _NOT_A_SCORE[text.upper()]
    if FORMULA_ERROR.fullmatch(text):
        return text
    if figure := re.search(r"-?\d(.*\d)?", text):
        return format_number(number_in(figure[0], mark)) or text
    is_letter_grade = re.fullmatch(r"[A-F][+-]?", text)
    return text if is_letter_grade else ""
