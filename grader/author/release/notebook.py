"""Writes the hand-out's blank notebook, and its text and demonstrations for those who work in the script."""

from itertools import pairwise

import nbformat
from nbformat import NotebookNode, v4

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.outline import Block, introduction, outline
from grader.author.release.templates import render
from grader.author.stubs import Stubs, top_name
from grader.engine.plan import Plan
from grader.loader.written import END, LABEL, PLACEHOLDER

_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def stub_notebook(assignment: Assignment, plan: Plan | None = None) -> str:
    """Return the blank notebook. Passing a plan, public or whole, saves building one."""
    plan = plan or build_plan(assignment, public_only=True)
    stubs = Stubs(assignment.folder / "reference.py", plan)
    blocks = outline(assignment.folder / "handout.md", plan)
    intro = introduction(blocks)
    cells = [
        # Colab's cell comes first, so that "Run all" asks for the zip at once.
        _code("colab", render("colab.py", plan=plan)),
        _text("title", "\n\n".join([f"# {plan.title}", *(block.text for block in intro)])),
        _text("how", render("how.md", plan=plan)),
        _code("imports", f"{stubs.preamble()}\n\nfrom grader.student.live import check, demo, submit"),
        *_body(blocks[len(intro) :], stubs),
        _text("hand-in", render("hand-in.md", plan=plan)),
        _code("all", "check()"),
    ]
    return nbformat.writes(v4.new_notebook(cells=cells, metadata=_METADATA)) + "\n"


def answer_cell(name: str, text: str = f"*{PLACEHOLDER}*") -> str:
    """Return the Markdown of the cell in which a written question is answered."""
    return f"**{LABEL}** (`{name}`)\n\n{text}"


def notes(plan: Plan, blocks: list[Block]) -> str:
    """Return notes.md, which has the notebook's text without its code."""
    texts = [_markdown(block) for block in blocks[len(introduction(blocks)) :] if block.kind != "code"]
    return "\n\n".join([f"# Notes on {plan.title}", *texts]) + "\n"


def demos(plan: Plan, blocks: list[Block]) -> str:
    """Return demos.py, which runs the notebook's own code cells on the functions in the script."""
    return render("demos.py", plan=plan, cells=[block.text for block in blocks if block.kind == "code"])


def _body(blocks: list[Block], stubs: Stubs) -> list[NotebookNode]:
    """Return the cells from the first part or problem to the last."""
    cells = []
    placed: set[str] = set()  # the names whose stubs are in the notebook so far
    unchecked: list[str] = []
    for number, (block, following) in enumerate(pairwise([*blocks, Block("text")]), 1):
        key = _cell_key(block.name, number)
        if block.kind == "code":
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
                placed.add(top_name(block.name))
                unchecked = []
    return cells


def _answer_cells(problems: list[str], number: int, stubs: Stubs, placed: set[str]) -> list[NotebookNode]:
    """Return the stub that answers these problems, their check, and the given code that needs the stub."""
    name, key = top_name(problems[-1]), _cell_key(problems[-1], number)
    arguments = ", ".join(f'"{problem}"' for problem in problems)
    check = _code(f"check-{key}", f"check({arguments})")
    if name in placed:
        return [check]
    cells = [_code(f"stub-{_cell_key(name, number)}", stubs.of[name]), check]
    if given := stubs.given_below(name, placed):
        cells.append(_code(f"given-{key}", given))
    return cells


def _cell_key(name: str, number: int) -> str:
    """Return the end of a cell's id. The format allows 64 ASCII letters, digits, dashes and underscores."""
    if name and name.isascii():
        return name[:50].replace(".", "-")
    return str(number)


def _markdown(block: Block) -> str:
    """Return a block's heading, text and prompt."""
    headings = {
        "part": f"## {block.title}",
        "problem": f"### {block.title} (`{block.name}`, {block.worth})",
        "written": f"### Written question: {block.title} (`{block.name}`, {block.worth})",
    }
    return "\n\n".join(filter(None, [headings.get(block.kind), block.text, block.prompt])).strip()


def _text(key: str, source: str) -> NotebookNode:
    return v4.new_markdown_cell(source.strip(), id=key)


def _code(key: str, source: str) -> NotebookNode:
    return v4.new_code_cell(source.strip(), id=key)
