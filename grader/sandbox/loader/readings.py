"""Other honest ways to run a file, for a function that fails when only what it plainly needs is run."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from grader.core.result import describe_place
from grader.sandbox.loader.definitions import is_definition, parameters_of
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.statements import Statement
from grader.sandbox.loader.submission import Submission

_FROM_THE_TOP = "It depends on what other statements set up, so it was graded with the file run from the top."

ReadingKind = Literal[
    "from_the_top",
    "another_order",
    "before_later_work",  # a variable as it stood when the student moved on from it
    "with_a_draft",  # it uses an earlier definition of another problem, and not the one that is graded
]


class Reading(NamedTuple):
    statements: list[Statement]  # in the order in which they run
    note: str  # for the student
    kind: ReadingKind = "another_order"


def other_readings(submission: Submission, name: str) -> list[Reading]:
    """Those that could give another outcome."""
    kind = submission.answer_files[name].graded[name]
    if kind.is_guessable:
        return []
    orders = _before_later_work(submission, name) if kind.is_value else _other_orders(submission, name)
    return [*orders, *_with_their_given(submission, name)]


def _before_later_work(submission: Submission, name: str) -> list[Reading]:
    """Return the reading that stops where the student moved on from a variable, if later work may change it.

    A variable gets no other order, or a student could hand in several values.
    """
    program = submission.answer_files[name]
    attempts = program.answers[name]
    # `table = table.assign(...)` goes on from an earlier attempt, whereas `table = load()` starts again.
    start = next((s for s in reversed(attempts) if name not in s.names.reads_now), attempts[0])
    moved_on = _where_moved_on(submission, name, start)
    whole = _in_order(program, submission.to_run({program: {name}})[program])
    later = [s for s in whole if program.order[s] >= moved_on and not (s.origin or is_definition(s.node))]
    if not later or start.error:
        return []
    changes = [statement for statement in later if statement in program.writers(name)]
    where = f"at {describe_place(changes[0].place)}" if changes else "further down"
    note = f"{name} is changed later, {where}. It was graded as it stood before that."
    return [Reading(_up_to(whole, whole.index(later[0]), set()), note, "before_later_work")]


def _where_moved_on(submission: Submission, name: str, start: Statement) -> int:
    """Return the position of the first statement below `start` that answers another question or has another heading."""
    program = submission.answer_files[name]
    others = {*program.answers, *(question["name"] for question in submission.spec.questions)} - {name}
    for statement in program.statements[program.order[start] :]:
        if statement.source.heading != start.source.heading or statement.names.binds & others:
            return program.order[statement]
    return len(program.statements)


def _with_their_given(submission: Submission, name: str) -> Iterator[Reading]:
    """An answer may rest on what the student added to the given code."""
    program = submission.answer_files[name]
    if not submission.spec.given or not any(statement.theirs for statement in program.statements):
        return
    usual = submission.to_run({program: {name}})[program]
    swapped = {s: s.theirs for s in usual if s.theirs and not s.theirs.error}
    if swapped:
        needs = program.needed({name for s in swapped.values() for name in s.names.reads})[0]
        statements = {swapped.get(s, s) for s in usual | needs}
        yield Reading(
            _in_order(program, statements), "It was graded with your own version of the given code."
        )


def _other_orders(submission: Submission, name: str) -> list[Reading]:
    program = submission.answer_files[name]
    state = submission.state(program)
    is_stateful = state.is_dynamic or name in state.changeable
    if not (is_stateful or name in state.rebound):
        return []
    sliced, read = program.needed([name])
    whole = _in_order(program, submission.all_that_bears_on(program, [name]) | sliced)

    def effect(statements: list[Statement]) -> object:
        if is_stateful:
            return [statement for statement in statements if not statement.origin]
        last = {bound: s.origin or s.text for s in statements for bound in s.names.binds & read}
        return last, [s for s in statements if not (s.origin or is_definition(s.node))]

    # A module is run whole in any reading, so one that is used makes a difference by itself.
    uses_module = any(submission.module(module) for s in sliced for module in s.names.imports)
    seen = [] if uses_module else [effect(_in_order(program, sliced))]
    candidates = [
        Reading(whole, _FROM_THE_TOP, "from_the_top"),
        *_at_own_cell(submission, name, whole, sliced, read),
    ]
    readings = []
    for reading in [*candidates, *_as_run(name, whole)]:
        if effect(reading.statements) not in seen:
            seen.append(effect(reading.statements))
            readings.append(_noting_drafts(program, name, reading, read))
    return readings


def _noting_drafts(program: Program, name: str, reading: Reading, read: set[str]) -> Reading:
    """Return the reading, marked as such if it calls another problem's earlier definition in place of its last."""
    for other in sorted(read & program.answers.keys() - {name}):
        used = [statement for statement in reading.statements if statement in program.answers[other]]
        if used and used[-1] is not program.answers[other][-1]:
            where = describe_place(used[-1].place)
            note = f"It was written for your earlier {other} ({where}), so its calls to {other} went to that one."
            return Reading(reading.statements, note, "with_a_draft")
    return reading


