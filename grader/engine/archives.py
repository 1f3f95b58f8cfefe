"""Lists a folder, a zip file and a tar file alike. Nothing is unpacked to disk, and no link is followed."""

import gzip
import io
import os
import stat
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from grader.core.files import CHECKPOINTS, is_clutter
from grader.core.limits import MEGABYTE

MAX_ENTRIES = 100_000
MAX_INDEX_BYTES = 32 * MEGABYTE
MAX_ARCHIVE_BYTES = 200 * MEGABYTE  # of an archive that is held in memory: one inside another, or a tar file

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
_TOO_MANY = f"holds more than the limit of {MAX_ENTRIES:,} files"
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError, RuntimeError)


class Refused(Exception):
    """A file cannot be read. The message completes a sentence that starts with its name."""


class Entry(NamedTuple):
    """One file of a folder or an archive, which is read only on demand."""

    path: str  # relative, with no empty or dotted parts
    size: int
    open: Callable[[], IO[bytes]] | None  # None for a link, a device, or a folder that was passed over
    on_disk: bool = False

    def read(self, limit: int) -> bytes:
        """Return the content. Raise Refused if it is damaged, is no ordinary file, or is over `limit` bytes."""
        if self.open is None:
            raise Refused("is a link or a special file, not an ordinary one")
        if self.size > limit:
            raise Refused(f"is larger than the limit of {limit // MEGABYTE} MB")
        with damage_refused(), self.open() as stream:
            return _read_up_to(stream, limit)


@contextmanager
def damage_refused() -> Iterator[None]:
    """Turn the many errors of a damaged file into Refused."""
    try:
        yield
    except PermissionError:
        raise Refused("may not be read by this user") from None
    except _DAMAGE:
        raise Refused("is damaged or incomplete") from None


def list_folder(folder: Path, leave_out: Iterable[Path] = ()) -> Iterator[Entry]:
    """Yield the files below a folder. Clutter, a Python environment and a student's empty folder are one entry each."""
    unwanted = {str(path.resolve()) for path in leave_out}
    pending = [(str(folder.resolve()), "")]
    while pending:
        place, prefix = pending.pop()
        try:
            with os.scandir(place) as scan:
                children = sorted(scan, key=lambda child: child.name)
        except OSError:
            if not prefix:
                raise
            yield Entry(prefix + "(folder)", 0, partial(_open_file, place))  # reading it gives the cause
            continue
        if whole := _as_one_entry(prefix, children):
            yield whole
            continue
        for child in children:
            path = prefix + _text(child.name)
            if child.path in unwanted:
                continue
            if _is_searched(child, prefix):
                pending.append((child.path, path + "/"))
            elif child.is_file(follow_symlinks=False):
                yield Entry(path, child.stat().st_size, partial(_open_file, child.path), on_disk=True)
            else:
                yield Entry(path, 0, None)


def _is_searched(child: os.DirEntry[str], prefix: str) -> bool:
    """Return whether this is a folder that may hold work. Of all clutter, only a student's checkpoints may."""
    is_checkpoints = bool(prefix) and child.name == CHECKPOINTS
    return (is_checkpoints or not is_clutter(child.name)) and child.is_dir(follow_symlinks=False)


def _as_one_entry(prefix: str, children: list[os.DirEntry[str]]) -> Entry | None:
    """Return the one entry that stands for a Python environment, or for a student's folder that is empty."""
    depth = prefix.count("/")
    if depth > 1 and any(child.name in ENVIRONMENT_MARKS for child in children):
        return Entry(prefix + ".environment", 0, None)
    if depth == 1 and not children:
        return Entry(prefix + ".empty", 0, None)
    return None


def file_entry(path: Path) -> Entry:
    return Entry(_text(path.name), path.stat().st_size, partial(_open_file, str(path)), on_disk=True)


def list_zip(archive: zipfile.ZipFile) -> list[Entry]:
    """Return an entry for each file in the zip, with a path that cannot lead out of it. A link cannot be read."""
    entries = []
    for info in archive.infolist():
        if (path := _inside(info.filename)) and not info.filename.endswith(("/", "\\")):
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            entries.append(Entry(path, info.file_size, None if is_link else partial(_unzip, archive, info)))
    return entries


@contextmanager
def opened(entry: Entry) -> Iterator[list[Entry]]:
    """Open a student's zip or tar file, and yield its entries. Raise Refused if it is damaged or too large."""
    if not entry.path.lower().endswith(".zip"):
        yield _list_tar(entry.read(MAX_ARCHIVE_BYTES))
        return
    with damage_refused():
        stream = entry.open() if entry.open and entry.on_disk else io.BytesIO(entry.read(MAX_ARCHIVE_BYTES))
    with stream:
        with damage_refused():
            entries = list_zip(zipfile.ZipFile(_SmallReads(stream)))
        if len(entries) > MAX_ENTRIES:
            raise Refused(_TOO_MANY)
        yield entries


class _SmallReads:
    """zipfile reads an archive's index in one piece, so this refuses millions of entries before parsing."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def read(self, size: int = -1) -> bytes:
        if size > MAX_INDEX_BYTES:
            raise Refused(_TOO_MANY)
        return self._stream.read(size)


def _list_tar(data: bytes) -> list[Entry]:
    """Return the entries of a tar file, which may be gzipped. Raise Refused if it is damaged or too large."""
    with damage_refused():
        if data.startswith(b"\x1f\x8b"):
            data = _read_up_to(gzip.GzipFile(fileobj=io.BytesIO(data)), MAX_ARCHIVE_BYTES)
        archive = tarfile.TarFile(fileobj=io.BytesIO(data))
        entries = []
        for number, member in enumerate(archive):
            if number >= MAX_ENTRIES:
                raise Refused(_TOO_MANY)
            if (path := _inside(member.name)) and not member.isdir():
                opener: Any = partial(archive.extractfile, member) if member.isfile() else None
                entries.append(Entry(path, member.size, opener))
    return entries


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb")


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    """Open one file of a zip. Raise Refused if it is encrypted, or is compressed in an unusual way."""
    if info.flag_bits & 1:
        raise Refused("is encrypted with a password")
    # zipfile puts no bound on what the other methods expand to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused("is compressed by a method other than zip's usual one")
    return archive.open(info)


def _read_up_to(stream: IO[bytes] | gzip.GzipFile, limit: int) -> bytes:
    """Return all of a stream's bytes. Raise Refused as soon as there are more than `limit`."""
    content = io.BytesIO()
    while chunk := stream.read(MEGABYTE):
        content.write(chunk)
        if content.tell() > limit:
            raise Refused(f"unpacks to more than the limit of {limit // MEGABYTE} MB")
    return content.getvalue()


def _inside(name: str) -> str:
    """Return a path from an archive without the parts that would lead out of it."""
    return "/".join(_text(part) for part in name.replace("\\", "/").split("/") if part.strip("."))


def _text(name: str) -> str:
    """Return a file's name as valid Unicode, in the same form from every operating system."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())
