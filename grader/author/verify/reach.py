"""Digests a live value with all of the author's code and data that it can reach.

It follows the objects themselves, so it sees a constant, a closure or a table however that came by its value.
"""

import dis
import functools
import hashlib
import itertools
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from grader.author.problem import CaseSpec, MistakeSpec, Problem
from grader.core import wire
from grader.core.values import adapter_for
from grader.core.values.tensors import Tensor
from grader.loader.names import scan

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range)
# With these, code can use a name that is not written in it.
_DYNAMIC_FUNCTIONS = {"globals", "eval", "exec", "__import__"}
_DYNAMIC_ATTRIBUTES = {"import_module", "__globals__", "f_globals", "getsource", "__main__"}
_CLASS_MACHINERY = {"__dict__", "__weakref__", "__firstlineno__", "_abc_impl", "__slotnames__"}
_scan = functools.lru_cache(maxsize=4096)(scan)


class Reach:
    """What some values can reach. Making one raises an exception if a value, such as an open file, has no digest."""

    def __init__(self, values: object, folder: Path, answers: Mapping[str, object]) -> None:
        """Follow `values`. The author's code is below `folder`, and a property gets `answers` by their names."""
        self.names: set[str] = set()  # that the author's code defines or mentions
        self.packages: set[str] = set()
        self.has_classes = False  # of the author's own
        self.is_dynamic = False  # it may use any of the author's code
        self._folder, self._answers = f"{folder}{os.sep}", answers
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, object]] = {}  # Each value is kept, so that no other gets its id.
        self._add(values)
        self.digest = self._hash.hexdigest()

    def _add(self, value: Any) -> None:
        if type(value) in _PLAIN:
            self._hash.update(f"{value!r},".encode(errors="backslashreplace"))
        elif id(value) in self._seen and type(value) is not tuple:
            self._hash.update(b"#%d," % self._seen[id(value)][0])
        else:
            if type(value) is not tuple:
                self._seen[id(value)] = len(self._seen), value
            self._hash.update(f"{type(value).__name__}(".encode())
            for part in self._parts(value):
                self._add(part)
            self._hash.update(b")")

    def _parts(self, value: Any) -> Any:
        """Return the values that together decide what this one is."""
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind in (dict, MappingProxyType):
            return value.items()
        if kind in (set, frozenset):
            return sorted(value, key=repr)
        if kind is np.ndarray and not value.dtype.hasobject:
            return repr(value.dtype), value.strides, value.shape, hashlib.sha256(value.tobytes()).digest()
        if adapter_for(kind) is Tensor:  # Its pickle holds its address.
            return wire.encode(value), value.stride(), value.grad if value.is_leaf else None
        if isinstance(value, ModuleType | type | FunctionType):
            return self._definition(value)
        return self._object(value)

    def _object(self, value: Any) -> Any:
        if isinstance(value, Problem | CaseSpec | MistakeSpec):  # The line of a declaration decides nothing.
            return [type(value), *(item for item in vars(value).items() if item[0] != "where")]
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, repr((value.co_names, value.co_varnames))
        if isinstance(value, property):
            return value.fget, value.fset, value.fdel
        if isinstance(value, staticmethod | classmethod | functools._lru_cache_wrapper):
            return [value.__wrapped__]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, BuiltinFunctionType) and isinstance(value.__self__, ModuleType | None):
            return value.__module__, value.__qualname__
        if isinstance(value, np.ufunc):
            name = value.__name__
            if value is getattr(np, name, None):  # The name of any other may not tell what it does.
                return [name]
        recipe = value.__reduce_ex__(4)  # as pickle asks
        if isinstance(recipe, str):
            return [recipe]
        return [list(part) if isinstance(part, Iterator) else part for part in recipe]

    def _definition(self, value: Any) -> Any:
        """Return the parts of a module, a class or a function. One of a library's is known by its name."""
        if name := self._library_name(value):
            self.packages.add(name.partition(".")[0])
            return [name]
        if isinstance(value, ModuleType):
            self.names |= vars(value).keys()
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        self.names.add(value.__qualname__)
        if isinstance(value, FunctionType):
            return self._function(value)
        self.has_classes = True
        members = [item for item in vars(value).items() if item[0] not in _CLASS_MACHINERY]
        return [value.__qualname__, type(value), value.__bases__, *members]

    def _library_name(self, value: Any) -> str | None:
        """Return the name by which a value can be imported, unless it is the author's own."""
        is_module = isinstance(value, ModuleType)
        module = sys.modules.get(value.__name__ if is_module else value.__module__)
        if module is None or str(vars(module).get("__file__")).startswith(self._folder):
            return None
        if is_module:
            return module.__name__ if module is value else None
        is_built_in = (
            isinstance(value, type) and module.__name__ == "builtins" and "__module__" not in vars(value)
        )
        found: object = module
        for name in value.__qualname__.split("."):
            found = getattr(found, name, None)
        return f"{module.__name__}.{value.__qualname__}" if is_built_in or found is value else None

    def _function(self, function: FunctionType) -> Iterator[object]:
        code, namespace = function.__code__, function.__globals__
        yield function.__qualname__, function.__doc__, function.__defaults__, function.__kwdefaults__
        yield code, vars(function), [_contents(cell) for cell in function.__closure__ or ()]
        module = sys.modules.get(namespace.get("__name__", ""))
        if module and vars(module) is namespace and self._library_name(module):
            return  # It is a library's wrapper, whose globals are the library's.
        names = _scan(code)
        self.names |= names.mentions
        yield "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : _last_line(code)])
        taken = [name for name in code.co_varnames[: code.co_argcount] if name in self._answers]
        self.names.update(taken)
        yield [self._answers[name] for name in taken]
        if names.mentions & {"environ", "getenv"}:
            yield dict(os.environ)
        used = names.reads | names.binds | names.binds_later
        if self._is_dynamic(used, names.mentions, names.imports):
            self.is_dynamic = True
            used = {name for name in namespace if not name.startswith("__")}
        for name in sorted(used & namespace.keys()):
            yield name, self._used_part(namespace[name], name, code)

    def _used_part(self, value: object, name: str, code: CodeType) -> object:
        """Return a global's value, or just the members of a module that is only ever written as `module.member`."""
        if not isinstance(value, ModuleType) or self._library_name(value) or name in _used_whole(code):
            return value
        return [(member, vars(value)[member]) for member in sorted(_scan(code).mentions & vars(value).keys())]

    def _is_dynamic(self, used: set[str], mentions: set[str], imports: set[str]) -> bool:
        """Return whether a function may use code that its globals do not lead to."""
        modules = [sys.modules.get(name.partition(".")[0]) for name in imports - sys.stdlib_module_names]
        if {"sys", "modules"} <= mentions or not all(
            module and self._library_name(module) for module in modules
        ):
            return True
        return bool(used & _DYNAMIC_FUNCTIONS or mentions & _DYNAMIC_ATTRIBUTES)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return ...


@functools.lru_cache(maxsize=4096)
def _used_whole(code: CodeType) -> set[str]:
    """Return the globals that some code uses otherwise than by taking an ordinary attribute."""
    found = set()
    for step, after in itertools.pairwise(dis.get_instructions(code)):
        takes_attribute = after.opname in ("LOAD_ATTR", "LOAD_METHOD") and not after.argval.startswith("__")
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and not takes_attribute:
            found.add(step.argval)
    return found.union(*(_used_whole(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _last_line(code: CodeType) -> int:
    inner = [_last_line(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return max([code.co_firstlineno, *inner, *(line or 0 for _, _, line in code.co_lines())])
