"""The term at a glance, for staff."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from grader.core.terminal import count
from grader.gradebook.flags import RULES
from grader.gradebook.totals import TermCell, TermColumn, Total
from grader.gradebook.types import SET_ASIDE
from grader.reports import search, words
from grader.reports.overview import MAX_GROUPS, figures, histogram
from grader.reports.rendering import template

GOOD, PASSING = 80, 50  # percent, for a score's colour
_IN_PLACE_OF_A_SCORE = {
    "missing": "idle",
    "excused": "wait",
    "dropped": "idle",
    "withheld": "bad",
    "unreadable": "bad",
}


class Shown(NamedTuple):
    """A cell of the table of students."""

    link: str
    text: str
    tone: str
    asides: list[str]
    lowest: bool


@dataclass
class MistakeRow:
    """Students are positions in the totals."""

    name: str
    made: Counter[str] = field(default_factory=Counter)  # by how many, in each assignment
    problems: set[str] = field(default_factory=set)
    repeated_by: list[int] = field(default_factory=list)


def term_page(
    title: str,
    columns: list[TermColumn],
    totals: list[Total],
    slip_days: int,
    drop_lowest: int,
    notes: list[str],
) -> str:
    percents = sorted(total.percent for total in totals if total.percent is not None)
    flags: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for index, total in enumerate(totals):
        for kind, text in total.flags:
            flags[kind][index].append(text)
    flags.pop("counts_zero", None)  # which the table shows, and needs nobody
    stopped = [index for index, total in enumerate(totals) if total.missed > 1]
    mistakes = _returning(totals)
    groups = {
        "provisional": [index for index, total in enumerate(totals) if total.state == "provisional"],
        "stopped": sorted(stopped, key=lambda index: -totals[index].missed),
        "missed": [index for index, total in enumerate(totals) if total.missed == 1],
        "spent": [
            index for index, total in enumerate(totals) if slip_days and not total.member.slip_days_left
        ],
        **{f"mistake-{at}": mistake.repeated_by for at, mistake in enumerate(mistakes)},
    }
    whole = sum(column.weight for column in columns)
    return template("term.html").render(
        title=title,
        columns=[
            {"name": column.name, "outline": column.outline, "link": f"{quote(column.folder)}/class.html"}
            | _figures([total.cells[at] for total in totals if total.state != "dropped"])
            | {"weight": words.number(100 * column.weight / (whole or 1))}
            for at, column in enumerate(columns)
        ],
        totals=totals,
        slip_days=slip_days,
        drop_lowest=drop_lowest,
        notes=notes,
        flags=[(kind, rule, list(flags[kind].items())) for kind, rule in RULES.items() if kind in flags],
        figures=figures(percents),
        histogram=histogram(percents, 100),
        mistakes=mistakes,
        groups=groups,
        shown=_shown,
        table={"groups": groups, "letters": search.PLAIN_LETTERS},
    )


def notes_on(total: Total) -> list[str]:
    """What a row of numbers does not show."""
    notes = [flag.text for flag in total.flags]
    for cell in total.cells:
        if cell.status in SET_ASIDE:
            notes.append(f"{cell.column.name}: {cell.status}, so it does not count.")
        elif cell.row and cell.row["slip_days"]:
            notes.append(f"{cell.column.name}: {count(cell.row['slip_days'], 'slip day')}.")
    return notes


def _shown(total: Total) -> list[Shown]:
    shown = []
    for cell in total.cells:
        column, row = cell
        link = f"{quote(column.folder)}/feedback/{quote(row['stem'])}.html" if row else ""
        if not row or row["score"] is None:
            text, tone, asides = str(cell.status), _IN_PLACE_OF_A_SCORE[cell.status], []
        else:
            percent = 100 * row["score"] / (column.outline["max_score"] or 1)
            text = words.number(row["score"])
            tone = "good" if percent >= GOOD else "part" if percent >= PASSING else "bad"
            asides = [f"{row['slip_days']} slip"] if row["slip_days"] else []
            if row["penalty"] and not row["overridden"]:
                asides.append(f"{words.signed(-row['penalty'])} late")
            if row["status"] == "awaiting_marks":
                tone, asides = "wait", [*asides, "so far"]
        shown.append(Shown(link, text, tone, asides, column.name in total.lowest))
    return shown


def _figures(cells: list[TermCell]) -> dict[str, str]:
    due = [cell for cell in cells if cell.status not in SET_ASIDE]
    rows = [cell.row for cell in due if cell.row and cell.status != "missing"]
    scores = [row["score"] for row in rows if row["score"] is not None]
    return {
        "handed_in": words.percent(len(rows), len(due)),
        "median": words.number(statistics.median(scores)) if scores else "–",
        "late": f"{sum(bool(row['late']) for row in rows):,}",
        "slip_days": f"{sum(row['slip_days'] for row in rows):,}",
    }


def _returning(totals: list[Total]) -> list[MistakeRow]:
    """The mistakes that were made in more than one assignment, those that most students repeated first."""
    found: dict[str, MistakeRow] = {}
    for index, total in enumerate(totals):
        theirs: dict[str, set[str]] = defaultdict(set)
        for column, row in total.cells:
            for problem, name in row["mistakes"].items() if row and row["score"] is not None else ():
                if name not in found:
                    found[name] = MistakeRow(name)
                found[name].problems.add(problem)
                theirs[name].add(column.name)
        for name, assignments in theirs.items():
            found[name].made.update(assignments)
            found[name].repeated_by += [index] * (len(assignments) > 1)
    returning = [mistake for mistake in found.values() if len(mistake.made) > 1]
    return sorted(returning, key=lambda one: (-len(one.repeated_by), -one.made.total()))[:MAX_GROUPS]
