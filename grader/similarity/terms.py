"""Represents a computed value as a graph of operations, in one form however it was spelled."""

import math
from collections.abc import Iterable, Iterator

Spot = tuple[int, int]
"""An excerpt's index, and a line of it counted from 0. In prose, it is 0 and a word's index."""

Piece = tuple[int, Spot]
"""The hash of a small part of an answer, and where that part stands."""

MAX_OPERANDS = 16  # A longer sum is not flattened, or each repeat of x = x + x would double it.
MAX_SUMMED_DEPTH = 6
DEPTH = 3

_UNORDERED = {"add", "mul", "And", "Or", "Eq", "BitAnd", "BitOr", "maximum", "minimum"}
_SYNONYMS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mult",
    "divide": "Div",
    "negative": "USub",
    "power": "Pow",
    "pow": "Pow",
    "dot": "MatMult",
    "matmul": "MatMult",
    "transpose": "T",
    "flatten": "ravel",
    "average": "mean",
}
_CONVERSIONS = {"float", "int", "list", "array", "asarray", "copy", "astype", "item", "tolist", "UAdd"}


class Term:
    """An operation on other terms. `labels[d]` is a hash of it with all that lies up to d steps below it."""

    __slots__ = ("labels", "number", "operands", "operation", "spot")

    def __init__(self, operation: str, *operands: "Term", number: float | None = None) -> None:
        self.operation, self.operands, self.number = operation, operands, number
        self.spot: Spot | None = None
        self.labels: list[int] = [hash(operation)] * (DEPTH + 1)
        if not operands:
            return
        for depth, below in zip(range(1, DEPTH + 1), zip(*[operand.labels for operand in operands])):
            self.labels[depth] = hash((operation, *(sorted(below) if operation in _UNORDERED else below)))


UNSET = Term("unset")

Operands = tuple[Term, ...]


def constant(value: object) -> Term:
    """Return the term for a literal. All strings are one term, since a copier can reword them freely."""
    if isinstance(value, int | float) and abs(value) < 1e300:
        return Term(f"{value + 0.0:.9g}", number=float(value))
    if isinstance(value, str | bytes):
        return Term("text")
    return Term(type(value).__name__)


def apply(operation: str, *operands: Term) -> Term:
    """Return the term for an operator, by its name in `ast`, or for a library's function or method."""
    name = _SYNONYMS.get(operation, operation)
    if name in _CONVERSIONS and operands:
        return operands[0]
    return (
        _arithmetic(name, operands)
        or _comparison(name, operands)
        or _indexing(name, operands)
        or _iteration(name, operands)
        or Term(name, *operands)
    )


def _arithmetic(name: str, operands: Operands) -> Term | None:
    """Rewrite arithmetic as sums and products. Like the three functions below, return None for anything else."""
    match name, operands:
        case "Add", (_, _):
            return _flatten("add", operands)
        case "Mult", (_, _):
            return _flatten("mul", operands)
        case "USub", (a,):
            return _flatten("mul", [constant(-1), a])
        case "Sub", (a, b):
            return _flatten("add", [a, apply("USub", b)])
        case "Div", (a, b):
            return _flatten("mul", [a, constant(1 / b.number) if b.number else Term("inverse", b)])
        case ("square", (a,)) | ("Pow", (a, Term(number=2))):
            return _flatten("mul", [a, a])
        case "Pow", (a, Term(number=0.5)):
            return Term("sqrt", a)
    return None


def _comparison(name: str, operands: Operands) -> Term | None:
    """Rewrite a comparison with `<` and `not` alone. Return None if there is nothing to rewrite."""
    match name, operands:
        case "Gt", (a, b):
            return Term("Lt", b, a)
        case "GtE", (a, b):
            return apply("Not", Term("Lt", a, b))
        case "LtE", (a, b):
            return apply("Not", Term("Lt", b, a))
        case "NotEq" | "NotIn" | "IsNot", _:
            return apply("Not", Term(name.replace("Not", ""), *operands))
        case "Not", (Term(operation="Not", operands=(a,)),):
            return a
    return None


