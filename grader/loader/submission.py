"""Holds all of one student's files, and makes each decision that depends on their paths.

Those are the file in which a problem is graded (`answer_files`), its place in the working folder (`own_path`), and
the file that an import means (`module`).
"""

import posixpath
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from grader.core.files import CHECKPOINTS, CODE, MAYBE_CODE, RECEIPT_SUFFIX, clutter_in, is_checkpoint
from grader.core.result import Files
from grader.core.text import as_text, as_utf8
from grader.loader import noop_modules
from grader.loader.cell_files import with_files_run, written_by_cells
from grader.loader.cells import Blank, Cell, JsonObject, Unreadable, read_cells
from grader.loader.code_file import CodeFile
from grader.loader.forbidden import forbidden_part, mark_uses
from grader.loader.moved import MovedAnswers
from grader.loader.programs import PROGRAM, ProgramCode, text_of, work_on_program
from grader.loader.project import (
    OLD_COPY,
    ProjectFile,
    absolute_imports,
    misplaced_module,
    outside_checkpoints,
    place,
    relative_path,
)
from grader.loader.result_files import find_result_files
from grader.loader.state import FILES, MODULES, State
from grader.loader.statements import Source

_MAX_UNLIKELY_FILES = 20  # that are parsed when no file names a problem


@dataclass
class LoaderSpec:
    """What the loader is told of the assignment. Student code can read it, so none of it is secret."""

    assignment: str
    graded: dict[str, str]  # each problem's kind, as a key of KINDS
    questions: list[JsonObject] = field(default_factory=list)  # each has a name, a title and a question
    forbidden: list[str] = field(default_factory=list)  # dotted names that answers may not use
    packages: list[str] = field(default_factory=list)  # the modules that the assignment allows
    supplied: Files = field(default_factory=dict)  # the hand-out's own modules
    parameters: dict[str, list[str]] = field(default_factory=dict)  # of each function's stub
    given: str = ""  # the hand-out's given code
    takes: dict[str, list[str]] = field(default_factory=dict)  # the classes of each problem's arguments
    notebooks: list[JsonObject] = field(default_factory=list)  # of an imported assignment
    result_files: dict[str, str] = field(
        default_factory=dict
    )  # the problems that a file answers, with its name
    statement_seconds: float = 0  # the limit on a top-level statement, if it is more than that on a call
    project: dict[str, ProjectFile] = field(
        default_factory=dict
    )  # by path; empty if any file may hold the work

    @property
    def homes(self) -> dict[str, tuple[str, str]]:
        """For each problem of a project, the path of its file and the name that its answer has there."""
        files = self.project.items()
        return {name: (path, local) for path, file in files for local, name in file["problems"].items()}

    def local_name(self, problem: str) -> str:
        """Return the name that a problem's answer has in its file: `main` for `q1.main`."""
        return self.homes[problem][1] if problem in self.homes else problem

    def problems_in(self, path: str) -> dict[str, str]:
        """Return the problems that the file at `path` may answer, by the names that their answers have there."""
        if not self.project:
            return {name: name for name in self.graded}
        return self.project[path]["problems"] if path in self.project else {}

    def given_in(self, path: str) -> str:
        """Return the given code that belongs in the file at `path`."""
        return self.project[path]["given"] if path in self.project else self.given


