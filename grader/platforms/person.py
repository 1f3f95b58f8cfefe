"""Describes someone on a roster."""

from typing import TypedDict

from grader.gradebook.types import SetLateness


class WorkState(TypedDict, total=False):
    """What a roster's row says of one student's work."""

    submitted: str | None
    due: str | None  # their own, by an extension or an override
    unread_due: str  # such a date, in a language that is not known here
    draft: bool
    locked: bool  # whether the platform would skip a grade for them
    has_section_due: bool  # This and the next are as in PlatformState. Only they may be absent from a Person.
    set_lateness: SetLateness


class Person(WorkState):
    id: str
    name: str
    keys: list[str]  # every id that they are known by
    group: str
    line: int  # of the roster's file; 0 if they are not from a file


def new_person(
    keys: list[str], name: str, group: str = "", line: int = 0, state: WorkState | None = None
) -> Person:
    """Make a person whose id is the first of `keys`."""
    unknown = WorkState(submitted=None, due=None, unread_due="", draft=False, locked=False)
    return {
        "id": keys[0],
        "name": name,
        "keys": keys,
        "group": group,
        "line": line,
        **unknown,
        **(state or {}),
    }
