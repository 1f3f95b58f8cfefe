"""Divides a notebook's code into the reference, the checks and the demonstrations.

The reference is the definitions and the given code, with each statement that they or the checks need. Whatever
is left of a cell is a demonstration, unless it could be an answer that no check names.
"""

import ast
import builtins
import re
from collections.abc import Iterable
from dataclasses import dataclass

from grader.author.notebook.cells import Cell, role_of_line
from grader.loader.given import is_given
from grader.loader.names import Names, called_names, names_of, root_name
from grader.loader.repair import Broken, parse_cell
from grader.loader.statements import DEFINITIONS, first_line

_BUILTINS = set(dir(builtins))
_DECLARES = {"Problem", "Variable", "Choice"}
_REGION_MARK = re.compile(r"#[#=\s]*(BEGIN|END)?[ _-]*SOLUTION", re.IGNORECASE)
_SEEDS = {"seed", "manual_seed"}
_CHANGES = {
    *("append", "extend", "insert", "update", "add", "remove", "discard", "pop", "clear", "setdefault"),
    *("sort", "reverse", "fill", "shuffle", "fit", "partial_fit", "step", "backward", "eval", "train"),
}
_DRAWS = {"plt", "pyplot", "sns", "plot", "hist", "imshow", "scatter"}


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
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def calls(self) -> list[ast.Call]:
        return [node for node in ast.walk(self.node) if isinstance(node, ast.Call)]


def called_name(call: ast.Call) -> str:
    """Return `f` for both `f(x)` and `np.f(x)`."""
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


