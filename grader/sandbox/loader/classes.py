"""Classes whose methods are problems. Each method becomes a statement of its own, which binds `Class.method`."""

import ast
import copy
import inspect
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from grader.sandbox.loader.repair import Broken, parse_cell
from grader.sandbox.loader.statements import Statement, compiled, statement_of

_GENERATED = ("__init__", "__repr__", "__eq__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__")
_STARTS_METHOD = re.compile(r"(\s+)(?:@|(?:async\s+)?def\s)")
_METHOD_NAME = re.compile(r"^\s*(?:async\s+)?def\s+(\w+)", re.MULTILINE)


def owners(graded: Iterable[str]) -> set[str]:
    return {name.partition(".")[0] for name in graded if "." in name}


def member_name(node: ast.AST | None) -> str:
    """What a statement in a class's body defines; empty if it is not one plain name."""
    match node:
        case ast.FunctionDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return ""


def is_called_unseen(method: str, roots: Collection[str]) -> bool:
    """Whether code may call it without naming it. A constructor is taken to call only what it names."""
    is_special = method.startswith("__") or method == "forward"
    return is_special and not all(root.endswith(".__init__") for root in roots)


def mended(statement: Statement) -> Statement:
    """A class that is not Python, with each method that is to blame replaced by one that says so."""
    source, lines = statement.source, statement.source.lines
    found = {n: m[1] for n in range(statement.first, statement.last) if (m := _STARTS_METHOD.match(lines[n]))}
    indent = min((len(space.expandtabs(4)) for space in found.values()), default=0)
    starts = [n for n, space in found.items() if len(space.expandtabs(4)) <= indent + 1]
    starts = [n for n in starts if not lines[n - 1].lstrip().startswith("@")]
    if not starts:
        return statement
    head = [*lines[statement.first - 1 : starts[0]]]
    indents = (line[: -len(line.lstrip())] for line in head[1:] if line.strip()[:1] not in ("", "#"))
    node = _class_at(statement.first - 1, [*head, f"{next(indents, ' ')}pass"])
    if isinstance(node, Broken):
        return statement
    broken = []
    for start, stop in zip(starts, [*starts[1:], statement.last]):
        piece = _class_at(start - 1, ["class _:", *lines[start:stop]])
        if not isinstance(piece, Broken) and (error := statement_of(source, piece).error):
            piece = Broken(start + 1, stop, *error, None)
        if not isinstance(piece, Broken):
            node.body += piece.body
        elif name := _METHOD_NAME.search("\n".join(lines[start:stop])):
            stand_in = ast.parse(f"def {name[1]}(*a, **k): raise SyntaxError({piece.message!r})").body[0]
            node.body.append(located(stand_in, piece.line))
            broken.append((stand_in, Statement(source, start + 1, stop, error=(piece.line, piece.message))))
    made = replace(statement_of(source, node, statement.guarded), last=statement.last, aside=statement.aside)
    made.parts = {id(stand_in): member for stand_in, member in broken}
    return made


def located(node: Any, line: int) -> Any:
    """Puts all of the node on that line."""
    for inner in ast.walk(node):
        if "lineno" in inner._attributes:
            vars(inner).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return node


def _class_at(above: int, lines: list[str]) -> ast.ClassDef | Broken:
    """Parses lines that have `above` others before them."""
    pieces = parse_cell("\n" * above + "\n".join(lines)).pieces
    fallback = Broken(above + 1, above + len(lines), above + 2, "SyntaxError: invalid syntax", None)
    first = next((piece for piece in pieces if isinstance(piece, Broken)), pieces[0] if pieces else None)
    return first if isinstance(first, Broken | ast.ClassDef) else fallback


