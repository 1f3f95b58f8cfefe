"""Takes what a platform says of the class itself: its roster, its due times and its excusals."""

from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.platforms.download import Download
from grader.platforms.exports.cells import EXCUSED, PlatformCell, follow_excusals, match
from grader.platforms.exports.grades import destination, read_gradebook
from grader.platforms.exports.scores import scores_in
from grader.platforms.known import platform_named
from grader.platforms.roster import platform_of
from grader.platforms.table import Table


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
