"""Turns a test, as its author wrote it, into steps: one for each statement.

Every statement runs as it is written. An assertion is only cut at its `and`s and `or`s, and around the operands
of its comparisons, so that the judge can repeat those comparisons.
"""

import ast
import doctest
import re
from collections import Counter
from dataclasses import dataclass, field

from grader.notebooks.authoring.code import (
    Scope,
    TestStatement,
    asserts_something,
    compares_values,
    mentioned_names,
    names_in,
    read_test,
)
from grader.notebooks.authoring.conditions import (
    ASSERTION,
    Assignment,
    Constants,
    Split,
    single_expected_value,
)
from grader.notebooks.authoring.tests import Test
from grader.notebooks.grading.step_run import NUMPY_NAMES, evaluate
from grader.notebooks.grading.steps import Comparison, Condition, Step
from grader.notebooks.guest.guards import guarded

_MAX_STEPS = 600  # after which no more loops are unrolled
TRUTH = re.compile(r"(?:np\.)?(True|False)_?")
_COMPARISON_METHOD = re.compile(r"\bdef __(eq|lt|le|gt|ge|contains|sub)__")
_NUMPY_SCOPE = Scope(set(), imports={"np": "numpy"})


def translate(test: Test, scope: Scope, read_elsewhere: set[str]) -> list[Step]:
    """Return a test's steps. `read_elsewhere` are the variables that other tests and cells read."""
    statements = read_test(test.code)
    reads = _count_reads(statements)
    shared = set(read_elsewhere)
    # A variable that reaches the sandbox may be changed there, which can make other variables reach it too.
    while True:
        translator = _Translator(test, Constants(scope, shared, reads))
        translator.add_all(statements)
        if translator.sent <= shared:
            break
        shared |= translator.sent
    steps = [step for step, name in translator.steps if not name or name in shared or test.public]
    return steps or [Step("run", test.code, "pass")]


def _count_reads(statements: list[TestStatement]) -> Counter[str]:
    nodes = (node for statement in statements for node in ast.walk(statement.node))
    return Counter(node.id for node in nodes if isinstance(node, ast.Name) and type(node.ctx) is ast.Load)


def as_written(test: Test) -> list[Step]:
    """Return steps that run wholly in the sandbox, with no guards, for a test that allows nothing else."""
    statements, steps = read_test(test.code), []
    for statement in statements:
        source = ast.unparse(statement.node)
        if _gives_credit(test, statement, statements):
            steps.append(Step("credit", source, source))
        elif statement.example and statement.example.want:
            steps.append(_doctest_step(statement.node, statement.example, source))
        else:
            steps.append(Step("run", source, source, ends_test=statement.example is None))
        steps[-1].is_weak = True
    return steps or [Step("run", test.code, "pass")]


