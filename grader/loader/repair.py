"""Parses a cell statement by statement, so that one broken statement does not take the others with it.

Notebook syntax is removed only on lines where Python reports an error, and no line ever moves. That keeps
the student's line numbers, and leaves a `%` that is an operator alone.
"""

import ast
import re
import textwrap
from dataclasses import dataclass, field

from grader.loader.cells import CONFLICT_MARK

# Notebook syntax.
_LINE_MAGIC = re.compile(
    r"""\s*(?:
        [%!?]                                # %matplotlib inline, !ls, ?np.sum
        | [\w\s,.]+=\s*[%!]                  # files = !ls
        | [\w.*]+\?\??\s*$                   # np.sum?
        | (?:pip|conda|cd|ls)\s+[\w./~-]     # IPython allows these without the %
    )""",
    re.VERBOSE,
)
# The line magics that run or bind something, each with the Python that does the same.
_MAGIC_AS_PYTHON = {
    re.compile(r"(\s*(?:[\w\s,.]+=\s*)?)%time\s+(?=\S)"): r"\1",
    re.compile(r"%pylab\b.*"): "from pylab import *",
    re.compile(r"""%run\s+(?:-\w\s+)*["']?(?:\S*/)?(\w+)(?:\.py)?["']?\s*$"""): r"from \1 import *",
}
_CONSOLE_PROMPT = re.compile(r"^(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_CELL_MAGIC = re.compile(r"\s*%%(?P<name>\w+)")
WRITEFILE = re.compile(
    r"""\s*%%(?:writefile|file) +(?P<append>(?:-a|--append) +)?["']?(?P<path>[^"'\n]*[^"'\s])"""
)
_MAGICS_THAT_BIND_NOTHING = {"timeit", "writefile", "file", "python", "python3"}
_MAGICS_THAT_HOLD_PYTHON = {"time", "capture", "prun", *_MAGICS_THAT_BIND_NOTHING}
_COLAB_NOTICE = "# Commented out IPython magic to ensure Python compatibility."
_EXPORTED_MAGIC = "get_ipython().run_cell_magic"

# Python's syntax, for lines that its own parser has refused.
_STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_DEFINITION = re.compile(r"\s*(?:async\s+)?(?:def|class)\s+(\w+)")
_MISSPELT_CLASS = re.compile(r"(?!if|for|while|with)\w+ +([A-Z]\w*) *(\(.*\))?:")  # Class Net:
_ASSIGNED_NAME = re.compile(r"(\w+)\s*(?::[^=]+)?=(?!=)")
_IMPORTED_NAME = re.compile(r"\s*(?:from|import|\w+ [\w.]+ as)\b[^#]*?(\w+)\W*(?:#|$)")
_COMMENT_BRACKET_OR_STRING = re.compile(
    r"""#.*|[(\[{]|[)\]}]|\"\"\"|'''|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?"""
)
_STARTS_LONG_STRING = re.compile(r'[rR]?"""')
_UNFINISHED_ERROR = re.compile("never closed|unterminated triple|unexpected EOF")
_MAX_BRACKET_DEPTH = 200  # Python's own limit

# What the student is told of each repair.
_RESTORED_CELL = "A cell that Colab had commented out was restored."
_SKIPPED_MAGIC = "Notebook commands, such as lines that start with % or !, were skipped."
_SKIPPED_TEXT = "Text that Python could not read as a string was skipped."
_EXPANDED_TABS = "Some lines mix tabs and spaces. The tabs were read as spaces."


@dataclass
class Broken:
    """A run of lines that is not Python. Lines count from 1."""

    first: int
    last: int
    line: int  # of the error
    message: str
    name: str | None  # what the lines were meant to define


@dataclass
class ParsedCell:
    """The top-level statements of a cell, and what had to be repaired to get them."""

    lines: list[str]
    pieces: list[ast.stmt | Broken] = field(default_factory=list)
    repairs: set[str] = field(default_factory=set)  # notes for the student
    binds_nothing: bool = False  # in a kernel the cell would leave no name behind, as under %%timeit
    dedented_lines: set[int] = field(default_factory=set)  # they were indented for no reason


def parse_cell(text: str) -> ParsedCell:
    """Parse a code cell or a script. Lines that are not Python become `Broken` pieces, and nothing is raised."""
    if text.lstrip().startswith(">>>"):  # it was pasted from a console, which IPython allows
        text = _CONSOLE_PROMPT.sub("", text)
    cell = ParsedCell(text.split("\n"))
    if _is_another_language(text):
        return cell
    if magic := _CELL_MAGIC.match(text):
        cell.binds_nothing = magic["name"] in _MAGICS_THAT_BIND_NOTHING
    if _COLAB_NOTICE in text:
        _uncomment_colab_cells(cell)
    try:
        cell.pieces += _parse("\n".join(cell.lines))
    except SyntaxError:
        if _indent_of(next((line for line in cell.lines if line.strip()), "")):  # IPython dedents such a cell
            cell.lines = textwrap.dedent("\n".join(cell.lines)).split("\n")
        _PiecewiseParser(cell).parse()
    if _EXPORTED_MAGIC in text:
        cell.pieces = [inner for piece in cell.pieces for inner in _unwrap_exported_magic(piece)]
    return cell


def _parse(text: str) -> list[ast.stmt]:
    """Return the statements in the text. Whatever the parser fails on, raise SyntaxError."""
    try:
        return ast.parse(text).body
    except (RecursionError, MemoryError, ValueError):
        raise SyntaxError("this statement is too complex to parse", ("", 1, 1, "")) from None


def _is_another_language(text: str) -> bool:
    """Return whether a cell magic makes the cell something other than Python, as `%%bash` does."""
    if written := WRITEFILE.match(text):
        return not written["path"].endswith(".py")
    magic = _CELL_MAGIC.match(text)
    return magic is not None and magic["name"] not in _MAGICS_THAT_HOLD_PYTHON


def _uncomment_colab_cells(cell: ParsedCell) -> None:
    """Restore the code that Colab's "Download .py" comments out: the whole of a cell that starts with `%%time`."""
    is_inside = False
    for index, line in enumerate(cell.lines):
        if not line.startswith("#") or line == _COLAB_NOTICE:
            is_inside = False
        elif _starts_commented_cell(cell.lines, index):
            is_inside = True
            cell.repairs.add(_RESTORED_CELL)
        elif is_inside:
            cell.lines[index] = line[2:]


def _starts_commented_cell(lines: list[str], index: int) -> bool:
    """Return whether a comment is a cell magic, such as `# %%time`, just below Colab's notice."""
    magic = _CELL_MAGIC.match(lines[index], 1)
    if magic is None or magic["name"] not in _MAGICS_THAT_HOLD_PYTHON:
        return False
    return _COLAB_NOTICE in lines[max(index - 3, 0) : index]


def _unwrap_exported_magic(piece: ast.stmt | Broken) -> list[ast.stmt | Broken]:
    """Return the statements of a `%%time` cell that Jupyter's export has turned into a call with a string.

    Any other piece comes back as it is.
    """
    match piece:
        case ast.Expr(
            ast.Call(ast.Attribute(attr="run_cell_magic"), [ast.Constant(magic), _, ast.Constant(body)])
        ) if magic in _MAGICS_THAT_HOLD_PYTHON:
            statements = [inner for inner in parse_cell(str(body)).pieces if isinstance(inner, ast.stmt)]
            for statement in statements:
                for node in ast.walk(statement):
                    ast.copy_location(node, piece)
            return list(statements)
    return [piece]


class _PiecewiseParser:
    """Fills in a cell that does not parse as a whole. Its `start` and `stop` are indexes of lines, as in a slice."""

    def __init__(self, cell: ParsedCell) -> None:
        self._cell = cell
        self._lines = cell.lines.copy()  # the cell keeps its own, to show the student
        self._is_after_error = False  # until a whole definition parses again

    def parse(self) -> None:
        """Add the cell's statements to its `pieces`, with a `Broken` for each run of lines that is not Python."""
        start = 0
        while start < len(self._lines):
            start = self._parse_statement(start)

    def _parse_statement(self, start: int) -> int:
        """Add the statement that begins at `start` to the cell, and return where to go on."""
        stop = _next_statement(self._lines, start)
        parsed = self._parse_lines(start, stop)
        if not isinstance(parsed, SyntaxError):
            self._add(parsed)
            return stop
        # A bracket or a string may run on over lines that look like new statements.
        end = stop
        if _UNFINISHED_ERROR.search(parsed.msg):
            end = _end_of_open_statement(self._lines, start, self._is_after_error)
            longer = self._parse_lines(start, end)
            if not isinstance(longer, SyntaxError):
                self._add(longer)
                return end
        if _is_exported_markdown(self._lines[start:end]):
            self._cell.repairs.add(_SKIPPED_TEXT)
            return end
        return self._recover(start, stop, parsed)

    def _add(self, statements: list[ast.stmt]) -> None:
        """Add parsed statements to the cell. A whole definition among them ends the effect of an earlier error."""
        self._cell.pieces += statements
        if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements):
            self._is_after_error = False

    def _recover(self, start: int, stop: int, error: SyntaxError) -> int:
        """Remove a stray indent that caused the error, or else record the lines as broken. Return where to go on."""
        at = min(start + (error.lineno or 1), stop) - 1
        above = self._statements_above_stray_indent(start, at)
        if above is not None:
            self._cell.pieces += above
            start = at
            if not _DEFINITION.match(self._lines[at]):
                indent = _indent_of(self._lines[at])
                self._lines[at:stop] = [line.removeprefix(indent) for line in self._lines[at:stop]]
                self._cell.dedented_lines.add(at + 1)
                return at
        self._is_after_error = True
        self._cell.pieces.append(_broken_lines(self._lines, start, stop, at, error))
        return stop

    def _statements_above_stray_indent(self, start: int, at: int) -> list[ast.stmt] | None:
        """Return the statements above line `at` if that line is indented but is no part of them, or else None."""
        line = self._lines[at]
        if not line[:1].isspace() or not line.strip():
            return None
        above = self._parse_lines(start, at)
        if isinstance(above, SyntaxError):
            return None
        if not above or not hasattr(above[-1], "body"):
            return above
        # Below a block, the line is more likely a badly indented part of that block, with two exceptions.
        is_import_after_one_space = line.split()[0] in ("import", "from") and not line.startswith("  ")
        if is_import_after_one_space or _DEFINITION.match(line):
            return above
        return None

    def _parse_lines(self, start: int, stop: int) -> list[ast.stmt] | SyntaxError:
        """Return the statements in these lines, after removing magics and evening out tabs, or else the error."""
        original = self._lines[start:stop]
        lines = original.copy()
        tab_widths = [4, 8]
        repairs = set()
        while True:
            try:
                statements = _parse("\n".join(lines) + "\n")
                break
            except SyntaxError as error:
                index = min(error.lineno or 1, len(lines)) - 1
                if _LINE_MAGIC.match(lines[index]):
                    _remove_magic(lines, index)
                    repairs.add(_SKIPPED_MAGIC)
                elif isinstance(error, IndentationError) and tab_widths and "\t" in "".join(original):
                    width = tab_widths.pop(0)
                    lines = [line.expandtabs(width) for line in original]
                    repairs.add(_EXPANDED_TABS)
                else:
                    return error
        self._cell.repairs |= repairs
        return [ast.increment_lineno(node, start) for node in statements]


