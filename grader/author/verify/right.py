"""Verifies that right answers pass in good time, and that enough of them were written independently."""

import ast
import copy
from functools import cached_property

from grader.author.checks import functions_and_methods
from grader.author.verify.report import ProblemReport
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import Dependencies
from grader.engine.plan import ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, ProblemRun
from grader.errors import AuthorError
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Session

NAIVE = "naive.py"
REFERENCE = "reference.py"

_Definition = ast.FunctionDef | ast.ClassDef


class _TimedSession(Session):
    """A session that makes one call at a time, and remembers the CPU seconds of the slowest."""

    slowest = 0.0

    def call(self, requests: list[Request], seconds: float) -> list[Reply]:
        self.open()
        before = self.cpu_time()
        replies = super().call(requests[:1], seconds)
        used = (self.cpu_time() - before) / requests[0].time_factor
        if replies[0].failure == "timeout":
            used = seconds
        self.slowest = max(self.slowest, used)
        return replies


class _AnswerFile:
    """One file of right answers. It is loaded in the sandbox once, for all problems."""

    def __init__(self, name: str, files: Files, engine: Engine) -> None:
        self.name, self._plan = name, engine.plan
        session_type = _TimedSession if name == NAIVE else Session
        self.session = session_type(engine.backend, engine.loader_spec, files)

    @cached_property
    def dependencies(self) -> Dependencies:
        analysis = self.session.open()
        if "unreadable" in analysis:
            raise AuthorError(f"{self.name} holds no answer: write one in it, or delete it.")
        return Dependencies(self._plan, analysis)

    @cached_property
    def definitions(self) -> dict[str, _Definition]:
        """Its top-level functions and classes, and their methods."""
        module = ast.parse(self.session.files[self.name])
        classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
        return {**classes, **functions_and_methods(module)}

    def run(self, versions: list[ProblemPlan], report: ProblemReport) -> None:
        """Run a problem on each seed's cases, and record how it fails, its margin and, if it is timed, its time."""
        seconds = self._plan.limits.cpu_seconds
        for problem in versions:
            run = ProblemRun(problem, self.session, seconds)
            if problem is versions[0]:  # Every seed has the same public cases.
                run.run(public=True)
            run.run(public=False)
            if run.failures:
                first = run.failures[0]
                report.add(
                    "right_answer_fails", f"{self.name} fails the case {first.case.name}: {first.cause}"
                )
            report.worst_right = max(
                [report.worst_right, *(seen.verdict.margin for seen in run.observations)]
            )
        if isinstance(self.session, _TimedSession):
            report.naive_share = self.session.slowest / seconds
            self.session.slowest = 0.0


class RightAnswers:
    """The reference and the alternatives, each in a sandbox of its own. Close it when done."""

    def __init__(self, engine: Engine, alternatives: Files) -> None:
        self._files = [_AnswerFile(REFERENCE, engine.plan.reference, engine)]
        self._files += [_AnswerFile(name, {name: code}, engine) for name, code in alternatives.items()]

    def close(self) -> None:
        for file in self._files:
            file.session.close()

    def try_on(self, versions: list[ProblemPlan], report: ProblemReport) -> None:
        """Run every answer to one problem, which is given once for each seed, and report what is wrong."""
        problem = versions[0]
        skeletons = {}
        for file in self._files:
            refusal = file.dependencies.refusal(problem)
            if not refusal:
                file.run(versions, report)
            elif refusal["outcome"] == "not_attempted" and file.name != REFERENCE:
                continue  # An alternative need not answer every problem.
            else:
                report.add("right_answer_refused", f"{file.name} is refused. {refusal['message']}")
            skeletons[file.name] = _skeleton(problem.name, file.definitions)
        if report.naive_share > LIMIT_AFTER_TIMEOUT:
            report.add(
                "naive_too_slow",
                f"alternatives/{NAIVE} needs over a fifth of the time limit: shrink the case, or raise its time_factor.",
            )
        if not problem.traits.is_value:
            _require_independent_answers(report, skeletons)


def _require_independent_answers(report: ProblemReport, skeletons: dict[str, str | None]) -> None:
    """Require a naive answer, and another that is no copy. `skeletons` has an entry for each file that answers."""
    copies = {}
    for original in (NAIVE, REFERENCE):
        for file in sorted(skeletons.keys() - {original, REFERENCE}):
            if skeletons[file] and skeletons[file] == skeletons.get(original):
                copies[file] = original
    for file, original in copies.items():
        text = f"The answer in alternatives/{file} is a copy of that in {original}, so it tests nothing."
        report.add("copied_answer", text)
    if NAIVE not in skeletons:
        report.add("no_naive_answer", f"alternatives/{NAIVE} has no answer in plain loops.")
    if not skeletons.keys() - {NAIVE, REFERENCE} - copies.keys():
        text = f"No file in alternatives/, apart from {NAIVE}, has an independently written answer."
        report.add("no_independent_answer", text)


def _skeleton(name: str, definitions: dict[str, _Definition]) -> str | None:
    """Return an answer's code with its helpers, and without local names, docstrings or annotations.

    So two answers have the same skeleton when one is a copy of the other. One that is no definition has none.
    """
    if name not in definitions:
        return None
    reached = [name]
    parts = []
    for current in reached:  # The list grows as helpers are met.
        root = _anonymous_copy(definitions[current])
        for node in ast.walk(root):
            if isinstance(node, ast.Name) and node.id in definitions:
                if node.id not in reached:
                    reached.append(node.id)
                node.id = f"helper {reached.index(node.id)}"
        parts.append(ast.dump(root))
    return "\n".join(parts)


def _anonymous_copy(definition: _Definition) -> _Definition:
    """Return a copy without its name, docstrings and annotations, and with its local variables numbered."""
    root = copy.deepcopy(definition)
    root.name = ""
    local_names = _local_names(root)
    for node in list(ast.walk(root)):
        if isinstance(node, _Definition) and ast.get_docstring(node) is not None:
            del node.body[0]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.arg = f"local {local_names.index(node.arg)}"
            node.annotation = None
        elif isinstance(node, ast.Name) and node.id in local_names:
            node.id = f"local {local_names.index(node.id)}"
    return root


def _local_names(root: ast.AST) -> list[str]:
    """Return the parameters and then the assigned variables, in the order in which they appear."""
    nodes = list(ast.walk(root))
    parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
    return parameters + [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
