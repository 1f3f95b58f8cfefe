"""Finds the PDFs and photographs that a student has put beside their work."""

from collections.abc import Callable
from pathlib import Path

from grader.core.files import clutter_in
from grader.core.result import Files
from grader.engine.archives import Entry, file_entry
from grader.engine.paper_files import PAPER, PaperFinder, questions_named


def with_paper(
    files: Files, folder: Path, questions: list[str], is_supplied: Callable[[str], bool], is_home: bool
) -> Files:
    """Return the files, and the work on paper that is in `folder` or one folder down.

    Outside the hand-out's own folder (`is_home`) only files that are named after a question are taken, since a
    folder such as Downloads may hold anything.
    """
    if not questions:
        return files
    finder, entries = PaperFinder(questions), dict[str, Entry]()
    for path in [*folder.glob("*"), *folder.glob("*/*")]:
        name = path.relative_to(folder).as_posix()
        if not finder.may_be_paper(name) or is_supplied(name) or clutter_in(name):
            continue
        if path.is_file() and (is_home or name in files or questions_named(name, questions)):
            entries[name] = file_entry(path)
    finder.take(entries)
    if all(map(PAPER.search, files)):  # as after --file scan.pdf
        files = {}
    return files | finder.files(files)
