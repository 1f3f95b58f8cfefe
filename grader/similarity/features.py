"""Turns an answer into the sets of pieces by which it is compared: its flow of data, and runs of tokens or words.

Unlike the flow of data, the runs keep a writer's habits, and they need no valid Python.
"""

import keyword
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from grader.core.result import Excerpt
from grader.similarity.flow import flow_features
from grader.similarity.terms import Piece

MIN_PHRASES = 5  # Two students who both write "Yes, it is biased" have not copied.


WORD = re.compile(r"\w+")
PHRASE_WORDS = 4
MASKED_RUN = 5  # tokens
EXACT_RUN = 2  # tokens, or words of a comment

# A string that is never closed takes the rest of the text, so that no text is searched twice.
_LONG_STRING = r"""[rR]?(?:\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z))"""
_TOKEN = re.compile(rf"""{_LONG_STRING}|"[^"\n]*"?|'[^'\n]*'?|#.*|\w+|\n|\S""")
_DOCSTRING = re.compile(rf"""[ \t]*(?:{_LONG_STRING}|"[^"\n]*"|'[^'\n]*')[ \t]*(?=\n|\Z)""")
_LAYOUT = set("(),;\\\n")
_BRACKET_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_COMMON_BUILTINS = ("len", "range", "sum", "zip", "enumerate", "min", "max", "float", "int", "tuple")
_NEVER_MASKED = {*keyword.kwlist, *_COMMON_BUILTINS}
# Signatures and `raise` lines come with the stub. Each is skipped up to the token that ends it.
_SKIPPED_UNTIL = {"def": ":", "raise": "\n"}


@dataclass
class WrongOutput:
    digest: str
    example: str
    foreseen: bool  # The author declared this mistake, so students make it by themselves.


@dataclass
class ComparedAnswer:
    code: list[Excerpt] = field(default_factory=list)
    prose: str = ""
    wrong: WrongOutput | None = None


class Features(NamedTuple):
    """Sets of hashes, from the one that survives most disguises to the one that survives none."""

    main: np.ndarray  # the flow of data, or a written answer's phrases
    masked_tokens: np.ndarray  # without the writer's own names; empty for a written answer
    exact_tokens: np.ndarray  # with names and comments; empty for a written answer


NO_FEATURES = Features(*[np.zeros(0, np.int64)] * 3)


def features_of(answer: ComparedAnswer, problem: str, question: str) -> Features | None:
    """Return an answer's features, or None if it has nothing to compare, as with `return 0`."""
    if answer.code:
        return _code_features(tuple(excerpt["text"] for excerpt in answer.code), problem)
    phrases = _distinct(main_pieces(answer, problem, question))
    if len(phrases) < MIN_PHRASES:
        return None
    return Features(phrases, _distinct([]), _distinct([]))


def main_pieces(answer: ComparedAnswer, problem: str, question: str) -> list[Piece]:
    """Return the pieces of `Features.main`, each with where it stands in the answer."""
    if answer.code:
        return _main_code_pieces(tuple(excerpt["text"] for excerpt in answer.code), problem)
    asked = _phrases_of(question)
    return [(phrase, spot) for phrase, spot in phrase_features(answer.prose) if phrase not in asked]


def _main_code_pieces(texts: tuple[str, ...], problem: str) -> list[Piece]:
    """Return the pieces by which code is compared: those of its data flow, or else of its masked tokens."""
    flow = flow_features(texts, problem)
    if flow is None:  # It is not valid Python, or it is too long to follow.
        return token_features(texts).masked
    return flow


@lru_cache(maxsize=1024)
def _code_features(texts: tuple[str, ...], problem: str) -> Features | None:
    """Return the features of an answer's code and its helpers, or None if it has no pieces to compare."""
    main = _main_code_pieces(texts, problem)
    if not main:
        return None
    tokens = token_features(texts)
    return Features(_distinct(main), _distinct(tokens.masked), _distinct(tokens.exact))


@lru_cache(maxsize=8)
def _phrases_of(text: str) -> set[int]:
    return {phrase for phrase, _ in phrase_features(text)}


def _distinct(pieces: list[Piece]) -> np.ndarray:
    return np.fromiter({piece for piece, _ in pieces}, np.int64)


class TokenRuns(NamedTuple):
    masked: list[Piece]  # with the writer's own names and strings masked
    exact: list[Piece]  # as they were written, comments included


def without_docstrings(text: str) -> str:
    """Replace each docstring, which came with the hand-out, by `...`. Every other line keeps its number."""
    kept, done, depth = [], 0, 0
    in_heading, starts_body = False, True  # A program starts with a docstring.
    last_heading = max(text.rfind("def"), text.rfind("class"))
    for token in _TOKEN.finditer(text):
        if token.start() > last_heading and not (in_heading or starts_body):
            break
        word = token[0]
        if word == "\n" or word.startswith("#"):
            continue
        if starts_body and (docstring := _DOCSTRING.match(text, token.start())):
            kept += [text[done : token.start()], "..." + "\n" * docstring[0].count("\n")]
            done = docstring.end()
        depth += _BRACKET_DEPTH.get(word, 0)
        starts_body = in_heading and word == ":" and depth == 0
        in_heading = word in ("def", "class") or (in_heading and not starts_body)
    return "".join(kept) + text[done:]


def token_features(texts: Sequence[str]) -> TokenRuns:
    """Return the runs of tokens in an answer and its helpers."""
    runs = TokenRuns([], [])
    for excerpt, text in enumerate(texts):
        masked, exact, spots, previous = [], [], [], ""
        for word, line in _tokens(text):
            if word.startswith("#"):
                phrases = _runs(WORD.findall(word.lower()), EXACT_RUN)
                runs.exact.extend((phrase, (excerpt, line)) for phrase in phrases)
            else:
                masked.append(_mask(word, previous))
                exact.append(word)
                spots.append((excerpt, line))
                previous = word
        # A masked run stands at the line of its middle token.
        runs.masked.extend(zip(_runs(masked, MASKED_RUN), spots[MASKED_RUN // 2 :]))
        runs.exact.extend(zip(_runs(exact, EXACT_RUN), spots))
    return runs


def phrase_features(text: str) -> list[Piece]:
    """Return the runs of words in a written answer."""
    words = [word.casefold() for word in WORD.findall(text)]
    return [(phrase, (0, index)) for index, phrase in enumerate(_runs(words, PHRASE_WORDS))]


def _mask(word: str, previous: str) -> str:
    """Return "name" for a name that a copier could change, "text" for a string, and any other token as it is."""
    if word.isidentifier() and previous != "." and word not in _NEVER_MASKED:
        return "name"
    if word[0] in "'\"":
        return "text"
    return word


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Yield each token with its line, but for those that came with the stub or that a formatter adds."""
    line, depth, skip_until = 0, 0, ""
    for word in _TOKEN.findall(text.replace("...", "")):
        depth += _BRACKET_DEPTH.get(word, 0)
        if skip_until:
            if word == skip_until and depth <= 0:
                skip_until = ""
        elif word in _SKIPPED_UNTIL:
            skip_until, depth = _SKIPPED_UNTIL[word], 0
        elif word not in _LAYOUT:
            yield word, line
        line += word.count("\n")


def _runs(words: list[str], length: int) -> Iterator[int]:
    """Yield a hash of each run of `length` consecutive words."""
    return map(hash, zip(*(words[start:] for start in range(length))))