class Submission:
    """One student's files. Making it parses those that may hold work, and runs none of them."""

    def __init__(self, files: Files, spec: LoaderSpec) -> None:
        self.spec = spec
        files = {path: content for path, content in files.items() if clutter_in(path) <= {CHECKPOINTS}}
        self.placement = place(files, spec.project, spec.supplied)
        self.files = self.placement.files
        self._read_files()
        if spec.project and self.answer_files.keys() != spec.graded.keys():
            self._follow_moved_answers(files)

    def _follow_moved_answers(self, upload: Files) -> None:
        """Read the files again if the student has written an answer in another file than its own."""
        spec = self.spec
        moved = MovedAnswers(upload, self.placement, spec.project, spec.supplied)
        moved.follow([self.file_at(path) for path in spec.project], self._parse)
        if moved.project != spec.project:
            self.spec = replace(spec, project=moved.project)
            self._read_files()

    def _read_files(self) -> None:
        """Parse the files that may hold work, and find the file of each answer."""
        spec = self.spec
        self.sources: list[Source] = []  # every cell and script that has been parsed
        self.unreadable: dict[str, str] = {}  # the cause, by path
        self.blank: set[str] = set()  # those of the unreadable files with which no work was lost
        self._parsed: dict[str, CodeFile | None] = {}  # by path; None for a file that is unreadable
        self._parsed_written: dict[str, CodeFile] = {}
        self._states: dict[CodeFile, State] = {}

        self.ranked = self._rank(path for path in self.files if not is_checkpoint(path))
        self.checkpoints = self._checkpoints_with_more_work()
        # Jupyter's automatic copy is graded only if the work is nowhere else.
        if self.checkpoints and not any(file.answers for file in self.ranked):
            self.ranked.insert(0, self.checkpoints[0])
        self.has_code = bool(self.ranked)
        if not self.has_code:  # A trained result may come alone. It then stands as a file with no code in it.
            results = filter(None, map(self.result_path, spec.result_files))
            self.ranked = [self._parse(path, []) for path in islice(results, 1)]
        self.answer_files = _files_of_answers(self.ranked)
        self.absent = self._read_project()
        self._written = written_by_cells(self.ranked)
        self.shadowed_modules = self._find_shadowed_modules()
        self.program_code = {
            problem: ProgramCode(file.path, self.paths, self._text_and_filename)
            for problem, file in self.answer_files.items()
            if file.problems.get(PROGRAM) == problem
        }
        # Every process must parse the files in the same order, since a place is sent as a source's index.
        self.program_files = {
            problem: list(filter(None, map(self._read, code.reached)))
            for problem, code in self.program_code.items()
        }

    @property
    def main(self) -> CodeFile:
        """Return the file that is likeliest to hold the work. A submission without any code has none."""
        return self.ranked[0]

    def result_path(self, problem: str) -> str | None:
        """Return the path of the file that answers a trained result, if it was handed in."""
        return next(iter(self.result_paths(problem)), None)

    def result_paths(self, problem: str) -> list[str]:
        """Return each version of the file that answers a trained result. The first is graded."""
        wanted = self.spec.result_files
        return find_result_files(wanted[problem], self.files, wanted.values())

    @property
    def work_files(self) -> list[CodeFile]:
        """Return the files of a project that were handed in, or else the main one."""
        return [self.file_at(path) for path in self.spec.project if path not in self.absent] or [self.main]

    def file_at(self, path: str) -> CodeFile:
        """Return a project's file that holds problems or classes."""
        file = self._read(path)
        assert file
        return file

    def home_of(self, problem: str) -> CodeFile:
        """Return the file in which a problem's answer is, or else should be."""
        if self.spec.project:
            return self.file_at(self.spec.homes[problem][0])
        return self.answer_files.get(problem) or self.main

    def class_files(self, problem: str) -> dict[str, CodeFile]:
        """Return the file of each class whose objects a project's problem takes, by the name of the class."""
        if problem not in self.spec.homes:
            return {}
        paths = self.spec.project[self.spec.homes[problem][0]]["classes"]
        return {name: self.file_at(paths[name]) for name in self.spec.takes.get(problem, [])}

    # Which file holds the work.

    def _read_project(self) -> dict[str, str]:
        """Return why each file of a project cannot be graded, by its path. The blank one is imported in its place."""
        absent = {}
        for path, file in self.spec.project.items():
            if not self._read(path):
                absent[path] = self.unreadable.get(path, "was not handed in")
                self._parsed[path] = self._parse(path, read_cells(file["blank"]))
        if self.spec.project:  # so that each supplied module has the same source index in every process
            for path in sorted(self.spec.supplied):
                if path.endswith(".py"):
                    self._read(path)
        return absent

    def _rank(self, among: Iterable[str]) -> list[CodeFile]:
        """Parse the files that may hold the work, and return them with the likeliest first."""
        paths = sorted(filter(MAYBE_CODE.search, among))
        code_files = []
        for path in filter(self._may_hold_answers, paths):
            file = self._read(path)
            # A file such as ps1.py.txt counts only if it really binds a problem's name.
            if file and (CODE.search(path) or file.assignments.keys() & self.spec.graded.keys()):
                code_files.append(file)
        if not any(file.answers for file in code_files):
            # Reading the other files also finds those that are damaged, and one of them is probably the work.
            others = [self._read(path) for path in islice(filter(CODE.search, paths), _MAX_UNLIKELY_FILES)]
            code_files = code_files or list(filter(None, others))
        return sorted(code_files, key=self._likelihood, reverse=True)

    def _may_hold_answers(self, path: str) -> bool:
        """Return whether a file is worth parsing: it is a notebook, or it is code that names a problem."""
        if path.lower().endswith(".ipynb"):
            return True
        content = as_utf8(self.files[path])
        if self.spec.project:
            names_a_question = any(question["name"].encode() in content for question in self.spec.questions)
            return path in self.spec.project or names_a_question
        if not CODE.search(path) and b"def " not in content:
            return False
        return any(name.partition(".")[0].encode() in content for name in self.spec.graded)

    def _likelihood(self, file: CodeFile) -> tuple[int, ...]:
        """Return a sort key that is highest for the file that the student most likely meant to hand in."""
        attempts = file.answers.values()
        own_answers = sum(any(not statement.imported_name for statement in found) for found in attempts)
        is_current = not OLD_COPY.search(file.path)
        depth = file.path.count("/")
        length = sum(len(statement.text) for found in attempts for statement in found)
        return own_answers, is_current, self.is_named_after_assignment(file.path), -depth, length

    def is_named_after_assignment(self, path: str) -> bool:
        """Return whether a file's name holds the assignment's, as "Copy of ps1.ipynb" does."""
        return self.spec.assignment.lower() in posixpath.basename(path).lower()

    def _checkpoints_with_more_work(self) -> list[CodeFile]:
        """Return Jupyter's automatic copies that answer a problem which no other file answers."""
        answered = {file.problems[name] for file in self.ranked for name in file.answers}
        missing = self.spec.graded.keys() - answered
        if not missing:
            return []
        checkpoints = self._rank(filter(is_checkpoint, self.files))
        return [file for file in checkpoints if missing & file.answers.keys()]

    def _read(self, path: str) -> CodeFile | None:
        """Return the code in a file, which is parsed only once. Return None if the file is unreadable."""
        if path not in self._parsed:
            self._parsed[path] = None
            content = self.files.get(path) or self.spec.supplied.get(path, b"")
            try:
                file = self._parse(path, list(self._cells_of(path, content)))
                needs_code = self.spec.graded or not self.spec.result_files
                if needs_code and not (file.answers or any(s.code or s.names.binds for s in file.statements)):
                    raise Blank("holds no Python code")
                self._parsed[path] = file
            except Unreadable as cause:
                self._record_unreadable(path, cause)
        return self._parsed[path]

    def _cells_of(self, path: str, content: bytes) -> Iterator[Cell]:
        """Yield a file's cells, and then the code that is added to it. Raise `Unreadable` if it has neither."""
        added = self.placement.additions.get(path)
        if content.strip() or not added:  # a supplied __init__.py may be empty
            yield from with_files_run(path, read_cells(content), self.files)
        if added:
            yield Cell("code", added, None, file=f"your {path}")

    def _text_and_filename(self, path: str) -> tuple[str, str]:
        """Return the code in a file, and the name that it has in tracebacks."""
        file = self._read(path)
        if not file:
            return as_text(self.files.get(path) or self.spec.supplied.get(path, b"")), path
        sources = {
            statement.source.filename for statement in file.statements if statement.source.file == path
        }
        return text_of(file), sources.pop() if len(sources) == 1 else path

    def _record_unreadable(self, path: str, cause: Unreadable) -> None:
        """Record why a file is unreadable, if it is one that the student could have meant as their work."""
        is_package = path.endswith("__init__.py") and path not in self.spec.project
        if path in self.files and CODE.search(path) and not is_checkpoint(path) and not is_package:
            self.unreadable[path] = str(cause)
            if isinstance(cause, Blank):
                self.blank.add(path)

    def _parse(self, path: str, cells: list[Cell]) -> CodeFile:
        """Return the cells as a `CodeFile`, with its uses of forbidden names marked."""
        spec = self.spec
        problems = spec.problems_in(path)
        graded = {local: spec.graded[name] for local, name in problems.items()}
        parameters = {
            local: spec.parameters[name] for local, name in problems.items() if name in spec.parameters
        }
        takes = {local: spec.takes[name] for local, name in problems.items() if name in spec.takes}
        file = CodeFile(path, cells, graded, parameters, self.sources, spec.given_in(path), takes)
        file.problems = problems
        if spec.project:
            _mark_as_part_of_project(file, is_supplied=path in spec.supplied)
        if PROGRAM in graded and (work := work_on_program(file, spec.project[path]["blank"])):
            file.answers[PROGRAM] = work
        if graded.keys() == {PROGRAM}:  # it is run as it is, with nothing repaired
            file.repairs.clear()
            for statement in file.statements:
                statement.was_dedented = False
        mark_uses(file, spec.forbidden)
        return file

    # The student's other files and modules.

    def own_path(self, path: str) -> str:
        """Return the path that a file gets in the working folder, which is the folder of the main file."""
        folder = ""
        if self.ranked and not self.spec.project:
            folder = posixpath.dirname(outside_checkpoints(self.main.path))
        return relative_path(path, folder)

    def _find_shadowed_modules(self) -> set[str]:
        """Return the standard modules, such as `statistics`, for which the student has a file of the same name."""
        scripts = [path for path in [*self.files, *self._written] if path.endswith(".py")]
        own_modules = {self.own_path(path).removesuffix(".py") for path in scripts}
        return (own_modules & sys.stdlib_module_names) - set(sys.builtin_module_names)

    def own_files(self) -> Files:
        """Return the files for the working folder: the student's data and modules, and what %%writefile makes."""
        files = {}
        for path, content in self.files.items():
            is_module = self.spec.project or path != self.main.path
            if is_module and ".ipynb" not in path.lower() and not path.endswith(RECEIPT_SUFFIX):
                files[self.own_path(path)] = content
        for path, written in self._written.items():
            files[path] = written.content
        return files

    def module(self, name: str) -> CodeFile | None:
        """Return the student's module of that name, or else the hand-out's. Neither hides an installed package."""
        if self.is_library(name):
            return None
        if path := _path_of_module(name, self._written):
            if path not in self._parsed_written:
                written = self._written[path]
                self._parsed_written[path] = self._parse(written.notebook, written.cells)
            return self._parsed_written[path]
        if self.spec.project:
            path = self._path_in_project(name)
        else:
            path = _path_of_module(name, self.files) or _path_of_module(name, self.spec.supplied)
        return self._read(path) if path else None

    @cached_property
    def paths(self) -> set[str]:
        """The paths of the student's files, and of all that a project has besides."""
        if self.spec.project:
            return {*self.files, *self.spec.project, *self.spec.supplied}
        return set(self.files)

    def _path_in_project(self, name: str) -> str | None:
        """Return the path of a project's module. An import that is not quite right for the tree is forgiven."""
        stem = name.replace(".", "/")
        for path in (f"{stem}/__init__.py", f"{stem}.py"):
            if path in self.paths:
                return path
        if any(path.startswith(f"{stem}/") for path in self.paths):
            return None
        package = name.rpartition(".")[0]
        if package and not self.is_folder(package):  # a library's own module
            return None
        own = misplaced_module(name, self.files.keys() - self.spec.project.keys())
        # `import layers` works in a script beside layers.py.
        return own or _path_of_module(name, sorted(self.paths))

    def is_folder(self, name: str) -> bool:
        """Return whether a dotted name is a folder of the student's, which they can import as a package."""
        folder = f"/{name.replace('.', '/')}/"
        return not self.is_library(name) and any(folder in f"/{path}" for path in self.paths)

    def is_library(self, module: str) -> bool:
        """Return whether importing this name gives an installed module, whatever files the student has."""
        package = module.partition(".")[0]
        is_standard = package in sys.stdlib_module_names and module not in self.shadowed_modules
        return is_standard or package in ("numpy", "grader", *self.spec.packages)

    def state(self, file: CodeFile) -> State:
        """Return what is known of the changeable state in one file."""
        if file not in self._states:
            self._states[file] = State(file, self._channel_of_module)
        return self._states[file]

    def _channel_of_module(self, module: str) -> str | None:
        """Return the channel of state that importing a module touches, if any. `state` explains channels."""
        package = module.partition(".")[0]
        never_runs = package in (*noop_modules.PACKAGES, "google")
        if never_runs or self.is_library(module) or forbidden_part(package, self.spec.forbidden):
            return None
        if f"{package}.py" in self.spec.supplied:
            return f"<{package}>"
        if not package or self.module(module) or self.is_folder(package):
            return MODULES
        return FILES  # a module that is nowhere to be seen may be written as the file runs


