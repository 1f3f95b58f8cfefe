"""Holds one file's statements, and finds those that give each name its value."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from grader.loader.cells import Cell
from grader.loader.classes import is_called_unseen, owners, repair_class, with_methods
from grader.loader.definitions import bound_by_string, cannot_take, is_definition, without_fallbacks
from grader.loader.given import GIVEN_FILE, with_given
from grader.loader.kinds import KINDS
from grader.loader.names import mutated_names
from grader.loader.repair import parse_cell
from grader.loader.statements import DEFINITIONS, IMPORTS, Source, Statement, is_stub, statements_of

_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_DEFINED_NAME = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_CODE_FENCE = re.compile(r"^ *```.*", re.MULTILINE)


class Needs(NamedTuple):
    """What it takes to give some names their values."""

    statements: set[Statement]
    reads: set[str]  # those names, and every global that the statements read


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
        self.classes = owners(graded)  # the classes whose methods are problems
        self.statements: list[Statement] = []
        self.assignments: dict[str, list[Statement]] = defaultdict(list)  # by each name that they bind
        self.readers: dict[str, list[Statement]] = defaultdict(list)  # by each name that they read
        self.repairs: set[str] = set()  # notes for the student
        self.from_markdown: list[Statement] = []  # needed definitions that were found in Markdown cells
        # Statements outside definitions that use a forbidden name, usually to compare with a library's result.
        self.comparisons: set[Statement] = set()  # `Submission` fills this in
        self._sources = sources
        self._writers: dict[str, list[Statement]] = {}
        self._mutated_names: dict[Statement, set[str]] = {}

        self._read_cells()
        has_graded_name = self.assignments.keys() & {*graded, *self.classes}
        if has_graded_name and (given or self.classes or takes):
            self._add_given_code_and_methods(given, takes or {})

        self.order = _positions(self.statements)
        self.star_imports = [s for s in self.statements if isinstance(s.node, IMPORTS) and not s.names.binds]
        # Any answer may depend on these, although it reads no name that they are known to bind.
        self.always_needed = self.star_imports + list(filter(_sets_recursion_limit, self.statements))
        self.misfits = self._find_misfits(parameters)
        self.answers = self._find_answers()

    def would_run(self, statement: Statement) -> bool:
        """Return whether a run from the top includes the statement. An untouched stub never hides an answer."""
        if statement.never_runs:
            return False
        return statement.names.binds.isdisjoint(self.graded) or not statement.is_stub

    def in_order(self, statements: Iterable[Statement]) -> list[Statement]:
        """Return these statements in the order in which the file has them."""
        return sorted(statements, key=self.order.__getitem__)

    def needed(self, names: Iterable[str], stop: Collection[str] = ()) -> Needs:
        """Return what these names plainly need, without looking into the names in `stop`.

        With a `stop`, a class whose methods are problems is taken apart, and only the methods in use count.
        """
        return _NeedsSearch(self, set(names), stop).run()

    def writers(self, name: str) -> list[Statement]:
        """Return the statements that plainly give a name its value, in order. `state` knows the indirect ways."""
        if name not in self._writers:
            self._writers[name] = self._find_writers(name)
        return self._writers[name]

    def _find_writers(self, name: str) -> list[Statement]:
        assignments = self.assignments.get(name, [])
        if name in self.graded and not self.graded[name].is_value:
            return self.answers.get(name) or [s for s in assignments if s.is_stub]
        if name in self.classes and (classes := [s for s in assignments if s.shell]):
            return without_fallbacks(classes)
        return without_fallbacks(self._assignments_and_mutations(name))

    def _assignments_and_mutations(self, name: str) -> list[Statement]:
        """Return the statements that assign a variable or a helper, and those that then fill it in."""
        assignments = self.assignments.get(name, [])
        # A comparison with a forbidden library may share a name with the work: results["scipy"] = ...
        found = [s for s in self.answers.get(name, assignments) if s not in self.comparisons] or assignments
        if all(s.imported_name or is_definition(s.node) for s in found):
            return found
        return self.in_order({*found, *self._mutations(name)})

    def _mutations(self, name: str) -> Iterator[Statement]:
        """Yield the statements outside definitions that change a name's object, as `rows.append(x)` does."""
        for statement in self.readers.get(name, []):
            node = statement.node
            if node is None or isinstance(node, DEFINITIONS) or statement in self.comparisons:
                continue
            if statement not in self._mutated_names:
                self._mutated_names[statement] = mutated_names(node)
            if name in self._mutated_names[statement]:
                yield statement

    def _find_misfits(self, parameters: dict[str, list[str]]) -> set[Statement]:
        """Return the functions that have a problem's name but cannot take the arguments of its stub."""
        misfits = set()
        for name, wanted in parameters.items():
            misfits |= {s for s in self.assignments.get(name, []) if cannot_take(s, wanted)}
        return misfits

    def _find_answers(self) -> dict[str, list[Statement]]:
        """Return the attempts at each problem that has any. The last attempt is the one that is graded."""
        attempts = {name: kind.attempts(name, self) for name, kind in self.graded.items()}
        return {name: found for name, found in attempts.items() if found}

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
            if statement.error and statement.names.binds & self.classes:
                statement = repair_class(statement)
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


