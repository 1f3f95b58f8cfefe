"""Writes the hand-out's blank script."""

import re
import textwrap
from itertools import pairwise

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.outline import Block, introduction, outline
from grader.author.stubs import Stubs, top_name
from grader.engine.plan import Plan
from grader.loader.written import PLACEHOLDER

_TEXT_WIDTH = 106
_RULE_WIDTH = 100
# A line break inside a paragraph: it follows a long line, and no table row or list item comes next.
_SOFT_BREAK = re.compile(r"(.{80,})\n(?=[^\s|-])")


def stub_script(assignment: Assignment, plan: Plan | None = None) -> str:
    """Return the blank script. Passing a plan, public or whole, saves building one."""
    plan = plan or build_plan(assignment, public_only=True)
    stubs = Stubs(assignment.folder / "reference.py", plan)
    blocks = outline(assignment.folder / "handout.md", plan)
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
    question = _comment(f"Written question: {block.title} ({block.worth})\n{block.text}")
    how = "# Answer between the quotes, in Markdown, with LaTeX between dollar signs."
    return f'{question}\n{how}\n{block.name} = r"""\n{PLACEHOLDER}\n"""'


def _comment(text: str) -> str:
    """Wrap text as a Python comment, keeping its blank lines."""
    lines = []
    for line in text.splitlines():
        lines += textwrap.wrap(line, _TEXT_WIDTH) or [""]
    return "\n".join(f"# {line}".rstrip() for line in lines)
