"""Defines what the gradebook holds and gives, as plain JSON data. Times are ISO 8601 text."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypedDict

from grader.core.result import Outcome, ProblemResult, Result, Status

TOTAL = ""
"""The subject of a decision on a student's whole grade."""

GradeStatus = Status | Literal["dropped", "excused"]
SET_ASIDE = ("dropped", "excused")
"""The statuses that staff give. Such a student has no score and no flag."""


Downloads = dict[str, dict[str, dict[str, str]]]
"""By a download's path, then by "unmatched" or "ignored", the path of each such file and the reason."""


class Heading(TypedDict):
    """A problem or a written question, as a column of the class's table."""

    name: str
    title: str
    kind: Literal["code", "written"]
    points: float


class WrittenQuestion(TypedDict):
    """A written question, as written.yaml has it. Its rubric, which markers change, has a table of its own."""

    name: str
    title: str
    points: float
    question: str
    model_answer: str


class LatePolicy(TypedDict):
    """The `late` of assignment.yaml."""

    due: str
    timezone: str | None
    grace_minutes: float
    percent_per_day: float
    max_percent: float


class Allowance(NamedTuple):
    """What the term gives one student on one assignment. What they spend of it is never stored."""

    slip_days: int = 0  # left by the assignments that were due earlier
    slip_days_each: int | None = None
    extra_hours: float = 0  # a standing accommodation


class _OutlineExtras(TypedDict, total=False):
    result_files: dict[str, str]  # the name of the file that answers each trained result, by problem


class Outline(_OutlineExtras):
    """The assignment, as the last run saw it."""

    assignment: str
    title: str
    max_score: float
    problems: list[Heading]
    questions: list[WrittenQuestion]
    policy: LatePolicy | None


class _AttemptDetails(TypedDict):
    platform: str
    source: str  # the download that last held it
    name: str  # of the sender, as the download gives it
    keys: list[str]  # the sender's other ids
    submitted: str | None
    late: bool | None  # the platform's own mark
    sequence: int
    files: dict[str, str]  # path to checksum
    has_code: bool
    refusal: str | None  # why it is unreadable
    notes: list[str]
    tops: list[str]  # its upload names: the platform's, for its files or folders
    used: list[str]
    ignored: dict[str, str]


class AttemptDetails(_AttemptDetails, total=False):
    mixed: bool  # its files may be of two attempts
    code_only: bool  # it was stored by a version that kept no data files or checkpoints


class SetLateness(TypedDict):
    """How late a teacher has declared one attempt to be, whatever the clock says."""

    submitted: str  # the time of that attempt
    seconds: int


class PlatformState(TypedDict, total=False):
    """What a platform says of a student's work. Gradebooks of format 2 did not store it."""

    has_section_due: bool  # whether their due time is their section's, which counts even if it is earlier
    set_lateness: SetLateness | None
    last_upload: str | None  # the time of the latest upload that the platform lists
    unread_due: str  # their due time as the platform wrote it, if it could not be read


class _StudentDetails(TypedDict):
    name: str
    keys: list[str]  # every id that the student is known by
    group: str
    submitted: str | None
    late: bool | None
    due: str | None  # their own, as the platform gives it
    partner: str  # whose upload counts for them, if it is not their own or their group's
    partners: list[str]  # the others in their team, and all who share their upload
    notes: list[str]  # for the student
    flags: list[tuple[str, str]]  # for staff, each as its kind and its text


class StudentDetails(_StudentDetails, total=False):
    platform: PlatformState


class RubricItem(TypedDict):
    id: int
    question: str
    text: str
    points: float
    revision: int


class Mark(TypedDict):
    """A written answer's mark. `score` is its items' points plus `points`, kept within the question's."""

    score: float
    items: list[RubricItem]
    points: float
    comment: str
    marker: str  # for staff only
    at: str
    revision: int
    stale: bool  # the answer, or the question's points, changed after it was marked
    out_of: float  # the question's points when it was marked
    pending: bool  # it has no item and no points, so the answer is still to mark


class Override(TypedDict):
    score: float
    reason: str  # shown to the student
    by: str  # for staff only
    at: str
    revision: int
    stale: bool  # the code changed after the score was set


class GroupMark(TypedDict):
    """What staff gave to all work that fails a problem in the same way."""

    group: str  # the id of the group that it was given to
    comment: str  # shown to the student
    score: float | None
    by: str  # for staff only
    at: str
    stale: bool  # a regrade has moved this work to another group, which staff have not marked


