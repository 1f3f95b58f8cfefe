"""Made-up classes for the differential test: each reference, its checks, other right versions, and faults.

Where a student keeps the state in their own way, a fault also costs the problems that can only be judged through it.
A version is a whole class. A fault is an edit of one version, with the problems that it should cost.
"""

# ruff: noqa: E501
from dataclasses import dataclass, field


@dataclass
class Family:
    reference: str
    checks: str
    others: dict[str, str] = field(default_factory=dict)
    # (version, old text, new text, the problems that lose marks). The version "" is the reference.
    faults: list[tuple[str, str, str, str]] = field(default_factory=list)
    renamable: list[str] = field(default_factory=list)  # private names, which a student may choose freely


IMPORTS = """\
import functools
from collections import deque
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np
"""

TIN = Family(
    """
class Tin:
    def __init__(self, capacity):
        self._capacity = capacity
        self._size = 0

    @property
    def size(self):
        return self._size

    def add(self, n):
        if self._size + n > self._capacity:
            raise ValueError("too many")
        self._size += n
""",
    """
def tin(capacity, n):
    made = Tin(capacity)
    made.add(n)
    return made

cases(Tin.__init__, dict(capacity=5), dict(capacity=9))
cases(Tin.size, dict(self=tin(5, 2)), dict(self=tin(9, 4)))
cases(Tin.add, dict(self=tin(5, 1), n=2), dict(self=tin(9, 3), n=4), dict(self=tin(9, 3), n=7))
""",
    others={
        "room left": """
class Tin:
    def __init__(self, capacity):
        self.all = self.left = capacity

    size = property(lambda self: self.all - self.left)

    def add(self, n):
        if n > self.left:
            raise ValueError
        self.left -= n
""",
        "a list in slots": """
class Tin:
    __slots__ = ("__most", "__inside")

    def __init__(self, capacity):
        self.__most, self.__inside = capacity, []

    @property
    def size(self):
        return sum(self.__inside)

    def add(self, n):
        if self.size + n > self.__most:
            raise ValueError
        self.__inside.append(n)
""",
        "a dataclass": """
@dataclass
class Tin:
    capacity: int
    held: int = 0

    @property
    def size(self):
        return self.held

    def add(self, n):
        if self.held + n > self.capacity:
            raise ValueError
        self.held += n
""",
        "inherited": """
class Box:
    _size = 0

    def add(self, n):
        if self._size + n > self._capacity:
            raise ValueError
        self._size += n

class Tin(Box):
    def __init__(self, capacity):
        self._capacity = capacity

    @property
    def size(self):
        return self._size
""",
    },
    faults=[
        ("", "return self._size", "return 0", "size"),
        ("", "return self._size", "return self._size + 1", "size"),
        ("", "    @property\n", "", "size"),
        ("", "+= n", "-= n", "add"),
        ("", "+= n", "= n", "add"),
        ("", "+= n", "+= n; self._capacity -= n", "add"),
        (
            "",
            '            raise ValueError("too',
            '            self._size += n\n            raise ValueError("too',
            "add",
        ),
        ("", "self._size = 0", "self._size = 1", "__init__"),
        ("", "= capacity", "= 100", "__init__"),
        ("room left", "self.left -= n", "self.left += n", "add size"),
        ("a list in slots", "self.__inside.append(n)", "self.__inside = [n]", "add"),
        ("a dataclass", "self.held += n", "self.held += 1", "add"),
        ("a dataclass", "held: int = 0", "held: int = 1", "__init__"),
    ],
    renamable=["_size", "_capacity"],
)

