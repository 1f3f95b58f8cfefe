"""Finds the packages that an imported assignment needs, from what its code imports."""

import importlib.util
import re
import sys
from collections.abc import Iterator
from importlib.metadata import packages_distributions

from grader.loader import noop_modules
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


def as_pip_names(modules: list[str], with_plots: bool) -> list[str]:
    """Return the installed packages that provide the modules. Without `with_plots`, nothing is drawn, which is quicker."""
    wanted = [module for module in modules if module not in noop_modules.PACKAGES]
    if with_plots:
        wanted += ["matplotlib", *(module for module in modules if module in _PLOTTING)]
    providers = packages_distributions() if wanted else {}
    return sorted({providers.get(module, [module])[0] for module in wanted if is_installed(module)})


def tests_look_at_plots(described: Description) -> bool:
    return any(_LOOKS_AT_A_PLOT.search(test.code) for test in described.tests)
