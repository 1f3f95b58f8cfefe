"""Counts over a class, taken one result at a time so that no result is kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.core.result import Evidence, Excerpt, Place
from grader.core.terminal import count
from grader.gradebook.flags import flags_of
from grader.gradebook.types import SET_ASIDE, Change, Grade, GradedProblem, Heading, Outline
from grader.reports import words
from grader.reports.disclosure import fault_place
from grader.reports.rendering import excerpts_to_show

# A case is suspect when a quarter of the strongest quarter fail it. Fewer than three could well be chance.
STRONG_SHARE, SUSPECT_SHARE, SUSPECT_LEAST = 0.25, 0.25, 3


class StudentRow(NamedTuple):
    student: str
    name: str
    stem: str
    status: str
    score: float | None
    days_late: int | None  # None if not late
    tones: str  # the first letter of each problem's tone
    ids: str  # their others
    notes: list[str]  # what else the score rests on


class Example(NamedTuple):
    student: int
    code: list[Excerpt]
    place: Place | None
    case: str
    evidence: Evidence | None
    returned: bool  # rather than raised an error or ran out of time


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
        """How many students a mean is over. Until most answers are marked, the blank ones would mislead."""
        scored = self.tones.total() - self.tones["wait"]
        return 0 if self.tones["wait"] > scored - self.tones["idle"] else scored

    def suspects(self) -> list[Suspect]:
        """Cases that as many fail are given together, and a mistake once, however many cases it fails."""
        strong, weakest = 0, 100
        for weakest in sorted(self.attempted, reverse=True):
            strong += self.attempted[weakest]
            if strong >= STRONG_SHARE * self.attempted.total():
                break

        def among_strong(counts: Counter[int]) -> int:
            return sum(many for strength, many in counts.items() if strength >= weakest)

        cases = defaultdict(list)
        for case in self.cases.values():
            cases[among_strong(case.unexplained)].append(case.name)
        found = [Suspect(name, [], among_strong(counts), strong) for name, counts in self.mistakes.items()]
        found += [Suspect("", names, failed, strong) for failed, names in cases.items()]
        return [suspect for suspect in found if suspect.failed >= max(SUSPECT_LEAST, SUSPECT_SHARE * strong)]


class Tally:
    def __init__(self, outline: Outline) -> None:
        self.students: list[StudentRow] = []
        self.problems = {heading["name"]: ProblemTally(heading) for heading in outline["problems"]}
        self.causes: dict[str, list[tuple[int, str]]] = defaultdict(list)  # by status
        self.flags: dict[str, dict[int, str]] = defaultdict(dict)  # by kind, then student
        self.changes: list[tuple[int, Change]] = []
        self.mistakes: dict[tuple[str, str], Group] = {}
        self.outputs: dict[tuple[str, ...], Group] = {}
        self._seen_once: dict[tuple[str, ...], int] = {}
        self._examples = 0

    def add(self, grade: Grade) -> None:
        index = len(self.students)
        lateness = grade["lateness"]
        self.students.append(
            StudentRow(
                *(grade["student"], grade["name"], grade["stem"], grade["status"], grade["score"]),
                days_late=lateness["days"] if lateness and lateness["late"] else None,
                tones="" if grade["status"] in SET_ASIDE else self._add_problems(index, grade),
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
        code = [problem for problem in grade["problems"] if problem["kind"] == "code"]
        score, most = sum(p["score"] for p in code), sum(p["max_score"] for p in code)
        tones = {}
        for problem in grade["problems"]:
            tally = self.problems[problem["name"]]
            tone = tones[problem["name"]] = words.tone(problem)
            tally.tones[tone] += 1
            tally.total += problem["score"]
            if problem["kind"] == "code" and problem["outcome"] != "not_attempted":
                others = most - problem["max_score"]
                strength = round(100 * (score - problem["score"]) / others) if others else 0
                self._add_cases(tally, problem, strength)
                self._add_fault(index, problem)
        return "".join(tones[name][0] for name in self.problems) if tones else ""

    def _add_cases(self, tally: ProblemTally, problem: GradedProblem, strength: int) -> None:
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
                tally.cases[name].unexplained[strength] += not problem["mistake"]

    def _add_fault(self, index: int, problem: GradedProblem) -> None:
        name = problem["name"]
        if mistake := problem["mistake"]:
            if (name, mistake) not in self.mistakes:
                self.mistakes[name, mistake] = Group(name, mistake=mistake, text=problem["hint"] or "")
            self.mistakes[name, mistake].members.append(index)
        elif (digest := problem.get("digest")) and problem["outcome"] != "passed":
            # A group is shown with one student's message, which must be true of them all.
            key = name, digest, "" if problem["outcome"] == "wrong" else problem.get("message") or ""
            if (first := self._seen_once.setdefault(key, index)) == index:
                return
            group = self.outputs.setdefault(key, Group(name, [first], text=problem.get("message") or ""))
            group.members.append(index)
            # The more examples are held, the larger a group must be to add one.
            if not group.example and len(group.members) >= 2 + self._examples // 200:
                group.example = _example(index, problem)
                self._examples += 1


def _example(student: int, problem: GradedProblem) -> Example:
    case = next((case for case in problem["cases"] if not case["passed"] and case["evidence"]), None)
    title, evidence = (case["title"], case["evidence"]) if case else ("", None)
    place = fault_place(problem)
    code = excerpts_to_show(problem.get("code", []), place, 3)
    return Example(student, code, place, title, evidence, problem["outcome"] == "wrong")


def _notes(grade: Grade) -> list[str]:
    notes = [f"{words.number(grade['kept'])} kept"] if grade["kept"] and grade["score"] is not None else []
    if grade["lateness"] and (spent := grade["lateness"]["slip_days"]):
        notes.append(count(spent, "slip day"))
    if override := grade["override"]:
        was = words.number(override["score"] - grade["adjustment"])
        notes.append("Set by staff" + f", from {was}" * (grade["raw_score"] is not None))
    return notes
