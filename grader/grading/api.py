"""Grading from Python."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.core.errors import UsageError
from grader.core.result import Result
from grader.engine.archives import file_entry, list_folder
from grader.engine.engine import Engine
from grader.engine.unpack import unpack
from grader.engine.unreadable import never_a_false_zero, unreadable
from grader.gradebook import Gradebook
from grader.gradebook.types import Grade
from grader.sandbox.host.doctor import require_confinement

AnyPath = str | os.PathLike[str]


def grade_files(
    assignment: str, submissions: Iterable[AnyPath], course: AnyPath | None = None, unconfined: bool = False
) -> list[Result]:
    """A result for each submission: a script, a notebook, an archive or a folder. Nothing is stored."""
    if isinstance(submissions, str | os.PathLike):
        raise UsageError(f"Give a list of submissions, as in [{str(submissions)!r}].")
    paths = [Path(path) for path in submissions]
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
    chosen = Course.find(Path(course) if course else None).assignment(assignment)
    plan, private = build_plan(chosen), [chosen.folder.parent, *paths]
    require_confinement(private, unconfined)
    with Engine(plan, private) as engine:
        return [_grade(engine, path) for path in paths]


def read_grades(folder: AnyPath) -> list[Grade]:
    """Everyone's grade in the --out folder of `grader grade`, with marks, overrides and lateness."""
    with Gradebook(Path(folder)) as book, book.snapshot():
        return list(book.grades())


def _grade(engine: Engine, path: Path) -> Result:
    unpacked = unpack(
        {entry.path: entry for entry in (list_folder(path) if path.is_dir() else [file_entry(path)])}
    )
    if unpacked.refusal:
        result = unreadable(engine.plan, unpacked.refusal)
    else:
        result = never_a_false_zero(engine.plan, engine.grade(unpacked.files), unpacked.notes)
    result["student"] = path.stem
    result["notes"] += unpacked.notes
    return result
