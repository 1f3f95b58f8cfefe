"""Finds the declared mistake whose outputs a student's match, if they match one alone and not by chance."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np

from grader.core.values import Adapter
from grader.engine.problem_run import Observation
from grader.judge.close import Close
from grader.judge.preview import preview

_ARRAYS = Close()
_SIMPLE = range(2, 9)  # denominators
_MANY = 3
_LONGEST_COMMON_TEXT = 13  # a longer one is seldom the same by chance, as "a large value" is
Sign = dict[str, Any]


def find_mistake(names: list[str], seen: list[Observation], seconded: bool = False) -> str | None:
    """`seconded` says that a general pattern has shown the wrong numbers to be no accident."""
    failed = [o for o in seen if o.verdict.failure_kind]
    ordered = failed + [o for o in seen if not o.verdict.failure_kind]
    matches = []
    for name in names:
        votes: Counter[str] = Counter()
        for observation in ordered:
            votes[_vote(observation, observation.trial.mistakes.get(name))] += 1
            if votes["against"] > len(failed) // 3 or (votes["against"] > 1 and not votes["strong"]):
                break
        else:
            if _convincing(votes, seen, failed, seconded):
                edges = votes["edge"], votes["both break"]
                matches.append(
                    ((-votes["against"], votes["strong"], -sum(edges), -edges[0], votes["weak"]), name)
                )
    matches.sort(reverse=True)
    if not matches or (len(matches) > 1 and matches[0][0] == matches[1][0]):
        return None  # these inputs cannot tell the two apart
    return matches[0][1]


def _convincing(
    votes: Counter[str], seen: list[Observation], failed: list[Observation], seconded: bool
) -> bool:
    if votes["against"]:  # the same unround numbers, again and again, are no accident
        return votes["strong"] >= _MANY * votes["against"]
    if (
        edges := votes["edge"] + votes["both break"]
    ):  # two people with one mistake seldom treat the edges alike
        return edges <= 2 * votes["strong"] and (votes["strong"] + votes["weak"] > 1 or not votes["edge"])
    if votes["strong"] or not votes["weak"]:
        return bool(votes["strong"])
    # A NaN, an exception or a round number says little, unless it comes just where the mistake's does.
    if seconded or len({preview(o.reply.value) for o in failed}) >= _MANY <= votes["weak"]:
        return True
    if all(o.case.public and o.failure_signature["finite"] for o in failed) and all(
        o.case.public for o in seen
    ):
        return votes["weak"] >= _MANY  # on a few small inputs, many faults give one round number
    return bool(votes["both right"])


def _vote(observation: Observation, known: Sign | None) -> str:
    """What one input says of whether the student has the mistake whose failure there is `known`."""
    signature = observation.failure_signature if observation.verdict.failure_kind else None
    if signature is None and known is None:
        return "both right"
    if not observation.case.is_property and observation.case.judge.by_chance:
        if (signature is None or known is None) and not (signature or known or {}).get("sure", True):
            return "unsure"
    elif (signature and not signature["finite"]) or (known and not known["finite"]):
        both = signature and known and not (signature["finite"] or known["finite"])
        return _agreement(observation, signature, known) or ("both break" if both else "edge")
    elif signature is None and type(due := observation.trial.expected) is float and math.isinf(due):
        return "edge"
    return _agreement(observation, signature, known) or "against"


def _agreement(observation: Observation, signature: Sign | None, known: Sign | None) -> str | None:
    if signature is None or known is None:
        return None
    if "exception" in signature or "exception" in known:
        if not signature.get("exception") or signature["exception"] != known.get("exception"):
            return None
        if signature["text"] == known["text"]:
            return "strong" if re.search(r"\d.*\d", known["text"]) else "weak"
        return "weak" if _gist(signature["text"]) == _gist(known["text"]) else None
    if known["modified"] and not signature["modified"]:
        return None
    judge = observation.case.judge
    alike = judge.alike(signature["trace"], known["trace"])
    if alike is None:
        return "unsure"
    return (
        ("strong" if is_telling(_wrong_part(known["trace"], observation), observation) else "weak")
        if alike
        else None
    )


def _wrong_part(trace: Any, seen: Observation) -> Any:
    """Parts that are right say nothing of the mistake."""
    right = seen.trial.expected
    doubtful = seen.case.public or not seen.failure_signature["finite"]
    if doubtful and type(trace) is type(right) is tuple and len(trace) == len(right):
        return [part for part, due in zip(trace, right) if not _ARRAYS.alike(part, due)]
    return trace


def _gist(text: str) -> str:
    """An exception's text without its values, and alike in every version of Python."""
    text = re.sub(r"expected a (positive|nonnegative) input.*", "math domain error", text)
    return re.sub(r"(ZeroDivisionError|KeyError).*|[^A-Za-z]+", r"\1", text)


def is_telling(value: Any, seen: Observation) -> bool:
    """Whether different code is unlikely to give it by chance. Public inputs are small, so more is asked there."""
    if isinstance(value, Adapter):  # labels, dates and the like are no accident
        return True
    if type(value) is str:
        return len(value) > _LONGEST_COMMON_TEXT
    if type(value) is float:
        if not math.isfinite(value) or value.is_integer():
            return False
        if not seen.case.public:
            return True
        simple = any(math.isclose(value * d, round(value * d), rel_tol=1e-9) for d in _SIMPLE)
        return not (simple or _is_given(value, seen))
    if type(value) is np.ndarray:
        finite = value[np.isfinite(value)]
        return bool(finite.size and (finite.max() > finite.min() or is_telling(finite[0].item(), seen)))
    if type(value) in (list, tuple):
        return any(is_telling(item, seen) for item in value)
    if type(value) is set:
        return len(value) > 1
    return type(value) is dict and bool(value)


def _is_given(value: float, seen: Observation) -> bool:
    lists = (a if type(a) in (list, tuple) else [a] for a in seen.trial.arguments.values())
    return any(type(item) is float and item == value for items in lists for item in items)
