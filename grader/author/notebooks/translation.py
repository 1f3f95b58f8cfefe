"""Turns a test, as its author wrote it, into steps that keep what it expects out of the sandbox."""

import ast
import doctest
import re
from collections.abc import Sequence

from grader.author.notebooks.conditions import Split, checks_something
from grader.author.notebooks.idioms import Assertion, Raising, as_assertion, as_raising
from grader.author.notebooks.scope import Scope, names_in, statements_in
from grader.engine.notebooks.steps import Step, evaluate
from grader.sandbox.loader.names import called_names, root_name

_MOST_TURNS = 50  # of a loop that is unrolled
_MOST_STEPS = 600
_AS_NUMPY_WRITES = (
    "import numpy as np\nfrom numpy import array, nan, inf, float32, float64, int32, int64, uint8"
)


def examples_in(code: str) -> list[tuple[ast.stmt, doctest.Example | None]]:
    """Each statement, and in a doctest the output that it should give. Raises SyntaxError."""
    if not re.search(r"^\s*>>>", code, re.MULTILINE) or not re.match(r"(\s*#.*\n)*\s*>>>", code):
        return [(statement, None) for statement in statements_in(code)]
    found: list[tuple[ast.stmt, doctest.Example | None]] = []
    try:
        examples = doctest.DocTestParser().get_examples(code)
    except ValueError as error:
        raise SyntaxError(str(error)) from None
    for example in examples:
        statements = statements_in(example.source)
        found += [(s, example if example.want and s is statements[-1] else None) for s in statements]
    return found


def translate(code: str, scope: Scope, read_elsewhere: set[str], partial: bool = False) -> list[Step]:
    """A constant is sent in only if the test's own code, or one of `read_elsewhere`, needs its name."""
    examples = examples_in(code)
    own_functions = names_in(statement for statement, _ in examples).reads_later
    translator = _Translator(scope, read_elsewhere | own_functions)
    for statement, example in examples:
        if partial and statement is examples[-1][0] and isinstance(statement, ast.Expr):
            translator.add(
                Step("credit", [f"value:{ast.unparse(statement)}"], ast.unparse(statement)), [statement]
            )
            translator.steps[-1].is_weak = True
        elif example:
            translator.shown(statement, example)
        else:
            translator.statement(statement)
    scope.constants.clear()
    steps = translator.steps or [Step("run", ["pass"], code)]
    if all(step.form == "run" for step in steps) and any(type(s) is ast.Expr for s, _ in examples):
        steps[-1].is_weak |= any(type(s) is ast.Expr and type(s.value) is ast.Call for s, _ in examples)
    return steps


