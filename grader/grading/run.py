"""Brings an output folder up to date with a download, a roster and the assignment, for `grader grade`."""

import difflib
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from grader.core.terminal import Progress
from grader.engine.unpack import Upload
from grader.errors import AuthorError, SandboxError, UsageError
from grader.gradebook import Gradebook, marking, record, results, rubric_file, score_changes
from grader.gradebook.types import Heading, Outline, WrittenQuestion
from grader.grading import admission, enrolment, folder, listed_class, outputs, rosters
from grader.grading.summary import Summary, summarise
from grader.platforms.download import Download, open_download
from grader.platforms.matching import Directory
from grader.platforms.roster import Person, people_in, platform_of, read_people

if TYPE_CHECKING:
    from grader.author.course import Assignment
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


class _Planned(NamedTuple):
    """The outcome of planning. It has neither part if the gradebook's stored plan still holds."""

    plan: "Plan | None" = None
    fault: str | None = None  # why the assignment has no plan


@dataclass
class _Inputs:
    """What one run has read, and is about to make the gradebook's."""

    assignment: "Assignment"
    options: Options
    people: list[Person] | None
    planned: _Planned = field(default_factory=_Planned)
    download: Download | None = None


def grade_class(
    assignment: "Assignment",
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
    inputs = _Inputs(assignment, options, people_in(roster) if roster else None)
    with ExitStack() as stack:
        book = _open_with_work(stack, inputs, source, out)
        private = _private_paths(book, assignment, source)
        # What staff did since the last run must not be taken for this run's doing.
        outputs.write_students(book)
        with book.transaction():
            gone = _adopt(book, inputs)
            if roster:
                origin = platform_of(roster)
                book.set_metadata("roster_platform", origin.name if origin else "plain")
            students = results.pending(book)
            _require_sandbox(inputs, students, private)
        outputs.remove_students(book, gone)
        _grade_and_commit(book, inputs, students, private, progress)
        lines = listed_class.take_excusals(book, roster, inputs.download)
        outputs.find_lost_files(book)
        outputs.refresh(book)
        lines += follow_up()
        summary = summarise(book, inputs.download, len(students))
        summary.lines += lines
        return summary


def _open_with_work(stack: ExitStack, inputs: _Inputs, source: Path | None, out: Path) -> Gradebook:
    """Lock the folder, plan the assignment, and store the download if there is one."""
    book = None
    if folder.is_begun(out, source):
        book = stack.enter_context(folder.sole_use(out, inputs.assignment.name))
    if book and inputs.people:
        # This comes first, since the download's files may be named by the wrong ids too.
        rosters.require_same_class(book, inputs.people, inputs.options.renamed)
    if source:
        return _store_download(stack, book, inputs, source, out)
    if not book or not book.downloads():
        name = inputs.assignment.name
        raise UsageError(f"{out} holds no submissions to regrade. Give the download after {name}.")
    inputs.planned = _plan(book, inputs.assignment)
    return book


def _store_download(
    stack: ExitStack, book: Gradebook | None, inputs: _Inputs, source: Path, out: Path
) -> Gradebook:
    """Copy a download into the gradebook. A new folder is made only once the download has proved usable."""
    assignment, options = inputs.assignment, inputs.options
    known_ids = Directory(inputs.people or (book and book.metadata("roster")) or [])
    leave_out = [path for path in (out, options.roster) if path]
    with open_download(source, assignment.name, known_ids, options.platform, leave_out) as download:
        inputs.planned, inputs.download = _plan(book, assignment), download
        _require_work(book, inputs, download, source)
        book = book or stack.enter_context(folder.sole_use(out, assignment.name))
        admission.admit(book, download, source)
        if listed := download.enrolment:
            book.set_metadata("address", listed.address)
            inputs.people = rosters.listed_by_download(book, listed, inputs.people, assignment.late_policy)
    return book


def _require_work(book: Gradebook | None, inputs: _Inputs, download: Download, source: Path) -> None:
    if book and admission.is_known(book, download):
        return
    if plan := inputs.planned.plan or _stored_plan(book):
        admission.require_work(download, source, plan, inputs.assignment.course.names())


def _private_paths(book: Gradebook, assignment: "Assignment", source: Path | None) -> list[Path]:
    """List what student code must not be able to read."""
    private = [assignment.folder.parent, book.folder]
    if source:
        return [*private, source]
    return private + [Path(path) for path in book.downloads() if Path(path).exists()]


def _require_sandbox(inputs: _Inputs, students: list[str], private: list[Path]) -> None:
    # A cluster's workers test themselves.
    if students and not inputs.planned.fault and not inputs.options.scheduler:
        from grader.sandbox.host.doctor import require_confinement

        require_confinement(private, inputs.options.unconfined)


def _grade_and_commit(
    book: Gradebook, inputs: _Inputs, students: list[str], private: list[Path], progress: Progress
) -> None:
    """Grade the students, withhold those whom a fault kept from being graded, and record each score's move."""
    (plan, fault), options = inputs.planned, inputs.options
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


def _plan(book: Gradebook | None, assignment: "Assignment") -> _Planned:
    try:
        fingerprint = assignment.fingerprint()
        if book and fingerprint == book.metadata("fingerprint"):
            return _Planned()
        from grader.author.planning import build_plan
        from grader.engine.plan import Plan

        stored = book and results.stored_plan(book, fingerprint)
        return _Planned(Plan.loads(stored) if stored else build_plan(assignment))
    except (AuthorError, SandboxError) as error:
        return _Planned(fault=str(error))


def _stored_plan(book: Gradebook | None) -> "Plan | None":
    """Return the plan that the gradebook grades by, if it has one."""
    from grader.engine.plan import Plan

    packed = book and results.stored_plan(book, book.metadata("fingerprint"))
    return Plan.loads(packed) if packed else None


def _adopt(book: Gradebook, inputs: _Inputs) -> list[str]:
    """Make this run's assignment, roster and options the gradebook's. Return the stems of those who have gone."""
    options, downloaded = inputs.options, inputs.download is not None
    _adopt_assignment(book, inputs.assignment, inputs.planned)
    if options.afresh:
        results.distrust_results(book)
    if options.attempt:
        book.set_metadata("attempt_rule", options.attempt)
        book.set_metadata("before_upgrade", None)
    if inputs.people:
        rosters.take_roster(book, inputs.people, options.renamed)
    for student in options.forget:
        enrolment.forget(book, student, downloaded)
    gone = enrolment.enrol(book, downloaded)
    if not inputs.planned.fault:
        _void(book, options)
    score_changes.expect(book)
    return gone


def _adopt_assignment(book: Gradebook, assignment: "Assignment", planned: _Planned) -> None:
    plan, fault = planned
    changed = book.set_metadata("outline", _outline_of(assignment, plan, book.metadata("outline")))
    if plan:
        results.store_plan(book, assignment.fingerprint(), plan.dumps())
        book.set_metadata("cases", [f"{p.name}.{case.name}" for p in plan.problems for case in p.cases])
        changed |= book.set_metadata("fingerprint", assignment.fingerprint())
    elif fault:
        changed |= book.set_metadata("fingerprint", None)
    if changed:
        book.mark_stale()
    given = {(q.name, item.text): item.points for q in assignment.questions for item in q.rubric}
    rubric_file.adopt_rubric(book, given)


def _outline_of(assignment: "Assignment", plan: "Plan | None", earlier: Outline | None) -> Outline:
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
    return outline


def _void(book: Gradebook, options: Options) -> None:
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
