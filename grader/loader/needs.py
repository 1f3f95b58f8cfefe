"""Finds the statements that an answer needs: first within its file, and then in the modules that it imports."""

import ast
import posixpath
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from grader.loader.classes import is_called_unseen
from grader.loader.code_file import CodeFile
from grader.loader.definitions import is_definition
from grader.loader.names import root_name
from grader.loader.project import module_name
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


def own_code(submission: Submission, problem: str) -> dict[CodeFile, Needs]:
    """Return what an answer needs in each file, without passing through the answer to another problem."""
    stop = submission.spec.graded.keys() - {problem}
    return _across_files(submission, _roots(submission, [problem]), stop, also={})


def first_run(submission: Submission, problems: Iterable[str]) -> dict[CodeFile, list[Statement]]:
    """Return the statements to run in each file, in order, for the first try at these answers.

    A function gets only what it plainly needs. A variable is never tried again from the top, so it gets
    all that bears on it at once.
    """
    roots = _roots(submission, problems)
    for_variables = {}
    for file, names in roots.items():
        if variables := [name for name in names if name in file.graded and file.graded[name].is_value]:
            for_variables[file] = submission.state(file).bearing_on(variables)
    found = _across_files(submission, roots, stop=(), also=for_variables)
    return {file: file.in_order(needs.statements) for file, needs in found.items()}


def _roots(submission: Submission, problems: Iterable[str]) -> dict[CodeFile, set[str]]:
    """Return the names of these answers, and of the classes in other files whose objects they take, by file."""
    roots: dict[CodeFile, set[str]] = {}
    for problem in problems:
        home = submission.answer_files[problem]
        roots.setdefault(home, set()).add(submission.spec.local_name(problem))
        for name, file in submission.class_files(problem).items():
            if file is not home:
                roots.setdefault(file, set()).add(name)
    return roots


def _across_files(
    submission: Submission,
    roots: dict[CodeFile, set[str]],
    stop: Collection[str],
    also: dict[CodeFile, set[Statement]],
) -> dict[CodeFile, Needs]:
    """Return what the `roots` need, following imports, but not into the problems in `stop`.

    The statements in `also` count as needed too.
    """
    found: dict[CodeFile, Needs] = {}
    # All the names that other code may take from each file.
    sought = {file: set(names) for file, names in roots.items()}
    todo = list(roots)
    while todo:
        file = todo.pop()
        own_stop = {name for name, problem in file.problems.items() if problem in stop}
        names = _names_offered(submission, file, sought[file], is_to_run=not stop)
        needs = found[file] = needs_in(file, names - own_stop, own_stop)
        needs.reads.update(names)
        needs.statements.update(also.get(file, ()))
        requests = list(_taken_from_modules(submission, file, needs.statements, sought[file] - names))
        requests += [(package, set()) for package in _packages_above(submission, file)]
        if not todo and len(found) > 1:
            requests += _methods_in_use(found)
        for module, more in requests:
            if module not in sought or not more <= sought[module]:
                sought.setdefault(module, set()).update(more)
                todo.append(module)
    return found


def _names_offered(submission: Submission, file: CodeFile, sought: set[str], is_to_run: bool) -> set[str]:
    """Return the names of a file that other code may use, given all that it seeks there."""
    names = {name for name in sought if name in file.assignments}
    if submission.spec.project:  # an answer that its file lacks may be misspelt, and can be stood in for
        names |= sought & file.graded.keys()
    if is_to_run and "getattr" in sought:  # the code may choose a function by a string
        names |= {name for name, own in file.assignments.items() if own and is_definition(own[-1].node)}
    return names


def _taken_from_modules(
    submission: Submission, file: CodeFile, statements: set[Statement], passed_on: set[str]
) -> Iterator[tuple[CodeFile, set[str]]]:
    """Yield each student's module that a file's statements import, with the names that they may take from it.

    `passed_on` are names that other code takes from this file, and that the file may only import in its turn.
    """
    imported = {module for statement in statements for module in statement.names.imports}
    modules = {module for module in imported if not submission.is_library(module)}
    if not modules:
        return
    names = _foreign_names(submission, file, statements) | passed_on
    # Code such as `from package import tools` may import a module too.
    stems = names & {posixpath.basename(module_name(path).replace(".", "/")) for path in submission.paths}
    modules |= {f"{package}.{stem}".lstrip(".") for package in modules for stem in stems}
    # After `import package.tools`, code may use what the package itself defines.
    plain_imports = [s.imported_name or "" for s in statements if isinstance(s.node, ast.Import)]
    modules |= {name.partition(".")[0] for name in plain_imports}
    for module in filter(None, map(submission.module, sorted(modules))):
        yield module, names


def _packages_above(submission: Submission, file: CodeFile) -> Iterator[CodeFile]:
    """Yield the `__init__.py` of each package that holds a project's file, since importing the file runs those too."""
    parts = module_name(file.path).split(".") if submission.spec.project else []
    for depth in range(1, len(parts)):
        if package := submission.module(".".join(parts[:depth])):
            yield package


def _foreign_names(submission: Submission, file: CodeFile, statements: set[Statement]) -> set[str]:
    """Return the names by which the statements may reach into another file. `np.mean` and their own `main` cannot."""
    names = {name for statement in statements for name in statement.names.reads if name not in file.answers}
    libraries = _library_names(submission, statements)
    for tree in (statement.node for statement in statements if statement.node):
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and root_name(node) not in libraries:
                names.add(node.attr)
            elif isinstance(node, ast.alias):
                names.add(node.name)
    return names


def _library_names(submission: Submission, statements: set[Statement]) -> set[str]:
    """Return the names that these statements import from installed modules."""
    imports = [s for s in statements if s.imported_name and all(map(submission.is_library, s.names.imports))]
    return {name for statement in imports for name in statement.names.binds}


def _methods_in_use(found: dict[CodeFile, Needs]) -> Iterator[tuple[CodeFile, set[str]]]:
    """Yield the graded methods that any file may call, since an object is passed to files that never import its class."""
    mentions = {name for needs in found.values() for s in needs.statements for name in s.names.mentions}
    for file, needs in found.items():
        members = (name.partition(".") for name in file.graded)
        used = {f"{owner}.{own}" for owner, _, own in members if owner in needs.reads and own in mentions}
        yield file, used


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
