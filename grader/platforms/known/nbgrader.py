"""nbgrader's submitted/STUDENT/ASSIGNMENT/ tree, and its exchange's STUDENT+ASSIGNMENT+TIME folders."""

import re
from collections.abc import Collection
from datetime import timezone
from zoneinfo import ZoneInfo

from grader.core.errors import UsageError
from grader.core.parsing import parse_time
from grader.engine.archives import Entry, Refused
from grader.platforms.base import Platform
from grader.platforms.naming import Claim, Listing, Sender

TIMESTAMP = "timestamp.txt"
_STAMPED = re.compile(rf"([^/]+)/{TIMESTAMP}")
_EXCHANGED = re.compile(
    r"(?P<student>[^+]+)\+(?P<assignment>[^+]+)\+(?P<time>\d{4}-\d\d-\d\d.*?)(\+[\w=-]{12})?"
)
_NAMED_ZONE = re.compile(r"(.*\d) +([A-Za-z][\w/+-]*)")


class Nbgrader(Platform):
    title = "nbgrader"
    source = "nbgrader's folders"
    download_rank = -1
    unmistakable = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        return _exchange(listing) or _tree(listing)


def _tree(listing: Listing) -> dict[str, Claim]:
    stamped = {
        found[1] for inside in listing.under.values() for found in map(_STAMPED.fullmatch, inside) if found
    }
    if not stamped or any(map(_EXCHANGED.fullmatch, stamped)):
        return {}
    folders = {path.partition("/")[0] for inside in listing.under.values() for path in inside if "/" in path}
    within, claims = f"{_ours(stamped, folders, listing.assignment)}/", {}
    for student, inside in listing.under.items():
        if not any(path.startswith(within) for path in inside):
            claims[student] = Claim((), None)
            continue
        stamp = inside.get(within + TIMESTAMP)
        time = _time(_text(stamp), stamp.path) if stamp else None
        claims[student] = Claim((Sender(student),), "", label=time or "", submitted=time, within=within)
    return claims


def _exchange(listing: Listing) -> dict[str, Claim]:
    named = {
        name: found
        for name in listing.under
        if not listing.top[name] and (found := _EXCHANGED.fullmatch(name))
    }
    if not named:
        return {}
    assignments = {found["assignment"] for found in named.values()}
    ours, claims = _ours(assignments, assignments, listing.assignment), {}
    for name, found in named.items():
        if found["assignment"] == ours:  # the name is the exchange's word, and timestamp.txt the student's
            time = _time(
                re.sub(r"(?<= \d\d)_(\d\d)_", r":\1:", found["time"]), name
            )  # a zip may lose the colons
            claims[name] = Claim((Sender(found["student"]),), "", label=time, submitted=time)
        else:
            claims[name] = Claim((), None)
    return claims


def _ours(stamped: Collection[str], folders: Collection[str], assignment: str) -> str:
    """An assignment may have been imported under another name."""
    same = [
        name
        for name in sorted(folders)
        if re.sub(r"[\W_]", "", name).lower() == re.sub(r"[\W_]", "", assignment).lower()
    ]
    if not same and len(stamped) > 1:
        raise UsageError(
            f"These nbgrader folders hold {', '.join(sorted(stamped)[:8])}, and no {assignment}. "
            "Give the assignment the name that it has there, or copy only its folders."
        )
    return assignment if assignment in same else next(iter(same or stamped))


def _text(stamp: Entry) -> str:
    try:
        return stamp.read(1 << 20).decode("utf-8-sig", errors="replace")[:200]
    except Refused as cause:
        raise UsageError(f"{stamp.path} {cause}.") from None


def _time(text: str, where: str) -> str:
    """With no zone it is in UTC, as it is for nbgrader."""
    named = _NAMED_ZONE.fullmatch(text.strip())
    try:
        zone = ZoneInfo(named[2]) if named else None
    except (KeyError, ValueError, OSError):
        zone = None
    try:
        time = parse_time(named[1] if named and zone else text)
    except ValueError as cause:
        raise UsageError(f"{where}: {cause}.") from None
    return (time if time.tzinfo else time.replace(tzinfo=zone or timezone.utc)).isoformat()


PLATFORM = Nbgrader()
