"""Tells which classes and members of the reference a student has too."""

from dataclasses import dataclass
from functools import cached_property

from grader.author.checks import Checks
from grader.author.problem import Problem
from grader.sandbox.guest.attributes import members_of


@dataclass
class HandedOut:
    checks: Checks

    @cached_property
    def _problems(self) -> dict[str, Problem]:
        return {problem.name: problem for problem in self.checks.problems}

    @cached_property
    def _graded_classes(self) -> set[str]:
        return {name.partition(".")[0] for name in self._problems}

    def has_class(self, name: str) -> bool:
        return name in self._graded_classes or name in self.checks.given_classes

    def is_graded(self, kind: type) -> bool:
        """Tell whether students write some of the class, or of a base of it."""
        return any(owner.__name__ in self._graded_classes for owner in kind.__mro__)

    def problem(self, kind: type, member: str) -> Problem | None:
        """Return the problem in which students write this member, if there is one."""
        return self._problems.get(self.full_name(kind, member))

    def is_given(self, kind: type, member: str) -> bool:
        name = self.full_name(kind, member)
        return name in self.checks.given_members or name.partition(".")[0] in self.checks.given_classes

    def returns_nothing(self, kind: type, member: str) -> bool:
        return self.full_name(kind, member) in self.checks.procedures

    def has_member(self, kind: type, member: str) -> bool:
        is_in_graded_class = self.full_name(kind, member).partition(".")[0] in self._problems
        return is_in_graded_class or self.is_given(kind, member) or self.problem(kind, member) is not None

    def members(self, kind: type) -> dict[str, object]:
        """Return the members of a class that are given or are problems."""
        found = members_of(kind).items()
        return {
            name: member for name, member in found if self.is_given(kind, name) or self.problem(kind, name)
        }

    @staticmethod
    def full_name(kind: type, member: str) -> str:
        """Return a member's name after that of the class that defines it, as in "Shape.area"."""
        owner = next((owner for owner in kind.__mro__ if member in vars(owner)), kind)
        return f"{owner.__name__}.{member}"
