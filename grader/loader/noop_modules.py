"""Stand-ins for the packages that draw, show progress or compile, which students leave inside right answers.

Drawing costs far more than most answers, so a stand-in does nothing. What it returns is not real. When code reads
such a value, the stand-in tells the judge, which grades the work again with the real package if it lost marks.
"""

import builtins
import functools
import importlib
import itertools
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any, TextIO

import numpy as np

DRAWING = {"matplotlib", "mpl_toolkits", "pylab", "seaborn"}
PACKAGES = {*DRAWING, "IPython", "tqdm", "numba"}
COMPILER = "compiler"  # reported in place of a package, when code runs that numba would have made faster

_NOT_IN_PYLAB = {"abs", "bool", "bytes", "max", "min", "pow", "round", "f2py", "testing"}  # of numpy's names
_WRITE_FILES = {"savefig", "imsave", "save"}
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")
_OTHER_OPERATORS = ("neg", "pos", "invert", "abs", "round")
_CONVERSIONS = ("len", "int", "float", "complex", "index", "array", "next", "await", "fspath")


class Reporter:
    """Tells the judge, once for each package, that a stand-in may have changed what the code does."""

    def __init__(self) -> None:
        self.send: Callable[[str], None] = lambda package: None
        self._reported = {""}

    def report(self, package: str) -> None:
        """Send the package's name to the judge, unless it has been sent already."""
        if package not in self._reported:
            self._reported.add(package)
            self.send(package)


reporter = Reporter()


class Inert:
    """Stands for anything in a package. It can be called, indexed and passed around, but reading it is reported."""

    def __init__(self, package: str, name: str = "") -> None:
        self._package, self._name = package, name

    def __call__(self, *arguments: object, **keywords: object) -> "Inert":
        """Do nothing and return itself. Report the call if it passes a function or would have written a file."""
        # The real one may write a file, or call or wrap the function.
        items = (*arguments, *keywords.values())
        takes_code = any(callable(item) and not isinstance(item, Inert) for item in items)
        if takes_code or self._name in _WRITE_FILES:
            reporter.report(self._package)
        return self

    def __getattr__(self, name: str) -> "Inert":
        if name.startswith("__") or name in ("_package", "_name"):  # `copy` asks before they are set
            raise AttributeError(name)
        return Inert(self._package, name)

    def __getitem__(self, key: object) -> "Inert":
        return self

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def __enter__(self) -> "Inert":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __iter__(self) -> Iterator["Inert"]:
        """Report that the value was read, and give itself as the only item."""
        reporter.report(self._package)
        return iter([self])  # enough for `line, = plt.plot(x)`

    __hash__ = object.__hash__


def _reading(result: object) -> Callable[..., object]:
    """Return a special method for `Inert` that reports the reading.

    It then gives `result`. For `Inert` it gives the stand-in itself, and for `TypeError` it raises one.
    """

    def method(inert: Inert, *arguments: object, **keywords: object) -> object:
        """Report that the stand-in was read, and then return or raise what `result` stands for."""
        reporter.report(inert._package)
        if result is TypeError:
            raise TypeError(f"{inert._package} does nothing during grading, so what it returns has no value")
        return inert if result is Inert else result

    return method


for _names, _result in [
    ([*_OPERATORS, *(f"r{name}" for name in _OPERATORS), *_OTHER_OPERATORS], Inert),
    ([*_CONVERSIONS, "lt", "le", "gt", "ge"], TypeError),
    (["bool"], True),
    (["eq", "instancecheck", "subclasscheck"], False),
    (["mro_entries"], ()),
    (["repr", "format"], "<not drawn>"),
]:
    for _name in _names:
        setattr(Inert, f"__{_name}__", _reading(_result))


def _subplots(
    nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **options: object
) -> tuple[Inert, object]:
    """Return a figure, and axes in the shape that `plt.subplots` gives them."""
    inert = Inert("matplotlib")
    axes = np.empty((nrows, ncols), object)
    axes.fill(inert)
    if not squeeze:
        return inert, axes
    return inert, inert if axes.size == 1 else axes.squeeze()


