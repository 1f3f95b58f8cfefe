"""Defines what a notebook calls: `check` and `demo`, on the functions that its kernel has in memory, and `submit`."""

import contextlib
import functools
import inspect
import sys
import textwrap
import traceback
from collections.abc import Callable
from pathlib import Path

from grader.core.result import Answer, Files, ProblemResult
from grader.core.terminal import one_line
from grader.core.view import borrows_pages, fails, not_passing
from grader.engine import receipt
from grader.engine.dependencies import Dependencies
from grader.engine.forms import form_of
from grader.engine.live import as_notebook, check_live, dependencies_in
from grader.engine.paper_files import question_names
from grader.engine.versions import in_words, installed
from grader.errors import GraderError
from grader.loader.cells import Unreadable, read_cells
from grader.loader.classes import is_called_unseen
from grader.loader.kinds import Namespace
from grader.loader.names import scan
from grader.loader.written import find_answers
from grader.student import cautions, submission
from grader.student.boxes import AMBER, GREEN, GREY, RED, Line, report, say, summary
from grader.student.handout import Handout
from grader.student.saved import SavedNotebook, cells_run, find_notebook, in_colab, saved_notebook
from grader.student.text import answered, not_written, tally

# The warnings about this machine that were shown, so that the check of each problem need not repeat them.
_shown_cautions: set[str] = set()


def check(*problems: str | Callable[..., object]) -> None:
    """Try your functions on the public cases: `check("name")` for one, or `check()` for all.

    For a written question, it says whether your answer is found.
    """
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        if not problems:
            _check_everything(handout, namespace)
            return
        names = handout.named([getattr(problem, "__qualname__", str(problem)) for problem in problems])
        if code := [name for name in names if name in handout.problem_names()]:
            _show_boxes(handout, _results(handout, code, namespace), namespace)
            _show_cautions(handout, code, namespace)
        if written := [name for name in names if name not in code]:
            _check_written(handout, written, find_notebook(handout, namespace))
    except GraderError as error:
        say(str(error), RED)


def submit(file: str | None = None) -> None:
    """Check this notebook, or `file`, as it will be graded, and write the file to upload. Save first."""
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        if handout.cases.project:
            submitted = submission.submit(handout, handout.work(Path(file) if file else None))
        else:
            submitted = _submit_notebook(handout, namespace, file)
    except (GraderError, OSError) as error:
        say(str(error), RED)
        return
    last = Line(f"Nothing has been sent yet. Upload this file: {submitted.archive}")
    summary([*submitted.lines, last], GREEN if submitted.checked else RED).show()
    if in_colab():
        sys.modules["google.colab"].files.download(str(submitted.archive))


def _submit_notebook(handout: Handout, namespace: Namespace, file: str | None) -> submission.Submitted:
    """Pack the saved notebook, after a warning if it lacks what was last run."""
    notebook = saved_notebook(Path(file)) if file else find_notebook(handout, namespace)
    files = handout.with_own_files({notebook.path.name: notebook.content}, notebook.path.parent)
    if not file and not in_colab() and (unsaved := _unsaved_answers(handout, namespace, files)):
        say(
            f"Warning: {notebook.path.name} does not hold what you last ran for {', '.join(unsaved)}. "
            "If that is the version you want, save the notebook and run submit() again.",
            RED,
        )
    return submission.submit(handout, files, notebook.state)


def demo(show: Callable[[], object]) -> None:
    """Run `show`. If a function that it uses is wrong or not written yet, say so instead of crashing."""
    namespace = sys._getframe(1).f_globals
    try:
        handout = Handout.find()
        used = scan(show.__code__).mentions
        results = _results(
            handout, [name for name in handout.problem_names() if _is_used(name, used)], namespace
        )
    except GraderError as error:
        say(str(error), RED)
        return
    if blank := not_written(results):
        say(f"Nothing to show yet. Write {', '.join(blank)}, then run this again.")
        return
    if failing := not_passing(results):
        say(f"Do not trust what follows: the check fails for {', '.join(failing)}.", RED)
    try:
        show()
    except Exception as error:
        _report_stopped_demo(error, namespace)


