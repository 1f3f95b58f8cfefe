"""Hashes what a failed problem gave on all of its inputs, so that staff can treat equal wrong answers together.

Two ways to write one slip differ by rounding errors, by the order of a dict, or by a list in place of an array.
None of those changes the hash.
"""

import hashlib
import logging
from collections import Counter
from typing import Any

import numpy as np

from grader.core import hashing, wire
from grader.core.result import Likeness
from grader.core.values import Adapter, field_values
from grader.core.values.tables import Table
from grader.engine.problem_run import Observation, ProblemRun
from grader.judge.choices import IsOption
from grader.judge.transcript import Transcript, is_exchange

_BITS = 26  # of each number that count, which is nearly 8 digits
_BITS_IN_SINGLE_PRECISION = 12
_BITS_IN_A_FLOAT = 53
_NAN = 2**62  # stands for each of NaN's many bit patterns; no rounded number is as large
_NOISE = 1e-12  # An entry that is this much smaller than the largest counts as 0.
_TINY = 1e-9
_ROUND_UP_FROM = 0.618  # Exact results often lie at a half, where a rounding error would decide.
_NUMBERS = (int, float, np.float64)
_EMPTY_LAYOUTS: list[object] = ["None", "''", (0,), {}]


def digest_of(run: ProblemRun) -> tuple[str | None, Likeness]:
    """Return the hash of a run's failures, and what two runs with that hash have in common. It never raises."""
    try:
        return _digest_of(run)
    except Exception:  # an author's judge may not foresee every wrong answer
        logging.getLogger(__name__).info("No digest for %s.", run.problem.name, exc_info=True)
        return None, "nothing"


def _digest_of(run: ProblemRun) -> tuple[str, Likeness]:
    failures, outputs, positions = [], [], Counter[str]()
    for seen in run.observations:
        positions[seen.case.name] += 1
        if not seen.verdict.failure_kind:
            continue
        failures.append([seen.case.name, positions[seen.case.name], *_describe_failure(seen)])
        if not seen.reply.failure:
            outputs.append(_Output(seen))
            failures[-1].append(outputs[-1].digest)
    return hashing.sha256(ascii(failures), 16), _likeness(run, outputs)


def _describe_failure(seen: Observation) -> list[object]:
    """List the input of a failed trial, what was expected, and how it failed."""
    parts: list[object] = [seen.verdict.failure_kind, seen.reply.modified]
    if not seen.case.is_property:
        parts += [seen.trial.shown_input, seen.trial.shown_expected]
    # In these the fault may lie outside what is hashed of the value.
    is_about_table = type(seen.trial.expected) is Table and seen.verdict.failure_kind != "close"
    if seen.reply.failure or seen.case.is_property or seen.trial.state or is_about_table:
        parts.append(seen.cause)
    return parts


def _likeness(run: ProblemRun, outputs: list["_Output"]) -> Likeness:
    """Say how much equal failures prove. Unrelated work can raise one error, or give 0 or None for every input."""
    if any(seen.reply.failure and not seen.reply.exception for seen in run.failures):
        return "nothing"
    if any(output.is_partial for output in outputs) or all(output.is_bare_verdict for output in outputs):
        return "symptoms"
    return "values" if _depends_on_input(run, outputs) else "symptoms"


def _depends_on_input(run: ProblemRun, outputs: list["_Output"]) -> bool:
    """Say whether an answer gave two different results that are not blank, or one if it has only one input."""
    different = {output.digest for output in outputs if not output.is_blank}
    enough = 1 if run.problem.traits.is_value or len(run.observations) == 1 else 2
    for seen in run.observations:
        if len(different) < enough and not seen.verdict.failure_kind and not seen.case.is_property:
            different.add(_Output(seen).digest)
    return len(different) >= enough


def _judged_value(seen: Observation) -> object:
    """Return a call's result without what no judge looks at, such as a program's prompts or a choice's spelling."""
    judge, value = seen.case.judge, seen.reply.value
    if judge.by_chance:
        return value[0]
    if isinstance(judge, IsOption):
        return judge.read(value) or value
    if not is_exchange(seen.trial.expected):
        return seen.trial.in_order(value)
    run = Transcript(value)
    if run.is_waiting:
        return wire.Opaque(run.printed)  # It was stopped, so what it would have done is unknown.
    parts = [run.printed.rstrip(), run.files, run.returned, run.ending]
    return None if run.returned is None and parts == ["", {}, None, "success"] else parts


