"""Makes a grade from the engine's result and what staff decided. Nothing here reads or writes.

A flag is a kind with facts, such as the problems that it may affect. An acceptance stores the kind, the facts
and the attempt, and never the words. It lapses when another attempt counts, or the kind gets a new fact.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

from grader.core import hashing
from grader.core.result import ProblemResult, Result, status_of
from grader.core.terminal import who
from grader.core.view import fails
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.lateness import (
    Extension,
    days_late,
    end_of_extension,
    extension_of,
    is_later,
    judge_lateness,
    penalty_percent,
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
    GroupMark,
    Lateness,
    LatePolicy,
    Mark,
    Outcomes,
    Outline,
    Override,
    ProblemOutcome,
    Row,
    RubricItem,
    StudentState,
    decided,
)

Facts = dict[str, list[str]]
"""By kind of flag, the facts that a person vouches for when they accept it."""


class Doubt(NamedTuple):
    """A flag, before acceptances are applied."""

    kind: str
    facts: list[str]
    text: str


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


def finalise(result: Result, outline: Outline, state: StudentState) -> Grade:
    """Add marks, overrides, lateness and flags to a result."""
    details, policy = state.details, outline["policy"]
    problems = [_with_decisions(problem, state) for problem in result["problems"]]
    has_section_due = details.get("platform", {}).get("has_section_due", False)
    extension = extension_of(
        outline, state.decisions, details["due"], state.allowance.extra_hours, has_section_due
    )
    lateness = _lateness(policy, state, extension)
    found = _doubts_of_work(result, problems, state)
    if lateness and policy and _may_lose_points(result, problems, state.decisions):
        found += _doubts_of_lateness(policy, lateness, state)
        spend_slip_days(policy, lateness, state.allowance)

    total = _add_up(result, problems, lateness, state)
    flags, facts = _unanswered(found, total.override, state)
    notes = list(dict.fromkeys(result["notes"] + details["notes"]))
    if decided(state.decisions, "status") and not problems:
        notes = []  # One who is excused need not be told that nothing was handed in.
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
        "notes": notes,
        "problems": problems,
    }
    return cast(Grade, grade)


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
        overridden_problems=[
            problem["name"] for problem in grade["problems"] if "automatic_score" in problem
        ],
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


def outcomes_of(grade: Grade) -> Outcomes:
    """Return what class.html counts of a grade, beyond its row."""
    problems = {}
    for problem in grade["problems"]:
        if not _passes_every_case(problem) or problem["score"] != problem["max_score"] or problem["mistake"]:
            problems[problem["name"]] = ProblemOutcome(
                outcome=problem["outcome"],
                score=problem["score"],
                max_score=problem["max_score"],
                hint=problem["hint"] or "",
                message=problem.get("message") or "",
                digest=problem.get("digest") or "",
                cases={case["name"]: case["passed"] for case in problem["cases"]},
            )
    return Outcomes(problems=problems, changes=grade["changes"])


def _passes_every_case(problem: ProblemResult) -> bool:
    return problem["outcome"] == "passed" and all(case["passed"] for case in problem["cases"])


def _override(decision: Decision, work_hash: str) -> Override:
    """Describe an override. It is stale if the present work is not the work that it was given to."""
    return Override(
        score=decision.value,
        reason=decision.reason,
        by=decision.by,
        at=decision.at,
        revision=decision.revision,
        stale=decision.work_hash != work_hash,
    )


def _with_decisions(automatic: ProblemResult, state: StudentState) -> GradedProblem:
    """Apply voided cases, a mark or a group's mark, and an override to one problem, in that order."""
    if not (state.decisions or state.voided or state.group_marks):
        return cast(GradedProblem, automatic)
    problem = cast(GradedProblem, dict(automatic))
    if state.voided and problem["outcome"] != "not_attempted":
        _void(problem, state.voided)
    if decision := state.decisions.get(("mark", problem["name"])):
        problem["mark"] = _mark(decision, problem, state.rubric)
        if not problem["mark"]["pending"]:
            problem["score"] = problem["mark"]["score"]
            problem["outcome"] = "marked"
    if problem["name"] in state.group_marks and fails(problem):
        _give_group_mark(problem, state.group_marks[problem["name"]])
    if decision := state.decisions.get(("override", problem["name"])):
        problem["override"] = _override(decision, work_hash_of(problem))
        problem.setdefault("automatic_score", problem["score"])
        problem["score"] = min(decision.value, problem["max_score"])
        if problem["kind"] == "written":
            problem["outcome"] = "marked"
    return problem


def _give_group_mark(problem: GradedProblem, mark: GroupMark) -> None:
    """Add a group's comment, and its score if that is higher. A void or a regrade may have given more."""
    problem["group_mark"] = mark
    score = min(mark["score"] or 0, problem["max_score"])
    if score > problem["score"]:
        problem["automatic_score"], problem["score"] = problem["score"], score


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
    if failed := next((case for case in problem["cases"] if not case["passed"]), None):
        problem.update({"message": failed["message"], "place": failed["place"]})
    else:
        problem.update({"outcome": "passed", "mistake": None, "hint": None, "digest": None})
        problem.update({"message": None, "place": None})


def name_of(grade: Grade | Row) -> str:
    """Return a student's id with their name, as messages give them."""
    return who(grade["student"], grade["name"])


def _score_so_far(problem: GradedProblem) -> float | None:
    """Return a problem's score, or None for an answer that is not marked yet."""
    return None if problem["outcome"] == "unmarked" else problem["score"]


