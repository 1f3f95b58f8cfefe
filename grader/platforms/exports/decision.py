"""Decides which grades may leave, for `export` and `push` alike. Nothing here knows a file's format."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import NamedTuple

from grader.core.parsing import format_number
from grader.core.terminal import one_line, who
from grader.errors import UsageError
from grader.gradebook.flags import RULES, flags_of, holding_kinds
from grader.gradebook.lateness import due_time, has_passed, is_later
from grader.gradebook.scoring import name_of
from grader.gradebook.types import LatePolicy, Row
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.scores import (
    EXCUSED,
    NOT_ASSIGNED,
    SEND_ANYWAY,
    STILL_OPEN,
    Matches,
    PlatformCell,
    Scores,
)
from grader.platforms.matching import Person, new_person

_ONE_POLICY = "turn it off, or give --raw-scores"


class ExportRules(NamedTuple):
    platform: GradebookPlatform
    include: Collection[str] = ()  # statuses to send anyway, and "flagged", "changed" and "not_due"
    raw: bool = False  # whether to leave the late penalty to the platform
    factor: float = 1  # by which to multiply each score
    maximum: float | None = None  # of the platform's column
    deducts: bool | None = None  # whether the platform's own late policy is on, where that is known
    knows_groups: bool = False  # whether the caller has the platform's groups, and checks them itself
    refresh: str = "download again, and grade with this file as --roster"

    @property
    def may_deduct(self) -> bool:
        """Say whether the platform may have a late policy that cannot be seen from here."""
        return self.deducts is None and (self.raw or self.platform.has_late_policy)

    @property
    def may_spread(self) -> bool:
        """Say whether the platform may copy one student's score to partners who are not known here."""
        return self.platform.spreads_group_scores and not self.knows_groups


@dataclass
class ExportDecision:
    scores: dict[str, str] = field(default_factory=dict)  # to send, by the platform's id
    sent: dict[str, list[str]] = field(default_factory=dict)  # to remember for the next export, by the same
    given: dict[str, float | None] = field(default_factory=dict)  # by student, the unscaled scores that leave
    no_feedback: dict[str, str] = field(default_factory=dict)  # by student, why their feedback must wait
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # heading to names
    holding_flags: set[str] = field(default_factory=set)  # the kinds that held any grade back

    def lines(self) -> list[str]:
        """Return the notes to print, and then how to send what was held back."""
        lines = [one_line(f"{note}: {', '.join(names)}") for note, names in sorted(self.notes.items())]
        if "not_due" in self.holding_flags:
            lines.append(SEND_ANYWAY)
        if self.holding_flags - {"not_due"}:
            lines.append(
                "To see an assignment's flags, and accept those that are harmless, run `grader accept`."
            )
        return lines

    def note_matches(self, matches: Matches, where: str) -> None:
        """Name those who were matched by name, unless most were, and those whom only the platform has."""
        if len(matches.by_name) <= len(matches.people) / 2:
            for student, person in matches.people.items():
                if student in matches.by_name and person["id"] in self.scores:
                    self.notes["Matched by name, since the id differs"].append(who(student, person["name"]))
        for person in matches.strangers:
            self.notes[f"Left out, only {where}"].append(who(person["id"], person["name"]))


def decide_export(scores: Scores, cells: dict[str, PlatformCell], rules: ExportRules) -> ExportDecision:
    """Return which grades are sent, and a note on each that is held back. `cells` are by student.

    Raise UsageError if a 0 for missing work could be spread over a group that did hand in.
    """
    decision = ExportDecision()
    waiting = _waiting(scores, cells, rules.include)
    for row in scores.rows:
        student = row["student"]
        if student in cells:
            _Transfer(row, cells[student], scores, rules).decide(decision, waiting.get(student, ""))
        else:
            why = held_back(row, rules.include) or "not found in the platform's file"
            decision.notes[f"Left out, {why}"].append(name_of(row))
        decision.holding_flags.update(_holding_flags(row, rules.include))
    sent = {
        student: decision.scores[cell.person["id"]]
        for student, cell in cells.items()
        if cell.person["id"] in decision.scores
    }
    if any(row["status"] == "missing" and row["student"] in sent for row in scores.rows):
        _check_zeros(scores, rules, decision)
    if rules.may_spread:
        _note_uneven_groups(decision, scores, sent, rules.platform)
    return decision


def held_back(row: Row, include: Collection[str]) -> str:
    """Return why a grade's status or flags keep it from every platform, or nothing if they do not."""
    if row["status"] not in ("graded", "excused", *include):
        return row["status"].replace("_", " ")
    if kinds := _holding_flags(row, include):
        return f"flagged {kinds[0]} ({RULES[kinds[0]].cause})"
    return ""


