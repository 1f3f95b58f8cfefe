"""Hands in to a course site. It uses only the standard library, and never says the link, which is a secret."""

import http.client
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from grader.core.errors import GraderError, UsageError
from grader.core.hashing import sha256
from grader.core.terminal import one_line, printable
from grader.student.text import as_text

WAIT_SECONDS = 60  # for the site's check
_REPLY_SECONDS = 120


def require_link(link: str) -> None:
    parts = urlsplit(link)
    if parts.scheme not in ("http", "https") or "/in/" not in parts.path or parts.query or " " in link:
        raise UsageError("--to needs your own link to the course site, whole, as the staff sent it.")


def send(link: str, assignment: str, archive: Path) -> Iterator[str]:
    """Lines to print. Unless the site gives a receipt for these very bytes, it raises."""
    address, content = f"{link.rstrip('/')}/{quote(assignment)}", archive.read_bytes()
    reply = _ask(f"{address}?filename={quote(archive.name)}", content)
    receipt = reply.get("receipt")
    if not isinstance(receipt, dict) or receipt.get("sha256") != sha256(content):
        raise GraderError(
            "The site gave no receipt for this file, so do not count it as handed in. Try again."
        )
    yield one_line(
        f"Handed in as attempt {receipt['attempt']} of {receipt['name'] or receipt['student']}, "
        f"at {receipt['received']}. "
        f"The zip's SHA-256 starts {receipt['sha256'][:12]}. {receipt['late']}"
    )
    if check := _wait_for_check(f"{address}/{int(receipt['attempt'])}"):
        yield from map(printable, _describe(check))
    else:
        yield "The site has not checked it yet. Open your link later to see how it runs there."


def _wait_for_check(address: str) -> dict[str, Any] | None:
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.5)
        try:
            if check := _ask(address).get("check"):
                return dict(check)
        except GraderError:  # the receipt stands
            break
    return None


def _describe(check: dict[str, Any]) -> Iterator[str]:
    yield f"On the grader's machine: {check['summary']}"
    yield from (f"Note: {note}" for note in check["notes"])
    if not check["has_work"]:
        yield "Any earlier attempt stands. Save your work, and hand in the file that has it."
    for problem in check["problems"]:
        if problem["tone"] == "bad":
            yield f"\n{problem['name']}: {problem['verdict']}\n{as_text(problem['rows'])}"


def _ask(address: str, content: bytes | None = None) -> dict[str, Any]:
    request = Request(address, content, {"Content-Type": "application/octet-stream"})
    try:
        with urlopen(request, timeout=_REPLY_SECONDS) as response:
            return _parsed(response.read())
    except (OSError, http.client.HTTPException) as error:
        if hasattr(error, "read") and hasattr(error, "code"):
            cause = (
                "The file is too large." if error.code == 413 else f"It answered with status {error.code}."
            )
            raise GraderError(
                one_line(f"Not handed in. {_parsed(error.read()).get('error', cause)}")
            ) from None
        raise GraderError(
            f"No receipt came from {urlsplit(address).hostname}, so do not count this as handed in. "
            "Check your connection, and try again."
        ) from None


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError):  # a proxy's or a sign-on's own page
        return {}
