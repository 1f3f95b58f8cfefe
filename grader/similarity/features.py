"""Turns an answer into the sets of pieces by which it is compared."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from grader.similarity.flow import flow_features
from grader.similarity.submissions import ComparedAnswer
from grader.similarity.terms import Piece
from grader.similarity.tokens import phrase_features, token_features

MIN_PHRASES = 5  # Two students who both write "Yes, it is biased" have not copied.


class Features(NamedTuple):
    """Sets of hashes, from the one that survives most disguises to the one that survives none."""

    main: np.ndarray  # the flow of data, or a written answer's phrases
    masked_tokens: np.ndarray  # without the writer's own names; empty for a written answer
    exact_tokens: np.ndarray  # with names and comments; empty for a written answer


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
