"""Divides a notebook's code into the reference, the checks and the demonstrations.

The reference is the definitions and the given code, with each statement that they or the checks need. Whatever
is left of a cell is a demonstration, unless it could be an answer that no check names.
"""

import ast
import builtins
import re

from grader.author.notebook.cells import Cell
from grader.author.notebook.giveaways import answer_patterns
from grader.author.notebook.statements import (
    DECLARES,
    DECLARES_DEFINITION,
    DRAWS,
    Statement,
    adds_to_problem,
    bound_by,
    called_name,
    changed_names,
    graded_variables,
    is_source_of,
    only_shows,
    read_by,
    statements_of,
)
from grader.loader.names import called_names, names_of, root_name
from grader.loader.statements import DEFINITIONS

A_CHECK = "Problem(f).inputs(points=1, x=lambda rng: rng.normal(size=5))"
_BUILTINS = set(dir(builtins))
_REGION_MARK = re.compile(r"#[#=\s]*(BEGIN|END)?[ _-]*SOLUTION", re.IGNORECASE)


class NotebookCode:
    """The code of a notebook. It writes reference.py and checks.py, in which a cell has the same line numbers."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = [cell for cell in cells if cell.role != "text"]
        self.statements = [statement for cell in self.cells for statement in statements_of(cell)]
        self._set_checks_apart()
        self.checks = [statement for statement in self.statements if statement.is_check]
        self.code = [statement for statement in self.statements if not statement.is_check]
        self._require_checks_in_their_cells()
        self._variables = graded_variables(self.checks)
        self._defined = bound_by(s for s in self.code if isinstance(s.node, DEFINITIONS))
        self._changes = {statement: self._changed_by(statement) for statement in self.code}
        self._visited: set[tuple[Statement, Statement, bool]] = set()
        self._used_by_checks: dict[str, Statement] = {}
        self._answer_patterns = answer_patterns(self.code, self._variables)
        self._give_unmarked_code()
        self._choose_reference()
        self._require_order()
        self._require_checked_names_to_stay()
        # The cell and the line that each line of the two files comes from. The first line is our own.
        self.origins = [(cell, line) for cell in self.cells for line in range(1, cell.text.count("\n") + 2)]
        self.origins.insert(0, (self.checks[0].cell, 1))

    def of_cell(self, cell: Cell) -> list[Statement]:
        """Return a cell's statements, apart from any checks."""
        return [statement for statement in self.code if statement.cell is cell]

    # The checks

    def _set_checks_apart(self) -> None:
        """Mark the checks and the imports of the grader, and drop each call of `verify()`."""
        for statement in self.statements:
            imports_grader = any(module.partition(".")[0] == "grader" for module in statement.names.imports)
            statement.is_check = statement.cell.role == "checks" or (imports_grader and statement.is_import)
        if "verify" in bound_by(s for s in self.statements if not s.is_check):
            return  # The author has a function of that name.
        for statement in list(self.statements):
            if "verify" in map(called_name, statement.calls) and not isinstance(statement.node, DEFINITIONS):
                self.statements.remove(statement)
                statement.cell.is_hidden = True

    def _require_checks_in_their_cells(self) -> None:
        """Raise AuthorError if there is a check in any other cell, or no check at all."""
        declarations = [check for check in self.checks if not check.is_import]
        of_checks, own = bound_by(declarations), bound_by(self.code)
        for statement in self.code:
            used = statement.names.reads & ({*DECLARES, "grader", *of_checks} - own)
            if used or adds_to_problem(statement, of_checks):
                cause = "this line belongs with the checks. Put it in a cell whose first line is `# checks`"
                raise statement.cell.fault(cause, statement.node.lineno)
        if not declarations:
            advice = f"Add a cell below this one whose first line is `# checks`, with a line like {A_CHECK}"
            raise self.cells[-1].fault(f"the notebook has no checks. {advice}")

    # The reference

    def _give_unmarked_code(self) -> None:
        """Hand out what students plainly need, though it has no `# given`."""
        graded = self._variables.union(*map(self._graded_definitions, self.checks))
        for statement in self.code:
            if not (statement.cell.is_hidden or statement.names.binds & graded):
                statement.is_given |= self._is_plainly_given(statement)

    def _is_plainly_given(self, statement: Statement) -> bool:
        """Return whether it seeds a generator, names an exception, or sets data above its cell's solution region."""
        cell, node = statement.cell, statement.node
        if statement.is_seed:  # Answers may depend on it, unless it belongs to a demonstration.
            return self.is_setup(cell) or not self.is_demonstration(cell) or len(self.shown_part(cell)) == 1
        marks = [number for number, line in enumerate(statement.lines, 1) if _REGION_MARK.match(line)]
        if not marks:
            return statement.is_bare_exception
        return isinstance(node, ast.Assign) and statement.span.stop <= marks[0]

    def _choose_reference(self) -> None:
        """Put each statement into the reference that an answer, the given code or a check needs."""
        for statement in self.code:
            is_definition = isinstance(statement.node, DEFINITIONS) and statement.cell.role != "demo"
            if statement.is_given or is_definition:
                self._include(statement, statement, in_answer=False)
        for statement in self.statements[: self.statements.index(self.checks[-1])]:
            if statement.is_star_import and not statement.is_check:  # Any name may come from it.
                self._include(statement, statement, in_answer=False)
        for check in self.checks:
            for name in graded_variables([check]) | self._graded_definitions(check):
                self._need(name, check, check, in_answer=True)
        for check in self.checks:
            for name in check.names.reads:
                self._need(name, check, check, in_answer=False)
        for cell in self.cells:
            self._complete(cell)

    def _graded_definitions(self, check: Statement) -> set[str]:
        """Return the functions and classes that a check makes problems of. In a loop, that may be any that it names."""
        if DECLARES_DEFINITION not in check.names.mentions:
            return set()
        named = {
            root_name(call.args[0])
            for call in check.calls
            if called_name(call) == DECLARES_DEFINITION and call.args
        }
        return named & self._defined or check.names.reads & self._defined

    def _complete(self, cell: Cell) -> None:
        """Add to the reference the rest of a cell that it needs, and the constants that a demonstration reads."""
        statements = self.of_cell(cell)
        is_demonstration = self.is_demonstration(cell)
        has_variable = any(s.names.binds & self._variables for s in statements)
        for statement in statements:
            if statement.is_import:
                if not cell.is_hidden and (self.is_setup(cell) or not is_demonstration):
                    self._include(statement, statement, in_answer=False)
            elif is_demonstration and not statement.in_reference:
                for constant in filter(self.is_constant, self.code):
                    if constant.names.binds & statement.names.reads and constant.cell is not cell:
                        self._include(constant, constant, in_answer=False)
            elif has_variable and not only_shows(statement):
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
            if binds and statement.is_check and below.is_check and name not in graded_variables([below]):
                return  # The checks have a name of their own.
            if statement.is_check or not (binds or name in self._changes[statement]):
                continue
            self._include(statement, user, in_answer)
            if user.is_check and not statement.is_import:
                self._used_by_checks.setdefault(name, user)
            if binds and (statement.is_import or isinstance(statement.node, (ast.Assign, *DEFINITIONS))):
                return

    def _changed_by(self, statement: Statement) -> set[str]:
        """Return the names whose objects a statement changes, itself or through a function of the notebook."""
        if isinstance(statement.node, DEFINITIONS):
            return set()
        classes = [s.node for s in self.code if isinstance(s.node, ast.ClassDef)]
        methods = {getattr(member, "name", "") for node in classes for member in node.body}
        changed = changed_names(statement.node, methods)
        functions = {s.node.name: s.node for s in self.code if isinstance(s.node, ast.FunctionDef)}
        for call in statement.calls:
            if function := functions.get(called_name(call)):
                inside, names = changed_names(function, methods), names_of(function)
                changed |= (inside & names.reads) | names.binds_later
                if inside & {parameter.arg for parameter in function.args.args}:
                    changed |= set(map(root_name, call.args))
        modules = {name for other in self.code if other.is_import for name in other.names.binds}
        return changed - modules  # A demonstration's `plt.rcParams[...] = ...` is no part of an answer.

    def _require_order(self) -> None:
        """Raise AuthorError where the notebook would not run from the top."""
        bound: set[str] = set()
        for index, statement in enumerate(self.statements):
            reads = statement.names.reads_now | graded_variables([statement])
            if statement.is_check or statement.in_reference:
                for later in self.statements[index + 1 :]:
                    if names := (reads - bound - _BUILTINS) & later.names.binds:
                        cause = f"it uses {min(names)}, which is first set in cell {later.cell.number}. Move that above it"
                        raise statement.cell.fault(cause, statement.node.lineno)
            bound |= statement.names.binds
            if statement.is_star_import:  # It may have set any name that is imported again below.
                bound |= bound_by(s for s in self.statements if s.is_import)

    def _require_checked_names_to_stay(self) -> None:
        """Raise AuthorError where the notebook would change what was checked."""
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

    def is_setup(self, cell: Cell) -> bool:
        """Return whether a cell has more than a demonstration: given code, the first imports, or the grader's."""
        statements = [statement for statement in self.statements if statement.cell is cell]
        has_first_imports = (
            cell is self.cells[0]
            and cell.role != "demo"
            and any(statement.is_import for statement in statements)
        )
        return has_first_imports or any(statement.is_given or statement.is_check for statement in statements)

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
        return not self.answer_repeated_in(cell) and self._gives_nothing_away(self.shown_part(cell))

    def answer_repeated_in(self, cell: Cell) -> str | None:
        """Return the name of an answer whose code a demonstration in this cell would show, even in a comment."""
        shown = [statement for statement in self.shown_part(cell) if not statement.in_answer]
        text = "\n".join([*(ast.unparse(s.node) for s in shown), *re.findall("#.*", cell.text)])
        own = bound_by(self.of_cell(cell))
        found = (name for name, pattern in self._answer_patterns if name not in own and pattern.search(text))
        return next(found, None)

    def _gives_nothing_away(self, shown: list[Statement]) -> bool:
        """Return whether some unmarked statements show something, and could not be an answer or a test of one."""
        nodes = [node for statement in shown for node in ast.walk(statement.node)]
        if any(s.in_answer for s in shown) or any(isinstance(n, (ast.Assert, *DEFINITIONS)) for n in nodes):
            return False
        if not bound_by(shown):
            return bool(shown)
        # It sets variables, so it could be an answer, unless it plainly tries the answers out or draws.
        calls_own = any(called_names(s.node) & self._defined for s in shown)
        draws = any(s.names.mentions & DRAWS for s in shown)
        return (calls_own or draws) and any(isinstance(node, ast.Expr) for node in nodes)

    # The files

    def reference_source(self) -> str:
        lines = self._lines_with([statement for statement in self.code if statement.in_reference])
        return "\n".join(lines) + "\n"

    def checks_source(self) -> str:
        """Return checks.py. In place of `# checks`, each cell imports what the reference has set since the last."""
        lines = self._lines_with(self.checks)
        lines[0] = "import reference; from reference import *"
        read = read_by(self.checks)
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

    def _mark_of(self, statement: Statement) -> str:
        """Return the comment that a statement needs in reference.py, for students to get it or not."""
        if statement.is_check:
            return ""
        if statement.is_given or (statement.is_import and isinstance(statement.node, ast.Try)):
            return "  # given"
        is_upper_case = not statement.is_import and any(map(str.isupper, statement.names.binds))
        if is_upper_case and not self.is_constant(statement):
            return "  # private"  # In a notebook, X is more often a step of an answer than a constant.
        return ""

    def _lines_of(self, statement: Statement, neighbours: list[Statement]) -> list[str]:
        """Return a statement's lines as plain Python, with the mark that says whether students get it."""
        mark = self._mark_of(statement)
        lines = statement.lines[statement.span.start - 1 : statement.span.stop - 1]
        if mark and not lines[0].endswith(mark.strip()):
            lines[0] += mark
        if is_source_of(lines, statement.node):
            return lines
        # It has a magic in it, shares a line, or starts with a long string that would swallow the mark.
        on_line = [other.node for other in neighbours if other.span.start == statement.span.start]
        lines = "; ".join(map(ast.unparse, on_line)).split("\n")
        lines = [line for line in [lines[0] + mark, *lines[1:]] if line]
        if len(lines) > len(statement.span):
            raise statement.cell.fault("put each statement here on a line of its own", statement.node.lineno)
        return lines + [""] * (len(statement.span) - len(lines))
