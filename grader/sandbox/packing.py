"""Packs an author's function or class as self-contained source, so that a plan is plain data.

Source, unlike a pickle, reads the same in every version of Python, and a hand-out can be searched for it.
"""

import ast
import copy
import inspect
import linecache
import math
import pickle
import sys
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.errors import AuthorError
from grader.core.values import adapter_for, live
from grader.sandbox.loader.names import scan
from grader.sandbox.loader.statements import first_line

REFERENCE = "reference"


def pack(value: Any, secret: bool, name: str | None = None, taken: frozenset[str] = frozenset()) -> wire.Code:
    """Unless the code stays `secret`, it may not use the reference. Helpers avoid the names in `taken`."""
    packer = _Packer(secret, set(taken) - {name})
    wanted = name or getattr(value, "__name__", "")
    alias = packer.add(value, wanted if wanted.isidentifier() else "function")
    return wire.Code("\n".join(packer.lines) + "\n", alias)


def pack_for_sandbox(function: Any) -> wire.Code:
    """What it uses of the judges is copied in, since the sandbox may be unable to import them."""
    packer = _Packer(False, set(), copied="grader.judge.")
    alias = packer.add(function, "around")
    return wire.Code("\n".join(packer.lines) + "\n", alias)


def where(function: Any) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"


class _Packer:
    def __init__(self, secret: bool, taken: set[str], copied: str | tuple[()] = ()) -> None:
        self.secret, self.taken, self.copied = secret, taken, copied
        self.lines: list[str] = []
        self.aliases: dict[int, tuple[str, Any]] = {}

    def add(self, value: Any, wanted: str) -> str:
        if id(value) in self.aliases:
            return self.aliases[id(value)][0]
        alias = wanted
        while alias in self.taken:
            alias = f"_{alias}"
        self.taken.add(alias)
        self.aliases[id(value)] = alias, value
        if isinstance(value, ModuleType):
            self.lines.append(f"import {value.__name__} as {alias}")
        elif callable(value) and (module := _importable_from(value)) and not module.startswith(self.copied):
            self.lines.append(f"from {module} import {value.__name__} as {alias}")
        elif callable(value):
            self.lines.append(self._definition(inspect.unwrap(value), alias))
        else:
            self.lines.append(f"{alias} = {self._literal(value)}")
        return alias

    def _literal(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, np.ndarray):
            return f"{self.add(np, 'np')}.array({self._literal(value.tolist())}, {value.dtype.name!r})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or isinstance(value, int | float | complex | str | bytes | range):
            return repr(value)
        if isinstance(value, dict):
            return f"{{{', '.join(f'{self._literal(k)}: {self._literal(v)}' for k, v in value.items())}}}"
        if isinstance(value, list | tuple | set | frozenset):
            items = ", ".join(
                map(self._literal, sorted(value) if isinstance(value, set | frozenset) else value)
            )
            return f"[{items}]" if isinstance(value, list) else f"{type(value).__name__}([{items}])"
        if callable(value):
            return self.add(value, "helper")
        if adapter_for(type(value)):
            return f"{self.add(live, 'live')}({self.add(wire.from_tree, 'from_tree')}({self._literal(wire.to_tree(value))}))"
        raise AuthorError(
            f"a {type(value).__name__} cannot be packed: make it inside the function that uses it"
        )

    def _definition(self, value: Any, alias: str) -> str:
        members = map(inspect.unwrap, vars(value).values()) if isinstance(value, type) else [value]
        function = next((m for m in members if isinstance(m, FunctionType) and _has_source(m)), None)
        if function is None:
            raise AuthorError(f"{value!r} cannot be packed: wrap it in a function")
        if not self.secret and function.__globals__.get("__name__") == REFERENCE:
            raise AuthorError(
                f"students would get the reference's {value.__name__}, through code that uses it"
            )
        node = copy.deepcopy(_find(function, value if isinstance(value, type) else None))
        scope = dict(function.__globals__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            scope[name] = cell.cell_contents
        if not isinstance(node, ast.ClassDef):  # defaults were worked out in a scope that is gone
            keywords = function.__kwdefaults__ or {}
            node.args.defaults = [self._expression(default) for default in function.__defaults__ or ()]
            node.args.kw_defaults = [
                self._expression(keywords[p.arg]) if p.arg in keywords else None for p in node.args.kwonlyargs
            ]
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            _spell_out_super(node)
        _strip(node)
        names = scan(compile(ast.unparse(node), "", "exec"))
        free = names.reads_later | (names.reads_now if isinstance(node, ast.ClassDef) else set())
        if "__file__" in free:
            raise AuthorError(
                f"{value.__name__} reads files, which packed code cannot: load them into a constant"
            )
        node = _Rebinder(self, {name: scope[name] for name in free & scope.keys() if name[:2] != "__"}).visit(
            node
        )
        if isinstance(node, ast.Lambda):
            return f"{alias} = {ast.unparse(node)}"
        node.name = alias
        return ast.unparse(node)

    def _expression(self, value: Any) -> ast.expr:
        return ast.parse(self._literal(value), mode="eval").body


class _Rebinder(ast.NodeTransformer):
    """Points each free name at its packed copy. What is used of a course's own module is copied in."""

    def __init__(self, packer: _Packer, scope: dict[str, Any]) -> None:
        self.packer, self.scope = packer, scope

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self.packer.add(self.scope[node.id], node.id)) if node.id in self.scope else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if module := self._own_module(node.value):
            return ast.Name(self.packer.add(getattr(module, node.attr), f"_{node.attr}"))
        return self.generic_visit(node)

    def _own_module(self, node: ast.expr) -> ModuleType | None:
        if isinstance(node, ast.Attribute):  # as in checks.shared
            found = getattr(self._own_module(node.value), node.attr, None)
        else:
            found = self.scope.get(node.id) if isinstance(node, ast.Name) else None
        return (
            found if isinstance(found, ModuleType) and sys.modules.get(found.__name__) is not found else None
        )


