"""Takes the code and data out of the files of one attempt, within limits."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from grader.core.files import (
    CHECKPOINTS,
    CODE,
    MAYBE_CODE,
    PAPER_FOLDER,
    RECEIPT_SUFFIX,
    RESULT_FILE,
    clutter_in,
)
from grader.core.layout import MARK_OF_A_COPY
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.core.text import as_utf8
from grader.engine.archives import (
    ENVIRONMENT_MARKS,
    Entry,
    Refused,
    file_entry,
    list_folder,
    opened,
)
from grader.engine.paper_files import PAPER, PaperFinder

MAX_FILE_BYTES = 100 * MEGABYTE
MAX_CODE_BYTES = 150 * MEGABYTE
MAX_CODE_FILES = 500
MAX_NESTING = 3
MAX_ARCHIVES = 20
MAX_INNER_BYTES = 400 * MEGABYTE  # of all the archives that are opened inside one attempt
MAX_PEEKS = 30
MAX_PEEK_BYTES = 10 * MEGABYTE
SAMPLE_BYTES = 4096
MAX_DATA_BYTES = 50 * MEGABYTE
MAX_DATA_FILES = 500
MAX_NOTES = 5
MAX_LISTED = 20  # files that were ignored, before they are grouped by folder

# What became of a file. Any other fate is the reason for which it could not be read.
_USED, _CLUTTER, _NOT_CODE = "", "clutter", "not code"

ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
_OTHER_ARCHIVE = re.compile(r"\.(rar|7z|tar\.\w+)$", re.IGNORECASE)
DOCUMENT = re.compile(r"\.(pdf|docx?|pptx?|odt|pages|rtf|html?|md|tex|mp4|mov|exe|pyc)$", re.IGNORECASE)
_DATA_FOLDER = re.compile(r"(^|/)data(sets?)?/", re.IGNORECASE)
_DEFINITION = re.compile(rb"def \w+\(")


@dataclass
class Upload:
    """What one student handed in at one time, unpacked."""

    files: Files = field(default_factory=dict)
    has_code: bool = False
    refusal: str | None = None  # why it is unreadable
    notes: list[str] = field(default_factory=list)  # archives that were passed over
    used: list[str] = field(default_factory=list)  # paths in the download
    ignored: dict[str, str] = field(default_factory=dict)  # path in the download to reason


class _PastLimit(Exception):
    """Grading the rest could give a 0 for work that was done, so the whole attempt is unreadable."""


def unpack_path(path: Path, questions: Sequence[str] = ()) -> Upload:
    """Unpack a script, a notebook, an archive or a folder on the disk."""
    entries = list_folder(path) if path.is_dir() else [file_entry(path)]
    return unpack({entry.path: entry for entry in entries}, questions)


def unpack(entries: dict[str, Entry], questions: Sequence[str] = ()) -> Upload:
    """Take the code and data out of one attempt's files. `entries` are by the student's own name for each.

    If the assignment has written `questions`, work on paper is taken too.
    """
    walk = _Walk(questions)
    try:
        fates = walk.take(entries, "", 0)
    except _PastLimit as error:
        return Upload(has_code=True, refusal=f"{error}.", used=[entry.path for entry in entries.values()])
    upload = walk.upload
    upload.has_code = bool(upload.files or upload.notes)
    paper = walk.paper.files(upload.files)
    if upload.files:
        walk.add_data()
        fates |= {name: _USED for name in fates if PAPER_FOLDER + name in paper}
    else:
        if upload.notes or not paper:
            walk.explain_no_code(fates)
        if not upload.refusal:  # Only the plan says whether these are asked for.
            upload.files |= {name: content for name, content in walk.data.items() if RESULT_FILE.search(name)}
        # With no code, every file but the clutter counts as the attempt.
        fates = dict.fromkeys(fates, _USED) | {name: fate for name, fate in fates.items() if fate == _CLUTTER}
    upload.files |= paper
    _record_fates(upload, {entries[name].path: fate for name, fate in fates.items()})
    return upload


def _record_fates(upload: Upload, fates: dict[str, str]) -> None:
    upload.used = [path for path, fate in fates.items() if fate == _USED]
    upload.ignored = _summarise({path: fate for path, fate in fates.items() if fate != _USED})


class _Walk:
    """One pass over an attempt and the archives in it, which counts what it reads against the limits."""

    def __init__(self, questions: Sequence[str]) -> None:
        self.upload = Upload()
        self.paper = PaperFinder(questions)
        self.samples: Files = {}
        self.data: Files = {}  # and checkpoints, which count only where there is no other work
        self.too_large: list[str] = []
        self.code_bytes = self.archives = self.inner_bytes = self.peeks = self.data_bytes = 0

    def take(self, entries: dict[str, Entry], prefix: str, depth: int) -> dict[str, str]:
        """Keep the code and data among the entries, and return the fate of each: used, or why it was not."""
        foreign, fates = _foreign_folders(entries), {}
        for name, entry in entries.items():
            if name.startswith(foreign) or clutter_in(name):
                fates[name] = _CLUTTER
                continue
            try:
                fates[name] = self._take_one(prefix + name, entry, depth)
            except Refused as error:
                fates[name] = str(error)
                if len(self.upload.notes) < MAX_NOTES:
                    self.upload.notes.append(f"{prefix}{name} was not read: it {error}.")
        data = [name for name, fate in fates.items() if _may_be_data(name, fate)]
        for name in sorted(data, key=lambda name: entries[name].size):
            self._keep_data(prefix + name, entries[name])
        self.paper.take({prefix + name: entries[name] for name, fate in fates.items() if fate == _NOT_CODE})
        return fates

    def _take_one(self, name: str, entry: Entry, depth: int) -> str:
        """Keep a file of code or open an archive, and return its fate. Raise Refused if it cannot be read."""
        if CODE.search(name):
            self._keep(name, entry)
        elif ARCHIVE.search(name):
            self._open(name, entry, depth + 1)
        elif _OTHER_ARCHIVE.search(name):
            raise Refused("is a kind of archive that cannot be opened, unlike .zip and .tar.gz")
        elif PAPER.search(name) and self.paper.may_be_paper(name):
            return _NOT_CODE  # If it cannot be read, that costs only its own question.
        elif self._is_misnamed_code(name, entry):
            self._keep(name, entry)
        else:
            return _NOT_CODE
        return _USED

    def explain_no_code(self, fates: dict[str, str]) -> None:
        """Say why an attempt with no code cannot be graded."""
        upload = self.upload
        if upload.notes:
            upload.refusal, upload.notes = " ".join(upload.notes), []
        elif self.samples or any(map(RESULT_FILE.search, self.data)):
            upload.files = self.samples  # The loader tells from these what was handed in instead.
        elif others := [name for name, fate in fates.items() if fate == _NOT_CODE]:
            upload.refusal = f"No .py or .ipynb file was handed in, only {', '.join(others[:3])}."
        else:
            upload.refusal = "No .py or .ipynb file was handed in."

    def add_data(self) -> None:
        """Add the files that may be trained results, and those whose ending or folder the code names."""
        code = list(self.upload.files.values())
        mentions = cache(lambda word: any(word.encode() in text for text in code))
        for name in self.too_large[:MAX_PEEKS]:
            if mentions(PurePosixPath(name).name):
                limit = f"{MAX_DATA_BYTES // MEGABYTE} MB or {MAX_DATA_FILES} files of data"
                self.upload.notes.append(f"{name} was not read: it is past the limit of {limit}.")
                break
        for name, content in self.data.items():
            is_result = RESULT_FILE.search(name) and not _DATA_FOLDER.search(name)
            is_ours = name.endswith(RECEIPT_SUFFIX) or CHECKPOINTS in name
            if is_result or is_ours or any(map(mentions, _signs_of(name))):
                self.upload.files[name] = content

    def _keep_data(self, name: str, entry: Entry) -> None:
        """Keep a data file, or list it in `too_large` if it is past the limits. One that cannot be read is dropped."""
        if self.data_bytes + entry.size > MAX_DATA_BYTES or len(self.data) >= MAX_DATA_FILES:
            self.too_large.append(name)
            return
        with contextlib.suppress(Refused):
            self.data[name] = entry.read(MAX_DATA_BYTES - self.data_bytes)
            self.data_bytes += len(self.data[name])

    def _keep(self, name: str, entry: Entry) -> None:
        """Keep a file of code. Raise _PastLimit if it takes the attempt past a limit."""
        self.code_bytes += entry.size
        if len(self.upload.files) >= MAX_CODE_FILES:
            raise _PastLimit(f"There are more than the limit of {MAX_CODE_FILES} .py and .ipynb files")
        if entry.size > MAX_FILE_BYTES:
            raise _PastLimit(f"{name} is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB")
        if self.code_bytes > MAX_CODE_BYTES:
            raise _PastLimit(
                f"The code and notebooks are larger than the limit of {MAX_CODE_BYTES // MEGABYTE} MB"
            )
        self.upload.files[name] = entry.read(MAX_FILE_BYTES)

    def _open(self, name: str, entry: Entry, depth: int) -> None:
        """Take the code and data from an archive in the attempt. Raise Refused if it is damaged or past a limit."""
        self.archives += 1
        if depth > MAX_NESTING:
            raise Refused(f"is nested deeper than the limit of {MAX_NESTING} archives")
        if self.archives > MAX_ARCHIVES:
            raise Refused(f"is past the limit of {MAX_ARCHIVES} archives")
        is_zip = name.lower().endswith(".zip")
        if not (is_zip and entry.on_disk):  # any other archive is held in memory
            self._spend(entry.size)
        with opened(entry) as inner:
            if not is_zip:
                self._spend(max(sum(found.size for found in inner) - entry.size, 0))
            self.take({found.path: found for found in inner}, name + "/", depth)

    def _spend(self, size: int) -> None:
        """Count `size` bytes towards the limit on all archives together, and raise Refused once that is passed."""
        self.inner_bytes += size
        if self.inner_bytes > MAX_INNER_BYTES:
            raise Refused(f"is past the limit of {MAX_INNER_BYTES // MEGABYTE} MB of archives in all")

    def _is_misnamed_code(self, name: str, entry: Entry) -> bool:
        """Return whether a file such as ps1.txt holds definitions. Keep the start of a few others as samples."""
        if self.peeks >= MAX_PEEKS or entry.size > MAX_PEEK_BYTES or entry.open is None:
            return False
        is_text = MAYBE_CODE.search(name)
        if not is_text and (self.upload.files or len(self.samples) >= 3):
            return False
        self.peeks += 1
        content = entry.read(MAX_PEEK_BYTES)
        if is_text and content.startswith(b"%PDF-"):  # It has lost its ending.
            self.paper.take({f"{name}.pdf": entry})
        if len(self.samples) < 3:
            self.samples[name] = content[:SAMPLE_BYTES]
        return bool(is_text and _DEFINITION.search(as_utf8(content)))


def _may_be_data(name: str, fate: str) -> bool:
    """Return whether a file that was not taken as code is worth keeping: data, or Jupyter's copy of the work."""
    if fate == _CLUTTER:
        return clutter_in(name) == {CHECKPOINTS} and bool(CODE.search(name))
    return fate == _NOT_CODE and not DOCUMENT.search(name)


