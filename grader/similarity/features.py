"""The pieces of an answer that another may share, seen in up to three ways."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from grader.similarity.flow import flow_features
from grader.similarity.terms import Spot
from grader.similarity.wording import phrase_features, token_features
from grader.similarity.work import ComparedAnswer

FEWEST_PHRASES = 5  # "Yes, it is biased" tells nothing


class Views(NamedTuple):
    """Sets of hashes, from what survives most disguises to what survives none. Prose has only the first."""

    substance: np.ndarray
    form: np.ndarray
    letter: np.ndarray


def views(answer: ComparedAnswer, problem: str, question: str) -> Views | None:
    """None for an answer with nothing to compare, such as `return 0`."""
    if answer.code:
        return _code_views(tuple(excerpt["text"] for excerpt in answer.code), problem)
    phrases = _distinct(located_substance(answer, problem, question))
    return Views(phrases, phrases[:0], phrases[:0]) if len(phrases) >= FEWEST_PHRASES else None


def located_substance(answer: ComparedAnswer, problem: str, question: str) -> list[tuple[int, Spot]]:
    """The substance, with where each piece of it stands."""
    if not answer.code:
        asked = _phrases_of(question)
        return [(phrase, spot) for phrase, spot in phrase_features(answer.prose) if phrase not in asked]
    texts = [excerpt["text"] for excerpt in answer.code]
    flow = flow_features(texts, problem)
    return token_features(texts)[0] if flow is None else flow


@lru_cache(maxsize=1024)
def _code_views(texts: tuple[str, ...], problem: str) -> Views | None:
    flow, (masked, written) = flow_features(texts, problem), token_features(texts)
    substance = masked if flow is None else flow
    return Views(*map(_distinct, (substance, masked, written))) if substance else None


@lru_cache(maxsize=8)
def _phrases_of(text: str) -> set[int]:
    return {phrase for phrase, _ in phrase_features(text)}


def _distinct(features: list[tuple[int, Spot]]) -> np.ndarray:
    return np.fromiter({feature for feature, _ in features}, np.int64)
