"""Otter's tests: the cells of a master notebook, and the files or metadata that `otter assign` makes of them."""

import ast
import re
import textwrap
from typing import Any

import yaml

from grader.author.importers.description import Description, ImportedProblem, Raw, new_cell, points_of
from grader.author.notebooks.conditions import checks_something
from grader.author.notebooks.scope import statements_in
from grader.author.notebooks.tests import Test
from grader.author.notebooks.translation import examples_in
from grader.core.errors import UsageError

_CONFIG = re.compile(
    r'\s*(?:. *= *)?"+ *# *BEGIN *TEST *CONFIG[^\n]*\n(.*?)^"+;? *# *END *TEST *CONFIG[^\n]*\n?',
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
OtterCase = tuple[str, dict[str, Any], str]
"""A test's code, its settings, and where it is."""


def config_in(text: str, where: str) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(
            f"{where}: its settings are not valid YAML: {getattr(error, 'problem', error)}."
        ) from None
    if not isinstance(config, dict):
        raise UsageError(f"{where}: its settings should be lines of `key: value`.")
    return config


def case_in(cell: Raw, as_functions: bool, left_out: list[str]) -> OtterCase:
    code, where = cell["source"], cell["where"]
    first, _, rest = code.partition("\n")
    config: dict[str, Any] = {}
    if first.lstrip().startswith("#") and re.search(r"\bhidden\b", first, re.IGNORECASE):
        code, config = rest, {"hidden": True}
    if found := _CONFIG.match(code):
        code, config = code[found.end() :], config | config_in(found[1], where)
    try:
        statements = statements_in(code)
    except SyntaxError as error:
        raise UsageError(f"{where}: the test is not Python ({error}).") from None
    if as_functions and statements and isinstance(statements[0], ast.FunctionDef):
        return _inlined(statements[0]), config, where
    output = "".join(_text_of(output) for output in cell.get("outputs") or []).rstrip("\n")
    last = statements[-1].value if statements and isinstance(statements[-1], ast.Expr) else None
    if not output and last and not checks_something(last) and not isinstance(last, ast.Constant):
        if checks_something(last, comparisons=True):
            output = "True"
        elif not cell.get("execution_count"):
            left_out.append(
                f"{where}: the test has no saved output, so it only checks that nothing is raised."
            )
    if not (output and statements):
        return code.strip("\n") or "pass", config, where
    prompted = (">>> " + ast.unparse(statement).replace("\n", "\n... ") for statement in statements)
    shown = (line if line.strip() else "<BLANKLINE>" for line in output.split("\n"))
    return "\n".join([*prompted, *shown]), config, where


def _text_of(output: dict[str, Any]) -> str:
    is_warning = output.get("name") == "stderr"
    return (
        ""
        if is_warning
        else "".join(output.get("text") or (output.get("data") or {}).get("text/plain") or "")
    )


def _inlined(function: ast.FunctionDef) -> str:
    """Its parameters are the student's names, and `env` is all of them."""
    parameters = [parameter.arg for parameter in function.args.args]
    opening = ["env = globals()"] if "env" in parameters else []
    own = [s for s in function.body if not isinstance(s, ast.FunctionDef | ast.ClassDef)]
    returns = any(isinstance(node, ast.Return) for statement in own for node in ast.walk(statement))
    if returns or any(isinstance(node, ast.Nonlocal) for node in ast.walk(function)):
        function.decorator_list = []
        return "\n".join([*opening, ast.unparse(function), f"{function.name}({', '.join(parameters)})"])
    return "\n".join([*opening, *map(ast.unparse, function.body)])


def problem_of(config: dict[str, Any], title: str, cases: list[OtterCase], where: str) -> ImportedProblem:
    tests = [
        Test(
            f"test_{number}",
            code,
            public=not settings.get("hidden"),
            points=points,
            failure=str(settings.get("failure_message") or ""),
            success=str(settings.get("success_message") or ""),
            where=place,
        )
        for number, ((code, settings, place), points) in enumerate(
            zip(cases, _points(config, cases, where)), 1
        )
    ]
    return ImportedProblem(str(config["name"]), title, tests, bool(config.get("all_or_nothing")))


def _points(config: dict[str, Any], cases: list[OtterCase], where: str) -> list[float]:
    """The tests that state none share what the question has left, or 1 if nothing states any."""
    total: Any = config.get("points")
    stated = [settings.get("points") for _, settings, _ in cases]
    if isinstance(total, dict):
        total = points_of(total.get("each", 1), where) * len(cases)
    if isinstance(total, list):
        if len(total) != len(cases):
            raise UsageError(f"{where} lists points for {len(total)} tests, and has {len(cases)}.")
        total, stated = None, total
    points = [None if value is None else points_of(value, case[2]) for value, case in zip(stated, cases)]
    spoken_for = sum(filter(None, points))
    left = (0 if spoken_for else 1) if total is None else points_of(total, where) - spoken_for
    if left < -1e-9:
        raise UsageError(f"{where} is worth {total}, and its tests state {spoken_for:g}.")
    return [max(left, 0) / points.count(None) if value is None else value for value in points]


def stored_problem(stored: Any, where: str) -> ImportedProblem:
    """From a test file's text, or from its entry in a notebook's metadata."""
    try:
        body = ast.parse(stored).body if isinstance(stored, str) else []
        assigned = [s for s in body if isinstance(s, ast.Assign) and isinstance(s.targets[0], ast.Name)]
        wanted = [
            s for s in assigned if ast.unparse(s.targets[0]) in ("test", "name", "points", "all_or_nothing")
        ]
        names = {ast.unparse(s.targets[0]): ast.literal_eval(s.value) for s in wanted}
        config = names.get("test", names) if body else stored
        cases: list[OtterCase] = [
            (textwrap.dedent(case["code"]).strip("\n"), {"hidden": True, **case}, where)
            for suite in config.get("suites", [])
            for case in suite["cases"]
        ]
        shared = [
            s for s in body if s not in wanted and not _is_case(s) and "otter" not in ast.unparse(s)[:20]
        ]
        opening = "".join(f"{ast.unparse(s)}\n" for s in shared if "OK_FORMAT" not in ast.unparse(s)[:9])
        for function in filter(_is_case, body):
            settings = {k.arg: ast.literal_eval(k.value) for k in function.decorator_list[0].keywords}  # type: ignore[attr-defined]
            cases.append((opening + _inlined(function), settings, where))  # type: ignore[arg-type]
        for code, _, _ in cases:
            examples_in(code)
        return problem_of(config, str(config["name"]), cases, where)
    except (SyntaxError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{where} is not a test as Otter writes one: {error!r}.") from None


def _is_case(statement: ast.stmt) -> bool:
    marks = getattr(statement, "decorator_list", [])
    return bool(marks) and "test_case(" in ast.unparse(marks[0])


def check_cell(problem: ImportedProblem) -> str:
    """The public tests, for students to run with no grader. The function keeps their names out of the notebook."""
    lines = []
    for test in (test for test in problem.tests if test.public):
        for statement, example in examples_in(test.code):
            lines.append(_as_plain_python(ast.unparse(statement), example.want.strip() if example else ""))
    if not lines:
        return f"# The tests of {problem.name} are hidden. They run here."
    function = "check_" + re.sub(r"\W", "_", problem.name)
    body = textwrap.indent(
        "\n".join([*lines, f"print({f'{problem.name}: the public tests pass.'!r})"]), "    "
    )
    return f"def {function}():\n{body}\n\n{function}()"


def _as_plain_python(source: str, wanted: str) -> str:
    if truth := re.fullmatch(r"(?:np\.)?(True|False)_?", wanted):
        return f"assert {source}" if truth[1] == "True" else f"assert not ({source})"
    if not wanted:
        return source
    try:
        ast.parse(source, mode="eval")
        if not source.startswith("print("):
            return f"assert ({source}) == {ast.literal_eval(wanted)!r}"
    except (ValueError, SyntaxError):
        pass
    shown = f"{source}\nprint({f'Expected: {wanted}'!r})"
    if wanted.startswith("Traceback"):
        otherwise = "except Exception:\n    pass\nelse:\n    raise AssertionError('nothing was raised')"
        return f"try:\n{textwrap.indent(source, '    ')}\n{otherwise}"
    return (
        shown
        if source.startswith("print(") or "\n" in source
        else f"print(repr({source}))" + shown[len(source) :]
    )


def add_problem(described: Description, problem: ImportedProblem) -> None:
    described.problems.append(problem)
    described.notebooks[0].add(
        new_cell("code"), check_cell(problem), check_cell(problem), "tests", problem.name
    )
