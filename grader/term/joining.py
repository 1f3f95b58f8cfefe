"""Joins the students of a term's gradebooks: by emails, then other ids, and last by a name that only one has.

A match by name is made once, and remembered. A namesake who joins the course later does not undo it.
"""

import difflib
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

from grader.core.terminal import one_line, who
from grader.errors import UsageError
from grader.gradebook.flags import Flag
from grader.gradebook.types import Row
from grader.platforms.matching import Directory, names_differ, new_person
from grader.term.folders import Graded
from grader.term.policy import PolicySource
from grader.term.totals import TermStudent

MAX_NAMED = 6  # namesakes in one message
_BY_NAME = Flag("matched_by_name", "Joined across assignments by name, since no id is shared.")


class Enrolment(NamedTuple):
    """A student in one gradebook."""

    assignment: str
    row: Row
    ids: list[str]  # that last beyond this assignment, and are theirs alone

    @property
    def place(self) -> str:
        return f"{self.assignment}/{self.row['student']}"

    @property
    def evidence(self) -> str:
        """All that it is matched by. If a better roster changes this, it is matched afresh."""
        return json.dumps([self.place, self.row["name"], sorted(self.ids)])

    def __str__(self) -> str:
        return who(self.place, self.row["name"])


@dataclass(eq=False)
class Joined:
    """Entries that are known to be one student."""

    entries: dict[str, Enrolment]  # by assignment
    flags: list[Flag] = field(default_factory=list)
    vouched: bool = False  # by course.yaml

    def kinds(self) -> frozenset[str]:
        return frozenset(_kind(key) for entry in self.entries.values() for key in entry.ids)

    def traits(self) -> frozenset[str]:
        """Return what two records of one student cannot both have: a gradebook, or a kind of id that differs."""
        return self.kinds() | {f"in {name}" for name in self.entries}

    def __str__(self) -> str:
        return str(next(iter(self.entries.values())))


