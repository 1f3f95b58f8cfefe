"""Blackboard's Assignment File Download and Grade Center, in the Original course view."""

import os
import re
from datetime import datetime

from grader.core.limits import MEGABYTE
from grader.engine.archives import Entry, Refused
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.sheets import (
    POINTS,
    Sheet,
    Wanted,
    choose,
    columns_like,
    last_number,
    stated_points,
)
from grader.platforms.naming import Claim, Listing, Sender
from grader.platforms.table import Table

_NAME = re.compile(r"(?P<who>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))")
_COLUMN_ID = r"\|\s*\d+\s*$"
_MAXIMUM = rf"\[[^\[\]\d:]*:[^\[\]\d]*{POINTS}[^\[\]]*\]\s*{_COLUMN_ID}"


class Blackboard(GradebookPlatform):
    download_rank = 2
    where_from = "Grade Center > Work Offline > Download"
    table_rank = 4
    quotes_all = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        matches = {path: match for path in listing.top if (match := _NAME.fullmatch(path))}
        senders, originals, titles = {}, {}, set()
        for path, match in matches.items():
            if match["file"] is None and (entry := listing.top[path]):
                receipt = _receipt(entry)
                said = re.match(r"[^:\n]+: *(.*) \((.+)\)\s*\n", receipt)
                if said and match["who"].endswith("_" + said[2]):
                    senders[match["who"]] = Sender(said[2], said[1])
                    titles.add(match["who"].removesuffix(said[2]))
                for original, stored in re.findall(
                    r"^\t.+?: (.+?)\r?\n\t.+?: (.+?)\r?$", receipt, re.MULTILINE
                ):
                    originals[stored] = re.split(r"[/\\]", original)[-1]
        shared = os.path.commonprefix([match["who"] for match in matches.values()])
        title = min(titles, key=len, default=shared[: shared.rfind("_") + 1])
        claims = {}
        for path, match in matches.items():
            who = match["who"]
            if who not in senders:
                endings = (who[at + 1 :] for at, letter in enumerate(who) if letter == "_")
                senders[who] = Sender(
                    next((end for end in endings if end in listing.known_ids), who.removeprefix(title))
                )
            try:
                time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S").isoformat()
            except ValueError:
                continue
            file = match["file"] and (originals.get(path) or match["file"])
            claims[path] = Claim((senders[who],), file, label=time, submitted=time)
        return claims

    def wrote(self, table: Table) -> bool:
        return "username" in table.labels and bool(columns_like(table, _COLUMN_ID))

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        assignments = columns_like(table, _COLUMN_ID)
        column = choose(table, assignments, wanted, rf"(\[[^\[\]]*\]\s*)?{_COLUMN_ID}")
        maximum, mark = stated_points(table, column, assignments[0], _MAXIMUM)
        return Sheet(
            column, [*range(assignments[0]), column], maximum, mark, last_number(table.header[column])
        )


def _receipt(entry: Entry) -> str:
    try:
        return entry.read(MEGABYTE).decode("utf-8-sig", errors="replace")
    except Refused:
        return ""


PLATFORM = Blackboard()
