"""Written answers, which lie where the hand-out left room for them."""

import re
from collections.abc import Iterator
from typing import Any

from grader.core.result import Answer
from grader.sandbox.loader.written import PICTURE_TYPES, with_attachments, with_inline_pictures
from grader.sandbox.notebooks.matching import gist, visible
from grader.sandbox.notebooks.submission import StudentCopy

NO_CELL = "*This task has no cell of its own, and none was added below it. Look in the notebook.*"
_PLACEHOLDERS = re.compile(
    r"YOUR ANSWER HERE|[_*]?(Type|Write) your answer here, replacing this text\.[_*]?", re.IGNORECASE
)
_OTTERS_CLOSING = re.compile(
    r"## Submission Make sure|--- To double-check your work|(#.* )?\w+\.(export|check_all)\("
)
_OTTERS_END = "<!-- END QUESTION -->"
_MOST_OUTPUT = 4000


def written_answers(work: StudentCopy) -> dict[str, Answer]:
    matching, answers = work.matching, {}
    rooms: dict[str, list[int]] = {}
    for index, given in enumerate(matching.given):
        if given.name and given.role in ("answer", "task"):
            rooms.setdefault(given.name, []).append(index)
    for name, room in rooms.items():
        pictures: dict[str, str] = {}
        parts = [_shown(work, at, pictures) for at in _cells_of(work, room)]
        text = "\n\n".join(filter(None, parts)) or _typed_into_the_question(work, room[0])
        if not text and matching.given[room[0]].role == "task" and matching.own_text:
            text = NO_CELL
        if text:
            answers[name] = with_inline_pictures(text, pictures)
    return answers


def _cells_of(work: StudentCopy, room: list[int]) -> Iterator[int]:
    """The cells that were left for the answer, and those that the student added beside them."""
    matching = work.matching
    if not work.saved or not matching.share:
        return
    own = [matching.found[index] for index in room if index in matching.found]
    follows_another = room[0] > 0 and matching.given[room[0] - 1].role in ("answer", "tests")
    is_task = matching.given[room[0]].role == "task"
    start = own[0] if own and (follows_another or is_task) else matching.before(room[0]) + 1
    others = set(matching.found.values()).difference(own) | matching.test_cells
    for at in sorted({*own, *range(start, matching.after(room[-1]))} - others):
        text = matching.cells[at].text
        if _OTTERS_CLOSING.match(gist(text)) or (at > min(own, default=start) and _OTTERS_END in text[:40]):
            return
        if matching.new_lines(_PLACEHOLDERS.sub("", text)):
            yield at


def _typed_into_the_question(work: StudentCopy, first: int) -> str:
    matching = work.matching
    if first - 1 not in matching.found or matching.given[first - 1].role not in ("", "locked"):
        return ""
    cell = matching.cells[matching.found[first - 1]]
    is_longer = gist(cell.text).startswith(gist(matching.given[first - 1].text))
    return "\n".join(matching.new_lines(cell.text)) if cell.kind == "markdown" and is_longer else ""


def _shown(work: StudentCopy, at: int, pictures: dict[str, str]) -> str:
    cell = work.matching.cells[at]
    if cell.kind == "markdown":
        return with_attachments(_PLACEHOLDERS.sub("", visible(cell.text)).strip(), cell.attachments, pictures)
    parts = [_fenced(cell.text, "python")]
    outputs = work.saved.get(cell.number or 0, {}).get("outputs")
    for output in outputs if isinstance(outputs, list) else []:
        parts.append(_output(output, pictures) if isinstance(output, dict) else "")
    return "\n\n".join(filter(None, parts))


def _output(output: dict[str, Any], pictures: dict[str, str]) -> str:
    """As the student saved it, since nothing is drawn in the sandbox."""
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    if not data.keys().isdisjoint(PICTURE_TYPES):
        return with_attachments("![saved output](attachment:output)", {"output": data}, pictures)
    text = output.get("text") or data.get("text/plain") or ""
    text = "".join(map(str, text)) if isinstance(text, list) else str(text)
    return _fenced(text[:_MOST_OUTPUT].encode(errors="replace").decode(), "") if text.strip() else ""


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
