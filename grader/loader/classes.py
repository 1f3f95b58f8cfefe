"""Splits a class whose methods are problems. Each method becomes a statement that binds `Class.method`."""

import ast
import copy
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from grader.loader.names import compile_statement
from grader.loader.repair import Broken, parse_cell
from grader.loader.statements import Source, Statement, is_stub, statement_of

_Node = TypeVar("_Node", bound=ast.AST)
_Class = tuple[Statement, ast.ClassDef]  # a class's statement, and that statement's node
_GENERATED = ("__init__", "__repr__", "__eq__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__")
_STARTS_METHOD = re.compile(r"(\s+)(?:@|(?:async\s+)?def\s)")
_CLASS_LINE = re.compile(r"(?!def |async )\w+ +(?P<name>\w+)(?: +extends\b)?(?P<rest>[^#]*)")
_BASE = re.compile(r"\w[\w.=]*")
_METHOD_NAME = re.compile(r"^\s*(?:async\s+)?def\s+(\w+)", re.MULTILINE)


def owners(graded: Iterable[str]) -> set[str]:
    """Return the classes whose methods are among these problems."""
    return {name.partition(".")[0] for name in graded if "." in name}


def classes_key(problem: str) -> str:
    """Return the key under which the answers hold one problem's classes, since two files may each have a `Net`."""
    return f"classes of {problem}"


def member_name(node: ast.AST | None) -> str:
    """Return the name that a statement in a class's body defines, or "" if it is not one plain name."""
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""


def is_called_unseen(method: str, roots: Collection[str]) -> bool:
    """Return whether the code of `roots` may call a method without naming it, as `len(x)` calls `__len__`.

    A constructor is taken to call only what it names.
    """
    is_special = method.startswith("__") or method == "forward"
    return is_special and not all(root.endswith(".__init__") for root in roots)


def repair_class(statement: Statement, graded: Collection[str]) -> Statement:
    """Repair a class that has a syntax error, so that other code can use it and the error is charged once.

    A faulty method is replaced by one that raises its error. An error above the methods is charged to the first
    graded method. A class that is one problem keeps its error.
    """
    source, starts = statement.source, _method_starts(statement)
    if not starts:
        return statement
    intact = _class_header(statement.first, source.lines[statement.first - 1 : starts[0]])
    node = intact or _mended_header(statement, starts[0])
    if node is None:
        return statement
    broken = {}
    for start, stop in zip(starts, [*starts[1:], statement.last]):
        piece = _parse_method(source, start, stop)
        if not isinstance(piece, Broken):
            node.body += piece.body
        elif name := _METHOD_NAME.search("\n".join(source.lines[start:stop])):
            stand_in = ast.parse(f"def {name[1]}(*a, **k): raise SyntaxError({piece.message!r})").body[0]
            node.body.append(put_on_line(stand_in, piece.line))
            broken[id(stand_in)] = Statement(source, start + 1, stop, error=(piece.line, piece.message))
    if not intact:
        broken |= _charge_first_method(statement, node, graded)
    repaired = statement_of(source, node, statement.is_fallback)
    if node.name in graded:
        repaired.error = statement.error
    return replace(repaired, last=statement.last, never_runs=statement.never_runs, parts=broken)


def _charge_first_method(
    statement: Statement, node: ast.ClassDef, graded: Collection[str]
) -> dict[int, Statement]:
    """Return the first graded method that is written, by `id` of node, as a statement that has the class's error."""
    for method in node.body:
        if f"{node.name}.{member_name(method)}" in graded and not is_stub(method):
            part = statement_of(statement.source, method)
            return {id(method): replace(part, first=statement.first, code=None, error=statement.error)}
    return {}


def _method_starts(statement: Statement) -> list[int]:
    """Return the index of each line on which a method of the class starts, with its decorators."""
    lines, indents = statement.source.lines, {}
    for index in range(statement.first, statement.last):
        if match := _STARTS_METHOD.match(lines[index]):
            indents[index] = len(match[1].expandtabs(4))
    deepest = min(indents.values(), default=0) + 1  # a deeper `def` is an inner function
    return [
        index
        for index, indent in indents.items()
        if indent <= deepest and not lines[index - 1].lstrip().startswith("@")
    ]


