"""Gives hints about torch's gradients and optimisers."""

import ast

from grader.hints.code import Code, called
from grader.hints.evidence import Evidence
from grader.hints.hint import Hint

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
    missing = {"zero_grad", "backward", "step"} - code.calls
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


def ends_elsewhere(evidence: Evidence) -> Hint | None:
    """Say what to check in a loop of optimiser steps that gives wrong values."""
    loops = [node for node in evidence.code.nodes if isinstance(node, ast.For | ast.While)]
    steps_in_a_loop = any(called(node) == "step" for loop in loops for node in ast.walk(loop))
    if evidence.failure_kinds != {"close"} or not steps_in_a_loop:
        return None
    return Hint(
        "",
        "Its loop of steps ends with the wrong values. Print the loss and the parameters after each step. Check "
        "the starting values, the loss, the optimiser, the learning rate and the number of steps.",
    )


def _possible_cuts(code: Code) -> list[str]:
    used = {called(node) for node in code.nodes if not _is_cast(node)} | (code.names & {"data"})
    suspects = [words for name, words in _CUTS.items() if name in used][:3]
    if any(map(_is_math_on_a_variable, code.nodes)):
        suspects.append("the math module")
    return suspects


def _is_math_on_a_variable(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and ast.unparse(node.func).startswith("math.")):
        return False
    names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return bool(names - {"math", "np", "torch"})


def _is_cast(node: ast.AST) -> bool:
    """Return whether the node is `x.float()`, which keeps the graph, unlike `float(x)`."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "float"
