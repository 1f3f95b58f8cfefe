"""Puts back the hand-out's given code, where a student has deleted or changed it.

A changed version stays in the file, and the hand-out's is put just below it. `readings` can then still try the
student's version.
"""

import ast
import copy
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from grader.core.result import describe_place
from grader.loader.classes import member_name, put_on_line
from grader.loader.statements import (
    DEFINITIONS,
    Statement,
    first_line,
    is_bare_constant,
    is_stub,
    statement_of,
)

GIVEN_FILE = "the given code"  # stands for a file's name in messages
_GIVEN_MARK = re.compile(r"#\s*given\s*$", re.IGNORECASE)


def is_given(node: ast.stmt, lines: list[str]) -> bool:
    """Return whether the author has marked a statement with `# given`, on its own line or its first decorator's."""
    return any(_GIVEN_MARK.search(lines[line - 1]) for line in (first_line(node), node.lineno))


def with_given(own: list[Statement], handout: list[Statement], graded: Collection[str]) -> list[Statement]:
    """Return the student's `own` statements, with any missing or changed given code put back.

    `handout` has the given code, the imports and constants above it, and the stubs that are partly given.
    A student's copy of such a stub is marked as blank if its regions are untouched.
    """
    statements = list(own)
    earliest = 0  # given statements keep their order
    for given in handout:
        assert given.node
        if is_given(given.node, given.source.lines):
            position = _restore_statement(statements, given, earliest, graded)
            earliest = max(earliest, position + 1)
        elif isinstance(given.node, ast.ClassDef):
            _restore_class(statements, given)
        elif not given.names.binds.isdisjoint(graded):
            given.is_blank = True
            for statement in statements:
                if statement.names.binds == given.names.binds:
                    statement.is_blank = is_untouched(statement.node, given.node)
    return _supporting_code(statements, handout) + statements


def _supporting_code(statements: list[Statement], handout: list[Statement]) -> list[Statement]:
    """Return the hand-out's imports and constants that the restored code reads, and that the student lacks."""
    bound = _bound_names(statements)
    wanted = {name for statement in statements if statement.restored_note for name in statement.names.reads}
    support: list[Statement] = []
    for statement in reversed(handout):
        if statement.names.binds & (wanted - bound):
            support.insert(0, statement)
            wanted |= statement.names.reads
    return support


