"""Words what the site tells a student: what an upload costs, whether it counts, where they stand, and times and sizes."""

from datetime import datetime, timezone

from jinja2 import Environment
from markupsafe import Markup

from grader.core.parsing import format_number as number
from grader.core.terminal import count
from grader.gradebook.lateness import due_time, has_passed
from grader.gradebook.types import LatePolicy
from grader.site.requests import MAX_CHARACTERS
from grader.site.standing import Standing, StudentTerm, Work
from grader.site.uploads import Upload
from grader.term.settling import Charge


def forecast(term: StudentTerm, standing: Standing, time: str) -> list[str]:
    """Return the warnings about an upload that would arrive at `time`. There are none if it costs nothing."""
    days, work = standing.days_late_at(time), standing.work
    if standing.entry.set_aside:
        return []
    if work and not standing.would_replace(work, days):
        rule = "The due time has passed"
        if standing.rule == "first":
            rule = "Only the first attempt counts"
        return [f"{rule}, so an upload now does not replace {_name_of(work)}."]
    sentences = _lateness(term, standing, days)
    if work and not work.is_blank:
        sentences += _replacement(work, days, "It" if sentences else "An upload now")
    if days and _may_count_for_a_partner(standing):
        sentences.append("If a partner has not uploaded, it also counts for them, and is late for them too.")
    return sentences


def _lateness(term: StudentTerm, standing: Standing, days: int) -> list[str]:
    """Return sentences on what an upload that is `days` late would cost, here and on other assignments."""
    if not days:
        return []
    charges = term.charges({standing.name: days})
    cost = f"An upload now is {count(days, 'day')} late. {_describe(charges[standing.name])}"
    return [cost, *_effects(term, standing, term.charges({}), charges)]


def _replacement(work: Work, days: int, subject: str) -> list[str]:
    """Warn of replacing work that is less late, or that is not in the student's own list of attempts."""
    if days > work.days_late:
        state = "is not late"
        if work.days_late:
            state = f"is only {count(work.days_late, 'day')} late"
        return [f"{subject} replaces {_name_of(work)}, which {state}.", "Your score may go down."]
    if not work.upload:
        return [f"{subject} replaces {_name_of(work)}."]
    return []


def _may_count_for_a_partner(standing: Standing) -> bool:
    """Say whether the student has a partner who may have handed in nothing, and so would get their upload."""
    entry = standing.entry
    if entry.partner or entry.partners_differ:  # Then one partner has an upload of their own.
        return len(entry.partners) > 1
    return bool(entry.partners)


def on_receipt(term: StudentTerm, standing: Standing, upload: Upload) -> list[str]:
    """Return what the lateness of an upload costs, if it is the one that counts."""
    days = standing.charge.days
    if upload != standing.counted or not days:
        return []
    lateness = f"It is {count(days, 'day')} late. {_describe(standing.charge)}"
    return [lateness, *_effects(term, standing, term.charges({standing.name: 0}), term.charges({}))]


def whether_it_counts(standing: Standing, upload: Upload) -> str:
    """Say whether an upload is the one that is graded and, if not, which is."""
    work = standing.work
    if work is None or work.upload == upload:
        return "This attempt counts."
    if work.upload and work.upload.has_same_files(upload) and work.upload.number < upload.number:
        return f"This is the same file as attempt {work.upload.number}, so that earlier attempt is graded."
    if upload in standing.late_copies:
        return f"This is the same work as {_name_of(work)}, so the earlier time counts."
    return f"This attempt does not count. You are graded on {_name_of(work)}."


def _describe(charge: Charge) -> str:
    """Say what some days of lateness cost."""
    penalty = "there is no late penalty"
    if charge.percent:
        penalty = f"the late penalty is {number(charge.percent)}% of your score"
    if charge.slip_days:
        return f"That uses {count(charge.slip_days, 'slip day')}, and {penalty}."
    return f"{penalty.capitalize()}."


def _effects(
    term: StudentTerm, standing: Standing, before: dict[str, Charge], after: dict[str, Charge]
) -> list[str]:
    """Name each other assignment whose penalty rises because this one takes its slip days."""
    sentences = []
    for other in term.in_order:
        old, new = before[other.name].percent, after[other.name].percent
        if other is not standing and new > old:
            title = other.outline["title"]
            sentences.append(
                f"That leaves fewer slip days for {title}, so the late penalty on {title} is {number(new)}%"
                f" instead of {number(old)}%."
            )
    return sentences


def _name_of(work: Work) -> str:
    """Return the words by which a student is told of some work, such as "attempt 2"."""
    if work.upload:
        return f"attempt {work.upload.number}"
    if work.partner:
        return f"the work that {work.partner} handed in"
    return "the work that the staff already have from you"


def equip(environment: Environment) -> None:
    environment.filters.update(when=when, until=until, size=size)
    environment.globals.update(
        state_of=state_of,
        why_no_feedback=why_no_feedback,
        max_characters=MAX_CHARACTERS,
    )


def when(time: str | datetime, policy: LatePolicy | None = None, seconds: bool = False) -> Markup:
    """Show a time in the zone of the due time or, with none, in this machine's."""
    local = _in_course_zone(time, policy)
    return Markup('<time datetime="{}">{}</time>').format(local.isoformat(), _format(local, seconds))


def _in_course_zone(time: str | datetime, policy: LatePolicy | None) -> datetime:
    """Convert a time to the zone of the policy's due time or, with no policy, to this machine's."""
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
    return "" if has_passed(time, now) else "in less than 2 minutes"


def size(many: int) -> str:
    """Return a number of bytes as text, such as "12 kB" or "1.5 MB"."""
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
        if standing.due and not until(standing.due):
            return "bad", "Overdue"
        return "idle", "Not handed in"
    if work.is_blank and work.upload and work.upload.has_work:
        return "part", "Only pages are handed in, and no code"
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
        return "The class has its feedback. You will get yours when your work has been graded."
    time = _format(_in_course_zone(standing.hold.until, standing.outline["policy"]))
    if standing.hold.student == standing.entry.student:
        return f"You have an extension and can still hand in, so your feedback is hidden until {time}."
    return f"Your group can still hand in, so your feedback is hidden until {time}."
