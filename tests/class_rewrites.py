"""Made-up classes for the differential test: each reference, its checks, other right versions, and faults.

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

FAMILIES = {"tin": TIN, "stack": STACK, "sample": SAMPLE, "money": MONEY, "ring": RING, "momentum": MOMENTUM}

CHECKS = """
import numpy as np
from reference import *
from grader import Problem

def cases(answer, example, *hidden):
    problem = Problem(answer)
    problem.example(**example)
    problem.case("all", "Works.", lambda rng: hidden, points=1)
"""
