"""Writes the hand-out's zip."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from grader.author.course import Assignment
from grader.author.release.leaks import require_no_leak
from grader.core import layout
from grader.core.files import atomic_write
from grader.core.result import Files
from grader.errors import UsageError


def check_destinations(
    assignment: Assignment, for_students: Path | None, for_gradescope: Path | None
) -> None:
    """Refuse, before any work is done, a path that would lose a file or publish the solutions."""
    for path in filter(None, (for_students, for_gradescope)):
        if path.exists() and not zipfile.is_zipfile(path):
            raise UsageError(
                f"{path} exists and is not a zip file. Name a new file, such as {assignment.name}.zip."
            )
    if for_gradescope and for_students and for_gradescope.resolve() == for_students.resolve():
        raise UsageError(f"{for_students} is named for both --zip and --gradescope. Give each its own file.")
    if for_gradescope and assignment.handout.parent.resolve() in for_gradescope.resolve().parents:
        raise UsageError(f"{for_gradescope} would put the solutions among the hand-outs. Write it elsewhere.")


def student_zip(assignment: Assignment, handout: Files, path: Path) -> None:
    """Write the hand-out with its data and a copy of the checker, after scanning it all for secrets."""
    files = handout | layout.copy_of(layout.FOR_STUDENTS) | assignment.datasets
    require_no_leak(assignment, files)
    write_zip(path, {f"{assignment.name}/{name}": content for name, content in files.items()})


def write_zip(path: Path, files: Files, executable: Collection[str] = ()) -> None:
    """Write a zip whose entries carry no time, so that the same files give the same bytes."""
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
