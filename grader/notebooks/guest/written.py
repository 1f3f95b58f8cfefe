"""Finds a student's written answers, which lie where the hand-out left room for them."""

import re
from collections.abc import Iterator

from grader.core.result import Answer
from grader.loader.cells import Output
from grader.loader.written import with_attachments, with_inline_pictures
from grader.notebooks.guest.matching import Matching, gist, visible
from grader.notebooks.guest.submission import StudentCopy

NO_CELL = "*This task has no cell of its own, and none was added below it. Look in the notebook.*"
_PLACEHOLDERS = re.compile(
    r"YOUR ANSWER HERE|[_*]?(Type|Write) your answer here, replacing this text\.[_*]?", re.IGNORECASE
)
_OTTERS_CLOSING = re.compile(
    r"## Submission Make sure|--- To double-check your work|(#.* )?\w+\.(export|check_all)\("
)
_OTTERS_END = "<!-- END QUESTION -->"
_MAX_OUTPUT = 4000  # characters


def written_answers(work: StudentCopy) -> dict[str, Answer]:
    """Return the answer to each written question that has one, by the question's name."""
    rooms: dict[str, list[int]] = {}  # the hand-out's cells for each answer
    for index, given in enumerate(work.matching.given):
        if given.name and given.role in ("answer", "task"):
            rooms.setdefault(given.name, []).append(index)
    answers = {}
    for name, room in rooms.items():
        pictures: dict[str, str] = {}
        if text := _answer_text(work, room, pictures):
            answers[name] = with_inline_pictures(text, pictures)
    return answers


def _answer_text(work: StudentCopy, room: list[int], pictures: dict[str, str]) -> str:
    matching = work.matching
    cells = _answer_cells(matching, room) if work.is_notebook and matching.share else []
    parts = [_as_markdown(work, at, pictures) for at in cells]
    text = "\n\n".join(filter(None, parts)) or _typed_into_the_question(matching, room[0])
    if not text and matching.given[room[0]].role == "task" and matching.own_text:
        return NO_CELL
    return text


def _answer_cells(matching: Matching, room: list[int]) -> Iterator[int]:
    """Yield the cells that were left for the answer, and those that the student added beside them."""
    own = [matching.found[index] for index in room if index in matching.found]
    start = _first_cell(matching, room[0], own)
    others = set(matching.found.values()).difference(own) | matching.test_cells
    for at in sorted({*own, *range(start, matching.after(room[-1]))} - others):
        text = matching.cells[at].text
        is_past_the_end = at > min(own, default=start) and _OTTERS_END in text[:40]
        if is_past_the_end or _OTTERS_CLOSING.match(gist(text)):
            return
        if matching.new_lines(_PLACEHOLDERS.sub("", text)):
            yield at


def _first_cell(matching: Matching, first: int, own: list[int]) -> int:
    """Return where an answer starts. A cell that is added above it belongs to it, unless it may be another's."""
    follows_another = first > 0 and matching.given[first - 1].role in ("answer", "tests")
    if own and (follows_another or matching.given[first].role == "task"):
        return own[0]
    return matching.before(first) + 1


def _typed_into_the_question(matching: Matching, first: int) -> str:
    """Return what the student added to the end of the question's own cell."""
    question = first - 1
    if question not in matching.found or matching.given[question].role not in ("", "locked"):
        return ""
    cell = matching.cells[matching.found[question]]
    if cell.kind != "markdown" or not gist(cell.text).startswith(gist(matching.given[question].text)):
        return ""
    return "\n".join(matching.new_lines(cell.text))


def _as_markdown(work: StudentCopy, at: int, pictures: dict[str, str]) -> str:
    cell = work.matching.cells[at]
    if cell.kind == "markdown":
        return with_attachments(_PLACEHOLDERS.sub("", visible(cell.text)).strip(), cell.attachments, pictures)
    parts = [_fenced(cell.text, "python")]
    parts += [_saved_output(output, pictures) for output in cell.outputs]
    return "\n\n".join(filter(None, parts))


def _saved_output(output: Output, pictures: dict[str, str]) -> str:
    """Return an output as the student saved it, since no picture leaves the sandbox."""
    if output.has_picture:
        return with_attachments("![saved output](attachment:output)", {"output": output.data}, pictures)
    text = output.text
    if not text.strip():
        return ""
    return _fenced(text[:_MAX_OUTPUT].encode(errors="replace").decode(), "")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
