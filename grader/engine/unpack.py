"""From the files of one attempt to the code and data in them, within limits."""

import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from grader.core.files import CHECKPOINTS, CODE, MAYBE_CODE, RECEIPT_SUFFIX
from grader.core.layout import MARK_OF_A_COPY
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.engine.archives import (
    ENVIRONMENT_MARKS,
    Entry,
    Refused,
    file_entry,
    is_clutter,
    list_folder,
    opened,
)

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

ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.IGNORECASE)
_OTHER_ARCHIVE = re.compile(r"\.(rar|7z|tar\.\w+)$", re.IGNORECASE)
DOCUMENT = re.compile(r"\.(pdf|docx?|pptx?|odt|pages|rtf|html?|md|tex|mp4|mov|exe|pyc)$", re.IGNORECASE)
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


def unpack_path(path: Path) -> Upload:
    """Unpack a script, a notebook, an archive or a folder on the disk."""
    entries = list_folder(path) if path.is_dir() else [file_entry(path)]
    return unpack({entry.path: entry for entry in entries})


def unpack(entries: dict[str, Entry]) -> Upload:
    """`entries` are by the student's own name for each file."""
    walk = _Walk()
    unpacked = walk.unpacked
    try:
        fates = walk.take(entries, "", 0)
    except _PastLimit as error:
        return Upload(has_code=True, refusal=f"{error}.", used=[entry.path for entry in entries.values()])
    unpacked.has_code = bool(unpacked.files or unpacked.notes)
    if not unpacked.files:
        if unpacked.notes:
            unpacked.refusal, unpacked.notes = " ".join(unpacked.notes), []
        elif walk.samples:
            unpacked.files = walk.samples  # The loader tells from these what was handed in instead.
        else:
            others = ", ".join([name for name, fate in fates.items() if fate == "not code"][:3])
            unpacked.refusal = f"No .py or .ipynb file was handed in{f', only {others}' if others else ''}."
        fates = {name: fate if fate == "clutter" else "" for name, fate in fates.items()}
    else:
        walk.add_data()
    unpacked.used = [entries[name].path for name, fate in fates.items() if not fate]
    unpacked.ignored = _summarise({entries[name].path: fate for name, fate in fates.items() if fate})
    return unpacked


