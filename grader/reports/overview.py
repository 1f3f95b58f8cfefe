"""Draws class.html, which shows staff the class at a glance. It counts rows, and reads only a few whole grades."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from grader.core.result import CaseResult
from grader.core.terminal import count
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.types import (
    SET_ASIDE,
    Change,
    FileRecord,
    Grade,
    GradedProblem,
    Heading,
    Outcomes,
    Outline,
    ProblemOutcome,
    Row,
)
from grader.reports import words
from grader.reports.rendering import template

BARS = 20
MAX_GROUPS = 12


# A case is suspect when a quarter of the strongest quarter fail it. Fewer than three could well be chance.
STRONG_SHARE = 0.25
SUSPECT_SHARE = 0.25
MIN_SUSPECT_FAILURES = 3


class Bar(NamedTuple):
    low: float
    high: float
    students: int


class StudentRow(NamedTuple):
    student: str
    name: str
    stem: str
    status: str
    score: float | None
    days_late: int | None  # None if not late
    tones: str  # the first letter of each problem's tone
    ids: str  # their other ids
    notes: list[str]  # what else the score rests on


class Example(NamedTuple):
    """One student's problem, which stands for their group's."""

    student: int
    problem: GradedProblem
    case: CaseResult | None  # the first that failed with evidence


@dataclass
class Group:
    """Students with the same fault, as positions in `Tally.students`."""

    problem: str
    members: list[int] = field(default_factory=list)
    mistake: str = ""
    text: str = ""  # the hint, or what failed


@dataclass
class CaseTally:
    name: str
    title: str
    public: bool
    points: float
    voided: bool = False
    failed: int = 0
    unexplained: Counter[int] = field(default_factory=Counter)  # failures with no named mistake, by strength


class Suspect(NamedTuple):
    """Why strong students fail a problem: a named mistake, or else these cases."""

    mistake: str
    cases: list[str]
    failed: int
    strong: int


@dataclass
class ProblemTally:
    heading: Heading
    tones: Counter[str] = field(default_factory=Counter)
    total: float = 0
    attempted: Counter[int] = field(default_factory=Counter)  # by strength: the percentage on other problems
    cases: dict[str, CaseTally] = field(default_factory=dict)
    has_all_cases: bool = False  # A student who passes has them all, and one who fails may not.
    mistakes: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # by strength

    def list_cases(self, problem: GradedProblem) -> None:
        """Add the cases of one student's problem that are not listed yet."""
        for case in problem["cases"]:
            name, voided = case["name"], case["name"] in problem.get("voided", ())
            self.cases.setdefault(
                name, CaseTally(name, case["title"], case["public"], case["max_score"], voided)
            )

    def scored(self) -> int:
        """Return how many students a mean is over. It is 0 until most answers are marked, as blanks would mislead."""
        scored = self.tones.total() - self.tones["wait"]
        return 0 if self.tones["wait"] > scored - self.tones["idle"] else scored

    def suspects(self) -> list[Suspect]:
        """Return why strong students fail: each named mistake once, and cases that equally many fail together."""
        strong, weakest = self._strongest()

        def among_strong(counts: Counter[int]) -> int:
            return sum(many for strength, many in counts.items() if strength >= weakest)

        cases = defaultdict(list)
        for case in self.cases.values():
            cases[among_strong(case.unexplained)].append(case.name)
        found = [Suspect(name, [], among_strong(counts), strong) for name, counts in self.mistakes.items()]
        found += [Suspect("", names, failed, strong) for failed, names in cases.items()]
        return [
            suspect
            for suspect in found
            if suspect.failed >= max(MIN_SUSPECT_FAILURES, SUSPECT_SHARE * strong)
        ]

    def _strongest(self) -> tuple[int, int]:
        """Return how many students the strongest quarter has, ties included, and the lowest strength in it."""
        strong, weakest = 0, 100
        for weakest in sorted(self.attempted, reverse=True):
            strong += self.attempted[weakest]
            if strong >= STRONG_SHARE * self.attempted.total():
                break
        return strong, weakest


