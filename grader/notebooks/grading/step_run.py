"""Runs one step of a test in the sandbox, and repeats its comparisons in the judge on copies of the values."""

import contextlib
import doctest
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.result import Difference, Files
from grader.core.values import live
from grader.engine.plan import Case
from grader.engine.problem_run import Observation
from grader.judge.base import Verdict, wrong
from grader.judge.close import Close
from grader.judge.preview import preview
from grader.notebooks.grading.steps import Comparison, Condition, StepInput
from grader.notebooks.guest import nose
from grader.sandbox.host.calls import Reply, Request, clean

_MAX_KEPT_BYTES = 4 * MEGABYTE  # of a value that is kept for the feedback, once it has been compared
_ROOM_FOR_TEXTS = 16 * MEGABYTE
_CLASS = re.compile(r"<class '(?:builtins\.)?([\w.]+)'>")

_MAX_ENTRIES = 1 << 24  # that the values of one comparison may broadcast to
_TESTS_OF_EQUALITY = {
    f"assert_{kind}equal" for kind in ("", "list_", "tuple_", "dict_", "set_", "multi_line_")
}
NUMPY_NAMES = "import numpy as np\nfrom numpy import array, nan, inf, float32, float64, int32, int64, uint8"
"""The imports with which the text of a numpy value can be evaluated."""


@dataclass
class StepObservation(Observation):
    """What came of one step."""

    trial: StepInput
    credit: float | None = None  # the points that the test gave, if it ends in a number
    unconfirmed: tuple[int, ...] = ()  # the comparisons that held, and that the judge could not repeat


def kernel_request(action: str, *arguments: object, max_bytes: int = 0) -> Request:
    """Return a call of one of the kernel's methods. With `keep`, a thread that lives on ends nothing."""
    return Request(action, list(arguments), 2 * max_bytes + _ROOM_FOR_TEXTS, keep="objects")


def is_fatal(reply: Reply) -> bool:
    """Return whether the reply says that the process ended, as after a time-out or a crash."""
    return bool(reply.failure) and (reply.failure != "error" or not reply.exception)


