"""Describes someone on a roster, and lists the labels by which a roster's columns are known."""

from typing import NamedTuple, TypedDict

from grader.gradebook.types import PlatformState, SetLateness

# Each list is in order of preference. The first of these that a roster has is the student's id.
# The others also identify the student.
IDS = (
    "student",
    "orgdefinedid",
    "username",
    "githubusername",
    "id",
    "studentid",
    "sid",
    "studentnumber",
    "studentno",
    "identifier",
    "idnumber",
    "userid",
    "netid",
    "login",
    "loginid",
    "sisloginid",
    "sisuserid",
    "platformid",
    "canvasid",
    "canvasuserid",
    "rosteridentifier",
    "studentrepositoryname",
    "email",
    "emailaddress",
)
NAMES = ("name", "fullname", "studentname", "displayname")
FIRST_NAMES = ("firstname", "givenname", "forename", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
GROUPS = ("group", "groupname", "team", "teamname", "pair")
PARTNERS = ("partner", "partnerid", "partneremail", "partnername")
TIMES = ("submitted", "submittedat", "submissiontime", "submissiontimestamp", "lastmodifiedsubmission")
KNOWN = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES, *GROUPS, *TIMES}


class WorkState(NamedTuple):
    """What a roster's row says of one student's work."""

    submitted: str | None = None
    due: str | None = None  # their own, by an extension or an override
    unread_due: str = ""  # such a date, in a language that is not known here
    draft: bool = False
    locked: bool = False  # whether the platform would skip a grade for them


class _Person(TypedDict):
    id: str
    name: str
    keys: list[str]  # every id that they are known by
    group: str
    line: int  # of the roster's file; 0 if they are not from a file
    submitted: str | None  # This and the rest are as in WorkState.
    due: str | None
    unread_due: str
    draft: bool
    locked: bool


class Person(_Person, total=False):
    has_section_due: bool  # These are as in PlatformState.
    set_lateness: SetLateness


def new_person(
    keys: list[str], name: str, group: str = "", line: int = 0, state: WorkState | None = None
) -> Person:
    """Make a person whose id is the first of `keys`."""
    state = state or WorkState()
    return Person(
        id=keys[0],
        name=name,
        keys=keys,
        group=group,
        line=line,
        submitted=state.submitted,
        due=state.due,
        unread_due=state.unread_due,
        draft=state.draft,
        locked=state.locked,
    )


def platform_state(person: Person) -> PlatformState:
    """Return the part of a person's row that their grade depends on."""
    return PlatformState(
        has_section_due=person.get("has_section_due", False),
        set_lateness=person.get("set_lateness"),
        last_upload=person["submitted"],
        unread_due=person["unread_due"],
    )
