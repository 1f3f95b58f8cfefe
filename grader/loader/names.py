"""Finds the global names that a statement reads and binds."""

import __future__

import ast
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from opcode import opmap
from types import CodeType
from typing import Any

_IMPORT_NAME = opmap["IMPORT_NAME"]
_LOAD_GLOBAL = opmap["LOAD_GLOBAL"]
_STORE_GLOBAL = opmap["STORE_GLOBAL"]
_EXTENDED_ARG = opmap["EXTENDED_ARG"]
_LOADS = (_LOAD_GLOBAL, opmap["LOAD_NAME"])
_STORES = (_STORE_GLOBAL, opmap["STORE_NAME"])
_STORE_ATTR = opmap["STORE_ATTR"]
_DELETE_ATTR = opmap["DELETE_ATTR"]
_NAMING_OPCODE = re.compile(b"[%s]" % re.escape(bytes([_IMPORT_NAME, *_LOADS, *_STORES])))
_LOAD_GLOBAL_HAS_FLAG = sys.version_info >= (3, 11)  # in the lowest bit of its argument


@dataclass
class Names:
    """The globals that one top-level statement uses. "Later" means when a function that it defines is called."""

    binds: set[str] = field(default_factory=set)
    reads_now: set[str] = field(default_factory=set)
    reads_later: set[str] = field(default_factory=set)
    binds_later: set[str] = field(default_factory=set)  # through `global`
    imports: set[str] = field(default_factory=set)  # modules
    mentions: set[str] = field(default_factory=set)  # every global, module and attribute that it names
    sets_attribute: bool = False

    @property
    def reads(self) -> set[str]:
        return self.reads_now | self.reads_later


def compile_statement(node: ast.stmt, filename: str) -> CodeType:
    """Compile one statement. Its annotations are never evaluated, so one that names a missing import is harmless."""
    flags = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return compile(ast.Module([node], []), filename, "exec", flags, dont_inherit=True)


def run_code(code: CodeType, names: dict[str, Any], local_names: dict[str, Any] | None = None) -> Any:
    """Run compiled code and return its value. As in Jupyter, it may use `await` outside a function."""
    value = eval(code, names, local_names)
    if code.co_flags & inspect.CO_COROUTINE:
        return _event_loop().run_until_complete(value)
    return value


@functools.cache
def _event_loop() -> Any:
    """Return the one event loop of this process, so that a task can outlive the statement that made it."""
    import asyncio  # slow to import, and seldom needed

    return asyncio.new_event_loop()


def names_of(statement: ast.stmt) -> Names:
    """Return the globals that a statement uses, given its syntax tree."""
    return scan(compile_statement(statement, "<statement>"))


def scan(code: CodeType) -> Names:
    """Return the globals that compiled code uses.

    Bytecode already follows Python's rules of scope, and is many times quicker to walk than the syntax tree.
    """
    names = Names()
    for opcode, name in _naming_instructions(code):
        if opcode == _IMPORT_NAME:
            names.imports.add(name)
        elif opcode in _STORES:
            names.binds.add(name)
        elif name not in names.binds:  # otherwise it reads what it has just set itself
            names.reads_now.add(name)
    _add_mentions_and_inner_code(code, names)
    return names


def _add_mentions_and_inner_code(code: CodeType, names: Names) -> None:
    """Add to `names` all that the code mentions, and the globals of each function or class body inside it."""
    names.mentions.update(code.co_names)
    opcodes = code.co_code[::2]
    if _STORE_ATTR in opcodes or _DELETE_ATTR in opcodes:
        names.sets_attribute = True
    for inner in code.co_consts:
        if type(inner) is not CodeType:
            continue
        for opcode, name in _naming_instructions(inner):
            if opcode == _IMPORT_NAME:
                names.imports.add(name)
            elif opcode in _LOADS:
                names.reads_later.add(name)
            elif opcode == _STORE_GLOBAL:
                names.binds_later.add(name)
        _add_mentions_and_inner_code(inner, names)


def _naming_instructions(code: CodeType) -> Iterator[tuple[int, str]]:
    """Yield the opcode and the name of each instruction that imports a module, or loads or stores a global."""
    # An instruction is two bytes, an opcode and its argument. Searching them is far quicker than `dis`.
    bytecode = code.co_code
    for found in _NAMING_OPCODE.finditer(bytecode[::2]):
        at = 2 * found.start()
        opcode, index = bytecode[at], bytecode[at + 1]
        if at and bytecode[at - 2] == _EXTENDED_ARG:
            index += bytecode[at - 1] << 8
        if opcode == _LOAD_GLOBAL and _LOAD_GLOBAL_HAS_FLAG:
            index >>= 1
        yield opcode, code.co_names[index]


def mutated_names(node: ast.AST) -> set[str]:
    """Return the names whose objects the code plainly changes, as `table[i] = x` and `rows.append(x)` do."""
    found = set()
    for inner in ast.walk(node):
        match inner:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                found.add(root_name(inner))
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                found.add(root_name(method))
    return found


def called_names(node: ast.AST) -> set[str]:
    """Return the plain names that the code calls: `f` for `f(x)`, and nothing for `np.f(x)`."""
    calls = (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return {call.func.id for call in calls if isinstance(call.func, ast.Name)}


def root_name(node: ast.AST) -> str:
    """Return `table` for `table.rows[0]`, and an empty string if the chain does not start at a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        return node.id
    return ""
