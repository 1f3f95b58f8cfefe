"""Makes a grade from the engine's result and what staff decided. Nothing here reads or writes."""

import json
from dataclasses import dataclass
from typing import cast

from grader.core import hashing
from grader.core.result import ProblemResult, Result, status_of
from grader.gradebook import doubts
from grader.gradebook.doubts import Doubt
from grader.gradebook.lateness import (
    Extension,
    end_of_extension,
    extension_of,
    judge_lateness,
    set_by_teacher,
    spend_slip_days,
)
from grader.gradebook.types import (
    TOTAL,
    Decision,
    Decisions,
    Grade,
    GradedProblem,
    GradeStatus,
    Lateness,
    LatePolicy,
    Mark,
    Outline,
    Override,
    Row,
    RubricItem,
    StudentState,
    decided,
)


@dataclass
class _Total:
    """The parts of a score, which is raw_score - penalty + kept + adjustment."""

    status: GradeStatus
    score: float | None = None
    raw_score: float | None = None
    penalty: float = 0.0
    kept: float = 0.0
    adjustment: float = 0.0
    override: Override | None = None


def work_hash_of(problem: ProblemResult) -> str:
    """Return a digest of the student's work on one problem."""
    if problem["kind"] == "code":
        return problem.get("code_digest") or ""
    answer = problem.get("answer")
    if not answer:
        return ""
    work = [answer["text"].split(), sorted(answer["pictures"].values())]
    return hashing.sha256(json.dumps(work), 32)


def finalise(result: Result, outline: Outline, state: StudentState) -> Grade:
    """Add marks, overrides, lateness and flags to a result."""
    details, policy = state.details, outline["policy"]
    problems = [_with_decisions(problem, state) for problem in result["problems"]]
    has_section_due = details.get("platform", {}).get("has_section_due", False)
    extension = extension_of(
        outline, state.decisions, details["due"], state.allowance.extra_hours, has_section_due
    )
    found = _doubts_of_work(result, problems, state)
    lateness = _lateness(policy, state, extension)
    if lateness and policy and _may_lose_points(result, problems, state.decisions):
        found += doubts.doubts_of_lateness(policy, lateness, state)
        spend_slip_days(policy, lateness, state.allowance)

    total = _add_up(result, problems, lateness, state)
    flags, facts = doubts.unaccepted(_unanswered(found, total, state), state)
    grade = {
        **result,
        **vars(total),
        "student": state.student,
        "name": details["name"],
        "ids": [key for key in details["keys"] if key != state.student],
        "stem": state.stem,
        "group": details["group"],
        "title": outline["title"],
        "lateness": lateness,
        "extended_to": end_of_extension(extension, outline, state.decisions),
        "changes": state.changes,
        "flags": list(dict.fromkeys(flag.text for flag in flags)),
        "flag_kinds": {flag.text: flag.kind for flag in flags},
        "flag_facts": facts,
        "notes": _notes(result, state),
        "problems": problems,
    }
    return cast(Grade, grade)


def _doubts_of_work(result: Result, problems: list[GradedProblem], state: StudentState) -> list[Doubt]:
    found = doubts.doubts_of_engine(result) + doubts.doubts_of_upload(state)
    for problem in problems:
        if "mark" in problem or "override" in problem:
            found += doubts.doubts_of_problem(problem, work_hash_of(problem), state)
    return found


def _unanswered(found: list[Doubt], total: _Total, state: StudentState) -> list[Doubt]:
    """Leave out the flags that no longer matter, since staff have set the status or the total."""
    if decided(state.decisions, "status"):
        return []
    if total.override:
        return doubts.after_override(found, total.override, state)
    return found


def _notes(result: Result, state: StudentState) -> list[str]:
    if decided(state.decisions, "status") and not result["problems"]:
        return []  # One who is excused need not be told that nothing was handed in.
    return list(dict.fromkeys(result["notes"] + state.details["notes"]))


def _add_up(
    result: Result, problems: list[GradedProblem], lateness: Lateness | None, state: StudentState
) -> _Total:
    """Add up the problems' scores, then apply lateness, kept points, and a status or an override that staff set."""
    total = _Total(result["status"])
    if result["score"] is not None:
        raw_score = round(sum(problem["score"] for problem in problems), 2)
        penalty = round(raw_score * lateness["percent"] / 100, 2) if lateness else 0.0
        kept = max(0.0, round(min(state.kept, result["max_score"] - raw_score + penalty), 2))
        total = _Total(status_of(problems), round(raw_score - penalty + kept, 2), raw_score, penalty, kept)
    if set_aside := decided(state.decisions, "status"):
        total.status = set_aside
        total.score = None
    elif decision := state.decisions.get(("override", TOTAL)):
        total.override = _override(decision, state.digest)
        total.adjustment = round(round(decision.value, 2) - (total.score or 0), 2)
        total.status = "graded"
        total.score = decision.value
    return total


