"""Runs an author's assertions in the judge, over proxies of things that stay in the sandbox."""

import builtins
import inspect
import time
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from grader.core import wire
from grader.core.values import adapted_in, live
from grader.engine.plan import PlannedTrial
from grader.errors import AuthorError, LocatedError, SandboxError
from grader.judge.base import Trial, Verdict, wrong
from grader.loader.kinds import KINDS
from grader.sandbox.guest.runner import load_code
from grader.sandbox.host.calls import Reply, Request, clean
from grader.sandbox.host.process import PastDeadline
from grader.sandbox.host.session import LocalSession, Session
from grader.sandbox.packing import pack
from grader.sandbox.protocol import CallOptions

if TYPE_CHECKING:
    from typing_extensions import Unpack

Target = str | wire.Handle
"""The name of an answer, or an object that stays in the sandbox."""

_MAX_KEPT_RESULTS = 20
_MAX_KEPT_BYTES = 100_000
_FORWARDED = "len getitem setitem delitem contains iter next add sub mul truediv matmul neg float int str"


class _ProcessGone(BaseException):
    """Unwinds the author's code when the student's process has crashed or run out of time."""


class _Conversation:
    """Makes the calls of one property, within one time limit for all of them."""

    def __init__(self, session: Session | LocalSession, trial: PlannedTrial, seconds: float) -> None:
        self._session, self._trial = session, trial
        self._seconds = seconds * trial.time_factor
        self._started = time.thread_time()
        self._used_in_sandbox = 0.0
        # Only the first call seeds the global generators, so that later calls go on drawing from them.
        self._seed: CallOptions = {"seed": trial.arguments["rng"].number % 2**32}
        self.results: list[object] = []  # the first few, by which a declared mistake is known
        self.has_types = False  # whether any result was a table, a tensor or the like
        self.last = Reply()
        self.raised: BaseException | None = None  # in the author's code, for an exception of the student's

    def ask(
        self, target: Target, arguments: Sequence[object] = (), **options: "Unpack[CallOptions]"
    ) -> object:
        """Make one call in the sandbox, and return its result or raise its exception."""
        options["keywords"] = {name: _sendable(value) for name, value in options.get("keywords", {}).items()}
        options |= self._trial.options | self._seed
        self._seed = {}
        sent = list(map(_sendable, arguments))
        self.last = self._send(
            Request(target, sent, self._trial.max_bytes, self._trial.time_factor, **options)
        )
        if self.last.failure == "error" and self.last.exception:
            self.raised = _exception_like(self.last.exception, self.last.text)
            raise self.raised
        if self.last.failure:
            raise _ProcessGone
        return self._received(self.last.value)

    def _send(self, request: Request) -> Reply:
        """Send one request with the time that the property has left, count the time used, and return the reply."""
        # The limit is for the whole property, since its loop may go on as long as the answers are wrong.
        left = self._seconds - self._used_in_sandbox - (time.thread_time() - self._started)
        if left <= 0 and isinstance(self._session, Session):
            reply = Reply(failure="timeout")
        else:
            self._session.open()
            before = self._session.cpu_time()
            (reply,) = self._session.call([request], left / self._trial.time_factor)
            self._used_in_sandbox += max(self._session.cpu_time() - before, 0)
        if reply.failure == "timeout":
            reply.message = f"It did not finish within {self._seconds:g} s."
        return reply

    def _received(self, value: object) -> object:
        """Keep a result, and return it as the author's code gets it."""
        if len(self.results) < _MAX_KEPT_RESULTS and type(value) is not wire.Handle:
            is_small = wire.decoded_size(wire.encode(value)) < _MAX_KEPT_BYTES
            self.results.append(value if is_small else "a large value")
        if "types" in self._trial.options and list(adapted_in(value)):
            value, self.has_types = live(value), True
        return self._with_proxies(value)

    def _with_proxies(self, value: Any) -> object:
        """Return the value with each handle in it replaced by a `Proxy`."""
        if type(value) in (list, tuple):
            return type(value)(map(self._with_proxies, value))
        if type(value) is dict:
            return {key: self._with_proxies(item) for key, item in value.items()}
        if type(value) is wire.Handle:
            return Proxy(self, value)
        return value


def _exception_like(name: str, text: str) -> BaseException:
    """Return an exception of the built-in class that the student raised, so that the author can catch it."""
    kind = getattr(builtins, name)
    if not issubclass(kind, Exception) or "Group" in kind.__name__:
        return Exception(text)
    return kind.__new__(kind, text)  # some constructors need other arguments


