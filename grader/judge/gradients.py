"""Defines the judges of the gradients that torch's autograd finds for an answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grader.core.values import bare_each
from grader.judge.base import Arguments, Tolerance, Trial, Verdict, wrong
from grader.judge.close import Close
from grader.judge.compare import as_array, compare
from grader.judge.preview import describe, preview
from grader.sandbox.guest.pytorch import tensors_in


def _weights(size: int) -> np.ndarray:
    """Return uneven weights for summing a result's entries. A plain sum could be constant, as a softmax's is."""
    return 1 + np.sin(2.5 * np.arange(size)) / 2


def _with_gradients(call: Callable[..., object], arguments: Arguments) -> dict[str, object]:
    """Call the answer, in its own process, and return its result and the gradient for each input tensor."""
    import torch

    inputs = {}
    for name, value in arguments.items():
        inputs.update({path: tensor for path, tensor in tensors_in(value, name) if tensor.requires_grad})
    with torch.enable_grad():
        result = call()
        entries = [tensor.reshape(-1).double() for _, tensor in tensors_in(result, "", numbers=True)]
        found = [None] * len(inputs)
        if inputs and any(tensor.requires_grad for tensor in entries):
            flat = torch.cat(entries)
            total = flat @ torch.tensor(_weights(len(flat)))
            found = torch.autograd.grad(total, list(inputs.values()), allow_unused=True)
    gradients = {}
    for (path, tensor), gradient in zip(inputs.items(), found):
        gradients[path] = torch.zeros_like(tensor) if gradient is None else gradient
    return {"result": result, "gradients": gradients}


def _part(value: object, name: str) -> object:
    """Return one entry of a reply. A reply that is no dict, such as a note that it was too large, is kept."""
    if type(value) is dict:
        return value.get(name)
    return value


class Gradients(Close):
    """Judges the value, and its gradient for each argument that requires one and for each module's parameters."""

    def around(self, public: bool) -> Callable[..., object]:
        return _with_gradients

    def expect(self, answer: Any) -> object:
        """Return the reference's result and gradients. Raise ValueError if no input needs a gradient."""
        if not answer["gradients"]:
            raise ValueError("Gradients() needs a module, or an argument made with requires_grad=True")
        return answer

    def attributes(self, trials: Sequence[Trial]) -> dict[str, Any]:
        return super().attributes([self.about_result(trial) for trial in trials])

    def about_result(self, trial: Trial) -> Trial:
        return Trial(trial.arguments, trial.expected["result"], trial.parts)

    def answer(self, got: object, trial: Trial) -> object:
        return self.about_result(trial).in_order(_part(got, "result"))

    def shown(self, trial: Trial) -> str:
        return preview(trial.expected["result"])

    def for_patterns(self, got: object, trial: Trial) -> tuple[object, Tolerance] | None:
        return self.answer(got, trial), self._tolerance()

    def compare(self, got: object, trial: Trial) -> Verdict:
        verdict = self._compare_result(got, trial)
        if verdict.failure_kind:
            return verdict
        of_gradients = self._compare_gradients(got, trial.expected["gradients"], "The values are right, but")
        return replace(of_gradients, margin=max(verdict.margin, of_gradients.margin))

    def _compare_result(self, got: object, trial: Trial) -> Verdict:
        return super().compare(_part(got, "result"), self.about_result(trial))

    def _compare_gradients(self, got: object, expected: dict[str, np.ndarray], opening: str) -> Verdict:
        """Compare each gradient. The message of a failure starts with `opening`."""
        margin = 0.0
        for name, right in expected.items():
            yours = as_array(_part(_part(got, "gradients"), name))
            # An entry may be a small difference of large terms, so the largest entry sets the tolerance.
            tolerance = Tolerance(self.rtol, self.atol + self.rtol * float(np.abs(right).max(initial=0)))
            verdict = compare(yours, right, tolerance, [f"the gradient with respect to {name}"])
            if verdict.failure_kind and (yours is None or not yours.any()):
                return wrong("graph", f"{opening} no gradient reaches {name}: the graph is cut")
            if verdict.failure_kind:
                return replace(verdict, failure_kind="gradient", message=f"{opening} {verdict.message}")
            margin = max(margin, verdict.margin)
        return Verdict(margin=margin)

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        """Keep the wrong result or, if that is right, the wrong gradients.

        Keep nothing of a cut graph, because many different faults cut it in the same way.
        """
        if verdict.failure_kind == "graph":
            return None
        gradients = _part(got, "gradients")
        if type(gradients) is dict and not self._compare_result(got, trial).failure_kind:
            return [gradients.get(name) for name in trial.expected["gradients"]]
        return self.answer(got, trial)

    def alike(self, trace: object, known: object) -> bool | None:
        if trace is None and known is None:
            return None
        return super().alike(trace, known)


class Reparameterized(Gradients):
    """Judges only the gradient of random draws, each of which is made from the matching entries of the arguments.

    `slopes(draws, arguments)` gives, by an argument's name, the derivative of each draw with respect to it.
    """

    def __init__(self, slopes: Callable[[np.ndarray, Arguments], dict[str, Any]]) -> None:
        super().__init__()
        self.slopes = slopes

    def shown(self, trial: Trial) -> str:
        return f"draws of shape {np.shape(trial.expected['result'])}"

    def for_patterns(self, got: object, trial: Trial) -> None:
        return None

    def compare(self, got: object, trial: Trial) -> Verdict:
        """Check the draws' shape, and then that their gradients are those that `slopes` gives for these very draws."""
        result = self.answer(got, trial)
        draws = as_array(result)
        misfit = f"The result is {describe(result)} and should be {self.shown(trial)}"
        if draws is None:
            return wrong("present" if result is None else "type", misfit)
        if draws.shape != np.shape(trial.expected["result"]) or draws.dtype.kind == "c":
            return wrong("shape", misfit)
        if not np.isfinite(draws).all():
            return wrong("finite", "Some draws are NaN or infinite")
        with np.errstate(all="ignore"):
            slopes = self.slopes(draws.astype(float), bare_each(trial.arguments))
        for name, slope in slopes.items():
            if not np.any(slope):
                return wrong("distribution", f"The draws do not vary with {name}")
        weights = _weights(draws.size).reshape(draws.shape)
        expected = {name: weights * slope for name, slope in slopes.items()}
        return self._compare_gradients(got, expected, "For these draws,")

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        return None

    def would_recur(self, trace: object, verdict: Verdict) -> bool:
        return False
