"""Decides who is who in a gradebook: for rosters, the site's class, downloads, and what staff type."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from grader.core.terminal import one_line, who
from grader.errors import UsageError
from grader.gradebook import Gradebook, record
from grader.gradebook.flags import Flag
from grader.gradebook.lateness import is_later
from grader.gradebook.types import AttemptDetails, Heading, LatePolicy
from grader.platforms.base import Enrolment
from grader.platforms.known import platform_named
from grader.platforms.matching import Directory, Person, addresses, is_same_person, squash
from grader.platforms.roster import as_id, new_person
from grader.platforms.table import label

Match = tuple[list[Person], list[Flag]]
"""The people whom a sender stands for, and any doubt about that. A group has several, and a stranger has none."""

FROM_SITE = -1
"""The `line` of a person who is on a gradebook's roster only because the course site lists them."""
_MAX_NAMED = 20
_SITE_PREFIX = "site:"  # starts the sender's id of a student whose own id is on a classmate's file


def require_same_people(
    known: list[Person], listed: list[Person], renamed: Collection[str], at_stake: Collection[str]
) -> None:
    """Refuse a roster that gives one of the ids `at_stake` to another person, unless staff say it is `renamed`."""
    old, new = Directory(known), Directory(listed)
    faults = []
    for person in listed:
        earlier = old.by_id.get(person["id"])
        is_checked = person["id"] in at_stake and person["id"] not in renamed
        if earlier and is_checked and _is_someone_else(earlier, person, old, new):
            faults.append(
                one_line(f"{person['id']} was {_describe(earlier)}, and is now {_describe(person)}")
            )
    if not faults:
        return
    if len(faults) > _MAX_NAMED:
        faults[_MAX_NAMED:] = [f"and {len(faults) - _MAX_NAMED:,} more"]
    raise UsageError(
        "This roster gives ids to other people, who would get their work and their grades:\n"
        + "".join(f"  {fault}\n" for fault in faults)
        + "The roster was not taken. Give each student the id that they had, and each new student a new id."
        " If it is the same student under a new name or address, add --renamed ID."
    )


def _is_someone_else(earlier: Person, person: Person, old: Directory, new: Directory) -> bool:
    """Say whether an id has passed to another person between the old roster and the new."""
    if (earlier["name"], earlier["keys"]) == (person["name"], person["keys"]):
        return False
    has_moved = old.has_under_another_id(person) or new.has_under_another_id(earlier)
    return has_moved or not is_same_person(earlier, person)


def _describe(person: Person) -> str:
    return " ".join(filter(None, [person["name"], *(f"<{key}>" for key in sorted(addresses(person)))]))


def with_first_ids(known: list[Person], listed: list[Person]) -> list[Person]:
    """Return `listed`, where a known person who has come under a new id keeps the one that they had."""
    old, new, people = Directory(known), Directory(listed), []
    for person in listed:
        earlier = old.with_other_id(person)
        has_new_id = earlier and person["id"] not in old.by_id and earlier["id"] not in new.by_id
        if earlier and has_new_id and new.with_other_id(earlier) is person:
            person = person.copy()
            person["id"] = earlier["id"]
            person["keys"] = list(dict.fromkeys([earlier["id"], *person["keys"]]))
        people.append(person)
    return people


class Clash(NamedTuple):
    """An id that is one person on the course site and another in an assignment's own roster."""

    on_site: Person
    in_roster: Person

    def __str__(self) -> str:
        return one_line(f"{who(self.on_site['id'], self.on_site['name'])} is {self.in_roster['name']}")


def require_same_class(book: Gradebook, listed: list[Person], renamed: Collection[str]) -> None:
    """Refuse a roster that gives another person the id of a student who has work or a decision here."""
    require_same_people(book.metadata("roster") or [], listed, renamed, record.students_with_records(book))


def take_roster(book: Gradebook, listed: list[Person], renamed: Collection[str] = ()) -> None:
    """Make a roster the assignment's. Those whom the course site has enrolled stay on it.

    Raise UsageError if an id that has work or a decision now names someone else, unless it is in `renamed`.
    """
    require_same_class(book, listed, renamed)
    # The check has shown that these ids still stand for the same people.
    accounts, with_records = book.metadata("accounts") or {}, record.students_with_records(book)
    settled = {account: student for account, student in accounts.items() if student in with_records}
    _store(book, listed, book.metadata("site_class") or [], settled)


def take_site_class(book: Gradebook, site_class: list[Person]) -> list[Clash]:
    """Put the course site's class on an assignment's roster, and return those who had to be left off it."""
    earlier = {person["id"]: person for person in book.metadata("site_class") or []}
    accounts = book.metadata("accounts") or {}
    site_groups = {accounts.get(account): person["group"] for account, person in earlier.items()}
    given = []
    for person in book.metadata("roster") or []:
        if person["line"] == FROM_SITE and person["id"] in earlier:
            continue
        if person["group"] == site_groups.get(person["id"]):
            person["group"] = ""  # It came from the site, which is about to give it again.
        given.append(person)
    owners = _owners_of(book, {member["id"] for member in site_class} - accounts.keys())
    book.set_metadata("site_class", site_class)
    clashes = _store(book, given, site_class, accounts)
    # A newcomer's id may be the name of a file that is already a classmate's. That work stays where it is.
    for account, student in book.metadata("accounts").items():
        if owners.get(account) and student not in owners[account]:
            taken = book.metadata("taken_senders") or {}
            book.set_metadata("taken_senders", taken | {account: owners[account]})
    return clashes