class TermClass:
    """The term's students."""

    def __init__(self, folders: list[Graded], source: PolicySource, name_matches: dict[str, int]) -> None:
        """Prepare to join the students of several gradebooks.

        `name_matches` is what the method of that name returned in the last run.
        """
        entries = [entry for graded in folders for entry in _entries(graded)]
        self._source, self._order = source, [graded.name for graded in folders]
        self._joined = {entry.place: Joined({entry.assignment: entry}) for entry in entries}
        self._by_key, self._by_name = _index(entries)
        self._names = Directory([new_person([name], name) for name in self._by_name if name])
        self._join_by_ids()
        self._join_as_told()
        self._refuse_shifted_ids()
        self._join_as_before(entries, name_matches)
        self._join_by_names()
        self._members = {joined: self._member(joined) for joined in self._everyone()}
        self.members = _with_own_ids(self._members)

    def find(self, text: str, setting: str) -> TermStudent:
        """Return the student whom a setting names by an id or a name. Raise UsageError unless exactly one fits."""
        found = self._with_id(text) or self._named(text)
        if len(found) != 1:
            raise self._not_one(text, setting, found)
        return self._members[found[0]]

    def name_matches(self) -> dict[str, int]:
        """Return a number for the person of each entry that was joined by name."""
        by_name = [joined for joined in self._everyone() if _BY_NAME in joined.flags]
        return {entry.evidence: at for at, joined in enumerate(by_name) for entry in joined.entries.values()}

    def _everyone(self) -> list[Joined]:
        return list(dict.fromkeys(self._joined.values()))

    def _holders(self, entries: Iterable[Enrolment]) -> list[Joined]:
        return list(dict.fromkeys(self._joined[entry.place] for entry in entries))

    def _with_id(self, text: str) -> list[Joined]:
        """Return the students who have this id or, if none does, an address that has it before the @."""
        key = _fold(text)
        mailed = (e for k, entries in self._by_key.items() if k.startswith(f"{key}@") for e in entries)
        return self._holders(self._by_key.get(key) or mailed)

    def _named(self, name: str) -> list[Joined]:
        """Return those who have or had this name, in any order of its words."""
        return self._holders(entry for one in self._names.named(name) for entry in self._by_name[one["id"]])

    def _not_one(self, text: str, setting: str, found: list[Joined]) -> UsageError:
        """Return the error for a setting's name or id that fits nobody, or several students."""
        if found:
            cause = f"{text!r} could be {' or '.join(map(str, found[:5]))}. Give the id."
        else:
            near = difflib.get_close_matches(_fold(text), [key for key in self._by_key if "/" not in key], 1)
            remedy = f"Did you mean {near[0]}?" if near else "Give their id."
            cause = f"there is no student {text!r}. {remedy}"
        return self._source.error(setting, one_line(cause))

    def _merge(self, group: list[Joined], why: str) -> Joined:
        """Merge the group into its first student, and return that one. `why` is what joins them.

        Raise UsageError if two of them are in one gradebook and neither has dropped.
        """
        first, *others = group
        for other in others:
            for name, entry in other.entries.items():
                rival = first.entries.setdefault(name, entry)
                if rival.row["status"] == "dropped":
                    first.entries[name] = entry
                elif rival is not entry and entry.row["status"] != "dropped":
                    raise _refusal(
                        f"{rival} and {entry} cannot be told apart: {why} makes them one student. Grade {name}"
                        " with a roster that gives each student's ids, or mark one `dropped` in `grader adjust`."
                    )
                self._joined[entry.place] = self._joined[rival.place] = first
            first.flags += other.flags
            first.vouched |= other.vouched
        return first

    def _join_by_ids(self) -> None:
        """Merge the entries that share an address, then another id, then a login with the address that has it."""
        addresses = defaultdict(list)
        for key in self._by_key:
            if _kind(key) == "email":
                addresses[key.partition("@")[0]].append(key)
                self._merge(self._holders(self._by_key[key]), f"the address {key}")
        for key, entries in self._by_key.items():
            if len(group := self._holders(entries)) == 1:
                continue
            # If they are classmates with different addresses, the id was just given out again.
            if not (_meet(group) and all("email" in joined.kinds() for joined in group)):
                self._merge(group, f"the id {key}")
        for login, keys in addresses.items():
            if len(keys) == 1 and login in self._by_key:
                group = self._holders(self._by_key[keys[0]] + self._by_key[login])
                if not _meet(group):
                    self._merge(group, f"the id {login}")

    def _join_as_told(self) -> None:
        """Merge the students whom `same_student` lists together. Raise UsageError if an id is not one student's."""
        for ids in self._source.policy.same_student:
            group = []
            for text in ids:
                if len(found := self._with_id(text)) != 1:
                    raise self._not_one(text, "same_student", found)
                group += found
            self._merge(list(dict.fromkeys(group)), f"same_student in {self._source.path}").vouched = True

    def _refuse_shifted_ids(self) -> None:
        """Refuse an id that joins two names if another id has one of them, as when ids are row numbers."""
        for joined in self._everyone():
            entries = list(joined.entries.values())
            if joined.vouched or not _doubts_of_names(entries):
                continue
            if any(self._named(name) != [joined] for name in _names(entries)):
                raise _refusal(
                    f"One id stands for different students: {', '.join(map(str, entries))}. They would get each"
                    " other's slip days and totals. Grade those assignments with rosters that have emails."
                    f" If it is one student, list these ids under same_student in {self._source.path}."
                )

    def _join_as_before(self, entries: list[Enrolment], name_matches: dict[str, int]) -> None:
        """Merge again the entries that the last run joined by name, if they could still be one student."""
        by_person = defaultdict(list)
        for entry in entries:
            if entry.evidence in name_matches:
                by_person[name_matches[entry.evidence]].append(entry)
        for matched in by_person.values():
            group = self._holders(matched)
            if len(group) > 1 and _could_be_one(group) and not any(joined.vouched for joined in group):
                self._merge(group, "the name").flags.append(_BY_NAME)

    def _join_by_names(self) -> None:
        """Merge the students of one name who could be one person. Raise UsageError if it is unclear which are.

        Those whom only their ids keep apart are flagged.
        """
        for group in self._namesakes():
            named = [str(joined) for joined in group[:MAX_NAMED]]
            # One of each sort is enough, so that a large class of namesakes is compared quickly.
            sorts = {joined.traits(): joined for joined in group}.values()
            if _could_be_one(group):
                self._merge(group, "the name").flags.append(_BY_NAME)
            elif any(map(_could_be_one, combinations(sorts, 2))):
                more = " and more" if len(group) > MAX_NAMED else ""
                raise _refusal(
                    f"{', '.join(named)}{more} cannot be told apart: two students have this name, and no id joins"
                    " their work. Grade those assignments with a --roster that has emails, such as Moodle's grading"
                    f" worksheet, or list each student's ids under same_student in {self._source.path}."
                )
            elif not _meet(group):
                text = f"{' and '.join(named)} have one name and other ids, so each has a row."
                for joined in group:
                    joined.flags.append(Flag("doubtful_identity", text))

    def _namesakes(self) -> list[list[Joined]]:
        """Return each group of two or more students who are linked by a name that they have or had."""
        groups = {joined: [joined] for joined in self._everyone()}
        for name in self._by_name:
            alike = self._named(name)
            for joined in alike:
                if (other := groups[joined]) is not (first := groups[alike[0]]):
                    first += other
                    groups.update(dict.fromkeys(other, first))
        return [group for joined, group in groups.items() if len(group) > 1 and group[0] is joined]

    def _member(self, joined: Joined) -> TermStudent:
        """Make the term's student. They go by their latest name, and by the ids of a roster if one has them."""
        entries = [joined.entries[name] for name in self._order if name in joined.entries]
        ids = _ids_best_first(entries)
        flags = list(dict.fromkeys(joined.flags))
        if not joined.vouched:
            flags += _doubts_of_names(entries)
        rows = {entry.assignment: entry.row for entry in entries}
        return TermStudent(ids[0], _names(entries)[-1], ids[1:], rows, flags)


