"""Keeps the gradebooks in a worker: admits uploads, grades them, and updates reports, totals and backups."""

import time
from datetime import datetime, timezone
from pathlib import Path

from grader.errors import GraderError, UsageError
from grader.gradebook import Gradebook, backups, record, results
from grader.gradebook.lateness import has_passed
from grader.grading import enrolment, outputs, rosters, run
from grader.grading.admission import admit_one
from grader.grading.folder import borrowed
from grader.platforms.base import Sender
from grader.platforms.download import Attempt
from grader.site import enrolling, requests, tables, uploads
from grader.site.opening import course_of
from grader.site.uploads import Upload, entries_in
from grader.term import POLICY_FILE
from grader.term.folders import graded_in
from grader.term.run import total_term
from grader.term.store import TermStore

BATCH = 20  # students for each core, between which a command can have the folder
CLUSTER_BATCH = 500
MAX_ADMITTED = 200
RUSH_SECONDS = 10
RUSH_STARTS, RUSH_LASTS = 10, 3  # uploads in that time
RETRY_SECONDS = 60  # for a grade that was withheld, or totals that failed
CHORE_SHARE = 0.1  # of the time, at most, goes on the term's totals, and as much on backups


class GradingWorker:
    pause_seconds = 0.5

    def __init__(self, term: Path, private: list[Path], jobs: int, scheduler: str | None) -> None:
        self.term, self.private = term, private
        self._options = run.Options(jobs=jobs, scheduler=scheduler)
        self._batch = CLUSTER_BATCH if scheduler else BATCH * jobs
        self._retry_at: dict[tuple[str, str], float] = {}  # by folder and student
        self._files_seen: dict[str, object] = {}  # by folder; a restored gradebook is another file
        self._totalled: object = None  # all that the totals were last worked out from
        self._totals_expire: datetime | None = None
        self._next_total = 0.0
        self._next_backup = 0.0
        self._in_rush = False

    def step(self, site: TermStore) -> bool:
        """Update every gradebook, the backups and the totals once. Then raise UsageError if any gradebook failed.

        It always returns False, so the worker pauses and a waiting command gets its turn.
        """
        opened, troubles, changes = site.assignments(), [], {}
        arrived = uploads.arrived_within(site, RUSH_SECONDS)
        self._in_rush = arrived >= (RUSH_LASTS if self._in_rush else RUSH_STARTS)
        for folder in graded_in(self.term):
            try:
                with Gradebook(folder) as book:
                    if folder.name in opened:
                        self._keep(site, book, bool(opened[folder.name].published))
                    if book.outdated():  # For example, somebody has marked an answer.
                        outputs.refresh(book, overview=False)
                    changes[folder.name] = book.metadata("changes")
            except GraderError as error:  # One assignment's trouble must not stop the others.
                troubles.append(str(error))
        self._back_up(site, list(changes))
        self._total(site, changes)
        if troubles:
            raise UsageError("\n".join(troubles))
        return False

    def close(self) -> None:
        """Do nothing, since the grading worker holds nothing open between rounds."""

    def _keep(self, site: TermStore, book: Gradebook, is_published: bool) -> None:
        """Bring one gradebook up to date with the site's class and uploads, and grade a batch of them.

        Uploads wait during a rush. Everything waits while another command is using the gradebook.
        """
        file = book.path.stat().st_ino, book.metadata("runs")
        if self._files_seen.get(book.folder.name) != file:  # It may have been restored, and so lack things.
            uploads.admit_again(site, book)
            requests.reopen_lost_replies(site, book)
            self._files_seen[book.folder.name] = file
        is_behind = site.metadata("roster") != book.metadata("site_roster")
        # Nobody waits for a hidden score at a deadline, so the cores are left to the pages and the checks.
        has_work = not self._in_rush and (_admissible(site, book) or self._to_grade(book))
        if not has_work and not is_behind:
            return
        with borrowed(book.folder) as is_ours:
            if not is_ours:
                return
            if is_behind:
                _take_class(site, book, is_published)
            if new := _admissible(site, book):
                _admit(site, book, new, is_published)
            self._grade(book)

    def _to_grade(self, book: Gradebook) -> list[str]:
        """List the students who wait to be graded, except those whose grading failed a moment ago."""
        if not book.metadata("fingerprint"):  # The assignment has a fault, which `grader grade` has reported.
            return []
        now, name = time.monotonic(), book.folder.name
        return [student for student in results.pending(book) if self._retry_at.get((name, student), 0) < now]

    def _grade(self, book: Gradebook) -> None:
        """Grade one batch of students and rewrite the reports. Any who is left ungraded is tried again later."""
        students = self._to_grade(book)[: self._batch]
        fault = run.grade_students(
            book, None, students, self._options, self.private, lambda done, total: None
        )
        pending = set(results.pending(book))
        for student in pending.intersection(students):
            self._retry_at[book.folder.name, student] = time.monotonic() + RETRY_SECONDS
            if fault:
                results.withhold(book, student, fault)
        for student in set(results.unsettled(book)) - pending:
            outputs.commit_result(book, student, keep_scores=False)
        outputs.refresh(book, overview=False)

    def _back_up(self, site: TermStore, names: list[str]) -> None:
        """Every few minutes, back up each database that has changed since its last backup."""
        start = time.monotonic()
        if self._in_rush or start < self._next_backup:
            return
        self._next_backup = start + outputs.BACKUP_SECONDS
        backups.back_up(site)
        for name in names:
            with Gradebook(self.term / name) as book:
                backups.back_up(book)
        self._next_backup = max(self._next_backup, start + (time.monotonic() - start) / CHORE_SHARE)

    def _total(self, site: TermStore, changes: dict[str, object]) -> None:
        """Work out slip days and totals again, if anything that they depend on has changed."""
        course = course_of(site)
        inputs: list[object] = [changes]
        if course and (course / POLICY_FILE).exists():
            inputs.append((course / POLICY_FILE).stat().st_mtime_ns)
        has_expired = self._totals_expire and has_passed(self._totals_expire, datetime.now(timezone.utc))
        is_current = inputs == self._totalled and not has_expired
        if not changes or is_current or time.monotonic() < self._next_total:
            return
        start, self._next_total = time.process_time(), time.monotonic() + RETRY_SECONDS
        self._totals_expire = total_term(self.term, course).expires
        self._totalled = inputs
        self._next_total = time.monotonic() + (time.process_time() - start) / CHORE_SHARE