def _bound_names(statements: Iterable[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.names.binds}


def _restore_statement(
    statements: list[Statement], given: Statement, earliest: int, graded: Collection[str]
) -> int:
    """Insert a given statement unless the student has it unchanged, and return its position."""
    candidates = _possible_copies(statements, given)
    for candidate in candidates:
        if candidate.names.mentions == given.names.mentions and _is_same_code(candidate.node, given.node):
            candidate.is_given = True
            return statements.index(candidate)
    given.is_given = True
    what = ", ".join(sorted(given.names.binds)) or f"`{given.text.partition('#')[0].strip()}`"
    if changed := _changed_copy(candidates, given):
        given.restored_note = _changed_note(what, changed)
        given.students_version = changed
        changed.is_superseded = True
        position = statements.index(changed) + 1
    else:
        given.restored_note = _missing_note(what)
        position = max(earliest, _position_below_inputs(statements, given, graded))
    statements.insert(position, given)
    return position


def _possible_copies(statements: list[Statement], given: Statement) -> list[Statement]:
    """Return the student's statements that could be their copy of a given one."""
    candidates = [statement for statement in statements if not statement.never_runs]
    if given.names.binds:
        candidates = [statement for statement in candidates if statement.names.binds & given.names.binds]
    if isinstance(given.node, DEFINITIONS):  # only the last definition counts, and broken code may be one
        return [s for s in candidates if not s.node or s.imported_name or isinstance(s.node, DEFINITIONS)][
            -1:
        ]
    return candidates


def _changed_copy(candidates: list[Statement], given: Statement) -> Statement | None:
    """Return the first candidate that sets the given statement's names afresh. `x = x[:10]` only builds on it."""
    binds = given.names.binds
    if not binds:
        return None
    for candidate in candidates:
        if not candidate.is_given and candidate.names.reads_now.isdisjoint(binds):
            return candidate
    return None


def _position_below_inputs(statements: list[Statement], given: Statement, graded: Collection[str]) -> int:
    """Return the first position at which every name that a given statement reads has been set."""
    position = 0
    for name in given.names.reads_now & _bound_names(statements):
        binders = [index for index, statement in enumerate(statements) if name in statement.names.binds]
        # An answer's last definition is the one that counts. Any other name may be reused further down.
        binder = binders[-1] if name in graded else binders[0]
        position = max(position, binder + 1)
    return position


def _restore_class(statements: list[Statement], given: Statement) -> None:
    """Put the given members back into each of the student's copies of a class, or add the class if it is gone."""
    assert isinstance(given.node, ast.ClassDef)
    name = given.node.name
    if name not in _bound_names(statements):
        given.restored_note = _missing_note(name)
        given.is_blank = True
        statements.append(given)
        return
    for statement in list(statements):
        is_copy = isinstance(statement.node, ast.ClassDef) and name in statement.names.binds
        # One that extends an earlier class of this name inherits the given members.
        if is_copy and statement.code and name not in statement.names.reads_now:
            position = statements.index(statement)
            statements[position : position + 1] = _with_given_members(statement, given)


def _with_given_members(statement: Statement, given: Statement) -> list[Statement]:
    """Return what takes the place of a student's class: itself, a restored class, or both if a member was changed."""
    assert isinstance(statement.node, ast.ClassDef) and isinstance(given.node, ast.ClassDef)
    node = copy.copy(statement.node)  # its body is replaced, so the student's class stays as it was
    own_members = {member_name(member): member for member in node.body}
    given_members = _given_members(given.node, given.source.lines)
    stubs = [member for member in given.node.body if member not in given_members]
    parts = statement.parts | _untouched_methods(statement, own_members, stubs)
    notes = []
    for member in given_members:
        name = member_name(member)
        own = own_members.get(name)
        if own is None:
            notes.append(_missing_note(f"{node.name}.{name}"))
        elif _is_same_code(own, member):
            parts[id(own)] = replace(statement_of(statement.source, own), is_given=True)
            continue
        else:
            statement.is_superseded = True
            changed = parts.get(id(own)) or statement_of(statement.source, own)
            notes.append(_changed_note(f"{node.name}.{name}", changed))
        # The hand-out's line numbers mean nothing in the student's file, so errors point at the class.
        original = put_on_line(copy.deepcopy(member), statement.first)
        node.body = [inner for inner in node.body if inner is not own] + [original]
        parts[id(original)] = replace(statement_of(given.source, member), is_given=True)
    statement.is_blank = _holds_no_work(node, parts)
    if not notes:
        statement.parts = parts
        return [statement]
    recompiled = statement_of(statement.source, node)
    restored = replace(
        statement, node=node, code=recompiled.code, names=recompiled.names, parts=parts, members={}
    )
    restored.restored_note = " ".join(notes)
    if not statement.is_superseded:
        return [restored]
    restored.students_version, restored.is_superseded = statement, False
    return [statement, restored]


def _given_members(node: ast.ClassDef, lines: list[str]) -> list[ast.stmt]:
    return [member for member in node.body if member_name(member) and is_given(member, lines)]


def _untouched_methods(
    statement: Statement, own_members: dict[str, ast.stmt], stubs: list[ast.stmt]
) -> dict[int, Statement]:
    """Return a blank statement for each method of a student's class that is as it was handed out, by `id` of node."""
    parts = {}
    for member in stubs:
        own = own_members.get(member_name(member))
        if isinstance(own, ast.FunctionDef) and is_untouched(own, member):
            parts[id(own)] = replace(statement_of(statement.source, own), is_blank=True)
    return parts


def _holds_no_work(node: ast.ClassDef, parts: dict[int, Statement]) -> bool:
    """Return whether a class has only stubs, untouched regions and given code."""
    handed_out = {key for key, part in parts.items() if part.is_given or part.is_blank}
    return all(id(member) in handed_out or is_stub(member) for member in node.body)


def _missing_note(what: str) -> str:
    return f"The given code for {what} is not in your work. The grader put it back."


def _changed_note(what: str, changed: Statement) -> str:
    where = describe_place(changed.place)
    return f"You changed the given code for {what} ({where}). The grader tries the original first."


def _is_same_code(first: ast.AST | None, second: ast.AST | None) -> bool:
    """Return whether two nodes differ only in layout, comments, docstrings and annotations."""
    return first is not None and second is not None and _shape(first) == _shape(second)


def is_untouched(own: ast.AST | None, stub: ast.AST) -> bool:
    """Return whether a student's copy of a partly given stub has no work in its regions.

    A print is no work while every placeholder is still there. Once one is gone, a print may be the answer.
    """
    return any(_shape(own, ignored) == _shape(stub, ignored) for ignored in (_is_remark, _is_placeholder))


def _is_remark(node: object) -> bool:
    """Return whether a statement is a docstring or a call of `print`."""
    match node:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return True
    return is_bare_constant(node)


def _is_placeholder(node: object) -> bool:
    return isinstance(node, ast.Raise | ast.Pass | ast.Expr) and is_stub(node)


def _shape(node: object, ignored: Callable[[object], bool] = is_bare_constant) -> object:
    """Return a syntax tree as nested tuples and lists, without positions, annotations or the `ignored` statements."""
    if isinstance(node, list):
        return [_shape(item, ignored) for item in node if not ignored(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = (value for name, value in ast.iter_fields(node) if name not in ("annotation", "returns"))
    return type(node), *(_shape(value, ignored) for value in fields)
