"""Turns a parsed cell into top-level statements, each compiled alone so that it can run and fail alone."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CodeType

from grader.core.result import Place
from grader.loader.names import Names, compile_statement, scan
from grader.loader.repair import Broken, ParsedCell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_BLOCKS = (ast.Try, ast.ExceptHandler, ast.If, ast.With)
_MAX_LANDMARK_CHARACTERS = 48


@dataclass
class Source:
    """The text that statements come from: a code cell, or a whole script."""

    index: int  # among all of the submission's sources
    file: str
    cell: int | None
    lines: list[str]
    heading: str = ""  # the last Markdown heading above the cell
    execution_count: int | None = None

    def place(self, line: int) -> Place:
        """Return where a line is, with words by which to find its cell, since Jupyter shows no cell numbers."""
        place = Place(file=self.file, cell=self.cell, line=line)
        if self.cell is not None:
            first = next((text.strip() for text in self.lines if text.strip()), "")
            landmark = f'starting "{_shorten(first)}"'
            if self.heading:
                landmark = f'under "{_shorten(self.heading)}", {landmark}'
            place["landmark"] = landmark
        return place

    @property
    def filename(self) -> str:
        """Return the file name that this source has in tracebacks."""
        return f"<source {self.index}>"


@dataclass(eq=False)
class Statement:
    """One top-level statement, or a run of lines that is not Python. Lines count from 1."""

    source: Source
    first: int
    last: int
    node: ast.stmt | None = None
    code: CodeType | None = None
    names: Names = field(default_factory=Names)
    error: tuple[int, str] | None = None  # the line and the message, if it is not Python
    imported_name: str | None = None  # the dotted name that it imports, if it is an import
    forbidden_use: tuple[int, str] | None = None  # the line and the name of its first; `forbidden` sets it
    # It counts only for a name that nothing else sets: it is under `if __name__ == "__main__"`, say.
    is_fallback: bool = False
    never_runs: bool = False  # running the file would not run it, as under %%timeit
    was_dedented: bool = False  # it was indented for no reason
    broken_tail: "Statement | None" = None  # broken code below a function, which may hold its `return`

    # Set by `given`:
    is_given: bool = False  # it is the hand-out's given code, unchanged
    is_blank: bool = False  # it holds only stubs, untouched regions and given code
    restored_note: str = ""  # tells the student that this given code was put back
    students_version: "Statement | None" = None  # of this given code, if they changed it
    is_superseded: bool = False  # it is the student's version of given code

    # Set by `classes`, on a class whose methods are problems:
    members: dict[str, "Statement"] = field(default_factory=dict)  # by name
    shell: "Statement | None" = None  # the class without its methods
    parts: dict[int, "Statement"] = field(default_factory=dict)  # broken or given members, by `id` of node

    @property
    def is_stub(self) -> bool:
        return self.is_blank or is_stub(self.node)

    @property
    def key(self) -> str:
        """Return a name for the statement that is the same in every process."""
        return f"{self.source.index}:{self.first}"

    @property
    def start(self) -> list[int]:
        """Return the index of its source and its first line, by which statements sort in reading order."""
        return [self.source.index, self.first]

    @property
    def place(self) -> Place:
        """Return where its error is, or else where it starts."""
        if self.error:
            return self.source.place(self.error[0])
        return self.source.place(self.first)

    @property
    def text(self) -> str:
        return "\n".join(self.source.lines[self.first - 1 : self.last]).rstrip()

    @property
    def is_comparison(self) -> bool:
        """Return whether it uses a forbidden name outside a definition, as a check against a library does."""
        return bool(self.forbidden_use) and not isinstance(self.node, DEFINITIONS)


def statements_of(source: Source, parsed: ParsedCell) -> list[Statement]:
    """Return the statements of a parsed cell, in order."""
    statements: list[Statement] = []
    for piece in parsed.pieces:
        if isinstance(piece, Broken):
            names = Names(binds={piece.name} if piece.name else set())
            error = piece.line, piece.message
            statements.append(Statement(source, piece.first, piece.last, names=names, error=error))
        elif source.cell is not None and piece is parsed.pieces[-1] and is_bare_constant(piece):
            statements.append(statement_of(source, piece))  # Jupyter keeps it as `_`
        else:
            statements += _split(source, piece, is_fallback=parsed.binds_nothing)
    for statement in statements:
        statement.never_runs = parsed.binds_nothing
        statement.was_dedented = statement.first in parsed.dedented_lines
    _link_broken_tails(statements)
    return statements


def statement_of(source: Source, node: ast.stmt, is_fallback: bool = False) -> Statement:
    """Compile one node into a statement. An error that only compiling finds is kept in the statement."""
    first = first_line(node)
    statement = Statement(source, first, node.end_lineno or first, node, is_fallback=is_fallback)
    try:
        statement.code = compile_statement(node, source.filename)
        statement.names = scan(statement.code)
    except SyntaxError as error:  # such as a `return` outside a function
        statement.error = error.lineno or first, f"SyntaxError: {error.msg}"
    except (RecursionError, ValueError):
        statement.error = first, "SyntaxError: this statement is too complex"
    if statement.error and isinstance(node, DEFINITIONS):
        statement.names.binds.add(node.name)
    return statement


def first_line(node: ast.stmt | ast.expr) -> int:
    """Return the line on which a node starts, counting its decorators."""
    if isinstance(node, DEFINITIONS) and node.decorator_list:
        return node.decorator_list[0].lineno
    return node.lineno


def is_stub(node: ast.AST | None) -> bool:
    """Return whether a definition holds no work: only `pass`, `...`, docstrings or `raise NotImplementedError`."""
    match node:
        case ast.FunctionDef(body=body) | ast.ClassDef(body=body):
            return all(map(is_stub, body))
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
        case ast.Assign(value=ast.Constant(value)) | ast.AnnAssign(value=ast.Constant(value)):
            return value is ...
    return isinstance(node, ast.Pass) or is_bare_constant(node)


def is_bare_constant(node: object) -> bool:
    """Return whether a node is a statement that is only a constant, such as a docstring."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _link_broken_tails(statements: list[Statement]) -> None:
    """Give each function the broken code below it that holds a `return`, which has probably lost its indent."""
    function = first_broken = None
    for statement in statements:
        if isinstance(statement.node, DEFINITIONS) or (statement.error and "def " in statement.text):
            function, first_broken = statement, None
        elif statement.error and function:
            first_broken = first_broken or statement
            if any(line.split()[:1] == ["return"] for line in statement.text.split("\n")):
                function.broken_tail = first_broken


