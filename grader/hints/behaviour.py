"""Gives hints about what the code does apart from its values: returning None, changing or ignoring an argument."""

from grader.hints.evidence import Call, Evidence
from grader.hints.hint import Hint

TOO_SLOW = Hint(
    "too_slow", "Look for a loop that never ends, or for work inside a loop that could be done once."
)
RETURNS_EARLY = Hint(
    "return_in_loop", "A `return` is inside a loop, so the loop ends early. Check its indentation."
)
_MODIFIES = Hint(
    "modifies_argument",
    "It changes an argument in place, so the caller's data changes too. Work on a new array or list.",
)


def returns_none(evidence: Evidence) -> Hint | None:
    """Say so if every failure is a result of None, or an exception that follows from one."""
    empty = [call for call in evidence.failures if call.verdict.failure_kind == "present"]
    caused_by_none = sum("NoneType" in text for text in evidence.exceptions)
    if not empty or len(empty) + caused_by_none < len(evidence.failures):
        return None
    if not all(map(_whole_result_is_none, empty)):
        return None
    return _why_none(evidence, always=len(empty) == len(evidence.calls))


def _whole_result_is_none(call: Call) -> bool:
    is_attribute = any(part.startswith("self.") for part in call.question.parts)
    return not is_attribute and call.judge.answer(call.reply.value, call.question) is None


def _why_none(evidence: Evidence, always: bool) -> Hint:
    """Return the hint for an answer that gives None, for every input or only for some."""
    if evidence.is_variable:
        advice = (
            "Does it hold the result of a call that returns nothing, such as print or one with inplace=True?"
        )
        return Hint("returns_none", f"Its value is None. {advice}")
    if not always:
        return Hint("returns_none", "For some inputs it returns None. Does every path end in a `return`?")
    if evidence.code.returns_a_value:
        return Hint(
            "returns_none", "It returns None. Is its `return` reached, and is the returned value ever set?"
        )
    if all(call.reply.printed for call in evidence.failures):
        return Hint(
            "prints_result", "It prints something and returns None. Give the answer back with `return`."
        )
    return Hint("returns_none", "It returns None. Give the answer back with `return`.")


def only_modifies_argument(evidence: Evidence) -> Hint | None:
    """Say so if a changed argument is the only fault."""
    return _MODIFIES if evidence.failure_kinds == {"modified"} else None


def also_modifies_argument(evidence: Evidence) -> Hint | None:
    """Say so if a call that failed also changed an argument."""
    return _MODIFIES if any(call.reply.modified for call in evidence.failures) else None


def judges_own_hint(evidence: Evidence) -> Hint | None:
    """Pass on the hint that a judge gave with the first failure.

    If that failure is a property's, a later property may give the hint. A hidden one can use the reference for it.
    """
    if evidence.first_failure_raised:
        return None
    sources = evidence.failures[:1]
    if sources[0].is_property:
        sources = [call for call in evidence.failures if call.is_property]
    for call in sources:
        if call.verdict.hint:
            name, text = call.verdict.hint
            return Hint(name, text)
    return None


def returns_inside_loop(evidence: Evidence) -> Hint | None:
    """Point out a loop that always returns on its first pass."""
    line = evidence.code.return_on_first_pass()
    return RETURNS_EARLY._replace(place=evidence.code.place(line)) if line else None


def unused_argument(evidence: Evidence) -> Hint | None:
    """Name an argument that the code never reads, unless the code was cut short by an exception or an exit."""
    if evidence.first_failure_raised:
        return None
    for position in evidence.code.unread_parameters():
        if position < len(evidence.parameters) and evidence.parameters[position] not in ("self", "cls"):
            name = evidence.parameters[position]
            return Hint(
                "unused_argument", f"It never uses its argument {name}. Should the answer depend on it?"
            )
    return None
