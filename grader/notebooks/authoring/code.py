"""Reads the code of a test, which is statements or a doctest, and tells what its names stand for without running it."""

import ast
import doctest
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from grader.loader.names import Names, called_names, root_name, scan
from grader.loader.repair import parse_cell
from grader.notebooks.guest.jupyter import compile_cell, magic_as_python
from grader.notebooks.guest.nose import usual_name

_STARTS_AS_DOCTEST = re.compile(r"(\s*#.*\n)*\s*>>>")
_ASSERTING = re.compile(r"assert|raises|^(ok|eq)_$")
_COMPARING = re.compile(r"isclose|allclose|array_equal|equals$|^approx$|^eq_$|assert\w*([eE]qual|[cC]lose)")

# What the judge may evaluate for itself: arithmetic, and ways to write a value down.
_BUILTINS = (
    *("abs", "all", "any", "bool", "bytes", "chr", "complex", "dict", "divmod", "enumerate", "float"),
    *("frozenset", "int", "len", "list", "max", "min", "ord", "pow", "range", "round", "set"),
    *("sorted", "str", "sum", "tuple", "zip"),
)
_LIBRARIES = (
    *("numpy", "math", "cmath", "pandas", "fractions", "decimal", "datetime", "pytest.approx"),
    *("collections.Counter", "collections.OrderedDict"),
)
_IMPURE = (  # how the names start of what draws, reads, writes or tells the time
    *("_", "random", "load", "read", "gen", "fromfile", "fromregex", "save", "to_", "tofile", "dump"),
    *("empty", "now", "today", "utcnow", "sample", "seterr", "set_o", "set_p", "memmap", "lib", "ctypes"),
    *("plot", "eval", "io", "getcontext"),
)
_ASSERTION_MODULES = ("nose.tools", "numpy.testing")


@dataclass
class TestStatement:
    node: ast.stmt
    example: doctest.Example | None = None  # what it should show, if the test is a doctest


def statements_in(code: str) -> list[ast.stmt]:
    """Return the statements of a cell, with IPython's magics as plain Python. Raises SyntaxError."""
    statements = []
    cell = parse_cell(code)
    for piece in cell.pieces:
        if not isinstance(piece, ast.stmt):
            raise SyntaxError(f"line {piece.line}: {piece.message.removeprefix('SyntaxError: ')}")
        statements.append(_LineMagics(cell.lines).visit(piece))
    return statements


class _LineMagics(ast.NodeTransformer):
    """Puts back, as calls, the magics that do something. The loader leaves a `pass` or an import for each."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def visit_Pass(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(magic_as_python(self._lines[node.lineno - 1]) or node, node)

    visit_ImportFrom = visit_Pass


def read_test(code: str) -> list[TestStatement]:
    """Return each statement of a test. Raises SyntaxError."""
    if not _STARTS_AS_DOCTEST.match(code):
        return [TestStatement(node) for node in statements_in(code)]
    try:
        examples = doctest.DocTestParser().get_examples(code)
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    found = []
    for example in examples:
        nodes = [] if example.options.get(doctest.SKIP) else statements_in(example.source)
        found += [TestStatement(node, doctest.Example(example.source, "")) for node in nodes[:-1]]
        found += [TestStatement(node, example) for node in nodes[-1:]]
    return found


def names_in(nodes: Iterable[ast.stmt | ast.expr]) -> Names:
    """Return the globals that some code reads and binds."""
    source = "\n".join(map(ast.unparse, nodes))
    try:
        return scan(compile_cell(source, "exec"))
    except SyntaxError:  # such as a `return` outside a function
        return Names()


def mentioned_names(node: ast.AST) -> set[str]:
    """Return every variable that is read, assigned or deleted, in any scope."""
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def asserts_something(node: ast.AST) -> bool:
    """Return whether the code holds an assertion of any kind."""
    return any(
        isinstance(inner, ast.Assert | ast.Raise) or _ASSERTING.search(_called_name(inner))
        for inner in ast.walk(node)
    )


def compares_values(node: ast.AST) -> bool:
    """Return whether the code compares something with a value. A test of a type, or of None, does not."""
    return any(
        _is_value_comparison(inner) or _COMPARING.search(_called_name(inner)) for inner in ast.walk(node)
    )


def _is_value_comparison(node: ast.AST) -> bool:
    """Return whether the node is a comparison other than `is`, one with None, or one of a `type(...)`."""
    match node:
        case ast.Compare(ast.Call(ast.Name("type"))) | ast.Compare(_, _, [ast.Constant(None)]):
            return False
        case ast.Compare(_, [ast.Is() | ast.IsNot()]):
            return False
    return isinstance(node, ast.Compare)


def _called_name(node: ast.AST) -> str:
    """Return "f" for a call `f(x)` or `a.f(x)`, and "" for any other node."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""


