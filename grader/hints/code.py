"""Parses the student's code for one problem. The code is never run here."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from textwrap import dedent

from grader.core.result import Excerpt, Place

MAX_CHARACTERS = 12_000
CHANGE_A_LIST = ("append", "extend", "insert", "remove", "sort", "reverse")  # and return None
_EPSILON = 1e-3  # a positive constant up to this size may be meant as an epsilon
_SMALL_NUMBER = re.compile(r"\.00|[eE]-")  # part of any way to write such a constant
_FUNCTION_OR_NUMBER = re.compile(r"def |@|\w+ *= *[-\d.e]+ *(#.*)?$")


class Code:
    """The answer, followed by the functions and numbers that it uses, as one text.

    The text is empty if the code is too long, and the tree is empty if it cannot be parsed.
    """

    def __init__(self, excerpts: Sequence[Excerpt] = (), name: str = "") -> None:
        self._excerpts, self.name = excerpts, name.rpartition(".")[2]

    @cached_property
    def _kept(self) -> list[Excerpt]:
        kept = [excerpt for excerpt in self._excerpts if _FUNCTION_OR_NUMBER.match(excerpt["text"].strip())]
        return kept if sum(len(excerpt["text"]) for excerpt in kept) <= MAX_CHARACTERS else []

    @cached_property
    def text(self) -> bytes:
        """The code as bytes, because the parser counts columns in bytes."""
        texts = (dedent(excerpt["text"]).rstrip("\n") + "\n" for excerpt in self._kept)
        return "".join(texts).encode(errors="replace")

    @cached_property
    def tree(self) -> ast.Module:
        """The parsed text, or an empty module if it is not Python."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.text.decode())
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return ast.Module([], [])

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node of the tree, with those of the answer first."""
        return [node for statement in self.tree.body for node in ast.walk(statement)]

    @cached_property
    def answer(self) -> ast.FunctionDef | None:
        """The answer's definition, or None if the code does not start with a function of the problem's name."""
        match self.tree.body:
            case [ast.FunctionDef() as first, *_] if first.name == self.name:
                return first
        return None

    @cached_property
    def parameters(self) -> list[str]:
        """The student's names for the answer's parameters."""
        if self.answer is None:
            return []
        return [parameter.arg for parameter in (*self.answer.args.posonlyargs, *self.answer.args.args)]

    @cached_property
    def names(self) -> set[str]:
        """The names of all variables and attributes. float("inf") counts as the name inf."""
        names = {last_name(node) for node in self.nodes}
        if any(isinstance(node, ast.Constant) and node.value in ("inf", "-inf") for node in self.nodes):
            names.add("inf")
        return names

    @cached_property
    def small_constants(self) -> list[ast.AST]:
        """The literal numbers that are small enough to be meant as an epsilon."""
        # Most code has none, and need not be parsed for this.
        if not any(_SMALL_NUMBER.search(excerpt["text"]) for excerpt in self._excerpts):
            return []
        return [node for node in self.nodes if _is_small_constant(node)]

    @cached_property
    def has_epsilon(self) -> bool:
        """Whether it has a small constant outside any condition. One inside may be a tolerance that is asked for."""
        offsets = (self.span(node)[0] for node in self.small_constants)
        return "finfo" in self.names or not all(map(self.is_in_condition, offsets))

    @property
    def returns_a_value(self) -> bool:
        if self.answer is None:
            return False
        returned = [node.value for node in ast.walk(self.answer) if isinstance(node, ast.Return)]
        return any(value and not _gives_none(value) for value in returned)

    @property
    def is_placeholder(self) -> bool:
        """Whether the answer has parameters but its body names no variable, as with a bare `return 0`."""
        if self.answer is None or not self.parameters:
            return False
        nodes = (node for statement in self.answer.body for node in ast.walk(statement))
        return not any(isinstance(node, ast.Name) for node in nodes)

    @property
    def can_fall_off_its_end(self) -> bool:
        """Whether some path through the answer plainly ends without a `return` or a `raise`."""
        return self.answer is not None and _can_fall_through(self.answer.body)

    def return_on_first_pass(self) -> int | None:
        """Return the line of a `return` that ends a `for` loop on its first pass, if there is one."""
        for loop in self.nodes:
            if not (isinstance(loop, ast.For) and isinstance(loop.body[-1], ast.Return)):
                continue
            # A loop that holds only a `return` is a way to take the first item.
            if len(loop.body) > 1 and not any(isinstance(node, ast.Continue) for node in ast.walk(loop)):
                return loop.body[-1].lineno
        return None

    def unread_parameters(self) -> list[int]:
        """Return the positions of the parameters that the answer never reads."""
        if self.answer is None or self.names & {"locals", "vars", "eval"}:
            return []
        read = names_read(self.answer)
        read |= {last_name(node.target) for node in self.nodes if isinstance(node, ast.AugAssign)}
        return [position for position, name in enumerate(self.parameters) if name not in read]

    def mutable_default(self) -> int | None:
        """Return the line of a default argument that is a list, a dict or a call, if there is one."""
        signatures = (node for node in self.nodes if isinstance(node, ast.arguments))
        for default in (default for signature in signatures for default in signature.defaults):
            if isinstance(default, ast.List | ast.Dict | ast.Call):
                return default.lineno
        return None

    def is_in_condition(self, offset: int) -> bool:
        """Return whether this byte of the text is in a comparison, or in the test of an `if` or a `while`."""
        return any(start <= offset < stop for start, stop in map(self.span, self._conditions()))

    def _conditions(self) -> Iterator[ast.AST]:
        """Yield each comparison, each test of an `if`, `while` or comprehension, and each call such as `isclose`."""
        for node in self.nodes:
            if isinstance(node, ast.If | ast.IfExp | ast.While):
                yield node.test
            elif isinstance(node, ast.comprehension):
                yield from node.ifs
            elif isinstance(node, ast.Compare) or called(node) in ("isclose", "allclose", "isinf", "isnan"):
                yield node

    def span(self, node: ast.AST) -> tuple[int, int]:
        """Return the offsets in `text` at which an expression or a statement starts and stops."""
        assert isinstance(node, ast.expr | ast.stmt) and node.end_lineno and node.end_col_offset is not None
        starts = self._line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def source(self, node: ast.AST) -> str:
        """Return the text of an expression or a statement, as the student wrote it."""
        start, stop = self.span(node)
        return self.text[start:stop].decode()

    def place(self, line: int) -> Place | None:
        """Return where a line of `text` is in the student's own file."""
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
    def _line_starts(self) -> list[int]:
        return list(accumulate(map(len, self.text.splitlines(keepends=True)), initial=0))