class _Output:
    """What one call returned, as a hash."""

    def __init__(self, seen: Observation) -> None:
        value = _judged_value(seen)
        flat = _Flattened(value)
        entries = flat.entries()
        largest = scale = _largest(entries)
        if largest < _TINY:  # Only the expected value tells a small result from a rounding error.
            scale = max(largest, _largest(_Flattened(seen.trial.expected).entries()))
        digest = hashlib.sha256(ascii(flat.layout).encode())
        digest.update(_rounded(entries, flat.bits, scale * _NOISE).data)
        self.digest = digest.hexdigest()
        self.is_partial = flat.is_partial
        # A blank is None, empty, or has no numbers but 0, NaN and infinities.
        self.is_blank = flat.layout in _EMPTY_LAYOUTS or (entries.size > 0 and not largest)
        # An imported test such as `assert is_sorted(x)` shows only that it failed.
        self.is_bare_verdict = seen.verdict.failure_kind == "property" and type(value) is bool


class _Flattened:
    """A value, split into its numbers and the layout of all else."""

    def __init__(self, value: object) -> None:
        self.bits = _BITS
        self.is_partial = False  # whether some of the value could not be sent to the judge
        self._runs: list[np.ndarray] = [np.zeros(0)]
        self.layout = self._split(value)

    def entries(self) -> np.ndarray:
        return np.concatenate(self._runs)

    def _split(self, value: Any) -> object:
        """Collect a value's numbers and return its layout. That of numbers alone is their shape, as a tuple."""
        if isinstance(value, np.ndarray | np.generic):
            return self._split_array(np.asarray(value))
        if type(value) in (float, complex) or (type(value) is int and abs(value) < 2**_BITS):
            return self._split_array(np.array(value))
        if isinstance(value, list | tuple):
            return self._split_sequence(value)
        if isinstance(value, dict):
            return {ascii(key): self._split(value[key]) for key in sorted(value, key=ascii)}
        if isinstance(value, set | frozenset):
            return ["set", self._split(sorted(value, key=ascii))]
        if type(value) is Table:  # The names of a Series and of an index depend on how it was made.
            columns = [column.bare() for column in value.columns]
            return ["table", *map(self._split, (value.row_labels, value.column_labels, columns))]
        if isinstance(value, Adapter):
            return [type(value).__name__, *map(self._split, field_values(value))]
        self.is_partial |= type(value) is wire.Opaque
        return hex(value) if type(value) is int else ascii(value)

    def _split_sequence(self, items: Any) -> object:
        if all(type(item) in _NUMBERS and abs(item) < 2**_BITS for item in items):
            return self._split_array(np.array(items, dtype=float))
        layouts = [self._split(item) for item in items]
        first = layouts[0]
        if type(first) is tuple and layouts.count(first) == len(layouts):
            return (len(layouts), *first)
        return layouts

    def _split_array(self, array: np.ndarray) -> object:
        kind = array.dtype.kind
        if kind == "c":
            return ["complex", self._split_array(array.real), self._split_array(array.imag)]
        if kind not in "fiu" or (kind != "f" and _largest(array.astype(float)) >= 2**_BITS):
            return self._split(array.tolist())  # Large integers are compared exactly.
        if kind == "f" and array.itemsize < 8:
            self.bits = _BITS_IN_SINGLE_PRECISION
        self._runs.append(array.ravel())
        return array.shape


def _largest(entries: np.ndarray) -> float:
    """Return the size of the largest finite entry, or 0 if there is none."""
    return float(np.abs(entries[np.isfinite(entries)]).max(initial=0))


def _rounded(entries: np.ndarray, bits: int, noise: float) -> np.ndarray:
    """Return an integer for each entry, which is the same for entries that agree in that many significant bits."""
    # A float's last bits are its least significant, so rounding it is rounding its bit pattern.
    dropped = _BITS_IN_A_FLOAT - bits
    rounded = (entries.view(np.int64) + int((1 - _ROUND_UP_FROM) * 2**dropped)) >> dropped
    rounded[np.abs(entries) <= noise] = 0
    rounded[np.isnan(entries)] = _NAN
    return rounded
