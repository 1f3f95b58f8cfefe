"""Gradescope's "Export Submissions", whose folders are named in a YAML file."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from grader.core.errors import UsageError
from grader.core.parsing import parse_time
from grader.engine.archives import Refused, damage_refused
from grader.platforms.base import Platform
from grader.platforms.naming import Claim, Listing, Sender

METADATA = "submission_metadata.yml"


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
        claims = {METADATA: Claim((), None)}
        try:
            with damage_refused(), entry.open() as lines:
                submissions = yaml.load(b"".join(_without_results(lines)), _Loader)
            for path, about in submissions.items():
                senders = tuple(filter(None, map(_sender, about.get(":submitters") or [])))
                if path in listing.top and senders:
                    time = parse_time(about[":created_at"]).isoformat() if ":created_at" in about else None
                    claims[path] = Claim(
                        senders, path if listing.top[path] else "", label=path, submitted=time
                    )
        except (Refused, yaml.YAMLError, AttributeError, TypeError, ValueError):
            raise UsageError(
                f"{entry.path} is not as Gradescope writes it. Export the submissions again."
            ) from None
        return claims


def _sender(submitter: dict[str, Any]) -> Sender | None:
    ids = [submitter.get(key, "").strip() for key in (":sid", ":email", ":name")]
    sender_id = next(filter(None, ids), None)
    return Sender(sender_id, ids[2], tuple(filter(None, ids[:2]))) if sender_id else None


def _without_results(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Only the senders and times. The rest is bulky, and its stray `...` lines end the document early."""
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
