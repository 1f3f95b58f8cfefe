"""A term's store, with the files that the course site keeps in it."""

from grader.core.hashing import sha256
from grader.gradebook.database import Damaged
from grader.term.store import TermStore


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
