"""Defines the forms of assignment, as the engine and the student's check see them.

A native assignment has stubs, whose answers are found by name and called. An imported one keeps its own notebooks,
which run from the top. Only `form_of` asks which of the two a plan is. `grader.author.course` is the author's side.
"""

import importlib
from abc import ABC, abstractmethod

from grader.core.result import ProblemResult
from grader.engine.dependencies import Dependencies
from grader.engine.native import NativeGrading
from grader.engine.plan import Plan, ProblemPlan
from grader.loader.project import WRITTEN_ANSWERS
from grader.loader.submission import LoaderSpec
from grader.sandbox.host.backends import NATIVE_READER
from grader.sandbox.host.session import Session

Results = dict[str, ProblemResult]  # by the name of the problem


class Form(ABC):
    """How one plan's submissions are read and run."""

    reader: str  # the module whose READER loads a submission in the sandbox
    note_on_hidden_cases: str  # the last line of a student's check

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def loader_spec(self, modules: list[str]) -> LoaderSpec:
        """Return what the loader is told of the assignment. `modules` are the import names of its packages."""
        return self.plan.loader_spec(modules)

    @abstractmethod
    def packages(self) -> list[str]:
        """Return the packages to import once for the whole class."""

    @abstractmethod
    def work_files(self) -> list[str]:
        """Return the paths of the hand-out's files in which a student works."""

    @abstractmethod
    def edited_modules(self) -> list[str]:
        """Return the names of the hand-out's modules that a student edits too, which go with any work."""

    @abstractmethod
    def run(
        self, session: Session, dependencies: Dependencies, problems: list[ProblemPlan], results: Results
    ) -> None:
        """Grade these problems, and add them to `results`, which holds those that an earlier grading gave."""


class NativeForm(Form):
    """The form in which each answer is found by its name, and is run with only what it needs."""

    reader = NATIVE_READER
    note_on_hidden_cases = (
        "These cases are public. The points come from hidden cases, which test the same with other inputs."
    )

    def packages(self) -> list[str]:
        return self.plan.packages

    def work_files(self) -> list[str]:
        if self.plan.project:
            return [*self.plan.project, *([WRITTEN_ANSWERS] if self.plan.written else [])]
        return [f"{self.plan.assignment}.py", f"{self.plan.assignment}.ipynb"]

    def edited_modules(self) -> list[str]:
        return []

    def run(
        self, session: Session, dependencies: Dependencies, problems: list[ProblemPlan], results: Results
    ) -> None:
        NativeGrading(self.plan, session, dependencies, results).grade(problems)


def form_of(plan: Plan) -> Form:
    """Return the form of a plan. The imported one is loaded by name, so that the core does not depend on it."""
    if plan.notebooks:
        form: Form = importlib.import_module("grader.notebooks.form").NotebookForm(plan)
        return form
    return NativeForm(plan)
