"""Works out where a student stands on each assignment. Until they may see a score, nothing here depends on it."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cached_property
from typing import NamedTuple

from grader.errors import UsageError
from grader.gradebook import Gradebook, results
from grader.gradebook.lateness import days_late, due_time, has_passed, is_extended
from grader.gradebook.published import Hold, last_hold
from grader.gradebook.types import Allowance, Outline
from grader.site import tables, uploads
from grader.site.people import Member
from grader.site.records import BriefGrade, Record, may_be_late, record_of
from grader.site.tables import Entry, Regrade
from grader.site.uploads import Upload, work_in
from grader.term.folders import graded_in, in_due_order
from grader.term.settling import Charge, charge_for
from grader.term.store import Opened, TermStore


class Work(NamedTuple):
    """The work that counts for a student."""

    upload: Upload | None  # None if it is a partner's, or came by another route
    partner: str  # the name of the partner who handed it in, if one did
    days_late: int
    is_blank: bool


@dataclass
class Standing:
    """One student's state on one assignment."""

    opened: Opened | None  # None if the assignment is in the term but not on the site
    outline: Outline
    entry: Entry
    rule: str = "latest"  # which attempt counts
    attempts: list[Upload] = field(default_factory=list)  # the latest first
    late_copies: list[Upload] = field(default_factory=list)  # queued, and the same as the work that counts
    requests: list[Regrade] = field(default_factory=list)
    graded_days_late: int = 0  # of the work that the gradebook counts
    can_hand_in: bool = False
    hold: Hold | None = None
    grade: BriefGrade | None = None  # only if they may see it
    shown: float | None = None  # the score that they were last shown
    has_points_to_lose: bool = True  # False only if they may know that
    charge: Charge = field(default_factory=Charge)

    @property
    def name(self) -> str:
        return self.outline["assignment"]

    @property
    def questions(self) -> list[str]:
        """The names of the written questions."""
        return [question["name"] for question in self.outline["questions"]]

    @cached_property
    def due(self) -> datetime | None:
        """Their own due time."""
        policy = self.outline["policy"]
        return due_time(policy, self.entry.extension) if policy else None

    @property
    def is_extended(self) -> bool:
        return is_extended(self.outline["policy"], self.entry.extension)

    @property
    def is_queued(self) -> bool:
        return any(attempt.is_queued for attempt in self.attempts)

    def days_late_at(self, time: str) -> int:
        policy = self.outline["policy"]
        return days_late(policy, time, self.entry.extension) if policy else 0

    @cached_property
    def work(self) -> Work | None:
        """What counts now, or will count once the gradebook has the uploads that are in the queue."""
        work = self._graded_work()
        for upload in reversed(self.attempts):
            if upload.is_queued and self._takes_the_place(upload, work):
                upload = self.first_receipt(upload)
                work = Work(upload, "", self.days_late_at(upload.received), upload.is_blank)
        return work

    @property
    def counted(self) -> Upload | None:
        """Their own upload that counts, if one does."""
        return self.work.upload if self.work else None

    def would_replace(self, work: Work | None, days: int) -> bool:
        """Say whether a new upload that is not blank, and is `days` late, would count in place of `work`."""
        if work is None or work.is_blank or work.partner:
            return True
        if self.rule == "on-time":
            return not days or bool(work.days_late)
        return self.rule != "first"

    def first_receipt(self, upload: Upload) -> Upload:
        """Return `upload` or, if it is late, the first upload of the same file."""
        if not self.days_late_at(upload.received):
            return upload
        return next(attempt for attempt in reversed(self.attempts) if attempt.has_same_files(upload))

    def _graded_work(self) -> Work | None:
        """Return the work that the gradebook counts now, ignoring the queue, or None if it has none."""
        entry = self.entry
        if entry.label is None:
            return None
        own = {(attempt.label, attempt.received): attempt for attempt in self.attempts}
        upload = None if entry.partner else own.get((entry.label, entry.received or ""))
        return Work(upload, entry.partner, self.graded_days_late, not entry.has_work)

    def _takes_the_place(self, upload: Upload, work: Work | None) -> bool:
        """Say whether an upload in the queue will count in place of `work` once the gradebook has it."""
        if upload.is_blank:
            return work is None or work.is_blank
        # A late copy of the work that counts, such as a partner's file, keeps that work's time.
        if upload in self.late_copies and work == self._graded_work():
            return False
        # The latest upload is checked first, so an older one may still be in the queue.
        if work and work.upload and not work.is_blank and work.upload.number > upload.number:
            return self.rule == "first"
        return self.would_replace(work, self.days_late_at(upload.received))


