"""A test is a list of steps. Each sends some code in, and what it gives is compared out here."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import live
from grader.engine.plan import CaseInput
from grader.judge.base import Question, Verdict, wrong
from grader.judge.close import Close
from grader.judge.compare import Tolerance, matches
from grader.judge.preview import preview
from grader.sandbox.host.calls import Reply, Request, clean
from grader.sandbox.notebooks import nose

_MOST_ENTRIES = 1 << 24  # that the values of one comparison may broadcast to
_EXACT = Tolerance(0, 0, nan_matches=True)


@dataclass
class Step:
    """Only `form` and `sources` enter the sandbox. A plan holds it as the `options` of an input."""

    form: str  # "run", "holds", "either", "raises", "shows" or "credit"
    sources: list[str]
    text: str  # as the test has it
    condition: str = ""  # of the values _0, _1 and so on; or the text that is to be shown
    constant: str = ""  # what the one value is compared with, if that is all there is to it
    imports: str = ""  # for those two
    message: str = ""  # the assertion's own
    is_weak: bool = False  # whether what is expected goes into the sandbox too
    whole: str = ""  # what to run instead, where the values cannot leave the sandbox


@dataclass
class StepInput(CaseInput):
    step: Step = field(init=False)

    def __post_init__(self) -> None:
        self.step = Step(**self.options)
        vars(self)["shown_input"] = self.step.text

    @staticmethod
    def of(stored: CaseInput) -> "StepInput":
        return StepInput(**{name: getattr(stored, name) for name in CaseInput.__dataclass_fields__})

    def as_request(self) -> Request:
        return kernel_request(
            "step", self.step.form, self.step.sources, self.max_bytes, max_bytes=self.max_bytes
        )

    def judge(self, reply: Reply) -> Verdict:
        """It leaves in the reply the value that is to be shown."""
        if reply.exception == "AssertionError" and not reply.place:  # the test's own, and not the student's
            cause = reply.text.partition(": ")[2]
            reply.failure = reply.exception = None
            reply.value = wire.Opaque("a failed assertion")
            return wrong("property", cause.rstrip(".") or "An assertion of the test failed")
        if reply.failure:
            return wrong(reply.failure, "")
        values = self._decoded(reply.value)
        reply.value = values[0] if len(values) == 1 or self.step.form == "shows" else tuple(values)
        if self.step.form == "raises":
            return self._raised(reply, *values)
        if self.step.form == "shows":
            return self._shown(reply, *values)
        if self.step.form in ("run", "credit") or self._holds(values):
            return Verdict()
        is_one_value = [source.partition(":")[0] for source in self.step.sources] == ["value"]
        cause = f", since the value is {preview(reply.value)}" if is_one_value else ""
        return self._explained(reply.value, f"`{clean(self.step.text)}` does not hold{cause}")

    def _decoded(self, sent: Any) -> list[Any]:
        count = {"run": 0, "raises": 2, "shows": 3}.get(self.step.form, len(self.step.sources))
        try:
            values = wire.decode(sent) if wire.decoded_size(sent) <= 2 * self.max_bytes else None
        except (wire.WireError, TypeError):
            values = None
        is_sound = type(values) is list and len(values) == count
        return values if is_sound else [wire.Opaque("a value far larger than the answer")] * count  # type: ignore[return-value]

    def _holds(self, values: list[Any]) -> bool:
        if self.step.form == "holds" and any(type(value) is wire.Opaque for value in values):
            return False
        names = dict(_imported(self.step.imports))
        try:
            given = [value[()] if type(value) is np.ndarray else live(value) for value in values]
            if _broadcast_size([*given, self.expected]) > _MOST_ENTRIES:
                return False
            names |= {f"_{index}": value for index, value in enumerate(given)}
            with np.errstate(all="ignore"):
                return bool(eval(_compiled(self.step.condition), names))
        except Exception:  # it holds of the reference's values, so the student's are the cause
            return False

    def _raised(self, reply: Reply, kinds: Any, text: Any) -> Verdict:
        reply.value = wire.Opaque(clean(kinds[0]) if type(kinds) is list and kinds else "no exception")
        if self._holds([kinds, text]):
            return Verdict()
        return wrong("raises", f"It should raise {self.expected}, and raised {preview(reply.value)}")

    def _shown(self, reply: Reply, value: Any, text: Any, printed: Any) -> Verdict:
        """The text will do, and so will the value, however this version of its library writes it."""
        wanted, shown = _lines(self.step.condition), f"{printed}{text}"
        if wanted in (_lines(shown), _lines(f"{text}")):
            return Verdict()
        if not self.step.constant:
            reply.value = shown.rstrip()
            return wrong(
                "close", f"It shows {preview(reply.value)}, and should show {preview(self.expected)}"
            )
        kinds = {float if type(side) is int else type(side) for side in (value, self.expected)}
        if len(kinds) == 1 and matches(value, self.expected, _EXACT):
            return Verdict()
        return self._explained(
            value, f"It gives {clean(text) or 'None'}, and should give {preview(self.expected)}"
        )

    def _explained(self, got: Any, otherwise: str) -> Verdict:
        verdict = Close().compare(got, self) if self.step.constant else Verdict()
        if not verdict.failure_kind:
            verdict = wrong("close" if self.step.constant else "property", otherwise)
        if self.step.message:
            verdict.message += f". {self.step.message.rstrip('.')}"
        return verdict


class Compared(Close):
    """Lets the general patterns see the steps that compare one value with a constant."""

    def for_patterns(self, got: Any, question: Question) -> tuple[Any, Tolerance] | None:
        is_plain = isinstance(question, StepInput) and question.step.constant
        return super().for_patterns(got, question) if is_plain else None

    def shown(self, question: Question) -> str | None:
        is_bare = isinstance(question, StepInput) and not question.step.constant and question.expected is None
        return "that the test holds" if is_bare else None


def kernel_request(action: str, *arguments: Any, max_bytes: int = 0) -> Request:
    # A live thread ends nothing.
    return Request(action, list(arguments), 2 * max_bytes + 1024, keep="objects")


def evaluate(constant: str, imports: str) -> Any:
    """Runs the author's code."""
    return eval(_compiled(constant), dict(_imported(imports)))


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<condition>", "eval", dont_inherit=True)


@lru_cache(maxsize=64)
def _imported(imports: str) -> dict[str, Any]:
    names: dict[str, Any] = {"_nose": SimpleNamespace(**nose.tools())} if "_nose" in imports else {}
    exec(imports, names)
    return names


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip("\n").split("\n")]


def _broadcast_size(values: list[Any]) -> int:
    shapes = []
    for value in values:
        try:
            shapes.append(np.shape(value) if isinstance(value, list | tuple) else getattr(value, "shape", ()))
        except ValueError:  # ragged
            continue
    try:
        return math.prod(np.broadcast_shapes(*shapes))
    except ValueError:
        return 0
