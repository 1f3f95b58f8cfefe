"""Takes a download's attempts into the gradebook, unless it is another assignment's."""

import re
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from grader.core.files import CODE
from grader.core.result import Files
from grader.engine.paper_files import split
from grader.engine.unpack import unpack
from grader.errors import SandboxError, UsageError
from grader.gradebook import Gradebook, record
from grader.gradebook.types import AttemptDetails, Outline
from grader.loader.result_files import handed_in
from grader.platforms.download import Attempt, Download

if TYPE_CHECKING:
    from grader.engine.plan import Plan


def may_be_misplaced(book: Gradebook | None, download: Download, others: list[str]) -> bool:
    """Say whether `require_work` could refuse a download. This is quick, since it needs no plan and no sandbox."""
    uploads = (unpack(attempt.entries) for attempt in download.attempts)
    files = next((upload.files for upload in uploads if upload.files), None)
    if files and book and record.holds_files(book, files):
        return False
    return len(download.attempts) > 1 or bool(_named_in(list(files or ()), others))


def require_work(download: Download, source: Path, plan: "Plan", others: list[str]) -> None:
    """Refuse a download in which all the code is for another assignment. `others` are the course's other assignments.

    A single file may be one student's slip. It is taken in, and gets no score, unless it is named for another
    of the course's assignments.
    """
    from grader.engine.engine import Inspector

    misplaced, paths = 0, list[str]()
    with closing(Inspector(plan)) as inspector:
        for attempt in download.attempts:
            upload = unpack(attempt.entries)
            try:
                refusal = inspector.refusal(upload)
            except SandboxError:
                continue  # Grading meets the same fault, and withholds this grade alone.
            if not refusal:
                return
            if refusal.is_other_work:
                misplaced += 1
                paths += filter(CODE.search, upload.files)
    named = _named_in(paths, others)
    if misplaced > 1 or named:
        guess = f" Its files are named for {named[0]}." if named else ""
        raise UsageError(
            f"No answer to {plan.assignment} is in any file of {source}, so nothing was stored.{guess}"
        )


def _named_in(paths: list[str], assignments: list[str]) -> list[str]:
    words = {word for path in paths for word in re.split(r"[\W_]+", path.lower())}
    return [name for name in assignments if name.lower() in words]


def admit(book: Gradebook, outline: Outline, download: Download, source: Path) -> None:
    """Copy the download's code into the gradebook, one attempt in memory at a time."""
    run, place = (book.metadata("runs") or 0) + 1, str(source.resolve()).encode(errors="replace").decode()
    book.set_metadata("runs", run)
    remaining = iter(download.attempts)
    while batch := list(islice(remaining, 50)):
        with book.transaction():
            for attempt in batch:
                admit_one(book, outline, attempt, download.platform, place, run)
    earlier = {old: files for old, files in book.downloads().items() if Path(old).exists()}
    book.set_downloads(earlier | {place: {"unmatched": download.unmatched, "ignored": download.ignored}})


def _is_work_without_code(outline: Outline, files: Files) -> bool:
    """Say whether an attempt has paper or a trained result, where the assignment asks for nothing but those."""
    wanted = outline.get("result_files", {})
    if not outline["problems"] or any(
        p["kind"] == "code" and p["name"] not in wanted for p in outline["problems"]
    ):
        return False
    return bool(handed_in(wanted.values(), files) if wanted else split(files)[1])


def admit_one(
    book: Gradebook,
    outline: Outline,
    attempt: Attempt,
    platform: str,
    source: str,
    run: int,
    is_blank: bool = False,
) -> None:
    """Store one attempt for each of its senders. One that `is_blank` takes no earlier attempt's place."""
    unpacked = unpack(attempt.entries, [question["name"] for question in outline["questions"]])
    if _is_work_without_code(outline, unpacked.files):
        unpacked.has_code = True
    files = record.store_files(book, unpacked.files)
    for sender in attempt.senders:
        details = AttemptDetails(
            platform=platform,
            source=source,
            name=sender.name,
            keys=list(sender.keys),
            submitted=attempt.submitted,
            late=attempt.late,
            sequence=attempt.sequence,
            mixed=attempt.mixed,
            files=files,
            has_code=unpacked.has_code and not is_blank,
            refusal=unpacked.refusal,
            notes=unpacked.notes,
            tops=attempt.upload_names,
            used=unpacked.used,
            ignored=unpacked.ignored,
        )
        record.store_attempt(book, sender.sender_id, attempt.label or str(attempt.sequence), run, details)
