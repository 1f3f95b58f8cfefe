"""Reads Brightspace's download of an assignment's folder, and its grades export."""

import re

from grader.core.parsing import parse_time
from grader.platforms.base import NOT_WORK, Claim, GradebookPlatform, Listing, Sender
from grader.platforms.exports.sheets import (
    POINTS,
    Sheet,
    Wanted,
    choose,
    columns_like,
    stated_points,
    title_in,
)
from grader.platforms.table import Table, label

# Such as "30418-77120 - Mira Okafor - Feb 3, 2026 1004 AM - ps1.py". Some sites add a student number.
_NAME = re.compile(
    r"(?P<user>\d+)-\d+ ?- ?(?:(?P<number>[A-Za-z]{0,3}\d{4,}) ?- ?)?(?P<name>.+?) ?- "
    r"(?P<date>[^-]*?\d{4}|\d{4}-\d\d-\d\d),?\s(?P<hour>\d{1,2})[:_h]?(?P<minute>\d\d)"
    r"(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?(?: ?- ?(?P<file>.+))?"
)
_ITEM = r"Points Grade.*"
_MAXIMUM = rf"Points Grade\s*<.*?Max ?Points:\s*{POINTS}"


class Brightspace(GradebookPlatform):
    download_rank = 3
    local_ids = True
    where_from = "Grades > Export"
    table_rank = 2

    def claims(self, listing: Listing) -> dict[str, Claim]:
        claims = {path: _claim(name) for path in listing.top if (name := _NAME.fullmatch(path))}
        if claims and "index.html" in listing.top:
            claims["index.html"] = NOT_WORK
        return claims

    def wrote(self, table: Table) -> bool:
        return "orgdefinedid" in table.labels or "endoflineindicator" in table.labels

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        assignments = columns_like(table, _ITEM)
        column = choose(table, assignments, wanted, _ITEM)
        maximum, mark = stated_points(table, column, assignments[0], _MAXIMUM)
        ids = [at for at, name in enumerate(table.labels) if name in ("orgdefinedid", "username")]
        if "endoflineindicator" not in table.labels:
            table.header.append("End-of-Line Indicator")
            for _, row in table.rows:
                row.append("#")
        kept = [*ids, column, table.labels.index("endoflineindicator")]
        return Sheet(column, kept, maximum, mark, label(title_in(table.header[column], _ITEM)))


def _claim(name: re.Match[str]) -> Claim:
    """Return the sender, file and time in a name of Brightspace's pattern. An unreadable time is None."""
    written_time = f"{name['date']} {name['hour']}:{name['minute']}"
    if name["half"]:
        written_time += f" {name['half']}M"
    try:
        time = parse_time(written_time).isoformat()
    except ValueError:  # The month is in another language.
        time = None
    other_ids = (name["number"],) if name["number"] else ()
    sender = Sender(name["user"], name["name"], other_ids)
    return Claim((sender,), name["file"] or "", label=time or written_time, submitted=time)


PLATFORM = Brightspace()