def _may_lose_points(result: Result, problems: list[GradedProblem], decisions: Decisions) -> bool:
    """Say whether a late penalty would take any points. An unfinished grade may still get some to lose."""
    if decided(decisions, "status") or ("override", TOTAL) in decisions:
        return False
    if result["status"] == "withheld":
        return True
    return any(problem["score"] or problem["outcome"] == "unmarked" for problem in problems)


def _lateness(policy: LatePolicy | None, state: StudentState, extension: Extension) -> Lateness | None:
    """Judge the attempt that counts. A time given here comes before a teacher's on the platform, and the clock's."""
    if not state.attempt:
        return None
    details = state.details
    lateness = judge_lateness(policy, state.given_time or details["submitted"], details["late"], extension)
    declared = details.get("platform", {}).get("set_lateness")
    if policy and declared and declared["submitted"] == details["submitted"] and not state.given_time:
        set_by_teacher(policy, lateness, declared["seconds"], details["due"])
    return lateness


def row_of(grade: Grade) -> Row:
    """Return a grade in brief."""
    row = Row(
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
        overridden_problems=[problem["name"] for problem in grade["problems"] if "override" in problem],
        extended_to=grade["extended_to"],
        late=None,
        days_late=0,
        submitted=None,
        scores={problem["name"]: _score_so_far(problem) for problem in grade["problems"]},
        flags=grade["flags"],
        flag_kinds=grade["flag_kinds"],
        cause="",
        slip_days=0,
        mistakes={problem["name"]: problem["mistake"] for problem in grade["problems"] if problem["mistake"]},
    )
    if lateness := grade["lateness"]:
        row["late"] = lateness["late"]
        row["days_late"] = lateness["days"]
        row["submitted"] = lateness["submitted"]
        row["slip_days"] = lateness["slip_days"]
    if grade["score"] is None:
        row["cause"] = grade.get("fault") or " ".join(grade["notes"])
    return row


def _override(decision: Decision, work_hash: str) -> Override:
    return Override(
        score=decision.value,
        reason=decision.reason,
        by=decision.by,
        at=decision.at,
        revision=decision.revision,
        stale=decision.work_hash != work_hash,
    )


def _with_decisions(automatic: ProblemResult, state: StudentState) -> GradedProblem:
    """Apply voided cases, a mark and an override to one problem, in that order."""
    if not state.decisions and not state.voided:
        return cast(GradedProblem, automatic)
    problem = cast(GradedProblem, dict(automatic))
    if state.voided and problem["outcome"] != "not_attempted":
        _void(problem, state.voided)
    if decision := state.decisions.get(("mark", problem["name"])):
        problem["mark"] = _mark(decision, problem, state.rubric)
        if not problem["mark"]["pending"]:
            problem["score"] = problem["mark"]["score"]
            problem["outcome"] = "marked"
    if decision := state.decisions.get(("override", problem["name"])):
        problem["override"] = _override(decision, work_hash_of(problem))
        problem["automatic_score"] = problem["score"]
        problem["score"] = min(decision.value, problem["max_score"])
        if problem["kind"] == "written":
            problem["outcome"] = "marked"
    return problem


def _mark(decision: Decision, problem: ProblemResult, rubric: dict[int, RubricItem]) -> Mark:
    """Work out a written answer's mark from the marker's decision and the rubric as it is now."""
    items = [rubric[item] for item in decision.value["items"] if item in rubric]
    points = decision.value["points"]
    out_of = decision.value.get("out_of", problem["max_score"])
    total = (points or 0) + sum(item["points"] for item in items)
    question_changed = out_of != problem["max_score"] or bool(decision.value.get("replaced"))
    return Mark(
        score=round(max(0, min(total, problem["max_score"])), 2),
        items=items,
        points=points or 0,
        comment=decision.value["comment"],
        marker=decision.by,
        at=decision.at,
        revision=decision.revision,
        stale=question_changed or decision.work_hash != work_hash_of(problem),
        out_of=out_of,
        pending=points is None and not items,
    )


def _void(problem: GradedProblem, voided: set[str]) -> None:
    """Count each voided case as passed. Sharing its points among the others would lower some scores."""
    names = [case["name"] for case in problem["cases"] if f"{problem['name']}.{case['name']}" in voided]
    if not names:
        return
    problem["voided"] = names
    problem["cases"] = [case.copy() for case in problem["cases"]]
    for case in problem["cases"]:
        if case["name"] in names:
            regained = problem["score"] + case["max_score"] - case["score"]
            problem["score"] = min(round(regained, 6), problem["max_score"])
            case.update({"passed": True, "score": case["max_score"], "step": None, "message": None})
            case.update({"place": None, "evidence": None})
    _describe_first_failure(problem)


def _describe_first_failure(problem: GradedProblem) -> None:
    for case in problem["cases"]:
        if not case["passed"]:
            problem.update({"message": case["message"], "place": case["place"]})
            return
    problem.update({"outcome": "passed", "mistake": None, "hint": None, "digest": None})
    problem.update({"message": None, "place": None})


def _score_so_far(problem: GradedProblem) -> float | None:
    """Return a problem's score, or None for an answer that is not marked yet."""
    return None if problem["outcome"] == "unmarked" else problem["score"]
