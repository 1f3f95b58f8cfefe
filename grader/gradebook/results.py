"""Writes a run's plans and results into the gradebook."""

import re

from grader.core.result import ProblemResult, Result
from grader.gradebook.book import Gradebook
from grader.gradebook.scoring import work_hash_of
from grader.gradebook.store import to_json

_FIGURE = r"!\[Figure]\(attachment:[^)]*\)"


def stored_plan(book: Gradebook, fingerprint: str) -> bytes | None:
    return book.fetch("SELECT plan FROM plans WHERE fingerprint = ?", fingerprint)


def store_plan(book: Gradebook, fingerprint: str, plan: bytes) -> None:
    book.db.execute("DELETE FROM plans WHERE fingerprint NOT IN (SELECT fingerprint FROM results)")
    book.db.execute("INSERT OR REPLACE INTO plans VALUES (?, ?)", (fingerprint, plan))


def pending(book: Gradebook) -> list[str]:
    """List the students who have no result for their present attempt and the present assignment."""
    rows = book.db.execute(
        "SELECT student FROM students JOIN attempts a ON id = attempt LEFT JOIN results r USING (student)"
        " WHERE fault NOTNULL OR r.digest IS NOT a.digest OR fingerprint IS NOT ? ORDER BY student",
        (book.metadata("fingerprint"),),
    )
    return [row[0] for row in rows]


def reusable_result(book: Gradebook, student: str) -> Result | None:
    """Return a student's last result, of which the engine keeps what still holds."""
    query = "SELECT result FROM results WHERE student = ? AND fingerprint != ''"
    return book.fetch_json(query, student)


def distrust_results(book: Gradebook) -> None:
    book.db.execute("UPDATE results SET fingerprint = ''")
    book.mark_stale()


def store_result(book: Gradebook, student: str, result: Result) -> None:
    """Store a student's result. A withheld one leaves the earlier result in place."""
    if result["status"] == "withheld":
        withhold(book, student, result.get("fault") or "The grader failed.")
        return
    _keep_marks(book, student, result)
    book.db.execute(
        "INSERT OR REPLACE INTO results SELECT student, digest, ?, ?"
        " FROM students JOIN attempts ON id = attempt WHERE student = ?",
        (book.metadata("fingerprint"), to_json(result), student),
    )
    book.db.execute("DELETE FROM answers WHERE student = ?", (student,))
    book.db.executemany(
        "INSERT INTO answers VALUES (?, ?, ?)",
        [
            (student, problem["name"], work_hash_of(problem))
            for problem in result["problems"]
            if problem.get("answer")
        ],
    )
    book.db.execute("UPDATE students SET fault = NULL, dirty = dirty + 1 WHERE student = ?", (student,))


def _keep_marks(book: Gradebook, student: str, result: Result) -> None:
    """Keep a mark fresh when the same files now give an answer its figure, which the first release left out."""
    with_figures = {p["name"]: p for p in result["problems"] if re.search(_FIGURE, _text(p))}
    query = (
        "SELECT result FROM students JOIN attempts a ON id = attempt JOIN results r USING (student)"
        " WHERE student = ? AND r.digest = a.digest"
    )
    if not with_figures or not (earlier := book.fetch_json(query, student)):
        return
    for old in earlier["problems"]:
        if (new := with_figures.get(old["name"])) and _prose(old) and _prose(old) == _prose(new):
            book.db.execute(
                "UPDATE decisions SET basis = ? WHERE student = ? AND subject = ? AND basis = ?",
                (work_hash_of(new), student, old["name"], work_hash_of(old)),
            )


def _text(problem: ProblemResult) -> str:
    return answer["text"] if (answer := problem.get("answer")) else ""


def _prose(problem: ProblemResult) -> list[str]:
    return re.sub(rf"```\n.*?```|{_FIGURE}", " ", _text(problem), flags=re.DOTALL).split()


def withhold(book: Gradebook, student: str, fault: str) -> None:
    fault = fault.encode(errors="replace").decode()
    book.db.execute("UPDATE students SET fault = ?, dirty = dirty + 1 WHERE student = ?", (fault, student))
