"""Slips in a formula: an operator, a pair of brackets, a function."""

import ast
from collections.abc import Iterator

from grader.hints.code import Code, called
from grader.hints.edits.edit import Edit, is_number, rename_call, replace, replace_between
from grader.hints.patterns.answers import Hint

_SIGN = "wrong_sign_of_term", "One term has the wrong sign."
_BRACKETS = "misplaced_brackets", "An expression is not grouped as you mean it to be. Check its brackets."
_DIVIDES = "times_or_divided", "A product and a quotient are mixed up."
_ADDS = "plus_or_times", "A sum and a product are mixed up."
_DISTINCT = (
    "distinct_for_total",
    "The length of a dict is the number of its keys, where the total of its counts is meant.",
)
_STRICT = "wrong_comparison", "A comparison goes wrong when its two sides are equal."
_REVERSED = "reversed_comparison", "A comparison is the wrong way round."
_EXTREME = "wrong_extreme", "The largest and the smallest are mixed up."
_AVERAGE = "sum_or_mean", "A sum and a mean are mixed up."
_BASE = "wrong_base", "A logarithm has the wrong base."
_LOGIC = "any_or_all", "A condition asks for all of its parts where any should do, or the reverse."
_FACTOR = "extra_factor", "One term has a constant factor that it should not have."
_POWER = "extra_power", "One term has a power that it should not have."

_OPERATORS: dict[type, tuple[str, str, Hint]] = {
    ast.Add: ("+", "-", _SIGN),
    ast.Sub: ("-", "+", _SIGN),
    ast.Mult: ("*", "/", _DIVIDES),
    ast.Div: ("/", "*", _DIVIDES),
}
_RARE_OPERATORS: dict[type, tuple[str, str, Hint]] = {
    ast.BitXor: ("^", "**", ("caret_for_power", "In Python ^ is not a power. Write ** instead.")),
    ast.FloorDiv: ("//", "/", ("floor_division", "A // drops the fraction where it should be kept.")),
    ast.BitAnd: ("&", "|", _LOGIC),
    ast.BitOr: ("|", "&", _LOGIC),
    ast.And: ("and", "or", _LOGIC),
    ast.Or: ("or", "and", _LOGIC),
}
_COMPARISONS: dict[type, list[tuple[str, str, Hint]]] = {
    ast.Lt: [("<", "<=", _STRICT), ("<", ">", _REVERSED)],
    ast.Gt: [(">", ">=", _STRICT), (">", "<", _REVERSED)],
    ast.LtE: [("<=", "<", _STRICT), ("<=", ">=", _REVERSED)],
    ast.GtE: [(">=", ">", _STRICT), (">=", "<=", _REVERSED)],
}
_CONFUSED: dict[str, tuple[str, Hint]] = {
    name: (other, hint)
    for *pair, hint in [
        ("min", "max", _EXTREME),
        ("argmin", "argmax", _EXTREME),
        ("sum", "mean", _AVERAGE),
        ("any", "all", _LOGIC),
        ("std", "var", ("std_or_variance", "A standard deviation and a variance are mixed up.")),
    ]
    for name, other in (pair, pair[::-1])
} | {"log2": ("log", _BASE), "log10": ("log", _BASE)}
_NEEDLESS = {
    **dict.fromkeys(["abs", "fabs", "absolute"], "An absolute value throws away a sign that matters."),
    **dict.fromkeys(["set", "unique"], "Repeated values are dropped, and each of them should count."),
    **dict.fromkeys(["sorted", "sort"], "Values are sorted, and their order matters."),
    **dict.fromkeys(["round", "floor", "ceil"], "A value is rounded where it should be kept in full."),
    "sqrt": "There is a square root too many.",
    "exp": "There is an exponential too many.",
    "inv": "A matrix is inverted where it should be used as it is.",
}


