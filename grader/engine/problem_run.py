"""Runs one problem's cases in a session, and judges what comes back."""

import copy
import math
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from grader.core import wire
from grader.core.limits import MEGABYTE
from grader.core.result import Excerpt
from grader.engine.object_state import judge_objects
from grader.engine.plan import Case, PlannedTrial, ProblemPlan
from grader.engine.properties import run_property
from grader.errors import AuthorError
from grader.hints.evidence import Signature
from grader.judge.base import Verdict, wrong
from grader.judge.close import Raises
from grader.judge.preview import describe
from grader.judge.trained import ResultFile
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import LocalSession, Session

# Right answers need a fifth of the limit at most, so after one time-out a fifth is all that is given.
# A function that loops thus costs 1.6 times the limit, however many cases it has.
LIMIT_AFTER_TIMEOUT = 0.2
MAX_TIMEOUTS = 4
MAX_CRASHES = 12
_SIZE_OF_ANY_ANSWER = 4 * MEGABYTE  # enough for a figure
_SIZE_FACTOR = 48  # the same numbers weigh this much more in ragged lists than in arrays
MODIFIED_SHARE = 0.5  # of a case's points, for right values from a function that changed its argument


@dataclass
class Observation:
    """What an answer did on one input, and the judge's verdict on it."""

    case: Case
    trial: PlannedTrial
    reply: Reply
    verdict: Verdict
    tried: bool = True

    @property
    def cause(self) -> str:
        """Why the input failed. This is for staff, since it may quote a hidden input."""
        return self.reply.text or self.reply.message or self.verdict.message

    @property
    def failure_signature(self) -> Signature:
        """How the trial failed, in the form in which the plan keeps each mistake's failures."""
        if self.reply.failure:
            return {"exception": self.reply.exception, "text": self.reply.text, "finite": False}
        value = self.case.judge.trace(self.reply.value, self.trial, self.verdict)
        sure = self.case.judge.would_recur(value, self.verdict)
        return {
            "trace": value,
            "modified": bool(self.reply.modified),
            "sure": sure,
            "finite": _is_finite(value),
        }


def _is_finite(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_finite, value))
    if type(value) is np.ndarray:
        return bool(np.isfinite(value).all())
    return type(value) is not float or math.isfinite(value)


@dataclass
class Deferral:
    """What the first runs of a submission's problems share, to leave the slow ones to a later try."""

    # Given a problem and some others, it returns those of the others that carry-forward would replace in it.
    replaceable: Callable[[str, set[str]], list[str]]
    timed_out: set[str] = field(default_factory=set)  # the problems whose first failure was a time-out