def _positions(statements: list[Statement]) -> dict[Statement, int]:
    """Return the index of each statement. A part of a class that is not listed itself gets the class's index."""
    positions = {statement: index for index, statement in enumerate(statements)}
    for statement in statements:
        if statement.shell:
            for part in (statement.shell, *statement.members.values()):
                positions.setdefault(part, positions[statement])
    return positions


def _sets_recursion_limit(statement: Statement) -> bool:
    return "setrecursionlimit" in statement.names.mentions and isinstance(statement.node, ast.Expr)


class _NeedsSearch:
    """Carries out one call of `CodeFile.needed`: it goes from names to their writers, and on to what those read."""

    def __init__(self, file: CodeFile, roots: set[str], stop: Collection[str]) -> None:
        self._file = file
        self._roots = roots
        self._stop = stop
        self._found: set[Statement] = set()
        self._reads = set(roots)
        self._todo = list(file.always_needed)
        self._queued: set[tuple[str, int]] = set()  # each is a name and the index of one of its writers
        self._split_classes: set[Statement] = set()

    def run(self) -> Needs:
        for name in self._roots:
            self._queue_writers(name)
        while self._todo:
            self._visit(self._todo.pop())
            if not self._todo and self._split_classes:
                self._queue_used_methods()
        return Needs(self._found, self._reads)

    def _visit(self, statement: Statement) -> None:
        """Count a statement as needed, and queue the writers of the names that it reads."""
        if self._stop and statement.shell:
            self._split_classes.add(statement)
            statement = statement.shell
        if statement in self._found:
            return
        self._found.add(statement)
        for name in statement.names.reads:
            self._reads.add(name)
            if name in self._stop:
                continue
            if name in statement.names.reads_later:
                self._queue_writers(name)
            if name in statement.names.reads_now:  # so it cannot depend on an experiment further down
                self._queue_writers(name, above=statement)

    def _queue_writers(self, name: str, above: Statement | None = None) -> None:
        """Queue a name's writers from the last one backwards, as far as a definition, which hides the earlier ones.

        With `above`, start at the last writer above that statement. If there is none, the cells are out of
        order, and all the writers count.
        """
        writers = self._file.writers(name)
        count = len(writers)
        if above and writers:
            order = self._file.order
            count = bisect_left(writers, order[above], key=order.__getitem__) or count
        for index in reversed(range(count)):
            if (name, index) in self._queued:
                return
            self._queued.add((name, index))
            self._todo.append(writers[index])
            if is_definition(writers[index].node):
                return

    def _queue_used_methods(self) -> None:
        """Queue each member of a split class that the statements found so far may use."""
        mentions = {name for statement in self._found for name in statement.names.mentions}
        for split_class in self._split_classes:
            for name, member in split_class.members.items():
                if name in mentions or is_called_unseen(name, self._roots):
                    self._queue_member(member)
        # A method that the class lacks is used all the same, so a misspelt one can be stood in for.
        classes = {name for split_class in self._split_classes for name in split_class.names.binds}
        for problem in self._file.graded.keys() - self._file.assignments.keys():
            owner, _, name = problem.partition(".")
            if owner in classes and (name in mentions or is_called_unseen(name, self._roots)):
                self._reads.add(problem)

    def _queue_member(self, member: Statement) -> None:
        """Queue a member of a class. A graded method is followed by name, since it may be redefined elsewhere."""
        problems = member.names.binds & self._file.graded.keys()
        self._reads |= problems
        for name in problems:
            if name not in self._stop:
                self._queue_writers(name)
        if not problems and member not in self._found:
            self._todo.append(member)
