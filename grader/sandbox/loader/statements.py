"""A cell's top-level statements, each compiled alone."""

import __future__

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

from grader.core.result import Place
from grader.sandbox.loader.names import Names, scan
from grader.sandbox.loader.repair import Broken, Parsed

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_BLOCKS = (ast.Try, ast.If, ast.With)
_LANDMARK_CHARACTERS = 48


@dataclass
class Source:
    """A code cell, or a whole script."""

    index: int  # among all of the submission's sources
    file: str
    cell: int | None
    lines: list[str]
    heading: str = ""  # the last one above the cell
    run: int | None = None  # the cell's execution count

    def place(self, line: int) -> Place:
        place = Place(file=self.file, cell=self.cell, line=line)
        if self.cell is not None:
            first = next((text.strip() for text in self.lines if text.strip()), "")
            under = f'under "{_short(self.heading)}", ' if self.heading else ""
            place["landmark"] = f'{under}starting "{_short(first)}"'
        return place

    @property
    def filename(self) -> str:
        return f"<source {self.index}>"


@dataclass(eq=False)
class Statement:
    source: Source
    first: int
    last: int
    node: ast.stmt | None = None
    code: CodeType | None = None
    names: Names = field(default_factory=Names)
    error: tuple[int, str] | None = None  # the line and the message, if it is not Python
    guarded: bool = False  # under `if __name__ == "__main__"` or %%timeit, so it is only a last resort
    aside: bool = False  # running the file would not run it
    dedented: bool = False
    tail: "Statement | None" = None  # broken code below a function, which holds what may be its `return`
    blank: bool = False  # a class that is all stubs and given code
    given: bool = False  # it is the hand-out's, unchanged
    remark: str = ""  # on given code that was put back
    theirs: "Statement | None" = None  # the student's version of this given code
    superseded: bool = False  # it is such a version
    # Of a class whose methods are problems:
    members: dict[str, "Statement"] = field(default_factory=dict)  # by name
    shell: "Statement | None" = None  # the class without its methods
    parts: dict[int, "Statement"] = field(
        default_factory=dict
    )  # broken or given members, by their nodes' ids

    @property
    def is_stub(self) -> bool:
        return self.blank or is_stub(self.node)

    @property
    def key(self) -> str:
        """Names the statement from one process to the next."""
        return f"{self.source.index}:{self.first}"

    @property
    def start(self) -> list[int]:
        return [self.source.index, self.first]

    @property
    def place(self) -> Place:
        return self.source.place(self.error[0] if self.error else self.first)

    @property
    def text(self) -> str:
        return "\n".join(self.source.lines[self.first - 1 : self.last]).rstrip()

    @property
    def origin(self) -> str | None:
        """The dotted name that an import statement brings in."""
        if isinstance(self.node, ast.Import):
            return self.node.names[0].name
        if isinstance(self.node, ast.ImportFrom):
            return f"{self.node.module}.{self.node.names[0].name}"
        return None


def statements_of(source: Source, parsed: Parsed) -> list[Statement]:
    statements: list[Statement] = []
    for piece in parsed.pieces:
        if isinstance(piece, Broken):
            names = Names(binds={piece.name} if piece.name else set())
            made = [
                Statement(source, piece.first, piece.last, names=names, error=(piece.line, piece.message))
            ]
        else:
            made = list(_split(source, piece, guarded=parsed.aside))
        statements += made
    dedented = set(parsed.dedented)
    function = first_broken = None
    for statement in statements:
        statement.aside, statement.dedented = parsed.aside, statement.first in dedented
        if isinstance(statement.node, DEFINITIONS) or (statement.error and "def " in statement.text):
            function, first_broken = statement, None
        elif statement.error and function:
            first_broken = first_broken or statement
            if any(line.split()[:1] == ["return"] for line in statement.text.split("\n")):
                function.tail = first_broken
    return statements


def is_stub(node: ast.AST | None) -> bool:
    """Whether a definition is as it was handed out, or as good as empty."""
    match node:
        case ast.FunctionDef(body=body) | ast.ClassDef(body=body):
            return all(map(is_stub, body))
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
        case ast.Assign(value=ast.Constant(value)) | ast.AnnAssign(value=ast.Constant(value)):
            return value is ...
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _split(source: Source, node: ast.stmt, guarded: bool) -> Iterator[Statement]:
    if isinstance(node, IMPORTS):
        for alias in node.names:
            single = type(node)(**{**dict(ast.iter_fields(node)), "names": [alias]})
            yield statement_of(source, ast.copy_location(single, node), guarded)
    elif isinstance(node, ast.If) and _is_main_guard(node.test):
        for inner in node.body:
            yield from _split(source, inner, guarded=True)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        # An import in a `try` must not depend on the one before it, which may be of Colab's.
        for inner in _imports_in_blocks(node):
            yield from _split(source, inner, guarded)
        yield statement_of(source, node, guarded)


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _imports_in_blocks(node: ast.AST) -> Iterator[ast.stmt]:
    todo = [node]  # a long elif chain is nested too deeply to recurse over
    while todo:
        node = todo.pop()
        if isinstance(node, IMPORTS):
            yield node
        elif isinstance(node, (*_BLOCKS, ast.ExceptHandler)):
            todo += reversed(list(ast.iter_child_nodes(node)))


def compiled(node: ast.stmt, source: Source) -> CodeType:
    # Annotations are not evaluated, so one that names a missing import is harmless.
    flags = __future__.annotations.compiler_flag
    return compile(ast.Module([node], []), source.filename, "exec", flags, dont_inherit=True)


def first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def statement_of(source: Source, node: ast.stmt, guarded: bool = False) -> Statement:
    first = first_line(node)
    statement = Statement(source, first, node.end_lineno or first, node, guarded=guarded)
    try:
        statement.code = compiled(node, source)
        statement.names = scan(statement.code)
    except (SyntaxError, RecursionError, ValueError) as error:
        message = f"SyntaxError: {getattr(error, 'msg', 'this statement is too complex')}"
        statement.error = getattr(error, "lineno", None) or first, message
        statement.names = Names(binds={node.name} if isinstance(node, DEFINITIONS) else set())
    return statement


def _short(text: str) -> str:
    return text if len(text) <= _LANDMARK_CHARACTERS else f"{text[:_LANDMARK_CHARACTERS].rstrip()}..."
