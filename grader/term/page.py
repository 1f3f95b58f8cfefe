"""Draws term.html, which shows staff the term at a glance."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from grader.core.terminal import count
from grader.gradebook.flags import RULES, Rule
from grader.gradebook.types import SET_ASIDE, Outline, Row
from grader.reports import words
from grader.reports.overview import MAX_GROUPS, figures, histogram
from grader.reports.rendering import template
from grader.term.policy import TermPolicy
from grader.term.totals import TermCell, TermColumn, Total

GOOD_PERCENT, PASSING_PERCENT = 80, 50  # for a score's colour
_TONES_WITHOUT_SCORE = {
    "missing": "idle",
    "excused": "wait",
    "dropped": "idle",
    "withheld": "bad",
    "unreadable": "bad",
}


class ShownCell(NamedTuple):
    """One student's score on one assignment."""

    link: str
    text: str
    tone: str
    notes: list[str]
    is_dropped: bool


class AssignmentRow(NamedTuple):
    name: str
    outline: Outline
    link: str
    weight: str
    handed_in: str
    median: str
    late: str
    slip_days: str


@dataclass
class MistakeRow:
    name: str
    made: Counter[str] = field(default_factory=Counter)  # how many students made it, by assignment
    problems: set[str] = field(default_factory=set)
    repeated_by: list[int] = field(default_factory=list)  # students, by their index in the totals


def term_page(policy: TermPolicy, columns: list[TermColumn], totals: list[Total], notes: list[str]) -> str:
    """Return term.html. `notes` are on the whole term."""
    percents = sorted(total.percent for total in totals if total.percent is not None)
    mistakes = _repeated_mistakes(totals)
    groups = _groups(totals, policy.slip_days)
    groups.update((f"mistake-{number}", mistake.repeated_by) for number, mistake in enumerate(mistakes))
    return template("term.html", __package__).render(
        title=policy.title,
        columns=[_assignment_row(columns, index, totals) for index in range(len(columns))],
        totals=totals,
        slip_days=policy.slip_days,
        drop_lowest=policy.drop_lowest,
        notes=notes,
        flags=_flags(totals),
        figures=figures(percents),
        histogram=histogram(percents, 100),
        mistakes=mistakes,
        groups=groups,
        shown_cell=_shown_cell,
        table={"groups": groups, "letters": words.PLAIN_LETTERS},
    )


def notes_on(total: Total) -> list[str]:
    """Return sentences on what a student's row of numbers does not show."""
    notes = [flag.text for flag in total.flags]
    for cell in total.cells:
        if cell.status in SET_ASIDE:
            notes.append(f"{cell.column.name}: {cell.status}, so it does not count.")
        elif cell.row:
            if cell.row["slip_days"]:
                notes.append(f"{cell.column.name}: {count(cell.row['slip_days'], 'slip day')}.")
            if set_by_staff := _set_by_staff(cell.row):
                notes.append(f"{cell.column.name}: {set_by_staff}.")
    return notes


def _groups(totals: list[Total], slip_days: int) -> dict[str, list[int]]:
    """Return the students that each filter of the table shows, by their index."""
    filters: dict[str, Callable[[Total], bool]] = {
        "provisional": lambda total: total.state == "provisional",
        "stopped": lambda total: total.missed > 1,
        "missed": lambda total: total.missed == 1,
        "spent": lambda total: slip_days > 0 and not total.member.slip_days_left,
        "overridden": lambda total: any(_set_by_staff(cell.row) for cell in total.cells if cell.row),
    }
    groups = {
        name: [at for at, total in enumerate(totals) if shows(total)] for name, shows in filters.items()
    }
    groups["stopped"].sort(key=lambda index: -totals[index].missed)
    return groups


