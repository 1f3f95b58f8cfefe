"""Defines the terms in which a platform says who sent each file of a download."""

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
    """Someone who handed in work, as the download names them."""

    sender_id: str  # the platform's id
    name: str = ""
    keys: tuple[str, ...] = ()  # other ids


@dataclass
class Claim:
    """What a platform says of one top-level file or folder. The same senders and label make one attempt."""

    senders: tuple[Sender, ...]
    file: str | None  # the student's name for a file; empty for a folder; None for the platform's own file
    label: str = ""
    submitted: str | None = None
    late: bool | None = None
    sequence: int = 0  # grows from one attempt to the next
    mixed: bool = False  # whether its attempt may really be two
    within: str = ""  # the part of a folder that holds the work, such as "ps1/". The rest is ignored


NOT_WORK = Claim((), None)
"""The claim for a file or folder that is the platform's own, or that belongs to another assignment."""


@dataclass
class Listing:
    """The names in a download, for a platform to recognise."""

    under: Mapping[str, Mapping[str, Entry]]  # by top-level name, then by the rest of the path, if any
    assignment: str
    known_ids: Container[str]  # the roster's, which settle names that can be read in two ways

    @cached_property
    def top(self) -> dict[str, Entry | None]:
        """Map each top-level name to its entry, or to None if it is a folder."""
        return {name: inside.get("") for name, inside in self.under.items()}


class Enrolment(NamedTuple):
    """The class, as a download lists it."""

    people: list[Person]
    due: str | None  # for those who have no date of their own
    address: str  # of the assignment on the platform
    excused: list[str]  # ids


def could_be_work(name: str) -> bool:
    """Say whether a file is code, or an archive that may hold code."""
    return bool(CODE.search(name) or ARCHIVE.search(name))


def without_extension(name: str) -> str:
    """Remove a file's whole extension, such as .tar.gz or .ipynb.txt."""
    if extension := CODE.search(name) or ARCHIVE.search(name):
        return name[: extension.start()]
    return os.path.splitext(name)[0]
