"""Brings an output folder up to date with a download, a roster and the assignment, for `grader grade`."""

import difflib
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, cast

from grader.author.course import Assignment
from grader.author.plan_store import CurrentPlan, current_plan, still_holds
from grader.core.terminal import Progress
from grader.engine.unpack import Upload
from grader.errors import AuthorError, SandboxError, UsageError
from grader.gradebook import Gradebook, marking, record, results, rubric_file
from grader.gradebook.types import Heading, Outline, WrittenQuestion
from grader.grading import admission, enrolment, folder, outputs, rosters
from grader.grading.summary import Summary, summarise
from grader.platforms.download import Download, open_download
from grader.platforms.exports.upload import take_download_excusals, take_roster_excusals
from grader.platforms.matching import Directory
from grader.platforms.roster import Person, people_in, platform_of, read_people

if TYPE_CHECKING:
    from grader.engine.plan import Plan


@dataclass
class Options:
    """The options of `grader grade`."""

    roster: Path | None = None
    jobs: int | None = None
    unconfined: bool = False
    scheduler: str | None = None
    platform: str | None = None
    attempt: str | None = None
    keep_scores: bool = False
    afresh: bool = False
    void: list[str] = field(default_factory=list)
    unvoid: list[str] = field(default_factory=list)
    forget: list[str] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    reason: str = ""
    by: str = ""


def grade_class(
    assignment: Assignment,
    source: Path | None,
    out: Path,
    options: Options | None = None,
    progress: Progress = lambda done, total: None,
    follow_up: Callable[[], list[str]] = list,
) -> Summary:
    """Grade a download into `out` or, with no `source`, grade again what `out` holds.

    `follow_up` is called once the grades are stored and before they are summarised. It returns lines to print.
    """
    options = options or Options()
    if options.void and not options.reason.strip():
        raise UsageError('--void needs a --reason, such as --reason "the tolerance was too tight".')
    roster = read_people(options.roster) if options.roster else None
    run = _Run(assignment, options, people_in(roster) if roster else None)
    with ExitStack() as stack:
        book = run.open_with_work(stack, source, out)
        # What staff did since the last run must not be taken for this run's doing.
        outputs.write_students(book)
        downloads = [source] if source else [Path(path) for path in book.downloads() if Path(path).exists()]
        private = [*assignment.private_folders, book.folder, *downloads]  # Student code must not read these.
        with book.transaction():
            gone = run.adopt(book)
            if roster:
                origin = platform_of(roster)
                book.set_metadata("roster_platform", origin.name if origin else "plain")
            students = results.pending(book)
        outputs.remove_students(book, gone)
        run.grade(book, students, private, progress)
        lines = take_roster_excusals(book, roster) + take_download_excusals(book, run.download)
        outputs.find_lost_files(book)
        outputs.refresh(book)
        lines += follow_up()
        summary = summarise(book, run.download, len(students))
        summary.lines += lines
        return summary


