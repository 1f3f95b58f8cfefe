"""Defines a result: plain JSON data, from which every report is made."""

from collections.abc import Iterable
from typing import Literal, TypedDict

FORMAT = 1

Files = dict[str, bytes]
"""What one student handed in, unpacked: relative POSIX path to content."""

Status = Literal["graded", "awaiting_marks", "missing", "unreadable", "withheld"]
Outcome = Literal[
    "passed", "wrong", "not_attempted", "error", "timeout", "out_of_memory", "forbidden", "unmarked", "marked"
]


FlagKind = Literal[
    "surprise",  # work fails a public case that it passed in the student's check
    "weak_cases",  # work fails a case and still earns every point
    "no_work",
    "unread_file",  # a file that was handed in could not be opened
    "misplaced_work",  # work lay, or may lie, where it does not belong
    "repaired",  # broken code was fixed by a guess
    "machine",  # this machine could not give the code what it needs
    "unconfirmed",  # an imported test passed with a value that could be compared only inside the sandbox
    "sandbox",  # work lost marks after it met a `Difference`
    "own_layout",  # one fault in a class that stores its state in its own way may have cost several problems
]
"""Why the engine asks staff to look at a result."""

Difference = Literal[
    "not_permitted",  # the sandbox refused a program, the network or a file outside the working folder
    "chained_assignment",  # pandas 3 ignored an assignment that pandas 2 carries out
    "position_as_label",  # pandas 3 took `series[0]` for a label, where pandas 2 takes it for a position
    "slow_statement",  # grading stopped a statement for which the student's check allows more time
]
"""A way in which grading may have treated code otherwise than the student's own machine does."""


Likeness = Literal[
    "values",  # it returns the same wrong values, and fails on the same inputs
    "symptoms",  # it fails in a way that unrelated work can too, such as with one error or one constant
    "nothing",  # it was stopped, as by a time-out
]
"""What wrong work has in common with other work that has its digest."""


class _Place(TypedDict):
    file: str
    cell: int | None
    line: int


class Place(_Place, total=False):
    """A line of the student's own. `cell` counts all cells from 1, and is None in a script."""

    landmark: str  # how to find the cell on screen, where no such number shows


class Excerpt(Place):
    """Some of the student's code, starting at `line`."""

    text: str


class Grid(TypedDict):
    """Where a matrix differs: each entry's error, from 0 (right) to 1 (the worst). At most 16 x 16."""

    name: str
    errors: list[list[float]]


class Evidence(TypedDict):
    """What happened in a failed case, as short texts."""

    input: str
    got: str
    expected: str
    message: str
    printed: str
    grid: Grid | None


class CaseResult(TypedDict):
    name: str
    title: str
    public: bool
    passed: bool
    score: float
    max_score: float
    step: str | None  # the kind of failure, such as "shape", "close" or "timeout"
    message: str | None  # safe to show to the student
    place: Place | None  # where an exception was raised
    disclosed: bool  # whether the student may see `evidence`
    evidence: Evidence | None


class Picture(TypedDict):
    caption: str
    png: str  # base64


class _Page(TypedDict):
    file: str
    checksum: str  # of that file
    number: int  # in that file, from 1


class Page(_Page, total=False):
    """A page of a PDF, or a photograph. A file that could not be read is one page, which has a fault."""

    given_for: list[str]  # the questions that the student chose for it, or after which its file is named
    image: str  # the SHA-256 of the WebP image that we made of it
    starts: list[str]  # the questions that its text names
    fault: str  # its kind, such as "locked"
    message: str  # the fault in words; safe to show to the student


class _Answer(TypedDict):
    text: str
    pictures: dict[str, str]


class Answer(_Answer, total=False):
    """A written answer: Markdown with LaTeX, its pasted pictures as name to data URL, and its pages on paper."""

    pages: list[Page]
    is_borrowed: bool  # whether it has only other questions' pages, in case one of those holds it too


