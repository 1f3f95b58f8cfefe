"""Which grades may leave, and what must be said of them. Nothing here knows a file's format."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from grader.core.errors import UsageError
from grader.core.parsing import format_number
from grader.core.terminal import one_line, who
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.lateness import due_time
from grader.gradebook.types import LatePolicy, Row
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.scores import Scores
from grader.platforms.person import Person, new_person

EXCUSED = "EX"
_ONE_POLICY = "turn it off, or give --raw-scores"


class PlatformCell(NamedTuple):
    """A student's place in the platform's gradebook."""

    person: Person
    score: str  # a number as `format_number` writes it, EXCUSED, a grade in words, or empty
    known: list[str] | None  # what it may hold if nobody has changed it there; None before any export
    objection: str = ""  # a further reason to hold the grade back
    will_deduct: bool = False  # whether the platform is known to take its own late penalty from this score


class ExportRules(NamedTuple):
    platform: GradebookPlatform
    include: Collection[str] = ()  # statuses to send anyway, and "flagged" and "changed"
    raw: bool = False  # whether to leave the late penalty to the platform
    factor: float = 1
    maximum: float | None = None  # of the platform's column
    deducts: bool | None = None  # whether the platform's own late policy is on, where that is known
    guess_groups: bool = True  # False where the caller knows the platform's groups, and sees to them
    refresh: str = "download again, and grade with this file as --roster"

    @property
    def may_spread(self) -> bool:
        return self.guess_groups and self.platform.spreads_group_scores


@dataclass
class Clearance:
    scores: dict[str, str] = field(default_factory=dict)  # by the platform's id
    known: dict[str, list[str]] = field(default_factory=dict)  # to remember, for the next export's cells
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # whom each is said of

    def lines(self) -> list[str]:
        return [one_line(f"{note}: {', '.join(named)}") for note, named in sorted(self.notes.items())]


def clear(scores: Scores, cells: dict[str, PlatformCell], terms: ExportRules) -> Clearance:
    """`cells` are by student. Every grade either leaves with each doubt named, or is held back with its cause."""
    clearance, zeros, sent = Clearance(), False, {}
    for row in scores.rows:
        name, cell = who(row["student"], row["name"]), cells.get(row["student"])
        why = held_back(row, terms.include)
        if cell is None:
            clearance.notes["Left out, " + (why or "not found in the platform's file")].append(name)
            continue
        score = _score(row, terms, scores.max_score)
        why = why or _platform_objects(row, cell, terms) or cell.objection
        if not why and "flagged" not in terms.include:
            why = _news(row, cell.person, scores.roster.get(row["student"]), scores.policy, terms.refresh)
        if not why and cell.will_deduct and scores.policy and not terms.raw and score not in (EXCUSED, "0"):
            why = f"late, where {terms.platform.title}'s own late policy would deduct too ({_ONE_POLICY})"
        if not why and cell.score != score and _changed_there(cell) and "changed" not in terms.include:
            why, name = "changed on the platform and kept", f"{name} {cell.score} there and {score} here"
        clearance.known[cell.person["id"]] = _to_remember(cell, None if why else score)
        if why:
            clearance.notes[f"Left out, {why}"].append(name)
            continue
        clearance.scores[cell.person["id"]] = score
        sent[row["student"]] = name, score
        zeros |= row["status"] == "missing"
        if cell.score not in ("", score):
            clearance.notes["Replaces another score"].append(f"{name} {cell.score} -> {score}")
        for note in dict.fromkeys(_doubts(row, cell, score, scores.policy, terms)):
            clearance.notes[note].append(name)
    if zeros:
        _question_zeros(scores, terms, clearance)
    if terms.may_spread and (uneven := _uneven_groups(scores.uploads, sent)):
        note = f"Differs within a group, which {terms.platform.title} evens out unless it grades individually"
        clearance.notes[note] = uneven
    return clearance


def held_back(row: Row, include: Collection[str]) -> str:
    """Why a grade may not leave, for any platform, or nothing if it may."""
    if row["status"] not in ("graded", "excused", *include):
        return row["status"].replace("_", " ")
    holding = [kind for kind, _ in flags_of(row) if RULES[kind].holds]
    if holding and "flagged" not in include:
        return f"flagged {holding[0]} ({RULES[holding[0]].cause}. {RULES[holding[0]].clears})"
    return ""


def _score(row: Row, terms: ExportRules, max_score: float) -> str:
    if row["status"] == "excused":
        return EXCUSED
    score = row["score"] or 0
    if terms.raw and not row["overridden"]:
        score = min(score + row["penalty"], max_score)
    return format_number(score * terms.factor)


def _platform_objects(row: Row, cell: PlatformCell, terms: ExportRules) -> str:
    if row["status"] == "excused":
        return "" if terms.platform.takes_excusals else "excused, which must be set on the platform"
    if cell.person["locked"]:
        return "not importable, since the grade cannot be changed on the platform"
    if cell.score == EXCUSED and EXCUSED not in (cell.known or [])[1:]:  # unless it was excused from here
        return "excused or not assigned"
    if row["score"] is None and cell.score not in ("", "0", EXCUSED):
        return "has a score on the platform and none here"
    ends = (datetime.fromisoformat(end) for end in (row["extended_to"], cell.person["due"]) if end)
    if row["score"] is None and any(end > datetime.now(end.tzinfo) for end in ends):
        return "has an extension that is still running"
    return ""


def _news(row: Row, fresh: Person, stored: Person | None, policy: LatePolicy | None, mend: str) -> str:
    """What the platform knows of the work, and the roster that it was graded with did not."""
    if row["raw_score"] is None or row["score"] is None or row["overridden"]:
        return ""
    stored = stored or new_person([row["student"]], "")
    later = policy and due_time(policy, fresh["due"]) > due_time(policy, row["extended_to"])
    news = {
        "as a draft": fresh["draft"] and not stored["draft"],
        "with an extension": row["penalty"]
        and (later or fresh["unread_due"] not in ("", stored["unread_due"])),
        "with a later upload": stored["submitted"] and (fresh["submitted"] or "") > stored["submitted"],
    }
    return next((f"which the platform has {what} ({mend})" for what, is_so in news.items() if is_so), "")


def _changed_there(cell: PlatformCell) -> bool:
    return cell.known is not None and cell.score not in ("", *cell.known)


def _to_remember(cell: PlatformCell, sent: str | None) -> list[str]:
    """First what was there before we sent anything, and then what was sent since, the last at the end."""
    found, *earlier = cell.known or [cell.score]
    if cell.score in (sent, *earlier[-1:]):  # It has arrived, so any older score would be someone's choice.
        found, earlier = "", [cell.score]
    return [found, *(score for score in earlier if score != sent), *filter(None, [sent])]


def _doubts(
    row: Row, cell: PlatformCell, score: str, policy: LatePolicy | None, terms: ExportRules
) -> Iterator[str]:
    if score == EXCUSED:
        yield "Excused"
        return
    if row["score"] is None:
        yield f"Given 0, {row['status']}"
    if row["status"] == "awaiting_marks":
        yield "Exported as it stands, awaiting marks"
    for kind, _ in flags_of(row):
        yield f"Exported, but flagged {kind} ({RULES[kind].cause})"
    if terms.maximum and float(score) > terms.maximum:
        yield "Above the column's points, so the platform may skip or cap it"
    if cell.will_deduct and float(score):
        forgiven = row["overridden"] or (policy and not row["penalty"])
        yield f"Will lose {terms.platform.title}'s own late penalty" + (
            ", though there is none here" if forgiven else ""
        )
    if row["overridden"] or row["raw_score"] is None:
        return
    if policy and policy["percent_per_day"] and row["late"] is None and not row["extended_to"]:
        yield "Taken to be on time, since no time is known"
    if row["slip_days"] and terms.deducts is None and (terms.raw or terms.platform.has_late_policy):
        yield "Spent slip days, which a late policy on the platform knows nothing of (turn it off)"
    if row["penalty"] and terms.raw:
        unpaid = terms.deducts is not None and not cell.will_deduct
        yield "Written without the late penalty" + (", and the platform will take none" if unpaid else "")
    elif row["penalty"] and terms.platform.has_late_policy and terms.deducts is None:
        yield f"Has a late penalty, which a late policy in {terms.platform.title} would deduct again ({_ONE_POLICY})"


def _uneven_groups(uploads: dict[str, str], sent: dict[str, tuple[str, str]]) -> list[str]:
    """The names of those who share an upload and not a score. `sent` gives each student's name and score."""
    sharers = defaultdict(list)
    for student, attempt in uploads.items():
        if attempt and student in sent:
            sharers[attempt].append(sent[student])
    uneven = (group for group in sharers.values() if len({score for _, score in group}) > 1)
    return [name for group in uneven for name, _ in group]


def _question_zeros(scores: Scores, terms: ExportRules, clearance: Clearance) -> None:
    """One who seems to have handed in nothing may be behind an upload that is not matched to them."""

    def flagged(kind: str) -> list[str]:
        return [who(row["student"], row["name"]) for row in scores.rows if kind in row["flag_kinds"].values()]

    title = terms.platform.title
    if terms.may_spread and (groups := flagged("unknown_group")):
        raise UsageError(
            one_line(
                f"{', '.join(groups)} handed in under what may be a group's name. Their teammates would get 0,"
                f" which {title} spreads over the group. Grade with {title}'s group-set CSV as --roster,"
                " or leave out --include missing. If it is no group, accept unknown_group in `grader adjust`."
            )
        )
    unmatched_files = [*flagged("unknown_group"), *flagged("not_on_roster"), *scores.unmatched_files]
    if unmatched_files:
        clearance.notes["May be the work of someone who was given 0"] = unmatched_files
