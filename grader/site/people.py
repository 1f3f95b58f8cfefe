"""Stores who may use the site. Only a checksum of each link's secret is stored."""

import json
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from grader.core.hashing import sha256
from grader.gradebook import database
from grader.gradebook.database import now, to_json
from grader.platforms.matching import Directory, new_person
from grader.term.store import TermStore


class Member(NamedTuple):
    staff: bool
    id: str
    name: str
    keys: list[str]  # every id that they are known by
    team: str = ""  # their group in the latest roster

    @property
    def email(self) -> str:
        return next((key for key in self.keys if "@" in key), "")

    @property
    def key(self) -> tuple[bool, str]:
        """What tells them from every other member. A TA's name may be a student's id."""
        return self.staff, self.id


def everyone(site: TermStore, removed_too: bool = False) -> list[Member]:
    """List the students and then the TAs, in the order in which they were added."""
    query = "SELECT * FROM people WHERE NOT removed OR ? ORDER BY staff, rowid"
    return [_member(row) for row in site.db.execute(query, (removed_too,))]


def students(site: TermStore, removed_too: bool = False) -> list[Member]:
    return [member for member in everyone(site, removed_too) if not member.staff]


def matching(members: list[Member], text: str) -> list[Member]:
    """Return those whom staff may mean by what they typed: an id, an address or a name."""
    directory = Directory([new_person([member.id, *member.keys], member.name) for member in members])
    ids = {person["id"] for person in directory.find([text], text).people}
    return [member for member in members if member.id in ids]


def with_secret(site: TermStore, secret: str) -> Member | None:
    row = site.db.execute("SELECT * FROM people WHERE link = ?", (sha256(secret),)).fetchone()
    return row and _member(row)


def with_login(site: TermStore, login: str) -> Member | None:
    """Return the person with this id or address, if exactly one has it."""
    query = "SELECT * FROM logins JOIN people USING (staff, id) WHERE login = ? AND NOT removed"
    rows = site.db.execute(query, (login.strip().casefold(),)).fetchall()
    return _member(rows[0]) if len(rows) == 1 else None


def store(site: TermStore, member: Member) -> None:
    """Add a person, or update one who is here already. They keep their link."""
    has_begun = site.db.execute("SELECT 1 FROM assignments").fetchone()
    site.db.execute(
        "INSERT INTO people (staff, id, name, keys, team, joined) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (staff, id)"
        " DO UPDATE SET name = excluded.name, keys = excluded.keys, team = excluded.team, removed = 0",
        (*member.key, member.name, to_json(member.keys), member.team, now() if has_begun else None),
    )
    site.db.execute("DELETE FROM logins WHERE staff = ? AND id = ?", member.key)
    logins = [(key.casefold(), *member.key) for key in member.keys]
    site.db.executemany("INSERT OR IGNORE INTO logins VALUES (?, ?, ?)", logins)


def remove(site: TermStore, member: Member) -> None:
    """Shut a person out. Their uploads and their grades stay."""
    site.db.execute("UPDATE people SET removed = 1, link = NULL WHERE staff = ? AND id = ?", member.key)


def new_secret(site: TermStore, member: Member) -> str:
    """Make a new link's secret. That ends the old link, and every session that began with it."""
    secret = secrets.token_hex(20)  # A mail program may cut a link that ends in punctuation.
    site.db.execute("UPDATE people SET link = ? WHERE staff = ? AND id = ?", (sha256(secret), *member.key))
    return secret


def copy_access(newer: Path, site: TermStore) -> None:
    """Take each person's link from a newer store, so that restoring a backup lets nobody back in."""
    with closing(database.open_as_it_is(newer)) as db:
        access = db.execute("SELECT link, removed, staff, id FROM people").fetchall()
    with site.transaction():
        site.db.executemany("UPDATE people SET link = ?, removed = ? WHERE staff = ? AND id = ?", access)
        site.note_change()


def _member(row: sqlite3.Row) -> Member:
    keys = json.loads(row["keys"])
    return Member(bool(row["staff"]), row["id"], row["name"], keys, row["team"])