@dataclass
class ProblemRun:
    """One run of one problem's cases in a session."""

    problem: ProblemPlan
    session: Session | LocalSession
    seconds: float
    code: list[Excerpt] = field(default_factory=list)  # the student's, for hints that read it
    observations: list[Observation] = field(default_factory=list)
    timeouts: int = 0
    crashes: int = 0
    patience: float = math.inf  # seconds that failed properties may take before the rest is left out
    faulty_members: set[str] = field(default_factory=set)  # of its class, which fail their own problems
    slow_after: float = math.inf  # seconds, after which a wrong answer runs only where it can earn points
    deferral: Deferral | None = None  # if given, a slow wrong answer stops, and a later try finds its score
    _spent = 0.0  # seconds, on the calls that have returned
    _objects_judged = 0  # how many of the observations
    _may_replay = True  # until a call on replayed objects has run out of time

    def run(self, public: bool) -> "ProblemRun":
        """Run the public cases or the hidden ones, and add what is seen to `observations`."""
        left_out = self._run_inputs(public)
        self._judge_objects(public)
        for case in self.properties(public):
            if self._given_up() or self._can_leave_out(case):
                left_out.append((case, case.trials[0]))
            else:
                self._run_property(case)
        for case, trial in left_out:
            self._fail_untried(case, trial)
        return self

    def _run_inputs(self, public: bool) -> list[tuple[Case, PlannedTrial]]:
        """Call the answer on each input, and return those that are left out."""
        trials, left_out = self._trials(public), []
        while trials and not self._given_up():
            if self._spent > self.slow_after:
                self._judge_objects(public)  # which may find a failure, or overturn one
            if not self.is_slow_and_wrong:
                del trials[: self._run_some(trials)]
                continue
            case, trial = trials.pop(0)
            if self._can_leave_out(case):
                left_out.append((case, trial))
            else:
                self._run_some([(case, trial)])
        return left_out + trials

    def _run_some(self, trials: list[tuple[Case, PlannedTrial]]) -> int:
        """Run and judge the first of these inputs, as many as the session takes at once, and return how many."""
        requests = [request for _, trial in trials for request in trial.requests(self.problem)]
        self.session.open()
        before, done = self.session.cpu_time(), 0
        replies = self.session.call(requests, self._allowance(), pause_after=self.slow_after / 10)
        while replies:
            case, trial = trials[done]
            own, replies = self._completed(trial, replies[: len(trial.runs)]), replies[len(trial.runs) :]
            if not replies:
                self._count(own[-1])
            self.observations.append(self._confirmed(judge_replies(case, trial, own)))
            done += 1
        self._spent += max(self.session.cpu_time() - before, 0)
        return done

    def _confirmed(self, seen: Observation) -> Observation:
        """Return the observation once its judge has drawn again, if it may have failed by bad luck alone."""
        if not (seen.trial.repeats and seen.verdict.failure_kind):
            return seen
        # One sure failure loses the case. That of an input with objects is not sure until those are judged.
        sure = (other for other in self.failures if other.verdict.failure_kind != "modified")
        if any(other.case is seen.case and not other.trial.state for other in sure):
            return seen

        def repeated() -> Iterator[Verdict]:
            for trial in seen.trial.repeated():
                again = judge_replies(seen.case, trial, self._completed(trial, []))
                self._count(again.reply)
                yield again.verdict
                if again.reply.failure:
                    return

        return replace(seen, verdict=seen.case.judge.confirm(seen.verdict, repeated()))

    def _completed(self, trial: PlannedTrial, replies: list[Reply]) -> list[Reply]:
        """Return the replies to all runs of one input, making the calls that are missing, unless one has failed."""
        for request in trial.requests(self.problem)[len(replies) :]:
            if not (replies and replies[-1].failure):
                replies += self.session.call([request], self._allowance())
        return replies

    def _run_property(self, case: Case) -> None:
        """Run one property and record its observation. If it fails, its CPU time is taken from `patience`."""
        before = self.session.cpu_time()
        reply, verdict = run_property(case.trials[0], self.session, self._allowance())
        self._count(reply)
        spent = max(self.session.cpu_time() - before, 0)
        self._spent += spent
        if verdict.failure_kind:
            self.patience -= spent
        self.observations.append(Observation(case, case.trials[0], reply, verdict))

    def _fail_untried(self, case: Case, trial: PlannedTrial) -> None:
        """Fail an input without running it, in the way in which the answer was last stopped, or as too slow."""
        stops = [seen.reply.failure for seen in self.observations if seen.reply.failure]
        failure = stops[-1] if stops else "timeout"
        reply = Reply(failure=failure, message="It was not run, after being stopped several times.")
        if not self._given_up():
            reply = Reply(
                failure="timeout", message="It was not run, since the answer is slow and has already failed."
            )
        self.observations.append(Observation(case, trial, reply, wrong(failure, ""), tried=False))

    def _judge_objects(self, public: bool) -> None:
        """Judge the state that each call left its objects in, with a second call where that is needed."""

        def run(case: Case, trial: PlannedTrial) -> Observation:
            replies = self._completed(trial, [])
            self._may_replay = replies[-1].failure != "timeout"
            return self._confirmed(judge_replies(case, trial, replies))

        for index, seen in enumerate(self.observations):
            if seen.trial.state and seen.case.public == public and index >= self._objects_judged:
                may_replay = self._may_replay and not self._given_up()
                self.observations[index] = judge_objects(
                    seen, partial(run, seen.case) if may_replay else None, self.faulty_members
                )
        self._objects_judged = len(self.observations)

    def requests(self, public: bool) -> list[Request]:
        """Return the calls that `run` starts with, so that they can be sent ahead."""
        if self._given_up() or self.is_slow_and_wrong:
            return []
        return [request for _, trial in self._trials(public) for request in trial.requests(self.problem)]

    def properties(self, public: bool) -> list[Case]:
        return [case for case in self.problem.cases if case.public == public and case.is_property]

    @property
    def failures(self) -> list[Observation]:
        return [seen for seen in self.observations if seen.verdict.failure_kind]

    def shares(self) -> dict[str, float]:
        """Return the share of each case's points that is earned, by the name of the case."""
        shares = {case.name: 1.0 for case in self.problem.cases}
        for seen in self.failures:
            share = MODIFIED_SHARE if seen.verdict.failure_kind == "modified" else 0.0
            shares[seen.case.name] = min(shares[seen.case.name], share)
        return shares

    def score(self) -> float:
        shares = self.shares()
        return round(sum(case.points * shares[case.name] for case in self.problem.cases), 6)

    def _trials(self, public: bool) -> list[tuple[Case, PlannedTrial]]:
        cases = [case for case in self.problem.cases if case.public == public and not case.is_property]
        return [(case, trial) for case in cases for trial in case.trials]

    def _allowance(self) -> float:
        """Return the time for the next call."""
        if self.timeouts or self._calls_a_loop():
            return self.seconds * LIMIT_AFTER_TIMEOUT
        return self.seconds

    def _count(self, reply: Reply) -> None:
        """Count a reply towards giving up, if its call had to be stopped or ended the process."""
        if reply.failure == "timeout":
            self.timeouts += 1
            if self.deferral and not self.failures:
                self.deferral.timed_out.add(self.problem.name)
        elif reply.failure == "out_of_memory" or (reply.failure and not reply.exception):
            self.crashes += 1

    @property
    def is_slow_and_wrong(self) -> bool:
        is_slow = self._spent > self.slow_after or (self.timeouts > 0 and self._calls_a_loop())
        return is_slow and bool(self.failures)

    def _calls_a_loop(self) -> bool:
        """Return whether it calls an answer that has timed out, so that waiting for it is probably in vain."""
        if not (self.deferral and self.deferral.timed_out):
            return False
        return bool(self.deferral.replaceable(self.problem.name, self.deferral.timed_out))

    @property
    def is_deferred(self) -> bool:
        """Whether it may have lost points by being cut short, so that a later try must run it whole."""
        if self._calls_a_loop():
            return bool(self.failures)
        left_out = [seen for seen in self.observations if not seen.tried and seen.case.points]
        return bool(self.deferral and left_out) and not self._given_up()

    def _can_leave_out(self, case: Case) -> bool:
        """Return whether the answer is slow and wrong, and need not be run on more of this case."""
        if not self.is_slow_and_wrong:
            return False
        if self.deferral:
            return True
        # Time-outs in a row count towards giving up, as they do for a quick answer. That bounds their cost too.
        has_just_timed_out = self.observations[-1].reply.failure == "timeout"
        return not has_just_timed_out and not case.points * self.shares()[case.name]

    def _given_up(self) -> bool:
        """Return whether the answer has been stopped so often that the rest of its cases fail without being run."""
        return self.timeouts >= MAX_TIMEOUTS or self.crashes >= MAX_CRASHES or self.patience < 0


