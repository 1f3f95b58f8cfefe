"""Recognises patterns in results that should be texts or lists, whatever the lists hold."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from grader.hints.evidence import Hint, Pair
from grader.hints.patterns.answers import is_reversal_telling

Facts = dict[str, Callable[[Any, Any], bool]]
"""By the words that follow "Your result", a test of a wrong result and the right one."""

_NEARLY_RIGHT: Facts = {
    "is right except for capital and small letters.": lambda got, right: got.lower() == right.lower(),
    "is right except for blank space at its start or its end.": lambda got, right: (
        got.strip() == right.strip()
    ),
    "is right except for its spaces or line breaks.": lambda got, right: _squeezed(got) == _squeezed(right),
}
_BACKWARDS: Facts = {"is the right answer backwards.": lambda got, right: got[::-1] == right}
_MISPLACED: Facts = {
    "has the right {}s in the wrong order.": lambda got, right: sorted(got) == sorted(right),
    "is empty where it fails. What should be added to it?": lambda got, right: not got,
    "lacks its last {} where it fails. Follow your code to its end by hand.": lambda got, right: (
        got == right[:-1]
    ),
    "lacks its first {} where it fails. Follow its first steps by hand.": lambda got, right: got == right[1:],
    "has one extra {} at its end.": lambda got, right: got[:-1] == right,
    "has one extra {} at its start.": lambda got, right: got[1:] == right,
}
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
    failed = [pair.expected for pair in pairs if pair.failed]
    if is_reversal_telling(len(right) for right in failed if type(right) in (str, list)):
        yield from _that_hold(_BACKWARDS, pairs, (str, list))
    yield from _that_hold(_MISPLACED, pairs, (str, list))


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
