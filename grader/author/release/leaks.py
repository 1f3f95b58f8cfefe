"""Scans what students are about to get for what only staff may see.

It finds copies, whatever their spacing. It cannot find a solution that was reworded.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from grader.author.course import Assignment, form_of
from grader.author.regions import Region, SolutionRegions
from grader.author.stubs import source_of
from grader.core.result import Files
from grader.core.text import as_plain_text, as_text, read_text
from grader.engine.plan import Plan
from grader.errors import AuthorError
from grader.loader.statements import DEFINITIONS, IMPORTS, is_bare_constant
from grader.student.handout import PUBLIC_CASES

# How much must match to count as a copy. Shorter code, such as `mu = X.mean(axis=0)`, turns up by chance.
MIN_CODE_CHARACTERS = 45
MIN_WHOLE_ANSWER_CHARACTERS = 20
MIN_PASSAGE_WORDS = 14
_PUBLIC_KEYWORDS = ("name", "hint", "hidden_only", "points", "judge", "time_factor")
_SECRET_DECORATOR = re.compile(r"points=|\.case\b|\.mistake\b")


class _Secret(NamedTuple):
    description: str
    text: str  # without any white space


def require_no_leak(assignment: Assignment, files: Files) -> None:
    """Raise AuthorError if a file holds the seed, a model answer, or code that only staff may see."""
    plan = Plan.from_json(files[PUBLIC_CASES].decode())
    if plan.reference or not all(case.public for problem in plan.problems for case in problem.cases):
        raise AuthorError(f"The hand-out's {PUBLIC_CASES} would give away hidden cases or the reference.")
    texts = {name: _without_spaces(_text_of(name, content)) for name, content in files.items()}
    _require_absent(assignment, _secret_texts(assignment), texts)
    # The grader's own code and the data were not written for this assignment, so a match there is chance.
    authored = {name: text for name, text in texts.items() if not name.startswith(("grader/", "datasets/"))}
    # An answer may share lines with the given code.
    given = _without_spaces(plan.given + "".join(file["given"] for file in plan.project.values()))
    programs = [problem.file for problem in plan.problems if problem.traits.is_program]
    given += _without_spaces("".join(plan.project[path]["blank"].decode() for path in programs))
    secrets = [*_secret_code(assignment, plan), *_secret_programs(assignment, programs)]
    _require_absent(assignment, (secret for secret in secrets if secret.text not in given), authored)


def _require_absent(assignment: Assignment, secrets: Iterable[_Secret], texts: dict[str, str]) -> None:
    for secret in secrets:
        for name, text in texts.items():
            if secret.text in text:
                cells = [
                    place
                    for place, shown in assignment.shown_cells()
                    if secret.text in _without_spaces(shown)
                ]
                raise AuthorError(
                    f"The hand-out's {name} would give away {secret.description}. "
                    f"Take that out of {' and '.join(cells) or 'it'}."
                )


def _secret_texts(assignment: Assignment) -> Iterator[_Secret]:
    """Yield the seed, and each passage of a model answer that its question does not have."""
    yield _Secret("the seed", _without_spaces(assignment.settings.seed))
    # In an imported notebook a model answer is often code, much like the examples above it.
    if not form_of(assignment).has_reference:
        return
    for question in assignment.questions:
        words = question.model_answer.split()
        for start in range(max(len(words) - MIN_PASSAGE_WORDS, 0) + 1):
            passage = "".join(words[start : start + MIN_PASSAGE_WORDS])
            if len(passage) >= MIN_WHOLE_ANSWER_CHARACTERS and passage not in _without_spaces(
                question.question
            ):
                yield _Secret(f"the model answer to {question.name}", passage)


def _secret_code(assignment: Assignment, plan: Plan) -> Iterator[_Secret]:
    """Yield the code of the solutions, the hidden cases and the mistakes."""
    folder = assignment.folder
    references = {folder / "reference.py", *(assignment.reference_root / path for path in plan.project)}
    solutions = {*filter(Path.exists, references), *folder.glob("alternatives/**/*.py")}
    paths = {*solutions, *folder.glob("*.py"), *assignment.check_modules().values()}
    for path in sorted(paths):
        lines = read_text(path).split("\n")
        tree, is_reference = ast.parse(path.read_bytes(), path), path in references
        regions = SolutionRegions(lines if is_reference else [], str(path))
        for region in regions.regions:
            for piece in _pieces_of_region(region, regions, tree):
                yield _Secret(f"the solution at line {region.first} of {path}", piece)
        for node in ast.walk(tree):
            if (
                isinstance(node, ast.FunctionDef)
                and _is_secret(node, path in solutions)
                and not regions.inside(node)
            ):
                name = node.name
                pieces = _pieces_of_function(node, lines, is_reference)
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("case", "mistake"):
                name = _declared_name(node)
                pieces = _pieces_of_short_form(node, lines)
            else:
                continue
            for piece in pieces:
                yield _Secret(f"the code of {name} in {path}", piece)


def _secret_programs(assignment: Assignment, paths: list[str]) -> Iterator[_Secret]:
    """Yield the code of each program that stands outside its functions."""
    for path in paths:
        lines = as_plain_text(assignment.reference[path]).split("\n")
        tree = ast.parse(assignment.reference[path])
        own = [
            node
            for node in tree.body
            if not (isinstance(node, DEFINITIONS + IMPORTS) or is_bare_constant(node))
        ]
        body = [_without_spaces(line) for node in own for line in lines[node.lineno - 1 : node.end_lineno]]
        for piece in ["".join(body), *_runs_of_lines(body)]:
            if len(piece) >= MIN_WHOLE_ANSWER_CHARACTERS:
                yield _Secret(f"the code of reference/{path}", piece)


def _is_secret(function: ast.FunctionDef, is_solution: bool) -> bool:
    """Return whether a function is a solution, a hidden case or a mistake. A public property is none of them."""
    if is_solution:
        return True
    return any(_SECRET_DECORATOR.search(ast.unparse(decorator)) for decorator in function.decorator_list)


def _pieces_of_function(function: ast.FunctionDef, lines: list[str], is_reference: bool) -> list[str]:
    """Return the pieces of a function's body that would give it away, unless its docstring shows them."""
    docstring = ast.get_docstring(function)
    statements = function.body
    if docstring is not None:
        statements = statements[1:]
    body = [_without_spaces(line) for node in statements for line in lines[node.lineno - 1 : node.end_lineno]]
    # A line of an alternative or a case is often plain numpy, so only the whole of one counts.
    pieces, shortest = ["".join(body)], MIN_CODE_CHARACTERS
    if is_reference:
        pieces += _runs_of_lines(body)
        shortest = MIN_WHOLE_ANSWER_CHARACTERS
    shown = _without_spaces(docstring or "")
    return [piece for piece in pieces if len(piece) >= shortest and piece not in shown]