# Checking code


def _check_everything(handout: Handout, namespace: Namespace) -> None:
    """Show a box for each problem that needs attention, then every warning, and then a summary."""
    results = _results(handout, handout.problem_names(), namespace)
    notable = [r for r in results if fails(r) or (r["outcome"] == "passed" and r.get("notes"))]
    _show_boxes(handout, notable, namespace)
    _shown_cautions.clear()
    _show_cautions(handout, handout.problem_names(), namespace)
    versions = installed(handout.cases.packages)
    counts = tally(results)
    if blank := not_written(results):
        counts += f" Not written yet: {', '.join(blank)}."
    lines = [
        Line(f"{counts} {form_of(handout.cases).note_on_hidden_cases}"),
        Line(_written_tally(handout, namespace)),
        Line(f"Checked with {in_words(versions)}. To hand in, save the notebook and run submit()."),
    ]
    summary(lines, GREY if not_passing(results) else GREEN).show(receipt.write(results, versions))


def _show_boxes(handout: Handout, results: list[ProblemResult], namespace: Namespace) -> None:
    """Show each result. The problems that a failing one calls are checked too, since they may be the cause."""
    callees = {name for result in results if fails(result) for name in result.get("calls", [])}
    others = _results(handout, sorted(callees), namespace)
    versions = installed(handout.cases.packages)
    for result in results:
        report(result, others).show(receipt.write([result], versions))


def _show_cautions(handout: Handout, names: list[str], namespace: Namespace) -> None:
    """Show the warnings about these answers, and those about this machine that have not been shown yet."""
    new = [caution for caution in cautions.of_machine(handout) if caution not in _shown_cautions]
    _shown_cautions.update(new)
    if handout.cases.project:
        files = handout.work()
    else:
        files = handout.with_own_files(as_notebook(cells_run(namespace)), Path.cwd())
    for caution in [*cautions.of_work(handout, files, names), *new]:
        say(f"Warning: {caution}", AMBER)


def _results(handout: Handout, names: list[str], namespace: Namespace) -> list[ProblemResult]:
    """Run the answers that the kernel has in memory on their public cases."""
    if not names:
        return []
    if handout.cases.project:  # Its answers are in saved files, and not in the kernel.
        result = handout.check(handout.work(), names)
        if not result["problems"]:
            raise GraderError(" ".join(result["notes"]))
        return [problem for problem in result["problems"] if problem["name"] in names]
    saved = {file: path.read_bytes() for file, path in handout.result_paths(Path.cwd()).items()}
    dependencies = dependencies_in(handout.cases, as_notebook(cells_run(namespace)) | saved)
    if result_files := handout.cases.result_files:  # Their answers are on the disk, and not in the kernel.
        namespace = namespace | {name: saved.get(file, ...) for name, file in result_files.items()}
    return [_result(handout, name, namespace, dependencies) for name in names]


def _result(
    handout: Handout, name: str, namespace: Namespace, dependencies: Dependencies | None
) -> ProblemResult:
    """Run one answer on its public cases. A cell has no place in a file, so an error quotes its line instead."""
    raised_at: list[traceback.FrameSummary] = []
    watched = {}
    with contextlib.suppress(KeyError):  # It is not defined.
        answer = next(p for p in handout.cases.problems if p.name == name).traits.find(name, namespace)
        if inspect.isfunction(answer):
            watched[name] = _noting_errors(answer, namespace, raised_at)
    result = check_live(handout.cases, name, namespace | watched, dependencies)
    result["place"] = None
    failed = [case for case in result["cases"] if not case["passed"]]
    if raised_at and failed and failed[0]["step"] == "error":
        result["message"] = f"{result['message']}\nin {raised_at[0].name}, at: {raised_at[0].line}"
    return result


def _noting_errors(
    function: Callable[..., object], namespace: Namespace, raised_at: list[traceback.FrameSummary]
) -> Callable[..., object]:
    """Wrap a function, so that each exception adds the student's line that raised it to `raised_at`."""

    @functools.wraps(function)
    def watched(*arguments: object, **keywords: object) -> object:
        """Call the function. If it raises, add the student's line to `raised_at` and raise again."""
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            if frame := _innermost_own_frame(error, namespace):
                raised_at.append(frame)
            raise

    return watched