class _Walk:
    def __init__(self) -> None:
        self.unpacked = Upload()
        self.samples: Files = {}
        self.data: Files = {}  # and checkpoints, which count only where there is no other work
        self.too_large: list[str] = []
        self.code_bytes = self.archives = self.inner_bytes = self.peeks = self.data_bytes = 0

    def take(self, entries: dict[str, Entry], prefix: str, depth: int) -> dict[str, str]:
        """Keep the code among `entries`. Gives, for each, why it was not used, or nothing if it was."""
        foreign = _foreign_folders(entries)
        fates, data = {}, []
        for name, entry in entries.items():
            fates[name] = ""
            try:
                clutter = set(filter(is_clutter, name.split("/")))
                if name.startswith(foreign) or clutter:
                    fates[name] = "clutter"
                    data += [name] if clutter == {CHECKPOINTS} and CODE.search(name) else []
                elif CODE.search(name):
                    self._keep(prefix + name, entry)
                elif ARCHIVE.search(name):
                    self._open(prefix + name, entry, depth + 1)
                elif _OTHER_ARCHIVE.search(name):
                    raise Refused("is a kind of archive that cannot be opened, unlike .zip and .tar.gz")
                elif self._is_misnamed_code(prefix + name, entry):
                    self._keep(prefix + name, entry)
                else:
                    fates[name] = "not code"
                    data += [] if DOCUMENT.search(name) else [name]
            except Refused as error:
                fates[name] = str(error)
                if len(self.unpacked.notes) < 5:
                    self.unpacked.notes.append(f"{prefix}{name} was not read: it {error}.")
        for name in sorted(data, key=lambda name: entries[name].size):
            self._keep_data(prefix + name, entries[name])
        return fates

    def add_data(self) -> None:
        """Only what the code might open: it names the file's ending or its folder."""
        code = list(self.unpacked.files.values())
        mentions = cache(lambda *words: any(word.encode() in text for word in words for text in code))
        for name in self.too_large[:MAX_PEEKS]:
            if mentions(PurePosixPath(name).name):
                limit = f"{MAX_DATA_BYTES // MEGABYTE} MB or {MAX_DATA_FILES} files of data"
                self.unpacked.notes.append(f"{name} was not read: it is past the limit of {limit}.")
                break
        for name, content in self.data.items():
            path = PurePosixPath(name)
            folders = [
                f"{start}{folder}{end}"
                for folder in path.parts[-2:-1]
                for start in "\"'/"
                for end in "\"'/\\"
            ]
            if (
                path.suffix == RECEIPT_SUFFIX
                or CHECKPOINTS in name
                or mentions(path.suffix or path.name)
                or mentions(*folders)
            ):
                self.unpacked.files[name] = content

    def _keep_data(self, name: str, entry: Entry) -> None:
        if self.data_bytes + entry.size > MAX_DATA_BYTES or len(self.data) >= MAX_DATA_FILES:
            self.too_large.append(name)
            return
        with contextlib.suppress(Refused):
            self.data[name] = entry.read(MAX_DATA_BYTES - self.data_bytes)
            self.data_bytes += len(self.data[name])

    def _keep(self, name: str, entry: Entry) -> None:
        self.code_bytes += entry.size
        if len(self.unpacked.files) >= MAX_CODE_FILES:
            raise _PastLimit(f"There are more than the limit of {MAX_CODE_FILES} .py and .ipynb files")
        if entry.size > MAX_FILE_BYTES:
            raise _PastLimit(f"{name} is larger than the limit of {MAX_FILE_BYTES // MEGABYTE} MB")
        if self.code_bytes > MAX_CODE_BYTES:
            raise _PastLimit(
                f"The code and notebooks are larger than the limit of {MAX_CODE_BYTES // MEGABYTE} MB"
            )
        self.unpacked.files[name] = entry.read(MAX_FILE_BYTES)

    def _open(self, name: str, entry: Entry, depth: int) -> None:
        self.archives += 1
        if depth > MAX_NESTING:
            raise Refused(f"is nested deeper than the limit of {MAX_NESTING} archives")
        if self.archives > MAX_ARCHIVES:
            raise Refused(f"is past the limit of {MAX_ARCHIVES} archives")
        self._spend(0 if entry.on_disk and name.lower().endswith(".zip") else entry.size)
        with opened(entry) as inner:
            if not name.lower().endswith(".zip"):
                self._spend(max(sum(found.size for found in inner) - entry.size, 0))
            self.take({found.path: found for found in inner}, name + "/", depth)

    def _spend(self, size: int) -> None:
        self.inner_bytes += size
        if self.inner_bytes > MAX_INNER_BYTES:
            raise Refused(f"is past the limit of {MAX_INNER_BYTES // MEGABYTE} MB of archives in all")

    def _is_misnamed_code(self, name: str, entry: Entry) -> bool:
        """Whether a file such as ps1.txt holds definitions. The start of a few others is kept as a sample."""
        if self.peeks >= MAX_PEEKS or entry.size > MAX_PEEK_BYTES or entry.open is None:
            return False
        is_text = MAYBE_CODE.search(name)
        if not is_text and (self.unpacked.files or len(self.samples) >= 3):
            return False
        self.peeks += 1
        content = entry.read(MAX_PEEK_BYTES)
        if len(self.samples) < 3:
            self.samples[name] = content[:SAMPLE_BYTES]
        return bool(is_text and _DEFINITION.search(content))


def _foreign_folders(entries: dict[str, Entry]) -> tuple[str, ...]:
    """Python environments, and the copy of this package that comes with a hand-out."""
    folders = set()
    for name in entries:
        parts = name.split("/")
        folders |= {"/".join(parts[:at]) for at, part in enumerate(parts) if at and part in ENVIRONMENT_MARKS}
        if f"/{name}".endswith(f"/{MARK_OF_A_COPY}"):
            folders.add(name.removesuffix(MARK_OF_A_COPY) + "grader")
    return tuple(folder + "/" for folder in folders)


def _summarise(ignored: dict[str, str]) -> dict[str, str]:
    """A crowd of files under one folder becomes one line."""
    if len(ignored) <= 20:
        return ignored
    shortest = min(path.count("/") for path in ignored)
    crowds = defaultdict(list)
    for path in ignored:
        crowds["/".join(path.split("/")[: shortest + 1]) if path.count("/") > shortest else path].append(path)
    if len(crowds) > 20 and shortest:
        crowds.clear()
        for path in ignored:
            crowds["/".join(path.split("/")[:shortest])].append(path)
    return {
        paths[0] if len(paths) == 1 else folder + "/": (
            ignored[paths[0]] if len(paths) == 1 else f"{len(paths):,} files that are not the student's code"
        )
        for folder, paths in crowds.items()
    }
