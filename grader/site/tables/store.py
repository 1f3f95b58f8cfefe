"""Opens a term's store, with the files that the course site keeps in it."""

from pathlib import Path

from grader.core.hashing import sha256
from grader.gradebook import backups
from grader.gradebook.database import Damaged
from grader.term.store import TermStore

_LISTED_IF_LOST = (
    "SELECT assignment || ', ' || student || ': attempt ' || number || ', of ' || received FROM uploads",
    "SELECT assignment || ', ' || student || ': regrade request on ' || problem || ', of ' || asked FROM regrades",
    "SELECT assignment || ', ' || student || ': reply on ' || problem || ', of ' || answered FROM regrades"
    " WHERE answered NOTNULL",
    "SELECT name || ': its publishing' FROM assignments WHERE published NOTNULL",
    "SELECT name || ': its closing' FROM assignments WHERE closed NOTNULL",
    "SELECT id || ': their place on the site, and their link' FROM people",
)


class Site(TermStore):
    def content(self, checksum: str) -> bytes:
        """Return a stored file: an upload, a hand-out or a plan."""
        content = self.db.execute("SELECT content FROM contents WHERE sha256 = ?", (checksum,)).fetchone()[0]
        if sha256(content) != checksum:
            raise Damaged(self.path, self.format, "a file in it is damaged")
        return bytes(content)

    def keep(self, content: bytes) -> str:
        """Store a file once, however often it is given, and return its checksum."""
        checksum = sha256(content)
        self.db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (checksum, content))
        return checksum

    def lost_since(self, replaced: Path) -> list[str]:
        """Describe what a store that was replaced by this one has, and this one lacks."""
        return [row[0] for query in _LISTED_IF_LOST for row in backups.lost_rows(self, replaced, query)]
