"""Gives each problem a key, which changes whenever its proof could.

Every key holds the settings, the files, the data and the versions. Two things are left out of that shared part: the
answers to the problems, and what the checks define and declare. Those go into the key of each problem that reaches
them. Where that cannot be told, the key holds all of the code.
"""

import ast
import contextlib
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

from grader.author.checks import Checks, functions_and_methods, load_checks
from grader.author.course import Assignment, files_below
from grader.author.problem import Problem
from grader.author.verify.reach import Reach
from grader.author.watching import environment, stamp
from grader.engine.plan import digest
from grader.errors import AuthorError

# The kinds of problem whose proofs use nothing but what their objects reach.
_FOLLOWED_KINDS = {"function", "method", "class", "variable", "choice"}
_ONLY_IN_HANDOUT = {"assignment.yaml", "handout.md", "written.yaml"}  # The settings are added one by one.
_Definition = ast.FunctionDef | ast.ClassDef


def reach_of(problem: Problem, checks: Checks, folder: Path) -> Reach | None:
    """Return what a problem's answer, cases and mistakes can reach, or None if that cannot be followed."""
    answers = checks.seen_from(problem.file).answers
    own = [problem, answers[problem.name], answers.get(problem.name.rpartition(".")[0])]
    try:
        reach = Reach(own, folder, answers)
        if reach.has_classes:  # An object is examined through its other methods, with their examples.
            examples = [_seen_by_others(other) for other in checks.problems if other.traits.is_method]
            reach = Reach([own, examples], folder, answers)
    except Exception:
        return None
    return reach


def _seen_by_others(problem: Problem) -> list[object]:
    """Return what the other problems of a class use of this one: its public cases, and each of its judges once."""
    judges = {id(case.judge): case.judge for case in problem.cases if case.judge}
    return [*judges.values(), *(case for case in problem.cases if case.public)]


