"""Whom, on the roster, each sender of a download stands for."""

from collections import Counter

from grader.gradebook.flags import Flag
from grader.gradebook.types import AttemptDetails
from grader.platforms.known import platform_named
from grader.platforms.matching import Directory, squash
from grader.platforms.roster import Person


class Identifier:
    def __init__(self, directory: Directory, senders: dict[str, AttemptDetails], assignment: str) -> None:
        """`senders` gives the last attempt of each sender's id."""
        self._directory, self._senders, self._assignment = directory, senders, assignment
        self._namesakes = Counter(squash(sent["name"]) for sent in senders.values())
        # Where hardly any id is on the roster, a match by name is the rule and no cause for doubt.
        self._ids_known = 2 * sum(sender_id in directory for sender_id in senders) > len(senders)

    def identify(self, sender_id: str) -> tuple[list[Person], Flag | None]:
        """The people whom a sender stands for, and any doubt about it."""
        directory, sent = self._directory, self._senders[sender_id]
        if not directory.by_id:
            return [], None
        name, platform = sent["name"], platform_named(sent["platform"])
        keys = [*sent["keys"], sender_id, *platform.aliases(sender_id, self._assignment)]
        person = directory.with_key(keys, name, strict=platform.local_ids)
        if (name or not person) and (members := directory.in_group(name or keys[-1])):
            return members, None
        named = directory.named(name or sender_id)
        if person and platform.could_be(name, person["name"]):
            return [person], None
        doubt = Flag("matched_by_name", f"Matched by name, since the id {sender_id} is not theirs.")
        if len(named) == 1 and (not name or self._namesakes[squash(name)] == 1):
            return named, doubt if name and self._ids_known else None
        if person:
            text = f"Handed in as {name}. If that is a group, give the roster a group column."
            return [person], Flag("unknown_group", text)
        if platform.free_names and not named:
            named = directory.standing_in(sender_id)
            if len(named) == 1 or (len(groups := {squash(p["group"]) for p in named}) == 1 and all(groups)):
                return named, doubt if self._ids_known else None
        if named:
            cause = "Two people have this name" if _one_name(named) else "The file names several people"
            return [], Flag(
                "not_on_roster", f"{cause}. Put {sender_id} in a roster column headed platform id."
            )
        return [], Flag("not_on_roster", "Not on the roster.")


def _one_name(people: list[Person]) -> bool:
    return len({squash(person["name"]) for person in people}) == 1
