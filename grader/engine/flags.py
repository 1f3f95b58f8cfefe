"""Finds the reasons for which staff should look at a result.

One is work that passed the student's check and fails here.
"""

import contextlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.files import CODE
from grader.core.result import CaseResult, Files, ProblemResult, Result, add_flag, describe_place
from grader.core.terminal import one_line
from grader.core.view import fails
from grader.engine import receipt
from grader.engine.causes import DIFFERENCES
from grader.engine.receipt import Receipt, code_digest
from grader.engine.versions import Versions, differing, in_words, installed, known_change, newer_syntax
from grader.errors import SandboxError
from grader.loader.analysis import StaticAnalysis
from grader.loader.cells import Unreadable, read_cells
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
    # The reference cannot stand in for a method of such an object, so carry-forward may not have worked.
    entangled = [problem["name"] for problem in problems if problem.get("own_layout")]
    if len(entangled) > 1:
        text = "one fault may have cost all of these, since the class stores its state in its own way."
        add_flag(result, "own_layout", f"{', '.join(entangled)}: {text}")


def blame_machine(result: Result, probe: Probe, packages: list[str]) -> None:
    """Add a flag for each problem that may have failed because this machine's sandbox limits writing.

    Raise SandboxError if a problem failed because the sandbox cannot import installed modules.
    """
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
    """Return the errors of a problem's cases and loading as one text; "" unless it ended in an error."""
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


_MISSING = re.compile(r"ModuleNotFoundError: No module named '([\w.]{1,60})'")
_OUT_OF_REACH = re.compile(r"PermissionError|FileNotFoundError|OSError|EOFError|URLError|gaierror")


@dataclass
class Surprise:
    """A problem that fails here, but seems to have worked for the student."""

    problem: ProblemResult
    cause: str
    passed: Receipt | None  # None where only the error suggests that it worked elsewhere
    of_versions: bool  # whether a version of Python or of a package is the likely cause


def flag_surprises(result: Result, files: Files, packages: list[str]) -> None:
    """Add one flag to the result for each cause of surprise. Where that is a version, tell the student too."""
    problems_by_text: dict[str, list[str]] = {}
    for surprise in surprises(result, files, packages):
        if "difference" in surprise.problem:
            continue  # It has a flag of its own.
        text = f"{_claim(surprise)}. {surprise.cause}"
        problems_by_text.setdefault(text, []).append(surprise.problem["name"])
        notes = surprise.problem.setdefault("notes", [])
        if surprise.of_versions and surprise.cause not in notes:  # A regrade keeps the notes.
            notes.append(surprise.cause)
    for text, names in problems_by_text.items():
        add_flag(result, "surprise", f"{', '.join(names)}: {text}")


def surprises(result: Result, files: Files, packages: list[str]) -> Iterator[Surprise]:
    """Yield each problem that fails here, where a receipt or the error suggests that it passed before."""
    code = [problem for problem in result["problems"] if problem["kind"] == "code"]
    failing = [problem for problem in code if _fails_in_public(problem) or problem["outcome"] == "error"]
    if not failing:
        return
    here = installed(packages)
    receipts = receipt.read(files, [problem["name"] for problem in code])
    there = receipt.kernel_versions(files.get(result["file"], b""))
    for problem in failing:
        if not _fails_in_public(problem):
            # The student's check could not show this, and the error's text may hold a hidden input.
            error = f"{_error(problem)} {_errors_of(problem)}"
            if change := _version_change(files, error, here, there):
                yield Surprise(problem, change, None, of_versions=True)
        elif surprise := _surprise(problem, receipts[problem["name"]], here, there, files):
            yield surprise


def _surprise(
    problem: ProblemResult, receipts: list[Receipt], here: Versions, there: Versions, files: Files
) -> Surprise | None:
    """Return the surprise in a problem that fails in public, if any. `there` is what a saved notebook ran on."""
    for earlier in receipts:
        if _passed_then(problem, earlier):
            return _from_receipt(problem, earlier, here, files)
    failed_for_them_too = any(earlier.code == code_digest(problem.get("code", [])) for earlier in receipts)
    if failed_for_them_too or problem["outcome"] != "error":
        return None
    error = _error(problem)
    if change := _version_change(files, error, here, there):
        return Surprise(problem, f"{change} {_quoted(error)}", None, of_versions=True)
    if missing := _missing_module(error):
        return Surprise(problem, missing, None, of_versions=False)
    return None


