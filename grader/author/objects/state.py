"""Plans how a call's objects are judged beyond its result: on their private state, and on what probes show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from grader.author.checks import Checks
from grader.author.objects.arguments import as_received, without_side_effects
from grader.author.objects.fingerprints import fingerprint, holds_private_state
from grader.author.objects.handed_out import HandedOut
from grader.author.objects.probing import EXACT_JUDGES, Prober, has_problem_value
from grader.author.problem import Problem
from grader.core import wire
from grader.engine.plan import CaseInput, StateCheck
from grader.judge.base import Judge, Question
from grader.judge.close import Close
from grader.sandbox.guest.attributes import attributes_of, is_private
from grader.sandbox.guest.object_codecs import items_of
from grader.sandbox.guest.objects import BEFORE, Inspection, ObjectWatch
from grader.sandbox.guest.probes import Probe, Subject
from grader.sandbox.guest.recipes import Data, Recipes
from grader.sandbox.guest.runner import revive

Run = Callable[[dict[str, Any]], tuple[ObjectWatch, bytes]]
"""Calls the reference with these options, and returns its objects and its encoded result."""

_MAX_SUBJECTS = 12


def plan_state_check(problem: Problem, judge: Judge, trial: CaseInput, checks: Checks, run: Run) -> None:
    """Give the trial its `state`, and the options that it needs, unless its result says all there is to say."""
    watch, result = run(trial.options)
    planner = _Planner(problem, trial, HandedOut(checks), watch)
    if type(judge) in EXACT_JUDGES or (trial.must_raise and not judge.by_chance):
        with without_side_effects():
            planner.plan_objects()
    inspection: Inspection = trial.options.get("inspection", {})
    replay = None
    if planner.probes or _mentions(trial.options.get("objects", {}), "history"):
        replay = inspection | {"replay": True, "probes": planner.probes, "attributes": planner.of_classes}
        replayed, replayed_result = run(trial.options | {"inspection": replay})
        if replayed_result == result or judge.by_chance:
            planner.keep_what_replaying_confirms(replayed.state())
        else:
            replay = None
    attributes = planner.attributes(can_replay=replay is not None)
    if attributes:
        trial.options["inspection"] = inspection | {"attributes": attributes}
    if attributes or replay:
        trial.options["names"] = list(trial.arguments)
        trial.state = planner.check(attributes, replay, judge)


def subjects(watch: ObjectWatch, returned: Any) -> Iterator[tuple[str, Subject, Any]]:
    """Yield, with its label and its place, each object that the arguments and the result lead a user to."""
    builder, seen = watch.builder, set()
    todo: list[tuple[str, Subject, Any]] = [(n, [n], value) for n, value in watch.objects.items()]
    todo.append(("the result", [""], returned))
    for label, subject, value in todo:
        if id(value) in seen or not builder.codec_for(value):
            continue
        seen.add(id(value))
        if builder.is_instance(value):
            yield label, subject, value
            public = [(name, item) for name, item in attributes_of(value).items() if not is_private(name)]
            todo += [(f"{label}.{name}", [*subject, (False, name)], item) for name, item in public]
        elif isinstance(value, list | tuple | dict):
            todo += [(f"{label}[{k!r}]", [*subject, (True, k)], v) for k, v in items_of(value).items()]


def public_names(watch: ObjectWatch, returned: Any) -> dict[str, list[str]]:
    """Return, by class, the public attributes of the reference's objects in this call."""
    names: dict[str, dict[str, None]] = {}
    for value in (value for _, _, value in subjects(watch, returned)):
        public = [
            name for name, item in attributes_of(value).items() if not (is_private(name) or callable(item))
        ]
        names.setdefault(watch.builder.class_name(value), {}).update(dict.fromkeys(public))
    return {kind: list(found) for kind, found in names.items()}


