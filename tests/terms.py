"""A term whose gradebooks are filled with stated scores, which is far quicker than grading code."""

import csv
from typing import NamedTuple

from classroom import write

from grader.gradebook import Gradebook, record, results
from grader.grading import enrolment, outputs
from grader.grading.adjustments import adjust
from grader.platforms.matching import new_person
from grader.term.following import follow
from grader.term.run import total_term


class Work(NamedTuple):
    ids: str  # parted by spaces; the first is the one that the download has
    name: str = ""
    score: float | None = None  # None if nothing is handed in
    at: str | None = None
    unmarked: bool = False
    mistake: str | None = None


def late_policy(due, percent_per_day=10, max_percent=50, grace_minutes=0):
    return locals() | {"timezone": "UTC"}


def result_of(assignment, work, points):
    blank = {"title": "", "mistake": None, "hint": None, "cases": []}
    code = {"name": "fit", "kind": "code", "score": work.score, "max_score": points - 1, "outcome": "wrong"}
    outcome = "unmarked" if work.unmarked else "not_attempted"
    written = {"name": "why", "kind": "written", "score": 0, "max_score": 1, "outcome": outcome}
    written["answer"] = {"text": "Because.", "pictures": {}} if work.unmarked else None
    problems = [blank | code | {"mistake": work.mistake}, blank | written]
    totals = {"status": "graded", "score": work.score, "max_score": points}
    return {"format": 1, "assignment": assignment, "student": "", "notes": [], "problems": problems, **totals}


class Term:
    def __init__(self, root):
        self.root, self.folder = root, root / "term"

    def fill(self, name, works, policy=None, points=10, platform="plain", roster=True):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        headings = [("fit", "code", points - 1), ("why", "written", 1)]
        problems = [{"name": n, "title": "", "kind": kind, "points": most} for n, kind, most in headings]
        outline = {"assignment": name, "title": name.upper(), "max_score": points, "problems": problems}
        sent = {work.ids.split()[0]: work for work in works if work.score is not None}
        with Gradebook(self.folder / name, create=True) as book:
            with book.transaction():
                facts = {"outline": outline | {"questions": [], "policy": policy}, "fingerprint": "f"}
                if roster:
                    facts["roster"] = [new_person(work.ids.split(), work.name) for work in works]
                    facts["roster_platform"] = platform
                for key, value in (facts | {"runs": 1, "strays": {}}).items():
                    book.set_metadata(key, value)
                for sender, work in sent.items():
                    details = {"platform": platform, "source": "", "name": work.name, "submitted": work.at}
                    details |= {"late": None, "refusal": None, "sequence": 0, "files": {}, "has_code": True}
                    details |= {"keys": [], "notes": [], "tops": [], "used": [], "ignored": {}}
                    record.store_attempt(book, sender, "", 1, details)
                enrolment.enrol(book)
                for sender, work in sent.items():
                    results.store_result(book, sender, result_of(name, work, points))
            outputs.refresh(book)

    def adjust(self, name, text):
        write(self.root, {"adjustments.csv": text})
        with Gradebook(self.folder / name) as book:
            return "\n".join(adjust(book, self.root / "adjustments.csv", "sam") + follow(book.folder))

    def total(self, policy=None):
        """Gives what was said."""
        if policy is not None:
            write(self.root, {"course.yaml": policy})
        return "\n".join(total_term(self.folder, self.root).lines())

    def table(self, name="term.csv"):
        with (self.folder / name).open(newline="", encoding="utf-8") as file:
            return {row["student"]: row for row in csv.DictReader(file)}

    def column(self, column, name="term.csv"):
        return {student: row[column] for student, row in self.table(name).items()}