def _split(source: Source, node: ast.stmt, is_fallback: bool) -> Iterator[Statement]:
    """Yield the statements that one top-level node makes. Each imported name gets a statement of its own."""
    match node:
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            for alias in aliases:
                yield _import_of_one(source, node, alias, is_fallback)
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), body):
            for inner in body:
                yield from _split(source, inner, is_fallback=True)
        case _ if not is_bare_constant(node):
            # An import in a `try` must not depend on the one above it, which may work only in Colab.
            for inner in _imports_in_blocks(node):
                yield from _split(source, inner, is_fallback)
            yield statement_of(source, node, is_fallback)


def _import_of_one(source: Source, node: ast.stmt, alias: ast.alias, is_fallback: bool) -> Statement:
    """Return a statement that imports only one of the names of an import."""
    single: ast.stmt = ast.Import([alias])
    dotted = alias.name
    if isinstance(node, ast.ImportFrom):
        single = ast.ImportFrom(node.module, [alias], node.level)
        dotted = f"{node.module}.{alias.name}"
    statement = statement_of(source, ast.copy_location(single, node), is_fallback)
    statement.imported_name = dotted
    return statement


def _imports_in_blocks(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield the imports that are inside `try`, `if` and `with` blocks, in order."""
    todo = [node]  # a long elif chain is nested too deeply to recurse over
    while todo:
        node = todo.pop()
        if isinstance(node, IMPORTS):
            yield node
        elif isinstance(node, _BLOCKS):
            todo += reversed(list(ast.iter_child_nodes(node)))


def _shorten(text: str) -> str:
    """Return the text, cut to the length of a landmark and ended with "..." if it is longer."""
    if len(text) <= _MAX_LANDMARK_CHARACTERS:
        return text
    return f"{text[:_MAX_LANDMARK_CHARACTERS].rstrip()}..."
