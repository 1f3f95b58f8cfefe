"""Lists the other honest ways to run a file, for an answer that fails when only what it plainly needs is run.

A reading is a choice of statements and an order for them. docs/students/running.md has an example of each sort.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from grader.core.result import describe_place
from grader.loader.code_file import CodeFile
from grader.loader.definitions import does_work, parameters_of
from grader.loader.needs import first_run, needs_in
from grader.loader.statements import Statement
from grader.loader.submission import Submission

ReadingKind = Literal[
    "from_the_top",
    "another_order",
    "before_later_work",  # a variable as it stood when the student moved on from it
    "with_a_draft",  # it uses an earlier definition of another problem, and not the one that is graded
]


class Reading(NamedTuple):
    """One way to run a file."""

    statements: list[Statement]  # in the order in which they run
    note: str  # for the student
    kind: ReadingKind = "another_order"


def other_readings(submission: Submission, file: CodeFile, name: str) -> list[Reading]:
    """Return the readings that could give a file's answer another outcome than its first run does."""
    kind = file.graded[name]
    if kind.is_guessable:
        return []
    readings: list[Reading] = []
    if kind.is_value:
        readings += _before_later_work(submission, file, name)
    elif submission.state(file).depends_on_order(name):
        readings += _FunctionReadings(submission, file, name).distinct()
    if submission.spec.given_in(file.path) and any(
        statement.students_version for statement in file.statements
    ):
        readings += _with_students_given_code(submission, file, name)
    return readings


def _before_later_work(submission: Submission, file: CodeFile, name: str) -> Iterator[Reading]:
    """Yield the reading that stops where the student moved on from a variable, if later work may change it.

    A variable gets no other order, or a student could hand in several values.
    """
    # `t = load()` starts a variable afresh, and `t = t.dropna()` does not.
    fresh_starts = [attempt for attempt in file.answers[name] if name not in attempt.names.reads_now]
    start = fresh_starts[-1] if fresh_starts else file.answers[name][0]
    moved_on = _where_moved_on(submission, file, name, start)
    statements = first_run(submission, [file.problems[name]])[file]
    later = [s for s in statements if file.order[s] >= moved_on and does_work(s)]
    if not later or start.error:
        return
    where = "further down"
    if changes := [statement for statement in later if statement in file.writers(name)]:
        where = f"at {describe_place(changes[0].place)}"
    note = f"{name} is changed later, {where}. It was graded with the value that it had before that."
    yield Reading(_stopping_at(statements, statements.index(later[0]), set()), note, "before_later_work")


def _where_moved_on(submission: Submission, file: CodeFile, name: str, start: Statement) -> int:
    """Return the position of the first statement below `start` that answers another question or has another heading."""
    others = {*file.answers, *(question["name"] for question in submission.spec.questions)} - {name}
    for statement in file.statements[file.order[start] :]:
        if statement.source.heading != start.source.heading or statement.names.binds & others:
            return file.order[statement]
    return len(file.statements)


def _with_students_given_code(submission: Submission, file: CodeFile, name: str) -> Iterator[Reading]:
    """Yield the reading that keeps the student's changes to the given code, if the answer uses changed code."""
    usual = first_run(submission, [file.problems[name]])[file]
    swaps = {}
    reads = set()
    for statement in usual:
        changed = statement.students_version
        if changed and not changed.error:
            swaps[statement] = changed
            reads |= changed.names.reads
    if swaps:
        statements = {swaps.get(s, s) for s in [*usual, *needs_in(file, reads).statements]}
        yield Reading(file.in_order(statements), "It was graded with your own version of the given code.")


