"""Where a student stands on each assignment. Until it is published, none of this depends on a score."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import NamedTuple

from grader.core.errors import UsageError
from grader.gradebook import Gradebook
from grader.gradebook.lateness import due_time, judge_lateness, spend_slip_days
from grader.gradebook.site import Site, assignments, books, uploads
from grader.gradebook.site.assignments import Opened
from grader.gradebook.site.people import Member
from grader.gradebook.site.uploads import Upload
from grader.gradebook.types import Grade, Lateness, Outline
from grader.grading.site.enrolling import is_same


@dataclass
class Standing:
    opened: Opened
    outline: Outline
    terms: books.Terms
    attempts: list[Upload]  # the latest first
    grade: Grade | None = None  # only if they may see it
    lateness: Lateness | None = None

    @property
    def due(self) -> datetime | None:
        """Their own."""
        return due_time(policy, self.terms.extension) if (policy := self.outline["policy"]) else None

    @property
    def can_hand_in(self) -> bool:
        """Until they can read their feedback. That waits for an extension which outlasts the class's time."""
        policy, published = self.outline["policy"], self.opened.published
        if not published or not policy or not self.due:
            return not published
        return (
            due_time(policy, None) < datetime.fromisoformat(published)
            and datetime.now(timezone.utc) < self.due
        )

    @property
    def is_queued(self) -> bool:
        return any(attempt.state != "admitted" for attempt in self.attempts)

    @property
    def counted(self) -> Upload | None:
        """The gradebook's choice or, until it has them all, the latest with work in it."""
        if self.is_queued:
            return next((a for a in self.attempts if a.has_work != 0), self.attempts[0])
        own = (a for a in self.attempts if uploads.label(a.number) == self.terms.label)
        return None if self.terms.partner else next(own, None)

    @property
    def submitted(self) -> str | None:
        counted = self.counted
        return counted.received if counted and counted.state != "admitted" else self.terms.submitted

    def lateness_at(self, time: str) -> Lateness:
        return judge_lateness(self.outline["policy"], time, None, self.terms.extension)


def standing_of(site: Site, book: Gradebook, opened: Opened, member: Member) -> Standing:
    outline, attempts = book.outline(), uploads.of_student(site, member.id, opened.name)
    standing = Standing(opened, outline, books.terms_of(book, outline, member), attempts)
    if not standing.can_hand_in and not standing.is_queued and standing.terms.student:
        grade = book.grade(standing.terms.student)
        standing.grade = grade if is_same(member, grade["name"], [grade["student"], *grade["ids"]]) else None
    return standing


class StudentTerm(NamedTuple):
    standings: list[Standing]  # of the open assignments, in order of due time
    slip_days: int | None  # left; None if the course has none, or they cannot be told
    unusable: dict[str, UsageError]  # by assignment, so that one damaged gradebook closes no other


def term_of(site: Site, member: Member) -> StudentTerm:
    standings, unusable = [], {}
    for opened in assignments.opened(site).values():
        try:
            if opened.is_open:
                with Gradebook(site.folder / opened.name) as book:
                    standings.append(standing_of(site, book, opened, member))
        except UsageError as error:
            unusable[opened.name] = error
    standings.sort(
        key=lambda s: due_time(p, None).timestamp() if (p := s.outline["policy"]) else float("inf")
    )
    left, has_any = None, False
    for standing in standings:
        if not (policy := standing.outline["policy"]):
            continue
        allowance = standing.terms.allowance
        has_any |= allowance.slip_days > 0
        left = allowance.slip_days if left is None else min(left, allowance.slip_days)
        if standing.grade:
            standing.lateness = standing.grade["lateness"]
        elif standing.submitted and not standing.terms.set_aside:
            # Work that scores 0 spends none, so the gradebook's own count would tell of a hidden score.
            standing.lateness = standing.lateness_at(standing.submitted)
            spend_slip_days(policy, standing.lateness, allowance._replace(slip_days=left))
        left = max(0, left - (standing.lateness["slip_days"] if standing.lateness else 0))
    return StudentTerm(standings, left if has_any and not unusable else None, unusable)
