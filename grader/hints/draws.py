"""Gives hints about a sampler, from the statistical test that it failed."""

import ast

from grader.hints.code import called
from grader.hints.evidence import Evidence
from grader.hints.hint import Hint

_BY_FAILURE_KIND = {
    "rng": "Its draws do not depend on rng alone. Take every random number from rng. Do not use np.random or random, "
    "and do not make a generator of your own.",
    "repeats": "Every draw is the same. Each draw needs its own random numbers.",
    "dependent": "The draws are not independent. Look for random numbers that are used twice, and for draws that "
    "are sorted or reshaped.",
    "regular": "The draws are spread more evenly than random draws would be. Make each draw independently.",
    "mean": "The draws have the wrong mean. Check where the mean is added, and that the noise has mean 0.",
    "spread": "The draws have the wrong covariance. Work out which covariance your code gives to the noise.",
    "far": "The draws lie too far from the mean. Is their centre wrong, or is their variance too large?",
    "support": "It gives values that should never occur. Check which probabilities each draw uses, and that every "
    "entry is filled in.",
    "distribution": "Some values, or sequences of values, occur too often and others too seldom. Check the "
    "probabilities of each draw, and that each draw uses new random numbers.",
}


def ignores_generator(evidence: Evidence) -> Hint | None:
    """Say which generator the random numbers must come from, if they come from another."""
    if "rng" not in evidence.failure_kinds or evidence.first_failure_raised:
        return None
    if "rng" in evidence.parameters:
        return Hint("draws_rng", _BY_FAILURE_KIND["rng"])
    generator = "torch's global generator" if "torch" in evidence.code.names else "the global generator"
    return Hint("draws_rng", f"Take every random number from {generator}, and do not seed it.")


def choice_without_weights(evidence: Evidence) -> Hint | None:
    """Point out a call of `choice` without `p=`, if the draws have the wrong probabilities."""
    if evidence.first_failure_raised or not {"support", "distribution", "repeats"} & evidence.failure_kinds:
        return None
    for node in evidence.code.nodes:
        if isinstance(node, ast.Call) and called(node) == "choice" and not _has_weights(node):
            text = (
                "The draws do not follow the right probabilities. The marked line calls choice without p=, so it "
                "picks every entry of its first argument equally often. Should it pass the probabilities as p=?"
            )
            return Hint("choice_without_p", text, evidence.code.place(node.lineno))
    return None


def failed_test(evidence: Evidence) -> Hint | None:
    """Say what the failed statistical test means."""
    for kind, text in _BY_FAILURE_KIND.items():
        if kind in evidence.failure_kinds:
            return Hint(f"draws_{kind}", text)
    return None


def _has_weights(call: ast.Call) -> bool:
    # p is the fourth parameter, and ** may pass it too.
    return len(call.args) >= 4 or any(keyword.arg in ("p", None) for keyword in call.keywords)
