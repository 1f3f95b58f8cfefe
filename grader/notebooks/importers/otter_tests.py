"""Reads Otter's tests: the cells of a master notebook, and the files or metadata that `otter assign` makes of them.

It also writes the cell in which students run a question's public tests, and fills in outputs that were not saved.
"""

import ast
import re
import textwrap
from dataclasses import dataclass

from grader.errors import UsageError
from grader.notebooks.authoring.code import (
    TestStatement,
    asserts_something,
    compares_values,
    read_test,
    statements_in,
)
from grader.notebooks.authoring.tests import Test
from grader.notebooks.authoring.translation import TRUTH
from grader.notebooks.importers.autotests import Probe
from grader.notebooks.importers.description import Description, ImportedProblem, Json, SourceCell, points_of
from grader.notebooks.importers.otter_config import config_in

_CONFIG = re.compile(
    r'\s*(?:. *= *)?"+ *# *BEGIN *TEST *CONFIG[^\n]*\n(.*?)^"+;? *# *END *TEST *CONFIG[^\n]*\n?',
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_FILE_SETTINGS = ("test", "name", "points", "all_or_nothing", "OK_FORMAT")

_OBJECT = re.compile(r"<(?!class )[\w.]+.*>")  # how an object with no text of its own is shown
_EXPECTS_EXCEPTION = """\
try:
{body}
except Exception:
    pass
else:
    raise AssertionError('nothing was raised')"""


@dataclass
class OtterCase:
    code: str
    settings: Json
    where: str


def case_in(cell: SourceCell, as_functions: bool) -> OtterCase:
    """Return the test in a cell of a master notebook, with the settings at its top."""
    if not cell.is_code:
        raise UsageError(f"{cell.where} is among the tests, and is not code.")
    code, settings = cell.text, {}
    first, _, rest = code.partition("\n")
    if first.lstrip().startswith("#") and re.search(r"\bhidden\b", first, re.IGNORECASE):
        code, settings = rest, {"hidden": True}
    if found := _CONFIG.match(code):
        code, settings = code[found.end() :], settings | config_in(found[1], cell.where)
    try:
        statements = statements_in(code)
    except SyntaxError as error:
        raise UsageError(f"{cell.where}: the test is not Python ({error}).") from None
    return OtterCase(_as_test(statements, cell.output.rstrip("\n"), as_functions), settings, cell.where)


def _as_test(statements: list[ast.stmt], output: str, as_functions: bool) -> str:
    """Return a test cell as a doctest of its saved output, as Otter does, unless it is a test function."""
    if not statements:
        return "pass"
    if as_functions and isinstance(statements[0], ast.FunctionDef):
        return _inlined(statements[0])
    if not output and _is_condition(statements[-1]):  # the notebook was saved without its outputs
        output = "True"
    return as_doctest(statements, output)


def as_doctest(statements: list[ast.stmt], output: str) -> str:
    """Return a doctest whose last statement shows `output`."""
    prompted = [">>> " + ast.unparse(statement).replace("\n", "\n... ") for statement in statements]
    shown = [line if line.strip() else "<BLANKLINE>" for line in output.splitlines()]
    return "\n".join(prompted + shown)


def _is_condition(node: ast.AST) -> bool:
    """Return whether a statement can only show True or False. An `and` or an `or` may give any value."""
    match node:
        case ast.Expr(value):
            return _is_condition(value)
        case ast.BoolOp(_, parts):
            return all(map(_is_condition, parts))
        case ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("isinstance")):
            return True
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            is_predicate = bool(re.fullmatch(r"all|any|isclose|allclose|array_equal|equals", name))
            return is_predicate and compares_values(node) and not asserts_something(node)
    return False


def _inlined(function: ast.FunctionDef) -> str:
    """Return a test function's body. Its parameters are the student's names, and `env` is all of them."""
    parameters = [parameter.arg for parameter in function.args.args]
    lines = ["env = globals()"] if "env" in parameters else []
    if _needs_own_scope(function):
        function.decorator_list = []
        lines += [ast.unparse(function), f"{function.name}({', '.join(parameters)})"]
    else:
        lines += map(ast.unparse, function.body)
    return "\n".join(lines)


