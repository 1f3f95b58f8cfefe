"""Brings a term's gradebooks, totals and reports up to date, for `grader term`."""

from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from grader.core.parsing import format_number as number
from grader.core.terminal import count, who
from grader.errors import UsageError
from grader.gradebook import backups
from grader.grading import outputs
from grader.grading.summary import grouped, section
from grader.term.folders import Graded, folder_of, graded_in, read_folders, require_term
from grader.term.joining import TermClass
from grader.term.page import notes_on, term_page
from grader.term.policy import PolicySource, read_policy
from grader.term.settling import settle
from grader.term.store import TermStore
from grader.term.totals import TermColumn, TermStudent, Total, row_of_total, total_of

LAST_COLUMNS = ["slip_days_left", "total", "status", "lowest", "notes", "other_ids"]  # new ones go at the end


class TermOutcome(NamedTuple):
    folder: Path
    source: PolicySource
    columns: list[TermColumn]
    totals: list[Total]
    moved: list[str]
    notes: list[str]  # on the whole term
    expires: datetime | None  # when somebody's hidden results come out, which may free slip days

    def moved_lines(self) -> list[str]:
        """Return what another command prints of the scores that this run moved."""
        return section("Scores that the term moved", self.moved, len(self.moved))

    def lines(self) -> list[str]:
        """Return what `grader term` prints."""
        states = Counter(total.state for total in self.totals)
        tally = ", ".join(f"{many:,} {state}" for state, many in states.most_common())
        names = ", ".join(column.name for column in self.columns)
        return [
            f"{count(len(self.columns), 'assignment')}: {names}.",
            f"{count(len(self.totals), 'student')}: {tally}.",
            self.source.note or self.source.summary(),
            *(note for note in self.notes if note != self.source.note),
            *section("Scores that moved", self.moved, len(self.moved)),
            *_concerns(self.totals),
            "",
            f"Wrote term.csv. Open {self.folder / 'term.html'}",
        ]


def _concerns(totals: list[Total]) -> list[str]:
    """List the flags that need a person, and the students who have stopped handing in."""
    doubts, stopped = [], []
    for total in totals:
        name = who(total.member.student, total.member.name)
        doubts += [(name, flag.text) for flag in total.flags if flag.kind != "counts_zero"]
        if total.missed > 1:
            stopped.append((name, f"missed the last {total.missed}"))
    return [
        *section("To look at", grouped(doubts), page="term.html"),
        *section("Stopped handing in", grouped(stopped), page="term.html"),
    ]


def total_term(folder: Path, course: Path | None = None, back_up: bool = False) -> TermOutcome:
    """Spend slip days, store the totals, and write term.csv and term.html."""
    require_term(folder)
    if not graded_in(folder):
        raise UsageError(
            f"{folder} holds no graded folder. Grade each assignment with --out {folder / 'NAME'}."
        )
    with FileLock(folder / ".term.lock"), TermStore(folder, create=True) as store:
        source = read_policy(folder.resolve(), course, store.metadata("policy"))
        on_site = store.assignments()
        for name in on_site:
            folder_of(folder, name)  # Without it, the totals and the slip days would change in silence.
        folders = read_folders(folder)
        weights = source.weights([graded.name for graded in folders])
        columns = _columns(folders, weights)
        students = TermClass(folders, source, store.name_matches())
        members, moved, hold_ends = _members(students, source, store.late_joiners()), [], []
        # Every run starts from the whole allowance, so it repairs whatever an earlier one left.
        for graded in folders:
            lines, holds = settle(graded, members, source.policy, on_site)
            moved += lines
            hold_ends += [hold.until for hold in holds]
        now = datetime.now(timezone.utc)
        totals = [total_of(member, columns, source.policy.drop_lowest, now) for member in members]
        with store.transaction():
            if store.set_metadata("policy", source.stored(folder.resolve())):
                store.note_change()
            store.store_name_matches(students.name_matches())
            store.store_totals([row_of_total(total) for total in totals])
        notes = _notes(columns, weights, source)
        result = TermOutcome(folder, source, columns, totals, moved, notes, min(hold_ends, default=None))
        _write(result)
        if back_up:
            backups.back_up(store)
    return result


def _members(students: TermClass, source: PolicySource, late_joiners: dict[str, str]) -> list[TermStudent]:
    """Return the term's students, each with all their slip days, their accommodation and when they joined."""
    for text, hours in source.policy.accommodations.items():
        member = students.find(text, "accommodations")
        if member.extra_hours:
            raise source.error("accommodations", f"{member.student} is given twice, once as {text!r}.")
        member.extra_hours = hours
    for member in students.members:
        member.slip_days_left = source.policy.slip_days
        for key in (member.student, *member.ids):
            if time := late_joiners.get(key):
                member.joined = datetime.fromisoformat(time)
    return students.members


def _columns(folders: list[Graded], weights: dict[str, float]) -> list[TermColumn]:
    """Return a column for each assignment. Its weight is 1 unless given, and 0 if it has no points.

    Raise UsageError if one has the name of another column of term.csv.
    """
    columns = []
    for graded in folders:
        if graded.name in ("student", "name", *LAST_COLUMNS):
            raise UsageError(f"An assignment is called {graded.name}, as a column of term.csv is. Rename it.")
        # An assignment whose first run failed before it had a plan is out of 0 points.
        weight = weights.get(graded.name, 1) if graded.outline["max_score"] else 0
        columns.append(TermColumn(graded.name, graded.path.name, graded.outline, weight))
    return columns


def _notes(columns: list[TermColumn], weights: dict[str, float], source: PolicySource) -> list[str]:
    """Return a note on each way in which course.yaml and the graded assignments do not fit."""
    names, notes = [column.name for column in columns], []
    if weights and (unweighted := [name for name in names if name not in weights]):
        notes.append(f"Given a weight of 1, since {source.path.name} gives none: {', '.join(unweighted)}.")
    if to_come := [name for name in weights if name not in names]:
        notes.append(f"Not graded in this folder, so in no total: {', '.join(to_come)}.")
    if source.note:
        notes.append(source.note)
    undated = [column.name for column in columns if not column.outline["policy"]]
    if undated and (source.policy.slip_days or source.policy.accommodations):
        notes.append(f"With no late policy, so nothing is late there: {', '.join(undated)}.")
    return notes


def _write(result: TermOutcome) -> None:
    """Write term.csv and term.html."""
    header = ["student", "name", *(outputs.cell(column.name) for column in result.columns), *LAST_COLUMNS]
    outputs.write_file(result.folder / "term.csv", outputs.as_csv(header, map(_cells, result.totals)))
    page = term_page(result.source.policy, result.columns, result.totals, result.notes)
    outputs.write_file(result.folder / "term.html", page)


def _cells(total: Total) -> list[str]:
    """Return one student's row of term.csv."""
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
