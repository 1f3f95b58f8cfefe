"""Each student's graded code as one file, for MOSS, JPlag or Dolos."""

from pathlib import Path

from grader.core.errors import UsageError
from grader.grading.outputs import write_file
from grader.similarity.work import Work

HEADING = "# Graded code, exported by `grader similar`.\n"


def earlier_export(folder: Path) -> list[Path]:
    """The files that a new export replaces. Any other file there is somebody's, and is never touched."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give --export a new folder.")
    found = [path for path in folder.glob("*") if not path.name.startswith(".")]
    for path in found:
        if not path.is_file() or not _is_ours(path):
            raise UsageError(f"{folder} holds {path.name}, which is no export. Give --export a new folder.")
    return found


def export_code(works: list[Work], folder: Path) -> int:
    stale, written = set(earlier_export(folder)), 0
    folder.mkdir(parents=True, exist_ok=True)
    for work in works:
        texts = dict.fromkeys(excerpt["text"] for answer in work.answers.values() for excerpt in answer.code)
        if texts:
            path = folder / (
                f"{work.term}={work.stem}.py" if work.term else f"{work.stem}.py"
            )  # no stem has =
            tidy = ("\n".join(filter(str.strip, text.split("\n"))) for text in texts)
            write_file(path, HEADING + "\n\n\n".join(tidy) + "\n")
            stale.discard(path)
            written += 1
    for path in stale:
        path.unlink()
    return written


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(HEADING)) == HEADING.encode()
