"""Finds work that passed the student's own check, or may have, and fails the same public case here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from grader.core.result import Files, ProblemResult, Result, add_flag
from grader.core.terminal import one_line
from grader.engine import receipt
from grader.engine.receipt import Receipt, code_digest
from grader.engine.versions import Versions, differing, in_words, installed, known_change, newer_syntax

_MISSING = re.compile(r"ModuleNotFoundError: No module named '([\w.]{1,60})'")
_CLOSED = re.compile(r"PermissionError|FileNotFoundError|OSError|EOFError|URLError|gaierror")


@dataclass
class Surprise:
    problem: ProblemResult
    cause: str
    passed: Receipt | None  # None where only the error suggests that it worked elsewhere
    of_versions: bool


def flag_surprises(result: Result, files: Files, packages: list[str]) -> None:
    """One flag for each cause. Where that is a version, the student is told too."""
    names: dict[tuple[str, str], list[str]] = {}
    for surprise in surprises(result, files, packages):
        if "difference" in surprise.problem:
            continue  # It has a flag of its own.
        if not surprise.passed:
            claim = "may have worked for the student"
        else:
            where = "their notebook's check" if surprise.passed.in_kernel else "`submit`"
            claim = f"passed a public case in {where}, by the student's own record, and fails it here"
        names.setdefault((claim, surprise.cause), []).append(surprise.problem["name"])
        notes = surprise.problem.setdefault("notes", [])
        if surprise.of_versions and surprise.cause not in notes:  # a regrade keeps the notes
            notes.append(surprise.cause)
    for (claim, cause), same in names.items():
        add_flag(result, "surprise", f"{', '.join(same)}: {claim}. {cause}")


def surprises(result: Result, files: Files, packages: list[str]) -> Iterator[Surprise]:
    code = [problem for problem in result["problems"] if problem["kind"] == "code"]
    failing = [p for p in code if p["outcome"] != "passed" and (not p["cases"] or _failed_cases(p))]
    if not failing:
        return
    here, receipts = installed(packages), receipt.read(files, [problem["name"] for problem in code])
    for problem in failing:
        own, error = receipts[problem["name"]], _error(problem)
        if passed := next((one for one in own if _passed_then(problem, one)), None):
            yield _explained(problem, error, here, passed)
        elif any(one.code == code_digest(problem.get("code", [])) for one in own):
            continue  # It failed for them too.
        elif problem["outcome"] == "error":
            there = receipt.kernel_versions(files.get(result["file"], b""))
            if change := _change(problem, error, here, there):
                yield Surprise(problem, f"{change} {_quoted(error)}", None, of_versions=True)
            elif missing := _missing(error):
                yield Surprise(problem, missing, None, of_versions=False)


def _failed_cases(problem: ProblemResult) -> list[str]:
    return [case["name"] for case in problem["cases"] if case["public"] and not case["passed"]]


def _passed_then(problem: ProblemResult, then: Receipt) -> bool:
    if then.cases is None or not problem["cases"]:
        return then.cases != []
    return any(name in then.cases for name in _failed_cases(problem))


def _error(problem: ProblemResult) -> str:
    """What went wrong in a public case, after the failures in loading that may lie behind it."""
    behind = problem.get("load_errors", [])
    said = [case["message"] for case in problem["cases"] if case["public"] and not case["passed"]]
    return " ".join(filter(None, [*behind, *(said[:1] or [problem.get("message")])]))


def _explained(problem: ProblemResult, error: str, here: Versions, then: Receipt) -> Surprise:
    if problem["outcome"] == "not_attempted":
        return Surprise(problem, "The file holds no answer to it.", then, of_versions=False)
    edited = then.code is not None and then.code != code_digest(problem.get("code", []))
    other = differing(here, then.versions)
    change = _change(problem, error, here, then.versions)
    cause = (
        change
        or _missing(error)
        or (
            "Its code has changed since that check." if edited else _circumstance(problem, error, then, other)
        )
    )
    both = f"The check ran on {in_words(then.versions, other)}, and this run on {in_words(here, other)}."
    parts = [both if other else None, cause, _quoted(error)]
    return Surprise(problem, " ".join(filter(None, parts)), then, bool(change or (other and not cause)))


def _change(problem: ProblemResult, error: str, here: Versions, there: Versions) -> str | None:
    if "SyntaxError" in error:
        code = "\n".join(excerpt["text"] for excerpt in problem.get("code", []))
        found = newer_syntax(code, here["Python"])
        if found and not ("Python" in there and newer_syntax(code, there["Python"])):
            return f"It has {found[0]}, which needs Python {found[1]}, and this is Python {here['Python']}."
    change = known_change(error, here, there)
    return f"The version may be the cause: {change}." if change else None


def _missing(error: str) -> str | None:
    match = _MISSING.search(error)
    return (
        f"It imports {match[1]}, which grading does not have and which was not handed in." if match else None
    )


def _circumstance(problem: ProblemResult, error: str, then: Receipt, other: list[str]) -> str | None:
    """What differs between a check and grading, besides the code and the versions."""
    if problem["outcome"] == "timeout":
        return "It is too close to the time limit, or waits for something."
    if problem["outcome"] == "out_of_memory":
        return "It needs more memory than grading allows."
    if _CLOSED.search(error):
        return (
            "It reaches for something that graded code does not have: a file that is outside its folder "
            "or was not handed in, another program, the keyboard or the network."
        )
    if then.in_kernel and "NameError" in error:
        return "It uses a name that only the running kernel had, as from a deleted cell. Restart it to see."
    if then.in_kernel and problem["outcome"] == "wrong" and not other:
        return "The running kernel may have had other code or variables than the file has. Restart it to see."
    return None


def _quoted(error: str) -> str:
    return f"Here it gives: {one_line(error)[:200]}"
