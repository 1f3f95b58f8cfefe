"""What can be said of a student's notebooks without running them: above all, where each test belongs."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypedDict

from grader.core.files import is_checkpoint
from grader.core.result import FlagKind, Place
from grader.sandbox.loader.analysis import (
    MAX_EXCERPTS,
    ProblemAnalysis,
    StaticAnalysis,
    excerpt,
    not_attempted,
)
from grader.sandbox.loader.cells import BLANK, checksum
from grader.sandbox.loader.definitions import is_definition
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.remarks import MAX_REMARKS, broken_statement, only_in_checkpoint, passed_over
from grader.sandbox.loader.statements import Statement, is_stub
from grader.sandbox.notebooks.submission import NotebookSubmission, StudentCopy
from grader.sandbox.notebooks.written import written_answers


class TestPlace(TypedDict):
    """Places count the statements that run before the tests."""

    at: int
    later: int  # where the student's answer is complete, if that is further down; else `at`
    reads: list[str]  # the names that the answer reaches
    cells: list[int]  # the cells that it reaches


class Route(TypedDict):
    """The way through one notebook."""

    statements: list[tuple[int, str, Place]]  # each one's index in the program, its key and its place
    tests: dict[str, TestPlace]


class NotebookAnalysis(StaticAnalysis, total=False):
    routes: dict[str, Route]


def analyse_notebooks(submission: NotebookSubmission) -> NotebookAnalysis:
    works = submission.works
    damaged = [f"{path} {cause}" for path, cause in submission.unreadable.items()]
    if not works or (damaged and not any(work.matching.own_text for work in works.values())):
        wanted = ", ".join(notebook.name for notebook in submission.notebooks)
        others = [f"{path} is not this assignment's notebook" for path in sorted(submission.files)]
        causes = "; ".join((damaged or others)[:3]) or "there are no files"
        return NotebookAnalysis(unreadable=f"No work was found: {causes}. Hand in {wanted}.")
    main = next(iter(works.values()))
    flags = list(_flags(submission))
    found = NotebookAnalysis(
        file=main.file,
        checksum=checksum(b"".join(submission.files[work.file] for work in works.values())),
        notes=[text for _, text in flags],
        flags=flags,
        sources=[source.place(len(source.lines)) for source in submission.sources],
        problems={name: not_attempted() for notebook in submission.notebooks for name in notebook.answers},
        written={},
        routes={},
    )
    for name, work in works.items():
        reader = _Reader(work, submission.programs[name])
        found["routes"][name] = route = reader.route()
        found["problems"] |= {
            problem: reader.entry(problem, place) for problem, place in route["tests"].items()
        }
        found["written"] |= written_answers(work)
        broken = [s for s in reader.program.statements if s.error][:MAX_REMARKS]
        found["notes"] += map(broken_statement, broken)
    return found


def _flags(submission: NotebookSubmission) -> Iterator[tuple[FlagKind, str]]:
    for notebook in submission.notebooks:
        work = submission.works.get(notebook.name)
        if not work and any(cell.name for cell in notebook.cells):
            yield "misplaced_work", f"{notebook.name} was not handed in."
        elif work and is_checkpoint(work.file):
            yield "misplaced_work", only_in_checkpoint(work.file)
        elif work and work.matching.share < 0.3 and any(c.name and c.role != "tests" for c in notebook.cells):
            yield (
                "misplaced_work",
                f"{work.file} lacks the hand-out's cells, so written answers may be missed.",
            )
    for rival in submission.rivals[:MAX_REMARKS]:
        graded = submission.works[rival.notebook.name]
        if rival.matching.share > 0.3 and rival.matching.own_text > graded.matching.own_text:
            yield "misplaced_work", f"{graded.file} was graded, and not {rival.file}, which holds more."
    for path, cause in list(submission.unreadable.items())[:MAX_REMARKS]:
        if cause not in BLANK:
            yield "misplaced_work", passed_over(path, cause)


class _Reader:
    def __init__(self, work: StudentCopy, program: Program) -> None:
        self.work, self.program, matching = work, program, work.matching
        self.cell_places = {
            g.name: matching.place(i) for i, g in enumerate(matching.given) if g.role == "tests"
        }
        self.statements = [
            s for s in program.statements if s.code and not s.aside and not self._hides_work(s)
        ]
        self.order = {statement: index for index, statement in enumerate(self.statements)}
        self.needed: dict[str, set[Statement]] = {}

    def route(self) -> Route:
        statements = [(self.program.order[s], s.key, s.place) for s in self.statements]
        tests = {name: self._place(name, names) for name, names in self.work.notebook.answers.items()}
        return Route(statements=statements, tests=tests)

    def entry(self, problem: str, place: TestPlace) -> ProblemAnalysis:
        entry, names, program = not_attempted(), self.work.notebook.answers[problem], self.program
        stop = self._position(self.statements[place["at"] - 1]) if place["at"] else -1
        stop = max(stop, self.cell_places[problem] - 1)
        written = {
            name: [s for s in program.writers(name) if self._position(s) <= stop and self._is_own(s)]
            for name in names
        }
        needed = sorted(self.needed[problem], key=program.order.__getitem__)
        shown = [found[-1] for found in written.values() if found]
        entry["attempted"] = bool(shown) if names else self.work.matching.own_text > 0
        shown += [s for s in needed if self._is_own(s) and not s.origin and s.names.binds.isdisjoint(names)]
        entry["code"] = [excerpt(s) for s in list(dict.fromkeys(shown))[:MAX_EXCERPTS]]
        entry["needs"] = [statement.key for statement in reversed(needed)]
        broken = [s for name in place["reads"] for s in program.assignments.get(name, []) if s.error]
        entry["broken"] = [
            (sorted(s.names.binds), {"message": s.error[1], "place": s.place})
            for s in broken[:MAX_EXCERPTS]
            if s.error
        ]
        return entry

    def _place(self, problem: str, names: list[str]) -> TestPlace:
        at = bisect_left(self.statements, self.cell_places[problem], key=self._position)
        # An answer that is only given below its test is tested there.
        for name in names:
            own = [self.order[s] for s in self._assignments(name) if not is_stub(s.node)]
            if own and own[0] >= at and self._is_added(self.statements[own[0]]):
                at = self._end_of_cell(own[0])
        self.needed[problem], reads = self._reach(names, at)
        later = at
        for name in reads:
            assignments = self._assignments(name)
            is_missing = not any(self.order[s] < at for s in assignments)
            for statement in assignments[:1] if is_missing else assignments:
                if is_missing or (is_definition(statement.node) and self._is_added(statement)):
                    later = max(later, self._end_of_cell(self.order[statement]))
        cells = {statement.source.cell or 0 for statement in self.needed[problem]}
        return TestPlace(at=at, later=later, reads=sorted(reads), cells=sorted(cells))

    def _reach(self, names: list[str], at: int) -> tuple[set[Statement], set[str]]:
        """The statements that give these names their values at a place, and all that those read."""
        found: set[Statement] = set()
        reads, todo = set(names), [(name, at) for name in names]
        while todo:
            name, stop = todo.pop()
            earlier = [s for s in self._assignments(name) if self.order[s] < stop]
            if earlier and (last := earlier[-1]) not in found:
                found.add(last)
                reads |= last.names.reads
                todo += [(other, self.order[last]) for other in last.names.reads_now]
                todo += [(other, at) for other in last.names.reads_later]
        return found, reads

    def _assignments(self, name: str) -> list[Statement]:
        return [statement for statement in self.program.assignments.get(name, []) if statement in self.order]

    def _end_of_cell(self, index: int) -> int:
        return bisect_left(self.statements, self._position(self.statements[index]) + 1, key=self._position)

    def _position(self, statement: Statement) -> int:
        """A definition that was found in a cell of text comes last."""
        return self.work.positions.get(statement.source.index, len(self.work.matching.cells))

    def _is_own(self, statement: Statement) -> bool:
        return bool(self.work.matching.new_lines(statement.text))

    def _is_added(self, statement: Statement) -> bool:
        """Whether it is in a cell that the hand-out does not have, and so answers no later question."""
        return self._position(statement) not in self.work.matching.found.values()

    def _hides_work(self, statement: Statement) -> bool:
        """An untouched stub, such as that of a cell that was copied, below the student's answer."""
        if not (statement.names.binds and is_stub(statement.node)):
            return False
        position = self._position(statement)
        last_test = max((at for at in self.cell_places.values() if at <= position), default=0)
        return any(
            last_test <= self._position(other) <= position
            and other.start < statement.start
            and not is_stub(other.node)
            for name in statement.names.binds
            for other in self.program.assignments[name]
        )
