"""Grades the answers of a native assignment: first all together, and then each failed one again.

A problem is tried away from the others, under other readings of its file, and with the reference standing in for
the student's faulty earlier answers. The last is carry-forward, by which one fault costs one problem.
"""

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from grader.core.limits import MEGABYTE
from grader.core.result import ProblemResult
from grader.engine.causes import name_cause
from grader.engine.dependencies import Dependencies
from grader.engine.diagnosis import Editor
from grader.engine.plan import Plan, ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT, Deferral, ProblemRun, run_in_turn
from grader.engine.reporting import report
from grader.engine.tries import Merit, Try, TryLoop
from grader.loader.analysis import OtherReading, StaticAnalysis
from grader.sandbox.host.calls import Reply, Request
from grader.sandbox.host.session import Budget, Session, StandIns

BUDGET_IN_LIMITS = 8  # the time that several tries share, as a multiple of the limit on one call
# A call to a stand-in crosses two processes, and costs about ten times a small step of an optimiser.
STAND_IN_TIME_FACTOR = 4
_OUT_OF_TIME = (
    "There was no time to try it with the rest of the file run too. Keep slow experiments out of the file."
)


@dataclass
class _NativeTry(Try):
    """A try of answers that are found by name."""

    # By problem. One that has none runs only what it plainly needs.
    readings: dict[str, OtherReading] = field(default_factory=dict)
    budget: Budget | None = None
    # What these members show of an object is not held against it.
    faulty_members: set[str] = field(default_factory=set)
    completes: bool = False  # it is the whole run of a problem whose first was deferred
    asked: set[str] = field(default_factory=set)  # those of the stand-ins that the code has really used

    @property
    def statements(self) -> list[int] | None:
        """The statements to run, in order, or None for those that the answers plainly need."""
        orders = [reading["statements"] for reading in self.readings.values()]
        if len(orders) > 1:
            return sorted(set[int]().union(*orders))
        return next(iter(orders), None)


