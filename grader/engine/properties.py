"""Runs an author's assertions in the judge, over proxies of things that stay in the sandbox."""

import builtins
import inspect
import time
import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from grader.core import wire
from grader.core.values import adapted_in, live
from grader.engine.plan import CaseInput
from grader.errors import AuthorError, SandboxError
from grader.judge.base import Question, Verdict, wrong
from grader.loader.kinds import KINDS
from grader.sandbox.guest.runner import load_code
from grader.sandbox.host.calls import Reply, Request, clean
from grader.sandbox.host.session import LocalSession, Session
from grader.sandbox.packing import pack

_KEPT_RESULTS = 20
_KEPT_WEIGHT = 100_000
_FORWARDED = "len getitem setitem delitem contains iter next add sub mul truediv matmul neg float int str"


class _Abandoned(BaseException):
    """Unwinds the author's code when the student's process is gone."""


class _Conversation:
    def __init__(self, session: Session | LocalSession, trial: CaseInput, seconds: float) -> None:
        self.session, self.max_bytes, self.seconds = session, trial.max_bytes, seconds * trial.time_factor
        self.time_factor = trial.time_factor
        self.options, self.has_types = trial.options, False
        self._first_options = {"seed": trial.arguments["rng"].number % 2**32}
        self.results: list[Any] = []
        self.last = Reply()
        self.raised: BaseException | None = None
        self._judged_from = time.thread_time()
        self._used = 0.0

    def ask(
        self, target: str | wire.Handle, arguments: Any = (), keywords: Any = None, **options: Any
    ) -> Any:
        sent = {name: _sendable(value) for name, value in (keywords or {}).items()}
        request = Request(
            target,
            list(map(_sendable, arguments)),
            self.max_bytes,
            self.time_factor,
            keywords=sent,
            **options,
            **self.options,
            **self._first_options,
        )
        self._first_options = {}
        # The limit is for the whole property, since its loop may go on as long as the answers are wrong.
        left = self.seconds - self._used - (time.thread_time() - self._judged_from)
        if left <= 0 and isinstance(self.session, Session):
            self.last = Reply(failure="timeout")
        else:
            self.session.open()
            before = self.session.cpu_time()
            (self.last,) = self.session.call([request], left / self.time_factor)
            self._used += max(self.session.cpu_time() - before, 0)
        if self.last.failure == "timeout":
            self.last.message = f"It did not finish within {self.seconds:g} s."
        if self.last.failure == "error" and self.last.exception:
            kind = getattr(builtins, self.last.exception)
            self.raised = (
                kind.__new__(kind, self.last.text) if _is_simple(kind) else Exception(self.last.text)
            )
            raise self.raised
        if self.last.failure:
            raise _Abandoned
        value = self.last.value
        if len(self.results) < _KEPT_RESULTS and type(value) is not wire.Handle:
            self.results.append(
                value if wire.decoded_size(wire.encode(value)) < _KEPT_WEIGHT else "a large value"
            )
        if "types" in self.options and list(adapted_in(value)):
            value, self.has_types = live(value), True
        return self._proxied(value)

    def _proxied(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._proxied, value))
        if type(value) is dict:
            return {key: self._proxied(item) for key, item in value.items()}
        return Proxy(self, value) if type(value) is wire.Handle else value


def _is_simple(kind: type) -> bool:
    return issubclass(kind, Exception) and "Group" not in kind.__name__


class Proxy:
    def __init__(
        self,
        conversation: _Conversation,
        target: str | wire.Handle,
        is_class: bool = False,
        parts: Sequence[str] = (),
    ) -> None:
        """`parts` names the items of the tuple that the reference's function returns."""
        vars(self).update(_conversation=conversation, _target=target, _is_class=is_class, _parts=list(parts))

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        keep = "always" if self._is_class else "objects"
        if not self._parts:
            return self._conversation.ask(self._target, arguments, keywords, keep=keep)
        result = self._conversation.ask(self._target, arguments, keywords, keep=keep, record=True)
        return Question({}, tuple(self._parts), self._parts).in_order(result)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._conversation.ask(self._target, member=name, read=True, keep="objects")

    def __setattr__(self, name: str, value: Any) -> None:
        self._conversation.ask(self._target, [name, value], member="__setattr__", keep="objects")

    # Comparisons are not forwarded either: an object that claims to equal everything must not pass.
    def __bool__(self) -> bool:
        raise TypeError("an object was given where True or False was wanted")


def _forward(name: str) -> Any:
    return lambda self, *arguments: self._conversation.ask(
        self._target, arguments, member=name, keep="objects"
    )


for _name in _FORWARDED.split():
    setattr(Proxy, f"__{_name}__", _forward(f"__{_name}__"))


def _sendable(value: Any) -> Any:
    if isinstance(value, Proxy):
        return value._target
    if isinstance(value, np.random.Generator):
        return wire.Seed(int(value.integers(1 << 62)))
    if callable(value):
        return pack(value, secret=False)
    return np.array(value) if isinstance(value, np.ndarray) else value


def run_property(trial: CaseInput, session: Session | LocalSession, seconds: float) -> tuple[Reply, Verdict]:
    """The reply's value is the list of the first results, by which a mistake is known."""
    check, conversation = (
        load_code(trial.arguments["check"]),
        _Conversation(session, trial, seconds),
    )
    verdict = Verdict()
    try:
        given: dict[str, Any] = {}
        for name in inspect.signature(check).parameters:
            if name == "rng":
                given[name] = np.random.default_rng(trial.arguments["rng"].number)
            elif (kind := KINDS[trial.arguments["kinds"][name]]).is_value:
                given[name] = conversation.ask(name, read=True, keep="objects")
            else:
                parts = trial.arguments.get("parts", {}).get(name, ())
                given[name] = Proxy(conversation, name, kind.makes_objects, parts)
        with np.errstate(all="ignore"):
            if check(**given) is not None:  # `return a == b` would pass every answer
                raise AuthorError(f"{trial.arguments['where']}: it must assert, and not return or yield.")
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if isinstance(error, _Abandoned) or error is conversation.raised:
            return conversation.last, wrong(conversation.last.failure or "error", "")
        if isinstance(error, AuthorError | SandboxError):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        line = next((frame.line for frame in reversed(frames) if frame.filename.startswith("<")), "")
        if isinstance(error, NameError | ImportError):
            raise AuthorError(f"{trial.arguments['where']}, at `{line}`: {error!r}") from error
        # The check ran through on the reference, so any other exception comes from the student's values.
        cause, hint = (
            _said(error) if isinstance(error, AssertionError) else (f"`{line}` raised {error!r}", "")
        )
        verdict = wrong("property", clean(cause or f"`{line}` failed"))
        verdict.hint = ("", clean(hint)) if hint else None
    return Reply(conversation.results, has_types=conversation.has_types), verdict


def _said(error: AssertionError) -> tuple[str, str]:
    """Its message, and the hint of one that ends in `dict(message=..., hint=...)`."""
    match error.args:
        case [{"hint": hint} as said]:
            return str(said.get("message", "")), str(hint)
    return str(error), ""
