"""Follows an answer's data from its parameters to its result, without running it.

What is left has no names, no order of statements, no temporary variables, no helpers and no unused lines.
"""

import ast
import warnings
from collections import ChainMap
from collections.abc import Sequence
from typing import NamedTuple

from grader.similarity.terms import UNSET, Piece, Term, apply, choice, constant, loop, reachable

MAX_STEPS = 5_000  # for one answer; a long one takes a few hundred
RESULT = "<result>"  # the name under which a function's result is bound
_JUMPS = (ast.Return, ast.Continue, ast.Break)


class Definition(NamedTuple):
    """One of the student's own functions or classes."""

    node: ast.FunctionDef | ast.Lambda | ast.ClassDef
    scope: "Scope"
    excerpt: int


Scope = ChainMap[str, Term | Definition]


class TooLong(Exception):
    """The answer takes more than MAX_STEPS to follow."""


def flow_features(texts: Sequence[str], name: str) -> list[Piece] | None:
    """Return the pieces of the answer `name`. `texts` are its code and then that of its helpers.

    Return None if they are not Python, or are too long to follow.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            trees = [ast.parse(text) for text in texts]
        terms = _Tracer().trace(trees, name)
    except (SyntaxError, ValueError, RecursionError, MemoryError, TooLong):
        return None
    return [(label, term.spot or (0, -1)) for term in terms for label in term.labels[1:]]


class _Tracer:
    """Interprets code with terms in place of values."""

    def __init__(self) -> None:
        self.excerpt = 0  # the index of the text that is being followed
        self.steps = 0
        self.is_program = False
        self.made: list[Term] = []
        self.call_stack: list[ast.AST] = []
        self.own_members: set[str] = set()  # A copier can rename the members of their own classes.

    def trace(self, trees: list[ast.Module], name: str) -> list[Term]:
        """Return the operations on which the answer's result depends."""
        scope: Scope = ChainMap()
        # Only a program has several statements, or is one endless loop. All that it computes counts.
        own = trees[0].body
        self.is_program = len(own) > 1 or any(isinstance(node, ast.While) for node in own)
        for index in [*range(1, len(trees)), 0]:  # The helpers are defined before the answer.
            self.excerpt = index
            self.block(trees[index].body, scope)
        used: list[Term] = []
        if scope and not self.is_program:
            # An answer whose name is misspelled is the last thing to be defined.
            answer = name if name in scope else list(scope)[-1]
            used = list(reachable([self.value(ast.Name(answer), scope)]))
        return used or list(reachable(self.made))  # Unfinished work returns nothing of what it computes.

    def block(self, body: list[ast.stmt], scope: Scope) -> None:
        """Follow a list of statements, and update `scope`. A branch that only raises an error is ignored."""
        for index, node in enumerate(body):
            self.spend(1)
            if not isinstance(node, ast.If):
                self.statement(node, scope)
            elif isinstance(node.body[-1], ast.Raise):  # It only checks the arguments.
                self.block(node.orelse, scope)
            elif _ends_in_jump(node.body) or _ends_in_jump(node.orelse):
                rest = body[index + 1 :]
                self.branch(node, _continued(node.body, rest), _continued(node.orelse, rest), scope)
                return
            else:
                self.branch(node, node.body, node.orelse, scope)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        """Follow one statement, and update the terms that the names in `scope` stand for."""
        match node:
            case ast.FunctionDef(name=name):
                scope[name] = Definition(node, scope, self.excerpt)
            case ast.ClassDef(name=name):
                scope[name] = Definition(node, scope, self.excerpt)
                self.own_members |= _members(node)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                self.assignment(node, scope)
            case ast.Return(value) if value:
                term, earlier = self.value(value, scope), _result(scope)
                scope[RESULT] = Term("either", earlier, term) if earlier else term
            case ast.Expr(value):
                self.effect(value, scope)
            case _:
                self.compound(node, scope)

    def assignment(self, node: ast.stmt, scope: Scope) -> None:
        """Follow an assignment, and bind its targets in `scope`. A named lambda is kept as a definition."""
        match node:
            case ast.Assign([ast.Name(name)], ast.Lambda() as function):
                scope[name] = Definition(function, scope, self.excerpt)
            case ast.Assign(targets, value):
                term = self.value(value, scope)
                for target in targets:
                    self.bind(target, term, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.bind(target, self.value(value, scope), scope)
            case ast.AugAssign(target, operator, value):
                term = apply(type(operator).__name__, self.value(target, scope), self.value(value, scope))
                self.bind(target, self.locate(term, node), scope)

    def effect(self, node: ast.expr, scope: Scope) -> None:
        """Follow an expression that stands alone, and so is there for what it changes."""
        match node:
            case ast.Call(ast.Attribute(owner), arguments):
                # A method changes its object. A function such as np.add.at changes its first argument.
                changed = [part for part in (owner, *arguments[:1]) if _root_name(part) in scope]
                if changed:
                    self.bind(changed[0], self.value(node, scope), scope)
            case ast.Call(ast.Name(name), [first, *_]) if name in scope:
                term = self.value(node, scope)
                if term.operands:
                    self.bind(first, term, scope)
            case ast.Call() if self.is_program:  # such as print(total) or main()
                self.value(node, scope)
            case ast.Yield(value) | ast.YieldFrom(value) if value:
                scope[RESULT] = Term("append", _result(scope) or Term("List"), self.value(value, scope))

    def compound(self, node: ast.stmt, scope: Scope) -> None:
        """Follow a `for`, `while`, `with` or `try`, and ignore any other statement and every `except`.

        A `while` that counts up by one is taken as a loop over a range.
        """
        match node:
            case ast.For(target, source, body):
                self.repeat(node, target, self.value(source, scope), body, scope)
            case ast.While(ast.Compare(target, [ast.Lt()], [stop]), [*body, last]) if _adds_one(last, target):
                counted = apply("range", self.value(target, scope), self.value(stop, scope))
                self.repeat(node, target, counted, body, scope)
            case ast.While(test, body):
                self.repeat(node, None, Term("while", self.value(test, scope)), body, scope)
            case ast.With(body=body):
                self.block(body, scope)
            case ast.Try(body, _, orelse, finalbody):
                self.block(body + orelse + finalbody, scope)

    def branch(self, node: ast.If, yes: list[ast.stmt], no: list[ast.stmt], scope: Scope) -> None:
        """Follow both branches, and bind each name that either one sets to a choice between the two."""
        test, yes_scope, no_scope = self.value(node.test, scope), scope.new_child(), scope.new_child()
        self.block(yes, yes_scope)
        self.block(no, no_scope)
        self.spend(len(yes_scope.maps[0]) + len(no_scope.maps[0]))
        for name in {**yes_scope.maps[0], **no_scope.maps[0]}:
            if_yes, if_no = yes_scope.get(name, UNSET), no_scope.get(name, UNSET)
            if isinstance(if_yes, Definition):
                scope[name] = if_yes
            elif isinstance(if_no, Definition):
                scope[name] = if_no
            else:
                scope[name] = self.locate(choice(test, if_yes, if_no), node)

    def repeat(
        self, node: ast.stmt, target: ast.expr | None, over: Term, body: list[ast.stmt], scope: Scope
    ) -> None:
        """Follow a loop's body once, and bind each name that it sets to a loop term."""
        inner = scope.new_child()
        if target:
            self.bind(target, self.locate(apply("each", over), node), inner)
        self.block(body, inner)
        self.spend(len(inner.maps[0]))
        for name, bound in inner.maps[0].items():
            scope[name] = self.locate(loop(over, bound), node) if isinstance(bound, Term) else bound

    def bind(self, target: ast.expr, term: Term, scope: Scope) -> None:
        """Assign a term to a target. Storing into an item or an attribute gives its owner a new term."""
        match target:
            case ast.Name(name):
                scope[name] = term
            case ast.Tuple(parts) | ast.List(parts):
                for index, part in enumerate(parts):
                    self.bind(part, self.locate(apply("index", term, constant(index)), part), scope)
            case ast.Starred(inner):
                self.bind(inner, Term("rest", term), scope)
            case ast.Subscript(owner, key):
                stored = Term("store", self.value(owner, scope), self.value(key, scope), term)
                self.bind(owner, self.locate(stored, target), scope)
            case ast.Attribute(owner):
                self.bind(owner, self.locate(Term("store", self.value(owner, scope), term), target), scope)

    def value(self, node: ast.expr | None, scope: Scope) -> Term:
        """Return the term for an expression."""
        self.spend(1)
        if node is None:
            return UNSET
        term = self.reference(node, scope) or self.operator(node, scope) or self.construct(node, scope)
        return self.locate(term, node)

    def reference(self, node: ast.expr, scope: Scope) -> Term | None:
        """Return the term for a name, a literal, a call or an attribute, and None for any other expression."""
        match node:
            case ast.Name(name):
                bound = scope.get(name) or Term(name)
                return bound if isinstance(bound, Term) else self.call(bound, [], {})
            case ast.Constant(value):
                return constant(value)
            case ast.Call():
                return self.call_expression(node, scope)
            case ast.Attribute():
                return self.library_call(node, scope, [])
        return None

    def operator(self, node: ast.expr, scope: Scope) -> Term | None:
        """Return the term for an operator, and None for any other expression."""
        match node:
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return apply(type(operator).__name__, *self.values([left, right], scope))
            case ast.UnaryOp(operator, operand):
                return apply(type(operator).__name__, self.value(operand, scope))
            case ast.BoolOp(operator, parts):
                return Term(type(operator).__name__, *self.values(parts, scope))
            case ast.Subscript(owner, key):
                return apply("index", *self.values([owner, key], scope))
            case ast.Slice(lower, upper, step):
                return Term("slice", *self.values([lower, upper, step], scope))
            case ast.IfExp(test, yes, no):
                return choice(*self.values([test, yes, no], scope))
        return None

    def construct(self, node: ast.expr, scope: Scope) -> Term:
        """Return the term for a lambda, a comprehension, or any expression that has no rule of its own."""
        match node:
            case ast.Lambda():
                return self.call(Definition(node, scope, self.excerpt), [], {})
            case ast.NamedExpr(target, value):
                term = self.value(value, scope)
                self.bind(target, term, scope)
                return term
            case ast.ListComp(item, sources) | ast.GeneratorExp(item, sources) | ast.SetComp(item, sources):
                return self.comprehension(sources, scope.new_child(), Term("List"), "append", [item])
            case ast.DictComp(key, item, sources):
                return self.comprehension(sources, scope.new_child(), Term("Dict"), "store", [key, item])
        parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        return Term(type(node).__name__, *self.values(parts, scope))

    def values(self, nodes: Sequence[ast.expr | None], scope: Scope) -> list[Term]:
        return [self.value(node, scope) for node in nodes]

    def call_expression(self, node: ast.Call, scope: Scope) -> Term:
        """Return the term for a call. The student's own function is followed, and any other is one operation."""
        positional = self.values(node.args, scope)
        named = {word.arg or "": self.value(word.value, scope) for word in node.keywords}
        if isinstance(node.func, ast.Name) and isinstance(own := scope.get(node.func.id), Definition):
            return self.call(own, positional, named)
        return self.library_call(node.func, scope, positional + [named[word] for word in sorted(named)])

    def library_call(self, function: ast.expr, scope: Scope, operands: list[Term]) -> Term:
        """Return the term for a call or an attribute, so that np.sum(x), sum(x) and x.sum() are one operation."""
        match function:
            case ast.Name(name) if name not in scope:
                return apply(name, *operands)
            case ast.Attribute(owner, name):
                is_module = _is_dotted_name(owner) and _root_name(owner) not in scope
                if not is_module:
                    operands = [self.value(owner, scope), *operands]
                return apply("member" if name in self.own_members else name, *operands)
        return Term("call", self.value(function, scope), *operands)

    def comprehension(
        self, sources: list[ast.comprehension], scope: Scope, empty: Term, step: str, parts: list[ast.expr]
    ) -> Term:
        """Return the term for the loop that a comprehension stands for."""
        if not sources:
            return Term(step, empty, *self.values(parts, scope))
        over = self.value(sources[0].iter, scope)
        self.bind(sources[0].target, apply("each", over), scope)
        term = self.comprehension(sources[1:], scope, empty, step, parts)
        for test in reversed(sources[0].ifs):
            term = choice(self.value(test, scope), term, empty)
        return loop(over, term)

    def call(self, definition: Definition, positional: list[Term], named: dict[str, Term]) -> Term:
        """Follow the student's own function or class, as if its body stood in the place of the call."""
        node, scope, caller = definition.node, definition.scope.new_child(), self.excerpt
        if node in self.call_stack:
            return Term("recursion", *positional, *named.values())
        self.call_stack.append(node)
        self.excerpt = definition.excerpt
        if isinstance(node, ast.ClassDef):
            self.block(node.body, scope)
            methods = [self.value(ast.Name(name), scope) for name in scope.maps[0]]
            result = Term("class", apply("Tuple", *positional), Term("And", *methods))
        else:
            result = self.function_body(node, scope, _bind_arguments(node.args, positional, named))
        self.call_stack.pop()
        self.excerpt = caller
        return result

    def function_body(
        self, node: ast.FunctionDef | ast.Lambda, scope: Scope, arguments: dict[str, Term]
    ) -> Term:
        """Follow a function's body with these arguments, and return the term for its result.

        If it returns nothing but changes its first argument, that is its result.
        """
        self.spend(len(arguments))
        scope.update(arguments)
        if isinstance(node, ast.Lambda):
            return self.value(node.body, scope)
        scope[RESULT] = UNSET
        self.block(node.body, scope)
        if result := _result(scope):
            return result
        # A function that returns nothing may change its first argument in place.
        first = next(iter(arguments), "")
        after = scope.get(first)
        if first and isinstance(after, Term) and after is not arguments[first]:
            return after
        return UNSET

    def locate(self, term: Term, node: ast.AST) -> Term:
        """Note the line on which an operation is first made, and return the operation."""
        if term.operands and not term.spot and hasattr(node, "lineno"):
            term.spot = self.excerpt, node.lineno - 1
            self.made.append(term)
        return term

    def spend(self, steps: int) -> None:
        """Count steps of work, and raise TooLong once there are more than MAX_STEPS."""
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooLong


def _bind_arguments(listed: ast.arguments, positional: list[Term], named: dict[str, Term]) -> dict[str, Term]:
    """Return each parameter's term. One that the call does not give is known by its position."""
    parameters = [*listed.posonlyargs, *listed.args, *listed.kwonlyargs, listed.vararg, listed.kwarg]
    arguments = {}
    for index, parameter in enumerate(filter(None, parameters)):
        if index < len(positional):
            arguments[parameter.arg] = positional[index]
        else:
            arguments[parameter.arg] = named.get(parameter.arg) or Term(f"parameter {index}")
    return arguments


def _ends_in_jump(body: list[ast.stmt]) -> bool:
    return bool(body) and isinstance(body[-1], _JUMPS)


def _continued(branch: list[ast.stmt], rest: list[ast.stmt]) -> list[ast.stmt]:
    """Return a branch with the statements that follow its `if`, unless it jumps over them."""
    return branch if _ends_in_jump(branch) else branch + rest


def _result(scope: Scope) -> Term | None:
    """Return the term that the function has returned so far in this scope, or None if there is none."""
    bound = scope.get(RESULT)
    if isinstance(bound, Term) and bound is not UNSET:
        return bound
    return None


def _adds_one(node: ast.stmt, counter: ast.expr) -> bool:
    """Say whether a statement adds 1 to the variable `counter`."""
    name = _root_name(counter)
    return ast.unparse(node) in (f"{name} += 1", f"{name} = {name} + 1", f"{name} = 1 + {name}")


def _root_name(node: ast.expr) -> str:
    """Return `a` for a.b[c], and an empty string if the expression starts with no name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_dotted_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted_name(node.value))


def _members(node: ast.ClassDef) -> set[str]:
    """Return the names of a class's methods, and of the attributes that they set."""
    methods = {part.name for part in node.body if isinstance(part, ast.FunctionDef)}
    attributes = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return methods | {part.attr for part in attributes if isinstance(part.ctx, ast.Store)}
