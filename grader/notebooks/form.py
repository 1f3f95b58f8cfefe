"""Tells the engine how to grade an imported assignment."""

from dataclasses import replace

from grader.engine.dependencies import Dependencies
from grader.engine.forms import Form, Results
from grader.engine.plan import ProblemPlan
from grader.loader.submission import LoaderSpec
from grader.notebooks.grading.grading import grade_in_order
from grader.sandbox.host.session import Session


class NotebookForm(Form):
    """The form in which each notebook runs from the top, and each test at its place in it."""

    reader = "grader.notebooks.guest.reader"
    note_on_hidden_cases = "Grading may run hidden tests too."

    def loader_spec(self, modules: list[str]) -> LoaderSpec:
        # The notebook's folder has the supplied files already, so the loader needs only their names.
        spec = super().loader_spec(modules)
        return replace(spec, supplied=dict.fromkeys(spec.supplied, b""))

    def packages(self) -> list[str]:
        return self.plan.packages + [
            module for notebook in self.plan.notebooks for module in notebook["modules"]
        ]

    def work_files(self) -> list[str]:
        return [notebook["name"] for notebook in self.plan.notebooks]

    def edited_modules(self) -> list[str]:
        return sorted({name for notebook in self.plan.notebooks for name in notebook.get("stubs", {})})

    def run(
        self, session: Session, dependencies: Dependencies, problems: list[ProblemPlan], results: Results
    ) -> None:
        results |= grade_in_order(self.plan, session, dependencies, problems)
