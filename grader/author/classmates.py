"""Made-up students who last a term: each with a way of writing, mistakes that they repeat, and a sense of time."""

import ast
import builtins
import random
from functools import cache
from typing import NamedTuple

from grader.author.simulate import KINDS, Maker

_FIRST = (
    "Mira Jonas Ana Wei Zoë Tomás Priya Kofi Ingrid Omar Yuki Lena Mateo Aisha Piotr Noor Sam Chen Iris Ravi"
)
_LAST = (
    "Okafor Berg Silva Li Novak Haddad Rao Mensah Dubois Kim Costa Weber Tanaka Diaz Singh Olsen Rossi Khan"
)
WAYS = {"punctual": 70, "late": 25, "stops": 5}
# Students with one style share code word for word. If only two or three did, they would really be copies.
MIN_STUDENTS_PER_STYLE = 8
SHARED_STYLES = 2  # Any others are kept for the work that is copied, which must be its writer's own.


class Classmate(NamedTuple):
    login: str
    name: str
    way: str
    habit: str  # the name of a mistake that they make wherever it can be made
    style: int  # which of the author's solutions their code is built on

    def minutes_late(self, rng: random.Random) -> int:
        """Draw how late this week's work is. Early work has a negative number."""
        if rng.random() < 0.05 or self.way == "late":
            return rng.randint(20, 3 * 24 * 60)
        return -rng.randint(1, 2 * 24 * 60)


def classmates(students: int, makers: list[Maker], rng: random.Random) -> list[Classmate]:
    """Make up a class. The first students are one of each way, and in a large class some share a name."""
    declared = [{name for problem in maker.problems for name in problem.mistakes} for maker in makers]
    habits = sorted(name for name in set().union(*declared) if sum(name in one for one in declared) > 1)
    habits = rng.sample(habits, min(3, len(habits)))
    names = [f"{first} {last}" for first in _FIRST.split() for last in _LAST.split()]
    rng.shuffle(names)
    ways = [*WAYS, *rng.choices(list(WAYS), list(WAYS.values()), k=students)]
    styles = min(SHARED_STYLES, max(1, students // MIN_STUDENTS_PER_STYLE))
    return [
        Classmate(
            login=f"made-up-{number + 1:0{len(str(students))}}",
            name=names[number % len(names)],
            way=ways[number],
            habit=rng.choice(habits) if habits and number % 3 == 1 else "",
            style=number % styles,
        )
        for number in range(students)
    ]


def own_work(maker: Maker, student: Classmate, rng: random.Random) -> tuple[str, dict[str, str]]:
    """Return what kind of work a student hands in this week, and its code."""
    kinds = {kind: weight for kind, weight in KINDS.items() if kind not in ("blank", "unreadable", "looping")}
    (kind,) = rng.choices(list(kinds), list(kinds.values()))
    pieces = maker.code(kind, _blend(maker, student.style, rng), rng)
    problem = next((problem for problem in maker.problems if student.habit in problem.mistakes), None)
    if problem:
        pieces[problem.name] = maker.mistake(problem, student.habit, pieces)
    return kind, pieces


def copied_work(maker: Maker, rng: random.Random) -> tuple[dict[str, str], dict[str, str]]:
    """Return work with some unusual mistakes, and a copy of it with other names and no comments."""
    spare_styles = range(SHARED_STYLES, len(maker.styles))
    pieces = _blend(maker, rng.choice(spare_styles or [0]), rng)
    slipping = [problem for problem in maker.problems if problem.mistakes]
    for problem in rng.sample(slipping, min(3, len(slipping))):
        pieces[problem.name] = maker.mistake(problem, list(problem.mistakes)[-1], pieces)
    return pieces, {name: _disguise(piece) for name, piece in pieces.items()}


def _blend(maker: Maker, base_style: int, rng: random.Random) -> dict[str, str]:
    """Return code in one style, with answers from the others where they fit, so that few students are alike.

    An answer fits if it needs only imports and no other answer uses it,
    since styles pass one another different kinds of value.
    """
    imports = {piece: piece for style in maker.styles for piece in style.values() if _is_import(piece)}
    base = {
        key: piece
        for key, piece in maker.styles[base_style % len(maker.styles)].items()
        if piece not in imports
    }
    pieces = dict(sorted(imports.items(), key=lambda item: "__future__" not in item[0])) | base
    for name in [problem.name for problem in reversed(maker.problems) if problem.name in pieces]:
        options = [_bare(style[name]) for style in maker.styles if not _uses(_bare(style[name])) & set(style)]
        if options and not any(name in _uses(piece) for piece in pieces.values()):
            pieces[name] = rng.choice(options)
    return pieces


@cache
def _is_import(piece: str) -> bool:
    return all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(piece).body)


@cache
def _bare(piece: str) -> str:
    """Return code without its functions' annotations, which may name types that only its own style has."""
    tree = ast.parse(piece)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(tree)


@cache
def _uses(piece: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(piece)) if isinstance(node, ast.Name)}


def _disguise(piece: str) -> str:
    tree = ast.parse(piece)
    for function in [node for node in tree.body if isinstance(node, ast.FunctionDef)]:
        nodes = list(ast.walk(function))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = {node.id for node in names if isinstance(node.ctx, ast.Store)} - set(dir(builtins))
        own -= {node.arg for node in nodes if isinstance(node, ast.arg)}
        own -= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        for node in names:
            node.id = f"my_{node.id.lower()}{sorted(own).index(node.id)}" if node.id in own else node.id
    return ast.unparse(tree)
