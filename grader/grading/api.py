"""Lets a Python program grade submissions."""

import os
from collections.abc import Iterable
from pathlib import Path

from grader.author.course import Course
from grader.author.plan_store import current_plan
from grader.core.result import Result
from grader.engine.engine import Engine
from grader.engine.paper_files import question_names
from grader.engine.unpack import unpack_path
from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.gradebook.types import Grade

AnyPath = str | os.PathLike[str]


def grade_files(
    assignment: str, submissions: Iterable[AnyPath], course: AnyPath | None = None, unconfined: bool = False
) -> list[Result]:
    """Return a result for each submission: a script, a notebook, an archive or a folder. Nothing is stored."""
    if isinstance(submissions, str | os.PathLike):
        raise UsageError(f"Give a list of submissions, as in [{str(submissions)!r}].")
    paths = [Path(path) for path in submissions]
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.")
    chosen = Course.find(Path(course) if course else None).assignment(assignment)
    plan, private = current_plan(chosen, keep=False).plan, [*chosen.private_folders, *paths]
    with Engine(plan, private) as engine:
        if not unconfined:
            engine.probe().require_confinement()
        results = [engine.grade_upload(unpack_path(path, question_names(plan))) for path in paths]
    for path, result in zip(paths, results):
        result["student"] = path.stem
    return results


def read_grades(folder: AnyPath) -> list[Grade]:
    """Return everyone's grade in the --out folder of `grader grade`, with marks, overrides and lateness."""
    with Gradebook(Path(folder)) as book, book.snapshot():
        return list(book.grades())
