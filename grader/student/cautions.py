"""Warns of what may work on the student's machine and fail in grading. Every kind of check shows these."""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from grader.core.result import Files
from grader.engine.versions import differing, in_words, installed, minor, newer_syntax
from grader.loader import noop_modules
from grader.loader.names import names_of
from grader.loader.needs import own_code
from grader.loader.statements import IMPORTS, Statement
from grader.loader.submission import Submission
from grader.sandbox.host.libraries import import_names
from grader.student.handout import MAX_DATA_MB, Handout
from grader.student.saved import in_colab

# Pillow and psutil come with the checker. Grading has stand-ins for `grader` and for a notebook's own packages.
_ALWAYS_THERE = {*sys.stdlib_module_names, *noop_modules.PACKAGES, "numpy", "PIL", "psutil", "grader", ""}


def of_saved_work(handout: Handout, files: Files, names: Collection[str] = ()) -> list[str]:
    """Return every warning, about the machine and about the work. Every hand-out's test file calls this."""
    return [*of_machine(handout), *of_work(handout, files, names)]


def of_machine(handout: Handout) -> list[str]:
    """Return the warnings about the student's versions and folder."""
    cautions = [*_other_versions(handout), *_hidden_modules(handout)]
    # The result itself has a note on each changed module of a project.
    changed = [name for name in handout.changed() if not (handout.cases.project and name.endswith(".py"))]
    if names := ", ".join(changed[:5]):
        cautions.append(f"You have changed {names}. Grading uses the original, from the hand-out's zip.")
    return cautions


def of_work(handout: Handout, files: Files, names: Collection[str] = ()) -> list[str]:
    """Return the warnings about the code that these answers need. Without `names`, all answers are looked at."""
    in_order = handout.problem_names().index
    cautions = []
    for text, problems in sorted(_problems_by_warning(handout, files, names).items()):
        cautions.append(f"{', '.join(sorted(problems, key=in_order))}: {text}")
    if handout.left_out:
        left_out = ", ".join(handout.left_out[:5])
        cautions.append(
            f"You can hand in up to {MAX_DATA_MB} MB of data, so these files were left out: {left_out}."
        )
    return cautions


def _problems_by_warning(handout: Handout, files: Files, names: Collection[str]) -> dict[str, list[str]]:
    """Return each warning about the code, with the problems whose answers need that code."""
    modules = import_names(handout.cases.packages)
    try:
        submission = Submission(files, handout.cases.loader_spec(modules))
    except (RecursionError, MemoryError):
        return {}  # The check itself reports this.
    problems = defaultdict(list)
    for name in submission.answer_files:
        if names and name not in names:
            continue
        statements = [s for needs in own_code(submission, name).values() for s in needs.statements]
        for text in {
            *_missing_imports(submission, statements, modules),
            *_failing_lines(handout, statements),
        }:
            problems[text].append(name)
    return problems


def _other_versions(handout: Handout) -> Iterator[str]:
    """Yield a warning if Python or a package is not the version that grading uses."""
    graders, own = handout.versions, installed(handout.cases.packages)
    names = differing(graders, own)
    if not names:
        return
    caution = (
        f"You have {in_words(own, names)}, but grading uses {in_words(graders, names)}. Most code does "
        "the same on both, but some code that passes here fails there."
    )
    if "Python" in names and not in_colab():  # Colab's Python cannot be changed.
        caution += f" To be sure, use Python {minor(graders['Python'])}."
    if pins := [f'"{name}=={minor(graders[name])}.*"' for name in names if name != "Python"]:
        caution += f" To get the same packages, run: pip install {' '.join(pins)}"
    yield caution


def _hidden_modules(handout: Handout) -> Iterator[str]:
    """Yield a warning for each file, such as random.py, that hides a module which numpy or the checker imports."""
    for path in sorted({*handout.folder.glob("*.py"), *Path.cwd().glob("*.py")}):
        is_library = path.stem in (*sys.stdlib_module_names, "numpy", "matplotlib", "pytest")
        # A statistics.py of one's own is harmless, as long as nothing has imported the real one.
        imported_from = getattr(sys.modules.get(path.stem), "__file__", None)
        if is_library and imported_from and Path(imported_from).resolve() != path.resolve():
            yield (
                f"Your {path.name} has the name of a module that Python's libraries need, and hides it from "
                "programs that start in this folder. Rename your file."
            )


def _missing_imports(
    submission: Submission, statements: list[Statement], modules: list[str]
) -> Iterator[str]:
    """Yield a warning for each imported package that grading may not have."""
    imported = {module.partition(".")[0] for statement in statements for module in statement.names.imports}
    for module in imported - _ALWAYS_THERE - set(modules) - _optional_imports(statements):
        if not submission.module(module) and not submission.is_folder(module):
            yield (
                f"It imports {module}, which may not be installed where your work is graded. "
                f"Use {', '.join(['numpy', *modules])}, the standard library and files of your own."
            )


def _optional_imports(statements: list[Statement]) -> set[str]:
    """Return the packages that are imported under a `try`, so that the code can do without them."""
    modules = set()
    for tree in (statement.node for statement in statements if statement.node and statement.names.imports):
        for node in ast.walk(tree):
            if isinstance(node, ast.Try) and node.handlers:
                for inner in node.body:
                    if isinstance(inner, IMPORTS):
                        modules |= names_of(inner).imports
    return {module.partition(".")[0] for module in modules}


def _failing_lines(handout: Handout, statements: list[Statement]) -> Iterator[str]:
    """Yield a warning for a call of the debugger, and for syntax that is too new for the grader's Python."""
    python = handout.versions.get("Python")
    for statement in statements:
        if {"breakpoint", "set_trace"} & statement.names.mentions:
            yield "It calls breakpoint() or set_trace(), which fails in grading. Take that line out."
        if python and statement.node and (syntax := newer_syntax(statement.text, python)):
            yield (
                f"It has {syntax.description}, which needs Python {syntax.since}. Grading uses Python {python}, "
                "where that is a syntax error. Write it another way."
            )
