"""Defines the problem whose answer is a file of predictions or weights, which students make on their own machine."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from grader.author.variables import Variable
from grader.core.files import RESULT_FILE
from grader.core.limits import MEGABYTE
from grader.core.values.base import Keep
from grader.judge.trained import Reaches, ResultFile
from grader.sandbox.guest.values import to_data

MAX_FILE_MB = 15  # The site takes uploads of 20 MB.
_MAX_LABEL_BYTES = 200 * MEGABYTE


class Trained(Variable):
    """A file that students hand in. `score(result, labels)` runs outside the sandbox, and returns a number.

    `at_least` or `at_most` gives the points that each score earns in all, as in {0.7: 1, 0.8: 3}. The author's own
    file of that name is beside checks.py. A mistake is a function that returns the wrong values.
    """

    kind = "trained"

    def __init__(
        self,
        file: str,
        score: Callable[[Any, Any], float],
        labels: object,
        at_least: dict[float, float] | None = None,
        at_most: dict[float, float] | None = None,
        title: str | None = None,
    ) -> None:
        if not (RESULT_FILE.search(file) and re.fullmatch(r"[A-Za-z][\w-]*\.\w+", file)):
            raise ValueError(f"{file!r} must be a plain name that ends in .csv, .npy, .npz, .pt or .pth")
        if bool(at_least) == bool(at_most):
            raise ValueError(
                "give either at_least= or at_most=, with points by score, as in {0.7: 1, 0.8: 3}"
            )
        sign, bound = (1, "at least") if at_least else (-1, "at most")
        steps = sorted((at_least or at_most or {}).items(), key=lambda step: sign * step[0])
        self._declare(Path(file).stem.replace("-", "_"), self.kind, title or f"The file {file}", None)
        self.result_file, self.labels, self.own_result = file, labels, b""
        self._reference = lambda: self.own_result
        form = self._spec(0, True, ResultFile(file))
        self._add(
            form, "has_form", f"`{file}` has the right form. Its score is not checked here.", lambda: {}
        )
        labels = to_data(labels, _MAX_LABEL_BYTES, _refuse_labels, keep=Keep.TYPES)
        for (_, before), (threshold, points) in pairwise([(0, 0), *steps]):
            if points <= before:
                raise ValueError(
                    "each better score must earn more points: give the points that it earns in all"
                )
            step = self._spec(round(points - before, 6), False, Reaches(file, score, labels, threshold, sign))
            self._add(step, f"reaches_{threshold:g}", f"Its score is {bound} {threshold:g}.", lambda: {})
        earned = ", ".join(f"{points:g} for {bound} {threshold:g}" for threshold, points in steps)
        self.details["result_file"] = file
        self.details["prompt"] = f"It is scored on hidden data. Points: {earned}."

    def read_own_file(self, *folders: Path) -> bytes:
        """Return the author's own result, from the first of these folders that has it."""
        path = next(
            (folder / self.result_file for folder in folders if (folder / self.result_file).is_file()), None
        )
        if path is None:
            raise ValueError(
                f"{self.result_file} is missing: put your own, which earns every step, beside checks.py"
            )
        if path.stat().st_size > MAX_FILE_MB * MEGABYTE:
            raise ValueError(
                f"{self.result_file} is over {MAX_FILE_MB} MB, which is too large for students to hand in"
            )
        self.own_result = path.read_bytes()
        return self.own_result

    def position_in(self, reference: dict[str, Any]) -> tuple[int, int]:
        return len(reference), 0


def _refuse_labels(value: object) -> object:
    raise ValueError(
        f"labels must be arrays, tables, tensors or containers of them, and not a {type(value).__name__}"
    )
