"""Defines what may be asked of a platform, and the terms of its answers. Each platform is a file in `known`."""

import os
from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from grader.core.files import CODE
from grader.engine.archives import Entry
from grader.engine.unpack import ARCHIVE
from grader.gradebook.types import Grade
from grader.platforms.exports.sheets import Sheet, Wanted
from grader.platforms.matching import Person, WorkState, names_differ
from grader.platforms.table import Table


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
    project: Sequence[str] = ()  # the paths of the assignment's code, if it has several files
    questions: Sequence[str] = ()  # the names of its written questions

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


class Platform:
    """A place that students' work comes from."""

    # If two platforms would claim a download, the one with the lower rank gets it.
    download_rank = 0
    # Whether one claimed file proves that a download is this platform's. If not, half the work must be claimed.
    unmistakable = False
    # Whether it numbers people in its own way, so that a number alone proves nothing.
    local_ids = False
    # Whether it gives people new ids for each assignment.
    renumbers = False
    # Whether people name the files, so that a name or an id may appear anywhere in a file's name.
    free_names = False
    # Whether a new time on its roster means that there is a new upload.
    roster_times_uploads = False

    @property
    def name(self) -> str:
        """Return the name that `--platform` takes and the gradebook stores."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def title(self) -> str:
        """Return the name to use in a sentence."""
        return self.name.title()

    @property
    def ids_from(self) -> str:
        """Return the name of the platform whose ids its senders have."""
        return self.name

    @property
    def source(self) -> str:
        """Return the words that complete "Read 3 submissions from"."""
        return f"a {self.title} download"

    def claims(self, listing: Listing) -> dict[str, Claim]:
        """Say who sent each top-level file or folder that is named as this platform names them."""
        raise NotImplementedError

    def enrolment(self, listing: Listing) -> Enrolment | None:
        """Return the class, if the download itself lists it."""
        return None

    def restore_names(self, entries: dict[str, Entry], assignment: str) -> None:
        """Undo what the platform did to the names of one attempt's files."""

    def aliases(self, sender_id: str, assignment: str) -> list[str]:
        """Return what else a roster may call a sender."""
        return []

    def could_be(self, sent_as: str, name: str) -> bool:
        """Say whether work that was sent under one name may be from the person who has its id and this name."""
        return not names_differ(sent_as, name)


class GradebookPlatform(Platform):
    """A platform that also gives a gradebook file, which serves as a roster and takes the scores back."""

    where_from = ""  # the menu that gives the file
    table_rank = 0  # If two platforms would claim a file, the one with the lower rank gets it.
    headings: Collection[str] = ()  # labels that mark its header, beyond those of any roster
    student_is_name = False  # whether its column headed Student holds names, and never ids
    quotes_all = False  # whether every cell of an upload must be in quotes
    takes_excusals = False
    has_late_policy = False  # whether it may deduct from the scores that it is given
    spreads_group_scores = False  # whether it may give one member's score to the whole group
    takes_feedback = False  # whether it takes a zip of files named by `feedback_name`

    def wrote(self, table: Table) -> bool:
        """Say whether a table is this platform's gradebook file."""
        raise NotImplementedError

    def labels(self, table: Table) -> list[str]:
        """Return the table's headings as a plain roster would have them."""
        return table.labels

    def is_student(self, cells: dict[str, str], name: str) -> bool:
        """Say whether a row, whose cells are by label, is a real student's."""
        return True

    def own_id(self, cells: dict[str, str]) -> tuple[str, str] | None:
        """Return the label and the value of a row's main id, if a plain roster's order would choose another."""
        return None

    def state_in(self, cells: dict[str, str]) -> WorkState | None:
        """Return what a row says of the student's work, or None if it says no more than a plain roster's."""
        return None

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        """Choose the columns to write. Other assignments' are left out, so that old scores overwrite nothing."""
        raise NotImplementedError

    def feedback_name(self, upload_names: list[str]) -> str | None:
        """Return the name under which a file goes back to whoever uploaded these."""
        return None

    def feedback_file(self, grade: Grade, name: str) -> str | bytes:
        """Return the content of the feedback file that has this name."""
        from grader.reports.feedback import feedback_page  # Jinja is slow to import.

        return feedback_page(grade)
