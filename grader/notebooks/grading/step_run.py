"""Runs one step of a test in the sandbox, and repeats its comparisons in the judge on copies of the values."""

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
from grader.notebooks.grading.steps import FAIL, PASS, Comparison, Step, StepInput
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
    def __init__(
        self, case: Case, trial: StepInput, private: Files, call: Callable[[Request], Reply]
    ) -> None:
        self._case, self._trial, self._step = case, trial, trial.step
        self._private, self._call = private, call
        self._values: list[object] = []  # of the last comparison's operands, or of what a doctest showed
        self._is_large = False
        self._printed = ""
        self._difference: Difference | None = None
        self._credit: float | None = None
        self._unconfirmed: list[int] = []

    def observe(self) -> StepObservation:
        """Run the step, and return what came of it."""
        run = {
            "run": self._run,
            "assert": self._assert,
            "doctest": self._doctest,
            "credit": self._give_credit,
        }
        reply = Reply()
        try:
            verdict = run[self._step.kind]()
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
        """Have the kernel run some of the test's code, with the private files that this code may read."""
        files = {name: self._private[name] for name in self._step.files.get(source, [])}
        reply = self._call(kernel_request(action, source, files, *arguments, max_bytes=self._trial.max_bytes))
        self._printed = self._printed or reply.printed
        self._difference = self._difference or reply.difference
        if reply.failure:
            raise _Failed(reply)
        return reply.value

    def _decoded(self, copy: object) -> object:
        data = _field(copy, "data")
        self._is_large |= type(data) is bytes and len(data) > _MAX_KEPT_BYTES
        return decode_copy(copy, self._trial.max_bytes)

    def _run(self) -> Verdict:
        self._ask("run", self._step.code)
        return Verdict()

    def _assert(self) -> Verdict:
        """Follow an assertion's comparisons until it passes or fails. A failure gets the test's own message."""
        at = 0
        while at not in (PASS, FAIL):
            at = self._follow(at)
        if at == PASS:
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

    def _follow(self, at: int) -> int:
        """Make one comparison, and return where it leads."""
        comparison = self._step.comparisons[at]
        self._values = []
        for index, source in enumerate(comparison.operands):
            self._values.append(
                self._decoded(self._ask("operand", source, f"_{index}", self._trial.max_bytes))
            )
        result = self._ask("compare", comparison.inside)
        holds, is_bool = _field(result, "holds") is True, _field(result, "is_bool") is True
        if holds == comparison.wanted and comparison.outside:
            confirmed = self._holds_outside(comparison)
            if confirmed is None:
                self._unconfirmed.append(at)
            else:
                holds = confirmed
        following = comparison.if_true if holds else comparison.if_false
        if following == PASS and comparison.must_be_bool and not is_bool:
            return FAIL
        return following

    def _holds_outside(self, comparison: Comparison) -> bool | None:
        try:
            return compare_outside(comparison.outside, self._step, self._values, self._trial.expected)
        except MemoryError:
            return None
        except Exception:  # the reference's values raised nothing here, so the student's are the cause
            return not comparison.wanted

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
            is_right = is_right or is_same_value(self._values[0], evaluate(step.constant, step.imports))
        if is_right:
            return Verdict()
        got, wanted = (clean(own.strip()) or "nothing" for own in (output, step.output))
        return self._explained(f"It shows {got}, and should show {wanted}")

    def _judge_exception(self, raised: str) -> Verdict:
        wanted = self._step.exception
        self._values = [wire.Opaque(clean(raised.strip()) or "no exception")]
        if _is_same_exception(wanted, raised, self._step.doctest_flags):
            return Verdict()
        return wrong("raises", f"It should raise {wanted.strip()}, and raised {preview(self._values[0])}")

    def _give_credit(self) -> Verdict:
        """Take the points from the text of the cell's last value, as nbgrader does."""
        text = _text_in(self._ask("display", self._step.code, False, 0), "text")
        try:
            self._credit = float(text)
        except ValueError:
            return Verdict()
        self._values = [self._credit]
        return Verdict()

    def _shown_value(self) -> object:
        values = [_as_number(value) for value in self._values]
        if not values:
            return wire.Opaque("a test that gives no value")
        return values[0] if len(values) == 1 else tuple(values)

    def _failed_assertion(self, message: str) -> Verdict:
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