def _indexing(name: str, operands: Operands) -> Term | None:
    """Rewrite x.shape[0] as len(x), (a, b)[0] as a, and x[i] in a loop over x's indices as x's item."""
    if name != "index":
        return None
    match operands:
        case Term(operation="shape", operands=(a,)), Term(number=0):
            return Term("len", a)
        case Term(operation="Tuple", operands=items), Term(number=float(at)) if at in range(len(items)):
            return items[int(at)]
        case a, Term(operation="each", operands=(over,)) if _looped_over(over) is a:
            return Term("each", a)
    return None


def _iteration(name: str, operands: Operands) -> Term | None:
    """Rewrite enumerate, zip, range and the sum of a list as a plain loop would have them."""
    match name, operands:
        case "each", (Term(operation="enumerate", operands=(a,)),):
            return Term("Tuple", Term("each", Term("range", Term("len", a))), Term("each", a))
        case "each", (Term(operation="zip", operands=items),):
            return Term("Tuple", *(Term("each", a) for a in items))
        case ("range", (Term(number=0), a)) | ("range", (Term(number=0), a, Term(number=1))):
            return Term("range", a)
        case "sum", (Term(operation="loop") as a,):
            return _summed(a, MAX_SUMMED_DEPTH)
    return None


def choice(test: Term, yes: Term, no: Term) -> Term:
    """Return the term for `yes if test else no`."""
    if yes is no:
        return yes
    if test.number is not None:
        return yes if test.number else no
    if test.operation == "Not":
        return Term("if", test.operands[0], no, yes)
    return Term("if", test, yes, no)


def loop(over: Term, result: Term) -> Term:
    """Return the term for a value that a loop leaves behind."""
    return Term("loop", _looped_over(over), result)


def reachable(roots: Iterable[Term]) -> Iterator[Term]:
    """Yield each operation that these terms are made from, once."""
    seen, todo = set(), list(roots)
    while todo:
        term = todo.pop()
        if term.operands and term not in seen:
            seen.add(term)
            todo += term.operands
            yield term


def _flatten(operation: str, operands: Iterable[Term]) -> Term:
    """Return a sum or a product with nested ones merged into it, and its numbers folded into one."""
    flat: list[Term] = []
    for term in operands:
        if term.operation == operation and len(term.operands) < MAX_OPERANDS:
            flat += term.operands
        else:
            flat.append(term)
    return _fold_numbers(operation, flat)


def _fold_numbers(operation: str, flat: list[Term]) -> Term:
    """Return the sum or product of these terms, with their numbers folded into one, or dropped if neutral."""
    fold = sum if operation == "add" else math.prod
    number = fold([term.number for term in flat if term.number is not None])
    rest = [term for term in flat if term.number is None]
    if number != fold([]) or not rest:  # Adding 0, or multiplying by 1, is left out.
        rest.append(constant(number))
    if len(rest) == 1:
        return rest[0]
    return Term(operation, *rest)


def _looped_over(over: Term) -> Term:
    """Return x for range(len(x)) or enumerate(x), and any other term as it is."""
    match over:
        case Term(operation="enumerate", operands=(items,)):
            return items
        case Term(operation="range", operands=(Term(operation="len", operands=(items,)),)):
            return items
    return over


def _summed(term: Term, depth: int) -> Term:
    """Rewrite the sum of a list that a loop builds as the loop that would keep a running total."""
    match term.operation, term.operands:
        case "List", ():
            return constant(0)
        case "append", (Term(operation="List", operands=()), item):
            return item
        case "loop" | "if", (head, *rest) if depth:
            return Term(term.operation, head, *(_summed(part, depth - 1) for part in rest))
    return Term("sum", term)
