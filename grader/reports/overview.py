"""Draws class.html, which shows staff the class at a glance. Grades are counted one at a time, and none is kept."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from grader.core.result import CaseResult
from grader.core.terminal import count
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.types import SET_ASIDE, Change, FileRecord, Grade, GradedProblem, Heading, Outline
from grader.reports import words
from grader.reports.rendering import template

BARS = 20
MAX_GROUPS = 12


# A case is suspect when a quarter of the strongest quarter fail it. Fewer than three could well be chance.
STRONG_SHARE = 0.25
SUSPECT_SHARE = 0.25
MIN_SUSPECT_FAILURES = 3
EXAMPLES_PER_STEP = 200  # The more examples are held, the larger a group must be to add one.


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
    example: Example | None = None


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
    mistakes: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # by strength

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
    def __init__(self, outline: Outline) -> None:
        self.students: list[StudentRow] = []
        self.problems = {heading["name"]: ProblemTally(heading) for heading in outline["problems"]}
        self.causes: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by status
        self.flags: dict[str, dict[int, str]] = defaultdict(dict)  # by kind, then student
        self.changes: list[tuple[int, Change]] = []
        self.mistakes: dict[tuple[str, str], Group] = {}
        self.outputs: dict[tuple[str, ...], Group] = {}
        self._first_with_output: dict[tuple[str, ...], int] = {}
        self._examples = 0

    def add(self, grade: Grade) -> None:
        """Count one student's grade towards the class page."""
        index = len(self.students)
        lateness, tones = grade["lateness"], ""
        if grade["status"] not in SET_ASIDE:
            tones = self._add_problems(index, grade)
        self.students.append(
            StudentRow(
                student=grade["student"],
                name=grade["name"],
                stem=grade["stem"],
                status=grade["status"],
                score=grade["score"],
                days_late=lateness["days"] if lateness and lateness["late"] else None,
                tones=tones,
                ids=" ".join(grade["ids"]),
                notes=_notes(grade),
            )
        )
        if grade["score"] is None:
            self.causes[grade["status"]].append((index, grade.get("fault") or " ".join(grade["notes"])))
        for kind, text in flags_of(grade):
            self.flags[kind][index] = f"{self.flags[kind].get(index, '')} {text}".lstrip()
        self.changes += [(index, change) for change in grade["changes"]]

    def _add_problems(self, index: int, grade: Grade) -> str:
        """Count a student's problems, and return the first letter of each one's tone."""
        strengths = _strengths(grade)
        tones = {}
        for problem in grade["problems"]:
            tally = self.problems[problem["name"]]
            tone = tones[problem["name"]] = words.tone(problem)
            tally.tones[tone] += 1
            tally.total += problem["score"]
            if problem["kind"] == "code" and problem["outcome"] != "not_attempted":
                self._add_cases(tally, problem, strengths[problem["name"]])
                self._add_fault(index, problem)
        return "".join(tones[name][0] for name in self.problems if name in tones)

    def _add_cases(self, tally: ProblemTally, problem: GradedProblem, strength: int) -> None:
        """Count one student's attempt at a problem, with its mistake and failed cases, under their strength."""
        tally.attempted[strength] += 1
        if problem["mistake"]:
            tally.mistakes[problem["mistake"]][strength] += 1
        for case in problem["cases"]:
            name = case["name"]
            if name not in tally.cases:
                voided = name in problem.get("voided", ())
                tally.cases[name] = CaseTally(name, case["title"], case["public"], case["max_score"], voided)
            if not case["passed"]:
                tally.cases[name].failed += 1
                if not problem["mistake"]:
                    tally.cases[name].unexplained[strength] += 1

    def _add_fault(self, index: int, problem: GradedProblem) -> None:
        """Add a student to the group with the same named mistake or, failing that, with the same wrong output."""
        name, mistake = problem["name"], problem["mistake"]
        if mistake:
            group = Group(name, mistake=mistake, text=problem["hint"] or "")
            self.mistakes.setdefault((name, mistake), group).members.append(index)
        elif problem["outcome"] != "passed" and (digest := problem.get("digest")):
            self._add_wrong_output(index, problem, digest)

    def _add_wrong_output(self, index: int, problem: GradedProblem, digest: str) -> None:
        """Group a student with those who gave the same wrong output. A group starts with its second member.

        It gets an example once it is large enough, and that size rises as more examples are kept.
        """
        message = problem.get("message") or ""
        key: tuple[str, ...] = (problem["name"], digest)
        if problem["outcome"] != "wrong":
            # A group shows one student's error, which must be true of them all.
            key += (message,)
        first = self._first_with_output.setdefault(key, index)
        if first == index:
            return
        group = self.outputs.setdefault(key, Group(problem["name"], [first], text=message))
        group.members.append(index)
        if not group.example and len(group.members) >= 2 + self._examples // EXAMPLES_PER_STEP:
            failed = (case for case in problem["cases"] if not case["passed"] and case["evidence"])
            group.example = Example(index, problem, next(failed, None))
            self._examples += 1


def _strengths(grade: Grade) -> dict[str, int]:
    """Return, for each code problem, the student's percentage on the other code problems."""
    code = [problem for problem in grade["problems"] if problem["kind"] == "code"]
    score = sum(problem["score"] for problem in code)
    most = sum(problem["max_score"] for problem in code)
    return {
        problem["name"]: round(100 * (score - problem["score"]) / (most - problem["max_score"] or 1))
        for problem in code
    }


def _notes(grade: Grade) -> list[str]:
    """Return a few words on each thing that a score rests on, apart from the work."""
    notes = []
    if grade["kept"] and grade["score"] is not None:
        notes.append(f"{words.number(grade['kept'])} kept")
    if grade["lateness"] and grade["lateness"]["slip_days"]:
        notes.append(count(grade["lateness"]["slip_days"], "slip day"))
    if grade["override"] and grade["raw_score"] is None:
        notes.append("Set by staff")
    elif grade["override"]:
        notes.append(f"Set by staff, from {words.number(grade['override']['score'] - grade['adjustment'])}")
    elif overridden := sum("automatic_score" in problem for problem in grade["problems"]):
        notes.append(f"{count(overridden, 'problem')} set by staff")
    return notes


def class_page(outline: Outline, grades: Iterable[Grade], unmatched: list[FileRecord]) -> str:
    """Return the page. `grades` is read once and none is kept, so a large class needs little memory."""
    tally = Tally(outline)
    for grade in grades:
        tally.add(grade)
    scores = sorted(student.score for student in tally.students if student.score is not None)
    mistakes = _largest(tally.mistakes.values())
    alike = _largest(group for group in tally.outputs.values() if group.example)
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