def _files_of_answers(ranked: list[CodeFile]) -> dict[str, CodeFile]:
    """Return the file that each answer comes from: the likeliest whose version can take the stub's arguments.

    Two files may each have a `main`, of which only one is meant.
    """
    attempts = [(name, file) for file in reversed(ranked) for name in file.answers]
    fitting = [(name, file) for name, file in attempts if file.answers[name][-1] not in file.misfits]
    return {file.problems[name]: file for name, file in [*attempts, *fitting]}


def _mark_as_part_of_project(file: CodeFile, is_supplied: bool) -> None:
    """Give each import its full name, and mark supplied code as given, so that it is not taken for the student's."""
    parts = [part for s in file.statements if s.shell for part in (s.shell, *s.members.values())]
    for statement in [*file.statements, *parts]:
        statement.is_given |= is_supplied and statement.source.file == file.path
        if statement.node and statement.names.imports:
            statement.names.imports = {module for module, _ in absolute_imports(statement.node, file.path)}


def _path_of_module(name: str, paths: Iterable[str]) -> str | None:
    """Return the shortest of the paths that could be the module with this dotted name."""
    stem = "/" + name.replace(".", "/")
    endings = (f"{stem}.py", f"{stem}/__init__.py")
    return min((path for path in paths if f"/{path}".endswith(endings)), key=len, default=None)