def _claim(surprise: Surprise) -> str:
    """Return what a flag says has happened."""
    if not surprise.passed:
        return "may have worked for the student"
    where = "their notebook's check" if surprise.passed.in_kernel else "`submit`"
    return f"passed a public case in {where}, by the student's own record, and fails it here"


def _fails_in_public(problem: ProblemResult) -> bool:
    """Return whether the student's own check would show this result as a failure, or as blank."""
    return problem["outcome"] != "passed" and (not problem["cases"] or bool(_failed_public_cases(problem)))


def _failed_public_cases(problem: ProblemResult) -> list[CaseResult]:
    return [case for case in problem["cases"] if case["public"] and not case["passed"]]


def _passed_then(problem: ProblemResult, earlier: Receipt) -> bool:
    """Return whether the receipt has a case as passed that now fails or is not run."""
    if not problem["cases"]:
        return bool(earlier.cases)
    return any(case["name"] in earlier.cases for case in _failed_public_cases(problem))


def _error(problem: ProblemResult) -> str:
    """Return what went wrong in the first failed public case, after any errors in loading that may be behind it."""
    failed = _failed_public_cases(problem)
    message = failed[0]["message"] if failed else problem.get("message")
    if problem.get("needs_broken_line"):  # The case's own error only follows from that line.
        message = problem.get("message")
    return " ".join(filter(None, [*problem.get("load_errors", []), message]))


def _from_receipt(problem: ProblemResult, earlier: Receipt, here: Versions, files: Files) -> Surprise:
    """Explain a problem that a receipt has as passed: both sets of versions, the likely cause, and the error."""
    if problem["outcome"] == "not_attempted":
        return Surprise(problem, "The file holds no answer to it.", earlier, of_versions=False)
    error = _error(problem)
    different = differing(here, earlier.versions)
    change = _version_change(files, error, here, earlier.versions)
    cause = change or _missing_module(error) or _other_cause(problem, error, earlier, bool(different))
    sentences = []
    if different:
        then, now = in_words(earlier.versions, different), in_words(here, different)
        sentences.append(f"The check ran on {then}, and this run on {now}.")
    if cause:
        sentences.append(cause)
    of_versions = bool(change or (different and not cause))
    return Surprise(problem, " ".join([*sentences, _quoted(error)]), earlier, of_versions)


def _version_change(files: Files, error: str, here: Versions, there: Versions) -> str | None:
    """Return a sentence on the change between versions that explains the error, if one is known."""
    if "SyntaxError" in error:
        code = "\n".join(_code_cells(files))  # The broken line may be in any helper or module.
        syntax = newer_syntax(code, here["Python"])
        too_new_for_them_too = "Python" in there and newer_syntax(code, there["Python"])
        if syntax and not too_new_for_them_too:
            return f"It has {syntax.description}, which needs Python {syntax.since}, and this is Python {here['Python']}."
    if change := known_change(error, here, there):
        return f"The version may be the cause: {change}."
    return None


def _code_cells(files: Files) -> Iterator[str]:
    """Yield the text of each script and each code cell that was handed in."""
    for path in filter(CODE.search, files):
        with contextlib.suppress(Unreadable):
            yield from (cell.text for cell in read_cells(files[path]) if cell.kind == "code")


def _missing_module(error: str) -> str | None:
    """Return a sentence that names the module which the error says is missing, or None for another error."""
    if match := _MISSING.search(error):
        return f"It imports {match[1]}, which grading does not have and which was not handed in."
    return None


def _other_cause(problem: ProblemResult, error: str, earlier: Receipt, versions_differ: bool) -> str | None:
    """Return a sentence on what else differs between the student's check and grading, if anything is known to."""
    if earlier.code is not None and earlier.code != code_digest(problem.get("code", [])):
        return "Its code has changed since that check."
    if problem["outcome"] == "timeout":
        return "It is too close to the time limit, or waits for something."
    if problem["outcome"] == "out_of_memory":
        return "It needs more memory than grading allows."
    if _OUT_OF_REACH.search(error):
        return (
            "It reaches for something that graded code does not have: a file that is outside its folder "
            "or was not handed in, another program, the keyboard or the network."
        )
    if not earlier.in_kernel:
        return None
    if "NameError" in error:
        return "It uses a name that only the running kernel had, as from a deleted cell. Restart it to see."
    if problem["outcome"] == "wrong" and not versions_differ:
        return "The running kernel may have had other code or variables than the file has. Restart it to see."
    return None


def _quoted(error: str) -> str:
    return f"Here it gives: {one_line(error)[:200]}"