class _ProgressBarClass(type):
    """Gives the class itself the attributes that it lacks, such as `tqdm.set_lock`."""

    def __getattr__(cls, name: str) -> Inert:
        return getattr(Inert("tqdm"), name)


class ProgressBar(Inert, metaclass=_ProgressBarClass):
    """A tqdm bar that shows nothing. It yields its items and counts them."""

    def __init__(
        self,
        iterable: Iterable[object] = (),
        desc: str = "",
        total: float | None = None,
        *_: object,
        **options: Any,
    ) -> None:
        super().__init__("tqdm")
        self.iterable, self.desc, self.n = iterable, desc, options.get("initial", 0)
        self.total = total or operator.length_hint(iterable) or None

    def __iter__(self) -> Iterator[Any]:
        for item in self.iterable:
            yield item
            self.n += 1

    def __len__(self) -> int:
        return int(self.total or 0)

    def __bool__(self) -> bool:
        return True

    def update(self, n: float = 1) -> None:
        self.n += n

    def reset(self, total: float | None = None) -> None:
        self.n, self.total = 0, total or self.total

    @staticmethod
    def write(text: str, file: TextIO | None = None, end: str = "\n", **options: object) -> None:
        print(text, file=file, end=end)

    @staticmethod
    def pandas(**options: object) -> None:
        """Give pandas' tables the methods `progress_apply` and `progress_map`."""
        import pandas

        groups = pandas.core.groupby
        for kind in pandas.DataFrame, pandas.Series, groups.DataFrameGroupBy, groups.SeriesGroupBy:
            for name in ("apply", "map", "aggregate", "transform"):
                if hasattr(kind, name):
                    setattr(kind, f"progress_{name}", getattr(kind, name))


def _without_bar(function: Callable[..., object], *kept: str) -> Callable[..., object]:
    """Return one of tqdm's wrappers of a plain function. It drops all keywords but those in `kept`."""

    def wrapper(*arguments: object, **options: object) -> object:
        return function(*arguments, **{name: options[name] for name in kept if name in options})

    return wrapper


def _enumerate(iterable: Iterable[object], start: int = 0, *_: object, **options: object) -> object:
    """Do as `tqdm.contrib.tenumerate`, which numbers the items of an array by tuples."""
    if isinstance(iterable, np.ndarray):
        return np.ndenumerate(iterable)
    return enumerate(iterable, start)


class _TypedList(list[object]):
    """Stands for `numba.typed.List`."""

    @classmethod
    def empty_list(cls, *types: object, **options: object) -> "_TypedList":
        return cls()


class _TypedDict(dict[object, object]):
    """Stands for `numba.typed.Dict`."""

    @classmethod
    def empty(cls, *types: object, **options: object) -> "_TypedDict":
        return cls()


def _not_compiled(wrap: Callable[[Callable[..., object]], object]) -> Callable[..., object]:
    """Return one of numba's decorators, which may be used with or without arguments."""

    def decorator(function: object = None, *arguments: object, **options: object) -> object:
        """Report that numba was wanted, and return the function uncompiled. Given only options, return itself."""
        if not isinstance(function, FunctionType | type):
            return decorator
        reporter.report(COMPILER)
        function.py_func = function  # type: ignore[union-attr]
        return wrap(function)

    return decorator


_BARS: dict[str, object] = {
    **dict.fromkeys(["tqdm", "tqdm_notebook", "tqdm_gui", "tqdm_asyncio"], ProgressBar),
    **dict.fromkeys(["trange", "tnrange"], lambda *limits, **options: ProgressBar(range(*limits), **options)),
}
_ITERTOOLS = ("chain", "product", "permutations", "combinations", "combinations_with_replacement")
_PYPLOT = {
    "subplots": _subplots,
    # Code often names the counts, edges and bars, and never reads them.
    "hist": lambda *arguments, **keywords: (Inert("matplotlib"),) * 3,
}
_JIT = _not_compiled(lambda function: function)

