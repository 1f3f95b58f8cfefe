"""Finds the answers to written questions, under their headings or in strings with their names.

It searches the text of the cells, since a script may not parse.
"""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from grader.core.result import Answer
from grader.loader.cells import PICTURE_TYPES, Cell, JsonObject, join_lines

# What the hand-out prints around an answer.
PLACEHOLDER = "Replace this line with your answer."
LABEL = "Your answer"
END = "<!-- end of answer -->"

INLINE_PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+")
_PLACEHOLDER = re.compile(rf"\*?{re.escape(PLACEHOLDER)}\*?")
_END_MARK = re.compile(rf"{END}\s*(?:---)?")
_HEADING = re.compile(r"\s*#{1,6} ")
_PROBLEM_HEADING = re.compile(r"\s*### .* points?\)")
_LABEL = re.compile(
    rf"^[ \t#*]*{LABEL}[^\w\n]*(?:to\W+)?(?P<name>\w+)[`*):. \t]*", re.MULTILINE | re.IGNORECASE
)
_BOLD_HEADING = re.compile(r"\s*\*\*.*?\*\*:?(?P<rest>.*)")
_WORD_CHARACTER = re.compile(r"\w")
_HANDOUT_CALL = re.compile(r"^(?:demo|check)\(", re.MULTILINE)

# What may stand before a question's name in its heading. Only a few words may, or any sentence that holds the
# name would count. In a script a lone # is a comment, and Markdown comes in a string or behind a comment sign.
_WORDS_BEFORE_NAME = r"(?:[\W\d]|written|question|your|my|answer|to|q)*(?:.*\(`)?"
_START_OF_MARKDOWN_HEADING = re.compile(r"[ \t]*(?:#{1,6} |\*\*)" + _WORDS_BEFORE_NAME, re.IGNORECASE)
_START_OF_SCRIPT_HEADING = re.compile(r'(?:"""|# )?(?:#{2,6} |\*\*)' + _WORDS_BEFORE_NAME, re.IGNORECASE)

# Markdown in a notebook that was saved as a script.
_END_OF_COMMENTS = re.compile(rf"{END}|^[^#\n]", re.MULTILINE)
_END_OF_STRING = re.compile(rf'{END}|"""')
_COMMENT_SIGN = re.compile(r"^#(?: %%.*| In\[.*)? ?", re.MULTILINE)  # with any marker of a new cell

# The parts of `name = "..."`.
_ASSIGNMENT = re.compile(r"[ \t]*(?::[ \t]*str[ \t]*)?=[\s(\\]*(?:[\w.]*dedent\(\s*)?")
_OPENING_QUOTE = re.compile(r"""(?P<prefix>[rRfFuU]{0,2})(?P<quote>\"\"\"|'''|"|')""")
_ONE_LINE_STRING = {quote: re.compile(rf"(?:\\.|[^{quote}\\\n])*") for quote in "'\""}
_ESCAPED_QUOTE = re.compile(r"""\\([\\'"])""")
_BETWEEN_STRINGS = re.compile(r"[ \t]*\+?[ \t]*(?:\\\n\s*)?")
_BETWEEN_STRINGS_IN_BRACKETS = re.compile(r"\s*\+?\s*")

Question = Mapping[str, str]  # its "name", its "title", and the text of the "question"


def find_answers(cells: Sequence[Cell], questions: Sequence[Question]) -> dict[str, Answer]:
    """Return the answer to each question that has one. Of several answers, the last that is not blank counts."""
    answers = {}
    for question in questions:
        for answer in _candidates(cells, question):
            if text := _without_placeholder(answer["text"]):
                answers[question["name"]] = with_inline_pictures(text, answer["pictures"])
    return answers


def with_attachments(text: str, attachments: JsonObject, pictures: dict[str, str]) -> str:
    """Add a cell's attached pictures to `pictures` as data URLs, and return its text with the links to match.

    Editors call every pasted picture image.png, so a name that is already taken gets a number.
    """
    for name, bundle in attachments.items():
        if url := _data_url(bundle):
            unique = name
            if name in pictures:
                unique = f"{len(pictures)}-{name}"
            pictures[unique] = url
            text = text.replace(f"attachment:{name}", f"attachment:{unique}")
    return text


