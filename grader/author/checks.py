"""Imports an assignment's reference and checks, and reports the author's faults by file and line."""

import ast
import contextlib
import importlib
import re
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.author import problem
from grader.author.course import Assignment
from grader.author.importing import OwnModules, Workspace
from grader.author.problem import Problem
from grader.author.program import Program
from grader.author.reference import Reference, callees_first
from grader.author.short import finish_snapshots
from grader.author.trained import Trained
from grader.errors import AuthorError, LocatedError, UsageError
from grader.loader.given import is_given
from grader.loader.project import module_name
from grader.sandbox.guest.randomness import repeatably
from grader.sandbox.host.libraries import import_names
from grader.sandbox.packing import IS_SUPPLIED


@dataclass
class Checks:
    """An assignment's reference and checks, once they have been imported.

    Two files may each have a class or a function of one name. The name then means what it does in `file`.
    """

    answers: dict[str, Any]  # the reference's answer to each problem, and its classes
    problems: list[Problem]  # in the reference's order
    parts: dict[str, list[str]]  # for each function, the names of the variables that it returns
    procedures: set[str]  # the functions that return nothing
    given_classes: set[str]
    given_members: set[str]  # such as "Tin.__init__"
    workspace: Workspace
    altered: bool = False  # whether one variable was given another value on purpose
    file: str = ""
    class_files: dict[str, str] = field(default_factory=dict)  # the path of each class, by its name
    views: dict[str, "Checks"] = field(default_factory=dict, repr=False)  # for each file that holds a problem

    def seen_from(self, file: str) -> "Checks":
        """Return the checks with each name meaning what it does in one file."""
        return self.views.get(file, self)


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
    return text.rstrip(".").removesuffix(": ")


def load_checks(assignment: Assignment, altered: str | None = None) -> Checks:
    """Import an assignment's reference and checks afresh.

    `altered` names a variable of the reference that gets another value, to see what depends on it.
    """
    reference = Reference(assignment)
    modules = OwnModules(assignment, reference.paths, altered)
    workspace = Workspace(set(assignment.course.root.iterdir()), assignment.working_files())
    with modules.importable(), blame(assignment), workspace.entered():
        problems = _import_checks(reference)
        _name_problems(problems)
        # A program is never imported, and a trained result has no code.
        in_modules = [p for p in problems if not (p.traits.is_program or isinstance(p, Trained))]
        files = {declared.file: reference.module(declared.file) for declared in in_modules}
        answers = _find_answers(assignment, problems, files, workspace)
        _sort_problems(problems, reference, files)
    finish_snapshots()
    if assignment.is_project:
        workspace.modules = modules
    for name, path in reference.paths.items():
        if path not in files and name in modules.loaded:
            vars(modules.loaded[name])["__spec__"].loader_state = IS_SUPPLIED
    views: dict[str, Checks] = {}
    for file in files or [min(reference.paths.values())]:
        checks = views[file] = Checks({}, problems, {}, set(), set(), set(), workspace, bool(altered), file)
        checks.views = views
        _add_definitions(checks, reference, modules.classes)
        checks.answers |= answers
    return next(iter(views.values()))


def _import_checks(reference: Reference) -> list[Problem]:
    """Import the checks, and return the problems that they declare. They import what they use of a project."""
    assignment = reference.assignment
    if assignment.is_written_only:
        return []
    modules = assignment.check_modules()
    if not modules:
        raise UsageError(
            f"{assignment.folder / 'checks.py'} is missing: every assignment needs it, or a folder checks/."
        )
    if not reference.paths:
        raise UsageError(f"{assignment.reference_root} holds no .py file.")
    if "torch" in import_names(assignment.settings.packages):
        importlib.import_module("torch")  # `repeatably` seeds it only if it is already imported.
    problem.declared.clear()
    problem.being_checked[:] = [reference]
    try:
        with repeatably():
            if not assignment.is_project:
                importlib.import_module("reference")
            for name in modules:
                importlib.import_module(name)
    finally:
        problem.being_checked.clear()
    return list(problem.declared)


