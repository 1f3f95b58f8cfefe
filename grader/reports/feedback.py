"""Decides what a student's feedback says, and draws it as one page that needs no network and holds no script.

`core/view.py` decides what is said of each problem, and this module adds what the gradebook knows. `text.py`
writes the same feedback as plain text.
"""

import base64
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from grader.core.view import ProblemView, notes_on, view_of
from grader.gradebook.types import SET_ASIDE, Change, Grade, GradedProblem, Mark
from grader.reports import words
from grader.reports.rendering import template

SMALL_PICTURE = 300  # pixels across


class LostPoints(NamedTuple):
    """A problem that was attempted, and lost points."""

    problem: GradedProblem
    view: ProblemView


class Feedback(NamedTuple):
    sums: list[tuple[str, str]]  # the parts of the score, each with its label
    changes: list[str]  # what regrades did to a score that the student was shown
    to_fix: list[LostPoints]  # the largest loss first
    unattempted: list[GradedProblem]
    remarks: list[tuple[str, str]]  # the name of a problem that has full marks, and a note on it
    written: list[GradedProblem]


def arrange(grade: Grade) -> Feedback:
    """Sort a grade into the sections of its feedback, with the problem that lost most points first."""
    code = [problem for problem in grade["problems"] if problem["kind"] == "code"]
    written = [problem for problem in grade["problems"] if problem["kind"] == "written"]
    to_fix, unattempted, remarks = [], [], []
    for problem in sorted(code, key=words.lost, reverse=True):
        if not words.lost(problem):
            remarks += [(problem["name"], remark) for remark in remarks_on(problem)]
            if comment := comment_on(problem):
                remarks.append((problem["name"], f"Comment from staff: {comment}"))
        elif problem["outcome"] == "not_attempted":
            unattempted.append(problem)
        else:
            to_fix.append(LostPoints(problem, view_of(problem)))
    changes = [
        f"On {change['at'][:10]} it changed {words.move(change)}: {change['why']}"
        for change in _changes_from_shown_scores(grade["changes"])
    ]
    return Feedback(_sums(grade, code, written), changes, to_fix, unattempted, remarks, written)


def without_score(grade: Grade) -> str:
    """Return the sentence that stands in place of a score."""
    status = words.STATUSES[grade["status"]]
    if grade["status"] in SET_ASIDE:
        return f"{status}. This assignment has no score for you."
    return f"{status}. There is no score yet."


def mark_parts(mark: Mark) -> list[tuple[float, str]]:
    """Return the points of a mark, each with what they are for. They add up to the mark."""
    parts = [(item["points"], item["text"]) for item in mark["items"]]
    if mark["points"] and (parts or mark["points"] != mark["score"]):
        parts.append((mark["points"], "From the marker"))
    total = sum(points for points, _ in parts)
    cap = round(mark["score"] - total, 2)
    if parts and cap:
        limit = "above the question's points" if cap < 0 else "below 0"
        parts.append((cap, f"These add up to {words.number(total)}, but a mark cannot go {limit}"))
    return parts


def remarks_on(problem: GradedProblem) -> list[str]:
    """Return the grader's notes on a problem, and sentences on voided cases and a score that staff set."""
    remarks = notes_on(problem)
    if voided := problem.get("voided"):
        titles = " ".join(f"“{case['title']}”" for case in problem["cases"] if case["name"] in voided)
        remarks.append(f"Staff removed these cases for the whole class, so they count as passed: {titles}")
    if "automatic_score" in problem:
        before, after = words.number(problem["automatic_score"]), words.number(problem["score"])
        reason = f": {problem['override']['reason']}" if "override" in problem else "."
        remarks.append(f"Staff changed the score from {before} to {after}{reason}")
    return remarks


def comment_on(problem: GradedProblem) -> str:
    """Return what staff wrote for everyone who has this wrong answer. It is plain text, and may be empty."""
    return problem["group_mark"]["comment"] if "group_mark" in problem else ""


def _changes_from_shown_scores(changes: list[Change]) -> list[Change]:
    """Return one change for each score that the student was shown, and that regrades then moved.

    The scores before the first one that they saw, and those between two regrades, are never mentioned.
    """
    runs: list[list[Change]] = []
    for change in changes:
        if change.get("shown") is not None:
            runs.append([change])
        elif runs:
            runs[-1].append(change)
    return [_as_one_change(run) for run in runs if run[0]["shown"] != run[-1]["after"]]


