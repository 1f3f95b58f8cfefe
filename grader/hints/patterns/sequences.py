"""Recognises patterns in results that should be texts or lists, whatever the lists hold."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grader.hints.evidence import Hint, Pair

Facts = dict[str, Callable[[Any, Any], bool]]
"""By the words that follow "Your result", a test of a wrong result and the right one."""

_NEARLY_RIGHT: Facts = {
    "is right except for capital and small letters.": lambda got, right: got.lower() == right.lower(),
    "is right except for blank space at its start or its end.": lambda got, right: (
        got.strip() == right.strip()
    ),
    "is right except for its spaces or line breaks.": lambda got, right: _squeezed(got) == _squeezed(right),
}
_MISPLACED: Facts = {
    "is the right answer backwards.": lambda got, right: got[::-1] == right,
    "has the right {}s in the wrong order.": lambda got, right: sorted(got) == sorted(right),
    "is empty where it fails. What should be added to it?": lambda got, right: not got,
    "lacks its last {}. Check where each loop or slice stops.": lambda got, right: got == right[:-1],
    "lacks its first {}. Check where each loop or slice starts.": lambda got, right: got == right[1:],
    "has one extra {} at its end.": lambda got, right: got[:-1] == right,
    "has one extra {} at its start.": lambda got, right: got[1:] == right,
}
_LENGTHS: Facts = {
    "has too many {}s where it fails. How many should there be?": lambda got, right: len(got) > len(right),
    "has too few {}s where it fails. How many should there be?": lambda got, right: len(got) < len(right),
    "has the right length, but wrong {}s. Follow how one is made.": lambda got, right: len(got) == len(right),
}
_LONGEST_LABEL = 7  # The length of an answer such as "yes" is no help, and may give it away.
_KINDS = {str: "text", list: "a list", tuple: "a tuple", dict: "a dict", int: "a number", float: "a number"}


def explain(pairs: list[Pair]) -> Iterator[Hint]:
    """Recognise text where something else is due or the reverse, and a text that is nearly right."""
    kinds = {(_KINDS.get(type(pair.got)), _KINDS.get(type(pair.expected))) for pair in pairs if pair.failed}
    (got, right), *others = kinds
    if not others and got and right and got != right and "text" in (got, right):
        yield Hint("wrong_type", f"Your result is {got}, but it should be {right}. Check what is returned.")
    yield from _that_hold(_NEARLY_RIGHT, pairs, (str,))


def describe(pairs: list[Pair]) -> Iterator[Hint]:
    """Say how the wrong texts or lists are out of order, or what differs at their ends."""
    return _that_hold(_MISPLACED, pairs, (str, list))


def describe_length(pairs: list[Pair]) -> Iterator[Hint]:
    """Say how the length of the wrong texts or lists compares with that of the right ones."""
    is_label = all(type(pair.expected) is str and len(pair.expected) <= _LONGEST_LABEL for pair in pairs)
    return _that_hold(_LENGTHS, pairs, (list,) if is_label else (str, list))


def _that_hold(facts: Facts, pairs: list[Pair], kinds: tuple[type, ...]) -> Iterator[Hint]:
    """Yield the facts that are true of every failure."""
    failed = [(pair.got, pair.expected) for pair in pairs if pair.failed]
    kind = type(failed[0][1])
    if kind not in kinds or not all(type(got) is type(right) is kind for got, right in failed):
        return
    for text, holds in facts.items():
        with suppress(TypeError, ValueError):  # Arrays, and items of mixed types, cannot be compared so.
            if all(got != right and holds(got, right) for got, right in failed):
                yield Hint("", text.format("character" if kind is str else "item")).about("Your result")


def _squeezed(text: str) -> str:
    return "".join(text.split())
