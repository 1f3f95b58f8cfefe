"""`grader term`: bring a term's gradebooks, totals and reports up to date."""

from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from grader.core.errors import UsageError
from grader.core.parsing import format_number as number
from grader.core.terminal import count, who
from grader.gradebook import Gradebook, term
from grader.gradebook.schema import BACKUPS, FILE_NAME
from grader.gradebook.totals import TermColumn, Total, row_of_total, total_of
from grader.gradebook.types import Outline
from grader.grading import outputs
from grader.grading.summary import grouped, section
from grader.grading.term import TOTALS
from grader.grading.term.folders import Graded, graded_in, is_graded, read_folders
from grader.grading.term.joining import TermClass
from grader.grading.term.policy import PolicySource, read_policy
from grader.grading.term.settling import settle
from grader.reports.term import notes_on, term_page

LAST_COLUMNS = ["slip_days_left", "total", "status", "lowest", "notes", "other_ids"]  # new ones go at the end


class TermOutcome(NamedTuple):
    folder: Path
    source: PolicySource
    columns: list[TermColumn]
    totals: list[Total]
    moved: list[str]
    notes: list[str]  # on the whole term

    def lines(self) -> list[str]:
        states = Counter(total.state for total in self.totals)
        tally = ", ".join(f"{many:,} {state}" for state, many in sorted(states.items(), key=lambda s: -s[1]))
        names = ", ".join(column.name for column in self.columns)
        named = [(who(total.member.student, total.member.name), total) for total in self.totals]
        doubts = grouped(
            (name, flag.text) for name, t in named for flag in t.flags if flag.kind != "counts_zero"
        )
        stopped = grouped(
            (name, f"missed the last {total.missed}") for name, total in named if total.missed > 1
        )
        return [
            f"{count(len(self.columns), 'assignment')}: {names}.",
            f"{count(len(self.totals), 'student')}: {tally}.",
            *([] if self.source.note else [self.source.summary()]),
            *self.notes,
            *section("Scores that moved", self.moved, len(self.moved)),
            *section("To look at", doubts, page="term.html"),
            *section("Stopped handing in", stopped, page="term.html"),
            "",
            f"Wrote term.csv. Open {self.folder / 'term.html'}",
        ]


def total_term(folder: Path, course: Path | None = None) -> TermOutcome:
    if is_graded(folder):
        raise UsageError(f"{folder} is one assignment's folder. Give the folder that holds them all.")
    if not graded_in(folder):
        raise UsageError(
            f"{folder} holds no graded folder. Grade each assignment with --out {folder / 'NAME'}."
        )
    with FileLock(folder / ".term.lock"):
        source = read_policy(folder.resolve(), course, _last_policy(folder))
        folders = read_folders(folder)
        columns, notes = _columns(folders, source)
        students = TermClass(folders, source)
        for text, hours in source.policy.accommodations.items():
            member = students.find(text, "accommodations")
            if member.extra_hours:
                raise source.error("accommodations", f"{member.student} is given twice, once as {text!r}.")
            member.extra_hours = hours
        moved = settle(folders, students.members, source.policy)
        now = datetime.now(timezone.utc)
        totals = [total_of(member, columns, source.policy.drop_lowest, now) for member in students.members]
        result = TermOutcome(folder, source, columns, totals, moved, notes)
        _store(result)
        _write(result)
    return result


def _last_policy(folder: Path) -> dict | None:
    if not is_graded(folder / TOTALS):
        return None
    with _open_totals(folder) as book:
        return book.metadata("course")


def _open_totals(folder: Path) -> Gradebook:
    """Beside its backups, an empty one is a lost one, and with it the memory of what was exported."""
    (folder / TOTALS).mkdir(exist_ok=True)
    return Gradebook(folder / TOTALS, create=not (folder / TOTALS / BACKUPS).exists())


def _columns(folders: list[Graded], source: PolicySource) -> tuple[list[TermColumn], list[str]]:
    names = [graded.name for graded in folders]
    if taken := set(names) & {"student", "name", *LAST_COLUMNS}:
        raise UsageError(f"An assignment is called {min(taken)}, as a column of term.csv is. Rename it.")
    weights, notes = source.weights(names), [source.note] if source.note else []
    if weights and (unweighted := [name for name in names if name not in weights]):
        notes.append(f"Given a weight of 1, since {source.path.name} gives none: {', '.join(unweighted)}.")
    if to_come := [name for name in weights if name not in names]:
        notes.append(f"Not graded in this folder, so in no total: {', '.join(to_come)}.")
    undated = [graded.name for graded in folders if not graded.outline["policy"]]
    if undated and (source.policy.slip_days or source.policy.accommodations):
        notes.append(f"With no late policy, so nothing is late there: {', '.join(undated)}.")
    # One whose first run failed before it had a plan may be out of nothing.
    return [
        TermColumn(
            one.name, one.path.name, one.outline, weights.get(one.name, 1) * bool(one.outline["max_score"])
        )
        for one in folders
    ], notes


def _store(result: TermOutcome) -> None:
    source = result.source
    outline = Outline(
        assignment="term", title=source.policy.title, max_score=100, problems=[], questions=[], policy=None
    )
    with _open_totals(result.folder) as book, book.transaction():
        book.set_metadata("outline", outline)
        book.set_metadata("course", source.stored(result.folder.resolve()))
        # An export refuses to overwrite the files that a gradebook was made from.
        needed = [source.path, result.folder / "term.csv", *result.folder.glob(f"*/{FILE_NAME}")]
        book.set_downloads({str(path.resolve()): {} for path in needed})
        term.store_totals(book, [row_of_total(total) for total in result.totals])


def _write(result: TermOutcome) -> None:
    header = ["student", "name", *(outputs.cell(column.name) for column in result.columns), *LAST_COLUMNS]
    outputs.write_file(result.folder / "term.csv", outputs.as_csv(header, map(_cells, result.totals)))
    policy = result.source.policy
    page = term_page(
        policy.title, result.columns, result.totals, policy.slip_days, policy.drop_lowest, result.notes
    )
    outputs.write_file(result.folder / "term.html", page)


def _cells(total: Total) -> list[str]:
    member = total.member
    return [
        outputs.cell(member.student),
        outputs.cell(member.name),
        *(number(cell.score) for cell in total.cells),
        str(member.slip_days_left),
        number(total.percent),
        total.state,
        outputs.cell("; ".join(total.lowest)),
        outputs.cell(" ".join(notes_on(total))),
        outputs.cell("; ".join(member.ids)),
    ]