def _next_statement(lines: list[str], start: int) -> int:
    """Return the index of the next line that looks like the start of a top-level statement."""
    follows_decorator = lines[start].startswith("@")
    for index in range(start + 1, len(lines)):
        if _STARTS_STATEMENT.match(lines[index]):
            if not follows_decorator:
                return index
            follows_decorator = lines[index].startswith("@")
    return len(lines)


@dataclass
class _Nesting:
    """Tracks what is still open at the end of each line of a statement."""

    brackets: int = 0
    triple_quote: str = ""
    is_continued: bool = False  # by a backslash or a decorator

    @property
    def is_closed(self) -> bool:
        return self.brackets <= 0 and not self.triple_quote and not self.is_continued

    def read_line(self, line: str) -> None:
        """Update the open brackets, the open string and the continuation with one more line of source."""
        self.is_continued = line.endswith("\\") or line.startswith("@")
        at = 0
        while True:
            if self.triple_quote:
                end = line.find(self.triple_quote, at)
                if end < 0:
                    return
                at = end + 3
                self.triple_quote = ""
            token = _COMMENT_BRACKET_OR_STRING.search(line, at)
            if token is None:
                return
            at = token.end()
            if token[0] in ('"""', "'''"):
                self.triple_quote = token[0]
            elif token[0] in "([{":
                self.brackets += 1
            elif token[0] in ")]}":
                self.brackets -= 1


