"""Work that is designed otherwise than the reference keeps its marks, and one fault in it costs one problem."""

import pytest
import workshop

from grader.author.objects.copies import asks_for_copy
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
    # Nothing shows what this __init__ does, so it can carry no points.
    Problem(answer).case("ordinary", "Works.", points=int(answer is not Stack.__init__), **arguments)
"""
SETTINGS = f"title: Designs\nseed: {workshop.SEED}\npoints: 15\n"

AS_ATTRIBUTE = {"    @property\n    def area(self):\n        return": "        self.area ="}
IN_A_DEQUE = {"_items = []": "_items = __import__('collections').deque()", "_items": "data"}
IN_PAIRS = {"_items = []": "top = None", "_items.append(x)": "top = x, self.top"}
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
    (IN_PAIRS | {"return self._items.pop()": "return self.top[0]"}, ["Stack.pop"]),
    (
        IN_PAIRS | {"return self._items.pop()": "return self.top[0]", "x, self.top": "0, self.top"},
        ["Stack.push", "Stack.pop"],
    ),
    ({"xs.sort()": "xs[:] = sorted(xs)"}, []),
    ({"xs.sort()": "return sorted(xs)"}, ["sort"]),
    ({"seen.add(x)": "seen = seen | {x}"}, ["visit"]),
    ({"order.append(x)": "order = order + [x]"}, ["visit"]),
]


def edited(code, replacements):
    for old, new in replacements.items():
        assert old in code
        code = code.replace(old, new)
    return code


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    root = tmp_path_factory.mktemp("designs")
    assignment = workshop.assignment(root, settings=SETTINGS, reference=REFERENCE, checks=CHECKS)
    with Engine(build_plan(assignment)) as made:
        yield made


@pytest.mark.parametrize(("replacements", "lost"), DESIGNS)
def test_only_the_faulty_problems_lose_marks(engine, replacements, lost):
    result = engine.grade(workshop.as_files(edited(REFERENCE, replacements)))
    assert [
        problem["name"] for problem in result["problems"] if problem["score"] < problem["max_score"]
    ] == lost


POINT = """
    def norm(self):
        return (self.x**2 + self.y**2) ** 0.5

    def unit(self):
        return Point(self.x / self.norm(), self.y / self.norm())

def units(points):
    return [point.unit() for point in points]
"""
PLAIN = "class Point:\n    def __init__(self, x, y):\n        self.x, self.y = x, y"
NAMED_TUPLE = "import typing\nclass Point(typing.NamedTuple):\n    x: float\n    y: float"
POINT_CASES = {
    "Point.__init__": "x=1.3, y=4.1",
    "Point.norm": "self=Point(1.3, 4.1)",
    "Point.unit": "self=Point(1.3, 4.1)",
    "units": "points=[Point(1.3, 4.1)]",
}


def engine_for(folder, reference, cases):
    """Make each case a problem of one point."""
    checks = "from grader import Problem\nfrom reference import *\n"
    checks += "".join(
        f"Problem({name}).case('c', 'C.', lambda: dict({case}), points=1)\n" for name, case in cases.items()
    )
    settings = SETTINGS.replace("15", str(len(cases)))
    assignment = workshop.assignment(folder, settings=settings, reference=reference, checks=checks)
    return Engine(build_plan(assignment))


def assert_losses(folder, reference, cases, versions):
    """Check that each version of the code loses just these problems."""
    with engine_for(folder, reference, cases) as engine:
        for code, lost in versions:
            problems = engine.grade(workshop.as_files(code))["problems"]
            assert problems and [p["name"] for p in problems if p["outcome"] != "passed"] == lost, code


@pytest.mark.parametrize("reference", [PLAIN, NAMED_TUPLE], ids=["plain", "named tuple"])
def test_a_named_tuple_and_a_plain_class_stand_for_each_other(tmp_path, reference):
    cases = dict(POINT_CASES)
    versions = [
        (PLAIN + POINT, []),
        (NAMED_TUPLE + POINT, []),
        (NAMED_TUPLE + "\n    name: str = ''" + POINT, []),
        (NAMED_TUPLE + POINT.replace(" ** 0.5", ""), ["Point.norm"]),
        (NAMED_TUPLE + POINT.replace("self.y /", "self.x /"), ["Point.unit"]),
        (PLAIN + POINT.replace("def norm", "def normm"), ["Point.norm"]),
    ]
    if reference == PLAIN:
        versions.append((PLAIN.replace("__init__", "_init_") + POINT, ["Point.__init__"]))
    else:
        del cases["Point.__init__"]
    assert_losses(tmp_path, reference + POINT, cases, versions)


SHOP = """
from dataclasses import dataclass
from typing import NamedTuple

class Money:
    def __init__(self, euros, cents):
        self._cents = 100 * euros + cents

    def total(self):
        return self._cents

@dataclass
class Range:
    low: float
    high: float

def span(xs):
    return Range(min(xs), max(xs))

class Item:
    count = 0

    def __init__(self, name):
        self.name = name
        Item.count += 1

