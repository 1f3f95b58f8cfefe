"""What each student wrote and had graded, read from a gradebook."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from grader.core.errors import UsageError
from grader.core.result import Excerpt, ProblemResult
from grader.engine.plan import Plan
from grader.gradebook import Gradebook, record, results
from grader.gradebook.schema import FILE_NAME
from grader.gradebook.types import Outline
from grader.grading.enrolment import MAX_TEAM
from grader.platforms.matching import squash
from grader.similarity.wording import without_docstrings

MAX_CHARACTERS = 12_000  # of one answer with its helpers. The rest is not compared
_SHAPE = re.compile(r"shape \([^)]*\)")
_CONSTANT = re.compile(r"[A-Z][A-Z_\d]*\s*[:=]")


@dataclass
class WrongOutput:
    digest: str
    example: str
    foreseen: bool  # the author declared this mistake, so students make it by themselves


@dataclass
class ComparedAnswer:
    code: list[Excerpt] = field(default_factory=list)
    prose: str = ""
    wrong: WrongOutput | None = None


@dataclass
class Work:
    """One upload, under the id of the student who sent it."""

    student: str
    name: str
    stem: str
    term: str  # empty for the present one
    team: str
    checksum: str
    answers: dict[str, ComparedAnswer]
    partners: list[str] = field(default_factory=list)  # for whom it counts too

    @property
    def label(self) -> str:
        return f"{self.term}/{self.student}" if self.term else self.student


@dataclass
class Cohort:
    outline: Outline
    works: list[Work]
    left_out: list[str]  # who handed in, and has no result to compare


def read_class(folder: Path, term: str = "") -> Cohort:
    with Gradebook(folder) as book, book.snapshot():
        book.check()
        given, details, attempts = _Given(book), record.student_details(book), record.counted_ids(book)
        sizes = Counter(squash(entry["group"]) for entry in details.values())
        works: dict[str, Work] = {}
        left_out = []
        for row in sorted(book.rows(), key=lambda row: bool(details[row["student"]]["partner"])):
            student = row["student"]
            if not (attempt := attempts[student]):
                continue
            if attempt in works:
                works[attempt].partners.append(row["name"] or student)
            elif (
                row["status"] == "withheld" or not (result := book.result(student)) or not result["problems"]
            ):
                left_out.append(student)
            else:
                group = squash(details[student]["group"])
                team = group if sizes[group] <= MAX_TEAM else ""  # a larger one is a section
                answers = {p["name"]: a for p in result["problems"] if (a := _answer(p, given))}
                checksum = result.get("checksum", "")
                works[attempt] = Work(student, row["name"], row["stem"], term, team, checksum, answers)
        return Cohort(book.outline(), list(works.values()), left_out)


def read_earlier(folder: Path, present: Path, outline: Outline, taken: set[str]) -> Cohort:
    """`folder` is a graded one, or a term's folder that holds one under the assignment's name."""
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
    if not {p["name"] for p in outline["problems"]} & {p["name"] for p in earlier.outline["problems"]}:
        raise UsageError(
            f"{folder} holds {earlier.outline['assignment']}, which shares no problem with {outline['assignment']}."
        )
    return earlier


class _Given:
    """What the course wrote, as far as the stored plan tells."""

    def __init__(self, book: Gradebook) -> None:
        stored = results.stored_plan(book, book.metadata("fingerprint") or "")
        plan = Plan.loads(stored) if stored else None
        self.mistakes = {(p.name, name) for p in plan.problems for name in p.hints} if plan else set()
        files = (plan.supplied | plan.reference).items() if plan else []
        texts = {name: content.decode(errors="replace") for name, content in files if name.endswith(".py")}
        self._reference = texts.pop("reference.py", "").replace("\r", "")
        self._supplied = "\n".join(texts[name] for name in texts if plan and name in plan.supplied).replace(
            "\r", ""
        )

    def holds(self, helper: str) -> bool:
        return helper in self._supplied or bool(_CONSTANT.match(helper) and helper in self._reference)


def _answer(problem: ProblemResult, given: _Given) -> ComparedAnswer | None:
    if written := problem.get("answer"):
        return ComparedAnswer(prose=written["text"][:MAX_CHARACTERS])
    code, room = [], MAX_CHARACTERS
    for at, excerpt in enumerate(problem.get("code", [])):
        if room > 0 and not (at and given.holds(excerpt["text"])):
            own = excerpt.copy()
            own["text"] = without_docstrings(excerpt["text"])[:room]
            room -= len(own["text"])
            code.append(own)
    return ComparedAnswer(code, wrong=_wrong_output(problem, given)) if code else None


def _wrong_output(problem: ProblemResult, given: _Given) -> WrongOutput | None:
    """Crashes, and outputs such as None, 0 or nan, are reached in too many ways to tell anything."""
    if problem["outcome"] == "wrong" and (digest := problem.get("digest")):
        for case in problem["cases"]:
            got = case["evidence"]["got"] if case["evidence"] else ""
            if len(set(_SHAPE.sub("", got)) & set("0123456789")) >= 3:
                return WrongOutput(digest, got, (problem["name"], problem["mistake"]) in given.mistakes)
    return None