class NativeGrading(TryLoop[_NativeTry, ProblemResult]):
    """Grades one submission. `results` starts with those that an earlier grading gave, and gets the rest."""

    def __init__(
        self, plan: Plan, session: Session, dependencies: Dependencies, results: dict[str, ProblemResult]
    ) -> None:
        self.best = results
        self._plan, self._first, self._dependencies = plan, session, dependencies
        self._names = {problem.name: problem.local_name for problem in plan.problems}
        self._seconds = plan.limits.cpu_seconds
        self._budget = self._new_budget()
        self._stuck = session.stuck  # shared by the tries, so that each statement is waited for once
        self._slow: set[str] = set()  # the problems that failed slowly in their first run
        self._deferred: set[str] = set()  # those of them that were not run whole
        self._last_carried: dict[str, ProblemResult] = {}
        self._editor = Editor(self._seconds)
        # The reference has a confined process of its own, which starts only if it is asked.
        self._reference = Session(session.backend, replace(session.spec, forbidden=[]), plan.reference)
        self._reference.analysis = StaticAnalysis(sources=[])  # nothing reads it, so the process makes none

    def grade(self, problems: list[ProblemPlan]) -> None:
        """Run these problems together, give those that failed their second tries, and put the results in `best`."""
        runs, deferral = [], Deferral(self._replaceable)
        for problem in problems:
            if refusal := self._dependencies.refusal(problem):
                self._dependencies.annotate(refusal, {})
                self.best[problem.name] = refusal
            else:
                code = self._dependencies.code(problem.name)
                runs.append(
                    ProblemRun(
                        problem, self._first, self._seconds, code, slow_after=self._seconds, deferral=deferral
                    )
                )
        for result in self._results_of(self._first, runs.copy()):
            self.best[result["name"]] = result
        self._slow = {run.problem.name for run in runs if run.is_slow_and_wrong or run.timeouts}
        self._deferred = {run.problem.name for run in runs if run.is_deferred}
        with contextlib.closing(self._reference):
            self.keep_best(self._tries(problems))

    def _results_of(
        self, session: Session, runs: list[ProblemRun], second: _NativeTry | None = None
    ) -> Iterator[ProblemResult]:
        """Run these in the session, close it, and yield their results. A second try yields only those that may win."""
        # What the reference returns is secret, so nothing that came of it is shown.
        disclose = not session.stand_ins
        with contextlib.closing(session):
            # Every public case comes first: once a process has seen a hidden input, none of its text is shown.
            runs = list(run_in_turn(session, runs, public=True))
            load_failures = dict(session.failures) if disclose else {}
            differences = dict(session.differences)

            def result_of(run: ProblemRun) -> ProblemResult:
                """Return the run's result, with its hint, its code and the first cause of its failure."""
                for seen in run.failures:
                    seen.reply.place = seen.reply.place or self._dependencies.stuck_at(seen.reply.frames)
                result = report(run, disclose, self._editor)
                self._dependencies.annotate(result, load_failures, run.code)
                needed = self._dependencies.statements(run.problem.name)
                name_cause(result, run, needed, load_failures, differences)
                return result

            failed = []
            for run in run_in_turn(session, runs, public=False):
                if second and not self._may_win(run, second):
                    continue
                if run.failures:
                    failed.append(run)
                else:
                    yield result_of(run)
            # A diagnosis may run edited code, so it waits until no graded call is left.
            session.leave_budget()
            yield from map(result_of, failed)

    def _new_budget(self) -> Budget:
        return Budget(BUDGET_IN_LIMITS * max(self._seconds, self._first.spec.statement_seconds, 1))

    def _tries(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield each try once the one before it has run, since a problem that has passed needs no more."""
        # The fault of a slow problem may lie in what it calls. Carry-forward then passes it, and quickly.
        waiting = [problem for problem in problems if self._waits_for_stand_ins(problem)]
        names = {problem.name for problem in waiting}
        yield from self._with_own_code([problem for problem in problems if problem.name not in names])
        if self._plan.reference:
            yield from self._carried_forward(problems)
        yield from self._with_own_code(waiting)
        # Last, since it grades with a definition that the student has replaced.
        yield from self._other_readings(problems, "with_a_draft")

    def _waits_for_stand_ins(self, problem: ProblemPlan) -> bool:
        return problem.name in self._slow and bool(self._replaceable(problem.name, self._faulty(problem)))

    def _replaceable(self, name: str, faulty: set[str]) -> list[str]:
        """Return the faulty answers that carry-forward would replace in a problem. A hand-out has no reference."""
        if not self._plan.reference:
            return []
        return self._dependencies.replaceable(name, faulty - {name})

    def _with_own_code(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield the tries in which the reference has no part."""
        yield from self._away_from_others(self._failing(problems))
        yield from self._from_the_top(self._failing(problems))
        yield from self._other_readings(problems, "another_order")
        yield from self._other_readings(problems, "before_later_work")
        yield from self._without_faulty_probes(self._failing(problems))

    def _failing(self, problems: list[ProblemPlan]) -> list[ProblemPlan]:
        return [problem for problem in problems if self.best[problem.name]["outcome"] != "passed"]

    def _faulty(self, caller: ProblemPlan) -> set[str]:
        """Return the problems whose faults must not cost `caller` too.

        They were attempted and fail, or pass only by carry-forward, or are blank in another file of a project.
        """
        return self._dependencies.blank_in_other_files(caller) | {
            name
            for name, result in self.best.items()
            if result["outcome"] not in ("passed", "not_attempted") or result.get("carried")
        }

    def _readings(self, problem: ProblemPlan) -> list[OtherReading]:
        """Return the problem's other readings. A single number or word gets no earlier value, which would be a guess."""
        readings = self._dependencies.readings(problem.name)
        if not readings:
            return []
        hidden = [trial for case in problem.cases if not case.public for trial in case.trials]
        if any(type(trial.expected) in (bool, int, float, str) for trial in hidden):
            return [reading for reading in readings if reading["kind"] != "before_later_work"]
        return readings

    def _away_from_others(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield tries for failures that may come of what another problem's code left in the process."""
        disturbers, harmless = self._dependencies.disturbers, []
        for problem in problems:
            cases = self.best[problem.name]["cases"]
            own = {problem.name, *self._dependencies.reached(problem.name)}
            if problem.name in self._deferred:
                yield _NativeTry([problem], completes=True)
            elif any(case["step"] == "out_of_memory" for case in cases):
                yield _NativeTry([problem])
            elif cases and (self._first.did_not_load or disturbers - own):
                if disturbers & own:
                    yield _NativeTry([problem])
                else:
                    harmless.append(problem)
        if harmless:  # code that leaves nothing behind can share a process
            yield _NativeTry(harmless)

    def _from_the_top(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield one try for each file, which runs it from the top for all of its problems.

        Each gets half of the time that is left in the budget, and gives back what it does not use.
        """
        by_file: dict[str, dict[str, OtherReading]] = defaultdict(dict)
        for problem in problems:
            for reading in self._dependencies.readings(problem.name):
                if reading["kind"] == "from_the_top":
                    by_file[reading["file"]][problem.name] = reading
        for readings in by_file.values():
            half = Budget(self._budget.seconds / 2)
            self._budget.seconds -= half.seconds
            yield _NativeTry(
                [problem for problem in problems if problem.name in readings], readings=readings, budget=half
            )
            self._budget.seconds += max(half.seconds, 0)

    def _other_readings(self, problems: list[ProblemPlan], kind: str) -> Iterator[_NativeTry]:
        """Yield a try for each of a problem's readings of this kind, for as long as the problem still fails."""
        for problem in problems:
            for reading in self._readings(problem):
                if reading["kind"] == kind and self._failing([problem]):
                    yield _NativeTry([problem], readings={problem.name: reading}, budget=self._budget)

    def _without_faulty_probes(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield a try for each method whose object was looked at through a member that fails its own problem."""
        for problem in problems:
            probed = {probe["call"]["member"] for replay in problem.replays for probe in replay["probes"]}
            if probed and self.best[problem.name]["outcome"] == "wrong":
                faulty = self._faulty(problem)
                members = {self._names[name].partition(".")[2] for name in faulty - {problem.name}}
                # Where the object's own class has a problem of that name, another class's fault says nothing.
                own = {
                    f"{owner}.{member}" for owner in problem.details.get("takes", []) for member in members
                }
                right = {self._names[name] for name in self.best.keys() - faulty}
                members -= {name.partition(".")[2] for name in own & right}
                if members & probed:
                    yield _NativeTry([problem], faulty_members=members & probed)

    def _carried_forward(self, problems: list[ProblemPlan]) -> Iterator[_NativeTry]:
        """Yield the tries in which the reference stands in for the faulty answers that a problem calls."""
        budget = self._new_budget()
        for problem in self._failing(problems):
            stand_ins = self._dependencies.replaceable(problem.name, self._faulty(problem))
            yield from self._with_stand_ins(problem, stand_ins, budget)
        interwoven = [problem for problem in problems if self._plan.project or problem.kind == "method"]
        yield from self._with_later_ones_too(interwoven, budget)
        yield from self._with_right_ones_too(interwoven, budget)

    def _with_later_ones_too(self, problems: list[ProblemPlan], budget: Budget) -> Iterator[_NativeTry]:
        """Yield the tries in which the reference also stands in for the later answers that a problem calls.

        Some have no natural order: a base class calls its subclasses, and files import each other. A later answer
        is replaced only while it is charged itself, which keeps answers that call each other from all passing.
        """
        failing = self._failing(problems)
        for position, problem in reversed(list(enumerate(failing))):
            charged = [later.name for later in self._failing(failing[position + 1 :])]
            stand_ins = self._dependencies.replaceable(problem.name, self._faulty(problem), charged)
            if set(stand_ins) & set(charged):
                yield from self._with_stand_ins(problem, stand_ins, budget)

    def _with_right_ones_too(self, problems: list[ProblemPlan], budget: Budget) -> Iterator[_NativeTry]:
        """Yield the tries in which the reference also stands in for the right answers that a problem calls.

        Answers may share data of the student's own design: the attributes of a class, or the cache that a forward
        pass leaves for a backward one. The reference can replace one of those only together with the others.
        """
        passed = {problem.name for problem in problems if self.best[problem.name]["outcome"] == "passed"}
        for problem in self._failing(problems):
            faulty = self._faulty(problem)
            right = passed - faulty
            stand_ins = self._dependencies.replaceable(problem.name, faulty | right)
            if set(stand_ins) & faulty and set(stand_ins) & right:
                yield from self._with_stand_ins(problem, stand_ins, budget)

    def _with_stand_ins(
        self, problem: ProblemPlan, stand_ins: list[str], budget: Budget
    ) -> Iterator[_NativeTry]:
        """Yield a try with these stand-ins, and then one for each other reading while the problem still fails."""
        if not stand_ins or self._dependencies.refusal(problem, replaced=stand_ins):
            return
        yield _NativeTry([problem], stand_ins=stand_ins)
        for reading in self._readings(problem):
            if self._failing([problem]):
                yield _NativeTry([problem], stand_ins, {problem.name: reading}, budget)

    def run_try(self, second: _NativeTry) -> Iterator[tuple[str, ProblemResult]]:
        session = self._first.again(
            only=self._dependencies.with_callees([problem.name for problem in second.problems]),
            reading=second.statements,
            stand_ins=self._stand_ins(second),
            budget=second.budget,
            stuck=self._stuck,
            forgiven=len(self._stuck),
        )
        runs = [self._prepare(problem, session, second) for problem in second.problems]
        for result in self._results_of(session, runs, second):
            name = result["name"]
            if second.stand_ins:
                self._mark_as_carried(result, second)
                self._last_carried[name] = result
            elif second.completes and (carried := self._last_carried.get(name)):
                if carried["score"] == result["score"]:
                    _take_diagnosis(result, carried)
            elif reading := second.readings.get(name):
                result["reading"] = reading["note"]
                result["notes"].insert(0, reading["note"])
            yield name, result
        if second.budget and second.budget.seconds <= 0 and session.did_not_load:
            self._note_out_of_time(self._failing(second.problems))

    def _note_out_of_time(self, problems: list[ProblemPlan]) -> None:
        for problem in problems:
            notes = self.best[problem.name]["notes"]
            if _OUT_OF_TIME not in notes:
                notes.append(_OUT_OF_TIME)

    def _stand_ins(self, second: _NativeTry) -> StandIns | None:
        """Return what has the reference answer the student's calls to a try's stand-ins, if it has any."""
        if not second.stand_ins:
            return None
        problems = {p.name: p for p in self._plan.problems if p.name in second.stand_ins}
        parameters = {name: list(problem.parameters) for name, problem in problems.items()}

        def ask(name: str, arguments: list[object]) -> tuple[Reply, float]:
            second.asked.add(name)
            return self._ask_reference(problems[name], arguments)

        return StandIns(parameters, ask)

    def _ask_reference(self, problem: ProblemPlan, arguments: list[object]) -> tuple[Reply, float]:
        """Return the reference's reply to one call, and the seconds that it took."""
        max_bytes = int(self._plan.limits.result_mb * MEGABYTE)
        forms = list(problem.parameters.values())
        request = Request(problem.name, arguments, max_bytes, like=forms, read=problem.traits.is_value)
        self._reference.open()
        before = self._reference.cpu_time()
        (reply,) = self._reference.call([request], self._seconds)
        if reply.failure and not reply.exception:  # a time-out or a crash, which took its clock with it
            return reply, self._seconds
        return reply, max(self._reference.cpu_time() - before, 0)

    def _prepare(self, problem: ProblemPlan, session: Session, second: _NativeTry) -> ProblemRun:
        """Return the problem's run in a second try, with the time that it gets there."""
        code = self._dependencies.code(problem.name)
        if reading := second.readings.get(problem.name):
            code = reading["code"] or code
        run = ProblemRun(
            problem,
            session,
            self._seconds,
            code,
            faulty_members=second.faulty_members,
            slow_after=self._seconds,
        )
        if second.completes:
            return run
        was_slow = self.best[problem.name]["outcome"] == "timeout"
        if not second.stand_ins:
            run.patience = self._seconds  # or a slow wrong answer would cost as much in each try
            if was_slow:
                run.seconds *= LIMIT_AFTER_TIMEOUT
        elif not was_slow or any(self.best[name]["outcome"] == "timeout" for name in second.stand_ins):
            run.seconds *= STAND_IN_TIME_FACTOR
        return run

    def _may_win(self, run: ProblemRun, second: _NativeTry) -> bool:
        """Return whether the run is worth a diagnosis: it does better, or does as well and may explain better."""
        merit, best = Merit.of_run(run), self.merit(self.best[run.problem.name])
        if merit.beats(best, second):
            return True
        if best.beats(merit, second):
            return False
        if second.stand_ins or second.completes:
            return not second.readings
        return bool(second.readings) and not any(seen.reply.failure for seen in run.failures)

    def merit(self, found: ProblemResult) -> Merit:
        return Merit(found["score"], sum(case["passed"] for case in found["cases"]))

    def learn_from(self, found: ProblemResult, second: _NativeTry) -> None:
        name = found["name"]
        if second.stand_ins:
            _take_diagnosis(self.best[name], found)
        elif second.completes:
            self.best[name] = found
        elif self._differs_only_by_chance(found):
            return
        elif _explains_better(found, self.best[name], second.readings.get(name)):
            self.best[name] = found

    def _differs_only_by_chance(self, found: ProblemResult) -> bool:
        """Return whether a random answer fails as it did before. Its other numbers then explain nothing."""
        best = self.best[found["name"]]
        problem = next(problem for problem in self._plan.problems if problem.name == found["name"])
        is_random = any(not case.is_property and case.judge.by_chance for case in problem.cases)
        steps, steps_before = ([case["step"] for case in result["cases"]] for result in (found, best))
        return (
            is_random
            and best["outcome"] == "wrong"
            and (steps, found["hint"]) == (steps_before, best["hint"])
        )

    def _mark_as_carried(self, result: ProblemResult, second: _NativeTry) -> None:
        """Name the problems that are to blame, among the stand-ins that were used."""
        used = [name for name in second.stand_ins if name in second.asked]
        # An answer may also do harm without being called, as by a forbidden name in it.
        result["carried"], result["notes"] = self._to_blame(used) or self._to_blame(second.stand_ins), []
        best = self.best[result["name"]]
        if "pictures" in best:
            result["pictures"] = best["pictures"]

    def _to_blame(self, names: list[str]) -> list[str]:
        """Return those of these problems that fail. One that was itself excused gives its own causes."""
        causes: list[str] = []
        for name in names:
            if self.best[name]["outcome"] == "passed":
                causes += self.best[name].get("carried", [])
            else:
                causes.append(name)
        return list(dict.fromkeys(causes))


def _explains_better(result: ProblemResult, best: ProblemResult, reading: OtherReading | None) -> bool:
    """Return whether a try that does as well as the best says more. The run from the top is what the student saw."""
    if best["outcome"] == "error":
        return True
    if not reading or result.get("digest") == best.get("digest"):
        return False
    if reading["kind"] == "before_later_work":  # what later work added, such as a column, is not the fault
        return True
    return reading["kind"] == "from_the_top" and (bool(result["hint"]) or not best["hint"])


def _take_diagnosis(best: ProblemResult, carried: ProblemResult) -> None:
    """Take the hint of a try with stand-ins, since the first hint may have been of the earlier problem's fault."""
    if carried["outcome"] == "error" and best["outcome"] == "wrong":
        # A hint about an error that the student never sees would mislead.
        best["mistake"], best["hint"] = None, None
    elif carried["outcome"] != "passed":
        best["mistake"], best["hint"] = carried["mistake"], carried["hint"]
        if best["outcome"] == "wrong":
            best["place"] = carried["place"]
