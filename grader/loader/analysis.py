"""Describes a submission to the judge, without running it.

The analysis is sent before any of the student's code runs, so that code cannot forge it.
"""

from collections.abc import Iterator
from itertools import islice
from typing import TypedDict, cast

from grader.core.result import Answer, Excerpt, FlagKind, Place
from grader.loader.cells import checksum
from grader.loader.code_file import CodeFile
from grader.loader.needs import Needs, needs_in, own_code
from grader.loader.programs import PROGRAM
from grader.loader.readings import Reading, ReadingKind, other_readings
from grader.loader.remarks import (
    choice_note,
    describe_other_work,
    find_near_miss,
    is_other_work,
    problem_notes,
    submission_flags,
    submission_notes,
    why_unreadable,
)
from grader.loader.statements import Statement
from grader.loader.submission import Submission
from grader.loader.written import find_answers

MAX_EXCERPT_CHARACTERS = 20_000
MAX_EXCERPTS = 12


class Finding(TypedDict):
    """Something that is wrong in the student's code, and where."""

    message: str
    place: Place


class OtherReading(TypedDict):
    """A `Reading`, in a form that can be sent to the judge."""

    file: str
    statements: list[int]  # indexes into that file's statements, in the order in which they run
    note: str
    kind: ReadingKind
    code: list[Excerpt]


class ProblemAnalysis(TypedDict):
    """What is known of one problem. Its "own" code is what it reaches without passing through another problem."""

    attempted: bool
    absence: str  # why its file cannot be graded, if that is so
    fault: Finding | None  # why it cannot be run
    forbidden: Finding | None  # its first use of a forbidden name
    calls: list[str]  # the other problems that its own code uses
    needs: list[str]  # the keys of its own statements
    code: list[Excerpt]  # the answer, and then its helpers
    notes: list[str]
    broken: list[tuple[list[str], Finding]]  # its own lines that are not Python, with the names they bind
    tail: Finding | None  # broken code below it, which explains a missing `return`
    work: str  # a hash of its own statements
    choice: str  # tells the student which of several definitions is graded
    readings: list[OtherReading]
    may_disturb: bool  # whether its code could change what another problem gives in the same process


class StaticAnalysis(TypedDict, total=False):
    """What is known of a whole submission."""

    unreadable: str  # why the files cannot be graded; no key below `is_other_work` is then present
    is_other_work: bool  # they are readable, and are for another assignment
    file: str  # the main one
    checksum: str
    notes: list[str]
    flags: list[tuple[FlagKind, str]]
    sources: list[Place]  # the last line of each cell or script
    problems: dict[str, ProblemAnalysis]
    written: dict[str, Answer]


def analyse(submission: Submission) -> StaticAnalysis:
    """Return all that can be said of a submission without running it."""
    if cause := why_unreadable(submission):
        return StaticAnalysis(unreadable=cause)
    problems = {name: _analyse_problem(submission, name) for name in submission.spec.graded}
    problems |= {name: _analyse_result_file(submission, name) for name in submission.spec.result_files}
    needed = {key for problem in problems.values() for key in problem["needs"]}
    written = _written_answers(submission)
    attempted = [name for name, problem in problems.items() if problem["attempted"]]
    if is_other_work(submission, [*written, *attempted], needed):
        return StaticAnalysis(unreadable=describe_other_work(submission), is_other_work=True)
    paths = [file.path for file in submission.work_files]
    return StaticAnalysis(
        file=", ".join(dict.fromkeys(submission.placement.origins.get(path, path) for path in paths)),
        checksum=checksum(b"\0".join(submission.files[path] for path in paths)),
        notes=submission_notes(submission, needed),
        flags=submission_flags(submission, needed),
        sources=[source.place(len(source.lines)) for source in submission.sources],
        problems=problems,
        written=written,
    )


