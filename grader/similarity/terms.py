"""A computed value as a graph of operations, in one form however it was spelled."""

import math
from collections.abc import Iterable, Iterator

Spot = tuple[int, int]
"""An excerpt's index, and a line of it counted from 0. In prose, 0 and a word's index."""

MAX_OPERANDS = 16  # beyond it a sum is not flattened, or repeating x = x + x would double it each time
DEPTH = 3
_UNORDERED = {"add", "mul", "And", "Or", "Eq", "BitAnd", "BitOr", "maximum", "minimum"}
_OPERATORS = {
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
    """`labels[d]` names the operation together with all that lies up to d steps below it."""

    __slots__ = ("labels", "number", "operands", "operation", "spot")

    def __init__(self, operation: str, *operands: "Term", number: float | None = None) -> None:
        self.operation, self.operands, self.number = operation, operands, number
        self.spot: Spot | None = None
        self.labels = labels = [hash(operation)]
        for depth in range(DEPTH):
            below = [operand.labels[depth] for operand in operands]
            if operation in _UNORDERED:
                below.sort()
            labels.append(hash((operation, *below)) if below else labels[0])


UNSET = Term("unset")


def constant(value: object) -> Term:
    if isinstance(value, int | float) and abs(value) < 1e300:
        return Term(f"{value + 0.0:.9g}", number=float(value))
    return Term("text" if isinstance(value, str | bytes) else type(value).__name__)


def apply(operation: str, *operands: Term) -> Term:
    """An operator, by its name in `ast`, or a library's function or method."""
    match _OPERATORS.get(operation, operation), operands:
        case name, (a, *_) if name in _CONVERSIONS:
            return a
        case "Add", (_, _):
            return _gather("add", operands)
        case "Mult", (_, _):
            return _gather("mul", operands)
        case "USub", (a,):
            return _gather("mul", [constant(-1), a])
        case "Sub", (a, b):
            return _gather("add", [a, apply("USub", b)])
        case "Div", (a, b):
            return _gather("mul", [a, constant(1 / b.number) if b.number else Term("inverse", b)])
        case ("square", (a,)) | ("Pow", (a, Term(number=2))):
            return _gather("mul", [a, a])
        case "Pow", (a, Term(number=0.5)):
            return Term("sqrt", a)
        case "Gt", (a, b):
            return Term("Lt", b, a)
        case "GtE", (a, b):
            return apply("Not", Term("Lt", a, b))
        case "LtE", (a, b):
            return apply("Not", Term("Lt", b, a))
        case "NotEq" | "NotIn" | "IsNot" as name, _:
            return apply("Not", Term(name.replace("Not", ""), *operands))
        case "Not", (Term(operation="Not", operands=(a,)),):
            return a
        case "index", (Term(operation="shape", operands=(a,)), Term(number=0)):
            return Term("len", a)
        case "index", (Term(operation="Tuple", operands=items), Term(number=float(at))) if at in range(
            len(items)
        ):
            return items[int(at)]
        case "index", (a, Term(operation="each", operands=(over,))) if _walked(over) is a:
            return Term("each", a)
        case "each", (Term(operation="enumerate", operands=(a,)),):
            return Term("Tuple", Term("each", Term("range", Term("len", a))), Term("each", a))
        case "each", (Term(operation="zip", operands=items),):
            return Term("Tuple", *(Term("each", a) for a in items))
        case ("range", (Term(number=0), a)) | ("range", (Term(number=0), a, Term(number=1))):
            return Term("range", a)
        case "sum", (Term(operation="loop") as a,):
            return _summed(a)
        case name, _:
            return Term(name, *operands)
    raise AssertionError


def choice(test: Term, yes: Term, no: Term) -> Term:
    if yes is no or test.number is not None:
        return yes if test.number else no
    return Term("if", test.operands[0], no, yes) if test.operation == "Not" else Term("if", test, yes, no)


def loop(over: Term, result: Term) -> Term:
    return Term("loop", _walked(over), result)


def reachable(roots: Iterable[Term]) -> Iterator[Term]:
    """Each operation that these are made from, once."""
    seen, todo = set(), list(roots)
    while todo:
        if (term := todo.pop()).operands and term not in seen:
            seen.add(term)
            todo += term.operands
            yield term


def _gather(operation: str, operands: Iterable[Term]) -> Term:
    flat: list[Term] = []
    for term in operands:
        flat += term.operands if term.operation == operation and len(term.operands) < MAX_OPERANDS else [term]
    numbers = [term.number for term in flat if term.number is not None]
    number, neutral = (sum(numbers), 0) if operation == "add" else (math.prod(numbers), 1)
    rest = [term for term in flat if term.number is None]
    if number != neutral or not rest:
        rest.append(constant(number))
    return rest[0] if len(rest) == 1 else Term(operation, *rest)


def _walked(over: Term) -> Term:
    """A loop over range(len(x)) or enumerate(x) walks x."""
    match over:
        case Term(operation="enumerate", operands=(items,)):
            return items
        case Term(operation="range", operands=(Term(operation="len", operands=(items,)),)):
            return items
    return over


def _summed(term: Term, depth: int = 6) -> Term:
    """The sum of a list that a loop builds, as the loop that would keep a running total."""
    match term.operation, term.operands:
        case "List", ():
            return constant(0)
        case "append", (Term(operation="List", operands=()), item):
            return item
        case "loop" | "if", (head, *rest) if depth:
            return Term(term.operation, head, *(_summed(part, depth - 1) for part in rest))
    return Term("sum", term)