def _end_of_open_statement(lines: list[str], start: int, is_after_error: bool) -> int:
    """Return the index of the line after a statement whose brackets or string run over several lines."""
    nesting = _Nesting()
    for index in range(start, len(lines)):
        line = lines[index]
        if index > start and _STARTS_STATEMENT.match(line):
            if nesting.is_closed or nesting.brackets > _MAX_BRACKET_DEPTH:
                return index
            # An open bracket never swallows a definition. A string may, unless it comes just after an error,
            # where its quote may really be the closing one of the broken statement.
            if _DEFINITION.match(line) and (is_after_error or not nesting.triple_quote):
                return index
        nesting.read_line(line)
    return len(lines)


def _remove_magic(lines: list[str], index: int) -> None:
    """Replace the line magic at `index` by Python that does the same, or by `pass`."""
    line = lines[index]
    for magic, python in _MAGIC_AS_PYTHON.items():
        if magic.match(line):
            lines[index] = magic.sub(python, line, count=1)
            return
    lines[index] = _indent_of(line) + "pass"
    while line.endswith("\\") and index + 1 < len(lines):  # the command goes on below
        index += 1
        line = lines[index]
        lines[index] = ""


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _is_exported_markdown(lines: list[str]) -> bool:
    """Return whether the lines are one long string. Colab exports Markdown so, even where LaTeX breaks the string."""
    return bool(_STARTS_LONG_STRING.match(lines[0])) and "\n".join(lines).rstrip().endswith('"""')


def _broken_lines(lines: list[str], start: int, stop: int, at: int, error: SyntaxError) -> Broken:
    """Describe `lines[start:stop]`, in which Python found the error at index `at`."""
    first = next((line for line in lines[start:stop] if line.strip() and line.lstrip()[0] not in "@#"), "")
    patterns = _DEFINITION, _MISSPELT_CLASS, _ASSIGNED_NAME, _IMPORTED_NAME
    name = next((match[1] for pattern in patterns if (match := pattern.match(first))), None)
    for index in (at, stop):
        if index < len(lines) and CONFLICT_MARK.match(lines[index]):
            message = "SyntaxError: a git merge conflict is not resolved"
            return Broken(start + 1, max(stop, index + 1), index + 1, message, name)
    # A line number inside Python's message would count from `start`, and mislead.
    message = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
    return Broken(start + 1, stop, at + 1, f"{type(error).__name__}: {message}", name)
