"""Finds the statements that an answer needs: first within its file, and then in the modules that it imports."""

import posixpath
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from grader.loader.classes import is_called_unseen
from grader.loader.code_file import CodeFile
from grader.loader.definitions import is_definition
from grader.loader.statements import Statement
from grader.loader.submission import Submission


class Needs(NamedTuple):
    """What it takes to give some names their values."""

    statements: set[Statement]
    reads: set[str]  # those names, and every global that the statements read


def needs_in(file: CodeFile, names: Iterable[str], stop: Collection[str] = ()) -> Needs:
    """Return what these names plainly need within one file, without looking into the names in `stop`.

    With a `stop`, a class whose methods are problems is taken apart, and only the methods in use count.
    """
    return _Search(file, set(names), stop).run()


def own_code(submission: Submission, name: str) -> dict[CodeFile, Needs]:
    """Return what an answer needs in each file, without passing through the answer to another problem."""
    roots = {submission.answer_files[name]: {name}}
    return _across_files(submission, roots, stop=submission.spec.graded.keys() - {name}, also={})


def first_run(submission: Submission, names: Iterable[str]) -> dict[CodeFile, list[Statement]]:
    """Return the statements to run in each file, in order, for the first try at these answers.

    A function gets only what it plainly needs. A variable is never tried again from the top, so it gets
    all that bears on it at once.
    """
    roots: dict[CodeFile, set[str]] = {}
    for name in names:
        roots.setdefault(submission.answer_files[name], set()).add(name)
    for_variables = {}
    for file, answers in roots.items():
        if variables := [name for name in answers if file.graded[name].is_value]:
            for_variables[file] = submission.state(file).bearing_on(variables)
    found = _across_files(submission, roots, stop=(), also=for_variables)
    return {file: file.in_order(needs.statements) for file, needs in found.items()}


def _across_files(
    submission: Submission,
    wanted: dict[CodeFile, set[str]],
    stop: Collection[str],
    also: dict[CodeFile, set[Statement]],
) -> dict[CodeFile, Needs]:
    """Return what the `wanted` names need, following imports. The statements in `also` count as needed too."""
    found = {}
    todo = list(wanted)
    while todo:
        file = todo.pop()
        needs = found[file] = needs_in(file, wanted[file], stop)
        needs.statements.update(also.get(file, ()))
        for module, names in _used_from_modules(submission, needs.statements):
            needs.reads.update(names)
            names = names.difference(stop)
            if module not in wanted or not names <= wanted[module]:
                wanted.setdefault(module, set()).update(names)
                todo.append(module)
    return found


def _used_from_modules(
    submission: Submission, statements: set[Statement]
) -> Iterator[tuple[CodeFile, set[str]]]:
    """Yield each student's module that the statements import, with the names of it that they may use."""
    imported = {module for statement in statements for module in statement.names.imports}
    modules = {module for module in imported if not submission.is_library(module)}
    if not modules:
        return
    mentions = {name for statement in statements for name in statement.names.mentions}
    # Code such as `from package import tools` may import a module too.
    stems = mentions & {posixpath.basename(path).removesuffix(".py") for path in submission.files}
    modules |= {f"{package}.{stem}".lstrip(".") for package in modules for stem in stems}
    for module in filter(None, map(submission.module, sorted(modules))):
        names = mentions & module.assignments.keys()
        if names & module.classes:
            names |= {problem for problem in module.graded if problem.partition(".")[2] in mentions}
        yield module, names


class _Search:
    """Carries out one call of `needs_in`: it goes from names to their writers, and on to what those read."""

    def __init__(self, file: CodeFile, roots: set[str], stop: Collection[str]) -> None:
        self._file = file
        self._roots = roots
        self._stop = stop
        self._found: set[Statement] = set()
        self._reads = set(roots)
        self._todo = list(file.always_needed)
        self._queued: set[tuple[str, int]] = set()  # each is a name and the index of one of its writers
        self._split_classes: set[Statement] = set()

    def run(self) -> Needs:
        """Return what the roots need."""
        for name in self._roots:
            self._queue_writers(name)
        while self._todo:
            self._visit(self._todo.pop())
            if not self._todo and self._split_classes:
                self._queue_used_methods()
        return Needs(self._found, self._reads)

    def _visit(self, statement: Statement) -> None:
        """Count a statement as needed, and queue the writers of the names that it reads."""
        if self._stop and statement.shell:
            self._split_classes.add(statement)
            statement = statement.shell
        if statement in self._found:
            return
        self._found.add(statement)
        for name in statement.names.reads:
            self._reads.add(name)
            if name in self._stop:
                continue
            if name in statement.names.reads_later:
                self._queue_writers(name)
            if name in statement.names.reads_now:  # so it cannot depend on an experiment further down
                self._queue_writers(name, above=statement)

    def _queue_writers(self, name: str, above: Statement | None = None) -> None:
        """Queue a name's writers from the last one backwards, as far as a definition, which hides the earlier ones.

        With `above`, start at the last writer above that statement. If there is none, the cells are out of
        order, and all the writers count.
        """
        writers = self._file.writers(name)
        count = len(writers)
        if above and writers:
            order = self._file.order
            count = bisect_left(writers, order[above], key=order.__getitem__) or count
        for index in reversed(range(count)):
            if (name, index) in self._queued:
                return
            self._queued.add((name, index))
            self._todo.append(writers[index])
            if is_definition(writers[index].node):
                return

    def _queue_used_methods(self) -> None:
        """Queue each member of a split class that the statements found so far may use."""
        mentions = {name for statement in self._found for name in statement.names.mentions}
        for split_class in self._split_classes:
            for name, member in split_class.members.items():
                if name in mentions or is_called_unseen(name, self._roots):
                    self._queue_member(member)
        # A method that the class lacks is used all the same, so a misspelt one can be stood in for.
        classes = {name for split_class in self._split_classes for name in split_class.names.binds}
        for problem in self._file.graded.keys() - self._file.assignments.keys():
            owner, _, name = problem.partition(".")
            if owner in classes and (name in mentions or is_called_unseen(name, self._roots)):
                self._reads.add(problem)

    def _queue_member(self, member: Statement) -> None:
        """Queue a member of a class. A graded method is followed by name, since it may be redefined elsewhere."""
        problems = member.names.binds & self._file.graded.keys()
        self._reads |= problems
        for name in problems:
            if name not in self._stop:
                self._queue_writers(name)
        if not problems and member not in self._found:
            self._todo.append(member)
