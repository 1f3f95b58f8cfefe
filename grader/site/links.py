"""Records who may use the site, and writes a CSV of their links for a mail merge, for `grader links`."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.core.files import atomic_write
from grader.core.terminal import count, one_line, who
from grader.core.text import read_text
from grader.errors import UsageError
from grader.gradebook import backups
from grader.gradebook.database import PRIVATE_FILE
from grader.grading import rosters
from grader.grading.outputs import as_csv, cell
from grader.grading.summary import section
from grader.platforms.matching import Person
from grader.platforms.roster import people_in, read_people
from grader.site import enrolling, people
from grader.site.opening import open_site
from grader.site.people import Member
from grader.term.store import TermStore

COLUMNS = ["student", "name", "email", "link"]
_SECRET = re.compile(r"/in/([0-9a-f]{40})")
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


class Changes(NamedTuple):
    """The options of `grader links`."""

    roster: Path | None = None
    staff: Sequence[str] = ()
    replace: Sequence[str] = ()
    replace_all: bool = False
    remove: Sequence[str] = ()
    renamed: Sequence[str] = ()
    regroup: Sequence[str] = ()


def site_address(url: str) -> str:
    """Check the site's address, and return it without a last slash."""
    url = url.strip().rstrip("/")
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[\w.~-]+)*", url, re.ASCII | re.IGNORECASE):
        raise UsageError(f"{url!r} is not the site's address. Give --url one like https://example.edu/cs229.")
    return url


def make_links(term: Path, changes: Changes, url: str | None, out: Path) -> list[str]:
    """Apply the changes, write the new links to `out`, and return the lines to print.

    A link is shown only once. Those that `out` holds already, and that still work, stay in it.
    """
    listed = people_in(read_people(changes.roster)) if changes.roster else []
    staff, earlier = [_ta(text) for text in changes.staff], _secrets_in(out)
    with open_site(term, create=True) as site:
        with atomic_write(out) as partial, site.transaction():
            address, address_notes = _set_address(site, url)
            had_links = {member.key for member in people.everyone(site)}
            if not (had_links or listed or staff):
                raise UsageError("There is nobody to let in. Give a --roster, or --staff NAME.")
            notes = _update_people(site, listed, staff, changes)
            fresh = _new_secrets(site, had_links, changes)
            rows = _rows(site, address, fresh + earlier)
            kept = len(people.everyone(site)) - len(rows)
            partial.touch(mode=PRIVATE_FILE)
            partial.write_text(as_csv(COLUMNS, rows), encoding="utf-8", newline="")
            site.note_change()
        backups.back_up(site)
    lines = [
        f"Wrote {count(len(rows), 'link')} to {out}, {len(fresh):,} new. Each is a secret: send it to one person."
    ]
    if kept:
        lines.append(
            f"Made earlier, so still good and not shown again: {kept:,}. --replace ID makes a new one."
        )
    return lines + address_notes + notes


def _set_address(site: TermStore, url: str | None) -> tuple[str, list[str]]:
    """Store the site's address, if a new one is given. Return the address, and what to say of it."""
    earlier = site.metadata("url") or ""
    address = site_address(url) if url else earlier
    if not address:
        raise UsageError("Give --url the address at which students will reach the site.")
    site.set_metadata("url", address)
    parts, notes = urlsplit(address), []
    if parts.scheme == "http" and parts.hostname not in _THIS_MACHINE:
        notes.append("Over http, anyone on the network can read a link. Serve the site over https.")
    if parts.path != urlsplit(earlier).path:
        notes.append("The site has a new path. If `grader serve` is running, start it again.")
    return address, notes


def _update_people(site: TermStore, listed: list[Person], staff: list[Member], changes: Changes) -> list[str]:
    """Add, update and remove people, and enrol the students. Return what to say of that."""
    students = _recognise(site, listed, changes.renamed)
    for member in (*students, *staff):
        people.store(site, member)
    notes = []
    for text in changes.remove:
        member = _find(site, text)
        people.remove(site, member)
        notes.append(f"Removed {who(member.id, member.name)}. Their work and their grades are kept.")
    if listed or changes.remove or changes.regroup:
        notes += _enrol(site, changes.regroup)
    if listed:
        ids = {member.id for member in students}
        absent = [who(member.id, member.name) for member in people.students(site) if member.id not in ids]
        notes += section("Not on this roster, and let in until you --remove them", absent, len(absent))
    return notes


