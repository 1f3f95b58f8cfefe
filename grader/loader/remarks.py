"""Says what the loader had to choose or repair, in notes for the student and flags for staff."""

import ast
import builtins
from collections.abc import Collection, Iterator
from itertools import islice

from grader.core.result import FlagKind, describe_place
from grader.loader.code_file import CodeFile
from grader.loader.statements import Statement
from grader.loader.submission import Submission

MAX_REMARKS = 5  # of each sort

Flag = tuple[FlagKind, str]


def submission_notes(submission: Submission, needed: Collection[str]) -> list[str]:
    """Return the notes on a submission as a whole. `needed` has the keys of the statements that answers use."""
    notes = list(_notes_on_other_files(submission))
    notes += [
        skipped_file_note(path, cause) for path, cause in islice(submission.unreadable.items(), MAX_REMARKS)
    ]
    notes += [text for _, text in submission_flags(submission, needed) if text not in notes]
    notes += sorted(submission.main.repairs)
    # A broken statement that an answer needs is reported with that answer.
    broken = [s for s in submission.main.statements if s.error and s.key not in needed]
    notes += map(broken_statement_note, broken[:MAX_REMARKS])
    return notes


def submission_flags(submission: Submission, needed: Collection[str]) -> list[Flag]:
    """Return what staff should look at. `needed` has the keys of the statements that answers use."""
    flags = [*_unreadable_file_flags(submission), *_checkpoint_flags(submission)]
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
