"""How the site's pages put times, sizes and a student's state."""

from datetime import datetime, timezone

from jinja2 import Environment
from markupsafe import Markup

from grader.core.terminal import count
from grader.gradebook.lateness import due_time
from grader.gradebook.types import LatePolicy
from grader.grading.site.requests import MAX_CHARACTERS
from grader.grading.site.standing import Standing
from grader.reports import words


def equip(environment: Environment) -> None:
    environment.filters.update(when=when, until=until, size=size)
    environment.globals.update(state_of=state_of, words=words, max_characters=MAX_CHARACTERS)


def when(time: str | datetime, policy: LatePolicy | None = None, seconds: bool = False) -> Markup:
    """In the due time's zone or, with none, this machine's."""
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    time = due_time(policy, time.isoformat()) if policy else time.astimezone()
    shown = f"{time:%a} {time.day} {time:%b %Y, %H:%M}{f':{time:%S}' * seconds} {time:%Z}"
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat(), shown)


def until(time: datetime) -> str:
    """Rounded down, so that nobody counts on time that they lack. Empty once it has passed."""
    minutes = (time - datetime.now(timezone.utc)).total_seconds() / 60
    for unit, length in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= 2 * length:
            return f"in {count(minutes // length, unit)}"
    return "now" if minutes >= 0 else ""


def size(many: int) -> str:
    if many < 1024:
        return count(many, "byte")
    return f"{many / 1024:.0f} kB" if many < 1 << 20 else f"{many / (1 << 20):.1f} MB"


def state_of(standing: Standing) -> tuple[str, str]:
    """A colour, and a few words."""
    counted, lateness = standing.counted, standing.lateness
    if standing.terms.set_aside:
        return "idle", standing.terms.set_aside.title()
    if standing.grade:
        return "wait", "Feedback is ready"
    if counted and counted.has_work == 0:
        return "bad", "No work was found"
    if lateness and lateness["days"]:
        return "part", f"Handed in {count(lateness['days'], 'day')} late"
    if counted or standing.terms.label is not None:
        return "good", "Handed in"
    return ("bad", "Overdue") if standing.due and not until(standing.due) else ("idle", "Not handed in")
