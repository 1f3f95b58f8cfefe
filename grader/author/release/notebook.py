"""Writes the hand-out's blank notebook and blank script, and the notes and demonstrations that go with the script."""

import ast
import json
import re
import textwrap
from itertools import pairwise

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.outline import Block, introduction
from grader.author.release.templates import render
from grader.author.stubs import Stubs, top_name
from grader.engine.plan import Plan
from grader.loader.repair import parse_cell
from grader.loader.written import END, LABEL, PLACEHOLDER

_Cell = dict[str, object]

_CODE = ("code", "given")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def stub_notebook(assignment: Assignment, plan: Plan | None = None) -> str:
    """Return the blank notebook. Passing a plan, public or whole, saves building one."""
    plan = plan or build_plan(assignment, public_only=True)
    stubs = Stubs(assignment, plan)
    blocks = assignment.outline(plan)
    intro = introduction(blocks)
    is_in_place = any(block.kind == "given" for block in blocks)
    preamble = "" if is_in_place else stubs.preamble()
    cells = [
        # Colab's cell comes first, so that "Run all" asks for the zip at once.
        _code("colab", render("colab.py", plan=plan)),
        _text("title", "\n\n".join([f"# {plan.title}", *(block.text for block in intro)])),
        _text("how", render("how.md", plan=plan)),
        _code("imports", f"{preamble}\n\nfrom grader.student.live import check, demo, submit"),
        *_body(blocks[len(intro) :], stubs, is_in_place),
        _text("hand-in", render("hand-in.md", plan=plan)),
        _code("all", "check()"),
    ]
    # This is what nbformat would write, which takes longer to import and validate with than all the rest.
    notebook = {"cells": cells, "metadata": METADATA, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def answer_cell(name: str, text: str = f"*{PLACEHOLDER}*") -> str:
    """Return the Markdown of the cell in which a written question is answered."""
    return f"**{LABEL}** (`{name}`)\n\n{text}"


def notes(plan: Plan, blocks: list[Block]) -> str:
    """Return notes.md, which has the notebook's text without its code."""
    texts = [_markdown(block) for block in blocks[len(introduction(blocks)) :] if block.kind not in _CODE]
    return "\n\n".join([f"# Notes on {plan.title}", *texts]) + "\n"


def demos(plan: Plan, blocks: list[Block]) -> str:
    """Return demos.py, which runs the notebook's own code cells on the functions in the script."""
    return render("demos.py", plan=plan, cells=[_as_python(b.text) for b in blocks if b.kind == "code"])


def _as_python(cell: str) -> str:
    """Return a cell's code for a script: as it is, or without its notebook commands if it has any."""
    parsed = parse_cell(cell)
    if not parsed.repairs:
        return cell
    return "\n".join(ast.unparse(node) for node in parsed.pieces if isinstance(node, ast.stmt))


def _body(blocks: list[Block], stubs: Stubs, is_in_place: bool) -> list[_Cell]:
    """Return the cells from the first part or problem to the last. With `is_in_place`, blocks hold the given code."""
    cells = []
    placed: set[str] = set()  # the names whose stubs are in the notebook so far
    unchecked: list[str] = []
    for number, (block, following) in enumerate(pairwise([*blocks, Block("text")]), 1):
        key = _cell_key(block.name, number)
        if block.kind in _CODE:
            cells.append(_code(f"code-{key}", block.text))
            continue
        cells.append(_text(f"text-{key}", _markdown(block)))
        if block.kind == "written":
            cells += [_text(f"answer-{key}", answer_cell(block.name)), _text(f"end-{key}", f"{END}\n\n---")]
        elif block.kind == "problem":
            unchecked.append(block.name)
            # Methods that stand together share the stub of their class, and one check below it.
            if top_name(block.name) != top_name(following.name):
                cells += _answer_cells(unchecked, number, stubs, placed)
                name = top_name(block.name)
                if not is_in_place and name not in placed and (given := stubs.given_below(name, placed)):
                    cells.append(_code(f"given-{key}", given))
                placed.add(name)
                unchecked = []
    return cells


def _answer_cells(problems: list[str], number: int, stubs: Stubs, placed: set[str]) -> list[_Cell]:
    """Return the stub that answers these problems, and their check."""
    name, key = top_name(problems[-1]), _cell_key(problems[-1], number)
    arguments = ", ".join(f'"{problem}"' for problem in problems)
    check = _code(f"check-{key}", f"check({arguments})")
    if name in placed:
        return [check]
    return [_code(f"stub-{_cell_key(name, number)}", stubs.of[name]), check]


def _cell_key(name: str, number: int) -> str:
    """Return the end of a cell's id. The format allows 64 ASCII letters, digits, dashes and underscores."""
    if name and name.isascii() and len(name) <= 50:
        return name.replace(".", "-")
    return str(number)


def _markdown(block: Block) -> str:
    """Return a block's heading, text and prompt."""
    headings = {
        "part": f"## {block.title}",
        "problem": f"### {block.title} (`{block.name}`, {block.worth})",
        "written": f"### Written question: {block.title} (`{block.name}`, {block.worth})",
    }
    return "\n\n".join(filter(None, [headings.get(block.kind), block.text, block.prompt])).strip()


def _text(key: str, source: str) -> _Cell:
    return {"cell_type": "markdown", "id": key, "metadata": {}, "source": source.strip().splitlines(True)}


def _code(key: str, source: str) -> _Cell:
    return _text(key, source) | {"cell_type": "code", "execution_count": None, "outputs": []}


_TEXT_WIDTH = 106
_RULE_WIDTH = 100
# A line break inside a paragraph: it follows a long line, and no table row or list item comes next.
_SOFT_BREAK = re.compile(r"(.{80,})\n(?=[^\s|-])")


def stub_script(assignment: Assignment, plan: Plan | None = None) -> str:
    """Return the blank script. Passing a plan, public or whole, saves building one."""
    plan = plan or build_plan(assignment, public_only=True)
    stubs = Stubs(assignment, plan)
    blocks = assignment.outline(plan)
    parts = [f"{_docstring(plan, blocks)}\n\n{stubs.preamble()}".strip()]
    placed: set[str] = set()
    shown = [block for block in blocks if block.kind in ("part", "problem", "written")]
    for block, following in pairwise([*shown, Block("part")]):
        name = top_name(block.name)
        if block.kind == "part" and following.kind != "part":  # A part with nothing to answer is left out.
            parts.append(f"# ---- {block.title} ".ljust(_RULE_WIDTH, "-"))
        elif block.kind == "problem" and name not in placed:
            parts.append(f"{_comment_above(name, plan, blocks)}\n{stubs.of[name]}")
            parts.append(stubs.given_below(name, placed))
            placed.add(name)
        elif block.kind == "written":
            parts.append(_written_stub(block))
    return "\n\n\n".join(filter(None, parts)) + "\n"


def written_script(plan: Plan, blocks: list[Block]) -> str:
    """Return the file in which a project's written questions are answered."""
    parts = [_comment(f"The written questions of {plan.title}. Hand this file in with your code.")]
    parts += [_written_stub(block) for block in blocks if block.kind == "written"]
    return "\n\n\n".join(parts) + "\n"


def _docstring(plan: Plan, blocks: list[Block]) -> str:
    """Return the script's docstring, which has what a student who reads only the script must not miss."""
    rules = []
    if introduction(blocks):
        rules.append("It has the rules for every problem too.")
    if any(block.text for block in blocks if block.kind == "problem"):
        rules.append("notes.md explains the problems.")
    if plan.forbidden:
        rules.append(f"Graded code may not use {', '.join(plan.forbidden)}.")
    title = plan.title.replace("\\", "\\\\").replace('"', '\\"')
    lines = [
        f'"""{title}',
        "",
        "Replace each `raise NotImplementedError` with your code. README.md says how to start.",
        *textwrap.wrap(" ".join(rules), _TEXT_WIDTH),
        "",
        "    python -m grader check         checks everything",
        "    python -m grader check NAME    checks one problem",
        "    python -m grader submit        writes the file to upload",
        '"""',
    ]
    return "\n".join(lines)


def _comment_above(name: str, plan: Plan, blocks: list[Block]) -> str:
    """Return the comment above one stub: the title and points of each problem that is answered in it."""
    values = {problem.name for problem in plan.problems if problem.traits.is_value}
    lines = []
    for block in blocks:
        if block.kind != "problem" or top_name(block.name) != name:
            continue
        heading = f"{block.title} ({block.worth})"
        if method := block.name.partition(".")[2]:
            heading = f"{method}: {heading}"
        lines.append(heading)
        if block.name in values:  # A value has no docstring, so its text must say what it is.
            lines.append(_SOFT_BREAK.sub(r"\1 ", block.text))
        lines.append(block.prompt)
    return _comment("\n".join(filter(None, lines)))


def _written_stub(block: Block) -> str:
    """Return a written question for the script: its text as a comment, and the string in which it is answered."""
    question = _comment(f"Written question: {block.title} ({block.worth})\n{block.text}")
    how = "# Answer between the quotes, in Markdown, with LaTeX between dollar signs."
    return f'{question}\n{how}\n{block.name} = r"""\n{PLACEHOLDER}\n"""'


def _comment(text: str) -> str:
    """Wrap text as a Python comment, keeping its blank lines."""
    lines = []
    for line in text.splitlines():
        lines += textwrap.wrap(line, _TEXT_WIDTH) or [""]
    return "\n".join(f"# {line}".rstrip() for line in lines)