def feedback_held_back(row: Row, include: Collection[str]) -> str:
    """Say why a student's feedback is held back, or return "".

    Unlike its score, unreadable work's feedback is sent, since it tells the student what was wrong.
    """
    return held_back(row, ("unreadable", *include))


def _holding_flags(row: Row, include: Collection[str]) -> list[str]:
    """Return the kinds of flag that hold a grade back, apart from those that staff `include`."""
    if "flagged" in include:
        return []
    kinds = [kind for kind in holding_kinds(row) if kind not in include]
    if row["status"] == "unreadable" and row["score"] is None:  # It has no score that could be in doubt.
        return [kind for kind in kinds if not RULES[kind].only_score]
    return kinds


def _waiting(scores: Scores, cells: dict[str, PlatformCell], include: Collection[str]) -> dict[str, str]:
    """Return why each student may not see results yet, by the gradebook or by the platform's own due times."""
    if "not_due" in include:
        return {}
    waiting, now = dict(scores.waiting), datetime.now(timezone.utc)
    for student in cells.keys() & scores.partners.keys():
        cell, due = cells[student], cells[student].person["due"]
        if not due or cell.score == EXCUSED:
            continue
        if not has_passed(
            due_time(scores.policy, due) if scores.policy else datetime.fromisoformat(due), now
        ):
            waiting |= dict.fromkeys([student, *scores.partners[student]], STILL_OPEN)
    return waiting


class _Transfer:
    """One student's grade, on its way to their cell."""

    def __init__(self, row: Row, cell: PlatformCell, scores: Scores, rules: ExportRules) -> None:
        self._row, self._cell, self._scores, self._rules = row, cell, scores, rules
        points = row["score"] or 0
        if rules.raw and not row["overridden"]:
            points = min(points + row["penalty"], scores.max_score)
        self._score = EXCUSED if row["status"] == "excused" else format_number(points * rules.factor)

    def decide(self, decision: ExportDecision, why_wait: str) -> None:
        """Add to the decision whether the score and the feedback are sent, and why if they are not."""
        row, cell, score, include = self._row, self._cell, self._score, self._rules.include
        name, user = name_of(row), cell.person["id"]
        objection = _cell_objection(row, cell, self._rules.platform)
        if not objection and why_wait and score != EXCUSED:
            objection = why_wait
            decision.holding_flags.add("not_due")
        objection = objection or self._objection_to_score()
        if not objection and cell.was_changed and cell.score != score and "changed" not in include:
            objection = "changed on the platform and kept"
            name += f" {cell.score} there and {score} here"
        if why := feedback_held_back(row, include) or objection:
            decision.no_feedback[row["student"]] = why
        if why := held_back(row, include):
            decision.notes[f"Left out, {why}"].append(name_of(row))
        elif objection:
            decision.notes[f"Left out, {objection}"].append(name)
        else:
            self._send(decision)
        decision.sent[user] = cell.sent_after(decision.scores.get(user))

    def _objection_to_score(self) -> str:
        """Return why the score may be out of date, or would be penalised twice. Return nothing if it is sound."""
        cell, rules = self._cell, self._rules
        if self._score == EXCUSED:
            return cell.objection
        if "flagged" not in rules.include and (news := _news(self._row, cell.person, self._scores)):
            return f"since the platform now has {news} ({rules.refresh})"
        if cell.objection:
            return cell.objection
        if cell.will_deduct and self._scores.policy and not rules.raw and float(self._score):
            return f"late, where {rules.platform.title}'s own late policy would deduct too ({_ONE_POLICY})"
        return ""

    def _send(self, decision: ExportDecision) -> None:
        """Add the score to those that are sent, with the notes that staff should see about it."""
        row, cell, score = self._row, self._cell, self._score
        decision.scores[cell.person["id"]] = score
        decision.given[row["student"]] = row["score"]
        if cell.score not in ("", score):
            decision.notes["Replaces another score"].append(f"{name_of(row)} {cell.score} -> {score}")
        remarks = ["Excused"] if score == EXCUSED else [*self._remarks(), *self._remarks_on_penalty()]
        for remark in dict.fromkeys(remarks):
            decision.notes[remark].append(name_of(row))

    def _remarks(self) -> Iterator[str]:
        """Yield what staff should know about a score that is sent."""
        row, rules = self._row, self._rules
        if row["score"] is None:
            yield f"Given 0, {row['status']}"
        if row["status"] == "awaiting_marks":
            yield "Exported as it stands, awaiting marks"
        for flag in flags_of(row):
            yield f"Exported, but flagged {flag.kind} ({RULES[flag.kind].cause})"
        if rules.maximum and float(self._score) > rules.maximum:
            yield "Above the column's points, so the platform may skip or cap it"
        if self._cell.will_deduct and row["score"]:
            remark = f"Will lose {rules.platform.title}'s own late penalty"
            is_forgiven = row["overridden"] or (self._scores.policy and not row["penalty"])
            yield f"{remark}, though there is none here" if is_forgiven else remark

    def _remarks_on_penalty(self) -> Iterator[str]:
        """Yield what staff should know where the platform's late policy and ours may both apply, or neither."""
        row, rules = self._row, self._rules
        if row["overridden"] or row["raw_score"] is None:
            return
        if row["slip_days"] and rules.may_deduct:
            yield "Spent slip days, which a late policy on the platform knows nothing of (turn it off)"
        if not row["penalty"]:
            return
        if rules.raw and (rules.may_deduct or self._cell.will_deduct):
            yield "Written without the late penalty"
        elif rules.raw:
            yield "Written without the late penalty, and the platform will take none"
        elif rules.may_deduct:
            title = rules.platform.title
            yield f"Has a late penalty, which a late policy in {title} would deduct again ({_ONE_POLICY})"


