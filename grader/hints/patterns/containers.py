"""Answers that are tuples of parts, or dicts, or of the wrong type altogether."""

import math
from collections.abc import Iterator
from itertools import permutations
from typing import Any

from grader.core.values import MENDS
from grader.core.wire import Opaque
from grader.hints.patterns.answers import Hint, Pair, part_names
from grader.judge.compare import as_items, matches

_MOST_PARTS = 4


def slips(pairs: list[Pair]) -> Iterator[Hint]:
    if sum(pair.failed for pair in pairs) > 2 and all(_same_constant(p.got, pairs[0].got) for p in pairs):
        yield "constant", "It returns the same value for every input that was tried."
    if not (parts := _parts(pairs)) or len(parts[0]) > _MOST_PARTS:
        return
    names = pairs[0].question.parts
    for order in list(permutations(range(len(parts[0]))))[1:]:
        if all(
            matches([found[i] for i in order], pair.question.expected, pair.tolerance)
            for found, pair in zip(parts, pairs)
        ):
            wanted = f": ({', '.join(names)})" if len(names) == len(order) else ""
            yield "wrong_order", f"The values are right, in the wrong order. Return them as asked{wanted}."


def unsent(pairs: list[Pair]) -> Iterator[Hint]:
    """The student's process words what it could not send, so only words of our own are passed on."""
    said = {pair.got.description if type(pair.got) is Opaque else "" for pair in pairs if pair.failed}
    for mend in MENDS:
        if said == {mend}:
            yield "cannot_be_sent", f"It returns {mend}."
    if all(text.endswith("far larger than the answer") for text in said):
        yield "too_large", "Its result is far larger than the answer. Print its shape after each step."


def facts(pairs: list[Pair]) -> Iterator[Hint]:
    failed, first = [pair for pair in pairs if pair.failed], pairs[0].question
    if all(type(pair.question.expected) is dict for pair in failed):
        yield from _of_dicts(failed)
    elif parts := _parts(pairs):
        wrong = [
            name
            for i, name in enumerate(part_names(first))
            if not all(
                matches(p[i], pair.question.expected[i], pair.tolerance) for p, pair in zip(parts, pairs)
            )
        ]
        # A part that is one of a few values, such as an entry of a list, is often right by chance.
        chosen = any(type(part) is int for part in first.expected)
        if 0 < len(wrong) < len(parts[0]) and len(pairs) > (5 if chosen else 1):
            right = [name for name in part_names(first) if name not in wrong]
            yield (
                "",
                f"It gets {' and '.join(right)} right on every input tried. Look at {' and '.join(wrong)}.",
            )
    elif type(first.expected) is tuple and len(first.parts) > 1:
        lengths = {len(as_items(pair.got) or ()) for pair in failed}
        if len(first.parts) not in lengths:
            yield "wrong_parts", f"It should return {len(first.parts)} things: ({', '.join(first.parts)})."


def _parts(pairs: list[Pair]) -> list[list[Any]] | None:
    """Each answer's parts, if every answer has as many as it should."""
    if any(type(pair.question.expected) is not tuple for pair in pairs):
        return None
    parts = [as_items(pair.got) or [] for pair in pairs]
    return parts if len({*map(len, parts), *(len(p.question.expected) for p in pairs)}) == 1 else None


def _of_dicts(failed: list[Pair]) -> Iterator[Hint]:
    if any(type(pair.got) is not dict for pair in failed):
        yield "not_a_dict", "It should return a dict, and does not."
        return
    both = [(pair.got, pair.question.expected) for pair in failed]
    if all(got and right and not set(map(_form, got)) & set(map(_form, right)) for got, right in both):
        yield "wrong_keys", "Where it fails, no key has the type and length that the keys should have."
    if all(got.keys() == right.keys() for got, right in both):
        yield "", "Your dict has the right keys and wrong values. Check how each value starts and is updated."
    if all(got.keys() < right.keys() for got, right in both):
        yield (
            "missing_keys",
            "Your dict lacks some keys, and has none too many. Check where each loop starts and stops.",
        )
    if all(got.keys() > right.keys() for got, right in both):
        yield "extra_keys", "Your dict has every key that it should, and others too. Check what else gets in."
    if all(got.keys() != right.keys() for got, right in both):
        yield (
            "",
            "Your dict has other keys than it should. Print them for a small input, beside your own list.",
        )


def _form(key: Any) -> Any:
    return len(key) if type(key) is tuple else "number" if type(key) in (int, float) else type(key)


def _same_constant(a: Any, b: Any) -> bool:
    if type(a) is tuple and type(b) is tuple:
        return len(a) == len(b) and all(map(_same_constant, a, b))
    return type(a) in (bool, int, float) and type(b) is type(a) and a == b and math.isfinite(a)
