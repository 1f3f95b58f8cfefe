"""Makes the titles of problems and cases from their docstrings."""

import inspect
import re

# A full stop does not end a sentence in "e.g." or "w.r.t.", in an ellipsis, or in a few usual abbreviations.
_SENTENCE_END = re.compile(
    r"(?<!\b[a-z]\.[a-z])(?<!\.)(?<!\b(?:Eq|eq|vs|cf|al))(?<!\bFig)(?<!\bapprox)\.\s|\?\s"
)
# A line that starts with a capital, a list's mark, an example, or a parameter as in "x: an array".
_NEW_TOPIC = re.compile(r"\n\s*(?:[A-Z]|[-*] |>>>|[:@]\w|\w+(?: \(.*\))? ?(?::|--))")


def first_paragraph(docstring: str | None) -> str:
    """Return a docstring's first paragraph on one line."""
    return " ".join(_paragraph(docstring).split())


def first_sentence(docstring: str | None) -> str:
    """Return a docstring's first sentence on one line, or its first line if the next does not continue that."""
    text = _NEW_TOPIC.split(_paragraph(docstring))[0]
    if end := _SENTENCE_END.search(text):
        text = text[: end.end()]
    return " ".join(text.split())


def _paragraph(docstring: str | None) -> str:
    return re.split(r"\n\s*\n", inspect.cleandoc(docstring or ""))[0]
