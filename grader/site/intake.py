"""Takes an upload, or says at once what is wrong with it. No student code runs here."""

import atexit
import io
import re
import threading
import zipfile
from functools import lru_cache
from pathlib import Path

from grader.core.hashing import sha256
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.core.terminal import one_line
from grader.engine.archives import Entry
from grader.engine.plan import Plan
from grader.engine.unpack import Upload as Unpacked
from grader.engine.unpack import unpack
from grader.engine.upload import Inspector, Refusal
from grader.errors import GraderError, UsageError
from grader.gradebook.record import checksums_of_work
from grader.site.tables import Site, uploads
from grader.site.tables.uploads import Upload
from grader.term.store import Opened

MAX_NAME = 120
MAX_FOUND = 20  # names on a receipt
MAX_GROWTH = 5  # how many times the limit on an upload its files may weigh, unpacked

_inspectors: dict[str, Inspector] = {}  # by public plan, for as long as the site runs
_inspectors_lock = threading.Lock()


def receive(site: Site, opened: Opened, student: str, files: Files, arrived: str, most_bytes: int) -> Upload:
    """Check an upload and store it. When this returns, it is on the disk. Several files become one zip."""
    files = {_plain_name(name): content for name, content in files.items()}
    if not files:
        raise UsageError("No file was chosen.")
    if not any(files.values()):
        raise UsageError(f"{next(iter(files))} is empty. Save your work, and choose the file again.")
    if len(files) == 1:
        filename, content = next(iter(files.items()))
    else:
        filename, content = (f"{opened.name}.zip", _zip(files))
    unpacked = unpack(entries_of(filename, content))
    if unpacked.refusal:
        raise UsageError(unpacked.refusal)
    if sum(map(len, unpacked.files.values())) > MAX_GROWTH * most_bytes:
        raise UsageError(
            f"Unpacked, {filename} is over the limit of {MAX_GROWTH * most_bytes / MEGABYTE:g} MB."
        )
    if refusal := _refusal(site, opened, unpacked):
        raise UsageError(one_line(" ".join([refusal.cause, *unpacked.notes])))
    found = [one_line(path.removeprefix(f"{filename}/"))[-MAX_NAME:] for path in unpacked.files]
    return uploads.store(site, student, opened.name, arrived, filename, content, found[:MAX_FOUND])


def entries_of(filename: str, content: bytes, folder: str = "") -> dict[str, Entry]:
    return {filename: Entry(folder + filename, len(content), lambda: io.BytesIO(content))}


@lru_cache(maxsize=1024)
def work_in(term: Path, filename: str, upload_sha256: str) -> tuple[str, ...]:
    """Return the checksums by which a gradebook will know the work in a stored upload."""
    with Site(term) as site:
        files = unpack(entries_of(filename, site.content(upload_sha256))).files
    return tuple(checksums_of_work({path: sha256(content) for path, content in files.items()}))


def _refusal(site: Site, opened: Opened, unpacked: Unpacked) -> Refusal | None:
    """Return why the upload cannot be graded. If the grader cannot tell, the upload is taken, and checked later."""
    try:
        with _inspectors_lock:
            if opened.public_plan not in _inspectors:
                _inspectors[opened.public_plan] = Inspector(Plan.loads(site.content(opened.public_plan)))
                atexit.register(_inspectors[opened.public_plan].close)
        return _inspectors[opened.public_plan].refusal(unpacked)
    except (GraderError, OSError):
        return None


def _plain_name(name: str) -> str:
    return one_line(re.split(r"[/\\]", name)[-1])[-MAX_NAME:].lstrip(". ") or "upload"


def _zip(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()