class Lateness(TypedDict):
    late: bool | None  # None when the download does not tell
    submitted: str | None
    due: str | None  # this student's own, after any extension
    extended: bool
    days: int  # each started day counts
    slip_days: int  # those of the days that cost nothing
    percent: float
    note: str  # what is known and how, in a sentence for the student; may be empty


class GradedProblem(ProblemResult, total=False):
    automatic_score: float  # present only if an override or a group's score has replaced it
    group_mark: GroupMark
    override: Override
    mark: Mark
    voided: list[str]  # cases voided for the class, which count as passed


class _Change(TypedDict):
    before: float | None
    after: float | None
    why: str  # safe to show to the student
    at: str


class Change(_Change, total=False):
    """A move in a student's score that a run made."""

    shown: float | None  # the score that the student had been given, if they had since the move before


class Grade(Result):
    """A result with all that staff have added. A `score` is raw_score - penalty + kept + adjustment."""

    status: GradeStatus  # type: ignore[misc]
    title: str
    name: str
    stem: str  # of this student's files under results/ and feedback/
    group: str
    raw_score: float | None
    penalty: float
    kept: float  # points that --keep-scores added, so that a regrade lowered nothing
    adjustment: float  # what an override of the total added or took
    lateness: Lateness | None
    extended_to: str | None  # when their extension ends, whether or not they have handed in
    override: Override | None  # of the whole score
    changes: list[Change]  # the oldest first
    ids: list[str]  # their other ids
    flags: list[str]  # type: ignore[misc]
    flag_kinds: dict[str, str]  # type: ignore[misc]  # each flag's key in flags.RULES
    flag_facts: dict[str, list[str]]  # by kind, what accepting it would vouch for
    problems: list[GradedProblem]  # type: ignore[misc]


class Row(TypedDict):
    """A Grade in brief."""

    student: str
    name: str
    stem: str
    ids: list[str]
    status: GradeStatus
    score: float | None
    raw_score: float | None
    penalty: float
    kept: float
    adjustment: float
    overridden: bool  # whether staff set the total
    overridden_problems: list[str]
    extended_to: str | None
    late: bool | None
    days_late: int
    submitted: str | None
    scores: dict[str, float | None]  # by problem; None for an answer that is not marked yet
    flags: list[str]
    flag_kinds: dict[str, str]
    cause: str  # why there is no score; else empty
    slip_days: int
    mistakes: dict[str, str]  # by problem


class ProblemOutcome(TypedDict):
    """A GradedProblem in brief."""

    outcome: Outcome
    score: float
    max_score: float
    hint: str
    message: str
    digest: str
    cases: dict[str, bool]  # whether each passed


class Outcomes(TypedDict):
    """What class.html counts of a Grade, beyond its Row."""

    problems: dict[str, ProblemOutcome]  # by name, without those that passed every case for full marks
    changes: list[Change]


class FileRecord(TypedDict):
    """What became of one file of a download."""

    path: str
    state: Literal["graded", "superseded", "unmatched", "ignored"]
    student: str
    reason: str


class Event(TypedDict):
    """A line of the log of who changed what, when and why."""

    student: str
    kind: str
    subject: str
    value: str
    reason: str
    by: str
    at: str


class Decision(NamedTuple):
    """Something that staff decided, such as a mark or an extension."""

    value: Any  # its type depends on the kind of decision
    work_hash: str  # identifies the work that the decision is about
    reason: str
    by: str
    at: str
    revision: int


Decisions = Mapping[tuple[str, str], Decision]
"""The decisions that hold for one student, by kind and subject."""


class StudentState(NamedTuple):
    student: str
    stem: str
    details: StudentDetails
    attempt: str  # the id of the one that counts; empty if there is none
    digest: str  # of that attempt's files
    kept: float
    changes: list[Change]
    decisions: dict[tuple[str, str], Decision]
    voided: set[str]
    group_marks: dict[str, GroupMark]  # by problem
    rubric: dict[int, RubricItem]
    allowance: Allowance

    @property
    def given_time(self) -> str | None:
        """Return the hand-in time that staff gave for the attempt that counts, if they gave one."""
        given = self.decisions.get(("submitted", TOTAL))
        if given and given.work_hash == self.attempt:
            return given.value
        return None


def decided(decisions: Decisions, kind: str) -> Any:
    """Return the value of a decision on the whole grade, or None if there is none of this kind."""
    decision = decisions.get((kind, TOTAL))
    return decision.value if decision else None
