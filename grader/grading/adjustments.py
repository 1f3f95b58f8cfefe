"""Runs `grader adjust`: applies a table of marks, overrides, extensions and times, all or nothing."""

from collections import defaultdict
from pathlib import Path
from typing import cast

from grader.core.parsing import format_number
from grader.core.terminal import count, one_line
from grader.gradebook import Gradebook, marking, record
from grader.gradebook.scoring import name_of
from grader.gradebook.types import Decision
from grader.grading import accepting, enrolment, outputs
from grader.grading.adjustment_table import Adjustment, adjustments_in, blaming, read_adjustment_table
from grader.grading.rosters import Lookup
from grader.grading.summary import describe_move, section


def adjust(book: Gradebook, path: Path, by: str, revision: int = 0) -> list[str]:
    """Apply a table of adjustments, and return the lines to print.

    Whoever wrote the table may not have seen what others have decided. So it replaces their decisions only
    up to `revision`, which a refusal prints after listing them.
    """
    table = read_adjustment_table(path)
    done: dict[str, list[str]] = defaultdict(list)
    with book.transaction():
        before = {row["student"]: row["score"] for row in book.rows()}
        changes, outdated = _check_against_others(book, adjustments_in(table, Lookup(book), by), revision)
        for change in changes:
            with blaming(table, change.line):
                if description := _apply(book, change):
                    done[change.student].append(description)
        moves_a_time = any(change.kind in ("extension", "submitted") for change in changes)
        if moves_a_time and book.metadata("attempt_rule") == "on-time":
            enrolment.enrol(book)  # Another attempt may now be the last one that was on time.
        latest = marking.current_revision(book).decision
    outputs.refresh(book)
    title = f"Not applied again, since others changed these later (to replace them, add --revision {latest})"
    return [
        _headline(path, changes, sum(map(len, done.values()))),
        *_describe_results(book, changes, before, done),
        *section(title, outdated, len(outdated)),
    ]


def _headline(path: Path, changes: list[Adjustment], made: int) -> str:
    """Return the first line of the report: how many adjustments were made, and how many held already."""
    # Withdrawing acceptances asks for one change for each kind of flag, most of which were never accepted.
    asked = [change for change in changes if change.kind != "accept" or change.value]
    held = f"; {len(asked) - made:,} held already" if len(asked) > made else ""
    return f"Made {count(made, 'adjustment')} from {path}{held}."


def _describe_results(
    book: Gradebook, changes: list[Adjustment], before: dict[str, float | None], done: dict[str, list[str]]
) -> list[str]:
    """List each adjusted student's old and new score, with what was done."""
    rows, lines = [row for row in book.rows() if row["student"] in done], []
    if not book.outline()["policy"] and any(change.kind == "extension" for change in changes):
        lines.append("The assignment has no late policy, so an extension changes no score.")
    if any(row["status"] == "withheld" for row in rows):
        lines.append("A withheld grade gets its score when `grader grade` has run to its end.")
    moves = [
        f"{name_of(row)}: {describe_move(before[row['student']], row['score'])}:"
        f" {'; '.join(done[row['student']])}"
        for row in rows
    ]
    return lines + section("Scores", moves, len(moves))


def _check_against_others(
    book: Gradebook, asked: list[Adjustment], revision: int
) -> tuple[list[Adjustment], list[str]]:
    """Return the changes to apply, and a line for each that was applied once and that another has since replaced.

    Raise Conflict if a new change would replace another person's decision that was made after `revision`.
    """
    changes, outdated, clashes = [], [], []
    for change in asked:
        history = book.history(change.student, change.kind, change.subject)
        if not history or not _is_unseen(history[-1], change, revision):
            changes.append(change)
        elif any(earlier.by == change.by and _has_value(earlier, change) for earlier in history):
            outdated.append(_describe_clash(change, history[-1]))
        elif history[-1].value is None:
            changes.append(change)  # Their withdrawal has left nothing to replace.
        else:
            clashes.append(_describe_clash(change, history[-1]))
    if clashes:
        lines = [
            "Nothing was changed, since the table would replace what others have decided:",
            *(f"  {clash}" for clash in clashes + outdated),
            f"To replace these, run the command again with --revision {marking.current_revision(book).decision}.",
        ]
        raise marking.Conflict("\n".join(lines))
    return changes, outdated


