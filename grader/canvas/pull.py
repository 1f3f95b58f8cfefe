"""Runs `grader pull`: fetches the class and every attempt into a folder that `grader grade` reads."""

import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

from grader.canvas.connection import CanvasError, Connection, Refusal
from grader.canvas.course import Attachment, Attempt, CanvasClass, Submission, fetch_class, iso
from grader.core.files import atomic_write, is_clutter
from grader.core.terminal import Progress, count, one_line, who
from grader.engine.archives import file_entry
from grader.errors import UsageError
from grader.platforms.known.canvas_pull import (
    FORMAT,
    MANIFEST,
    UNFETCHED,
    PulledAttempt,
    PullManifest,
    read_manifest,
)
from grader.platforms.matching import Person

MAX_OUTAGES = 3  # After this many files have failed on every try, Canvas itself is taken to be down.
MAX_NAME_BYTES = 150
_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)|\.|~\$|$", re.IGNORECASE)


def pull(canvas: Connection, out: Path, progress: Progress) -> tuple[list[str], bool]:
    """Fetch the files that `out` lacks. Return the lines to print, and whether every file came."""
    _require_own_folder(out, canvas.address)
    found = fetch_class(canvas, "submission_history")
    manifest = PullManifest(
        format=FORMAT,
        address=canvas.address,
        finished=False,
        due=iso(found.assignment.get("due_at")),
        people=found.people,
        excused=found.excused,
        attempts={},
    )
    _write(out / MANIFEST, json.dumps(manifest))
    fetcher, failures = _Fetcher(canvas), []
    for done, person in enumerate(found.people):
        progress(done, len(found.people))
        for number, attempt in _attempts(found.submissions[person["id"]]).items():
            folder = f"{int(person['id'])}-{int(number)}"
            manifest["attempts"][folder] = _pulled_attempt(person, number, attempt)
            for failure in fetcher.fetch(attempt, out / folder):
                failures.append(f"{failure} of {who(person['id'], person['name'])}")
    manifest["finished"] = True
    _write(out / MANIFEST, json.dumps(manifest, indent=1))

    groups = f" in {count(len(found.groups), 'group')}" if found.groups else ""
    notes = _notes(found) | {"Not fetched": failures}
    lines = [
        f"{found.assignment['name']}: {count(len(found.people), 'student')}{groups},"
        f" {count(len(manifest['attempts']), 'attempt')}, {count(fetcher.fetched, 'new file')}.",
        *(f"{note}: {', '.join(names)}" for note, names in notes.items() if names),
    ]
    return list(map(one_line, lines)), not failures


def _attempts(submission: Submission) -> dict[int, Attempt]:
    """Return each attempt by its number. The history repeats an attempt for each time that it was graded."""
    versions = [*(submission.get("submission_history") or []), submission]
    return {version.get("attempt") or 1: version for version in versions if version.get("submitted_at")}


def _pulled_attempt(person: Person, number: int, attempt: Attempt) -> PulledAttempt:
    """Describe an attempt for the manifest, with whether Canvas calls it late."""
    time = iso(attempt["submitted_at"]) or ""
    late = time > person["due"] if person["due"] else None
    declared = person.get("set_lateness")
    if declared and declared["submitted"] == time:
        late = True
    return PulledAttempt(user=person["id"], number=number, submitted=time, late=late)


class _Fetcher:
    """Downloads attachments, each once, though every member of a group has the same ones."""

    def __init__(self, canvas: Connection) -> None:
        self.fetched = 0
        self._canvas = canvas
        self._outages = 0
        self._paths: dict[int, Path] = {}  # by attachment id

    def fetch(self, attempt: Attempt, folder: Path) -> list[str]:
        """Put one attempt's files into a folder. Return those that did not come, each with the cause."""
        attachments = attempt.get("attachments")
        if not attachments:
            _write(folder / "text.html", attempt.get("body") or attempt.get("url") or "")
            return []
        failures, taken = [], set()
        for attachment in sorted(attachments, key=lambda attachment: attachment["id"]):
            name = _safe_name(attachment.get("display_name") or attachment["filename"])
            path = folder / name
            if name.casefold() in taken:
                path = folder / f"again-{int(attachment['id'])}" / name
            taken.add(name.casefold())
            if cause := self._try(attachment, path):
                failures.append(f"{name} ({cause})")
        return failures

    def _try(self, attachment: Attachment, path: Path) -> str | None:
        """Fetch one file unless it is there already, and return None, or else why it did not come.

        A failure leaves a marker in the file's place. After MAX_OUTAGES outages, the error is raised.
        """
        marker = path.with_name(path.name + UNFETCHED)
        try:
            if not path.is_file() or path.stat().st_size != attachment["size"]:
                self._get(attachment, path)
        except (Refusal, CanvasError) as error:
            if isinstance(error, CanvasError):
                self._outages += 1
            if self._outages == MAX_OUTAGES:
                raise
            _write(marker, "")
            return str(error)
        self._paths[attachment["id"]] = path
        marker.unlink(missing_ok=True)
        return None

    def _get(self, attachment: Attachment, path: Path) -> None:
        """Download an attachment, or copy it from the partner for whom it was downloaded."""
        if attachment["id"] in self._paths:
            with atomic_write(path, ".partial") as partial:
                shutil.copyfile(self._paths[attachment["id"]], partial)
        elif attachment.get("url"):
            self._canvas.download(attachment["url"], attachment["size"], path)
            self.fetched += 1
        else:
            raise Refusal("locked or deleted")


def _notes(found: CanvasClass) -> dict[str, list[str]]:
    """Return, under a heading each, the students whom Canvas treats differently from the class."""
    notes, class_due = defaultdict(list), iso(found.assignment.get("due_at"))
    for person in found.people:
        name, due = who(person["id"], person["name"]), person["due"]
        if class_due and due and due > class_due:
            notes["Due later"].append(name)
        elif class_due and person.get("has_section_due"):
            notes["Due earlier"].append(name)
        if "set_lateness" in person:
            notes["Lateness set by a teacher"].append(name)
        if found.submissions[person["id"]].get("excused"):
            notes["Excused"].append(name)
    for person in found.unassigned:
        notes["Left out, since it is not assigned to them"].append(who(person["id"], person["name"]))
    return notes


def _require_own_folder(out: Path, address: str) -> None:
    """Refuse a folder that holds anything but an earlier pull of this assignment."""
    if (out / MANIFEST).is_file():
        earlier = read_manifest(file_entry(out / MANIFEST))["address"]
        if earlier != address:
            raise UsageError(one_line(f"{out} was pulled from {earlier}. Give --out another folder."))
    elif out.is_file() or (out.exists() and not all(is_clutter(path.name) for path in out.iterdir())):
        raise UsageError(f"{out} holds other files. Give --out a new folder, apart from the graded one.")


def _safe_name(name: str) -> str:
    """Make a student's file name safe on any system. A long one keeps its end, which tells its type."""
    name = re.sub(r'[/\\:*?"<>|]|^\.|\.$', "_", one_line(name))
    name = name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
    return f"_{name}" if _RESERVED_NAME.match(name) else name


def _write(path: Path, text: str) -> None:
    """Write a text file, so that it appears only once it is whole."""
    with atomic_write(path, ".partial") as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
