"""What a sampler's failed test means."""

import ast
from collections.abc import Collection

from grader.hints.code import Code, called
from grader.hints.patterns.answers import Hint

_BY_KIND = {
    "rng": "Its draws are not decided by rng alone. Take every random number from it: not from np.random or random, "
    "nor from a generator of your own.",
    "repeats": "Every draw is the same. Each one needs its own random numbers.",
    "dependent": "Each draw depends on another. Look for reused random numbers, or draws that are sorted or reshaped.",
    "regular": "The draws are spread more evenly than chance would spread them. Draw each one independently.",
    "mean": "The draws are centred in the wrong place. Check where the mean is added, and that the noise has mean 0.",
    "spread": "The draws' covariance is wrong. Work out the covariance that your transformation of the noise gives.",
    "far": "The draws lie too far from the mean. Is their centre off, or has their variance been enlarged?",
    "support": "It gives values that should never occur. Check which probabilities each draw is made from, "
    "and that every entry is filled in.",
    "distribution": "Some values, or runs of values, come too often and others too seldom. Check the probabilities "
    "of each draw, and that each has fresh random numbers.",
}
_UNWEIGHTED = (
    "choice_without_p",
    "It calls choice without p=, which picks evenly among the entries of its first argument, and its draws do not "
    "follow the probabilities. Those go in p=.",
)


_NOT_GLOBAL = (
    "draws_rng",
    "Its draws are not decided by torch's global generator alone. Take every random number from it, and do not seed it.",
)
_SEEDED = "draws_rng", "Take every random number from the global generator, and do not seed it."


def cause(failure_kinds: Collection[str | None], code: Code, takes_rng: bool = True) -> Hint | None:
    if "rng" in failure_kinds:
        return symptom(failure_kinds) if takes_rng else _NOT_GLOBAL if "torch" in code.names else _SEEDED
    if not {"support", "distribution", "repeats"} & set(failure_kinds):
        return None
    return _UNWEIGHTED if any(called(node) == "choice" and _has_no_p(node) for node in code.nodes) else None


def symptom(failure_kinds: Collection[str | None]) -> Hint | None:
    return next(((f"draws_{kind}", text) for kind, text in _BY_KIND.items() if kind in failure_kinds), None)


def _has_no_p(call: ast.AST) -> bool:
    assert isinstance(call, ast.Call)
    return len(call.args) < 4 and not any(keyword.arg in ("p", None) for keyword in call.keywords)
