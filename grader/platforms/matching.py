"""Describes the people of a roster, and holds the rules by which they are recognised.

When in doubt, there is no match.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple, TypedDict

from grader.gradebook.types import SetLateness


class WorkState(TypedDict, total=False):
    """What a roster's row says of one student's work."""

    submitted: str | None
    due: str | None  # their own, by an extension or an override
    unread_due: str  # such a date, in a language that is not known here
    draft: bool
    locked: bool  # whether the platform would skip a grade for them
    has_section_due: bool  # This and the next are as in PlatformState. Only they may be absent from a Person.
    set_lateness: SetLateness


class Person(WorkState):
    id: str
    name: str
    keys: list[str]  # every id that they are known by
    group: str
    line: int  # of the roster's file; 0 if they are not from a file


def new_person(
    keys: list[str], name: str, group: str = "", line: int = 0, state: WorkState | None = None
) -> Person:
    """Make a person whose id is the first of `keys`."""
    unknown = WorkState(submitted=None, due=None, unread_due="", draft=False, locked=False)
    return {
        "id": keys[0],
        "name": name,
        "keys": keys,
        "group": group,
        "line": line,
        **unknown,
        **(state or {}),
    }


_ROW_NUMBER = re.compile(r"\D{0,8}\d{1,4}")  # an id that a spreadsheet may have filled in, such as 7 or s07

Terms = Callable[[Person], Iterable[str]]

Span = tuple[int, int]
"""The first word of a part of a name, and the word after its last."""


class Found(NamedTuple):
    """Whom some ids and a name may stand for."""

    by_id: Person | None
    by_name: list[Person]

    @property
    def people(self) -> list[Person]:
        """Return the one who has the id or, failing that, all who have the name."""
        return [self.by_id] if self.by_id else self.by_name


class Directory:
    """The people of a roster, indexed by id, by name and by group."""

    def __init__(self, people: list[Person]) -> None:
        self.by_id = {person["id"]: person for person in people}
        self._people = list(people)
        self._indexes: dict[Terms, dict[str, list[Person]]] = {}

    def _index(self, terms_of: Terms) -> dict[str, list[Person]]:
        """Return the people by each of the terms that `terms_of` gives for them. It is made on first use."""
        if terms_of not in self._indexes:
            index = defaultdict(list)
            for person in self._people:
                for term in set(terms_of(person)):
                    index[term].append(person)
            self._indexes[terms_of] = dict(index)
        return self._indexes[terms_of]

    def __contains__(self, key: object) -> bool:
        return str(key).casefold() in self._index(_folded_keys)

    def find(self, keys: Iterable[str], name: str = "", strict: bool = False) -> Found:
        """Find the one person who has any of these ids, and all who have this name.

        If `strict`, an id does not count when the name is plainly someone else's.
        """
        namesakes = self.named(name)
        for key in keys:
            holders = self._holders_of(key)
            if len(holders) == 1 and not (strict and _contradicts(name, namesakes, holders[0])):
                return Found(holders[0], namesakes)
        return Found(None, namesakes)

    def with_other_id(self, person: Person) -> Person | None:
        """Return the one entry that has a person's address or another lasting id of theirs, under any main id."""
        for key in sorted(_other_ids(person)):
            if len(found := self._index(_other_ids).get(key, [])) == 1:
                return found[0]
        return None

    def has_under_another_id(self, person: Person) -> bool:
        """Say whether this roster lists a person from another roster, and gives them a different main id."""
        found = Found(self.with_other_id(person), self.named(person["name"])).people
        return bool(found) and all(entry["id"] != person["id"] for entry in found)

    def named(self, name: str) -> list[Person]:
        """Return everyone who has this name, with the family name first or last."""
        return self._index(_name_rotations).get(squash(name), [])

    def in_group(self, name: str) -> list[Person]:
        """Return the members of the group that has this name."""
        return self._index(_group_names).get(squash(name), [])

    def standing_in(self, text: str) -> list[Person]:
        """Return those whose whole name, or an id, appears in a file's name, and not as part of a longer match."""
        spans = self._mentions(_words(text))
        mentions = [found for span, found in spans.items() if not _is_inside_another(span, spans)]
        people = {found[0]["id"]: found[0] for found in mentions if len(found) == 1}
        certain = set(people)
        for found in mentions:
            # An id that also appears settles which of two namesakes is meant.
            if certain.isdisjoint(person["id"] for person in found):
                people.update((person["id"], person) for person in found)
        return list(people.values())

    def _holders_of(self, key: str) -> list[Person]:
        """Return those who have an id exactly, or else in another case, or else loosely."""
        if key in self.by_id:
            return [self.by_id[key]]
        return self._index(_folded_keys).get(key.casefold()) or self._index(_loose_keys).get(_loose(key), [])

    def _mentions(self, words: list[str]) -> dict[Span, list[Person]]:
        """Return the people whose name or id is spelt by each run of consecutive words."""
        by_name, by_key, spans = self._index(_name_rotations), self._index(_squashed_keys), {}
        for start, end in combinations(range(len(words) + 1), 2):
            part = "".join(words[start:end])
            # A short number is as likely to count copies, or to number the assignment.
            shortest_id = 4 if part.isdigit() else 3
            if part in by_name:
                spans[start, end] = by_name[part]
            elif len(part) >= shortest_id and part in by_key:
                spans[start, end] = by_key[part]
        return spans


