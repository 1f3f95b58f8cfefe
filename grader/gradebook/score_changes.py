"""Whose score a run moved, and why."""

import json
import sqlite3

from grader.core.parsing import format_number as number
from grader.core.result import Result
from grader.gradebook import results
from grader.gradebook.book import Gradebook, now, to_json
from grader.gradebook.scoring import row_of
from grader.gradebook.types import Change, Grade, Row


def expect(book: Gradebook) -> None:
    """Hold the scores of those whom a run has just touched, to compare. What staff decide later is no move."""
    book.db.execute(
        "UPDATE students SET unsettled = (SELECT coalesce(max(id), 0) + 1 FROM decisions) WHERE NOT unsettled"
        " AND (dirty OR student IN (SELECT value FROM json_each(?)))",
        (to_json(results.pending(book)),),
    )


def unsettled(book: Gradebook) -> list[str]:
    return [row[0] for row in book.db.execute("SELECT student FROM students WHERE unsettled")]


def commit_result(book: Gradebook, student: str, keep_scores: bool, result: Result | None = None) -> Grade:
    """Commit a student's new result, if any, together with the move in their score. Gives their grade."""
    with book.transaction():
        earlier = book.db.execute(
            "SELECT scored, kept, unsettled, result, r.digest IS NOT a.digest AS resubmitted FROM students"
            " LEFT JOIN attempts a ON id = attempt LEFT JOIN results r USING (student) WHERE student = ?",
            (student,),
        ).fetchone()
        if result:
            results.store_result(book, student, result)
        if earlier["scored"]:
            _compare(book, student, earlier, keep_scores, result)
        grade = book.grade(student, result)
        if grade["status"] != "withheld":
            query = "UPDATE students SET scored = ?, unsettled = 0, dirty = dirty + 1 WHERE student = ?"
            book.db.execute(query, (to_json(row_of(grade)), student))
        return grade


def _compare(
    book: Gradebook, student: str, earlier: sqlite3.Row, keep_scores: bool, result: Result | None
) -> None:
    before: Row = json.loads(earlier["scored"])
    grade = book.grade(student, result, before=earlier["unsettled"] or None)
    if grade["status"] == "withheld":
        return
    kept = _points_to_keep(before, grade, earlier, keep_scores)
    if kept != earlier["kept"]:
        book.db.execute("UPDATE students SET kept = ? WHERE student = ?", (kept, student))
        grade = book.grade(student, result, before=earlier["unsettled"] or None)
    if grade["score"] != before["score"] or kept > earlier["kept"]:
        why = _explain(before, grade, earlier, regraded=result is not None)
        values = (student, before["score"], grade["score"], why, now())
        book.db.execute("INSERT INTO moves VALUES (?, ?, ?, ?, ?, 0)", values)


def take_untold(book: Gradebook) -> list[tuple[str, Change]]:
    """The moves since the last summary, including those of a run that was interrupted."""
    with book.transaction():
        query = "SELECT student, before, after, why, at FROM moves WHERE NOT told ORDER BY student, rowid"
        rows = book.db.execute(query).fetchall()
        book.db.execute("UPDATE moves SET told = 1 WHERE NOT told")
    return [(student, Change(before=old, after=new, why=why, at=at)) for student, old, new, why, at in rows]


def _points_to_keep(before: Row, grade: Grade, earlier: sqlite3.Row, keep_scores: bool) -> float:
    if before["score"] is None or grade["raw_score"] is None or grade["override"]:
        return earlier["kept"]
    fall = max(0.0, round(before["score"] - grade["raw_score"] + grade["penalty"], 2))
    if keep_scores:
        return fall
    return 0.0 if earlier["resubmitted"] else min(earlier["kept"], fall)


def _explain(before: Row, grade: Grade, earlier: sqlite3.Row, regraded: bool) -> str:
    if before["status"] == "missing":
        return "handed in since the last run"
    resubmitted = regraded and earlier["resubmitted"]
    causes = ["another submission"] if resubmitted else []
    after = row_of(grade)
    if after["score"] is None or before["score"] is None:
        return "; ".join([*causes, f"was {before['status']}, is now {after['status']}"])
    old: list = json.loads(earlier["result"])["problems"] if earlier["result"] else []
    old_cases = {(p["name"], case["name"]): case["passed"] for p in old for case in p["cases"]}
    for problem in grade["problems"]:
        name = problem["name"]
        was, is_now = before["scores"].get(name) or 0, problem["score"]
        if was == is_now:
            continue
        cause = "the marks changed" if problem["kind"] == "written" else "its checks changed"
        changes = [f"{case} is void" for case in problem.get("voided", [])]
        for case in problem["cases"]:
            passed = old_cases.get((name, case["name"]))
            if (
                case["max_score"]
                and passed != case["passed"]
                and case["name"] not in problem.get("voided", [])
            ):
                verb = "passes" if case["passed"] else "fails"
                changes.append(
                    f"new case {case['name']} {verb}" if passed is None else f"{case['name']} now {verb}"
                )
        if not regraded and problem["kind"] == "code":
            cause = "a case is no longer void"
        detail = "" if resubmitted else f" ({', '.join(changes) or cause})"
        causes.append(f"{name} {number(was)} -> {number(is_now)}{detail}")
    causes += [f"{name} was removed" for name in before["scores"] if name not in after["scores"]]
    if len(causes) > 5:
        causes[4:] = [f"and {len(causes) - 4} more problems"]
    if before["penalty"] != after["penalty"]:
        causes.append(f"late penalty {number(before['penalty'])} -> {number(after['penalty'])}")
    if grade["kept"] != earlier["kept"]:
        causes.append(f"{number(grade['kept'])} kept from before")
    return "; ".join(causes) or "staff changed it"