def _name_problems(problems: list[Problem]) -> None:
    """Put its module before the name of each problem whose function, class or variable has a namesake in another file."""
    names = [declared.local_name.partition(".")[0] for declared in problems]
    files: dict[str, set[str]] = {}
    for declared in problems:
        if isinstance(declared, Program) and names.count(declared.name) > 1:  # as hello.py may define `hello`
            declared.name = declared.local_name = re.sub(r"\W|^(?=\d)", "_", declared.file)
        files.setdefault(declared.local_name.partition(".")[0], set()).add(declared.file)
    for declared in problems:
        if len(files[declared.local_name.partition(".")[0]]) > 1:
            declared.name = f"{module_name(declared.file)}.{declared.local_name}"


def _sort_problems(problems: list[Problem], reference: Reference, files: dict[str, ModuleType]) -> None:
    """Put the problems in the order in which credit is carried forward. Those without a module come last."""
    order = reference.in_order(files)
    namespaces = {path: vars(module) for path, module in files.items()}
    if reference.assignment.is_project:  # Its files often have `main` at the top.
        for path, module in files.items():
            namespaces[path] = {name: getattr(module, name) for name in callees_first(module)}

    def position(declared: Problem) -> tuple[int, ...]:
        if declared.file not in files or declared.traits.is_program:
            return (len(order),)
        return order.index(declared.file), *declared.position_in(namespaces[declared.file])

    problems.sort(key=position)


def _find_answers(
    assignment: Assignment, problems: list[Problem], files: dict[str, ModuleType], workspace: Workspace
) -> dict[str, object]:
    """Return the reference's answer to each problem, and the class of each method under a name such as `q1.Net`."""
    answers = {}
    for declared in problems:
        namespace = vars(files[declared.file]) if declared.file in files else {}
        owner, _, method = declared.local_name.partition(".")
        with blame(assignment, declared.where):
            answers[declared.name] = _own_answer(declared, namespace, [assignment.folder, workspace.path])
            _require_declared_once(declared, problems)
        if method:
            answers[declared.name.removesuffix(f".{method}")] = namespace[owner]
    return answers


def _own_answer(declared: Problem, namespace: dict[str, object], folders: list[Path]) -> object:
    """Return the author's answer to a problem. A trained result is a file in one of `folders`."""
    if isinstance(declared, Trained):
        return declared.read_own_file(*folders)
    if isinstance(declared, Program):
        return declared.script
    try:
        return declared.traits.find(declared.local_name, namespace)
    except KeyError:
        raise AuthorError(f"{declared.file} does not define {declared.local_name}") from None


def _add_definitions(checks: Checks, reference: Reference, classes: dict[str, dict[str, type]]) -> None:
    """Add what the reference's files define. A name means what it does in `checks.file`, or in a file that it imports."""
    graded = {declared.file for declared in checks.problems}
    imported = reference.imported_by(checks.file)
    paths = sorted(reference.trees, key=lambda path: (path == checks.file, path in imported, path in graded))
    functions: dict[str, ast.FunctionDef] = {}
    given: dict[str, bool] = {}
    for path in paths:
        tree, lines, module = reference.trees[path], reference.lines[path], module_name(path)
        checks.answers |= classes.get(module, {})
        checks.class_files |= dict.fromkeys(classes.get(module, {}), path)
        own = functions_and_methods(tree)
        functions |= own | {f"{module}.{name}": node for name, node in own.items()}
        is_supplied = reference.assignment.is_project and path not in graded
        given |= {
            name: is_supplied or is_given(node, lines) for name, node in _classes_and_methods(tree).items()
        }
    checks.parts = {name: _returned_names(node) for name, node in functions.items()}
    checks.procedures = {name for name, node in functions.items() if not _returns_a_value(node)}
    handed_out = set(filter(given.get, given))
    checks.given_members = {name for name in handed_out if "." in name}
    checks.given_classes = handed_out - checks.given_members


def _classes_and_methods(module: ast.Module) -> dict[str, ast.stmt]:
    found: dict[str, ast.stmt] = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    return found | {name: node for name, node in functions_and_methods(module).items() if "." in name}


def _require_declared_once(declared: Problem, problems: list[Problem]) -> None:
    names = [other.name for other in problems]
    if "." in declared.local_name and declared.name.rpartition(".")[0] in names:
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