@dataclass
class _Run:
    """What one run has read, and the steps by which it makes that the gradebook's."""

    assignment: Assignment
    options: Options
    people: list[Person] | None  # the new roster, if there is one
    download: Download | None = None
    new: CurrentPlan | None = None  # None if the gradebook's own plan still holds, or there is a fault
    plan: "Plan | None" = None  # None until one is needed
    fault: str | None = None  # why the assignment has no plan

    def open_with_work(self, stack: ExitStack, source: Path | None, out: Path) -> Gradebook:
        """Lock the folder, plan the assignment, store the download if there is one, and return the open gradebook.

        `stack` holds the lock. Raise UsageError if there is neither a download nor any stored work.
        """
        book, name = None, self.assignment.name
        if folder.is_begun(out, source):
            book = stack.enter_context(folder.sole_use(out, name))
        if book and self.people:
            # This comes first, since the download's files may be named by the wrong ids too.
            rosters.require_same_class(book, self.people, self.options.renamed)
        if source:
            return self._store_download(stack, book, source, out)
        if not book or not book.downloads():
            raise UsageError(f"{out} holds no submissions to regrade. Give the download after {name}.")
        self._make_plan(book)
        return book

    def _store_download(self, stack: ExitStack, book: Gradebook | None, source: Path, out: Path) -> Gradebook:
        """Copy a download into the gradebook. A new folder is made only once the download has proved usable."""
        assignment, options = self.assignment, self.options
        known_ids = Directory(self.people or (book and book.metadata("roster")) or [])
        leave_out = [path for path in (out, options.roster) if path]
        questions = [question.name for question in assignment.questions]
        with open_download(
            source,
            assignment.name,
            known_ids,
            options.platform,
            leave_out,
            assignment.project_paths,
            questions,
        ) as download:
            self.download = download
            self._make_plan(book)
            others = [name for name in assignment.course.names() if name != assignment.name]
            if admission.may_be_misplaced(book, download, others):
                self.plan = self.plan or _stored_plan(book)
                if self.plan:
                    admission.require_work(download, source, self.plan, others)
            book = book or stack.enter_context(folder.sole_use(out, assignment.name))
            outline = _outline_of(assignment, self.plan, book.metadata("outline"))
            admission.admit(book, outline, download, source)
        if listed := download.enrolment:
            book.set_metadata("address", listed.address)
            self.people = rosters.listed_by_download(book, listed, self.people, assignment.late_policy)
        return book

    def _make_plan(self, book: Gradebook | None) -> None:
        """Take the assignment's plan, or set `fault` if it has none. Do neither if the gradebook's own still holds."""
        afresh = self.options.afresh
        try:
            if afresh or not (book and still_holds(book.metadata("plan_origin"), self.assignment)):
                self.new = current_plan(self.assignment, reuse=not afresh)
                self.plan = self.new.plan
        except (AuthorError, SandboxError) as error:
            self.fault = str(error)

    def adopt(self, book: Gradebook) -> list[str]:
        """Make the assignment, the roster and the options the gradebook's. Return the stems of those who have gone."""
        options, downloaded = self.options, self.download is not None
        self._adopt_assignment(book)
        if options.afresh:
            results.distrust_results(book)
        if options.attempt:
            book.set_metadata("attempt_rule", options.attempt)
            book.set_metadata("before_upgrade", None)
        if self.people:
            rosters.take_roster(book, self.people, options.renamed)
        for student in options.forget:
            enrolment.forget(book, student, downloaded)
        gone = enrolment.enrol(book, downloaded)
        if not self.fault:
            _void(book, options)
        results.expect(book)
        return gone

    def _adopt_assignment(self, book: Gradebook) -> None:
        """Store the outline, the plan and the rubric. If the first two have changed, every grade is out of date."""
        assignment, plan = self.assignment, self.plan
        changed = book.set_metadata("outline", _outline_of(assignment, plan, book.metadata("outline")))
        if self.new:
            plan, fingerprint = self.new.plan, self.new.fingerprint
            results.store_plan(book, fingerprint, self.new.packed)
            book.set_metadata("plan_origin", self.new.origin)
            book.set_metadata("cases", [f"{p.name}.{case.name}" for p in plan.problems for case in p.cases])
            if plan.project or book.metadata("project"):
                book.set_metadata("project", list(plan.project))
            changed |= book.set_metadata("fingerprint", fingerprint)
        elif self.fault:
            book.set_metadata("plan_origin", None)
            changed |= book.set_metadata("fingerprint", None)
        if changed:
            book.mark_stale()
        given = {(q.name, item.text): item.points for q in assignment.questions for item in q.rubric}
        rubric_file.adopt_rubric(book, given)

    def grade(self, book: Gradebook, students: list[str], private: list[Path], progress: Progress) -> None:
        """Grade the students, withhold those whom a fault kept from being graded, and record each score's move."""
        try:
            fault = self.fault or grade_students(book, self.plan, students, self.options, private, progress)
        except KeyboardInterrupt:
            outputs.write_tables(book)
            raise
        if fault:
            with book.transaction():
                for student in results.pending(book):
                    results.withhold(book, student, fault)
        for student in results.unsettled(book):
            outputs.commit_result(book, student, self.options.keep_scores)


