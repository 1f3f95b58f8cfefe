"""Opens term.sqlite, the term's store."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from grader.core.hashing import sha256
from grader.errors import UsageError
from grader.gradebook.database import PRIVATE_FILE, PRIVATE_FOLDER, Damaged, Store, now, to_json
from grader.gradebook.types import Outline, Row
from grader.term.schema import BACKUPS, FILE_NAME, TERM, needs_upgrade, upgrade


class Opened(NamedTuple):
    """An assignment on the course site. Its times are in UTC."""

    name: str
    opens: str
    closed: str | None  # when `grader close` ended hand-in
    published: str | None
    removed: str | None
    handout: str  # this and the next are checksums for `TermStore.content`
    public_plan: str

    @property
    def is_open(self) -> bool:
        """Whether students can see it."""
        return self.opens <= now()

    @property
    def is_closed(self) -> bool:
        """Whether hand-in has ended for those who have no extension."""
        return bool(self.closed or self.published)


class TermStore(Store):
    """A term's record. Every commit reaches the disk before it returns."""

    format = TERM

    def __init__(self, folder: Path, create: bool = False) -> None:
        """Open the store. With `create`, a folder that has never had one gets a new one."""
        if needs_upgrade(folder):
            upgrade(folder)
        path = folder / FILE_NAME
        # The folder of backups is made along with the store, and shows that a missing store was lost.
        has_had_one = (folder / BACKUPS).is_dir()
        is_new = create and not has_had_one
        if is_new and not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            path.touch(mode=PRIVATE_FILE)
        if not path.exists():
            if has_had_one:
                raise Damaged(path, TERM, "it is gone")
            raise UsageError(f"{folder} holds no {FILE_NAME}. Give the folder that `grader open` was given.")
        super().__init__(folder, is_new)
        (folder / BACKUPS).mkdir(PRIVATE_FOLDER, exist_ok=True)
        self.make_durable()

    @staticmethod
    def is_in(folder: Path) -> bool:
        """Say whether a folder has a term's store of any format, or has lost one."""
        return (folder / FILE_NAME).exists() or (folder / BACKUPS).is_dir() or needs_upgrade(folder)

    def outline(self) -> Outline:
        """Describe the totals as a column of a platform's gradebook."""
        title = self.metadata("policy")["policy"]["title"]
        return Outline(assignment="term", title=title, max_score=100, problems=[], questions=[], policy=None)

    def rows(self) -> Iterator[Row]:
        """Yield each student's total, in order of id."""
        for (row,) in self.db.execute("SELECT row FROM totals ORDER BY student"):
            yield json.loads(row)

    def downloads(self) -> dict[str, Any]:
        """Return, by path, the files that the totals are made from. An export must not overwrite them."""
        policy = self.folder / self.metadata("policy")["path"]
        needed = [policy, self.folder / "term.csv", *self.folder.glob("*/gradebook.sqlite")]
        return {str(path.resolve()): {} for path in needed}

    def assignments(self, removed_too: bool = False) -> dict[str, Opened]:
        """Return the course site's assignments by name, with those whose opening time has not yet come."""
        columns = ", ".join(Opened._fields)
        query = f"SELECT {columns} FROM assignments WHERE removed ISNULL OR ? ORDER BY opens, name"
        return {row["name"]: Opened(*row) for row in self.db.execute(query, (removed_too,))}

    def change(self, statement: str, *values: object) -> None:
        """Run one SQL statement, and note that the store needs a new backup."""
        with self.transaction():
            self.db.execute(statement, values)
            self.note_change()

    def content(self, checksum: str) -> bytes:
        """Return a stored upload, hand-out or plan by its checksum. Raise Damaged if it no longer matches."""
        content = self.db.execute("SELECT content FROM contents WHERE sha256 = ?", (checksum,)).fetchone()[0]
        if sha256(content) != checksum:
            raise Damaged(self.path, self.format, "a file in it is damaged")
        return bytes(content)

    def keep(self, content: bytes) -> str:
        """Store a file once, however often it is given, and return its checksum."""
        checksum = sha256(content)
        self.db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (checksum, content))
        return checksum

    def late_joiners(self) -> dict[str, str]:
        """Return when each student was added to the course site, for those who came after it had begun."""
        query = "SELECT id, joined FROM people WHERE NOT staff AND joined NOTNULL"
        return dict(self.db.execute(query).fetchall())

    def store_totals(self, rows: list[Row]) -> None:
        with self.transaction():
            self.db.execute("DELETE FROM totals")
            self.db.executemany(
                "INSERT INTO totals VALUES (?, ?)", [(row["student"], to_json(row)) for row in rows]
            )

    def name_matches(self) -> dict[str, int]:
        """Return, for each gradebook entry that was matched by name, a number for the person."""
        return dict(self.db.execute("SELECT entry, person FROM name_matches").fetchall())

    def store_name_matches(self, matches: dict[str, int]) -> None:
        with self.transaction():
            if matches != self.name_matches():
                self.db.execute("DELETE FROM name_matches")
                self.db.executemany("INSERT INTO name_matches VALUES (?, ?)", matches.items())
                self.note_change()
