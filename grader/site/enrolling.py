"""Decides who takes each assignment of the site, and in which group, and passes that on to its gradebook.

Groups belong to an assignment. It follows the latest roster until work is handed in, and then keeps its own.
"""

from collections import defaultdict

from grader.core.terminal import who
from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.grading import rosters
from grader.grading.summary import listed
from grader.platforms.matching import Person, new_person, squash
from grader.site import people, tables
from grader.site.people import Member
from grader.term.store import Opened, TermStore


def as_person(member: Member, team: str = "") -> Person:
    return new_person(member.keys, member.name, team, rosters.FROM_SITE)


def enrol_class(site: TermStore, name: str, opened: Opened | None, regroup: bool = False) -> list[str]:
    """Bring an assignment's class up to date with the site's, and return what staff should be told.

    `opened` is None for an assignment that is being opened. `regroup` changes its groups even if it has work.
    """
    before = tables.teams(site, name)
    latest = {member.id: member.team for member in people.students(site)}
    is_closed = opened is not None and opened.is_closed
    if not is_closed and not _has_work(site, name, is_new=opened is None):
        return _regroup(site, name, before, latest)
    # Once it has begun, one who is removed from the site stays in it, and their work still counts for a partner.
    wanted = before | latest
    if regroup or (not is_closed and _only_adds_newcomers(before, wanted)):
        return _regroup(site, name, before, wanted)
    kept = dict.fromkeys(latest, "") | before
    tables.store_teams(site, name, kept)
    if _regrouped(kept, wanted):
        return [
            f"{name} keeps its groups, since it has begun. To change them: `grader links --regroup {name}`."
        ]
    return []


def _regroup(site: TermStore, name: str, before: dict[str, str], after: dict[str, str]) -> list[str]:
    """Store an assignment's new groups, and return a line that names the students whose partners change."""
    tables.store_teams(site, name, after)
    changed = _regrouped(before, after)
    if not before or not changed:
        return []
    names = {member.id: who(member.id, member.name) for member in people.students(site, removed_too=True)}
    return [f"Given other partners in {name}: {listed([names[student] for student in changed])}."]


def _only_adds_newcomers(before: dict[str, str], after: dict[str, str]) -> bool:
    """Say whether an assignment has a class, and `after` leaves all of that class in the groups that they have."""
    return bool(before) and all(squash(after[student]) == squash(team) for student, team in before.items())


def _has_work(site: TermStore, name: str, is_new: bool) -> bool:
    """Say whether anything was handed in. If the gradebook cannot be opened, say yes unless `is_new`."""
    try:
        with Gradebook(site.folder / name) as book:
            return tables.has_work(site, book)
    except UsageError:
        return not is_new  # A new one has no gradebook yet. One that cannot be read is left as it is.


def _partners(teams: dict[str, str]) -> dict[str, frozenset[str]]:
    """Return each student's group as a set of students, since a group's name may change while it stays."""
    groups: dict[object, set[str]] = defaultdict(set)
    for student, team in teams.items():
        groups[squash(team) or (student,)].add(student)
    return {student: group for group in map(frozenset, groups.values()) for student in group}


def _regrouped(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """List the students of `after` whose partners are not those of `before`."""
    old, new = _partners(before), _partners(after)
    return [student for student in after if new[student] != old.get(student, {student})]


def take_class(site: TermStore, book: Gradebook) -> list[rosters.Clash]:
    """Put the assignment's class on its gradebook's roster, and return those who had to be left off it."""
    with site.snapshot():
        version, teams = site.metadata("roster"), tables.teams(site, book.folder.name)
        students = [member for member in people.students(site, removed_too=True) if member.id in teams]
    clashes = rosters.take_site_class(book, [as_person(member, teams[member.id]) for member in students])
    book.set_metadata("site_roster", version)
    # To `grader grade`, the term's store is a download: private, and never to be written over.
    book.set_downloads(book.downloads() | {str(site.path.resolve()): {}})
    book.note_change()
    return clashes
