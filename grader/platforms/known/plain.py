"""Reads a download from no platform: a file or a folder for each student, named after them."""

import re
from collections.abc import Sequence

from grader.core.files import CODE
from grader.engine.paper_files import before_question
from grader.loader.project import has_name_of
from grader.platforms.base import Claim, Listing, Platform, Sender, without_extension


class Plain(Platform):
    """A plain folder or zip. It would claim anything, so it gets a download only when no other platform does."""

    free_names = True
    source = "a folder"

    def claims(self, listing: Listing) -> dict[str, Claim]:
        if _is_one_project(listing):
            return {name: Claim((Sender(listing.assignment),), file=name) for name in listing.top}
        claims = {}
        for name, entry in listing.top.items():
            if entry:
                # ada_proof-2.jpg is a part of the same attempt as ada.py.
                sender = before_question(name, listing.questions) or without_extension(name)
                claims[name] = Claim((Sender(sender),), file=name)
            else:
                claims[name] = Claim((Sender(name),), file="")
        return claims | _claims_of_loose_files(listing)

    def aliases(self, sender_id: str, assignment: str) -> list[str]:
        return [sender_id.removeprefix(f"{assignment}-")]  # GitHub Classroom names a clone like ps1-ada.


def _is_one_project(listing: Listing) -> bool:
    """Say whether the download is one student's copy of a project: its files are at the top, and each is there once."""
    if not listing.project:
        return False
    paths = [f"{top}/{rest}".rstrip("/") for top, inside in listing.under.items() for rest in inside]
    code = [
        path for path in filter(CODE.search, paths) if "/." not in path and not path.startswith("grader/")
    ]
    if not any(_is_at_top(path, listing.project) for path in code):
        return False
    return all(len(_holders_of(wanted, code, listing.project)) <= 1 for wanted in listing.project)


def _is_at_top(path: str, project: Sequence[str]) -> bool:
    """Say whether a file is one of the project's, and is not in a student's folder."""
    return path in project or ("/" not in path and any(has_name_of(path, wanted) for wanted in project))


def _holders_of(wanted: str, paths: list[str], project: Sequence[str]) -> set[str]:
    """Return the folders and the names under which other copies of one file are kept. One may be a backup."""
    holders = set()
    for path in paths:
        if has_name_of(path, wanted) and not _is_at_top(path, project):
            holders.add(path.partition("/")[0])
        elif owner := _owner_of(path, [wanted]):
            holders.add(owner[0])
    return holders


def _claims_of_loose_files(listing: Listing) -> dict[str, Claim]:
    """Claim files such as ada_layers.py and ada_model.py for one student, under the names that they have in a project."""
    files = [name for name, entry in listing.top.items() if entry]
    owned = {name: owner for name in files if (owner := _owner_of(name, listing.project))}
    claims = {name: Claim((Sender(student),), file=own) for name, (student, own) in owned.items()}
    # Their other files, such as ada_helpers.py, start with the same name. The longest that fits wins.
    for student in sorted({student for student, _ in owned.values()}, key=len):
        for name in files:
            if name not in owned and (rest := re.fullmatch(rf"{re.escape(student)}[ _-]+(.+)", name)):
                claims[name] = Claim((Sender(student),), file=rest[1])
    return claims


def _owner_of(name: str, project: Sequence[str]) -> tuple[str, str] | None:
    """Split a name such as ada_layers.py or layers-ada.py into the student and the project's file, if it can be."""
    if "/" in name or not CODE.search(name) or any(has_name_of(name, path) for path in project):
        return None
    stem, spellings = without_extension(name), [*project, *(path.rpartition("/")[2] for path in project)]
    for path in sorted(spellings, key=len, reverse=True):
        own = "[ _.-]+".join(map(re.escape, path.removesuffix(".py").split("/")))
        found = re.fullmatch(rf"(.+?)[ _.-]+{own}(?:-\d| ?\(\d+\))?|{own}[ _.-]+(.+)", stem, re.IGNORECASE)
        if found:
            return found[1] or found[2], path
    return None


PLATFORM = Plain()
