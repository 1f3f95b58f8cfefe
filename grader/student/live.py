"""What a notebook calls: `check` and `demo`, on the functions that are alive in its kernel, and `submit`."""

import contextlib
import functools
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any, cast

from grader.core.result import Answer, Files, ProblemResult
from grader.core.terminal import one_line
from grader.engine import receipt
from grader.engine.dependencies import Dependencies
from grader.engine.live import as_notebook, check_live, dependencies_in
from grader.engine.versions import in_words, installed
from grader.errors import GraderError
from grader.loader.cells import Unreadable, read_cells
from grader.loader.classes import is_called_unseen
from grader.loader.written import find_answers
from grader.student import cautions, submission
from grader.student.boxes import AMBER, GREEN, GREY, RED, report, say, summary
from grader.student.handout import Handout
from grader.student.saved import SavedNotebook, find_notebook, in_colab, saved_notebook
from grader.student.text import HIDDEN, answered, fails, not_passing, tally

_said: set[str] = set()  # of the machine, which one problem's check need not repeat


def check(*problems: str | Callable[..., Any]) -> None:
    """Tries your functions on the public cases: `check("name")` for one, `check()` for all.

    For a written question, it says whether your answer is found.
    """
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        names = handout.named([getattr(problem, "__qualname__", str(problem)) for problem in problems])
        code = [name for name in names or handout.problem_names() if name in handout.problem_names()]
        if code:
            _check_code(handout, code, namespace, everything=not names)
        if written := [name for name in names if name not in code]:
            _check_written(handout, written, find_notebook(handout, namespace))
    except GraderError as error:
        say(str(error), RED)


def submit(file: str | None = None) -> None:
    """Checks this notebook, or `file`, as it will be graded, and writes the file to upload. Save first."""
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        notebook = saved_notebook(Path(file)) if file else find_notebook(handout, namespace)
        files = handout.with_own_files({notebook.path.name: notebook.content}, notebook.path.parent)
        if not file and not in_colab() and (unsaved := _unsaved(handout, namespace, files)):
            say(
                f"Warning: {notebook.path.name} does not hold what you last ran for {', '.join(unsaved)}. "
                "If that is the version you want, save the notebook and run submit() again.",
                RED,
            )
        submitted = submission.submit(handout, files, notebook.state)
    except (GraderError, OSError) as error:
        return say(str(error), RED)
    last = f"Nothing has been sent yet. Upload this file: {submitted.archive}"
    summary([*submitted.lines, (last, None)], GREEN if submitted.checked else RED).show()
    if in_colab():
        sys.modules["google.colab"].files.download(str(submitted.archive))
    return None


def _check_code(handout: Handout, names: list[str], namespace: dict[str, Any], everything: bool) -> None:
    results = _check(handout, names, namespace)
    callees = {name for result in results if fails(result) for name in result.get("calls", [])}
    others = _check(handout, sorted(callees), namespace)
    versions = installed(handout.cases.packages)
    for result in results:
        if not everything or fails(result) or (result["outcome"] == "passed" and result.get("notes")):
            report(result, others).show(receipt.write([result], versions))
    news = [caution for caution in cautions.of_machine(handout) if everything or caution not in _said]
    _said.update(news)
    files = handout.with_own_files(_history(namespace), Path.cwd())
    for caution in [*cautions.of_work(handout, files, names), *news]:
        say(f"Warning: {caution}", AMBER)
    if everything:
        blank = [result["name"] for result in results if result["outcome"] == "not_attempted"]
        left = f" Not written yet: {', '.join(blank)}." if blank else ""
        lines = [f"{tally(results)}{left} {HIDDEN}", *_written_tally(handout, namespace)]
        lines.append(f"Checked with {in_words(versions)}. To hand in, save the notebook and run submit().")
        box = summary([(line, None) for line in lines], GREY if not_passing(results) else GREEN)
        box.show(receipt.write(results, versions))


def _check_written(handout: Handout, names: list[str], notebook: SavedNotebook) -> None:
    answers, where = _answers(handout, notebook), f"{notebook.path.name}, {notebook.state}"
    for name in names:
        if answer := answers.get(name):
            start = textwrap.shorten(one_line(answer["text"]), 80, placeholder="…")
            say(f"{name}: {answered(answer)}, in {where}. A person will mark it. It starts: {start}", GREEN)
        else:
            say(
                f"{name}: no answer was found in {where}. Write it in the cell marked Your answer, "
                "save the notebook, and check again."
            )