def _refusal(message: str) -> UsageError:
    return UsageError(one_line(message))  # It quotes names, which may hold line breaks.


def _ids_best_first(entries: list[Enrolment]) -> list[str]:
    """List a student's ids, starting with those of the latest entry that has several, as a roster's does."""
    latest_first = entries[::-1]
    best_first = sorted(latest_first, key=lambda entry: len(entry.ids) <= 1)
    return list(dict.fromkeys(key for entry in best_first for key in entry.ids)) or [entries[0].place]


def _names(entries: list[Enrolment]) -> list[str]:
    """Return the entries' names in order, or [""] if none has one."""
    return [entry.row["name"] for entry in entries if entry.row["name"]] or [""]


def _doubts_of_names(entries: list[Enrolment]) -> list[Flag]:
    """Flag a student with two unlike names, unless each of their entries has an address to vouch for it."""
    if all(any("@" in key for key in entry.ids) for entry in entries):
        return []
    names = _names(entries)
    if not any(names_differ(name, names[-1]) for name in set(names) - {names[-1]}):
        return []
    return [Flag("doubtful_identity", f"An id joins the names {' and '.join(dict.fromkeys(names))}.")]


def _index(entries: list[Enrolment]) -> tuple[dict[str, list[Enrolment]], dict[str, list[Enrolment]]]:
    """Return the entries by each of their ids, and by their name."""
    by_key, by_name = defaultdict(list), defaultdict(list)
    for entry in entries:
        by_name[entry.row["name"]].append(entry)
        for key in {_fold(key) for key in (entry.place, *entry.ids)}:
            by_key[key].append(entry)
    return by_key, by_name


def _entries(graded: Graded) -> list[Enrolment]:
    """List a gradebook's students. An id that two share, such as an address of `none`, is left out."""
    holders = defaultdict(set)
    for student, ids in graded.lasting_ids.items():
        for key in ids:
            holders[_fold(key)].add(student)
    entries = []
    for row in graded.rows:
        ids = graded.lasting_ids[row["student"]]
        own = [key for key in ids if len(holders[_fold(key)]) == 1 or key == row["student"]]
        entries.append(Enrolment(graded.name, row, [key for key in own if any(map(str.isalnum, key))]))
    return entries


def _with_own_ids(members: dict[Joined, TermStudent]) -> list[TermStudent]:
    """Return the students sorted by id, after taking from each of them any id that another has too."""
    holders = defaultdict(list)
    for member in members.values():
        for key in {member.student, *member.ids}:
            holders[key].append(member)
    for joined, member in members.items():
        own = [key for key in (member.student, *member.ids) if len(holders[key]) == 1]
        member.student, *member.ids = own or [next(iter(joined.entries.values())).place]
    return sorted(members.values(), key=lambda member: member.student)


def _could_be_one(group: Iterable[Joined]) -> bool:
    """Say whether these could be one student: no two are in one gradebook, or have the same sort of id."""
    traits = [joined.traits() for joined in group]
    return len(frozenset().union(*traits)) == sum(map(len, traits))


def _meet(group: list[Joined]) -> bool:
    """Say whether two of these students are in the same gradebook."""
    return len({name for joined in group for name in joined.entries}) < sum(len(j.entries) for j in group)


def _kind(key: str) -> str:
    """Return what sort of id this is. One student has no two different ids of one sort."""
    if ":" in key:
        return key.partition(":")[0]  # It is a platform's own.
    if "@" in key:
        return "email"
    return "number" if key.isdigit() else "login"


def _fold(key: str) -> str:
    """Return an id as it is after a spreadsheet has dropped its zeros."""
    if key.isdigit():
        return key.lstrip("0")
    return key.strip().casefold()