@dataclass
class _Translator:
    """Makes one pass over a test's statements, and collects their steps."""

    test: Test
    constants: Constants
    steps: list[tuple[Step, str]] = field(default_factory=list)  # each with the constant that it only assigns
    sent: set[str] = field(default_factory=set)  # the variables that code in the sandbox uses

    def __post_init__(self) -> None:
        self.scope = self.constants.scope
        self._is_doctest = False
        # A guard's decoys would be counted by a class that the test defines in order to count comparisons.
        self._has_guards = not _COMPARISON_METHOD.search(self.test.code)

    def add_all(self, statements: list[TestStatement]) -> None:
        """Translate each statement of the test, and add its steps to `steps`."""
        for statement in statements:
            node, example = statement.node, statement.example
            self._is_doctest = example is not None
            if _gives_credit(self.test, statement, statements):
                self._add(Step("credit", ast.unparse(node), self._sendable(node), is_weak=True))
            elif example and (example.want or isinstance(node, ast.Expr) and not asserts_something(node)):
                self._example(node, example)
            else:
                self._statement(node, is_nested=False)

    def _add(self, step: Step, assigned: str = "") -> None:
        step.ends_test = not self._is_doctest
        self.steps.append((step, assigned))

    def _sendable(self, node: ast.AST) -> str:
        """Return the source of code that goes into the sandbox, with guards, and add the names in it to `sent`."""
        self.sent |= mentioned_names(node)
        return guarded(node, self.scope.origin) if self._has_guards else ast.unparse(node)

    def _statement(self, node: ast.stmt, is_nested: bool) -> None:
        """Translate one statement of a test: an assignment of constants, a loop, an assertion, or code to run."""
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Assign([target], value) if assignments := self.constants.assignments_in(target, value):
                self._assign(assignments)
            case ast.For() if self._unroll(node, is_nested):
                pass
            case _:
                for later in self._assert_or_run(node):
                    self._statement(later, is_nested)

    def _run(self, node: ast.stmt) -> None:
        """Add a step that only runs the statement. It is weak if it compares values or calls the course's checks."""
        is_checking = isinstance(node, ast.Expr) or asserts_something(node)
        is_weak = compares_values(node) or (is_checking and self.scope.calls_a_checker(node))
        self._add(Step("run", ast.unparse(node), self._sendable(node), is_weak=is_weak))
        self.constants.forget(node)

    def _assign(self, assignments: list[Assignment]) -> None:
        """Add steps that assign constants. `translate` drops those that the sandbox turns out not to need."""
        for name, value in assignments:
            source = f"{name} = {ast.unparse(value)}"
            self._add(Step("run", source, source), assigned=name)
            self.constants.assign(name, value)

    def _unroll(self, loop: ast.For, is_nested: bool) -> bool:
        """Add the steps of each turn of a loop over constants. Return whether it is such a loop."""
        turns = self.constants.turns_of(loop, is_nested)
        if turns is None or len(self.steps) > _MAX_STEPS or self._is_doctest and len(loop.body) > 1:
            return False
        for assignments in turns:
            self._assign(assignments)
            for node in loop.body:
                self._statement(node, is_nested=True)
        return True

    def _assert_or_run(self, node: ast.stmt) -> list[ast.stmt]:
        """Add the step of one statement, and return the statements that run only if it passes.

        An `assert`, an `if` with a branch that always fails, and a library's check are all assertions.
        """
        match node:
            case ast.Assert(condition, None):
                self._assert(condition, f"assert {ast.unparse(condition)}", [])
            case ast.Assert(condition, ast.expr() as message):
                error = ast.Call(ast.Name("AssertionError"), [message], [])
                self._assert(condition, f"assert {ast.unparse(condition)}", [ast.Raise(error)])
            case ast.If(condition, body, otherwise) if _always_fails(body):
                negated = ast.UnaryOp(ast.Not(), condition)
                self._assert(negated, ast.unparse(negated), body)
                return otherwise
            case ast.If(condition, body, otherwise) if _always_fails(otherwise):
                self._assert(condition, ast.unparse(condition), otherwise)
                return body
            case ast.Expr(call) if self._is_library_assertion(call):
                self._assert(call, ast.unparse(call), [])
            case _:
                self._run(node)
        return []

    def _is_library_assertion(self, node: ast.expr) -> bool:
        """Return whether the node calls an assertion of numpy, pandas or nose that the judge can repeat."""
        if not (isinstance(node, ast.Call) and Split(self.constants).is_comparison(node)):
            return False
        name = self.scope.origin(node.func)
        return bool(ASSERTION.fullmatch(name)) or name.startswith("nose.")

    def _assert(self, condition: ast.expr, text: str, on_failure: list[ast.stmt]) -> Step:
        """Add the step of an assertion, and return it."""
        step = Step("assert", text)
        if any(isinstance(node, ast.NamedExpr) for node in ast.walk(condition)):
            self.constants.forget(ast.Expr(condition))
        step.condition = self._condition(step, condition)
        if len(step.comparisons) > 1:
            step.constant = ""
        step.code = self._failure_code(on_failure)
        self._add(step)
        return step

    def _failure_code(self, statements: list[ast.stmt]) -> str:
        """Return what runs once an assertion has failed. Its message may need a constant that was kept back."""
        names = {name for node in statements for name in mentioned_names(node)}
        kept_back = sorted(names.intersection(self.constants.values) - self.constants.shared)
        lines = [f"{name} = {ast.unparse(self.constants.values[name])}" for name in kept_back]
        self.sent |= names.difference(kept_back)
        return "\n".join(lines + [ast.unparse(node) for node in statements])

    def _condition(self, step: Step, node: ast.expr) -> Condition:
        """Cut a condition at its `and`s, `or`s and `not`s, and add the comparisons between them to the step."""
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                return "not", [self._condition(step, inner)]
            case ast.BoolOp(ast.And(), parts):
                return "and", [self._condition(step, part) for part in parts]
            case ast.BoolOp(ast.Or(), parts):
                return "or", [self._condition(step, part) for part in parts]
        step.comparisons.append(self._comparison(step, node))
        return len(step.comparisons) - 1

    def _comparison(self, step: Step, node: ast.expr) -> Comparison:
        """Split a condition into the operands that the sandbox computes and the comparison that is made of them.

        The step is marked as weak if what it expects has to be inside the sandbox.
        """
        split = Split(self.constants)
        condition = split.rewrite(node) if split.is_comparison(node) and compares_values(node) else node
        returns_none = " is None" if self._is_library_assertion(node) else ""
        if not split.operands:
            step.is_weak |= compares_values(node) or self.scope.calls_a_checker(node)
            return Comparison([], self._sendable(node) + returns_none)
        step.is_weak |= self._computes_expected_value(node, split)
        step.imports = "\n".join(sorted({*step.imports.splitlines(), *self.scope.import_lines(condition)}))
        if expected := single_expected_value(condition, split):
            step.constant = ast.unparse(expected)
        operands = [self._sendable(operand) for operand in split.operands]
        return Comparison(
            operands, self._sendable(condition) + returns_none, ast.unparse(condition) + returns_none
        )

    def _computes_expected_value(self, node: ast.expr, split: Split) -> bool:
        """Return whether the sandbox holds what a comparison expects before its operands are copied out."""
        if not split.expected:
            return True
        if all(ast.unparse(value) in ("True", "False") for value in split.expected):
            return any(compares_values(own) or self.scope.calls_a_checker(own) for own in split.operands)
        sent = [self.constants.values.get(name) for name in mentioned_names(node) & self.constants.shared]
        return any(value is other for value in split.expected for other in sent)

    def _example(self, node: ast.stmt, example: doctest.Example) -> None:
        """Translate a line of a doctest. One that compares and shows True or False is an assertion."""
        truth = TRUTH.fullmatch(example.want.strip())
        if truth and isinstance(node, ast.Expr) and compares_values(node):
            step = self._assert(node.value, ast.unparse(node), [])
            step.shows = truth[1] == "True"
            if not step.shows:
                step.text, step.constant = f"not ({step.text})", ""
            return
        step = _doctest_step(node, example, self._sendable(node))
        is_verdict = bool(truth) or not step.constant
        step.is_weak = is_verdict and (compares_values(node) or self.scope.calls_a_checker(node))
        self._add(step)
        self.constants.forget(node)


