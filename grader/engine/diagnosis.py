"""Names what went wrong, from the surest evidence to the least. Where none is enough, it keeps quiet."""

from typing import NamedTuple

from grader.core.result import Place
from grader.engine.editing import Editor
from grader.engine.mistakes import find_mistake
from grader.engine.problem_run import Observation, ProblemRun
from grader.hints import draws, training
from grader.hints import exceptions as errors
from grader.hints.edits.loops import RETURNS_EARLY
from grader.hints.inputs import separate
from grader.hints.patterns import Code, Hint, Pair, lean, observe, recognise

_TOO_SLOW = "too_slow", "Look for a loop that never ends, or for work inside a loop that could be done once."
_RIGHT_VALUES = (None, "modified", "graph", "gradient")
_MODIFIES = (
    "modifies_argument",
    "It changes an argument in place, so the caller's data changes too. Work on a new array or list.",
)


class Diagnosis(NamedTuple):
    name: str  # empty if unlike faults get the same hint
    hint: str
    place: Place | None = None


def diagnose(attempt: ProblemRun, editor: Editor | None = None) -> Diagnosis | None:
    editor = editor or Editor()
    editor.faulty.add(attempt.problem.name)
    seen = [o for o in attempt.observations if o.tried and (o.reply.exception or not o.reply.failure)]
    if not any(o.verdict.failure_kind for o in seen):
        return Diagnosis(*_TOO_SLOW) if attempt.timeouts else None
    evidence = _Evidence(attempt, seen)
    if hint := evidence.returns_none() or evidence.declared() or evidence.cause():
        return Diagnosis(*hint)
    if edit := editor.mend(attempt, evidence.code, seen):
        return Diagnosis(*edit.hint, evidence.code.place(edit.line))
    hint = evidence.symptom()
    return Diagnosis(*hint) if hint else None


class _Evidence:
    def __init__(self, attempt: ProblemRun, seen: list[Observation]) -> None:
        self.problem, self.seen, self.code = attempt.problem, seen, Code(attempt.code, attempt.problem.name)
        self.failed = [o for o in seen if o.verdict.failure_kind]
        self.failure_kinds = {o.verdict.failure_kind for o in self.failed}
        self.raised = [o.reply.text for o in self.failed if o.reply.exception]

    def returns_none(self) -> Hint | None:
        empty = [o for o in self.failed if o.verdict.failure_kind == "present"]
        if not empty or len(empty) + sum("NoneType" in text for text in self.raised) < len(self.failed):
            return None
        if any(o.case.judge.answer(o.reply.value, o.trial) is not None for o in empty):
            return None
        if len(empty) < len(self.seen):
            return "returns_none", "On some inputs it returns None. Does every path end in a `return`?"
        if self.code.returns_a_value:
            return (
                "returns_none",
                "It returns None. Is its `return` reached, and is what it returns ever set?",
            )
        if all(o.reply.printed for o in self.failed):
            return (
                "prints_result",
                "It prints something and returns None. Give the answer back with `return`.",
            )
        return "returns_none", "It returns None. Give the answer back with `return`."

    def declared(self) -> Hint | None:
        names = list(self.problem.hints)
        name = find_mistake(names, self.seen)
        if (
            not name
            and self.failure_kinds == {"close"}
            and (name := find_mistake(names, self.seen, seconded=True))
        ):
            pattern = recognise(self._pairs())
            name = name if pattern and pattern[0] not in ("constant", "finite_for_infinite") else None
        return (name, self.problem.hints[name]) if name else None

    def cause(self) -> Hint | None:
        """What accounts for the failures, with no need to run anything more."""
        if self.failure_kinds == {"modified"}:
            return _MODIFIES
        if self.failed[0].reply.exception:
            return errors.meaning(self.raised)
        if self.failed[0].verdict.hint:
            return self.failed[0].verdict.hint
        return (
            draws.cause(self.failure_kinds, self.code, "rng" in self.problem.parameters)
            or training.cause(self.failure_kinds, self.code)
            or recognise(self._pairs(), self.code)
        )

    def symptom(self) -> Hint | None:
        """What is true of the failures, and narrows the search for their cause."""
        first_raises, pairs = self.failed[0].reply.exception, self._pairs()
        clue = (errors.meaning(self.raised) or errors.clue(self.raised)) if self.raised else None
        return (
            (clue if first_raises else None)
            or (RETURNS_EARLY if self.code.returns_on_first_pass else None)
            or draws.symptom(self.failure_kinds)
            or training.symptom(self.failure_kinds, self.code)
            or self._unread()
            or observe(pairs, self.code)
            or self._by_input()
            or (_MODIFIES if any(o.reply.modified for o in self.failed) else None)
            or clue
            or training.unsettled(self.failure_kinds, self.code)
            or (None if self.raised else lean(pairs))
        )

    def _pairs(self) -> list[Pair]:
        pairs = []
        for o in self.seen:
            if o.case.is_property or o.reply.failure:
                continue
            if found := o.case.judge.for_patterns(o.reply.value, o.trial):
                got, tolerance, question = *found[:2], found[2] if found[2:] else o.trial
                pairs.append(Pair(got, question, tolerance, o.verdict.failure_kind not in _RIGHT_VALUES))
        return pairs

    def _unread(self) -> Hint | None:
        names = list(self.problem.parameters)
        for index in self.code.unread_parameters():
            if index < len(names) and names[index] != "self":
                return (
                    "unused_argument",
                    f"It never uses its argument {names[index]}. Should the answer depend on it?",
                )
        return None

    def _by_input(self) -> Hint | None:
        if any(o.case.is_property for o in self.failed):
            return None
        judged = [o for o in self.seen if not o.case.is_property]
        return separate(
            failed=[o.trial.arguments for o in judged if o.verdict.failure_kind],
            passed=[o.trial.arguments for o in judged if not o.verdict.failure_kind],
        )