STACK = Family(
    """
class Stack:
    def __init__(self):
        self._items = []

    def push(self, item):
        self._items.append(item)

    def pop(self):
        if not self._items:
            raise IndexError("empty")
        return self._items.pop()

    def peek(self):
        return self._items[-1]

    def __len__(self):
        return len(self._items)
""",
    """
def stack(*items):
    made = Stack()
    for item in items:
        made.push(item)
    return made

cases(Stack.__init__, {}, {})
cases(Stack.push, dict(self=stack(1, 2), item=3), dict(self=stack(7, 3, 9), item=4))
cases(Stack.pop, dict(self=stack(1, 2)), dict(self=stack(7, 3, 9)), dict(self=stack()))
cases(Stack.peek, dict(self=stack(1, 2)), dict(self=stack(7, 3, 9)))
cases(Stack.__len__, dict(self=stack(1, 2)), dict(self=stack(7, 3, 9)))
""",
    others={
        "the top first": """
class Stack:
    def __init__(self):
        self._items = []

    def push(self, item):
        self._items.insert(0, item)

    def pop(self):
        return self._items.pop(0)

    def peek(self):
        return self._items[0]

    def __len__(self):
        return len(self._items)
""",
        "with a count": """
class Stack:
    def __init__(self):
        self._items, self._count = [], 0

    def push(self, item):
        self._items.append(item)
        self._count += 1

    def pop(self):
        top = self._items.pop()
        self._count -= 1
        return top

    def peek(self):
        return self._items[self._count - 1]

    def __len__(self):
        return self._count
""",
        "linked": """
class Link:
    def __init__(self, item, below):
        self.item, self.below = item, below

class Stack:
    def __init__(self):
        self.top, self.depth = None, 0

    def push(self, item):
        self.top, self.depth = Link(item, self.top), self.depth + 1

    def pop(self):
        if self.top is None:
            raise IndexError
        item, self.top, self.depth = self.top.item, self.top.below, self.depth - 1
        return item

    def peek(self):
        return self.top.item

    def __len__(self):
        return self.depth
""",
    },
    faults=[
        ("", "append(item)", "insert(0, item)", "push"),
        ("", "append(item)", "extend([item, item])", "push"),
        ("", "self._items.pop()", "self._items[-1]", "pop"),
        ("", "self._items.pop()", "self._items.pop(0)", "pop"),
        ("", "return self._items[-1]", "return self._items.pop()", "peek"),
        ("", "len(self._items)", "float(len(self._items))", "__len__"),
        ("", "    def __init__(self):\n        self._items = []", "    _items = []\n    def __init__(self):\n        self._ready = True", "__init__"),
        ("with a count", "        self._count -= 1\n", "", "pop"),
        ("with a count", "return self._count", "return self._count + 1", "__len__"),
        ("linked", "return self.depth", "return self.depth - 1", "__init__ __len__"),
        ("linked", "return self.top.item", "return self.top.below.item", "peek"),
        ("linked", "self.top.below, self.depth - 1", "self.top, self.depth - 1", "pop"),
        ("linked", "self.top.below, self.depth - 1", "self.top, self.depth", "pop"),
    ],
    renamable=["_items"],
)  # fmt: skip

SAMPLE = Family(
    """
class Sample:
    def __init__(self, values, scale=1.0):
        self.values, self.scale = list(values), scale

    @property
    def mean(self):
        return self.scale * float(np.mean(self.values))

    def distance(self, x):
        return abs(x - self.scale * float(np.mean(self.values)))

    def extend(self, more):
        self.values += more
        return self
""",
    """
cases(Sample.__init__, dict(values=[1.5, 2.0], scale=2.0), dict(values=[0.3, 2.9], scale=0.7))
cases(Sample.mean, dict(self=Sample([1.0, 2.5])), dict(self=Sample([0.3, 2.9], scale=0.7).extend([4.1])))
cases(Sample.distance, dict(self=Sample([1.0, 2.5]), x=0.37), dict(self=Sample([0.3, 2.9], 0.7), x=5.5))
cases(Sample.extend, dict(self=Sample([1.0]), more=[2.5]), dict(self=Sample([0.3, 2.9], 0.7), more=[7.1, 1.0]))
""",
    others={
        "a cached property": """
class Sample:
    def __init__(self, values, name="", scale=1.0):
        self.values, self.name, self.scale = list(values), name.strip(), scale

    @cached_property
    def mean(self):
        return self.scale * sum(self.values) / len(self.values)

    def distance(self, x):
        return abs(x - self.mean)

    def extend(self, more):
        self.values = [*self.values, *more]
        vars(self).pop("mean", None)
        return self
""",
        "a running total": """
class Sample:
    def __init__(self, values, *, scale=1.0):
        self._values, self._scale, self._total = list(values), scale, sum(values)

    values = property(lambda self: tuple(self._values))
    scale = property(lambda self: self._scale)

    @property
    def mean(self):
        return self._scale * self._total / len(self._values)

    def distance(self, x):
        return abs(x - self.mean)

    def extend(self, more):
        self._values.extend(more)
        self._total += sum(more)
        return self
""",
        "a lazy cache": """
class Sample:
    def __init__(self, values, scale=1.0):
        self.values, self.scale = list(values), scale

    @property
    def mean(self):
        return self.scale * float(np.mean(self.values))

    def distance(self, x):
        if not hasattr(self, "_centre"):
            self._centre = self.scale * np.mean(self.values)
        return abs(x - self._centre)

    def extend(self, more):
        self.values += more
        vars(self).pop("_centre", None)
        return self
""",
    },
    faults=[
        ("", "self.values += more", "self.values = more", "extend"),
        ("", "        return self\n", "", "extend"),
        ("", "self.values", "self.data", "__init__"),
        ("a cached property", '        vars(self).pop("mean", None)\n', "", "extend"),
        ("a running total", "        self._total += sum(more)\n", "", "extend"),
        ("a running total", "/ len(self._values)", "/ 7", "mean"),
        ("a lazy cache", '        vars(self).pop("_centre", None)\n', "", "extend"),
    ],
)

