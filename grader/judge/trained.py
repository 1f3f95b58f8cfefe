"""Judges predictions or weights that are handed in as a file: first their form, and then their score.

The file is parsed in the sandbox. The labels and the author's `score` stay in the judge.
"""

import csv
import io
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from grader.core import hashing, wire
from grader.core.text import as_text
from grader.core.values import live
from grader.judge.base import Arguments, Judge, Trial, Verdict, wrong
from grader.judge.preview import number
from grader.judge.result_forms import CELL_END, ROW_END, Form, Misfit, describe_form, fitted, form_of
from grader.sandbox.guest.randomness import repeatably

_HOW_TO_SAVE = {
    ".csv": "Save it as UTF-8 text with commas, as table.to_csv(path) does",
    ".npy": "Save an array of numbers with np.save",
    ".npz": "Save arrays of numbers with np.savez",
    ".pt": "Save it with torch.save(model.state_dict(), path), and not the whole model",
}
_HOW_TO_SAVE[".pth"] = _HOW_TO_SAVE[".pt"]
_OF_TORCH = (".pt", ".pth")
_KEYS_OF_A_CHECKPOINT = ("state_dict", "model_state_dict", "model")
_DECIMAL_COMMA = r"[+-]?\d+,\d+([eE][+-]?\d+)?"
_MAY_BE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def _read_rows(content: bytes) -> list[list[str]]:
    """Return the rows of a table, with its cells as text."""
    text = as_text(content)
    lines = [line for line in io.StringIO(text, newline=None) if line.strip()]
    if "\0" in text:
        raise ValueError("not text")
    if re.fullmatch(r" *[\d.eE+-]+( +[\d.eE+-]+)+\s*", lines[-1]):  # as np.savetxt writes it
        return [line.lstrip("#").replace(",", " ").split() for line in lines]
    # A comma comes last, since it may be a decimal one. It is, if the first row has only one cell.
    delimiter = next((sign for sign in "\t;," if sign in lines[0]), ";")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return _with_decimal_points([[cell.strip() for cell in row] for row in rows], ";" in lines[0])


def _with_decimal_points(rows: list[list[str]], has_semicolons: bool) -> list[list[str]]:
    """Replace decimal commas by points, unless each of them could as well separate thousands."""
    numbers = {cell for row in rows for cell in row if "," in cell and re.fullmatch(_DECIMAL_COMMA, cell)}
    if not has_semicolons and all(re.fullmatch(_MAY_BE_THOUSANDS, cell) for cell in numbers):
        return rows
    return [[cell.replace(",", ".") if cell in numbers else cell for cell in row] for row in rows]


def _read_weights(content: bytes) -> dict[str, np.ndarray]:
    """Return a state dict's tensors, also from inside a checkpoint or from a model that was wrapped."""
    import torch

    saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    saved = next((saved[key] for key in _KEYS_OF_A_CHECKPOINT if isinstance(saved.get(key), dict)), saved)
    for prefix in ("module.", "_orig_mod."):  # from DataParallel and from torch.compile
        if all(key.startswith(prefix) for key in saved):
            saved = {key.removeprefix(prefix): tensor for key, tensor in saved.items()}
    return {
        key: t.detach().float().numpy() if t.itemsize == 2 else t.detach().numpy() for key, t in saved.items()
    }


def parse_file(content: object, suffix: str) -> dict[str, object]:
    """Parse a file, or return {} if it is damaged. An author's mistake is no file, and is already a value."""
    if not isinstance(content, bytes):
        return {"value": content}
    try:
        if suffix == ".csv":
            text = ROW_END.join(map(CELL_END.join, _read_rows(content)))
            return {"cells": np.frombuffer(text.encode(), np.uint8)}
        if suffix in _OF_TORCH:
            return {"value": _read_weights(content)}
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        return {"value": loaded if isinstance(loaded, np.ndarray) else dict(loaded)}
    except ImportError:
        raise
    except Exception:  # a damaged file can make a library raise almost anything
        return {}


