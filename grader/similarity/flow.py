"""Follows an answer's data from its parameters to its result, without running it.

What is left has no names, no order of statements, no temporary variables, no helpers and no unused lines.
"""

import ast
import warnings
from collections import ChainMap
from collections.abc import Sequence
from typing import NamedTuple

from grader.similarity.terms import UNSET, Spot, Term, apply, choice, constant, loop, reachable

MAX_STEPS = 5_000  # for one answer. PS1's longest takes a few hundred
RESULT = "<result>"
_LEAVES = (ast.Return, ast.Continue, ast.Break)


class Definition(NamedTuple):
    node: ast.FunctionDef | ast.Lambda | ast.ClassDef
    scope: "Bindings"
    excerpt: int


Bindings = ChainMap[str, Term | Definition]


class TooLong(Exception):
    pass


def flow_features(texts: Sequence[str], name: str) -> list[tuple[int, Spot]] | None:
    """`texts` are the answer and then its helpers. None if they are not Python, or too much to follow."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            trees = [ast.parse(text) for text in texts]
        terms = _Tracer().trace(trees, name)
    except (SyntaxError, ValueError, RecursionError, MemoryError, TooLong):
        return None
    return [(label, term.spot or (0, -1)) for term in terms for label in term.labels[1:]]


class _Tracer:
    def __init__(self) -> None:
        self.excerpt, self.steps = 0, 0
        self.made: list[Term] = []
        self.calling: list[ast.AST] = []
        self.members: set[str] = set()  # of the student's own classes, so free to be renamed

    def trace(self, trees: list[ast.Module], name: str) -> list[Term]:
        scope: Bindings = ChainMap()
        for self.excerpt in [*range(1, len(trees)), 0]:
            self.block(trees[self.excerpt].body, scope)
        answer = [name] if name in scope else list(scope)[-1:]  # a misspelled one is the last to be defined
        live = list(reachable([self.value(ast.Name(found), scope) for found in answer]))
        return live or list(reachable(self.made))  # unfinished work returns nothing of what it computes

    def block(self, body: list[ast.stmt], scope: Bindings) -> None:
        for at, node in enumerate(body):
            self.spend(1)
            if isinstance(node, ast.If):
                yes, no = node.body, node.orelse
                if isinstance(yes[-1], ast.Raise):  # a check of the arguments
                    self.block(no, scope)
                    continue
                leaves = [bool(part) and isinstance(part[-1], _LEAVES) for part in (yes, no)]
                if any(leaves):  # what follows belongs to the branch that goes on
                    yes, no = (
                        part if gone else part + body[at + 1 :] for part, gone in zip((yes, no), leaves)
                    )
                self.branch(node, yes, no, scope)
                if any(leaves):
                    return
            else:
                self.statement(node, scope)

    def statement(self, node: ast.stmt, scope: Bindings) -> None:
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                scope[name] = Definition(node, scope, self.excerpt)
                if isinstance(node, ast.ClassDef):
                    self.members |= _members(node)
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
                self.bind(target, self.note(term, node), scope)
            case ast.Return(value) if value:
                term, earlier = self.value(value, scope), _result(scope)
                scope[RESULT] = Term("either", earlier, term) if earlier else term
            case ast.Expr(ast.Call(ast.Attribute(owner), arguments) as call):
                # It is called for its effect: on its object or, as with np.add.at, on its first argument.
                for changed in [owner, *arguments[:1]]:
                    if _root(changed) in scope:
                        self.bind(changed, self.value(call, scope), scope)
                        break
            case ast.Expr(ast.Call(ast.Name(name), [changed, *_]) as call) if name in scope:
                if (term := self.value(call, scope)).operands:
                    self.bind(changed, term, scope)
            case ast.Expr(ast.Yield(value) | ast.YieldFrom(value)) if value:
                scope[RESULT] = Term("append", _result(scope) or Term("List"), self.value(value, scope))
            case ast.For(target, source, body):
                self.repeat(node, target, self.value(source, scope), body, scope)
            case ast.While(ast.Compare(target, [ast.Lt()], [stop]), [*body, last]) if _steps(last, target):
                counted = apply("range", self.value(target, scope), self.value(stop, scope))
                self.repeat(node, target, counted, body, scope)
            case ast.While(test, body):
                self.repeat(node, None, Term("while", self.value(test, scope)), body, scope)
            case ast.With(body=body):
                self.block(body, scope)
            case ast.Try(body, _, orelse, finalbody):
                self.block(body + orelse + finalbody, scope)

    def branch(self, node: ast.If, yes: list[ast.stmt], no: list[ast.stmt], scope: Bindings) -> None:
        test, first, second = self.value(node.test, scope), scope.new_child(), scope.new_child()
        self.block(yes, first)
        self.block(no, second)
        self.spend(len(first.maps[0]) + len(second.maps[0]))
        for name in {**first.maps[0], **second.maps[0]}:
            a, b = first.get(name, UNSET), second.get(name, UNSET)
            if isinstance(a, Term) and isinstance(b, Term):
                scope[name] = self.note(choice(test, a, b), node)
            else:
                scope[name] = b if isinstance(a, Term) else a

    def repeat(
        self, node: ast.stmt, target: ast.expr | None, over: Term, body: list[ast.stmt], scope: Bindings
    ) -> None:
        inner = scope.new_child()
        if target:
            self.bind(target, self.note(apply("each", over), node), inner)
        self.block(body, inner)
        self.spend(len(inner.maps[0]))
        for name, held in inner.maps[0].items():
            scope[name] = self.note(loop(over, held), node) if isinstance(held, Term) else held

    def bind(self, target: ast.expr, term: Term, scope: Bindings) -> None:
        match target:
            case ast.Name(name):
                scope[name] = term
            case ast.Tuple(parts) | ast.List(parts):
                for at, part in enumerate(parts):
                    self.bind(part, self.note(apply("index", term, constant(at)), part), scope)
            case ast.Starred(inner):
                self.bind(inner, Term("rest", term), scope)
            case ast.Subscript(owner, key):
                stored = Term("store", self.value(owner, scope), self.value(key, scope), term)
                self.bind(owner, self.note(stored, target), scope)
            case ast.Attribute(owner):
                self.bind(owner, self.note(Term("store", self.value(owner, scope), term), target), scope)

    def value(self, node: ast.expr | None, scope: Bindings) -> Term:
        self.spend(1)
        return self.note(self._value(node, scope), node) if node else UNSET

    def _value(self, node: ast.expr, scope: Bindings) -> Term:
        match node:
            case ast.Name(name):
                held = scope.get(name) or Term(name)
                return held if isinstance(held, Term) else self.call(held, [], {})
            case ast.Constant(value):
                return constant(value)
            case ast.Call(function, arguments, keywords):
                given = [self.value(argument, scope) for argument in arguments]
                named = {word.arg or "": self.value(word.value, scope) for word in keywords}
                if isinstance(function, ast.Name) and isinstance(own := scope.get(function.id), Definition):
                    return self.call(own, given, named)
                return self.member(function, scope, given + [named[word] for word in sorted(named)])
            case ast.Attribute():
                return self.member(node, scope, [])
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return apply(type(operator).__name__, self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(operator, operand):
                return apply(type(operator).__name__, self.value(operand, scope))
            case ast.BoolOp(operator, values):
                return Term(type(operator).__name__, *(self.value(part, scope) for part in values))
            case ast.Subscript(owner, key):
                return apply("index", self.value(owner, scope), self.value(key, scope))
            case ast.Slice(lower, upper, step):
                return Term("slice", *(self.value(part, scope) for part in (lower, upper, step)))
            case ast.IfExp(test, yes, no):
                return choice(*(self.value(part, scope) for part in (test, yes, no)))
            case ast.Lambda():
                return self.call(Definition(node, scope, self.excerpt), [], {})
            case ast.NamedExpr(target, value):
                self.bind(target, term := self.value(value, scope), scope)
                return term
            case ast.ListComp(item, sources) | ast.GeneratorExp(item, sources) | ast.SetComp(item, sources):
                return self.collect(sources, scope.new_child(), Term("List"), "append", [item])
            case ast.DictComp(key, item, sources):
                return self.collect(sources, scope.new_child(), Term("Dict"), "store", [key, item])
        parts = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        return Term(type(node).__name__, *(self.value(part, scope) for part in parts))

    def member(self, node: ast.expr, scope: Bindings, operands: list[Term]) -> Term:
        """np.sum(x), sum(x) and x.sum() are one operation."""
        match node:
            case ast.Name(name) if name not in scope:
                return apply(name, *operands)
            case ast.Attribute(owner, name):
                if _root(owner) in scope or not _is_dotted(owner):
                    operands = [self.value(owner, scope), *operands]
                return apply("member" if name in self.members else name, *operands)
        return Term("call", self.value(node, scope), *operands)

    def collect(
        self, sources: list[ast.comprehension], scope: Bindings, empty: Term, step: str, parts: list[ast.expr]
    ) -> Term:
        """A comprehension, as the loop that it stands for."""
        if not sources:
            return Term(step, empty, *(self.value(part, scope) for part in parts))
        over = self.value(sources[0].iter, scope)
        self.bind(sources[0].target, apply("each", over), scope)
        term = self.collect(sources[1:], scope, empty, step, parts)
        for test in reversed(sources[0].ifs):
            term = choice(self.value(test, scope), term, empty)
        return loop(over, term)

    def call(self, definition: Definition, given: list[Term], named: dict[str, Term]) -> Term:
        """The student's own function, as if its body stood in the place of the call."""
        node, scope, caller = definition.node, definition.scope.new_child(), self.excerpt
        if node in self.calling:
            return Term("recursion", *given, *named.values())
        self.calling.append(node)
        self.excerpt = definition.excerpt
        if isinstance(node, ast.ClassDef):
            self.block(node.body, scope)
            methods = [self.value(ast.Name(name), scope) for name in scope.maps[0]]
            result = Term("class", apply("Tuple", *given), Term("And", *methods))
        else:
            result = self.run(node, scope, given, named)
        self.calling.pop()
        self.excerpt = caller
        return result

    def run(
        self, node: ast.FunctionDef | ast.Lambda, scope: Bindings, given: list[Term], named: dict[str, Term]
    ) -> Term:
        listed = node.args
        parameters = [*listed.posonlyargs, *listed.args, *listed.kwonlyargs, listed.vararg, listed.kwarg]
        names = [parameter.arg for parameter in parameters if parameter]
        self.spend(len(names))
        start = [
            *given,
            *(named.get(n) or Term(f"parameter {at}") for at, n in enumerate(names) if at >= len(given)),
        ]
        scope.update(zip(names, start))
        if isinstance(node, ast.Lambda):
            return self.value(node.body, scope)
        scope[RESULT] = UNSET
        self.block(node.body, scope)
        changed = (scope[name] for name, before in zip(names[:1], start) if scope[name] is not before)
        result = _result(scope) or next(changed, UNSET)
        return result if isinstance(result, Term) else UNSET

    def note(self, term: Term, node: ast.AST) -> Term:
        if term.operands and not term.spot and hasattr(node, "lineno"):
            term.spot = self.excerpt, node.lineno - 1
            self.made.append(term)
        return term

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooLong


def _result(scope: Bindings) -> Term | None:
    held = scope.get(RESULT)
    return held if isinstance(held, Term) and held is not UNSET else None


def _steps(node: ast.stmt, counter: ast.expr) -> bool:
    name = _root(counter)
    return ast.unparse(node) in (f"{name} += 1", f"{name} = {name} + 1", f"{name} = 1 + {name}")


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_dotted(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _members(node: ast.ClassDef) -> set[str]:
    methods = {part.name for part in node.body if isinstance(part, ast.FunctionDef)}
    attributes = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return methods | {part.attr for part in attributes if isinstance(part.ctx, ast.Store)}
