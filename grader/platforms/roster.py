"""Reads who is in the class, from a plain table or from any platform's gradebook export."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from grader.core.parsing import parse_time
from grader.errors import UsageError
from grader.platforms.base import GradebookPlatform
from grader.platforms.known import platforms
from grader.platforms.matching import Directory, Person, WorkState, new_person
from grader.platforms.table import FORMULA_ERROR, Table, label, read_table, value

# Each list is in order of preference. The first of these that a roster has is the student's id.
# The others also identify the student.
IDS = (
    "student", "orgdefinedid", "username", "githubusername", "id", "studentid", "sid", "studentnumber",
    "studentno", "identifier", "idnumber", "userid", "netid", "login", "loginid", "sisloginid",
    "sisuserid", "platformid", "canvasid", "canvasuserid", "rosteridentifier",
    "studentrepositoryname", "email", "emailaddress",
)  # fmt: skip
NAMES = ("name", "fullname", "studentname", "displayname")
FIRST_NAMES = ("firstname", "givenname", "forename", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
GROUPS = ("group", "groupname", "team", "teamname", "pair")
PARTNERS = ("partner", "partnerid", "partneremail", "partnername")
TIMES = ("submitted", "submittedat", "submissiontime", "submissiontimestamp", "lastmodifiedsubmission")
KNOWN = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES, *GROUPS, *TIMES}
_NOBODY = ("", "none", "na", "solo")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


class _Columns(NamedTuple):
    labels: list[str]
    ids: list[int]  # in order of preference
    name: int | None


def gradebook_platforms() -> list[GradebookPlatform]:
    """Return the platforms that have a gradebook file, in the order in which they may claim one."""
    found = [platform for platform in platforms() if isinstance(platform, GradebookPlatform)]
    return sorted(found, key=lambda platform: platform.table_rank)


def read_people(path: Path) -> Table:
    """Read a table that lists people."""
    known = KNOWN.union(*(platform.headings for platform in gradebook_platforms()))
    return read_table(path, known.__contains__, "It needs a column headed student, id, username or email")


def platform_of(table: Table) -> GradebookPlatform | None:
    """Return the platform that wrote a table, or None for a plain roster."""
    return next((platform for platform in gradebook_platforms() if platform.wrote(table)), None)


def people_in(table: Table) -> list[Person]:
    """Return the students that a table lists, each once, with partners put into groups."""
    platform = platform_of(table) or GradebookPlatform()
    columns = _find_columns(table, platform)
    people: dict[str, Person] = {}
    partners: dict[str, str] = {}
    for line, row in table.rows:
        cells = dict(zip(columns.labels, map(value, row)))
        name = _name_in(row, cells, columns)
        if not platform.is_student(cells, name):
            continue
        keys = _ids_in(row, columns, platform.own_id(cells), name)
        _require_id(table, line, keys, columns)
        state = platform.state_in(cells) or WorkState(submitted=_time(table, line, _first(cells, TIMES)))
        earlier = people.setdefault(keys[0], new_person(keys, name, _answer(cells, GROUPS), line, state))
        if earlier["name"] != name:
            raise table.error(line, f"the id {keys[0]} is also on line {earlier['line']}, with another name")
        if partner := _answer(cells, PARTNERS):
            partners[keys[0]] = partner
    if not people:
        raise UsageError(f"{table.path} lists no students below its header.")
    if partners:
        _pair_up(table, people, partners)
    _mark_earlier_sections(list(people.values()))
    return list(people.values())


def as_id(text: str) -> str:
    """Return an id without Brightspace's leading #, or the .0 that a column of numbers gives it."""
    if FORMULA_ERROR.fullmatch(text):
        return ""
    return re.sub(r"^(\d{3,})\.0$", r"\1", text.removeprefix("#"))


