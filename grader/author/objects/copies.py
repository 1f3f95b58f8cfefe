"""Reads from a docstring which arguments an object must copy."""

import re

_FILLER = r"(?:(?:the|given|caller's|dict|dictionary|list|set|array)\s+)*"
_LEAVES_A_CHOICE = re.compile(
    r"\b(no|not|never|without|may|can|could|optional\w*|if|whether)\b|n't", re.IGNORECASE
)


def asks_for_copy(docstring: str, name: str) -> bool:
    """Tell whether a docstring says "a copy of NAME", "copy NAME" or "NAME is copied", and leaves no choice."""
    active = rf"\bcop(?:y|ies)\s+(?:of\s+)?{_FILLER}(?:\w+\s+and\s+(?:of\s+)?{_FILLER})?{name}\b"
    passive = rf"\b{name}\s+(?:is|are|must\s+be)\s+copied\b"
    for sentence in re.split(r"[.;]", docstring.replace("`", "")):
        found = re.search(f"{active}|{passive}", sentence, re.IGNORECASE)
        if found and not _LEAVES_A_CHOICE.search(sentence[: found.start()]):
            return not re.search(r"\b(optional|if)\b", sentence[found.end() :])
    return False
