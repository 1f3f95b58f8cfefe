"""All of one student's files: which holds the work, and what each answer reaches."""

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from grader.core.files import CHECKPOINTS, CODE, MAYBE_CODE, RECEIPT_SUFFIX, is_checkpoint
from grader.core.result import Files
from grader.sandbox.loader import noop_modules
from grader.sandbox.loader.cell_files import with_files_run, written_by_cells
from grader.sandbox.loader.cells import NO_CODE, Cell, Unreadable, read_cells
from grader.sandbox.loader.forbidden import banned, users
from grader.sandbox.loader.program import Program
from grader.sandbox.loader.state import FILES, MODULES, State
from grader.sandbox.loader.statements import DEFINITIONS, Source, Statement

_LITTER = re.compile(r"(^|/)(__MACOSX/|__pycache__/|\._)")
_ARCHIVE_FOLDER = re.compile(r"^.*\.(zip|tar|tgz|gz)/", re.IGNORECASE)
OLD_COPY = re.compile(r"(?<![a-z])(old|backup|bak|draft|scratch)(?![a-z])", re.IGNORECASE)


@dataclass
class LoaderSpec:
    """What the loader is told of the assignment. None of it is secret."""

    assignment: str
    graded: dict[str, str]  # each problem's kind, as a key of KINDS
    questions: list[dict[str, Any]] = field(default_factory=list)
    forbidden: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    supplied: Files = field(default_factory=dict)
    parameters: dict[str, list[str]] = field(default_factory=dict)  # of each function's stub
    given: str = ""  # the hand-out's given code
    takes: dict[str, list[str]] = field(default_factory=dict)  # the classes of a problem's arguments
    notebooks: list[dict[str, Any]] = field(default_factory=list)  # see `sandbox.notebooks`


@dataclass
class Reach:
    statements: dict[Program, set[Statement]] = field(default_factory=dict)
    reads: set[str] = field(default_factory=set)


