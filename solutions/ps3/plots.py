"""The notebook's pictures. Supplied: nothing here needs changing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

BLUE, ORANGE, GREY = "#2563a8", "#d9730d", "#7b858f"


def _axes(columns: int = 1, size: tuple[float, float] = (6.4, 3.6)) -> Any:
    import matplotlib.pyplot as plt  # Here, so that importing this module stays cheap.

    with plt.rc_context({"axes.spines.top": False, "axes.spines.right": False}):
        return plt.subplots(1, columns, figsize=size, layout="constrained")[1]


def _show() -> None:
    import matplotlib.pyplot as plt

    plt.show()


def landscape(rows: ArrayLike, best: tuple[float, float]) -> None:
    """Each row is (mu, log sigma, loss, gradient for mu, gradient for log sigma). Arrows point downhill."""
    mu, log_sigma, loss, *gradient = np.asarray(rows, float).T
    axis = _axes(size=(6.4, 4.4))
    axis.figure.colorbar(axis.tricontourf(mu, log_sigma, loss, 20, cmap="Blues"), label="loss, nats a point")
    axis.quiver(
        mu, log_sigma, *(-np.array(gradient) / np.hypot(*gradient)), angles="xy", pivot="mid", scale=28
    )
    axis.plot(*best, "*", color=ORANGE, markersize=16, label="closed form")
    axis.set(xlabel="mu", ylabel="log sigma")
    axis.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    _show()


def curves(x: ArrayLike, lines: Mapping[str, ArrayLike], xlabel: str, ylabel: str) -> None:
    """A labelled line for each of `lines`."""
    axis = _axes()
    for (label, y), colour, style in zip(lines.items(), (BLUE, ORANGE, GREY), ("-", "--", ":")):
        axis.plot(x, y, style, color=colour, label=label, linewidth=2)
    axis.set(xlabel=xlabel, ylabel=ylabel)
    axis.legend(frameon=False)
    _show()


def clouds(groups: Mapping[str, ArrayLike], target: ArrayLike) -> None:
    """Groups of (N, 2) draws, and the point that they were pulled towards."""
    axis = _axes(size=(5.6, 4.4))
    for (label, draws), colour in zip(groups.items(), (GREY, BLUE)):
        axis.plot(*np.asarray(draws).T, ".", color=colour, alpha=0.5, label=label)
    axis.plot(*np.asarray(target), "*", color=ORANGE, markersize=16, label="observed x")
    axis.set(xlabel="z[0]", ylabel="z[1]", aspect="equal")
    axis.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    _show()


def training(losses: Sequence[float], validation: Mapping[int, float], others: Mapping[str, float]) -> None:
    """The loss at each step, the validation loss at some steps, and a level line for each other model."""
    axis = _axes(size=(7.4, 3.8))
    axis.plot(losses, color=GREY, alpha=0.45, linewidth=1, label="training batch")
    axis.plot(list(validation), list(validation.values()), "o-", color=BLUE, label="validation")
    for (label, loss), style in zip(others.items(), (":", "--")):
        axis.axhline(loss, color=ORANGE, linestyle=style, label=label)
    axis.set(xlabel="step", ylabel="loss, nats a word")
    axis.legend(frameon=False)
    _show()


def histogram(x: ArrayLike, fits: Mapping[str, tuple[float, float]], label: str) -> None:
    """Numbers, under the Gaussian of each (mu, sigma)."""
    x = np.asarray(x)
    axis, grid = _axes(), np.linspace(x.min() - 0.5, x.max() + 0.5, 300)
    axis.hist(x, bins=np.arange(-0.35, x.max() + 0.7, 0.7), density=True, color=GREY, alpha=0.4, label="data")
    for (name, (mu, sigma)), colour, style in zip(fits.items(), ("black", BLUE, ORANGE), (":", "-", "--")):
        density = np.exp(-((grid - mu) ** 2) / (2 * sigma**2)) / np.sqrt(2 * np.pi * sigma**2)
        axis.plot(grid, density, style, color=colour, linewidth=2, label=f"{name}: {mu:.3f}, {sigma:.3f}")
    axis.set(xlabel=label, ylabel="density")
    axis.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    _show()
