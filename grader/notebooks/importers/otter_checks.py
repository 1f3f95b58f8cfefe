"""Writes the cell in which students run an Otter question's public tests, and fills in missing outputs."""

import ast
import re
import textwrap

from grader.notebooks.authoring.code import TestStatement, asserts_something, read_test
from grader.notebooks.authoring.tests import Test
from grader.notebooks.importers.autotests import Probe
from grader.notebooks.importers.cells import SourceCell
from grader.notebooks.importers.description import Description, ImportedProblem
from grader.notebooks.importers.otter_tests import as_doctest

_TRUTH = re.compile(r"(?:np\.)?(True|False)_?")
_OBJECT = re.compile(r"<(?!class )[\w.]+.*>")  # how an object with no text of its own is shown
_EXPECTS_EXCEPTION = """\
try:
{body}
except Exception:
    pass
else:
    raise AssertionError('nothing was raised')"""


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
    """Make a doctest expect this output, unless it is the address of an object."""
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
    statements = read_test(test.code)
    has_no_output = all(statement.example and not statement.example.want for statement in statements)
    return bool(statements) and has_no_output and _is_shown(statements[-1].node)


def _is_shown(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and not asserts_something(node)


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
    if truth := _TRUTH.fullmatch(wanted):
        return f"assert {source}" if truth[1] == "True" else f"assert not ({source})"
    try:
        return f"assert ({source}) == {ast.literal_eval(wanted)!r}"
    except (ValueError, SyntaxError, TypeError):
        return f"print(repr({source}))\n{says_expected}"
