"""The roster, where a download lists the class itself."""

from datetime import timedelta

from grader.gradebook import Gradebook
from grader.gradebook.lateness import due_time
from grader.gradebook.types import LatePolicy
from grader.platforms.download import Download
from grader.platforms.matching import Directory
from grader.platforms.person import Person


def take_roster(
    book: Gradebook, download: Download, given: list[Person] | None, policy: LatePolicy | None
) -> list[Person] | None:
    """A roster that was `given` or stored adds its ids, and its groups if the platform has none."""
    enrolment = download.enrolment
    if not enrolment:
        return given
    book.set_metadata("address", enrolment.address)
    known = Directory(given or book.metadata("roster") or [])
    has_groups = any(person["group"] for person in enrolment.people)
    times = {(s.sender_id, a.submitted) for a in download.attempts for s in a.senders if a.submitted}
    # Canvas's 23:59 is 23:59:59, which is an extension only for one who used that minute.
    just_in_time = {sender for sender, time in times if policy and _in_last_minute(policy, time)}
    people, taken = [], {person["id"] for person in enrolment.people}
    for listed in enrolment.people:
        person, due = listed.copy(), listed["due"]
        same = _in_last_minute(policy, due) if policy and due else due == enrolment.due
        if same and person["id"] not in just_in_time:
            person["due"] = None
        if twin := known.with_key(person["keys"], person["name"], strict=True):
            person["keys"] = list(dict.fromkeys(person["keys"] + twin["keys"]))
            if (
                twin["line"] and not has_groups
            ):  # Only a roster's file has lines, and not an earlier download.
                person["group"], person["line"] = twin["group"], twin["line"]
            taken.add(twin["id"])
        people.append(person)
    return people + [person for person in given or [] if person["id"] not in taken]


def _in_last_minute(policy: LatePolicy, time: str) -> bool:
    return timedelta(0) <= due_time(policy, time) - due_time(policy, None) < timedelta(minutes=1)
