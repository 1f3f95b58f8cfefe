"""Writes what a grading run says when it ends."""

import json
import shlex
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.core.parsing import format_number as number
from grader.core.terminal import count, one_line
from grader.gradebook import Gradebook, results
from grader.gradebook.flags import holding_kinds
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Change, Event, Row
from grader.platforms.download import Download
from grader.reports.words import STATUSES

SHOWN = 10  # items of a list, before the rest are only counted


@dataclass
class Summary:
    statuses: Counter[str]
    lines: list[str]
    moves: list[str]  # those of the lines that list the scores that moved


def summarise(book: Gradebook, download: Download | None, graded_now: int) -> Summary:
    """Describe the class after a run that graded `graded_now` students, and mark its changes of score as told."""
    rows, outline = list(book.rows()), book.outline()
    statuses: Counter[str] = Counter(row["status"] for row in rows)
    tally = [f"{statuses[status]:,} {status.replace('_', ' ')}" for status in STATUSES if statuses[status]]
    moves = _moves(book, rows)
    lines = [
        one_line(outline["title"]),
        _describe_run(download, graded_now, statuses["withheld"]),
        f"{count(len(rows), 'student')}: {', '.join(tally)}.",
        *_describe_scores(rows, outline["max_score"]),
        *_describe_lateness([row for row in rows if row["score"] is not None]),
        *moves,
        *_things_to_look_at(book, rows),
        "",
        *_next_steps(book.folder, rows),
    ]
    return Summary(statuses, lines, moves)


def describe_change(change: Change) -> str:
    return f"{describe_move(change['before'], change['after'])}: {change['why']}"


def describe_event(event: Event) -> str:
    """Say what a decision in a gradebook's log set, who made it, and why."""
    what = " ".join(filter(None, [event["kind"], event["subject"], _event_value(event)]))
    if event["reason"]:
        return f"{what}, by {event['by']}: {event['reason']}"
    return f"{what}, by {event['by']}"


def _event_value(event: Event) -> str:
    """Say in a few words what an event in a grade's history set."""
    value = json.loads(event["value"])
    match event["kind"], value:
        case _, None:
            return "removed"
        case "mark", {"replaced": [_, *_]}:
            return "with a rubric item that was replaced"
        case "mark", {"items": [_, *_] as items}:
            return f"with {count(len(items), 'rubric item')}"
        case "mark", {"points": None}:
            return "not finished"
        case "mark", {"points": points}:
            return f"{points:g}"
        case "group", {"score": score, "comment": comment}:
            return f"given {number(score) or 'no score'} and the comment {comment!r}"
        case _, str():
            return f"set to {value}"
        case "extension", hours:
            return f"of {count(hours, 'hour')}"
        case "override", score:
            return f"set to {score:g}"
    return ""


def describe_move(before: float | None, after: float | None) -> str:
    return f"{number(before) or 'no score'} -> {number(after) or 'no score'}"


def section(title: str, items: list[str], limit: int = SHOWN, page: str = "class.html") -> list[str]:
    """Return a titled list, or nothing if there are no items. `page` is where to find those past the limit."""
    if not items:
        return []
    shown = items[:limit]
    if len(items) > limit:
        shown.append(f"and {len(items) - limit:,} more, in {page}")
    return ["", f"{title}:", *(f"  {one_line(item)}" for item in shown)]


def grouped(pairs: Iterable[tuple[str, str]], limit: int = SHOWN) -> list[str]:
    """Turn pairs of a student and a remark into one line for each remark, which lists its students."""
    students = defaultdict(list)
    for student, remark in pairs:
        students[remark].append(student)
    return [f"{listed(names, limit)}: {remark}" for remark, names in students.items()]


def listed(students: list[str], limit: int = SHOWN) -> str:
    """Join names with commas, and only count those past the limit."""
    text = ", ".join(students[:limit])
    if len(students) > limit:
        text += f" and {len(students) - limit:,} more"
    return text


def _describe_run(download: Download | None, graded_now: int, withheld: int) -> str:
    """Return a sentence on where the submissions came from, and how many were graded or withheld."""
    source = "Used the stored submissions"
    if download:
        source = f"Read {count(len(download.attempts), 'submission')} from {download.source}"
    if withheld:
        return f"{source}; {count(withheld, 'grade')} withheld."
    if graded_now:
        return f"{source}; graded {graded_now:,} now."
    return f"{source}; nothing needed grading."


def _describe_scores(rows: list[Row], max_score: float) -> list[str]:
    """Return a line with the median, lowest and highest score, or no line if nobody has a score."""
    scores = [row["score"] for row in rows if row["score"] is not None]
    if not scores:
        return []
    title = "Scores so far" if any(row["status"] == "awaiting_marks" for row in rows) else "Scores"
    return [
        f"{title}, out of {number(max_score)}: median {number(statistics.median(scores))},"
        f" lowest {number(min(scores))}, highest {number(max(scores))}."
    ]


def _describe_lateness(rows: list[Row]) -> Iterator[str]:
    """Yield lines on how many were late, were penalised and spent slip days, if any."""
    late = sum(bool(row["late"]) for row in rows)
    charged = sum(row["penalty"] > 0 for row in rows)
    if charged:
        yield f"{late:,} late, {charged:,} with a penalty."
    elif late:
        yield f"{late:,} late, with no penalty."
    if slipped := sum(bool(row["slip_days"]) for row in rows):
        yield f"{slipped:,} spent slip days."


def _moves(book: Gradebook, rows: list[Row]) -> list[str]:
    """List the changes of score that staff have not been told of, and note that they now have."""
    names = {row["student"]: name_of(row) for row in rows}
    moves = [f"{names[student]}: {describe_change(move)}" for student, move in results.take_untold(book)]
    return section("Scores that moved", moves, limit=len(moves))


def _things_to_look_at(book: Gradebook, rows: list[Row]) -> list[str]:
    """List the withheld, unreadable, flagged and missing grades, and the files that are nobody's."""
    unmatched = [f"{file['path']}: {file['reason']}" for file in book.files("unmatched")]
    missing = [name_of(row) for row in rows if row["status"] == "missing"]
    return [
        *section("Withheld (fix the cause and run this again)", _causes(rows, "withheld")),
        *section("Unreadable", _causes(rows, "unreadable")),
        *section("Unmatched files", unmatched),
        *section("To look at", grouped((name_of(row), flag) for row in rows for flag in row["flags"])),
        *section("Missing", [listed(missing)] if missing else []),
    ]


def _causes(rows: list[Row], status: str) -> list[str]:
    """Return a line for each cause of this status, with the students who have it."""
    # A cause may be a whole traceback, whose last line says the most.
    return grouped(
        (name_of(row), row["cause"].strip().rpartition("\n")[2]) for row in rows if row["status"] == status
    )


def _next_steps(folder: Path, rows: list[Row]) -> Iterator[str]:
    """Yield the commands that staff will need next."""
    yield f"Wrote grades.csv, files.csv, results/ and feedback/. Open {folder / 'class.html'}"
    if any(row["status"] == "awaiting_marks" for row in rows):
        yield f"Mark the written answers with: grader review {shlex.quote(str(folder))}"
    held = [row for row in rows if row["score"] is not None and holding_kinds(row)]
    if held:
        yield (
            f"Flags hold {count(len(held), 'grade')} back from export."
            f" See them with: grader accept {shlex.quote(str(folder))}"
        )
