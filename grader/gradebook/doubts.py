"""Finds the flags on a grade, and leaves out those that staff have accepted.

A flag is a kind with facts, such as the problems that it may affect. An acceptance stores the kind, the facts
and the attempt, and never the words. It lapses when another attempt counts, or the kind gets a new fact.
"""

from collections.abc import Iterator
from typing import NamedTuple

from grader.core.result import Result
from grader.gradebook.flags import RULES, flags_of
from grader.gradebook.lateness import days_late, is_later, penalty_percent
from grader.gradebook.types import TOTAL, GradedProblem, Lateness, LatePolicy, Override, StudentState, decided

Facts = dict[str, list[str]]
"""By kind of flag, the facts that a person vouches for when they accept it."""


class Doubt(NamedTuple):
    """A flag, before acceptances are applied."""

    kind: str
    facts: list[str]
    text: str


def doubts_of_engine(result: Result) -> list[Doubt]:
    """Return the flags that the engine raised. Their facts are the problems that did not pass."""
    failed = [
        problem["name"]
        for problem in result["problems"]
        if problem["kind"] == "code"
        and (problem["outcome"] != "passed" or not all(case["passed"] for case in problem["cases"]))
    ]
    return [Doubt(kind, failed, text) for kind, text in flags_of(result)]


def doubts_of_upload(state: StudentState) -> list[Doubt]:
    """Return the flags that were raised when the download and the roster were read."""
    details, platform = state.details, state.details.get("platform", {})
    facts = {
        "newer_upload": [platform.get("last_upload") or ""],
        "unread_extension": [platform.get("unread_due", "")],
    }
    answered = {"unknown_time"}  # Format 2 stored some of these, which `doubts_of_lateness` now finds.
    if decided(state.decisions, "extension") is not None:
        answered.add("unread_extension")
    flags = [(details["flag_kinds"][text], text) for text in details["flags"]]
    return [Doubt(kind, facts.get(kind, []), text) for kind, text in flags if kind not in answered]


def doubts_of_problem(problem: GradedProblem, work_hash: str, state: StudentState) -> Iterator[Doubt]:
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
        yield Doubt("stale_mark", [f"{name} {work_hash} {problem['max_score']:g} {replaced or []}"], text)
    if override and override["stale"]:
        text = f"The answer to {name} changed after its score was overridden."
        yield Doubt("stale_override", [f"{name} {work_hash}"], text)


def doubts_of_lateness(policy: LatePolicy, lateness: Lateness, state: StudentState) -> Iterator[Doubt]:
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


def after_override(doubts: list[Doubt], override: Override, state: StudentState) -> list[Doubt]:
    """Return the flags that remain once staff have set the total."""
    if override["stale"]:
        text = "The submission changed after the total was overridden."
        return [*doubts, Doubt("stale_override", [f"{TOTAL} {state.digest}"], text)]
    return [doubt for doubt in doubts if not RULES[doubt.kind].only_score]


def unaccepted(doubts: list[Doubt], state: StudentState) -> tuple[list[Doubt], Facts]:
    """Return the flags that nobody has accepted, and the facts that an acceptance of each kind must store."""
    facts: Facts = {}
    for doubt in doubts:
        facts[doubt.kind] = sorted({*facts.get(doubt.kind, []), *doubt.facts})
    remaining = {kind: known for kind, known in facts.items() if not _is_accepted(kind, known, state)}
    return [doubt for doubt in doubts if doubt.kind in remaining], remaining


def _is_accepted(kind: str, facts: list[str], state: StudentState) -> bool:
    acceptance = state.decisions.get(("accept", kind))
    if acceptance is None or acceptance.work_hash != state.attempt:
        return False
    # An acceptance from a gradebook of format 2 stored no facts, and covers its whole attempt.
    return acceptance.value is True or set(facts) <= set(acceptance.value)