def _find_columns(table: Table, platform: GradebookPlatform) -> _Columns:
    """Find the columns of ids and of names."""
    labels = platform.labels(table)
    ids = [labels.index(name) for name in IDS if name in labels]
    name = next((labels.index(heading) for heading in NAMES if heading in labels), None)
    # A column headed Student holds ids in some files, and names in others.
    may_be_names = name is None and "student" in labels and len(ids) > 1
    if may_be_names and (platform.student_is_name or _holds_names(table, ids[0])):
        name = ids.pop(0)
    if not ids and name is None:
        raise UsageError(f"{table.path} has no column of ids. Head one student, id, username or email.")
    for column in ids:
        if labels.count(labels[column]) > 1:
            raise UsageError(f"{table.path} has two columns headed {table.header[column]!r}. Delete one.")
    return _Columns(labels, ids, name)


def _holds_names(table: Table, column: int) -> bool:
    with_spaces = [row for _, row in table.rows if " " in value(row[column])]
    return len(with_spaces) > len(table.rows) / 2


def _name_in(row: list[str], cells: dict[str, str], columns: _Columns) -> str:
    """Return a row's name: that in the column of names, or else its first and last names joined."""
    if columns.name is not None:
        return value(row[columns.name])
    return f"{_first(cells, FIRST_NAMES)} {_first(cells, LAST_NAMES)}".strip()


def _answer(cells: dict[str, str], labels: tuple[str, ...]) -> str:
    """Return a student's group or partner. Those who wrote "none" or "N/A" have none."""
    text = _first(cells, labels)
    return "" if label(text) in _NOBODY else text


def _ids_in(row: list[str], columns: _Columns, own_id: tuple[str, str] | None, name: str) -> list[str]:
    """Return a student's ids, the main one first. In a table with no ids, the name serves as one."""
    by_label = {columns.labels[column]: as_id(value(row[column])) for column in columns.ids}
    keys = list(by_label.values()) or [name]
    if own_id:
        own_label, own_key = own_id
        keys = [own_key, *(key for its_label, key in by_label.items() if its_label != own_label)]
    return list(dict.fromkeys(filter(None, keys)))


def _require_id(table: Table, line: int, keys: list[str], columns: _Columns) -> None:
    """Refuse a row whose id is missing, or was rounded by a spreadsheet."""
    if not keys:
        heading = table.header[columns.ids[0] if columns.ids else columns.name or 0]
        raise table.error(line, f"there is no id under {heading!r}. Add one")
    if _ROUNDED_ID.fullmatch(keys[0]):
        raise table.error(line, f"a spreadsheet has rounded the id to {keys[0]}. Save that column as text")


def _pair_up(table: Table, people: dict[str, Person], partners: dict[str, str]) -> None:
    """Put each student who names a partner in a group with them. It is enough that one names the other."""
    directory = Directory(list(people.values()))
    for student, named in partners.items():
        person, found = people[student], directory.find([as_id(named)], named).people
        if len(found) != 1:
            raise table.error(person["line"], f"the partner {named!r} is not one person here. Give their id")
        partner = found[0]
        group = person["group"] or partner["group"] or f"{student} and {partner['id']}"
        if partner["group"] not in ("", group):
            raise table.error(person["line"], f"the partner {named!r} is in another pair or group")
        person["group"] = partner["group"] = group


def _mark_earlier_sections(people: list[Person]) -> None:
    """Take the commonest due time for the class's, so that an earlier one is a section's own.

    Of two that are equally common the earlier is the class's, since the other may be an extension.
    """
    counts = Counter(person["due"] or "" for person in people)
    class_due = min(counts, key=lambda due: (-counts[due], due))
    for person in people:
        if person["due"] and person["due"] < class_due:
            person["has_section_due"] = True


def _first(cells: dict[str, str], labels: tuple[str, ...]) -> str:
    """Return the first cell under any of these labels that is not empty."""
    return next((cells[name] for name in labels if cells.get(name)), "")


def _time(table: Table, line: int, text: str) -> str | None:
    """Return a hand-in time as ISO text, or None for a cell with no digit. Raise UsageError if unreadable."""
    if not re.search(r"\d", text):
        return None
    try:
        return parse_time(text).isoformat()
    except ValueError as error:
        raise table.error(line, str(error)) from None
