"""From the engine's result and what staff decided, to the grade. Nothing here reads or writes."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from grader.core import hashing
from grader.core.result import ProblemResult, Result, status_of
from grader.gradebook.flags import Flag
from grader.gradebook.lateness import due_time, judge_lateness, spend_slip_days
from grader.gradebook.types import (
    Allowance,
    Change,
    Grade,
    GradedProblem,
    Lateness,
    Mark,
    Outline,
    Override,
    Row,
    RubricItem,
    StudentDetails,
)

TOTAL = ""
"""The subject of a decision on a student's whole grade."""


class Decision(NamedTuple):
    value: Any
    work_hash: str
    reason: str
    by: str
    at: str
    revision: int


class StudentState(NamedTuple):
    """All that the gradebook knows of a student, apart from the result."""

    student: str
    stem: str
    details: StudentDetails
    attempt: str  # the id of the one that counts; empty if there is none
    digest: str  # of its files
    kept: float
    changes: list[Change]
    decisions: dict[tuple[str, str], Decision]
    voided: set[str]
    rubric: dict[int, RubricItem]
    allowance: Allowance


def work_hash_of(problem: ProblemResult) -> str:
    """A digest of the student's work on one problem."""
    if problem["kind"] == "code":
        return problem.get("code_digest") or ""
    answer = problem.get("answer")
    if not answer:
        return ""
    work = [answer["text"].split(), sorted(answer["pictures"].values())]
    return hashing.sha256(json.dumps(work), 32)


def work_hash_of_flags(kind: str, flags: list[Flag], attempt: str) -> str:
    """A digest of what staff accept, when they accept a student's flags of one kind."""
    said = sorted({flag.text for flag in flags if flag.kind == kind})
    return hashing.sha256(json.dumps([attempt, said]), 32)


def finalise(result: Result, outline: Outline, state: StudentState) -> Grade:
    details, decisions = state.details, state.decisions
    kinds = {**result.get("flag_kinds", {}), **details["flag_kinds"]}
    flags = [Flag(kinds[text], text) for text in (*result.get("flags", []), *details["flags"])]
    problems = [_decide(problem, state, flags) for problem in result["problems"]]
    extension = extension_of(outline, decisions, details["due"], state.allowance.extra_hours)
    lateness = _lateness(outline, state, extension, flags) if state.attempt else None
    if lateness and outline["policy"] and _may_lose(result, problems, decisions):
        spend_slip_days(outline["policy"], lateness, state.allowance)
    status: str = result["status"]
    raw_score, score, penalty, kept, adjustment = None, None, 0.0, 0.0, 0.0
    if result["score"] is not None:
        status = status_of(problems)
        raw_score = round(sum(problem["score"] for problem in problems), 2)
        penalty = round(raw_score * lateness["percent"] / 100, 2) if lateness else 0.0
        kept = max(0.0, round(min(state.kept, result["max_score"] - raw_score + penalty), 2))
        score = round(raw_score - penalty + kept, 2)
    override, notes = None, list(dict.fromkeys(result["notes"] + details["notes"]))
    if aside := _value(decisions, "status"):
        status, score, flags, notes = aside, None, [], notes if problems else []
    elif decision := decisions.get(("override", TOTAL)):
        override = _override(decision, state.digest)
        adjustment = round(round(override["score"], 2) - (score or 0), 2)
        status, score = "graded", override["score"]
        if override["stale"]:
            flags.append(Flag("stale_override", "The submission changed after the total was overridden."))
    flags = [flag for flag in flags if not _is_accepted(flag, flags, state)]
    summary: dict[str, Any] = {
        "student": state.student,
        "name": details["name"],
        "ids": [key for key in details["keys"] if key != state.student],
        "stem": state.stem,
        "group": details["group"],
        "title": outline["title"],
        "status": status,
        "score": score,
        "raw_score": raw_score,
        "penalty": penalty,
        "kept": kept,
        "adjustment": adjustment,
        "lateness": lateness,
        "extended_to": end_of_extension(extension, outline, decisions),
        "override": override,
        "changes": state.changes,
        "flags": list(dict.fromkeys(flag.text for flag in flags)),
        "flag_kinds": {flag.text: flag.kind for flag in flags},
        "notes": notes,
        "problems": problems,
    }
    return cast(Grade, {**result, **summary})


def _may_lose(
    result: Result, problems: list[GradedProblem], decisions: Mapping[tuple[str, str], Decision]
) -> bool:
    """Whether a penalty would take points. An unfinished grade may yet have some, so it keeps its slip days."""
    if _value(decisions, "status") or ("override", TOTAL) in decisions:
        return False
    return result["status"] == "withheld" or any(p["score"] or p["outcome"] == "unmarked" for p in problems)


def extension_of(
    outline: Outline,
    decisions: Mapping[tuple[str, str], Decision],
    platform_due: str | None,
    extra_hours: float = 0,
) -> str | float | None:
    """The longer of staff's extension and the platform's.

    An accommodation adds to a length of time. A new due time may allow for it already, so the later counts.
    """
    granted, policy = _value(decisions, "extension"), outline["policy"]
    if policy and extra_hours and not isinstance(granted, str):
        granted = (granted or 0) + extra_hours
    elif policy and extra_hours and due_time(policy, extra_hours) > due_time(policy, granted):
        granted = extra_hours
    if platform_due and (not policy or due_time(policy, platform_due) > due_time(policy, granted)):
        return platform_due if policy or granted is None else granted
    return granted


def end_of_extension(
    extension: str | float | None, outline: Outline, decisions: Mapping[tuple[str, str], Decision]
) -> str | None:
    if extension is not None and outline["policy"]:
        return due_time(outline["policy"], extension).isoformat()
    if isinstance(extension, int | float):  # With no due time to count from, it runs from when it was given.
        return (
            datetime.fromisoformat(decisions["extension", TOTAL].at) + timedelta(hours=extension)
        ).isoformat()
    return extension