class _Failed(Exception):
    """A request raised an exception, or ended the process."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class StepRun:
    """One run of one step. `call` sends a request to the sandbox."""

    def __init__(
        self, case: Case, trial: StepInput, private: Files, call: Callable[[Request], Reply]
    ) -> None:
        self._case, self._trial, self._step = case, trial, trial.step
        self._private, self._call = private, call
        self._values: list[object] = []  # of the last comparison's operands, or of what a doctest showed
        self._is_large = False
        self._is_bool = False  # whether the condition so far gave a bool, and not just something true
        self._printed = ""
        self._difference: Difference | None = None
        self._credit: float | None = None
        self._unconfirmed: list[int] = []

    def observe(self) -> StepObservation:
        """Run the step, and return what came of it."""
        reply = Reply()
        try:
            verdict = self._verdict()
        except _Failed as failed:
            if failed.reply.exception == "AssertionError" and not failed.reply.place:  # the test's own
                verdict = self._failed_assertion(failed.reply.text.partition(": ")[2])
            elif self._has_value_of_wrong_kind(failed.reply):
                verdict = self._failed_assertion("")
            else:
                reply = failed.reply
                verdict = wrong(reply.failure or "error", "")
        if not reply.failure:
            reply.value = wire.Opaque("a large value") if self._is_large else self._shown_value()
        reply.printed, reply.difference = self._printed, self._difference
        return StepObservation(
            self._case, self._trial, reply, verdict, credit=self._credit, unconfirmed=tuple(self._unconfirmed)
        )

    def _has_value_of_wrong_kind(self, reply: Reply) -> bool:
        """Return whether the comparison raised because of the answer's type or shape, which says more."""
        is_from_comparison = bool(self._values) and not reply.place and not is_fatal(reply)
        if not (is_from_comparison and self._step.constant):
            return False
        return bool(Close().compare(self._shown_value(), self._trial).failure_kind)

    def _ask(self, action: str, source: str, *arguments: object) -> object:
        """Have the kernel run some test code, with the private files that it may read, and return the value.

        Raise `_Failed` if the code raises or the process ends.
        """
        files = {name: self._private[name] for name in self._step.files.get(source, [])}
        reply = self._call(kernel_request(action, source, files, *arguments, max_bytes=self._trial.max_bytes))
        self._printed = self._printed or reply.printed
        self._difference = self._difference or reply.difference
        if reply.failure:
            raise _Failed(reply)
        return reply.value

    def _decoded(self, copy: object) -> object:
        """Return the value of a `Copy`, or an Opaque if it holds none. Student code may have forged it."""
        data, kind = _field(copy, "data"), _text_in(copy, "type")
        if type(data) is bytes:
            self._is_large |= len(data) > _MAX_KEPT_BYTES
            if wire.decoded_size(data) <= 2 * self._trial.max_bytes:
                with contextlib.suppress(wire.WireError):
                    return wire.decode(data)
        if kind.isidentifier() and len(kind) <= 60:
            return wire.Opaque(f"a {kind}")
        return wire.Opaque("an object")

    def _verdict(self) -> Verdict:
        """Run the step in the way of its kind. Raise `_Failed` if its code raises."""
        step = self._step
        if step.kind == "assert":
            return self._assert()
        if step.kind == "doctest":
            return self._doctest()
        if step.kind == "credit":
            # nbgrader takes the points from the text of the cell's last value, if that is a number.
            text = _text_in(self._ask("display", step.code, False, 0), "text")
            with contextlib.suppress(ValueError):
                self._credit = float(text)
                self._values = [self._credit]
        else:
            self._ask("run", step.code)
        return Verdict()

    def _assert(self) -> Verdict:
        """Evaluate an assertion's condition. A failure gets the test's own message."""
        wanted = self._step.shows is not False
        holds = self._holds(self._step.condition, wanted)
        if holds == wanted and (self._step.shows is None or self._is_bool):
            return Verdict()
        message = ""
        try:
            if self._step.code:
                self._ask("run", self._step.code)
        except _Failed as failed:  # this code is there to raise, with the test's own message
            if is_fatal(failed.reply):
                raise
            message = failed.reply.text.partition(": ")[2]
        return self._failed_assertion(message)

    def _holds(self, condition: Condition, wanted: bool) -> bool:
        """Evaluate a condition as lazily as Python does. `wanted` is the truth that helps the assertion to pass."""
        if isinstance(condition, int):
            return self._compare(condition, wanted)
        operator, parts = condition
        if operator == "and":
            return all(self._holds(part, wanted) for part in parts)
        if operator == "or":
            return any(self._holds(part, wanted) for part in parts)
        holds = not self._holds(parts[0], not wanted)
        self._is_bool = True
        return holds

    def _compare(self, at: int, wanted: bool) -> bool:
        """Return whether comparison `at` holds. If the sandbox's answer favours the student, the judge repeats it.

        One that the judge cannot repeat stands, and is recorded as unconfirmed.
        """
        comparison, max_bytes = self._step.comparisons[at], self._trial.max_bytes
        self._values = []
        for index, source in enumerate(comparison.operands):
            self._values.append(self._decoded(self._ask("operand", source, f"_{index}", max_bytes)))
        result = self._ask("compare", comparison.inside)
        holds, self._is_bool = _field(result, "holds") is True, _field(result, "is_bool") is True
        if holds != wanted or not comparison.outside:
            return holds
        try:
            confirmed = self._compare_outside(comparison)
        except MemoryError:
            confirmed = None
        except Exception:  # the reference's values raised nothing here, so the student's are the cause
            return not wanted
        if confirmed is None:
            self._unconfirmed.append(at)
            return holds
        return confirmed

    def _compare_outside(self, comparison: Comparison) -> bool | None:
        """Evaluate a comparison on the copies of its operands. Return None if the judge cannot decide it."""
        if any(type(value) is wire.Opaque for value in self._values):
            return None
        # A numpy scalar travels as an array with no axes.
        operands = [value[()] if type(value) is np.ndarray else live(value) for value in self._values]
        if _broadcast_size([*operands, self._trial.expected]) > _MAX_ENTRIES:
            return None
        names = _imported(self._step.imports) | {f"_{index}": value for index, value in enumerate(operands)}
        with np.errstate(all="ignore"):
            return bool(eval(_compiled(comparison.outside), names))

    def _doctest(self) -> Verdict:
        """Run a doctest's example, and judge what it shows or raises."""
        step = self._step
        shown = self._ask("display", step.code, bool(step.exception), self._trial.max_bytes)
        if step.exception:
            return self._judge_exception(_text_in(shown, "exception"))
        output, text = _text_in(shown, "output"), _text_in(shown, "text")
        # What the student's code prints costs nothing, so the text of the value alone will do.
        is_right = any(_is_same_output(step.output, got, step.doctest_flags) for got in (output, text))
        self._values = [output.rstrip()]
        if step.constant:
            output, self._values = text, [self._decoded(_field(shown, "value"))]
            is_right = is_right or _is_same_value(self._values[0], evaluate(step.constant, step.imports))
        if is_right:
            return Verdict()
        got, wanted = (clean(own.strip()) or "nothing" for own in (output, step.output))
        return self._explained(f"It shows {got}, and should show {wanted}")

    def _judge_exception(self, raised: str) -> Verdict:
        """Judge the last line of the traceback of a doctest that expects one."""
        step = self._step
        self._values = [wire.Opaque(clean(raised.strip()) or "no exception")]
        wanted, got = step.exception, raised
        if step.doctest_flags & doctest.IGNORE_EXCEPTION_DETAIL:
            wanted, got = (text.partition(":")[0].strip().rpartition(".")[2] for text in (wanted, got))
        if got and _is_same_output(wanted, got, step.doctest_flags):
            return Verdict()
        return wrong(
            "raises", f"It should raise {step.exception.strip()}, and raised {preview(self._values[0])}"
        )

    def _shown_value(self) -> object:
        """Return what the feedback and the hints take for the student's value in this step."""
        values = [_as_number(value) for value in self._values]
        if not values:
            return wire.Opaque("a test that gives no value")
        return values[0] if len(values) == 1 else tuple(values)

    def _failed_assertion(self, message: str) -> Verdict:
        """Return the verdict on a failed assertion, which ends with the test's own message."""
        message = message.strip().rstrip(".")
        if self._step.kind != "assert":
            return wrong("property", message or "An assertion of the test failed")
        cause = f"`{clean(self._step.text)}` does not hold"
        if len(self._values) == 1:
            cause += f", since the value is {preview(self._shown_value())}"
        verdict = self._explained(cause)
        if message:
            verdict.message += f". {message}"
        return verdict

    def _explained(self, otherwise: str) -> Verdict:
        """Return the failure, in the words of the usual judge where the step expects one constant."""
        if not self._step.constant:
            return wrong("close" if self._step.kind == "doctest" else "property", otherwise)
        verdict = Close().compare(self._shown_value(), self._trial)
        return verdict if verdict.failure_kind else wrong("close", otherwise)