class NotebookCode:
    """The code of a notebook. It writes reference.py and checks.py, in which a cell has the same line numbers."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = [cell for cell in cells if cell.role != "text"]
        self.statements = [statement for cell in self.cells for statement in _statements(cell)]
        self._set_checks_apart()
        self.checks = [statement for statement in self.statements if statement.is_check]
        self.code = [statement for statement in self.statements if not statement.is_check]
        self._variables = _graded_variables(self.checks)
        self._defined = {name for s in self.code if isinstance(s.node, DEFINITIONS) for name in s.names.binds}
        self._changes = {statement: self._changed_by(statement) for statement in self.code}
        self._visited: set[tuple[Statement, Statement, bool]] = set()
        self._used_by_checks: dict[str, Statement] = {}
        self._choose_reference()
        self._require_order()
        # The cell and the line that each line of the two files comes from. The first line is our own.
        self.origins = [(cell, line) for cell in self.cells for line in range(1, cell.text.count("\n") + 2)]
        self.origins.insert(0, (self.checks[0].cell, 1))

    def of_cell(self, cell: Cell) -> list[Statement]:
        """Return a cell's statements, apart from any checks."""
        return [statement for statement in self.code if statement.cell is cell]

    # The checks

    def _set_checks_apart(self) -> None:
        """Mark the checks and the imports of the grader, drop `verify()`, and refuse a check in any other cell."""
        for statement in list(self.statements):
            imports_grader = any(module.partition(".")[0] == "grader" for module in statement.names.imports)
            statement.is_check = statement.cell.role == "checks" or (imports_grader and statement.is_import)
        own = {name for s in self.statements if not s.is_check for name in s.names.binds}
        if "verify" not in own:
            self.statements = [
                s for s in self.statements if s.is_import or "verify" not in map(called_name, s.calls)
            ]
        of_checks = {
            name for s in self.statements if s.is_check and not s.is_import for name in s.names.binds
        }
        for statement in self.statements:
            used = statement.names.reads & ({*_DECLARES, "grader", *of_checks} - own)
            if not statement.is_check and (used or _adds_to_problem(statement, of_checks)):
                cause = "this line belongs with the checks. Put it in a cell whose first line is `# checks`"
                raise statement.cell.fault(cause, statement.node.lineno)
        if not any(s.is_check and not s.is_import for s in self.statements):
            raise self.cells[-1].fault(
                "the notebook has no checks. Add a cell below this one whose first line is `# checks`, "
                "with a line like Problem(f).inputs(points=1, x=lambda rng: rng.normal(size=5))"
            )

    # The reference

    def _choose_reference(self) -> None:
        """Put each statement into the reference that an answer, the given code or a check needs."""
        for statement in self.code:
            is_definition = isinstance(statement.node, DEFINITIONS) and statement.cell.role != "demo"
            if statement.is_given or is_definition:
                self._include(statement, statement, in_answer=False)
        for check in self.checks:
            for name in _graded_variables([check]) | self._graded_definitions(check):
                self._need(name, check, check, in_answer=True)
        for check in self.checks:
            for name in check.names.reads:
                self._need(name, check, check, in_answer=False)
        for cell in self.cells:
            self._complete(cell)

    def _graded_definitions(self, check: Statement) -> set[str]:
        """Return the functions and classes that a check makes problems of. In a loop, that may be any that it names."""
        if "Problem" not in check.names.mentions:
            return set()
        named = {
            root_name(call.args[0]) for call in check.calls if called_name(call) == "Problem" and call.args
        }
        return named & self._defined or check.names.reads & self._defined

    def _complete(self, cell: Cell) -> None:
        """Add to the reference the rest of a cell that it needs, and the constants that a demonstration reads."""
        statements = self.of_cell(cell)
        is_demonstration = self.is_demonstration(cell)
        has_variable = any(s.names.binds & self._variables for s in statements)
        for statement in statements:
            if is_demonstration and not statement.in_reference:
                for constant in filter(self.is_constant, self.code):
                    if constant.names.binds & statement.names.reads and constant.cell is not cell:
                        self._include(constant, constant, in_answer=False)
            elif (statement.is_import and not cell.is_hidden) or (
                has_variable and not _only_shows(statement)
            ):
                self._include(statement, statement, in_answer=False)

    def _include(self, statement: Statement, user: Statement, in_answer: bool) -> None:
        """Put a statement into the reference, with what it needs when it runs and when `user` calls it."""
        if (statement, user, in_answer) in self._visited:
            return
        self._visited.add((statement, user, in_answer))
        statement.in_reference = True
        statement.in_answer |= in_answer
        statement.is_given |= in_answer and statement.cell.role == "demo" and not statement.is_import
        for name in statement.names.reads_now:
            self._need(name, statement, statement, in_answer)
        for name in statement.names.reads_later:
            self._need(name, user, user, in_answer)

    def _need(self, name: str, below: Statement, user: Statement, in_answer: bool) -> None:
        """Include the statements above `below` that give a name the value that it has there."""
        for statement in reversed(self.statements[: self.statements.index(below)]):
            binds = name in statement.names.binds
            if binds and statement.is_check and below.is_check and name not in _graded_variables([below]):
                return  # The checks have a name of their own.
            if statement.is_check or not (binds or name in self._changes[statement]):
                continue
            self._include(statement, user, in_answer)
            if user.is_check and not statement.is_import:
                self._used_by_checks.setdefault(name, user)
            if binds and (statement.is_import or isinstance(statement.node, (ast.Assign, *DEFINITIONS))):
                return

    def _changed_by(self, statement: Statement) -> set[str]:
        """Return the names whose objects a statement changes, as `rows.append(1)` does and `table.head()` does not."""
        if isinstance(statement.node, DEFINITIONS):
            return set()
        classes = [s.node for s in self.code if isinstance(s.node, ast.ClassDef)]
        methods = {getattr(member, "name", "") for node in classes for member in node.body}
        changed = set()
        for node in ast.walk(statement.node):
            match node:
                case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
                    changed.add(root_name(node))
                case ast.Expr(ast.Call(ast.Attribute(attr=method) as target, keywords=keywords)):
                    if method in _CHANGES | methods or "inplace" in [keyword.arg for keyword in keywords]:
                        changed.add(root_name(target))
        modules = {name for other in self.code if other.is_import for name in other.names.binds}
        return changed - modules  # A demonstration's `plt.rcParams[...] = ...` is no part of an answer.

    def _require_order(self) -> None:
        """Raise AuthorError where the notebook would not run from the top, or would change what was checked."""
        bound: set[str] = set()
        for index, statement in enumerate(self.statements):
            reads = statement.names.reads_now | _graded_variables([statement])
            if statement.is_check or statement.in_reference:
                for later in self.statements[index + 1 :]:
                    if names := (reads - bound - _BUILTINS) & later.names.binds:
                        cause = f"it uses {min(names)}, which is first set in cell {later.cell.number}. Move that above it"
                        raise statement.cell.fault(cause, statement.node.lineno)
            bound |= statement.names.binds
        for name, check in self._used_by_checks.items():
            for later in self.statements[self.statements.index(check) :]:
                if later.in_reference and name in later.names.binds:
                    cause = f"it sets {name} again, after the checks in cell {check.cell.number} have used it"
                    raise later.cell.fault(f"{cause}. Keep one, or use another name", later.node.lineno)

    def is_constant(self, statement: Statement) -> bool:
        """Return whether a statement sets an UPPER_CASE name, from no other variable and apart from any answer."""
        binds = statement.names.binds
        if not (isinstance(statement.node, ast.Assign | ast.AnnAssign) and all(map(str.isupper, binds))):
            return False
        cell = statement.cell
        if cell.is_hidden or any(other.names.binds & self._variables for other in self.of_cell(cell)):
            return False
        sources = [s for s in self.code if s.names.binds & statement.names.reads and not s.is_import]
        above = self.code[: self.code.index(statement)]
        return all(source in above and self.is_constant(source) for source in sources)

    # The demonstrations

    def shown_part(self, cell: Cell) -> list[Statement]:
        """Return the statements of a cell that are neither given, nor imports and constants."""
        statements = self.of_cell(cell)
        return [
            s
            for s in statements
            if not (s.is_given or s.is_import or (s.in_reference and self.is_constant(s)))
        ]

    def is_demonstration(self, cell: Cell) -> bool:
        """Return whether the cell's `shown_part` may be handed out as it is."""
        if cell.role == "checks" or cell.is_hidden or _REGION_MARK.search(cell.text):
            return False
        if cell.role == "demo":
            return True
        shown = self.shown_part(cell)
        nodes = [node for statement in shown for node in ast.walk(statement.node)]
        if any(s.in_answer for s in shown) or any(isinstance(n, (ast.Assert, *DEFINITIONS)) for n in nodes):
            return False
        if not any(statement.names.binds for statement in shown):
            return bool(shown)
        # It sets variables, so it could be an answer, unless it plainly tries the answers out or draws.
        calls_own = any(called_names(s.node) & self._defined for s in shown)
        draws = any(s.names.mentions & _DRAWS for s in shown)
        return (calls_own or draws) and any(isinstance(node, ast.Expr) for node in nodes)

    # The files

    def reference_source(self) -> str:
        lines = self._lines_with([statement for statement in self.code if statement.in_reference])
        return "\n".join(lines) + "\n"

    def checks_source(self) -> str:
        """Return checks.py. In place of `# checks`, each cell imports what the reference has set since the last."""
        lines = self._lines_with(self.checks)
        lines[0] = "import reference; from reference import *"
        read = {name for check in self.checks for name in check.names.reads}
        names: set[str] = set()
        for cell in self.cells:
            names |= {name for s in self.of_cell(cell) if s.in_reference for name in s.names.binds & read}
            if cell.role == "checks" and names:
                lines[self.origins.index((cell, 1), 1)] = f"from reference import {', '.join(sorted(names))}"
                names = set()
        return "\n".join(lines) + "\n"

    def _lines_with(self, chosen: list[Statement]) -> list[str]:
        """Return the lines of a file with these statements in their places, and the comments of their cells."""
        lines = [""]
        for cell in self.cells:
            own = [statement for statement in chosen if statement.cell is cell]
            text = [line if own and line.lstrip().startswith("#") else "" for line in cell.text.split("\n")]
            for statement in own:
                start = statement.span.start - 1
                text[start : start + len(statement.span)] = self._lines_of(statement, own)
            lines += text
        return lines

    def _lines_of(self, statement: Statement, neighbours: list[Statement]) -> list[str]:
        """Return a statement's lines as plain Python, with the mark that says whether students get it."""
        mark = ""
        if statement.is_given:
            mark = "  # given"
        elif any(map(str.isupper, statement.names.binds)) and not self.is_constant(statement):
            mark = "  # private"  # In a notebook, X is more often a step of an answer than a constant.
        lines = statement.lines[statement.span.start - 1 : statement.span.stop - 1]
        if mark and not lines[0].endswith(mark.strip()):
            lines[0] += mark
        if _is_source_of(lines, statement.node):
            return lines
        # It has a magic in it, shares a line, or starts with a long string that would swallow the mark.
        on_line = [other.node for other in neighbours if other.span.start == statement.span.start]
        lines = "; ".join(map(ast.unparse, on_line)).split("\n")
        lines = [line for line in [lines[0] + mark, *lines[1:]] if line]
        if len(lines) > len(statement.span):
            raise statement.cell.fault("put each statement here on a line of its own", statement.node.lineno)
        return lines + [""] * (len(statement.span) - len(lines))