class ResultFile(Judge):
    """Accepts a file that has the form of the author's own. That is all that a public case may check."""

    _is_public = True

    def __init__(self, file: str) -> None:
        self.file = file

    @property
    def _suffix(self) -> str:
        return "." + self.file.rpartition(".")[2].lower()

    def around(self, public: bool) -> Callable[..., object]:
        suffix = self._suffix

        def read_file(call: Callable[[], object], arguments: Arguments) -> object:
            return parse_file(call(), suffix)

        return read_file

    def expect(self, answer: Any) -> Form:
        if not answer:
            raise ValueError(f"{self.file} cannot be read. {_HOW_TO_SAVE[self._suffix]}")
        try:
            form = form_of(answer)
        except Misfit as misfit:
            raise ValueError(f"{self.file} {misfit.cause}") from None
        if self._suffix in _OF_TORCH:  # More layers mean another model, which the author's cannot load.
            form["has_no_others"] = True
        if self._is_public:
            form.pop("order", None)  # The author's rows may be sorted by their labels.
        return form

    def answer(self, got: object, trial: Trial) -> object:
        return wire.Opaque(f"the file {self.file}")

    def shown(self, trial: Trial) -> str:
        return describe_form(trial.expected)

    def compare(self, got: object, trial: Trial) -> Verdict:
        try:
            if type(got) is wire.Opaque:
                raise Misfit("shape", "is far larger than it should be")
            if type(got) is not dict or not got:
                raise Misfit("type", f"is empty, damaged or of another kind. {_HOW_TO_SAVE[self._suffix]}")
            return self._judge(fitted(got, trial.expected))
        except Misfit as misfit:
            verdict = wrong(misfit.failure_kind, f"{self.file} {misfit.cause}")
            verdict.summary = f"{self.file} does not have the form that is asked for."
            return verdict

    def _judge(self, result: Any) -> Verdict:
        return Verdict()

    def trace(self, got: Any, trial: Trial, verdict: Verdict) -> object:
        """Keep a hash of the values, since many different results have the same score."""
        try:
            return hashing.sha256(wire.encode(fitted(got, trial.expected)), 16)
        except (Misfit, TypeError):
            return verdict.message

    def alike(self, trace: object, known: object) -> bool:
        return trace == known


class Reaches(ResultFile):
    """Accepts a file whose `score(result, labels)` is at least `threshold`, or at most that if `sign` is -1."""

    _is_public = False

    def __init__(
        self, file: str, score: Callable[[Any, Any], float], labels: object, threshold: float, sign: int
    ):
        super().__init__(file)
        self.score, self.labels, self.threshold, self.sign = score, labels, threshold, sign

    def _judge(self, result: Any) -> Verdict:
        if self._suffix in _OF_TORCH:
            import torch

            result = {key: torch.tensor(array) for key, array in result.items()}
        labels = live(
            wire.decode(bytearray(wire.encode(self.labels)), [])
        )  # a copy, which `score` may change
        try:
            with repeatably(), np.errstate(all="ignore"):
                score = float(self.score(result, labels))
        except (ValueError, IndexError, ArithmeticError, RuntimeError) as error:
            # It ran on the author's file, so the student's values are the cause. Its text may quote a label.
            verdict = wrong("close", f"{self.file} cannot be scored: {error!r}")
            verdict.summary = (
                f"{self.file} holds values that cannot be scored, such as a class that does not exist."
            )
            return verdict
        # A score that equals the threshold but for rounding reaches it.
        if self.sign * score >= self.sign * self.threshold or math.isclose(score, self.threshold):
            return Verdict()
        verdict = wrong("close", f"Its score is {number(score)}, which does not reach {self.threshold:g}")
        verdict.summary = "Its score on the hidden data does not reach this step."
        return verdict
