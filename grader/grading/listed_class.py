"""Takes what a platform says of the class itself: its roster, its due times and its excusals."""

from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.gradebook.lateness import is_later
from grader.gradebook.types import LatePolicy
from grader.platforms.download import Download
from grader.platforms.exports.cells import EXCUSED, PlatformCell, follow_excusals, match
from grader.platforms.exports.grades import destination, read_gradebook
from grader.platforms.exports.scores import scores_in
from grader.platforms.known import platform_named
from grader.platforms.matching import Directory
from grader.platforms.naming import Enrolment
from grader.platforms.person import Person
from grader.platforms.roster import platform_of
from grader.platforms.table import Table


def take_roster(
    book: Gradebook, download: Download, given: list[Person] | None, policy: LatePolicy | None
) -> list[Person] | None:
    """Return the class that a download lists, or else the roster that was `given`.

    A roster that was given or stored adds its ids to the download's, and its groups if the platform has none.
    """
    enrolment = download.enrolment
    if not enrolment:
        return given
    book.set_metadata("address", enrolment.address)
    known = Directory(given or book.metadata("roster") or [])
    people, listed_ids = _merge(enrolment, known, policy)
    return people + [person for person in given or [] if person["id"] not in listed_ids]


def _merge(
    enrolment: Enrolment, known: Directory, policy: LatePolicy | None
) -> tuple[list[Person], set[str]]:
    """Return the people whom a download lists, and the ids under which either it or the roster has them."""
    has_groups = any(person["group"] for person in enrolment.people)
    people, ids = [person.copy() for person in enrolment.people], set()
    for person in people:
        ids.add(person["id"])
        if _is_class_due(person["due"], policy, enrolment.due):
            person["due"] = None  # so that they follow assignment.yaml if it changes
        if same := known.with_key(person["keys"], person["name"], strict=True):
            _add_from_roster(person, same, has_groups)
            ids.add(same["id"])
    return people, ids


def _is_class_due(due: str | None, policy: LatePolicy | None, platform_due: str | None) -> bool:
    if policy and due:
        return not is_later(policy, due, None) and not is_later(policy, None, due)
    return due == platform_due


def _add_from_roster(person: Person, same: Person, has_groups: bool) -> None:
    person["keys"] = list(dict.fromkeys(person["keys"] + same["keys"]))
    is_from_file = bool(same["line"])  # and not from an earlier download, whose groups may be gone
    if is_from_file and not has_groups:
        person["group"] = same["group"]
        person["line"] = same["line"]


def take_excusals(book: Gradebook, roster: Table | None, download: Download | None = None) -> list[str]:
    """Excuse those whom a platform's gradebook file or its download shows as excused. Return lines that name them."""
    lines = _excusals_of_file(book, roster) if roster else []
    if download and download.enrolment:
        platform = destination(platform_named(download.platform).ids_from)
        cells = {}
        for student, person in match(scores_in(book), platform, download.enrolment.people).people.items():
            cells[student] = PlatformCell(
                person, EXCUSED if person["id"] in download.enrolment.excused else ""
            )
        lines += follow_excusals(book, cells, platform, "pull")
    return lines


def _excusals_of_file(book: Gradebook, roster: Table) -> list[str]:
    platform = platform_of(roster)
    if not platform or not platform.takes_excusals:
        return []
    try:
        file = read_gradebook(roster, platform, scores_in(book))
    except UsageError:
        # No column has the assignment's title. An export with --column will find the excusals.
        return []
    return follow_excusals(book, file.cells({}), platform, "roster")