def is_same_person(one: Person, other: Person) -> bool:
    """Say whether two entries with an id in common are one person, judging by their other ids and names."""
    if _other_ids(one) & _other_ids(other):
        return True
    words, other_words = _name_parts(one), _name_parts(other)
    has_same_name = squash(other["name"]) in _name_rotations(one)
    if addresses(one) and addresses(other):
        return not words or not other_words or has_same_name
    if _ROW_NUMBER.fullmatch(one["id"]):
        return words <= other_words or other_words <= words or has_same_name
    return not names_differ(one["name"], other["name"])


def _other_ids(person: Person) -> set[str]:
    """Return a person's addresses, and the ids after their first that cannot be row numbers."""
    return addresses(person) | {
        key.casefold() for key in person["keys"][1:] if not _ROW_NUMBER.fullmatch(key)
    }


def addresses(person: Person) -> set[str]:
    return {key.casefold() for key in person["keys"] if "@" in key}


def _name_parts(person: Person) -> set[str]:
    return set(map(squash, re.split(r"[\s,]+", person["name"]))) - {""}


def _contradicts(name: str, namesakes: list[Person], person: Person) -> bool:
    """Say whether a name shares no word with a person's, or belongs to others."""
    return names_differ(name, person["name"]) or (bool(namesakes) and person not in namesakes)


def squash(name: str) -> str:
    """Return a name in lower case, without accents, spaces and punctuation."""
    return "".join(_words(name))


def names_differ(one: str, other: str) -> bool:
    """Say whether two names are both known and share no word. Moodle calls anonymous students Participant."""
    if not one or not other or one == "Participant":
        return False
    return not _shares_a_word(one, other) and not _shares_a_word(other, one)


def is_run_together(text: str, name: str) -> bool:
    """Say whether `text` is `name` as Canvas writes it. One word is not enough: "okaforberg" is a pair's name."""
    words = _words(name)
    return sum(word in squash(text) for word in words) >= min(2, len(words))


def _folded_keys(person: Person) -> list[str]:
    return [key.casefold() for key in person["keys"]]


def _loose_keys(person: Person) -> list[str]:
    return [_loose(key) for key in person["keys"]]


def _group_names(person: Person) -> Iterable[str]:
    return filter(None, [squash(person["group"])])


def _squashed_keys(person: Person) -> list[str]:
    return [squash(form) for key in person["keys"] for form in (key, key.partition("@")[0])]


def _name_rotations(person: Person) -> list[str]:
    """Return the forms under which "Mira Okafor", "Okafor, Mira" and Canvas's "okaformira" are one name."""
    words = _words(person["name"])
    return ["".join(words[start:] + words[:start]) for start in range(len(words))]


def _is_inside_another(span: Span, spans: Iterable[Span]) -> bool:
    return any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)


def _shares_a_word(name: str, other: str) -> bool:
    return any(word in squash(other) for word in _words(name) if len(word) > 1)


def _words(name: str) -> list[str]:
    """Return the words of a name, in lower case and without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    if not letters.isascii():
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", letters)


def _loose(key: str) -> str:
    """Return a number without leading zeros and separators, or an email address without its domain."""
    key = key.casefold().partition("@")[0]
    if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", key):
        key = re.sub(r"\D", "", key)
    return key.lstrip("0") if key.isdigit() else key
