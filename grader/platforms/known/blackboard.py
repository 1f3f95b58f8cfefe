"""Reads Blackboard's Assignment File Download and Grade Center, as the Original course view gives them."""

import os
import re
from collections.abc import Container
from datetime import datetime

from grader.core.limits import MEGABYTE
from grader.core.text import as_text
from grader.engine.archives import Entry, Refused
from grader.platforms.base import Claim, GradebookPlatform, Listing, Sender
from grader.platforms.exports.sheets import (
    POINTS,
    Sheet,
    Wanted,
    choose,
    columns_like,
    last_number,
    stated_points,
)
from grader.platforms.table import Table

# The prefix is the assignment's title and the username. A name that ends right after the time is a receipt's.
_NAME = re.compile(r"(?P<prefix>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))")
_RECEIPT_SENDER = re.compile(r"[^:\n]+: *(?P<name>.*) \((?P<username>.+)\)\s*\n")
_RECEIPT_FILE = re.compile(r"^\t.+?: (?P<original>.+?)\r?\n\t.+?: (?P<stored>.+?)\r?$", re.MULTILINE)
_COLUMN_ID = r"\|\s*\d+\s*$"
_MAXIMUM = rf"\[[^\[\]\d:]*:[^\[\]\d]*{POINTS}[^\[\]]*\]\s*{_COLUMN_ID}"


class Blackboard(GradebookPlatform):
    download_rank = 2
    where_from = "Grade Center > Work Offline > Download"
    table_rank = 4
    quotes_all = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        names = {path: name for path in listing.top if (name := _NAME.fullmatch(path))}
        senders, original_names = _read_receipts(names, listing)
        title = _title([name["prefix"] for name in names.values()], senders)
        claims = {}
        for path, name in names.items():
            try:
                time = datetime.strptime(name["time"], "%Y-%m-%d-%H-%M-%S").isoformat()
            except ValueError:
                continue
            sender = senders.get(name["prefix"]) or _guess_sender(name["prefix"], title, listing.known_ids)
            file = name["file"] and (original_names.get(path) or name["file"])
            claims[path] = Claim((sender,), file, label=time, submitted=time)
        return claims

    def wrote(self, table: Table) -> bool:
        return "username" in table.labels and bool(columns_like(table, _COLUMN_ID))

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        assignments = columns_like(table, _COLUMN_ID)
        column = choose(table, assignments, wanted, rf"(\[[^\[\]]*\]\s*)?{_COLUMN_ID}")
        maximum, mark = stated_points(table, column, assignments[0], _MAXIMUM)
        kept = [*range(assignments[0]), column]
        return Sheet(column, kept, maximum, mark, last_number(table.header[column]))


def _read_receipts(
    names: dict[str, re.Match[str]], listing: Listing
) -> tuple[dict[str, Sender], dict[str, str]]:
    """Return the sender of each prefix, and the student's own name for each file."""
    senders, original_names = {}, {}
    for path, name in names.items():
        entry = listing.top[path]
        if name["file"] is not None or entry is None:
            continue
        receipt = _text_of(entry)
        sender = _RECEIPT_SENDER.match(receipt)
        if sender and name["prefix"].endswith(f"_{sender['username']}"):
            senders[name["prefix"]] = Sender(sender["username"], sender["name"])
        for file in _RECEIPT_FILE.finditer(receipt):
            original_names[file["stored"]] = re.split(r"[/\\]", file["original"])[-1]
    return senders, original_names


def _title(prefixes: list[str], senders: dict[str, Sender]) -> str:
    """Return what comes before the username in a prefix. Without receipts, it is what all prefixes share."""
    if senders:
        return min((prefix.removesuffix(sender.sender_id) for prefix, sender in senders.items()), key=len)
    shared = os.path.commonprefix(prefixes)
    return shared[: shared.rfind("_") + 1]


def _guess_sender(prefix: str, title: str, known_ids: Container[str]) -> Sender:
    """Find the username in a prefix that has no receipt. Titles and usernames may both hold underscores."""
    parts = prefix.split("_")
    for start in range(1, len(parts)):
        ending = "_".join(parts[start:])
        if ending in known_ids:
            return Sender(ending)
    return Sender(prefix.removeprefix(title))


def _text_of(entry: Entry) -> str:
    """Return the text of a small file, or "" if it cannot be read."""
    try:
        return as_text(entry.read(MEGABYTE))
    except Refused:
        return ""


PLATFORM = Blackboard()
