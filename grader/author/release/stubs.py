"""The blank script."""

import re
import textwrap
from itertools import pairwise

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.outline import Block, introduction, outline
from grader.author.stubs import Stubs, top_name
from grader.engine.plan import Plan
from grader.sandbox.loader.written import PLACEHOLDER


def stub_script(assignment: Assignment, plan: Plan | None = None) -> str:
    """The blank script. Passing a plan, public or whole, saves building one."""
    plan = plan or build_plan(assignment, public_only=True)
    stubs = Stubs(assignment.folder / "reference.py", plan)
    title = plan.title.replace("\\", "\\\\").replace('"', '\\"')
    blocks = outline(assignment.folder / "handout.md", plan)
    head = (
        f'"""{title}\n\n'
        f"Replace each `raise NotImplementedError` with your code. README.md says how to start.\n{_rules(plan, blocks)}\n"
        "    python -m grader check         checks everything\n"
        "    python -m grader check NAME    checks one problem\n"
        '    python -m grader submit        writes the file to upload\n"""\n\n'
    )
    parts = [(head + stubs.preamble()).strip()]
    values = {problem.name for problem in plan.problems if problem.traits.is_value}
    problems, placed = [block for block in blocks if block.kind == "problem"], set[str]()
    answered = [block for block in blocks if block.kind in ("part", "problem", "written")]
    for block, following in pairwise([*answered, Block("part")]):
        if block.kind == "part" and following.kind != "part":
            parts.append(f"# ---- {block.title} ".ljust(100, "-"))
        elif block.kind == "problem" and (name := top_name(block.name)) not in placed:
            headings = "\n".join(
                _heading(one, one.name in values) for one in problems if top_name(one.name) == name
            )
            parts += filter(
                None, [f"{_comment(headings)}\n{stubs.of[name]}", stubs.given_below(name, placed)]
            )
            placed.add(name)
        elif block.kind == "written":
            parts.append(_written_stub(block))
    return "\n\n\n".join(parts) + "\n"


def _rules(plan: Plan, blocks: list[Block]) -> str:
    """What one who reads only the script must not miss."""
    said = ["It has the rules for every problem too."] * bool(introduction(blocks))
    said += ["notes.md explains the problems."] * any(b.text for b in blocks if b.kind == "problem")
    said += [f"Graded code may not use {', '.join(plan.forbidden)}."] * bool(plan.forbidden)
    return "".join(f"{line}\n" for line in textwrap.wrap(" ".join(said), 106))


def _heading(block: Block, is_value: bool) -> str:
    """A value has no docstring, so its text says what it is."""
    method = block.name.partition(".")[2]
    text = re.sub(r"(.{80,})\n(?=[^\s|-])", r"\1 ", block.text) if is_value else ""
    lines = f"{method + ': ' if method else ''}{block.title} ({block.worth})", text, block.prompt
    return "\n".join(filter(None, lines))


def _written_stub(block: Block) -> str:
    question = _comment(f"Written question: {block.title} ({block.worth})\n{block.text}")
    how = "# Answer between the quotes, in Markdown, with LaTeX between dollar signs."
    return f'{question}\n{how}\n{block.name} = r"""\n{PLACEHOLDER}\n"""'


def _comment(text: str) -> str:
    lines = [piece for line in text.splitlines() for piece in textwrap.wrap(line, 106) or [""]]
    return "\n".join(f"# {line}".rstrip() for line in lines)
