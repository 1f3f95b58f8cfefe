"""Words what the loader tells people: what it had to choose or repair, and why it found no answer."""

import ast
import builtins
import difflib
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from grader.core.result import FlagKind, describe_place
from grader.loader.cells import Unreadable, read_cells
from grader.loader.code_file import CodeFile
from grader.loader.definitions import parameters_of
from grader.loader.kinds import KINDS
from grader.loader.programs import PROGRAM
from grader.loader.statements import DEFINITIONS, Statement, is_stub
from grader.loader.submission import Submission

MAX_REMARKS = 5  # of each sort

# Two assignments may share a name or two, such as `entropy`. Such a file is taken for the other's when it has
# this many definitions that are unknown here for each name that is known, and at least the minimum in all.
UNKNOWN_PER_KNOWN = 3
MIN_UNKNOWN = 6

_PLAIN_VALUES = (ast.Constant, ast.List, ast.Dict, ast.Tuple, ast.BinOp, ast.ListComp)
_MAX_FILES_NAMED = 3
# How alike two names must be, from 0 to 1, for one to count as a misspelling of the other.
_MIN_LIKENESS = 0.8
_MIN_LIKENESS_BESIDE_STUB = 0.9

Flag = tuple[FlagKind, str]


# Notes for the student, and flags for staff.


def submission_notes(submission: Submission, needed: Collection[str]) -> list[str]:
    """Return the notes on a submission as a whole. `needed` has the keys of the statements that answers use."""
    if submission.spec.project:
        notes = [*_notes_on_missing_files(submission), *submission.placement.notes[:MAX_REMARKS]]
    else:
        notes = list(_notes_on_other_files(submission))
    notes += [
        skipped_file_note(path, cause) for path, cause in islice(submission.unreadable.items(), MAX_REMARKS)
    ]
    notes += [text for _, text in submission_flags(submission, needed) if text not in notes]
    notes += sorted({repair for file in submission.work_files for repair in file.repairs})
    # A broken statement that an answer needs is reported with that answer.
    broken = [s for file in submission.work_files for s in file.statements if s.error and s.key not in needed]
    notes += map(broken_statement_note, broken[:MAX_REMARKS])
    return notes


def submission_flags(submission: Submission, needed: Collection[str]) -> list[Flag]:
    """Return what staff should look at. `needed` has the keys of the statements that answers use."""
    flags = [*_unreadable_file_flags(submission), *_checkpoint_flags(submission)]
    flags += [("misplaced_work", text) for text in submission.placement.doubts[:MAX_REMARKS]]
    if submission.spec.graded and not submission.has_code:
        flags.append(("no_work", f"{submission.main.path} was handed in without any code."))
    for file in dict.fromkeys(submission.answer_files.values()):
        flags += _statement_flags(file, needed)
    return flags


def problem_notes(file: CodeFile, answer: Statement, used: list[Statement]) -> list[str]:
    """Return the notes on one answer: the outside variables that it reads, and given code that was put back."""
    notes = []
    for name in sorted(answer.names.reads_later):
        if _is_outside_variable(file, name):
            where = describe_place(file.assignments[name][-1].place)
            notes.append(
                f"It reads the variable {name} from outside the function ({where}). "
                "If you meant a parameter, use its name."
            )
    notes += dict.fromkeys(statement.restored_note for statement in used if statement.restored_note)
    return notes


def choice_note(file: CodeFile, name: str) -> str:
    """Return a note that says which definition of a name is graded, or an empty string if there was no choice."""
    attempts = file.answers[name]
    graded, last = attempts[-1], file.assignments[name][-1]
    if len(attempts) == 1 and last is graded:
        return ""
    if file.graded[name].is_value and name in last.names.reads_now:  # it is made in steps
        return ""
    where, later = describe_place(graded.place), describe_place(last.place)
    if last in file.misfits and last is not graded:
        return (
            f"The {name} at {later} does not take the arguments that the assignment asks for. "
            f"The one at {where} was graded."
        )
    if len(attempts) > 1:
        return f"{name} is defined {len(attempts)} times. The last one was graded ({where})."
    return f"{name} is defined again or reused at {later}. Your answer at {where} was graded."