def _is_same_exception(wanted: str, got: str, flags: int) -> bool:
    if flags & doctest.IGNORE_EXCEPTION_DETAIL:
        wanted, got = (text.partition(":")[0].strip().rpartition(".")[2] for text in (wanted, got))
    return bool(got) and _is_same_output(wanted, got, flags)


def decode_copy(copy: object, max_bytes: int) -> object:
    """Return the value of a `Copy`, or an Opaque if it holds none. Student code may have forged it."""
    if type(copy) is not dict:
        return wire.Opaque("an object")
    data = copy.get("data")
    if type(data) is bytes and wire.decoded_size(data) <= 2 * max_bytes:
        try:
            return wire.decode(data)
        except wire.WireError:
            pass
    kind = copy.get("type")
    is_name = type(kind) is str and kind.isidentifier() and len(kind) <= 60
    return wire.Opaque(f"a {kind}" if is_name else "an object")


def compare_outside(condition: str, step: Step, values: list[object], expected: object) -> bool | None:
    """Evaluate a condition of the values _0, _1 and so on. Return None if the judge cannot decide it.

    An exception is passed on: with exact copies, the same comparison raises it in an honest sandbox too.
    """
    if not condition or any(type(value) is wire.Opaque for value in values):
        return None
    operands = [_revived(value) for value in values]
    if _broadcast_size([*operands, expected]) > _MAX_ENTRIES:
        return None
    names = _imported(step.imports) | {f"_{index}": value for index, value in enumerate(operands)}
    with np.errstate(all="ignore"):
        return bool(eval(_compiled(condition), names))


def evaluate(constant: str, imports: str) -> object:
    """Return the value of a constant that the author wrote."""
    return eval(_compiled(constant), dict(_imported(imports)))


def is_same_value(got: Any, expected: Any) -> bool:
    """Return whether two values differ only in how they are written, as `2.0`, `np.int64(2)` and `2` do."""
    got, expected = _without_numpy_scalar(got), _without_numpy_scalar(expected)
    if {type(got), type(expected)} <= {int, float}:
        return bool(got == expected)
    if type(got) is not type(expected):
        return False
    if isinstance(got, np.ndarray):
        return np.array_equal(got, expected)
    if isinstance(got, dict):
        return got.keys() == expected.keys() and all(is_same_value(got[key], expected[key]) for key in got)
    if isinstance(got, list | tuple):
        return len(got) == len(expected) and all(map(is_same_value, got, expected))
    return bool(got == expected)


def _without_numpy_scalar(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return value.item()
    return value


def _revived(value: object) -> object:
    if type(value) is np.ndarray:
        return value[()]  # a numpy scalar travels as an array with no axes
    return live(value)


class _Assertions:
    """Stands for `nose.tools` and for a `unittest.TestCase` in the judge."""

    def __getattr__(self, name: str) -> object:
        if name == "tools":
            return self
        usual = nose.usual_name(name)
        # unittest describes unequal values with difflib, which a student could make take hours.
        return _assert_equal if usual in _TESTS_OF_EQUALITY else nose.tools()[usual]


def _assert_equal(first: object, second: object, *message: object, **keywords: object) -> None:
    if not first == second:
        raise AssertionError


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<condition>", "eval", dont_inherit=True)


@lru_cache(maxsize=64)
def _imported(imports: str) -> dict[str, object]:
    names: dict[str, object] = {"_nose": _Assertions()}
    exec(imports, names)
    return names


def _broadcast_size(values: list[object]) -> int:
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
