"""States how wrong results differ from the right ones, whatever their type. It claims no cause, and quotes no value.

Each fact is a hint whose text starts with its verb. A value's facts are yielded with the most useful one first.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.core.values import Adapter
from grader.core.values.tables import Table
from grader.core.values.tensors import Tensor
from grader.hints.evidence import Evidence, Hint, Pair
from grader.hints.patterns import tables
from grader.judge.base import Tolerance
from grader.judge.compare import as_array, as_items, matches

_BY_HAND = "Work out a small input by hand, and compare each step."
_LONGEST_LABEL = 7  # The length of an answer such as "yes" is no help, and may give it away.
_ENOUGH_ENTRIES = 3  # for their errors not to share a sign by chance
_UNKNOWN = object()
_SIDES = {  # by the sign of every error
    1: Hint("", "is too high in each entry that is wrong. Work one out by hand."),
    -1: Hint("", "is too low in each entry that is wrong. Work one out by hand."),
}
_KINDS = {
    type(None): "None",
    **dict.fromkeys([bool, int, float], "a single value"),
    **dict.fromkeys([list, tuple, np.ndarray], "a sequence of values"),
    str: "text",
    dict: "a dict",
    set: "a set",
    Table: "a table",
}


def describe(evidence: Evidence) -> Hint | None:
    """State a fact that holds of every wrong result or else of the first, and say for which inputs it holds."""
    if labels := _labels(evidence):
        return _wrong_label(evidence, labels)
    with np.errstate(all="ignore"):
        found = [list(_of_pair(pair, evidence.is_variable)) for pair in evidence.pairs if pair.failed]
    counts = {fact: sum(fact in facts for facts in found) for fact in next(filter(None, found), [])}
    if not counts:
        return None
    fact = next((fact for fact in counts if counts[fact] == len(found)), next(iter(counts)))
    if evidence.is_variable:
        return fact._replace(text=fact.text.replace("your result", "Your value", 1))
    return fact.about(_for_which_inputs(counts[fact], evidence))


def unchanged_argument(evidence: Evidence) -> Hint | None:
    """Say so if every wrong result is one argument as it was given, such as a list that was to be sorted in place."""
    failed = [pair for pair in evidence.pairs if pair.failed]
    if len(failed) < len(evidence.failures):
        return None
    for name in failed[0].trial.arguments:
        if all(_equals_argument(pair, name) for pair in failed):
            if failed[0].trial.parts == [name]:
                return Hint(
                    "", f"Where it fails, {name} is still as it was given, but it should have changed."
                )
            return Hint("", f"Where it fails, your result equals the argument {name}, as it was given.")
    return None


def _equals_argument(pair: Pair, name: str) -> bool:
    argument = pair.trial.arguments.get(name)
    is_telling = type(argument) in (
        list,
        dict,
        set,
        str,
        np.ndarray,
        Table,
    )  # Numbers are often equal by chance.
    return is_telling and matches(pair.got, argument, pair.tolerance)


def _labels(evidence: Evidence) -> set[str]:
    """Return the right answers if they are a few short texts that recur, such as "yes" and "no"."""
    answers = [pair.expected for pair in evidence.pairs]
    if not all(type(answer) is str and len(answer) <= _LONGEST_LABEL for answer in answers):
        return set()
    return set(answers) if len(set(answers)) <= max(1, len(answers) - 2) else set()


def _wrong_label(evidence: Evidence, labels: set[str]) -> Hint | None:
    count = sum(pair.failed and type(pair.got) is str and pair.got in labels for pair in evidence.pairs)
    if not count:
        return None
    fact = "your result is an answer that belongs to other inputs. Work out by hand which inputs get which answer."
    return Hint("", fact).about(_for_which_inputs(count, evidence))


def _for_which_inputs(count: int, evidence: Evidence) -> str:
    if count == 1:
        return "For one of the inputs,"
    if count == len(evidence.calls):
        return "For every input that was tried,"
    if count == len(evidence.failures):
        return "It is right for some inputs. For all the others,"
    return "For some inputs,"


def _of_pair(pair: Pair, is_secret: bool) -> Iterator[Hint]:
    """Yield the facts about one result, or about each of its wrong parts, with their subject."""
    if is_secret:
        yield from (fact.about("your result") for fact in _of_secret(pair))
        return
    for name, got, right in _parts(pair):
        if matches(got, right, pair.tolerance):
            continue
        before = _before_the_call(name, pair)
        subject = "your result" if name == "the result" else f"your result for {name}"
        if before is not _UNKNOWN:
            subject = f"{name} after the call"
            if matches(got, before, pair.tolerance):
                yield Hint("not_changed", f"{name} is left as it was, but the call should change it.")
            elif matches(right, before, pair.tolerance):
                yield Hint("wrongly_changed", f"{name} is changed, but the call should leave it as it was.")
        yield from (fact.about(subject) for fact in _of_value(got, right, pair.tolerance))


def _parts(pair: Pair) -> list[tuple[str, Any, Any]]:
    """Return the name, the student's value and the right value of each part. A plain result is one part."""
    names, items = pair.trial.parts, as_items(pair.got) or []
    if type(pair.expected) is tuple and 1 < len(names) == len(items) == len(pair.expected):
        return list(zip(names, items, pair.expected))
    is_attribute = len(names) == 1 and "." in names[0]
    return [(names[0] if is_attribute else "the result", pair.got, pair.expected)]