MONEY = Family(
    """
class Money:
    def __init__(self, euros, cents):
        self._cents = 100 * euros + cents

    def __repr__(self):
        return f"Money({self._cents // 100}, {self._cents % 100})"

    def __eq__(self, other):
        return self._cents == other._cents if isinstance(other, Money) else NotImplemented

    def __add__(self, other):
        return Money(0, self._cents + other._cents)

    def halves(self):
        return [Money(0, self._cents // 2), Money(0, self._cents - self._cents // 2)]
""",
    """
cases(Money.__init__, dict(euros=1, cents=5), dict(euros=3, cents=70))
cases(Money.__repr__, dict(self=Money(1, 5)), dict(self=Money(3, 170)))
cases(Money.__eq__, dict(self=Money(1, 5), other=Money(1, 6)), dict(self=Money(2, 0), other=Money(1, 100)),
      dict(self=Money(2, 0), other=Money(2, 1)), dict(self=Money(2, 0), other=200))
cases(Money.__add__, dict(self=Money(1, 5), other=Money(2, 0)), dict(self=Money(3, 70), other=Money(1, 45)))
cases(Money.halves, dict(self=Money(1, 5)), dict(self=Money(3, 71)))
""",
    others={
        "two fields": """
@dataclass(frozen=True, repr=False)
class Money:
    euros: int
    cents: int

    def __post_init__(self):
        object.__setattr__(self, "euros", self.euros + self.cents // 100)
        object.__setattr__(self, "cents", self.cents % 100)

    def __repr__(self):
        return f"Money({self.euros}, {self.cents})"

    def __add__(self, other):
        return Money(self.euros + other.euros, self.cents + other.cents)

    def halves(self):
        whole = 100 * self.euros + self.cents
        return Money(0, whole // 2), Money(0, (whole + 1) // 2)
""",
    },
    faults=[
        ("", "else NotImplemented", "else False", "__eq__"),
        ("", "self._cents + other._cents)", "self._cents - other._cents)", "__add__"),
        ("", "return Money(0, self._cents + other._cents)", "self._cents += other._cents; return Money(0, self._cents)", "__add__"),
        ("", "self._cents - self._cents // 2", "self._cents // 2", "halves"),
        ("", "100 * euros", "10 * euros", "__init__"),
        ("two fields", "self.euros + other.euros", "self.euros", "__add__"),
    ],
    renamable=["_cents"],
)  # fmt: skip

