"""Slips with arrays: the kind of product, an axis, a transpose, a dtype."""

import ast
from collections.abc import Iterator

from grader.hints.code import Code, called
from grader.hints.edits.edit import Edit, is_number, loosely, replace, replace_between

_ENTRYWISE = "entrywise_product", "A `*` multiplies entry by entry where a matrix product is meant."
_DIAGONAL = (
    "only_the_diagonal",
    "Multiplying by the identity, entry by entry, keeps only a matrix's diagonal.",
)
_MATRIX = "matrix_product", "A matrix product stands where the entries should be multiplied one by one."
_INNER = (
    "inner_for_outer",
    "A product of two 1-D arrays is one number, with or without `.T`, where their outer product is meant.",
)
_RECIPROCAL = (
    "reciprocal_for_inverse",
    "Dividing by a matrix works entry by entry, where its inverse is meant.",
)
_ORDER = "product_reversed", "The two sides of a matrix product are the wrong way round."
_AXIS = "wrong_axis", "One step uses the wrong axis. Which runs along the rows, and which along the columns?"
_SOFTMAX = "wrong_axis", "A softmax or a logsumexp runs along the wrong axis. Which one holds the classes?"
_NO_AXIS = "no_axis", "A sum or a mean runs over the whole array where it should run along one axis."
_EXTRA_AXIS = "needless_axis", "A sum or a mean runs along one axis where it should run over the whole array."
_KEEPDIMS = "lost_axis", "A sum or a mean drops its axis, so the result then lines up with the wrong one."
_TRANSPOSE = "wrong_transpose", "A matrix is transposed where it should not be, or the reverse."
_INDICES = "indices_swapped", "Two indices are the wrong way round."
_INTEGERS = "integer_array", "An array is made to hold integers, so the fractions stored in it are lost."
_NUMPY = "__import__('numpy')"  # under whatever name the student has it
_REDUCTIONS = ("sum", "mean", "std", "var")
_NORMALISERS = ("softmax", "log_softmax", "logsumexp")


def products(code: Code) -> Iterator[Edit]:
    for node in code.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            if masked := _masked(node):
                yield replace(code, node, f"({code.source(masked)})", _DIAGONAL)
            elif not any(map(_is_plainly_a_number, (node.left, node.right))):
                yield replace_between(code, node.left, node.right, "*", "@", _ENTRYWISE)
                if isinstance(node.left, ast.BinOp) and isinstance(node.left.op, ast.Mult):
                    chain = (node.left.left, node.left.right, node.right)
                    yield replace(code, node, " @ ".join(f"({code.source(x)})" for x in chain), _ENTRYWISE)
        elif matrix := _reciprocated(node):
            yield replace(code, node, f"{_NUMPY}.linalg.inv({code.source(matrix)})", _RECIPROCAL)
        elif sides := _factors(node):
            left, right = (f"({code.source(side)})" for side in sides)
            yield replace(code, node, f"{_NUMPY}.multiply.outer({left}, {right})", _INNER)
            yield replace(code, node, f"({right} @ {left})", _ORDER)
            yield replace(code, node, f"({left} * {right})", _MATRIX)
            for side in sides:
                if isinstance(side, ast.Name):
                    yield replace(code, side, f"{side.id}.T", _TRANSPOSE)


def axes(code: Code) -> Iterator[Edit]:
    for node in code.nodes:
        if isinstance(node, ast.Call):
            yield from _in_call(code, node)
        elif isinstance(node, ast.Attribute) and node.attr == "T":
            yield replace(code, node, f"({code.source(node.value)})", _TRANSPOSE)
        elif isinstance(node, ast.Subscript):
            index = node.slice
            if getattr(node.value, "attr", "") == "shape" and is_number(index, 0, 1):
                yield from loosely([replace(code, index, f"1 - {code.source(index)}", _AXIS)])
            elif isinstance(index, ast.Tuple) and len(index.elts) == 2:
                yield replace(code, index, ", ".join(map(code.source, index.elts[::-1])), _INDICES)


def _in_call(code: Code, call: ast.Call) -> Iterator[Edit]:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    opened = code.source(call)[:-1].rstrip().rstrip(",") + ", " * bool(call.args or keywords)
    reduces = called(call) in _REDUCTIONS and isinstance(call.func, ast.Attribute)
    axis = keywords.get("axis") or keywords.get("dim")
    axis = axis or (call.args[-1] if (reduces or called(call) in _NORMALISERS) and call.args else None)
    if axis and (is_number(axis, 0, 1) or ast.unparse(axis) == "-1"):
        other = f"1 - {code.source(axis)}" if is_number(axis) else "0"
        yield replace(code, axis, other, _SOFTMAX if called(call) in _NORMALISERS else _AXIS)
        if (reduces or called(call) == "logsumexp") and not {"keepdims", "keepdim"} & keywords.keys():
            yield replace(code, call, f"{opened}keepdims=True)", _KEEPDIMS)
            yield replace(code, axis, "None", _EXTRA_AXIS)
    elif reduces and not {"axis", "dim"} & keywords.keys():
        for number in 0, 1:
            yield replace(code, call, f"{opened}axis={number})", _NO_AXIS)
    if "dtype" in keywords and "int" in code.source(keywords["dtype"]):
        yield replace(code, keywords["dtype"], "float", _INTEGERS)
    elif called(call).endswith("_like") and "dtype" not in keywords:
        yield replace(code, call, f"{opened}dtype=float)", _INTEGERS)


def _masked(product: ast.BinOp) -> ast.expr | None:
    """What is multiplied by an identity matrix. With `@` there, the edit would pass for the wrong reason."""
    for mask, other in (product.left, product.right), (product.right, product.left):
        if isinstance(mask, ast.Call) and called(mask) in ("eye", "identity"):
            return None if _is_plainly_a_number(other) else other
    return None


def _factors(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        return [node.left, node.right]
    if isinstance(node, ast.Call) and called(node) in ("dot", "matmul"):
        if len(node.args) == 1 and isinstance(node.func, ast.Attribute):
            return [node.func.value, node.args[0]]
        return node.args if len(node.args) == 2 else []
    return []


def _reciprocated(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div) and is_number(node.left, 1):
        return node.right
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow) and ast.unparse(node.right) == "-1":
        return node.left
    return None


def _is_plainly_a_number(node: ast.expr) -> bool:
    if isinstance(node, ast.UnaryOp):
        node = node.operand
    return (
        isinstance(node, ast.Constant | ast.List)
        or called(node) == "len"
        or getattr(node, "attr", "") == "pi"
    )