def _signs_of(name: str) -> list[str]:
    """Return the texts of which code that opens this file would hold one: its ending, or its folder in a path."""
    path = PurePosixPath(name)
    signs = [path.suffix or path.name]
    if folder := path.parent.name:
        signs += [f"{before}{folder}{after}" for before in "\"'/" for after in "\"'/\\"]
    return signs


def _foreign_folders(entries: dict[str, Entry]) -> tuple[str, ...]:
    """Return the folders that are Python environments, or the copy of this package that comes with a hand-out."""
    folders = set()
    for name in entries:
        parts = name.split("/")
        folders |= {"/".join(parts[:at]) for at, part in enumerate(parts) if at and part in ENVIRONMENT_MARKS}
        if f"/{name}".endswith(f"/{MARK_OF_A_COPY}"):
            folders.add(name.removesuffix(MARK_OF_A_COPY) + "grader")
    return tuple(folder + "/" for folder in folders)


def _summarise(ignored: dict[str, str]) -> dict[str, str]:
    """Return the reasons by path, with many files under one folder reduced to one line."""
    if len(ignored) <= MAX_LISTED:
        return ignored
    depth = min(path.count("/") for path in ignored)
    groups = _grouped(ignored, depth + 1)
    if len(groups) > MAX_LISTED and depth:
        groups = _grouped(ignored, depth)
    summary = {}
    for folder, paths in groups.items():
        if len(paths) == 1:
            summary[paths[0]] = ignored[paths[0]]
        else:
            summary[f"{folder}/"] = f"{len(paths):,} files that are not the student's code"
    return summary


def _grouped(paths: Iterable[str], parts: int) -> dict[str, list[str]]:
    """Group the paths by their first `parts` parts."""
    groups = defaultdict(list)
    for path in paths:
        groups["/".join(path.split("/")[:parts])].append(path)
    return groups