def skipped_file_note(path: str, cause: str) -> str:
    """Return the note on a file that could not be read."""
    return f"{path} was skipped, because it {cause}."


def broken_statement_note(statement: Statement) -> str:
    """Return the note on a statement that is not Python."""
    assert statement.error
    return f"{describe_place(statement.place)} was skipped, because Python cannot read it ({statement.error[1]})."


def checkpoint_note(path: str) -> str:
    """Return the note on work that was found only in Jupyter's checkpoint."""
    return f"The work was found only in Jupyter's automatic copy, {path}, so that copy was graded."


def _notes_on_missing_files(submission: Submission) -> Iterator[str]:
    """Yield a note on each file of a project that is not in the upload."""
    for path, file in submission.spec.project.items():
        if path not in submission.files:
            problems = ", ".join(file["problems"].values())
            yield f"{path} was not handed in, so these problems have no answer: {problems}."


def _notes_on_other_files(submission: Submission) -> Iterator[str]:
    """Yield notes on the files, other than the main one, that also hold answers."""
    main, *others = submission.ranked
    with_answers = [other.path for other in others if other.assignments.keys() & other.graded.keys()]
    if with_answers:
        listed = ", ".join(with_answers[:MAX_REMARKS])
        yield f"{main.path} was graded, because it has the most answers. The other files are: {listed}."
    for other in others[:MAX_REMARKS]:
        yield from _notes_on_split_work(submission, other)


def _notes_on_split_work(submission: Submission, other: CodeFile) -> Iterator[str]:
    """Yield notes that say which answers were taken from a second file, and which of its versions were not."""
    taken, ignored = [], []
    for name, attempts in other.answers.items():
        graded_file = submission.answer_files[name]
        if graded_file is other:
            taken.append(name)
        elif not attempts[-1].imported_name and attempts[-1].text != graded_file.answers[name][-1].text:
            ignored.append(name)
    if taken:
        yield (
            f"These answers were taken from {other.path}, because {submission.main.path} has no version "
            f"of them that can be graded: {', '.join(taken)}."
        )
    if ignored:
        yield (
            f"{other.path} has a different version of {', '.join(ignored)}. That version was NOT graded. "
            "Keep all your work in one file."
        )


def _unreadable_file_flags(submission: Submission) -> Iterator[Flag]:
    """Flag each damaged file. Flag a blank one only if it has the assignment's name and answers are missing."""
    is_complete = submission.answer_files.keys() == submission.spec.graded.keys()
    for path, cause in islice(submission.unreadable.items(), MAX_REMARKS):
        if path not in submission.blank or (submission.is_named_after_assignment(path) and not is_complete):
            yield "misplaced_work", skipped_file_note(path, cause)


def _checkpoint_flags(submission: Submission) -> Iterator[Flag]:
    """Flag a checkpoint of Jupyter's that holds work which no other file has."""
    if submission.main in submission.checkpoints:
        yield "misplaced_work", checkpoint_note(submission.main.path)
    elif submission.checkpoints:
        checkpoint = submission.checkpoints[0]
        lost = ", ".join(name for name in checkpoint.answers if name not in submission.answer_files)
        text = f"Jupyter's automatic copy, {checkpoint.path}, was NOT graded. Only that copy has {lost}."
        yield "misplaced_work", text


def _statement_flags(file: CodeFile, needed: Collection[str]) -> Iterator[Flag]:
    """Flag the needed statements that were taken from a Markdown cell, or whose indent was removed."""
    from_markdown = [s for s in file.from_markdown if s.key in needed]
    for statement in from_markdown[:MAX_REMARKS]:
        where = describe_place(statement.place)
        yield "misplaced_work", f"Code in a Markdown cell was graded ({where}). Make it a code cell."
    dedented = [s for s in file.statements if s.was_dedented and s.key in needed]
    for statement in dedented[:MAX_REMARKS]:
        where = describe_place(statement.place)
        yield "repaired", f"A line should not be indented, so it was read without its indent ({where})."


