"""Reads an nbgrader assignment: a folder of source notebooks, and the files beside them."""

import ast
import contextlib
import re
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path
from typing import Any

from grader.author.importers.description import (
    Description,
    ImportedNotebook,
    ImportedProblem,
    ImportedQuestion,
    Raw,
    fenced,
    identifier,
    points_of,
    read_notebook,
)
from grader.author.notebooks.notebook import files_in
from grader.author.notebooks.scope import statements_in
from grader.author.notebooks.tests import Test
from grader.core.errors import UsageError

CONFIG = "nbgrader_config.py"
_DEFAULTS: dict[str, Any] = {
    "begin_solution_delimeter": "BEGIN SOLUTION",  # as nbgrader spells these keys
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
    "code_stub": "# YOUR CODE HERE\nraise NotImplementedError()",
    "text_stub": "YOUR ANSWER HERE",
    "ignore": ["*.pyc", "feedback"],
}
_HEADING = re.compile(r"^#{1,6} +(.+)", re.MULTILINE)
AUTOTEST = re.compile(r"^[ \t]*#.*?(?P<hashed>HASHED.*?)?AUTOTEST(?P<snippets>.*)$", re.MULTILINE)


def is_for_nbgrader(cells: list[Raw]) -> bool:
    return any(_flags(cell).get(flag) for cell in cells for flag in ("grade", "solution", "task"))


def read(paths: list[Path], whole_folder: bool) -> Description:
    """Of the files beside a notebook that is named alone, only those that it mentions are taken."""
    folder = paths[0].resolve().parent
    described = Description("nbgrader", folder, title=folder.name)
    config = _DEFAULTS | _config(folder, described)
    if isinstance(config["code_stub"], dict):
        config["code_stub"] = config["code_stub"].get("python", _DEFAULTS["code_stub"])
    header, footer = (
        read_notebook(config[part])[1] if config.get(part) else [] for part in ("header", "footer")
    )
    notebooks = {path: read_notebook(path) for path in paths}
    _require_solutions(
        paths[0] if len(paths) == 1 else folder, [c for _, cells in notebooks.values() for c in cells], config
    )
    for path, (metadata, cells) in notebooks.items():
        reader = _Reader(described, ImportedNotebook(path.name, metadata), config)
        for cell in header + cells + footer:
            reader.add(cell)
        described.notebooks.append(reader.notebook)
    text = "\n".join(cell["source"] for _, cells in notebooks.values() for cell in cells)
    for name, content in files_in(folder, lambda name: whole_folder or _is_named(name, text)).items():
        is_ignored = any(fnmatch(part, pattern) for part in name.split("/") for pattern in config["ignore"])
        if not (
            is_ignored or name in ("autotests.yml", CONFIG) or ("/" not in name and name.endswith(".ipynb"))
        ):
            described.supplied[name] = content
    described.seconds = config["timeout"] if type(config.get("timeout")) in (int, float) else 0
    return described


def _is_named(path: str, text: str) -> bool:
    top = path.partition("/")[0].removesuffix(".py")
    return bool(re.search(rf"(import|from) +{re.escape(top)}\b", text)) or path in text or f"{top}/" in text


def _config(folder: Path, described: Description) -> dict[str, Any]:
    """The plain settings of the course. Its file is read, and not run."""
    root = next((parent for parent in list(folder.parents)[:3] if (parent / CONFIG).is_file()), None)
    if root is None:
        beside = {part: folder.parent / f"{part}.ipynb" for part in ("header", "footer")}
        found = {part: path for part, path in beside.items() if path.is_file()}
        described.changed += [
            f"There is no {CONFIG}, so {path.name} is taken as the {part}." for part, path in found.items()
        ]
        return found
    try:
        statements = ast.parse((root / CONFIG).read_bytes()).body
    except (SyntaxError, ValueError):
        raise UsageError(f"{root / CONFIG} is not Python. Mend it, or move it away.") from None
    config: dict[str, Any] = {}
    for statement in statements:
        match statement:
            case ast.Assign([ast.Attribute(ast.Attribute(attr=section), key)], value):
                if "Late" in section or key.endswith("preprocessors"):
                    described.left_out.append(
                        f"{CONFIG}, line {statement.lineno}: {section}.{key} is not carried over."
                    )
                elif (
                    key in _DEFAULTS
                    or key in ("header", "footer")
                    or (key == "timeout" and "Execute" in section)
                ):
                    try:
                        config[key] = ast.literal_eval(value)
                    except ValueError:
                        described.left_out.append(
                            f"{CONFIG}, line {statement.lineno}: {key} is not a plain value."
                        )
    for part in [part for part in ("header", "footer") if config.get(part)]:
        config[part] = root / config[part]
        if not config[part].is_file():
            raise UsageError(f"{root / CONFIG} names the {part} {config[part]}, which is missing.")
    return config


