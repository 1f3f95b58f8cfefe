"""Changes the reference in small ways, and finds the changes that keep full marks."""

import ast
import contextlib
import dataclasses
import functools
import importlib.util
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from grader.author.checks import functions_and_methods
from grader.author.course import Assignment, form_of
from grader.author.planning import build_plan
from grader.author.regions import SolutionRegions
from grader.engine import Engine
from grader.engine.plan import SINGLE_REFERENCE, ProblemPlan
from grader.engine.problem_run import LIMIT_AFTER_TIMEOUT
from grader.errors import SandboxError, UsageError
from grader.hints.mutations import OPERATORS, name_swaps, operator_swaps
from grader.loader.given import is_given
from grader.loader.statements import first_line

# The first line of a loop or a function, as `ast.unparse` writes it.
_BLOCK_START = re.compile(r"^( *)(while|for|def) .*:$", re.MULTILINE)
_FUTURE_IMPORT = re.compile(r"^from __future__ .*\n", re.MULTILINE)
_NOT_CODE = ("annotation", "returns", "decorator_list")  # fields of a node that are left as they are


@dataclass
class Mutant:
    """The reference with one small change."""

    function: str
    line: int
    before: str
    after: str
    source: str = dataclasses.field(repr=False)
    file: str = SINGLE_REFERENCE


def surviving_mutants(assignment: Assignment) -> tuple[list[Mutant], int]:
    """Return the mutants that keep full marks, and the number of mutants that were tried."""
    if not form_of(assignment).has_reference:
        raise UsageError(f"--mutate needs a reference.py, and {assignment.name} has notebooks instead.")
    plan = build_plan(assignment)
    limits = dataclasses.replace(plan.limits, cpu_seconds=plan.limits.cpu_seconds * LIMIT_AFTER_TIMEOUT)
    mutants, survivors = [], []
    for file in plan.answer_files:
        is_program = any(problem.file == file and problem.traits.is_program for problem in plan.problems)
        mutants += [dataclasses.replace(m, file=file) for m in mutants_of(plan.reference[file], is_program)]
    names = {(problem.file, problem.local_name): problem.name for problem in plan.problems}
    # A plan without the reference does not use it in place of a faulty helper, which would hide a mutant.
    with Engine(dataclasses.replace(plan, reference={}, limits=limits)) as engine:
        for mutant in mutants:
            own = names.get((mutant.file, mutant.function))
            only = {own} if own else set(names.values())
            result = engine.grade(plan.reference | {mutant.file: mutant.source.encode()}, only)
            if result["score"] is None:
                raise SandboxError(f"A mutant could not be graded: {result.get('fault', result['notes'])}")
            if all(problem["outcome"] == "passed" for problem in result["problems"]):
                survivors.append(mutant)
    return survivors, len(mutants)


def mutants_of(source: bytes, is_program: bool = False) -> Iterator[Mutant]:
    """Yield the mutants of each function and class in a module, or of all of a program. Given code is not changed."""
    module, lines = _parsed(source)
    for node in module.body:
        if (is_program or isinstance(node, ast.FunctionDef | ast.ClassDef)) and not is_given(node, lines):
            name = getattr(node, "name", "the program")
            definition = Definition("reference.py", node, lines)
            for change in definition.changes():
                before, after = _first_line(change.old), _first_line(change.new)
                yield Mutant(name, change.old.lineno, before, after, definition.changed_file(change))


class Change(NamedTuple):
    """One node of a syntax tree, and another to put in its place."""

    parent: ast.AST
    old: ast.expr | ast.stmt
    new: ast.AST

    @property
    def position(self) -> tuple[int, int]:
        return self.old.lineno, self.old.col_offset

    def __str__(self) -> str:
        """Describe the change, with enough of the code around it to find the place."""
        if isinstance(self.new, ast.Pass):
            return f"`{_first_line(self.old)}` left out"
        shown = self.parent if isinstance(self.old, ast.Constant | ast.Name | ast.Attribute) else self.old
        before = _first_line(shown)
        with self.made():
            after = _first_line(self.new if shown is self.old else shown)
        return f"`{after}` in place of `{before}`"

    def describe(self, lines: list[str]) -> str:
        """Describe the change, and quote its line of the file. A line's number would not last in a stored proof."""
        line = lines[self.old.lineno - 1].strip()
        if f"`{line}`" in str(self):
            return str(self)
        return f"{self}, in the line `{line}`,"

    @contextlib.contextmanager
    def made(self) -> Iterator[None]:
        """Make the change inside a `with` block. That is much quicker than changing a copy of the tree."""
        fields = dict(ast.iter_fields(self.parent))
        for name, value in fields.items():
            if value is self.old:
                setattr(self.parent, name, self.new)
            elif isinstance(value, list):
                setattr(self.parent, name, [self.new if item is self.old else item for item in value])
        try:
            yield
        finally:
            vars(self.parent).update(fields)


