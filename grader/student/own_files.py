"""The student's own modules and data files that their work names, which are checked and handed in with it."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from grader.core.result import Files
from grader.loader.cells import Unreadable, read_cells

MAX_FILES = 400
_NEVER = re.compile(r"(^|/)(\.|__pycache__/|site-packages/)|\.(ipynb|receipt|partial)$|-submission\.zip$")
_WRITES = re.compile(
    r"save|savez.*|savetxt|savefig|imsave|to_(csv|json|pickle)|tofile|write_(text|bytes)|dump"
)
_NEITHER = {
    "exists",
    "isfile",
    "is_file",
    "isdir",
    "is_dir",
    "mkdir",
    "makedirs",
    "remove",
    "unlink",
    "print",
}
_LOGS = {"FileHandler", "basicConfig"}
_MAKES_PATH = {"Path", "join", "joinpath", "str", "resolve", "format"}
_COMMAND = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)
_RUN = re.compile(r"^%run +(?:-\w +)*(\S+)", re.MULTILINE)


def named_files(work: Files, folder: Path, is_supplied: Callable[[str], bool]) -> dict[str, Path]:
    """By their paths from `folder`. What a module names in turn is followed."""
    found: dict[str, Path] = {}
    waiting = [("", content) for content in work.values()]
    while waiting and len(found) < MAX_FILES:
        package, content = waiting.pop()
        cells = _code(content)
        for path in (*_modules("\n".join(cells), folder, package), *_data(cells, folder)):
            name = path.relative_to(folder).as_posix()
            if name not in found and name not in work and not _NEVER.search(name) and not is_supplied(name):
                found[name] = path
                if path.suffix == ".py":
                    waiting.append((name.rpartition("/")[0], path.read_bytes()))
    return dict(sorted(found.items()))


def _code(content: bytes) -> list[str]:
    try:
        return [cell.text for cell in read_cells(content) if cell.kind == "code"]
    except Unreadable:
        return []


def _modules(code: str, folder: Path, package: str) -> Iterator[Path]:
    """By text, since the code may not parse."""
    names = re.findall(r"""(?:import_module|__import__)\(\s*["']([\w.]+)""", code)
    for home, listed in re.findall(
        r"(?:\bfrom[ \t]+([\w.]+)[ \t]+)?\bimport[ \t]+(\([^()]*\)|[^\n#;]*)", code
    ):
        names += [home, *(f"{home}.{name}" for name in re.findall(r"(?:^|[,(])\s*([\w.]+)", listed))]
    for name in names:
        parts = [part for part in name.split(".") if part]
        for start in {folder, folder / package}:
            for depth in range(1, len(parts) + 1):
                stem = start.joinpath(*parts[:depth])
                yield from filter(_is_file, (stem.with_suffix(".py"), stem / "__init__.py"))


def _data(cells: list[str], folder: Path) -> Iterator[Path]:
    trees = [tree for cell in cells for tree in _parsed(cell)]
    uses = _Uses(trees)
    texts = {text for cell in cells for text in _RUN.findall(cell)}
    for node in uses.parents:
        if (text := _as_pattern(node)) and not isinstance(uses.parents[node], ast.JoinedStr):
            texts |= {text} if uses.may_read(node) else set()
    for text in sorted(texts):
        yield from _matches(text.replace("\\", "/").removeprefix("./"), folder)


def _parsed(cell: str) -> Iterator[ast.AST]:
    """A cell with a syntax error is tried a paragraph at a time."""
    cell = _COMMAND.sub(r"\1pass", cell)
    try:
        yield ast.parse(cell)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        if len(parts := re.split(r"\n(?=[^\s)\]}])", cell)) > 1:
            for part in parts:
                yield from _parsed(part)


def _as_pattern(node: ast.AST) -> str | None:
    if isinstance(node, ast.JoinedStr):
        return "".join(_as_pattern(part) or "*" for part in node.values)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return re.sub(r"\{[^{}]*\}|%\d*[sd]", "*", node.value)
    return None


def _matches(text: str, folder: Path) -> Iterator[Path]:
    """The file of that name, those in the folder of that name, or the data that fit a pattern."""
    if (
        len(text) > 200
        or text.startswith("/")
        or re.search(r"\.\.|[\0\n:]", text)
        or not re.search(r"\w", text)
    ):
        return
    if _is_file(folder / text):
        yield folder / text
        return
    try:
        tops = list(islice(folder.glob(re.sub(r"\*+", "*", text)), MAX_FILES))
    except (OSError, ValueError):
        return
    if "*" in text:  # f"{n}s" is seldom a path
        tops = [top for top in tops if _is_file(top) and re.search(r"/|\.\w+$", text)]
    for top in tops:
        inside = [] if (top / "pyvenv.cfg").exists() else islice(top.rglob("*"), MAX_FILES)
        yield from (path for path in (top, *inside) if _is_file(path) and path.suffix != ".py")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # too long to be a name
        return False


class _Uses:
    """Follows a path from where it is written to where it is used."""

    def __init__(self, trees: list[ast.AST]) -> None:
        nodes = [node for tree in trees for node in ast.walk(tree)]
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._loads: dict[str, list[ast.AST]] = defaultdict(list)
        self._is_read: dict[str, bool] = {}
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._loads[node.id].append(node)

    def may_read(self, node: ast.AST) -> bool:
        """False only if every use is known to write."""
        while True:
            parent = self.parents[node]
            match parent:
                case ast.Expr():
                    return False
                case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                    return self._variable_may_be_read(name)
                case ast.Call() if _called(parent) not in _MAKES_PATH:
                    return not _writes(parent)
                case ast.Call() | ast.Attribute() | ast.BinOp() | ast.keyword():
                    node = parent
                case ast.JoinedStr() | ast.FormattedValue():
                    node = parent
                case _:
                    return True

    def _variable_may_be_read(self, name: str) -> bool:
        if name not in self._is_read:
            self._is_read[name] = len(self._is_read) > 200  # ends a circle, and a chain that is too deep
            # One that is never used here may be for another module.
            self._is_read[name] |= not self._loads[name]
            self._is_read[name] = self._is_read[name] or any(map(self.may_read, self._loads[name]))
        return self._is_read[name]


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None) or ""


def _writes(call: ast.Call) -> bool:
    name = _called(call)
    if name == "open":
        modes = [_as_pattern(given) or "" for given in (*call.args, *(k.value for k in call.keywords))]
        return any(re.fullmatch(r"[bt]?(?:[wx][bt+]*|a[bt]?)", mode) for mode in modes)
    return name in _NEITHER or name in _LOGS or bool(_WRITES.fullmatch(name))
