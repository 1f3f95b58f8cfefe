"""Gives the author's commands a native assignment, which is a reference and its checks."""

from grader.author.checks import load_checks
from grader.author.course import AuthorForm
from grader.author.labels import require_hidden_labels
from grader.author.planning import Planner
from grader.author.release.handout import generated_texts
from grader.author.verify.report import Report
from grader.engine.plan import Plan


class NativeForm(AuthorForm):
    has_reference = True

    def problem_names(self) -> list[str]:
        return [problem.name for problem in load_checks(self.assignment).problems]

    def plan(self, public_only: bool) -> Plan:
        planner = Planner(self.assignment, public_only)
        plan = planner.plan()
        if public_only and plan.result_files:  # A leak stops a release, and never the grading.
            require_hidden_labels(planner.checks.problems, plan.supplied | self.assignment.datasets)
        return plan

    def handout_texts(self, public: Plan) -> dict[str, str]:
        return generated_texts(self.assignment, public)

    def verify(self, seeds: int, reuse: bool) -> Report:
        """Prove each problem on this many sets of hidden inputs, and then what holds of the whole."""
        from grader.author.verify.run import verify_native  # Grading does without it.

        return verify_native(self.assignment, seeds, reuse)


FORM = NativeForm
