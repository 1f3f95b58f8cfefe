"""Parses a cell of an author's notebook, and tells what one of its statements does."""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass

from grader.author.notebook.cells import Cell, role_of_line
from grader.loader.given import is_given
from grader.loader.names import Names, names_of, root_name
from grader.loader.repair import Broken, parse_cell
from grader.loader.statements import first_line

DECLARES_DEFINITION = "Problem"  # it is given the function or the class itself
_DECLARES_VALUE = {"Variable", "Choice"}  # they are given a variable's name
DECLARES = {DECLARES_DEFINITION, *_DECLARES_VALUE}
_SEEDS = {"seed", "manual_seed"}
_CHANGES = {
    *("append", "extend", "insert", "update", "add", "remove", "discard", "pop", "clear", "setdefault"),
    *("sort", "reverse", "fill", "shuffle", "fit", "partial_fit", "step", "backward", "eval", "train"),
}
_CHANGES_ARGUMENT = {"shuffle", "fill_diagonal", "put", "copyto", "heapify", "heappush", "heappop"}
DRAWS = {"plt", "pyplot", "sns", "plot", "hist", "imshow", "scatter"}


@dataclass(eq=False)
class Statement:
    """One top-level statement of a code cell."""

    cell: Cell
    node: ast.stmt
    names: Names
    lines: list[str]  # those of its cell
    is_given: bool = False
    is_check: bool = False
    in_reference: bool = False
    in_answer: bool = False  # whether it helps to make a graded value

    @property
    def span(self) -> range:
        """The numbers of its lines in the cell."""
        return range(first_line(self.node), (self.node.end_lineno or 0) + 1)

    @property
    def is_import(self) -> bool:
        """Whether it is an import, or a `try` around some."""
        nodes = self.node.body if isinstance(self.node, ast.Try) else [self.node]
        return all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)

    @property
    def is_star_import(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*"

    @property
    def is_bare_exception(self) -> bool:
        """Whether it defines an exception class that has no code, so that there is nothing to give away."""
        match self.node:
            case ast.ClassDef(bases=[ast.Name(base)], body=[ast.Pass() | ast.Expr(ast.Constant())]):
                return base.endswith(("Error", "Exception")) and hasattr(builtins, base)
        return False

    @property
    def is_seed(self) -> bool:
        return isinstance(self.node, ast.Expr) and bool(_SEEDS & set(map(called_name, self.calls)))

    @property
    def calls(self) -> list[ast.Call]:
        return [node for node in ast.walk(self.node) if isinstance(node, ast.Call)]


def bound_by(statements: Iterable[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.names.binds}


def read_by(statements: Iterable[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.names.reads}


def called_name(call: ast.Call) -> str:
    """Return `f` for both `f(x)` and `np.f(x)`."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def statements_of(cell: Cell) -> list[Statement]:
    """Parse a code cell. Raise AuthorError at a syntax error, or at a `# checks` that is not its first line."""
    parsed = parse_cell(cell.text)
    statements: list[Statement] = []
    if parsed.binds_nothing:
        return statements
    for node in parsed.pieces:
        if isinstance(node, Broken):
            raise cell.fault(node.message, node.line)
        try:
            statement = Statement(cell, node, names_of(node), parsed.lines)
        except SyntaxError as error:
            raise cell.fault(f"SyntaxError: {error.msg}", error.lineno) from None
        is_in_given_cell = cell.role == "given" and not only_shows(statement)
        statement.is_given = is_given(node, parsed.lines) or is_in_given_cell
        if not isinstance(node, ast.Pass):  # A magic has become `pass`.
            statements.append(statement)
    for number, line in enumerate(parsed.lines, 1):
        is_inside = any(number in statement.span for statement in statements)
        if cell.role != "checks" and not is_inside and role_of_line(line) == "checks":
            raise cell.fault("`# checks` must be the first line of a cell. Split the cell here", number)
    return statements


def only_shows(statement: Statement) -> bool:
    """Return whether a statement is an expression that shows or draws something, as `table.head()` does."""
    if not isinstance(statement.node, ast.Expr):
        return False
    if not isinstance(statement.node.value, ast.Call) or statement.names.mentions & DRAWS:
        return True
    return called_name(statement.node.value) in (
        "print",
        "display",
        "head",
        "tail",
        "describe",
        "info",
        "show",
    )


def adds_to_problem(statement: Statement, problems: set[str]) -> bool:
    """Return whether a statement adds a case or a mistake to a name that the checks have bound."""
    methods = ("inputs", "example", "case", "mistake", "property", "picture")
    attributes = [node for node in ast.walk(statement.node) if isinstance(node, ast.Attribute)]
    return any(node.attr in methods and getattr(node.value, "id", "") in problems for node in attributes)


def graded_variables(checks: Iterable[Statement]) -> set[str]:
    """Return the names that these checks give to `Variable` and `Choice`."""
    names = set()
    for check in checks:
        for call in check.calls:
            if check.is_check and called_name(call) in _DECLARES_VALUE:
                given = [
                    *call.args[:1],
                    *(keyword.value for keyword in call.keywords if keyword.arg == "name"),
                ]
                is_plain = all(isinstance(node, ast.Constant) for node in given)
                # In a loop the name is some other string of the statement.
                names |= {text for node in (given if is_plain else [check.node]) for text in strings_in(node)}
    return names


def strings_in(node: ast.AST) -> list[str]:
    return [
        inner.value
        for inner in ast.walk(node)
        if isinstance(inner, ast.Constant) and isinstance(inner.value, str)
    ]


def is_source_of(lines: list[str], node: ast.stmt) -> bool:
    try:
        return list(map(ast.dump, ast.parse("\n".join(lines)).body)) == [ast.dump(node)]
    except SyntaxError:
        return False


def changed_names(code: ast.AST, own_methods: set[str]) -> set[str]:
    """Return the names whose objects the code changes, as `rows.append(1)` does and `table.head()` does not."""
    changed = set()
    for node in ast.walk(code):
        match node:
            case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                changed.add(root_name(node))
            case ast.Expr(ast.Call(args=[first, *_]) as call) if called_name(call) in _CHANGES_ARGUMENT:
                changed.add(root_name(first))
            case ast.Expr(ast.Call(ast.Attribute(attr=method) as target, keywords=keywords)):
                if method in _CHANGES | own_methods or "inplace" in [keyword.arg for keyword in keywords]:
                    changed.add(root_name(target))
    return changed
