"""Who is who across the assignments: by emails, then other ids, and last by a name that only one has."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from grader.core.errors import UsageError
from grader.core.terminal import one_line, who
from grader.gradebook.flags import Flag
from grader.gradebook.totals import TermStudent
from grader.gradebook.types import Row
from grader.grading.term.folders import Graded
from grader.grading.term.policy import PolicySource
from grader.platforms.matching import Directory, names_differ
from grader.platforms.person import new_person


class Seat(NamedTuple):
    """A student in one gradebook."""

    assignment: str
    row: Row
    ids: list[str]  # that last beyond this assignment, and are theirs alone

    @property
    def place(self) -> str:
        return f"{self.assignment}/{self.row['student']}"

    def __str__(self) -> str:
        return who(self.place, self.row["name"])


@dataclass(eq=False)
class Joined:
    """Entries that are known to be one student."""

    entries: dict[str, Seat]  # by assignment
    flags: list[Flag] = field(default_factory=list)
    vouched: bool = False  # by course.yaml

    def kinds(self) -> frozenset[str]:
        return frozenset(_kind(key) for entry in self.entries.values() for key in entry.ids)

    def __str__(self) -> str:
        return str(next(iter(self.entries.values())))


class TermClass:
    """The term's students."""

    def __init__(self, folders: list[Graded], source: PolicySource) -> None:
        entries = [entry for graded in folders for entry in _entries(graded)]
        self._source, self._order = source, [graded.name for graded in folders]
        self._joined = {entry.place: Joined({entry.assignment: entry}) for entry in entries}
        self._by_key: dict[str, list[Seat]] = defaultdict(list)
        self._by_name: dict[str, list[Seat]] = defaultdict(list)
        for entry in entries:
            self._by_name[entry.row["name"]].append(entry)
            for key in {_fold(key) for key in (entry.place, *entry.ids)}:
                self._by_key[key].append(entry)
        self._names = Directory([new_person([name], name) for name in self._by_name if name])
        self._join_by_ids()
        self._join_as_told()
        self._join_by_names()
        self._members = {joined: self._member(joined) for joined in self._everyone()}
        self.members = _with_own_ids(self._members)

    def find(self, text: str, setting: str) -> TermStudent:
        """By any of their ids, or by a name that only one has."""
        found = self._with_id(text) or self._named(text)
        if len(found) != 1:
            raise self._not_one(text, setting, found)
        return self._members[found[0]]

    def _everyone(self) -> list[Joined]:
        return list(dict.fromkeys(self._joined.values()))

    def _holders(self, entries: Iterable[Seat]) -> list[Joined]:
        return list(dict.fromkeys(self._joined[entry.place] for entry in entries))

    def _with_id(self, text: str) -> list[Joined]:
        key = _fold(text)
        mailed = (e for k, entries in self._by_key.items() if k.startswith(f"{key}@") for e in entries)
        return self._holders(self._by_key.get(key) or mailed)

    def _named(self, name: str) -> list[Joined]:
        """In any order of its words, now or earlier in the term."""
        return self._holders(entry for one in self._names.named(name) for entry in self._by_name[one["id"]])

    def _not_one(self, text: str, setting: str, found: list[Joined]) -> UsageError:
        if found:
            cause = f"{text!r} could be {' or '.join(map(str, found[:5]))}. Give the id."
        else:
            near = difflib.get_close_matches(_fold(text), [key for key in self._by_key if "/" not in key], 1)
            cause = f"there is no student {text!r}. " + (
                f"Did you mean {near[0]}?" if near else "Give their id."
            )
        return self._source.error(setting, one_line(cause))

    def _merge(self, group: list[Joined], why: str) -> Joined:
        first, *others = group
        for other in others:
            for name, entry in other.entries.items():
                rival = first.entries.setdefault(name, entry)
                if rival.row["status"] == "dropped":
                    first.entries[name] = entry
                elif rival is not entry and entry.row["status"] != "dropped":
                    raise UsageError(
                        one_line(
                            f"{rival} and {entry} cannot be told apart: {why} makes them one student. Grade {name}"
                            " with a roster that gives each student's ids, or mark one `dropped` in `grader adjust`."
                        )
                    )
                self._joined[entry.place] = self._joined[rival.place] = first
            first.flags += other.flags
            first.vouched |= other.vouched
        return first

    def _join_by_ids(self) -> None:
        addresses = defaultdict(list)
        for key in self._by_key:
            if _kind(key) == "email":
                addresses[key.partition("@")[0]].append(key)
                self._merge(self._holders(self._by_key[key]), f"the address {key}")
        for key, entries in self._by_key.items():
            if len(group := self._holders(entries)) > 1 and not _have_own_addresses(group):
                self._merge(group, f"the id {key}")
        for login, keys in addresses.items():
            if len(keys) == 1 and login in self._by_key:
                group = self._holders(self._by_key[keys[0]] + self._by_key[login])
                if not _meet(group):
                    self._merge(group, f"the id {login}")

    def _join_as_told(self) -> None:
        for ids in self._source.policy.same_student:
            group = []
            for text in ids:
                if len(found := self._with_id(text)) != 1:
                    raise self._not_one(text, "same_student", found)
                group += found
            self._merge(list(dict.fromkeys(group)), f"same_student in {self._source.path}").vouched = True

    def _join_by_names(self) -> None:
        for group in self._namesakes():
            # Two are not one if a gradebook has both, or if each has, say, an address, since those differ.
            shapes = [{*joined.kinds(), *(f"in {name}" for name in joined.entries)} for joined in group]
            if len(set().union(*shapes)) == sum(map(len, shapes)):
                flag = Flag("matched_by_name", "Joined across assignments by name, since no id is shared.")
                self._merge(group, "the name").flags.append(flag)
            elif any(one.isdisjoint(other) for one, other in combinations(set(map(frozenset, shapes)), 2)):
                raise UsageError(
                    one_line(
                        f"{', '.join(map(str, group[:6]))}{' and more' * (len(group) > 6)} cannot be told apart:"
                        " two students have this name, and no id joins their work. Grade those assignments with"
                        " a --roster that has emails, such as Moodle's grading worksheet, or list each"
                        f" student's ids under same_student in {self._source.path}."
                    )
                )
            elif not _meet(group):
                text = f"{' and '.join(map(str, group[:6]))} have one name and other ids, so each has a row."
                for joined in group:
                    joined.flags.append(Flag("doubtful_identity", text))

    def _namesakes(self) -> list[list[Joined]]:
        groups = {joined: [joined] for joined in self._everyone()}
        for name in self._by_name:
            alike = self._named(name)
            for joined in alike:
                if (other := groups[joined]) is not (first := groups[alike[0]]):
                    first += other
                    groups.update(dict.fromkeys(other, first))
        return [group for joined, group in groups.items() if group[1:] and group[0] is joined]

    def _member(self, joined: Joined) -> TermStudent:
        """They go by their latest name and id. Several ids come from a roster, which knows best."""
        entries = [joined.entries[name] for name in self._order if name in joined.entries]
        best_first = sorted(entries, key=lambda entry: len(entry.ids) > 1)[::-1]
        ids = list(dict.fromkeys(key for entry in best_first for key in entry.ids)) or [entries[0].place]
        names = [entry.row["name"] for entry in entries if entry.row["name"]]
        flags = list(dict.fromkeys(joined.flags))
        unsure = not joined.vouched and not all(any("@" in key for key in entry.ids) for entry in entries)
        if unsure and any(names_differ(name, names[-1]) for name in set(names) - set(names[-1:])):
            text = f"An id joins the names {' and '.join(dict.fromkeys(names))}."
            flags.append(Flag("doubtful_identity", text))
        rows = {entry.assignment: entry.row for entry in entries}
        return TermStudent(ids[0], names[-1] if names else "", ids[1:], rows, flags)


