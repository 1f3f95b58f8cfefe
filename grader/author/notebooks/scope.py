"""What the names in a test stand for, as far as that can be told without running the notebook."""

import ast
import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

from grader.sandbox.loader.names import Names, scan
from grader.sandbox.loader.repair import parse_cell
from grader.sandbox.notebooks.nose import usual_name

# What the judge may evaluate for itself: arithmetic, and ways to write a value down.
_BUILTINS = (
    *("abs", "all", "any", "bool", "bytes", "chr", "complex", "dict", "divmod", "enumerate", "float"),
    *("frozenset", "int", "len", "list", "max", "min", "ord", "pow", "range", "reversed", "round", "set"),
    *("sorted", "str", "sum", "tuple", "zip"),
)
_LIBRARIES = (
    *("numpy", "math", "cmath", "pandas", "fractions", "decimal", "datetime", "pytest.approx"),
    *("collections.Counter", "collections.OrderedDict"),
)
_IMPURE = (  # how the names start of what draws, reads, writes or tells the time
    *("_", "random", "load", "read", "gen", "fromfile", "fromregex", "save", "to_", "tofile", "dump"),
    *("empty", "now", "today", "utcnow", "sample", "seterr", "set_o", "set_p", "memmap", "lib", "ctypes"),
    *("plot", "eval", "io"),
)
_STARRED = {
    "nose.tools": lambda name: name.startswith("assert_") or name in ("ok_", "eq_"),
    "numpy.testing": lambda name: name.startswith("assert_"),
}


def statements_in(code: str) -> list[ast.stmt]:
    """Without IPython's magics. Raises SyntaxError."""
    pieces = parse_cell(code).pieces
    for piece in pieces:
        if not isinstance(piece, ast.stmt):
            raise SyntaxError(f"line {piece.line}: {piece.message.removeprefix('SyntaxError: ')}")
    return [piece for piece in pieces if isinstance(piece, ast.stmt)]


def names_in(nodes: Iterable[ast.stmt | ast.expr]) -> Names:
    source = "\n".join(map(ast.unparse, nodes))
    try:
        return scan(compile(source, "<test>", "exec", dont_inherit=True))
    except SyntaxError:  # such as an `await`, which only IPython allows
        return Names()


@dataclass
class Scope:
    supplied: set[str]  # the modules that come with the assignment, which may hold tests
    imports: dict[str, str] = field(default_factory=dict)  # each name's dotted origin
    star_imports: list[str] = field(default_factory=list)
    bound: set[str] = field(default_factory=set)  # by anything else
    helpers: set[str] = field(default_factory=set)  # the functions that tests define
    constants: dict[str, ast.expr] = field(default_factory=dict)  # that the present test has assigned

    def note(self, statement: ast.stmt) -> None:
        """Takes in a statement of the notebook or of a test."""
        for name in names_in([statement]).binds:
            self.bound.add(name)
            self.imports.pop(name, None)
            self.constants.pop(name, None)
        for node in ast.walk(statement) if not isinstance(statement, ast.FunctionDef) else []:
            match node:
                case ast.Import(aliases):
                    for alias in aliases:
                        top = alias.name.partition(".")[0]
                        self.imports[alias.asname or top] = alias.name if alias.asname else top
                case ast.ImportFrom(str(module), [ast.alias("*")]):
                    self.star_imports.append(module)
                case ast.ImportFrom(str(module), aliases):
                    self.imports |= {
                        alias.asname or alias.name: f"{module}.{alias.name}" for alias in aliases
                    }
                case ast.Assign([ast.Name(name)], ast.Call(maker)) if (
                    self.origin(maker) == "unittest.TestCase"
                ):
                    self.imports[name] = "nose.tools"

    def origin(self, node: ast.expr) -> str:
        """`numpy.isclose` for `np.isclose`, `builtins.abs` for `abs`; empty for what the notebook defines."""
        match node:
            case ast.Name(name) if name in self.imports:
                found = self.imports[name]
            case ast.Name(name) if name not in self.bound:
                stars = (
                    module
                    for module in reversed(self.star_imports)
                    if _STARRED.get(module, lambda _: False)(name)
                )
                found = f"{next(stars, 'builtins')}.{name}"
            case ast.Attribute(inner, name) if base := self.origin(inner):
                found = f"{base}.{name}"
            case ast.Call(maker, [], []) if self.origin(maker) == "unittest.TestCase":
                return "nose.tools"
            case _:
                return ""
        module, _, last = found.rpartition(".")
        return f"{module}.{usual_name(last)}" if module == "nose.tools" else found

    def constant(self, node: ast.expr) -> ast.expr | None:
        """The expression as the judge can evaluate it, if it needs nothing from the notebook."""
        inlined = cast(ast.expr, _Inliner(self.constants).visit(copy.deepcopy(node)))
        for inner in ast.walk(inlined):
            if isinstance(inner, ast.NamedExpr | ast.Lambda | ast.Await):
                return None
            if isinstance(inner, ast.Attribute) and inner.attr.startswith(_IMPURE):
                return None
        names = names_in([inlined])
        approximate = {"pytest"} if "pytest.approx" in map(self.origin, _callees(inlined)) else set()
        origins = {self.origin(ast.Name(name)) for name in names.reads} - approximate
        return inlined if all(map(_is_pure, origins)) else None

    def import_lines(self, *sources: ast.expr) -> str:
        """What the judge must run before it can evaluate them."""
        lines = []
        for name in sorted(
            {node.id for source in sources for node in ast.walk(source) if type(node) is ast.Name}
        ):
            module, _, last = self.origin(ast.Name(name)).rpartition(".")
            if name == "_nose":
                lines.append("_nose")
            elif last and module != "builtins":
                lines.append(
                    f"from {module} import {last} as {name}" if module else f"import {last} as {name}"
                )
        return "\n".join(lines)


def _is_pure(origin: str) -> bool:
    if origin.startswith("builtins."):
        return origin.removeprefix("builtins.") in _BUILTINS
    is_known = any(f"{origin}.".startswith(f"{library}.") for library in _LIBRARIES)
    return is_known and not any(part.startswith(_IMPURE) for part in origin.split(".")[1:])


def _callees(node: ast.AST) -> list[ast.expr]:
    return [inner.func for inner in ast.walk(node) if isinstance(inner, ast.Call)]


class _Inliner(ast.NodeTransformer):
    def __init__(self, constants: dict[str, ast.expr]) -> None:
        self.constants = constants

    def visit(self, node: ast.AST) -> ast.AST:
        own = {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        if isinstance(node, ast.Name):
            return self.constants.get(node.id, node)
        if own & self.constants.keys():  # a comprehension's own variable
            return _Inliner({k: v for k, v in self.constants.items() if k not in own}).generic_visit(node)
        return self.generic_visit(node)