class Book(Item):
    def __init__(self, name, pages):
        super().__init__(name)
        self.pages = pages

class Till:
    def __init__(self, cash):
        self._cash = cash

    def cash(self):
        return self._cash

    def put(self, amount):
        self._cash += amount

    def take(self, amount):
        self._cash -= amount

    def move(self, other, amount):
        self.take(amount)
        other.put(amount)
"""
SHOP_CASES = {
    "Money.__init__": "euros=3, cents=17",
    "Money.total": "self=Money(3, 17)",
    "span": "xs=[2.3, 1.1, 4.7]",
    "Item.__init__": "name='pen'",
    "Book.__init__": "name='atlas', pages=37",
    "Till.__init__": "cash=7.3",
    "Till.cash": "self=Till(7.3)",
    "Till.put": "self=Till(7.3), amount=1.7",
    "Till.take": "self=Till(7.3), amount=1.7",
    "Till.move": "self=Till(7.3), other=Till(2.9), amount=1.7",
}
AS_LEDGER = {
    "_cash = cash": "_log = [cash]",
    "return self._cash": "return sum(self._log)",
    "_cash += amount": "_log.append(amount)",
}
AS_TUPLES = {
    "Money:\n    def __init__(self, euros, cents):": "Money(NamedTuple):\n    euros: int",
    "    self._cents = 100 * euros + cents": "cents: int",
    "return self._cents": "return 100 * self.euros + self.cents",
    "@dataclass\nclass Range:": "class Range(NamedTuple):",
}


def test_state_that_is_kept_elsewhere_than_in_the_references_attributes(tmp_path):
    designs = [
        (AS_TUPLES, []),
        (AS_TUPLES | {"min(xs), max(xs)": "max(xs), min(xs)"}, ["span"]),
        ({"Item.count +=": "self.count +="}, ["Item.__init__"]),
        (
            {"Item.count +=": "Item.count -=", "(name)": "(name); Item.count += 1"},
            ["Item.__init__", "Book.__init__"],
        ),
        (AS_LEDGER | {"_cash -= amount": "_log.append(-amount)"}, []),
        (AS_LEDGER | {"_cash -= amount": "_log.append(amount)"}, ["Till.take"]),
        (
            AS_LEDGER | {"_cash -= amount": "_log.append(amount)", "other.put": "self.put"},
            ["Till.take", "Till.move"],
        ),
    ]
    assert_losses(tmp_path, SHOP, SHOP_CASES, [(edited(SHOP, changes), lost) for changes, lost in designs])


def test_a_reference_that_sorts_its_list_in_passing_is_refused(tmp_path):
    reference = "def median(xs):\n    xs.sort()\n    return xs[1]\n"
    checks = (
        "import reference, grader\ngrader.Problem(reference.median).case('c', 'C.', points=15, xs=[3, 1, 2])"
    )
    with pytest.raises(AuthorError, match="changed its argument"):
        build_plan(workshop.assignment(tmp_path, settings=SETTINGS, reference=reference, checks=checks))


CACHE = """
from collections import OrderedDict

class Cache:
    def __init__(self, size):  # given
        self.size, self._items = size, OrderedDict()

    def put(self, key, value):
        self._items.pop(key, None)
        self._items[key] = value
        if len(self._items) > self.size:
            self._items.popitem(last=False)

    def get(self, key):
        if key in self._items:
            self._items.move_to_end(key)
        return self._items.get(key)

    def peek(self, key):
        return self._items.get(key, None)

def filled(keys):  # given
    cache = Cache(4)
    for number, key in enumerate(keys):
        cache.put(key, number + 0.5)
    return cache
