"""Edits of a function that keep what it computes. Honest students have some as habits, and copiers use all."""

import ast
import copy
import random
from collections.abc import Callable

Edit = Callable[[ast.FunctionDef, random.Random], None]
_FLIPPED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.Eq}


def rename(function: ast.FunctionDef, new_name: Callable[[str], str], parameters: bool) -> None:
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    given = [argument.arg for argument in function.args.args]
    taken = {name.id for name in names} | set(given)
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)} - set(given)
    new = {}
    for old in sorted(own) + (given if parameters else []):
        if (chosen := new_name(old)) not in taken:
            new[old] = chosen
            taken.add(chosen)
    for name in names:
        name.id = new.get(name.id, name.id)
    for argument in (node for node in ast.walk(function) if isinstance(node, ast.arg)):
        argument.arg = new.get(argument.arg, argument.arg)


def use_methods(function: ast.FunctionDef, rng: random.Random) -> None:
    """Rewrite np.sum(x) as x.sum()."""
    for node in ast.walk(function):
        match node:
            case ast.Call(
                ast.Attribute(ast.Name("np"), "sum" | "mean" | "any" | "std") as called, [first, *rest]
            ):
                if rng.random() < 0.8:
                    called.value, node.args = first, rest


def swap_operands(function: ast.FunctionDef, rng: random.Random) -> None:
    for node in ast.walk(function):
        if rng.random() >= 0.6:
            continue
        match node:
            case ast.BinOp(left, ast.Mult(), right):
                node.left, node.right = right, left
            case ast.Compare(left, [operator], [right]) if type(operator) in _FLIPPED:
                node.left, node.ops, node.comparators = right, [_FLIPPED[type(operator)]()], [left]
            case ast.If(test, yes, no) if no:
                node.test, node.body, node.orelse = ast.UnaryOp(ast.Not(), test), no, yes


def each_statement(edit: Callable[[ast.stmt, random.Random], list[ast.stmt] | None], share: float) -> Edit:
    """Return an edit that tries `edit` on this share of a function's statements."""

    def replace(statement: ast.stmt, rng: random.Random) -> list[ast.stmt]:
        if rng.random() < share and (edited := edit(statement, rng)):
            return edited
        return [statement]

    def apply(function: ast.FunctionDef, rng: random.Random) -> None:
        for node in list(ast.walk(function)):
            if isinstance(node, ast.stmt) and hasattr(node, "body"):
                node.body = [new for old in node.body for new in replace(old, rng)]

    return apply


def _parse(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _spell_out(node: ast.stmt, rng: random.Random) -> list[ast.stmt] | None:
    if isinstance(node, ast.AugAssign):
        value = ast.BinOp(copy.deepcopy(node.target), node.op, node.value)
        return _parse(f"{ast.unparse(node.target)} = {ast.unparse(value)}")
    return None


def _name_a_part(node: ast.stmt, rng: random.Random) -> list[ast.stmt] | None:
    name = f"{rng.choice(['term', 'part', 'tmp', 'val'])}{rng.randrange(1000)}"
    match node:
        case ast.Return(ast.BinOp() as owner) | ast.Assign(value=ast.BinOp() as owner):
            side = rng.choice(["left", "right"])
        case ast.Return(value) if value:
            owner, side = node, "value"
        case _:
            return None
    part = getattr(owner, side)
    if isinstance(part, ast.Name | ast.Constant):
        return None
    setattr(owner, side, ast.Name(name, ast.Load()))
    return [*_parse(f"{name} = {ast.unparse(part)}"), node]


def _as_while(node: ast.stmt, rng: random.Random) -> list[ast.stmt] | None:
    match node:
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [*start, stop])) if len(start) < 2:
            if not any(isinstance(part, ast.Continue) for part in ast.walk(node)):
                first = ast.unparse(start[0]) if start else 0
                made = _parse(f"{name} = {first}\nwhile {name} < {ast.unparse(stop)}:\n {name} += 1")
                made[1].body[:0] = node.body
                return made
    return None


def _by_index(node: ast.stmt, rng: random.Random) -> list[ast.stmt] | None:
    match node:
        case ast.For(ast.Name(name), ast.Name(items)) if items not in ("counts", "contexts"):
            (loop,) = _parse(f"for {name}_at in range(len({items})):\n {name} = {items}[{name}_at]")
            loop.body += node.body
            return [loop]
    return None


def _pad(node: ast.stmt, rng: random.Random) -> list[ast.stmt]:
    number = rng.randrange(100)
    idle = [f"spare{number} = {number}", f"seen{number} = []", "assert True", f"if False:\n print({number})"]
    return [*_parse(rng.choice(idle)), node]


def _wrap_in_float(node: ast.stmt, rng: random.Random) -> list[ast.stmt] | None:
    is_number = isinstance(node, ast.Return) and not isinstance(node.value, ast.Tuple)
    return _parse(f"return float({ast.unparse(node.value)})") if is_number else None


def reorder(function: ast.FunctionDef, rng: random.Random) -> None:
    """Swap neighbouring assignments that do not touch each other's names."""
    body = function.body
    for at in range(len(body) - 1):
        pair = body[at : at + 2]
        if all(isinstance(node, ast.Assign) for node in pair) and rng.random() < 0.7:
            written = [_names(node.targets[0]) for node in pair]
            if not (written[0] & _names(pair[1]) or written[1] & _names(pair[0])):
                body[at : at + 2] = pair[::-1]


def move_to_helper(function: ast.FunctionDef, rng: random.Random) -> None:
    if rng.random() < 0.5:
        given = ", ".join(argument.arg for argument in function.args.args)
        helper, call = _parse(f"def compute({given}): pass\nreturn compute({given})")
        helper.body, function.body = function.body, [helper, call]


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


spell_out = each_statement(_spell_out, 0.8)
name_parts = each_statement(_name_a_part, 0.5)
while_loops = each_statement(_as_while, 0.7)
index_loops = each_statement(_by_index, 0.7)
pad = each_statement(_pad, 0.3)
wrap_in_float = each_statement(_wrap_in_float, 1)