def _standing_of(
    site: TermStore, record: Record, opened: Opened | None, attempts: list[Upload], now: datetime
) -> Standing:
    """Put a student's uploads together with their record, as far as they may see it."""
    standing = Standing(opened, record.outline, record.entry, record.rule, attempts)
    standing.graded_days_late = record.days_late
    standing.late_copies = _late_copies(site, standing)
    standing.can_hand_in = bool(opened and not opened.is_closed)
    if standing.can_hand_in or not record.grade:
        return standing
    standing.hold = last_hold(record.due_times, now)
    if opened:
        own = [until for until, student in record.due_times if student == record.entry.student]
        standing.can_hand_in = any(not has_passed(until, now) for until in own)
    is_returned = opened.published if opened else record.was_given
    if is_returned and not standing.hold and not standing.is_queued:
        standing.has_points_to_lose = record.has_points_to_lose
        if opened:
            standing.grade, standing.shown = record.grade, record.shown
    return standing


def _late_copies(site: TermStore, standing: Standing) -> list[Upload]:
    """List the late uploads in the queue that hold the very work which the gradebook counts."""
    if not standing.entry.checksums:
        return []
    late = [one for one in standing.attempts if one.is_queued and standing.days_late_at(one.received)]
    questions = tuple(standing.questions)
    return [
        one for one in late if work_in(site.folder, one.id, one.sha256, questions) == standing.entry.checksums
    ]


def note_shown(site: TermStore, standing: Standing, score: float | None) -> None:
    """Record that a student is being shown this score, so that feedback tells them if it changes later."""
    if standing.grade and score not in (None, standing.shown):
        # They can read their feedback even when the disk is too full to record that.
        with suppress(UsageError), Gradebook(site.folder / standing.name) as book:
            results.note_shown(book, standing.grade["student"], score)


@dataclass
class StudentTerm:
    """One student's state on every assignment of the term."""

    in_order: list[Standing]  # by due time, with those that they cannot see
    allowance: Allowance  # for the whole term
    unusable: dict[str, UsageError]  # by assignment, so that one damaged gradebook closes no other

    @property
    def standings(self) -> list[Standing]:
        """The assignments that they can see."""
        return [one for one in self.in_order if one.opened and one.opened.is_open]

    @property
    def slip_days(self) -> int | None:
        """How many they have left. None if the course has none, or they cannot be worked out."""
        if not self.allowance.slip_days or self.unusable:
            return None
        return self.allowance.slip_days - sum(standing.charge.slip_days for standing in self.in_order)

    def charges(self, supposing: dict[str, int]) -> dict[str, Charge]:
        """Return what lateness costs on each assignment. `supposing` gives other days late, by assignment."""
        left, charges = self.allowance.slip_days, {}
        for standing in self.in_order:
            policy, work, charge = standing.outline["policy"], standing.work, Charge()
            days = supposing.get(standing.name, work.days_late if work else 0)
            if policy and not standing.entry.set_aside:
                charge = Charge(days)
                if days and standing.has_points_to_lose:
                    charge = charge_for(policy, days, self.allowance._replace(slip_days=left))
            charges[standing.name] = charge
            left -= charge.slip_days
        return charges


def term_of(site: TermStore, member: Member, now: datetime | None = None, needed: str = "") -> StudentTerm:
    """Read a student's term as it stands at `now`. If one assignment is `needed`, others may be left out."""
    on_site, allowance = site.assignments(), Allowance()
    if stored := site.metadata("policy"):  # It is course.yaml, as the term last applied it.
        allowance = Allowance(stored["policy"]["slip_days"], stored["policy"]["slip_days_each"])
    if needed and not allowance.slip_days:  # Only slip days make one assignment depend on another.
        names = {needed} & on_site.keys()
    else:
        names = {*on_site, *(path.name for path in graded_in(site.folder, but=on_site))}
    now = now or datetime.now(timezone.utc)
    found, unusable = _read_standings(site, member, {name: on_site.get(name) for name in names}, now, needed)
    in_order = [found[name] for name in in_due_order([standing.outline for standing in found.values()])]
    term = StudentTerm(in_order, allowance, unusable)
    for name, charge in term.charges({}).items():
        found[name].charge = charge
    return term


def _read_standings(
    site: TermStore, member: Member, assignments: dict[str, Opened | None], now: datetime, needed: str
) -> tuple[dict[str, Standing], dict[str, UsageError]]:
    """Return a student's standing on these assignments, and the fault of each open one that cannot be read.

    If one is `needed`, the others are left out unless they may take slip days.
    """
    # The uploads are read first: one that is admitted meanwhile is then seen twice, and never missed.
    attempts, requests = uploads.by_assignment(site, member.id, needed), tables.requests_of(site, member.id)
    found, unusable = {}, {}
    for name, opened in assignments.items():
        only_if_late = needed not in ("", name) and name not in attempts
        try:
            if only_if_late and opened and not may_be_late(site.folder, name, member.id):
                continue
            record = record_of(site.folder, name, member, is_on_site=bool(opened))
        except UsageError as error:
            if opened and opened.is_open:
                unusable[name] = error
            continue
        standing = _standing_of(site, record, opened, attempts.get(name, []), now)
        if standing.grade:
            standing.requests = [one for one in requests if one.assignment == name]
        # A renamed folder does not take the place of the assignment whose name it still holds.
        if standing.name == name or not assignments.get(standing.name):
            found[standing.name] = standing
    return found, unusable