def _owners_of(book: Gradebook, sender_ids: set[str]) -> dict[str, list[str]]:
    """Return the students on the roster who have the work that was sent under any of these ids."""
    senders = {attempt.sender_id: attempt.details for attempt in record.attempts(book)}
    if sender_ids.isdisjoint(senders):
        return {}
    matcher = SenderMatcher(book, senders)
    return {sender_id: matcher.students_for(sender_id)[0] for sender_id in sender_ids & senders.keys()}


def site_sender(book: Gradebook, account: str) -> str:
    """Return the sender's id under which to store the uploads of a student of the course site."""
    if account in (book.metadata("taken_senders") or {}):
        return _SITE_PREFIX + account
    return account


def _store(
    book: Gradebook, given: list[Person], site_class: list[Person], settled: dict[str, str]
) -> list[Clash]:
    """Store one roster of the `given` people and the site's class. Return the site's people whose ids clash.

    `given` keeps its ids, times and groups, and gains the site's. `settled` has the matches that were made before,
    which a new name does not undo.
    """
    given = [person.copy() for person in given]
    directory = Directory(given)
    added, accounts, clashes = [], {}, []
    for member in site_class:
        twin = directory.find([member["id"], *member["keys"]]).by_id
        if twin and (settled.get(member["id"]) == twin["id"] or is_same_person(member, twin)):
            twin["keys"] = list(dict.fromkeys(twin["keys"] + member["keys"]))
            twin["group"] = twin["group"] or member["group"]
            accounts[member["id"]] = twin["id"]
        elif twin and twin["id"] == member["id"]:
            clashes.append(Clash(member, twin))
        else:
            added.append(member)
            accounts[member["id"]] = member["id"]
    book.set_metadata("roster", given + added)
    book.set_metadata("accounts", accounts)
    return clashes


def listed_by_download(
    book: Gradebook, listed: Enrolment, given: list[Person] | None, policy: LatePolicy | None
) -> list[Person]:
    """Return the class that a download lists, followed by those whom only the `given` roster has.

    A roster that was given or stored adds its ids to the download's, and its groups if the platform has none.
    """
    known = Directory(given or book.metadata("roster") or [])
    has_groups = any(person["group"] for person in listed.people)
    people, ids = [person.copy() for person in listed.people], set()
    for person in people:
        ids.add(person["id"])
        if _is_class_due(person["due"], policy, listed.due):
            person["due"] = None  # so that they follow assignment.yaml if it changes
        if same := known.find(person["keys"], person["name"], strict=True).by_id:
            ids.add(same["id"])
            person["keys"] = list(dict.fromkeys(person["keys"] + same["keys"]))
            # One with no line is from an earlier download, whose groups may be gone.
            if same["line"] and not has_groups:
                person["group"] = same["group"]
                person["line"] = same["line"]
    return people + [person for person in given or [] if person["id"] not in ids]


def _is_class_due(due: str | None, policy: LatePolicy | None, platform_due: str | None) -> bool:
    """Say whether a due time is just the whole class's, here or on the platform."""
    if policy and due:
        return not is_later(policy, due, None) and not is_later(policy, None, due)
    return due == platform_due


