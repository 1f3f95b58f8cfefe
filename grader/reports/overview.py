"""Draws class.html, which shows staff the class at a glance."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from grader.gradebook.flags import RULES, Rule
from grader.gradebook.types import FileRecord, Grade, Outline
from grader.reports import search, words
from grader.reports.rendering import template
from grader.reports.tally import Group, Suspect, Tally

BARS = 20
MAX_GROUPS = 12


class Bar(NamedTuple):
    low: float
    high: float
    students: int


def class_page(outline: Outline, grades: Iterable[Grade], unmatched: list[FileRecord]) -> str:
    """Return the page. `grades` is read once and none is kept, so a large class needs little memory."""
    tally = Tally(outline)
    for grade in grades:
        tally.add(grade)
    scores = sorted(student.score for student in tally.students if student.score is not None)
    mistakes = _largest(tally.mistakes.values())
    alike = _largest(group for group in tally.outputs.values() if group.example)
    links = [f"feedback/{quote(student.stem)}.html" for student in tally.students]
    return template("class.html").render(
        outline=outline,
        tally=tally,
        links=links,
        unmatched=unmatched,
        unmarked=[problem for problem in tally.problems.values() if problem.tones["wait"]],
        suspects=_suspect_problems(tally),
        flags=_flags(tally),
        changes=sorted(tally.changes, key=lambda entry: entry[1]["at"], reverse=True),
        move=words.move,
        figures=figures(scores),
        histogram=histogram(scores, outline["max_score"]),
        mistakes=mistakes,
        alike=alike,
        statuses=words.STATUSES,
        table=_script_data(tally, links, mistakes + alike),
    )


def _flags(tally: Tally) -> list[tuple[str, Rule, list[tuple[int, str]]]]:
    """Return each kind of flag with its rule, and the students who have it with the flag's text."""
    return [
        (kind, rule, list(tally.flags[kind].items())) for kind, rule in RULES.items() if tally.flags[kind]
    ]


def _suspect_problems(tally: Tally) -> list[tuple[str, list[Suspect]]]:
    return [(name, suspects) for name, problem in tally.problems.items() if (suspects := problem.suspects())]


def _script_data(tally: Tally, links: list[str], groups: list[Group]) -> dict[str, object]:
    """Return what class.js needs to draw and filter the table of students."""
    return {
        "students": [student._replace(stem=link) for student, link in zip(tally.students, links)],
        "problems": list(tally.problems),
        "statuses": words.STATUSES,
        "groups": [group.members for group in groups],
        "flagged": sorted({index for flagged in tally.flags.values() for index in flagged}),
        "moved": sorted({index for index, _ in tally.changes}),
        "letters": search.PLAIN_LETTERS,
    }


def _largest(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -len(group.members))[:MAX_GROUPS]


def figures(scores: list[float]) -> dict[str, str]:
    """Return the summary statistics of sorted scores, by their labels."""
    if not scores:
        return {}
    low = high = scores[0]
    if len(scores) > 1:
        low, _, high = statistics.quantiles(scores, method="inclusive")
    return {
        "Median": words.number(statistics.median(scores)),
        "Mean": words.number(statistics.fmean(scores)),
        "Middle half": f"{words.number(low)} to {words.number(high)}",
        "Range": f"{words.number(scores[0])} to {words.number(scores[-1])}",
    }


def histogram(scores: list[float], most: float) -> list[Bar]:
    """Count the scores in equal bars. A bar holds its lower bound, and the last holds full marks too."""
    counts = [0] * BARS
    for score in scores:
        bar = int(round(score * BARS / (most or 1), 6))
        counts[min(bar, BARS - 1)] += 1
    return [Bar(most * bar / BARS, most * (bar + 1) / BARS, count) for bar, count in enumerate(counts)]
