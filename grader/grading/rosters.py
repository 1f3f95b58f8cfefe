"""Decides who is who when a roster comes in, from `grader grade` or from `grader links`.

Grades, files and links all hang on a student's id. So a roster may not give an id to another person, and which
student of a gradebook each student of the course site is, is settled here and stored.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from grader.core.terminal import one_line, who
from grader.errors import UsageError
from grader.gradebook import Gradebook, record
from grader.platforms.matching import Directory, names_differ, squash
from grader.platforms.person import Person

FROM_SITE = -1
"""The `line` of a person who is on a gradebook's roster only because the course site lists them."""
_ROW_NUMBER = re.compile(r"\D{0,8}\d{1,4}")  # an id that a spreadsheet may have filled in, such as 7 or s07
_MAX_NAMED = 20


def is_same_person(one: Person, other: Person) -> bool:
    """Say whether two entries with an id in common are one person, judging by their other ids and names."""
    if _other_ids(one) & _other_ids(other):
        return True
    words, other_words = _words(one), _words(other)
    if _addresses(one) and _addresses(other):
        return not words or not other_words or _has_same_name(one, other)
    if _ROW_NUMBER.fullmatch(one["id"]):
        return words <= other_words or other_words <= words or _has_same_name(one, other)
    return not names_differ(one["name"], other["name"])


def _other_ids(person: Person) -> set[str]:
    """Return a person's addresses, and the ids after their first that cannot be row numbers."""
    return _addresses(person) | {
        key.casefold() for key in person["keys"][1:] if not _ROW_NUMBER.fullmatch(key)
    }


def _addresses(person: Person) -> set[str]:
    return {key.casefold() for key in person["keys"] if "@" in key}


def _words(person: Person) -> set[str]:
    return set(map(squash, re.split(r"[\s,]+", person["name"]))) - {""}


def _has_same_name(one: Person, other: Person) -> bool:
    return bool(Directory([one]).named(other["name"]))


class _Index:
    """Finds a person in a roster by something that nobody else there has."""

    def __init__(self, people: list[Person]) -> None:
        self._directory = Directory(people)
        self._by_other_id: dict[str, list[Person]] = defaultdict(list)
        for person in people:
            for key in _other_ids(person):
                self._by_other_id[key].append(person)

    def with_other_id(self, person: Person) -> Person | None:
        for key in sorted(_other_ids(person)):
            if len(found := self._by_other_id.get(key, [])) == 1:
                return found[0]
        return None

    def has_under_another_id(self, person: Person) -> bool:
        if found := self.with_other_id(person):
            return found["id"] != person["id"]
        namesakes = [namesake["id"] for namesake in self._directory.named(person["name"])]
        return bool(namesakes) and person["id"] not in namesakes


def require_same_people(
    known: list[Person], listed: list[Person], renamed: Collection[str], at_stake: Collection[str]
) -> None:
    """Refuse a roster that gives one of the ids `at_stake` to another person, unless staff say it is `renamed`."""
    before, old_index, new_index = Directory(known).by_id, _Index(known), _Index(listed)
    faults = []
    for person in listed:
        earlier = before.get(person["id"])
        is_checked = person["id"] in at_stake and person["id"] not in renamed
        if earlier and is_checked and _is_someone_else(earlier, person, old_index, new_index):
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


def _is_someone_else(earlier: Person, person: Person, old_index: _Index, new_index: _Index) -> bool:
    if (earlier["name"], earlier["keys"]) == (person["name"], person["keys"]):
        return False
    has_moved = old_index.has_under_another_id(person) or new_index.has_under_another_id(earlier)
    return has_moved or not is_same_person(earlier, person)


def _describe(person: Person) -> str:
    return " ".join(filter(None, [person["name"], *(f"<{key}>" for key in sorted(_addresses(person)))]))


def with_first_ids(known: list[Person], listed: list[Person]) -> list[Person]:
    """Return `listed`, where a known person who has come under a new id keeps the one that they had."""
    listed_ids, known_ids = {person["id"] for person in listed}, {person["id"] for person in known}
    old_index, new_index, people = _Index(known), _Index(listed), []
    for person in listed:
        earlier = old_index.with_other_id(person)
        has_new_id = earlier and person["id"] not in known_ids and earlier["id"] not in listed_ids
        if earlier and has_new_id and new_index.with_other_id(earlier) is person:
            person = person.copy()
            person["id"], person["keys"] = (
                earlier["id"],
                list(dict.fromkeys([earlier["id"], *person["keys"]])),
            )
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
    """Make a roster the assignment's. Those whom the course site has enrolled stay on it."""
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
    book.set_metadata("site_class", site_class)
    return _store(book, given, site_class, accounts)


def _store(
    book: Gradebook, given: list[Person], site_class: list[Person], settled: dict[str, str]
) -> list[Clash]:
    """Store one roster of both lists. `given` keeps its ids, times and groups, and gains the site's.

    `settled` has the matches that were made before, which a new name does not undo.
    """
    given = [person.copy() for person in given]
    directory = Directory(given)
    added, accounts, clashes = [], {}, []
    for member in site_class:
        twin = directory.by_id.get(member["id"]) or directory.with_key(member["keys"])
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