RING = Family(
    """
class Colour(Enum):  # given
    RED, BLUE = 1, 2

class _Node:
    def __init__(self, item):
        self.item, self.next = item, self

class Ring:
    made = 0  # given

    def __init__(self, colour):
        Ring.made += 1
        self.colour, self._last = colour, None

    def join(self, item):
        node = _Node(item)
        if self._last:
            node.next, self._last.next = self._last.next, node
        self._last = node

    def __iter__(self):
        node = self._last
        while node:
            node = node.next
            yield node.item
            if node is self._last:
                break
""",
    """
def ring(*items):
    made = Ring(Colour.RED)
    for item in items:
        made.join(item)
    return made

cases(Ring.__init__, dict(colour=Colour.RED), dict(colour=Colour.BLUE))
cases(Ring.join, dict(self=ring("a"), item="b"), dict(self=ring("c", "d", "e"), item="f"))
cases(Ring.__iter__, dict(self=ring("a", "b")), dict(self=ring("c", "d", "e")))
""",
    others={
        "a deque": """
class Colour(Enum):  # given
    RED, BLUE = 1, 2

class Ring:
    made = 0  # given

    def __init__(self, colour):
        type(self).made += 1
        self.colour, self._all = colour, deque()

    def join(self, item):
        self._all.append(item)

    def __iter__(self):
        return iter(self._all)
""",
    },
    faults=[
        ("", "Ring.made += 1", "self.made += 1", "__init__"),
        ("a deque", "= colour, deque", "= Colour.RED, deque", "__init__"),
        (
            "a deque",
            "self._all.append(item)",
            "self._all.extend([item] if len(self._all) < 3 else [])",
            "join",
        ),
        ("a deque", "iter(self._all)", "list(self._all)", "__iter__"),
    ],
)

MOMENTUM = Family(
    """
class Momentum:
    def __init__(self, position):  # given
        self.position, self._speed = position, 0.0

    def step(self, slope):
        self._speed = 0.9 * self._speed - slope
        self.position += self._speed

class Scaler:
    def fit(self, x):
        self._centre, self._spread = x.mean(), x.std()

    def transform(self, x):
        return (x - self._centre) / self._spread
""",
    """
def moving(*slopes):
    made = Momentum(1.0)
    for slope in slopes:
        made.step(slope)
    return made

def fitted(*x):
    made = Scaler()
    made.fit(np.array(x))
    return made

x = np.array([0.3, 1.9, 4.0])
cases(Momentum.step, dict(self=moving(), slope=0.37), dict(self=moving(0.5, 0.2), slope=1.3))
cases(Scaler.fit, dict(self=Scaler(), x=x), dict(self=Scaler(), x=x**2))
cases(Scaler.transform, dict(self=fitted(1.0, 2.0, 7.0), x=x), dict(self=fitted(3.0, 0.1, 7.0), x=x**2))
""",
    faults=[
        ("", "self.position += self._speed", "self.position += self._speed; self._speed = 0.0", "step"),
        ("", "x.std()", "x.var()", "fit"),
        ("", "/ self._spread", "* self._spread", "transform"),
    ],
)
MOMENTUM.others["a variance"] = MOMENTUM.reference.replace("x.std()", "x.var()").replace(
    "/ self._spread", "/ self._spread**0.5"
)
MOMENTUM.others["public names"] = MOMENTUM.reference.replace("_centre", "mean_").replace("_spread", "scale_")