def work_hash_of(problem: ProblemResult) -> str:
    """Return a digest of the student's work on one problem."""
    if problem["kind"] == "code":
        return problem.get("code_digest") or ""
    answer = problem.get("answer")
    if not answer:
        return ""
    work = [answer["text"].split(), sorted(answer["pictures"].values())]
    if pages := answer.get("pages"):
        work.append(sorted({f"{page['checksum']} {page['number']} {page.get('fault')}" for page in pages}))
    return hashing.sha256(json.dumps(work), 32)


def _doubts_of_work(result: Result, problems: list[GradedProblem], state: StudentState) -> list[Doubt]:
    """Return the flags of the engine, of the upload, and of marks and overrides that were given to other work."""
    found = []
    for kind, text in flags_of(result):
        # An acceptance of the engine's flags covers these problems, and no others that fail later.
        code = [problem for problem in result["problems"] if problem["kind"] == "code"]
        found.append(Doubt(kind, [one["name"] for one in code if not _passes_every_case(one)], text))
    found += _doubts_of_upload(state)
    for problem in problems:
        if "mark" in problem or "override" in problem:
            found += _doubts_of_problem(problem, state)
        elif "automatic_score" in problem and problem["group_mark"]["stale"]:
            name = problem["name"]
            text = f"{name} has the score of its group, but a regrade has changed its cases or its outputs."
            found.append(
                Doubt("stale_group", [f"{name} {problem.get('digest')} {problem['max_score']:g}"], text)
            )
    return found


def _doubts_of_upload(state: StudentState) -> list[Doubt]:
    """Return the flags that were raised when the download and the roster were read."""
    platform = state.details.get("platform", {})
    facts = {
        "newer_upload": [platform.get("last_upload") or ""],
        "unread_extension": [platform.get("unread_due", "")],
    }
    found = [Doubt(kind, facts.get(kind, []), text) for kind, text in state.details["flags"]]
    if decided(state.decisions, "extension") is not None:
        return [doubt for doubt in found if doubt.kind != "unread_extension"]
    return found


def _doubts_of_problem(problem: GradedProblem, state: StudentState) -> Iterator[Doubt]:
    """Yield a flag for a mark or an override that was given to something other than the present work."""
    name, mark, override = problem["name"], problem.get("mark"), problem.get("override")
    if mark and mark["stale"] and not mark["pending"]:
        replaced = state.decisions["mark", name].value.get("replaced")
        if mark["out_of"] != problem["max_score"]:
            text = f"{name} was marked out of {mark['out_of']:g}, and its points have changed."
        elif replaced:
            text = f"The mark for {name} has a rubric item that written.yaml has replaced."
        else:
            text = f"The answer to {name} changed after it was marked."
        fact = f"{name} {work_hash_of(problem)} {problem['max_score']:g} {replaced or []}"
        yield Doubt("stale_mark", [fact], text)
    if override and override["stale"]:
        text = f"The answer to {name} changed after its score was overridden."
        yield Doubt("stale_override", [f"{name} {work_hash_of(problem)}"], text)


def _doubts_of_lateness(policy: LatePolicy, lateness: Lateness, state: StudentState) -> Iterator[Doubt]:
    """Yield a flag if the late penalty, or its absence, rests on a guess."""
    if not policy["percent_per_day"]:
        return
    if lateness["submitted"]:
        yield from _doubts_of_due_time(policy, lateness["submitted"], lateness, state)
        return
    if state.details["late"] is False:  # The platform has said that it was on time.
        return
    if lateness["days"]:
        text = "The platform marked this late and gives no time, so it is charged 1 day."
    elif state.details["late"]:
        text = "The platform marked this late and gives no time, so it is taken to be within the extension."
    else:
        text = "No hand-in time is known, so it is taken to be on time."
    yield Doubt("unknown_time", [f"{lateness['days']} days"], text)


def _doubts_of_due_time(
    policy: LatePolicy, submitted: str, lateness: Lateness, state: StudentState
) -> Iterator[Doubt]:
    """Yield a flag if the platform's date for the whole class is earlier than ours, and would cost more."""
    due, platform = state.details["due"], state.details.get("platform")
    if not due or not platform or platform.get("has_section_due") or platform.get("set_lateness"):
        return
    if lateness["extended"] or not is_later(policy, None, due):
        return
    if penalty_percent(policy, days_late(policy, submitted, due)) > penalty_percent(policy, lateness["days"]):
        text = "It is later by the platform's due time than by the one in assignment.yaml, which was used."
        yield Doubt("earlier_due", [due], text)


def _unanswered(
    doubts: list[Doubt], override: Override | None, state: StudentState
) -> tuple[list[Doubt], Facts]:
    """Return the flags that staff have not answered, and the facts that an acceptance of each kind must store.

    A status answers them all, and an `override` of the total answers those that doubt only the score.
    """
    if decided(state.decisions, "status"):
        return [], {}
    if override and override["stale"]:
        text = "The submission changed after the total was overridden."
        doubts = [*doubts, Doubt("stale_override", [f"{TOTAL} {state.digest}"], text)]
    elif override:
        doubts = [doubt for doubt in doubts if not RULES[doubt.kind].only_score]
    facts: Facts = {}
    for doubt in doubts:
        facts[doubt.kind] = sorted({*facts.get(doubt.kind, []), *doubt.facts})
    unaccepted = {kind: known for kind, known in facts.items() if not _is_accepted(kind, known, state)}
    return [doubt for doubt in doubts if doubt.kind in unaccepted], unaccepted


def _is_accepted(kind: str, facts: list[str], state: StudentState) -> bool:
    """Say whether staff have accepted a kind of flag on the attempt that counts, knowing all these facts."""
    acceptance = state.decisions.get(("accept", kind))
    if acceptance is None or acceptance.work_hash != state.attempt:
        return False
    # An acceptance from a gradebook of format 2 stored no facts, and covers its whole attempt.
    return acceptance.value is True or set(facts) <= set(acceptance.value)