def _recognise(site: TermStore, listed: list[Person], renamed: Sequence[str]) -> list[Member]:
    """Return a roster's people as members of the site. Raise UsageError if it gives a known id to another."""
    known = {member.id: member for member in people.students(site, removed_too=True)}
    known_people = [enrolling.as_person(member) for member in known.values()]
    rosters.require_same_people(known_people, listed, renamed, at_stake=known)
    members = []
    for person in rosters.with_first_ids(known_people, listed):
        member = Member(False, person["id"], person["name"], person["keys"], person["group"])
        # A name or an address that this roster leaves out is kept. Sign-on and the next roster may need it.
        if earlier := known.get(member.id):
            member = member._replace(name=member.name or earlier.name)
            if earlier.email and not member.email:
                member = member._replace(keys=[*member.keys, earlier.email])
        members.append(member)
    return members


def _enrol(site: TermStore, regroup: Sequence[str]) -> list[str]:
    """Enrol the class in every assignment on the site, and return the notes for staff."""
    opened = site.assignments()
    for name in regroup:
        if name not in opened:
            raise UsageError(
                f"--regroup {name}: there is no such assignment on the site. Nothing was changed."
            )
    notes = []
    for name, assignment in opened.items():
        said = enrolling.enrol_class(site, name, assignment, name in regroup)
        # Every earlier assignment keeps its groups, which needs no saying each week.
        if name in regroup or not assignment.is_closed:
            notes += said
    return notes


def _new_secrets(site: TermStore, had_links: set[tuple[bool, str]], changes: Changes) -> list[str]:
    """Make a link for each newcomer, and for each person whose link is to be replaced."""
    keeping = had_links - {_find(site, text).key for text in changes.replace}
    without = [member for member in people.everyone(site) if changes.replace_all or member.key not in keeping]
    return [people.new_secret(site, member) for member in without]


def _rows(site: TermStore, address: str, secrets: list[str]) -> list[list[str]]:
    """Return a row of the CSV of links for each of these secrets that still works."""
    working = {member.key: secret for secret in secrets if (member := people.with_secret(site, secret))}
    rows = []
    for member in people.everyone(site):
        if secret := working.get(member.key):
            student = "" if member.staff else member.id
            rows.append([cell(student), cell(member.name), cell(member.email), f"{address}/in/{secret}"])
    return rows


def _ta(text: str) -> Member:
    """Return the TA that `Sam Park` or `Sam Park <spark@example.edu>` names, or raise UsageError.

    The part in angle brackets is what sign-on calls them.
    """
    parts = re.fullmatch(r"([^<>]{1,100}?) ?(?:<([^<>\s]+)>)?", one_line(text))
    if not parts:
        raise UsageError(f'--staff {text!r} is not a name. Write it like "Sam Park <spark@example.edu>".')
    name, login = parts[1], parts[2]
    return Member(True, name, name, [login or name])


def _find(site: TermStore, text: str) -> Member:
    """Return the one student or TA whom an id, an address or a name means, or raise UsageError."""
    found = people.matching(people.everyone(site), one_line(text))
    if len(found) != 1:
        cause = "could be several people" if found else "is nobody here"
        raise UsageError(f"{text!r} {cause}, so nothing was changed. Give a student's id or a TA's name.")
    return found[0]


def _secrets_in(out: Path) -> list[str]:
    """Return the secrets in an earlier file of links. Any other file is refused, so that it is not overwritten."""
    if not out.exists():
        return []
    text = read_text(out)
    found = _SECRET.findall(text)
    if text.strip() and not found and next(csv.reader(io.StringIO(text[:1000].replace("\0", "")))) != COLUMNS:
        raise UsageError(f"{out} exists and is not a file of links. Give --out a new file.")
    return found