def last_name(node: ast.AST) -> str:
    """Return "pi" for both pi and np.pi, and "" for a node that is neither a name nor an attribute."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def called(node: ast.AST) -> str:
    """Return "sum" for sum(x), np.sum(x) and x.sum(), and "" for a node that is not a call."""
    return last_name(node.func) if isinstance(node, ast.Call) else ""


def names_read(root: ast.AST) -> set[str]:
    """Return the variables that are read anywhere below the node."""
    return {
        node.id for node in ast.walk(root) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }


def _gives_none(value: ast.expr) -> bool:
    """Return whether the expression calls print, or a method that changes a list in place."""
    match value:
        case ast.Call(ast.Attribute(ast.Name("np" | "numpy" | "torch"))):
            return False
    return called(value) in ("print", *CHANGE_A_LIST)


def _can_fall_through(body: list[ast.stmt]) -> bool:
    """Return whether these statements can run to their end. Where that is hard to tell, return False."""
    match body[-1:]:
        case [ast.If(_, then, otherwise)]:
            return _can_fall_through(then) or _can_fall_through(otherwise)
        case [
            ast.While(ast.Constant()) | ast.Return() | ast.Raise() | ast.Assert() | ast.Try() | ast.Match()
        ]:
            return False
        case [ast.For(orelse=rest) | ast.While(orelse=rest) | ast.With(body=rest)]:
            return _can_fall_through(rest)
    return True


def _is_small_constant(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is float and 0 < node.value <= _EPSILON
