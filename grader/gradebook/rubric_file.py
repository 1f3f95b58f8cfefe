"""Keeps the gradebook's rubric in line with the items in written.yaml.

Ticks follow an item that is reworded, so a wrong match would tell students something that no marker said.
When in doubt, two texts are therefore different items.
"""

import math
import re
from difflib import SequenceMatcher
from typing import NamedTuple

from grader.gradebook.book import Gradebook
from grader.gradebook.marking import decide, holders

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


def adopt_rubric(book: Gradebook, given: dict[tuple[str, str], float]) -> None:
    """Bring the rubric into line with written.yaml, without undoing what markers have done.

    `given` has each item's points, by its question and text. An item that has left the file stays while a
    mark has it. If the question has a new item too, such a mark becomes stale: it may deserve the new one.
    """
    wanted = [GivenItem(question, text, points) for (question, text), points in given.items()]
    known = _known_items(book, wanted)
    pairs = _pair_items(known, wanted)
    added = [new for new in wanted if new not in pairs.values()]
    for item, old in known.items():
        if item in pairs:
            _follow_item(book, item, old, pairs[item])
        else:
            _retire_item(book, item, old.question, any(new.question == old.question for new in added))
    book.db.executemany(
        "INSERT INTO rubric (question, text, points, given_text, given_points) VALUES (?, ?, ?, ?, ?)",
        [(new.question, new.text, new.points, new.text, new.points) for new in added],
    )


def _known_items(book: Gradebook, wanted: list[GivenItem]) -> dict[int, GivenItem]:
    """Return the items that written.yaml gave last time, and those of the markers that it gives now."""
    rows = book.db.execute("SELECT * FROM rubric WHERE given_text NOTNULL OR NOT deleted ORDER BY id")
    known, own_texts = {}, {}
    for row in rows.fetchall():
        if row["given_text"]:
            known[row["id"]] = GivenItem(row["question"], row["given_text"], row["given_points"])
        own_texts[row["question"], row["text"]] = row["id"]
    listed = {(old.question, old.text) for old in known.values()}
    for question, text, _ in wanted:
        # A marker made or reworded this item on the page, and the file now says the same.
        if (question, text) in own_texts and (question, text) not in listed:
            known[own_texts[question, text]] = GivenItem(question, text, math.nan)
    return known


def _follow_item(book: Gradebook, item: int, old: GivenItem, new: GivenItem) -> None:
    """Apply what has changed in the file. A marker's edit of the item's other field stands."""
    if new == old:
        return
    if new.text != old.text:
        book.db.execute("UPDATE rubric SET text = ? WHERE id = ?", (new.text, item))
    if new.points != old.points:
        book.db.execute("UPDATE rubric SET points = ? WHERE id = ?", (new.points, item))
    query = "UPDATE rubric SET given_text = ?, given_points = ?, revision = revision + 1 WHERE id = ?"
    book.db.execute(query, (new.text, new.points, item))
    for student in holders(book, item):
        _note_replacement(book, student, new.question, item, replaced=False)
        book.mark_stale(student)


def _retire_item(book: Gradebook, item: int, question: str, replaced: bool) -> None:
    """Take out an item that has left the file. It stays in the rubric while any mark has it."""
    students = holders(book, item)
    query = "UPDATE rubric SET given_text = NULL, deleted = deleted OR ? WHERE id = ?"
    book.db.execute(query, (not students, item))
    if replaced and any(live["id"] == item for live in book.rubric(question)):
        for student in students:
            _note_replacement(book, student, question, item, replaced=True)


def _note_replacement(book: Gradebook, student: str, question: str, item: int, replaced: bool) -> None:
    """Add an item to a mark's list of replaced items, or take it off. A mark with any is stale."""
    mark = book.decisions(student)["mark", question]
    listed = set(mark.value.get("replaced", ()))
    if replaced != (item in listed):
        value = mark.value | {"replaced": sorted(listed ^ {item})}
        decide(book, student, "mark", question, value, mark.by, mark.reason, mark.work_hash, revision=None)


def _pair_items(known: dict[int, GivenItem], wanted: list[GivenItem]) -> dict[int, GivenItem]:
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
    """Say whether a new item is an old one, perhaps reworded, so that its ticks may follow it."""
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
    """Say whether two words are equal, or one is the other misspelt."""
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
