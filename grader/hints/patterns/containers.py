"""Recognises patterns in results that are tuples of parts, or dicts, or of the wrong type altogether."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from grader.core.values import REFUSALS
from grader.core.wire import Opaque
from grader.hints.evidence import Hint, Pair
from grader.hints.patterns.answers import part_names
from grader.judge.base import Trial
from grader.judge.compare import as_items, matches

_MOST_PARTS = 4  # every order of the parts is tried


def explain_constant(pairs: list[Pair]) -> Iterator[Hint]:
    """Recognise a result that is the same number for every input."""
    is_constant = all(_same_constant(pair.got, pairs[0].got) for pair in pairs)
    if is_constant and sum(pair.failed for pair in pairs) > 2:
        yield Hint(
            "constant",
            "It returned the same value for each input that was tried, but the right answers differ.",
        )


def explain_order(pairs: list[Pair]) -> Iterator[Hint]:
    """Recognise the right parts in the wrong order."""
    parts = _parts(pairs)
    if not parts or len(parts[0]) > _MOST_PARTS:
        return
    names = pairs[0].trial.parts
    advice = "Check the order in which you return them."
    if any("." in name for name in names):
        advice = "Check which attribute gets which value."
    elif len(names) == len(parts[0]):
        advice = f"Return them in this order: ({', '.join(names)})."
    for order in permutations(range(len(parts[0]))):
        reordered = ([items[index] for index in order] for items in parts)
        if all(matches(got, pair.expected, pair.tolerance) for got, pair in zip(reordered, pairs)):
            yield Hint("wrong_order", f"The values are right, but in the wrong order. {advice}")


def explain_unsent(pairs: list[Pair]) -> Iterator[Hint]:
    """Explain a result that could not be sent to the judge."""
    results = [pair.got for pair in pairs if pair.failed]
    if any(type(result) is not Opaque for result in results):
        return
    # The student's process wrote the descriptions, so only those that are our own words are passed on.
    descriptions = {result.description for result in results}
    for refusal in REFUSALS:
        if descriptions == {refusal}:
            yield Hint("cannot_be_sent", f"Your result is {refusal}.")
    if all(text.endswith("far larger than the answer") for text in descriptions):
        yield Hint("too_large", "Your result is far larger than the answer. Print its shape after each step.")


def describe(pairs: list[Pair]) -> Iterator[Hint]:
    """Say which parts of a tuple are wrong."""
    failed, first = [pair for pair in pairs if pair.failed], pairs[0].trial
    if parts := _parts(pairs):
        yield from _describe_parts(pairs, parts)
    elif all(pair.trial.parts == first.parts for pair in failed) and _returns_named_parts(first):
        lengths = {len(as_items(pair.got) or ()) for pair in failed}
        if len(first.parts) not in lengths:
            yield Hint(
                "wrong_parts", f"It should return {len(first.parts)} things: ({', '.join(first.parts)})."
            )


def _returns_named_parts(trial: Trial) -> bool:
    """Return whether the parts are all returned. An attribute or a changed argument is a part too, but is not."""
    are_returned = all(name.isidentifier() for name in trial.parts)
    return type(trial.expected) is tuple and len(trial.parts) > 1 and are_returned


def _parts(pairs: list[Pair]) -> list[list[object]] | None:
    """Return each result's parts, if every result has the right number of them."""
    if any(type(pair.expected) is not tuple for pair in pairs):
        return None
    parts = [as_items(pair.got) or [] for pair in pairs]
    lengths = {len(items) for items in parts} | {len(pair.expected) for pair in pairs}
    return parts if len(lengths) == 1 else None


def _describe_parts(pairs: list[Pair], parts: list[list[object]]) -> Iterator[Hint]:
    right, wrong = [], []
    for index, name in enumerate(part_names(pairs[0].trial)):
        if all(
            matches(items[index], pair.expected[index], pair.tolerance) for items, pair in zip(parts, pairs)
        ):
            right.append(name)
        else:
            wrong.append(name)
    # An integer is often one of a few possible values, and so is often right by chance.
    enough_inputs = 6 if int in map(type, pairs[0].expected) else 2
    if right and wrong and len(pairs) >= enough_inputs:
        yield Hint(
            "", f"It gets {' and '.join(right)} right whenever it returns. Look at {' and '.join(wrong)}."
        )


def _same_constant(a: Any, b: Any) -> bool:
    """Return whether two values are the same finite number of one type, or tuples of such numbers."""
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(_same_constant, a, b))
    return type(a) in (bool, int, float) and type(b) is type(a) and a == b and math.isfinite(a)
