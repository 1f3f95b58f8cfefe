"""The student's code for one problem, parsed and never run here."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from textwrap import dedent

from grader.core.result import Excerpt, Place

MAX_CHARACTERS = 12_000
_EPSILON = 1e-3


class Code:
    """The answer, and the functions and constants that it uses, as one text. Empty if they cannot be read."""

    def __init__(self, excerpts: Sequence[Excerpt] = (), name: str = "") -> None:
        self._excerpts, self.name = excerpts, name.rpartition(".")[2]

    @cached_property
    def _kept(self) -> list[Excerpt]:
        kept = [e for e in self._excerpts if re.match(r"def |@|\w+ *= *[-\d.e]+ *(#.*)?$", e["text"].strip())]
        return kept if sum(len(e["text"]) for e in kept) <= MAX_CHARACTERS else []

    @cached_property
    def text(self) -> bytes:
        """Bytes, in which the parser counts columns."""
        return "".join(dedent(e["text"]).rstrip("\n") + "\n" for e in self._kept).encode(errors="replace")

    @cached_property
    def tree(self) -> ast.Module:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.text.decode())
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Module([], [])

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """The answer's come first."""
        return [node for statement in self.tree.body for node in ast.walk(statement)]

    @cached_property
    def answer(self) -> ast.FunctionDef | None:
        first = self.tree.body[0] if self.tree.body else None
        return first if isinstance(first, ast.FunctionDef) and first.name == self.name else None

    @cached_property
    def names(self) -> set[str]:
        """Variables and attributes, and "inf" for float("inf") too."""
        found = {getattr(node, "id", None) or getattr(node, "attr", "") for node in self.nodes}
        return found | {"inf" for value in self._constants if value in ("inf", "-inf")}

    @cached_property
    def has_epsilon(self) -> bool:
        return "finfo" in self.names or any(type(c) is float and 0 < c <= _EPSILON for c in self._constants)

    @cached_property
    def has_epsilon_in_a_log(self) -> bool:
        inside = (inner for node in self.nodes if called(node) == "log" for inner in ast.walk(node))
        values = (node.value for node in inside if isinstance(node, ast.Constant))
        return any(type(value) is float and 0 < value <= _EPSILON for value in values)

    @property
    def returns_a_value(self) -> bool:
        nodes = ast.walk(self.answer) if self.answer else []
        return any(isinstance(n, ast.Return) and n.value and called(n.value) != "print" for n in nodes)

    @property
    def returns_on_first_pass(self) -> bool:
        loops = (n for n in self.nodes if isinstance(n, ast.For) and isinstance(n.body[-1], ast.Return))
        return any(not any(isinstance(n, ast.Continue) for n in ast.walk(loop)) for loop in loops)

    def unread_parameters(self) -> list[int]:
        """Their positions."""
        if not self.answer or self.names & {"locals", "vars", "eval"}:
            return []
        read = {
            n.id for n in ast.walk(self.answer) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)
        }
        read |= {getattr(n.target, "id", "") for n in self.nodes if isinstance(n, ast.AugAssign)}
        return [index for index, parameter in enumerate(self.answer.args.args) if parameter.arg not in read]

    def mutable_default(self) -> int | None:
        """Its line."""
        defaults = (d for node in self.nodes if isinstance(node, ast.arguments) for d in node.defaults)
        return next((d.lineno for d in defaults if isinstance(d, ast.List | ast.Dict | ast.Call)), None)

    def span(self, node: ast.AST) -> tuple[int, int]:
        assert isinstance(node, ast.expr | ast.stmt) and node.end_lineno and node.end_col_offset is not None
        starts = self._line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def source(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))].decode()

    def place(self, line: int) -> Place | None:
        for excerpt in self._kept:
            length = excerpt["text"].rstrip("\n").count("\n") + 1
            if line <= length:
                place = Place(file=excerpt["file"], cell=excerpt["cell"], line=excerpt["line"] + line - 1)
                if "landmark" in excerpt:
                    place["landmark"] = excerpt["landmark"]
                return place
            line -= length
        return None

    @cached_property
    def _constants(self) -> list[object]:
        return [node.value for node in self.nodes if isinstance(node, ast.Constant)]

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate(map(len, self.text.splitlines(keepends=True)), initial=0))


def called(node: ast.AST) -> str:
    """The last name of what a call calls: "sum" for sum(x), np.sum(x) and x.sum()."""
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "id", None) or getattr(function, "attr", "")
