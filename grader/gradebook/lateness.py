"""Works out when a student's work was due, how late it was, and what that costs."""

import math
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from grader.core.terminal import count
from grader.gradebook.types import TOTAL, Allowance, Decisions, Lateness, LatePolicy, Outline, decided

DAY = timedelta(days=1)

Extension = str | float | None
"""A student's own due time, or a number of hours after the class's, or None if they have the class's."""


def due_time(policy: LatePolicy, extension: Extension) -> datetime:
    """Return the due time of a student with this extension, in the policy's zone."""
    class_due = datetime.fromisoformat(policy["due"])
    zone = ZoneInfo(policy["timezone"]) if policy["timezone"] else class_due.tzinfo
    if isinstance(extension, str):
        return in_zone(datetime.fromisoformat(extension), zone)
    return in_zone(class_due, zone) + timedelta(hours=extension or 0)


def in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    """Convert a time to a zone. A time that names no zone is taken to be in that zone already."""
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


def last_second(due: datetime) -> datetime:
    """Return the last second that is on time. A due time that is given to the minute lasts that minute."""
    if due.second == 0:
        return due.replace(second=59, microsecond=0)
    return due.replace(microsecond=0)


def has_passed(due: datetime, now: datetime) -> bool:
    """Say whether a due time is over. A time that names no zone is taken to be this machine's."""
    return math.floor(now.timestamp()) > last_second(due).timestamp()


def is_later(policy: LatePolicy, one: Extension, other: Extension) -> bool:
    """Say whether one extension ends after another. 23:59 and 23:59:59 end together."""
    return has_passed(due_time(policy, other), last_second(due_time(policy, one)))


def extension_of(
    outline: Outline,
    decisions: Decisions,
    platform_due: str | None,
    extra_hours: float = 0,
    has_section_due: bool = False,
) -> Extension:
    """Return a student's extension: the longer of the one that staff gave and the platform's.

    If their section is due before the class, the result is a due time, and any hours count from the section's.
    """
    granted, policy = decided(decisions, "extension"), outline["policy"]
    if policy is None:
        return platform_due if granted is None else granted
    if platform_due and has_section_due and is_later(policy, None, platform_due):
        section_policy = policy.copy()
        section_policy["due"] = due_time(policy, platform_due).isoformat()
        return due_time(section_policy, _with_accommodation(section_policy, granted, extra_hours)).isoformat()
    extension = _with_accommodation(policy, granted, extra_hours)
    if platform_due and is_later(policy, platform_due, extension):
        return platform_due
    return extension


def _with_accommodation(policy: LatePolicy, granted: Extension, extra_hours: float) -> Extension:
    """Add a standing accommodation to an extension. A new due time may include it already, so the later counts."""
    if not extra_hours:
        return granted
    if not isinstance(granted, str):
        return (granted or 0) + extra_hours
    return extra_hours if is_later(policy, extra_hours, granted) else granted


def end_of_extension(extension: Extension, outline: Outline, decisions: Decisions) -> str | None:
    """Return the time at which an extension ends, or None if the student has no longer than the class."""
    policy = outline["policy"]
    if extension is None or not is_extended(policy, extension):
        return None
    if policy:
        return due_time(policy, extension).isoformat()
    if isinstance(extension, str):
        return extension
    # With no due time to count from, the hours run from when they were given.
    given_at = datetime.fromisoformat(decisions["extension", TOTAL].at)
    return (given_at + timedelta(hours=extension)).isoformat()


def days_late(policy: LatePolicy, submitted: str, extension: Extension) -> int:
    """Count the started days between a due time and a hand-in. Within the grace period it is 0."""
    deadline = last_second(due_time(policy, extension))
    time = in_zone(datetime.fromisoformat(submitted), deadline.tzinfo).replace(microsecond=0)
    if time.astimezone(timezone.utc) - deadline <= timedelta(minutes=policy["grace_minutes"]):
        return 0
    # Two times in one zone subtract by the wall clock, so the day on which clocks change is one day too.
    return max(1, math.ceil((time - deadline) / DAY))


def judge_lateness(
    policy: LatePolicy | None,
    submitted: str | None,
    marked_late: bool | None,
    extension: Extension,
) -> Lateness:
    """Work out how late one attempt was, from its time or else from the platform's late mark."""
    lateness = Lateness(
        late=marked_late,
        submitted=submitted,
        due=None,
        extended=is_extended(policy, extension),
        days=0,
        slip_days=0,
        percent=0.0,
        note="",
    )
    if policy is None:
        if marked_late and lateness["extended"]:
            lateness["late"] = None
        elif marked_late:
            lateness["note"] = "The platform marked this late. There is no penalty."
        return lateness

    due = due_time(policy, extension)
    lateness["due"] = due.isoformat()
    if submitted:
        time = in_zone(datetime.fromisoformat(submitted), due.tzinfo)
        days = days_late(policy, submitted, extension)
        lateness.update({"submitted": time.isoformat(), "days": days, "late": days > 0})
        if days:
            lateness["note"] = (
                f"Handed in {time:%Y-%m-%d %H:%M} and due {due:%Y-%m-%d %H:%M %Z}: {count(days, 'day')} late."
            )
    elif marked_late and lateness["extended"]:
        lateness["late"] = None
        lateness["note"] = "The platform gives no time, so this counts as within the extension."
    elif marked_late:
        lateness["days"] = 1
        lateness["note"] = "The platform marked this late and gives no time, so it counts as 1 day late."
    lateness["percent"] = penalty_percent(policy, lateness["days"])
    return lateness


def is_extended(policy: LatePolicy | None, extension: Extension) -> bool:
    """Say whether a student has longer than the class. A section that is due earlier does not."""
    if extension is None:
        return False
    return policy is None or is_later(policy, extension, None)


def set_by_teacher(policy: LatePolicy, lateness: Lateness, seconds: int, platform_due: str | None) -> None:
    """Change `lateness` in place to what a teacher typed on the platform: `seconds` after its due time."""
    as_if_submitted = last_second(due_time(policy, platform_due)) + timedelta(seconds=seconds)
    days = days_late(policy, as_if_submitted.isoformat(), lateness["due"])
    lateness.update({"days": days, "late": days > 0, "percent": penalty_percent(policy, days), "note": ""})
    if days:
        lateness["note"] = f"Staff set this work's lateness on the platform: it is {count(days, 'day')} late."


def spend_slip_days(policy: LatePolicy, lateness: Lateness, allowance: Allowance) -> None:
    """Spend as many slip days as are allowed, and update the penalty and the note in `lateness`.

    None is spent if the penalty would stay the same, such as at its cap.
    """
    spent = min(lateness["days"], allowance.slip_days)
    if allowance.slip_days_each is not None:
        spent = min(spent, allowance.slip_days_each)
    charged = lateness["days"] - spent
    percent = penalty_percent(policy, charged)
    if percent >= lateness["percent"]:
        return
    lateness["slip_days"] = spent
    lateness["percent"] = percent
    rest = f"the penalty is for {count(charged, 'day')}" if charged else "there is no penalty"
    left = allowance.slip_days - spent
    lateness["note"] += f" You spent {count(spent, 'slip day')}, so {rest}."
    lateness["note"] += f" After this assignment, you had {count(left, 'slip day')} left."


def penalty_percent(policy: LatePolicy, days: int) -> float:
    """Return the percentage of the score that this many late days cost."""
    return min(days * policy["percent_per_day"], policy["max_percent"])
