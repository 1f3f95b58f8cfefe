"""Gives the author's commands an imported assignment."""

from grader.author.forms import AuthorForm
from grader.author.verify.report import Report
from grader.engine.plan import Plan
from grader.notebooks.authoring.handout import own_notebooks
from grader.notebooks.authoring.planning import plan_notebooks, public_part
from grader.notebooks.authoring.tests import load_tests
from grader.notebooks.authoring.verify import verify_notebooks


class NotebookForm(AuthorForm):
    has_reference = False

    def problem_names(self) -> list[str]:
        return [problem.name for problem in load_tests(self.assignment).problems]

    def plan(self, public_only: bool) -> Plan:
        return plan_notebooks(self.assignment, public_only)

    def both_plans(self) -> tuple[Plan, Plan]:
        whole = plan_notebooks(self.assignment)
        return whole, public_part(whole)

    def handout_texts(self, public: Plan) -> dict[str, str]:
        return own_notebooks(self.assignment, public)

    def verify(self, seeds: int) -> Report:
        return verify_notebooks(self.assignment)


FORM = NotebookForm