class _FunctionReadings:
    """Finds the other orders in which to run a file, for one function, method or class."""

    def __init__(self, submission: Submission, file: CodeFile, name: str) -> None:
        self._submission = submission
        self._name = name
        self._file = file
        self._is_stateful = submission.state(self._file).is_stateful(name)
        self._first_run, self._reads = needs_in(self._file, [name])
        bearing = submission.state(self._file).bearing_on([name])
        self._from_the_top = self._file.in_order(bearing | self._first_run)

    def distinct(self) -> list[Reading]:
        """Return the readings whose effect differs from the first run's, and from each other's."""
        effects = []
        # A module is run whole in any other reading, so using one makes a difference by itself.
        if not any(self._submission.module(module) for s in self._first_run for module in s.names.imports):
            effects.append(self._effect(self._file.in_order(self._first_run)))
        readings = []
        for reading in self._candidates():
            effect = self._effect(reading.statements)
            if effect not in effects:
                effects.append(effect)
                readings.append(self._marked_if_it_uses_a_draft(reading))
        return readings

    def _effect(self, statements: list[Statement]) -> object:
        """Return a value that is equal for any two runs that must leave the answer behaving alike."""
        if self._is_stateful:
            return [statement for statement in statements if not statement.imported_name]
        # Without state, the order of definitions matters only for which one a name is left with.
        last_bindings = {}
        for statement in statements:
            for name in statement.names.binds & self._reads:
                last_bindings[name] = statement.imported_name or statement.text
        return last_bindings, list(filter(does_work, statements))

    def _candidates(self) -> Iterator[Reading]:
        """Yield every reading that may apply, in the order in which to try them."""
        note = "It depends on other code in your file, so the file was run from the top to grade it."
        yield Reading(self._from_the_top, note, "from_the_top")
        for answer in self._intended_answers():
            yield from self._at_own_definition(answer)
        yield from self._in_execution_order()

    def _intended_answers(self) -> list[Statement]:
        """Return the last attempt, and an earlier one with the stub's parameters if the last has none of them."""
        attempts = self._file.answers[self._name]
        last = attempts[-1]
        parameters = self._submission.spec.parameters.get(self._file.problems[self._name], [])
        is_method = self._file.graded[self._name].is_method  # a method's name is never reused by chance
        if is_method or not parameters or set(parameters) & set(parameters_of(last)):
            return [last]
        like_stub = [s for s in attempts if parameters_of(s)[: len(parameters)] == parameters]
        return [last, *like_stub[-1:]]

    def _at_own_definition(self, answer: Statement) -> Iterator[Reading]:
        """Yield the runs that stop at the end of the answer's cell, and where a name that it reads is reused."""
        statements = self._from_the_top
        below = statements.index(answer) + 1
        end_of_cell = below
        if answer.source.cell is not None:
            end_of_cell += sum(statement.source is answer.source for statement in statements[below:])
        reuse, reused_name = self._first_reuse(below)
        note = "Later code changes what it uses, so it was graded without that code."
        if reused_name:
            where = describe_place(statements[reuse].place)
            note = (
                f"The name {reused_name} is used again for something else, at {where}. "
                f"{self._name} was graded without the code from there on."
            )
        for stop in sorted({reuse, end_of_cell}):
            yield Reading(_stopping_at(statements, stop, self._first_run), note)

    def _first_reuse(self, start: int) -> tuple[int, str | None]:
        """Return the first index from `start` on at which a name that the answer reads is bound again, and that name.

        If there is none, return the end of the run and None.
        """
        bound: set[str] = set()
        for index, statement in enumerate(self._from_the_top):
            if index >= start and not statement.imported_name and (reused := statement.names.binds & bound):
                return index, min(reused)
            bound |= statement.names.binds & self._reads
        return len(self._from_the_top), None

    def _in_execution_order(self) -> Iterator[Reading]:
        """Yield the run in the order of the cells' execution counts, if that is not the order of the file."""
        statements = sorted(self._from_the_top, key=lambda statement: statement.source.execution_count or 0)
        if statements != self._from_the_top:
            last = next(s for s in reversed(statements) if self._name in s.names.binds and not s.is_stub)
            where = describe_place(last.place)
            note = f"It was graded with the cells in the order in which you ran them, from {where}."
            yield Reading(statements, note)

    def _marked_if_it_uses_a_draft(self, reading: Reading) -> Reading:
        """Return the reading, marked as such if it calls another problem's earlier definition in place of its last."""
        answers = self._file.answers
        for other in sorted((self._reads & answers.keys()) - {self._name}):
            used = [statement for statement in reading.statements if statement in answers[other]]
            if used and used[-1] is not answers[other][-1]:
                where = describe_place(used[-1].place)
                note = f"It was written for your earlier {other} ({where}), so its calls to {other} went to that one."
                return Reading(reading.statements, note, "with_a_draft")
        return reading


def _stopping_at(statements: list[Statement], stop: int, needed: set[Statement]) -> list[Statement]:
    """Return the statements before index `stop`, and then the later ones that supply a name which is still unset.

    Of the later ones, only imports, definitions and those in `needed` count.
    """
    kept = statements[:stop]
    bound = {name for statement in kept for name in statement.names.binds}
    for statement in statements[stop:]:
        if does_work(statement) and statement not in needed:
            continue
        binds = statement.names.binds
        if (binds or statement.imported_name) and bound.isdisjoint(binds):
            # A star import binds no known name.
            kept.append(statement)
            bound |= binds
    return kept