@dataclass
class Scope:
    """What is known of the notebook's names at one place in it."""

    own_modules: set[str]  # that come with the assignment, and may hold tests
    imports: dict[str, str] = field(default_factory=dict)  # each name's dotted origin
    star_imports: list[str] = field(default_factory=list)
    bound: set[str] = field(default_factory=set)  # by anything
    answers: set[str] = field(default_factory=set)  # what the student imports as an answer
    global_variables: set[str] = field(default_factory=set)  # that a function assigns, through `global`
    helpers: set[str] = field(default_factory=set)  # the functions that tests define

    def note(self, statement: ast.stmt, is_answer: bool = False) -> None:
        """Record the names that a statement of the notebook or of a test binds and imports.

        With `is_answer`, what it imports with `from` counts as the student's answer.
        """
        names = names_in([statement])
        self.bound |= names.binds
        self.global_variables |= names.binds_later
        for name in names.binds:
            self.imports.pop(name, None)
        if is_answer and isinstance(statement, ast.ImportFrom):
            self.answers |= names.binds
        # A test's function may import what it compares with.
        for node in ast.walk(statement):
            self._note_import(node)

    def origin(self, node: ast.expr) -> str:
        """Return `numpy.isclose` for `np.isclose` and `builtins.abs` for `abs`, or "" for the notebook's own."""
        match node:
            case ast.Name(name):
                found = self._origin_of_name(name)
            case ast.Attribute(inner, name) if base := self.origin(inner):
                found = f"{base}.{name}"
            case ast.Call(maker, [], []) if self.origin(maker) == "unittest.TestCase":
                return "nose.tools"
            case _:
                return ""
        module, _, last = found.rpartition(".")
        return f"{module}.{usual_name(last)}" if module == "nose.tools" else found

    def is_constant(self, node: ast.expr) -> bool:
        """Return whether the judge can evaluate an expression with nothing from the notebook."""
        for inner in ast.walk(node):
            if isinstance(inner, ast.NamedExpr | ast.Lambda | ast.Await | ast.GeneratorExp):
                return False
            if isinstance(inner, ast.Attribute) and inner.attr.startswith(_IMPURE):
                return False
        # A name such as `pi` is a variable like any other, which the student may have assigned.
        functions = called_names(node) | {
            root_name(n) for n in ast.walk(node) if isinstance(n, ast.Attribute)
        }
        return all(self._is_pure(name, node, name in functions) for name in names_in([node]).reads)

    def calls_a_checker(self, node: ast.AST) -> bool:
        """Return whether the code uses a test's own function, or a module that comes with the assignment."""
        names = mentioned_names(node)
        modules = {self.imports.get(name, "").partition(".")[0] for name in names}
        if names & self.helpers or modules & self.own_modules:
            return True
        unknown = called_names(node) - self.bound - {*_BUILTINS, "print", "isinstance", "type", "open"}
        return bool(unknown and self.own_modules.intersection(self.star_imports))

    def helper_names(self) -> set[str]:
        """Return the names through which a test reaches the course's own checking code."""
        imported = (
            name for name, origin in self.imports.items() if origin.partition(".")[0] in self.own_modules
        )
        return self.helpers | self.own_modules | set(imported)

    def import_lines(self, node: ast.expr) -> list[str]:
        """Return what the judge must run before it can evaluate the expression."""
        lines = []
        for name in sorted(mentioned_names(node)):
            origin = self.origin(ast.Name(name))
            module, _, last = origin.rpartition(".")
            if origin.partition(".")[0] == "nose":
                lines.append(f"{name} = _nose.{last}" if module == "nose.tools" else f"{name} = _nose")
            elif module and module != "builtins":
                lines.append(f"from {module} import {last} as {name}")
            elif last and not module:
                lines.append(f"import {last} as {name}")
        return lines

    def _note_import(self, node: ast.AST) -> None:
        """Record what an import, a `%run` or a `unittest.TestCase()` brings into the notebook."""
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    self.imports[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom(str(module), [ast.alias("*")]):
                self.star_imports.append(module)
            case ast.Call(
                ast.Attribute(attr="run_line_magic"), [ast.Constant("run"), ast.Constant(str(line))]
            ):
                self.star_imports += re.findall(r"(?<![-.\w])\w+", line)  # the script's name is among these
            case ast.ImportFrom(str(module), aliases):
                self.imports |= {alias.asname or alias.name: f"{module}.{alias.name}" for alias in aliases}
            case ast.Assign([ast.Name(name)], ast.Call(maker)) if self.origin(maker) == "unittest.TestCase":
                self.imports[name] = "nose.tools"

    def _origin_of_name(self, name: str) -> str:
        """Return the dotted name that a variable stands for, or "" if the notebook has assigned it."""
        if name in self.imports:
            return self.imports[name]
        if name in self.bound:
            return ""
        starred = [module for module in self.star_imports if module in _ASSERTION_MODULES]
        if starred and (name.startswith("assert_") or name in ("ok_", "eq_")):
            return f"{starred[-1]}.{name}"
        return f"builtins.{name}"

    def _is_pure(self, name: str, node: ast.expr, is_function_or_module: bool) -> bool:
        """Return whether the judge has a name too, with the same meaning and no side effects."""
        origin = self.origin(ast.Name(name))
        if origin.startswith("builtins."):
            # After `from numpy import *`, `sum` and `round` are not Python's.
            is_shadowed = not set(self.star_imports) <= set(_ASSERTION_MODULES)
            return name in _BUILTINS and not (
                is_shadowed and name in ("all", "any", "max", "min", "round", "sum")
            )
        if origin == "pytest":
            return f"{name}.approx(" in ast.unparse(node)
        is_known = any(f"{origin}.".startswith(f"{library}.") for library in _LIBRARIES)
        is_impure = any(part.startswith(_IMPURE) for part in origin.split(".")[1:])
        return is_function_or_module and is_known and not is_impure and name not in self.answers