@dataclass
class Definition:
    """A function, a method, a class or a statement of a program, in one file of the reference."""

    path: str
    node: ast.stmt
    lines: list[str]  # of the whole file

    @property
    def source(self) -> str:
        return ast.unparse(self.node)

    def changes(self) -> list[Change]:
        """Return each small change to the code that students write."""
        regions = SolutionRegions(self.lines, self.path).inside(self.node)
        found = []
        for parent, node in _code_nodes(self.node, self.lines):
            if not regions or any(region.holds(node.lineno) for region in regions):
                found += [Change(parent, node, new) for new in _changes(node)]
        return found

    def changed_file(self, change: Change) -> str:
        """Return the whole file with one change."""
        with change.made():
            changed = textwrap.indent(self.source, self.lines[self.node.lineno - 1][: self.node.col_offset])
        return "\n".join(
            [*self.lines[: first_line(self.node) - 1], changed, *self.lines[self.node.end_lineno :]]
        )

    def limited_source(self, change: Change | None, steps: int) -> str:
        """Return the definition with a change, and made to raise an exception after that many turns or calls."""
        with change.made() if change else contextlib.nullcontext():
            return _limited(self.source, steps)


@dataclass
class WholeProgram:
    """A program's own file, to be changed as a `Definition` is. `answers` are the names in it that are problems."""

    path: str
    module: ast.Module
    lines: list[str]
    answers: Collection[str]

    @property
    def source(self) -> str:
        return ast.unparse(self.module)

    def changes(self) -> list[Change]:
        """Return each small change to the code that students write for the program alone."""
        regions, found = SolutionRegions(self.lines, self.path), []
        for node in self.module.body:
            is_given_whole = regions.regions and not (regions.covers(node) or regions.inside(node))
            if not (
                is_given_whole or is_given(node, self.lines) or getattr(node, "name", "") in self.answers
            ):
                found += Definition(self.path, node, self.lines).changes()
        return found

    def changed_file(self, change: Change) -> str:
        with change.made():
            return self.source

    def limited_source(self, change: Change | None, steps: int) -> str:
        return _limited(self.changed_file(change) if change else self.source, steps)


def _limited(source: str, steps: int) -> str:
    """Return code that raises an exception after that many turns of a loop or calls."""
    futures = "".join(_FUTURE_IMPORT.findall(source))  # these must come first
    limited = _BLOCK_START.sub(r"\g<0>\n\1    _step_()", _FUTURE_IMPORT.sub("", source))
    return f"{futures}_step_ = ([0] * {steps}).pop\n{limited}"


def find_definition(
    assignment: Assignment, problem: ProblemPlan, answers: Collection[str] = ()
) -> Definition | WholeProgram | None:
    """Return where the reference defines a problem's function, method or program. Other kinds have no such place.

    `answers` are the names of the assignment's problems.
    """
    if not problem.traits.has_parameters:
        return None
    module, lines = _parsed(assignment.reference[problem.file])
    if problem.traits.is_program:
        return WholeProgram(
            problem.file, module, lines, {part for name in answers for part in name.split(".")}
        )
    node = functions_and_methods(module).get(problem.local_name)
    return Definition(problem.file, node, lines) if node else None


@functools.lru_cache(maxsize=8)
def _parsed(source: bytes) -> tuple[ast.Module, list[str]]:
    return ast.parse(source), importlib.util.decode_source(source).split("\n")


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _code_nodes(parent: ast.AST, lines: list[str]) -> Iterator[tuple[ast.AST, ast.expr | ast.stmt]]:
    """Yield each expression and statement below a node, after its parent, except annotations and given code."""
    for child in _children(parent):
        if isinstance(child, ast.stmt) and is_given(child, lines):
            continue
        if isinstance(child, ast.expr | ast.stmt):
            yield parent, child
        yield from _code_nodes(child, lines)


def _children(parent: ast.AST) -> Iterator[ast.AST]:
    """Yield a node's children, except annotations and decorators."""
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
    """Return copies of the node with another operator or function, from the table that the hints use too."""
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
        case ast.Call(ast.Attribute(inner, "copy" | "clone"), []):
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
            values = list(dict.fromkeys([number * 2, number / 2, number + 1]))
            values = [value for value in values if value != number]
    return [_with(node, value=value) for value in values]


def _other_arguments(node: ast.AST) -> Iterator[ast.AST]:
    """Yield copies of the node with two operands or two arguments swapped, or with a keyword argument left out."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
        yield _with(node, left=node.right, right=node.left)
    elif isinstance(node, ast.Call):
        for dropped in node.keywords:
            yield _with(node, keywords=[keyword for keyword in node.keywords if keyword is not dropped])
        if len(node.args) == 2:
            yield _with(node, args=node.args[::-1])