def _as_number(value: object) -> object:
    """Turn a numpy scalar into Python's. Single precision stays visible to the hints."""
    if type(value) is np.ndarray and value.ndim == 0 and value.dtype != np.float32:
        return value.item()
    return value


def _field(reply: object, key: str) -> object:
    """Return one field of what the kernel sent, which student code may have forged."""
    return reply.get(key) if type(reply) is dict else None


def _text_in(shown: object, key: str) -> str:
    text = _field(shown, key)
    return text if type(text) is str else ""


def _is_same_output(wanted: str, got: str, flags: int) -> bool:
    """Compare as doctest does. Jupyter saves a class as `int`, which Python shows as `<class 'int'>`."""
    wanted, got = (_tidied(_CLASS.sub(r"\1", text)) for text in (wanted.replace("<BLANKLINE>", ""), got))
    return doctest.OutputChecker().check_output(wanted, got, flags)


def _tidied(text: str) -> str:
    """Drop the blank space at the ends of lines and of the text, which a saved notebook does not keep well."""
    return "".join(f"{line.rstrip()}\n" for line in text.strip("\n").splitlines())


def evaluate(constant: str, imports: str) -> object:
    """Return the value of a constant that the author wrote."""
    return eval(_compiled(constant), dict(_imported(imports)))


def _is_same_value(got: Any, expected: Any) -> bool:
    """Return whether two values differ only in how they are written, as `2.0`, `np.int64(2)` and `2` do."""
    got, expected = _without_numpy_scalar(got), _without_numpy_scalar(expected)
    if {type(got), type(expected)} <= {int, float}:
        return bool(got == expected)
    if type(got) is not type(expected):
        return False
    if isinstance(got, np.ndarray):
        return np.array_equal(got, expected)
    if isinstance(got, dict):
        return got.keys() == expected.keys() and all(_is_same_value(got[key], expected[key]) for key in got)
    if isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(_is_same_value, got, expected))
    return bool(got == expected)


def _without_numpy_scalar(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return value


class _Assertions:
    """Stands for `nose.tools` and for a `unittest.TestCase` in the judge."""

    def __getattr__(self, name: str) -> object:
        if name == "tools":
            return self
        usual = nose.usual_name(name)
        # unittest describes unequal values with difflib, which a student could make take hours.
        return _assert_equal if usual in _TESTS_OF_EQUALITY else nose.tools()[usual]


def _assert_equal(first: object, second: object, *message: object, **keywords: object) -> None:
    """Raise AssertionError unless the two values are equal. Any message is ignored."""
    if not first == second:
        raise AssertionError


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<condition>", "eval", dont_inherit=True)


@lru_cache(maxsize=64)
def _imported(imports: str) -> dict[str, object]:
    """Run a step's imports in the judge, and return the names that they bind."""
    names: dict[str, object] = {"_nose": _Assertions()}
    exec(imports, names)
    return names


def _broadcast_size(values: list[object]) -> int:
    """Return how many entries numpy would make to compare these values, or 0 if it would refuse."""
    shapes = []
    for value in values:
        try:
            shapes.append(np.shape(value) if isinstance(value, list | tuple) else getattr(value, "shape", ()))
        except ValueError:  # a ragged list
            continue
    try:
        return math.prod(np.broadcast_shapes(*shapes))
    except ValueError:
        return 0
