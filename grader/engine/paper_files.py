"""Tells by their names which files are work on paper, and which questions they answer. It opens none of them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from grader.core.files import CHOICE_SUFFIX, PAPER_FOLDER
from grader.core.limits import MEGABYTE
from grader.core.result import Files
from grader.engine.archives import Entry, Refused

if TYPE_CHECKING:
    from grader.engine.plan import Plan

MAX_FILE_BYTES = 50 * MEGABYTE
MAX_BYTES = 150 * MEGABYTE
MAX_FILES = 100

PAPER = re.compile(r"\.(pdf|jpe?g|jfif|png|webp|hei[cf])$", re.IGNORECASE)
# These cannot be shown. One that may be an answer is kept, so that its question is not taken for blank.
OTHER_KINDS = re.compile(r"\.(docx?|odt|pages|rtf|tex|md|txt|gif|tiff?|bmp|avif|svg|dng)$", re.IGNORECASE)
_LIKELY_ANSWER = re.compile(
    r"\.(docx?|odt|pages|rtf|tiff?|avif|dng)$|(answer|writ|report|scan)[^/]*$", re.IGNORECASE
)
UNREAD = (
    b"This file was not read: it "  # stands in for the content of such a file, and is followed by the cause
)

_FROM_A_CAMERA = re.compile(r"^(img|pxl|dsc|photo|scan|whatsapp)|\.hei[cf]$", re.IGNORECASE)
_RANGE = re.compile(r"[ _]*(-|\u2013|to)[ _]*", re.IGNORECASE)  # as in q1-q4.pdf
_WORD = re.compile(r"\d+|[^\W\d_]+")


def split(files: Files) -> tuple[Files, Files]:
    """Return an upload's code with its data, and its work on paper under the student's own names."""
    code, paper = {}, {}
    for path, content in files.items():
        if path.startswith(PAPER_FOLDER):
            paper[path.removeprefix(PAPER_FOLDER)] = content
        else:
            code[path] = content
    return code, paper


def question_names(plan: "Plan") -> list[str]:
    return [question.name for question in plan.written]


def is_pdf(path: str) -> bool:
    return path.lower().endswith(".pdf")


def questions_named(path: str, questions: Sequence[str]) -> list[str]:
    """Return the questions after which a file is named, or else those after which its folder is."""
    ordered, pattern = _pattern_of(tuple(questions))
    file = PurePosixPath(path)
    for name in (file.stem, file.parent.name):
        named: list[str] = []
        end = 0
        for match in pattern.finditer(name):
            question = ordered[int(match.lastindex or 0) - 1]
            if named and _RANGE.fullmatch(name[end : match.start()]):
                named += questions[questions.index(named[-1]) + 1 : questions.index(question)]
            end = match.end()
            named.append(question)
            # q1-2.jpg may be the question q1_2, or the second page of q1, so both are given it.
            shorter = re.sub(r"[\W_]+\d+$", "", question)
            if match[0].lower() != question.lower() and shorter != question and shorter in questions:
                named.append(shorter)
        if named:
            return named
    return []


def before_question(name: str, questions: Sequence[str]) -> str:
    """Return the start of a name such as ada_proof-2.jpg, which ends in a question's. Of any other, return ""."""
    if not questions or not PAPER.search(name):
        return ""
    stem = PurePosixPath(name).stem
    match = _pattern_of(tuple(questions))[1].search(stem)
    if not match or not re.fullmatch(r"[\W_]*\d{0,2}\W*", stem[match.end() :]):
        return ""
    return re.sub(r"[\W_]+$", "", stem[: match.start()])


@lru_cache(maxsize=16)
def _pattern_of(questions: tuple[str, ...]) -> tuple[list[str], re.Pattern[str]]:
    """Return the questions, the longest first so that q1_2 wins over q1, and a pattern with a group for each."""
    ordered = sorted(questions, key=len, reverse=True)
    groups = []
    for question in ordered:
        # A number must be whole, so that q12 is neither q1 nor q1_2.
        words = [rf"(?<!\d)0*{word}(?!\d)" if word.isdigit() else word for word in _WORD.findall(question)]
        groups.append("(" + r"(?:[^\w(]|_)*".join(words) + ")")
    # Letters on both sides of either end would make the name a part of a longer word.
    edge = r"(?:(?<![^\W\d_])|(?![^\W\d_])|(?-i:(?<=[a-z])(?=[A-Z])))"
    return ordered, re.compile(f"{edge}(?:{'|'.join(groups)}){edge}", re.IGNORECASE)


def page_order(path: str) -> list[tuple[int, str]]:
    """Return a sort key by which `a.jpg` comes before `a (2).jpg`, and that before `A-10.jpg`."""
    words = _WORD.findall(PurePosixPath(path).stem.lower())
    return [(len(word.lstrip("0")), word.lstrip("0")) if word.isdigit() else (0, word) for word in words]


class PaperFinder:
    """Collects the work on paper among the files of one attempt, within limits."""

    def __init__(self, questions: Sequence[str]) -> None:
        self._questions = questions
        self._found: Files = {}
        self._bytes = 0

    def may_be_paper(self, path: str) -> bool:
        if not self._questions:
            return False
        if OTHER_KINDS.search(path):
            return bool(_LIKELY_ANSWER.search(path) or questions_named(path, self._questions))
        return bool(PAPER.search(path)) or path.endswith(CHOICE_SUFFIX)

    def take(self, entries: dict[str, Entry]) -> None:
        """Read those of the entries that may be paper, the likeliest first. One that cannot be read is noted."""

        def doubt(path: str) -> tuple[bool, int]:
            return not questions_named(path, self._questions), path.count("/")

        for path in sorted(filter(self.may_be_paper, entries), key=doubt):
            try:
                self._found[path] = self._read(entries[path])
            except Refused as cause:
                self._found[path] = UNREAD + str(cause).encode()

    def files(self, code: Files) -> Files:
        """Return what was found, in PAPER_FOLDER, without the data and the figures of this code."""
        # Those past the limit all have the same fault, so a few are enough to tell of it.
        found = list(self._found.items())[: MAX_FILES + 10]
        return {PAPER_FOLDER + path: data for path, data in found if not self._belongs_to_code(path, code)}

    def _read(self, entry: Entry) -> bytes:
        is_too_much = entry.size <= MAX_FILE_BYTES and self._bytes + entry.size > MAX_BYTES
        if is_too_much or len(self._found) >= MAX_FILES:
            raise Refused(f"is past the limit of {MAX_FILES} files or {MAX_BYTES // MEGABYTE} MB of pages")
        content = entry.read(MAX_FILE_BYTES)
        self._bytes += len(content)
        return content

    def _belongs_to_code(self, path: str, code: Files) -> bool:
        """Return whether a file whose name says nothing is one that the code reads or writes."""
        file = PurePosixPath(path)
        if questions_named(path, self._questions):
            return False
        if "datasets" in file.parts:
            return True
        signs = []
        if not _FROM_A_CAMERA.search(file.name):
            signs += [f"{before}{file.name}" for before in ('("', "('", '(\\"', '= "', "= '", '= \\"')]
        is_apart = file.parent.name and not any(other.startswith(f"{file.parent}/") for other in code)
        if is_apart and not is_pdf(path):
            signs += [f"{quote}{file.parent.name}{after}" for quote in "\"'" for after in "\"'/\\"]
        return any(sign.encode() in text for text in code.values() for sign in signs)
