"""Decides who may read each of an assignment's private files, from who reads it when the reference runs.

A file that the notebook's own code reads is an input, and lies beside the work. A file that only a test reads is
lent to that piece of the test. A file that nothing reads never enters the sandbox.
"""

import contextlib
import posixpath
import re

from grader.core.result import Files
from grader.engine import Engine
from grader.engine.plan import Plan
from grader.loader.cells import read_cells
from grader.notebooks.authoring.drafting import Draft, plan_trials
from grader.notebooks.grading.grading import notebooks_of, problems_in, routes_of
from grader.notebooks.grading.steps import Step
from grader.notebooks.grading.walk import Walk
from grader.notebooks.guest.private_files import BY_NOTEBOOK
from grader.sandbox.host.session import Session

Readers = dict[str, set[str]]
"""For each file, the pieces of test code that open it, and BY_NOTEBOOK if the notebook's code does."""


def find_readers(engine: Engine, names: list[str]) -> Readers:
    """Run the reference with the files beside it, and return who opened each."""
    plan, readers = engine.plan, {name: set[str]() for name in names}
    with contextlib.closing(Session(engine.backend, engine.loader_spec, plan.reference)) as session:
        routes = routes_of(session)
        for notebook in notebooks_of(plan):
            walk = Walk(session, notebook.name, routes[notebook.name])
            walk.ask("watch_files", names)
            walk.through(problems_in(plan, notebook))
            for name, sources in (walk.ask("file_readers").value or {}).items():
                readers[name].update(sources)
    return readers


def keep_from_students(draft: Draft, readers: Readers) -> None:
    """Take the files that are no input out of the working folder, and lend each to the steps that read it."""
    plan = draft.plan
    hidden = {name: sources for name, sources in readers.items() if not _is_input(name, sources, plan)}
    contents: Files = {name: plan.data.pop(name) for name in hidden}
    for trial in plan_trials(plan):
        step = Step.from_options(trial.options)
        for source in step.sources:
            if needed := _files_for(source, hidden, draft.helpers):
                step.files[source] = needed
                plan.private |= {name: contents[name] for name in needed}
        trial.options = step.as_options()


def _files_for(source: str, readers: Readers, helpers: set[str]) -> list[str]:
    """Return the files that one piece of a test may read."""
    # A helper may read a file once and keep it, and a student's run may reach another call of it first.
    uses_helper = not helpers.isdisjoint(re.findall(r"\w+", source))
    return [
        name
        for name, sources in readers.items()
        if source in sources or _names_file(source, name) or (uses_helper and sources)
    ]


def _is_input(name: str, sources: set[str], plan: Plan) -> bool:
    """Return whether the notebook reads the file. A library written in C opens one unseen, so a mention counts."""
    if sources:
        return BY_NOTEBOOK in sources
    for notebook in notebooks_of(plan):
        tests = {cell.text for cell in notebook.cells if cell.role == "tests"}
        cells = read_cells(plan.reference[notebook.name])
        if any(
            cell.kind == "code" and cell.text not in tests and _names_file(cell.text, name) for cell in cells
        ):
            return True
    return False


def _names_file(code: str, name: str) -> bool:
    return bool(re.search(rf"""["'/]{re.escape(posixpath.basename(name))}["']""", code))
