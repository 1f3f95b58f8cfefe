"""Finds what can be known of a student's notebooks without running them: above all, where each test belongs."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TypedDict

from grader.core.files import CODE, is_checkpoint
from grader.core.result import Place
from grader.loader.analysis import (
    MAX_EXCERPTS,
    Finding,
    ProblemAnalysis,
    StaticAnalysis,
    excerpt,
    not_attempted,
)
from grader.loader.cells import checksum
from grader.loader.code_file import CodeFile
from grader.loader.definitions import is_definition
from grader.loader.remarks import (
    MAX_REMARKS,
    broken_statement_note,
    checkpoint_note,
    skipped_file_note,
)
from grader.loader.statements import Statement, is_stub
from grader.notebooks.guest.matching import written_answers
from grader.notebooks.guest.submission import NotebookSubmission, StudentCopy


class TestPlace(TypedDict):
    """Where a problem's tests run. A place is the number of statements that run before them."""

    at: int
    later: int  # where the student's answer is complete, if that is further down; else `at`
    reads: list[str]  # the names that the answer reaches
    cells: list[int]  # the cells that it reaches


class RouteStatement(TypedDict):
    index: int  # in the program
    key: str
    place: Place


class Route(TypedDict):
    """The way through one notebook."""

    statements: list[RouteStatement]
    tests: dict[str, TestPlace]


class NotebookAnalysis(StaticAnalysis, total=False):
    routes: dict[str, Route]  # by the name of the notebook


def analyse_notebooks(submission: NotebookSubmission) -> NotebookAnalysis:
    """Return the route through each notebook and what it attempts, or why the files cannot be graded."""
    if refusal := _refusal(submission):
        return refusal
    works = submission.works
    remarks = [*_missing_work(submission), *_work_passed_over(submission)]
    graded = [submission.files[work.file] for work in works.values()] + list(submission.own_modules.values())
    found = NotebookAnalysis(
        file=next(iter(works.values())).file,
        checksum=checksum(b"".join(graded)),
        notes=remarks,
        flags=[("misplaced_work", text) for text in remarks],
        sources=[source.place(len(source.lines)) for source in submission.sources],
        problems={name: not_attempted() for notebook in submission.notebooks for name in notebook.answers},
        written={},
        routes={},
    )
    for name, work in works.items():
        reader = _Reader(work, submission.programs[name], bool(submission.own_modules))
        route = found["routes"][name] = reader.route()
        for problem, place in route["tests"].items():
            found["problems"][problem] = reader.entry(problem, place)
        found["written"] |= written_answers(work.matching, work.is_notebook)
        found["notes"] += reader.notes()
    return found


def _refusal(submission: NotebookSubmission) -> NotebookAnalysis | None:
    """Return why the files get no score, if they are damaged or are for another assignment."""
    works = [work for work in submission.works.values() if _is_this_assignment(work, submission)]
    has_work = submission.own_modules or any(work.matching.own_text for work in works)
    if works and (has_work or not submission.unreadable):
        return None
    is_other_code = any(map(CODE.search, submission.files)) and not submission.own_modules
    return NotebookAnalysis(
        unreadable=_why_no_work(submission), is_other_work=is_other_code and not submission.unreadable
    )


def _why_no_work(submission: NotebookSubmission) -> str:
    """Return what the student is told when no file holds work for this assignment."""
    causes = [f"{path} {cause}" for path, cause in submission.unreadable.items()]
    if not causes:
        causes = [f"{path} is not this assignment's notebook" for path in sorted(submission.files)]
    wanted = ", ".join(notebook.name for notebook in submission.notebooks)
    return f"No work was found: {'; '.join(causes[:3]) or 'there are no files'}. Hand in {wanted}."