def calls(code: Code) -> Iterator[Edit]:
    for node in code.nodes:
        if isinstance(node, ast.BinOp | ast.BoolOp) and type(node.op) in _RARE_OPERATORS:
            left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else node.values[:2]
            yield replace_between(code, left, right, *_RARE_OPERATORS[type(node.op)])
        elif isinstance(node, ast.Compare):
            for change in _COMPARISONS.get(type(node.ops[0]), []):
                yield replace_between(code, node.left, node.comparators[0], *change)
        elif isinstance(node, ast.Call):
            name = called(node)
            if name in _CONFUSED and (name != "sum" or isinstance(node.func, ast.Attribute)):
                yield rename_call(code, node, *_CONFUSED[name])
            if name == "len" and node.args and code.names & {"items", "values", "Counter", "get"}:
                yield replace(code, node, f"sum(({code.source(node.args[0])}).values())", _DISTINCT)
            if name in _NEEDLESS and node.args:
                yield replace(
                    code, node, f"({code.source(node.args[0])})", (f"extra_{name}", _NEEDLESS[name])
                )


def brackets(code: Code) -> Iterator[Edit]:
    """Turns `a op (b op c)` into `(a op b) op c`, and back, and moves a call's closing bracket."""
    symbols = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
    for node in code.nodes:
        if (inside := _sole_argument(node)) and isinstance(inside, ast.BinOp) and type(inside.op) in symbols:
            call = code.source(node).replace(code.source(inside), code.source(inside.left), 1)
            yield replace(
                code, node, f"({call} {symbols[type(inside.op)]} ({code.source(inside.right)}))", _BRACKETS
            )
        if not (isinstance(node, ast.BinOp) and (outer := symbols.get(type(node.op)))):
            continue
        if inside := _sole_argument(node.left):
            joined = f"({code.source(inside)}) {outer} ({code.source(node.right)})"
            yield replace(
                code,
                node,
                code.source(node.left).replace(f"({code.source(inside)}", f"({joined}", 1),
                _BRACKETS,
            )
        for inner, form in (
            (node.left, "({0}) {3} (({1}) {4} ({2}))"),
            (node.right, "(({0}) {3} ({1})) {4} ({2})"),
        ):
            if isinstance(inner, ast.BinOp) and (own := symbols.get(type(inner.op))):
                first = inner is node.left
                terms = (
                    [inner.left, inner.right, node.right] if first else [node.left, inner.left, inner.right]
                )
                signs = own + " " + outer if first else outer + " " + own
                if signs not in ("+ +", "+ -", "* *", "* /"):
                    text = form.format(*map(code.source, terms), *signs.split())
                    yield replace(code, node, f"({text})", _BRACKETS)


def operators(code: Code) -> Iterator[Edit]:
    for node in code.nodes:
        if isinstance(node, ast.AugAssign) and type(node.op) in _OPERATORS:
            yield replace_between(code, node.target, node.value, *_OPERATORS[type(node.op)])
        elif (
            isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and not is_number(node.operand, 1)
        ):
            yield replace(code, node, f"({code.source(node.operand)})", _SIGN)
        elif isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS and not is_number(node.right, 1):
            yield replace_between(code, node.left, node.right, *_OPERATORS[type(node.op)])
    for node in code.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div | ast.Pow):
            hint = _POWER if isinstance(node.op, ast.Pow) else _FACTOR
            if is_number(node.right):
                yield replace(code, node, f"({code.source(node.left)})", hint)
            elif is_number(node.left) and isinstance(node.op, ast.Mult):
                yield replace(code, node, f"({code.source(node.right)})", hint)
    for node in code.nodes:
        if isinstance(node, ast.AugAssign | ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult):
            sides = (node.target, node.value) if isinstance(node, ast.AugAssign) else (node.left, node.right)
            old, new = "+*" if isinstance(node.op, ast.Add) else "*+"
            yield replace_between(code, *sides, old, new, _ADDS)


def _sole_argument(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and called(node) in ("sum", "mean", "sqrt", "exp", "log") and node.args:
        return node.args[0]
    return None
