"""Proposes edits to code on arrays: to the kind of product, an axis, a transpose or a dtype."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from grader.hints.code import Code, called, last_name
from grader.hints.edits.edit import NUMPY, Edit, bracketed, is_number, replace_node, replace_operator
from grader.hints.evidence import Hint

_ENTRYWISE = Hint("entrywise_product", "A `*` multiplies entry by entry where a matrix product is needed.")
_DIAGONAL = Hint("only_the_diagonal", "Multiplying by the identity matrix with `*` keeps only the diagonal.")
_MATRIX = Hint(
    "matrix_product", "A matrix product is used where the entries should be multiplied one by one."
)
_INNER = Hint(
    "inner_for_outer",
    "The product of two 1-D arrays is one number, with or without `.T`. Here their outer product is needed.",
)
_RECIPROCAL = Hint(
    "reciprocal_for_inverse", "Dividing by a matrix works entry by entry. Here its inverse is needed."
)
_ORDER = Hint("product_reversed", "The two sides of a matrix product are the wrong way round.")
_AXIS = Hint(
    "wrong_axis", "One step uses the wrong axis. Which axis runs along the rows, and which along the columns?"
)
_SOFTMAX = Hint(
    "wrong_axis", "A softmax or a logsumexp runs along the wrong axis. Which axis holds the classes?"
)
_NO_AXIS = Hint("no_axis", "A sum or a mean runs over the whole array, but it should run along one axis.")
_EXTRA_AXIS = Hint(
    "needless_axis", "A sum or a mean runs along one axis, but it should run over the whole array."
)
_KEEPDIMS = Hint("lost_axis", "A sum or a mean drops an axis that is still needed. See keepdims.")
_TRANSPOSE = Hint("wrong_transpose", "A transpose is missing, or there is an extra one.")
_INDICES = Hint("indices_swapped", "Two indices are the wrong way round.")
_INTEGERS = Hint("integer_array", "An array holds integers, so any fraction that is stored in it is lost.")
_REDUCTIONS = ("sum", "mean", "std", "var")
_NORMALISERS = ("softmax", "log_softmax", "logsumexp")


def products(code: Code) -> Iterator[Edit]:
    """Turn each product or inverse into another kind."""
    for node in code.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            yield from _edits_of_entrywise_product(code, node)
        elif matrix := _under_one(node):
            yield replace_node(code, node, f"{NUMPY}.linalg.inv({code.source(matrix)})", _RECIPROCAL)
        elif sides := _sides_of_matrix_product(node):
            yield from _edits_of_matrix_product(code, node, sides)


def axes(code: Code) -> Iterator[Edit]:
    """Change each axis, transpose, pair of indices and integer dtype."""
    for node in code.nodes:
        if isinstance(node, ast.Call):
            yield from _edits_of_axis(code, node)
            yield from _edits_of_dtype(code, node)
        elif isinstance(node, ast.Attribute) and node.attr == "T":
            yield replace_node(code, node, bracketed(code, node.value), _TRANSPOSE)
        elif isinstance(node, ast.Subscript):
            yield from _edits_of_index(code, node)


def _edits_of_entrywise_product(code: Code, product: ast.BinOp) -> Iterator[Edit]:
    """Yield the edits that turn a `*` into `@`, or that drop a factor which is an identity matrix."""
    left, right = product.left, product.right
    if _is_plainly_no_matrix(left) or _is_plainly_no_matrix(right):
        return
    for identity, other in (left, right), (right, left):
        if called(identity) in ("eye", "identity"):  # an @ would pass here too, but for the wrong reason
            yield replace_node(code, product, bracketed(code, other), _DIAGONAL)
            return
    yield replace_operator(code, left, right, "*", "@", _ENTRYWISE)
    if isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mult):
        factors = [bracketed(code, factor) for factor in (left.left, left.right, right)]
        yield replace_node(code, product, " @ ".join(factors), _ENTRYWISE)


def _edits_of_matrix_product(code: Code, product: ast.AST, sides: list[ast.expr]) -> Iterator[Edit]:
    """Yield the edits that make a matrix product outer, reversed or entrywise, or that transpose one side."""
    left, right = (bracketed(code, side) for side in sides)
    yield replace_node(code, product, f"{NUMPY}.multiply.outer({left}, {right})", _INNER)
    yield replace_node(code, product, f"({right} @ {left})", _ORDER)
    yield replace_node(code, product, f"({left} * {right})", _MATRIX)
    for side in sides:
        if isinstance(side, ast.Name):
            yield replace_node(code, side, f"{side.id}.T", _TRANSPOSE)


def _edits_of_index(code: Code, subscript: ast.Subscript) -> Iterator[Edit]:
    """Yield the edit that swaps `shape[0]` with `shape[1]`, or that swaps a pair of indices."""
    index = subscript.slice
    if last_name(subscript.value) == "shape" and is_number(index, 0, 1):
        yield replace(replace_node(code, index, f"1 - {code.source(index)}", _AXIS), fits_by_chance=True)
    elif isinstance(index, ast.Tuple) and len(index.elts) == 2:
        yield replace_node(code, index, ", ".join(map(code.source, reversed(index.elts))), _INDICES)


def _edits_of_axis(code: Code, call: ast.Call) -> Iterator[Edit]:
    """Yield the edits that add, change or remove a call's axis, or that add `keepdims=True`."""
    axis = _axis_of(call)
    if axis is None:
        if _is_reduction(call) and not _keyword(call, "axis", "dim"):
            yield from (_with_argument(code, call, f"axis={number}", _NO_AXIS) for number in (0, 1))
        return
    other = f"1 - {code.source(axis)}" if is_number(axis) else "0"
    yield replace_node(code, axis, other, _SOFTMAX if called(call) in _NORMALISERS else _AXIS)
    if (_is_reduction(call) or called(call) == "logsumexp") and not _keyword(call, "keepdims", "keepdim"):
        yield _with_argument(code, call, "keepdims=True", _KEEPDIMS)
        yield replace_node(code, axis, "None", _EXTRA_AXIS)


