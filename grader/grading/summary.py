"""What a run says when it ends."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from grader.core.parsing import format_number as number
from grader.core.terminal import count, one_line, who
from grader.gradebook import Gradebook, score_changes
from grader.gradebook.types import Change, Row
from grader.platforms.download import Download
from grader.reports.words import STATUSES

SHOWN = 10


@dataclass
class Summary:
    statuses: Counter[str]
    lines: list[str]


def summarise(book: Gradebook, download: Download | None, graded_now: int) -> Summary:
    rows, outline = list(book.rows()), book.outline()
    statuses: Counter[str] = Counter(row["status"] for row in rows)
    named = {row["student"]: who(row["student"], row["name"]) for row in rows}
    read = "Used the stored submissions"
    if download:
        read = f"Read {count(len(download.attempts), 'submission')} from {download.source}"
    work = f"graded {graded_now:,} now" if graded_now else "nothing needed grading"
    if statuses["withheld"]:
        work = f"{count(statuses['withheld'], 'grade')} withheld"
    tally = ", ".join(f"{statuses[s]:,} {s.replace('_', ' ')}" for s in STATUSES if statuses[s])
    lines = [
        one_line(outline["title"]),
        f"{read}; {work}.",
        f"{count(len(rows), 'student')}: {tally}.",
    ]
    if scores := [row["score"] for row in rows if row["score"] is not None]:
        lines.append(
            f"Scores{' so far' if statuses['awaiting_marks'] else ''}, out of {number(outline['max_score'])}:"
            f" median {number(statistics.median(scores))}, lowest {number(min(scores))},"
            f" highest {number(max(scores))}."
        )
    lines += _lateness([row for row in rows if row["score"] is not None], outline["policy"] is not None)
    moved = [
        f"{named[student]}: {describe_change(change)}" for student, change in score_changes.take_untold(book)
    ]
    lines += section("Scores that moved", moved, limit=len(moved))
    lines += section("Withheld (mend the cause and run this again)", _causes(rows, "withheld"))
    lines += section("Unreadable", _causes(rows, "unreadable"))
    lines += section("Unmatched files", [f"{f['path']}: {f['reason']}" for f in book.files("unmatched")])
    lines += section(
        "To look at", grouped((named[row["student"]], flag) for row in rows for flag in row["flags"])
    )
    missing = [named[row["student"]] for row in rows if row["status"] == "missing"]
    lines += section("Missing", [listed(missing)] if missing else [])
    lines += ["", f"Wrote grades.csv, files.csv, results/ and feedback/. Open {book.folder / 'class.html'}"]
    if statuses["awaiting_marks"]:
        lines.append(f"Mark the written answers with: grader review {book.folder}")
    return Summary(statuses, lines)


def describe_change(change: Change) -> str:
    before, after = (number(score) or "no score" for score in (change["before"], change["after"]))
    return f"{before} -> {after}: {change['why']}"


def section(title: str, items: list[str], limit: int = SHOWN, page: str = "class.html") -> list[str]:
    if not items:
        return []
    more = [f"and {len(items) - limit:,} more, in {page}"] if len(items) > limit else []
    return ["", f"{title}:", *(f"  {one_line(item)}" for item in items[:limit] + more)]


def grouped(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """One line for each thing that is said, with the students of whom it is said."""
    students = defaultdict(list)
    for student, said in pairs:
        students[said].append(student)
    return [f"{listed(ids)}: {said}" for said, ids in students.items()]


def listed(students: list[str]) -> str:
    return ", ".join(students[:SHOWN]) + (f" and {len(students) - SHOWN:,} more" if students[SHOWN:] else "")


def _causes(rows: list[Row], status: str) -> list[str]:
    """A fault may be a whole traceback, whose last line says the most."""
    return grouped(
        (who(row["student"], row["name"]), row["cause"].strip().rpartition("\n")[2])
        for row in rows
        if row["status"] == status
    )


def _lateness(rows: list[Row], has_policy: bool) -> Iterator[str]:
    if late := sum(bool(row["late"]) for row in rows):
        charged = sum(row["penalty"] > 0 for row in rows)
        yield f"{late:,} late, " + (f"{charged:,} with a penalty." if charged else "with no penalty.")
    if slipped := sum(bool(row["slip_days"]) for row in rows):
        yield f"{slipped:,} spent slip days."
    untimed = sum(row["late"] is None and row["raw_score"] is not None for row in rows)
    if has_policy and untimed:
        yield (
            f"No time is known for {count(untimed, 'submission')}, so no penalty applies there."
            " Times can come from --roster or `grader adjust`."
        )
