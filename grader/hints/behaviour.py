"""Gives hints that rest on the kind of failure and on the code's text, and not on the values.

They are about functions in general, about samplers, and about torch's gradients and optimisers.
"""

import ast
import math

import numpy as np

from grader.core.values import bare_each
from grader.hints.code import Code, called
from grader.hints.evidence import Call, Evidence, Hint
from grader.judge.compare import as_array
from grader.judge.samplers import Continuous

_BEYOND_CHANCE = 5  # standard errors
TOO_SLOW = Hint(
    "too_slow", "Look for a loop that never ends, or for work inside a loop that could be done once."
)
_FALLS_OFF = Hint("returns_none", "For some inputs it returns None. Does every path end in a `return`?")
RETURNS_EARLY = Hint(
    "return_in_loop", "A `return` is inside a loop, so the loop ends early. Check its indentation."
)


def returns_none(evidence: Evidence) -> Hint | None:
    """Say so if every failure is a result of None, or an exception that follows from one."""
    failures = [call for call in evidence.failures if not _fails_a_property_with_none(call)]
    empty = [call for call in failures if call.verdict.failure_kind == "present"]
    caused_by_none = sum("NoneType" in text for text in evidence.exceptions)
    if not empty or len(empty) + caused_by_none < len(failures):
        return None
    if not all(map(_whole_result_is_none, empty)):
        return None
    return _why_none(evidence, always=len(empty) == sum(not call.is_property for call in evidence.calls))


def returns_none_to_properties(evidence: Evidence) -> Hint | None:
    """Say so if a function fails only properties, gave them nothing but None, and its code shows why."""
    code = evidence.code
    if code.answer is None or "self" in code.parameters or _none_can_be_right(evidence):
        return None
    if not all(map(_fails_a_property_with_none, evidence.failures)):
        return None
    if not code.returns_a_value:
        # A property does not say what is due, and the function may only be meant to print or to raise.
        return Hint("returns_none", "It returns None. If it should give an answer, `return` that value.")
    return _FALLS_OFF if code.can_fall_off_its_end else None


def _fails_a_property_with_none(call: Call) -> bool:
    results = call.reply.value
    return call.is_property and type(results) is list and {type(item) for item in results} == {type(None)}


def _none_can_be_right(evidence: Evidence) -> bool:
    return any(
        call.trial.expected is None for call in evidence.calls if not (call.is_property or call.must_raise)
    )


def _whole_result_is_none(call: Call) -> bool:
    is_attribute = any(part.startswith("self.") for part in call.trial.parts)
    return not is_attribute and call.judge.answer(call.reply.value, call.trial) is None


def _why_none(evidence: Evidence, always: bool) -> Hint | None:
    """Return the hint for an answer that gives None, for every input or only for some, unless it may mean to."""
    if evidence.is_variable:
        return Hint("returns_none", "Its value is None. Print each step, to see where the None comes from.")
    code = evidence.code
    if not always:
        return _FALLS_OFF if code.can_fall_off_its_end and not _none_can_be_right(evidence) else None
    if code.answer is None or code.returns_a_value:
        return Hint(
            "returns_none", "It returns None. Follow your code by hand, to see where that comes from."
        )
    if all(call.reply.printed for call in evidence.failures):
        return Hint(
            "prints_result", "It prints something and returns None. Give the answer back with `return`."
        )
    return Hint("returns_none", "It returns None. Give the answer back with `return`.")


def only_modifies_argument(evidence: Evidence) -> Hint | None:
    """Say so if a changed argument is the only fault."""
    if evidence.failure_kinds != {"modified"}:
        return None
    # It may be meant to change the same thing on other calls, so working on a copy is not always the cure.
    changed = "its object or an argument" if "self" in evidence.parameters else "an argument"
    return Hint(
        "modifies_argument", f"It changes {changed} in place, on a call that should leave it as it was."
    )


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


_ABOUT_DRAWS = {
    "rng": "Its draws do not depend on rng alone. Take every random number from rng. Do not use np.random or random, "
    "and do not make a generator of your own.",
    "repeats": "Every draw is the same. Print each step, to see where the draws stop differing.",
    "dependent": "The draws are not independent. Common causes are random numbers that are used twice, and draws "
    "that are sorted or reshaped.",
    "regular": "The draws are spread more evenly than independent random draws would be.",
    "mean": "The draws have the wrong mean. Work out which mean your code gives them.",
    "spread": "The draws have the wrong covariance. Work out which covariance your code gives them.",
    "far": "The draws lie too far from the mean. Is their centre wrong, or is their variance too large?",
    "support": "It gives values that should never occur. Print the values that it draws, and compare them with "
    "those that are possible.",
    "distribution": "The draws do not follow the right distribution. Make many draws for a small input, and compare "
    "their histogram with what it should be.",
}


def ignores_generator(evidence: Evidence) -> Hint | None:
    """Say which generator the random numbers must come from, if they come from another."""
    if "rng" not in evidence.failure_kinds or evidence.first_failure_raised:
        return None
    if "rng" in evidence.parameters:
        return Hint("draws_rng", _ABOUT_DRAWS["rng"])
    generator = "torch's global generator" if "torch" in evidence.code.names else "the global generator"
    return Hint("draws_rng", f"Take every random number from {generator}, and do not seed it.")


