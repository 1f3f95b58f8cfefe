"""Writes each student's graded code as one file, for MOSS, JPlag or Dolos."""

from pathlib import Path

from grader.errors import UsageError
from grader.grading.outputs import write_file
from grader.similarity.submissions import Submission

HEADING = "# Graded code, exported by `grader similar`.\n"


def earlier_export(folder: Path) -> list[Path]:
    """Return the files that a new export would replace. Refuse a folder that holds anything else."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --export a new folder.")
    found = [path for path in folder.glob("*") if not path.name.startswith(".")]
    for path in found:
        if not path.is_file() or not _was_exported(path):
            raise UsageError(
                f"{folder} holds {path.name}, which is not from an export. Give --export a new folder."
            )
    return found


def export_code(submissions: list[Submission], folder: Path) -> int:
    """Replace the export in `folder`, and return the number of files."""
    earlier, written = set(earlier_export(folder)), set()
    folder.mkdir(parents=True, exist_ok=True)
    for submission in submissions:
        if code := _code_of(submission):
            path = folder / _file_name(submission)
            write_file(path, f"{HEADING}{code}\n")
            written.add(path)
    for path in earlier - written:
        path.unlink()
    return len(written)


def _code_of(submission: Submission) -> str:
    """Return each answer and helper once, without blank lines."""
    texts = dict.fromkeys(
        excerpt["text"] for answer in submission.answers.values() for excerpt in answer.code
    )
    return "\n\n\n".join("\n".join(filter(str.strip, text.split("\n"))) for text in texts)


def _file_name(submission: Submission) -> str:
    if submission.term:
        return f"{submission.term}={submission.stem}.py"  # No stem has an equals sign.
    return f"{submission.stem}.py"


def _was_exported(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADING)) == HEADING.encode()
