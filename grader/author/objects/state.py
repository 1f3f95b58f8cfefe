"""Plans how a call's objects are judged beyond its result: on their private state, and on what probes show."""

import contextlib
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from grader.author.checks import Checks
from grader.author.objects.arguments import (
    HandedOut,
    as_received,
    classes_in,
    describe_arguments,
    without_side_effects,
)
from grader.author.objects.constructions import different_attributes, holds_private_state
from grader.author.objects.copies import asks_for_copy
from grader.author.objects.order import OrderFinder, has_order
from grader.author.objects.probing import EXACT_JUDGES, ProbeFinder, examples_of, is_comparable, leaves_of
from grader.author.problem import Problem
from grader.core import wire
from grader.engine.plan import PlannedTrial, StateCheck
from grader.judge.base import Judge, Trial
from grader.judge.close import Close
from grader.sandbox.guest.attributes import attributes_of, is_private, public_attributes
from grader.sandbox.guest.object_codecs import items_of
from grader.sandbox.guest.objects import BEFORE, KEEPS, KEY_ORDER, Inspection, ObjectWatch, Probe
from grader.sandbox.guest.recipes import Data, Recipes, State, Subject
from grader.sandbox.guest.runner import revive
from grader.sandbox.protocol import CallOptions

Run = Callable[[CallOptions], tuple[ObjectWatch, bytes]]
"""Calls the reference with these options, and returns its objects and its encoded result."""

Places = dict[str, tuple[Subject, str]]
"""For each label, an object and the name of one of its attributes."""

_MAX_SUBJECTS = 12
_MAX_KNOWN_CALLS = 4  # whose arguments the probes may use


def plan_state_check(problem: Problem, judge: Judge, trial: PlannedTrial, checks: Checks, run: Run) -> None:
    """Give the trial its `state`, and the options that it needs, unless its result says all there is to say."""
    planner = _Planner(problem, trial, HandedOut(checks), run)
    if type(judge) in EXACT_JUDGES or (trial.must_raise and not judge.by_chance):
        planner.plan_objects()
    replay = planner.plan_replay(is_random=judge.by_chance)
    attributes = planner.attributes_to_compare(can_replay=replay is not None)
    if attributes:
        trial.options["inspection"] = planner.inspection | {"attributes": attributes} | planner.samples()
    if attributes or replay:
        trial.options["names"] = list(trial.arguments)
        trial.state = planner.check(attributes, replay, judge)


def subjects(watch: ObjectWatch, returned: object) -> Iterator[tuple[str, Subject, object]]:
    """Yield, with its label and its place, each object that the arguments and the result lead a user to."""
    todo: list[tuple[str, Subject, object]] = [(name, [name], value) for name, value in watch.objects.items()]
    todo.append(("the result", [""], returned))
    seen = set()
    for label, subject, value in todo:
        if id(value) in seen or not watch.builder.codec_for(value):
            continue
        seen.add(id(value))
        if watch.builder.is_instance(value):
            yield label, subject, value
            for name, item in attributes_of(value).items():
                if not is_private(name):
                    todo.append((f"{label}.{name}", [*subject, (False, name)], item))
        elif isinstance(value, list | tuple | dict):
            for key, item in items_of(value).items():
                todo.append((f"{label}[{key!r}]", [*subject, (True, key)], item))


def public_names(watch: ObjectWatch, returned: object) -> dict[str, list[str]]:
    """Return, by class, the public attributes of the reference's objects in this call."""
    found: dict[str, Data] = {}
    for _, _, value in subjects(watch, returned):
        found.setdefault(watch.builder.class_name(value), {}).update(public_attributes(value))
    return {kind: list(attributes) for kind, attributes in found.items()}


