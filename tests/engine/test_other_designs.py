"""Work that is designed otherwise than the reference keeps its marks, and one fault in it costs one problem."""

import pytest
import workshop

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.errors import AuthorError

REFERENCE = """
class Shape:
    def __init__(self, size):  # given
        self.size = size

    def paint(self, rate):
        return self.surface() * rate

class Cube(Shape):
    def surface(self):
        return 6 * self.size**2

class Rect:
    def __init__(self, w, h):
        self.w, self.h = w, h

    @property
    def area(self):
        return self.w * self.h

    def cost(self, rate):
        return self.area * rate

    def __iter__(self):
        yield from (self.w, self.h)

    def __str__(self):
        return f"{self.w} by {self.h}"

class Stack:
    def __init__(self):
        self._items = []

    def push(self, x):
        self._items.append(x)

    def pop(self):
        return self._items.pop()

def row(n):
    print('*' * n)

def square(n):
    for _ in range(n):
        row(n)

def sort(xs):
    xs.sort()

def visit(seen, order, x):
    seen.add(x)
    order.append(x)
    return len(seen)

def smallest(xs):
    ordered, seen, order = list(xs), set(), []
    sort(ordered)
    visit(seen, order, ordered[0])
    return min(seen) + order[0]
"""
CHECKS = """
from grader import Problem
from reference import *

def stack():
    made = Stack()
    for x in 1.5, 3.7, 2.1:
        made.push(x)
    return made

rect = dict(self=Rect(1.3, 4.1))
for answer, arguments in [
    (Shape.paint, dict(self=Cube(1.7), rate=0.37)),
    (Cube.surface, dict(self=Cube(1.7))),
    (Rect.__init__, dict(w=1.3, h=4.1)),
    (Rect.area, rect),
    (Rect.cost, dict(rect, rate=0.37)),
    (Rect.__iter__, rect),
    (Rect.__str__, rect),
    (Stack.__init__, {}),
    (Stack.push, dict(self=stack(), x=0.9)),
    (Stack.pop, dict(self=stack())),
    (row, dict(n=3)),
    (square, dict(n=3)),
    (sort, dict(xs=[3.1, 1.2, 2.3])),
    (visit, dict(seen={1, 2}, order=[2, 1], x=7)),
    (smallest, dict(xs=[3.1, 1.2, 2.3])),
]:
    Problem(answer).case("ordinary", "Works.", points=1, **arguments)
"""
SETTINGS = f"title: Designs\nseed: {workshop.SEED}\npoints: 15\n"

AS_ATTRIBUTE = {"    @property\n    def area(self):\n        return": "        self.area ="}
IN_A_DEQUE = {"_items = []": "_items = __import__('collections').deque()", "_items": "data"}
THROUGH_ITER = {"self.area * rate": "max(self) * min(self) * rate"}
# Each set of replacements in the reference, with the problems that it must lose.
DESIGNS = [
    ({}, []),
    (AS_ATTRIBUTE, []),
    (AS_ATTRIBUTE | {"self.w * self.h": "self.w + self.h"}, ["Rect.area"]),
    (AS_ATTRIBUTE | {"class Rect:": "class Rect:\n    __slots__ = 'w', 'h', 'area'"}, []),
    (AS_ATTRIBUTE | {"class Rect:": "class Rect:\n    area: float = 0.0"}, []),
    (AS_ATTRIBUTE | {"class Rect:": "class Rect:\n    area: float"}, []),
    ({"print('*' * n)": "print('*' * n, '*')"}, ["row"]),
    ({"__str__": "__repr__"}, []),
    ({"6 *": "4 *"}, ["Cube.surface"]),
    ({"6 *": "4 *", "surface() * rate": "surface() + rate"}, ["Shape.paint", "Cube.surface"]),
    (THROUGH_ITER | {"(self.w, self.h)": "(self.w, self.w)"}, ["Rect.__iter__"]),
    ({"6 * self.size**2": "self.paint(1)"}, ["Shape.paint"]),  # methods in a circle do not both pass
    (IN_A_DEQUE, []),
    ({"_items.pop()": "_items.popleft()"} | IN_A_DEQUE, ["Stack.pop"]),
    ({"_items.append(x)": "_items.appendleft(x)"} | IN_A_DEQUE, ["Stack.push"]),
    ({"xs.sort()": "xs[:] = sorted(xs)"}, []),
    ({"xs.sort()": "return sorted(xs)"}, ["sort"]),
    ({"seen.add(x)": "seen = seen | {x}"}, ["visit"]),
    ({"order.append(x)": "order = order + [x]"}, ["visit"]),
]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    root = tmp_path_factory.mktemp("designs")
    assignment = workshop.assignment(root, settings=SETTINGS, reference=REFERENCE, checks=CHECKS)
    with Engine(build_plan(assignment)) as made:
        yield made


@pytest.mark.parametrize(("replacements", "lost"), DESIGNS)
def test_only_the_faulty_problems_lose_marks(engine, replacements, lost):
    code = REFERENCE
    for old, new in replacements.items():
        assert old in code
        code = code.replace(old, new)
    result = engine.grade(workshop.as_files(code))
    assert [problem["name"] for problem in result["problems"] if problem["score"] < 1] == lost


POINT = """
class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def norm(self):
        return (self.x**2 + self.y**2) ** 0.5

    def unit(self):
        return Point(self.x / self.norm(), self.y / self.norm())

def units(points):
    return [point.unit() for point in points]
"""
POINT_CHECKS = """
from grader import Problem
from reference import *

Problem(Point.__init__).case("c", "Works.", points=1, x=1.3, y=4.1)
Problem(Point.norm).case("c", "Works.", points=1, self=Point(1.3, 4.1))
Problem(Point.unit).case("c", "Works.", points=1, self=Point(1.3, 4.1))
Problem(units).case("c", "Works.", lambda rng: dict(points=[Point(1.3, 4.1)]), points=12)
"""
AS_NAMED_TUPLE = POINT.replace(
    "class Point:\n    def __init__(self, x, y):\n        self.x, self.y = x, y",
    "import typing\nclass Point(typing.NamedTuple):\n    x: float\n    y: float",
)


def test_a_named_tuple_and_a_misspelt_method_cost_only_what_is_wrong(tmp_path):
    assignment = workshop.assignment(tmp_path, settings=SETTINGS, reference=POINT, checks=POINT_CHECKS)
    with Engine(build_plan(assignment)) as engine:
        for code, lost in [
            (POINT, []),
            (AS_NAMED_TUPLE, []),
            (AS_NAMED_TUPLE.replace(" ** 0.5", ""), ["Point.norm"]),
            (AS_NAMED_TUPLE.replace("self.y /", "self.x /"), ["Point.unit"]),
            (POINT.replace("__init__", "_init_"), ["Point.__init__"]),
            (POINT.replace("def norm", "def normm"), ["Point.norm"]),
        ]:
            problems = engine.grade(workshop.as_files(code))["problems"]
            assert [problem["name"] for problem in problems if problem["outcome"] != "passed"] == lost, code


def test_a_reference_that_sorts_its_list_in_passing_is_refused(tmp_path):
    reference = "def median(xs):\n    xs.sort()\n    return xs[1]\n"
    checks = (
        "import reference, grader\ngrader.Problem(reference.median).case('c', 'C.', points=15, xs=[3, 1, 2])"
    )
    with pytest.raises(AuthorError, match="changed its argument"):
        build_plan(workshop.assignment(tmp_path, settings=SETTINGS, reference=reference, checks=checks))
