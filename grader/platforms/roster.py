"""Who is in the class, from a plain CSV or any platform's gradebook export."""

import re
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.parsing import parse_time
from grader.platforms.base import GradebookPlatform
from grader.platforms.headings import FIRST_NAMES, GROUPS, IDS, KNOWN, LAST_NAMES, NAMES, PARTNERS, TIMES
from grader.platforms.known import platforms
from grader.platforms.person import Person, WorkState, new_person
from grader.platforms.table import Table, label, read_table, value


def gradebook_platforms() -> list[GradebookPlatform]:
    found = (platform for platform in platforms() if isinstance(platform, GradebookPlatform))
    return sorted(found, key=lambda platform: platform.table_rank)


def read_people(path: Path) -> Table:
    known = KNOWN.union(*(platform.headings for platform in gradebook_platforms()))
    return read_table(path, known.__contains__, "It needs a column headed student, id, username or email")


def platform_of(table: Table) -> GradebookPlatform | None:
    return next((platform for platform in gradebook_platforms() if platform.wrote(table)), None)


def people_in(table: Table) -> list[Person]:
    platform = platform_of(table) or GradebookPlatform()
    labels = platform.labels(table)
    ids = [labels.index(name) for name in IDS if name in labels]
    names = [labels.index(name) for name in NAMES if name in labels]
    if (
        "student" in labels
        and len(ids) > 1
        and not names
        and (platform.student_is_name or _holds_names(table, ids[0]))
    ):
        names = [ids.pop(0)]
    if not ids and not names:
        raise UsageError(f"{table.path} has no column of ids. Head one student, id, username or email.")
    for column in ids:
        if labels.count(labels[column]) > 1:
            raise UsageError(f"{table.path} has two columns headed {table.header[column]!r}. Delete one.")

    people: dict[str, Person] = {}
    partners: dict[str, str] = {}
    for line, row in table.rows:
        cells = dict(zip(labels, map(value, row)))
        parts = (_first(cells, FIRST_NAMES), _first(cells, LAST_NAMES))
        name = value(row[names[0]]) if names else " ".join(filter(None, parts))
        if not platform.is_student(cells, name):
            continue
        keys = [as_id(value(row[column])) for column in ids]
        if own := platform.own_id(cells):
            keys = [own[1], *(key for key, column in zip(keys, ids) if labels[column] != own[0])]
        keys = list(dict.fromkeys(filter(None, keys if ids else [name])))
        if not keys:
            raise table.error(line, f"there is no id under {table.header[(ids or names)[0]]!r}. Add one")
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", keys[0]):
            raise table.error(
                line, f"a spreadsheet has rounded the id to {keys[0]}. Save that column as text"
            )
        state = platform.state_in(cells) or WorkState(_time(table, line, _first(cells, TIMES)))
        person = new_person(keys, name, _first(cells, GROUPS), line, **state._asdict())
        if label(partner := _first(cells, PARTNERS)) not in ("", "none", "na", "solo"):
            partners[keys[0]] = partner
        earlier = people.setdefault(keys[0], person)
        if earlier["name"] != name:
            raise table.error(line, f"the id {keys[0]} is also on line {earlier['line']}, with another name")
    if not people:
        raise UsageError(f"{table.path} lists no students below its header.")
    _pair_up(table, people, partners)
    return list(people.values())


def _pair_up(table: Table, people: dict[str, Person], partners: dict[str, str]) -> None:
    """Put each who names a partner in a group with them. One of the two is enough."""
    known: dict[str, list[Person]] = {}
    for person in people.values() if partners else ():
        for key in {label(key) for key in (person["name"], *person["keys"])}:
            known.setdefault(key, []).append(person)
    for student, partner in partners.items():
        person, found = people[student], known.get(label(partner), [])
        if len(found) != 1:
            raise table.error(
                person["line"], f"the partner {partner!r} is not one person here. Give their id"
            )
        group = person["group"] or found[0]["group"] or f"{student} and {found[0]['id']}"
        if found[0]["group"] not in ("", group):
            raise table.error(person["line"], f"the partner {partner!r} is in another pair or group")
        person["group"] = found[0]["group"] = group


def as_id(text: str) -> str:
    """Without Brightspace's leading #, or the .0 that a number column gives."""
    return re.sub(r"^(\d{3,})\.0$", r"\1", text.removeprefix("#"))


def _holds_names(table: Table, column: int) -> bool:
    return 2 * sum(" " in value(row[column]) for _, row in table.rows) > len(table.rows)


def _first(cells: dict[str, str], labels: tuple[str, ...]) -> str:
    return next((cells[label] for label in labels if cells.get(label)), "")


def _time(table: Table, line: int, text: str) -> str | None:
    if not re.search(r"\d", text):
        return None
    try:
        return parse_time(text).isoformat()
    except ValueError as error:
        raise table.error(line, str(error)) from None
