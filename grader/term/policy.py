"""Finds and reads course.yaml, and defines what it may say."""

import difflib
import os
from pathlib import Path
from typing import Annotated, NamedTuple, TypedDict

from pydantic import BeforeValidator, Field, model_validator

from grader.author.course import Course
from grader.core.parsing import hours_in
from grader.core.settings import FORMAT, Format, Model, NameList, Weight, read_yaml
from grader.core.terminal import count
from grader.errors import UsageError
from grader.term import POLICY_FILE


def _hours(value: object) -> float:
    if (hours := hours_in(str(value))) is None:
        raise ValueError(f"{value or ''!r} is not a length of time. Write it like 2 days or 36 hours")
    return hours


Count = Annotated[int, Field(ge=0, le=1000)]


class TermPolicy(Model):
    """The settings of course.yaml."""

    format: Format = FORMAT
    title: str = "Term total"
    slip_days: Count = 0
    slip_days_each: Count | None = None
    drop_lowest: Count = 0
    weights: dict[str, Weight] = {}
    accommodations: dict[str, Annotated[float, BeforeValidator(_hours)]] = {}
    same_student: list[Annotated[NameList, Field(min_length=2)]] = []

    @model_validator(mode="after")
    def _require_slip_days(self) -> "TermPolicy":
        if self.slip_days_each and "slip_days" not in self.model_fields_set:
            raise ValueError("slip_days_each caps what one assignment takes of slip_days. Add slip_days")
        return self


class StoredPolicy(TypedDict):
    """What a term's store remembers of its last run's course.yaml."""

    policy: dict[str, object]
    path: str
    assignments: list[str]


class PolicySource(NamedTuple):
    """A policy, and where it came from."""

    policy: TermPolicy
    path: Path
    assignments: list[str]  # all that the course has
    note: str = ""

    def error(self, key: str, cause: str) -> UsageError:
        return UsageError(f"{self.path}: fix {key}: {cause}")

    def summary(self) -> str:
        """Return a sentence on the policy: its slip days, dropped scores, weights and accommodations."""
        policy = self.policy
        return (
            f"By {self.path}: {count(policy.slip_days, 'slip day')}, {count(policy.drop_lowest, 'score')} dropped,"
            f" {'its' if policy.weights else 'equal'} weights, {count(len(policy.accommodations), 'accommodation')}."
        )

    def stored(self, term: Path) -> StoredPolicy:
        """Return what the term's store keeps. The path is relative, so that the course and the term may move together."""
        hours = {student: f"{hours:f} hours" for student, hours in self.policy.accommodations.items()}
        return {
            "policy": self.policy.model_dump() | {"accommodations": hours},
            "path": os.path.relpath(self.path, term) if self.path.anchor == term.anchor else str(self.path),
            "assignments": self.assignments,
        }

    def weights(self, graded: list[str]) -> dict[str, float]:
        """Return course.yaml's weights by each assignment's own name, whatever case they were typed in.

        Raise UsageError if a name is unknown or repeated, or if every weight is 0.
        """
        known = {name.casefold(): name for name in (*self.assignments, *graded)}
        weights: dict[str, float] = {}
        for given, weight in self.policy.weights.items():
            name = given if given in known.values() else known.get(given.casefold())
            if name is None:
                near = difflib.get_close_matches(given, known.values(), n=1)
                remedy = f"Did you mean {near[0]}?" if near else f"There are {', '.join(known.values())}."
                raise self.error("weights", f"there is no assignment {given!r}. {remedy}")
            if weights.setdefault(name, weight) != weight:
                raise self.error("weights", f"{name} is given twice.")
        if all(weights.get(name) == 0 for name in known.values()):
            raise self.error("weights", "they are all 0, so there is no total.")
        return weights


def course_near(term: Path, mark: str = POLICY_FILE) -> Path | None:
    """Return the nearest folder that holds `mark`, at or above the term, or else at or above here."""
    places = (place for start in (term, Path.cwd()) for place in (start, *start.parents))
    return next((place for place in places if (place / mark).exists()), None)


def read_policy(term: Path, course: Path | None, stored: StoredPolicy | None) -> PolicySource:
    """Read the policy of `course` or, with none, that of the last run or the nearest. `term` is resolved."""
    if course and not course.is_dir():
        raise UsageError(f"{course} is not a folder. Give --course the folder that holds {POLICY_FILE}.")
    if stored and not course:
        last, policy = (term / stored["path"]).resolve(), TermPolicy.model_validate(stored["policy"])
        course = last.parent if last.exists() else course_near(term)
        # The whole course may be away, as on another person's laptop. That must not take slip days back.
        if not course and policy != TermPolicy() and not (last.parent / "solutions").is_dir():
            note = f"There is no {last}, so the last run's policy holds. Name the course with --course."
            return PolicySource(policy, last, stored["assignments"], note)
    root = course or course_near(term) or course_near(term, "solutions") or term
    return _read_from(root.resolve(), term)


def _read_from(root: Path, term: Path) -> PolicySource:
    """Read the course.yaml in `root`, or return the default policy with a note if there is none.

    Raise UsageError if there is one under a slightly wrong name, or in the term's folder.
    """
    path, names = root / POLICY_FILE, Course(root).names()
    if path.exists():
        return PolicySource(read_yaml(path, TermPolicy), path, names)
    for other in (*root.glob("[cC]ourse.y*ml*"), *term.glob("[cC]ourse.y*ml*")):
        if other.name.lower().removesuffix(".txt") in ("course.yaml", "course.yml"):
            raise UsageError(f"{other} is not read under that name. Rename it to {path}.")
    note = f"There is no {path}, so weights are equal, with no slip days and nothing dropped."
    return PolicySource(TermPolicy(), path, names, note)