def _is_outside_variable(file: CodeFile, name: str) -> bool:
    """Return whether a global is an ordinary variable, which a function may be reading by mistake."""
    if name in file.graded or name in file.classes or hasattr(builtins, name):
        return False
    # A name such as EPSILON is a constant, whereas X or N is often data.
    if name.startswith("_") or (name.isupper() and len(name) > 2):
        return False
    assignments = file.assignments.get(name, [])
    if any(statement.is_given for statement in assignments):
        return False
    for statement in assignments:
        match statement.node:
            case ast.Assign(value=ast.Lambda() | ast.Attribute()):  # a function, or an alias such as `np.log`
                continue
            case ast.Assign() | ast.For():
                return True
    return False


# Why no answer was found.


class NearMiss(NamedTuple):
    """A statement that was probably meant as an answer, and why it is not one."""

    message: str
    statement: Statement
    line: int


def why_unreadable(submission: Submission) -> str | None:
    """Return what to tell a student whose files cannot be graded, or None if they can.

    A damaged or empty file beside an untouched hand-out is probably the work, so that does not get a 0 either.
    """
    if submission.answer_files or (submission.ranked and not submission.unreadable):
        return None
    causes = list(submission.unreadable.items())[:_MAX_FILES_NAMED]
    if not causes:
        paths = sorted(submission.files)[:_MAX_FILES_NAMED]
        causes = [(path, _why_not_code(submission.files[path])) for path in paths]
    listed = "; ".join(f"{path} {cause}" for path, cause in causes) or "there are no files"
    wanted = ", ".join(submission.spec.project) or "the .py or .ipynb file"
    results = "".join(f", and {name}" for name in submission.spec.result_files.values())
    return f"No code was found: {listed}. Hand in {wanted}{results}."


def _why_not_code(content: bytes) -> str:
    """Return what a file is, given that its name is not that of a script or a notebook."""
    try:
        read_cells(content)
    except Unreadable as cause:
        return str(cause)
    return "is not a Python script or notebook"


def is_other_work(submission: Submission, attempted: Collection[str], needed: Collection[str]) -> bool:
    """Return whether the files are for another assignment. The untouched hand-out is not.

    `attempted` names the problems and written questions that have an answer, and `needed` has the keys of the
    statements that those answers use.
    """
    problems = submission.spec.graded.keys()
    defined = {
        file.problems[name] for file in submission.ranked for name in file.graded.keys() & file.assignments
    }
    defined |= {file.problems[PROGRAM] for file in submission.ranked if PROGRAM in file.problems}
    known = {name for name in set(attempted) | defined if not _is_only_a_namesake(submission, name)}
    if not known:
        return bool(problems)
    if 2 * len(known) >= len(problems):
        return False
    unused = {
        statement.node.name
        for file in submission.work_files
        for statement in file.statements
        if isinstance(statement.node, DEFINITIONS) and statement.key not in needed and not statement.is_given
    }
    unused -= {submission.spec.local_name(name) for name in known & problems}
    return len(unused - known) >= max(UNKNOWN_PER_KNOWN * len(known), MIN_UNKNOWN)


def _is_only_a_namesake(submission: Submission, problem: str) -> bool:
    """Return whether the files use the name of a graded function only for a plain value, as in `total = 0`."""
    if problem not in submission.spec.graded or KINDS[submission.spec.graded[problem]].is_value:
        return False
    name = submission.spec.local_name(problem)
    files = [file for file in submission.ranked if file.problems.get(name) == problem]
    nodes = [s.node for file in files for s in file.assignments.get(name, [])]
    return bool(nodes) and all(isinstance(getattr(node, "value", None), _PLAIN_VALUES) for node in nodes)