def _before_the_call(name: str, pair: Pair) -> object:
    """Return what an attribute, such as self.size, held before the call. An object is planned as a dict."""
    owner, dot, attribute = name.partition(".")
    attributes = pair.trial.arguments.get(owner)
    if dot and type(attributes) is dict:
        return attributes.get(attribute, _UNKNOWN)
    return _UNKNOWN


def _of_secret(pair: Pair) -> Iterator[Hint]:
    """Yield only facts that do not lead to a variable's value. Repeated hints of "too high" would."""
    got, right = pair.got, pair.expected
    if type(right) in (int, float) and type(got) in (int, float) and got == 0:
        yield Hint("", "is 0, but it should not be. Print each step, to see where it becomes 0.")
    if type(right) in (Table, np.ndarray):
        facts = _of_value(got, right, pair.tolerance)
        yield from (fact for fact in facts if fact not in _SIDES.values())


def _of_value(got: Any, right: Any, tolerance: Tolerance) -> Iterator[Hint]:
    got, right = _as_judged(got, right)
    kind, right_kind = _kind(got), _kind(right)
    if not (kind and right_kind) or (type(got) is set and right_kind == _KINDS[list]):
        return  # A judge may take a set for a list.
    if kind != right_kind:
        yield Hint("wrong_type", f"is {kind}, but it should be {right_kind}.")
    elif type(right) is Table:
        yield from _of_tables(got, right, tolerance)
    elif type(right) in (dict, set):
        yield from _of_members(got, right)
    elif type(right) is str:
        yield from _of_texts(got, right)
    elif kind == _KINDS[list]:
        yield from _of_sequences(got, right, tolerance)
    else:
        yield from _of_single_values(got, right)


def _as_judged(got: Any, right: Any) -> tuple[Any, Any]:
    """Convert a value that may stand for one of another type, so that its type is not blamed."""
    if type(right) is Table:
        return right.aligned(got), right
    if type(right) is Tensor:
        right = right.bare()
    if isinstance(got, Adapter) and not isinstance(right, Adapter):
        got = got.like(right)
    return got, right


def _kind(value: object) -> str | None:
    if type(value) is np.ndarray and not value.ndim:
        return _KINDS[float]
    return _KINDS.get(type(value))


def _of_single_values(got: Any, right: Any) -> Iterator[Hint]:
    if type(got) is type(right) is bool:
        yield Hint("", f"is {got} where it should be {right}. Check when your code gives {got}.")
        yield Hint("", f"is the opposite of the right answer. {_BY_HAND}")
    elif type(got) is bool or type(right) is bool:
        return
    elif got > right:
        yield Hint("", f"is too high. {_BY_HAND}")
    elif got < right:
        yield Hint("", f"is too low. {_BY_HAND}")