def _in_order(program: Program, statements: Iterable[Statement]) -> list[Statement]:
    return sorted(statements, key=program.order.__getitem__)


def _at_own_cell(
    submission: Submission, name: str, whole: list[Statement], sliced: set[Statement], read: set[str]
) -> Iterator[Reading]:
    """Stops at the end of the answer's cell, or where a name that it reads is first used for something else."""
    program = submission.answer_files[name]
    wanted = (
        [] if "." in name else submission.spec.parameters.get(name, [])
    )  # no method's name is reused by chance
    for answer in _answers_meant(program.answers[name], wanted):
        after = whole.index(answer) + 1
        reuse, bound = len(whole), set[str]()
        for index, statement in enumerate(whole):
            if index >= after and not statement.origin and statement.names.binds & bound:
                reuse = index
                break
            bound |= statement.names.binds & read
        same_cell = sum(s.source is answer.source and s.source.cell is not None for s in whole[after:])
        note = "It was graded with things as they stood at its own definition, since later statements change them."
        if reuse < len(whole):
            reused = min(whole[reuse].names.binds & bound)
            note = (
                f"The name {reused} is used again for something else, at {describe_place(whole[reuse].place)}. "
                f"{name} was graded with things as they stood before that."
            )
        for stop in sorted({reuse, after + same_cell}):
            yield Reading(_up_to(whole, stop, sliced), note)


def _answers_meant(answers: list[Statement], wanted: list[str]) -> list[Statement]:
    """The last; and an earlier one with the stub's parameters, where the last has none of them."""
    like_stub = [s for s in answers if wanted and parameters_of(s)[: len(wanted)] == wanted]
    return [answers[-1], *(like_stub[-1:] if set(wanted).isdisjoint(parameters_of(answers[-1])) else [])]


def _up_to(whole: list[Statement], stop: int, sliced: set[Statement]) -> list[Statement]:
    """What is only defined further down is still taken from there."""
    statements = whole[:stop]
    bound = {name for statement in statements for name in statement.names.binds}
    for statement in whole[stop:]:
        is_wanted = statement.origin or statement in sliced or is_definition(statement.node)
        if (
            is_wanted
            and (statement.origin or statement.names.binds)
            and bound.isdisjoint(statement.names.binds)
        ):
            statements.append(statement)
            bound |= statement.names.binds
    return statements


def _as_run(name: str, whole: list[Statement]) -> Iterator[Reading]:
    statements = sorted(whole, key=lambda statement: statement.source.run or 0)
    if statements != whole:
        last = next(s for s in reversed(statements) if name in s.names.binds and not s.is_stub)
        note = f"It was graded with the cells in the order in which you ran them, from {describe_place(last.place)}."
        yield Reading(statements, note)
