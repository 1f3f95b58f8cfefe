"""Imports an assignment's reference and checks, and reports the author's faults by file and line."""

import ast
import contextlib
import importlib.util
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader.author import problem
from grader.author.course import Assignment
from grader.author.importing import Workspace, own_modules
from grader.author.objects.constructions import watch_classes
from grader.author.problem import Problem
from grader.author.short import finish_snapshots
from grader.author.trained import Trained
from grader.errors import AuthorError, LocatedError, UsageError
from grader.loader.given import is_given
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.host.libraries import import_names


@dataclass
class Checks:
    """An assignment's reference and checks, once they have been imported."""

    answers: dict[str, Any]  # the reference's answer to each problem, and its classes
    problems: list[Problem]  # in the reference's order
    parts: dict[str, list[str]]  # for each function, the names of the variables that it returns
    procedures: set[str]  # the functions that return nothing
    given_classes: set[str]
    given_members: set[str]  # such as "Tin.__init__"
    workspace: Workspace
    altered: bool = False  # whether one variable was given another value on purpose


@contextlib.contextmanager
def blame(assignment: Assignment, where: str = "") -> Iterator[None]:
    """Turn an exception inside the block into an AuthorError that names the author's file and line.

    That is the innermost line of the author's in the traceback, or else `where`.
    """
    try:
        yield
    except (UsageError, LocatedError):
        raise
    except (Exception, SystemExit) as error:
        place = _authors_line(error, assignment.folder) or where or str(assignment.folder)
        file_of_declaration = where.rpartition(",")[0]
        if file_of_declaration not in place:
            place += f", for {where}"
        message = f"{place}: {_cause(error)}."
        raise LocatedError(
            assignment.in_own_terms(message).replace(f"{assignment.course.root}/", "")
        ) from error


def _authors_line(error: BaseException, folder: Path) -> str | None:
    """Return the innermost place in the traceback that is in one of the assignment's files."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename or "", error.lineno))
    for file, line in reversed(frames):
        if file.startswith(str(folder)):
            return f"{file}, line {line}"
    return None


def _cause(error: BaseException) -> str:
    text = getattr(error, "msg", None) or str(error)
    if not isinstance(error, AuthorError):
        text = f"{type(error).__name__}: {text}"
    return text.rstrip(".")


def load_checks(assignment: Assignment, altered: str | None = None) -> Checks:
    """Import an assignment's reference and checks afresh.

    `altered` names a variable of the reference that gets another value, to see what depends on it.
    """
    workspace = Workspace(assignment.working_paths())
    reference, classes = _import_modules(assignment, workspace, altered)
    problems = list(problem.declared)
    answers: dict[str, object] = dict(classes)
    for declared in problems:
        with blame(assignment, declared.where):
            answers[declared.name] = _own_answer(declared, reference, [assignment.folder, workspace.path])
            _require_declared_once(declared, problems)
    source = importlib.util.decode_source((assignment.folder / "reference.py").read_bytes())
    tree, lines = ast.parse(source), source.split("\n")
    functions = functions_and_methods(tree)
    return Checks(
        answers=answers,
        problems=sorted(problems, key=lambda declared: declared.position_in(reference)),
        parts={name: _returned_names(node) for name, node in functions.items()},
        procedures={name for name, node in functions.items() if not _returns_a_value(node)},
        given_classes={n.name for n in tree.body if isinstance(n, ast.ClassDef) and is_given(n, lines)},
        given_members={name for name, node in functions.items() if "." in name and is_given(node, lines)},
        workspace=workspace,
        altered=bool(altered),
    )


def _own_answer(declared: Problem, reference: dict[str, object], folders: list[Path]) -> object:
    """Return the author's answer to a problem. A trained result is a file in one of `folders`."""
    if isinstance(declared, Trained):
        return declared.read_own_file(*folders)
    try:
        return declared.traits.find(declared.name, reference)
    except KeyError:
        raise AuthorError(f"reference.py does not define {declared.name}") from None


def _import_modules(
    assignment: Assignment, workspace: Workspace, altered: str | None
) -> tuple[dict[str, object], dict[str, type]]:
    """Import the reference and then the checks, which fill `problem.declared`. Return the reference's names and classes."""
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
            importlib.import_module("torch")  # `repeatably` seeds it only if it is already imported.
    with own_modules(folder, altered), blame(assignment), workspace.entered(), repeatably():
        with repeatably():  # What the reference draws must not change what the checks draw.
            reference = importlib.import_module("reference")
        classes = watch_classes(reference)
        for name in modules:
            importlib.import_module(name)
    finish_snapshots()
    return vars(reference), classes


def _require_declared_once(declared: Problem, problems: list[Problem]) -> None:
    names = [other.name for other in problems]
    owner, _, method = declared.name.partition(".")
    if method and owner in names:
        raise AuthorError(f"{declared.name} is a problem, so its whole class cannot be one too")
    if names.count(declared.name) > 1:
        raise AuthorError(f"{declared.name} is declared twice")


def functions_and_methods(module: ast.Module) -> dict[str, ast.FunctionDef]:
    """Return the top-level functions by name, and the methods by names such as "Stack.push"."""
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            functions |= {f"{node.name}.{m.name}": m for m in node.body if isinstance(m, ast.FunctionDef)}
    return functions


def _returns_a_value(node: ast.AST) -> bool:
    """Return whether a function yields, or returns anything but None. Its inner functions do not count."""
    if isinstance(node, ast.Yield | ast.YieldFrom):
        return True
    if isinstance(node, ast.Return):
        return node.value is not None and ast.unparse(node.value) != "None"
    inner = (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.FunctionDef))
    return any(map(_returns_a_value, inner))


def _returned_names(function: ast.FunctionDef) -> list[str]:
    """Return the name of each part in a function's last `return`, or "" for a part that is not a variable."""
    match function.body[-1]:
        case ast.Return(ast.Tuple(parts)):
            return [getattr(part, "id", "") for part in parts]
        case ast.Return(ast.Name(name)):
            return [name]
    return [""]
