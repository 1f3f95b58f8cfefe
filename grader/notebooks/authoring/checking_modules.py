"""Puts the sandbox's guards around the assertions in a course's own modules, such as a tests.py."""

import ast
import re

from grader.core.result import Files
from grader.engine.plan import Plan
from grader.notebooks.authoring.code import asserts_something
from grader.notebooks.authoring.scope import Scope
from grader.notebooks.grading.guarding import guarded


def guard_modules(plan: Plan) -> bool:
    """Give grading a guarded copy of each module that has assertions. Return whether there is any."""
    # In the working folder, a file of `data` takes the place of the supplied one, which students still get.
    supplied = _guarded_copies(plan.supplied | plan.data)
    private = _guarded_copies(plan.private)
    plan.data |= supplied
    plan.private |= private
    return bool(supplied or private)


def _guarded_copies(files: Files) -> Files:
    """Return a copy, with its assertions guarded, of each Python file that asserts or raises."""
    copies = {}
    for path, content in files.items():
        if not path.endswith(".py") or not re.search(rb"assert|raise", content):
            continue
        try:
            module = ast.parse(content)
        except (SyntaxError, ValueError):
            continue
        scope = Scope(set())
        for statement in module.body:
            scope.note(statement)
        copies[path] = ast.unparse(_Assertions(scope).visit(module)).encode()
    return copies


class _Assertions(ast.NodeTransformer):
    """Guards only what checks something, since students' code may use the rest of the module."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def visit_Assert(self, node: ast.stmt) -> ast.AST:
        if not asserts_something(node):
            return node
        return ast.parse(guarded(node, self._scope.origin)).body[0]

    visit_Expr = visit_Assert

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.body[-1], ast.Raise):
            node.test = ast.parse(guarded(node.test, self._scope.origin), mode="eval").body
        return node