class SenderMatcher:
    """Finds the students on an assignment's roster that each sender in its downloads stands for."""

    def __init__(self, book: Gradebook, senders: dict[str, AttemptDetails]) -> None:
        """Prepare to match `senders`, which has the last attempt of each sender's id."""
        self._roster, self._senders = Directory(book.metadata("roster") or []), senders
        self._assignment, self._accounts = book.outline()["assignment"], book.metadata("accounts") or {}
        self._taken = book.metadata("taken_senders") or {}
        self._earlier = defaultdict(list)  # by sender, the students whose grades rest on their work
        for entry in record.enrolled(book):
            if not entry.partner:
                self._earlier[entry.sender_id].append(entry.student)
        self._namesakes = Counter(squash(sent["name"]) for sent in senders.values())
        # Where hardly any id is on the roster, a match by name is the rule and no cause for doubt.
        self._ids_known = 2 * sum(sender_id in self._roster for sender_id in senders) > len(senders)

    def students_for(self, sender_id: str) -> tuple[list[str], list[Flag]]:
        """Return the ids of the students whom a sender stands for, and any doubt about it."""
        if not self._roster.by_id:
            return [], []
        if sender_id in self._taken:
            return self._first_owners(sender_id)
        account = sender_id.removeprefix(_SITE_PREFIX)
        if account in self._accounts and self._senders[sender_id]["platform"] == "plain":
            return [self._accounts[account]], []
        people, flags = self._match(sender_id)
        return [person["id"] for person in people], flags

    def id_as_stranger(self, sender_id: str) -> str:
        """Return an id for a sender who is not on the roster. Their number may be the id of someone who is."""
        if sender_id in self._roster.by_id:
            return f"{self._senders[sender_id]['platform']}-{sender_id}"
        return sender_id

    def _first_owners(self, sender_id: str) -> tuple[list[str], list[Flag]]:
        """Return those who had a sender's work before a student with that id joined the course site."""
        owners = [
            person["id"] for key in self._taken[sender_id] for person in self._roster.find([key]).people
        ]
        if not owners:
            return [], [Flag("not_on_roster", _why_unmatched(sender_id, []))]
        text = f"The work of {sender_id} stays theirs, though a classmate who joined later has that id."
        return owners, [Flag("matched_by_name", text)]

    def _match(self, sender_id: str) -> Match:
        """Match a sender by their group's name, then by their ids, and last by their own name."""
        sent = self._senders[sender_id]
        name, platform = sent["name"], platform_named(sent["platform"])
        keys = [*sent["keys"], sender_id, *platform.aliases(sender_id, self._assignment)]
        person = self._roster.find(keys, name, strict=platform.local_ids).by_id
        if (name or not person) and (group := self._roster.in_group(name or keys[-1])):
            return group, []
        if person and platform.could_be(name, person["name"]):
            return [person], []
        guess, flags = self._by_name(sender_id, person)
        # Work stays with the student who has it. Only an id or a group in the roster moves it, and no guess does.
        earlier = self._earlier[sender_id]
        owner = self._roster.by_id.get(earlier[0]) if len(earlier) == 1 else None
        if owner and not person and owner not in guess:
            text = f"The work of {sender_id} stays theirs, though the name alone no longer shows that."
            return [owner], [Flag("matched_by_name", text)]
        return guess, flags

    def _by_name(self, sender_id: str, with_that_id: Person | None) -> Match:
        """Match a sender whose id is nobody's, or is that of someone with another name."""
        name = self._senders[sender_id]["name"]
        named = self._roster.named(name or sender_id)
        if len(named) == 1 and not name:
            return named, []
        is_plausible = len(named) == 1 and self._namesakes[squash(name)] == 1
        if with_that_id and not is_plausible:
            text = f"Handed in as {name}. If that is a group, give the roster a group column."
            return [with_that_id], [Flag("unknown_group", text)]
        if not named and platform_named(self._senders[sender_id]["platform"]).free_names:
            named = self._roster.standing_in(sender_id)
            is_plausible = _is_one_or_one_group(named)
        if not is_plausible:
            return [], [Flag("not_on_roster", _why_unmatched(sender_id, named))]
        if self._ids_known:
            return named, [
                Flag("matched_by_name", f"Matched by name, since the id {sender_id} is not theirs.")
            ]
        return named, []


def _is_one_or_one_group(people: list[Person]) -> bool:
    groups = {squash(person["group"]) for person in people}
    return len(people) == 1 or (len(groups) == 1 and "" not in groups)


def _why_unmatched(sender_id: str, candidates: list[Person]) -> str:
    """Return the text of the flag for a sender who matches nobody on the roster, or several `candidates`."""
    if not candidates:
        return "Not on the roster."
    cause = "The file names several people"
    if len({squash(person["name"]) for person in candidates}) == 1:
        cause = "Two people have this name"
    return f"{cause}. Put {sender_id} in a roster column headed platform id."


class Lookup:
    def __init__(self, book: Gradebook) -> None:
        self._problems = book.outline()["problems"]
        students = record.student_details(book).items()
        self._directory = Directory([new_person([student, *d["keys"]], d["name"]) for student, d in students])

    def student(self, text: str) -> str:
        """Return the id of the student with this id or name. Raise UsageError if there is none, or several."""
        found = self._directory.find([text, as_id(text)], text).people
        if len(found) > 1:
            raise UsageError(f"{text!r} could be {' or '.join(p['id'] for p in found)}. Give the id.")
        if not found:
            raise UsageError(f"There is no student {text!r}. {_nearest(text, list(self._directory.by_id))}")
        return found[0]["id"]

    def problem(self, text: str) -> Heading:
        """Return the problem that has this name or title. Raise UsageError unless exactly one has."""
        found = [p for p in self._problems if p["name"] == text]
        found = found or [p for p in self._problems if label(text) in (label(p["name"]), label(p["title"]))]
        if len(found) != 1:
            names = [problem["name"] for problem in self._problems]
            raise UsageError(f"There is no problem {text!r}. {_nearest(text, names)}")
        return found[0]


def _nearest(text: str, names: list[str]) -> str:
    """Return a sentence that suggests the most similar of the names, or else says where they are listed."""
    near = difflib.get_close_matches(text, names, n=1)
    if near:
        return f"Did you mean {near[0]}?"
    return "grades.csv lists them."
