"""Reads from a gradebook what each student wrote and had graded."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.result import Excerpt, ProblemResult
from grader.core.text import as_plain_text
from grader.engine.plan import Plan
from grader.errors import UsageError
from grader.gradebook import Gradebook, record, results
from grader.gradebook.schema import FILE_NAME
from grader.gradebook.types import Outline, StudentDetails
from grader.grading.enrolment import MAX_TEAM
from grader.platforms.matching import squash
from grader.similarity.features import ComparedAnswer, WrongOutput, without_docstrings

MAX_CHARACTERS = 12_000  # of one answer with its helpers. The rest is not compared.
MIN_DISTINCT_DIGITS = 3  # in a wrong output that is worth comparing

_SHAPE = re.compile(r"shape \([^)]*\)")
_CONSTANT = re.compile(r"[A-Z][A-Z_\d]*\s*[:=]")


@dataclass
class Submission:
    """One upload, under the id of the student who sent it."""

    student: str
    name: str
    stem: str
    term: str  # empty for the present term
    team: str
    checksum: str
    answers: dict[str, ComparedAnswer]
    partners: list[str] = field(default_factory=list)  # the others for whom it counts

    @property
    def label(self) -> str:
        return f"{self.term}/{self.student}" if self.term else self.student


@dataclass
class Cohort:
    outline: Outline
    submissions: list[Submission]
    left_out: list[str]  # those who handed in, but have no result to compare


def read_class(folder: Path, term: str = "") -> Cohort:
    """Read the answers in a graded folder, with one submission for each attempt that counts."""
    with Gradebook(folder) as book, book.snapshot():
        book.check()
        course, details, attempts = _CourseCode(book), record.student_details(book), record.counted_ids(book)
        teams = _teams(details)
        rows = [row for row in book.rows() if attempts[row["student"]]]
        # Senders come before their partners.
        rows.sort(key=lambda row: bool(details[row["student"]]["partner"]))
        by_attempt: dict[str, Submission] = {}
        left_out = []
        for row in rows:
            student = row["student"]
            if attempts[student] in by_attempt:
                by_attempt[attempts[student]].partners.append(row["name"] or student)
                continue
            result = book.result(student)
            if row["status"] == "withheld" or not result or not result["problems"]:
                left_out.append(student)
                continue
            by_attempt[attempts[student]] = Submission(
                student=student,
                name=row["name"],
                stem=row["stem"],
                term=term,
                team=teams.get(student, ""),
                checksum=result.get("checksum", ""),
                answers=_answers(result["problems"], course),
            )
        return Cohort(book.outline(), list(by_attempt.values()), left_out)


def read_earlier(folder: Path, present: Path, outline: Outline, taken: set[str]) -> Cohort:
    """Read an earlier term, and give it a name that is not yet in `taken`.

    `folder` is a graded folder, or a term's folder that holds one under the assignment's name.
    """
    term = folder.resolve().name
    if term in taken:
        term = f"{folder.resolve().parent.name}-{term}"
    while term in taken:
        term += "+"
    taken.add(term)
    if not (folder / FILE_NAME).exists() and (folder / outline["assignment"] / FILE_NAME).exists():
        folder /= outline["assignment"]
    if folder.resolve() == present.resolve():
        raise UsageError(f"--against {folder} is the class itself. Give an earlier term's graded folder.")
    earlier = read_class(folder, term)
    names = {problem["name"] for problem in outline["problems"]}
    if not any(problem["name"] in names for problem in earlier.outline["problems"]):
        theirs, ours = earlier.outline["assignment"], outline["assignment"]
        raise UsageError(f"{folder} holds {theirs}, which shares no problem with {ours}.")
    return earlier


def _teams(details: dict[str, StudentDetails]) -> dict[str, str]:
    """Return each student's team. A group that is too large for a team is a section, and is left out."""
    groups = {student: squash(entry["group"]) for student, entry in details.items()}
    sizes = Counter(groups.values())
    return {student: group for student, group in groups.items() if sizes[group] <= MAX_TEAM}


class _CourseCode:
    """What the course wrote, as far as the stored plan tells."""

    def __init__(self, book: Gradebook) -> None:
        self.mistakes: set[tuple[str, str]] = set()  # each as a problem's name and a mistake's
        self._reference = self._supplied = ""
        if stored := results.stored_plan(book, book.metadata("fingerprint") or ""):
            plan = Plan.loads(stored)
            self.mistakes = {(problem.name, name) for problem in plan.problems for name in problem.hints}
            self._reference = "\n".join(
                as_plain_text(plan.reference.get(path, b"")) for path in plan.answer_files
            )
            modules = [content for name, content in plan.supplied.items() if name.endswith(".py")]
            self._supplied = "\n".join(map(as_plain_text, modules))

    def includes(self, helper: str) -> bool:
        """Say whether a helper is from a supplied module, or is one of the hand-out's constants."""
        return helper in self._supplied or bool(_CONSTANT.match(helper) and helper in self._reference)


def _answers(problems: list[ProblemResult], course: _CourseCode) -> dict[str, ComparedAnswer]:
    """Return what to compare of each problem, by its name: its prose, or its own code and wrong output."""
    answers = {}
    for problem in problems:
        if written := problem.get("answer"):
            answers[problem["name"]] = ComparedAnswer(prose=written["text"][:MAX_CHARACTERS])
        elif code := _own_code(problem.get("code", []), course):
            answers[problem["name"]] = ComparedAnswer(code, wrong=_wrong_output(problem, course))
    return answers


def _own_code(excerpts: list[Excerpt], course: _CourseCode) -> list[Excerpt]:
    """Return the answer and the student's own helpers, without docstrings."""
    own_helpers = [helper for helper in excerpts[1:] if not course.includes(helper["text"])]
    code, room = [], MAX_CHARACTERS
    for excerpt in excerpts[:1] + own_helpers:
        if room <= 0:
            break
        own = excerpt.copy()
        own["text"] = without_docstrings(excerpt["text"])[:room]
        room -= len(own["text"])
        code.append(own)
    return code


def _wrong_output(problem: ProblemResult, course: _CourseCode) -> WrongOutput | None:
    """Return a problem's wrong output, or None if it has none with enough digits to be worth comparing.

    A crash, None, 0 or nan is reached in too many ways.
    """
    digest = problem.get("digest")
    if problem["outcome"] != "wrong" or not digest:
        return None
    outputs = [case["evidence"]["got"] for case in problem["cases"] if case["evidence"]]
    for output in outputs:
        if len(set(_SHAPE.sub("", output)) & set("0123456789")) >= MIN_DISTINCT_DIGITS:
            return WrongOutput(digest, output, (problem["name"], problem["mistake"]) in course.mistakes)
    return None
