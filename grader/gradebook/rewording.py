"""Decides which of the rubric items in written.yaml are earlier items in new words.

Ticks follow an item that is reworded, so a wrong match would tell students something that no marker said.
When in doubt, two texts are therefore different items.
"""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

MIN_TEXT_SIMILARITY = 0.6
MIN_SPELLING_SIMILARITY = 0.8
MIN_MISSPELT_LENGTH = 5  # a shorter word with one letter changed is usually another word

_TOKEN = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[-+−=<>/^≤≥≠]")
_HYPHEN_IN_WORD = re.compile(r"(?<=[^\W\d]{2})-(?=[^\W\d]{2})")
_ARTICLES = {"a", "an", "the"}
_NEGATIONS = {"no", "not", "non", "never", "cannot", "without", "fails", "wrong", "wrongly", "incorrect",
              "incorrectly", "missing"}  # fmt: skip


class GivenItem(NamedTuple):
    """A rubric item as written.yaml gives it."""

    question: str
    text: str
    points: float


def pair_items(known: dict[int, GivenItem], wanted: list[GivenItem]) -> dict[int, GivenItem]:
    """Return the new form of each known item that is still wanted, by the item's id."""
    candidates = [
        (_similarity(old.text, new.text), item, new)
        for item, old in known.items()
        for new in wanted
        if _is_same_item(old, new)
    ]
    # An exact match comes before one that differs only in case.
    candidates.sort(key=lambda match: (known[match[1]].text == match[2].text, match[0]), reverse=True)
    pairs: dict[int, GivenItem] = {}
    for _, item, new in candidates:
        if item not in pairs and new not in pairs.values():
            pairs[item] = new
    return pairs


def _is_same_item(old: GivenItem, new: GivenItem) -> bool:
    if old.question != new.question:
        return False
    if old.text == new.text:
        return True
    if old.points * new.points < 0:  # A credit has become a deduction.
        return False
    return _is_rewording(old.text, new.text)


def _is_rewording(old: str, new: str) -> bool:
    """Say whether one text is the other with its spelling corrected, or with a few plain words added."""
    if _similarity(old, new) < MIN_TEXT_SIMILARITY:
        return False
    removed = _words_missing(_words(old), _words(new))
    added = _words_missing(_words(new), _words(old))
    if removed and added:  # "the mean" has become "the median"
        return False
    return all(word.isalpha() and word not in _NEGATIONS for word in removed + added)


def _words(text: str) -> list[str]:
    text = re.sub(r"n['’]t\b", " not", _HYPHEN_IN_WORD.sub(" ", text.casefold()))
    return [word for word in _TOKEN.findall(text) if word not in _ARTICLES]


def _words_missing(words: list[str], others: list[str]) -> list[str]:
    """Return those of `words` that are not among `others` in any spelling."""
    return [word for word in words if not any(_is_same_word(word, other) for other in others)]


def _is_same_word(one: str, other: str) -> bool:
    if one == other:
        return True
    return (
        one.isalpha()
        and one[0] == other[0]
        and min(len(one), len(other)) >= MIN_MISSPELT_LENGTH
        and abs(len(one) - len(other)) <= 1
        and _similarity(one, other) >= MIN_SPELLING_SIMILARITY
    )


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, one.casefold(), other.casefold()).ratio()