class _Translator:
    def __init__(self, scope: Scope, read_elsewhere: set[str]) -> None:
        self.scope, self.read_elsewhere = scope, read_elsewhere
        self.steps: list[Step] = []
        self.unsent: dict[str, ast.expr] = {}
        self.sent: set[str] = set()

    def statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(ast.Constant()) | ast.Pass():
                return
            case ast.Assign([target], value) if self._assign(target, value):
                return
            case ast.For() if self._unroll(statement):
                return
        if raising := as_raising(statement, self.scope):
            self._raises(raising, ast.unparse(statement))
        elif assertion := as_assertion(statement, self.scope):
            self._holds(assertion, statement)
        else:
            self._run(statement)

    def shown(self, statement: ast.stmt, example: doctest.Example) -> None:
        source, wanted = ast.unparse(statement), example.want.replace("<BLANKLINE>", "").rstrip("\n")
        if example.exc_msg:
            kind = example.exc_msg.partition(":")[0].strip().rpartition(".")[2]
            self._raises(Raising([statement], [kind]), source)
            return
        truth = re.fullmatch(r"(?:np\.)?(True|False)_?", wanted.strip())
        if truth and isinstance(statement, ast.Expr) and checks_something(statement, comparisons=True):
            condition = statement.value if truth[1] == "True" else ast.UnaryOp(ast.Not(), statement.value)
            self._holds(Assertion(condition, ""), ast.Assert(condition), text=ast.unparse(condition))
            return
        step = Step("shows", [source], source, condition=wanted, imports=_AS_NUMPY_WRITES)
        step.constant = (
            wanted.strip() if isinstance(statement, ast.Expr) and _is_a_value(wanted, statement) else ""
        )
        step.is_weak = checks_something(statement) or self._calls_a_checker(statement)
        self.add(step, [statement])
        self.scope.note(statement)

    def add(self, step: Step, needs: Sequence[ast.stmt | ast.expr]) -> None:
        """First sends the constants that its code reads."""
        for name in sorted(names_in(needs).reads & self.unsent.keys()):
            self._send(name)
        self.steps.append(step)

    def _run(self, statement: ast.stmt) -> None:
        source = ast.unparse(statement)
        is_weak = checks_something(statement) or (
            type(statement) is ast.Expr and self._calls_a_checker(statement)
        )
        self.add(Step("run", [source], source, is_weak=is_weak), [statement])
        for name in names_in([statement]).binds:
            self.unsent.pop(name, None)
            self.sent.discard(name)
        self.scope.note(statement)
        if isinstance(statement, ast.FunctionDef):
            self.scope.helpers.add(statement.name)

    def _holds(self, assertion: Assertion, statement: ast.stmt, text: str = "") -> None:
        if isinstance(assertion.condition, ast.BoolOp) and isinstance(assertion.condition.op, ast.And):
            for part in assertion.condition.values:
                self._holds(Assertion(part, assertion.message), ast.Assert(part))
            return
        split, bare = Split(self.scope), ast.Assert(assertion.condition)
        condition = split.condition(assertion.condition)
        if isinstance(statement, ast.Expr) and split.holes == [("truth", statement.value)]:
            self._run(statement)  # an assertion of a library's that is not known here
            return
        is_lazy = any(isinstance(node, ast.BoolOp) for node in ast.walk(condition))
        step = Step(
            "either" if is_lazy else "holds",
            [f"{wanted}:{ast.unparse(node)}" for wanted, node in split.holes],
            text or ast.unparse(bare if isinstance(statement, ast.Assert) else statement),
            ast.unparse(condition),
            imports=self.scope.import_lines(condition),
            message=assertion.message,
            is_weak=split.is_weak or self._expects_from_inside(split),
            whole="\n".join([*self._assignments(statement), ast.unparse(statement)]),
        )
        if _is_plain_equality(condition, split):
            step.constant = ast.unparse(_without_approx(split.constants[0]))
        self.add(step, [node for _, node in split.holes])

    def _raises(self, raising: Raising, text: str) -> None:
        condition = f"any(kind in _0 for kind in {raising.exceptions!r})"
        if raising.pattern:
            condition += f" and re.search({raising.pattern!r}, _1)"
        step = Step(
            "raises", ["\n".join(map(ast.unparse, raising.body))], text, condition, imports="import re"
        )
        step.message = " or ".join(raising.exceptions)
        self.add(step, raising.body)
        for statement in raising.afterwards:
            self.statement(statement)

    def _assign(self, target: ast.expr, value: ast.expr) -> bool:
        """Keeps a constant back, and says whether it was one."""
        if not (constant := self.scope.constant(value)):
            return False
        if isinstance(value, ast.Name) and not isinstance(constant, ast.Constant):  # two names for one object
            return False
        if (pairs := _unpacked(target, constant)) is None:
            return False
        for name, item in pairs:
            self.scope.note(ast.parse(f"{name} = 0").body[0])
            self.scope.constants[name] = self.unsent[name] = item
            self.sent.discard(name)
            if name in self.read_elsewhere:
                self._send(name)
        return True

    def _send(self, name: str) -> None:
        source = f"{name} = {ast.unparse(value := self.unsent.pop(name))}"
        if not isinstance(value, ast.Constant | ast.UnaryOp):  # the notebook's code may change it
            del self.scope.constants[name]
        self.sent.add(name)
        self.add(Step("run", [source], source), [])

    def _assignments(self, statement: ast.stmt) -> list[str]:
        names = sorted(names_in([statement]).reads & self.unsent.keys())
        return [f"{name} = {ast.unparse(self.unsent[name])}" for name in names]

    def _unroll(self, loop: ast.For) -> bool:
        jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
        constant = self.scope.constant(loop.iter)
        if (
            not constant
            or jumps
            or loop.orelse
            or not checks_something(loop)
            or len(self.steps) > _MOST_STEPS
        ):
            return False
        items = _items(constant, self.scope.import_lines(constant))
        if items is None or any(_unpacked(loop.target, item) is None for item in items):
            return False
        for item in items:
            self._assign(loop.target, item)
            for statement in loop.body:
                self.statement(statement)
        return True

    def _calls_a_checker(self, node: ast.AST) -> bool:
        roots = {root_name(inner.func) for inner in ast.walk(node) if isinstance(inner, ast.Call)}
        modules = {self.scope.imports.get(root, "").partition(".")[0] for root in roots}
        starred = self.scope.supplied & set(self.scope.star_imports) and called_names(node) - self.scope.bound
        return bool(
            roots & self.scope.helpers or modules & self.scope.supplied or (starred and starred != {"print"})
        )

    def _expects_from_inside(self, split: Split) -> bool:
        """Whether one side is a constant that had to be sent, or is worked out by a helper of the test's."""
        nodes = [node for _, node in split.holes]
        if len(nodes) > 1 and any(isinstance(node, ast.Name) and node.id in self.sent for node in nodes):
            return True
        is_verdict = not split.constants or any(ast.unparse(c) in ("True", "'True'") for c in split.constants)
        return is_verdict and any(map(self._calls_a_checker, nodes))


