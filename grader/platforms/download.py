"""A file, a folder or a platform's zip, sorted into attempts."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.files import CODE
from grader.engine.archives import (
    Entry,
    Refused,
    damage_refused,
    file_entry,
    is_clutter,
    list_folder,
    list_zip,
)
from grader.engine.unpack import ARCHIVE
from grader.platforms import naming
from grader.platforms.base import Platform
from grader.platforms.known import platform_named, platforms
from grader.platforms.known.plain import PLATFORM as PLAIN
from grader.platforms.naming import Claim, Enrolment, Listing, Sender


@dataclass
class Attempt:
    senders: tuple[Sender, ...]
    label: str
    submitted: str | None
    late: bool | None = None
    sequence: int = 0
    mixed: bool = False
    entries: dict[str, Entry] = field(default_factory=dict)  # by the student's own name for each
    upload_names: list[str] = field(default_factory=list)  # the platform's names, which feedback must reuse


@dataclass
class Download:
    platform: str  # its name
    source: str  # in words
    attempts: list[Attempt]
    unmatched: dict[str, str]  # path to reason
    ignored: dict[str, str]
    enrolment: Enrolment | None


@contextmanager
def open_download(
    source: Path,
    assignment: str,
    known_ids: Container[str] = (),
    platform: str | None = None,
    leave_out: Iterable[Path] = (),
) -> Iterator[Download]:
    """Entries can be read only inside the `with` block. `known_ids` settle names that read two ways."""
    if source.is_dir():
        entries = list(list_folder(source, leave_out))
        visible = [entry for entry in entries if not is_clutter(entry.path)]
        if len(visible) == 1 and re.fullmatch(r"[^/]+\.zip", visible[0].path) and visible[0].open:
            with open_download(source / visible[0].path, assignment, known_ids, platform) as download:
                yield download
        else:
            yield _require_work(source, _sort(entries, assignment, known_ids, platform, zipped=False))
        return
    if not source.is_file():
        raise UsageError(
            f"{source} is not a file or a folder. Give the download, or a folder of submissions."
        )
    itself = file_entry(source)
    if source.suffix.lower() != ".zip":
        yield _require_work(source, _single(itself, assignment, known_ids, platform))
        return
    try:
        with damage_refused():
            archive = zipfile.ZipFile(source)
    except Refused as error:
        raise UsageError(f"{source} {error}. Download it again.") from None
    with archive:
        download = _sort(list_zip(archive), assignment, known_ids, platform, zipped=True)
        if download.platform == PLAIN.name and platform is None and _is_one_students(download, assignment):
            download = _single(itself, assignment, known_ids, None)
        yield _require_work(source, download)


def _single(file: Entry, assignment: str, known_ids: Container[str], platform: str | None) -> Download:
    download = _sort([file], assignment, known_ids, platform, zipped=False)
    if download.platform == PLAIN.name:
        download.source = "one student's file"
    return download


def _require_work(source: Path, download: Download) -> Download:
    if not download.attempts:
        title = platform_named(download.platform).title
        kind = "" if download.platform == PLAIN.name else f" named as {title} names them"
        raise UsageError(
            f"{source} holds no submissions{kind}. Give the download, or a folder of submissions."
        )
    return download


def _is_one_students(download: Download, assignment: str) -> bool:
    """Whether a zip holds ps1.py and its companions, rather than a file or a folder for each student."""
    loose = [
        name for attempt in download.attempts for name in attempt.upload_names if name in attempt.entries
    ]
    own_name = re.compile(rf"(copy of )?{re.escape(assignment)}( ?\(\d+\)|-\d)?", re.IGNORECASE)
    return len(download.attempts) <= 1 or any(
        CODE.search(name) and own_name.fullmatch(naming.without_extension(name)) for name in loose
    )


def _sort(
    entries: list[Entry], assignment: str, known_ids: Container[str], platform: str | None, zipped: bool
) -> Download:
    ignored: dict[str, str] = {}
    under = _split({entry.path: entry for entry in entries}, ignored)
    while True:
        listing = Listing(under, assignment, known_ids)
        top, (found, claims) = listing.top, _recognise(listing, platform)
        folders = [name for name, entry in top.items() if entry is None]
        if found or len(folders) != 1 or any(CODE.search(name) or ARCHIVE.search(name) for name in top):
            break
        # Zipping or unpacking often adds a folder around everything.
        ignored |= {entry.path: "beside the download" for entry in top.values() if entry}
        under = _split(under[folders[0]], ignored)
    if not found:
        found = platform_named(platform) if platform else PLAIN
        if not zipped:
            ignored = {}
            under = _split({entry.path: entry for entry in entries}, ignored)
        listing = Listing(under, assignment, known_ids)
        claims = PLAIN.claims(listing) if found is PLAIN else {}

    download = Download(found.name, found.source, [], {}, ignored, found.enrolment(listing))
    attempts: dict[tuple[tuple[Sender, ...], str], Attempt] = {}
    for name, inside in sorted(under.items()):
        claim = claims.get(name)
        if claim is None:
            reason = f"not named as {found.title} names a submission"
            download.unmatched |= {entry.path: reason for entry in inside.values()}
        elif claim.file is None and not claim.senders:
            ignored |= {entry.path: "the platform's own file" for entry in inside.values()}
        else:
            new = Attempt(claim.senders, claim.label, claim.submitted, mixed=claim.mixed)
            _add(attempts.setdefault((claim.senders, claim.label), new), name, claim, inside, ignored)
    download.attempts = list(attempts.values())
    for attempt in download.attempts:
        found.restore_names(attempt.entries, assignment)
    return download


def _split(entries: dict[str, Entry], ignored: dict[str, str]) -> dict[str, dict[str, Entry]]:
    """Entries by the first part of their name, then by the rest."""
    under: dict[str, dict[str, Entry]] = defaultdict(dict)
    for name, entry in entries.items():
        first, _, rest = name.partition("/")
        if is_clutter(first):
            ignored[entry.path.removesuffix(name) + first] = "clutter"
        else:
            under[first][rest] = entry
    return under


def _recognise(listing: Listing, wanted: str | None) -> tuple[Platform | None, dict[str, Claim]]:
    could_be_work = [
        name for name, entry in listing.top.items() if not entry or CODE.search(name) or ARCHIVE.search(name)
    ]
    for platform in sorted(platforms(), key=lambda platform: platform.download_rank):
        if platform is not PLAIN and wanted in (None, platform.name) and (claims := platform.claims(listing)):
            recognised = sum(path in claims for path in could_be_work)
            if wanted or platform.unmistakable or 2 * recognised >= len(could_be_work):
                return platform, claims
    return None, {}


def _add(attempt: Attempt, top: str, claim: Claim, inside: dict[str, Entry], ignored: dict[str, str]) -> None:
    attempt.upload_names.append(top)
    attempt.sequence = max(attempt.sequence, claim.sequence)
    attempt.late = attempt.late or claim.late
    for rest, entry in inside.items():
        if claim.file is None:
            ignored[entry.path] = "the platform's receipt"
            continue
        if not rest.startswith(claim.within):
            ignored[entry.path] = "not of this assignment"
            continue
        name = "/".join(filter(None, (claim.file, rest.removeprefix(claim.within)))) or top
        while name in attempt.entries:
            name = f"again/{name}"
        attempt.entries[name] = entry
