"""Giving each gradebook the site's class."""

from grader.core.terminal import who
from grader.gradebook import Gradebook
from grader.gradebook.site import Site, people
from grader.gradebook.site.people import Member
from grader.platforms.matching import Directory, names_differ
from grader.platforms.person import Person, new_person

FROM_SITE = -1  # in place of a line of a roster's file


def is_behind(site: Site, book: Gradebook) -> bool:
    return site.metadata("roster") != book.metadata("site_roster")


def is_same(member: Member, name: str, keys: list[str]) -> bool:
    """Two rosters may give one id to different people. Then it takes a name or an address to agree too."""
    addresses = [key.casefold() for key in keys if "@" in key]
    if not member.email or not addresses or not member.name or not name:
        return member.email.casefold() in addresses or not names_differ(member.name, name)
    is_namesake = bool(Directory([new_person([name], name)]).named(member.name))
    return member.email.casefold() in addresses or is_namesake


def take_roster(site: Site, book: Gradebook) -> list[str]:
    """A roster that `grader grade` was given keeps its people, ids and times, and gains the site's.

    Gives those who are left out, because that roster has their id for someone else.
    """
    version = site.metadata("roster")
    given: list[Person] = [person for person in book.metadata("roster") or [] if person["line"] != FROM_SITE]
    directory, ours, clashes = Directory(given), [], []
    for member in (member for member in people.everyone(site) if not member.staff):
        twin = directory.by_id.get(member.id) or directory.with_key(member.keys)
        if twin and is_same(member, twin["name"], twin["keys"]):
            twin["keys"] = list(dict.fromkeys(twin["keys"] + member.keys))
        elif member.id in directory.by_id:
            clashes.append(f"{who(member.id, member.name)} is {directory.by_id[member.id]['name']}")
        else:
            ours.append(new_person(member.keys, member.name, member.team, FROM_SITE))
    book.set_metadata("roster", given + ours)
    book.set_metadata("site_roster", version)
    return clashes