"""
NEWEST_FIRST = {
    "move_to_end(key)": "move_to_end(key, False)",
    "[key] = value": "[key] = value; self._items.move_to_end(key, False)",
    "last=False": "",
}
WITH_A_LIST = {
    "size, OrderedDict()": "size, {}; self._used = []",
    "self._items.pop(key, None)": "self._used = [k for k in self._used if k != key] + [key]",
    "self._items.popitem(last=False)": "del self._items[self._used.pop(0)]",
    "self._items.move_to_end(key)": "self._used.remove(key); self._used.append(key)",
}


@pytest.mark.parametrize(("name", "keys"), [("_items", "abcd"), ("items", [3, 1, 4, 2])])
def test_the_order_counts_where_it_decides_what_is_dropped(tmp_path, name, keys):
    given = f"self=filled({keys!r}), key={keys[2]!r}"
    cases = {"Cache.put": given + ", value=7.3", "Cache.get": given, "Cache.peek": given}
    designs = [
        ({}, []),
        (NEWEST_FIRST, []),
        (WITH_A_LIST, []),
        ({"self._items.move_to_end(key)": "pass"}, ["Cache.get"]),
        ({"self._items.pop(key, None)": "pass"}, ["Cache.put"]),
        ({"self._items.get(key, None)": "self.get(key)"}, ["Cache.peek"]),
    ]
    versions = [(edited(CACHE, changes).replace("_items", name), lost) for changes, lost in designs]
    assert_losses(tmp_path, CACHE.replace("_items", name), cases, versions)


STORE = '''
class Store:
    def __init__(self, stock, tags):
        """Keep tags, and a copy of the dict stock."""
        self.stock, self.tags = dict(stock), list(tags)

    def add(self, item):
        self.stock[item] = self.stock.get(item, 0) + 1

    def restock(self, stock):
        """Replace the stock by a copy of stock."""
        self.stock = stock.copy()

    def counts(self):  # given
        return dict(self.stock)

    def __repr__(self):  # given
        return f"Store({self.stock})"
'''
LISTING = "\n    def keys(self):  # given\n        return list(self.stock)\n"
GOODS = "stock={'nut': 2, 'pin': 5, 'cog': 1}, tags=['new']"
STORE_CASES = {
    "Store.__init__": GOODS,
    "Store.add": f"self=Store({GOODS}), item='nut'",
    "Store.restock": f"self=Store({GOODS}), stock=dict(bolt=3)",
}
MOVES_TO_END = {"stock.get(item": "stock.pop(item"}


def test_only_a_copy_that_is_asked_for_counts_and_an_unseen_order_does_not(tmp_path):
    designs = [
        (MOVES_TO_END, []),
        ({"list(tags)": "tags"}, []),
        ({"list(tags)": "tags; self._first = stock"}, []),
        ({"dict(stock)": "stock"}, ["Store.__init__"]),
        ({"stock.copy()": "stock"}, ["Store.restock"]),
    ]
    assert_losses(tmp_path, STORE, STORE_CASES, [(edited(STORE, changes), lost) for changes, lost in designs])


def test_the_order_counts_where_a_method_lists_it(tmp_path):
    code = STORE + LISTING
    assert_losses(tmp_path, code, STORE_CASES, [(code, []), (edited(code, MOVES_TO_END), ["Store.add"])])


def test_which_docstrings_ask_for_a_copy():
    asking = ["Copy `xs`.", "Keep copies of ys and xs.", "xs is copied, so that it is not changed."]
    others = ["You need not copy xs.", "Keep xs and a copy of ys.", "Copy xs if you like.", "Keep xs."]
    assert [text for text in asking + others if asks_for_copy(text, "xs")] == asking


QUEUE = """
class Queue:
    def __init__(self):
        self._items = []

    def put(self, x):
        self._items.append(x)

    def get(self):
        return self._items.pop(0)

    def __len__(self):
        return len(self._items)

    def total(self):
        return sum(self._items)

def filled():  # given
    queue = Queue()
    for x in 1.5, 3.75, 2.25:
        queue.put(x)
    return queue
"""
QUEUE_CASES = {"Queue.__init__": "", "Queue.put": "self=filled(), x=0.5"}
QUEUE_CASES |= dict.fromkeys(["Queue.get", "Queue.__len__", "Queue.total"], "self=filled()")
WITH_RUNNING_TOTALS = {
    "= []": "= []; self._size = self._sum = 0",
    "append(x)": "append(x); self._size += 1; self._sum += x",
    "return self._items.pop(0)": "self._size -= 1; self._sum -= self._items[0]; return self._items.pop(0)",
    "len(self._items)": "self._size",
    "sum(self._items)": "self._sum",
}


def test_a_method_that_only_reads_is_not_blamed_for_what_another_shows(tmp_path):
    designs = [
        ({}, []),
        ({"return self._sum": "return self._size"}, ["Queue.total"]),
        ({"_sum += x": "_sum = x"}, ["Queue.total"]),
        ({"return self._sum": "self._size = 0; return self._sum"}, ["Queue.total"]),
    ]
    versions = [(edited(QUEUE, WITH_RUNNING_TOTALS | changes), lost) for changes, lost in designs]
    assert_losses(tmp_path, QUEUE, QUEUE_CASES, versions)


IN_A_DICT = {
    "_items = []": "data = {}; self.head = self.tail = 0",
    "_items.append(x)": "data[self.tail] = x; self.tail += 1",
    "return self._items.pop(0)": "self.head += 1; return self.data.pop(self.head - 1)",
    "len(self._items)": "self.tail - self.head",
    "sum(self._items)": "sum(self.data.values())",
}


def test_a_fault_that_may_have_spread_through_a_class_of_the_students_design_is_flagged(tmp_path):
    designs = [
        (IN_A_DICT, []),
        (IN_A_DICT | {".values()": ""}, []),  # it costs one problem
        (IN_A_DICT | {"tail += 1": "tail += 2"}, ["own_layout"]),
        (IN_A_DICT | {"tail += 1": "tial += 1"}, ["own_layout"]),
        ({"pop(0)": "pop()", "sum(": "max("}, []),  # two faults, in the reference's design
    ]
    with engine_for(tmp_path, QUEUE, QUEUE_CASES) as engine:
        for changes, flags in designs:
            result = engine.grade(workshop.as_files(edited(QUEUE, changes)))
            assert list(result.get("flag_kinds", {}).values()) == flags, changes