def _flags(totals: list[Total]) -> list[tuple[str, Rule, list[tuple[int, list[str]]]]]:
    """Return each kind of flag with its rule, and the students who have it with their flags' texts."""
    flags: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for index, total in enumerate(totals):
        for flag in total.flags:
            flags[flag.kind][index].append(flag.text)
    flags.pop("counts_zero", None)  # The table shows it, and nobody needs to act.
    return [(kind, rule, list(flags[kind].items())) for kind, rule in RULES.items() if kind in flags]


def _shown_cell(total: Total, cell: TermCell) -> ShownCell:
    """Return the text, colour, link and notes of one student's score on one assignment."""
    column, row = cell.column, cell.row
    is_dropped = column.name in total.lowest
    link = f"{quote(column.folder)}/feedback/{quote(row['stem'])}.html" if row else ""
    if not row or row["score"] is None or cell.status in SET_ASIDE:
        return ShownCell(link, cell.status, _TONES_WITHOUT_SCORE[cell.status], [], is_dropped)
    percent = 100 * row["score"] / (column.outline["max_score"] or 1)
    if row["status"] == "awaiting_marks":
        tone = "wait"
    elif percent >= GOOD_PERCENT:
        tone = "good"
    else:
        tone = "part" if percent >= PASSING_PERCENT else "bad"
    return ShownCell(link, words.number(row["score"]), tone, _cell_notes(row), is_dropped)


def _cell_notes(row: Row) -> list[str]:
    """Return the short notes under a score: slip days, late penalty, overrides, and "so far"."""
    notes = []
    if row["slip_days"]:
        notes.append(f"{row['slip_days']} slip")
    if row["penalty"] and not row["overridden"]:
        notes.append(f"{words.signed(-row['penalty'])} late")
    if set_by_staff := _set_by_staff(row):
        notes.append(set_by_staff)
    if row["status"] == "awaiting_marks":
        notes.append("so far")
    return notes


def _set_by_staff(row: Row) -> str:
    """Return a few words on the scores that staff have overridden, or nothing."""
    if row["overridden"]:
        return "set by staff"
    if row["overridden_problems"]:
        return f"{count(len(row['overridden_problems']), 'problem')} set by staff"
    return ""


def _assignment_row(columns: list[TermColumn], index: int, totals: list[Total]) -> AssignmentRow:
    """Return one assignment's figures for the class: weight, share handed in, median and lateness."""
    column = columns[index]
    cells = [total.cells[index] for total in totals if total.state != "dropped"]
    expected = [cell for cell in cells if cell.status not in SET_ASIDE]
    rows = [cell.row for cell in expected if cell.row and cell.status != "missing"]
    scores = [row["score"] for row in rows if row["score"] is not None]
    return AssignmentRow(
        name=column.name,
        outline=column.outline,
        link=f"{quote(column.folder)}/class.html",
        weight=words.number(100 * column.weight / (sum(other.weight for other in columns) or 1)),
        handed_in=words.percent(len(rows), len(expected)),
        median=words.number(statistics.median(scores)) if scores else "–",
        late=f"{sum(bool(row['late']) for row in rows):,}",
        slip_days=f"{sum(row['slip_days'] for row in rows):,}",
    )


def _repeated_mistakes(totals: list[Total]) -> list[MistakeRow]:
    """Return the mistakes that were made in several assignments. Those that most students repeated are first."""
    found: dict[str, MistakeRow] = {}
    for index, total in enumerate(totals):
        assignments_of: dict[str, set[str]] = defaultdict(set)
        for column, row in total.cells:
            if row and row["score"] is not None:
                for problem, name in row["mistakes"].items():
                    found.setdefault(name, MistakeRow(name)).problems.add(problem)
                    assignments_of[name].add(column.name)
        for name, assignments in assignments_of.items():
            found[name].made.update(assignments)
            if len(assignments) > 1:
                found[name].repeated_by.append(index)
    repeated = [mistake for mistake in found.values() if len(mistake.made) > 1]
    repeated.sort(key=lambda mistake: (len(mistake.repeated_by), mistake.made.total()), reverse=True)
    return repeated[:MAX_GROUPS]
