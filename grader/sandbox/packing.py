"""Packs an author's function or class as self-contained source, so that a plan is plain data.

Unlike a pickle, source reads the same in every version of Python, and a hand-out can be searched for it.
"""

import ast
import copy
import dis
import inspect
import linecache
import math
import pickle
import sys
from functools import lru_cache, partial
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import adapter_for, live
from grader.errors import AuthorError
from grader.loader.names import scan
from grader.loader.statements import first_line

# A module of the reference has one of these as the `loader_state` of its spec.
HOLDS_ANSWERS, IS_SUPPLIED = "holds answers", "is supplied"
_LITERALS = (type(None), int, float, complex, str, bytes, range)


def pack(
    value: object, secret: bool, name: str | None = None, taken: frozenset[str] = frozenset()
) -> wire.Code:
    """Return source that defines `value` and all that it uses.

    Code that is not `secret` reaches students, so it may not use the reference. Helpers avoid the names in `taken`.
    """
    packer = _Packer(secret, set(taken) - {name})
    wanted = name or getattr(value, "__name__", "")
    return packer.code_of(value, wanted if wanted.isidentifier() else "function")


def pack_for_sandbox(function: object) -> wire.Code:
    """Pack a function with a copy of what it uses from the judges, which the sandbox may be unable to import."""
    return _Packer(False, set(), copied=("grader.judge.",)).code_of(function, "around")


def where(function: Any) -> str:
    """Return the file and line at which a function is defined."""
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"


