"""Stand-ins for the packages that draw, show progress or compile, which students leave inside right answers.

Drawing costs far more than most answers, so a stand-in does nothing. What it returns is not real. When code reads
such a value, the stand-in tells the judge, which grades the work again with the real package if it lost marks.
"""

import builtins
import functools
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

DRAWING = {"matplotlib", "mpl_toolkits", "pylab", "seaborn"}
PACKAGES = {*DRAWING, "IPython", "tqdm", "numba"}
COMPILER = "compiler"  # reported in place of a package, when code runs that numba would have made faster

_NOT_IN_PYLAB = {"abs", "bool", "bytes", "max", "min", "pow", "round", "f2py", "testing"}  # of numpy's names
_WRITE_FILES = {"savefig", "imsave", "save"}
_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")


class Reporter:
    """Tells the judge, once for each package, that a stand-in may have changed what the code does."""

    def __init__(self) -> None:
        self.send: Callable[[str], None] = lambda package: None
        self._reported = {""}

    def report(self, package: str) -> None:
        if package not in self._reported:
            self._reported.add(package)
            self.send(package)


reporter = Reporter()


class Inert:
    """Stands for anything in a package. It can be called, indexed and passed around, but reading it is reported."""

    def __init__(self, package: str, name: str = "") -> None:
        self._package, self._name = package, name

    def __call__(self, *arguments: object, **keywords: object) -> "Inert":
        # The real one may write a file, or call or wrap the function.
        takes_code = any(isinstance(item, FunctionType | type) for item in (*arguments, *keywords.values()))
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
        reporter.report(self._package)
        return iter([self])  # enough for `line, = plt.plot(x)`

    __hash__ = object.__hash__


def _reading(result: Callable[[Inert], object]) -> Callable[..., object]:
    """Return a special method for `Inert` that reports the reading, and then gives `result`."""

    def method(inert: Inert, *arguments: object, **keywords: object) -> object:
        reporter.report(inert._package)
        return result(inert)

    return method


def _refuse(inert: Inert) -> object:
    raise TypeError(f"{inert._package} does nothing during grading, so what it returns has no value")


def _add_reading_methods() -> None:
    for name in [*_OPERATORS, *(f"r{name}" for name in _OPERATORS), "neg", "abs", "round"]:
        setattr(Inert, f"__{name}__", _reading(lambda inert: inert))
    for name in ("len", "int", "float", "index", "array", "next", "lt", "le", "gt", "ge"):
        setattr(Inert, f"__{name}__", _reading(_refuse))
    fixed = {"bool": True, "eq": False, "instancecheck": False, "subclasscheck": False, "mro_entries": ()}
    for name, result in (fixed | {"repr": "<not drawn>", "format": "<not drawn>"}).items():
        setattr(Inert, f"__{name}__", _reading(lambda inert, result=result: result))  # type: ignore[misc]


_add_reading_methods()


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


def _hist(*arguments: object, **keywords: object) -> tuple[Inert, ...]:
    """Return counts, edges and bars, which code often names and never reads."""
    return (Inert("matplotlib"),) * 3


class ProgressBar(Inert):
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
    def write(text: str, file: Any = None, end: str = "\n", **options: object) -> None:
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


def _progress_range(*arguments: int, **options: Any) -> ProgressBar:
    return ProgressBar(range(*arguments), **options)


def _not_compiled(wrap: Callable[[FunctionType], object]) -> Callable[..., object]:
    """Return one of numba's decorators, which may be used with or without arguments."""

    def decorator(function: object = None, *arguments: object, **options: object) -> object:
        if not isinstance(function, FunctionType):
            return decorator
        reporter.report(COMPILER)
        vars(function)["py_func"] = function
        return wrap(function)

    return decorator


class MadeUpModules(MetaPathFinder, Loader):
    """Imports modules that have no file. `provides` says which, and `fill` gives each its contents."""

    def __init__(self, provides: Callable[[str], bool], fill: Callable[[ModuleType], None]) -> None:
        self._provides, self._fill = provides, fill

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if self._provides(name) else None

    def exec_module(self, module: ModuleType) -> None:
        self._fill(module)


def _fill(module: ModuleType) -> None:
    """Give an empty stand-in module the few names that must really work, such as tqdm's progress bar."""
    package, names = module.__name__.partition(".")[0], vars(module)
    names["__getattr__"] = functools.partial(_missing_attribute, module.__name__)
    if package == "tqdm":
        names.update(
            tqdm=ProgressBar, tqdm_notebook=ProgressBar, trange=_progress_range, tnrange=_progress_range
        )
    if module.__name__ == "IPython":  # a real matplotlib asks for these
        names.update(get_ipython=lambda: None, version_info=(9, 0))
    if module.__name__ == "numba":
        jit = _not_compiled(lambda function: function)
        names.update(jit=jit, njit=jit, vectorize=_not_compiled(np.vectorize), prange=range)
    if module.__name__.endswith(("pyplot", "pylab")):
        names.update(subplots=_subplots, hist=_hist)
    if module.__name__.endswith("pylab"):  # it also hands on numpy's names
        for home in (np, np.random, np.linalg):
            names.update({name: getattr(home, name) for name in home.__all__ if name not in _NOT_IN_PYLAB})
        names.update(np=np, numpy=np, plt=module)


def _missing_attribute(module: str, name: str) -> object:
    package = module.partition(".")[0]
    if name == "__all__":  # `import *` gets only the few names that the stand-in has
        reporter.report(package)
    if name.startswith("__") and name != "__version__":
        raise AttributeError(name)
    if name in ("pyplot", "pylab", "auto", "autonotebook", "notebook"):
        return __import__(f"{module}.{name}", fromlist=["subplots"])
    return Inert(package, name)


def install(real_packages: Collection[str]) -> None:
    """Put stand-ins in place of the packages that are not to be real. All that draw are real, or none."""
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