def run_in_turn(session: Session, runs: list[ProblemRun], public: bool) -> Iterator[ProblemRun]:
    """Run the public or the hidden cases of each problem, and yield each once it has run. This empties the list."""

    def foreseen() -> Iterator[Request]:
        """Yield the requests that can be sent ahead. They end at the first problem that may make others."""
        for run in runs:
            yield from run.requests(public)
            # These calls depend on the replies, and a call out of turn would cost a new process.
            if run.properties(public) or run.problem.replays or run.is_slow_and_wrong:
                return

    while runs:
        session.send_ahead(foreseen())
        yield runs.pop(0).run(public)


def judge_replies(case: Case, trial: PlannedTrial, replies: list[Reply]) -> Observation:
    """Return what is seen in the replies to all runs of one input."""
    reply = next((reply for reply in replies if reply.failure), replies[0])
    if trial.must_raise:
        case = copy.copy(case)
        case.judge = judge = Raises()
        if reply.caught:
            return Observation(case, trial, reply, Verdict())
        if reply.exception and reply.exception != "NotImplementedError":
            # Here another exception is a wrong answer, and not a crash.
            other = Reply(wire.Opaque(reply.text), printed=reply.printed, place=reply.place)
            other.state, other.layout = reply.state, reply.layout
            return Observation(case, trial, other, judge.another(reply.text, trial))
    if reply.failure:
        return Observation(case, trial, reply, wrong(reply.failure, ""))
    if case.judge.by_chance:
        reply.value = [run.value for run in replies]
    return Observation(case, trial, reply, _judge_value(case, trial, reply))


def _judge_value(case: Case, trial: PlannedTrial, reply: Reply) -> Verdict:
    """Return the verdict on a call that returned. Raise AuthorError if the judge itself raises.

    A right value fails if the call changed an argument. A huge wrong value is replaced in `reply` by a
    description.
    """
    try:
        got = reply.value if case.judge.by_chance else trial.in_order(reply.value)
        verdict = case.judge.compare(got, trial)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(case.judge).__name__}, judging the case {case.name}, at `{frame.line}`"
        raise AuthorError(f"{where}: {type(error).__name__}: {error}") from error
    if verdict.failure_kind and _is_oversized(reply, trial, case, verdict):
        # Any answer up to the limit is judged. But hundreds of huge wrong ones must not fill the judge's memory.
        stub = wire.Opaque(f"{describe(case.judge.answer(reply.value, trial))} far larger than the answer")
        reply.value = [stub] * len(trial.runs) if case.judge.by_chance else stub
        return wrong("type", verdict.message)
    changed = [name for index, name in enumerate(trial.arguments) if index in reply.modified]
    if changed and not verdict.failure_kind:
        return wrong("modified", f"The values are right, but it changed its argument {changed[0]}")
    return verdict


def _is_oversized(reply: Reply, trial: PlannedTrial, case: Case, verdict: Verdict) -> bool:
    """Return whether a wrong answer weighs far more than the reference's."""
    if reply.size <= _SIZE_OF_ANY_ANSWER:
        return False
    if isinstance(case.judge, ResultFile):  # the plan keeps only the file's form
        return False
    if case.judge.by_chance:  # the plan keeps only the shape of the reference's draws
        return verdict.failure_kind in ("type", "shape")
    return reply.size > _SIZE_FACTOR * wire.decoded_size(wire.encode(trial.expected))
