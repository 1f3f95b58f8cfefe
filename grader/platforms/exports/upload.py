"""Reads a platform's own gradebook file, and writes the files to upload to it, each whole or not at all."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from grader.core.files import atomic_write
from grader.core.parsing import format_number
from grader.core.terminal import count, one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, published
from grader.gradebook.database import Store
from grader.gradebook.published import ExcusalSource
from grader.platforms.base import GradebookPlatform
from grader.platforms.download import Download
from grader.platforms.exports.decision import ExportRules, decide_export
from grader.platforms.exports.feedback import pack_feedback
from grader.platforms.exports.scores import (
    EXCUSED,
    NOT_ASSIGNED,
    Matches,
    PlatformCell,
    Scores,
    describe_scaling,
    follow_excusals,
    match,
    scale_factor,
    scores_in,
)
from grader.platforms.exports.sheets import Sheet, Wanted, number_in
from grader.platforms.known import platform_named
from grader.platforms.roster import gradebook_platforms, people_in, platform_of, read_people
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

    def take_excusals(self, book: Gradebook, source: ExcusalSource) -> list[str]:
        """Record whom this file shows as excused. Return lines that name those for whom that is news."""
        excused = {cell.person["id"] for cell in self.cells({}).values() if cell.score == EXCUSED}
        return follow_excusals(book, self.matches, excused, self.platform.title, source)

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


def write_uploads(
    book: Store,
    to: str,
    gradebook: Path | None,
    out: Path | None,
    feedback: Path | None,
    column: str | None,
    include: Collection[str],
    scale: bool | None,
    raw: bool = False,
) -> list[str]:
    """Write the scores to `out` and the feedback to `feedback`, where given. Return the lines to print."""
    platform = _destination(to)
    if feedback:
        _require_takes_feedback(platform, book)
    _require_new_files(book, gradebook, list(filter(None, [out, feedback])))
    lines: list[str] = []
    held: dict[str, str] = {}
    if gradebook and out:
        lines, held = _write_scores(book, gradebook, out, column, scale, ExportRules(platform, include, raw))
    if feedback and isinstance(book, Gradebook):
        try:
            with atomic_write(feedback) as partial, partial.open("wb") as file:
                lines += pack_feedback(book, platform, file, include, held)
        except UsageError as error:
            raise UsageError("\n".join([*lines, str(error)])) from None
        lines.append(f"Upload {feedback} to the assignment in {platform.title}.")
    return lines


def _require_takes_feedback(platform: GradebookPlatform, book: Store) -> None:
    """Raise UsageError if this platform has no way to upload feedback files."""
    if not platform.takes_feedback:
        takers = " and ".join(other.title for other in gradebook_platforms() if other.takes_feedback)
        raise UsageError(f"--feedback is for {takers}. Send the pages in {book.folder / 'feedback'}.")


def _require_new_files(book: Store, gradebook: Path | None, targets: list[Path]) -> None:
    """Refuse to write over the gradebook, a download or the platform's own file."""
    needed = [book.path, book.folder / "grades.csv", *map(Path, book.downloads()), gradebook]
    for target in targets:
        if target.is_dir() or any(path and path.resolve() == target.resolve() for path in needed):
            raise UsageError(f"{target} would be overwritten, and is needed. Give the name of a new file.")
        if target.suffix.lower() == ".xlsx":
            raise UsageError(f"Platforms import CSV files, not workbooks. Give {target.with_suffix('.csv')}.")
        needed.append(target)


def _write_scores(
    book: Store, gradebook: Path, out: Path, column: str | None, scale: bool | None, rules: ExportRules
) -> tuple[list[str], dict[str, str]]:
    """Write the platform's file of scores to `out`, and record in the gradebook what was sent and excused.

    Return the lines to print and, by student, why their feedback must wait. Raise UsageError if no score may be
    sent.
    """
    scores = scores_in(book)
    file = _read_gradebook(read_people(gradebook), rules.platform, scores, column)
    factor = scale_factor(scores, f"{file.title} in {gradebook}", file.sheet.maximum, scale)
    cells = file.cells(published.exported(book, file.target))
    excusals = []
    if isinstance(book, Gradebook) and rules.platform.takes_excusals:
        excusals = file.take_excusals(book, "current")
    if excusals:
        scores = scores_in(book)

    decision = decide_export(scores, cells, rules._replace(factor=factor, maximum=file.sheet.maximum))
    decision.note_matches(file.matches, f"in {gradebook.name}")
    notes = excusals + decision.lines()
    if not decision.scores:
        heading = "There is no score to export. See --include in `grader export --help`."
        raise UsageError("\n".join([heading, *notes]))
    published.note_exported(book, file.target, decision.sent)
    with atomic_write(out) as partial:
        partial.write_bytes(file.filled_in(decision.scores))
    published.note_given(book, decision.given)
    filled = f"Filled in {count(len(decision.scores), 'score')} under {file.title}"
    lines = [
        f"{filled}{describe_scaling(scores, factor)}.",
        *notes,
        f"Import {out} into {rules.platform.title}.",
    ]
    return lines, decision.no_feedback


def take_roster_excusals(book: Gradebook, roster: Table | None) -> list[str]:
    """Excuse those whom a roster shows as excused, if it is a platform's gradebook. Return lines that name them."""
    platform = platform_of(roster) if roster else None
    if not roster or not platform or not platform.takes_excusals:
        return []
    try:
        file = _read_gradebook(roster, platform, scores_in(book))
    except UsageError:
        # No column has the assignment's title. An export with --column will find the excusals.
        return []
    return file.take_excusals(book, "roster")


def take_download_excusals(book: Gradebook, download: Download | None) -> list[str]:
    """Excuse those whom a download lists as excused. Return lines that name them."""
    if not download or not download.enrolment:
        return []
    platform = platform_named(platform_named(download.platform).ids_from)
    matches = match(scores_in(book), platform, download.enrolment.people)
    return follow_excusals(book, matches, download.enrolment.excused, platform.title, "pull")


def _destination(name: str) -> GradebookPlatform:
    """Return the platform that `--to` names."""
    known = {platform.name: platform for platform in gradebook_platforms()}
    if name not in known:
        raise UsageError(f"There is no export to {name!r}. Give --to one of {', '.join(sorted(known))}.")
    return known[name]


def _read_gradebook(
    table: Table, platform: GradebookPlatform, scores: Scores, column: str | None = None
) -> GradebookFile:
    """Find the students, and the column that is named or else has the assignment's title."""
    found = platform_of(table)
    if found is not platform:
        remedy = f"Use --to {found.name}" if found else f"Give the file from {platform.where_from}"
        raise UsageError(f"{table.path} is not a {platform.title} gradebook file. {remedy}.")
    matches = match(scores, platform, people_in(table))
    return GradebookFile(platform, table, platform.lay_out(table, Wanted(column, scores.titles)), matches)


def _score_in(cell: str, mark: str) -> str:
    """Return a cell's score as text: a number, a letter grade, EXCUSED, NOT_ASSIGNED, a formula's error or "".

    Words such as Needs Grading are no score, but may have one beside them.
    """
    text = value(cell)
    if text.upper() in _NOT_A_SCORE:
        return _NOT_A_SCORE[text.upper()]
    if FORMULA_ERROR.fullmatch(text):
        return text
    if figure := re.search(r"-?\d(.*\d)?", text):
        return format_number(number_in(figure[0], mark)) or text
    is_letter_grade = re.fullmatch(r"[A-F][+-]?", text)
    return text if is_letter_grade else ""