def _is_this_assignment(work: StudentCopy, submission: NotebookSubmission) -> bool:
    """Return whether a file has the hand-out's cells or defines any of its answers, whatever its name."""
    notebook, program = work.notebook, submission.programs[work.notebook.name]
    if work.matching.is_a_copy or work.has_written_answer or submission.own_modules:
        return True
    if notebook.answers and not notebook.answer_names:  # its tests do not say what they read
        return work.has_its_name
    starred = (str(statement.imported_name).removesuffix(".*") for statement in program.star_imports)
    return any(map(submission.module, starred)) or not notebook.answer_names.isdisjoint(program.assignments)


def _missing_work(submission: NotebookSubmission) -> Iterator[str]:
    """Yield a sentence for each notebook or module that is missing, or is not in its usual form."""
    for notebook in submission.notebooks:
        work = submission.works.get(notebook.name)
        graded_roles = {cell.role for cell in notebook.cells if cell.name}
        has_questions = bool(graded_roles - {"tests"})
        if not work:
            if graded_roles:
                yield f"{notebook.name} was not handed in."
        elif is_checkpoint(work.file):
            yield checkpoint_note(work.file)
        elif has_questions and not work.matching.is_a_copy:
            yield f"{work.file} lacks the hand-out's cells, so written answers may be missed."
    for path in submission.missing_modules():
        yield f"{path} was not handed in."


def _work_passed_over(submission: NotebookSubmission) -> Iterator[str]:
    """Yield a sentence for each file that is not graded, and may hold work."""
    for rival in submission.rivals[:MAX_REMARKS]:
        graded = submission.works[rival.notebook.name]
        if rival.matching.is_a_copy and rival.matching.own_text > graded.matching.own_text:
            yield f"{graded.file} was graded, and not {rival.file}, which holds more."
    for path, cause in list(submission.unreadable.items())[:MAX_REMARKS]:
        if path not in submission.blank:
            yield skipped_file_note(path, cause)


