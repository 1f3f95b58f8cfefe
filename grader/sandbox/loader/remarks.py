"""What the loader had to choose or repair: notes for the student, and flags for staff."""

from collections.abc import Iterator

from grader.core.result import FlagKind, describe_place
from grader.sandbox.loader.cells import BLANK
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.statements import Statement
from grader.sandbox.loader.submission import Submission

MAX_REMARKS = 5  # of each kind


def notes(submission: Submission, needed: set[str]) -> list[str]:
    main, found = submission.ranked[0], []
    others = [p.file for p in submission.ranked[1:] if any(name in p.assignments for name in p.graded)]
    if others:
        found.append(
            f"{main.file} was graded, since it holds the most work. Also there: {', '.join(others[:MAX_REMARKS])}."
        )
    for other in submission.ranked[1 : MAX_REMARKS + 1]:
        found += _split_work(submission, other)
    found += [passed_over(path, cause) for path, cause in list(submission.unreadable.items())[:MAX_REMARKS]]
    found += [text for _, text in flags(submission, needed) if text not in found]
    found += sorted(main.repairs)
    found += [broken_statement(s) for s in main.statements if s.error and s.key not in needed][:MAX_REMARKS]
    return found


def flags(submission: Submission, needed: set[str]) -> Iterator[tuple[FlagKind, str]]:
    main = submission.ranked[0]
    is_complete = submission.answer_files.keys() == main.graded.keys()
    for path, cause in list(submission.unreadable.items())[:MAX_REMARKS]:
        meant = submission.spec.assignment.lower() in path.rpartition("/")[2].lower()
        if cause not in BLANK or (meant and not is_complete):
            yield "misplaced_work", passed_over(path, cause)
    if main in submission.checkpoints:
        yield "misplaced_work", only_in_checkpoint(main.file)
    elif submission.checkpoints:
        saved = submission.checkpoints[0]
        lost = ", ".join(name for name in saved.answers if name not in submission.answer_files)
        yield (
            "misplaced_work",
            f"Jupyter's automatic copy, {saved.file}, was NOT graded. It alone has {lost}.",
        )
    for program in dict.fromkeys(submission.answer_files.values()):
        for statement in [s for s in program.misplaced if s.key in needed][:MAX_REMARKS]:
            where = describe_place(statement.place)
            yield "misplaced_work", f"Code in a cell of text was graded ({where}). Make it a code cell."
        for statement in [s for s in program.statements if s.dedented and s.key in needed][:MAX_REMARKS]:
            yield (
                "repaired",
                f"A line is indented for no reason, and was read without that ({describe_place(statement.place)}).",
            )


def choice_of(program: Program, name: str) -> str:
    answers, last = program.answers[name], program.assignments[name][-1]
    if len(answers) == 1 and last is answers[0]:
        return ""
    if program.graded[name].is_value and name in last.names.reads_now:  # it is made in steps
        return ""
    where, later = describe_place(answers[-1].place), describe_place(last.place)
    if last in program.misfits and last is not answers[-1]:
        return f"The {name} at {later} cannot take the stub's arguments. The one at {where} was graded."
    if len(answers) > 1:
        return f"{name} is defined {len(answers)} times. The last one was graded ({where})."
    return f"{name} is defined again or reused at {later}. Your answer at {where} was graded."


def passed_over(path: str, cause: str) -> str:
    return f"{path} was passed over: it {cause}."


def broken_statement(statement: Statement) -> str:
    return f"{describe_place(statement.place)} was passed over ({statement.error and statement.error[1]})."


def only_in_checkpoint(path: str) -> str:
    return f"The only work is in Jupyter's automatic copy, {path}, which was graded."


def _split_work(submission: Submission, other: Program) -> Iterator[str]:
    answer_files, main = submission.answer_files, submission.ranked[0]
    if taken := [name for name in other.answers if answer_files[name] is other]:
        yield f"Taken from {other.file}, since {main.file} has no attempt that fits the stub: {', '.join(taken)}."
    if others := [
        name
        for name, found in other.answers.items()
        if not found[-1].origin and found[-1].text != answer_files[name].answers[name][-1].text
    ]:
        yield (
            f"{other.file} has other versions, which were NOT graded, of: {', '.join(others)}. "
            "Keep all your work in one file."
        )
