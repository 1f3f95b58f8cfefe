"""Groups equal wrong answers, and saves the comment and score that staff give to a whole group.

A group's mark is a decision on the whole class, whose subject is the group's id. So it reaches any work that has
that id, whenever it arrives. A regrade with other cases gives the same work a new id. That work then keeps its
mark, as a stale one, and no other work in the new group gets it until staff save it there.
"""

import json
import re
from dataclasses import dataclass, field

from grader.core import hashing
from grader.core.result import Likeness, ProblemResult, Result
from grader.core.terminal import count
from grader.core.view import fails
from grader.errors import UsageError
from grader.gradebook import marking
from grader.gradebook.book import Gradebook
from grader.gradebook.marking import Revision
from grader.gradebook.types import Decision

_MIN_DISTINCT_DIGITS = 3


class Lowers(UsageError):
    """Saving a group's mark would lower scores, and its author has not been told so."""

    def __init__(self, falls: list[tuple[float, float]]) -> None:
        moves = ", ".join(f"from {before:g} to {after:g}" for before, after in sorted(set(falls)))
        super().__init__(f"This lowers the score of {count(len(falls), 'student')}, {moves}.")
        self.students = len(falls)


@dataclass
class Group:
    """The students whose answers to one problem fail in the same way."""

    id: str
    members: list[str] = field(default_factory=list)  # those without a named mistake first
    is_explained: bool = True  # whether every member's hint names a mistake
    mark: Decision | None = None
    stale: dict[str, Decision] = field(default_factory=dict)  # by member, a mark from before a regrade

    @property
    def problem(self) -> str:
        return self.id.rpartition(" ")[0]


def likeness_of(problem: ProblemResult) -> Likeness:
    """Return what work with this problem's digest has in common.

    Earlier releases hashed only what they showed of each case's first failure, so that must be whole and unusual.
    """
    if "likeness" in problem:
        return problem["likeness"]
    failed = [case for case in problem["cases"] if not case["passed"]]
    if not problem.get("digest") or any(case["step"] in ("timeout", "out_of_memory") for case in failed):
        return "nothing"
    if problem["outcome"] != "wrong" or any(case["step"] == "error" for case in failed):
        return "symptoms"
    outputs = {case["evidence"]["got"] for case in failed if case["evidence"]}
    return "values" if _are_whole_and_unusual(outputs) else "symptoms"


def _are_whole_and_unusual(outputs: set[str]) -> bool:
    text = " ".join(outputs)
    if "..." in text:
        return False
    return len(outputs) > 1 or len(set(re.findall(r"\d", text))) >= _MIN_DISTINCT_DIGITS


def group_id(problem: ProblemResult, student: str) -> str:
    """Return the id of a failed problem's group. Work that cannot be compared is alone in its group."""
    likeness = likeness_of(problem)
    facts = [problem.get("digest"), likeness, float(problem["score"]), float(problem["max_score"])]
    if likeness == "nothing":
        facts += [student, problem.get("code_digest")]
    elif problem["outcome"] != "wrong":
        facts.append(problem.get("message"))  # A group shows one student's error, which must be true of all.
    return f"{problem['name']} {hashing.sha256(json.dumps(facts), 12)}"


def note_result(book: Gradebook, student: str, result: Result) -> None:
    """Put a student's wrong answers in their groups. Call it before the result replaces the stored one."""
    marked = _still_marked(book, student, result)
    rows = [
        (
            student,
            problem["name"],
            group_id(problem, student) if fails(problem) else "",
            marked.get(problem["name"], ""),
            bool(problem["mistake"]),
        )
        for problem in result["problems"]
        if problem["kind"] == "code" and (fails(problem) or problem["name"] in marked)
    ]
    book.db.execute("DELETE FROM wrong_answers WHERE student = ?", (student,))
    book.db.executemany("INSERT INTO wrong_answers VALUES (?, ?, ?, ?, ?)", rows)


def _still_marked(book: Gradebook, student: str, result: Result) -> dict[str, str]:
    """Return, by problem, the id of the marked group that the same work was in before this result."""
    marked = {name: mark["group"] for name, mark in book.group_marks(student).items()}
    if not marked:
        return {}
    is_same_upload, fingerprint, earlier = book.db.execute(
        "SELECT r.digest = a.digest, fingerprint, result FROM students JOIN attempts a ON id = attempt"
        " JOIN results r USING (student) WHERE student = ?",
        (student,),
    ).fetchone()
    if is_same_upload:
        return marked
    # With the same checks, other outputs show that a new upload has changed something which the answer uses.
    is_regrade = fingerprint != book.metadata("fingerprint")
    before = {problem["name"]: problem for problem in json.loads(earlier)["problems"]}
    kept = {}
    for problem in result["problems"]:
        name, old = problem["name"], before.get(problem["name"])
        if old and name in marked:
            has_same_code = is_regrade and old.get("code_digest") == problem.get("code_digest")
            if has_same_code or group_id(old, student) == group_id(problem, student):
                kept[name] = marked[name]
    return kept


