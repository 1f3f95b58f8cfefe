"""Finds the packages that an imported assignment needs, from what its code imports."""

import importlib.util
import re
import sys
from collections.abc import Iterator
from importlib.metadata import packages_distributions

from grader.loader import noop_modules
from grader.notebooks.authoring.planning import Trial
from grader.notebooks.importers.description import Description

_IMPORTED = re.compile(
    r"^[ \t]*(?:(?:>>>|\.\.\.) +)?(?:from +(\w+)[\w.]* +import|import +([\w., ]+))", re.MULTILINE
)
_WRITTEN_MODULE = re.compile(r"%%(?:write)?file +(\w+)\.py")
_NEVER_NEEDED = {"numpy", "nose", "otter", "nbgrader", "ipywidgets", "google", "__future__"}
_PLOTTING = ("matplotlib", "seaborn")
_LOOKS_AT_A_PLOT = re.compile(r"\b(plt|matplotlib|ax|axes|fig|figure)\b")


def imported_by(described: Description) -> list[str]:
    """Return the top-level modules that are neither Python's nor the assignment's own."""
    files = described.supplied | described.private | described.beside_reference
    cells = [cell for notebook in described.notebooks for cell in notebook.reference if cell.is_code]
    texts = [cell.text for cell in cells] + [test.code for test in described.tests]
    texts += [files[name].decode(errors="replace") for name in files if name.endswith(".py")]
    code = "\n".join(texts)
    own = {part.removesuffix(".py") for name in files for part in name.split("/")}
    own.update(_WRITTEN_MODULE.findall(code))
    return sorted(set(_modules_in(code)) - own - _NEVER_NEEDED - sys.stdlib_module_names)


def _modules_in(code: str) -> Iterator[str]:
    for origin, names in _IMPORTED.findall(code):
        for name in (origin or names).split(","):
            if top := re.match(r"\s*(\w+)", name):
                yield top[1]


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def needed_at_first(described: Description, modules: list[str]) -> list[str]:
    """Return the packages for these modules. Unless a test looks at a plot, nothing is drawn, which is quicker."""
    real = [module for module in modules if module not in noop_modules.PACKAGES]
    if any(_LOOKS_AT_A_PLOT.search(test.code) for test in described.tests):
        real += ["matplotlib", *(module for module in modules if module in _PLOTTING)]
    return _as_pip_names(real)


def stand_ins_that_fail(reference: Trial) -> list[str]:
    """Return the packages that must be real, if the reference fails a test after it used their stand-ins."""
    if not reference.failing:
        return []
    return in_place_of(reference.stand_ins | {name for name in _PLOTTING if name in reference.errors})


def in_place_of(stand_ins: set[str]) -> list[str]:
    """Return the packages that replace these stand-ins."""
    modules = stand_ins - {"mpl_toolkits", "pylab"}
    if stand_ins & noop_modules.DRAWING:
        modules.add("matplotlib")
    return _as_pip_names(sorted(modules))


def _as_pip_names(modules: list[str]) -> list[str]:
    providers = packages_distributions() if modules else {}
    return sorted({providers.get(module, [module])[0] for module in modules if is_installed(module)})