def choice_without_weights(evidence: Evidence) -> Hint | None:
    """Point out a call of `choice` without `p=`, if the draws have the wrong probabilities."""
    if evidence.first_failure_raised or not {"support", "distribution", "repeats"} & evidence.failure_kinds:
        return None
    if not any(map(_is_distribution, bare_each(evidence.failures[0].trial.arguments).values())):
        return None  # with no probabilities to pass, equal chances may be what is due
    for node in evidence.code.nodes:
        if isinstance(node, ast.Call) and called(node) == "choice" and not _has_weights(node):
            text = (
                "The draws do not follow the right probabilities. The marked line calls choice without p=, so it "
                "picks every entry of its first argument equally often. Should it pass the probabilities as p=?"
            )
            return Hint("choice_without_p", text, evidence.code.place(node.lineno))
    return None


def draws_to_one_side(evidence: Evidence) -> Hint | None:
    """Say whether continuous draws are too large or too small, if every sample that shows either agrees."""
    if evidence.failure_kinds != {"distribution"}:
        return None
    sides = set()
    for call in evidence.failures:
        if not isinstance(call.judge, Continuous):
            return None
        with np.errstate(all="ignore"):
            uniform = call.judge.uniforms(_first_sample(call), bare_each(call.trial.arguments))
        # Right draws give uniform numbers, whose mean is 1/2 and whose variance is 1/12.
        standard_errors = (uniform.mean() - 0.5) * math.sqrt(12 * uniform.size)
        if abs(standard_errors) > _BEYOND_CHANCE:
            sides.add("large" if standard_errors > 0 else "small")
    if len(sides) != 1:
        return None
    side = sides.pop()
    return Hint(f"draws_too_{side}", f"The draws tend to be too {side}. Work out how your code makes one.")


def _first_sample(call: Call) -> np.ndarray:
    return np.asarray(as_array(call.reply.value[0]), float)


def failed_statistical_test(evidence: Evidence) -> Hint | None:
    """Say what the failed statistical test means."""
    for kind, text in _ABOUT_DRAWS.items():
        if kind in evidence.failure_kinds:
            return Hint(f"draws_{kind}", text)
    return None


def _is_distribution(value: object) -> bool:
    array = as_array(value)
    return array is not None and array.ndim > 0 and np.allclose(array.sum(axis=-1), 1)


def _has_weights(call: ast.Call) -> bool:
    # p is the fourth parameter, and ** may pass it too.
    return len(call.args) >= 4 or any(keyword.arg in ("p", None) for keyword in call.keywords)


# What can cut the graph, by the name that is called, with the words for it.
_CUTS = {
    "detach": ".detach()",
    "item": ".item()",
    "numpy": ".numpy()",
    "tolist": ".tolist()",
    "no_grad": "torch.no_grad()",
    "inference_mode": "torch.inference_mode()",
    "normal": "torch.normal",
    "tensor": "torch.tensor(...)",
    "Tensor": "torch.Tensor(...)",
    "float": "float(...)",
    "data": ".data",
}


def broken_gradient(evidence: Evidence) -> Hint | None:
    """Say where to look, if every value is right and only gradients are wrong."""
    kinds = evidence.failure_kinds - {"property"}
    if not kinds or not kinds <= {"graph", "gradient"}:
        return None
    suspects = " or ".join(_possible_cuts(evidence.code))
    if "graph" in kinds:
        fact = "The graph is cut, so no gradient flows from the result back to an input."
        if suspects:
            return Hint("cut_graph", f"{fact} Look at where it uses {suspects}.")
        return Hint(
            "cut_graph", f"{fact} Look for .detach(), .item(), numpy, or a new tensor made from old ones."
        )
    fact = "Its values are right, but their gradient is not."
    if suspects:
        return Hint("wrong_gradient", f"{fact} Is part of the graph cut? Look at where it uses {suspects}.")
    return Hint("wrong_gradient", f"{fact} Look for a cut graph, a clamp or a torch.where.")


def missing_step(evidence: Evidence) -> Hint | None:
    """Name the call that a training loop lacks: zero_grad, backward or step."""
    code = evidence.code
    if "close" not in evidence.failure_kinds or "grad" in code.names:  # it may handle the gradients itself
        return None
    missing = {"zero_grad", "backward", "step"} - set(map(called, code.nodes))
    if missing == {"zero_grad"}:
        fact = "It calls backward() but never zero_grad()."
        return Hint(
            "no_zero_grad", f"{fact} Gradients add up from one step to the next until they are cleared."
        )
    if missing == {"backward"}:
        return Hint("no_backward", "It calls step() but never backward(), so the optimiser has no gradient.")
    if missing == {"step"}:
        return Hint("no_step", "It calls backward() but never step(), so no parameter changes.")
    return None


def _possible_cuts(code: Code) -> list[str]:
    """Return words for a few things in the code that could cut torch's graph, such as ".detach()"."""
    used = {called(node) for node in code.nodes if not _is_cast(node)} | (code.names & {"data"})
    suspects = [words for name, words in _CUTS.items() if name in used][:3]
    if any(map(_is_math_on_a_variable, code.nodes)):
        suspects.append("the math module")
    return suspects


def _is_math_on_a_variable(node: ast.AST) -> bool:
    """Return whether the node calls a function of the `math` module on something that holds a variable."""
    if not (isinstance(node, ast.Call) and ast.unparse(node.func).startswith("math.")):
        return False
    names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return bool(names - {"math", "np", "torch"})


def _is_cast(node: ast.AST) -> bool:
    """Return whether the node is `x.float()`, which keeps the graph, unlike `float(x)`."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "float"
