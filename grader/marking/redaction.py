"""Finds the names and ids of a class's students in a text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import permutations
from typing import NamedTuple

from grader.reports.words import fold_words

MAX_NAME_WORDS = 6
MIN_ID_LETTERS = 3
MIN_ID_DIGITS = 5  # A shorter number is more likely to be part of an answer.

# Names that are also everyday words. A capital letter at the start of a sentence does not make one a name.
# fmt: off
COMMON_WORDS = frozenset({
    "a", "al", "an", "art", "best", "bill", "can", "case", "chance", "da", "day", "de", "del", "do", "down",
    "go", "good", "grant", "he", "hope", "in", "la", "law", "le", "little", "log", "long", "low", "ma", "man",
    "many", "mark", "max", "may", "mean", "min", "more", "mu", "no", "nu", "on", "or", "page", "phi", "pi",
    "price", "sharp", "short", "small", "so", "strong", "sum", "tan", "test", "the", "to", "van", "von",
    "white", "will", "xi", "young",
})
# fmt: on

# Chinese, Japanese, Korean and Thai put no space between a name and the next word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_WORD = rf"[{_UNSPACED}]|{_LETTER}+(?:['’](?!s\b){_LETTER}+)*"
# A pasted picture, a LaTeX command and a decimal number hold no name, whatever their characters are.
_TOKEN = re.compile(rf"data:image/\w+;base64,[\w+/=]+|\\[a-zA-Z]+|(?<![\w.])\d+\.\d+|(?P<word>{_WORD})")
_SEPARATOR = re.compile(r"[\s,._@+-]{0,3}")

Phrase = tuple[str, ...]
"""Consecutive words, without case or accents."""


class Person(NamedTuple):
    name: str
    ids: tuple[str, ...]


class _Word(NamedTuple):
    start: int
    end: int
    folded: str


class NameFinder:
    """Finds full names in any order, ids, and single words of a name that are written as names are."""

    def __init__(self, people: Iterable[Person], course_text: str) -> None:
        """Prepare to find people's names in a text.

        A name that `course_text` has too, such as Bayes, is found only as part of a full name.
        """
        course_words = [(course_text[word.start], word.folded) for word in _words(course_text)]
        self._ordinary = COMMON_WORDS | {folded for _, folded in course_words}
        terms = {folded for first, folded in course_words if first.isupper()}
        self._phrases: set[Phrase] = set()
        self._single_words: set[str] = set()
        for person in people:
            self._add(person)
        self._single_words -= terms
        self._first_words = {phrase[0] for phrase in self._phrases} | self._single_words
        self._longest = max(map(len, self._phrases), default=1)

    def _add(self, person: Person) -> None:
        """Learn one person's name in all its forms, its single words, and those of their ids that stand out."""
        name = _phrase(person.name)[:MAX_NAME_WORDS]
        self._phrases.update(_forms_of(name))
        self._single_words.update(word for word in name if len(word) > 1 and not word.isdigit())
        for key in person.ids:
            login = key.partition("@")[0]
            self._phrases.update(filter(self._is_distinctive, [_phrase(key), _phrase(login)]))

    def replace(self, text: str, placeholder: Callable[[str], str], about: str = "") -> str:
        """Return `text` with a placeholder for each name. The words of the name `about` match in any case."""
        parts, done = [], 0
        for start, end in self.find(text, about):
            parts += [text[done:start], placeholder(text[start:end])]
            done = end
        return "".join(parts) + text[done:]

    def find(self, text: str, about: str = "") -> Iterator[tuple[int, int]]:
        """Yield where each name starts and ends."""
        words = _words(text)
        own = self._single_words.intersection(_phrase(about)) - self._ordinary
        at = 0
        while at < len(words):
            length = 0
            if words[at].folded in self._first_words:
                length = self._phrase_length(text, words[at : at + self._longest])
                if not length and (words[at].folded in own or self._is_written_as_name(text, words[at])):
                    length = 1
            if length:
                yield words[at].start, words[at + length - 1].end
            at += length or 1

    def _phrase_length(self, text: str, words: list[_Word]) -> int:
        """Return how many of `words`, from the first, make the longest known name or id. 0 if none do."""
        longest = 0
        for count, word in enumerate(words, 1):
            if count > 1 and not _SEPARATOR.fullmatch(text, words[count - 2].end, word.start):
                break
            if tuple(part.folded for part in words[:count]) in self._phrases:
                longest = count
        return longest

    def _is_written_as_name(self, text: str, word: _Word) -> bool:
        """Say whether a word is part of someone's name and has a capital.

        An ordinary word, such as Mark, does not count at the start of a sentence unless a comma follows it.
        """
        if word.folded not in self._single_words or text[word.start].islower():
            return False
        if word.folded not in self._ordinary:
            return True
        before = text[max(0, word.start - 10) : word.start].rstrip(" *_#>-(\"'")
        starts_sentence = not before or before[-1] in ".!?\n"
        return not starts_sentence or text[word.end : word.end + 1] == ","

    def _is_distinctive(self, key: Phrase) -> bool:
        """Say whether an id could not be a word or a number of an answer."""
        joined = "".join(key)
        if joined.isdigit():
            return len(joined) >= MIN_ID_DIGITS
        return len(joined) >= MIN_ID_LETTERS and joined not in self._ordinary


def _forms_of(name: Phrase) -> set[Phrase]:
    """Return a name in each usual order, with and without middle names, and run together as in a file name."""
    if len(name) < 2:
        return set()
    forms = {name[at:] + name[:at] for at in range(len(name))}
    forms.update(permutations([word for word in name if len(word) > 1], 2))
    if re.fullmatch(f"[{_UNSPACED}]+", "".join(name)):
        forms.add(name[-2:])  # the given name
    return forms | {("".join(form),) for form in forms if len("".join(form)) > 4}


def _phrase(text: str) -> Phrase:
    return tuple(word.folded for word in _words(text))


def _words(text: str) -> list[_Word]:
    return [_Word(*token.span(), _fold(token[0])) for token in _TOKEN.finditer(text) if token["word"]]


def _fold(word: str) -> str:
    """Return a word without case or accents."""
    if word.isascii() and word.isalnum():
        return word.lower()
    return unicodedata.normalize("NFC", "".join(fold_words(word)))
