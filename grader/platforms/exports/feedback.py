"""Packs feedback under the names by which a platform returns it to each student."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Collection
from typing import IO

from grader.core import hashing
from grader.core.parsing import format_number
from grader.core.terminal import count, one_line
from grader.errors import UsageError
from grader.gradebook import Gradebook, published, record
from grader.gradebook.pages import with_images
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Grade, GradedProblem, Row
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.decision import feedback_held_back
from grader.platforms.exports.scores import SEND_ANYWAY, reasons_to_wait
from grader.reports.feedback import comment_on


def pack_feedback(
    book: Gradebook,
    platform: GradebookPlatform,
    file: IO[bytes],
    include: Collection[str],
    held: dict[str, str],
) -> list[str]:
    """Write a zip of feedback, and return the lines to print. `held` gives, by student, a reason to send none."""
    packed: list[Row] = []
    with book.snapshot(), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        waiting = reasons_to_wait(book, include)
        readers, left_out = _sort_readers(book, platform, include, waiting | held)
        for name, rows in _without_divided_groups(book, platform, readers, left_out).items():
            if grade := shared_grade([book.grade(row["student"]) for row in rows]):
                archive.writestr(name, platform.feedback_file(with_images(book, grade), name))
                packed += rows
            else:
                left_out["in a group whose members' grades differ"] += rows
    lines = [_describe_left_out(why, rows) for why, rows in sorted(left_out.items())]
    if waiting and not held:  # An export of scores has said this already.
        lines.append(SEND_ANYWAY)
    if not packed:
        raise UsageError("\n".join(["There is no feedback to pack.", *lines]))
    published.note_given(book, {row["student"]: row["score"] for row in packed})
    return [f"Packed feedback for {count(len(packed), 'student')}.", *lines]


def _sort_readers(
    book: Gradebook, platform: GradebookPlatform, include: Collection[str], held: dict[str, str]
) -> tuple[dict[str, list[Row]], dict[str, list[Row]]]:
    """Return those who get feedback, by the name of their file, and those who get none, by the reason."""
    readers, left_out = defaultdict(list), defaultdict(list)
    for row in book.rows():
        name = _file_name(book, platform, row["student"])
        if why := feedback_held_back(row, include) or held.get(row["student"]):
            left_out[why].append(row)
        elif name:
            readers[name].append(row)
        else:
            left_out[f"with no upload on {platform.title} to attach it to"].append(row)
    return readers, left_out


def _file_name(book: Gradebook, platform: GradebookPlatform, student: str) -> str | None:
    """Return the name of a student's feedback file, or None if their attempt has no upload on this platform."""
    attempt = record.counted_attempt(book, student)
    if attempt and attempt["platform"] == platform.name:
        return platform.feedback_name(attempt["tops"])
    return None


def _without_divided_groups(
    book: Gradebook,
    platform: GradebookPlatform,
    readers: dict[str, list[Row]],
    left_out: dict[str, list[Row]],
) -> dict[str, list[Row]]:
    """Leave out a file that the platform would also give to a partner whose own feedback is held back."""
    divided = {
        _file_name(book, platform, row["student"])
        for rows in left_out.values()
        for row in rows
        if row["score"] is not None
    }
    for name in readers.keys() & divided:
        left_out["in a group with a member whose feedback is held back"] += readers[name]
    return {name: rows for name, rows in readers.items() if name not in divided}


def _describe_left_out(why: str, rows: list[Row]) -> str:
    return one_line(f"No feedback, {why}: {', '.join(map(name_of, rows))}")


def shared_grade(grades: list[Grade]) -> Grade | None:
    """Return a grade that all these students may read, or None if it would tell one of them another's."""
    if len(grades) == 1:
        return grades[0]
    if len({(feedback_digest(grade), json.dumps(grade["lateness"])) for grade in grades}) > 1:
        return None
    shared = grades[0].copy()
    shared.update({"student": shared["group"], "name": "", "changes": []})
    return shared


def feedback_digest(grade: Grade) -> str:
    """Return a digest of the facts in a student's feedback. Rewording the feedback does not change it."""
    lateness, override = grade["lateness"], grade["override"]
    facts = [
        grade["status"],
        grade.get("checksum"),
        _numbers(grade["score"], grade["max_score"], grade["penalty"], grade["kept"]),
        lateness and [lateness["days"], lateness["slip_days"]],
        override and override["reason"],
        [_facts_of(problem) for problem in grade["problems"]],
    ]
    return hashing.sha256(json.dumps(facts))


def _facts_of(problem: GradedProblem) -> list[object]:
    """List a problem's outcome, and the words that staff wrote about it."""
    mark, override = problem.get("mark"), problem.get("override")
    facts: list[object] = [
        problem["name"],
        problem["outcome"],
        _numbers(problem["score"], problem["max_score"]),
        [case["name"] for case in problem["cases"] if not case["passed"]],
        mark and [mark["comment"], [[item["text"], *_numbers(item["points"])] for item in mark["items"]]],
        override and override["reason"],
    ]
    if comment := comment_on(problem):  # Feedback without one keeps the digest that Canvas may hold.
        facts.append(comment)
    return facts


def _numbers(*numbers: float | None) -> list[str]:
    """Write numbers so that 8 and 8.0 are the same."""
    return [format_number(number) for number in numbers]