class _Problem(TypedDict):
    name: str
    title: str
    kind: Literal["code", "written"]
    score: float
    max_score: float
    outcome: Outcome
    mistake: str | None  # a declared mistake's name, or a general pattern's
    hint: str | None
    cases: list[CaseResult]


class ProblemResult(_Problem, total=False):
    message: str | None  # the main thing that is wrong; safe to show to the student
    place: Place | None  # the line to mark
    notes: list[str]  # safe to show to the student
    code: list[Excerpt]  # what was graded: the answer first, then its helpers
    calls: list[str]  # the other problems that its code reaches
    carried: list[str]  # the earlier problems that the reference stood in for, when that earned marks
    reading: str  # how the file was run, if not as usual; it is among the notes too
    difference: Difference  # which may be why it lost marks, so that staff must look
    load_errors: list[str]  # of the top-level statements that it needs
    needs_broken_line: bool  # it fails because a line that it needs is not Python
    own_layout: bool  # it fails on an object whose state is stored otherwise than the reference's
    value: str  # the student's own value of a wrong variable; safe to show to the student
    pictures: list[Picture]  # from public cases
    digest: str | None  # equal for students whose wrong outputs are the same
    likeness: Likeness  # absent from the results of earlier releases
    code_digest: str  # changes when the code that was graded does
    key: str  # changes when the problem must be run again
    answer: Answer | None  # of a written question


class _Result(TypedDict):
    format: int
    assignment: str
    student: str
    status: Status
    score: float | None
    max_score: float
    notes: list[str]  # safe to show to the student: repairs, or why the file is unreadable
    problems: list[ProblemResult]


class Result(_Result, total=False):
    file: str  # the file that was graded
    checksum: str  # of that file
    plan: str  # the fingerprint of the plan
    protections: dict[str, bool]
    paper: list[Page]  # every page that was handed in
    images: dict[str, str]  # of pages, in base64, by their SHA-256. A gradebook stores them apart
    fault: str  # why a grade is withheld; for staff only
    flags: list[str]  # what a person should look at; for staff only
    flag_kinds: dict[str, FlagKind]  # of each flag that the engine raised


def add_flag(result: Result, kind: FlagKind, text: str) -> None:
    """Ask staff to look at a result, for this reason."""
    result.setdefault("flags", []).append(text)
    result.setdefault("flag_kinds", {})[text] = kind


def status_of(problems: Iterable[ProblemResult]) -> Status:
    """Return the status of a result that has these problems."""
    return "awaiting_marks" if any(problem["outcome"] == "unmarked" for problem in problems) else "graded"


def is_blank(result: Result) -> bool:
    """Return whether no problem of the result is attempted."""
    return all(problem["outcome"] == "not_attempted" for problem in result["problems"])


def ungraded(assignment: str, student: str, status: Status, max_score: float, note: str) -> Result:
    """Return the result of a student who is missing, unreadable or withheld."""
    return Result(
        format=FORMAT,
        assignment=assignment,
        student=student,
        status=status,
        score=None,
        max_score=max_score,
        notes=[note],
        problems=[],
    )


def evidence_rows(
    evidence: Evidence, labels: tuple[str, ...] = ("Input", "Yours", "Expected", "Printed")
) -> list[tuple[str, str]]:
    """Return what happened in a failed case, as labelled texts. With fewer labels, the last are left out."""
    texts = evidence["input"], evidence["got"], evidence["expected"], evidence["printed"]
    return [(label, text) for label, text in zip(labels, texts) if text]


def describe_cell(place: Place) -> str:
    """Return the name of the script, or of the notebook and its cell."""
    if place["cell"] is None:
        return place["file"]
    landmark = f" ({place['landmark']})" if place.get("landmark") else ""
    return f"{place['file']}, cell {place['cell']}{landmark}"


def describe_place(place: Place) -> str:
    """Return a place in words, as in "ps1.py, line 9"."""
    return f"{describe_cell(place)}, line {place['line']}"