class Proxy:
    """Stands in the author's code for a student's function, class or object, and forwards what is done with it."""

    _conversation: _Conversation
    _target: Target
    _is_class: bool
    _parts: list[str]

    def __init__(
        self, conversation: _Conversation, target: Target, is_class: bool = False, parts: Sequence[str] = ()
    ) -> None:
        """Stand for a function, a class or an object that is in the sandbox.

        `parts` names the items of the tuple that the reference's function returns.
        """
        # An assignment would be forwarded.
        vars(self).update(_conversation=conversation, _target=target, _is_class=is_class, _parts=list(parts))

    def __call__(self, *arguments: object, **keywords: object) -> object:
        """Call the target in the sandbox, and return its result or raise its exception."""
        keep: Literal["always", "objects"] = "always" if self._is_class else "objects"
        if not self._parts:
            return self._conversation.ask(self._target, arguments, keywords=keywords, keep=keep)
        result = self._conversation.ask(self._target, arguments, keywords=keywords, keep=keep, record=True)
        return Trial({}, tuple(self._parts), self._parts).in_order(result)

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._conversation.ask(self._target, member=name, read=True, keep="objects")

    def __setattr__(self, name: str, value: object) -> None:
        self._conversation.ask(self._target, [name, value], member="__setattr__", keep="objects")

    # Neither truth nor comparisons are forwarded: an object that claims to equal everything must not pass.
    def __bool__(self) -> bool:
        raise TypeError("an object was given where True or False was wanted")


def _forwarding(method: str) -> Callable[..., object]:
    """Return a method for `Proxy` that calls this special method on the object in the sandbox."""

    def forward(proxy: Proxy, *arguments: object) -> object:
        return proxy._conversation.ask(proxy._target, arguments, member=method, keep="objects")

    return forward


for _name in _FORWARDED.split():
    setattr(Proxy, f"__{_name}__", _forwarding(f"__{_name}__"))


def _sendable(value: object) -> object:
    """Return an argument as it can be sent: a proxy's target, a generator's seed or a function's source."""
    if isinstance(value, Proxy):
        return value._target
    if isinstance(value, np.random.Generator):
        return wire.Seed(int(value.integers(1 << 62)))
    if callable(value):
        return pack(value, secret=False)
    if isinstance(value, np.ndarray):
        return np.array(value)
    return value


def run_property(
    trial: PlannedTrial, session: Session | LocalSession, seconds: float
) -> tuple[Reply, Verdict]:
    """Run one property, and return a reply whose value lists the first results, and the verdict.

    If a student's call ended it, the reply is that call's. Raise LocatedError if the property is badly written.
    """
    check = load_code(trial.arguments["check"])
    conversation, verdict = _Conversation(session, trial, seconds), Verdict()
    try:
        given = {name: _argument(name, trial, conversation) for name in inspect.signature(check).parameters}
        with np.errstate(all="ignore"):
            returned = check(**given)
        if returned is not None:  # `return a == b` would pass every answer
            raise LocatedError(f"{trial.arguments['where']}: it must assert, and not return or yield.")
    except (KeyboardInterrupt, PastDeadline, AuthorError, SandboxError):
        raise
    except BaseException as error:
        if isinstance(error, _ProcessGone) or error is conversation.raised:
            return conversation.last, wrong(conversation.last.failure or "error", "")
        verdict = _verdict_for(error, trial.arguments["where"])
    return Reply(conversation.results, has_types=conversation.has_types), verdict


def _argument(name: str, trial: PlannedTrial, conversation: _Conversation) -> object:
    """Return what a property gets for one of its parameters."""
    if name == "rng":
        return np.random.default_rng(trial.arguments["rng"].number)
    kind = KINDS[trial.arguments["kinds"][name]]
    target = trial.arguments.get("targets", {}).get(name, name)
    if kind.is_value:
        return conversation.ask(target, read=True, keep="objects")
    return Proxy(conversation, target, kind.makes_objects, trial.arguments.get("parts", {}).get(name, ()))


def _verdict_for(error: BaseException, where: str) -> Verdict:
    """Return the failing verdict for an exception in the author's own code, such as a failed assertion.

    Raise LocatedError for a NameError or an ImportError, which is the author's fault.
    """
    frames = traceback.extract_tb(error.__traceback__)
    line = next((frame.line for frame in reversed(frames) if frame.filename.startswith("<")), "")
    if isinstance(error, NameError | ImportError):
        raise LocatedError(f"{where}, at `{line}`: {error!r}") from error
    # The check ran through on the reference, so any other exception comes from the student's values.
    message, hint = f"`{line}` raised {error!r}", ""
    if isinstance(error, AssertionError):
        message, hint = _message_and_hint(error)
    verdict = wrong("property", clean(message or f"`{line}` failed"))
    if hint:
        verdict.hint = "", clean(hint)
    return verdict


def _message_and_hint(error: AssertionError) -> tuple[str, str]:
    """Read an assertion's text, which may be given as `dict(message=..., hint=...)`."""
    match error.args:
        case [{"hint": hint} as given]:
            return str(given.get("message", "")), str(hint)
    return str(error), ""
