"""The class at a glance, for staff."""

import statistics
from collections.abc import Iterable
from urllib.parse import quote

from grader.gradebook.flags import RULES
from grader.gradebook.types import FileRecord, Grade, Outline
from grader.reports import search, words
from grader.reports.rendering import template
from grader.reports.tally import Group, Tally

BINS = 20
MAX_GROUPS = 12


def class_page(outline: Outline, grades: Iterable[Grade], unmatched: list[FileRecord]) -> str:
    """`grades` is read once, and none is kept."""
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
        suspects=[(name, found) for name, problem in tally.problems.items() if (found := problem.suspects())],
        flags=[
            (kind, rule, list(tally.flags[kind].items())) for kind, rule in RULES.items() if tally.flags[kind]
        ],
        changes=sorted(tally.changes, key=lambda entry: entry[1]["at"], reverse=True),
        move=words.move,
        figures=figures(scores),
        histogram=histogram(scores, outline["max_score"]),
        mistakes=mistakes,
        alike=alike,
        statuses=words.STATUSES,
        table={
            "students": [student._replace(stem=link) for student, link in zip(tally.students, links)],
            "problems": list(tally.problems),
            "statuses": words.STATUSES,
            "groups": [group.members for group in mistakes + alike],
            "flagged": sorted({index for flagged in tally.flags.values() for index in flagged}),
            "moved": sorted({index for index, _ in tally.changes}),
            "letters": search.PLAIN_LETTERS,
        },
    )


def _largest(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: -len(group.members))[:MAX_GROUPS]


def figures(scores: list[float]) -> dict[str, str]:
    if not scores:
        return {}
    low, _, high = statistics.quantiles(scores, method="inclusive") if scores[1:] else scores * 3
    return {
        "Median": words.number(statistics.median(scores)),
        "Mean": words.number(statistics.fmean(scores)),
        "Middle half": f"{words.number(low)} to {words.number(high)}",
        "Range": f"{words.number(scores[0])} to {words.number(scores[-1])}",
    }


def histogram(scores: list[float], most: float) -> list[tuple[float, float, int]]:
    """Each bar's bounds and count. A bar holds its lower bound, and the last holds full marks too."""
    counts = [0] * BINS
    for score in scores:
        counts[min(BINS - 1, int(round(score * BINS / most, 6))) if most else 0] += 1
    return [(most * at / BINS, most * (at + 1) / BINS, count) for at, count in enumerate(counts)]
