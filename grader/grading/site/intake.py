"""Taking an upload, or saying at once what is wrong with it. No student code runs here."""

import io
import re
import zipfile

from grader.core.errors import UsageError
from grader.core.files import CODE, MAYBE_CODE
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.core.terminal import one_line
from grader.engine.archives import Entry
from grader.engine.unpack import Unpacked, unpack
from grader.gradebook.site import Site, uploads
from grader.gradebook.site.assignments import Opened
from grader.gradebook.site.uploads import Upload
from grader.sandbox.loader.cells import Unreadable, read_cells

MAX_NAME = 120
MAX_FOUND = 20  # names on a receipt
MAX_GROWTH = 5  # how many times the limit on an upload its files may weigh, unpacked


def receive(site: Site, opened: Opened, student: str, files: Files, arrived: str, most_bytes: int) -> Upload:
    """When this returns, the upload is on the disk. Several files are kept as one zip."""
    files = {_plain_name(name): content for name, content in files.items()}
    if not files:
        raise UsageError("No file was chosen.")
    if not any(files.values()):
        raise UsageError(f"{next(iter(files))} is empty. Save your work, and choose the file again.")
    filename, content = next(iter(files.items())) if len(files) == 1 else (f"{opened.name}.zip", _zip(files))
    unpacked = unpack(entries_of(filename, content))
    if unpacked.refusal:
        raise UsageError(unpacked.refusal)
    if sum(map(len, unpacked.files.values())) > MAX_GROWTH * most_bytes:
        raise UsageError(
            f"Unpacked, {filename} is over the limit of {MAX_GROWTH * most_bytes / MEGABYTE:g} MB."
        )
    _require_answers(opened, filename, unpacked)
    found = [one_line(path.removeprefix(f"{filename}/"))[-MAX_NAME:] for path in unpacked.files]
    return uploads.store(site, student, opened.name, arrived, filename, content, found[:MAX_FOUND])


def entries_of(filename: str, content: bytes, folder: str = "") -> dict[str, Entry]:
    return {filename: Entry(folder + filename, len(content), lambda: io.BytesIO(content))}


def _require_answers(opened: Opened, filename: str, unpacked: Unpacked) -> None:
    names = "|".join(map(re.escape, opened.answers))
    defines = re.compile(rf"\b(def|class|as|import)\s+({names})\b|\b({names})\s*[=:,]")
    faults, is_read = [], False
    for path, content in unpacked.files.items():
        if CODE.search(path) or MAYBE_CODE.search(path) or not unpacked.has_code:
            try:
                if any(defines.search(cell.text) for cell in read_cells(content)) or not names:
                    return
                is_read = True
            except Unreadable as cause:
                faults.append(f"{one_line(path)} {cause}.")
    if not is_read or not unpacked.has_code:
        wanted = "Hand in your notebook (.ipynb), your script (.py) or the zip that `grader submit` makes."
        raise UsageError(f"{' '.join(faults[:2]) or f'{filename} holds no code.'} {wanted}")
    raise UsageError(
        f"No answer to {opened.name}, such as {opened.answers[0]}, is in {filename}. Is it the right file?"
        + "".join(f" {fault}" for fault in faults[:1])
    )


def _plain_name(name: str) -> str:
    return one_line(re.split(r"[/\\]", name)[-1])[-MAX_NAME:].lstrip(". ") or "upload"


def _zip(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in sorted(files.items()):
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()
