"""Finds what a notebook needs besides itself: packages, data files, modules and pictures."""

import ast
import base64
import importlib.util
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from grader.author.notebook.cells import Cell
from grader.author.notebook.code import NotebookCode
from grader.author.notebook.statements import Statement, called_name, strings_in
from grader.core import hashing
from grader.core.result import Files
from grader.loader.cells import join_lines

# Every student has the first two, and the others come with the notebook's own program.
_NOT_PACKAGES = {"numpy", "grader", "IPython", "ipywidgets", "google", "reference", *sys.stdlib_module_names}
_READS = re.compile(r"read|load|open|genfromtxt|fromfile|Path")
_WRITES = re.compile(r"to_|tofile|save|dump|write|Trained")  # The file of a `Trained` problem is its answer.
_PICTURE = re.compile(r"""(!\[[^\]]*\]\(<?|<img\s[^>]*?src=["'])((?<=[<"'])[^>"']+|[^)"\n]*[^)"\s])""")


def packages(code: NotebookCode, folder: Path) -> list[str]:
    """Return pip's name for each package that the notebook imports. One that is absent matters only if it is run."""
    modules = set()
    for statement in code.statements:
        for module in _modules([statement]) - _NOT_PACKAGES:
            is_optional = isinstance(statement.node, ast.Try)
            is_run = (statement.in_reference or statement.is_check) and not is_optional
            if not (folder / f"{module}.py").exists() and (is_run or importlib.util.find_spec(module)):
                modules.add(module)
    if not modules:
        return []
    from importlib.metadata import packages_distributions

    distributions = packages_distributions()
    return sorted({distributions.get(module, [module])[0] for module in modules})


def _modules(statements: Iterable[Statement]) -> set[str]:
    return {module.partition(".")[0] for statement in statements for module in statement.names.imports} - {""}


def given_modules(code: NotebookCode, folder: Path) -> set[str]:
    """Return the modules beside the notebook that given code or a demonstration uses. Others may hold solutions."""
    public = [s for s in code.code if s.is_given or code.is_demonstration(s.cell)]
    reads = {name for statement in public for name in statement.names.reads}
    public += [statement for statement in code.code if statement.is_import and statement.names.binds & reads]
    public = [s for s in public if s.is_given or not s.is_import or s.names.binds & reads]
    return {f"{module}.py" for module in _modules(public) if (folder / f"{module}.py").is_file()}


def files_read(code: NotebookCode) -> set[str]:
    """Return the paths that the answers, the given code and the demonstrations read, and that nothing writes."""
    paths = _path_variables(code)
    read: set[str] = set()
    written: set[str] = set()
    for statement in code.statements:
        is_public = statement.is_given or statement.in_answer or code.is_demonstration(statement.cell)
        for call in statement.calls:
            if _writes(call):
                written.update(_own_path(call, paths))
            elif is_public and _READS.search(called_name(call)):
                read.update(_texts_in(call, paths))
    return {str(PurePosixPath(path)) for path in read - written}


def files_named(code: NotebookCode, statements: Iterable[Statement]) -> list[str]:
    """Return every text in these statements that may be a path."""
    paths = _path_variables(code)
    return [text for statement in statements for text in _texts_in(statement.node, paths)]


def _path_variables(code: NotebookCode) -> dict[str, str]:
    """Return the variables that may hold a path, each with that path."""
    paths: dict[str, str] = {}
    for statement in code.statements:
        match statement.node:
            case ast.Assign([ast.Name(name)], value) if path := _path_of(value, paths):
                paths[name] = path
    return paths


def _path_of(node: ast.AST, paths: dict[str, str]) -> str | None:
    """Return the path that an expression such as `DATA / "a.csv"` makes, if all of its parts are known."""
    parts: Sequence[ast.AST]
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return paths.get(name)
        case ast.FormattedValue(value):
            return _path_of(value, paths)
        case ast.JoinedStr(parts):
            separator = ""
        case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
            parts, separator = [left, right], "/" if isinstance(operator, ast.Div) else ""
        case ast.Call(args=parts) if called_name(node) in ("Path", "join"):
            separator = "/"
        case _:
            return None
    texts = [_path_of(part, paths) for part in parts]
    return None if None in texts else separator.join(map(str, texts))


def _own_path(call: ast.Call, paths: dict[str, str]) -> list[str]:
    """Return what may be the path that a call writes to, as in `save(path, x)` and `Path(path).write_text(x)`."""
    nodes = [*call.args[:1], *(keyword.value for keyword in call.keywords)]
    if isinstance(call.func, ast.Attribute) and call.func.attr.startswith("write_"):
        nodes.append(call.func.value)
    return [text for node in nodes for text in _texts_in(node, paths)]


def _texts_in(node: ast.AST, paths: dict[str, str]) -> list[str]:
    """Return the strings in some code, those of the variables that it names, and the paths that it makes of both."""
    return [text for inner in ast.walk(node) if (text := _path_of(inner, paths))]


def _writes(call: ast.Call) -> bool:
    if called_name(call) == "open":
        return any(re.fullmatch(r"[wax][bt+]*", text) for text in strings_in(call))
    return bool(_WRITES.match(called_name(call)))


def existing(folder: Path, paths: Iterable[str]) -> Files:
    """Return the content of those of the paths that are files below the folder."""
    files = {}
    for path in map(PurePosixPath, paths):
        is_plain = len(str(path)) < 200 and str(path).isprintable() and not path.is_absolute()
        if is_plain and ".." not in path.parts and (folder / path).is_file():
            files[str(path)] = (folder / path).read_bytes()
    return files


def with_pictures(text: str, cell: Cell, folder: Path, pictures: Files) -> str:
    """Add the pictures that a text shows to `pictures`, and return the text with links to the pasted ones."""

    def link(found: re.Match[str]) -> str:
        target = unquote(found[2])
        if not target.startswith("attachment:"):
            pictures.update(existing(folder, [target]))
            return found[0]
        try:
            kind, data = next(iter(cell.attachments[target.removeprefix("attachment:")].items()))
            content = join_lines(data).encode()
            if not content.lstrip().startswith(b"<"):  # An SVG picture may be saved as it is.
                content = base64.b64decode(content)
        except (KeyError, AttributeError, StopIteration, ValueError):
            raise cell.fault(f"its picture {target} is missing or damaged. Paste it again") from None
        suffix = re.sub(r"^.*/|\W.*$", "", kind)
        path = f"pictures/{hashing.sha256(content, 12)}.{suffix}"
        pictures[path] = content
        return found[1] + path

    return _PICTURE.sub(link, text)