class Keys:
    """The keys of an assignment's problems. Make it before any case is run."""

    def __init__(self, assignment: Assignment, checks: Checks, reaches: dict[str, Reach], seeds: int) -> None:
        self._assignment, self._checks = assignment, checks
        self._files = self._read_files()
        self._answers: dict[str, str] = {}  # the text of each answer that is left out of the shared part
        self._variables = {problem.local_name for problem in checks.problems if problem.traits.is_value}
        self.suspects: dict[
            str, list[str]
        ] = {}  # the problems whose public cases may depend on each variable
        altered = self._alter_variables(reaches)
        settings = assignment.settings.model_dump_json(exclude={"points", "title", "late"})
        kinds = [(problem.name, problem.kind) for problem in checks.problems]
        data = stamp(assignment.course.root / "datasets")
        self.shared = digest(seeds, settings, kinds, self._shared_text(), data, environment(assignment))
        self.of: dict[str, str] = {}
        for problem in checks.problems:
            reach = reaches[problem.name]
            if_altered = [digests.get(problem.name) for digests in altered]
            self.of[problem.name] = digest(self.shared, reach.digest, if_altered, self._text(problem, reach))

    def still_hold(self) -> bool:
        """Return whether the author's files are as they were when the keys were made."""
        return self._files == self._read_files()

    def _read_files(self) -> dict[str, bytes]:
        folder = self._assignment.folder
        paths = [
            path for path in files_below(folder) if path.parent != folder or path.name not in _ONLY_IN_HANDOUT
        ]
        return {
            self._name(path): path.read_bytes() for path in sorted(paths) if not path.name.startswith(".")
        }

    def _name(self, path: Path) -> str:
        return path.relative_to(self._assignment.folder).as_posix()

    def _alter_variables(self, reaches: dict[str, Reach]) -> list[dict[str, str | None]]:
        """Change each graded variable in turn. Note its suspects, and return the problems' digests each time."""
        altered = []
        for variable in [problem.name for problem in self._checks.problems if problem.traits.is_value]:
            digests = self._digests_if_altered(variable)
            self.suspects[variable] = [name for name in digests if digests[name] != reaches[name].digest]
            altered.append(digests)
        return altered

    def _digests_if_altered(self, variable: str) -> dict[str, str | None]:
        """Return the digest of each problem when a graded variable has another value."""
        try:
            checks = load_checks(self._assignment, altered=variable)
        except AuthorError:
            return {}
        reaches = {p.name: reach_of(p, checks, self._assignment.folder) for p in checks.problems}
        return {name: reach.digest if reach else None for name, reach in reaches.items()}

    def _text(self, problem: Problem, reach: Reach) -> object:
        """Return the source that one problem's key holds beyond the shared part."""
        if problem.kind not in _FOLLOWED_KINDS or reach.is_dynamic:
            return self._files
        names = {problem.local_name, *reach.names}
        for variable in [*self._variables] * len(self._variables):  # One may be worked out from another.
            if variable in names:
                names |= self._variables & set(re.findall(r"\w+", self._answers.get(variable, "")))
        return [text for answer, text in self._answers.items() if answer in names]

    def _shared_text(self) -> object:
        """Return the files without the answers, the definitions and the declarations."""
        files: dict[str, object] = dict(self._files)
        for name in self._assignment.reference:
            path = self._name(self._assignment.reference_root / name)
            if name.endswith(".py"):
                with contextlib.suppress(SyntaxError):
                    files[path] = self._without_answers(name, importlib.util.decode_source(self._files[path]))
        sources = {str(path): path.read_bytes() for path in self._assignment.check_modules().values()}
        effects = _Effects(self._checks, sources)
        if effects.use_own_code:
            return self._files
        return files | {self._name(Path(path)): text for path, text in effects.text.items()}

    def _without_answers(self, file: str, source: str) -> list[str]:
        """Return the lines of a reference's file that are in no answer, and note each answer's own."""
        module, lines = ast.parse(source), source.split("\n")
        nodes = self._separable(module)
        taken: set[int] = set()
        for name in [problem.local_name for problem in self._checks.problems if problem.file == file]:
            if node := nodes.get(name):
                span = range(node.lineno - 1, node.end_lineno or node.lineno)
                self._answers[name] = "\n".join(
                    [self._answers.get(name, ""), *(lines[index] for index in span)]
                )
                taken.update(span)
        return [line for index, line in enumerate(lines) if index not in taken and line.strip()]

    def _separable(self, module: ast.Module) -> dict[str, ast.stmt]:
        """Return by name the statements that bear only on the problems which reach them."""
        assignments = [node for node in module.body if isinstance(node, ast.Assign)]
        nodes: dict[str, ast.stmt] = {ast.unparse(node.targets[0]): node for node in assignments}
        nodes |= {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
        nodes |= functions_and_methods(module)
        # A function that a variable is worked out with can bear on any problem, through that variable.
        run_on_import = _names_in(*assignments) - self._variables
        return {name: node for name, node in nodes.items() if name.partition(".")[0] not in run_on_import}


class _Effects:
    """The statements of the checks that may be there for a side effect, such as changing a library's options."""

    def __init__(self, checks: Checks, sources: dict[str, bytes]) -> None:
        self._declared = {place for problem in checks.problems for place in _places_of(problem)}
        modules = {path: ast.parse(source) for path, source in sources.items()}
        self._declarers: set[str] = set()  # the functions that declare cases when they are called
        own = {*checks.answers, *checks.parts}
        for path, module in modules.items():
            for node in module.body:
                if isinstance(node, ast.Assign):
                    own |= _names_in(*node.targets)
                elif isinstance(node, _Definition):
                    own.add(node.name)
                    if self._declares(path, node.body):
                        self._declarers.add(node.name)
        self.text: dict[str, list[str]] = {}
        self.use_own_code = False
        for path, module in modules.items():
            found = list(self._among(path, module.body, sources[path]))
            self.text[path] = list(map(ast.dump, found))
            self.use_own_code |= bool(_names_in(*found) & own)

    def _declares(self, path: str, body: list[ast.stmt]) -> bool:
        first = min(node.lineno for node in [body[0], *getattr(body[0], "decorator_list", [])])
        lines = range(first, (body[-1].end_lineno or first) + 1)
        return any(f"{path}, line {line}" in self._declared for line in lines)

    def _among(self, path: str, body: list[ast.stmt], source: bytes) -> Iterator[ast.stmt]:
        for node in body:
            if isinstance(node, _Definition | ast.For) and self._declares(path, node.body):
                yield from self._among(path, node.body + getattr(node, "orelse", []), source)
            elif not self._only_defines(path, node, source):
                yield node

    def _only_defines(self, path: str, node: ast.stmt, source: bytes) -> bool:
        """Return whether a statement just makes or declares something, which any problem that uses it then reaches."""
        match node:
            case ast.FunctionDef() | ast.ClassDef() | ast.Expr(ast.Constant()):
                return True
            case ast.Expr(ast.Call(ast.Name(name))) if name in self._declarers:
                return True
            case ast.Expr() | ast.Assign() if self._declares(path, [node]):
                return True
            case ast.Assign([ast.Name() | ast.Tuple() as target]):
                names = _names_in(target)
                is_used = all(
                    len(re.findall(rb"\b%s\b" % name.encode(), source)) > 1 for name in names - {"_"}
                )
                return is_used and names != {"_"} and not re.search(r"[.\[]", ast.unparse(target))
        return False


def _places_of(problem: Problem) -> list[str]:
    """Return the file and line of each declaration that belongs to a problem."""
    cases = [case.where for case in problem.cases]
    return [problem.where, *cases, *(mistake.where for mistake in problem.mistake_specs.values())]


def _names_in(*nodes: ast.AST) -> set[str]:
    """Return the names and the attributes that some code mentions."""
    found = [inner for node in nodes for inner in ast.walk(node)]
    attributes = {node.attr for node in found if isinstance(node, ast.Attribute)}
    return attributes | {node.id for node in found if isinstance(node, ast.Name)}
