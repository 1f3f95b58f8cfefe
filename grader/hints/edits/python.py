"""Proposes edits for the slips of everyday Python: a lost result, a missing step or option, a wrong method."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from grader.hints.code import CHANGE_A_LIST, Code, called, last_name, names_read
from grader.hints.edits.edit import Edit, bracketed, is_number, replace_node, replace_operator
from grader.hints.evidence import Hint
from grader.hints.mutations import WRONG_CONDITION
from grader.judge.base import Arguments

_LOST = Hint("lost_result", "A value is computed and then lost. Should it be assigned, or returned?")
_IN_PLACE = Hint("assigns_none", "A method that changes its list returns None, and that None is assigned.")
_LOCAL = Hint("local_for_attribute", "A local variable is set where an attribute of self should be.")
_COPY = Hint("changed_in_loop", "A list is changed while a loop runs over it, so the loop skips items.")
_ELIF = Hint("if_for_elif", "Two branches can both run, but only one of them should. See elif.")
_ORDER = Hint(
    "statements_reversed", "Check the order of the statements, and the values that they start from."
)
_TOO_SOON = Hint("overwritten_too_soon", "A variable is changed while its old value is still needed.")
_START = Hint("wrong_start", "Check each starting value or base case, and the steps that build on it.")
_FLOOR = Hint("true_division", "A / keeps a fraction where a whole number is needed.")
_DIRECTION = Hint("sort_direction", "The values are sorted in the wrong direction.")
_KEY = Hint("missing_key", "Items are compared as they are, but something else should decide. See `key=`.")
_DIVISOR = Hint("wrong_ddof", "A variance or a standard deviation has the wrong divisor. Is it N or N - 1?")
_CASE = Hint("letter_case", "Capital and small letters are treated as different, but they should not be.")
_OR = Hint("or_with_constant", 'A test such as `x == "a" or "b"` is always true. Compare x with each value.')
_STEPS: dict[type, dict[str, Hint]] = {  # that an argument of this type may need first
    str: {
        "{}.lower()": _CASE,
        "{}.split()": Hint(
            "letters_for_words", "A text is taken letter by letter where its words are needed."
        ),
    },
    list: {
        "sorted({})": Hint(
            "not_sorted", "It is right on sorted values. What does it assume about their order?"
        ),
        "sorted(set({}))": Hint(
            "repeats_count", "It is right on sorted values with no repeats. What does it assume about them?"
        ),
    },
    dict: {"{}.items()": Hint("keys_for_items", "A loop over a dict gives only its keys. See `items`.")},
}
_OPTIONS = {  # that a call may lack
    **dict.fromkeys(["max", "min"], [("key=len", _KEY)]),
    **dict.fromkeys(["sorted", "sort"], [("reverse=True", _DIRECTION), ("key=len", _KEY)]),
    **dict.fromkeys(["std", "var"], [("ddof=1", _DIVISOR), ("ddof=0", _DIVISOR)]),
    "sort_values": [("ascending=False", _DIRECTION)],
}
_CONFUSED = {
    ("append", "extend"): Hint(
        "append_or_extend", "Adding one item and adding each item of a list are mixed up."
    ),
    ("sort", "argsort"): Hint("values_or_positions", "Sorted values and their positions are mixed up."),
    ("mean", "median"): Hint("mean_or_median", "A mean and a median are mixed up."),
    ("head", "tail"): Hint("head_or_tail", "The first rows and the last rows are mixed up."),
    ("keys", "values"): Hint("keys_or_values", "The keys and the values of a dict are mixed up."),
}


def misused_calls(code: Code) -> Iterator[Edit]:
    """Keep each lost result, and give each call an option that it may lack or the method that it may stand for."""
    for node in code.nodes:
        yield from _edits_of_statement(code, node)
        if isinstance(node, ast.Call):
            yield from _edits_of_call(code, node)


def missing_steps(code: Code, arguments: Arguments) -> Iterator[Edit]:
    """Sort, split or otherwise prepare an argument where it is first read."""
    for name, value in zip(code.parameters, arguments.values()):
        uses = [node for node in code.nodes if isinstance(node, ast.Name) and node.id == name]
        if uses and isinstance(uses[0].ctx, ast.Load):
            for step, hint in _STEPS.get(type(value), {}).items():
                yield replace_node(code, min(uses, key=code.span), step.format(name), hint)


def control_flow(code: Code) -> Iterator[Edit]:
    """Change each starting value, test for equality and quotient, and each pair of neighbouring statements."""
    for node in code.nodes:
        match node:
            case ast.Assign(value=start) | ast.Return(start) | ast.Call(ast.Attribute(_, "get"), [_, start]):
                if start and is_number(start, 0, 1):
                    yield replace_node(code, start, f"1 - {code.source(start)}", _START)
            case ast.Compare(_, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
                yield replace_node(code, node, f"(not {bracketed(code, node)})", WRONG_CONDITION)
            case ast.BinOp(left, ast.Div(), ast.Constant(int()) as right):
                yield replace_operator(code, left, right, "/", "//", _FLOOR)
            case ast.For(body=body) | ast.While(body=body) | ast.FunctionDef(body=body):
                for first, second in pairwise(body):
                    yield from _edits_of_neighbours(
                        code, first, second, not isinstance(node, ast.FunctionDef)
                    )


def _edits_of_statement(code: Code, node: ast.AST) -> Iterator[Edit]:
    match node:
        case ast.Expr(ast.Call() | ast.BinOp() as value) if called(value) not in ("print", *CHANGE_A_LIST):
            if subject := _subject(value):
                yield replace_node(code, node, f"{code.source(subject)} = {code.source(value)}", _LOST)
            yield replace_node(code, node, f"return {code.source(value)}", _LOST)
        case ast.Assign(value=value) if called(value) in CHANGE_A_LIST:
            yield replace_node(code, node, code.source(value), _IN_PLACE)
        case ast.Assign([ast.Name(name) as target]) if f"self.{name}".encode() in code.text:
            yield replace_node(code, target, f"{name} = self.{name}", _LOCAL)
        case ast.BoolOp(ast.Or(), [ast.Compare(left, [ast.Eq()], [first]), ast.Constant() as second, *rest]):
            values = ", ".join(map(code.source, [first, second, *rest]))
            yield replace_node(code, node, f"({code.source(left)} in ({values}))", _OR)
        case ast.For(iter=ast.Name(name) as items) if code.names & {"remove", "pop"}:
            yield replace_node(code, items, f"list({name})", _COPY)


def _subject(value: ast.expr) -> ast.expr | None:
    """Return the x of `x.upper()`, `sorted(x)` or `x + 1`, which its author may have meant to change."""
    match value:
        case ast.Call(ast.Attribute(ast.Name("np" | "pd")) | ast.Name(), [first, *_]) | ast.BinOp(first):
            return _subject(first)
        case ast.Call(ast.Attribute(owner)):
            return _subject(owner)
    return value if isinstance(value, ast.Name | ast.Attribute | ast.Subscript) else None


def _edits_of_call(code: Code, call: ast.Call) -> Iterator[Edit]:
    name, options = called(call), _OPTIONS.get(called(call), [])
    if name in ("max", "min", "sorted") and call.args and last_name(call.args[0]) in code.parameters:
        options = [*options, (f"key={last_name(call.args[0])}.get", _KEY)]
    for option, hint in options:
        kept = [keyword for keyword in call.keywords if keyword.arg != option.partition("=")[0]]
        texts = [*map(code.source, call.args), *map(ast.unparse, kept), option]
        yield replace_node(code, call, f"{code.source(call.func)}({', '.join(texts)})", hint)
    if name in ("argsort", "sort") and code.names & {"np", "argsort"}:
        yield replace_node(code, call, f"{code.source(call)}[::-1]", _DIRECTION)
    for pair, hint in _CONFUSED.items():
        if name in pair and isinstance(call.func, ast.Attribute):
            other = pair[1 - pair.index(name)]
            yield replace_node(code, call.func, f"{bracketed(code, call.func.value)}.{other}", hint)


def _edits_of_neighbours(code: Code, first: ast.stmt, second: ast.stmt, in_loop: bool) -> Iterator[Edit]:
    if isinstance(first, ast.If) and isinstance(second, ast.If):
        yield replace_node(code, second, f"el{code.source(second)}", _ELIF)
    if not in_loop or not names_read(first) | names_read(second):
        return
    (start, middle), (resume, stop) = code.span(first), code.span(second)
    above, between, below = (
        part.decode() for part in (code.text[:start], code.text[middle:resume], code.text[stop:])
    )
    swapped = code.source(second) + between + code.source(first)
    yield Edit(_ORDER, above + swapped + below, first.lineno, start)
    if isinstance(first, ast.Assign) and isinstance(second, ast.Assign):
        one, other, *values = (
            bracketed(code, node) for node in (first.targets[0], second.targets[0], first.value, second.value)
        )
        yield Edit(_TOO_SOON, f"{above}{one}, {other} = {', '.join(values)}{below}", first.lineno, start)
