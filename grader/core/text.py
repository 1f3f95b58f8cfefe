"""Turns the bytes of a user's file into text, as UTF-8, as UTF-16 or as Windows-1252.

Students' copies use this too, so it needs only the standard library, whose `json` can tell the Unicode encodings apart.
"""

import codecs
import json
import re
from pathlib import Path
from typing import cast


def _read_line_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Decode from a byte that is not UTF-8 to the end of its line, and return that text and where it ends."""
    fault = cast(UnicodeDecodeError, error)
    end = fault.object.find(b"\n", fault.start) + 1 or len(fault.object)
    return fault.object[fault.start : end].decode("cp1252", errors="replace"), end


codecs.register_error("grader.windows_1252", _read_line_as_windows_1252)


def as_utf8(content: bytes) -> bytes:
    """Return content in which ASCII can be searched for. Only UTF-16 with a byte order mark is changed, to UTF-8."""
    if json.detect_encoding(content) == "utf-16":
        return content.decode("utf-16", errors="replace").encode()
    return content


def as_text(content: bytes) -> str:
    """Return a file's text, without any byte order mark. Its line endings stay as they are."""
    return as_utf8(content).decode("utf-8-sig", errors="grader.windows_1252")


def as_plain_text(content: bytes) -> str:
    """Return a file's text, in which each line ends in a plain newline."""
    return re.sub(r"\r\n?", "\n", as_text(content))


def read_text(path: Path) -> str:
    """Return the text of the file at `path`, in which each line ends in a plain newline."""
    return as_plain_text(path.read_bytes())