def _pieces_of_region(region: Region, regions: SolutionRegions, tree: ast.Module) -> list[str]:
    """Return the pieces of a region's code that would give it away."""
    # Students get the signature of a graded function that lies in a region. Its body is scanned as any other's.
    members = [member for node in tree.body if isinstance(node, ast.ClassDef) for member in node.body]
    definitions = [
        node for node in [*tree.body, *members] if isinstance(node, ast.FunctionDef | ast.ClassDef)
    ]
    if any(region.holds(node.lineno) for node in definitions):
        return []
    code = [_without_spaces(line) for line in regions.code(region)]
    pieces = ["".join(code), *_runs_of_lines(code)]
    return [piece for piece in pieces if len(piece) >= MIN_WHOLE_ANSWER_CHARACTERS]


def _runs_of_lines(lines: list[str]) -> Iterator[str]:
    """Yield, from each line on, the shortest run of lines that is long enough to count as a copy."""
    for start in range(len(lines)):
        run = ""
        for line in lines[start:]:
            run += line
            if len(run) >= MIN_CODE_CHARACTERS:
                yield run
                break


def _pieces_of_short_form(call: ast.Call, lines: list[str]) -> list[str]:
    """Return each lambda of a one-call case or mistake, and its arguments together. Titles and hints are public."""

    def code(node: ast.expr) -> str:
        """Return a node's source without whitespace. Of a lambda, return only the body."""
        if isinstance(node, ast.Lambda):
            node = node.body
        return _without_spaces(source_of(node, lines))

    keywords = [keyword for keyword in call.keywords if keyword.arg not in _PUBLIC_KEYWORDS]
    values = [*call.args[2:], *(keyword.value for keyword in keywords)]
    pieces = [code(value) for value in values if isinstance(value, ast.Lambda)]
    pieces.append(",".join(f"{keyword.arg}={code(keyword.value)}" for keyword in keywords))
    return [piece for piece in pieces if len(piece) >= MIN_CODE_CHARACTERS]


def _declared_name(call: ast.Call) -> str:
    """Return what to call a case or a mistake in a message."""
    if not call.args:
        return ast.unparse(call.func)
    if isinstance(call.args[0], ast.Constant):
        return str(call.args[0].value)
    return ast.unparse(call.args[0])


def _text_of(name: str, content: bytes) -> str:
    """Return a file's text. JSON is decoded, since its escapes would hide a copy."""
    text = as_text(content)
    if not name.endswith((".json", ".ipynb")):
        return text
    try:
        return "".join(_strings_in(json.loads(text)))
    except ValueError:
        return text


def _strings_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += reversed([*value, *value.values()])
        elif isinstance(value, list):
            waiting += reversed(value)
        else:
            yield str(value)


def _without_spaces(text: str) -> str:
    return "".join(text.split())