TABLE = Family(
    """
class Table:
    def __init__(self, buckets=4):
        self._buckets = [[] for _ in range(buckets)]

    def put(self, key, value):
        bucket = self._buckets[len(key) % len(self._buckets)]
        bucket[:] = [pair for pair in bucket if pair[0] != key] + [(key, value)]

    def get(self, name, default=None):
        return dict(self._buckets[len(name) % len(self._buckets)]).get(name, default)

    def __contains__(self, item):
        return any(key == item for bucket in self._buckets for key, _ in bucket)

    def __delitem__(self, key):
        if key not in self:
            raise KeyError(key)
        self._buckets = [[pair for pair in bucket if pair[0] != key] for bucket in self._buckets]
""",
    """
def table(**items):
    made = Table()
    for key, value in items.items():
        made.put(key, value)
    return made

cases(Table.__init__, dict(buckets=2), dict(buckets=5))
cases(Table.put, dict(self=table(a=1), key="b", value=2), dict(self=table(x=1, yy=5, z=3), key="z", value=7))
cases(Table.get, dict(self=table(a=1), name="a"), dict(self=table(x=1, z=3), name="z"), dict(self=table(x=1), name="q", default=4))
cases(Table.__contains__, dict(self=table(a=1), item="a"), dict(self=table(x=1, z=3), item="z"), dict(self=table(x=1), item="q"))
cases(Table.__delitem__, dict(self=table(a=1), key="a"), dict(self=table(x=1, z=3), key="z"), dict(self=table(x=1), key="q"))
""",
    others={
        "a dict": """
class Table:
    def __init__(self, buckets=4):
        self._data = {}

    def put(self, key, value):
        self._data[key] = value

    def get(self, name, default=None):
        return self._data.get(name, default)

    def __contains__(self, item):
        return item in self._data

    def __delitem__(self, key):
        del self._data[key]
""",
        "a subclass of dict": """
class Table(dict):
    def __init__(self, buckets=4):
        super().__init__()

    def put(self, key, value):
        self[key] = value

    def get(self, name, default=None):
        return super().get(name, default)

    def __contains__(self, item):
        return item in self.keys()

    def __delitem__(self, key):
        self.pop(key)
""",
    },
    faults=[
        ("", "if pair[0] != key] + [(key, value)]", "if False] + [(key, value)]", "put"),
        ("a dict", "self._data[key] = value", "self._data.setdefault(key, value)", "put"),
        ("a dict", "self._data[key] = value", "self._data = {key: value}", "put __delitem__"),
        ("a dict", "del self._data[key]", "self._data[key]", "__delitem__"),
        ("a dict", "del self._data[key]", "self._data[key]; self._data.clear()", "__delitem__"),
        ("a dict", "get(name, default)", "get(name)", "get"),
        ("a dict", "item in self._data", "True", "__init__ __contains__"),
    ],
    renamable=["_buckets"],
)

SHAPES = Family(
    """
class TooSmall(ValueError):  # given
    pass

class Shape:
    def __init__(self, name):  # given
        self._name = name

    def describe(self):
        return f"{self._name} of area {self.area():.1f}"

class Square(Shape):
    def __init__(self, side):
        super().__init__("square")
        self.side = side

    def area(self):
        return self.side**2

    def shrink(self, by):
        if by >= self.side:
            raise TooSmall
        self.side -= by

    def __lt__(self, other):
        return self.area() < other.area() if isinstance(other, Shape) else NotImplemented
""",
    """
cases(Square.__init__, dict(side=2), dict(side=3.5))
cases(Square.area, dict(self=Square(2)), dict(self=Square(3.5)))
cases(Shape.describe, dict(self=Square(2)), dict(self=Square(3.5)))
cases(Square.shrink, dict(self=Square(2), by=0.5), dict(self=Square(3.5), by=1), dict(self=Square(3.5), by=4))
cases(Square.__lt__, dict(self=Square(2), other=Square(3)), dict(self=Square(3.5), other=Square(1)), dict(self=Square(1), other=Square(2)), dict(self=Square(1), other=3))
""",
    faults=[
        ("", '"square")', '"box")', "__init__"),
        ("", '        super().__init__("square")\n', "", "__init__"),
        ("", "side**2", "side * 2", "area"),
        (
            "",
            "        if by >= self.side:\n            raise TooSmall\n        self.side -= by",
            "        self.side -= by\n        if self.side <= 0:\n            raise TooSmall",
            "shrink",
        ),
        ("", ":.1f", ":.2f", "describe"),
    ],
)
SHAPES.others["a checked property"] = SHAPES.reference.replace(
    "    def area(",
    """    @property
    def side(self):
        return self._half * 2

    @side.setter
    def side(self, value):
        self._half = value / 2

    def area(""",
)
SHAPES.others["total_ordering"] = (
    SHAPES.reference.replace("class Square", "@functools.total_ordering\nclass Square")
    .replace("__lt__", "__gt__")
    .replace("< other", "> other")
)
SHAPES.others["lru_cache"] = SHAPES.reference.replace(
    "    def area(", "    @functools.lru_cache\n    def area("
).replace("-= by", "-= by; Square.area.cache_clear()")
SHAPES.faults.append(("lru_cache", "; Square.area.cache_clear()", "", "shrink"))

