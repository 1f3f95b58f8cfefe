"""Writes a description as solutions/NAME/, for a person to read and to add to."""

import json
import keyword
import secrets
import textwrap
from pathlib import Path

import yaml

from grader.core.result import Files
from grader.core.settings import SETTINGS_FORMAT
from grader.notebooks.authoring.notebook import HANDOUT, PRIVATE, REFERENCE, SUPPLIED
from grader.notebooks.authoring.tests import Test
from grader.notebooks.importers.description import (
    Description,
    ImportedProblem,
    ImportedQuestion,
    Json,
    SourceCell,
    identifier,
)

NO_MODEL = "The source gave no model answer."
MEMORY_MB = 2048  # the peers set no limit


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as a block."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def write(described: Description, packages: list[str], seconds: float, folder: Path) -> None:
    """Write the assignment's files into the folder. `seconds` is its time limit."""
    points = sum(round(sum(test.points for test in problem.tests), 6) for problem in described.problems)
    points += sum(question.points for question in described.written)
    settings = {
        "format": SETTINGS_FORMAT,
        "title": described.title,
        "seed": secrets.token_hex(16),
        "points": _short(round(points, 6)),
        "packages": packages,
        "limits": {"cpu_seconds": _short(seconds), "memory_mb": MEMORY_MB},
    }
    for name, content in (_contents(described) | {"assignment.yaml": _as_yaml(settings)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _contents(described: Description) -> Files:
    """Return all of the assignment's files but its settings, by their paths in its folder."""
    folders = {
        SUPPLIED: described.supplied,
        PRIVATE: described.private,
        REFERENCE: described.beside_reference,
    }
    files = {f"{folder}/{name}": content for folder, own in folders.items() for name, content in own.items()}
    files["checks.py"] = _checks(described).encode()
    if described.written:
        files["written.yaml"] = _as_yaml({"questions": list(map(_question, described.written))})
    for notebook in described.notebooks:
        files[f"{HANDOUT}/{notebook.name}"] = _as_notebook(notebook.handout, notebook.metadata)
        files[f"{REFERENCE}/{notebook.name}"] = _as_notebook(notebook.reference, notebook.metadata)
    return files


def _question(question: ImportedQuestion) -> Json:
    """Return a written question's entry in written.yaml."""
    return {
        "name": question.name,
        "title": question.title,
        "points": _short(question.points),
        "question": question.question.strip() or question.title,
        "model_answer": question.model_answer.strip() or NO_MODEL,
        "rubric": [{"text": "A full answer", "points": _short(question.points)}],
    }


def _as_yaml(data: Json) -> bytes:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110).encode()


def _as_notebook(cells: list[SourceCell], metadata: Json) -> bytes:
    whole = {"cells": list(map(_as_saved, cells)), "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return f"{json.dumps(whole, indent=1, sort_keys=True)}\n".encode()


def _as_saved(cell: SourceCell) -> Json:
    """Return a cell as a notebook's JSON holds it, with no outputs."""
    source = cell.text.splitlines(keepends=True)
    saved: Json = {"cell_type": cell.kind, "id": cell.label, "metadata": cell.metadata, "source": source}
    if cell.is_code:
        saved |= {"execution_count": None, "outputs": []}
    # A picture that only the solution shows must not reach the hand-out.
    shown = {name: data for name, data in cell.attachments.items() if name in cell.text.replace("%20", " ")}
    if shown:
        saved["attachments"] = shown
    return saved


def _checks(described: Description) -> str:
    """Return the text of checks.py."""
    parts = [
        f'"""The tests, as {described.peer} had them. A problem\'s tests run at its cell of the notebook in {HANDOUT}/."""',
        "from grader import Tests",
    ]
    if described.before_each_cell:
        parts.append(f"BEFORE_EACH_CELL = {described.before_each_cell!r}")
    return "\n\n".join([*parts, *map(_problem, described.problems)]) + "\n"


def _problem(problem: ImportedProblem) -> str:
    """Return the lines of checks.py that declare a problem and its tests."""
    variable = identifier(problem.name)
    if keyword.iskeyword(variable) or variable == "Tests":
        variable += "_"
    arguments = [_quoted(problem.name), _quoted(problem.title)]
    if problem.all_or_nothing:
        arguments.append("all_or_nothing=True")
    if problem.shares_names:
        arguments.append("shares_names=True")
    declaration = f"{variable} = Tests({', '.join(arguments)})"
    return "\n".join([declaration, *(f"{variable}.{_test(test)}" for test in problem.tests)])


def _test(test: Test) -> str:
    """Return the call of `public` or `hidden` that declares a test."""
    arguments = [_quoted(test.name), _block(test.code)]
    if test.points:
        arguments.append(f"points={_short(test.points)!r}")
    if test.failure:
        arguments.append(f"failure={_quoted(test.failure)}")
    if test.success:
        arguments.append(f"success={_quoted(test.success)}")
    if test.partial:
        arguments.append("partial=True")
    return f"{'public' if test.public else 'hidden'}({', '.join(arguments)})"


def _block(code: str) -> str:
    """Return code as a string literal: as it was written, wherever triple quotes allow that."""
    quotes = [mark for mark in ('"""', "'''") if mark not in code]
    is_printable = code.replace("\n", "").replace("\t", "").isprintable()
    if "\n" not in code or not quotes or not is_printable:
        return _quoted(code)
    raw = "r" if "\\" in code else ""
    return f"{raw}{quotes[0]}\n{textwrap.indent(code, '    ')}\n{quotes[0]}"


def _quoted(text: str) -> str:
    """Return a string literal, in double quotes where it needs no escapes."""
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return repr(text)


def _short(number: float) -> float:
    """Return a whole number as an int, so that it is written without a decimal point."""
    return int(number) if number == int(number) else number