def _of_members(got: Any, right: Any) -> Iterator[Hint]:
    """Compare the keys of two dicts, or the items of two sets."""
    things = "keys" if type(right) is dict else "items"
    own, due = set(got), set(right)
    if own and due and not set(map(_form, own)) & set(map(_form, due)):
        yield Hint("wrong_keys", f"has no {things} of the type and length that they should have.")
    if own == due:
        yield Hint("", "has the right keys but wrong values. Check how each value starts and is updated.")
        return
    if own < due:
        yield Hint("missing_keys", f"lacks some {things}. {_BY_HAND}")
    if own > due:
        yield Hint("extra_keys", f"has all the right {things}, and some that should not be there.")
    yield Hint("", f"has the wrong {things}. Print them for a small input, and list the right ones by hand.")


def _form(key: object) -> object:
    if type(key) is tuple:
        return len(key)
    return float if type(key) is int else type(key)


def _of_texts(got: str, right: str) -> Iterator[Hint]:
    if len(got) == len(right):
        yield Hint("", "has the right length, but wrong characters. Follow how one is made.")
    else:
        yield from _of_lengths(got, right, "characters")


def _of_lengths(got: Any, right: Any, things: str) -> Iterator[Hint]:
    amount = "many" if len(got) > len(right) else "few"
    yield Hint("", f"has too {amount} {things}. Work out by hand how many there should be.")
    yield Hint("", f"has the wrong number of {things}. Work out by hand how many there should be.")


def _of_sequences(got: Any, right: Any, tolerance: Tolerance) -> Iterator[Hint]:
    kinds, right_kinds = ({_kind(item) for item in items[:100]} for items in (got, right))
    if len(right_kinds) == 1 and None not in kinds | right_kinds:
        for kind in sorted(map(str, kinds - right_kinds)):
            yield Hint("", f"has an item that is {kind}, but each item should be {next(iter(right_kinds))}.")
    values, targets = as_array(got), as_array(right)
    if len(got) != len(right):
        yield from _of_lengths(got, right, "items")
    elif values is None or targets is None:
        yield Hint("", "has the right length, but wrong items. Follow how one is made.")
    elif values.shape == targets.shape:
        yield from _of_entries(values, targets, tolerance, "shape")


def _of_tables(got: Table, right: Table, tolerance: Tolerance) -> Iterator[Hint]:
    yield from tables.differences(got, right)
    if got.row_labels != right.row_labels or got.column_labels != right.column_labels:
        return
    columns = range(len(right.columns))
    are_right = [matches(got.take(columns=[at]), right.take(columns=[at]), tolerance) for at in columns]
    if len(columns) > 1 and are_right.count(False) == 1:
        yield Hint("", "is wrong in only one column. Work out one of its rows by hand.")
    values, targets = as_array(got), as_array(right)
    if values is not None and targets is not None:
        yield from _of_entries(values, targets, tolerance, "labels")
    elif targets is not None:
        yield Hint("", "has entries that are not numbers, but each should be a number. Check its dtype.")
    yield Hint("", "has the right labels, but wrong values. Work out one row by hand.")


def _of_entries(got: np.ndarray, right: np.ndarray, tolerance: Tolerance, layout: str) -> Iterator[Hint]:
    """Say how many entries are wrong, and to which side. `layout` is the word for what is right."""
    got, right = got * 1.0, right * 1.0  # Truth values and unsigned integers cannot be subtracted.
    wrong = ~tolerance.near(got, right)
    errors, start = (got - right)[wrong], f"has the right {layout}, but"
    if errors.size >= _ENOUGH_ENTRIES and np.isrealobj(errors):
        yield from (hint for sign, hint in _SIDES.items() if (sign * errors > 0).all())
    if wrong.all():
        yield Hint("", f"{start} every entry is wrong. Work one out by hand, and compare each step.")
    elif wrong.any():
        yield Hint("", "is right in some entries and wrong in others. What do the wrong ones share?")
    if wrong.any():
        yield Hint("", f"{start} wrong values. Work one out by hand, and compare each step.")