STATS = Family(
    """
class Stats:
    def __init__(self):
        self._n, self._mean, self._m2, self._std = 0, 0.0, 0.0, None

    def add(self, x):
        self._n += 1
        delta = x - self._mean
        self._mean += delta / self._n
        self._m2 += delta * (x - self._mean)
        self._std = None

    @property
    def mean(self):
        return self._mean

    def std(self):
        if self._std is None:
            self._std = (self._m2 / self._n) ** 0.5
        return self._std

    def merged(self, other):
        both = Stats()
        both._n = self._n + other._n
        both._mean = (self._n * self._mean + other._n * other._mean) / both._n
        both._m2 = self._m2 + other._m2 + (self._mean - other._mean) ** 2 * self._n * other._n / both._n
        return both

    @classmethod
    def of(cls, xs):
        made = cls()
        for x in xs:
            made.add(x)
        return made
""",
    """
cases(Stats.__init__, {}, {})
cases(Stats.add, dict(self=Stats.of([1.0, 2.0]), x=0.37), dict(self=Stats.of([0.3, 2.9, 7.1]), x=1.3))
cases(Stats.mean, dict(self=Stats.of([1.0, 2.0])), dict(self=Stats.of([0.3, 2.9, 7.1])))
cases(Stats.std, dict(self=Stats.of([1.0, 2.0])), dict(self=Stats.of([0.3, 2.9, 7.1])))
cases(Stats.merged, dict(self=Stats.of([1.0, 2.0]), other=Stats.of([4.0])), dict(self=Stats.of([0.3, 2.9, 7.1]), other=Stats.of([1.1, 9.0])))
cases(Stats.of, dict(xs=[1.0, 2.0]), dict(xs=[0.3, 2.9, 7.1]))
""",
    others={
        "a list": """
class Stats:
    def __init__(self):
        self.seen = []

    def add(self, x):
        self.seen.append(x)

    @property
    def mean(self):
        return np.mean(self.seen)

    def std(self):
        return np.std(self.seen)

    def merged(self, other):
        return Stats.of(self.seen + other.seen)

    @classmethod
    def of(cls, xs):
        made = cls()
        made.seen = list(xs)
        return made
"""
    },
    faults=[
        ("", "x - self._mean)\n        self._std = None", "x - self._mean)", "add"),
        ("", "delta * (x - self._mean)", "delta**2", "add"),
        ("", "self._m2 / self._n)", "self._m2 / (self._n - 1))", "std"),
        ("", " + (self._mean - other._mean) ** 2 * self._n * other._n / both._n", "", "merged"),
        ("", "for x in xs", "for x in xs[1:]", "of"),
        ("a list", "np.std(self.seen)", "np.var(self.seen)", "std"),
        ("a list", "Stats.of(self.seen + other.seen)", "self.seen.extend(other.seen) or self", "merged"),
    ],
    renamable=["_n", "_m2", "_mean", "_std"],
)

