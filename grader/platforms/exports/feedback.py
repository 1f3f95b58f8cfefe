"""Feedback packed under the names by which a platform returns it to each student."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Collection
from typing import IO

from grader.core.errors import UsageError
from grader.core.terminal import count, one_line, who
from grader.gradebook import Gradebook, record
from grader.gradebook.types import Grade
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.clearance import held_back


def pack_feedback(
    book: Gradebook, platform: GradebookPlatform, file: IO[bytes], include: Collection[str] = ()
) -> list[str]:
    """Gives the lines to print. The unreadable get theirs too, since it tells them why."""
    left_out: dict[str, list[str]] = defaultdict(list)
    readers: dict[str, list[str]] = defaultdict(list)
    named = {}
    for row in book.rows():
        attempt, student = record.counted_attempt(book, row["student"]), row["student"]
        named[student] = who(student, row["name"])
        if why := held_back(row, ("unreadable", *include)) or ("" if attempt else "nothing handed in"):
            left_out[why].append(student)
        elif (
            attempt
            and attempt["platform"] == platform.name
            and (name := platform.feedback_name(attempt["tops"]))
        ):
            readers[name].append(student)
        else:
            left_out[f"with no upload on {platform.title} to attach it to"].append(student)
    if not readers:
        causes = ", ".join(f"{count(len(students), 'student')} {why}" for why, students in left_out.items())
        raise UsageError(f"There is no feedback to pack: {causes}.")
    packed = 0
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, students in readers.items():
            # A group's members all get the one file, which must not tell one of them another's grade.
            grades = [book.grade(student) for student in students]
            if len({_personal(grade) for grade in grades}) > 1:
                left_out["in a group whose members' grades differ"] += students
                continue
            grade = grades[0]
            if len(grades) > 1:
                grade["student"], grade["name"] = grade["group"], ""
                grade["changes"] = []
            archive.writestr(name, platform.feedback_file(grade, name))
            packed += len(students)
    lines = [f"Packed feedback for {count(packed, 'student')}."]
    for why, students in sorted(left_out.items()):
        lines.append(one_line(f"No feedback, {why}: {', '.join(named[student] for student in students)}"))
    return lines


def _personal(grade: Grade) -> str:
    comments = [(p["score"], p["mark"]["comment"] if "mark" in p else "") for p in grade["problems"]]
    reasons = [o["reason"] for p in (grade, *grade["problems"]) if (o := p.get("override"))]
    return json.dumps([grade["score"], grade["lateness"], comments, reasons])
