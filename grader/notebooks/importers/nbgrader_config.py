"""Reads the plain settings of an nbgrader course. Its configuration file is parsed, and never run."""

import ast
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from grader.errors import UsageError
from grader.notebooks.importers.description import Description

CONFIG = "nbgrader_config.py"
_MARKERS = {  # by the word for the region in nbgrader's keys
    "solution": "SOLUTION",
    "test": "HIDDEN TESTS",
    "mark_scheme": "MARK SCHEME",
}
_CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
_PLAIN_KEYS = ("code_stub", "text_stub", "ignore", "header", "footer")


class Region(NamedTuple):
    """The texts of the lines that open and close a part of a cell."""

    begin: str
    end: str


@dataclass
class CourseConfig:
    solution: Region
    hidden_tests: Region
    mark_scheme: Region
    code_stub: str
    text_stub: str
    ignore: list[str]
    timeout: float
    # The notebooks that are the "header" and the "footer".
    around: dict[str, Path] = field(default_factory=dict)


def read_config(folder: Path, described: Description) -> CourseConfig:
    """Return the settings of the course that holds the assignment's folder, or else nbgrader's defaults."""
    root = next((parent for parent in list(folder.parents)[:3] if (parent / CONFIG).is_file()), None)
    values = _plain_values(root / CONFIG, described) if root else {}
    stub, timeout = values.get("code_stub", _CODE_STUB), values.get("timeout")
    solution, hidden_tests, mark_scheme = (_region(key, values) for key in _MARKERS)
    return CourseConfig(
        solution,
        hidden_tests,
        mark_scheme,
        code_stub=stub.get("python", _CODE_STUB) if isinstance(stub, dict) else stub,
        text_stub=values.get("text_stub", "YOUR ANSWER HERE"),
        ignore=values.get("ignore", ["*.pyc", "feedback"]),
        timeout=timeout if isinstance(timeout, int | float) else 0,
        around=_named_notebooks(root, values) if root else _usual_notebooks(folder, described),
    )


def _region(key: str, values: dict[str, Any]) -> Region:
    begin = values.get(f"begin_{key}_delimeter", f"BEGIN {_MARKERS[key]}")  # as nbgrader spells it
    return Region(begin, values.get(f"end_{key}_delimeter", f"END {_MARKERS[key]}"))


def _named_notebooks(root: Path, values: dict[str, Any]) -> dict[str, Path]:
    found = {part: root / values[part] for part in ("header", "footer") if values.get(part)}
    for part, path in found.items():
        if not path.is_file():
            raise UsageError(f"{root / CONFIG} names the {part} {path}, which is missing.")
    return found


def _usual_notebooks(folder: Path, described: Description) -> dict[str, Path]:
    found = {}
    for part in ("header", "footer"):
        if (path := folder.parent / f"{part}.ipynb").is_file():
            found[part] = path
            described.changed.append(f"There is no {CONFIG}, so {path.name} is taken as the {part}.")
    return found


def _plain_values(path: Path, described: Description) -> dict[str, Any]:
    """Return the value of each line such as `c.Section.key = "text"` that bears on the assignment."""
    try:
        statements = ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError):
        raise UsageError(f"{path} is not Python. Fix it, or move it away.") from None
    values = {}
    for statement in statements:
        where = f"{CONFIG}, line {statement.lineno}"
        match statement:
            case ast.Assign([ast.Attribute(ast.Attribute(attr=section), key)], value):
                if "Late" in section or key.endswith("preprocessors"):
                    described.left_out.append(f"{where}: {section}.{key} is not carried over.")
                elif _is_used(section, key):
                    try:
                        values[key] = ast.literal_eval(value)
                    except ValueError:
                        described.left_out.append(f"{where}: {key} is not a plain value.")
    return values


def _is_used(section: str, key: str) -> bool:
    return key in _PLAIN_KEYS or key.endswith("_delimeter") or (key == "timeout" and "Execute" in section)
