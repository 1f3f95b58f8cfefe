"""Slips with gradients and optimisers."""

import ast
from collections.abc import Collection

from grader.hints.code import Code, called
from grader.hints.patterns.answers import Hint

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
_TOUCHES_GRADIENTS = {"zero_grad", "grad"}


def cause(failure_kinds: Collection[str | None], code: Code) -> Hint | None:
    """Where every value is right, and only gradients are not."""
    if not {"graph", "gradient"} >= set(failure_kinds) - {"property"} > set():
        return None
    used = {called(node) for node in code.nodes if not _is_cast(node)} | (code.names & {"data"})
    suspects = [text for name, text in _CUTS.items() if name in used][:3]
    suspects += ["the math module"] if any(map(_is_math_on_a_variable, code.nodes)) else []
    where = f"Look at where it uses {' or '.join(suspects)}." if suspects else ""
    if "graph" in failure_kinds:
        return (
            "cut_graph",
            "The graph is cut, so no gradient gets from the result back to an input. "
            + (
                where
                or "Look for .detach(), .item(), a new tensor made from old ones, or a trip through numpy."
            ),
        )
    return (
        "wrong_gradient",
        "Its values are right and their gradient is not. "
        + (
            f"Is part of the graph cut? {where}"
            if where
            else "Look for a cut graph, a clamp or a torch.where."
        ),
    )


def symptom(failure_kinds: Collection[str | None], code: Code) -> Hint | None:
    """A step of the training loop that the code lacks."""
    calls = set(map(called, code.nodes))
    if "close" not in failure_kinds or not {"backward", "step"} & calls:
        return None
    if "backward" in calls and "step" in calls and not code.names & _TOUCHES_GRADIENTS:
        return (
            "no_zero_grad",
            "It calls backward() and never zero_grad(). Gradients add up from one step to the next until cleared.",
        )
    if "zero_grad" in calls and "backward" not in calls and "grad" not in code.names:
        return (
            "no_backward",
            "It calls step() and never backward(), so the optimiser has no gradient to follow.",
        )
    if "zero_grad" in calls and "step" not in calls and "grad" not in code.names:
        return "no_step", "It calls backward() and never step(), so no parameter moves."
    return None


def unsettled(failure_kinds: Collection[str | None], code: Code) -> Hint | None:
    """The least that can be said of a loop of steps that ends in the wrong place."""
    loops = (node for node in code.nodes if isinstance(node, ast.For | ast.While))
    if set(failure_kinds) == {"close"} and any(
        called(node) == "step" for loop in loops for node in ast.walk(loop)
    ):
        return (
            "",
            "Its optimiser ends in the wrong place. Print the loss as it goes: if that is still falling at the end, "
            "take more or larger steps; if it jumps about, smaller ones; if it has settled, check the loss.",
        )
    return None


def _is_math_on_a_variable(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and ast.unparse(node.func).startswith("math.")):
        return False
    return any(isinstance(n, ast.Name) and n.id not in ("math", "np", "torch") for n in ast.walk(node))


def _is_cast(node: ast.AST) -> bool:
    """`x.float()` keeps the graph."""
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "float"