def _mended_header(statement: Statement, first_method: int) -> ast.ClassDef | None:
    """Parse the part of a class above its first method, with a `class` line made from the names on the faulty one."""
    lines = statement.source.lines[statement.first - 1 : first_method]
    for index, line in enumerate(lines):
        if match := _CLASS_LINE.match(line):
            bases = ", ".join(_BASE.findall(match["rest"]))
            mended = [*lines[:index], f"class {match['name']}({bases}):"]
            # The error may be in one of the lines below, which are then left out.
            whole = _class_header(statement.first, [*mended, *lines[index + 1 :]])
            return whole or _class_header(statement.first, mended)
    return None


def _class_header(first: int, lines: list[str]) -> ast.ClassDef | None:
    """Parse the lines of a class above its first method, which start at line `first`. Return None for an error."""
    code = [line for line in lines if line[:1].isspace() and line.lstrip()[:1] not in ("", "#")]
    indent = code[0].removesuffix(code[0].lstrip()) if code else " "
    node = _parse_class(first - 1, [*lines, f"{indent}pass"])
    if isinstance(node, Broken):
        return None
    return node


def _parse_method(source: Source, start: int, stop: int) -> ast.ClassDef | Broken:
    """Parse and compile some lines as the body of a class. Return that class, or a `Broken` with the error."""
    piece = _parse_class(start - 1, ["class _:", *source.lines[start:stop]])
    if not isinstance(piece, Broken) and (error := statement_of(source, piece).error):
        return Broken(start + 1, stop, *error, None)
    return piece


def _parse_class(lines_above: int, lines: list[str]) -> ast.ClassDef | Broken:
    """Return the class in these lines, numbered from after `lines_above`, or a `Broken` with the error."""
    pieces = parse_cell("\n" * lines_above + "\n".join(lines)).pieces
    for piece in pieces:
        if isinstance(piece, Broken):
            return piece
    if pieces and isinstance(pieces[0], ast.ClassDef):
        return pieces[0]
    first = lines_above + 1
    return Broken(first, lines_above + len(lines), first + 1, "SyntaxError: invalid syntax", None)


def put_on_line(node: _Node, line: int) -> _Node:
    """Put the node and all that is in it on one line, and return it."""
    for inner in ast.walk(node):
        if "lineno" in inner._attributes:
            vars(inner).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return node


def with_methods(statements: list[Statement], graded: Collection[str]) -> Iterator[Statement]:
    """Yield the statements, with each graded method after its class, or after the line that attaches it.

    Each graded class gets its shell and members. An untouched copy below an attempted one is marked never to run.
    """
    graded_classes = owners(graded)
    defined: dict[str, _Class] = {}
    attempted = set()
    for statement in statements:
        yield statement
        match statement.node:
            case ast.ClassDef(name) as node if statement.code:
                if name in graded_classes and not statement.is_superseded:
                    _split(statement, node, defined, graded)
                    methods = [part for own, part in statement.members.items() if f"{name}.{own}" in graded]
                    if not all(method.is_stub for method in methods):
                        attempted.add(name)
                    elif name in attempted:  # it is the stub again, below the work
                        statement.is_fallback = statement.never_runs = True
                    yield from methods
                defined[name] = statement, node
            case ast.Assign([ast.Attribute(ast.Name(name), own)], value) if f"{name}.{own}" in graded:
                yield _as_member(replace(statement, names=copy.deepcopy(statement.names)), name, own, value)


def _split(
    statement: Statement, node: ast.ClassDef, defined: dict[str, _Class], graded: Collection[str]
) -> None:
    """Give a class its shell and its members, with those that it inherits from the classes `defined` above it."""
    names = [base.id for base in node.bases if isinstance(base, ast.Name) and base.id != node.name]
    bases = [defined[name] for name in reversed(names) if name in defined]
    members: dict[str, Statement] = {}
    for home in [*bases, (statement, node)]:
        members.update(_members_in(*home, node.name, graded))
    for inner in ast.walk(node):  # a plain attribute may answer for a property
        match inner:
            case ast.Attribute(ast.Name("self"), own, ast.Store()) if f"{node.name}.{own}" in graded:
                reading = put_on_line(ast.Expr(ast.Name(node.name, ast.Load())), inner.lineno)
                members.setdefault(own, statement_of(statement.source, reading))
    for own, part in members.items():
        part.is_fallback, part.never_runs = statement.is_fallback, statement.never_runs
        # This gives None for an attribute that only the objects have.
        lookup = ast.parse(f"getattr({node.name}, {own!r}, None)", mode="eval").body
        statement.members[own] = _as_member(part, node.name, own, put_on_line(lookup, part.first))
    statement.shell = statement_of(statement.source, _without_methods(node))
    statement.shell.restored_note = statement.restored_note