def _importable_from(value: Any) -> str | None:
    """A course's modules are taken out of sys.modules once loaded, so they never count."""
    name = getattr(value, "__name__", "")
    module = getattr(value, "__module__", None) or pickle.whichmodule(value, name)  # type: ignore[attr-defined]
    return module if module != "__main__" and getattr(sys.modules.get(module), name, None) is value else None


def _has_source(function: FunctionType) -> bool:
    return bool(linecache.getlines(function.__code__.co_filename))


def _spell_out_super(method: ast.FunctionDef) -> None:
    """Outside its class, a method's `super()` does not know where to start."""
    for node in ast.walk(method):
        match node:
            case ast.Call(ast.Name("super"), []) if method.args.args:
                own = ast.Name(method.args.args[0].arg)
                node.args = [ast.Call(ast.Name("type"), [own], []), own]


def _strip(root: ast.AST) -> None:
    """Docstrings are hints, and annotations name things that are not packed."""
    for node in ast.walk(root):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
            node.body = (node.body[1:] or [ast.Pass()]) if ast.get_docstring(node) else node.body
        elif isinstance(node, ast.arg):
            node.annotation = None


@lru_cache(maxsize=64)
def _definitions(source: str) -> list[Any]:
    return [
        n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef | ast.Lambda | ast.ClassDef)
    ]


def _find(function: FunctionType, owner: type | None) -> Any:
    code = function.__code__
    nodes, line = _definitions("".join(linecache.getlines(code.co_filename))), code.co_firstlineno
    if owner:
        return [n for n in nodes if isinstance(n, ast.ClassDef) and n.lineno <= line <= (n.end_lineno or 0)][
            -1
        ]
    found = [
        node
        for node in nodes
        if getattr(node, "name", "<lambda>") == code.co_name and line == first_line(node)
    ]
    if len(found) > 1:  # several lambdas on one line
        found = [node for node in found if _compiles_like(node, code)]
    if not found:
        raise AuthorError(f"{where(function)}: its source cannot be found; put it on a line of its own")
    return found[0]


def _compiles_like(node: ast.Lambda, code: CodeType) -> bool:
    outer = compile(f"lambda {', '.join(code.co_freevars)}: ({ast.unparse(node)})", "", "eval")
    inner = outer
    for _ in range(2):
        inner = [constant for constant in inner.co_consts if isinstance(constant, CodeType)][-1]
    same_names = (inner.co_names, inner.co_varnames) == (code.co_names, code.co_varnames)
    return same_names and inner.co_consts == code.co_consts and _arithmetic(inner) == _arithmetic(code)


def _arithmetic(code: CodeType) -> list[tuple[str, int | None]]:
    """The instructions that do not depend on how the enclosing file imported things."""
    import dis

    stable = ("BINARY", "UNARY", "COMPARE", "LOAD_FAST", "LOAD_CONST", "LOAD_DEREF", "LOAD_SMALL")
    return [(step.opname, step.arg) for step in dis.get_instructions(code) if step.opname.startswith(stable)]