class _Packer:
    """Collects the statements that define some values, each after the statements that it needs."""

    def __init__(self, secret: bool, taken: set[str], copied: tuple[str, ...] = ()) -> None:
        """Start with nothing packed. Only `secret` code, which never reaches students, may use the reference.

        Aliases avoid the names in `taken`. What is from a module whose name starts with one of `copied` is copied
        in.
        """
        self.secret, self.taken, self.copied = secret, taken, copied
        self.lines: list[str] = []
        # By id. Each value is kept with its alias, so that no other object can get its id.
        self.aliases: dict[int, tuple[str, object]] = {}

    def code_of(self, value: object, wanted: str) -> wire.Code:
        """Pack a value and all that it uses, and return the source with the name that the value has in it."""
        alias = self.add(value, wanted)
        return wire.Code("\n".join(self.lines) + "\n", alias)

    def add(self, value: object, wanted: str) -> str:
        """Define the value, unless that is done already, and return the name that it has in the packed code."""
        if id(value) in self.aliases:
            return self.aliases[id(value)][0]
        alias = wanted
        while alias in self.taken:
            alias = f"_{alias}"
        self.taken.add(alias)
        self.aliases[id(value)] = alias, value
        self.lines.append(self._statement(value, alias))
        return alias

    def _statement(self, value: object, alias: str) -> str:
        """Return the import, assignment or definition that gives the value this name."""
        if isinstance(value, ModuleType) and self.secret and _library(value.__name__) is not value:
            return f"{alias} = {self._course_module(value)}"
        if isinstance(value, ModuleType):
            return f"import {value.__name__} as {alias}"
        home = _importable_from(value) if callable(value) else None
        if home and not home[0].startswith(self.copied):
            return f"from {home[0]} import {home[1]} as {alias}"
        if expression := self._library_object(value):
            return f"{alias} = {expression}"
        if callable(value):
            return self._definition(inspect.unwrap(value), alias)
        return f"{alias} = {self._literal(value)}"

    def _course_module(self, module: ModuleType) -> str:
        """Return an expression for a course's module that is used as a whole, as in `getattr(models, name)`."""
        members = {}
        for name, member in vars(module).items():
            home = getattr(member, "__module__", None) or getattr(member, "__name__", "")
            if f"{home}.".startswith(f"{module.__name__}.") and not name.startswith("__"):
                members[name] = self.add(member, f"_{name}")
        listed = ", ".join(f"{name}={alias}" for name, alias in members.items())
        return f"{self.add(SimpleNamespace, 'SimpleNamespace')}({listed})"

    def _library_object(self, value: Any) -> str | None:
        """Return an expression for a partial function, a library's loss or distribution, or such an object's method."""
        if self.secret and type(value).__module__ == "torch.nn.modules.loss":
            return f"{self.add(pickle.loads, 'loads')}({pickle.dumps(value)!r})"
        if isinstance(value, partial):
            return self._call(partial, [value.func, *value.args], value.keywords)
        if _is_frozen_distribution(value):
            family = getattr(sys.modules["scipy.stats"], value.dist.name)
            return self._call(family, list(value.args), value.kwds)
        owner = value.__self__ if inspect.ismethod(value) else None
        if owner is not None and (_is_frozen_distribution(owner) or _importable_from(owner)):
            return f"{self.add(owner, 'helper')}.{value.__name__}"
        return None

    def _call(self, function: object, arguments: list[object], keywords: dict[str, object]) -> str:
        return f"{self.add(function, 'helper')}(*{self._literal(arguments)}, **{self._literal(keywords)})"

    def _literal(self, value: object) -> str:
        """Return an expression for the value, packing any function in it. Raise AuthorError if it cannot be packed."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, _LITERALS):
            return repr(value)
        if isinstance(value, np.ndarray | dict | list | tuple | set | frozenset):
            return self._container(value)
        if callable(value) or _is_frozen_distribution(value):
            return self.add(value, "helper")
        if adapter_for(type(value)):
            revive, decode = self.add(live, "live"), self.add(wire.from_tree, "from_tree")
            return f"{revive}({decode}({self._literal(wire.to_tree(value))}))"
        advice = "make it inside the function that uses it"
        raise AuthorError(f"a {type(value).__name__} cannot be packed: {advice}")

    def _container(self, value: Any) -> str:
        """Return an expression for an array, a dict, a list, a tuple or a set."""
        if isinstance(value, np.ndarray):
            return f"{self.add(np, 'np')}.array({self._literal(value.tolist())}, {value.dtype.name!r})"
        if isinstance(value, dict):
            pairs = (f"{self._literal(key)}: {self._literal(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        items = sorted(value) if isinstance(value, set | frozenset) else value
        listed = f"[{', '.join(map(self._literal, items))}]"
        return listed if isinstance(value, list) else f"{type(value).__name__}({listed})"

    def _definition(self, value: Any, alias: str) -> str:
        """Return the source of a function or a class, under the name `alias`."""
        function = _function_with_source(value)
        if not self.secret and _role(function.__globals__) == HOLDS_ANSWERS:
            raise AuthorError(
                f"students would get the reference's {value.__name__}, through code that uses it"
            )
        node = copy.deepcopy(_find(function, is_class=isinstance(value, type)))
        if not isinstance(node, ast.ClassDef):
            self._fill_in_defaults(node.args, function)
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            _spell_out_super(node)
        _strip_docstrings_and_annotations(node)
        node = _Rebinder(self, _values_used(node, function, value.__name__)).visit(node)
        if isinstance(node, ast.Lambda):
            return f"{alias} = {ast.unparse(node)}"
        node.name = alias
        return ast.unparse(node)

    def _fill_in_defaults(self, arguments: ast.arguments, function: FunctionType) -> None:
        """Replace each default by its value, because the scope in which it was computed is gone."""
        keywords = function.__kwdefaults__ or {}
        arguments.defaults = [self._expression(default) for default in function.__defaults__ or ()]
        for index, parameter in enumerate(arguments.kwonlyargs):
            if parameter.arg in keywords:
                arguments.kw_defaults[index] = self._expression(keywords[parameter.arg])

    def _expression(self, value: object) -> ast.expr:
        return ast.parse(self._literal(value), mode="eval").body


class _Rebinder(ast.NodeTransformer):
    """Points each free name at its packed copy. What is used from a course's own module is copied in."""

    def __init__(self, packer: _Packer, scope: dict[str, object]) -> None:
        self.packer, self.scope = packer, scope

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.scope:
            return node
        return ast.Name(self.packer.add(self.scope[node.id], node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if module := self._course_module(node.value):
            return ast.Name(self.packer.add(getattr(module, node.attr), f"_{node.attr}"))
        return self.generic_visit(node)

    def _course_module(self, node: ast.expr) -> ModuleType | None:
        """Return the course's own module that an expression such as `inputs` or `checks.shared` names."""
        found = None
        if isinstance(node, ast.Attribute):
            found = getattr(self._course_module(node.value), node.attr, None)
        elif isinstance(node, ast.Name):
            found = self.scope.get(node.id)
        if isinstance(found, ModuleType) and _library(found.__name__) is not found:
            return found
        return None


def _role(namespace: dict[str, object]) -> object:
    """Return HOLDS_ANSWERS or IS_SUPPLIED for the globals of a module of the reference."""
    return getattr(namespace.get("__spec__"), "loader_state", None)


def _library(name: str) -> ModuleType | None:
    """Return the loaded module of that name, unless it is the course's own.

    Of those, only a project's stay in sys.modules while the checks run.
    """
    module = sys.modules.get(name)
    if _role(getattr(module, "__dict__", {})) in (HOLDS_ANSWERS, IS_SUPPLIED):
        return None
    return module


def _importable_from(value: Any) -> tuple[str, str] | None:
    """Return the module and the name under which the value can be imported, if it is a library's."""
    name = getattr(value, "__name__", "")
    if isinstance(value, FunctionType) and not value.__module__:  # It is in no module, so search none.
        return None
    module = getattr(value, "__module__", None) or pickle.whichmodule(value, name)  # type: ignore[attr-defined]
    if module == "__main__":
        return None
    if getattr(_library(module), name, None) is value:
        return module, name
    # An object such as scipy.stats.norm does not know its name. Look in the packages around its class,
    # outermost first, since their names are the public ones.
    path = type(value).__module__.split(".")
    for depth in range(1, len(path) + 1):
        package = ".".join(path[:depth])
        for name, member in getattr(_library(package), "__dict__", {}).items():
            if member is value and not name.startswith("_"):
                return package, name
    return None


def _is_frozen_distribution(value: Any) -> bool:
    """Return whether the value is one of scipy's distributions with its parameters, such as `norm(0, 2)`."""
    stats = sys.modules.get("scipy.stats")
    if stats is None or not isinstance(value, stats.distributions.rv_frozen):
        return False
    return type(getattr(stats, value.dist.name, None)) is type(value.dist)


def _function_with_source(value: object) -> FunctionType:
    """Return the function itself, or for a class one of its methods, by which its source can be found."""
    members = vars(value).values() if isinstance(value, type) else [value]
    for member in members:
        if isinstance(member, FunctionType):
            member = inspect.unwrap(member)
        if isinstance(member, FunctionType) and linecache.getlines(member.__code__.co_filename):
            return member
    raise AuthorError(f"{value!r} cannot be packed: wrap it in a function")


def _values_used(node: ast.AST, function: FunctionType, name: str) -> dict[str, object]:
    """Return the value of each global or enclosing variable that the definition reads."""
    scope = dict(function.__globals__)
    for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        scope[variable] = cell.cell_contents
    names = scan(compile(ast.unparse(node), "", "exec"))
    free = set(names.reads_later)
    if isinstance(node, ast.ClassDef):
        free |= names.reads_now
    if "__file__" in free:
        raise AuthorError(f"{name} reads files, which packed code cannot: load them into a constant")
    return {variable: scope[variable] for variable in free & scope.keys() if not variable.startswith("__")}


def _spell_out_super(method: ast.FunctionDef) -> None:
    """Give each `super()` its arguments, which Python fills in only for a method inside its class."""
    for node in ast.walk(method):
        match node:
            case ast.Call(ast.Name("super"), []) if method.args.args:
                own = ast.Name(method.args.args[0].arg)
                node.args = [ast.Call(ast.Name("type"), [own], []), own]


def _strip_docstrings_and_annotations(root: ast.AST) -> None:
    """Remove docstrings, which may be hints, and annotations, which name things that are not packed."""
    for node in ast.walk(root):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            if ast.get_docstring(node):
                node.body = node.body[1:] or [ast.Pass()]


@lru_cache(maxsize=64)
def _definitions(source: str) -> list[Any]:
    kinds = ast.FunctionDef, ast.Lambda, ast.ClassDef
    return [node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)]


def _find(function: FunctionType, is_class: bool) -> Any:
    """Return the syntax tree of the function or, if `is_class`, of the innermost class around it."""
    code = function.__code__
    nodes, line = _definitions("".join(linecache.getlines(code.co_filename))), code.co_firstlineno
    if is_class:
        classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
        return [node for node in classes if node.lineno <= line <= (node.end_lineno or 0)][-1]
    named = [node for node in nodes if getattr(node, "name", "<lambda>") == code.co_name]
    candidates = [node for node in named if first_line(node) == line]
    if len(candidates) > 1:  # several lambdas on one line
        candidates = [node for node in candidates if _compiles_like(node, code)]
    if not candidates:
        raise AuthorError(f"{where(function)}: its source cannot be found; put it on a line of its own")
    return candidates[0]


def _compiles_like(node: ast.Lambda, code: CodeType) -> bool:
    """Tell whether a lambda in the source is the one from which this code was compiled."""
    # An outer lambda supplies the enclosing variables, so the wanted code is two levels down.
    compiled = compile(f"lambda {', '.join(code.co_freevars)}: ({ast.unparse(node)})", "", "eval")
    for _ in range(2):
        compiled = [constant for constant in compiled.co_consts if isinstance(constant, CodeType)][-1]
    return _outline(compiled) == _outline(code)


def _outline(code: CodeType) -> tuple[object, ...]:
    """Return the names, constants and instructions that do not depend on how the file imported things."""
    stable = ("BINARY", "UNARY", "COMPARE", "LOAD_FAST", "LOAD_CONST", "LOAD_DEREF", "LOAD_SMALL")
    steps = [(step.opname, step.arg) for step in dis.get_instructions(code) if step.opname.startswith(stable)]
    return code.co_names, code.co_varnames, code.co_consts, steps
