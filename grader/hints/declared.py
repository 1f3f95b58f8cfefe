"""Finds the author's declared mistake that fails in the same way as the student's code.

Each input casts a vote on each mistake. A mistake is named if its votes rule out chance, and no other mistake's
votes are as good.
"""

import math
import re
from collections import defaultdict
from enum import IntEnum, auto
from typing import Any

import numpy as np

from grader.core.values import Adapter, adapted_in
from grader.core.values.tensors import Tensor
from grader.hints import patterns
from grader.hints.evidence import Call, Evidence, Hint, Signature
from grader.judge.close import Close
from grader.judge.preview import preview
from grader.judge.printed import Output

_SIMPLE_DENOMINATORS = range(2, 9)
_MANY = 3  # inputs
# Longer values are seldom equal by chance. 13 is the length of "a large value", which stands for any such value.
_LONGEST_BY_CHANCE: dict[type, int] = {str: 13, set: 1, dict: 0}


class Vote(IntEnum):  # these are counted often, and a plain Enum is slow to hash
    """What one input says about whether the student has a mistake."""

    STRONG = auto()  # both fail alike, with an answer that chance would not give
    WEAK = auto()  # both fail alike, but with a round number, a NaN or a common exception
    BOTH_RIGHT = auto()
    UNSURE = auto()  # random numbers make it impossible to tell
    EDGE = auto()  # they differ, on an input where one of them raises or is not finite
    BOTH_BREAK = auto()  # both raise or are not finite, but in different ways
    AGAINST = auto()


Votes = defaultdict[Vote, int]


def declared_mistake(evidence: Evidence) -> Hint | None:
    """Give the hint of the one declared mistake that fits."""
    ranks = {name: _rank(votes) for name, votes in _fitting_mistakes(evidence).items()}
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) != 1:  # none fits, or these inputs cannot tell two mistakes apart
        return None
    return Hint(best[0], evidence.declared[best[0]])


def _fitting_mistakes(evidence: Evidence) -> dict[str, Votes]:
    """Return the votes of each declared mistake that matches the student's failures too well for chance."""
    failed_first = sorted(evidence.calls, key=lambda call: not call.failed)
    tallies = {name: _count_votes(name, failed_first, len(evidence.failures)) for name in evidence.declared}
    candidates = {name: votes for name, votes in tallies.items() if votes is not None}
    fitting = {name: votes for name, votes in candidates.items() if _rules_out_chance(votes, evidence)}
    if candidates and not fitting and patterns.results_follow_a_formula(evidence):
        # The wrong answers are no accident, and the author's words for them are better than the general ones.
        fitting = {name: votes for name, votes in candidates.items() if _agrees_wherever_both_fail(votes)}
    return fitting


def _count_votes(mistake: str, calls: list[Call], failures: int) -> Votes | None:
    """Return the votes on a mistake, or None as soon as too many are against it."""
    votes: Votes = defaultdict(int)
    agreeing = []
    for call in calls:
        vote = _vote(call, call.mistakes.get(mistake))
        votes[vote] += 1
        if vote in (Vote.STRONG, Vote.WEAK):
            agreeing.append(call)
        against = votes[Vote.AGAINST]
        if against > failures // 3 or (against > 1 and not votes[Vote.STRONG]):
            return None
    # Different handling of edge cases is excused only if the mistake shows on ordinary inputs too.
    if votes[Vote.EDGE] and all(map(_expects_infinity, agreeing)):
        return None
    return votes


def _expects_infinity(call: Call) -> bool:
    expected = call.trial.expected
    return type(expected) is float and math.isinf(expected)


def _rank(votes: Votes) -> tuple[int, ...]:
    """Return a key by which the mistake that fits best sorts last."""
    edges = votes[Vote.EDGE] + votes[Vote.BOTH_BREAK]
    return -votes[Vote.AGAINST], votes[Vote.STRONG], -edges, -votes[Vote.EDGE], votes[Vote.WEAK]


def _agrees_wherever_both_fail(votes: Votes) -> bool:
    return votes[Vote.WEAK] > votes[Vote.EDGE] + votes[Vote.BOTH_BREAK] and not votes[Vote.AGAINST]


def _rules_out_chance(votes: Votes, evidence: Evidence) -> bool:
    """Return whether a mistake has enough votes for it, beside those against it and at edge cases, to be named."""
    strong, weak = votes[Vote.STRONG], votes[Vote.WEAK]
    if votes[Vote.AGAINST]:  # the same unround numbers on many inputs outweigh one that differs
        return strong >= _MANY * votes[Vote.AGAINST]
    edges = votes[Vote.EDGE] + votes[Vote.BOTH_BREAK]
    if edges:  # two people with the same mistake seldom treat the edge cases alike
        return edges <= 2 * strong and (strong + weak > 1 or not votes[Vote.EDGE])
    return strong > 0 or (weak > 0 and _weak_votes_suffice(votes, evidence))


