"""Finds the reasons for which staff should look at a result. `surprise.py` has one more."""

import re
import sys
from collections import Counter
from collections.abc import Iterator

from grader.core.result import ProblemResult, Result, add_flag, describe_place
from grader.core.view import fails
from grader.engine.causes import DIFFERENCES
from grader.errors import SandboxError
from grader.loader.analysis import StaticAnalysis
from grader.sandbox.guest.confine import writes_for_itself
from grader.sandbox.host.doctor import Probe

# These are the words of Python's and the libraries' own errors. The group is empty where no module is named.
_NOT_IMPORTED = re.compile(
    r"No module named '(\w+)|Permission denied: '[^']*\.(?:py|so)'|cannot open shared object"
)
_NOT_WRITTEN = re.compile(r"not permitted|unable to open|cannot be opened")


def flag_result(result: Result, analysis: StaticAnalysis, missing_packages: set[str]) -> None:
    """Add the flags that follow from the loader's analysis and from the problems' results."""
    problems = result["problems"]
    for kind, text in analysis["flags"]:
        add_flag(result, kind, text)
    for text in _broken_lines(problems):
        add_flag(result, "repaired", text)
    if analysis["problems"] and not any(entry["attempted"] for entry in analysis["problems"].values()):
        add_flag(result, "no_work", f"{analysis['file']} attempts no problem in code. Is it the right file?")
    for text in _lost_to_the_sandbox(problems, missing_packages):
        add_flag(result, "sandbox", text)
    for text in _weak_cases(problems):
        add_flag(result, "weak_cases", text)


def blame_machine(result: Result, probe: Probe, packages: list[str]) -> None:
    """Flag the errors that come of something that this machine's sandbox lacks, or raise SandboxError for them."""
    if probe.can_import and writes_for_itself():
        return
    libraries = {"", "numpy", *packages, *sys.stdlib_module_names}
    for problem in result["problems"]:
        errors = _errors_of(problem)
        if not probe.can_import and libraries.intersection(_NOT_IMPORTED.findall(errors)):
            raise SandboxError("Student code cannot import Python's own modules here: see `grader doctor`.")
        if not writes_for_itself() and _NOT_WRITTEN.search(errors):
            text = f"{problem['name']} was refused something. Without Landlock, only Python's own calls can write."
            add_flag(result, "machine", text)


def _errors_of(problem: ProblemResult) -> str:
    if problem["outcome"] != "error":
        return ""
    in_cases = [case["evidence"]["message"] for case in problem["cases"] if case["evidence"]]
    return " ".join([*in_cases, *problem.get("load_errors", [])])


def _broken_lines(problems: list[ProblemResult]) -> Iterator[str]:
    """Yield a flag's text for each line that is not Python and costs several problems."""
    places = [problem.get("place") for problem in problems if problem.get("needs_broken_line")]
    for where, count in Counter(describe_place(place) for place in places if place).items():
        if count > 1:
            yield f"One line that is not Python costs {count} problems: {where}."


def _lost_to_the_sandbox(problems: list[ProblemResult], missing_packages: set[str]) -> Iterator[str]:
    """Yield a flag's text for each difference, and each package that is not installed, that may have cost marks."""
    for kind, words in DIFFERENCES.items():
        if names := [problem["name"] for problem in problems if problem.get("difference") == kind]:
            yield f"{', '.join(names)}: the marks may have been lost to the grader and not to a mistake. {words}"
    if any(map(fails, problems)):
        for name in sorted(missing_packages):
            yield (
                f"The work uses {name}, which is not installed here, so a stand-in took its place. "
                f"Marks may have been lost to that and not to a mistake. Install {name}, and grade this work again."
            )


def _weak_cases(problems: list[ProblemResult]) -> Iterator[str]:
    """Yield a flag's text for each problem that fails a case and still has full marks."""
    # A case may fail through an answer that it is given, which says nothing of this problem's cases.
    doubtful = {
        problem["name"] for problem in problems if problem["outcome"] != "passed" or "reading" in problem
    }
    for problem in problems:
        if doubtful.intersection(problem.get("calls", [])):
            continue
        failed = [case["name"] for case in problem["cases"] if not case["passed"]]
        if failed and problem["score"] == problem["max_score"] > 0:
            yield f"{problem['name']} has full marks, though it fails {failed[0]}, which has no points."
