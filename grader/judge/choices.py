"""Defines the judges of a multiple-choice answer."""

import re
from typing import Any

from grader.judge.base import Judge, Trial, Verdict, wrong
from grader.judge.compare import as_items
from grader.judge.preview import preview


class IsOption(Judge):
    """Accepts any of the options. A public case can check no more without revealing the right choice."""

    def __init__(self, options: dict[str, str]) -> None:
        self.options = options

    def read(self, got: Any) -> list[str] | None:
        """Return the keys of the chosen options, in the options' order; or None if `got` names something else."""
        if got is None:
            return None
        items = list(got) if type(got) in (set, frozenset) else as_items(got)
        if items is None:
            items = [got]
        chosen = set()
        for item in items:
            keys = self._keys_in(_normalised(str(item)))
            if not keys:
                return None
            chosen.update(keys)
        return [key for key in self.options if key in chosen]

    def _keys_in(self, text: str) -> list[str]:
        """Return the keys in a text such as "b", "(B)", "A, C", "a and c", "AC", or an option's own words.

        Return an empty list if any part of the text names no option.
        """
        keys = {_normalised(key): key for key in self.options}
        if text in keys:
            return [keys[text]]
        if key := self._key_of_wording(text):
            return [key]
        pieces = [piece for piece in text.split() if piece in keys or piece != "and"]
        if len(pieces) == 1 and len(set(pieces[0])) == len(pieces[0]):
            pieces = list(pieces[0])  # letters that are written together, as in "AC"
        if not keys.keys() >= set(pieces):
            return []
        return [keys[piece] for piece in pieces]

    def _key_of_wording(self, text: str) -> str | None:
        """Return the key of the option that has these words, with or without its key in front.

        Return None if no option has them, or if two options read alike.
        """
        wordings = {}
        for key, words in self.options.items():
            wordings[_normalised(words)] = wordings[_normalised(f"{key} {words}")] = key
        if len(wordings) != 2 * len(self.options):  # two options read the same
            return None
        return wordings.get(text)

    def expect(self, answer: object) -> object:
        return f"one or more of {', '.join(self.options)}"

    def compare(self, got: object, trial: Trial) -> Verdict:
        if self.read(got) is None:
            return wrong("option", f"It is {preview(got)}, and the options are {', '.join(self.options)}")
        return Verdict()


class Chosen(IsOption):
    """Accepts an answer that has all the right options and no others."""

    def __init__(self, options: dict[str, str], hinted: list[str]) -> None:
        self.options = options
        self.hinted = hinted  # the keys of the wrong options that have a hint

    def expect(self, answer: object) -> object:
        return self.read(answer)

    def compare(self, got: object, trial: Trial) -> Verdict:
        chosen = self.read(got)
        if chosen is None:
            return super().compare(got, trial)
        if chosen == trial.expected:
            return Verdict()
        return wrong("choice", f"It is {preview(chosen)} and should be {preview(trial.expected)}")

    def trace(self, got: object, trial: Trial, verdict: Verdict) -> object:
        """Return the first chosen option that has a hint, so that the student gets it; or else all the chosen."""
        chosen = self.read(got) or []
        return {"chose": next((key for key in chosen if key in self.hinted), chosen)}

    def alike(self, trace: object, known: object) -> bool | None:
        return bool(trace == known)


def _normalised(text: str) -> str:
    """Return the text in lower case, without punctuation, and with single spaces."""
    return " ".join(re.findall(r"[^\s,;:.&+/()\[\]{}'\"?]+", text[:2000].casefold()))
