"""Random terms on the site, beside a plain model that shares no code with the product.

After every step each grade must be the model's, and a grade that the step did not name must be as it was.
Set TERM_SEEDS to try more terms.
"""

import copy
import os
import random
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

from grader.errors import UsageError
from grader.gradebook import Gradebook, marking
from grader.grading.adjustments import adjust
from grader.site import opening, restoring
from grader.term.run import total_term

NAMES = {"ada": "Ada Ångström", "ben": "Ben Bold", "cy": "Cy Diaz", "dee": "Dee Eze", "eli": "Eli Fox"}
DAYS_PAST_DUE = {"spread": 11, "second": 4}  # in order of due time
POINTS = {"right": 8, "wrong_in_secret": 6, "wrong": 4, "worthless": 0}
SLIP_DAYS, STEPS = 3, 30


class Work(NamedTuple):
    arrival: tuple  # whether it came today, and then its number
    owner: str
    kind: str
    days: int | None  # after the class's due time; None for a mailed file, which has no time


@dataclass
class Sheet:
    """The model of one assignment."""

    groups: dict
    work: list = field(default_factory=list)
    extensions: dict = field(default_factory=dict)  # in days
    overrides: dict = field(default_factory=dict)  # of the total
    marks: dict = field(default_factory=dict)  # the points, and whose answer the TA had open
    published: bool = False

    def team(self, student):
        return [
            other
            for other, group in self.groups.items()
            if other == student or 0 < group == self.groups[student]
        ]

    def days_late(self, student, work):
        return max(0, (work.days or 0) - self.extensions.get(student, 0))

    def first_receipt(self, student, chosen, candidates):
        if not self.days_late(student, chosen):
            return chosen
        copies = sorted(work for work in candidates if work.kind == chosen.kind)
        return next((work for work in copies if not self.days_late(student, work)), copies[0])

    def own_work(self, student):
        sent = sorted(work for work in self.work if work.owner == student)
        return self.first_receipt(student, sent[-1], sent) if sent else None

    def counted(self, student):
        teams = [work for work in map(self.own_work, self.team(student)) if work]
        return self.first_receipt(student, self.own_work(student) or max(teams), teams) if teams else None

    def mark(self, student, points):
        """A mark is for all who share the upload, but replaces none that was given to one of them."""
        self.marks[student] = points, student
        for other in self.groups:
            if (
                self.counted(other) == self.counted(student)
                and self.marks.get(other, (0, student))[1] == student
            ):
                self.marks[other] = points, student

    def share_marks(self):
        """One who comes to share a partner's upload gets its mark, unless they have one."""
        for student in self.groups:
            work = self.counted(student)
            if work and work.owner in self.marks:
                self.marks.setdefault(student, (self.marks[work.owner][0], work.owner))


@dataclass
class Model:
    groups: dict  # of the latest roster, where 0 is no group
    sheets: dict
    removed: set = field(default_factory=set)

    def has_time(self, name, student):
        return self.sheets[name].extensions.get(student, 0) >= DAYS_PAST_DUE[name]

    def may_hand_in(self, name, student):
        return not self.sheets[name].published or self.has_time(name, student)

    def may_see(self, name, student):
        sheet = self.sheets[name]
        return sheet.published and not any(self.has_time(name, one) for one in sheet.team(student))

    def take_roster(self, groups, regroup=None):
        self.groups |= groups
        present = {student: group for student, group in self.groups.items() if student not in self.removed}
        for name, sheet in self.sheets.items():
            others_stay = all(present.get(student, group) == group for student, group in sheet.groups.items())
            if not sheet.work and not sheet.published:
                sheet.groups = dict(present)
            elif name == regroup or (others_stay and not sheet.published):
                sheet.groups |= present
            else:
                sheet.groups = dict.fromkeys(present, 0) | sheet.groups

    def scores(self):
        """Return each score, and the late penalty that it has, by assignment and student."""
        scores, left = {}, dict.fromkeys(NAMES, SLIP_DAYS)
        for name, sheet in self.sheets.items():
            sheet.share_marks()
            for student in sheet.groups:
                work = sheet.counted(student)
                days = sheet.days_late(student, work) if work else 0
                points = POINTS[work.kind] + sheet.marks.get(student, [0])[0] if work else 0
                spent = min(days, left[student]) if days - left[student] < 10 else 0
                can_lose = points and student not in sheet.overrides
                if can_lose or not self.may_see(name, student):
                    left[student] -= spent
                percent = min(100, 10 * (days - spent))
                score = points * (100 - percent) / 100 if work else None
                scores[name, student] = sheet.overrides.get(student, score), percent if can_lose else None
        return scores