def _entries(graded: Graded) -> list[Seat]:
    """An id that two share, such as an address of `none`, is nobody's, unless it is the one that names a row."""
    holders = defaultdict(set)
    for student, ids in graded.lasting_ids.items():
        for key in ids:
            holders[_fold(key)].add(student)
    entries = []
    for row in graded.rows:
        ids = graded.lasting_ids[row["student"]]
        own = [key for key in ids if len(holders[_fold(key)]) == 1 or key == row["student"]]
        entries.append(Seat(graded.name, row, [key for key in own if any(map(str.isalnum, key))]))
    return entries


def _with_own_ids(members: dict[Joined, TermStudent]) -> list[TermStudent]:
    """In order of id. Where a number was given to two, each goes by another id."""
    holders = defaultdict(list)
    for member in members.values():
        for key in {member.student, *member.ids}:
            holders[key].append(member)
    for joined, member in members.items():
        own = [key for key in (member.student, *member.ids) if len(holders[key]) == 1]
        member.student, *member.ids = own or [next(iter(joined.entries.values())).place]
    return sorted(members.values(), key=lambda member: member.student)


def _meet(group: list[Joined]) -> bool:
    """Whether a gradebook has two of them."""
    return len({name for joined in group for name in joined.entries}) < sum(len(j.entries) for j in group)


def _have_own_addresses(group: list[Joined]) -> bool:
    """Then an id that they share was given out again, and joins nobody."""
    return _meet(group) and all("email" in joined.kinds() for joined in group)


def _kind(key: str) -> str:
    if (platform := key.partition(":")[0]) != key:
        return platform
    return "email" if "@" in key else "number" if key.isdigit() else "login"


def _fold(key: str) -> str:
    """As it is after a spreadsheet has dropped its zeros."""
    return key.lstrip("0") if key.isdigit() else key.strip().casefold()
