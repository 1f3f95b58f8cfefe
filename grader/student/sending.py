"""Hands in to a course site. It uses only the standard library, and never prints the link, which is a secret."""

import http.client
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

from grader.core.hashing import sha256
from grader.core.terminal import one_line, printable
from grader.errors import GraderError, UsageError
from grader.student.text import as_text

WAIT_SECONDS = 60  # for the site's check
_REPLY_SECONDS = 120
_LINK = re.compile(r"https?://[^\s/?#@]+(?P<folders>(/[\w.~-]+)*)/in/\w+/?", re.ASCII | re.IGNORECASE)
# Some filters put the site's host name, with no scheme, into their own path.
_HOST_NAME = re.compile(r"\.(edu|com|org|net|gov|[a-z][\w-]*\.[a-z]{2})(/|$)", re.IGNORECASE)
_SECRET = re.compile(r"/in/[0-9a-f]{40}")

_WRAPPED = (
    "Nothing was sent. This link does not lead straight to the course site: a mail program may have changed it."
    " Copy the link's text from the email, not its target, or upload on the site instead."
)

Reply = dict[str, Any]


def require_link(link: str) -> None:
    """Refuse anything but a link straight to a course site, so that work is never posted to another host."""
    found = _LINK.fullmatch(link)
    if found and not _HOST_NAME.search(found["folders"]):
        return
    is_wrapped = _SECRET.search(unquote(link)) or "?" in link
    if is_wrapped and link.lower().startswith(("http://", "https://")):
        raise UsageError(_WRAPPED)
    raise UsageError("--to needs your own link to the course site, complete, as the staff sent it.")


def send(link: str, assignment: str, archive: Path) -> Iterator[str]:
    """Upload a zip and yield the lines to print. Raise GraderError unless the site confirms these very bytes."""
    address, content = f"{link.rstrip('/')}/{quote(assignment)}", archive.read_bytes()
    if warnings := _warnings(address):
        yield from map(one_line, warnings)
        _confirm()
    receipt = _ask(f"{address}?filename={quote(archive.name)}", content).get("receipt")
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


def _warnings(address: str) -> list[str]:
    """Return the site's warnings about handing in now. Raise UsageError if the link is not to a course site.

    This runs before any work is sent.
    """
    with _explained(address):
        try:
            with urlopen(address, timeout=_REPLY_SECONDS) as response:
                reply = _parse(response.read())
        except HTTPError as error:
            if error.code == 405 and error.url == address:  # An older site takes only the upload itself.
                return []
            raise
    if response.url != address or "can_hand_in" not in reply:
        raise UsageError(_WRAPPED)
    return reply["warnings"]


def _confirm() -> None:
    """Ask at a terminal whether to hand in anyway, and raise GraderError unless the answer is yes.

    In a notebook, or without a terminal, nothing is asked.
    """
    is_in_notebook = "JPY_PARENT_PID" in os.environ or "inline" in os.environ.get("MPLBACKEND", "")
    if is_in_notebook or not sys.stdin.isatty():
        return
    print("Hand in anyway? [y/N] ", end="", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise GraderError("Not handed in. Any earlier attempt still counts.")


def _wait_for_check(address: str) -> Reply | None:
    """Return the site's check of an upload, or None if it does not come in time."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.5)
        try:
            if check := _ask(address).get("check"):
                return dict(check)
        except GraderError:  # The work is handed in all the same.
            break
    return None


def _describe(check: Reply) -> Iterator[str]:
    """Yield the lines that tell the student what the site's check found."""
    yield f"On the grader's machine: {check['summary']}"
    yield from (f"Note: {note}" for note in check["notes"])
    if not check["has_work"]:
        yield "Any earlier attempt still counts. Save your work, and hand in the file that has it."
    for problem in check["problems"]:
        if problem["tone"] == "bad":
            yield f"\n{problem['name']}: {problem['verdict']}\n{as_text(problem['rows'])}"


def _ask(address: str, content: bytes | None = None) -> Reply:
    """Return the site's reply to a GET, or to a POST of `content`."""
    request = Request(address, content, {"Content-Type": "application/octet-stream"})
    with _explained(address), urlopen(request, timeout=_REPLY_SECONDS) as response:
        return _parse(response.read())


@contextmanager
def _explained(address: str) -> Iterator[None]:
    """Turn a failed request inside the block into a GraderError whose message does not show the link."""
    try:
        yield
    except HTTPError as error:
        cause = (
            "The file is too large." if error.code == 413 else f"The site answered with status {error.code}."
        )
        raise GraderError(one_line(f"Not handed in. {_parse(error.read()).get('error', cause)}")) from None
    except (OSError, http.client.HTTPException):
        raise GraderError(
            f"No receipt came from {urlsplit(address).hostname}, so do not count this as handed in. "
            "Check your connection, and try again."
        ) from None


def _parse(body: bytes) -> Reply:
    """Return the JSON object in a reply, or an empty one if it has none."""
    try:
        return dict(json.loads(body))
    except (ValueError, TypeError):  # It is a proxy's page, or a sign-on page.
        return {}