def _as_one_change(run: list[Change]) -> Change:
    """Merge consecutive changes into one, from the score that the student was shown to the last score."""
    first, last = run[0], run[-1]
    causes = [first["why"]]
    if len(run) > 1:  # Each one's own words would quote the scores in between.
        causes = [f"your work was regraded {len(run)} times"]
    if first["shown"] != first["before"]:
        causes.append("staff also marked or adjusted your work")
    return Change(before=first["shown"], after=last["after"], why="; ".join(causes), at=last["at"])


def _sums(grade: Grade, code: list[GradedProblem], written: list[GradedProblem]) -> list[tuple[str, str]]:
    """Return the labelled lines that add up to the score: subtotals and then adjustments, where they help."""
    if grade["score"] is None:
        return []
    adjustments = _adjustments(grade)
    if code and written:
        return [("Code", _subtotal(code)), ("Written", _written_subtotal(grade, written)), *adjustments]
    if grade["problems"] and adjustments:
        return [("Code" if code else "Written", _subtotal(grade["problems"])), *adjustments]
    return adjustments


def _adjustments(grade: Grade) -> list[tuple[str, str]]:
    """Return what was added to the problems' sum, or taken from it."""
    parts = []
    if grade["penalty"] and grade["lateness"]:
        parts.append((f"Late penalty, {words.number(grade['lateness']['percent'])}%", -grade["penalty"]))
    if grade["kept"]:
        parts.append(("Points kept from before a regrade", grade["kept"]))
    if grade["override"] and grade["raw_score"] is not None:
        after = grade["override"]["score"]
        before = after - grade["adjustment"]
        label = f"Staff changed the total from {words.number(before)} to {words.number(after)}"
        parts.append((label, grade["adjustment"]))
    return [(label, words.signed(points)) for label, points in parts]


def _written_subtotal(grade: Grade, written: list[GradedProblem]) -> str:
    """Return the written answers' subtotal as text, with the points that are not marked yet."""
    waiting = sum(problem["max_score"] for problem in written if problem["outcome"] == "unmarked")
    if not waiting:
        return _subtotal(written)
    state = "not marked" if grade["override"] else "to be marked"
    if any(problem["outcome"] == "marked" for problem in written):
        return f"{_subtotal(written)}, {words.number(waiting)} {state}"
    return f"{words.points(waiting)} {state}"


def _subtotal(problems: list[GradedProblem]) -> str:
    """Return the problems' total as text, such as "7 of 10"."""
    score = sum(problem["score"] for problem in problems)
    most = sum(problem["max_score"] for problem in problems)
    return f"{words.number(score)} of {words.number(most)}"


def feedback_page(grade: Grade) -> str:
    return template("feedback.html").render(grade=grade, body=feedback_body(grade))


def feedback_body(grade: Grade) -> Markup:
    """Return the feedback for another page to hold. That page needs the styles base.css and feedback.css."""
    problems = [
        (one["name"], one["kind"], one["score"], one["max_score"], words.tone(one), words.verdict(one))
        for one in grade["problems"]
    ]
    body = template("feedback-body.html").render(
        grade=grade,
        feedback=arrange(grade),
        strip=_rows("piece", problems),
        every=_rows("problem", problems),
        drawn=[
            problem for problem in grade["problems"] if problem.get("pictures") and not words.lost(problem)
        ],
        comment_on=comment_on,
        is_small=_is_small,
        mark_parts=mark_parts,
        remarks_on=remarks_on,
        rows=_rows,
        tone=words.tone,
        verdict=words.verdict,
        without_score=without_score,
    )
    # Students' text may hold half of a surrogate pair, which UTF-8 cannot encode.
    return Markup(body.encode(errors="replace").decode())


def _is_small(png: str) -> bool:
    """Say whether the page enlarges a picture, so that its pixels must stay sharp."""
    width = base64.b64decode(png[:32])[16:20]  # from the PNG's header
    return int.from_bytes(width, "big") < SMALL_PICTURE


def _rows(macro: str, rows: Iterable[tuple[object, ...]]) -> Markup:
    """Call a macro of rows.html for each tuple of values."""
    return Markup("".join([_row(macro, values) for values in rows]))


@lru_cache(maxsize=4096)  # Most rows are the same for many students.
def _row(macro: str, values: tuple[object, ...]) -> str:
    return getattr(template("rows.html").module, macro)(*values)
