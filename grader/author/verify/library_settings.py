"""Finds code that changes a library, such as its settings. That can bear on any problem, without being reached."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from grader.loader.names import root_name

_SETTER = re.compile(
    r"\.(set(_\w+|err\w*|context|locale|\w*limit)?|use(_\w+)?|rc(defaults|_file)?|(en|dis)able\w*|register\w*"
    r"|filterwarnings|simplefilter|getcontext|patch|update|insert|append|__setitem__|__enter__)$"
)
_NOT_SETTERS = {"numpy.insert", "numpy.append"}


def changes_settings(files: Iterable[str]) -> bool:
    """Return whether any of these modules may change a library, other than by a top-level statement of its own.

    Such a statement runs before any case does, and is in the key of every problem.
    """
    paths = [path for path in map(Path, files) if path.is_file()]
    own = {path.stem for path in paths} | {path.parent.name for path in paths} | {"grader"}
    for path in paths:
        module = ast.parse(path.read_bytes())
        nodes = list(ast.walk(module))
        libraries = _imported(nodes, own)
        plain = {statement.value for statement in module.body if isinstance(statement, ast.Expr)}
        plain.update(*(statement.targets for statement in module.body if isinstance(statement, ast.Assign)))
        if any(_changes_library(node, libraries) for node in nodes if node not in plain):
            return True
    return False


def _imported(nodes: list[ast.AST], own: set[str]) -> dict[str, str]:
    """Return the full name of all that some code imports from libraries, by the name that it has there."""
    found = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                found[alias.asname or name] = name
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    return {name: full for name, full in found.items() if full.partition(".")[0] not in own}


def _changes_library(node: ast.AST, libraries: dict[str, str]) -> bool:
    """Return whether an expression assigns to something of a library's, or calls a function that sets something."""
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return root_name(node) in libraries
        case ast.Call(ast.Name("setattr"), [target, *_]):
            return root_name(target) in libraries
        case ast.Call(function) if (root := root_name(function)) in libraries:
            name = libraries[root] + ast.unparse(function).removeprefix(root)
            return bool(_SETTER.search(name)) and "(" not in name and name not in _NOT_SETTERS
    return False
