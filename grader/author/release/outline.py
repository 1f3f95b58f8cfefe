"""Cuts handout.md into text, code cells, problems and written questions, which gives the order of a hand-out."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from markdown_it import MarkdownIt

from grader.core.text import read_text
from grader.engine.plan import Plan
from grader.errors import UsageError

# A heading that places a problem, such as "`entropy`: Entropy in bits".
PROBLEM_HEADING = re.compile(r"`(?P<name>\w+(?:\.\w+)*)`:?\s*(?P<title>.*)")


@dataclass(frozen=True)
class Block:
    """One piece of a hand-out."""

    # "code" is a demonstration. Only an author's notebook has "given" code in a place of its own.
    kind: Literal["part", "text", "code", "given", "problem", "written"]
    text: str = ""  # for a problem, its explanation
    name: str = ""
    title: str = ""
    points: float = 0
    prompt: str = ""  # text that the script has too, such as the options of a multiple-choice question

    @property
    def worth(self) -> str:
        """The points in words, such as "2 points"."""
        if self.points == 1:
            return "1 point"
        return f"{self.points:g} points"


@dataclass
class _Section:
    """A heading or a Python block of handout.md, with the text below it."""

    tag: str  # "h1" to "h6", "code", or "" for the start of the file
    head: str  # the heading's text, or the code
    start: int  # the index of its first line
    body_start: int
    body: str = ""


def outline(path: Path, plan: Plan) -> list[Block]:
    """Return the hand-out's blocks in order. The problems and questions that `path` does not place come last."""
    unplaced = problem_blocks(plan)
    owners = {name.rpartition(".")[0] for name in unplaced}  # the classes and modules in their names
    blocks = []
    for section in _sections(path):
        if heading := _problem_heading(section, owners):
            where = f"{path}, line {section.start + 1}"
            blocks.append(_place(heading["name"], heading["title"], section.body, unplaced, where))
        else:
            blocks += _plain_blocks(section)
    return [block for block in (*blocks, *unplaced.values()) if block.kind != "text" or block.text]


def introduction(blocks: list[Block]) -> list[Block]:
    """Return the text above the first part, problem or code cell."""
    return list(takewhile(lambda block: block.kind == "text", blocks))


def problem_blocks(plan: Plan) -> dict[str, Block]:
    """Return a block for each problem and each written question, by name."""
    blocks = {}
    for p in plan.problems:
        blocks[p.name] = Block("problem", "", p.name, p.title, p.points, p.details.get("prompt", ""))
    for q in plan.written:
        blocks[q.name] = Block("written", q.question.strip(), q.name, q.title, q.points)
    return blocks


def _problem_heading(section: _Section, owners: set[str]) -> re.Match[str] | None:
    """Return the name and title in a heading that places a problem, or None for any other section."""
    heading = PROBLEM_HEADING.fullmatch(section.head)
    if section.tag != "h3" or not heading:
        return None
    owner = heading["name"].rpartition(".")[0]
    if owner and owner not in owners:  # It is an ordinary heading, such as `np.linalg`.
        return None
    return heading


def _place(name: str, title: str, text: str, unplaced: dict[str, Block], where: str) -> Block:
    """Take a problem or question out of `unplaced`, and return it with its title and text from handout.md."""
    if name not in unplaced:
        raise UsageError(
            f"{where}: {name} is not a problem or question, or has two headings. "
            "Fix the name, or drop the backticks to make it an ordinary heading."
        )
    block = unplaced.pop(name)
    if block.kind == "problem":
        return replace(block, text=text, title=title or block.title)
    if text:
        raise UsageError(
            f"{where}: text below {name} would be taken for the student's answer. "
            "Put it in written.yaml, or under a heading of its own."
        )
    return block


def _plain_blocks(section: _Section) -> list[Block]:
    """Return the blocks of a section that places no problem."""
    if section.tag == "h2":
        return [Block("part", section.body, title=section.head)]
    if section.tag == "code":
        return [Block("code", section.head), Block("text", section.body)]
    if not section.tag:
        return [Block("text", section.body)]
    hashes = "#" * int(section.tag.removeprefix("h"))
    return [Block("text", f"{hashes} {section.head}\n\n{section.body}".strip())]


def _sections(path: Path) -> list[_Section]:
    """Cut the file at each heading and Python block that is not inside a list or a quotation."""
    source = _read(path)
    tokens = MarkdownIt().disable("inline").parse(source)
    sections = [_Section("", "", 0, 0)]
    for index, token in enumerate(tokens):
        if token.map is None or token.level:
            continue
        start, end = token.map
        if token.type == "heading_open" and token.markup.startswith("#"):
            sections.append(_Section(token.tag, tokens[index + 1].content, start, end))
        elif token.type == "fence" and token.info.strip() == "python":
            sections.append(_Section("code", token.content.strip(), start, end))
    lines = source.split("\n")
    end = len(lines)
    for section in reversed(sections):
        section.body = "\n".join(lines[section.body_start : end]).strip()
        end = section.start
    return sections


def _read(path: Path) -> str:
    """Return the file's text, or "" if it is missing."""
    try:
        return read_text(path)
    except FileNotFoundError:
        return ""
