"""Imports an assignment's reference and checks, and reports the author's faults by file and line."""

import ast
import contextlib
import importlib.util
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from grader.author import problem
from grader.author.course import Assignment
from grader.author.importing import own_modules
from grader.author.objects.constructions import watch_classes
from grader.author.problem import Problem
from grader.author.snapshots import finish_snapshots
from grader.author.workspace import Workspace
from grader.errors import AuthorError, UsageError
from grader.loader.given import is_given
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.host.libraries import import_names


@dataclass
class Checks:
    answers: dict[str, Any]  # the reference's, and its classes
    problems: list[Problem]  # in the reference's order
    parts: dict[str, list[str]]  # what each function calls the things that it returns
    procedures: set[str]  # the functions that return nothing
    given_classes: set[str]
    given_members: set[str]  # as in "Tin.__init__"
    workspace: Workspace
    altered: bool = False  # a variable has another value than its own


@contextlib.contextmanager
def blame(assignment: Assignment, where: str = "") -> Iterator[None]:
    """Turns any exception into an AuthorError at the innermost line of the author's, or else at `where`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        folder, root = str(assignment.folder), f"{assignment.course.root}/"
        if isinstance(error, UsageError) or (
            isinstance(error, AuthorError) and str(error).startswith("solutions")
        ):
            raise
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError):
            frames.append((error.filename or "", error.lineno))
        own = [f"{file}, line {line}" for file, line in frames if file.startswith(folder)]
        cause = getattr(error, "msg", None) or str(error)
        cause = cause if isinstance(error, AuthorError) else f"{type(error).__name__}: {cause}"
        place = own[-1] if own else where or folder
        origin = f", for {where}" if where and where.rpartition(",")[0] not in place else ""
        raise AuthorError(f"{place}{origin}: {cause.rstrip('.')}.".replace(root, "")) from error


def load_checks(assignment: Assignment, altered: str | None = None) -> Checks:
    """`altered` names a variable of the reference that gets another value, to see what depends on it."""
    folder, modules = assignment.folder, assignment.check_modules()
    if not (folder / "reference.py").is_file():
        raise UsageError(f"{folder / 'reference.py'} is missing: every assignment needs one.")
    if not modules:
        raise UsageError(
            f"{folder / 'checks.py'} is missing: every assignment needs it, or a folder checks/."
        )
    problem.declared.clear()
    with blame(assignment):
        if "torch" in import_names(assignment.settings.packages):
            importlib.import_module("torch")  # first, so that it is seeded too
    workspace = Workspace(assignment.course.root)
    with own_modules(folder, altered), blame(assignment), workspace.entered(), repeatably():
        with repeatably():
            reference = importlib.import_module("reference")
        classes = watch_classes(reference)
        for name in modules:
            importlib.import_module(name)
    finish_snapshots()
    names, answers = vars(reference), dict[str, Any](classes)
    for declared in problem.declared:
        with blame(assignment, declared.where):
            try:
                answers[declared.name] = declared.answer_in(names)
            except KeyError:
                raise AuthorError(f"reference.py does not define {declared.name}") from None
            if "." in declared.name and declared.name.partition(".")[0] in (o.name for o in problem.declared):
                raise AuthorError(f"{declared.name} is a problem, so its whole class cannot be one too")
            if sum(other.name == declared.name for other in problem.declared) > 1:
                raise AuthorError(f"{declared.name} is declared twice")
    source = importlib.util.decode_source((folder / "reference.py").read_bytes())
    tree = ast.parse(source)
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    for owner in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        functions |= {f"{owner.name}.{m.name}": m for m in owner.body if isinstance(m, ast.FunctionDef)}
    parts = {name: _returned_names(function) for name, function in functions.items()}
    procedures = {name for name, function in functions.items() if not _returns_a_value(function)}
    return Checks(
        answers,
        sorted(problem.declared, key=lambda p: p.position_in(names)),
        parts,
        procedures,
        {n.name for n in tree.body if isinstance(n, ast.ClassDef) and is_given(n, source.split("\n"))},
        {name for name, node in functions.items() if "." in name and is_given(node, source.split("\n"))},
        workspace,
        bool(altered),
    )


def _returns_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Yield | ast.YieldFrom):
        return True
    if isinstance(node, ast.Return):
        return node.value is not None and ast.unparse(node.value) != "None"
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.FunctionDef))
    return any(map(_returns_a_value, inner))


def _returned_names(function: ast.FunctionDef) -> list[str]:
    """Empty for a part that has no name."""
    last = function.body[-1]
    value = last.value if isinstance(last, ast.Return) else None
    return [getattr(item, "id", "") for item in (value.elts if isinstance(value, ast.Tuple) else [value])]
