"""`grader links`: who may come in, and a CSV of their links for a mail merge."""

import csv
import io
import re
import secrets
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from grader.core.errors import UsageError
from grader.core.files import whole
from grader.core.terminal import count, one_line, who
from grader.gradebook.site import Site, people
from grader.gradebook.site.people import Member
from grader.grading.outputs import as_csv, cell
from grader.grading.site.opening import open_site
from grader.grading.summary import section
from grader.platforms.roster import people_in, read_people

COLUMNS = ["student", "name", "email", "link"]
_SECRET = re.compile(r"/in/([0-9a-f]{40})")


class Changes(NamedTuple):
    roster: Path | None
    staff: list[str]
    replace: list[str]
    replace_all: bool
    remove: list[str]


def site_address(url: str) -> str:
    """Without a last slash."""
    url = url.strip().rstrip("/")
    if not re.fullmatch(r"https?://[^\s/?#@]+(/[\w.~-]+)*", url, re.ASCII | re.IGNORECASE):
        raise UsageError(f"{url!r} is not the site's address. Give --url one like https://example.edu/cs229.")
    return url


def make_links(term: Path, changes: Changes, url: str | None, out: Path) -> list[str]:
    """A link is shown once. Those that `out` holds already, and that still work, stay in it."""
    listed = _students(changes.roster) if changes.roster else []
    listed += map(_ta, changes.staff)
    url, earlier = url and site_address(url), _secrets_in(out)
    with open_site(term) as site, whole(out) as partial, site.transaction():
        if not (url := url or site.metadata("url")):
            raise UsageError("Give --url the address at which students will reach the site.")
        known = {member[:2]: member for member in people.everyone(site)}
        if not known and not listed:
            raise UsageError("There is nobody to let in. Give a --roster, or --staff NAME.")
        for member in listed:
            people.store(site, member)
        removed = [_find(site, text) for text in changes.remove]
        for member in removed:
            people.remove(site, member)
        everyone = people.everyone(site)
        replaced = {_find(site, text)[:2] for text in changes.replace}
        fresh = [m for m in everyone if changes.replace_all or m[:2] in replaced or m[:2] not in known]
        held = {m[:2]: people.new_secret(site, m) for m in fresh}
        held |= {m[:2]: secret for secret in earlier if (m := people.with_secret(site, secret))}
        rows = [
            [cell("" if m.staff else m.id), cell(m.name), cell(m.email), f"{url}/in/{held[m[:2]]}"]
            for m in everyone
            if m[:2] in held
        ]
        partial.touch(mode=0o600)
        partial.write_text(as_csv(COLUMNS, rows), encoding="utf-8", newline="")
        has_moved = urlsplit(site.metadata("url") or "").path != urlsplit(url).path
        site.set_metadata("url", url)
        if changes.roster or removed:
            site.set_metadata("roster", secrets.token_hex(8))
    lines = [
        f"Wrote {count(len(rows), 'link')} to {out}, {len(fresh):,} new. Each is a secret: send it to one person."
    ]
    if kept := len(everyone) - len(rows):
        lines.append(
            f"Made earlier, so still good and not shown again: {kept:,}. --replace ID makes a new one."
        )
    if urlsplit(url).scheme == "http" and urlsplit(url).hostname not in ("127.0.0.1", "localhost", "::1"):
        lines.append("Over http, anyone on the network can read a link. Serve the site over https.")
    if has_moved:
        lines.append("The site has a new path. If `grader serve` is running, start it again.")
    lines += [f"Removed {who(m.id, m.name)}. What they handed in is kept." for m in removed]
    ids = {member.id for member in listed}
    absent = [who(m.id, m.name) for m in everyone if changes.roster and not m.staff and m.id not in ids]
    return lines + section("Not on this roster, and let in until you --remove them", absent, len(absent))


def _students(roster: Path) -> list[Member]:
    return [Member(False, p["id"], p["name"], p["keys"], p["group"]) for p in people_in(read_people(roster))]


def _ta(text: str) -> Member:
    """`Sam Park`, or `Sam Park <spark@example.edu>` with what sign-on calls them."""
    parts = re.fullmatch(r"([^<>]{1,100}?) ?(?:<([^<>\s]+)>)?", one_line(text))
    if not parts:
        raise UsageError(f'--staff {text!r} is not a name. Write it like "Sam Park <spark@example.edu>".')
    return Member(True, parts[1], parts[1], [parts[2] or parts[1]])


def _find(site: Site, text: str) -> Member:
    wanted = one_line(text).casefold()
    everyone = people.everyone(site)
    found = [m for m in everyone if wanted in map(str.casefold, [m.id, *m.keys])]
    found = found or [m for m in everyone if wanted == m.name.casefold()]
    if len(found) != 1:
        cause = "could be several people" if found else "is nobody here"
        raise UsageError(f"{text!r} {cause}, so nothing was changed. Give a student's id or a TA's name.")
    return found[0]


def _secrets_in(out: Path) -> list[str]:
    if not out.exists():
        return []
    text = out.read_text(encoding="utf-8-sig", errors="replace")
    found = _SECRET.findall(text)
    if text.strip() and not found and next(csv.reader(io.StringIO(text[:1000].replace("\0", "")))) != COLUMNS:
        raise UsageError(f"{out} exists and is not a file of links. Give --out a new file.")
    return found