def _written_tally(handout: Handout, namespace: dict[str, Any]) -> list[str]:
    names = [question.name for question in handout.cases.written]
    if not names:
        return []
    try:
        notebook = find_notebook(handout, namespace)
        answers = _answers(handout, notebook)
    except GraderError:
        return []
    blank = ", ".join(name for name in names if name not in answers)
    found = f"Written answers in {notebook.path.name}, {notebook.state}: {len(answers)} of {len(names)}."
    return [f"{found} Not found: {blank}." if blank else found]


def _answers(handout: Handout, notebook: SavedNotebook) -> dict[str, Answer]:
    try:
        return find_answers(read_cells(notebook.content), handout.cases.loader_spec([]).questions)
    except Unreadable as cause:
        raise GraderError(f"{notebook.path.name} {cause}. Save it again.") from None


def _unsaved(handout: Handout, namespace: dict[str, Any], files: Files) -> list[str]:
    """The answers whose code in the kernel is not in the file."""
    run, saved = (dependencies_in(handout.cases, found) for found in (_history(namespace), files))
    return [
        name
        for name in handout.problem_names()
        if run and run.code(name)
        if receipt.code_digest(run.code(name)) != receipt.code_digest(saved.code(name) if saved else [])
    ]


def _history(namespace: dict[str, Any]) -> Files:
    return as_notebook(list(namespace.get("_ih", [])))


def demo(show: Callable[[], object]) -> None:
    """Runs `show`. Where the functions that it uses are unwritten or wrong, it says so and does not crash."""
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        used = set(_global_names(show.__code__))
        results = _check(
            handout, [name for name in handout.problem_names() if _is_used(name, used)], namespace
        )
    except GraderError as error:
        return say(str(error), RED)
    if blank := [result["name"] for result in results if result["outcome"] == "not_attempted"]:
        return say(f"Nothing to show yet. Write {', '.join(blank)}, then run this again.")
    if failing := not_passing(results):
        say(f"Do not trust what follows: the check fails for {', '.join(failing)}.", RED)
    try:
        show()
    except Exception as error:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # or the notebook would show half a picture
        culprit = _own_frames(error, namespace)[-1:] or traceback.extract_tb(error.__traceback__)
        advice = " Have you run all the cells above?" if isinstance(error, NameError) else ""
        say(
            f"This stopped in {culprit[-1].name}, with {type(error).__name__}: {str(error)[:300]}.{advice}",
            RED,
        )
    return None


def _is_used(problem: str, names: set[str]) -> bool:
    owner, _, method = problem.partition(".")
    return owner in names and (not method or method in names or is_called_unseen(method, [""]))


def _check(handout: Handout, names: list[str], namespace: dict[str, Any]) -> list[ProblemResult]:
    dependencies = dependencies_in(handout.cases, _history(namespace)) if names else None
    return [_check_one(handout, name, namespace, dependencies) for name in names]


def _check_one(
    handout: Handout, name: str, namespace: dict[str, Any], dependencies: Dependencies | None
) -> ProblemResult:
    """A kernel's cells have no place in a file, so a function is watched for the line that raises."""
    function, lines = None, []
    with contextlib.suppress(KeyError):
        function = next(p for p in handout.cases.problems if p.name == name).traits.find(name, namespace)

    def watched(*arguments: Any, **keywords: Any) -> Any:
        try:
            return cast(Any, function)(*arguments, **keywords)
        except Exception as error:
            lines.extend(_own_frames(error, namespace)[-1:])
            raise

    watching = {name: functools.wraps(function)(watched)} if inspect.isfunction(function) else {}
    result = check_live(handout.cases, name, namespace | watching, dependencies)
    result["place"] = None
    first = next((case for case in result["cases"] if not case["passed"]), None)
    if lines and first and first["step"] == "error":
        result["message"] = f"{result['message']}\nin {lines[0].name}, at: {lines[0].line}"
    return result


def _own_frames(error: Exception, home: dict[str, Any]) -> traceback.StackSummary:
    frames = traceback.walk_tb(error.__traceback__)
    return traceback.StackSummary.extract((frame, line) for frame, line in frames if frame.f_globals is home)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