class Submission:
    def __init__(self, files: Files, spec: LoaderSpec) -> None:
        self.spec = spec
        self.files = {path: content for path, content in files.items() if not _LITTER.search(path)}
        self.sources: list[Source] = []
        self.unreadable: dict[str, str] = {}
        self._programs: dict[str, Program | None] = {}
        self._states: dict[Program, State] = {}
        self._allowed: dict[Program, dict[Statement, None]] = {}
        self.ranked = self._rank(path for path in self.files if not is_checkpoint(path))
        # Jupyter's own copy counts only where the work is nowhere else.
        missing = spec.graded.keys() - {name for program in self.ranked for name in program.answers}
        saved = self._rank(filter(is_checkpoint, self.files)) if missing else []
        self.checkpoints = [program for program in saved if missing & program.answers.keys()]
        if len(missing) == len(spec.graded):
            self.ranked[:0] = self.checkpoints[:1]
        self.answer_files = _files_of_answers(self.ranked)
        self._folder = (
            posixpath.dirname(self.ranked[0].file.replace(f"{CHECKPOINTS}/", "")) if self.ranked else ""
        )
        self._written = written_by_cells(self.ranked)
        own = {
            self.own_path(path).removesuffix(".py")
            for path in [*self.files, *self._written]
            if path.endswith(".py")
        }
        self.shadows = own & sys.stdlib_module_names - set(sys.builtin_module_names)

    def own_path(self, path: str) -> str:
        """Where a file lies as seen from the main one."""
        folder = self._folder
        while folder and not path.startswith(f"{folder}/"):
            folder = posixpath.dirname(folder)
        return _ARCHIVE_FOLDER.sub("", path[len(folder) :].lstrip("/").replace(f"{CHECKPOINTS}/", ""))

    def own_files(self) -> Files:
        """What lay beside the work: data, modules, and what %%writefile makes."""
        beside = {
            self.own_path(path): content
            for path, content in self.files.items()
            if path != self.ranked[0].file
            and ".ipynb" not in path.lower()
            and not path.endswith(RECEIPT_SUFFIX)
        }
        for path, (_, cells) in self._written.items():
            beside[path] = "".join(
                cell.text.lstrip("\n").removesuffix("\n") + "\n" for cell in cells
            ).encode()
        return beside

    def module(self, name: str) -> Program | None:
        """The student's, or else the supplied, module of that name. It never hides an installed package."""
        if self._is_library(name):
            return None
        stem = "/" + name.replace(".", "/")
        for files in (self._written, self.files, self.spec.supplied):
            found = [path for path in files if f"/{path}".endswith((f"{stem}.py", f"{stem}/__init__.py"))]
            if found:
                path = min(found, key=len)
                if files is not self._written:
                    return self._program(path, self.files.get(path) or self.spec.supplied.get(path, b""))
                if f"%%{path}" not in self._programs:
                    self._programs[f"%%{path}"] = self._parse(*self._written[path])
                return self._programs[f"%%{path}"]
        return None

    def state(self, program: Program) -> State:
        if program not in self._states:
            self._states[program] = State(program, self._channel_of_module)
        return self._states[program]

    def allowed(self, program: Program) -> Collection[Statement]:
        """What running the file from the top runs, less stubs and whatever uses a forbidden name."""
        if program not in self._allowed:
            refused = users(program, program.statements, self.spec.forbidden)
            kept = (s for s in program.statements if program.would_run(s) and s not in refused)
            self._allowed[program] = dict.fromkeys(kept)
        return self._allowed[program]

    def all_that_bears_on(self, program: Program, names: Iterable[str]) -> set[Statement]:
        """The whole file, less the statements that cannot change what these names hold."""
        allowed, read, found = self.allowed(program), set(names), set()
        todo = [
            *self.state(program).linked(read),
            *(s for name in read for s in program.assignments.get(name, [])),
        ]
        while todo:
            if (statement := todo.pop()) in allowed and statement not in found:
                found.add(statement)
                for name in statement.names.reads - read:
                    read.add(name)
                    todo += program.assignments.get(name, [])
        return found

    def to_run(self, roots: dict[Program, set[str]]) -> dict[Program, set[Statement]]:
        """What these answers plainly need. A variable gets no second reading, so it gets all that bears on it."""
        extra = {}
        for program, names in roots.items():
            if variables := [name for name in names if program.graded[name].is_value]:
                extra[program] = self.all_that_bears_on(program, variables)
        return self.reach(roots, also=extra).statements

    def is_folder(self, name: str) -> bool:
        stem = f"/{name.replace('.', '/')}/"
        return not self._is_library(name) and any(stem in f"/{path}" for path in self.files)

    def reach(
        self,
        roots: dict[Program, set[str]],
        stop: Collection[str] = (),
        also: dict[Program, set[Statement]] | None = None,
    ) -> Reach:
        """The statements that these names need, across the student's modules."""
        reach, wanted = Reach(), {program: set(names) for program, names in roots.items()}
        todo = list(wanted)
        while todo:
            program = todo.pop()
            found, read = program.needed(wanted[program], stop)
            found |= (also or {}).get(program, set())
            reach.statements[program] = found
            reach.reads |= read
            for other, mentions in self._imported(found):
                names = {name for name in mentions if name in other.assignments}
                if names & other.classes:
                    names |= {n for n in other.graded if n.partition(".")[2] in mentions}
                reach.reads |= names
                names -= set(stop)
                if other not in wanted or not names <= wanted[other]:
                    wanted.setdefault(other, set()).update(names)
                    todo.append(other)
        return reach

    def _imported(self, statements: set[Statement]) -> Iterable[tuple[Program, set[str]]]:
        modules = {m for s in statements for m in s.names.imports if not self._is_library(m)}
        if modules:
            mentions = {name for statement in statements for name in statement.names.mentions}
            stems = {path.rpartition("/")[2].removesuffix(".py") for path in self.files}
            modules |= {f"{module}.{name}".lstrip(".") for module in modules for name in mentions & stems}
            for module in sorted(modules):
                if program := self.module(module):
                    yield program, mentions

    def _is_library(self, module: str) -> bool:
        top = module.partition(".")[0]
        is_standard = top in sys.stdlib_module_names and module not in self.shadows
        return is_standard or top in ("numpy", "grader", *self.spec.packages)

    def _channel_of_module(self, module: str) -> str | None:
        top = module.partition(".")[0]
        if (
            self._is_library(module)
            or top in (*noop_modules.PACKAGES, "google")
            or banned(top, self.spec.forbidden)
        ):
            return None
        if f"{top}.py" in self.spec.supplied:
            return f"<{top}>"
        # One that is nowhere to be seen may be written as the file runs.
        return MODULES if not top or self.module(module) or self.is_folder(top) else FILES

    def _rank(self, among: Iterable[str]) -> list[Program]:
        """The files that may hold the work, the likeliest first."""
        names = [name.partition(".")[0].encode() for name in self.spec.graded]
        paths = sorted(path for path in among if MAYBE_CODE.search(path))
        code = [path for path in paths if CODE.search(path)]
        likely = [
            path
            for path in paths
            if path.lower().endswith(".ipynb")
            or (
                (path in code or b"def " in self.files[path])
                and any(name in self.files[path] for name in names)
            )
        ]
        programs = [p for path in likely if (p := self._program(path, self.files[path]))]
        programs = [
            p for p in programs if p.file in code or any(n in p.assignments for n in self.spec.graded)
        ]
        if not programs:
            programs = [p for path in code[:20] if (p := self._program(path, self.files[path]))]
        return sorted(programs, key=self._likelihood, reverse=True)

    def _likelihood(self, program: Program) -> tuple[int, ...]:
        name = program.file.rpartition("/")[2]
        return (
            sum(any(not s.origin for s in found) for found in program.answers.values()),
            not OLD_COPY.search(program.file),
            self.spec.assignment.lower() in name.lower(),
            -program.file.count("/"),
            sum(len(statement.text) for found in program.answers.values() for statement in found),
        )

    def _program(self, path: str, content: bytes) -> Program | None:
        if path not in self._programs:
            self._programs[path] = None
            try:
                program = self._parse(path, list(with_files_run(path, read_cells(content), self.files)))
                if not any(s.code or s.names.binds for s in program.statements):
                    raise Unreadable(NO_CODE)
                self._programs[path] = program
            except Unreadable as cause:
                self._pass_over(path, cause)
        return self._programs[path]

    def _pass_over(self, path: str, cause: Unreadable) -> None:
        if CODE.search(path) and not is_checkpoint(path) and not path.endswith("__init__.py"):
            self.unreadable[path] = str(cause)

    def _parse(self, path: str, cells: list[Cell]) -> Program:
        spec = self.spec
        program = Program(path, cells, spec.graded, spec.parameters, self.sources, spec.given, spec.takes)
        loose = [statement for statement in program.statements if not isinstance(statement.node, DEFINITIONS)]
        program.comparisons = users(program, loose, self.spec.forbidden)
        return program

    def why_unreadable(self) -> str | None:
        """A damaged or empty file beside an untouched hand-out is probably the work, so that is no 0 either."""
        damaged = dict(self.unreadable)
        if self.answer_files or (self.ranked and not damaged):
            return None
        if not damaged:
            for path in sorted(self.files)[:3]:
                damaged[path] = "is not a Python script or notebook"
                try:
                    read_cells(self.files[path])
                except Unreadable as cause:
                    damaged[path] = str(cause)
        causes = "; ".join(f"{path} {cause}" for path, cause in list(damaged.items())[:3])
        return f"No code was found: {causes or 'there are no files'}. Hand in the .py or .ipynb file."


def _files_of_answers(ranked: list[Program]) -> dict[str, Program]:
    """Return the file that each answer comes from: the likeliest whose version can take the stub's arguments.

    Two files may each have a `main`, of which only one is meant.
    """
    attempts = [(name, program) for program in reversed(ranked) for name in program.answers]
    fitting = [
        (name, program) for name, program in attempts if program.answers[name][-1] not in program.misfits
    ]
    return dict(attempts) | dict(fitting)
