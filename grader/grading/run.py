"""`grader grade`: bring an output folder up to date with a download, a roster and the assignment."""

import difflib
import os
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from grader.core.errors import AuthorError, SandboxError, UsageError
from grader.core.terminal import Progress
from grader.engine.unpack import Upload
from grader.gradebook import Gradebook, marking, record, results, rubric_file, score_changes
from grader.grading import admission, enrolment, folder, listed_class, outputs, rosters
from grader.grading.outline import outline_of
from grader.grading.summary import Summary, summarise
from grader.grading.term.following import follow
from grader.platforms.download import open_download
from grader.platforms.matching import Directory
from grader.platforms.roster import Person, people_in, platform_of, read_people

if TYPE_CHECKING:
    from grader.author.course import Assignment
    from grader.engine.plan import Plan


@dataclass
class Options:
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
    assignment: "Assignment",
    source: Path | None,
    out: Path,
    options: Options | None = None,
    progress: Progress = lambda done, total: None,
) -> Summary:
    """With no `source`, the code that the gradebook holds is graded again."""
    options = options or Options()
    if options.void and not options.reason.strip():
        raise UsageError('--void needs a --reason, such as --reason "the tolerance was too tight".')
    roster = read_people(options.roster) if options.roster else None
    people = people_in(roster) if roster else None
    leave_out = [out, options.roster] if options.roster else [out]
    with ExitStack() as stack:
        # A new folder is made only once the download has proved usable.
        book = (
            stack.enter_context(folder.sole_use(out, assignment.name))
            if folder.is_begun(out, source)
            else None
        )
        download = None
        if source:
            known_ids = Directory(people or (book and book.metadata("roster")) or [])
            with open_download(source, assignment.name, known_ids, options.platform, leave_out) as download:
                plan, fault = _plan(book, assignment)
                outline = outline_of(assignment, plan, book.metadata("outline") if book else None)
                is_known = book and admission.is_known(book, download)
                if not is_known and (current := plan or _stored_plan(book)):
                    admission.require_work(download, source, current, assignment.course.names())
                book = book or stack.enter_context(folder.sole_use(out, assignment.name))
                admission.admit(book, download, source)
                people = listed_class.take_roster(book, download, people, outline["policy"])
        elif book and book.downloads():
            plan, fault = _plan(book, assignment)
        else:
            raise UsageError(
                f"{out} holds no submissions to regrade. Give the download after {assignment.name}."
            )
        downloads = [source] if source else filter(Path.exists, map(Path, book.downloads()))
        private = [assignment.folder.parent, *downloads, out]
        outputs.write_students(book)  # so that what staff did since the last run is not taken for a move
        with book.transaction():
            gone = _adopt(book, assignment, plan, fault, people, options, downloaded=bool(source))
            if roster:
                origin = platform_of(roster)
                book.set_metadata("roster_platform", origin.name if origin else "plain")
            students = results.pending(book)
            if students and not fault and not options.scheduler:  # a cluster's workers test themselves
                from grader.sandbox.host.doctor import require_confinement

                require_confinement(private, options.unconfined)
        outputs.remove_students(book, gone)
        try:
            fault = fault or grade_students(book, plan, students, options, private, progress)
        except KeyboardInterrupt:
            outputs.write_tables(book)
            raise
        if fault:
            with book.transaction():
                for student in results.pending(book):
                    results.withhold(book, student, fault)
        for student in score_changes.unsettled(book):
            outputs.commit_result(book, student, options.keep_scores)
        excusals = listed_class.take_excusals(book, roster, download)
        outputs.find_lost_files(book)
        outputs.refresh(book)
        term = follow(out, assignment.course.root)
        summary = summarise(book, download, len(students))
        summary.lines += excusals + term
        return summary


def _plan(book: Gradebook | None, assignment: "Assignment") -> "tuple[Plan | None, str | None]":
    """A new plan, or why there is none. Neither when the stored one still holds."""
    try:
        fingerprint = assignment.fingerprint()
        if book and fingerprint == book.metadata("fingerprint"):
            return None, None
        from grader.author.planning import build_plan
        from grader.engine.plan import Plan

        stored = book and results.stored_plan(book, fingerprint)
        plan = Plan.loads(stored) if stored else build_plan(assignment)
    except (AuthorError, SandboxError) as error:
        return None, str(error)
    return plan, None


def _stored_plan(book: Gradebook | None) -> "Plan | None":
    """Return the plan that the gradebook grades by, if it has one."""
    from grader.engine.plan import Plan

    packed = book and results.stored_plan(book, book.metadata("fingerprint"))
    return Plan.loads(packed) if packed else None


def _adopt(
    book: Gradebook,
    assignment: "Assignment",
    plan: "Plan | None",
    fault: str | None,
    people: list[Person] | None,
    options: Options,
    downloaded: bool,
) -> list[str]:
    """Make this run's assignment, roster and options the gradebook's. Gives the stems that are no more."""
    if plan:
        results.store_plan(book, assignment.fingerprint(), plan.dumps())
        book.set_metadata("cases", [f"{p.name}.{case.name}" for p in plan.problems for case in p.cases])
    changed = book.set_metadata("outline", outline_of(assignment, plan, book.metadata("outline")))
    if plan or fault:
        changed |= book.set_metadata("fingerprint", None if fault else assignment.fingerprint())
    if changed:
        book.mark_stale()
    given = {(q.name, item.text): item.points for q in assignment.questions for item in q.rubric}
    rubric_file.adopt_rubric(book, given)
    if options.afresh:
        results.distrust_results(book)
    if options.attempt:
        book.set_metadata("attempt_rule", options.attempt)
    if people:
        rosters.take_roster(book, people, options.renamed)
    for student in options.forget:
        enrolment.forget(book, student, downloaded)
    gone = enrolment.enrol(book, downloaded)
    if not fault:
        _void(book, options)
    score_changes.expect(book)
    return gone


def _void(book: Gradebook, options: Options) -> None:
    cases = book.metadata("cases")
    for name in options.void + options.unvoid:
        if name not in cases and ("void", name) not in book.decisions(""):
            near = [case for case in cases if name in case.split(".")] or difflib.get_close_matches(
                name, cases
            )
            remedy = f"Did you mean {' or '.join(near)}?" if near else "Write it as PROBLEM.CASE."
            raise UsageError(f"There is no case {name!r}. {remedy}")
        marking.decide(book, "", "void", name, name in options.void or None, options.by, options.reason)


def grade_students(
    book: Gradebook,
    plan: "Plan | None",
    students: list[str],
    options: Options,
    private: list[Path],
    progress: Progress,
) -> str | None:
    """Commit each result as it arrives. Gives the fault that stopped the whole run, if one did."""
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
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
