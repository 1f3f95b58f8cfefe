"""Verifies that right answers pass in good time, and that enough of them were written independently."""

import ast
import contextlib
import copy

from grader.author.verify.report import ProblemReport, Report
from grader.core.result import Files
from grader.engine import Engine
from grader.engine.dependencies import Dependencies
from grader.engine.plan import Plan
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


def right_answers(alternatives: Files, plan: Plan, engine: Engine, report: Report) -> None:
    """Run the reference and each alternative in the sandbox, and add what is wrong with them to the report."""
    submissions = {REFERENCE: plan.reference} | {name: {name: code} for name, code in alternatives.items()}
    # For each problem, the skeleton of its answer in each file that answers it.
    answers: dict[str, dict[str, str | None]] = {problem.name: {} for problem in plan.problems}
    for file, files in submissions.items():
        skeletons = _skeletons(files[file])
        for name in _run_file(file, files, plan, engine, report):
            answers[name][file] = skeletons.get(name)
    for problem in plan.problems:
        findings = report.problems[problem.name]
        if findings.naive_share > LIMIT_AFTER_TIMEOUT:
            findings.fault(
                f"alternatives/{NAIVE} needs over a fifth of the time limit: shrink the case, or raise its time_factor."
            )
        if not problem.traits.is_value:
            _require_independent_answers(findings, answers[problem.name])


def _run_file(file: str, files: Files, plan: Plan, engine: Engine, report: Report) -> list[str]:
    """Run one file of right answers on every case, and return the names of the problems that it answers."""
    answered = []
    seconds = plan.limits.cpu_seconds
    with contextlib.closing(_TimedSession(engine.backend, engine.loader_spec, files)) as session:
        analysis = session.open()
        if "unreadable" in analysis:
            raise AuthorError(f"{file} holds no answer: write one in it, or delete it.")
        dependencies = Dependencies(plan, analysis)
        for problem in plan.problems:
            findings = report.problems[problem.name]
            refusal = dependencies.refusal(problem)
            if refusal and refusal["outcome"] == "not_attempted" and file != REFERENCE:
                continue  # An alternative need not answer every problem.
            answered.append(problem.name)
            if refusal:
                findings.fault(f"{file} is refused. {refusal['message']}")
                continue
            session.slowest = 0.0
            _record_run(
                findings, file, ProblemRun(problem, session, seconds).run(public=True).run(public=False)
            )
            if file == NAIVE:
                findings.naive_share = max(findings.naive_share, session.slowest / seconds)
    return answered


def _record_run(findings: ProblemReport, file: str, run: ProblemRun) -> None:
    """Record the first case that a right answer fails, and how much of the tolerance it uses."""
    if run.failures:
        first = run.failures[0]
        findings.fault(f"{file} fails the case {first.case.name}: {first.cause}")
    margins = [seen.verdict.margin for seen in run.observations]
    findings.worst_right = max([findings.worst_right, *margins])


def _require_independent_answers(findings: ProblemReport, skeletons: dict[str, str | None]) -> None:
    """Require a naive answer, and another that is no copy. A skeleton is None unless the answer is a definition."""
    copies = {}
    for original in (NAIVE, REFERENCE):
        for file in sorted(skeletons.keys() - {original, REFERENCE}):
            if skeletons[file] and skeletons[file] == skeletons.get(original):
                copies[file] = original
    for file, original in copies.items():
        findings.warn(
            f"The answer in alternatives/{file} is a copy of that in {original}, so it tests nothing."
        )
    if NAIVE not in skeletons:
        findings.fault(f"alternatives/{NAIVE} has no answer in plain loops.")
    if not skeletons.keys() - {NAIVE, REFERENCE} - copies.keys():
        findings.fault(f"No file in alternatives/, apart from {NAIVE}, has an independently written answer.")


def _skeletons(source: bytes) -> dict[str, str]:
    """Return the skeleton of each top-level function, class and method.

    A skeleton is the code with its helpers, and without local names, docstrings or annotations.
    So two answers have the same skeleton when one is a copy of the other.
    """
    definitions = {node.name: node for node in ast.parse(source).body if isinstance(node, _Definition)}
    for owner in list(definitions.values()):
        if isinstance(owner, ast.ClassDef):
            definitions |= {f"{owner.name}.{m.name}": m for m in owner.body if isinstance(m, ast.FunctionDef)}
    return {name: _skeleton(name, definitions) for name in definitions}


def _skeleton(name: str, definitions: dict[str, _Definition]) -> str:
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
