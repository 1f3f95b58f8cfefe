"""The terms in which a platform says whose each file of a download is."""

import os
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from grader.core.files import CODE
from grader.engine.archives import Entry
from grader.engine.unpack import ARCHIVE
from grader.platforms.person import Person


class Sender(NamedTuple):
    sender_id: str  # the platform's id
    name: str = ""
    keys: tuple[str, ...] = ()  # other ids


@dataclass
class Claim:
    """One top-level file or folder. Those with the same senders and label are one attempt."""

    senders: tuple[Sender, ...]
    file: str | None  # the student's name for a file; empty for a folder; None for the platform's own
    label: str = ""
    submitted: str | None = None
    late: bool | None = None
    sequence: int = 0  # grows from one attempt to the next
    mixed: bool = False  # whether its attempt may be two
    within: str = ""  # of a folder, the part that holds the work, such as "ps1/". The rest is ignored


@dataclass
class Listing:
    """A download's names, for a platform to recognise."""

    under: Mapping[str, Mapping[str, Entry]]  # by top-level name, then by the rest of the path, if any
    assignment: str
    known_ids: Container[str]  # the roster's, which settle names that read two ways

    @cached_property
    def top(self) -> dict[str, Entry | None]:
        """Top-level name to its entry, or to None for a folder."""
        return {name: inside.get("") for name, inside in self.under.items()}


class Enrolment(NamedTuple):
    """The class, as a download lists it."""

    people: list[Person]
    due: str | None  # for those who have no date of their own
    address: str  # of the assignment on the platform
    excused: list[str]  # ids


def without_extension(name: str) -> str:
    known = CODE.search(name) or ARCHIVE.search(name)
    return name[: known.start()] if known else os.path.splitext(name)[0]
