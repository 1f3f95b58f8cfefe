"""Chooses which of a student's attempts counts."""

from collections import defaultdict
from datetime import datetime, timezone

from grader.core.files import CODE
from grader.gradebook import Gradebook
from grader.gradebook.flags import Flag
from grader.gradebook.lateness import due_time, extension_of, judge_lateness
from grader.gradebook.record import StoredAttempt
from grader.gradebook.types import TOTAL
from grader.grading.paper import choice_in
from grader.loader.project import has_name_of
from grader.loader.result_files import handed_in
from grader.platforms.matching import Person

_LEFT_BEHIND = "{} is in another attempt, and not in the one that counts. See files.csv."


def in_order(sent: list[StoredAttempt]) -> list[StoredAttempt]:
    """Sort a student's attempts, the latest last.

    Attempts that came by one route have an order of their own. Those from different routes, such as the site
    and a mailed file, go in the order in which they arrived.
    """
    by_route = defaultdict(list)
    for attempt in sent:
        by_route[attempt.details["platform"], bool(attempt.details["submitted"])].append(attempt)
    places = {}
    for attempts in by_route.values():
        arrival = ("", 0)
        attempts.sort(key=lambda a: (instant(a.details["submitted"]), a.details["sequence"], a.seen, a.id))
        for position, attempt in enumerate(attempts):
            # An attempt never goes before an earlier one of its route, even if it was downloaded first.
            arrival = max(arrival, (attempt.arrived, attempt.id))
            places[attempt.id] = (arrival, position)
    return sorted(sent, key=lambda attempt: places[attempt.id])


def choose(
    book: Gradebook, person: Person, sent: list[StoredAttempt], rule: str
) -> tuple[StoredAttempt, list[Flag]]:
    """Return the attempt that counts under `rule`, and any doubts."""
    ordered = in_order(sent)
    # Attempts with no code, and under the rule on-time the late ones, count only if there is no other.
    usable = [attempt for attempt in ordered if attempt.details["has_code"]] or ordered
    if rule == "on-time":
        usable = [attempt for attempt in usable if not is_late(book, person, attempt)] or usable
    chosen = usable[0] if rule == "first" else usable[-1]
    doubts = _doubts(book, chosen, usable, rule)
    if rule == "latest" and chosen is not ordered[-1]:
        doubts.insert(0, "The latest attempt holds no code, so an earlier one counts.")
    doubts += _results_left_behind(book, chosen, ordered)
    counted = first_receipt(book, person, chosen, usable)
    return counted, [Flag("which_attempt", text) for text in doubts]


def first_receipt(
    book: Gradebook, person: Person, chosen: StoredAttempt, others: list[StoredAttempt]
) -> StoredAttempt:
    """Return `chosen` or, if it is late, the attempt in which the same work was first handed in.

    If it only says anew which page answers which question, it counts itself, with that first attempt's time.
    """
    copies = [attempt for attempt in others if attempt.checksums == chosen.checksums and attempt != chosen]
    if not copies or not chosen.checksums or not is_late(book, person, chosen):
        return chosen
    copies = in_order([*copies, chosen])
    first = next((attempt for attempt in copies if not is_late(book, person, attempt)), copies[0])
    if choice_in(chosen) <= choice_in(first):
        return first
    details = chosen.details.copy()
    details["submitted"], details["late"] = _time_of(book, person, first), first.details["late"]
    return chosen._replace(details=details)


def _doubts(book: Gradebook, chosen: StoredAttempt, usable: list[StoredAttempt], rule: str) -> list[str]:
    """Return the reasons to think that another attempt than `chosen` should count."""
    doubts = []
    rivals = [attempt for attempt in usable if attempt.details["files"] != chosen.details["files"]]
    if not chosen.details["submitted"] and any(rival.seen == chosen.seen for rival in rivals):
        doubts.append("Several attempts, and no time to order them by. See files.csv.")
    if rule != "first" and any(_is_dated_later(book, rival, chosen) for rival in rivals):
        doubts.append("The last attempt to arrive counts, but another has a later time. See files.csv.")
    if chosen.details.get("mixed"):
        doubts.append("Its files were uploaded far apart, and may be of two attempts. See files.csv.")
    if rivals:
        doubts += _files_left_behind(book.metadata("project") or [], chosen, rivals)
    return doubts


def _files_left_behind(project: list[str], chosen: StoredAttempt, rivals: list[StoredAttempt]) -> list[str]:
    """Return a doubt for each of a project's files that only another attempt has."""
    return [
        _LEFT_BEHIND.format(path)
        for path in project
        if not _has_file(chosen, path) and any(_has_file(rival, path) for rival in rivals)
    ]


def _results_left_behind(book: Gradebook, chosen: StoredAttempt, sent: list[StoredAttempt]) -> list[str]:
    """Return a doubt for each file of trained results that only another attempt has."""
    if len(sent) == 1:
        return []
    wanted = book.outline().get("result_files", {}).values()
    anywhere = handed_in(wanted, [path for attempt in sent for path in attempt.details["files"]])
    return [
        _LEFT_BEHIND.format(name) for name in sorted(anywhere - handed_in(wanted, chosen.details["files"]))
    ]


def _has_file(attempt: StoredAttempt, wanted: str) -> bool:
    """Say whether an attempt has one of a project's files. Some students upload each file by itself."""
    return any(has_name_of(path, wanted) for path in attempt.details["files"] if CODE.search(path))


def _is_dated_later(book: Gradebook, attempt: StoredAttempt, than: StoredAttempt) -> bool:
    """Say whether both attempts have a time, and that of the first is later."""
    one, other = attempt.details["submitted"], than.details["submitted"]
    if not one or not other:
        return False
    if policy := book.outline()["policy"]:  # A time with no zone is in the zone of the due time.
        return due_time(policy, one) > due_time(policy, other)
    return instant(one) > instant(other)


def instant(text: str | None) -> float:
    """Turn a time into a number, for putting the times of one source in order."""
    if not text:
        return 0
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()


def _time_of(book: Gradebook, person: Person, attempt: StoredAttempt) -> str | None:
    """Return when an attempt was handed in: the time that staff gave for it, or else its own."""
    given = book.decisions(person["id"]).get(("submitted", TOTAL))
    if given and given.work_hash == str(attempt.id):
        return str(given.value)
    return attempt.submitted


def is_late(book: Gradebook, person: Person, attempt: StoredAttempt) -> bool:
    """Say whether an attempt is known to be late for this student, after their extensions."""
    outline, decisions = book.outline(), book.decisions(person["id"])
    submitted = _time_of(book, person, attempt)
    extra_hours = book.allowance(person["id"]).extra_hours
    has_section_due = person.get("has_section_due", False)
    extension = extension_of(outline, decisions, person["due"], extra_hours, has_section_due)
    return bool(judge_lateness(outline["policy"], submitted, attempt.details["late"], extension)["late"])
