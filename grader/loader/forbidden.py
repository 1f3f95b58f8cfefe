"""Finds where code uses a name that the assignment forbids, also behind an alias or in a string."""

import ast
import builtins
from collections.abc import Collection, Iterator
from typing import NamedTuple

from grader.loader.code_file import CodeFile
from grader.loader.definitions import has_definition_inside
from grader.loader.statements import DEFINITIONS, IMPORTS, Statement

_LOOKUPS_BY_STRING = {"__import__", "import_module", "getattr"}


class Use(NamedTuple):
    """One use of a forbidden name."""

    name: str
    statement: Statement
    line: int


def forbidden_part(dotted: str, forbidden: list[str]) -> str | None:
    """Return the first forbidden name that is a part of a dotted name, as `scipy` is of `scipy.stats.norm`."""
    for name in forbidden:
        if f".{name}." in f".{dotted}.":
            return name
    return None


def first_use(reached: dict[CodeFile, set[Statement]], forbidden: list[str]) -> Use | None:
    """Return the use of a forbidden name to show the student, or None if these statements have none."""
    uses = [use for file, statements in reached.items() for use in _uses(file, statements, forbidden)]
    # Imports sort last, since the line that uses a name says more than the line that imports it.
    return min(
        uses,
        key=lambda use: (bool(use.statement.imported_name), use.statement.source.index, use.line),
        default=None,
    )


def using_forbidden(
    file: CodeFile, statements: Collection[Statement], forbidden: list[str]
) -> set[Statement]:
    """Return those of the statements that use a forbidden name."""
    return {use.statement for use in _uses(file, statements, forbidden)}


def _uses(file: CodeFile, statements: Collection[Statement], forbidden: list[str]) -> Iterator[Use]:
    if not forbidden:
        return
    for statement in _suspects(file, statements, forbidden):
        if statement.is_given or statement.error:
            continue
        for dotted, line in _dotted_names(file, statement):
            if name := forbidden_part(dotted, forbidden):
                yield Use(name, statement, line)


def _suspects(file: CodeFile, statements: Collection[Statement], forbidden: list[str]) -> Iterator[Statement]:
    """Yield the statements that could use a forbidden name. This quick test spares most a walk of their tree."""
    if any(_is_forbidden_import(star_import, forbidden) for star_import in file.star_imports):
        yield from statements
        return
    words = {name.rpartition(".")[2] for name in forbidden} | _LOOKUPS_BY_STRING
    for statement in statements:
        if _is_forbidden_import(statement, forbidden):
            words |= statement.names.binds  # an alias
    for statement in statements:
        names = statement.names
        if words & names.mentions or any(forbidden_part(module, forbidden) for module in names.imports):
            yield statement


def _is_forbidden_import(statement: Statement, forbidden: list[str]) -> bool:
    return bool(statement.imported_name and forbidden_part(statement.imported_name, forbidden))


def _dotted_names(file: CodeFile, statement: Statement) -> Iterator[tuple[str, int]]:
    """Yield each dotted name that a statement uses, with its line. An alias is replaced by what it stands for."""
    if statement.imported_name:
        # An import does no harm if the student defines the same name, which then wins.
        if not all(_is_students_own(file, name) for name in statement.names.binds):
            yield _what_import_binds(statement), statement.first
    elif statement.node:
        for node in ast.walk(statement.node):
            if isinstance(node, ast.stmt | ast.expr):
                for dotted in _names_in_node(file, statement, node):
                    yield dotted, node.lineno


def _names_in_node(file: CodeFile, statement: Statement, node: ast.AST) -> list[str]:
    """Return the dotted names that one node of a statement uses."""
    match node:
        # An import in a top-level block is left out, since it has a statement of its own.
        case ast.Import() | ast.ImportFrom() if isinstance(statement.node, DEFINITIONS):
            return [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
        case ast.Name() | ast.Attribute():
            return [_resolve(file, statement, node)]
        case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee)) if callee in _LOOKUPS_BY_STRING:
            return [str(argument.value) for argument in node.args if isinstance(argument, ast.Constant)]
    return []


def _resolve(file: CodeFile, statement: Statement, node: ast.expr) -> str:
    """Return `numpy.linalg.inv` for `np.linalg.inv`. The first part is empty unless it is from a library."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    root = ""
    names = statement.names
    if isinstance(node, ast.Name) and (node.id in names.reads_now or node.id in names.reads_later):
        root = _library_name(file, node.id)
    return ".".join([root, *reversed(attributes)])


def _library_name(file: CodeFile, name: str) -> str:
    """Return the dotted name that a global stands for, or an empty string if the student defines it."""
    assignments = _assignments(file, name)
    if not assignments:
        return _unbound_name(file, name)
    if _is_students_own(file, name):
        return ""
    outside_comparisons = [s for s in assignments if s not in file.comparisons]
    for statement in reversed(outside_comparisons or assignments):
        if statement.imported_name:
            return _what_import_binds(statement)
    return ""


def _unbound_name(file: CodeFile, name: str) -> str:
    """Return the dotted name of a global that no statement binds: it is a builtin, or from a star import."""
    if len(file.star_imports) != 1 or hasattr(builtins, name) or name in file.graded:
        return name
    imported = file.star_imports[0].imported_name or ""
    return imported.removesuffix("*") + name


def _assignments(file: CodeFile, name: str) -> list[Statement]:
    """Return the statements that bind a name. For an answer, these are only the attempts at it."""
    return file.answers.get(name) or file.assignments.get(name, [])


def _is_students_own(file: CodeFile, name: str) -> bool:
    return any(_binds_without_import(statement, name) for statement in _assignments(file, name))


def _binds_without_import(statement: Statement, name: str) -> bool:
    """Return whether a statement that binds a name does so by the student's own code."""
    if statement.node is None or isinstance(statement.node, IMPORTS):
        return False
    return not statement.names.imports or has_definition_inside(statement.node, name)


def _what_import_binds(statement: Statement) -> str:
    """Return the dotted name of what an import binds: `os` for `import os.path`, and `os.path` with an `as`."""
    match statement.node:
        case ast.Import([ast.alias(dotted, None)]):
            return dotted.partition(".")[0]
    return statement.imported_name or ""
