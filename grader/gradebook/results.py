"""Writes a run's plans and results into the gradebook, and records whose score that changed and why."""

import json
import re
from typing import NamedTuple

from grader.core.parsing import format_number as number
from grader.core.result import ProblemResult, Result
from grader.gradebook import groups
from grader.gradebook.book import Gradebook
from grader.gradebook.database import now, to_json
from grader.gradebook.pages import store_images
from grader.gradebook.scoring import row_of, work_hash_of
from grader.gradebook.types import Change, Grade, GradedProblem, Row

_FIGURE = r"!\[Figure]\(attachment:[^)]*\)"


def stored_plan(book: Gradebook, fingerprint: str) -> bytes | None:
    return book.fetch("SELECT plan FROM plans WHERE fingerprint = ?", fingerprint)


def store_plan(book: Gradebook, fingerprint: str, plan: bytes) -> None:
    """Store a plan under its fingerprint, and delete the plans that no result was made with."""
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
    store_images(book, result)
    _keep_marks(book, student, result)
    groups.note_result(book, student, result)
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


MAX_CAUSES = 5


class _Earlier(NamedTuple):
    """What the gradebook held for a student before a run's result was stored."""

    row: Row
    result: str | None  # as JSON
    kept: float
    first_later_decision: int | None  # What staff decided from this one on is no part of the run's change.
    resubmitted: bool
    shown: float | None


def expect(book: Gradebook) -> None:
    """Mark the students whom a run has just touched, so that their scores are compared when it reaches them."""
    book.db.execute(
        "UPDATE students SET unsettled = (SELECT coalesce(max(id), 0) + 1 FROM decisions) WHERE NOT unsettled"
        " AND (dirty OR student IN (SELECT value FROM json_each(?)))",
        (to_json(pending(book)),),
    )


def unsettled(book: Gradebook) -> list[str]:
    """Return the students whose scores are still to be compared."""
    return [row[0] for row in book.db.execute("SELECT student FROM students WHERE unsettled")]


def note_shown(book: Gradebook, student: str, score: float | None) -> None:
    """Note that a student has been given their score. Their feedback reports only changes from such a score."""
    query = "SELECT 1 FROM students WHERE student = ? AND shown IS NOT ?"
    # Reading first means that a page which is opened again waits for no writer.
    if score is not None and book.db.execute(query, (student, score)).fetchone():
        book.db.execute("UPDATE students SET shown = ? WHERE student = ?", (score, student))


def commit_result(book: Gradebook, student: str, keep_scores: bool, result: Result | None = None) -> Grade:
    """Commit a student's new result, if any, together with the change in their score. Return their grade."""
    with book.transaction():
        earlier = _earlier(book, student)
        if result:
            store_result(book, student, result)
        if earlier:
            _record_change(book, student, earlier, keep_scores, result)
        grade = book.grade(student, result)
        if grade["status"] != "withheld":
            query = "UPDATE students SET scored = ?, unsettled = 0, dirty = dirty + 1 WHERE student = ?"
            book.db.execute(query, (to_json(row_of(grade)), student))
        return grade


def take_untold(book: Gradebook) -> list[tuple[str, Change]]:
    """Return the changes of score that no summary has told staff of, and mark them as told.

    They include those of a run that was interrupted.
    """
    with book.transaction():
        query = "SELECT student, before, after, why, at FROM moves WHERE NOT told ORDER BY student, rowid"
        rows = book.db.execute(query).fetchall()
        book.db.execute("UPDATE moves SET told = 1 WHERE NOT told")
    return [(student, Change(before=old, after=new, why=why, at=at)) for student, old, new, why, at in rows]


def _earlier(book: Gradebook, student: str) -> _Earlier | None:
    """Return a student's last score and result, to compare with a new one; None if they never had a score."""
    scored, result, kept, first_later, resubmitted, shown = book.db.execute(
        "SELECT scored, result, kept, unsettled, r.digest IS NOT a.digest, shown FROM students"
        " LEFT JOIN attempts a ON id = attempt LEFT JOIN results r USING (student) WHERE student = ?",
        (student,),
    ).fetchone()
    if not scored:
        return None
    return _Earlier(json.loads(scored), result, kept, first_later or None, bool(resubmitted), shown)