def _is_unseen(last: Decision, change: Adjustment, revision: int) -> bool:
    """Say whether another person has decided otherwise, later than the table's author is known to have looked."""
    if change.kind == "accept" or last.by == change.by:
        return False
    return last.revision > revision and not _has_value(last, change)


def _has_value(decision: Decision, change: Adjustment) -> bool:
    """Say whether a decision gives what a change asks for."""
    if change.kind == "mark" and decision.value is not None:
        mark = decision.value
        return (mark["items"], mark["points"], mark["comment"]) == ([], change.value, change.comment)
    return decision.value == change.value


def _describe_clash(change: Adjustment, theirs: Decision) -> str:
    """Say what someone else has decided, and what the table would put in its place."""
    if theirs.value is None:
        action = "removed it"
    elif change.kind == "mark":
        action = "marked it"
    else:
        action = f"set it to {_describe_value(change.kind, theirs.value)}"
    return one_line(
        f"{change.student}, {_describe_subject(change)}: {theirs.by} {action} on {theirs.at[:10]}."
        f" Row {change.line} gives {_describe_value(change.kind, change.value)}."
    )


def _describe_subject(change: Adjustment) -> str:
    """Return words for what an adjustment changes, such as "mark of q1" or "extension"."""
    if change.kind in ("mark", "override"):
        return f"{change.kind} of {change.subject or 'the total'}"
    return f"{change.kind} {change.subject}".strip()


def _describe_value(kind: str, value: float | str | None) -> str:
    """Return an adjustment's value as the report shows it, such as "36 hours"; "remove" for None."""
    if value is None:
        return "remove"
    if isinstance(value, str):
        return value.replace("T", " ")
    return count(value, "hour") if kind == "extension" else format_number(value)


def _apply(book: Gradebook, change: Adjustment) -> str | None:
    """Make one change and describe it. Return None if it holds already.

    A row that was applied before does nothing, so that reading a table twice confirms no stale mark.
    """
    held = book.decisions(change.student).get((change.kind, change.subject))
    if change.kind == "accept" and change.value:
        return _accept(book, change, held)
    if held is None and change.value is None:
        return None
    if held and _has_value(held, change) and held.reason == change.reason:
        return None
    _save(book, change)
    if change.value is None:
        return f"{_describe_subject(change)} removed"
    description = f"{_describe_subject(change)} set to {_describe_value(change.kind, change.value)}"
    return f"{description}, replacing {held.by}'s" if held else description


def _save(book: Gradebook, change: Adjustment) -> None:
    """Store one adjustment in the gradebook, in the way that its kind needs."""
    student, kind, subject, value, comment, reason, by, _ = change
    score = cast(float | None, value)
    if kind == "mark" and score is None:
        marking.clear_mark(book, student, subject, marker=by, reason=reason, revision=None)
    elif kind == "mark":
        marking.save_mark(
            book, student, subject, marker=by, points=score, comment=comment, reason=reason, revision=None
        )
    elif kind == "override":
        marking.set_override(book, student, subject, score, reason=reason, by=by, revision=None)
    elif kind == "submitted":
        # A time belongs to the attempt that counts now, and so to all who share that attempt.
        attempt = record.counted_id(book, student)
        for sharer in record.sharers_of(book, attempt) or [student]:
            marking.decide(book, sharer, kind, subject, value, by, reason, attempt, revision=None)
    else:
        marking.decide(book, student, kind, subject, value, by, reason, revision=None)


def _accept(book: Gradebook, change: Adjustment, held: Decision | None) -> str | None:
    """Accept a flag and describe that, or return None if already accepted. Raise ValueError for no such flag.

    A row that was applied before does not accept the flag again for a later attempt.
    """
    if held and held.reason == change.reason:
        return None
    grade = book.markable(change.student)
    if change.subject in grade["flag_facts"]:
        accepting.accept(book, [grade], change.subject, change.by, change.reason)
        return f"flag {change.subject} accepted"
    if held:
        return None
    raise ValueError(f"{change.student} has no flag {change.subject}. `grader show` names a student's flags")
