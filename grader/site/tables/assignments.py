"""Stores the assignments that have been opened on the site, and who takes each in which group."""

import secrets
from typing import Literal

from grader.site.tables.store import Site


def store(site: Site, name: str, opens: str, handout: bytes, public_plan: bytes) -> None:
    """Add an assignment, or replace what students get of it."""
    with site.transaction():
        site.db.execute(
            "INSERT INTO assignments (name, opens, handout, public_plan) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (name) DO UPDATE SET opens = excluded.opens, handout = excluded.handout,"
            " public_plan = excluded.public_plan",
            (name, opens, site.keep(handout), site.keep(public_plan)),
        )
        site.note_change()


def set_time(
    site: Site, name: str, event: Literal["closed", "published", "removed"], time: str | None
) -> None:
    """Record when an assignment was closed, published or removed. None undoes that."""
    with site.transaction():
        site.db.execute(f"UPDATE assignments SET {event} = ? WHERE name = ?", (time, name))
        site.note_change()


def teams(site: Site, name: str) -> dict[str, str]:
    """Return the group of each student who takes an assignment. It is empty for one who works alone."""
    query = "SELECT student, team FROM enrolments WHERE assignment = ? ORDER BY student"
    return dict(site.db.execute(query, (name,)).fetchall())


def set_teams(site: Site, name: str, teams: dict[str, str]) -> None:
    """Replace the class of an assignment."""
    with site.transaction():
        site.db.execute("DELETE FROM enrolments WHERE assignment = ?", (name,))
        site.db.executemany(
            "INSERT INTO enrolments VALUES (?, ?, ?)", [(name, *one) for one in teams.items()]
        )
        # Each gradebook remembers the version that it last took, and so can tell that it is behind.
        site.set_metadata("roster", secrets.token_hex(8))
        site.note_change()
