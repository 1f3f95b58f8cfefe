"""The assignments that have been opened, each with what students get of it."""

import json
from typing import NamedTuple

from grader.core.hashing import sha256
from grader.gradebook.book import now, to_json
from grader.gradebook.site.store import Site


class Opened(NamedTuple):
    name: str
    opens: str  # in UTC, as every time here is, so that times compare as text
    published: str | None
    answers: list[str]
    handout: str  # this and the next are keys of `Site.content`
    public_plan: str

    @property
    def is_open(self) -> bool:
        return self.opens <= now()


def opened(site: Site) -> dict[str, Opened]:
    """With those whose time has not yet come."""
    rows = site.db.execute("SELECT * FROM assignments ORDER BY opens, name")
    return {row["name"]: Opened(**{**row, "answers": json.loads(row["answers"])}) for row in rows}


def store(site: Site, name: str, opens: str, answers: list[str], handout: bytes, public_plan: bytes) -> None:
    with site.transaction():
        for content in (handout, public_plan):
            site.keep(sha256(content), content)
        site.db.execute(
            "INSERT INTO assignments VALUES (?, ?, NULL, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET opens ="
            " excluded.opens, answers = excluded.answers, handout = excluded.handout,"
            " public_plan = excluded.public_plan",
            (name, opens, to_json(answers), sha256(handout), sha256(public_plan)),
        )


def set_published(site: Site, name: str, time: str | None) -> None:
    site.db.execute("UPDATE assignments SET published = ? WHERE name = ?", (time, name))
