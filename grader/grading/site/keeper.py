"""The worker that keeps the gradebooks: it admits uploads, grades them, and rewrites the reports and the term."""

import time
from pathlib import Path

from grader.core.errors import GraderError, UsageError
from grader.gradebook import Gradebook, record, results, score_changes
from grader.gradebook.site import Site, assignments, books, uploads
from grader.gradebook.site.uploads import Upload
from grader.grading import enrolment, outputs, run
from grader.grading.admission import admit_one
from grader.grading.folder import borrowed
from grader.grading.site import enrolling
from grader.grading.site.intake import entries_of
from grader.grading.site.opening import course_of
from grader.grading.term import POLICY_FILE
from grader.grading.term.folders import graded_in
from grader.grading.term.run import total_term
from grader.platforms.download import Attempt
from grader.platforms.naming import Sender

BATCH = 20  # students for each core, between which a command can have the folder
CLUSTER_BATCH = 500
MAX_ADMITTED = 200
RUSH_SECONDS = 10
RUSH_STARTS, RUSH_LASTS = 10, 3  # uploads in that time
RETRY_SECONDS = 60  # for a grade that was withheld, or totals that failed
TERM_SHARE = 0.1  # of the time, at most, goes on the term's totals


class Keeper:
    pause_seconds = 0.5

    def __init__(self, term: Path, private: list[Path], jobs: int, scheduler: str | None) -> None:
        self.term, self.private = term, private
        self._options = run.Options(jobs=jobs, scheduler=scheduler)
        self._batch = CLUSTER_BATCH if scheduler else BATCH * jobs
        self._failed: dict[tuple[str, str], float] = {}  # by folder and student, when to try again
        self._seen: dict[str, object] = {}  # by folder, its count of changes when it was last in step
        self._totalled: object = None
        self._next_total = 0.0
        self._in_rush = False

    def step(self, site: Site) -> bool:
        """It always pauses, which lets a waiting command in. One assignment's trouble stops no other's work."""
        opened, troubles, changes = assignments.opened(site), [], {}
        arrived = uploads.arrived_within(site, RUSH_SECONDS)
        self._in_rush = arrived >= (RUSH_LASTS if self._in_rush else RUSH_STARTS)
        for folder in graded_in(self.term):
            try:
                with Gradebook(folder) as book:
                    if folder.name in opened:
                        self._keep(site, book, bool(opened[folder.name].published))
                    if book.outdated():  # by marking, say
                        outputs.refresh(book, overview=False)
                    changes[folder.name] = book.metadata("changes")
            except GraderError as error:
                troubles.append(str(error))
        self._total(site, changes)
        if troubles:
            raise UsageError("\n".join(troubles))
        return False

    def close(self) -> None:
        pass

    def _keep(self, site: Site, book: Gradebook, is_published: bool) -> None:
        name = book.folder.name
        if self._seen.get(name) != (file := (book.path.stat().st_ino, book.metadata("runs"))):
            uploads.admit_again(site, name, books.labels(book))
            self._seen[name] = file
        new = uploads.to_admit(site, name, MAX_ADMITTED)
        # Nobody waits for a hidden score at a deadline, so the cores are left to the pages and the checks.
        has_work = not self._in_rush and (new or self._to_grade(book))
        if not (has_work or enrolling.is_behind(site, book)):
            return
        with borrowed(book.folder) as is_ours:
            if not is_ours:
                return
            if new or enrolling.is_behind(site, book):
                _admit(site, book, new, is_published)
            self._grade(book)

    def _to_grade(self, book: Gradebook) -> list[str]:
        if not book.metadata("fingerprint"):  # the assignment has a fault, which `grader grade` has told of
            return []
        now, name = time.monotonic(), book.folder.name
        return [student for student in results.pending(book) if self._failed.get((name, student), 0) < now]

    def _grade(self, book: Gradebook) -> None:
        students = self._to_grade(book)[: self._batch]
        fault = run.grade_students(
            book, None, students, self._options, self.private, lambda done, total: None
        )
        pending = set(results.pending(book))
        for student in pending.intersection(students):
            self._failed[book.folder.name, student] = time.monotonic() + RETRY_SECONDS
            if fault:
                results.withhold(book, student, fault)
        for student in set(score_changes.unsettled(book)) - pending:
            outputs.commit_result(book, student, keep_scores=False)
        outputs.refresh(book, overview=False)

    def _total(self, site: Site, changes: dict[str, object]) -> None:
        course = course_of(site)
        policy = course and (course / POLICY_FILE).exists() and (course / POLICY_FILE).stat().st_mtime_ns
        if not changes or (changes, policy) == self._totalled or time.monotonic() < self._next_total:
            return
        start, self._next_total = time.process_time(), time.monotonic() + RETRY_SECONDS
        total_term(self.term, course)
        self._totalled = changes, policy
        self._next_total = time.monotonic() + (time.process_time() - start) / TERM_SHARE


def _admit(site: Site, book: Gradebook, new: list[Upload], is_published: bool) -> None:
    """Doing it twice changes nothing, so a kill between the two databases loses nothing."""
    this_run = (book.metadata("runs") or 0) + 1
    book.set_metadata("runs", this_run)
    for upload in new:
        entries = entries_of(
            upload.filename, site.content(upload.sha256), f"{upload.student}/{upload.number}/"
        )
        attempt = Attempt(
            (Sender(upload.student),),
            uploads.label(upload.number),
            upload.received,
            sequence=upload.number,
            entries=entries,
            upload_names=[entry.path for entry in entries.values()],
        )
        with book.transaction():
            # With a source of their own, a student is not taken to have gone from the latest download.
            admit_one(book, attempt, "plain", f"the site, {upload.student}", this_run, not upload.has_work)
    with book.transaction():
        if enrolling.is_behind(site, book):
            enrolling.take_roster(site, book)
        before = record.counted_ids(book)
        gone = enrolment.enrol(book)
        if not is_published:
            books.forget_scores(
                book, [s for s, now in record.counted_ids(book).items() if now != before.get(s)]
            )
        score_changes.expect(book)
    outputs.remove_students(book, gone)
    uploads.note_admitted(site, new)