def _edits_of_dtype(code: Code, call: ast.Call) -> Iterator[Edit]:
    """Yield the edit that turns an integer dtype into float, or gives a call such as `zeros_like` that dtype."""
    dtype = _keyword(call, "dtype")
    if dtype and "int" in code.source(dtype):
        yield replace_node(code, dtype, "float", _INTEGERS)
    elif not dtype and called(call).endswith("_like"):
        yield _with_argument(code, call, "dtype=float", _INTEGERS)


def _axis_of(call: ast.Call) -> ast.expr | None:
    """Return the call's axis argument, if that is a literal 0, 1 or -1."""
    axis = _keyword(call, "axis", "dim")
    if axis is None and call.args and (_is_reduction(call) or called(call) in _NORMALISERS):
        axis = call.args[-1]
    return axis if axis and ast.unparse(axis) in ("0", "1", "-1") else None


def _keyword(call: ast.Call, *names: str) -> ast.expr | None:
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def _with_argument(code: Code, call: ast.Call, argument: str, hint: Hint) -> Edit:
    """Return the edit that adds an argument, given as text, at the end of a call."""
    opened = code.source(call).removesuffix(")").rstrip().rstrip(",")
    comma = ", " if call.args or call.keywords else ""
    return replace_node(code, call, f"{opened}{comma}{argument})", hint)


def _is_reduction(call: ast.Call) -> bool:
    """Return whether it is a call such as x.sum() or np.sum(x). Python's own sum takes no axis."""
    return called(call) in _REDUCTIONS and isinstance(call.func, ast.Attribute)


def _sides_of_matrix_product(node: ast.AST) -> list[ast.expr]:
    """Return the two sides of `a @ b` or of a call of `dot` or `matmul`; an empty list for any other node."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            return [left, right]
        case ast.Call(ast.Attribute(left, "dot" | "matmul"), [right]):
            return [left, right]
        case ast.Call(args=[left, right]) if called(node) in ("dot", "matmul"):
            return [left, right]
    return []


def _under_one(node: ast.AST) -> ast.expr | None:
    """Return the x of `1 / x` or of `x ** -1`."""
    match node:
        case ast.BinOp(left, ast.Div(), right) if is_number(left, 1):
            return right
        case ast.BinOp(left, ast.Pow(), right) if ast.unparse(right) == "-1":
            return left
    return None


def _is_plainly_no_matrix(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        node = node.operand
    if isinstance(node, ast.Attribute):
        return node.attr == "pi"
    return isinstance(node, ast.Constant | ast.List) or called(node) == "len"
