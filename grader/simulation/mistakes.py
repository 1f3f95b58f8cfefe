"""Writes a declared mistake as a student would have written it.

`pack` gives a mistake's source. For one that was declared in the short form, that is a wrapper around the
author's lambdas, which no student would write. This module folds the lambdas into the function:

    _result = lambda right: -right                  def entropy(p):
    def _reference(p):                                  h = -np.sum(p * np.log(p))
        h = -np.sum(p * np.log(p))          ->          return -h
        return h
    def entropy(p):
        return _result(_reference(p=p))
"""

import ast
import builtins
import copy
import re
import textwrap
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from grader.author.problem import Problem
from grader.author.stubs import bound_names
from grader.sandbox.packing import pack

# What `author/short.py` calls the parts of a wrapper. `pack` adds underscores to a name that is taken.
_PART_OF_A_WRAPPER = re.compile(r"_+(answer|given|result|reference)")
_IMPORTS = (ast.Import, ast.ImportFrom)
_Node = TypeVar("_Node", bound=ast.AST)


class _CannotFold(Exception):
    """Folding this wrapper could change what it computes."""


@lru_cache(maxsize=1024)  # Most students share most of their statements.
def _parsed(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def with_mistake(problem: Problem, mistake: str, right_code: str, statements: Iterable[str]) -> str:
    """Return the code that replaces `right_code`, the top-level statement that holds the answer to `problem`.

    `statements` are all those of the file.
    """
    existing = [node for text in statements for node in _parsed(text)]
    taken = frozenset(name for node in existing for name in bound_names(node))
    is_member = "." in problem.local_name
    # A function or a class is defined under the problem's name. A method or a value is assigned to it.
    name = None if is_member or problem.traits.is_value else problem.local_name
    packed = pack(problem.mistakes[mistake], secret=True, name=name, taken=taken)
    *helpers, answer = _tidied(ast.parse(packed.source), taken)
    imported = {ast.unparse(node) for node in existing if isinstance(node, _IMPORTS)}
    parts = [text for text in map(ast.unparse, helpers) if text not in imported]
    if is_member:
        parts.append(_in_class(right_code, problem.local_name, answer, packed.name))
    elif problem.traits.is_value:
        parts.append(_assignment(problem.local_name, answer, packed.name))
    else:
        parts.append(ast.unparse(answer))
    return "\n\n\n".join(parts)


def names_in(node: ast.AST) -> set[str]:
    """Return every variable name that the code reads or assigns."""
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _assignment(variable: str, function: ast.stmt, function_name: str) -> str:
    """Return code that gives a variable the value that the function returns."""
    match function:
        case ast.FunctionDef(body=[ast.Return(ast.expr() as value)]) if not function.args.args:
            return f"{variable} = {ast.unparse(value)}"
    return f"{ast.unparse(function)}\n\n\n{variable} = {function_name}()"


def _in_class(class_code: str, dotted_name: str, function: ast.stmt, function_name: str) -> str:
    """Return the class with the function in place of one of its methods."""
    owner, _, method = dotted_name.partition(".")
    lines = class_code.split("\n")
    classes = [n for n in ast.parse(class_code).body if isinstance(n, ast.ClassDef) and n.name == owner]
    for member in (member for node in classes for member in node.body):
        if (
            isinstance(member, ast.FunctionDef)
            and member.name == method
            and isinstance(function, ast.FunctionDef)
        ):
            function.name = method
            # The decorators are above `lineno`, so they stay.
            indented = textwrap.indent(ast.unparse(function), " " * member.col_offset)
            return "\n".join([*lines[: member.lineno - 1], indented, *lines[member.end_lineno :]])
    return f"{class_code}\n\n\n{ast.unparse(function)}\n\n\n{dotted_name} = {function_name}"


def _tidied(module: ast.Module, taken: frozenset[str]) -> list[ast.stmt]:
    """Return packed code without its wrappers: the imports first, and the mistake itself last."""
    statements = [_in_usual_form(node) for node in module.body]
    definitions = {name: node for node in statements for name in bound_names(node)}
    for node in statements:
        if isinstance(node, ast.FunctionDef):
            try:
                node.body = _folded_body(node, definitions)
            except _CannotFold:
                continue  # The wrapper stays, and calls its parts as helpers.
    statements = _without_unused_parts(statements)
    _rename_parts(statements, taken)
    return sorted(statements, key=lambda node: not isinstance(node, _IMPORTS))


def _in_usual_form(node: ast.stmt) -> ast.stmt:
    """Write `f = lambda x: y` as a `def`, and `import math as math` as `import math`."""
    match node:
        case ast.Assign([ast.Name(name)], ast.Lambda(parameters, value)):
            return ast.parse(f"def {name}({ast.unparse(parameters)}): return {ast.unparse(value)}").body[0]
        case ast.Import([alias]) | ast.ImportFrom(names=[alias]) if alias.asname == alias.name:
            alias.asname = None
    return node


def _folded_body(function: ast.FunctionDef, definitions: Mapping[str, ast.stmt]) -> list[ast.stmt]:
    """Return a wrapper's body with its parts written out, or raise _CannotFold if that is not safe.

    Any other function keeps the body that it has.
    """
    match function.body:
        case [ast.Return(ast.Call() as call)] if any(map(_PART_OF_A_WRAPPER.fullmatch, names_in(call))):
            pass
        case _:
            return function.body
    match call.args:
        case [ast.Call() as reference_call]:
            return _with_result(_body_of_call(reference_call, definitions), call, definitions)
        case []:
            return _body_of_call(call, definitions)
    raise _CannotFold


def _body_of_call(call: ast.Call, definitions: Mapping[str, ast.stmt]) -> list[ast.stmt]:
    """Return the statements that a call of the reference, or of an `answer=`, runs."""
    match call.keywords:
        case [ast.keyword(None, ast.Dict(values=[_, given]))]:  # reference(**{**arguments, **given})
            changes = _changed_arguments(given, definitions)
            targets, values = ", ".join(changes), ", ".join(map(ast.unparse, changes.values()))
            body = copy.deepcopy(_called(call, definitions).body)
            _require_no_capture(changes.values(), body, _called(call, definitions))
            return [*ast.parse(f"{targets} = {values}").body, *body]
    return _with_defaults(call, definitions)


def _changed_arguments(given: ast.expr, definitions: Mapping[str, ast.stmt]) -> dict[str, ast.expr]:
    """Return the new value of each argument that a `given=` changes."""
    if isinstance(given, ast.Call):
        given = _single_expression(_with_defaults(given, definitions))
    elif isinstance(given, ast.Name) and isinstance(assignment := definitions[given.id], ast.Assign):
        given = assignment.value
    return _items_of_dict(given)


def _items_of_dict(node: ast.expr) -> dict[str, ast.expr]:
    """Return the items of `dict(x=1)` or of `{"x": 1}`. Raise _CannotFold for any other expression."""
    match node:
        case ast.Call(ast.Name("dict"), [], keywords) if keywords and all(k.arg for k in keywords):
            return {str(keyword.arg): keyword.value for keyword in keywords}
        case ast.Dict(keys, values) if keys and all(isinstance(key, ast.Constant) for key in keys):
            return {ast.literal_eval(key): value for key, value in zip(keys, values) if key}
    raise _CannotFold


def _with_result(body: list[ast.stmt], call: ast.Call, definitions: Mapping[str, ast.stmt]) -> list[ast.stmt]:
    """Return the reference's body, with a `result=` applied to what each `return` gives."""
    wrong = _single_expression(_with_defaults(call, definitions))
    function = _called(call, definitions)
    right = function.args.args[0].arg
    module = ast.Module(body, [])
    if not isinstance(body[-1], ast.Return):  # It may end without returning anything.
        raise _CannotFold
    # `result=` sees the arguments as they were passed, so those that the body assigns to are saved first.
    assigned = _assigned_in([module])
    saved = {k.arg: f"original_{k.arg}" for k in call.keywords if k.arg and k.arg in assigned}
    wrong = _substituted(wrong, {name: ast.Name(copy_name) for name, copy_name in saved.items()})
    if (names_in(wrong) - _assigned_in([wrong]) - {right}) & assigned:  # A global would become a local.
        raise _CannotFold
    _ApplyResult(wrong, right, names_in(module) | names_in(wrong)).visit(module)
    return [*(ast.parse(f"{copy_name} = {name}").body[0] for name, copy_name in saved.items()), *module.body]


class _ApplyResult(ast.NodeTransformer):
    """Replaces each `return value` by a return of `wrong`, in which the name `right` stands for that value."""

    def __init__(self, wrong: ast.expr, right: str, names_in_use: set[str]) -> None:
        self._wrong, self._right = wrong, right
        self._variable = _free_name("result", names_in_use)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.FunctionDef:
        return node  # An inner function's returns are its own.

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        statements: list[ast.stmt] = []
        value = node.value or ast.Constant(None)
        if not isinstance(value, ast.Name):
            statements = ast.parse(f"{self._variable} = {ast.unparse(value)}").body
            value = ast.Name(self._variable)
        return [*statements, ast.Return(_substituted(self._wrong, {self._right: value}))]


def _called(call: ast.Call, definitions: Mapping[str, ast.stmt]) -> ast.FunctionDef:
    """Return the definition of the function that a call names, or raise _CannotFold if there is none."""
    function = definitions.get(ast.unparse(call.func))
    if not isinstance(function, ast.FunctionDef):
        raise _CannotFold
    return function


def _with_defaults(call: ast.Call, definitions: Mapping[str, ast.stmt]) -> list[ast.stmt]:
    """Return a copy of the called function's body, with the defaults written in that the call does not replace."""
    function = _called(call, definitions)
    parameters = function.args
    if parameters.vararg or parameters.kwarg or parameters.kwonlyargs:
        raise _CannotFold
    defaults = dict(zip([p.arg for p in reversed(parameters.args)], reversed(parameters.defaults)))
    for keyword in call.keywords:
        defaults.pop(keyword.arg or "", None)
    return _substituted(ast.Module(function.body, []), defaults).body


def _single_expression(body: list[ast.stmt]) -> ast.expr:
    """Return the value of a body that is only a `return`. Raise _CannotFold for any other body."""
    match body:
        case [ast.Return(ast.expr() as value)]:
            return value
    raise _CannotFold


def _require_no_capture(values: Iterable[ast.expr], body: list[ast.stmt], function: ast.FunctionDef) -> None:
    """Raise _CannotFold if a global name in `values` would become one of the body's local variables."""
    local_names = _assigned_in(body) - {parameter.arg for parameter in function.args.args}
    for value in values:
        if (names_in(value) - _assigned_in([value])) & local_names:
            raise _CannotFold


def _assigned_in(roots: Iterable[ast.AST]) -> set[str]:
    """Return the names that the code assigns, with those of its loops, comprehensions and inner functions."""
    names = set()
    for node in (node for root in roots for node in ast.walk(root)):
        if isinstance(node, ast.Name) and isinstance(getattr(node, "ctx", None), ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            names.add(node.name)
    return names


def _substituted(root: _Node, values: Mapping[str, ast.expr]) -> _Node:
    """Return a copy of the code in which each of these names is replaced by its expression.

    Raise _CannotFold if the code assigns to one of them, or to a name in their expressions.
    """
    involved = {*values, *(name for value in values.values() for name in names_in(value))}
    if involved & _assigned_in([root]):
        raise _CannotFold
    # deepcopy's memo maps a node to its copy, so filling it in advance replaces those nodes.
    replacements = {id(n): values[n.id] for n in ast.walk(root) if isinstance(n, ast.Name) and n.id in values}
    return copy.deepcopy(root, replacements)


def _without_unused_parts(statements: list[ast.stmt]) -> list[ast.stmt]:
    """Drop the parts of wrappers that nothing calls any more. Packed code defines a name before it uses it."""
    kept: list[ast.stmt] = []
    used: set[str] = set()
    for node in reversed(statements):
        names = bound_names(node)
        if not kept or names & used or not any(map(_PART_OF_A_WRAPPER.fullmatch, names)):
            kept.insert(0, node)
            used |= names_in(node)
    return kept


def _rename_parts(statements: list[ast.stmt], taken: frozenset[str]) -> None:
    """Give a plain name to each part of a wrapper that is still called, and to each helper like `__log`."""
    module = ast.Module(statements, [])
    in_use = {*taken, *dir(builtins), *names_in(module), *_assigned_in([module])}
    renamed = {}
    for name in (name for node in statements[:-1] for name in bound_names(node)):
        if _PART_OF_A_WRAPPER.fullmatch(name):
            renamed[name] = _free_name("helper", in_use)
        elif name.startswith("__"):  # Inside a class, Python would mangle this name.
            renamed[name] = _free_name("_" + name.lstrip("_"), in_use)
        in_use.update(renamed.values())
    for node in ast.walk(module):
        if isinstance(node, ast.Name):
            node.id = renamed.get(node.id, node.id)
        elif isinstance(node, ast.FunctionDef):
            node.name = renamed.get(node.name, node.name)


def _free_name(wanted: str, in_use: set[str]) -> str:
    """Return `wanted`, with a number after it if it is in use."""
    name, number = wanted, 1
    while name in in_use:
        number += 1
        name = f"{wanted}_{number}"
    return name