def _stored_plan(book: Gradebook | None) -> "Plan | None":
    """Return the plan that the gradebook grades by, if it has one."""
    from grader.engine.plan import Plan  # A run with nothing to grade does without numpy.

    packed = book and results.stored_plan(book, book.metadata("fingerprint"))
    return Plan.loads(packed) if packed else None


def _outline_of(assignment: Assignment, plan: "Plan | None", earlier: Outline | None) -> Outline:
    """Describe the assignment as the gradebook keeps it, so that reports need no course."""
    outline = Outline(
        assignment=assignment.name,
        title=assignment.settings.title,
        max_score=assignment.settings.points,
        problems=[],
        questions=[cast(WrittenQuestion, q.model_dump(exclude={"rubric"})) for q in assignment.questions],
        policy=assignment.late_policy,
    )
    if plan:
        code = [Heading(name=p.name, title=p.title, kind="code", points=p.points) for p in plan.problems]
        written = [Heading(name=q.name, title=q.title, kind="written", points=q.points) for q in plan.written]
        outline["max_score"], outline["problems"] = plan.max_score, code + written
    elif earlier:
        outline["max_score"], outline["problems"] = earlier["max_score"], earlier["problems"]
    if result_files := plan.result_files if plan else earlier and earlier.get("result_files"):
        outline["result_files"] = result_files
    return outline


def _void(book: Gradebook, options: Options) -> None:
    """Record the cases that --void and --unvoid name. Raise UsageError for a case that does not exist."""
    cases = book.metadata("cases")
    for name in options.void + options.unvoid:
        if name not in cases and ("void", name) not in book.decisions(""):
            raise UsageError(f"There is no case {name!r}. {_suggest_cases(name, cases)}")
        value = True if name in options.void else None
        marking.decide(book, "", "void", name, value, options.by, options.reason, revision=None)


def _suggest_cases(name: str, cases: list[str]) -> str:
    near = [case for case in cases if name in case.split(".")] or difflib.get_close_matches(name, cases)
    if near:
        return f"Did you mean {' or '.join(near)}?"
    return "Write it as PROBLEM.CASE."


def grade_students(
    book: Gradebook,
    plan: "Plan | None",
    students: list[str],
    options: Options,
    private: list[Path],
    progress: Progress,
) -> str | None:
    """Grade some students, committing each result as it arrives. Return the fault that stopped the whole run, if one did."""
    if not students:
        return None
    from grader.engine.batch import Job, grade_all

    plan = plan or _stored_plan(book)
    if not plan:
        return "The gradebook holds no plan for this assignment. Run `grader grade`."
    jobs = (
        Job(student, _upload_of(book, student), results.reusable_result(book, student))
        for student in students
    )
    workers = min(options.jobs or _cores(), len(students))
    progress(0, len(students))
    try:
        with closing(
            grade_all(plan, jobs, workers, options.scheduler, private, options.unconfined)
        ) as graded:
            for done, (student, result) in enumerate(graded, 1):
                outputs.commit_result(book, student, options.keep_scores, result)
                progress(done, len(students))
    except (AuthorError, SandboxError) as error:
        return str(error)
    return None


def _upload_of(book: Gradebook, student: str) -> Upload:
    """Return the student's attempt that counts, as it was unpacked when it came in."""
    upload = Upload(book.submission(student))
    if attempt := record.counted_attempt(book, student):
        upload.refusal, upload.notes = attempt["refusal"], attempt["notes"]
    return upload


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