def with_methods(statements: list[Statement], graded: Collection[str]) -> Iterator[Statement]:
    """The statements, with each graded method after its class, or after the line that attaches it."""
    classes, defined, written = owners(graded), dict[str, Statement](), set[str]()
    for statement in statements:
        yield statement
        match statement.node:
            case ast.ClassDef(name) if statement.code:
                if name in classes and not statement.superseded:
                    _take_apart(statement, name, defined, graded)
                    methods = [m for own, m in statement.members.items() if f"{name}.{own}" in graded]
                    if not all(method.is_stub for method in methods):
                        written.add(name)
                    elif name in written:  # the stub again, below the work
                        statement.guarded = statement.aside = True
                    yield from methods
                defined[name] = statement
            case ast.Assign([ast.Attribute(ast.Name(name), own)], value) if f"{name}.{own}" in graded:
                yield _as_member(replace(statement, names=copy.deepcopy(statement.names)), name, own, value)


def _take_apart(
    statement: Statement, name: str, defined: dict[str, Statement], graded: Collection[str]
) -> None:
    node = statement.node
    assert isinstance(node, ast.ClassDef)
    bases = [defined[b.id] for b in node.bases if isinstance(b, ast.Name) and b.id in defined.keys() - {name}]
    for home in [*reversed(bases), statement]:
        for own, part in _members_in(home, name, graded):
            part.guarded, part.aside = statement.guarded, statement.aside
            found = ast.Attribute(ast.Name(name, ast.Load()), own, ast.Load())
            statement.members[own] = _as_member(part, name, own, found)
    statement.shell = replace(_without_methods(statement), remark=statement.remark)


def _members_in(home: Statement, owner: str, graded: Collection[str]) -> Iterator[tuple[str, Statement]]:
    """Yield the name and the statement of each member that a class's definition makes."""
    assert isinstance(home.node, ast.ClassDef)
    written = {member_name(inner): inner for inner in home.node.body}
    for own, inner in written.items():
        if own:
            yield own, home.parts.get(id(inner)) or statement_of(home.source, inner)
    # A decorator such as @dataclass writes special methods, for which the class itself is the student's code.
    for own in _GENERATED if home.node.decorator_list else ():
        if own not in written and f"{owner}.{own}" in graded:
            yield (
                own,
                statement_of(home.source, home.node)
                if "__post_init__" in written
                else _without_methods(home),
            )


def _without_methods(statement: Statement) -> Statement:
    bare = copy.copy(statement.node)
    assert isinstance(bare, ast.ClassDef)
    bare.body = [inner for inner in bare.body if not isinstance(inner, ast.FunctionDef)]
    bare.body.append(located(ast.Pass(), bare.lineno))
    return statement_of(statement.source, bare)


def _as_member(part: Statement, owner: str, own: str, value: ast.expr) -> Statement:
    """Running it puts the method in the file's namespace, under a name with a dot, which no code can spell."""
    part.names.binds = {f"{owner}.{own}"}
    part.names.reads_now.add(owner)
    part.names.reads_later.add(owner)
    if not part.error:
        binding = ast.Assign([ast.Name(f"{owner}.{own}", ast.Store())], value)
        binding.lineno = binding.end_lineno = part.first
        binding.col_offset = binding.end_col_offset = 0
        part.code = compiled(ast.fix_missing_locations(binding), part.source)
    return part


def attach(namespace: dict[str, Any], name: str) -> None:
    """Puts what the namespace has as `Class.method` on that class, where another definition has replaced it."""
    owner, dot, own = name.partition(".")
    made = namespace.get(owner) if dot and name in namespace else None
    if isinstance(made, type) and getter(getattr(made, own, None)) != (method := getter(namespace[name])):
        old = inspect.getattr_static(made, own, None)
        if isinstance(old, staticmethod | classmethod):
            method = staticmethod(method)
        elif isinstance(old, property | cached_property):
            method = property(method, getattr(old, "fset", None))
        setattr(made, own, method)


def getter(method: Any) -> Any:
    """A property is graded as the function that works it out."""
    return (
        method.fget
        if isinstance(method, property)
        else method.func
        if isinstance(method, cached_property)
        else method
    )