def _needs_own_scope(function: ast.FunctionDef) -> bool:
    """Return whether a function's body uses `return` or `nonlocal`, and so cannot run at the top level."""
    own = [node for node in function.body if not isinstance(node, ast.FunctionDef | ast.ClassDef)]
    returns = any(isinstance(node, ast.Return) for statement in own for node in ast.walk(statement))
    return returns or any(isinstance(node, ast.Nonlocal) for node in ast.walk(function))


def problem_of(config: Json, title: str, cases: list[OtterCase], where: str) -> ImportedProblem:
    """Return the problem that a question's settings and tests make."""
    tests: list[Test] = []
    for case, points in zip(cases, _points(config.get("points"), cases, where)):
        test = Test(
            f"test_{len(tests) + 1}", case.code, not case.settings.get("hidden"), points, where=case.where
        )
        test.failure = str(case.settings.get("failure_message") or "")
        test.success = str(case.settings.get("success_message") or "")
        tests.append(test)
    return ImportedProblem(str(config["name"]), title, tests, bool(config.get("all_or_nothing")))


def _points(total: object, cases: list[OtterCase], where: str) -> list[float]:
    """Return each test's points. Those that state none share what the question has left, or 1 if none is stated."""
    stated = [case.settings.get("points") for case in cases]
    if isinstance(total, dict):
        total = points_of(total.get("each", 1), where) * len(cases)
    if isinstance(total, list):
        if len(total) != len(cases):
            raise UsageError(f"{where} lists points for {len(total)} tests, and has {len(cases)}.")
        stated = list(total)
        total = None
    own = {at: points_of(value, cases[at].where) for at, value in enumerate(stated) if value is not None}
    share = _points_left(total, sum(own.values()), where) / max(len(cases) - len(own), 1)
    return [own.get(at, share) for at in range(len(cases))]


def _points_left(total: object, stated: float, where: str) -> float:
    """Return the question's points that its tests have not stated as their own."""
    if total is None:
        total = stated or 1
    left = points_of(total, where) - stated
    if left < -1e-9:
        raise UsageError(f"{where} is worth {total}, and its tests state {stated:g}.")
    return max(left, 0)


def stored_problem(stored: str | Json, where: str) -> ImportedProblem:
    """Return the problem in a test file's text, or in its entry in a notebook's metadata."""
    try:
        body = ast.parse(stored).body if isinstance(stored, str) else []
        config = stored if isinstance(stored, dict) else _file_settings(body)
        cases = _doctest_cases(config, where) + _function_cases(body, where)
        for case in cases:
            read_test(case.code)
        return problem_of(config, str(config["name"]), cases, where)
    except (SyntaxError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{where} is not a test as Otter writes one: {error!r}.") from None


def _file_settings(body: list[ast.stmt]) -> Json:
    """Return a test file's settings: its `test` dict, or else its variables such as `name` and `points`."""
    settings = {}
    for statement in body:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in _FILE_SETTINGS:
                settings[name] = ast.literal_eval(value)
    return settings.get("test", settings)


def _doctest_cases(config: Json, where: str) -> list[OtterCase]:
    """Return the doctests in a `test` dict. Each is hidden unless it says otherwise."""
    cases = [case for suite in config.get("suites", []) for case in suite["cases"]]
    return [
        OtterCase(textwrap.dedent(own["code"]).strip("\n"), {"hidden": True, **own}, where) for own in cases
    ]


def _function_cases(body: list[ast.stmt], where: str) -> list[OtterCase]:
    """Return each function that is marked as a test case, below the file's imports and helpers."""
    shared, functions = [], []
    for statement in body:
        match statement:
            case ast.FunctionDef(decorator_list=[ast.Call(mark, _, options), *_]) if ast.unparse(
                mark
            ).endswith("test_case"):
                functions.append((statement, {str(own.arg): ast.literal_eval(own.value) for own in options}))
            case ast.Assign([ast.Name(name)]) if name in _FILE_SETTINGS:
                pass
            case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module)) if module.startswith("otter"):
                pass
            case _:
                shared.append(ast.unparse(statement))
    return [OtterCase("\n".join([*shared, _inlined(own)]), settings, where) for own, settings in functions]