def _statements(cell: Cell) -> list[Statement]:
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
        is_seed = isinstance(node, ast.Expr) and bool(_SEEDS & set(map(called_name, statement.calls)))
        is_in_given_cell = cell.role == "given" and not _only_shows(statement)
        statement.is_given = is_given(node, parsed.lines) or is_in_given_cell or is_seed
        if not isinstance(node, ast.Pass):  # A magic has become `pass`.
            statements.append(statement)
    for number, line in enumerate(parsed.lines, 1):
        is_inside = any(number in statement.span for statement in statements)
        if cell.role != "checks" and not is_inside and role_of_line(line) == "checks":
            raise cell.fault("`# checks` must be the first line of a cell. Split the cell here", number)
    return statements


def _only_shows(statement: Statement) -> bool:
    """Return whether a statement is an expression that shows or draws something, as `table.head()` does."""
    if not isinstance(statement.node, ast.Expr):
        return False
    if not isinstance(statement.node.value, ast.Call) or statement.names.mentions & _DRAWS:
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


def _adds_to_problem(statement: Statement, problems: set[str]) -> bool:
    """Return whether a statement adds a case or a mistake to a name that the checks have bound."""
    methods = ("inputs", "example", "case", "mistake", "property", "picture")
    attributes = [node for node in ast.walk(statement.node) if isinstance(node, ast.Attribute)]
    return any(node.attr in methods and getattr(node.value, "id", "") in problems for node in attributes)


def _graded_variables(checks: Iterable[Statement]) -> set[str]:
    """Return the names that these checks give to `Variable` and `Choice`."""
    names = set()
    for check in checks:
        for call in check.calls:
            if check.is_check and called_name(call) in ("Variable", "Choice"):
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


def _is_source_of(lines: list[str], node: ast.stmt) -> bool:
    try:
        return list(map(ast.dump, ast.parse("\n".join(lines)).body)) == [ast.dump(node)]
    except SyntaxError:
        return False
