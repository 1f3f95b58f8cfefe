"""Finds where code uses a name that the assignment forbids, also behind an alias or in a string."""

import ast
import builtins
from collections.abc import Iterator

from grader.loader.code_file import CodeFile
from grader.loader.definitions import has_definition_inside
from grader.loader.statements import DEFINITIONS, Statement

_LOOKUPS_BY_STRING = {"__import__", "import_module", "getattr"}


def forbidden_part(dotted: str, forbidden: list[str]) -> str | None:
    """Return the first forbidden name that is a part of a dotted name, as `scipy` is of `scipy.stats.norm`."""
    for name in forbidden:
        if f".{name}." in f".{dotted}.":
            return name
    return None


def mark_uses(file: CodeFile, forbidden: list[str]) -> None:
    """Set `forbidden_use` on each of the student's statements that uses a forbidden name."""
    for statement in _suspects(file, forbidden):
        if statement.is_given or statement.error:
            continue
        uses = []
        for dotted, line in _dotted_names(file, statement, forbidden):
            if name := forbidden_part(dotted, forbidden):
                uses.append((line, name))
        statement.forbidden_use = min(uses, key=lambda use: use[0], default=None)


def _suspects(file: CodeFile, forbidden: list[str]) -> Iterator[Statement]:
    """Yield the statements that could use a forbidden name. This quick test spares most a walk of their tree."""
    if not forbidden:
        return
    words = {name.rpartition(".")[2] for name in forbidden} | _LOOKUPS_BY_STRING
    has_star_import = False
    for statement in file.statements:
        if statement.imported_name and forbidden_part(statement.imported_name, forbidden):
            words |= statement.names.binds  # an alias
            has_star_import |= statement in file.star_imports
    for statement in file.order:  # it has the members of classes too
        imports_one = any(forbidden_part(module, forbidden) for module in statement.names.imports)
        if has_star_import or imports_one or words & statement.names.mentions:
            yield statement


def _dotted_names(file: CodeFile, statement: Statement, forbidden: list[str]) -> Iterator[tuple[str, int]]:
    """Yield each dotted name that a statement uses, with its line. An alias is replaced by what it stands for."""
    assert statement.node
    if statement.imported_name:
        # An import does no harm if the student defines the same name, which then wins.
        if not all(_is_students_own(file, name) for name in statement.names.binds):
            yield _what_import_binds(statement), statement.first
        return
    for node in ast.walk(statement.node):
        match node:
            # An import in a top-level block is left out, since it has a statement of its own.
            case ast.Import() | ast.ImportFrom() if isinstance(statement.node, DEFINITIONS):
                module = getattr(node, "module", "")
                yield from ((f"{module}.{alias.name}", node.lineno) for alias in node.names)
            case ast.Name() | ast.Attribute():
                yield _resolve(file, statement, node, forbidden), node.lineno
            case ast.Call(ast.Name(callee) | ast.Attribute(attr=callee)) if callee in _LOOKUPS_BY_STRING:
                strings = [argument for argument in node.args if isinstance(argument, ast.Constant)]
                yield from ((str(string.value), node.lineno) for string in strings)


def _resolve(file: CodeFile, statement: Statement, node: ast.expr, forbidden: list[str]) -> str:
    """Return `numpy.linalg.inv` for `np.linalg.inv`. The first part is empty unless it is from a library."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    root = ""
    names = statement.names
    if isinstance(node, ast.Name) and (node.id in names.reads_now or node.id in names.reads_later):
        root = _library_name(file, node.id, forbidden)
    return ".".join([root, *reversed(attributes)])


def _library_name(file: CodeFile, name: str, forbidden: list[str]) -> str:
    """Return the dotted name that a global stands for, or an empty string if the student defines it."""
    assignments = _assignments(file, name)
    if not assignments:  # it is a builtin, or from a star import
        if len(file.star_imports) != 1 or hasattr(builtins, name) or name in file.graded:
            return name
        return str(file.star_imports[0].imported_name).removesuffix("*") + name
    imported = [_what_import_binds(statement) for statement in assignments if statement.imported_name]
    if not imported or _is_students_own(file, name):
        return ""
    # A forbidden import is never run, so an allowed one of the same name wins.
    allowed = [dotted for dotted in imported if not forbidden_part(dotted, forbidden)]
    return (allowed or imported)[-1]


def _assignments(file: CodeFile, name: str) -> list[Statement]:
    """Return the statements that bind a name. For an answer, these are only the attempts at it."""
    return file.answers.get(name) or file.assignments.get(name, [])


def _is_students_own(file: CodeFile, name: str) -> bool:
    """Return whether any statement binds a name by the student's own code, and not by an import."""
    for statement in _assignments(file, name):
        if statement.node and (not statement.names.imports or has_definition_inside(statement.node, name)):
            return True
    return False


def _what_import_binds(statement: Statement) -> str:
    """Return the dotted name of what an import binds: `os` for `import os.path`, and `os.path` with an `as`."""
    match statement.node:
        case ast.Import([ast.alias(dotted, None)]):
            return dotted.partition(".")[0]
    return statement.imported_name or ""