class _Reader:
    """Reads one notebook of the student's."""

    def __init__(self, work: StudentCopy, program: CodeFile, has_edited_module: bool) -> None:
        self.work, self.program, self.has_edited_module = work, program, has_edited_module
        matching = work.matching
        self.test_cells = {  # for each problem, how many of the student's cells come before its tests
            cell.name: matching.place(index)
            for index, cell in enumerate(matching.given)
            if cell.role == "tests"
        }
        runnable = [
            statement for statement in program.statements if statement.code and not statement.never_runs
        ]
        self.statements = [statement for statement in runnable if not self._hides_work(statement)]
        self.order = {statement: index for index, statement in enumerate(self.statements)}
        self.needed: dict[str, set[Statement]] = {}

    def route(self) -> Route:
        """Return the statements to run, in order, with the place among them at which each problem's tests run."""
        statements = [
            RouteStatement(index=self.program.order[statement], key=statement.key, place=statement.place)
            for statement in self.statements
        ]
        tests = {name: self._place(name, names) for name, names in self.work.notebook.answers.items()}
        return Route(statements=statements, tests=tests)

    def notes(self) -> list[str]:
        """Return what the student is told of the lines that are not Python."""
        broken = [statement for statement in self.program.statements if statement.error]
        return [broken_statement_note(statement) for statement in broken[:MAX_REMARKS]]

    def entry(self, problem: str, place: TestPlace) -> ProblemAnalysis:
        """Return what is known of one problem's answer."""
        entry, names = not_attempted(), self.work.notebook.answers[problem]
        answers = self._own_answers(problem, place)
        needed = sorted(self.needed[problem], key=self.program.order.__getitem__)
        helpers = [
            s for s in needed if self._is_own(s) and not s.imported_name and s.names.binds.isdisjoint(names)
        ]
        entry["attempted"] = bool(answers) or self._is_attempted_elsewhere(names)
        entry["code"] = [excerpt(s) for s in list(dict.fromkeys(answers + helpers))[:MAX_EXCERPTS]]
        entry["needs"] = [statement.key for statement in reversed(needed)]
        entry["broken"] = self._broken_assignments(place["reads"])[:MAX_EXCERPTS]
        return entry

    def _broken_assignments(self, names: list[str]) -> list[tuple[list[str], Finding]]:
        """Return the error in each line that is not Python and was meant to bind one of these names."""
        found = []
        for name in names:
            for statement in self.program.assignments.get(name, []):
                if statement.error:
                    error = Finding(message=statement.error[1], place=statement.place)
                    found.append((sorted(statement.names.binds), error))
        return found

    def _own_answers(self, problem: str, place: TestPlace) -> list[Statement]:
        """Return the last statement that the student wrote for each of the problem's names, above its tests."""
        last_cell = self.test_cells[problem] - 1
        if place["at"]:
            last_cell = max(last_cell, self._position(self.statements[place["at"] - 1]))
        answers = []
        for name in self.work.notebook.answers[problem]:
            above = [s for s in self.program.writers(name) if self._position(s) <= last_cell]
            answers += [statement for statement in above if self._is_own(statement)][-1:]
        return answers

    def _is_attempted_elsewhere(self, names: list[str]) -> bool:
        """Return whether the answer may be in a module, or in code that the tests do not name."""
        if not names:
            return self.work.matching.own_text > 0 or self.has_edited_module
        is_undefined = not all(self.program.assignments.get(name) for name in names)
        return is_undefined and any(map(self._is_own, self.program.star_imports))

    def _place(self, problem: str, names: list[str]) -> TestPlace:
        """Return where a problem's tests run, and record the statements that its answer needs there."""
        at = bisect_left(self.statements, self.test_cells[problem], key=self._position)
        for name in names:  # an answer that is only given below its tests is tested there
            own = [self.order[s] for s in self._assignments(name) if not is_stub(s.node)]
            if own and own[0] >= at and self._is_added(self.statements[own[0]]):
                at = self._end_of_cell(own[0])
        self.needed[problem], reads = self._reach(names, at)
        later = max([at, *(self._complete_at(name, at) for name in reads)])
        cells = {statement.source.cell or 0 for statement in self.needed[problem]}
        return TestPlace(at=at, later=later, reads=sorted(reads), cells=sorted(cells))

    def _complete_at(self, name: str, at: int) -> int:
        """Return the place where a name that is missing at `at` is set, or where its function is corrected."""
        assignments = self._assignments(name)
        if any(self.order[statement] < at for statement in assignments):
            finishing = [s for s in assignments if is_definition(s.node) and self._is_added(s)]
        else:
            finishing = assignments[:1]
        return max((self._end_of_cell(self.order[statement]) for statement in finishing), default=at)

    def _reach(self, names: list[str], at: int) -> tuple[set[Statement], set[str]]:
        """Return the statements that give these names their values at a place, and all that those read."""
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
        """Return the statements on the route that bind a name."""
        return [statement for statement in self.program.assignments.get(name, []) if statement in self.order]

    def _end_of_cell(self, index: int) -> int:
        """Return the place just after the cell that holds this statement of the route."""
        return bisect_left(self.statements, self._position(self.statements[index]) + 1, key=self._position)

    def _position(self, statement: Statement) -> int:
        """Return the index of a statement's cell. A definition that was found in a cell of text comes last."""
        return self.work.positions.get(statement.source.index, len(self.work.matching.cells))

    def _is_own(self, statement: Statement) -> bool:
        """Return whether the student wrote any line of the statement."""
        return bool(self.work.matching.new_lines(statement.text))

    def _is_added(self, statement: Statement) -> bool:
        """Return whether it is in a cell that the hand-out does not have, and so answers no later question."""
        return self._position(statement) not in self.work.matching.found.values()

    def _hides_work(self, statement: Statement) -> bool:
        """Return whether it is an untouched stub below the student's answer, as in a cell that was copied."""
        if not (statement.names.binds and is_stub(statement.node)):
            return False
        position = self._position(statement)
        last_test = max((at for at in self.test_cells.values() if at <= position), default=0)
        others = (other for name in statement.names.binds for other in self.program.assignments[name])
        return any(
            last_test <= self._position(other) <= position
            and other.start < statement.start
            and not is_stub(other.node)
            for other in others
        )
