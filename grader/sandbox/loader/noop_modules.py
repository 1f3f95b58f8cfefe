"""Stand-ins that do nothing, for the plots, progress bars and compilers that are left inside right answers."""

import builtins
import sys
from collections.abc import Callable, Collection, Iterator
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_DRAWING = {"matplotlib", "pylab", "seaborn"}
PACKAGES = {*_DRAWING, "IPython", "tqdm", "numba"}
_KEPT = {"abs", "bool", "bytes", "max", "min", "pow", "round", "f2py", "testing"}  # pylab leaves these alone


class Inert:
    def __call__(self, *arguments: Any, **keywords: Any) -> "Inert":
        return self

    def __getattr__(self, name: str) -> "Inert":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: Any) -> "Inert":
        return self

    def __iter__(self) -> Iterator["Inert"]:
        return iter((self, self))  # fig, ax = plt.subplots()

    def __enter__(self) -> "Inert":
        return self

    def __exit__(self, *exception: object) -> None:
        pass


class MadeUpModules:
    """An importer of modules that have no file. `fill` gives each its contents."""

    def __init__(self, provides: Callable[[str], bool], fill: Callable[[ModuleType], None]) -> None:
        self.provides, self.exec_module = provides, fill

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if self.provides(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None


def _fill(module: ModuleType) -> None:
    vars(module).update(__getattr__=Inert().__getattr__, tqdm=_progress_bar, trange=_progress_range)
    if module.__name__ == "IPython":  # a real matplotlib asks
        vars(module).update(get_ipython=lambda: None, version_info=(9, 0))
    if module.__name__ == "numba":
        vars(module).update(jit=_uncompiled, njit=_uncompiled, prange=range)
    if module.__name__.endswith("pylab"):  # it also hands on numpy's names
        for home in (np, np.random, np.linalg):
            vars(module).update({name: getattr(home, name) for name in home.__all__ if name not in _KEPT})
        vars(module).update(np=np, numpy=np, plt=Inert())


def _uncompiled(function: Any = None, *arguments: Any, **keywords: Any) -> Any:
    return function if isinstance(function, FunctionType) else _uncompiled


def _progress_bar(iterable: Any = None, *arguments: Any, **keywords: Any) -> Any:
    return Inert() if iterable is None else iterable


def _progress_range(*arguments: int, **keywords: Any) -> range:
    return range(*arguments)


def install(real_packages: Collection[str]) -> None:
    """Packages that the assignment names stay real, and where matplotlib is, so is what draws with it."""
    real = set(real_packages)
    if real & _DRAWING:
        real |= {name for name in _DRAWING if find_spec(name)}
    elif pandas := sys.modules.get("pandas"):  # it would refuse the stand-in
        for table in pandas.DataFrame, pandas.Series:
            table.plot = table.hist = Inert()
        pandas.DataFrame.boxplot = Inert()
    stood_in = PACKAGES - real
    sys.meta_path.insert(0, MadeUpModules(lambda name: name.partition(".")[0] in stood_in, _fill))
    vars(builtins).update(display=Inert(), get_ipython=Inert(), exit=sys.exit, quit=sys.exit)
