"""Reads Gradescope's "Export Submissions", whose folders are named in a YAML file."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import TypedDict

import yaml

from grader.core.parsing import parse_time
from grader.engine.archives import Refused, damage_refused
from grader.errors import UsageError
from grader.platforms.base import NOT_WORK, Claim, Listing, Platform, Sender

METADATA = "submission_metadata.yml"

_About = TypedDict("_About", {":submitters": list[dict[str, str]], ":created_at": str}, total=False)


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Leaves every value as text, so that an id keeps its zeros."""


_Loader.add_constructor("!binary", lambda _, node: base64.b64decode(node.value).decode(errors="replace"))


class Gradescope(Platform):
    download_rank = -1
    unmistakable = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        entry = listing.top.get(METADATA)
        if entry is None or entry.open is None:
            return {}
        claims = {METADATA: NOT_WORK}
        try:
            with damage_refused(), entry.open() as lines:
                submissions = yaml.load(b"".join(_without_results(lines)), _Loader)
            for path, about in submissions.items():
                if path in listing.top and (claim := _claim(path, about, is_file=bool(listing.top[path]))):
                    claims[path] = claim
        except (Refused, yaml.YAMLError, AttributeError, TypeError, ValueError):
            raise UsageError(
                f"{entry.path} is not as Gradescope writes it. Export the submissions again."
            ) from None
        return claims


def _claim(path: str, about: _About, is_file: bool) -> Claim | None:
    """Return the senders and the time of one submission in the metadata, or None if it names no sender."""
    senders = tuple(filter(None, map(_sender, about.get(":submitters") or [])))
    if not senders:
        return None
    claim = Claim(senders, path if is_file else "", label=path)
    if ":created_at" in about:
        claim.submitted = parse_time(about[":created_at"]).isoformat()
    return claim


def _sender(submitter: dict[str, str]) -> Sender | None:
    """Return a submitter as a `Sender`, known by student id, else email, else name; None if all are empty."""
    student_id, email, name = (submitter.get(key, "").strip() for key in (":sid", ":email", ":name"))
    sender_id = student_id or email or name
    if not sender_id:
        return None
    return Sender(sender_id, name, tuple(filter(None, [student_id, email])))


def _without_results(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield only the lines of senders and times. The rest is bulky, and its stray `...` lines end the document early."""
    wanted = False
    for line in lines:
        if re.match(rb"[^\s.#-].*:\s*$", line):
            wanted = False
            yield line
            continue
        if line.startswith(b"  :"):
            wanted = line.startswith((b"  :submitters:", b"  :created_at:"))
        if wanted and line.startswith(b" "):
            yield line


PLATFORM = Gradescope()
