"""Grades work again with real packages, where it lost marks after it relied on a stand-in for one."""

from collections.abc import Collection, Iterator
from importlib.util import find_spec

from grader.core.result import Files, Outcome, ProblemResult
from grader.loader.noop_modules import COMPILER, DRAWING


def packages_needed(relied_on: Collection[str], results: Collection[ProblemResult], files: Files) -> set[str]:
    """Return the packages whose stand-ins may have cost marks. `relied_on` is what the stand-ins reported."""
    outcomes = _failures(results)
    if not outcomes:
        return set()
    needed = set(relied_on) - {COMPILER}
    if COMPILER in relied_on and "timeout" in outcomes:
        needed.add("numba")
    if needed & DRAWING:
        needed = (needed - {"mpl_toolkits", "pylab"}) | {"matplotlib"}
        # seaborn becomes real with matplotlib, and importing it during a call would use up the time limit.
        if find_spec("seaborn") and any(b"seaborn" in content for content in files.values()):
            needed.add("seaborn")
    return needed


def not_installed(packages: set[str]) -> set[str]:
    return {name for name in packages if not find_spec(name)}


def missing_package_flags(packages: set[str], results: list[ProblemResult]) -> Iterator[str]:
    """Yield a flag's text for each package that could not be made real, if the work still lost marks."""
    if _failures(results):
        for name in sorted(packages):
            yield (
                f"The work uses {name}, which is not installed here, so a stand-in took its place. "
                f"Marks may have been lost to that and not to a mistake. Install {name}, and grade this work again."
            )


def _failures(results: Collection[ProblemResult]) -> set[Outcome]:
    """Return the outcomes of the problems that were run and failed."""
    return {result["outcome"] for result in results} - {"passed", "not_attempted", "unmarked"}