def _lateness(
    outline: Outline, state: StudentState, extension: str | float | None, flags: list[Flag]
) -> Lateness:
    given, submitted = state.decisions.get(("submitted", TOTAL)), state.details["submitted"]
    if given and given.work_hash == state.attempt:
        submitted = given.value
    # Where staff have spoken, the roster's gaps no longer matter.
    answered = {"unknown_time": submitted, "unread_extension": _value(state.decisions, "extension")}
    flags[:] = [flag for flag in flags if answered.get(flag.kind) is None]
    lateness = judge_lateness(outline["policy"], submitted, state.details["late"], extension, flags)
    if given and outline["policy"] and not submitted and state.details["late"] is None:
        flags.append(Flag("unknown_time", "Staff gave the time of another attempt, and this one has none."))
    return lateness


def _is_accepted(flag: Flag, flags: list[Flag], state: StudentState) -> bool:
    accepted = state.decisions.get(("accept", flag.kind))
    return accepted is not None and accepted.work_hash == work_hash_of_flags(flag.kind, flags, state.attempt)


def row_of(grade: Grade) -> Row:
    lateness = grade["lateness"]
    return Row(
        student=grade["student"],
        name=grade["name"],
        stem=grade["stem"],
        ids=grade["ids"],
        status=grade["status"],
        score=grade["score"],
        raw_score=grade["raw_score"],
        penalty=grade["penalty"],
        kept=grade["kept"],
        adjustment=grade["adjustment"],
        overridden=grade["override"] is not None,
        extended_to=grade["extended_to"],
        late=lateness["late"] if lateness else None,
        days_late=lateness["days"] if lateness else 0,
        submitted=lateness["submitted"] if lateness else None,
        scores={p["name"]: None if p["outcome"] == "unmarked" else p["score"] for p in grade["problems"]},
        flags=grade["flags"],
        flag_kinds=grade["flag_kinds"],
        cause="" if grade["score"] is not None else grade.get("fault") or " ".join(grade["notes"]),
        slip_days=lateness["slip_days"] if lateness else 0,
        mistakes={p["name"]: p["mistake"] for p in grade["problems"] if p["mistake"]},
    )


def _value(decisions: Mapping[tuple[str, str], Decision], kind: str) -> Any:
    decision = decisions.get((kind, TOTAL))
    return decision and decision.value


def _override(decision: Decision, work_hash: str) -> Override:
    return Override(
        score=decision.value,
        reason=decision.reason,
        by=decision.by,
        at=decision.at,
        revision=decision.revision,
        stale=decision.work_hash != work_hash,
    )


def _decide(automatic: ProblemResult, state: StudentState, flags: list[Flag]) -> GradedProblem:
    if not state.decisions and not state.voided:
        return cast(GradedProblem, automatic)
    problem, name = cast(GradedProblem, dict(automatic)), automatic["name"]
    if state.voided and problem["outcome"] != "not_attempted":
        _void(problem, state.voided)
    if decision := state.decisions.get(("mark", name)):
        mark = problem["mark"] = _mark(decision, problem, state.rubric)
        if not mark["pending"]:
            problem["score"], problem["outcome"] = mark["score"], "marked"
            if mark["out_of"] != problem["max_score"]:
                text = f"{name} was marked out of {mark['out_of']:g}, and its points have changed."
                flags.append(Flag("stale_mark", text))
            elif mark["stale"]:
                flags.append(Flag("stale_mark", f"The answer to {name} changed after it was marked."))
    if decision := state.decisions.get(("override", name)):
        override = problem["override"] = _override(decision, work_hash_of(problem))
        problem["automatic_score"] = problem["score"]
        problem["score"] = min(override["score"], problem["max_score"])
        if problem["kind"] == "written":
            problem["outcome"] = "marked"
        if override["stale"]:
            flags.append(
                Flag("stale_override", f"The answer to {name} changed after its score was overridden.")
            )
    return problem


def _mark(decision: Decision, problem: ProblemResult, rubric: dict[int, RubricItem]) -> Mark:
    items = [rubric[item] for item in decision.value["items"] if item in rubric]
    points, out_of = decision.value["points"], decision.value.get("out_of", problem["max_score"])
    total = (points or 0) + sum(item["points"] for item in items)
    return Mark(
        score=round(max(0, min(total, problem["max_score"])), 2),
        items=items,
        points=points or 0,
        comment=decision.value["comment"],
        marker=decision.by,
        at=decision.at,
        revision=decision.revision,
        stale=decision.work_hash != work_hash_of(problem) or out_of != problem["max_score"],
        out_of=out_of,
        pending=points is None and not items,
    )


def _void(problem: GradedProblem, voided: set[str]) -> None:
    """Count each voided case as passed. Sharing its points among the others would lower some scores."""
    names = [case["name"] for case in problem["cases"] if f"{problem['name']}.{case['name']}" in voided]
    if not names:
        return
    cases = problem["cases"] = [case.copy() for case in problem["cases"]]
    for case in cases:
        if case["name"] in names:
            regained = problem["score"] + case["max_score"] - case["score"]
            problem["score"] = min(round(regained, 6), problem["max_score"])
            case.update({"passed": True, "score": case["max_score"], "step": None, "message": None})
            case.update({"place": None, "evidence": None})
    problem["voided"] = names
    failed = [case for case in cases if not case["passed"]]
    if not failed:
        problem.update({"outcome": "passed", "mistake": None, "hint": None, "digest": None})
    problem["message"] = failed[0]["message"] if failed else None
    problem["place"] = failed[0]["place"] if failed else None
