"""One file's statements, and which of them make each name what it is."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from grader.sandbox.loader.cells import Cell
from grader.sandbox.loader.classes import is_called_unseen, mended, owners, with_methods
from grader.sandbox.loader.definitions import cannot_take, is_definition, made_by_string
from grader.sandbox.loader.given import FILE as GIVEN_FILE
from grader.sandbox.loader.given import with_given
from grader.sandbox.loader.kinds import KINDS
from grader.sandbox.loader.names import written_into
from grader.sandbox.loader.repair import parse_cell
from grader.sandbox.loader.statements import DEFINITIONS, IMPORTS, Source, Statement, is_stub, statements_of

_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
_DEFINED = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
_FENCE = re.compile(r"^ *```.*", re.MULTILINE)


class Program:
    def __init__(
        self,
        file: str,
        cells: list[Cell],
        graded: dict[str, str],
        parameters: dict[str, list[str]],
        sources: list[Source],
        given: str = "",
        takes: dict[str, list[str]] | None = None,
    ) -> None:
        """The arguments are those of a `LoaderSpec`. The cells are added to `sources`."""
        self.file, self.cells, self._sources = file, cells, sources
        self.graded = {name: KINDS[kind] for name, kind in graded.items()}
        self.statements: list[Statement] = []
        self.assignments: dict[str, list[Statement]] = defaultdict(list)
        self.readers: dict[str, list[Statement]] = defaultdict(list)
        self.repairs: set[str] = set()
        self.misplaced: list[Statement] = []  # definitions that were found in cells of text
        self.classes = owners(graded)  # whose methods are problems
        self._read_cells()
        if (given or self.classes or takes) and self.assignments.keys() & {*graded, *self.classes}:
            self._rework(given, takes or {})
        self.order = {statement: index for index, statement in enumerate(self.statements)}
        for whole in [statement for statement in self.statements if statement.shell]:
            parts = filter(None, [whole.shell, *whole.members.values()])
            self.order = dict.fromkeys(parts, self.order[whole]) | self.order
        self.star_imports = [s for s in self.statements if isinstance(s.node, IMPORTS) and not s.names.binds]
        self.always = self.star_imports + [
            s
            for s in self.statements
            if "setrecursionlimit" in s.names.mentions and isinstance(s.node, ast.Expr)
        ]
        self.comparisons: set[Statement] = set()  # statements that use a forbidden name; see `writers`
        self.misfits = {
            s
            for name, wanted in parameters.items()
            for s in self.assignments.get(name, [])
            if cannot_take(s, wanted)
        }
        self.answers = {
            name: found for name, kind in self.graded.items() if (found := kind.attempts(name, self))
        }
        self._writers: dict[str, list[Statement]] = {}
        self._written_into: dict[Statement, set[str]] = {}

    def would_run(self, statement: Statement) -> bool:
        """Whether it counts when the file is run from the top. An untouched stub never hides an answer."""
        return not statement.aside and (
            statement.names.binds.isdisjoint(self.graded) or not statement.is_stub
        )

    def writers(self, name: str) -> list[Statement]:
        """The statements that plainly give `name` its value, in order. `state` knows the other ways."""
        if name not in self._writers:
            assignments = self.assignments.get(name, [])
            if name in self.graded and not self.graded[name].is_value:
                found = self.answers.get(name) or [s for s in assignments if s.is_stub]
            elif name in self.classes and any(s.shell for s in assignments):
                found = [s for s in assignments if s.shell]
                found = [statement for statement in found if not statement.guarded] or found
            else:
                # A comparison with a forbidden library may share a name with the work: results["scipy"] = ...
                found = [
                    s for s in self.answers.get(name, assignments) if s not in self.comparisons
                ] or assignments
                if not all(s.origin or is_definition(s.node) for s in found):
                    found = sorted({*found, *self._fillers(name)}, key=self.order.__getitem__)
                found = [statement for statement in found if not statement.guarded] or found
            self._writers[name] = found
        return self._writers[name]

    def needed(self, names: Iterable[str], stop: Collection[str] = ()) -> tuple[set[Statement], set[str]]:
        """What `names` need, without looking into those in `stop`; and every global read on the way.

        With a `stop`, a class whose methods are problems is taken apart, and only those that are used count.
        """
        found: set[Statement] = set()
        read, todo = set(names), list(self.always)
        followed: set[tuple[str, int]] = set()

        def follow(name: str, count: int) -> None:
            """Takes the first `count` writers, back to a definition, which leaves nothing of earlier ones."""
            while count and (name, count) not in followed:
                followed.add((name, count))
                count -= 1
                todo.append(writer := self.writers(name)[count])
                if is_definition(writer.node):
                    break

        def follow_methods() -> bool:
            mentions = {name for statement in found for name in statement.names.mentions}
            for own, member in (pair for whole in opened for pair in whole.members.items()):
                if own in mentions or is_called_unseen(own, roots):
                    if name := next(iter(member.names.binds & self.graded.keys()), None):
                        read.add(name)
                        follow(name, 0 if name in stop else len(self.writers(name)))
                    elif member not in found:
                        todo.append(member)
            return bool(todo)

        roots, opened = set(read), set[Statement]()
        for name in read:
            follow(name, len(self.writers(name)))
        while todo or (opened and follow_methods()):
            statement = todo.pop()
            if stop and statement.shell:
                opened.add(statement)
                statement = statement.shell
            if statement in found:
                continue
            found.add(statement)
            for name in statement.names.reads:
                read.add(name)
                if name not in stop and (writers := self.writers(name)):
                    if name in statement.names.reads_later:
                        follow(name, len(writers))
                    if name in statement.names.reads_now:  # so it cannot depend on a later experiment
                        earlier = bisect_left(writers, self.order[statement], key=self.order.__getitem__)
                        follow(name, earlier or len(writers))
        return found, read

    def _fillers(self, name: str) -> Iterator[Statement]:
        for statement in self.readers.get(name, []):
            if statement.node and not (
                isinstance(statement.node, DEFINITIONS) or statement in self.comparisons
            ):
                if statement not in self._written_into:
                    self._written_into[statement] = written_into(statement.node)
                if name in self._written_into[statement]:
                    yield statement

    def _read_cells(self) -> None:
        heading, texts = "", []
        for cell in self.cells:
            if cell.kind == "code":
                self._add(self._parse(cell, heading))
            else:
                texts += [(cell, heading)] if "def " in cell.text else []
                heading = [heading, *_HEADING.findall(cell.text)][-1]
        for _ in range(2):  # the answers, and then their helpers
            for cell, heading in texts:
                if missing := set(filter(self._is_missing, _DEFINED.findall(cell.text))):
                    parsed = self._parse(replace(cell, text=_FENCE.sub("", cell.text)), heading)
                    code = [replace(s, guarded=True) for s in parsed if s.code and not is_stub(s.node)]
                    self.misplaced += [statement for statement in code if statement.names.binds & missing]
                    self._add(statement for statement in code if statement.names.binds)

    def _rework(self, given: str, takes: dict[str, list[str]]) -> None:
        statements = [mended(s) if s.error and s.names.binds & self.classes else s for s in self.statements]
        if given:
            ours = self._parse(Cell("code", given, None, file=GIVEN_FILE), "")
            statements = with_given(statements, ours, self.graded)
        self.statements = []
        self.assignments.clear()
        self.readers.clear()
        statements = list(with_methods(statements, self.graded))
        for statement in statements:  # it may call the methods of an object that another answer gives it
            for name in (statement.names.binds | statement.names.reads) & takes.keys():
                statement.names.reads_later.update(takes[name])
        self._add(statements)

    def _parse(self, cell: Cell, heading: str) -> list[Statement]:
        parsed = parse_cell(cell.text)
        self.repairs |= parsed.repairs
        self._sources.append(
            Source(len(self._sources), cell.file or self.file, cell.number, parsed.lines, heading, cell.run)
        )
        return statements_of(self._sources[-1], parsed)

    def _add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self.statements.append(statement)
            statement.names.binds |= made_by_string(statement, self.graded, self.assignments)
            for name in statement.names.binds:
                self.assignments[name].append(statement)
            for name in statement.names.reads:
                self.readers[name].append(statement)

    def _is_missing(self, name: str) -> bool:
        is_wanted = name in self.graded or name in self.readers
        return is_wanted and all(is_stub(statement.node) for statement in self.assignments.get(name, []))
