"""Finds written answers by name or heading. It searches text, since a script may not parse."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from grader.core.result import Answer

if TYPE_CHECKING:
    from grader.sandbox.loader.cells import Cell

PLACEHOLDER = "Replace this line with your answer."
LABEL = "Your answer"
END = "<!-- end of answer -->"
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")

_ASSIGNED = re.compile(r"[ \t]*(?::[ \t]*str[ \t]*)?=[\s(\\]*(?:[\w.]*dedent\(\s*)?")
_QUOTE = re.compile(r"""([rRfFuU]{0,2})(\"\"\"|'''|"|')""")
_ONE_LINE = {mark: re.compile(rf"(?:\\.|[^{mark}\\\n])*") for mark in "'\""}
_GAP = re.compile(r"[ \t]*\+?[ \t]*(?:\\\n\s*)?")
_GAP_IN_BRACKETS = re.compile(r"\s*\+?\s*")
_HEADING = re.compile(r"\s*#{1,6} ")
_PROBLEM_HEADING = re.compile(r"\s*### .* points?\)")
INLINE_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")
_END_MARK = re.compile(rf"{END}\s*(?:---)?")
_HANDED_OUT = re.compile(r"^(?:demo|check)\(", re.MULTILINE)
_PLACEHOLDER = re.compile(rf"\*?{re.escape(PLACEHOLDER)}\*?")


def find_answers(cells: Sequence[Cell], questions: Sequence[Mapping[str, str]]) -> dict[str, Answer]:
    """Each question's answer, leaving out the blank ones. Of several answers, the last counts."""
    answers = {}
    for question in questions:
        for answer in _candidates(cells, question):
            if text := _PLACEHOLDER.sub("", answer["text"]).strip():
                answers[question["name"]] = with_inline_pictures(text, answer["pictures"])
    return answers


def _candidates(cells: Sequence[Cell], question: Mapping[str, str]) -> Iterator[Answer]:
    name, title = question["name"], question["title"]
    taken = (-1, 0)  # the cell and offset up to which text already belongs to an answer
    for index, cell in enumerate(cells):
        if name not in cell.text and title not in cell.text:
            continue
        if cell.kind == "code":
            for text in _assigned_strings(cell.text, name):
                yield Answer(text=text, pictures={})
        if cell.kind == "markdown" or cell.number is None:
            for start in _headings(cell, name, title):
                if (index, start) < taken:
                    continue
                if cell.kind == "markdown":
                    answer, last = _from_notebook(cells, index, start)
                    taken = (last + 1, 0)
                else:
                    answer, end = _from_export(cell.text, start)
                    taken = (index, end)
                yield Answer(text=_without_question(answer["text"], question), pictures=answer["pictures"])


def _occurrences(text: str, word: str) -> Iterator[int]:
    at = text.find(word)
    while word and at >= 0:
        end = at + len(word)
        if not re.search(r"\w", text[max(at - 1, 0) : at] + text[end : end + 1]):
            yield at
        at = text.find(word, end)


def _assigned_strings(code: str, name: str) -> Iterator[str]:
    """What `name = "..."` holds as it was typed, so that LaTeX survives a missing r prefix."""
    at = 0
    for start in _occurrences(code, name):
        assigned = _ASSIGNED.match(code, start + len(name))
        if start < at or not assigned or code[max(start - 200, 0) : start].rpartition("\n")[2].strip():
            continue
        at, parts = assigned.end(), []
        gap = _GAP_IN_BRACKETS if "(" in assigned[0] else _GAP
        while quote := _QUOTE.match(code, at):
            mark = quote[2]
            end = (
                _skip(_ONE_LINE[mark], code, quote.end())
                if mark in _ONE_LINE
                else code.find(mark, quote.end())
            )
            end = len(code) if end < 0 else end
            part = code[quote.end() : end]
            parts.append(part if "r" in quote[1].lower() else re.sub(r"""\\([\\'"])""", r"\1", part))
            at = _skip(gap, code, min(end + len(mark), len(code)))
        yield textwrap.dedent("".join(parts))


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _headings(cell: Cell, name: str, title: str) -> list[int]:
    """Where the lines start that head this question or its answer."""
    # In a script a lone # is a comment, and Markdown comes in a string or behind a comment sign.
    mark = r"[ \t]*(?:#{1,6} |\*\*)" if cell.kind == "markdown" else r'(?:"""|# )?(?:#{2,6} |\*\*)'
    # Only a few words may stand before the name, or a sentence that happens to hold it would count.
    lead = re.compile(rf"{mark}(?:[\W\d]|written|question|your|my|answer|to|q)*(?:.*\(`)?", re.IGNORECASE)
    starts = set()
    for at in (*_occurrences(cell.text, name), *_occurrences(cell.text, title)):
        before = cell.text[max(at - 300, 0) : at].rpartition("\n")[2]
        if lead.fullmatch(before):
            starts.add(at - len(before))
    return sorted(starts)


def _from_notebook(cells: Sequence[Cell], first: int, start: int) -> tuple[Answer, int]:
    """The text from a heading to the next heading or code cell, and the index of the last cell that it takes.

    Above the end mark, headings and code cells are the student's own, and belong to the answer, as do the
    figures that those cells show. So does a cell that comes straight after the answer and shows a figure.
    """
    last = first
    for index in range(first, len(cells)):
        if index > first and _PROBLEM_HEADING.match(cells[index].text):
            break
        if END in cells[index].text:
            last = index
            break
    for cell in cells[last + 1 :]:
        if cell.kind == "code" and not _shows_own_figure(cell):
            break
        if cell.kind != "code" and (_HEADING.match(cell.text) or cell.text.startswith(f"**{LABEL}")):
            break
        last += 1
    parts: list[str] = []
    pictures: dict[str, str] = {}
    for cell in cells[first : last + 1]:
        text = cell.text if parts else cell.text[start:]
        if cell.kind == "code" and _PLACEHOLDER.sub("", text).strip():
            text = f"```\n{text}\n```"
        figures = _figures(cell)
        text += "".join(f"\n\n![Figure](attachment:{name})" for name in figures)
        parts.append(with_attachments(text, cell.attachments | figures, pictures))
    return Answer(text=_END_MARK.sub("", "\n\n".join(parts)), pictures=pictures), last


def _figures(cell: Cell) -> dict[str, object]:
    shown = [output for output in cell.outputs if output.keys() & set(PICTURE_TYPES)]
    return {f"output-{cell.number}-{index}.png": output for index, output in enumerate(shown, 1)}


def _shows_own_figure(cell: Cell) -> bool:
    """A cell of the hand-out's may show one too."""
    return bool(_figures(cell)) and not _HANDED_OUT.search(cell.text)


def _from_export(script: str, start: int) -> tuple[Answer, int]:
    """The same in a notebook saved as a script, where Markdown is comments (Jupyter) or a string (Colab)."""
    commented = script.startswith("# ", start)
    start += 3 * script.startswith('"""', start)
    stop = re.compile(rf"{END}|^[^#\n]" if commented else rf'{END}|"""', re.MULTILINE).search(script, start)
    end = stop.start() if stop else len(script)
    text = script[start:end]
    if commented:
        text = re.sub(r"^#(?: %%.*| In\[.*)? ?", "", text, flags=re.MULTILINE)
    return Answer(text=text, pictures={}), end


def _without_question(text: str, question: Mapping[str, str]) -> str:
    """Drops what the hand-out printed: the heading, the question and the answer's label."""
    name = re.escape(question["name"])
    label = re.compile(
        rf"^[ \t#*]*{LABEL}[^\w\n]*(?:to\W+)?{name}\b[`*):. \t]*", re.MULTILINE | re.IGNORECASE
    )
    before, *after = label.split(text)
    heading, _, before = before.partition("\n")
    bold = re.match(r"\s*\*\*.*?\*\*:?(.*)", heading)
    asked = question["question"].strip()
    # Above a label, text that is not today's question is an earlier wording of it.
    if after and asked not in before:
        before = ""
    parts = [bold[1] if bold else "", before.replace(asked, "", 1), *after]
    return "\n\n".join(part.strip() for part in parts if _PLACEHOLDER.sub("", part).strip())


def with_attachments(text: str, attachments: object, pictures: dict[str, str]) -> str:
    """Adds a cell's pictures to `pictures`. Editors name every paste image.png, so clashes are renamed."""
    for name, bundle in attachments.items() if isinstance(attachments, dict) else ():
        for kind in PICTURE_TYPES:
            data = bundle.get(kind) if isinstance(bundle, dict) else None
            if isinstance(data, str | list):
                unique = f"{len(pictures)}-{name}" if name in pictures else name
                pictures[unique] = f"data:{kind};base64," + "".join("".join(map(str, data)).split())
                text = text.replace(f"attachment:{name}", f"attachment:{unique}")
                break
    return text


def with_inline_pictures(text: str, pictures: dict[str, str]) -> Answer:
    """Colab pastes a picture into the text itself."""

    def attach(match: re.Match[str]) -> str:
        name = f"pasted-{len(pictures)}"
        pictures[name] = match[0]
        return f"attachment:{name}"

    return Answer(text=INLINE_PICTURE.sub(attach, text), pictures=pictures)