def _innermost_own_frame(error: Exception, namespace: Namespace) -> traceback.FrameSummary | None:
    """Return the last line of the notebook's own code in an exception's traceback."""
    own = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is namespace
    ]
    if not own:
        return None
    return traceback.StackSummary.extract(iter(own))[-1]


def _unsaved_answers(handout: Handout, namespace: Namespace, files: Files) -> list[str]:
    """Return the problems whose code in the kernel is not the code in the saved file."""
    in_kernel = dependencies_in(handout.cases, as_notebook(cells_run(namespace)))
    in_file = dependencies_in(handout.cases, files)
    if not in_kernel:
        return []
    unsaved = []
    for name in handout.problem_names():
        run = receipt.code_digest(in_kernel.code(name))
        if run and (not in_file or run != receipt.code_digest(in_file.code(name))):
            unsaved.append(name)
    return unsaved


# Finding written answers


def _check_written(handout: Handout, names: list[str], notebook: SavedNotebook) -> None:
    """Say for each of these questions whether the notebook has an answer to it."""
    answers = _written_answers(handout, notebook)
    where = f"{notebook.path.name}, {notebook.state}"
    for name in names:
        answer = answers.get(name)
        if answer and "pages" in answer:
            faults = [page["message"] for page in answer["pages"] if "fault" in page]
            files = ", ".join(dict.fromkeys(page["file"] for page in answer["pages"]))
            say(" ".join([f"{name}: {answered(answer)}, in {files}.", *faults]), RED if faults else GREEN)
        elif answer:
            start = textwrap.shorten(one_line(answer["text"]), 80, placeholder="…")
            say(f"{name}: {answered(answer)}, in {where}. A person will mark it. It starts: {start}", GREEN)
        else:
            say(
                f"{name}: no answer was found in {where}. Write it in the cell marked Your answer, "
                "save the notebook, and check again."
            )


def _written_tally(handout: Handout, namespace: Namespace) -> str:
    """Return a line that counts the written answers, or "" if there is no question or no saved notebook."""
    names = [question.name for question in handout.cases.written]
    if not names:
        return ""
    try:
        notebook = find_notebook(handout, namespace)
        answers = _written_answers(handout, notebook)
    except GraderError:
        return ""
    line = f"Written answers in {notebook.path.name}, {notebook.state}: {len(answers)} of {len(names)}."
    if blank := [name for name in names if name not in answers]:
        line += f" Not found: {', '.join(blank)}."
    return line


def _written_answers(handout: Handout, notebook: SavedNotebook) -> dict[str, Answer]:
    """Return the written answers in a saved notebook. Raise GraderError if it is damaged."""
    try:
        typed = find_answers(read_cells(notebook.content), handout.cases.loader_spec([]).questions)
    except Unreadable as cause:
        raise GraderError(f"{notebook.path.name} {cause}. Save it again.") from None
    files = handout.with_paper({notebook.path.name: notebook.content}, notebook.path.parent)
    if len(files) == 1:
        return typed
    problems = handout.check(files, question_names(handout.cases))["problems"]
    own = [problem for problem in problems if not borrows_pages(problem)]
    return typed | {problem["name"]: answer for problem in own if (answer := problem.get("answer"))}


# Demonstrations


def _report_stopped_demo(error: Exception, namespace: Namespace) -> None:
    """Say in one line where a demonstration raised an exception."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")  # Otherwise the notebook would show half a picture.
    frame = _innermost_own_frame(error, namespace) or traceback.extract_tb(error.__traceback__)[-1]
    message = f"This stopped in {frame.name}, with {type(error).__name__}: {str(error)[:300]}."
    if isinstance(error, NameError):
        message += " Have you run all the cells above?"
    say(message, RED)


def _is_used(problem: str, names: set[str]) -> bool:
    """Return whether code that mentions these names uses the answer to a problem."""
    owner, _, method = problem.partition(".")
    return owner in names and (not method or method in names or is_called_unseen(method, [""]))
