"""Someone on a roster."""

from typing import Any, NamedTuple, TypedDict, cast


class WorkState(NamedTuple):
    """What a platform says of one student's work."""

    submitted: str | None = None
    due: str | None = None  # their own, by an extension or an override
    unread_due: str = ""  # such a date, in a language that is not known here
    draft: bool = False
    locked: bool = False  # the platform would skip a grade for them


class Person(TypedDict):
    id: str
    name: str
    keys: list[str]
    group: str
    line: int
    submitted: str | None  # this and the rest are as in State
    due: str | None
    unread_due: str
    draft: bool
    locked: bool


def new_person(keys: list[str], name: str, group: str = "", line: int = 0, **state: Any) -> Person:
    state = WorkState(**state)._asdict()
    return cast(Person, {"id": keys[0], "name": name, "keys": keys, "group": group, "line": line, **state})
