"""What can be said of a submission without running it.

The analysis is sent before any of the student's code runs, so that code cannot forge it.
"""

import ast
import builtins
import difflib
from itertools import islice
from typing import Any, TypedDict, cast

from grader.core.result import Answer, Excerpt, FlagKind, Place, describe_place
from grader.sandbox.loader.belonging import describe_other_work, is_other_work
from grader.sandbox.loader.cells import checksum
from grader.sandbox.loader.definitions import parameters_of
from grader.sandbox.loader.forbidden import first_use, users
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.readings import Reading, ReadingKind, other_readings
from grader.sandbox.loader.remarks import choice_of, flags, notes
from grader.sandbox.loader.statements import DEFINITIONS, Statement, is_stub
from grader.sandbox.loader.submission import Submission
from grader.sandbox.loader.written import find_answers

MAX_EXCERPT_CHARACTERS = 20_000
MAX_EXCERPTS = 12


class Finding(TypedDict):
    message: str
    place: Place


class OtherReading(TypedDict):
    file: str
    statements: list[int]  # of that file, in the order in which they run
    note: str
    kind: ReadingKind
    code: list[Excerpt]


class ProblemAnalysis(TypedDict):
    """One problem. Its own code is what it reaches without passing through another problem."""

    attempted: bool
    fault: Finding | None  # why it cannot be run
    forbidden: Finding | None
    calls: list[str]
    needs: list[str]  # keys of its own statements
    code: list[Excerpt]
    notes: list[str]
    broken: list[
        tuple[list[str], Finding]
    ]  # lines that it needs and are not Python, with the names they bind
    tail: Finding | None  # broken code below it, which explains a missing `return`
    work: str  # a hash of its own statements
    choice: str  # which of several definitions is graded
    readings: list[OtherReading]
    may_disturb: bool  # whether its code could change what another problem gives in the same process


class StaticAnalysis(TypedDict, total=False):
    unreadable: str  # why the files cannot be graded; no key below `is_other_work` is then present
    is_other_work: bool  # they are readable, and are for another assignment
    file: str
    checksum: str
    notes: list[str]
    flags: list[tuple[FlagKind, str]]
    sources: list[Place]  # `line` is the last one
    problems: dict[str, ProblemAnalysis]
    written: dict[str, Answer]


def analyse(submission: Submission) -> StaticAnalysis:
    if cause := submission.why_unreadable():
        return StaticAnalysis(unreadable=cause)
    main = submission.ranked[0]
    problems = {name: _entry(submission, name) for name in submission.spec.graded}
    needed = {key for entry in problems.values() for key in entry["needs"]}
    written: dict[str, Answer] = {}
    if submission.spec.questions:
        for program in reversed(submission.ranked):
            written |= find_answers(program.cells, submission.spec.questions)
    attempted = [*written, *(name for name, entry in problems.items() if entry["attempted"])]
    if is_other_work(submission, attempted, needed):
        return StaticAnalysis(unreadable=describe_other_work(submission), is_other_work=True)
    return StaticAnalysis(
        file=main.file,
        checksum=checksum(submission.files[main.file]),
        notes=notes(submission, needed),
        flags=list(flags(submission, needed)),
        sources=[source.place(len(source.lines)) for source in submission.sources],
        problems=problems,
        written=written,
    )


def not_attempted() -> ProblemAnalysis:
    return ProblemAnalysis(
        attempted=False,
        fault=None,
        forbidden=None,
        calls=[],
        needs=[],
        code=[],
        notes=[],
        broken=[],
        tail=None,
        work="",
        choice="",
        readings=[],
        may_disturb=False,
    )


def _entry(submission: Submission, name: str) -> ProblemAnalysis:
    entry = not_attempted()
    program = submission.answer_files.get(name)
    if program is None:
        if near := _astray(submission, name) or _indented(submission, name) or _misspelling(submission, name):
            message, statement, line = near
            entry["attempted"], entry["code"] = True, [excerpt(statement)]
            entry["fault"] = Finding(message=message, place=statement.source.place(line))
        return entry
    others = submission.spec.graded.keys() - {name}
    reach = submission.reach({program: {name}}, stop=others)
    last = program.answers[name][-1]
    own = sorted((s for found in reach.statements.values() for s in found), key=lambda s: s.start)
    entry["attempted"] = True
    entry["calls"] = sorted(reach.reads & others)
    entry["needs"] = [statement.key for statement in own]
    entry["code"] = _excerpts(last, own, name)
    entry["notes"] = [*_outside_variables(program, last), *dict.fromkeys(s.remark for s in own if s.remark)]
    entry["broken"] = [(sorted(s.names.binds), _syntax_error(s)) for s in own if s.error][:MAX_EXCERPTS]
    entry["work"] = checksum("\0".join(statement.text for statement in own).encode())
    entry["choice"] = choice_of(program, name)
    entry["may_disturb"] = any(
        submission.state(home).may_disturb(s) for home, found in reach.statements.items() for s in found
    )
    if last.error:
        entry["fault"] = _syntax_error(last)
    elif last.tail:
        entry["tail"] = _syntax_error(last.tail)
        entry["code"].append(excerpt(last.tail))
    forbidden = submission.spec.forbidden
    if use := first_use(reach.statements, forbidden):
        message = f"It uses {use[0]}, which this assignment does not allow in graded code."
        entry["forbidden"] = Finding(message=message, place=use[1].source.place(use[2]))
    for reading in [] if last.error else other_readings(submission, name):
        if not any(not s.origin for s in users(program, reading.statements, forbidden)):
            entry["readings"].append(_as_data(program, name, reading))
    return entry