def _record_change(
    book: Gradebook, student: str, earlier: _Earlier, keep_scores: bool, result: Result | None
) -> None:
    """Compare a student's score with the earlier one, keep points if asked to, and log any move."""
    grade = book.grade(student, result, before=earlier.first_later_decision)
    if grade["status"] == "withheld":
        return
    kept = _points_to_keep(earlier, grade, keep_scores)
    if kept != earlier.kept:
        book.db.execute("UPDATE students SET kept = ? WHERE student = ?", (kept, student))
        grade = book.grade(student, result, before=earlier.first_later_decision)
    if grade["score"] == earlier.row["score"] and kept <= earlier.kept:
        return
    why = _explain(earlier, grade, regraded=result is not None)
    book.db.execute(
        "INSERT INTO moves (student, before, after, why, at, shown) VALUES (?, ?, ?, ?, ?, ?)",
        (student, earlier.row["score"], grade["score"], why, now(), earlier.shown),
    )
    book.db.execute("UPDATE students SET shown = NULL WHERE student = ?", (student,))


def _points_to_keep(earlier: _Earlier, grade: Grade, keep_scores: bool) -> float:
    """Return the points to add so that a regrade lowers no score. They last until the student hands in again."""
    if earlier.row["score"] is None or grade["raw_score"] is None or grade["override"]:
        return earlier.kept
    fall = max(0.0, round(earlier.row["score"] - grade["raw_score"] + grade["penalty"], 2))
    if keep_scores:
        return fall
    if earlier.resubmitted:
        return 0.0
    return min(earlier.kept, fall)


def _explain(earlier: _Earlier, grade: Grade, regraded: bool) -> str:
    """Return why a score changed, in words that the student may read."""
    before, causes = earlier.row, []
    if before["status"] == "missing":
        return "handed in since the last run"
    if regraded and earlier.resubmitted:
        causes.append("another submission")
    if grade["score"] is None or before["score"] is None:
        return "; ".join([*causes, f"was {before['status']}, is now {grade['status']}"])
    causes += _problem_changes(earlier, grade, regraded)
    if len(causes) > MAX_CAUSES:
        causes[MAX_CAUSES - 1 :] = [f"and {len(causes) - MAX_CAUSES + 1} more problems"]
    if before["penalty"] != grade["penalty"]:
        causes.append(f"late penalty {number(before['penalty'])} -> {number(grade['penalty'])}")
    if grade["kept"] != earlier.kept:
        causes.append(f"{number(grade['kept'])} kept from before")
    return "; ".join(causes) or "staff changed it"


def _problem_changes(earlier: _Earlier, grade: Grade, regraded: bool) -> list[str]:
    """Describe each problem whose score has changed, with the cause."""
    scores, passed_before, changes = earlier.row["scores"], _cases_passed(earlier.result), []
    for problem in grade["problems"]:
        name = problem["name"]
        before = scores.get(name) or 0
        if before != problem["score"]:
            change = f"{name} {number(before)} -> {number(problem['score'])}"
            if not (regraded and earlier.resubmitted):  # New work needs no other explanation.
                cases = _case_changes(problem, passed_before.get(name, {}))
                change += f" ({', '.join(cases) or _other_cause(problem, regraded)})"
            changes.append(change)
    names = {problem["name"] for problem in grade["problems"]}
    return changes + [f"{name} was removed" for name in scores if name not in names]


def _cases_passed(result: str | None) -> dict[str, dict[str, bool]]:
    """Return whether each case of a stored result passed, by problem and case."""
    if not result:
        return {}
    problems = json.loads(result)["problems"]
    return {
        problem["name"]: {case["name"]: case["passed"] for case in problem["cases"]} for problem in problems
    }


def _case_changes(problem: GradedProblem, passed_before: dict[str, bool]) -> list[str]:
    """Describe the cases of a problem that are void, new, or have another outcome than before."""
    voided = problem.get("voided", [])
    changes = [f"{name} is void" for name in voided]
    for case in problem["cases"]:
        name, verb = case["name"], "passes" if case["passed"] else "fails"
        if not case["max_score"] or name in voided:
            continue
        if name not in passed_before:
            changes.append(f"new case {name} {verb}")
        elif passed_before[name] != case["passed"]:
            changes.append(f"{name} now {verb}")
    return changes


def _other_cause(problem: GradedProblem, regraded: bool) -> str:
    """Say why a problem's score changed though no case did."""
    if problem["kind"] == "written":
        return "the marks changed"
    if regraded:
        return "its checks changed"
    return "a case is no longer void"
