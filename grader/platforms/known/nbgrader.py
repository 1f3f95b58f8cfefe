"""Reads nbgrader's submitted/STUDENT/ASSIGNMENT/ tree, and its exchange's STUDENT+ASSIGNMENT+TIME folders."""

import re
from collections.abc import Collection
from datetime import timezone, tzinfo
from zoneinfo import ZoneInfo

from grader.core.limits import MEGABYTE
from grader.core.parsing import parse_time
from grader.core.text import as_text
from grader.engine.archives import Entry, Refused
from grader.errors import UsageError
from grader.platforms.base import NOT_WORK, Claim, Listing, Platform, Sender
from grader.platforms.table import label

TIMESTAMP = "timestamp.txt"
_EXCHANGED = re.compile(
    r"(?P<student>[^+]+)\+(?P<assignment>[^+]+)\+(?P<time>\d{4}-\d\d-\d\d.*?)(\+[\w=-]{12})?"
)
_NAMED_ZONE = re.compile(r"(?P<time>.*\d) +(?P<zone>[A-Za-z][\w/+-]*)")


class Nbgrader(Platform):
    title = "nbgrader"
    source = "nbgrader's folders"
    download_rank = -1
    unmistakable = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        return _claims_of_exchange(listing) or _claims_of_tree(listing)


def _claims_of_tree(listing: Listing) -> dict[str, Claim]:
    """Claim each student's folder in a submitted/ tree, if any of them holds a timestamp."""
    stamped, folders = _assignment_folders(listing)
    if not stamped or any(map(_EXCHANGED.fullmatch, stamped)):
        return {}
    within = f"{_our_folder(stamped, folders, listing.assignment)}/"
    claims = {}
    for student, inside in listing.under.items():
        if any(path.startswith(within) for path in inside):
            time = _time_in(inside.get(within + TIMESTAMP))
            claims[student] = Claim((Sender(student),), "", label=time or "", submitted=time, within=within)
        else:
            claims[student] = NOT_WORK
    return claims


def _assignment_folders(listing: Listing) -> tuple[set[str], set[str]]:
    """Return the names of the students' subfolders that hold a timestamp, and the names of all of them."""
    stamped, folders = set(), set()
    for inside in listing.under.values():
        for path in inside:
            folder, slash, rest = path.partition("/")
            if slash:
                folders.add(folder)
            if rest == TIMESTAMP:
                stamped.add(folder)
    return stamped, folders


def _claims_of_exchange(listing: Listing) -> dict[str, Claim]:
    """Claim the exchange's folders that are for this assignment."""
    folders = [name for name, entry in listing.top.items() if entry is None]
    names = list(filter(None, map(_EXCHANGED.fullmatch, folders)))
    if not names:
        return {}
    assignments = {name["assignment"] for name in names}
    ours = _our_folder(assignments, assignments, listing.assignment)
    claims = {}
    for name in names:
        if name["assignment"] == ours:
            # The exchange wrote the name, but the student could change timestamp.txt. A zip may lose the colons.
            time = _time(re.sub(r"(?<= \d\d)_(\d\d)_", r":\1:", name["time"]), name[0])
            claims[name[0]] = Claim((Sender(name["student"]),), "", label=time, submitted=time)
        else:
            claims[name[0]] = NOT_WORK
    return claims


def _our_folder(stamped: Collection[str], folders: Collection[str], assignment: str) -> str:
    """Return nbgrader's name for this assignment, which may have been imported under another."""
    if assignment in folders:
        return assignment
    for name in sorted(folders):
        if label(name) == label(assignment):
            return name
    if len(stamped) > 1:
        raise UsageError(
            f"These nbgrader folders hold {', '.join(sorted(stamped)[:8])}, and no {assignment}. "
            "Give the assignment the name that it has there, or copy only its folders."
        )
    return next(iter(stamped))


def _time_in(stamp: Entry | None) -> str | None:
    """Return the time in a timestamp file as ISO text, or None with no file. Raise UsageError if unreadable."""
    if stamp is None:
        return None
    try:
        text = as_text(stamp.read(MEGABYTE))
    except Refused as cause:
        raise UsageError(f"{stamp.path} {cause}.") from None
    return _time(text[:200], stamp.path)


def _time(text: str, where: str) -> str:
    """Read one of nbgrader's times. One that names no zone is in UTC."""
    bare, zone = _split_zone(text)
    try:
        time = parse_time(bare)
    except ValueError as cause:
        raise UsageError(f"{where}: {cause}.") from None
    return time.replace(tzinfo=time.tzinfo or zone).isoformat()


def _split_zone(text: str) -> tuple[str, tzinfo]:
    """Separate a time from a zone's name such as Europe/Paris, which `parse_time` does not read."""
    named = _NAMED_ZONE.fullmatch(text.strip())
    if not named:
        return text, timezone.utc
    try:
        return named["time"], ZoneInfo(named["zone"])
    except (KeyError, ValueError, OSError):
        return text, timezone.utc


PLATFORM = Nbgrader()
