"""Changes the reference in small ways, and finds the changes that keep full marks."""

import ast
import copy
import dataclasses
import importlib.util
from collections.abc import Iterator
from dataclasses import dataclass

from grader.author.course import Assignment, form_of
from grader.author.planning import build_plan
from grader.engine import Engine
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT
from grader.errors import SandboxError, UsageError
from grader.hints.mutations import OPERATORS, name_swaps, operator_swaps
from grader.loader.given import is_given

_NOT_CODE = ("annotation", "returns", "decorator_list")  # fields of a node that are left as they are


@dataclass
class Mutant:
    """The reference with one small change."""

    function: str
    line: int
    before: str
    after: str
    source: str = dataclasses.field(repr=False)


def surviving_mutants(assignment: Assignment) -> tuple[list[Mutant], int]:
    """Return the mutants that keep full marks, and the number of mutants that were tried."""
    if not form_of(assignment).has_reference:
        raise UsageError(f"--mutate needs a reference.py, and {assignment.name} has notebooks instead.")
    plan = build_plan(assignment)
    limits = dataclasses.replace(plan.limits, cpu_seconds=plan.limits.cpu_seconds * LIMIT_AFTER_TIMEOUT)
    mutants, survivors = list(mutants_of(plan.reference["reference.py"])), []
    names = {problem.name for problem in plan.problems}
    # A plan without the reference does not use it in place of a faulty helper, which would hide a mutant.
    with Engine(dataclasses.replace(plan, reference={}, limits=limits)) as engine:
        for mutant in mutants:
            only = {mutant.function} if mutant.function in names else names
            result = engine.grade(plan.reference | {"reference.py": mutant.source.encode()}, only)
            if result["score"] is None:
                raise SandboxError(f"A mutant could not be graded: {result.get('fault', result['notes'])}")
            if all(problem["outcome"] == "passed" for problem in result["problems"]):
                survivors.append(mutant)
    return survivors, len(mutants)


def mutants_of(source: bytes) -> Iterator[Mutant]:
    """Yield the mutants of each function and class in a module. Given code is not changed."""
    module = ast.parse(source)
    lines = importlib.util.decode_source(source).split("\n")
    texts = [ast.unparse(statement) for statement in module.body]
    for index, definition in enumerate(module.body):
        if not isinstance(definition, ast.FunctionDef | ast.ClassDef) or is_given(definition, lines):
            continue
        seen = {texts[index]}
        for node in _code_nodes(definition, lines):
            for changed in _changes(node):
                # deepcopy's memo maps the one node to its replacement.
                text = ast.unparse(ast.fix_missing_locations(copy.deepcopy(definition, {id(node): changed})))
                if text not in seen:
                    seen.add(text)
                    whole = "\n".join([*texts[:index], text, *texts[index + 1 :]])
                    yield Mutant(definition.name, node.lineno, _first_line(node), _first_line(changed), whole)


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _code_nodes(parent: ast.AST, lines: list[str]) -> Iterator[ast.expr | ast.stmt]:
    """Yield the expressions and statements below a node, except annotations, decorators and given code."""
    for child in _children(parent):
        if isinstance(child, ast.stmt) and is_given(child, lines):
            continue
        if isinstance(child, ast.expr | ast.stmt):
            yield child
        yield from _code_nodes(child, lines)


def _children(parent: ast.AST) -> Iterator[ast.AST]:
    for name, value in ast.iter_fields(parent):
        if name not in _NOT_CODE:
            values = value if isinstance(value, list) else [value]
            yield from (child for child in values if isinstance(child, ast.AST))


def _changes(node: ast.AST) -> list[ast.AST]:
    """Return the nodes that may take this node's place."""
    return [*_swaps(node), *_simplifications(node), *_other_constants(node), *_other_arguments(node)]


def _with(node: ast.AST, **fields: object) -> ast.AST:
    return ast.copy_location(type(node)(**dict(ast.iter_fields(node)) | fields), node)


def _swaps(node: ast.AST) -> list[ast.AST]:
    """Replace an operator or a function, by the table that the hints use too."""
    match node:
        case ast.BinOp(op=operator) | ast.AugAssign(op=operator) | ast.BoolOp(op=operator):
            return [_with(node, op=OPERATORS[swap.new]()) for swap in operator_swaps(operator)]
        case ast.Compare(ops=[operator, *rest]):
            return [_with(node, ops=[OPERATORS[swap.new](), *rest]) for swap in operator_swaps(operator)]
    field = "attr" if isinstance(node, ast.Attribute) else "id"
    return [_with(node, **{field: swap.new}) for swap in name_swaps(node)]


def _simplifications(node: ast.AST) -> list[ast.AST]:
    """Leave out a term, a sign, a transpose, a call, a branch or a statement."""
    match node:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.BoolOp(values=values):
            return list(values)
        case ast.UnaryOp(operand=inner) | ast.Attribute(inner, "T") | ast.Call(args=[inner]):
            return [inner]
        case ast.If() | ast.IfExp():
            return [_with(node, test=ast.Constant(truth)) for truth in (True, False)]
        case ast.AugAssign() | ast.Expr(ast.Call()) | ast.Assign([ast.Subscript()]):
            return [ast.Pass()]
    return []


def _other_constants(node: ast.AST) -> list[ast.AST]:
    values: list[float] = []
    match node:
        case ast.Constant(bool(truth)):
            values = [not truth]
        case ast.Constant(int(count)):
            values = [count + 1, count - 1]
        case ast.Constant(float(number)):
            values = [number * 2, number / 2, number + 1]
    return [_with(node, value=value) for value in values]


def _other_arguments(node: ast.AST) -> Iterator[ast.AST]:
    """Swap two operands or two arguments, or leave out a keyword argument."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
        yield _with(node, left=node.right, right=node.left)
    elif isinstance(node, ast.Call):
        for dropped in node.keywords:
            yield _with(node, keywords=[keyword for keyword in node.keywords if keyword is not dropped])
        if len(node.args) == 2:
            yield _with(node, args=node.args[::-1])