# The names that really work, by module. Every module of tqdm has the bars too. Any other name is an `Inert`.
_WORKING_NAMES: dict[str, Mapping[str, object]] = {
    "tqdm.contrib": {"tenumerate": _enumerate, "tzip": _without_bar(zip), "tmap": _without_bar(map)},
    "tqdm.contrib.itertools": {
        name: _without_bar(getattr(itertools, name), "r", "repeat") for name in _ITERTOOLS
    },
    "tqdm.contrib.concurrent": dict.fromkeys(
        ["thread_map", "process_map"], lambda *arguments, **options: list(map(*arguments))
    ),
    **dict.fromkeys(["tqdm.auto", "tqdm.autonotebook", "tqdm.notebook", "tqdm.std", "tqdm.gui"], _BARS),
    "IPython": {"get_ipython": lambda: None, "version_info": (9, 0)},  # a real matplotlib asks for these
    "numba": {"jit": _JIT, "njit": _JIT, "vectorize": _not_compiled(np.vectorize), "prange": range},
    "numba.core.decorators": {"jit": _JIT, "njit": _JIT},
    "numba.cuda": {"is_available": lambda: False},
    "numba.extending": {"register_jitable": _JIT},
    "numba.experimental": {"jitclass": _JIT},
    "numba.typed": {"List": _TypedList, "Dict": _TypedDict},
    **dict.fromkeys(["matplotlib.pyplot", "matplotlib.pylab", "pylab"], _PYPLOT),
}


class MadeUpModules(MetaPathFinder, Loader):
    """Imports modules that have no file. `provides` says which, and `fill` gives each its contents."""

    def __init__(self, provides: Callable[[str], bool], fill: Callable[[ModuleType], None]) -> None:
        self._provides, self._fill = provides, fill

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if self._provides(name) else None

    def exec_module(self, module: ModuleType) -> None:
        self._fill(module)


def _fill(module: ModuleType) -> None:
    """Give an empty stand-in module the few names that must really work, such as tqdm's progress bar."""
    names = vars(module)
    names["__getattr__"] = functools.partial(_missing_attribute, module.__name__)
    names.update(_WORKING_NAMES.get(module.__name__, {}))
    if module.__name__.partition(".")[0] == "tqdm":
        names.update(_BARS)
    if module.__name__.endswith("pylab"):  # it also hands on numpy's names
        for home in (np, np.random, np.linalg):
            names.update({name: getattr(home, name) for name in home.__all__ if name not in _NOT_IN_PYLAB})
        names.update(np=np, numpy=np, plt=module)


def _missing_attribute(module: str, name: str) -> object:
    """Return what a stand-in module gives for a name that it lacks: a submodule, or else an `Inert`."""
    package = module.partition(".")[0]
    if name == "__all__":  # `import *` gets only the few names that the stand-in has
        reporter.report(package)
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    if f"{module}.{name}" in _WORKING_NAMES:
        return importlib.import_module(f"{module}.{name}")
    return Inert(package, name)


def install(real_packages: Collection[str]) -> None:
    """Make imports of the drawing, progress and compiler packages give stand-ins, except for `real_packages`.

    All that draw are real, or none. pandas' plotting is replaced too, and Jupyter's builtins are added.
    """
    real = set(real_packages)
    if real & DRAWING:
        real |= {name for name in DRAWING if find_spec(name)}
    elif pandas := sys.modules.get("pandas"):  # it would refuse the stand-in for matplotlib
        for table in pandas.DataFrame, pandas.Series:
            table.plot = table.hist = Inert("matplotlib")
        pandas.DataFrame.boxplot = Inert("matplotlib")
    stood_in = PACKAGES - real
    if "pandas" in sys.modules:  # no answer reads a name that `tqdm.pandas()` binds, so that line is not run
        ProgressBar.pandas()
    sys.meta_path.insert(0, MadeUpModules(lambda name: name.partition(".")[0] in stood_in, _fill))
    # A notebook has these without an import. No package would make them real, so nothing is reported.
    vars(builtins).update(display=Inert(""), get_ipython=Inert(""), exit=sys.exit, quit=sys.exit)