class _Planner:
    """Collects what is to be compared of one trial's objects."""

    def __init__(self, problem: Problem, trial: PlannedTrial, handed_out: HandedOut, run: Run) -> None:
        self._problem, self._trial, self._handed_out, self._run = problem, trial, handed_out, run
        self._recipes: Recipes = trial.options.get("objects", {})
        self.inspection: Inspection = trial.options.get("inspection", {})
        self._watch, self._result = run(trial.options)
        self._changed: Places = {}  # the attributes that the call must set as the reference does
        self._kept: Places = {}  # private attributes that the reference leaves alone
        self._in_both_calls: Places = {}  # class attributes and copies of arguments, which any design must have
        self._orders: Places = {}  # the attributes whose order of keys a user can see
        self._values: State = {}  # of all those attributes
        self._indirect: list[str] = []
        self._probes: list[Probe] = []
        self._before: State = {}
        self._after: State = {}
        self._judges: list[Judge | None] = []  # of the problems that the probes use
        self._is_complete, self._has_cache, self._changes_something = True, False, False

    def plan_objects(self) -> None:
        """Choose the attributes to compare and the probes, for each object of the call."""
        self._plan_class_attributes()
        found = list(islice(subjects(self._watch, self._watch.returned), _MAX_SUBJECTS))
        other = self._watch
        if any(holds_private_state(value) for _, _, value in found):
            other, _ = self._run(self._trial.options | {"seed": 1})
        with without_side_effects():
            arguments, recipes = as_received((self._trial.arguments, self._recipes))
            untouched = ObjectWatch(self._handed_out.checks.answers, arguments, recipes, Inspection(), revive)
            for label, subject, _ in found:
                before = self._attributes_before(untouched, subject)
                if before is not None:
                    self._plan_object(label, subject, before, other.find(subject))
                    self._plan_copies(subject)

    def _attributes_before(self, untouched: ObjectWatch, subject: Subject) -> Data | None:
        """Return an object's attributes before the call. Return None if its constructor raised, so nobody has it."""
        recipe = self._recipes.get(subject[0])
        if recipe and recipe.get("is_new") and self._trial.must_raise:
            return None
        value = untouched.find(subject)
        return attributes_of(value) if recipe and untouched.builder.is_instance(value) else {}

    def _plan_class_attributes(self) -> None:
        for path in self.inspection.get("class_attributes", {}):
            owner, _, name = path.partition(".")
            if not is_private(name) and self._add_attribute(self._in_both_calls, owner, [owner], name):
                self._after[path] = self._values[path]
                self._changes_something = True

    def _plan_copies(self, subject: Subject) -> None:
        """Require a copy of each argument that the docstring asks to copy, unless the reference keeps it itself."""
        docstring = self._handed_out.checks.answers[self._problem.name].__doc__ or ""
        for name, argument in self._watch.arguments.items():
            label = KEEPS + name
            is_asked = isinstance(argument, list | dict | set | np.ndarray) and asks_for_copy(docstring, name)
            if is_asked and label not in self._values and not self._watch.labelled(label, subject, name):
                self._in_both_calls[label] = subject, name
                self._values[label] = self._after[label] = False

    def _plan_object(self, label: str, subject: Subject, before: Data, other: object) -> None:
        """Plan what is checked of one object after the call.

        `other` is the same object after a call that drew other random numbers.
        """
        value = self._watch.find(subject)
        changed = different_attributes(attributes_of(value), before)
        self._changes_something |= not all(map(is_private, changed))
        if self._trial.must_raise:  # there is no result in which the public attributes are judged
            for name in public_attributes(value):
                self._add_attribute(self._changed, label, subject, name)
        can_go_stale = "history" in self._recipes.get(subject[0], {}) and (changed or self._trial.must_raise)
        needs_probes = can_go_stale or any(map(is_private, attributes_of(value)))
        if needs_probes or any(has_order(getattr(value, name)) for name in changed):
            # An object that cannot be copied, because it holds a file or a very long chain, gets no probes.
            with contextlib.suppress(TypeError, RecursionError):
                known = self._known_arguments(subject[0])
                finder = ProbeFinder(self._watch, self._handed_out, label, subject, known)
                of_order = self._plan_order(finder, changed, other)
                if needs_probes or of_order:
                    self._plan_probes(finder, before, other, of_order)

    def _plan_order(self, finder: ProbeFinder, changed: list[str], other: object) -> list[Probe]:
        """Compare the order of each dict whose order a user can see, and return the probes that show it."""
        found: list[Probe] = []
        attributes = attributes_of(finder.value)
        random = different_attributes(attributes, attributes_of(other))
        for name in [name for name in attributes if has_order(attributes[name]) and name not in random]:
            order = OrderFinder(finder, name)
            if not (probes := order.probes()):
                continue
            found += probes
            order.keep_order_while_probing()
            label = f"{KEY_ORDER}{finder.label}.{name}, in order)"
            self._orders[label] = finder.subject, name
            self._values[label] = self._watch.snapshot(self._watch.labelled(label, finder.subject, name))
            self._indirect.append(label)
            self._changes_something |= name in changed
        return found

    def _plan_probes(self, finder: ProbeFinder, before: Data, other: object, of_order: list[Probe]) -> None:
        after = attributes_of(finder.value)
        changed, random = (
            different_attributes(after, before),
            different_attributes(after, attributes_of(other)),
        )
        probes = list({probe["label"]: probe for probe in finder.observers + of_order}.values())
        # With given attributes and no way to look at them, the attributes themselves are what was asked for.
        is_blind = not probes and self._handed_out.is_given(type(finder.value), "__init__")
        for name in [name for name in after if is_private(name) and name not in random]:
            if name not in changed:
                self._add_attribute(self._kept, finder.label, finder.subject, name)
            elif is_blind or self._can_be_seen(finder, probes, name, before):
                self._changes_something = True
                self._is_complete &= self._add_attribute(self._changed, finder.label, finder.subject, name)
        self._add_probes(finder, finder.not_random(probes, other) if random else probes, is_new=not before)

    def _can_be_seen(self, finder: ProbeFinder, probes: list[Probe], name: str, before: Data) -> bool:
        """Tell whether a user could see that the attribute changed. Add a procedure to `probes` if it takes one."""
        if (finder.subject, name) in self._orders.values():
            return True
        undone = finder.undone(name, before)
        if any(finder.tells_apart(probe, undone) for probe in finder.observers):
            return True
        procedure = next((probe for probe in finder.procedures if finder.tells_apart(probe, undone)), None)
        if procedure is None:
            return False
        self._indirect.append(f"{finder.label}.{name}")
        if procedure not in probes:
            probes.append(procedure)
        return True

    def _add_probes(self, finder: ProbeFinder, probes: list[Probe], is_new: bool) -> None:
        """Add probes to the plan, with what each shows after the call. A new object also gets its procedures run."""
        for probe in probes:
            self._after[probe["label"]] = finder.shows(probe, finder.value)
            if problem := self._handed_out.problem(type(finder.value), probe["call"]["member"]):
                self._judges += [spec.judge for spec in problem.cases]
        if is_new and probes:  # changing a copy of a new object shows up a list that all objects share
            probes = probes + [probe for probe in finder.procedures if probe not in probes]
        self._probes += sorted(probes, key=lambda probe: not probe["changes_it"])
        self._has_cache |= finder.has_cache

    def _add_attribute(self, places: Places, label: str, subject: Subject, name: str) -> bool:
        """Add an attribute to those that are compared. Return False if it is not plain enough for that."""
        value = getattr(self._watch.find(subject), name)
        snapshot = self._watch.snapshot(value)
        is_students_own = is_private(name) and _any_has(self._recipes, "needs_replay")
        is_data = not any(isinstance(item, wire.Opaque) for item in leaves_of(snapshot))
        if is_students_own or not is_data or holds_private_state(value):
            return False
        places[f"{label}.{name}"] = subject, name
        self._values[f"{label}.{name}"] = snapshot
        return True

    def _known_arguments(self, root: str) -> list[Data]:
        """Return the plain arguments of this call, and then of the latest calls that made the object."""
        calls = [(self._trial.arguments, self._recipes)]
        for call in reversed(self._recipes.get(root, {}).get("history", [])):
            calls.append((call["arguments"], call["objects"]))
        return [
            {name: item for name, item in arguments.items() if name not in objects}
            for arguments, objects in calls[:_MAX_KNOWN_CALLS]
        ]

    def plan_replay(self, is_random: bool) -> Inspection | None:
        """Return how the second call is made, if there can be one and the reference passes it."""
        if not (self._probes or _any_has(self._recipes, "history")):
            return None
        replay = self.inspection | Inspection(
            replay=True, probes=self._probes, attributes=self._in_both_calls
        )
        replayed, result = self._run(self._trial.options | {"inspection": replay})
        if result != self._result and not is_random:
            return None
        with without_side_effects():
            state = replayed.state()
        # A probe that shows something else this time, as a random one does, is dropped.
        self._after = {
            label: value
            for label, value in self._after.items()
            if wire.encode(state.get(label)) == wire.encode(value)
        }
        for probe in self._probes:
            self._add_value_before(probe, state.get(BEFORE + probe["label"], wire.Opaque("nothing")))
        return replay

    def _add_value_before(self, probe: Probe, seen: object) -> None:
        """Record what a probe shows before the call, unless that cannot be compared or the probe is that call."""
        # A method's own fault must not excuse it.
        is_own = probe["changes_it"] and probe["call"]["member"] == self.inspection.get("member")
        if is_own or probe["label"] not in self._after:
            return
        if probe["times"] > 1 and probe["then"] is None and isinstance(seen, list):
            seen = _without_failures(seen)  # there may have been fewer items to take out
        if is_comparable(seen):
            self._before[probe["label"]] = seen

    def attributes_to_compare(self, can_replay: bool) -> Places:
        """Return the attributes to compare. A harmless change, or another order, needs a replay to excuse it."""
        places = self._changed | self._in_both_calls
        return places | self._kept | self._orders if can_replay and self._after else places

    def samples(self) -> Inspection:
        """Return an example's object for each class of which the call makes objects without being given one."""
        made = {
            self._watch.builder.class_name(value)
            for _, _, value in subjects(self._watch, self._watch.returned)
        }
        wanted = made - classes_in(self._recipes)
        found: Data = {}
        for problem in self._handed_out.checks.problems:
            for example in examples_of(problem):
                name = self._watch.builder.class_name(example.get("self"))
                if name in wanted:
                    found.setdefault(name, example["self"])
        if not found:
            return Inspection()
        return Inspection(samples=describe_arguments("", found, self._handed_out.checks))

    def check(self, attributes: Places, replay: Inspection | None, judge: Judge) -> StateCheck:
        """Return the trial's `StateCheck`: the expected attributes, the probes' values and the tolerance."""
        expected = {label: self._values[label] for label in attributes}
        after = self._after if replay else {}
        return StateCheck(
            attributes=expected,
            indirect=[label for label in self._indirect if label in expected],
            is_complete=self._is_complete,
            has_cache=self._has_cache,
            is_query=not (self._changes_something or self._trial.must_raise),
            replay=replay,
            before=self._before,
            after=after,
            tolerance=self._tolerance(judge, [expected, after]),
        )

    def _tolerance(self, judge: Judge, values: list[State]) -> list[float]:
        """Return the loosest tolerance of the judges involved, widened for values in single precision."""
        judges = [judge for judge in [judge, *self._judges] if isinstance(judge, Close)] or [Close()]
        loosest = Close(max(judge.rtol for judge in judges), max(judge.atol for judge in judges))
        widened = loosest.attributes([Trial(self._trial.arguments, values, [])])
        return [widened["rtol"], widened["atol"]]


def _without_failures(results: list[object]) -> object:
    usable = [item for item in results if item is not None and is_comparable(item)]
    return usable or wire.Opaque("nothing")


def _any_has(recipes: Recipes, key: str) -> bool:
    """Tell whether any of the recipes, or of their parts, has this key."""
    return any(key in recipe or _any_has(recipe.get("parts", {}), key) for recipe in recipes.values())
