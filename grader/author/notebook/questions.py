"""Reads a written question from a Markdown cell, and refuses a model answer in any other text."""

import difflib
import re

from pydantic import ValidationError

from grader.author.notebook.cells import Cell
from grader.core.settings import WrittenSettings

_SAMPLE = "### Written question: A title (`a_name`, 2 points)"
_POINTS = r"(?P<points>[-+]?[\d.,]+)\s*(?:points?|pts?|marks?)"
_MARK = re.compile(r"[#*_\s]*written\s+question\b(?!s)", re.IGNORECASE)
_HEADING = re.compile(
    rf"[*_:.\s]*(?P<title>.*?)[*_\s]*\(\s*`?(?P<name>[A-Za-z_]\w*)`?\s*,\s*{_POINTS}\s*\)[*_\s]*",
    re.IGNORECASE,
)
# A word or two that start a line and stand apart, as "**Rubric**", "#### Rubric" and "Rubric: ..." do.
_LABEL = re.compile(
    r"[#*_>\s]*(?P<label>[a-z]+(?:[ -][a-z]+)?)(?: \(.*?\))?(?:\s*[:.]?[*_]+[:.]?(?!\w)|\s*:|\s*$)",
    re.IGNORECASE,
)
_PART_OF_LABEL = {
    **dict.fromkeys(["model answer", "sample answer", "model solution", "answer", "solution"], "answer"),
    **dict.fromkeys(["rubric", "marking scheme", "mark scheme", "grading rubric"], "rubric"),
}
_ITEM = re.compile(rf"\s*(?:[-*+]|\d+[.)])\s+(?P<text>.+?)\s*\(\s*{_POINTS}\s*\)\.?\s*", re.IGNORECASE)
_NEXT_ITEM = re.compile(r"\n(?=\s*(?:[-*+]|\d+[.)])\s)")
_SOLUTION_MARK = re.compile(r"BEGIN SOLUTION|BEGIN MARK SCHEME")  # as nbgrader and Otter write them


def read_question(cell: Cell) -> WrittenSettings | None:
    """Return the question in a Markdown cell, or None if the cell is ordinary text, which students get."""
    first, _, body = cell.text.partition("\n")
    mark = _MARK.match(first)
    if not mark:
        if cell.is_hidden:
            cell.text = ""
        _require_no_answer(cell)
        return None
    heading = _HEADING.fullmatch(first, mark.end())
    if not heading:
        raise cell.fault(f"a written question starts with a line like: {_SAMPLE}")
    parts = _parts(body)
    if not (parts["question"] and parts["answer"]):
        raise cell.fault("a written question needs its text, then a line **Model answer**, then that answer")
    if _SOLUTION_MARK.search(parts["question"]):
        raise cell.fault("students would get this solution. Move it below the line **Model answer**")
    fields = {
        "name": heading["name"],
        "title": heading["title"] or heading["name"],
        "points": heading["points"],
    }
    texts = {"question": parts["question"], "model_answer": parts["answer"]}
    try:
        return WrittenSettings.model_validate(fields | texts | {"rubric": _rubric(cell, parts["rubric"])})
    except ValidationError as error:
        raise cell.fault(f"its points are wrong: {error.errors()[0]['msg'].rstrip('.')}") from None


def _label_of(line: str) -> tuple[str, str] | None:
    """Return the part of a question that this line starts, and the rest of the line. A label may be misspelt."""
    if found := _LABEL.match(line):
        words = found["label"].lower()
        labels = [label for label in _PART_OF_LABEL if label[0] == words[0]]  # "Evolution" is no "Solution".
        for label in difflib.get_close_matches(words, labels, n=1, cutoff=0.82):
            return _PART_OF_LABEL[label], line[found.end() :]
    return None


def _parts(body: str) -> dict[str, str]:
    """Return the text of the question, of its model answer and of its rubric."""
    lines: dict[str, list[str]] = {"question": [], "answer": [], "rubric": []}
    part = "question"
    for line in body.split("\n"):
        label = _label_of(line)
        if label and not lines[label[0]]:
            part, line = label
        lines[part].append(line)
    return {part: "\n".join(text).strip() for part, text in lines.items()}


def _rubric(cell: Cell, text: str) -> list[dict[str, str]]:
    items = []
    for entry in filter(None, _NEXT_ITEM.split(text)):
        item = _ITEM.fullmatch(" ".join(entry.split()))
        if not item:
            raise cell.fault("write each item of the rubric as in: - Names the likelihood (1 point)")
        items.append(item.groupdict())
    return items


def _require_no_answer(cell: Cell) -> None:
    """Raise AuthorError if text that students would get looks like a model answer or a rubric."""
    for line in cell.text.split("\n"):
        if _label_of(line) or _SOLUTION_MARK.search(line):
            raise cell.fault(
                f"students would get this cell, and its line {line.strip()[:30]!r} looks like the start of an "
                f"answer or a rubric. Reword that line, or start the cell with a line like: {_SAMPLE}"
            )