def _require_solutions(source: Path, cells: list[Raw], config: dict[str, Any]) -> None:
    solutions = [cell for cell in cells if _flags(cell).get("solution")]
    stubs = (config["code_stub"].split("\n")[-1], config["text_stub"])
    is_blank = solutions and all(any(stub in cell["source"] for stub in stubs) for cell in solutions)
    was_released = solutions and all("checksum" in _flags(cell) for cell in solutions)
    if (is_blank or was_released) and not any(
        config["begin_solution_delimeter"] in c["source"] for c in cells
    ):
        raise UsageError(
            f"{source} is a student's copy, with no solutions in it. Name the folder under source/."
        )


def _flags(cell: Raw) -> dict[str, Any]:
    flags = cell["metadata"].get("nbgrader")
    return flags if isinstance(flags, dict) else {}


class _Reader:
    def __init__(self, described: Description, notebook: ImportedNotebook, config: dict[str, Any]) -> None:
        self.described, self.notebook, self.config = described, notebook, config
        self.heading = ""
        self.text_above: list[str] = []

    def add(self, cell: Raw) -> None:
        flags, is_code = _flags(cell), cell["cell_type"] == "code"
        given = self._for_students(cell)
        solved = "\n".join(line for line, _ in self._marked(cell, "solution"))
        if not is_code and not flags.get("solution"):
            if headings := _HEADING.findall(given):
                self.heading, self.text_above = headings[-1].strip(), []
            self.text_above.append(given)
        if flags.get("task") or (flags.get("grade") and (flags.get("solution") or not is_code)):
            self._written(cell, given, solved)
        elif flags.get("grade"):
            self._tests(cell, given)
        else:
            role = "answer" if flags.get("solution") else "locked" if flags.get("locked") else ""
            self.notebook.add(cell, given, solved, role)

    def _for_students(self, cell: Raw) -> str:
        stub = self.config["code_stub" if cell["cell_type"] == "code" else "text_stub"]
        if _flags(cell).get("solution") and self.config["begin_solution_delimeter"] not in cell["source"]:
            return stub
        text = cell["source"]
        for region in ("solution", "test", "mark_scheme"):
            marked = self._marked({**cell, "source": text}, region, stub if region == "solution" else "")
            text = "\n".join(line for line, is_inside in marked if not is_inside)
        return text

    def _marked(self, cell: Raw, region: str, stub: str = "") -> list[tuple[str, bool]]:
        """Each line but the markers, and whether it is inside the region. A stub goes where a region starts."""
        begin, end = (self.config[f"{side}_{region}_delimeter"] for side in ("begin", "end"))
        lines, is_inside = [], False
        for line in cell["source"].split("\n"):
            if begin in line and is_inside:
                raise UsageError(f"{cell['where']} has one {begin} inside another.")
            if begin in line or end in line:
                is_inside, indent = begin in line, line[: len(line) - len(line.lstrip())]
                lines += [(indent + part, False) for part in stub.split("\n") if stub and is_inside]
            else:
                lines.append((line, is_inside))
        if is_inside:
            raise UsageError(f"{cell['where']} has {begin} and no {end}.")
        return lines

    def _name_and_points(self, cell: Raw, spell: Any = str) -> tuple[str, float]:
        flags = _flags(cell)
        if not flags.get("grade_id"):
            raise UsageError(f"{cell['where']} is graded, and has no id. Give it one in nbgrader's toolbar.")
        name = self.described.free_name(spell(flags["grade_id"]), identifier(Path(self.notebook.name).stem))
        if name != flags["grade_id"]:
            self.described.changed.append(f"{cell['where']}: {flags['grade_id']} is named {name} here.")
        return name, points_of(flags.get("points") or 0, cell["where"])

    def _written(self, cell: Raw, given: str, solved: str) -> None:
        (name, points), is_task = self._name_and_points(cell, identifier), _flags(cell).get("task")
        if not points:
            self.described.left_out.append(
                f"{cell['where']}: {name} is marked by hand and worth 0, so it is not marked."
            )
            self.notebook.add(cell, given, solved, "locked" if is_task else "answer")
            return
        is_stub = (
            given.strip() in (self.config["code_stub"], self.config["text_stub"]) or given in self.text_above
        )
        question = "\n\n".join([*self.text_above, *([] if is_stub else [fenced(cell, given)])])
        scheme = "\n".join(line for line, is_inside in self._marked(cell, "mark_scheme") if is_inside)
        model = scheme if is_task else fenced(cell, solved)
        self.described.written.append(
            ImportedQuestion(name, self.heading or name, points, question, model, cell["where"])
        )
        self.notebook.add(cell, given, given if is_task else solved, "task" if is_task else "answer", name)
        self.text_above = self.text_above[:1] if not is_task else []

    def _tests(self, cell: Raw, given: str) -> None:
        name, points = self._name_and_points(cell)
        lines = [(line, inside or _is_hashed(line)) for line, inside in self._marked(cell, "test")]
        parts = [
            ("\n".join(line for line, _ in run), hidden)
            for hidden, run in groupby(lines, lambda pair: pair[1])
        ]
        if not all(_stands_alone(text) for text, _ in parts):
            parts = [("\n".join(line for line, _ in lines), any(hidden for _, hidden in lines))]
        try:
            parts = [part for part in parts if _does_something(part[0])] or [("pass", False)]
        except SyntaxError as error:
            raise UsageError(f"{cell['where']}: the test {name} is not Python ({error}).") from None
        said = re.match(r'\s*"""(.+?)"""', given, re.DOTALL)
        title = " ".join(said[1].split()).rstrip(".") if said else ""
        tests = [
            Test(
                f"{'hidden' if hidden else 'public'}_{number}",
                text.strip("\n"),
                not hidden,
                where=cell["where"],
            )
            for number, (text, hidden) in enumerate(parts, 1)
        ]
        tests[-1].points, tests[-1].partial = points, _may_give_credit(tests[-1].code)
        self.described.problems.append(
            ImportedProblem(name, title or self.heading or name, tests, True, True)
        )
        self.notebook.add(cell, given, given, "tests", name)
        if "stderr" in cell["source"]:
            self.described.left_out.append(
                f"{cell['where']}: printing to stderr does not fail a test here. Assert instead."
            )


def _is_hashed(line: str) -> bool:
    found = AUTOTEST.match(line)
    return bool(found and found["hashed"])


def _stands_alone(text: str) -> bool:
    first = next((line for line in text.split("\n") if line.strip()[:1] not in ("", "#")), "")
    with contextlib.suppress(SyntaxError):
        statements_in(text)
        return not first[:1].isspace()
    return False


def _does_something(text: str) -> bool:
    is_text = (type(s) is ast.Expr and type(getattr(s.value, "value", 0)) is str for s in statements_in(text))
    return not all(is_text) or bool(AUTOTEST.search(text))


def _may_give_credit(code: str) -> bool:
    """nbgrader takes a number that a test cell ends with as the points earned."""
    last = [None, *statements_in(code)][-1]
    if not isinstance(last, ast.Expr) or code.rstrip().endswith(";") or AUTOTEST.search(code):
        return False
    callee = ast.unparse(last.value.func) if isinstance(last.value, ast.Call) else ""
    is_text = isinstance(last.value, ast.Constant) and isinstance(last.value.value, str)
    return not is_text and not re.search(r"assert|^print$|^display$|raises$|(ok|eq)_$", callee)