def with_inline_pictures(text: str, pictures: dict[str, str]) -> Answer:
    """Return an answer in which each picture that Colab pasted into the text itself has become an attachment."""

    def attach(match: re.Match[str]) -> str:
        name = f"pasted-{len(pictures)}"
        pictures[name] = match[0]
        return f"attachment:{name}"

    return Answer(text=INLINE_PICTURE.sub(attach, text), pictures=pictures)


def _data_url(bundle: object) -> str | None:
    """Return the first picture in an attachment or an output, as a data URL."""
    if not isinstance(bundle, dict):
        return None
    for media_type in PICTURE_TYPES:
        if isinstance(bundle.get(media_type), str | list):
            base64 = "".join(join_lines(bundle[media_type]).split())
            return f"data:{media_type};base64,{base64}"
    return None


def _without_placeholder(text: str) -> str:
    return _PLACEHOLDER.sub("", text).strip()


def _candidates(cells: Sequence[Cell], question: Question) -> Iterator[Answer]:
    """Yield every text that may answer a question, in the order of the file."""
    name, title = question["name"], question["title"]
    taken_until = (-1, 0)  # the cell and the offset up to which the text already belongs to an answer
    for index, cell in enumerate(cells):
        if name not in cell.text and title not in cell.text:
            continue
        if cell.kind == "code":
            for text in _assigned_strings(cell.text, name):
                yield Answer(text=text, pictures={})
        for start in _heading_offsets(cell, question):
            if (index, start) < taken_until:
                continue
            if cell.kind == "markdown":
                last = _last_cell_of_answer(cells, index)
                answer = _join_cells(cells[index : last + 1], start)
                taken_until = (last + 1, 0)
            else:
                answer, end = _read_exported_markdown(cell.text, start)
                taken_until = (index, end)
            yield Answer(text=_without_question(answer["text"], question), pictures=answer["pictures"])


def _occurrences(text: str, word: str) -> Iterator[int]:
    """Yield each offset at which the text has `word` as a whole word."""
    at = text.find(word)
    while word and at >= 0:
        end = at + len(word)
        neighbours = text[max(at - 1, 0) : at] + text[end : end + 1]
        if not _WORD_CHARACTER.search(neighbours):
            yield at
        at = text.find(word, end)


def _start_of_line(text: str, at: int, limit: int) -> str:
    """Return what stands before an offset on its line, up to `limit` characters, so that a huge line stays cheap."""
    return text[max(at - limit, 0) : at].rpartition("\n")[2]


def _assigned_strings(code: str, name: str) -> Iterator[str]:
    """Yield the text of each `name = "..."` as it was typed, so that LaTeX survives a missing r prefix."""
    at = 0
    for start in _occurrences(code, name):
        assignment = _ASSIGNMENT.match(code, start + len(name))
        is_inside_last_answer = start < at
        if is_inside_last_answer or not assignment or _start_of_line(code, start, 200).strip():
            continue
        gap = _BETWEEN_STRINGS
        if "(" in assignment[0]:
            gap = _BETWEEN_STRINGS_IN_BRACKETS
        at = assignment.end()
        parts = []
        while opening := _OPENING_QUOTE.match(code, at):
            part, end = _read_string(code, opening)
            parts.append(part)
            at = _skip(gap, code, end)
        yield textwrap.dedent("".join(parts))


def _read_string(code: str, opening: re.Match[str]) -> tuple[str, int]:
    """Return the text of the string that starts with this opening quote, and the offset just after the string."""
    quote = opening["quote"]
    if quote in _ONE_LINE_STRING:
        end = _skip(_ONE_LINE_STRING[quote], code, opening.end())
    else:
        end = code.find(quote, opening.end())
        if end < 0:  # it is never closed
            end = len(code)
    text = code[opening.end() : end]
    if "r" not in opening["prefix"].lower():
        text = _ESCAPED_QUOTE.sub(r"\1", text)
    return text, min(end + len(quote), len(code))


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    """Return the offset after whatever the pattern matches at `at`."""
    if match := pattern.match(text, at):
        return match.end()
    return at


