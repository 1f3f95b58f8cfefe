"""Sorts a file, a folder or a platform's zip into students' attempts."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.files import CODE, is_clutter
from grader.engine.archives import (
    Entry,
    Refused,
    damage_refused,
    file_entry,
    list_folder,
    list_zip,
)
from grader.errors import UsageError
from grader.platforms.base import (
    NOT_WORK,
    Claim,
    Enrolment,
    Listing,
    Platform,
    Sender,
    could_be_work,
    without_extension,
)
from grader.platforms.known import platform_named, platforms
from grader.platforms.known.plain import PLATFORM as PLAIN

_GIVE_A_DOWNLOAD = "Give the download, or a folder of submissions."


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
    project: Sequence[str] = (),
    questions: Sequence[str] = (),
) -> Iterator[Download]:
    """Open a download, whose entries can be read only inside the `with` block.

    `known_ids` are the roster's, which settle names that can be read in two ways. `project` has the paths of
    the assignment's code, if it has several files, and `questions` the names of its written questions.
    """
    sorter = _Sorter(assignment, known_ids, platform, project, questions)
    if source.is_dir():
        entries = list(list_folder(source, leave_out))
        visible = [entry for entry in entries if not is_clutter(entry.path)]
        is_one_zip = len(visible) == 1 and re.fullmatch(r"[^/]+\.zip", visible[0].path) and visible[0].open
        if not is_one_zip:
            yield _require_work(source, sorter.sort(entries, is_zip=False))
            return
        source = source / visible[0].path
    if not source.is_file():
        raise UsageError(f"{source} is not a file or a folder. {_GIVE_A_DOWNLOAD}")
    if source.suffix.lower() != ".zip":
        yield _require_work(source, sorter.sort_one_file(source))
        return
    with _open_zip(source) as archive:
        download = sorter.sort(list_zip(archive), is_zip=True)
        if download.platform == PLAIN.name and platform is None and _is_one_students(download, assignment):
            download = sorter.sort_one_file(source)
        yield _require_work(source, download)


def _open_zip(path: Path) -> zipfile.ZipFile:
    """Open a zip file. Raise UsageError if it is damaged or may not be read."""
    try:
        with damage_refused():
            return zipfile.ZipFile(path)
    except Refused as error:
        raise UsageError(f"{path} {error}. Download it again.") from None


def _require_work(source: Path, download: Download) -> Download:
    """Return the download. Raise UsageError if it holds no attempt."""
    if download.attempts:
        return download
    if download.platform == PLAIN.name:
        raise UsageError(f"{source} holds no submissions. {_GIVE_A_DOWNLOAD}")
    title = platform_named(download.platform).title
    raise UsageError(f"{source} holds no submissions named as {title} names them. {_GIVE_A_DOWNLOAD}")


def _is_one_students(download: Download, assignment: str) -> bool:
    """Say whether a zip holds ps1.py and its companions, and not a file or a folder for each student."""
    if len(download.attempts) <= 1:
        return True
    own_name = re.compile(rf"(copy of )?{re.escape(assignment)}( ?\(\d+\)|-\d)?", re.IGNORECASE)
    loose = [
        name for attempt in download.attempts for name in attempt.upload_names if name in attempt.entries
    ]
    return any(CODE.search(name) and own_name.fullmatch(without_extension(name)) for name in loose)


@dataclass
class _Sorter:
    """Finds which platform a download is from, and who sent each of its files."""

    assignment: str
    known_ids: Container[str]
    wanted: str | None  # the platform that --platform names
    project: Sequence[str]
    questions: Sequence[str]

    def sort_one_file(self, path: Path) -> Download:
        """Return a download that consists of this one file."""
        download = self.sort([file_entry(path)], is_zip=False)
        if download.platform == PLAIN.name:
            download.source = "one student's file"
        return download

    def sort(self, entries: list[Entry], is_zip: bool) -> Download:
        """Recognise the platform, looking inside wrapping folders, and sort the entries by who sent them."""
        by_path = {entry.path: entry for entry in entries}
        ignored: dict[str, str] = {}
        listing = self._list(by_path, ignored)
        while True:
            if recognised := self._recognise(listing):
                return _gather(*recognised, listing, ignored)
            # Zipping or unpacking often adds a folder that holds everything.
            folders = [name for name, entry in listing.top.items() if entry is None]
            if len(folders) != 1 or any(map(could_be_work, listing.top)):
                break
            ignored |= {entry.path: "beside the download" for entry in listing.top.values() if entry}
            listing = self._list(dict(listing.under[folders[0]]), ignored)
        if not is_zip:  # In a plain folder, a lone subfolder is one student's and wraps nothing.
            ignored = {}
            listing = self._list(by_path, ignored)
        if self.wanted in (None, PLAIN.name):
            return _gather(PLAIN, PLAIN.claims(listing), listing, ignored)
        return _gather(platform_named(str(self.wanted)), {}, listing, ignored)

    def _list(self, entries: dict[str, Entry], ignored: dict[str, str]) -> Listing:
        """Group entries by the first part of their name. Clutter goes into `ignored`."""
        under: dict[str, dict[str, Entry]] = defaultdict(dict)
        for name, entry in entries.items():
            first, _, rest = name.partition("/")
            if is_clutter(first):
                ignored[entry.path.removesuffix(name) + first] = "clutter"
            else:
                under[first][rest] = entry
        return Listing(under, self.assignment, self.known_ids, self.project, self.questions)

    def _recognise(self, listing: Listing) -> tuple[Platform, dict[str, Claim]] | None:
        """Return the first platform that claims at least half of the work, with its claims."""
        work = {name for name, entry in listing.top.items() if entry is None or could_be_work(name)}
        for platform in sorted(platforms(), key=lambda platform: platform.download_rank):
            if platform is PLAIN or self.wanted not in (None, platform.name):
                continue
            claims = platform.claims(listing)
            has_half = len(work & claims.keys()) >= len(work) / 2
            if claims and (has_half or self.wanted or platform.unmistakable):
                return platform, claims
        return None


def _gather(
    platform: Platform, claims: dict[str, Claim], listing: Listing, ignored: dict[str, str]
) -> Download:
    """Put each claimed file into its attempt, and account for all the others."""
    attempts: dict[tuple[tuple[Sender, ...], str], Attempt] = {}
    unmatched: dict[str, str] = {}
    for name, inside in sorted(listing.under.items()):
        claim, paths = claims.get(name), [entry.path for entry in inside.values()]
        if claim is None:
            unmatched |= dict.fromkeys(paths, f"not named as {platform.title} names a submission")
        elif claim == NOT_WORK:
            ignored |= dict.fromkeys(paths, "the platform's own file")
        else:
            new = Attempt(claim.senders, claim.label, claim.submitted, mixed=claim.mixed)
            _add(attempts.setdefault((claim.senders, claim.label), new), name, claim, dict(inside), ignored)
    for attempt in attempts.values():
        platform.restore_names(attempt.entries, listing.assignment)
    enrolment = platform.enrolment(listing)
    return Download(platform.name, platform.source, list(attempts.values()), unmatched, ignored, enrolment)


def _add(attempt: Attempt, top: str, claim: Claim, inside: dict[str, Entry], ignored: dict[str, str]) -> None:
    """Add one top-level file or folder to an attempt."""
    attempt.upload_names.append(top)
    attempt.sequence = max(attempt.sequence, claim.sequence)
    attempt.late = attempt.late or claim.late
    for rest, entry in inside.items():
        if claim.file is None:
            ignored[entry.path] = "the platform's receipt"
        elif not rest.startswith(claim.within):
            ignored[entry.path] = "not of this assignment"
        else:
            name = "/".join(filter(None, (claim.file, rest.removeprefix(claim.within)))) or top
            while name in attempt.entries:
                name = f"again/{name}"
            attempt.entries[name] = entry
