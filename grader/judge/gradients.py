"""Judges of what torch's autograd makes of an answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grader.core.values import bare_each
from grader.judge.base import Question, Verdict, wrong
from grader.judge.close import Close
from grader.judge.compare import Tolerance, as_array, compare
from grader.judge.preview import describe, preview
from grader.sandbox.guest.pytorch import tensors_in


def _weights(size: int) -> np.ndarray:
    """A result's entries are summed with these. A plain sum would hide much: a softmax's is constant."""
    return 1 + np.sin(2.5 * np.arange(size)) / 2


def _with_gradients(call: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Runs beside the answer."""
    import torch

    inputs = {
        n: t for name, value in arguments.items() for n, t in tensors_in(value, name) if t.requires_grad
    }
    with torch.enable_grad():
        result = call()
        entries = [tensor.reshape(-1).double() for _, tensor in tensors_in(result, "", numbers=True)]
        found = [None] * len(inputs)
        if inputs and any(tensor.requires_grad for tensor in entries):
            flat = torch.cat(entries)
            total = flat @ torch.tensor(_weights(len(flat)))
            found = torch.autograd.grad(total, list(inputs.values()), allow_unused=True)
    gradients = {n: torch.zeros_like(t) if g is None else g for (n, t), g in zip(inputs.items(), found)}
    return {"result": result, "gradients": gradients}


def _part(value: Any, name: str) -> Any:
    """A reply may be anything, such as the note that it was too large."""
    return value.get(name) if type(value) is dict else value


class Gradients(Close):
    """The value, and its gradient with respect to each argument that requires one and each module's parameters."""

    def around(self, public: bool) -> Callable[..., Any]:
        return _with_gradients

    def expect(self, answer: Any) -> Any:
        if not answer["gradients"]:
            raise ValueError("Gradients() needs a module, or an argument made with requires_grad=True")
        return answer

    def attributes(self, questions: Sequence[Question]) -> dict[str, Any]:
        return super().attributes([self._of_result(question) for question in questions])

    def _of_result(self, question: Question) -> Question:
        return Question(question.arguments, question.expected["result"], question.parts)

    def answer(self, got: Any, question: Question) -> Any:
        return self._of_result(question).in_order(_part(got, "result"))

    def shown(self, question: Question) -> str:
        return preview(question.expected["result"])

    def for_patterns(self, got: Any, question: Question) -> tuple[Any, ...] | None:
        return self.answer(got, question), Tolerance(self.rtol, self.atol), self._of_result(question)

    def compare(self, got: Any, question: Question) -> Verdict:
        verdict = super().compare(_part(got, "result"), self._of_result(question))
        if verdict.failure_kind:
            return verdict
        return self._gradients(got, question.expected["gradients"], verdict)

    def _gradients(self, got: Any, expected: dict[str, np.ndarray], verdict: Verdict) -> Verdict:
        gradients = _part(got, "gradients")
        for name, right in expected.items():
            yours = as_array(_part(gradients, name))
            # An entry may be a small difference of large terms, so its room follows the largest.
            room = Tolerance(self.rtol, self.atol + self.rtol * float(np.abs(right).max(initial=0)))
            found = compare(yours, right, room, [f"the gradient with respect to {name}"])
            if found.failure_kind and (yours is None or not yours.any()):
                return wrong(
                    "graph", f"The values are right, but no gradient reaches {name}: the graph is cut"
                )
            if found.failure_kind:
                return replace(
                    found, failure_kind="gradient", message=f"The values are right, but {found.message}"
                )
            verdict.margin = max(verdict.margin, found.margin)
        return verdict

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        """Many faults cut a graph alike, and a general hint names the cut, so only wrong numbers are kept."""
        if verdict.failure_kind == "graph":
            return None
        gradients = _part(got, "gradients")
        if (
            not super().compare(_part(got, "result"), self._of_result(question)).failure_kind
            and type(gradients) is dict
        ):
            return [gradients.get(name) for name in question.expected["gradients"]]
        return self.answer(got, question)

    def alike(self, trace: Any, known: Any) -> bool | None:
        return None if trace is None and known is None else super().alike(trace, known)


class Reparameterized(Gradients):
    """For random draws, each made from the matching entries of the arguments. It judges only their gradient.

    `slopes(draws, arguments)` gives, by an argument's name, the derivative of each draw with respect to it.
    """

    def __init__(self, slopes: Callable[[np.ndarray, dict[str, Any]], dict[str, Any]]) -> None:
        super().__init__()
        self.slopes = slopes

    def shown(self, question: Question) -> str:
        return f"draws of shape {np.shape(question.expected['result'])}"

    def for_patterns(self, got: Any, question: Question) -> None:
        return None

    def compare(self, got: Any, question: Question) -> Verdict:
        result = self.answer(got, question)
        draws, shape = as_array(result), np.shape(question.expected["result"])
        if draws is None or draws.shape != shape or draws.dtype.kind == "c":
            failure_kind = "present" if result is None else "type" if draws is None else "shape"
            return wrong(failure_kind, f"It gave {describe(result)} for {self.shown(question)}")
        if not np.isfinite(draws).all():
            return wrong("finite", "Some draws are NaN or infinite")
        weights = _weights(draws.size).reshape(shape)
        with np.errstate(all="ignore"):
            slopes = self.slopes(draws.astype(float), bare_each(question.arguments))
        for name in (name for name, slope in slopes.items() if not np.any(slope)):
            return wrong("distribution", f"The draws do not vary with {name}")
        verdict = self._gradients(got, {name: weights * slope for name, slope in slopes.items()}, Verdict())
        verdict.message = verdict.message.replace("The values are right, but", "For these draws,")
        return verdict

    def trace(self, got: Any, question: Question, verdict: Verdict) -> Any:
        return None

    def would_recur(self, trace: Any, verdict: Verdict) -> bool:
        return False