def _weak_votes_suffice(votes: Votes, evidence: Evidence) -> bool:
    """Return whether round numbers, NaNs or exceptions match the mistake's too well for chance."""
    is_often = votes[Vote.WEAK] >= _MANY
    if is_often and len({preview(call.reply.value) for call in evidence.failures}) >= _MANY:
        return True
    if all(call.is_public for call in evidence.calls) and all(map(_is_finite, evidence.failures)):
        return is_often  # on a few small inputs, many different faults give the same round number
    return votes[Vote.BOTH_RIGHT] > 0  # it fails on exactly the inputs on which the mistake fails


def _is_finite(call: Call) -> bool:
    return call.signature is None or call.signature["finite"]


def _vote(call: Call, known: Signature | None) -> Vote:
    """Return one input's vote. `known` is how the mistake fails on it, or None if the mistake passes."""
    own = call.signature
    if own and known:
        return _agreement(call, own, known) or _vote_on_different_failures(call, own, known)
    failure = own or known
    if not failure:
        return Vote.BOTH_RIGHT
    if _is_by_chance(call):
        return Vote.AGAINST if failure.get("sure", True) else Vote.UNSURE
    if not failure["finite"] or (not call.failed and _expects_infinity(call)):
        return Vote.EDGE
    return Vote.AGAINST


def _is_by_chance(call: Call) -> bool:
    return call.judge.by_chance and not call.is_property


def _vote_on_different_failures(call: Call, own: Signature, known: Signature) -> Vote:
    """Return the vote where both fail in different ways. It is milder if either raised or gave no finite value."""
    if _is_by_chance(call) or (own["finite"] and known["finite"]):
        return Vote.AGAINST
    if own["finite"] or known["finite"]:
        return Vote.EDGE
    return Vote.BOTH_BREAK


def _agreement(call: Call, own: Signature, known: Signature) -> Vote | None:
    """Return the vote of two failures that may be alike, or None if they differ."""
    if "trace" not in own or "trace" not in known:
        return _agreement_of_exceptions(own, known)
    if known["modified"] and not own["modified"]:
        return None
    alike = call.judge.alike(own["trace"], known["trace"])
    if alike is None or (not alike and call.is_property and _holds_parameters(known["trace"])):
        return Vote.UNSURE
    if not alike:
        return None
    if isinstance(call.judge, Output):
        return Vote.STRONG if call.judge.is_telling(known["trace"]) else Vote.WEAK
    return Vote.STRONG if is_telling(_wrong_parts(known["trace"], call), call) else Vote.WEAK


def _holds_parameters(trace: object) -> bool:
    """Return whether a trace has a module's parameters. They start at random, so they need not be the same."""
    return any(type(value) is Tensor and value.is_parameter for value in adapted_in(trace))


def _agreement_of_exceptions(own: Signature, known: Signature) -> Vote | None:
    """Return STRONG for equal exceptions that quote numbers, WEAK for the same gist, and None if they differ."""
    if not own.get("exception") or own["exception"] != known.get("exception"):
        return None
    if own["text"] == known["text"] and re.search(r"\d.*\d", known["text"]):  # such as two shapes
        return Vote.STRONG
    return Vote.WEAK if _gist(own["text"]) == _gist(known["text"]) else None


def _gist(text: str) -> str:
    """Return an exception's text without its values, in a form that is the same in every version of Python."""
    text = re.sub(r"expected a (positive|nonnegative) input.*", "math domain error", text)
    return re.sub(r"(ZeroDivisionError|KeyError).*|[^A-Za-z]+", r"\1", text)


def _wrong_parts(trace: object, call: Call) -> object:
    """Leave out the right parts of a tuple where the evidence is thin, since they say nothing about the mistake."""
    expected = call.trial.expected
    is_thin = call.is_public or not _is_finite(call)
    if is_thin and type(trace) is type(expected) is tuple and len(trace) == len(expected):
        return [part for part, right in zip(trace, expected) if not Close().alike(part, right)]
    return trace


def is_telling(value: Any, call: Call) -> bool:
    """Return whether different code is unlikely to give this value by chance."""
    if isinstance(value, Adapter):  # labels, dates and the like are no accident
        return True
    if type(value) is float:
        return _is_telling_number(value, call)
    if type(value) is np.ndarray:
        finite = value[np.isfinite(value)]
        return bool(finite.size and (finite.max() > finite.min() or is_telling(finite[0].item(), call)))
    if type(value) in (list, tuple):
        return any(is_telling(item, call) for item in value)
    return type(value) in _LONGEST_BY_CHANCE and len(value) > _LONGEST_BY_CHANCE[type(value)]


def _is_telling_number(value: float, call: Call) -> bool:
    """Return whether a number is too unusual to match a mistake by chance.

    It must be finite and not whole. In a public call, it must also be neither a simple fraction nor in an
    argument.
    """
    if not math.isfinite(value) or value.is_integer():
        return False
    if not call.is_public:
        return True
    # Public inputs are small, so many faults give a simple fraction or a copy of an argument.
    multiples = (value * denominator for denominator in _SIMPLE_DENOMINATORS)
    if any(math.isclose(multiple, round(multiple), rel_tol=1e-9) for multiple in multiples):
        return False
    return not any(_holds(argument, value) for argument in call.trial.arguments.values())


def _holds(argument: Any, value: float) -> bool:
    items = argument if type(argument) in (list, tuple) else [argument]
    return any(type(item) is float and item == value for item in items)