class RandomTerm:
    """Each step acts on the site and on the model, and returns the grades that it names."""

    def __init__(self, campus, rng):
        self.campus, self.rng, self.arrivals, self.saved = campus, rng, 0, None
        groups = {"ada": 1, "ben": 1, "cy": 0, "dee": 0}
        self.model = Model(groups, {name: Sheet(dict(groups)) for name in DAYS_PAST_DUE})
        self.backup = campus.root / "term.zip"
        self.links(groups)

    def pick(self):
        name = self.rng.choice(list(DAYS_PAST_DUE))
        sheet = self.model.sheets[name]
        return name, sheet, self.rng.choice(sorted(sheet.groups.keys() - self.model.removed))

    def from_here_on(self, name, students):
        """Name an assignment and the later ones, which its slip days reach."""
        names = list(DAYS_PAST_DUE)
        return {(later, student) for later in names[names.index(name) :] for student in students}

    def links(self, groups, **options):
        rows = [f"{one},{NAMES[one]},{one}@example.edu,{group or ''}\n" for one, group in groups.items()]
        self.campus.links |= self.campus.make_links("student,name,email,group\n" + "".join(rows), **options)[
            1
        ]

    def new_roster(self):
        present = [one for one in NAMES if one not in self.model.removed]
        groups = {one: self.rng.randint(0, 2) for one in present if one != "eli" or self.rng.random() < 0.5}
        regroup = self.rng.choice([None, None, *DAYS_PAST_DUE])
        self.links(groups, regroup=[regroup] if regroup else [])
        self.model.take_roster(groups, regroup)
        if regroup:
            return self.from_here_on(regroup, NAMES)
        return self.from_here_on("spread", ["eli"])

    def shifted_roster(self):
        with pytest.raises(UsageError, match="gives ids to other people"):
            self.campus.make_links("student,name\nada,Ben Bold\nben,Cy Diaz\n")
        return set()

    def remove(self):
        # Only once every assignment has begun, so that the student is in each of them for good.
        if not self.model.removed and all(sheet.work for sheet in self.model.sheets.values()):
            self.campus.make_links(remove=["ben"])
            self.model.removed.add("ben")
            self.model.take_roster({})
        return self.from_here_on("spread", ["eli"])

    def upload(self):
        (name, sheet, student), kind = self.pick(), self.rng.choice(list(POINTS))
        latest = max((work.days or 0 for work in sheet.work), default=0)
        days = min(latest + self.rng.choice([0, 0, 1, 2]), DAYS_PAST_DUE[name])
        # Before its due time even a published assignment would take work from one who has an extension.
        days = DAYS_PAST_DUE[name] if sheet.published else days
        self.arrivals += 1
        reply = self.campus.hand_in(student, getattr(self.campus.work, kind), name=name, days_late=days)
        assert reply.status_code == (201 if self.model.may_hand_in(name, student) else 403)
        if reply.status_code == 403:
            return set()
        sheet.work.append(Work((days == DAYS_PAST_DUE[name], self.arrivals), student, kind, days))
        return self.from_here_on(name, sheet.team(student))

    def mail(self):
        (name, sheet, student), kind = self.pick(), self.rng.choice(list(POINTS))
        if any(work.owner == student and work.days is None for work in sheet.work):
            return set()
        self.campus.mail(student, getattr(self.campus.work, kind), name)
        self.arrivals += 1
        sheet.work.append(Work((True, self.arrivals), student, kind, None))
        return self.from_here_on(name, sheet.team(student))

    def extend(self):
        (name, sheet, student), days = self.pick(), self.rng.choice([1, 2, 30])
        assert self.campus.extend(student, f"{days} days", name).status_code == 303
        sheet.extensions[student] = days
        return self.from_here_on(name, sheet.team(student))

    def override(self):
        (name, sheet, student), score = self.pick(), self.rng.randint(0, 10)
        (table := self.campus.root / "adjust.csv").write_text(
            f"id,problem,score,reason\n{student},total,{score},Agreed"
        )
        with Gradebook(self.campus.term / name) as book:
            adjust(book, table, "Sam")
        sheet.overrides[student] = score
        return self.from_here_on(name, [student])

    def mark(self):
        (name, sheet, student), points = self.pick(), self.rng.choice([0.5, 1, 2])
        if not sheet.counted(student) or sheet.counted(student).kind == "worthless":
            return set()
        with Gradebook(self.campus.term / name) as book:
            seen = marking.revision_of(book, student, "why")
            marking.save_mark(book, student, "why", marker="Kim", points=points, revision=seen)
        sheet.mark(student, points)
        return self.from_here_on(name, sheet.team(student))

    def publish(self):
        name, sheet, _ = self.pick()
        opening.publish(self.campus.term, name, withdraw=sheet.published)
        sheet.published = not sheet.published
        # It frees, or sets aside again, the slip days of work that had nothing to lose.
        return {("second", student) for student in NAMES if name == "spread"}

    def back_up(self):
        restoring.back_up_term(self.campus.term, self.backup)
        self.saved = copy.deepcopy(self.model), self.grades()
        return set()

    def restore(self):
        if not self.saved or self.saved[0].removed != self.model.removed:
            return self.back_up()
        restoring.restore(self.campus.term, self.backup)
        self.model = copy.deepcopy(self.saved[0])
        assert self.grades() == self.saved[1]
        return self.from_here_on("spread", NAMES)

    def grades(self):
        grades = {}
        for name in DAYS_PAST_DUE:
            with Gradebook(self.campus.term / name) as book:
                grades |= {(name, grade["student"]): grade["score"] for grade in book.grades()}
        return grades

    def compare(self):
        expected = self.model.scores()
        assert self.grades().keys() == expected.keys()
        for (name, student), (score, percent) in expected.items():
            standing = self.campus.standing(student, name)
            assert self.campus.grade(student, name)["score"] == pytest.approx(score), (name, student)
            assert bool(standing.grade) == self.model.may_see(name, student), (name, student)
            assert standing.can_hand_in == self.model.may_hand_in(name, student), (name, student)
            assert percent in (None, standing.charge.percent), (name, student)


WEIGHTS = {
    RandomTerm.upload: 9,
    RandomTerm.mail: 2,
    RandomTerm.new_roster: 3,
    RandomTerm.shifted_roster: 1,
    RandomTerm.remove: 1,
    RandomTerm.extend: 3,
    RandomTerm.override: 1,
    RandomTerm.mark: 3,
    RandomTerm.publish: 2,
    RandomTerm.back_up: 1,
    RandomTerm.restore: 2,
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TERM_SEEDS", 2))))
def test_a_random_term_agrees_with_the_model_and_moves_only_the_grades_that_are_named(weeks, seed):
    rng = random.Random(seed)
    term = RandomTerm(weeks, rng)
    for step in rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        before = term.grades()
        named = step(term)
        weeks.settle()
        total_term(weeks.term)
        print(step.__name__, term.model)
        term.compare()
        moved = {key for key, score in term.grades().items() if score != before.get(key)}
        assert moved <= named