def not_attempted() -> ProblemAnalysis:
    """Return the analysis of a problem that has no answer."""
    return ProblemAnalysis(
        attempted=False,
        absence="",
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


def excerpt(statement: Statement) -> Excerpt:
    """Return a statement's text and place, to show in feedback."""
    text = statement.text[:MAX_EXCERPT_CHARACTERS]
    return cast(Excerpt, {**statement.source.place(statement.first), "text": text})


def _written_answers(submission: Submission) -> dict[str, Answer]:
    """Return the answer to each written question, from the likeliest file that has one."""
    answers: dict[str, Answer] = {}
    for file in reversed(submission.ranked):
        answers |= find_answers(file.cells, submission.spec.questions)
    return answers


def _analyse_problem(submission: Submission, problem: str) -> ProblemAnalysis:
    """Return what is known of one problem before any code runs."""
    file, name = submission.answer_files.get(problem), submission.spec.local_name(problem)
    if file is None:
        return _analyse_missing_answer(submission, submission.home_of(problem), name)
    if problem in submission.program_code:
        return _analyse_program(submission, problem)
    needs = own_code(submission, problem)
    own = [statement for found in needs.values() for statement in found.statements]
    own.sort(key=lambda statement: statement.start)
    answer = file.answers[name][-1]
    analysis = ProblemAnalysis(
        attempted=True,
        absence="",
        fault=None,
        forbidden=_forbidden_use(own),
        calls=sorted(_problems_read(needs) - {problem}),
        needs=[statement.key for statement in own],
        code=_excerpts(name, answer, own),
        notes=problem_notes(file, answer, own),
        broken=_broken_lines(own),
        tail=None,
        work=checksum("\0".join(statement.text for statement in own).encode()),
        choice=choice_note(file, name),
        readings=[],
        may_disturb=_may_disturb(submission, needs),
    )
    if answer.error:
        analysis["fault"] = _syntax_error(answer)
        return analysis
    if answer.broken_tail:
        analysis["tail"] = _syntax_error(answer.broken_tail)
        analysis["code"].append(excerpt(answer.broken_tail))
    analysis["readings"] = list(_allowed_readings(submission, file, name))
    return analysis


def _broken_lines(statements: list[Statement]) -> list[tuple[list[str], Finding]]:
    """Return the error in each statement that is not Python, after the names that it would bind."""
    broken = [statement for statement in statements if statement.error][:MAX_EXCERPTS]
    return [(sorted(statement.names.binds), _syntax_error(statement)) for statement in broken]


def _may_disturb(submission: Submission, needs: dict[CodeFile, Needs]) -> bool:
    """Return whether some code could change what another problem gives in the same process."""
    return any(submission.state(file).may_disturb(s) for file in needs for s in needs[file].statements)


def _problems_read(needs: dict[CodeFile, Needs]) -> set[str]:
    """Return the problems whose answers some code uses, in any of its files."""
    return {file.problems[name] for file in needs for name in needs[file].reads if name in file.problems}


def _allowed_readings(submission: Submission, file: CodeFile, name: str) -> Iterator[OtherReading]:
    """Yield the other readings of an answer's file that use no forbidden name."""
    for reading in other_readings(submission, file, name):
        # A forbidden import does no harm, since it is never run.
        if not any(s.forbidden_use and not s.imported_name for s in reading.statements):
            yield _describe_reading(file, name, reading)


def _analyse_program(submission: Submission, problem: str) -> ProblemAnalysis:
    """Return the analysis of a program. It rests on whole files, so it has no other readings and no hash of its own."""
    code, files = submission.program_code[problem], submission.program_files[problem]
    statements = [statement for file in files for statement in _outside_other_answers(file)]
    own = [statement for statement in statements if not statement.is_given]
    analysis = not_attempted()
    analysis["attempted"], analysis["forbidden"] = True, _forbidden_use(own)
    analysis["needs"] = [statement.key for statement in own]
    analysis["calls"] = _problems_named(statements, files)
    sources = {s.source.index: s.source for s in [*files[0].answers[PROGRAM], *own]}
    for source in islice(sources.values(), MAX_EXCERPTS):
        text = "\n".join(source.lines).rstrip()[:MAX_EXCERPT_CHARACTERS]
        analysis["code"].append(cast(Excerpt, {**source.place(1), "text": text}))
    try:
        code.compiled(code.path)
    except SyntaxError as error:
        place = Place(file=code.path, cell=None, line=error.lineno or 1)
        analysis["fault"] = Finding(message=f"{type(error).__name__}: {error.msg}", place=place)
    return analysis


def _outside_other_answers(file: CodeFile) -> list[Statement]:
    """Return a file's statements, apart from those that answer a function, a class or a variable."""
    answers = {statement for name in file.answers.keys() - {PROGRAM} for statement in file.answers[name]}
    return [statement for statement in file.statements if statement not in answers]


def _problems_named(statements: list[Statement], files: list[CodeFile]) -> list[str]:
    """Return the problems in these files whose function, class or variable the statements name."""
    mentions = {name for statement in statements for name in statement.names.mentions} - {PROGRAM}
    return [
        other for file in files for name, other in file.problems.items() if name.partition(".")[0] in mentions
    ]


def _analyse_result_file(submission: Submission, name: str) -> ProblemAnalysis:
    """Return the analysis of a problem that a file of predictions or weights answers."""
    analysis, file = not_attempted(), submission.spec.result_files[name]
    paths = submission.result_paths(name)
    if not paths:
        analysis["notes"] = [f"{file} is missing. Save it under that name beside your code, and hand it in."]
        return analysis
    content, own_name = submission.files[paths[0]], submission.own_path(paths[0])
    analysis["attempted"], analysis["work"] = True, checksum(content)
    if others := [submission.own_path(path) for path in paths if submission.files[path] != content]:
        analysis["notes"] = [
            f"{own_name} was graded, and not {', '.join(others[:3])}. Hand in only one version."
        ]
    elif own_name != file:
        analysis["notes"] = [f"{own_name} was taken to be your {file}."]
    return analysis


def _analyse_missing_answer(submission: Submission, file: CodeFile, name: str) -> ProblemAnalysis:
    """Return the analysis of a problem that no file defines. A near miss counts as a faulty attempt."""
    analysis = not_attempted()
    if file.path in submission.absent:
        analysis["absence"] = f"Its file, {file.path}, {submission.absent[file.path]}."
    elif name != PROGRAM and (miss := find_near_miss(file, name)):
        analysis["attempted"] = True
        analysis["code"] = [excerpt(miss.statement)]
        analysis["fault"] = Finding(message=miss.message, place=miss.statement.source.place(miss.line))
    return analysis


def _forbidden_use(statements: list[Statement]) -> Finding | None:
    """Return the use of a forbidden name to show the student, or None if these statements have none."""
    # Imports come last, since the line that uses a name says more than the line that imports it.
    for statement in sorted(statements, key=lambda statement: bool(statement.imported_name)):
        if statement.forbidden_use:
            line, name = statement.forbidden_use
            message = f"It uses {name}, which this assignment does not allow in graded code."
            return Finding(message=message, place=statement.source.place(line))
    return None


def _syntax_error(statement: Statement) -> Finding:
    """Return the error in a statement that is not Python."""
    assert statement.error
    return Finding(message=statement.error[1], place=statement.place)


def _describe_reading(file: CodeFile, name: str, reading: Reading) -> OtherReading:
    """Return a reading as the judge gets it, with the code to show if it is the one that counts."""
    answer = next(s for s in reversed(reading.statements) if s in file.answers[name])
    other_problems = file.graded.keys() - {name}
    own_names = needs_in(file, [name], stop=file.graded).reads - other_problems
    shown = [s for s in reading.statements if own_names & (s.names.binds | s.names.reads_now)]
    return OtherReading(
        file=file.path,
        statements=[file.order[statement] for statement in reading.statements],
        note=reading.note,
        kind=reading.kind,
        code=_excerpts(name, answer, shown),
    )


def _excerpts(name: str, answer: Statement, used: list[Statement]) -> list[Excerpt]:
    """Return the code to show for a problem: its answer, and then the student's helpers among those `used`."""
    answer_names = {name, name.partition(".")[0]}  # a method's class is not shown whole
    helpers = (s for s in used if not (s.imported_name or s.is_given or s.names.binds & answer_names))
    return [excerpt(statement) for statement in [answer, *islice(helpers, MAX_EXCERPTS - 1)]]