def _admissible(site: TermStore, book: Gradebook) -> list[Upload]:
    """List the next checked uploads to copy into the gradebook, from the students that it has enrolled.

    Any other upload waits, since it would be taken for someone else's.
    """
    checked = uploads.to_admit(site, book.folder.name)
    if not checked:
        return []
    accounts = book.metadata("accounts") or {}
    return [upload for upload in checked if upload.student in accounts][:MAX_ADMITTED]


def _take_class(site: TermStore, book: Gradebook, is_published: bool) -> None:
    """Copy the site's class to the gradebook, and delete the reports of those who have gone.

    Raise UsageError afterwards if a student clashes with the gradebook's own roster.
    """
    with book.transaction():
        before = book.metadata("roster")
        clashes = enrolling.take_class(site, book)
        gone = []
        if book.metadata("roster") != before:
            gone = _enrol(book, is_published)
    outputs.remove_students(book, gone)
    if clashes:
        raise UsageError(
            f"The site's {clashes[0]} in the roster of {book.folder}, so their uploads wait."
            " Grade it with a roster that has the site's ids."
        )


def _admit(site: TermStore, book: Gradebook, new: list[Upload], is_published: bool) -> None:
    """Copy uploads into the gradebook. Doing it twice changes nothing, so a kill half way loses nothing."""
    this_run = (book.metadata("runs") or 0) + 1
    book.set_metadata("runs", this_run)
    for upload in new:
        sender, place = rosters.site_sender(book, upload.student), f"{upload.student}/{upload.number}/"
        entries = entries_in(site, upload, place)
        attempt = Attempt(
            (Sender(sender),),
            upload.label,
            upload.received,
            sequence=upload.number,
            entries=entries,
            upload_names=[entries[upload.filename].path],
        )
        with book.transaction():
            admit_one(book, book.outline(), attempt, "plain", upload.source, this_run, upload.is_blank)
            record.set_arrival(book, sender, upload.label, upload.received)
    with book.transaction():
        gone = _enrol(book, is_published)
    outputs.remove_students(book, gone)
    uploads.set_state(site, new, "admitted")


def _enrol(book: Gradebook, is_published: bool) -> list[str]:
    """Work out again whose attempt counts, and return the stems of the students who have gone."""
    before = record.counted_ids(book)
    gone = enrolment.enrol(book)
    changed = [student for student, now in record.counted_ids(book).items() if now != before.get(student)]
    if not is_published:
        tables.forget_scores(book, changed)
    results.expect(book)
    return gone