def _always_fails(statements: list[ast.stmt]) -> bool:
    """Return whether a block ends in a `raise`, or in an `assert` of a false constant."""
    match statements:
        case [*_, ast.Raise()]:
            return True
        case [*_, ast.Assert(ast.Constant(value))]:
            return not value
    return False


def _gives_credit(test: Test, statement: TestStatement, statements: list[TestStatement]) -> bool:
    """Return whether the statement is the value at the end of a test that gives part of its points."""
    return test.partial and statement is statements[-1] and isinstance(statement.node, ast.Expr)


def _doctest_step(node: ast.stmt, example: doctest.Example, code: str) -> Step:
    """Return the step for a doctest's example. If its saved output is a value, that is the step's constant."""
    step = Step("doctest", ast.unparse(node), code, output=example.want, ends_test=False)
    step.exception = example.exc_msg or ""
    step.doctest_flags = sum(flag for flag, is_set in example.options.items() if is_set)
    if isinstance(node, ast.Expr) and "print" not in names_in([node]).reads and _is_a_value(example.want):
        step.constant, step.imports = example.want.strip(), NUMPY_NAMES
    return step


def _is_a_value(output: str) -> bool:
    """Return whether a saved output is a value written down, and not some other text."""
    try:
        written = ast.parse(output.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return False
    # A date such as 2020-10-11 is no subtraction, but a complex number is written as a sum.
    is_arithmetic = not {ast.BinOp, ast.Compare}.isdisjoint(map(type, ast.walk(written)))
    if (is_arithmetic and "j" not in output) or "..." in output:
        return False
    if not mentioned_names(written) <= {"np", "set", "frozenset", *re.findall(r"\w+", NUMPY_NAMES)}:
        return False
    attributes = [node for node in ast.walk(written) if isinstance(node, ast.Attribute)]
    if not all(map(_NUMPY_SCOPE.is_constant, attributes)):
        return False
    try:
        return evaluate(output.strip(), NUMPY_NAMES) is not None
    except Exception:
        return False
