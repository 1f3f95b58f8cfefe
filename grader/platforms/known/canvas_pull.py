"""Reads the folder that `grader pull` writes: a folder for each attempt, and a manifest of the class and the times."""

import json
import re
from typing import NoReturn, TypedDict, cast

from grader.engine.archives import Entry, Refused
from grader.engine.paper_files import PAPER
from grader.engine.unpack import DOCUMENT
from grader.errors import UsageError
from grader.platforms.base import NOT_WORK, Claim, Enrolment, Listing, Platform, Sender
from grader.platforms.known.canvas import PLATFORM as CANVAS
from grader.platforms.matching import Person
from grader.platforms.table import MAX_TABLE_BYTES

MANIFEST = "canvas-pull.json"
FORMAT = 1
UNFETCHED = ".unfetched"  # ends the name of an empty file, which stands for one that Canvas did not give


class PulledAttempt(TypedDict):
    user: str
    number: int
    submitted: str
    late: bool | None


class PullManifest(TypedDict):
    format: int
    address: str
    finished: bool
    due: str | None
    people: list[Person]
    excused: list[str]  # user ids
    attempts: dict[str, PulledAttempt]  # by folder


def read_manifest(entry: Entry) -> PullManifest:
    """Return a pull's manifest. Raise UsageError if it is damaged, or was written by a newer grader."""
    try:
        manifest = json.loads(entry.read(MAX_TABLE_BYTES))
        if manifest["format"] > FORMAT:
            raise UsageError(f"{MANIFEST} has format {manifest['format']}. Upgrade the grader.")
        manifest.setdefault("excused", [])  # The first version of this format had none.
        return cast(PullManifest, {key: manifest[key] for key in PullManifest.__annotations__})
    except (Refused, ValueError, KeyError, TypeError):
        raise UsageError(f"{MANIFEST} is damaged. Run `grader pull` into a new folder.") from None


class CanvasPull(Platform):
    title = "grader pull"
    source = "Canvas"
    ids_from = CANVAS.name
    download_rank = -1
    unmistakable = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        entry = listing.top.get(MANIFEST)
        if not entry:
            return {}
        manifest = read_manifest(entry)
        if not manifest["finished"]:
            raise UsageError("The last `grader pull` into that folder was cut off. Run it again.")
        if gone := manifest["attempts"].keys() - listing.top.keys():
            raise UsageError(f"The pulled folder {min(gone)} is gone. Run `grader pull` again.")
        names = {person["id"]: person["name"] for person in manifest["people"]}
        # An earlier pull may have left the attempts of those who have since left the course.
        claims = {
            name: NOT_WORK for name in listing.top if name == MANIFEST or re.fullmatch(r"\d+-\d+", name)
        }
        for folder, attempt in manifest["attempts"].items():
            claims[folder] = Claim(
                senders=(Sender(attempt["user"], names[attempt["user"]]),),
                file="",
                label=str(attempt["number"]),
                submitted=attempt["submitted"],
                late=attempt["late"],
                sequence=attempt["number"],
            )
        return claims

    def enrolment(self, listing: Listing) -> Enrolment | None:
        entry = listing.top.get(MANIFEST)
        if not entry:
            return None
        manifest = read_manifest(entry)
        return Enrolment(manifest["people"], manifest["due"], manifest["address"], manifest["excused"])

    def restore_names(self, entries: dict[str, Entry], assignment: str) -> None:
        """Undo Canvas's renaming, and make an attempt unreadable if any of its code could not be fetched."""
        lost = [name.removesuffix(UNFETCHED) for name in entries if name.endswith(UNFETCHED)]
        # Grading the other files alone could take marks for work that was done, so none of them may be read.
        lacks_code = not all(DOCUMENT.search(name) or PAPER.search(name) for name in lost)
        for name in list(entries):
            if lacks_code or (name.endswith(UNFETCHED) and PAPER.search(name.removesuffix(UNFETCHED))):
                entries[name.removesuffix(UNFETCHED)] = entries.pop(name)._replace(open=_refuse)
        CANVAS.restore_names(entries, assignment)


def _refuse() -> NoReturn:
    raise Refused("is part of an attempt that could not be fetched whole from Canvas")


PLATFORM = CanvasPull()