@dataclass
class _Planner:
    problem: Problem
    trial: CaseInput
    handed_out: HandedOut
    watch: ObjectWatch  # after the reference's call
    probes: list[Probe] = field(default_factory=list)
    of_classes: dict[str, tuple[Subject, str]] = field(default_factory=dict)
    _changed: dict[str, tuple[Subject, str]] = field(default_factory=dict)  # attributes that must be as due
    _kept: dict[str, tuple[Subject, str]] = field(default_factory=dict)  # private ones that it leaves alone
    _values: dict[str, Any] = field(default_factory=dict)  # of all those attributes
    _before: dict[str, Any] = field(default_factory=dict)
    _after: dict[str, Any] = field(default_factory=dict)
    _tolerances: list[Close] = field(default_factory=list)
    _indirect: list[str] = field(default_factory=list)
    _is_complete: bool = True
    _has_cache: bool = False
    _changes_something: bool = False

    def plan_objects(self) -> None:
        recipes: Recipes = self.trial.options.get("objects", {})
        self._plan_class_attributes()
        arguments, received = as_received([self.trial.arguments, recipes])
        untouched = ObjectWatch(self.handed_out.checks.answers, arguments, received, Inspection(), revive)
        for label, subject, _ in islice(subjects(self.watch, self.watch.returned), _MAX_SUBJECTS):
            recipe = recipes.get(subject[0], {})
            if recipe.get("is_new") and self.trial.must_raise:
                continue
            is_old = bool(recipe) and untouched.builder.is_instance(untouched.find(subject))
            self._plan_object(label, subject, attributes_of(untouched.find(subject)) if is_old else {})

    def _plan_class_attributes(self) -> None:
        for path in self.trial.options.get("inspection", {}).get("class_attributes", {}):
            owner, _, name = path.partition(".")
            if not is_private(name):
                self.of_classes[path] = [owner], name
                self._after[path] = self._values[path] = self.watch.snapshot(
                    getattr(self.watch.find([owner]), name)
                )
                self._changes_something = True

    def _plan_object(self, label: str, subject: Subject, before: Data) -> None:
        value = self.watch.find(subject)
        after = attributes_of(value)
        changed = [n for n in after if n not in before or fingerprint(after[n]) != fingerprint(before[n])]
        self._changes_something |= not all(map(is_private, changed))
        if self.trial.must_raise:  # there is no result in which the public attributes are judged
            for name in (name for name in after if not is_private(name) and not callable(after[name])):
                self._add_attribute(self._changed, label, subject, name)
        has_history = "history" in self.trial.options.get("objects", {}).get(subject[0], {})
        if any(map(is_private, after)) or (has_history and (changed or self.trial.must_raise)):
            prober = Prober(self.watch, self.handed_out, subject, label, self._known_arguments(subject[0]))
            self._plan_private_attributes(prober, before, changed)

    def _plan_private_attributes(self, prober: Prober, before: Data, changed: list[str]) -> None:
        probes = list(prober.observers)
        # With given attributes and no way to look at them, the attributes themselves are what was asked for.
        is_blind = not probes and self.handed_out.is_given(type(prober.value), "__init__")
        for name in filter(is_private, attributes_of(prober.value)):
            if name not in changed:
                self._add_attribute(self._kept, prober.label, prober.subject, name)
            elif is_blind or self._can_be_seen(prober, probes, name, before):
                self._changes_something = True
                self._is_complete &= self._add_attribute(self._changed, prober.label, prober.subject, name)
        if not is_blind:
            self._add_probes(prober, probes, is_new=not before)

    def _can_be_seen(self, prober: Prober, probes: list[Probe], name: str, before: Data) -> bool:
        """Tell whether a user could see that the attribute changed. Add a procedure to `probes` if it takes one."""
        if prober.sensitive_to(prober.observers, name, before):
            return True
        sensitive = prober.sensitive_to(prober.procedures, name, before)
        if sensitive and not any(probe in probes for probe in sensitive):
            probes.append(sensitive[0])
        if sensitive:
            self._indirect.append(f"{prober.label}.{name}")
        return bool(sensitive)

    def _add_probes(self, prober: Prober, probes: list[Probe], is_new: bool) -> None:
        for probe in probes:
            self._after[probe["label"]] = prober.shows(probe, prober.value)
            problem = self.handed_out.problem(type(prober.value), probe["call"]["member"])
            self._tolerances += (
                [s.judge for s in problem.cases if isinstance(s.judge, Close)] if problem else []
            )
        # Changing a copy of a new object shows up a list that all objects share, so procedures go first.
        unjudged = [probe for probe in prober.procedures if probe not in probes and is_new and probes]
        self.probes += sorted(unjudged + probes, key=lambda probe: not probe["changes_it"])
        self._has_cache |= prober.has_cache

    def _add_attribute(
        self, to: dict[str, tuple[Subject, str]], label: str, subject: Subject, name: str
    ) -> bool:
        """Add an attribute to those that are compared. Return False if it is not plain enough for that."""
        value = getattr(self.watch.find(subject), name)
        is_replayed = _mentions(self.trial.options.get("objects", {}), "needs_replay") and is_private(name)
        snapshot = self.watch.snapshot(value)
        if is_replayed or holds_private_state(value) or _is_opaque(snapshot):
            return False
        self._values[f"{label}.{name}"] = snapshot
        to[f"{label}.{name}"] = subject, name
        return True

    def _known_arguments(self, root: str) -> list[Data]:
        """Return the plain arguments of this call, and then of the latest calls that made the object."""
        recipes: Recipes = self.trial.options.get("objects", {})
        calls = [(self.trial.arguments, recipes)]
        calls += [
            (call["arguments"], call["objects"]) for call in recipes.get(root, {}).get("history", [])[::-1]
        ]
        return [{n: item for n, item in data.items() if n not in objects} for data, objects in calls[:4]]

    def keep_what_replaying_confirms(self, state: dict[str, Any]) -> None:
        """Drop the probes that show something else on a replayed object, as a random one does."""
        self._after = {
            label: value
            for label, value in self._after.items()
            if wire.encode(state.get(label)) == wire.encode(value)
        }
        own_member = self.problem.name.partition(".")[2]
        for probe in self.probes:
            seen = state.get(BEFORE + probe["label"], wire.Opaque("nothing"))
            if probe["changes_it"] and probe["times"] > 1 and probe["then"] is None and type(seen) is list:
                # There may have been fewer items to take out before the call.
                seen = [item for item in seen if item is not None and not has_problem_value(item)] or None
            # A method's own fault must not excuse it.
            is_own = probe["changes_it"] and probe["call"]["member"] == own_member
            if probe["label"] in self._after and not (is_own or seen is None or has_problem_value(seen)):
                self._before[probe["label"]] = seen

    def attributes(self, can_replay: bool) -> dict[str, tuple[Subject, str]]:
        """Return the attributes to compare. A harmless change to one that is kept needs a replay to excuse it."""
        return self._changed | self.of_classes | (self._kept if can_replay and self._after else {})

    def check(self, attributes: dict[str, tuple[Subject, str]], replay: Any, judge: Judge) -> StateCheck:
        expected = {label: self._values[label] for label in attributes}
        after = self._after if replay else {}
        judges = [*self._tolerances, judge if isinstance(judge, Close) else Close()]
        loosest = Close(max(judge.rtol for judge in judges), max(judge.atol for judge in judges))
        tolerance = loosest.attributes([Question(self.trial.arguments, [expected, after], [])])
        return StateCheck(
            attributes=expected,
            indirect=[label for label in self._indirect if label in expected],
            is_complete=self._is_complete,
            has_cache=self._has_cache,
            is_query=not (self._changes_something or self.trial.must_raise),
            replay=replay,
            before=self._before if replay else {},
            after=after,
            tolerance=[tolerance["rtol"], tolerance["atol"]],
        )


def _mentions(recipes: Recipes, key: str) -> bool:
    """Tell whether any of the recipes, or of their parts, has this key."""
    return any(key in recipe or _mentions(recipe.get("parts", {}), key) for recipe in recipes.values())


def _is_opaque(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_is_opaque, value.values() if type(value) is dict else value))
    return type(value) is wire.Opaque