def _cell_objection(row: Row, cell: PlatformCell, platform: GradebookPlatform) -> str:
    """Return why a cell must keep what it holds, or nothing if it may be written."""
    if cell.is_excused_there or cell.score == NOT_ASSIGNED:
        return "excused or not assigned on the platform"
    if row["status"] == "excused":
        return "" if platform.takes_excusals else "excused, which must be set on the platform"
    if cell.person["locked"]:
        return "since the platform does not let the grade be changed"
    if row["score"] is None and cell.score not in ("", "0", EXCUSED):
        return "with a score on the platform and none here"
    return ""


def _news(row: Row, current: Person, scores: Scores) -> str:
    """Return what the platform knows of the work that the roster, when it was graded, did not."""
    if None in (row["raw_score"], row["score"]) or row["overridden"]:
        return ""
    stored = scores.roster.get(row["student"]) or new_person([row["student"]], "")
    if current["draft"] and not stored["draft"]:
        return "it as a draft"
    if stored["submitted"] and (current["submitted"] or "") > stored["submitted"]:
        return "a later upload"
    if scores.policy:
        return _news_of_due_time(row, current, stored, scores.policy)
    return ""


def _news_of_due_time(row: Row, current: Person, stored: Person, policy: LatePolicy) -> str:
    """Return what the platform now says of a student's due time that could change their penalty."""
    if current.get("set_lateness") != stored.get("set_lateness"):
        return "a lateness that a teacher has set"
    section_due = _earlier_section_due(current, policy)
    stored_section_due = _earlier_section_due(stored, policy)
    if section_due not in (None, stored_section_due) and _is_after(row["submitted"], section_due, policy):
        return "an earlier due time for their section"
    is_extended = _is_after(current["due"], row["extended_to"] or stored_section_due, policy)
    if row["days_late"] and (is_extended or current["unread_due"] not in ("", stored["unread_due"])):
        return "an extension"
    return ""


def _earlier_section_due(person: Person, policy: LatePolicy) -> str | None:
    """Return the due time of a person's section if it is earlier than the class's, or else None."""
    if person.get("has_section_due") and is_later(policy, None, person["due"]):
        return person["due"]
    return None


def _is_after(time: str | None, due: str | None, policy: LatePolicy) -> bool:
    return time is not None and is_later(policy, time, due)


def _note_uneven_groups(
    decision: ExportDecision, scores: Scores, sent: dict[str, str], platform: GradebookPlatform
) -> None:
    """Name those who share an upload, unless they all get one score or are all left out."""
    groups = defaultdict(list)
    for row in scores.rows:
        if scores.uploads.get(row["student"]) and row["status"] not in ("excused", "dropped"):
            groups[scores.uploads[row["student"]]].append(row)
    heading = f"Differs within a group, which {platform.title} evens out unless it grades individually"
    for group in groups.values():
        if len({sent.get(row["student"]) for row in group}) > 1:
            decision.notes[heading] += map(name_of, group)


def _check_zeros(scores: Scores, rules: ExportRules, decision: ExportDecision) -> None:
    """Refuse or warn if a student who is given 0 may be behind an upload that was not matched to them."""

    def flagged(kind: str) -> list[str]:
        """Return the names of the students whom a flag of this kind holds back."""
        return [name_of(row) for row in scores.rows if kind in holding_kinds(row)]

    title = rules.platform.title
    if rules.may_spread and (groups := flagged("unknown_group")):
        raise UsageError(
            one_line(
                f"{', '.join(groups)} handed in under what may be a group's name. Their teammates would get 0,"
                f" which {title} spreads over the group. Grade with {title}'s group-set CSV as --roster,"
                " or leave out --include missing. If it is no group, accept unknown_group with `grader accept`."
            )
        )
    if unmatched := [*flagged("unknown_group"), *flagged("not_on_roster"), *scores.unmatched_files]:
        decision.notes["May be the work of someone who was given 0"] = unmatched
