"""What the rest of the package may ask of a platform. Each one is a file in `known`, and overrides what differs."""

from collections.abc import Collection

from grader.engine.archives import Entry
from grader.gradebook.types import Grade
from grader.platforms.exports.sheets import Sheet, Wanted
from grader.platforms.matching import names_differ
from grader.platforms.naming import Claim, Enrolment, Listing
from grader.platforms.person import WorkState
from grader.platforms.table import Table
from grader.reports.feedback import feedback_page


class Platform:
    """A place from which work comes."""

    download_rank = 0  # of two that would claim a download, the lower has it
    unmistakable = (
        False  # whether one claim proves a download its own. Otherwise half the work must be claimed
    )
    local_ids = False  # whether it numbers people in its own way, so that a number alone proves nothing
    renumbers = False  # whether its ids are new for each assignment
    free_names = False  # whether people name the files, so that anyone's name or id may stand in one
    roster_times_uploads = False  # whether a new time on its roster means a new upload

    @property
    def name(self) -> str:
        """As `--platform` takes it and the gradebook stores it."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def title(self) -> str:
        return self.name.title()

    @property
    def ids_from(self) -> str:
        """The name of the platform whose ids its senders have."""
        return self.name

    @property
    def source(self) -> str:
        """Completes "Read 3 submissions from"."""
        return f"a {self.title} download"

    def claims(self, listing: Listing) -> dict[str, Claim]:
        """Who sent each top-level file or folder that is named as this platform names them."""
        raise NotImplementedError

    def enrolment(self, listing: Listing) -> Enrolment | None:
        """The class, if the download itself lists it."""
        return None

    def restore_names(self, entries: dict[str, Entry], assignment: str) -> None:
        """Undo what the platform did to the names of one attempt's files."""

    def aliases(self, sender_id: str, assignment: str) -> list[str]:
        """What else a roster may call a sender."""
        return []

    def could_be(self, sent_as: str, name: str) -> bool:
        """Whether what was sent under one name may be from the person with the other, who has the sender's id."""
        return not names_differ(sent_as, name)


class GradebookPlatform(Platform):
    """One that also gives a gradebook file, which serves as a roster and takes the scores back."""

    where_from = ""  # the menu that gives the file
    table_rank = 0  # of two that would own a file, the lower has it
    headings: Collection[str] = ()  # labels that mark its header, beyond those of any roster
    student_is_name = False  # whether its column headed Student holds names, and never ids
    quotes_all = False  # whether every cell of an upload must be in quotes
    takes_excusals = False
    has_late_policy = False  # whether it may deduct from the scores that it is given
    spreads_group_scores = False
    takes_feedback = False  # whether it takes a zip of files named by `feedback_name`

    def wrote(self, table: Table) -> bool:
        raise NotImplementedError

    def labels(self, table: Table) -> list[str]:
        """Its headings, as a plain roster would have them."""
        return table.labels

    def is_student(self, cells: dict[str, str], name: str) -> bool:
        """`cells` are one row, by label."""
        return True

    def own_id(self, cells: dict[str, str]) -> tuple[str, str] | None:
        """The label and the value of the id that must come first, if a plain roster's order would not put it so."""
        return None

    def state_in(self, cells: dict[str, str]) -> WorkState | None:
        """None if a row says no more than a plain roster's."""
        return None

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        """Other assignments' columns are left out, so that their old scores cannot overwrite newer ones."""
        raise NotImplementedError

    def feedback_name(self, upload_names: list[str]) -> str | None:
        """The name under which a file goes back to whoever uploaded these."""
        return None

    def feedback_file(self, grade: Grade, name: str) -> str | bytes:
        return feedback_page(grade)
