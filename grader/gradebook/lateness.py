"""How late a submission was, as far as the download tells."""

import math
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from grader.core.terminal import count
from grader.gradebook.flags import Flag
from grader.gradebook.types import Allowance, Lateness, LatePolicy

DAY = timedelta(days=1)


def judge_lateness(
    policy: LatePolicy | None,
    submitted: str | None,
    marked_late: bool | None,
    extension: str | float | None,
    flags: list[Flag],
) -> Lateness:
    """`extension` is a new due time, or a number of hours. What staff should check is added to `flags`."""
    extended = extension is not None
    lateness = Lateness(
        late=marked_late,
        submitted=submitted,
        due=None,
        extended=extended,
        days=0,
        slip_days=0,
        percent=0.0,
        note="",
    )
    if policy is None:
        if marked_late and extended:
            lateness["late"] = None
        elif marked_late:
            lateness["note"] = "The platform marked this late. There is no penalty."
        return lateness

    due = due_time(policy, extension)
    lateness["due"] = due.isoformat()
    if submitted:
        time = in_zone(datetime.fromisoformat(submitted), due.tzinfo)
        over = time.astimezone(timezone.utc) - due
        late = lateness["late"] = over > timedelta(minutes=policy["grace_minutes"])
        lateness["submitted"] = time.isoformat()
        if late:
            # By the clock on the wall, so that the day on which clocks change is one day too.
            lateness["days"] = max(1, math.ceil((time - due) / DAY))
            lateness["note"] = (
                f"Handed in {time:%Y-%m-%d %H:%M} and due {due:%Y-%m-%d %H:%M %Z}:"
                f" {count(lateness['days'], 'day')} late."
            )
    elif marked_late and extended:
        lateness["late"] = None
        lateness["note"] = "The platform gives no time, so this counts as within the extension."
        guess = "taken to be within the extension"
    elif marked_late:
        lateness["days"] = 1
        lateness["note"] = "The platform marked this late and gives no time, so it counts as 1 day late."
        guess = "charged 1 day"
    if marked_late and not submitted and policy["percent_per_day"]:
        text = f"Marked late with no time, so {guess}. Give the real time with `grader adjust`."
        flags.append(Flag("unknown_time", text))
    lateness["percent"] = _percent(policy, lateness["days"])
    return lateness


def spend_slip_days(policy: LatePolicy, lateness: Lateness, allowance: Allowance) -> None:
    """As many as may be spent, unless the penalty would stay as it is, such as at its cap."""
    left, each = allowance.slip_days, allowance.slip_days_each
    spent = min(lateness["days"], left, left if each is None else each)
    charged = lateness["days"] - spent
    if _percent(policy, charged) < lateness["percent"]:
        lateness["slip_days"], lateness["percent"] = spent, _percent(policy, charged)
        rest = f"the penalty is for {count(charged, 'day')}" if charged else "there is no penalty"
        lateness["note"] += f" You spent {count(spent, 'slip day')}, so {rest}. That left you {left - spent}."


def _percent(policy: LatePolicy, days: int) -> float:
    return min(days * policy["percent_per_day"], policy["max_percent"])


def due_time(policy: LatePolicy, extension: str | float | None) -> datetime:
    """In the policy's zone."""
    zone = (
        ZoneInfo(policy["timezone"]) if policy["timezone"] else datetime.fromisoformat(policy["due"]).tzinfo
    )
    due = in_zone(datetime.fromisoformat(extension if isinstance(extension, str) else policy["due"]), zone)
    return due + timedelta(hours=extension) if isinstance(extension, int | float) else due


def in_zone(time: datetime, zone: tzinfo | None) -> datetime:
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)
