"""Writes a description as solutions/NAME/, for a person to read and to grow."""

import json
import keyword
import secrets
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from grader.author.importers.description import (
    Description,
    ImportedNotebook,
    ImportedProblem,
    Raw,
    identifier,
)
from grader.author.notebooks.notebook import HANDOUT, PRIVATE, REFERENCE, SUPPLIED
from grader.author.notebooks.tests import Test
from grader.core.result import Files
from grader.core.settings import SETTINGS_FORMAT

NO_MODEL = "The source gave no model answer."
MEMORY_MB = 2048  # the peers set no limit


@dataclass
class Needs:
    """What is found out by running the reference."""

    seconds: float
    packages: list[str] = field(default_factory=list)


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def write(described: Description, choices: Needs, folder: Path) -> None:
    for name, content in solution_files(described, choices).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def solution_files(described: Description, choices: Needs) -> Files:
    points = sum(round(sum(t.points for t in p.tests), 6) for p in described.problems)
    settings = {
        "format": SETTINGS_FORMAT,
        "title": described.title,
        "seed": secrets.token_hex(16),
        "points": _short(round(points + sum(question.points for question in described.written), 6)),
        "packages": choices.packages,
        "limits": {"cpu_seconds": _short(choices.seconds), "memory_mb": MEMORY_MB},
    }
    texts = {"assignment.yaml": _as_yaml(settings), "checks.py": _checks(described)}
    if described.written:
        questions = [
            {
                "name": question.name,
                "title": question.title,
                "points": _short(question.points),
                "question": question.question.strip() or question.title,
                "model_answer": question.model_answer.strip() or NO_MODEL,
                "rubric": [{"text": "A full answer", "points": _short(question.points)}],
            }
            for question in described.written
        ]
        texts["written.yaml"] = _as_yaml({"questions": questions})
    for notebook in described.notebooks:
        texts[f"{HANDOUT}/{notebook.name}"] = _as_notebook(notebook, notebook.handout)
        texts[f"{REFERENCE}/{notebook.name}"] = _as_notebook(notebook, notebook.reference)
    folders = {
        SUPPLIED: described.supplied,
        PRIVATE: described.private,
        REFERENCE: described.beside_reference,
    }
    files = {f"{folder}/{name}": content for folder, own in folders.items() for name, content in own.items()}
    return files | {name: text.encode() for name, text in texts.items()}


def _as_yaml(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _as_notebook(notebook: ImportedNotebook, cells: list[Raw]) -> str:
    cells = [cell | {"source": cell["source"].splitlines(keepends=True)} for cell in cells]
    whole = {"cells": cells, "metadata": notebook.metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, sort_keys=True) + "\n"


def _checks(described: Description) -> str:
    parts = [
        f'"""The tests, as {described.peer} had them. Each problem\'s run at its cell of the notebook in {HANDOUT}/."""',
        "from grader import Tests",
    ]
    if described.before_each_cell:
        parts.append(f"BEFORE_EACH_CELL = {described.before_each_cell!r}")
    return "\n\n".join([*parts, *map(_problem, described.problems)]) + "\n"


def _problem(problem: ImportedProblem) -> str:
    variable = identifier(problem.name)
    variable += "_" * (keyword.iskeyword(variable) or variable == "Tests")
    options = [f"{name}=True" for name in ("all_or_nothing", "shares_names") if getattr(problem, name)]
    declared = f"{variable} = Tests({', '.join([_quoted(problem.name), _quoted(problem.title), *options])})"
    return "\n".join([declared, *(f"{variable}.{_test(test)}" for test in problem.tests)])


def _test(test: Test) -> str:
    options = [f"points={_short(test.points)!r}"] if test.points else []
    options += [
        f"{name}={_quoted(getattr(test, name))}" for name in ("failure", "success") if getattr(test, name)
    ]
    options += ["partial=True"] if test.partial else []
    return f"{'public' if test.public else 'hidden'}({', '.join([_quoted(test.name), _block(test.code), *options])})"


def _block(code: str) -> str:
    """As it was written, wherever quotes allow."""
    quotes = [mark for mark in ('"""', "'''") if mark not in code]
    if "\n" not in code or not quotes or not code.replace("\n", "").replace("\t", "").isprintable():
        return _quoted(code)
    raw = "r" if "\\" in code else ""
    return f"{raw}{quotes[0]}\n{textwrap.indent(code, '    ')}\n{quotes[0]}"


def _quoted(text: str) -> str:
    return f'"{text}"' if text.isprintable() and not {'"', "\\"} & set(text) else repr(text)


def _short(number: float) -> float:
    return int(number) if number == int(number) else number
