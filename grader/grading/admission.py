"""Taking a download's attempts into the gradebook, unless it is another assignment's."""

import re
from itertools import islice
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.files import CODE
from grader.engine.unpack import unpack
from grader.gradebook import Gradebook, record
from grader.gradebook.types import AttemptDetails
from grader.platforms.download import Attempt, Download


def require_answers(
    download: Download, source: Path, name: str, answers: list[str], others: list[str]
) -> None:
    """Refuse a download that has code, and none of the `answers`. `others` are the course's assignments.

    One student's file may just be wrong, and is graded and flagged, unless it is named for one of those.
    """
    any_answer = "|".join(map(re.escape, answers))
    # In a notebook a line starts after a quotation mark or an escaped newline.
    defines = re.compile(
        rf'\b(def|class|as|import)\s+({any_answer})\b|(^|"|\\n)({any_answer})\s*[=:]'.encode(), re.M
    )
    paths: list[str] = []
    with_code = 0
    for attempt in download.attempts:
        files = {path: content.replace(b"\0", b"") for path, content in unpack(attempt.entries).files.items()}
        if any(map(defines.search, files.values())):
            return
        with_code += any(b"def " in content for content in files.values())
        paths += filter(CODE.search, files)
    words = {word for path in paths for word in re.split(r"[\W_]+", path.lower())}
    named = [other for other in others if other != name and other.lower() in words]
    if with_code > 1 or (with_code and named):
        guess = f" Its files are named for {named[0]}." if named else ""
        raise UsageError(f"No answer to {name} is in any file of {source}, so nothing was stored.{guess}")


def admit(book: Gradebook, download: Download, source: Path) -> None:
    """Copy the download's code into the gradebook, one attempt in memory at a time."""
    run, place = (book.metadata("runs") or 0) + 1, str(source.resolve()).encode(errors="replace").decode()
    book.set_metadata("runs", run)
    remaining = iter(download.attempts)
    while batch := list(islice(remaining, 50)):
        with book.transaction():
            for attempt in batch:
                admit_one(book, attempt, download.platform, place, run)
    earlier = {old: files for old, files in book.downloads().items() if Path(old).exists()}
    book.set_downloads(earlier | {place: {"unmatched": download.unmatched, "ignored": download.ignored}})


def admit_one(
    book: Gradebook, attempt: Attempt, platform: str, source: str, run: int, is_blank: bool = False
) -> None:
    """One that `is_blank` is known to hold no work, and so takes no earlier attempt's place."""
    unpacked = unpack(attempt.entries)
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
