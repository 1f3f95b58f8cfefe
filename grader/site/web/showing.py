"""Words times, sizes and a student's state for the site's pages."""

from datetime import datetime, timezone

from jinja2 import Environment
from markupsafe import Markup

from grader.core.terminal import count
from grader.gradebook.lateness import due_time, has_passed
from grader.gradebook.types import LatePolicy
from grader.reports import words
from grader.site import costs
from grader.site.requests import MAX_CHARACTERS
from grader.site.standing import Standing


def equip(environment: Environment) -> None:
    environment.filters.update(when=when, until=until, size=size)
    environment.globals.update(
        state_of=state_of,
        why_no_feedback=why_no_feedback,
        describe_charge=costs.describe,
        words=words,
        max_characters=MAX_CHARACTERS,
    )


def when(time: str | datetime, policy: LatePolicy | None = None, seconds: bool = False) -> Markup:
    """Show a time in the zone of the due time or, with none, in this machine's."""
    local = _in_course_zone(time, policy)
    return Markup('<time datetime="{}">{}</time>').format(local.isoformat(), _format(local, seconds))


def _in_course_zone(time: str | datetime, policy: LatePolicy | None) -> datetime:
    if isinstance(time, str):
        time = datetime.fromisoformat(time)
    if policy:
        return due_time(policy, time.isoformat())
    return time.astimezone()


def _format(time: datetime, seconds: bool = False) -> str:
    clock = f"{time:%H:%M:%S}" if seconds else f"{time:%H:%M}"
    return f"{time:%a} {time.day} {time:%b %Y}, {clock} {time:%Z}"


def until(time: datetime) -> str:
    """Say how long is left, rounded down so that nobody counts on time that they lack. Empty once it is over."""
    now = datetime.now(timezone.utc)
    minutes = (time - now).total_seconds() / 60
    for unit, length in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= 2 * length:
            return f"in {count(minutes // length, unit)}"
    return "" if has_passed(time, now) else "now"


def size(many: int) -> str:
    if many < 1024:
        return count(many, "byte")
    if many < 1 << 20:
        return f"{many / 1024:.0f} kB"
    return f"{many / (1 << 20):.1f} MB"


def state_of(standing: Standing) -> tuple[str, str]:
    """Return a colour and a few words for where a student stands."""
    work = standing.work
    if standing.entry.set_aside:
        return "idle", standing.entry.set_aside.title()
    if standing.grade:
        return "wait", "Feedback is ready"
    if work is None:
        is_overdue = standing.due and not until(standing.due)
        if is_overdue:
            return ("bad", "Overdue")
        return ("idle", "Not handed in")
    if work.is_blank:
        return "bad", "No work was found"
    if work.days_late:
        return "part", f"Handed in {count(work.days_late, 'day')} late"
    return "good", "Handed in"


def why_no_feedback(standing: Standing) -> str:
    """Say why a student cannot read the feedback that the class has been given. Empty if that is not so."""
    if standing.grade or not standing.opened or not standing.opened.published:
        return ""
    if not standing.hold:
        return "The feedback is out. Yours follows when your work has been graded."
    time = _format(_in_course_zone(standing.hold.until, standing.outline["policy"]))
    if standing.hold.student == standing.entry.student:
        return f"You have an extension and can still hand in, so your feedback is hidden until {time}."
    return f"Your group can still hand in, so your feedback is hidden until {time}."