def add_problem(described: Description, problem: ImportedProblem) -> None:
    """Add a problem, with the cell at which its tests run."""
    described.problems.append(problem)
    text = _check_cell(problem)
    described.notebooks[0].add(SourceCell("code"), text, text, "tests", problem.name)


def fill_in_outputs(described: Description, probe: Probe) -> None:
    """Give each doctest that was saved without its output the output of the reference."""
    if not any(map(_may_lack_output, described.tests)):
        return
    runs = probe(described).runs
    for problem in described.problems:
        last_replies = {seen.case.name: seen.reply for seen in runs[problem.name].steps}
        for test in filter(_may_lack_output, problem.tests):
            output = last_replies[test.name].value
            if isinstance(output, str) and output:
                _expect(test, output, described)
                described.notebooks[0].set_tests_cell(problem.name, _check_cell(problem))


def _expect(test: Test, output: str, described: Description) -> None:
    """Make a doctest expect this output, and note that in `described`.

    If the output shows an object's address, the test only checks that nothing is raised.
    """
    statements = [statement.node for statement in read_test(test.code)]
    if _OBJECT.search(output):
        statements[-1] = ast.parse(f"_ = {ast.unparse(statements[-1])}").body[0]
        test.code = as_doctest(statements, "")
        described.left_out.append(
            f"{test.where}: the test has no saved output, so it only checks that nothing is raised."
        )
    else:
        test.code = as_doctest(statements, output)
        described.changed.append(
            f"{test.where}: the test has no saved output, so it expects the reference's."
        )


def _may_lack_output(test: Test) -> bool:
    """Return whether a test is a doctest that ends in a value, and has no saved output at all."""
    statements = read_test(test.code)
    if not statements or not all(own.example and not own.example.want for own in statements):
        return False
    last = statements[-1].node
    return isinstance(last, ast.Expr) and not asserts_something(last)


def _check_cell(problem: ImportedProblem) -> str:
    """Return the public tests as plain Python. They are in a function, to keep their names out of the notebook."""
    lines: list[str] = []
    for test in problem.tests:
        if test.public:
            lines += map(_as_plain_python, read_test(test.code))
    if not lines:
        return f"# The tests of {problem.name} are hidden. They run here."
    function = "check_" + re.sub(r"\W", "_", problem.name)
    lines.append(f"print({f'{problem.name}: the public tests pass.'!r})")
    body = textwrap.indent("\n".join(lines), "    ")
    return f"def {function}():\n{body}\n\n{function}()"


def _as_plain_python(statement: TestStatement) -> str:
    """Rewrite a statement of an Otter test so that it asserts, or else prints, what its doctest expects."""
    source = ast.unparse(statement.node)
    wanted = statement.example.want.strip() if statement.example else ""
    if not wanted:
        return source
    if wanted.startswith("Traceback"):
        return _EXPECTS_EXCEPTION.format(body=textwrap.indent(source, "    "))
    says_expected = f"print({f'Expected: {wanted}'!r})"
    if not isinstance(statement.node, ast.Expr) or source.startswith("print("):
        return f"{source}\n{says_expected}"
    if truth := TRUTH.fullmatch(wanted):
        return f"assert {source}" if truth[1] == "True" else f"assert not ({source})"
    try:
        return f"assert ({source}) == {ast.literal_eval(wanted)!r}"
    except (ValueError, SyntaxError, TypeError):
        return f"print(repr({source}))\n{says_expected}"
