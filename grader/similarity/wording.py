"""Runs of tokens and of words. Unlike the flow of data they keep a writer's habits, and need no valid Python."""

import keyword
import re
from collections.abc import Iterator, Sequence

from grader.similarity.terms import Spot

WORD = re.compile(r"\w+")
PHRASE = 4  # words
# A string that is never closed takes the rest, so that no text is searched twice.
_LONG_STRING = r"""[rR]?(?:\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z))"""
_TOKEN = re.compile(rf"""{_LONG_STRING}|"[^"\n]*"?|'[^'\n]*'?|#.*|\w+|\n|\S""")
_DOCSTRING = re.compile(rf"""[ \t]*(?:{_LONG_STRING}|"[^"\n]*"|'[^'\n]*')[ \t]*(?=\n|\Z)""")
_LAYOUT = {*"(),;\\"}
_KEYWORDS = {
    *keyword.kwlist,
    "len",
    "range",
    "sum",
    "zip",
    "enumerate",
    "min",
    "max",
    "float",
    "int",
    "tuple",
}


def without_docstrings(text: str) -> str:
    """The hand-out's words are blanked, and every other line keeps its number."""
    kept, done, depth, heading, opened = [], 0, 0, False, False
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word == "\n" or word[0] == "#":
            continue
        if opened and (found := _DOCSTRING.match(text, token.start())):
            kept += [text[done : token.start()], "..." + "\n" * found[0].count("\n")]
            done = found.end()
        depth += (word in "([{") - (word in ")]}")
        opened = heading and word == ":" and not depth
        heading = word in ("def", "class") or (heading and not opened)
    return "".join(kept) + text[done:]


def token_features(texts: Sequence[str]) -> tuple[list[tuple[int, Spot]], list[tuple[int, Spot]]]:
    """Runs of tokens with the writer's names masked; and runs as they were written, comments included."""
    masked: list[tuple[int, Spot]] = []
    written: list[tuple[int, Spot]] = []
    for excerpt, text in enumerate(texts):
        code, spots, before = [], [], ""
        plain: list[str] = []
        for word, line in _tokens(text):
            if word[0] == "#":
                written += [(phrase, (excerpt, line)) for phrase in _runs(WORD.findall(word.lower()), 2)]
                continue
            is_own = word.isidentifier() and before != "." and word not in _KEYWORDS
            code.append("name" if is_own else "text" if word[0] in "'\"" else word)
            plain.append(before := word)
            spots.append((excerpt, line))
        masked += zip(_runs(code, 5), spots[2:])
        written += zip(_runs(plain, 2), spots)
    return masked, written


def phrase_features(text: str) -> list[tuple[int, Spot]]:
    words = [word.casefold() for word in WORD.findall(text)]
    return [(phrase, (0, at)) for at, phrase in enumerate(_runs(words, PHRASE))]


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Without signatures and `raise` lines, which come with the stub, or what a formatter adds and removes."""
    line, depth, until = 0, 0, ""
    for word in _TOKEN.findall(text.replace("...", "")):
        depth += (word in "([{") - (word in ")]}")
        if until:
            until = "" if word == until and depth <= 0 else until
        elif word in ("def", "raise"):
            until, depth = ":" if word == "def" else "\n", 0
        elif word != "\n" and word not in _LAYOUT:
            yield word, line
        line += word.count("\n")


def _runs(words: list[str], length: int) -> Iterator[int]:
    return map(hash, zip(*(words[start:] for start in range(length))))