def _heading_offsets(cell: Cell, question: Question) -> list[int]:
    """Return the offsets of the lines in a cell that head this question or its answer."""
    if cell.kind == "markdown":
        start_of_heading = _START_OF_MARKDOWN_HEADING
    elif cell.number is None:
        start_of_heading = _START_OF_SCRIPT_HEADING
    else:  # a code cell of a notebook has no headings
        return []
    offsets = set()
    for word in (question["name"], question["title"]):
        for at in _occurrences(cell.text, word):
            before = _start_of_line(cell.text, at, 300)
            if start_of_heading.fullmatch(before):
                offsets.add(at - len(before))
    return sorted(offsets)


def _last_cell_of_answer(cells: Sequence[Cell], first: int) -> int:
    """Return the index of the last cell of the answer whose heading is in cell `first`.

    Down to the hand-out's end mark, even headings and code cells are the student's own, and belong to the
    answer. Below that mark, or without it, the answer goes on to the next heading or code cell.
    """
    last = first
    for index in range(first, len(cells)):
        if index > first and _PROBLEM_HEADING.match(cells[index].text):
            break
        if END in cells[index].text:
            last = index
            break
    while last + 1 < len(cells) and _continues_answer(cells[last + 1]):
        last += 1
    return last


def _continues_answer(cell: Cell) -> bool:
    """Return whether a cell straight after an answer is a part of it: more text, or the student's own figure."""
    if cell.kind == "code":
        return bool(_figures(cell)) and not _HANDOUT_CALL.search(cell.text)
    return not _HEADING.match(cell.text) and not cell.text.startswith(f"**{LABEL}")


def _join_cells(cells: Sequence[Cell], start: int) -> Answer:
    """Return the cells as one piece of Markdown with its pictures, from offset `start` in the first cell."""
    parts = []
    pictures: dict[str, str] = {}
    for index, cell in enumerate(cells):
        text = cell.text
        if index == 0:
            text = text[start:]
        if cell.kind == "code" and _without_placeholder(text):
            text = f"```\n{text}\n```"
        figures = _figures(cell)
        for name in figures:
            text += f"\n\n![Figure](attachment:{name})"
        parts.append(with_attachments(text, cell.attachments | figures, pictures))
    return Answer(text=_END_MARK.sub("", "\n\n".join(parts)), pictures=pictures)


def _figures(cell: Cell) -> JsonObject:
    """Return the pictures that a code cell showed, in the form of attachments."""
    pictures = [output.data for output in cell.outputs if output.has_picture]
    return {f"output-{cell.number}-{index}.png": data for index, data in enumerate(pictures, 1)}


def _read_exported_markdown(script: str, start: int) -> tuple[Answer, int]:
    """Return the answer whose heading is at `start` in a notebook saved as a script, and the offset of its end.

    Jupyter saves Markdown as comments, and Colab as a string.
    """
    if script.startswith("# ", start):
        end = _find(_END_OF_COMMENTS, script, start)
        return Answer(text=_COMMENT_SIGN.sub("", script[start:end]), pictures={}), end
    if script.startswith('"""', start):
        start += 3
    end = _find(_END_OF_STRING, script, start)
    return Answer(text=script[start:end], pictures={}), end


def _find(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Return the offset of the pattern's next match, or the end of the text."""
    if match := pattern.search(text, start):
        return match.start()
    return len(text)


def _without_question(text: str, question: Question) -> str:
    """Return an answer without what the hand-out printed: the heading, the question and the answer's label."""
    pieces, at = [], 0
    for label in _LABEL.finditer(text):
        if label["name"].lower() == question["name"].lower():
            pieces.append(text[at : label.start()])
            at = label.end()
    above_label, *below_labels = *pieces, text[at:]
    heading, _, below_heading = above_label.partition("\n")
    parts = []
    if bold := _BOLD_HEADING.match(heading):  # the answer may start on a bold heading's line
        parts.append(bold["rest"])
    # Above a label, text that does not hold today's question is an earlier wording of it.
    asked = question["question"].strip()
    if not below_labels or asked in below_heading:
        parts.append(below_heading.replace(asked, "", 1))
    parts += below_labels
    return "\n\n".join(part.strip() for part in parts if _without_placeholder(part))