def _members_in(
    home: Statement, node: ast.ClassDef, owner: str, graded: Collection[str]
) -> Iterator[tuple[str, Statement]]:
    """Yield the name and the statement of each member that a class's definition gives to the class `owner`."""
    written = {member_name(inner): inner for inner in node.body if member_name(inner)}
    if "__repr__" in written and f"{owner}.__str__" in graded:  # `str` falls back on it
        written.setdefault("__str__", written["__repr__"])
    for own, inner in written.items():
        part = home.parts.get(id(inner)) or statement_of(home.source, inner)
        yield own, replace(part, names=copy.deepcopy(part.names))  # each subclass binds it under its own name
    is_named_tuple = any("namedtuple" in ast.unparse(base).lower() for base in node.bases)
    if not node.decorator_list and not is_named_tuple:
        return
    # A named tuple, or a decorator such as @dataclass, writes special methods from the fields or other methods.
    fields = _without_methods(node)
    uses_methods = bool(written.keys() & {"__post_init__", "__new__"}) or is_stub(fields)
    for own in _GENERATED:
        if own not in written and f"{owner}.{own}" in graded:
            yield own, statement_of(home.source, node if uses_methods else fields)


def _without_methods(node: ast.ClassDef) -> ast.ClassDef:
    """Return a copy of a class that keeps only its fields and other plain statements."""
    bare = copy.copy(node)
    bare.body = [inner for inner in node.body if not isinstance(inner, ast.FunctionDef)]
    bare.body.append(put_on_line(ast.Pass(), node.lineno))
    return bare


def _as_member(part: Statement, owner: str, own: str, value: ast.expr) -> Statement:
    """Change a statement to bind `value` as "owner.own", which no student's code can spell, and return it."""
    part.names.binds = {f"{owner}.{own}"}
    part.names.reads_now.add(owner)
    part.names.reads_later.add(owner)
    if not part.error:
        binding = ast.Assign([ast.Name(f"{owner}.{own}", ast.Store())], value)
        binding.lineno = binding.end_lineno = part.first
        binding.col_offset = binding.end_col_offset = 0
        part.code = compile_statement(ast.fix_missing_locations(binding), part.source.filename)
    return part


def expose_attribute(namespace: dict[str, object], name: str) -> None:
    """Make `Class.member` a property if the student keeps it as a plain attribute, a field or a slot.

    A user of the class cannot tell them apart, and a property can be graded and stood in for.
    """
    owner, _, own = name.partition(".")
    found, kind = namespace[name], namespace.get(owner)
    if not own or not isinstance(kind, type) or callable(getter(found)):
        return

    def read(value: object) -> object:
        """Return the object's own attribute, or else the class's default. Raise AttributeError if it has neither."""
        if own not in vars(value) and found is None:
            raise AttributeError(f"{owner!r} object has no attribute {own!r}")
        return vars(value).get(own, found)

    def write(value: object, item: object) -> None:
        vars(value)[own] = item

    if hasattr(found, "__get__") and hasattr(found, "__set__"):  # a slot, which holds the value itself
        namespace[name] = property(lambda value: found.__get__(value), found.__set__)
    else:
        namespace[name] = property(read, write)
    setattr(kind, own, namespace[name])


def attach(namespace: dict[str, object], name: str) -> None:
    """Put what the namespace has as `Class.method` on that class, if the class has another version."""
    owner, _, own = name.partition(".")
    kind = namespace.get(owner)
    if not (own and name in namespace and isinstance(kind, type)):
        return
    method = getter(namespace[name])
    if getter(getattr(kind, own, None)) == method:
        return
    old = inspect.getattr_static(kind, own, None)
    if isinstance(old, staticmethod | classmethod):
        method = staticmethod(method)
    elif isinstance(old, property | cached_property):
        method = property(method, getattr(old, "fset", None))
    setattr(kind, own, method)


def getter(member: object) -> Any:
    """Return the function behind a property, since that is what is graded. Return any other member as it is."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, cached_property):
        return member.func
    return member
