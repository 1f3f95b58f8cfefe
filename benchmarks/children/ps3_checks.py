"""The checks of PS3 that the peers run: plain assertions of values and gradients, on this grader's inputs."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

KINDS = ("public", "hidden")
NAMES = (
    *("gaussian_nll", "gaussian_kl", "reparameterize", "categorical_nll"),
    *("NeuralBigram", "train_step", "fit_by_gradient"),
)


def check(answer: Any, kind: str) -> None:
    for case in load(answer.__name__, kind):
        assert is_right(answer, *case), f"{case[0]} is wrong"


def load(name: str, kind: str) -> list[Any]:
    return pickle.loads(Path(os.environ["CASES"], f"{name}.{kind}.pickle").read_bytes())


def is_right(answer: Any, name: str, arguments: Any, expected: Any, tolerance: Any, settings: Any) -> bool:
    def close(got: Any, right: Any) -> bool:
        room = tolerance["atol"] + tolerance["rtol"] * np.abs(right).max()
        return np.shape(got) == np.shape(right) and np.allclose(
            torch.as_tensor(got).detach(), right, 0, 2 * room
        )

    if name == "NeuralBigram.__init__":
        model = answer(arguments["vocab_size"], arguments["dim"])
        return (repr(model.embed), repr(model.out)) == expected and len(list(model.parameters())) == 3
    if name == "train_step":
        model = _model(answer.__globals__["NeuralBigram"], arguments["model"])
        optimizer = torch.optim.SGD(model.parameters(), **settings)
        losses = [answer(model, optimizer, arguments["previous"], arguments["following"]) for _ in range(3)]
        return all(map(close, [losses, *model.state_dict().values()], expected))
    if name == "fit_by_gradient":
        return close(answer(**arguments), expected)
    if name == "reparameterize":
        return _draws_rightly(answer, **arguments)
    inputs = [value for value in arguments.values() if getattr(value, "requires_grad", False)]
    if "self" in arguments:
        model = _model(answer, arguments.pop("self"))
        answer, inputs = getattr(model, name.partition(".")[2]), list(model.parameters())
    result = answer(**arguments)
    weights = 1 + torch.sin(2.5 * torch.arange(result.numel())) / 2
    gradients = torch.autograd.grad(result.reshape(-1) @ weights, inputs)
    return all(map(close, [result, *gradients], [expected["result"], *expected["gradients"].values()]))


def _model(kind: Any, state: dict[str, Any]) -> Any:
    model = kind(*state["embed.weight"].shape)
    model.load_state_dict(state)
    return model


def _draws_rightly(answer: Any, mu: Any, log_var: Any) -> bool:
    """The noise's mean and spread, within about six standard errors; or else its gradient."""
    z = answer(mu, log_var)
    if mu.requires_grad:
        return torch.allclose(torch.autograd.grad(z.sum(), log_var)[0], (z - mu) / 2, atol=1e-4)
    noise, room = (z - mu) / (log_var / 2).exp(), 6 / z.numel() ** 0.5
    return bool(z.shape == mu.shape and abs(noise.mean()) < room and abs(noise.std() - 1) < room)