def _note_old_results(book: Gradebook) -> None:
    """Put the results that an earlier release stored in their groups, if that is still to do."""
    if book.metadata("ungrouped"):
        with book.transaction():
            query = "SELECT student FROM results EXCEPT SELECT student FROM wrong_answers"
            for (student,) in book.db.execute(query).fetchall():
                if result := book.result(student):
                    note_result(book, student, result)
            book.set_metadata("ungrouped", False)


def all_groups(book: Gradebook) -> tuple[list[Group], Revision]:
    """Return the groups that have several members or a mark, the largest first, and the revision that was read."""
    _note_old_results(book)
    with book.snapshot():
        revision, groups = marking.current_revision(book), _read_groups(book)
    listed = [group for group in groups if len(group.members) > 1 or group.mark or group.stale]
    return sorted(listed, key=lambda group: (-len(group.members), group.id)), revision


def _read_groups(book: Gradebook) -> list[Group]:
    """Return every group with its marks, leaving out students who have dropped or are excused."""
    set_aside = {student for student, status in book.last_decisions("status").items() if status.value}
    marks = {key: decision for key, decision in book.class_decisions("group").items() if decision.value}
    rows = book.db.execute(
        "SELECT student, group_id, earlier_id, explained FROM wrong_answers JOIN students USING (student)"
        " WHERE attempt NOTNULL AND group_id != '' ORDER BY explained, student"
    )
    groups: dict[str, Group] = {}
    carried = set()
    for student, own, earlier, explained in rows:
        if student in set_aside:
            continue
        if own not in groups:
            groups[own] = Group(own)
        group = groups[own]
        group.members.append(student)
        group.is_explained &= bool(explained)
        if earlier in marks and (own not in marks or marks[own].revision < marks[earlier].revision):
            group.stale[student] = marks[earlier]
            carried.add(earlier)
    for key, mark in marks.items():
        if key in groups or key not in carried:
            groups.setdefault(key, Group(key)).mark = mark
    return list(groups.values())


def save(
    book: Gradebook,
    group: str,
    comment: str,
    score: float | None,
    *,
    by: str,
    revision: Revision | None,
    lowers: int = 0,
) -> None:
    """Give a group a comment, a score or both, in place of any that its members had. Giving neither undoes them.

    `lowers` is how many students the author knows will lose points by it. If more would, it raises Lowers.
    """
    with book.transaction():
        marking.require_unchanged(book, "", "group", group, revision)
        name, value = Group(group).problem, None
        if comment or score is not None:
            value = {"comment": comment, "score": score}
            _check(book, group, name, score)
            held = book.class_decisions("group").get(group)
            carried = "SELECT 1 FROM wrong_answers WHERE group_id = ? AND earlier_id NOT IN ('', group_id)"
            if held and held.value == value and not book.fetch(carried, group):
                return
        query = "SELECT student FROM wrong_answers WHERE ? IN (group_id, earlier_id)"
        students = [row[0] for row in book.db.execute(query, (group,))]
        # Only a score that a group was given earlier can fall, and finding out reads each student's result.
        marks = [book.group_marks(student).get(name) for student in students]
        scored = [student for student, mark in zip(students, marks) if mark and mark["score"]]
        before = _scores(book, scored, name)
        marking.log_decision(book, "", "group", group, value, by, "")
        book.db.execute("UPDATE wrong_answers SET earlier_id = '' WHERE group_id = ?", (group,))
        falls = [(old, new) for old, new in zip(before, _scores(book, scored, name)) if new < old]
        if len(falls) > lowers:
            raise Lowers(falls)
        for student in students:
            book.mark_stale(student)


def _check(book: Gradebook, group: str, name: str, score: float | None) -> None:
    """Refuse a mark for a group that is gone, or a score that the group cannot have."""
    student = book.fetch("SELECT student FROM wrong_answers WHERE group_id = ?", group)
    result = book.result(student) if student else None
    if result is None:
        raise UsageError("After a regrade or new uploads, no work has these outputs. Reload the page.")
    if score is None:
        return
    problem = next(found for found in result["problems"] if found["name"] == name)
    if likeness_of(problem) != "values":
        raise UsageError("Unrelated work can fail like this, so this group can have a comment but no score.")
    if not problem["score"] <= score <= problem["max_score"]:
        raise UsageError(
            f"The score must be from {problem['score']:g}, which the cases gave, to {problem['max_score']:g}."
            " To give less, override each student's score."
        )


def _scores(book: Gradebook, students: list[str], name: str) -> list[float]:
    """Return each student's score for one problem. One whose work has been forgotten has 0."""
    grades = map(book.markable, students)
    return [sum(found["score"] for found in grade["problems"] if found["name"] == name) for grade in grades]


def comments(book: Gradebook) -> list[str]:
    """Return every comment that a group was ever given."""
    query = "SELECT value FROM decisions WHERE student = '' AND kind = 'group' AND value != 'null'"
    return [json.loads(value)["comment"] for (value,) in book.db.execute(query)]