def _as_data(program: Program, name: str, reading: Reading) -> OtherReading:
    answer = next(s for s in reversed(reading.statements) if s in program.answers[name])
    read = program.needed([name], stop=program.graded)[1] - (program.graded.keys() - {name})
    shown = [s for s in reading.statements if not read.isdisjoint(s.names.binds | s.names.reads_now)]
    order = [program.order[statement] for statement in reading.statements]
    return OtherReading(
        file=program.file,
        statements=order,
        note=reading.note,
        kind=reading.kind,
        code=_excerpts(answer, shown, name),
    )


def _syntax_error(statement: Statement) -> Finding:
    return Finding(message=statement.error[1] if statement.error else "", place=statement.place)


def _excerpts(answer: Statement, used: list[Statement], name: str) -> list[Excerpt]:
    helpers = (s for s in used if not (s.origin or s.given or s.names.binds & {name, name.partition(".")[0]}))
    return [excerpt(statement) for statement in [answer, *islice(helpers, MAX_EXCERPTS - 1)]]


def excerpt(statement: Statement) -> Excerpt:
    text = statement.text[:MAX_EXCERPT_CHARACTERS]
    return cast(Excerpt, {**statement.source.place(statement.first), "text": text})


def _astray(submission: Submission, name: str) -> tuple[str, Statement, int] | None:
    """A method that has slipped out of its class, or whose class cannot be read at all."""
    main, (owner, _, own) = submission.ranked[0], name.partition(".")
    for statement in main.assignments.get(own, []):
        if parameters_of(statement)[:1] == ["self"] and not statement.is_stub:
            return f"Its def is not indented, which leaves it outside {owner}.", statement, statement.first
    for whole in main.assignments.get(owner, [])[-1:] if own else []:
        if whole.error:
            return whole.error[1], whole, whole.error[0]
        others = (
            [] if own in whole.members else [n for n in whole.members if f"{owner}.{n}" not in main.graded]
        )
        for near in difflib.get_close_matches(own, others, n=1, cutoff=0.8):
            message = f"{owner} has no method {own}, but it has {near}. Did you mean {own}?"
            return message, whole.members[near], whole.members[near].first
    return None


def _indented(submission: Submission, name: str) -> tuple[str, Statement, int] | None:
    for statement in submission.ranked[0].statements:
        if isinstance(statement.node, DEFINITIONS) and f"def {name}(" in statement.text:
            for node in statement.node.body:
                if isinstance(node, ast.FunctionDef) and node.name == name and not is_stub(node):
                    message = f"Its def is indented, which hides it inside {statement.node.name}."
                    return message, statement, node.lineno
    return None


def _misspelling(submission: Submission, name: str) -> tuple[str, Statement, int] | None:
    main = submission.ranked[0]
    own = {
        other.lower(): (other, assignments[-1])
        for other, assignments in main.assignments.items()
        if other not in (*main.graded, *main.classes)
        if isinstance(assignments[-1].node, DEFINITIONS) and not assignments[-1].given
    }
    # Beside a stub that is still to do, a like name is more often a helper or a demonstration.
    has_stub = name in main.assignments
    for near in difflib.get_close_matches(name.lower(), own, cutoff=0.9 if has_stub else 0.8):
        closest = difflib.get_close_matches(near, main.graded, n=1, cutoff=0)
        if closest == [name] and not (has_stub and name in own[near][0]):
            wrong, statement = own[near]
            message = f"There is no answer named {name}, but there is {wrong}. Did you mean {name}?"
            return message, statement, statement.first
    return None


def _outside_variables(program: Program, definition: Statement) -> list[str]:
    return [
        f"It reads the variable {name} from outside the function "
        f"({describe_place(program.assignments[name][-1].place)}). If you meant a parameter, use its name."
        for name in sorted(definition.names.reads_later)
        if _is_loose_variable(program, name)
    ]


def _is_loose_variable(program: Program, name: str) -> bool:
    if (
        name in (*program.graded, *program.classes)
        or name.startswith("_")
        or (name.isupper() and len(name) > 2)
    ):
        return False
    if any(statement.given for statement in program.assignments.get(name, [])):
        return False
    nodes: list[Any] = [statement.node for statement in program.assignments.get(name, [])]
    values = [getattr(node, "value", None) for node in nodes if isinstance(node, ast.Assign | ast.For)]
    return not hasattr(builtins, name) and any(not isinstance(v, ast.Lambda | ast.Attribute) for v in values)
