"""Describes what a course platform says of one student's work, beyond their name and their due time."""

from typing import TypedDict


class SetLateness(TypedDict):
    """How late a teacher has declared one attempt to be, whatever the clock says."""

    submitted: str  # the time of that attempt
    seconds: int


class PlatformState(TypedDict, total=False):
    """It is empty for a student who was last graded by a version that did not store it."""

    has_section_due: bool  # whether their due time is their section's, which counts even if it is earlier
    set_lateness: SetLateness | None
    last_upload: str | None  # the time of the latest upload that the platform lists
    unread_due: str  # their due time as the platform wrote it, if it could not be read