def _unpacked(target: ast.expr, value: ast.expr) -> list[tuple[str, ast.expr]] | None:
    match target, value:
        case ast.Name(name), _:
            return [(name, value)]
        case (ast.Tuple(targets) | ast.List(targets), ast.Tuple(items) | ast.List(items)) if len(
            targets
        ) == len(items):
            parts = [_unpacked(*pair) for pair in zip(targets, items)]
            return None if None in parts else [pair for part in parts for pair in part or []]
    return None


def _items(constant: ast.expr, imports: str) -> list[ast.expr] | None:
    if isinstance(constant, ast.List | ast.Tuple) and not any(type(e) is ast.Starred for e in constant.elts):
        return constant.elts if len(constant.elts) <= _MOST_TURNS else None
    try:
        items = [item for item, _ in zip(evaluate(ast.unparse(constant), imports), range(_MOST_TURNS + 1))]
        ast.literal_eval(written := repr(items))
    except Exception:
        return None
    return ast.parse(written, mode="eval").body.elts if len(items) <= _MOST_TURNS else None  # type: ignore[attr-defined]


def _is_plain_equality(condition: ast.expr, split: Split) -> bool:
    """Whether it says no more than that one value equals, or is close to, one constant."""
    if [wanted for wanted, _ in split.holes] != ["value"] or not split.constants:
        return False
    match condition:
        case ast.Compare(ast.Call() as call, [ast.Is()], _) | (ast.Call(args=[_, _, *_]) as call):
            sides = call.args[:2] if not re.search("not_|less|regex|count", ast.unparse(call.func)) else []
        case ast.Compare(left, [ast.Eq()], [right]):
            sides = [left, right]
        case ast.Compare(ast.Call(args=[ast.BinOp(left, ast.Sub(), right)]), [ast.Lt() | ast.LtE()], _):
            sides = [left, right]
        case _:
            return False
    return split.constants[0] in sides and any(
        isinstance(side, ast.Name) and side.id == "_0" for side in sides
    )


def _without_approx(constant: ast.expr) -> ast.expr:
    is_approx = (
        isinstance(constant, ast.Call) and ast.unparse(constant.func).endswith("approx") and constant.args
    )
    return constant.args[0] if is_approx else constant  # type: ignore[attr-defined]


def _is_a_value(output: str, statement: ast.stmt) -> bool:
    """Whether a saved output is a value written down, and not something printed."""
    scope = Scope(set())
    for line in statements_in(_AS_NUMPY_WRITES):
        scope.note(line)
    try:
        written = ast.parse(output.strip(), mode="eval").body
        is_arithmetic = any(isinstance(node, ast.BinOp | ast.Compare) for node in ast.walk(written))
        if "print" in called_names(statement) or (is_arithmetic and "j" not in output) or "..." in output:
            return False
        return bool(scope.constant(written)) and evaluate(output.strip(), _AS_NUMPY_WRITES) is not None
    except Exception:
        return False