class Tally:
    """The counts that the page shows. `grade_of` returns a student's whole grade, which is slow."""

    def __init__(self, outline: Outline, grade_of: Callable[[str], Grade]) -> None:
        self._grade_of = lru_cache(maxsize=1)(grade_of)
        self.students: list[StudentRow] = []
        self.problems = {heading["name"]: ProblemTally(heading) for heading in outline["problems"]}
        self.causes: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by status
        self.flags: dict[str, dict[int, str]] = defaultdict(dict)  # by kind, then student
        self.changes: list[tuple[int, Change]] = []
        self.mistakes: dict[tuple[str, str], Group] = {}
        self.outputs: dict[tuple[str, ...], Group] = {}
        self._first_with_output: dict[tuple[str, ...], int] = {}
        self._code = {one["name"]: one["points"] for one in outline["problems"] if one["kind"] == "code"}

    def add(self, row: Row, outcomes: Outcomes) -> None:
        """Count one student's grade towards the class page."""
        index, tones = len(self.students), ""
        if row["scores"] and row["status"] not in SET_ASIDE:
            tones = self._add_problems(index, row, outcomes["problems"])
        self.students.append(
            StudentRow(
                student=row["student"],
                name=row["name"],
                stem=row["stem"],
                status=row["status"],
                score=row["score"],
                days_late=row["days_late"] if row["late"] else None,
                tones=tones,
                ids=" ".join(row["ids"]),
                notes=_notes(row),
            )
        )
        if row["score"] is None:
            self.causes[row["status"]].append((index, row["cause"]))
        for kind, text in flags_of(row):
            self.flags[kind][index] = f"{self.flags[kind].get(index, '')} {text}".lstrip()
        self.changes += [(index, change) for change in outcomes["changes"]]

    def example_of(self, group: Group) -> Example:
        """Return the problem of one member of a group, to stand for them all."""
        index = group.members[1]
        problem = self._problem(self.students[index].student, group.problem)
        failed = (case for case in problem["cases"] if not case["passed"] and case["evidence"])
        return Example(index, problem, next(failed, None))

    def _problem(self, student: str, name: str) -> GradedProblem:
        return next(problem for problem in self._grade_of(student)["problems"] if problem["name"] == name)

    def _add_problems(self, index: int, row: Row, problems: dict[str, ProblemOutcome]) -> str:
        """Count a student's problems, and return the first letter of each one's tone."""
        strengths, tones = _strengths(row, self._code), ""
        for name, tally in self.problems.items():
            if name not in row["scores"]:
                continue
            problem = problems.get(name)  # None if it passed
            tone = words.tone(problem) if problem else "good"
            tones += tone[0]
            tally.tones[tone] += 1
            tally.total += row["scores"][name] or 0
            if name in strengths and not (problem and problem["outcome"] == "not_attempted"):
                tally.attempted[strengths[name]] += 1
                if problem:
                    self._add_fault(index, row, name, problem, strengths[name])
                elif not tally.has_all_cases:
                    tally.list_cases(self._problem(row["student"], name))
                    tally.has_all_cases = True
        return tones

    def _add_fault(self, index: int, row: Row, name: str, problem: ProblemOutcome, strength: int) -> None:
        """Count a student's failed cases under their strength, and group them by mistake or else by wrong output."""
        tally, mistake = self.problems[name], row["mistakes"].get(name)
        if problem["cases"].keys() - tally.cases.keys():
            tally.list_cases(self._problem(row["student"], name))
        for case, passed in problem["cases"].items():
            if not passed:
                tally.cases[case].failed += 1
                if not mistake:
                    tally.cases[case].unexplained[strength] += 1
        if mistake:
            tally.mistakes[mistake][strength] += 1
            group = Group(name, mistake=mistake, text=problem["hint"])
            self.mistakes.setdefault((name, mistake), group).members.append(index)
        elif problem["outcome"] != "passed" and problem["digest"]:
            self._add_wrong_output(index, name, problem)

    def _add_wrong_output(self, index: int, name: str, problem: ProblemOutcome) -> None:
        """Group a student with those who gave the same wrong output. A group starts with its second member."""
        key: tuple[str, ...] = (name, problem["digest"])
        if problem["outcome"] != "wrong":
            # A group shows one student's error, which must be true of them all.
            key += (problem["message"],)
        first = self._first_with_output.setdefault(key, index)
        if first != index:
            self.outputs.setdefault(key, Group(name, [first], text=problem["message"])).members.append(index)


def _strengths(row: Row, points: dict[str, float]) -> dict[str, int]:
    """Return, for each of the problems in `points`, the student's percentage on the others."""
    scores = {name: score or 0 for name, score in row["scores"].items() if name in points}
    total, most = sum(scores.values()), sum(map(points.__getitem__, scores))
    return {name: round(100 * (total - score) / (most - points[name] or 1)) for name, score in scores.items()}


def _notes(row: Row) -> list[str]:
    """Return a few words on each thing that a score rests on, apart from the work."""
    notes = []
    if row["kept"] and row["score"] is not None:
        notes.append(f"{words.number(row['kept'])} kept")
    if row["slip_days"]:
        notes.append(count(row["slip_days"], "slip day"))
    if row["overridden"] and row["raw_score"] is None:
        notes.append("Set by staff")
    elif row["overridden"]:
        notes.append(f"Set by staff, from {words.number((row['score'] or 0) - row['adjustment'])}")
    elif row["overridden_problems"]:
        notes.append(f"{count(len(row['overridden_problems']), 'problem')} set by staff")
    return notes


def class_page(
    outline: Outline,
    students: Iterable[tuple[Row, Outcomes]],
    grade_of: Callable[[str], Grade],
    unmatched: list[FileRecord],
) -> str:
    """Return the page. `students` is read once and none is kept, so a large class needs little memory."""
    tally = Tally(outline, grade_of)
    for row, outcomes in students:
        tally.add(row, outcomes)
    scores = sorted(student.score for student in tally.students if student.score is not None)
    mistakes = _largest(tally.mistakes.values())
    alike = _largest(tally.outputs.values())
    links = [f"feedback/{quote(student.stem)}.html" for student in tally.students]
    # This is what class.js needs to draw and filter the table of students.
    table = {
        "students": [student._replace(stem=link) for student, link in zip(tally.students, links)],
        "problems": list(tally.problems),
        "statuses": words.STATUSES,
        "groups": [group.members for group in mistakes + alike],
        "flagged": sorted(set().union(*tally.flags.values())),
        "moved": sorted({index for index, _ in tally.changes}),
        "letters": words.PLAIN_LETTERS,
    }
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
        table=table,
    )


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