def describe_other_work(submission: Submission) -> str:
    """Return what a student is told of files that are for another assignment."""
    spec, main = submission.spec, submission.main
    if spec.project and not submission.placement.origins:
        return f"None of the files of {spec.assignment} was found. Hand in {', '.join(spec.project)}."
    example = min(spec.graded, key=lambda name: name in main.assignments)
    return (
        f"No answer to {spec.assignment}, such as {example}, is in {main.path}. "
        "It seems to be for another assignment. Is it the right file?"
    )


def find_near_miss(file: CodeFile, name: str) -> NearMiss | None:
    """Return the statement that was probably meant to answer a problem which the file does not define."""
    class_name, _, method = name.partition(".")
    if method:
        miss = _unindented_method(file, class_name, method) or _fault_in_class(file, class_name, method)
        if miss:
            return miss
    return _indented_function(file, name) or _misspelt_definition(file, name)


def _unindented_method(file: CodeFile, class_name: str, method: str) -> NearMiss | None:
    """Return the near miss for a method that has lost its indent, and so is outside its class; or None."""
    for statement in file.assignments.get(method, []):
        if parameters_of(statement)[:1] == ["self"] and not statement.is_stub:
            message = f"Its def line is not indented, so it is outside {class_name}. Indent it."
            return NearMiss(message, statement, statement.first)
    return None


def _fault_in_class(file: CodeFile, class_name: str, method: str) -> NearMiss | None:
    """Return the near miss for a method whose class has a syntax error, or whose name is misspelt; or None."""
    if not file.assignments.get(class_name):
        return None
    definition = file.assignments[class_name][-1]
    if definition.error:
        line, message = definition.error
        return NearMiss(message, definition, line)
    if method in definition.members:
        return None
    ungraded = [name for name in definition.members if f"{class_name}.{name}" not in file.graded]
    similar = difflib.get_close_matches(method, ungraded, n=1, cutoff=_MIN_LIKENESS)
    if not similar:
        return None
    member = definition.members[similar[0]]
    message = f"{class_name} has no method {method}, but it has {similar[0]}. Did you mean {method}?"
    return NearMiss(message, member, member.first)


def _indented_function(file: CodeFile, name: str) -> NearMiss | None:
    """Return the near miss for a function that is indented, and so is inside the definition above it; or None."""
    for statement in file.statements:
        outer = statement.node
        if not isinstance(outer, DEFINITIONS):
            continue
        for node in outer.body:
            if isinstance(node, ast.FunctionDef) and node.name == name and not is_stub(node):
                is_method = bool(node.args.args) and node.args.args[0].arg == "self"
                if not is_method:
                    message = f"Its def line is indented, so it is inside {outer.name}. Remove the indent."
                    return NearMiss(message, statement, node.lineno)
    return None


def _misspelt_definition(file: CodeFile, name: str) -> NearMiss | None:
    """Return the near miss for a definition whose name is very like this problem's, and closest to it; or None."""
    helpers = {helper.lower(): helper for helper in _helper_names(file)}
    # Beside a stub that is still to do, a similar name is more often a helper or a demonstration.
    has_stub = name in file.assignments
    cutoff = _MIN_LIKENESS_BESIDE_STUB if has_stub else _MIN_LIKENESS
    for similar in difflib.get_close_matches(name.lower(), helpers, cutoff=cutoff):
        helper = helpers[similar]
        if has_stub and name in helper:  # such as see_entropy
            continue
        if difflib.get_close_matches(similar, file.graded, n=1, cutoff=0) == [name]:
            statement = file.assignments[helper][-1]
            message = f"There is no answer named {name}, but there is {helper}. Did you mean {name}?"
            return NearMiss(message, statement, statement.first)
    return None


def _helper_names(file: CodeFile) -> list[str]:
    """Return the names of the functions and classes that the student has added."""
    names = []
    for name, assignments in file.assignments.items():
        is_graded = name in file.graded or name in file.classes
        last = assignments[-1]
        if not is_graded and isinstance(last.node, DEFINITIONS) and not last.is_given:
            names.append(name)
    return names
