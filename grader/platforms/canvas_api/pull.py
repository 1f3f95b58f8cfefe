"""`grader pull`: the class and every attempt, into a folder that `grader grade` takes as a download."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.files import whole
from grader.core.terminal import count, one_line, who
from grader.engine.archives import file_entry, is_clutter
from grader.platforms.canvas_api.connection import CanvasError, Connection, Json, Refusal
from grader.platforms.canvas_api.course import CanvasClass, fetch_class, iso
from grader.platforms.known.canvas_pull import (
    FORMAT,
    MANIFEST,
    UNFETCHED,
    PulledAttempt,
    PullManifest,
    read_manifest,
)

MAX_OUTAGES = 3  # files that fail after every try, at which the fault is taken to be more than theirs


def pull(canvas: Connection, out: Path, progress: Callable[[int, int], None]) -> tuple[list[str], bool]:
    """Gives the lines to print, and whether every file came. A file that is there already is not fetched again."""
    _require_ours(out, canvas.address)
    found = fetch_class(canvas, "submission_history")
    due = iso(found.assignment.get("due_at"))
    manifest = PullManifest(
        format=FORMAT, address=canvas.address, finished=False, due=due, people=found.people, attempts={}
    )
    _write(out / MANIFEST, json.dumps(manifest))
    fetcher, notes = _Fetcher(canvas), _notes(found)
    for done, person in enumerate(found.people):
        progress(done, len(found.people))
        latest = found.submissions[person["id"]]
        versions = (*(latest.get("submission_history") or []), latest)
        for number, version in {v.get("attempt") or 1: v for v in versions if v.get("submitted_at")}.items():
            folder, time = f"{int(person['id'])}-{int(number)}", iso(version["submitted_at"]) or ""
            late = time > person["due"] if person["due"] else None
            manifest["attempts"][folder] = PulledAttempt(
                user=person["id"], number=number, submitted=time, late=late
            )
            for failure in fetcher.fetch(version, out / folder):
                notes["Not fetched"].append(f"{failure} of {who(person['id'], person['name'])}")
    manifest["finished"] = True
    _write(out / MANIFEST, json.dumps(manifest, indent=1))
    groups = f" in {count(len(found.groups), 'group')}" if found.groups else ""
    lines = [
        f"{found.assignment['name']}: {count(len(found.people), 'student')}{groups},"
        f" {count(len(manifest['attempts']), 'attempt')}, {count(fetcher.fetched, 'new file')}.",
        *(f"{note}: {', '.join(named)}" for note, named in notes.items()),
    ]
    return list(map(one_line, lines)), "Not fetched" not in notes


class _Fetcher:
    def __init__(self, canvas: Connection) -> None:
        self._canvas, self.fetched, self._outages = canvas, 0, 0
        self._held: dict[int, Path] = {}  # by attachment id, since each member of a group has the same ones

    def fetch(self, attempt: Json, folder: Path) -> list[str]:
        """Gives the files that did not come, each with why."""
        if not (attachments := attempt.get("attachments")):
            _write(folder / "text.html", attempt.get("body") or attempt.get("url") or "")
            return []
        failures, taken = [], set()
        for attachment in sorted(attachments, key=lambda attachment: attachment["id"]):
            name = _safe(attachment.get("display_name") or attachment["filename"])
            path = folder / (f"again-{int(attachment['id'])}" if name.casefold() in taken else "") / name
            taken.add(name.casefold())
            marker = path.with_name(name + UNFETCHED)
            try:
                self._get(attachment, path)
                marker.unlink(missing_ok=True)
            except (Refusal, CanvasError) as error:
                self._outages += isinstance(error, CanvasError)
                if self._outages == MAX_OUTAGES:
                    raise
                _write(marker, "")
                failures.append(f"{name} ({error})")
        return failures

    def _get(self, attachment: Json, path: Path) -> None:
        if not path.is_file() or path.stat().st_size != attachment["size"]:
            if held := self._held.get(attachment["id"]):
                with whole(path, ".partial") as partial:
                    shutil.copyfile(held, partial)
            elif attachment.get("url"):
                self._canvas.download(attachment["url"], attachment["size"], path)
                self.fetched += 1
            else:
                raise Refusal("locked or deleted")
        self._held[attachment["id"]] = path


def _notes(found: CanvasClass) -> dict[str, list[str]]:
    notes, due = defaultdict(list), iso(found.assignment.get("due_at"))
    for person in found.people:
        name = who(person["id"], person["name"])
        if due and person["due"] and person["due"] != due:
            later = person["due"] > due
            notes[
                "Due later" if later else "Due earlier, which counts only if assignment.yaml is as early"
            ].append(name)
        if found.submissions[person["id"]].get("excused"):
            notes["Excused on Canvas (say so in `grader adjust` too)"].append(name)
    for person in found.unassigned:
        notes["Left out, since it is not assigned to them"].append(who(person["id"], person["name"]))
    return notes


def _require_ours(out: Path, address: str) -> None:
    if (out / MANIFEST).is_file():
        if (earlier := read_manifest(file_entry(out / MANIFEST))["address"]) != address:
            raise UsageError(one_line(f"{out} was pulled from {earlier}. Give --out another folder."))
    elif out.is_file() or (out.exists() and not all(is_clutter(path.name) for path in out.iterdir())):
        raise UsageError(f"{out} holds other files. Give --out a new folder, apart from the graded one.")


def _safe(name: str) -> str:
    """A student's name for a file, as one that is ordinary on any system. Its end is kept, since that tells its type."""
    name = re.sub(r'[/\\:*?"<>|]|^\.|\.$', "_", one_line(name)).encode()[-150:].decode(errors="ignore")
    return re.sub(r"(?i)^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)|\.|~\$|$)", "_", name)


def _write(path: Path, text: str) -> None:
    with whole(path, ".partial") as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
