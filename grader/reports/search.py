"""Finds a student by a name that is typed on any keyboard. static/words.js does the same, with this table."""

import re
import unicodedata

# Letters that Unicode does not split into a plain letter and an accent, and the marks used as apostrophes.
PLAIN_LETTERS = {
    **dict(zip("łøđðħıŧ", "loddhit")),
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    **dict.fromkeys("'’‘ʼʻ`", ""),
}


def matches(query: str, text: str) -> bool:
    """Say whether each word of `query` is in `text`, in any order."""
    folded = " ".join(fold_words(text))
    return all(word in folded for word in fold_words(query))


def fold_words(text: str) -> list[str]:
    """Return the words of a text, in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", text).lower()
    unaccented = (letter for letter in letters if not unicodedata.category(letter).startswith("M"))
    plain = "".join(PLAIN_LETTERS.get(letter, letter) for letter in unaccented)
    return re.findall(r"[^\W_]+", plain)
