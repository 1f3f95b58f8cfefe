"""Lays out the hand-out in the order of the author's notebook, and says which cells students do not get."""

import ast
import re
from dataclasses import replace

from markdown_it import MarkdownIt

from grader.author.notebook.cells import Cell
from grader.author.notebook.code import A_CHECK, NotebookCode
from grader.author.notebook.statements import Statement, bound_by, read_by
from grader.author.release.outline import PROBLEM_HEADING, Block, problem_blocks
from grader.author.stubs import Stubs, top_name
from grader.engine.plan import Plan
from grader.loader.statements import DEFINITIONS


def split_at_headings(text: str) -> list[tuple[int, str, str]]:
    """Return the level, the heading and the text of each section. Text above the first heading has level 0."""
    tokens, lines = MarkdownIt().parse(text), text.split("\n")
    sections, end = [], len(lines)
    for index, token in reversed(list(enumerate(tokens))):
        if token.type == "heading_open" and token.map and not token.level:
            body = "\n".join(lines[token.map[1] : end]).strip()
            sections.append((int(token.tag[1]), tokens[index + 1].content, body))
            end = token.map[0]
    return [(0, "", "\n".join(lines[:end]).strip()), *reversed(sections)]


class Layout:
    """The blocks of a hand-out, and the warnings about what is left out of it."""

    def __init__(
        self, cells: list[Cell], questions: dict[int, str], code: NotebookCode, stubs: Stubs, plan: Plan
    ):
        """Lay the cells out. `questions` has the name of each written question, by the number of its cell."""
        if not (plan.problems or questions):
            raise code.checks[-1].cell.fault(f"the checks grade nothing. Add a line like {A_CHECK}")
        self.blocks: list[Block] = []
        self.warnings: list[str] = []
        self._code, self._unplaced = code, problem_blocks(plan)
        self._graded = set(stubs.of)
        self._kept = {code.origins[line - 1]: text for line, text in stubs.kept().items()}
        self._kept_once = dict(self._kept)  # Two statements may share a line, and so a text.
        self._variables = {name for s in code.code if not s.is_import for name in s.names.binds}
        self._left_out = stubs.left_out()
        # What the notebook sets, and students do not have so far.
        self._missing = bound_by(code.code) - self._graded
        self._missing -= bound_by(filter(self._text_of, code.code))
        self._has_title = False
        # The last section of text, which may explain a problem.
        self._lead: tuple[int, str, str] | None = None
        for cell in cells:
            if cell.number in questions:
                self._add(self._unplaced.pop(questions[cell.number]))
            elif cell.role == "text":
                self._add_text(cell)
            elif cell.role != "checks":
                self._add_code(cell)
        self.blocks += self._unplaced.values()
        self._require_commands_to_keep_their_names()

    def _require_commands_to_keep_their_names(self) -> None:
        """Raise AuthorError if code that students get would replace `check` or `submit` in their notebook."""
        for statement in self._code.code:
            for name in statement.names.binds & {"check", "submit"} - self._missing:
                cause = f"students call the grader's {name}() in their notebook, so give this another name"
                raise statement.cell.fault(cause, statement.node.lineno)

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        self._lead = None

    def _add_text(self, cell: Cell) -> None:
        for level, heading, body in split_at_headings(cell.text):
            is_title = bool(level) and not self._has_title
            self._has_title |= is_title
            if level in (1, 2) and not is_title:
                self._add(Block("part", body, title=heading))
            elif level and not is_title:
                self._add(Block("text", f"{'#' * level} {heading}\n\n{body}".strip()))
            elif body:
                self._add(Block("text", body))
            if not is_title and (level or body):
                self._lead = level, heading, body

    def _add_code(self, cell: Cell) -> None:
        statements = self._code.of_cell(cell)
        answers = [s for s in statements if s.in_reference and s.names.binds & self._graded]
        shown = self._code.shown_part(cell)
        is_shown = not answers and self._may_show(cell, shown)
        if is_shown:
            self._missing -= bound_by(statements)
            if not self._code.is_setup(cell):
                self._add(Block("code", cell.text))
                return
        for statement in statements:
            if statement in answers:
                self._add_problems(statement)
            elif text := self._kept_once.pop((cell, statement.node.lineno), ""):
                self._add_given(text, is_first=statement is statements[0])
        if answers:
            self._warn_beside_answer(statements)
        elif is_shown and shown:
            self._add(Block("code", "\n".join(ast.unparse(statement.node) for statement in shown)))

    def _warn_beside_answer(self, statements: list[Statement]) -> None:
        """Warn of the functions, methods and data in an answer's cell. Its other variables are steps of the answer."""
        for statement in statements:
            names = [name for name in self._left_out if top_name(name) in statement.names.binds]
            constants = [node for node in ast.walk(statement.node) if isinstance(node, ast.Constant)]
            is_data = len(constants) > 2 and not statement.names.reads & self._variables
            if names and (is_data or isinstance(statement.node, DEFINITIONS)):
                self.warnings.append(
                    f"{statement.cell.place(statement.node.lineno)}: students do not get {', '.join(names)}, which "
                    "is neither given nor graded. If they need it, end its first line in `# given`. "
                    "If not, start its name with _."
                )

    def _text_of(self, statement: Statement) -> str:
        """Return what students get of a statement of the reference that is no answer, or ""."""
        if not statement.in_reference:
            return ""
        return self._kept.get((statement.cell, statement.node.lineno), "")

    def _add_given(self, text: str, is_first: bool) -> None:
        if not is_first and self.blocks and self.blocks[-1].kind == "given":
            above = self.blocks.pop().text
            gap = "\n\n" if "\n" in text or above.rpartition("\n")[2].startswith(" ") else "\n"
            text = f"{above}{gap}{text}"
        self._add(Block("given", text))

    def _add_problems(self, statement: Statement) -> None:
        """Place the problems that a statement answers. One that stands alone takes the text above it as its own."""
        names = [name for name in self._unplaced if top_name(name) in statement.names.binds]
        blocks = [self._unplaced.pop(name) for name in names]
        if len(blocks) == 1 and self._lead:
            level, heading, body = self._lead
            above = self.blocks.pop()
            if named := PROBLEM_HEADING.fullmatch(heading):
                heading = named["title"]
            if above.kind == "part":
                self.blocks.append(replace(above, text=""))
            blocks[0] = replace(blocks[0], text=body, title=(level > 2 and heading) or blocks[0].title)
        for block in blocks:
            self._add(block)

    def _may_show(self, cell: Cell, shown: list[Statement]) -> bool:
        """Return whether students get the cell as it is. If not, warn of what they lose."""
        statements = self._code.of_cell(cell)
        if not statements:
            return cell.role == "demo" or (_has_only_magics(cell) and not cell.is_hidden)
        if cell.is_hidden:
            return False
        binds = bound_by(statements)
        lacking = read_by(statements) & (self._missing - binds)
        withheld = [statement for statement in shown if not self._text_of(statement)]
        names = sorted(bound_by(withheld))
        if binds & self._graded:
            cause = f"it sets {min(binds & self._graded)} again, which would replace their answer"
        elif self._code.is_demonstration(cell):
            if not lacking:
                return True
            cause = f"it uses {min(lacking)}, which they do not get"
        elif withheld and not (names and all(name.startswith("_") for name in names)):
            cause = _why_withheld(names, withheld, self._code.answer_repeated_in(cell))
        else:
            return False
        self.warnings.append(f"{cell.place()}: students do not get this, because {cause}.")
        return False


def _has_only_magics(cell: Cell) -> bool:
    lines = [line.strip() for line in cell.text.split("\n") if line.strip()]
    return bool(lines) and all(re.match(r"%\w|!", line) for line in lines)


def _why_withheld(names: list[str], statements: list[Statement], repeated: str | None) -> str:
    if repeated:
        return f"it repeats the code of your {repeated}. To hand it out anyway, make `# demo` its first line"
    public = ", ".join(name for name in names if not name.startswith("_")) or "its code"
    if any(statement.in_answer for statement in statements):
        return (
            f"an answer uses {public}, and the cell is neither given nor graded. If they need it, make `# given` "
            "the cell's first line. If it is a part of your solution, make `# private` that line"
        )
    return (
        f"{public} may be a solution that no check grades. To hand it out, make `# given` or `# demo` the cell's "
        "first line. To keep it back without this warning, make `# private` that line"
    )
