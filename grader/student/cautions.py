"""What may work on the student's machine and not in grading. Every kind of check says these."""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from grader.core.result import Files
from grader.engine.versions import differing, in_words, installed, minor, newer_syntax
from grader.loader import noop_modules
from grader.loader.names import names_of
from grader.loader.statements import IMPORTS, Statement
from grader.loader.submission import Submission
from grader.sandbox.host.libraries import import_names
from grader.student.handout import MAX_DATA_MB, Handout
from grader.student.saved import in_colab

# Pillow and psutil come with the checker. The rest of this package, and the notebook's, are stood in for.
_ALWAYS_THERE = {*sys.stdlib_module_names, *noop_modules.PACKAGES, "numpy", "PIL", "psutil", "grader", ""}


def of_saved_work(handout: Handout, files: Files, names: Collection[str] = ()) -> list[str]:
    return [*of_machine(handout), *of_work(handout, files, names)]


def of_machine(handout: Handout) -> list[str]:
    return [*_versions(handout), *_hiding(handout), *_changed(handout)]


def of_work(handout: Handout, files: Files, names: Collection[str] = ()) -> list[str]:
    """Of the code that these answers need, or that all do."""
    plan = handout.cases
    modules = import_names(plan.packages)
    try:
        submission = Submission(files, plan.loader_spec(modules))
    except (RecursionError, MemoryError):
        return []  # the check itself says so
    concerned = defaultdict(list)
    for name, program in submission.answer_files.items():
        if not names or name in names:
            reached = submission.reach({program: {name}}, stop=submission.spec.graded.keys() - {name})
            statements = [statement for found in reached.statements.values() for statement in found]
            for caution in {*_imports(submission, statements, modules), *_lines(handout, statements)}:
                concerned[caution].append(name)
    order = handout.problem_names().index
    cautions = [f"{', '.join(sorted(whose, key=order))}: {text}" for text, whose in sorted(concerned.items())]
    if handout.left_out:
        cautions.append(
            f"Left out, since your data files may be {MAX_DATA_MB} MB in all: {', '.join(handout.left_out[:5])}."
        )
    return cautions


def _versions(handout: Handout) -> Iterator[str]:
    graders, own = handout.versions, installed(handout.cases.packages)
    names = differing(graders, own)
    if not names:
        return
    steps = []
    if "Python" in names and not in_colab():  # Colab's Python cannot be changed
        steps.append(f"use Python {minor(graders['Python'])}")
    if pins := [f'"{name}=={minor(graders[name])}.*"' for name in names if name != "Python"]:
        steps.append(f"run pip install {' '.join(pins)}")
    caution = (
        f"You have {in_words(own, names)}, but grading uses {in_words(graders, names)}. Most code does "
        "the same on both, but some that passes here fails there."
    )
    if steps:
        caution += f" To be sure, {', and '.join(steps)}"
    yield caution + ("." if steps and not pins else "")


def _hiding(handout: Handout) -> Iterator[str]:
    """A statistics.py of one's own is harmless. One that hides what numpy or this checker imports is not."""
    for path in sorted({*handout.folder.glob("*.py"), *Path.cwd().glob("*.py")}):
        home = getattr(sys.modules.get(path.stem), "__file__", None)
        is_library = path.stem in (*sys.stdlib_module_names, "numpy", "matplotlib", "pytest")
        if is_library and home and Path(home).resolve() != path.resolve():
            yield (
                f"Your {path.name} has the name of a module that Python's libraries need, and hides it from "
                "programs that start in this folder. Rename your file."
            )


def _changed(handout: Handout) -> Iterator[str]:
    if names := handout.changed():
        yield f"You have changed {', '.join(names[:5])}. Grading uses the original, from the hand-out's zip."


def _imports(submission: Submission, statements: list[Statement], modules: list[str]) -> Iterator[str]:
    imported = {module.partition(".")[0] for statement in statements for module in statement.names.imports}
    for module in imported - _ALWAYS_THERE - set(modules) - _with_fallback(statements):
        if not submission.module(module) and not submission.is_folder(module):
            yield (
                f"It imports {module}, which grading does not promise to have, even if you do. "
                f"Use {', '.join(['numpy', *modules])}, the standard library and files of your own."
            )


def _with_fallback(statements: list[Statement]) -> set[str]:
    """Modules that are imported under a `try`."""
    nodes = [node for s in statements if s.node and s.code for node in ast.walk(s.node)]
    tried = [inner for node in nodes if isinstance(node, ast.Try) and node.handlers for inner in node.body]
    imports = (names_of(node).imports for node in tried if isinstance(node, IMPORTS))
    return {module.partition(".")[0] for modules in imports for module in modules}


def _lines(handout: Handout, statements: list[Statement]) -> Iterator[str]:
    python = handout.versions.get("Python")
    for statement in statements:
        if {"breakpoint", "set_trace"} & statement.names.mentions:
            yield "It calls breakpoint() or set_trace(), which fails in grading. Take that line out."
        if python and statement.node and (found := newer_syntax(statement.text, python)):
            yield (
                f"It has {found[0]}, which needs Python {found[1]}. Grading uses Python {python}, "
                "where that is a syntax error. Write it another way."
            )
