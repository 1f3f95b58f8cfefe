"""Tells a student's attempts at a graded function or class from the other statements that reuse its name."""

import ast
import re
from collections.abc import Collection, Mapping

from grader.loader.names import root_name
from grader.loader.statements import DEFINITIONS, Statement

Assignments = Mapping[str, list[Statement]]  # a file's statements, by each name that they bind

_SETS_GLOBAL_BY_STRING = re.compile(r"setattr\(|globals\(\)(\.update|\[[^\n]*?\] *=(?!=))")


def definitions_of(
    name: str, candidates: list[Statement], assignments: Assignments, misfits: Collection[Statement]
) -> list[Statement]:
    """Return the candidates that are attempts at defining `name`, in order.

    A later import or result that reuses the name is not an attempt. Nor is a later function among the
    `misfits`, which cannot take the stub's arguments.
    """
    definitions = without_fallbacks([s for s in candidates if _defines(s, name, assignments)])
    if not definitions:  # the answer may still be an import, or the result of a call
        return [s for s in candidates if name not in s.names.reads_now and not s.error]
    if not all(statement in misfits for statement in definitions):
        while definitions[-1] in misfits:
            definitions.pop()
    chosen = set(definitions)
    from_first = candidates[candidates.index(definitions[0]) :]
    return [statement for statement in from_first if statement in chosen or _wraps(statement, name)]


def without_fallbacks(statements: list[Statement]) -> list[Statement]:
    """Return the statements that are not fallbacks, or all of them if there are no others."""
    return [statement for statement in statements if not statement.is_fallback] or statements


def is_definition(node: ast.stmt | None) -> bool:
    """Return whether a node is a `def`, a `class`, or the assignment of a lambda."""
    if isinstance(node, ast.Assign):
        return isinstance(node.value, ast.Lambda)
    return isinstance(node, DEFINITIONS)


def does_work(statement: Statement) -> bool:
    """Return whether a statement is something other than an import or a definition."""
    return not statement.imported_name and not is_definition(statement.node)


def has_definition_inside(node: ast.AST, name: str) -> bool:
    """Return whether a node defines `name` at any depth, as a `def` under an `if` does."""
    return any(isinstance(inner, DEFINITIONS) and inner.name == name for inner in ast.walk(node))


def parameters_of(statement: Statement) -> list[str]:
    """Return the positional parameters of the function that a statement defines, if they are known."""
    signature = _signature(statement)
    if signature is None:
        return []
    return [parameter.arg for parameter in [*signature.posonlyargs, *signature.args]]


def cannot_take(statement: Statement, parameters: list[str]) -> bool:
    """Return whether a statement defines a function that cannot be called with one argument for each parameter."""
    signature = _signature(statement)
    if signature is None:
        return False
    own = [*signature.posonlyargs, *signature.args, signature.vararg, *signature.kwonlyargs, signature.kwarg]
    if [parameter.arg for parameter in own if parameter] == [name.lstrip("*") for name in parameters]:
        return False  # It has the stub's own parameters, of whatever kind.
    positional = len(parameters_of(statement))
    takes_too_few = positional < len(parameters) and not signature.vararg
    needs_too_many = positional - len(signature.defaults) > len(parameters)
    needs_a_keyword = None in signature.kw_defaults
    return takes_too_few or needs_too_many or needs_a_keyword


def bound_by_string(statement: Statement, graded: Collection[str], assignments: Assignments) -> set[str]:
    """Return the graded names that a statement may define through `exec`, `globals()` or `setattr`."""
    reads = statement.names.reads_now
    if reads.isdisjoint(("exec", "globals", "setattr")):
        return set()
    found = set()
    if "exec" in reads:
        # The code is in the statement itself, or in a variable that it reads.
        variables = [assignments[name][-1] for name in reads.difference(graded) if assignments.get(name)]
        code = "\n".join(holder.text for holder in [statement, *variables])
        found |= {name for name in graded if f"def {name}(" in code}
    text = statement.text
    if _SETS_GLOBAL_BY_STRING.search(text):
        found |= {name for name in graded if re.search(rf"""["']{name}["']""", text)}
    return found


def _signature(statement: Statement) -> ast.arguments | None:
    """Return the parameters of a plain function or lambda. A decorator could change them, so it gives None."""
    match statement.node:
        case ast.FunctionDef(args=arguments, decorator_list=[]) | ast.Assign(value=ast.Lambda(arguments)):
            return arguments
    return None


def _defines(statement: Statement, name: str, assignments: Assignments) -> bool:
    """Return whether a statement that binds `name` makes it a function or a class of the student's own."""
    match statement.node:
        case None:  # it is not Python
            return any(keyword in statement.text for keyword in ("def ", "class ", "lambda"))
        case node if is_definition(node):
            return True
        case ast.Assign(value=ast.Name(other)):  # f = my_version
            return any(_is_own_version(s, name) for s in assignments.get(other, []))
        case ast.Assign(value=ast.Call(ast.Name(callee) | ast.Attribute(attr=callee))):  # f = make_f()
            return callee == "partial" or any(map(_returns_a_function, assignments.get(callee, [])))
    return has_definition_inside(statement.node, name)


def _wraps(statement: Statement, name: str) -> bool:
    """Return whether a statement wraps the function, as `f = lru_cache(f)` does and `f = f(x)` does not."""
    match statement.node:
        case ast.Assign(value=ast.Call(args=[ast.Name(first), *_]) as call):
            return first == name and root_name(call.func) != name
    return False


def _is_own_version(statement: Statement, name: str) -> bool:
    """Return whether a statement is a definition, or saves the answer to put it back later, as `mine = f` does."""
    if isinstance(statement.node, DEFINITIONS):
        return True
    value = getattr(statement.node, "value", None)
    return isinstance(value, ast.Name) and value.id == name


def _returns_a_function(statement: Statement) -> bool:
    """Return whether a statement defines a function that ends by returning a lambda or an inner function."""
    match statement.node:
        case ast.FunctionDef(body=[*body, ast.Return(ast.Name(returned))]):
            return any(isinstance(inner, ast.FunctionDef) and inner.name == returned for inner in body)
        case ast.FunctionDef(body=[*_, ast.Return(ast.Lambda())]):
            return True
    return False
