"""Defines the forms of assignment, as the author's commands see them. `grader.engine.forms` is the engine's side."""

import importlib
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from grader.author.course import Assignment
from grader.engine.plan import Plan

if TYPE_CHECKING:
    from grader.author.verify.report import Report


class AuthorForm(ABC):
    """How one assignment becomes a plan, a hand-out and a verdict."""

    # Whether it has a reference.py with checks. Only then can `verify` mutate it, and `release` try shortcuts on it.
    has_reference: bool

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    @abstractmethod
    def problem_names(self) -> list[str]:
        """Return the names of the problems, without running the reference."""

    @abstractmethod
    def plan(self, public_only: bool) -> Plan:
        """Return the plan. With `public_only`, it holds nothing secret."""

    def both_plans(self) -> tuple[Plan, Plan]:
        """Return the whole plan and the public one. A form that can cut the second from the first overrides this."""
        return self.plan(public_only=False), self.plan(public_only=True)

    @abstractmethod
    def handout_texts(self, public: Plan) -> dict[str, str]:
        """Return the files that are written for students, by their paths in the hand-out."""

    @abstractmethod
    def verify(self, seeds: int) -> "Report":
        """Test the assignment, on that many sets of hidden inputs if it draws them."""


def form_of(assignment: Assignment) -> AuthorForm:
    """Return the form of an assignment. It is loaded by name, so that the core does not depend on the imported one."""
    module = "grader.notebooks.authoring.form" if assignment.notebooks else "grader.author.native"
    form: AuthorForm = importlib.import_module(module).FORM(assignment)
    return form
