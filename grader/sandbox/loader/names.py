"""Which globals a statement reads and binds."""

import __future__

import ast
import re
import sys
from dataclasses import dataclass, field
from opcode import opmap
from types import CodeType

_LOAD_GLOBAL, _EXTENDED, _IMPORT = opmap["LOAD_GLOBAL"], opmap["EXTENDED_ARG"], opmap["IMPORT_NAME"]
_LOAD_NAME, _STORE_NAME, _STORE_GLOBAL = opmap["LOAD_NAME"], opmap["STORE_NAME"], opmap["STORE_GLOBAL"]
_NAMING = re.compile(
    b"[%s]" % re.escape(bytes([_LOAD_GLOBAL, _IMPORT, _LOAD_NAME, _STORE_NAME, _STORE_GLOBAL]))
)
_GLOBAL_SHIFT = 1 if sys.version_info >= (3, 11) else 0  # the low bit became a flag
_ATTRIBUTE_STORES = opmap["STORE_ATTR"], opmap["DELETE_ATTR"]


@dataclass
class Names:
    binds: set[str] = field(default_factory=set)
    reads_now: set[str] = field(default_factory=set)  # as the statement runs
    reads_later: set[str] = field(default_factory=set)  # in the functions that it makes
    binds_later: set[str] = field(default_factory=set)  # by `global`
    imports: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)  # attributes too
    sets_attribute: bool = False

    @property
    def reads(self) -> set[str]:
        return self.reads_now | self.reads_later


def scan(code: CodeType, outer: Names | None = None) -> Names:
    """Reads the bytecode, which has Python's own scoping and is many times quicker to walk than the tree."""
    names = outer or Names()
    names.mentions.update(code.co_names)
    raw = code.co_code
    operations = raw[::2]
    names.sets_attribute |= any(store in operations for store in _ATTRIBUTE_STORES)
    for found in _NAMING.finditer(operations):
        at = 2 * found.start()
        op, index = raw[at], raw[at + 1]
        if at and raw[at - 2] == _EXTENDED:
            index += raw[at - 1] << 8
        name = code.co_names[index >> _GLOBAL_SHIFT if op == _LOAD_GLOBAL else index]
        if op == _IMPORT:
            names.imports.add(name)
        elif op in (_LOAD_GLOBAL, _LOAD_NAME):
            if outer:
                names.reads_later.add(name)
            elif name not in names.binds:
                names.reads_now.add(name)
        elif not outer:
            names.binds.add(name)
        elif op == _STORE_GLOBAL:
            names.binds_later.add(name)
    for constant in code.co_consts:
        if type(constant) is CodeType:
            scan(constant, names)
    return names


def names_of(statement: ast.stmt) -> Names:
    """For one that is not compiled yet."""
    flags = __future__.annotations.compiler_flag
    return scan(compile(ast.Module([statement], []), "<statement>", "exec", flags, dont_inherit=True))


def written_into(node: ast.AST) -> set[str]:
    """The names that `node` plainly changes, as `table[i] = x` and `rows.append(x)` do."""
    found = set()
    for inner in ast.walk(node):
        match inner:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                found.add(root_name(inner))
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                found.add(root_name(method))
    return found


def called_names(node: ast.AST) -> set[str]:
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return {call.func.id for call in calls if isinstance(call.func, ast.Name)}


def root_name(node: ast.AST) -> str:
    """`table` for `table.rows[0]`; empty where the chain does not start at a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
