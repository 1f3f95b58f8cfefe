"""Who may come in. Only a digest of each link's secret is kept."""

import json
import secrets
import sqlite3
from typing import NamedTuple

from grader.core.hashing import sha256
from grader.gradebook.book import to_json
from grader.gradebook.site.store import Site


class Member(NamedTuple):
    staff: bool
    id: str
    name: str
    keys: list[str]
    team: str = ""

    @property
    def email(self) -> str:
        return next((key for key in self.keys if "@" in key), "")


def everyone(site: Site) -> list[Member]:
    return [_member(row) for row in site.db.execute("SELECT * FROM people ORDER BY staff, rowid")]


def student(site: Site, id: str) -> Member | None:
    row = site.db.execute("SELECT * FROM people WHERE staff = 0 AND id = ?", (id,)).fetchone()
    return row and _member(row)


def with_secret(site: Site, secret: str) -> Member | None:
    row = site.db.execute("SELECT * FROM people WHERE link = ?", (sha256(secret),)).fetchone()
    return row and _member(row)


def with_login(site: Site, login: str) -> Member | None:
    """The one person with this id or address."""
    query = "SELECT * FROM logins JOIN people USING (staff, id) WHERE login = ?"
    rows = site.db.execute(query, (login.strip().casefold(),)).fetchall()
    return _member(rows[0]) if len(rows) == 1 else None


def store(site: Site, member: Member) -> None:
    """One who is here already keeps their link."""
    site.db.execute(
        "INSERT INTO people VALUES (?, ?, ?, ?, ?, NULL) ON CONFLICT (staff, id)"
        " DO UPDATE SET name = excluded.name, keys = excluded.keys, team = excluded.team",
        member._replace(keys=to_json(member.keys)),  # type: ignore[arg-type]
    )
    site.db.execute("DELETE FROM logins WHERE staff = ? AND id = ?", member[:2])
    logins = [(key.casefold(), *member[:2]) for key in member.keys]
    site.db.executemany("INSERT OR IGNORE INTO logins VALUES (?, ?, ?)", logins)


def remove(site: Site, member: Member) -> None:
    """Their uploads stay."""
    site.db.execute("DELETE FROM people WHERE staff = ? AND id = ?", member[:2])


def new_secret(site: Site, member: Member) -> str:
    """It ends their old link, and every session that began with it."""
    secret = secrets.token_hex(20)  # a mail program may cut a link that ends in punctuation
    site.db.execute("UPDATE people SET link = ? WHERE staff = ? AND id = ?", (sha256(secret), *member[:2]))
    return secret


def _member(row: sqlite3.Row) -> Member:
    return Member(bool(row["staff"]), row["id"], row["name"], json.loads(row["keys"]), row["team"])
