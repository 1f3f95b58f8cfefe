"""Finds the student on an assignment's roster that each sender in a download stands for."""

from collections import Counter
from typing import NamedTuple

from grader.gradebook.flags import Flag
from grader.gradebook.types import AttemptDetails
from grader.platforms.known import platform_named
from grader.platforms.matching import Directory, squash
from grader.platforms.person import Person


class Match(NamedTuple):
    students: list[str]  # several for a group, and none for a sender who is not on the roster
    doubts: list[Flag]


def _match(people: list[Person], *doubts: Flag) -> Match:
    return Match([person["id"] for person in people], list(doubts))


class Identifier:
    def __init__(
        self,
        roster: list[Person],
        senders: dict[str, AttemptDetails],
        assignment: str,
        accounts: dict[str, str],
        earlier: dict[str, str],
    ) -> None:
        """Prepare to match a download's senders to the roster.

        `senders` has the last attempt of each sender's id. `accounts` has the matches that rosters.py made, and
        `earlier` has those that this gradebook's grades rest on.
        """
        self._directory, self._senders = Directory(roster), senders
        self._assignment, self._accounts, self._earlier = assignment, accounts, earlier
        self._namesakes = Counter(squash(sent["name"]) for sent in senders.values())
        # Where hardly any id is on the roster, a match by name is the rule and no cause for doubt.
        self._ids_known = 2 * sum(sender_id in self._directory for sender_id in senders) > len(senders)

    def identify(self, sender_id: str) -> Match:
        """Return the students whom a sender stands for, and any doubt about it."""
        sent = self._senders[sender_id]
        if not self._directory.by_id:
            return _match([])
        if sender_id in self._accounts and sent["platform"] == "plain":
            return Match([self._accounts[sender_id]], [])
        name, platform = sent["name"], platform_named(sent["platform"])
        keys = [*sent["keys"], sender_id, *platform.aliases(sender_id, self._assignment)]
        person = self._directory.with_key(keys, name, strict=platform.local_ids)
        if (name or not person) and (group := self._directory.in_group(name or keys[-1])):
            return _match(group)
        if person and platform.could_be(name, person["name"]):
            return _match([person])
        return self._unless_matched_before(sender_id, self._by_name(sender_id, person), person)

    def id_as_stranger(self, sender_id: str) -> str:
        """Return an id for a sender who is not on the roster. Their number may be the id of someone who is."""
        if sender_id in self._directory.by_id:
            return f"{self._senders[sender_id]['platform']}-{sender_id}"
        return sender_id

    def _unless_matched_before(self, sender_id: str, guess: Match, with_that_id: Person | None) -> Match:
        """Keep work with the student who has it. Only an id or a group in the roster moves it, and no guess does."""
        earlier = self._earlier.get(sender_id, "")
        if with_that_id or earlier not in self._directory.by_id or earlier in guess.students:
            return guess
        text = f"The work of {sender_id} stays theirs, though the name alone no longer shows that."
        return Match([earlier], [Flag("matched_by_name", text)])

    def _by_name(self, sender_id: str, with_that_id: Person | None) -> Match:
        """Match a sender whose id is nobody's, or is that of someone with another name."""
        name = self._senders[sender_id]["name"]
        named = self._directory.named(name or sender_id)
        if len(named) == 1 and not name:
            return _match(named)
        if len(named) == 1 and self._namesakes[squash(name)] == 1:
            return self._guessed(sender_id, named)
        if with_that_id:
            text = f"Handed in as {name}. If that is a group, give the roster a group column."
            return _match([with_that_id], Flag("unknown_group", text))
        if not named and platform_named(self._senders[sender_id]["platform"]).free_names:
            return self._by_file_name(sender_id)
        return _unmatched(sender_id, named)

    def _by_file_name(self, sender_id: str) -> Match:
        """Match a file that students named themselves, if it names one of them or members of one group."""
        named = self._directory.standing_in(sender_id)
        groups = {squash(person["group"]) for person in named}
        if len(named) == 1 or (len(groups) == 1 and "" not in groups):
            return self._guessed(sender_id, named)
        return _unmatched(sender_id, named)

    def _guessed(self, sender_id: str, people: list[Person]) -> Match:
        if not self._ids_known:
            return _match(people)
        return _match(
            people, Flag("matched_by_name", f"Matched by name, since the id {sender_id} is not theirs.")
        )


def _unmatched(sender_id: str, candidates: list[Person]) -> Match:
    if not candidates:
        return _match([], Flag("not_on_roster", "Not on the roster."))
    cause = "The file names several people"
    if len({squash(person["name"]) for person in candidates}) == 1:
        cause = "Two people have this name"
    return _match(
        [], Flag("not_on_roster", f"{cause}. Put {sender_id} in a roster column headed platform id.")
    )
