"""Holds one file's statements, and finds those that give each name its value."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from grader.loader.cells import Cell
from grader.loader.classes import owners, repair_class, with_methods
from grader.loader.definitions import (
    bound_by_string,
    cannot_take,
    definitions_of,
    does_work,
    without_fallbacks,
)
from grader.loader.given import GIVEN_FILE, with_given
from grader.loader.kinds import KINDS
from grader.loader.names import mutated_names
from grader.loader.repair import parse_cell
from grader.loader.statements import DEFINITIONS, Source, Statement, is_stub, statements_of

_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_DEFINED_NAME = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_CODE_FENCE = re.compile(r"^ *```.*", re.MULTILINE)


class CodeFile:
    """The statements of one script or notebook, indexed by the names that they bind and read."""

    def __init__(
        self,
        path: str,
        cells: list[Cell],
        graded: dict[str, str],
        parameters: dict[str, list[str]],
        sources: list[Source],
        given: str = "",
        takes: dict[str, list[str]] | None = None,
    ) -> None:
        """Parse the cells, adding each to the submission's `sources`. `LoaderSpec` describes the other arguments."""
        self.path = path
        self.cells = cells
        self.graded = {name: KINDS[kind] for name, kind in graded.items()}
        self.problems = {name: name for name in graded}  # each problem's name, by that of its answer here
        self.classes = owners(graded)  # the classes whose methods are problems
        self.statements: list[Statement] = []
        self.assignments: dict[str, list[Statement]] = defaultdict(list)  # by each name that they bind
        self.readers: dict[str, list[Statement]] = defaultdict(list)  # by each name that they read
        self.repairs: set[str] = set()  # notes for the student
        self.from_markdown: list[Statement] = []  # needed definitions that were found in Markdown cells
        self._sources = sources
        self._writers: dict[str, list[Statement]] = {}
        self._mutated_names: dict[Statement, set[str]] = {}

        self._read_cells()
        has_graded_name = self.assignments.keys() & {*graded, *self.classes}
        if has_graded_name and (given or self.classes or takes or any(s.error for s in self.statements)):
            self._add_given_code_and_methods(given, takes or {})

        self.order = self._positions()
        self.star_imports = [s for s in self.statements if s.imported_name and not s.names.binds]
        # Any answer may depend on these, although it reads no name that they are known to bind.
        self.always_needed = self.star_imports + list(filter(_sets_recursion_limit, self.statements))
        # The functions that have a problem's name, but cannot take the arguments of its stub.
        self.misfits: set[Statement] = set()
        for name, wanted in parameters.items():
            self.misfits |= {s for s in self.assignments.get(name, []) if cannot_take(s, wanted)}
        # The attempts at each problem that has any. The last attempt is the one that is graded.
        self.answers = {name: attempts for name in graded if (attempts := self._attempts(name))}

    def _positions(self) -> dict[Statement, int]:
        """Return each statement's index in the file. A part of a class that is not listed itself gets the class's."""
        order = {statement: index for index, statement in enumerate(self.statements)}
        for statement in self.statements:
            if statement.shell:
                for part in (statement.shell, *statement.members.values()):
                    order.setdefault(part, order[statement])
        return order

    def _attempts(self, name: str) -> list[Statement]:
        """Return the statements that answer a problem, in order. A stub or changed given code is no answer."""
        own = [
            s for s in self.assignments.get(name, []) if (s.error or not s.is_stub) and not s.is_superseded
        ]
        if self.graded[name].is_value:
            return own
        return definitions_of(name, own, self.assignments, self.misfits)

    def would_run(self, statement: Statement) -> bool:
        """Return whether a run from the top includes the statement. An untouched stub never hides an answer."""
        if statement.never_runs:
            return False
        return statement.names.binds.isdisjoint(self.graded) or not statement.is_stub

    def in_order(self, statements: Iterable[Statement]) -> list[Statement]:
        """Return these statements in the order in which the file has them."""
        return sorted(statements, key=self.order.__getitem__)

    def writers(self, name: str) -> list[Statement]:
        """Return the statements that plainly give a name its value, in order. `state` knows the indirect ways."""
        if name not in self._writers:
            self._writers[name] = self._find_writers(name)
        return self._writers[name]

    def _find_writers(self, name: str) -> list[Statement]:
        """Return the statements that give a name its value: its answers or assignments, and any that change it."""
        assignments = self.assignments.get(name, [])
        if name in self.graded and not self.graded[name].is_value:
            return self.answers.get(name) or [s for s in assignments if s.is_stub]
        if name in self.classes and (classes := [s for s in assignments if s.shell]):
            return without_fallbacks(classes)
        # A comparison with a forbidden library may share a name with the work: results["scipy"] = ...
        found = [s for s in self.answers.get(name, assignments) if not s.is_comparison] or assignments
        if any(map(does_work, found)):  # it is a variable, which later statements may fill in
            found = self.in_order({*found, *self._mutations(name)})
        return without_fallbacks(found)

    def _mutations(self, name: str) -> Iterator[Statement]:
        """Yield the statements outside definitions that change a name's object, as `rows.append(x)` does."""
        for statement in self.readers.get(name, []):
            node = statement.node
            if node is None or isinstance(node, DEFINITIONS) or statement.is_comparison:
                continue
            if statement not in self._mutated_names:
                self._mutated_names[statement] = mutated_names(node)
            if name in self._mutated_names[statement]:
                yield statement

    def _read_cells(self) -> None:
        """Add the statements of the code cells, and then any missing definitions that Markdown cells hold."""
        heading = ""
        markdown_with_code = []
        for cell in self.cells:
            if cell.kind == "code":
                self._add(self._parse(cell, heading))
                continue
            if "def " in cell.text:
                markdown_with_code.append((cell, heading))
            if headings := _HEADING.findall(cell.text):
                heading = headings[-1]
        for _ in range(2):  # the first pass finds the answers, and the second the helpers that they call
            for cell, heading in markdown_with_code:
                self._read_markdown(cell, heading)

    def _read_markdown(self, cell: Cell, heading: str) -> None:
        """Add the code in a Markdown cell, if it defines a name that is needed and that no code cell defines."""
        missing = set(filter(self._is_missing, _DEFINED_NAME.findall(cell.text)))
        if not missing:
            return
        found = []
        for statement in self._parse(replace(cell, text=_CODE_FENCE.sub("", cell.text)), heading):
            if statement.code and statement.names.binds and not is_stub(statement.node):
                statement.is_fallback = True
                found.append(statement)
        self.from_markdown += [statement for statement in found if statement.names.binds & missing]
        self._add(found)

    def _is_missing(self, name: str) -> bool:
        """Return whether a name is graded or read, and has at most a stub so far."""
        is_wanted = name in self.graded or name in self.readers
        return is_wanted and all(is_stub(statement.node) for statement in self.assignments.get(name, []))

    def _add_given_code_and_methods(self, given: str, takes: dict[str, list[str]]) -> None:
        """Index the statements again, with the given code put back and each graded method as its own statement."""
        statements = []
        for statement in self.statements:
            if statement.error and statement.names.binds & {*self.classes, *self.graded}:
                statement = repair_class(statement, self.graded)
            statements.append(statement)
        if given:
            given_statements = self._parse(Cell("code", given, None, file=GIVEN_FILE), heading="")
            statements = with_given(statements, given_statements, self.graded)
        statements = list(with_methods(statements, self.graded))
        # Code that is handed an object may call its methods without ever naming its class.
        for statement in statements:
            for name in (statement.names.binds | statement.names.reads) & takes.keys():
                statement.names.reads_later.update(takes[name])
        self.statements = []
        self.assignments.clear()
        self.readers.clear()
        self._add(statements)

    def _parse(self, cell: Cell, heading: str) -> list[Statement]:
        """Return the statements of a cell, and record the cell as one of the submission's sources."""
        parsed = parse_cell(cell.text)
        self.repairs |= parsed.repairs
        file = cell.file or self.path
        source = Source(len(self._sources), file, cell.number, parsed.lines, heading, cell.execution_count)
        self._sources.append(source)
        return statements_of(source, parsed)

    def _add(self, statements: Iterable[Statement]) -> None:
        """Append the statements to the file, and index them by name."""
        for statement in statements:
            self.statements.append(statement)
            statement.names.binds |= bound_by_string(statement, self.graded, self.assignments)
            for name in statement.names.binds:
                self.assignments[name].append(statement)
            for name in statement.names.reads:
                self.readers[name].append(statement)


def _sets_recursion_limit(statement: Statement) -> bool:
    return "setrecursionlimit" in statement.names.mentions and isinstance(statement.node, ast.Expr)