TREE = Family(
    """
class Node:  # given
    def __init__(self, key, parent=None):
        self.key, self.parent, self.left, self.right = key, parent, None, None

class Tree:
    def __init__(self):  # given
        self.root = None

    def insert(self, key):
        parent, node = None, self.root
        while node:
            parent, node = node, node.left if key < node.key else node.right
        if parent is None:
            self.root = Node(key)
        else:
            setattr(parent, "left" if key < parent.key else "right", Node(key, parent))

    def height(self):
        def below(node):
            return 1 + max(below(node.left), below(node.right)) if node else 0
        return below(self.root)

@dataclass
class Point:
    x: float
    y: float

    def moved(self, by):
        return Point(self.x + by, self.y)

    def __mul__(self, k):
        return Point(self.x * k, self.y * k)

class Walk:
    def __init__(self, rng):  # given
        self._rng, self.at = rng, 0.0

    def step(self):
        self.at += self._rng.normal()

class Countdown:
    def __init__(self, start):  # given
        self._left = start

    def __iter__(self):
        return self

    def __next__(self):
        if not self._left:
            raise StopIteration
        self._left -= 1
        return self._left + 1
""",
    """
def tree(*keys):
    made = Tree()
    for key in keys:
        made.insert(key)
    return made

cases(Tree.insert, dict(self=tree(), key=2), dict(self=tree(5, 2, 8), key=3), dict(self=tree(*range(20)), key=7.5))
cases(Tree.height, dict(self=tree(1)), dict(self=tree(5, 2, 8, 3)))
cases(Point.moved, dict(self=Point(1, 2), by=0.37), dict(self=Point(3, 5), by=1.3))
cases(Point.__mul__, dict(self=Point(1, 2), k=0.37), dict(self=Point(3, 5), k=1.3))
cases(Walk.step, dict(self=Walk(np.random.default_rng(1))), dict(self=Walk(np.random.default_rng(2))))
cases(Countdown.__iter__, dict(self=Countdown(2)), dict(self=Countdown(4)))
cases(Countdown.__next__, dict(self=Countdown(2)), dict(self=Countdown(4)), dict(self=Countdown(0)))
""",
    faults=[
        ("", "Node(key, parent))", "Node(key))", "insert"),
        ("", '"left" if key < parent.key', '"left" if key > parent.key', "insert"),
        ("", "1 + max", "1 + min", "height"),
        ("", "return Point(self.x + by, self.y)", "self.x += by; return self", "moved"),
        ("", "self._rng.normal()", "self._rng.random()", "step"),
        ("", "self._left -= 1\n        return self._left + 1", "return self._left", "__next__"),
    ],
)
TREE.others["slots"] = TREE.reference.replace("@dataclass", "@dataclass(slots=True, frozen=True)")
TREE.others["a cached field"] = TREE.reference.replace(
    "    def moved", "    def __post_init__(self):\n        self._norm = abs(self.x)\n\n    def moved"
)
TREE.others["plain class"] = TREE.reference.replace("@dataclass\n", "").replace(
    "    x: float\n    y: float\n", "    def __init__(self, x, y):\n        self.x, self.y = x, y\n"
)

QUEUE = Family(
    """
class Cell:  # given
    def __init__(self, item):
        self.item, self.next = item, None

class Queue:
    def __init__(self):  # given
        self.head = self.tail = None

    def put(self, item):
        cell = Cell(item)
        if self.tail:
            self.tail.next = cell
        else:
            self.head = cell
        self.tail = cell

    def take(self):
        item, self.head = self.head.item, self.head.next
        if self.head is None:
            self.tail = None
        return item

class Neuron:
    def __init__(self, size):
        self.size, self._weights = size, np.random.randn(size)

    def __call__(self, x):
        return float(self._weights @ x)
""",
    """
def queue(*items):
    made = Queue()
    for item in items:
        made.put(item)
    return made

cases(Queue.put, dict(self=queue(), item=2), dict(self=queue(5, 2), item=3))
cases(Queue.take, dict(self=queue(1, 2)), dict(self=queue(5, 2, 8)), dict(self=queue(4)))
cases(Neuron.__init__, dict(size=2), dict(size=3))
cases(Neuron.__call__, dict(self=Neuron(2), x=np.array([0.3, 2.0])), dict(self=Neuron(3), x=np.array([0.3, 2.0, 7.0])))
""",
    faults=[
        ("", "self.tail.next = cell", "pass", "put"),
        ("", "self.tail.next = cell", "self.head.next = cell", "put"),
        ("", "            self.tail = None", "            pass", "take"),
        ("", "self._weights @ x", "x.sum()", "__call__"),
    ],
    renamable=["_weights"],
)
QUEUE.others["other draws"] = QUEUE.reference.replace(
    "np.random.randn(size)", "np.random.uniform(-1, 1, size)"
)

FAMILIES = {
    "tin": TIN,
    "stack": STACK,
    "sample": SAMPLE,
    "money": MONEY,
    "ring": RING,
    "momentum": MOMENTUM,
    "table": TABLE,
    "shapes": SHAPES,
    "stats": STATS,
    "tree": TREE,
    "queue": QUEUE,
}

CHECKS = """
import numpy as np
from reference import *
from grader import Problem

def cases(answer, example, *hidden):
    problem = Problem(answer)
    problem.example(**example)
    problem.case("all", "Works.", lambda rng: hidden, points=1)
"""
