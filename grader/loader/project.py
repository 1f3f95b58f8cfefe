"""Finds the files of a project in an upload, and puts each at the path that it has in the hand-out.

An upload may hold the tree at any depth, or as loose files that a platform has renumbered. Everything after this
step sees the hand-out's paths.
"""

import ast
import posixpath
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import takewhile
from typing import TypedDict

from grader.core.files import CHECKPOINTS, CODE, is_checkpoint
from grader.core.result import Files
from grader.core.text import as_utf8
from grader.loader.cells import Unreadable, read_cells
from grader.loader.names import names_of, scan
from grader.loader.programs import PROGRAM
from grader.loader.statements import DEFINITIONS, IMPORTS, first_line

WRITTEN_ANSWERS = "written_answers.py"  # where a project's hand-out has its written questions
OLD_COPY = re.compile(r"(?<![a-z])(old|backup|bak|draft|scratch)(?![a-z])", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|gz)/", re.IGNORECASE)
_IMPORT_LINE = re.compile(rb"\b(?:from|import) [\w., ]+")
_NEVER_A_PROGRAM = re.compile(r"test_.*|conftest|demos|__init__|written_answers")
_ARCHIVE_FOLDER = re.compile(f"^.*{_ARCHIVE.pattern}", re.IGNORECASE)
# What platforms, browsers and file managers put around a name: Canvas's ids, `-1`, ` (2)` and ` copy`.
_ADDED_TO_A_NAME = r"(copy of |.*_\d+_\d+_)?{}([ _-]*(\(\d+\)|copy( \d+)?)|-\d+)*"
_MAY_BE_ADDED = (*DEFINITIONS, *IMPORTS, ast.Assign)
_DEFINED_NAME = re.compile(rb"(?:^|\")(?:(?:def|class) +(\w+)|(\w+) *=)", re.MULTILINE)


class ProjectFile(TypedDict):
    """One file of a project in which students write answers."""

    blank: bytes  # as it is handed out
    given: str  # its given code, for the loader to put back
    problems: dict[str, str]  # the name of each problem, by the name that its answer has in this file
    classes: dict[str, str]  # the path of each class whose objects those problems take, by its name


class _Likeness(IntEnum):
    """Why a file that was handed in could be one of the hand-out's."""

    IS_LEFT_OVER = 0
    DEFINES_AN_ANSWER = 1
    SIMILAR_NAME = 2
    SAME_NAME = 3


@dataclass
class Placement:
    """An upload's files at their places in the hand-out."""

    files: Files
    origins: dict[str, str] = field(default_factory=dict)  # each project file's path in the upload
    additions: dict[str, str] = field(default_factory=dict)  # code that is run at the end of each file
    notes: list[str] = field(default_factory=list)  # for the student
    doubts: list[str] = field(default_factory=list)  # for the staff too, since work may have been missed


def module_name(path: str) -> str:
    """Return the dotted name under which a file is imported."""
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def absolute_imports(tree: ast.AST, path: str) -> Iterator[tuple[str, str]]:
    """Yield the full name of each module that code in the file at `path` imports, with a name taken from it or ""."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level]  # empty for an absolute import, whose level is 0
            module = ".".join(filter(None, [*package, node.module]))
            yield from ((module, alias.name) for alias in node.names)


def relative_path(path: str, folder: str) -> str:
    """Return a file's path from `folder`, or from the nearest folder above that which holds the file."""
    while folder and not path.startswith(f"{folder}/"):
        folder = posixpath.dirname(folder)
    return _ARCHIVE_FOLDER.sub("", outside_checkpoints(path[len(folder) :].lstrip("/")))


def outside_checkpoints(path: str) -> str:
    return path.replace(f"{CHECKPOINTS}/", "")


def has_name_of(path: str, wanted: str) -> bool:
    """Return whether a file has the name of the hand-out's file `wanted`, apart from what platforms add."""
    return bool(re.fullmatch(_ADDED_TO_A_NAME.format(re.escape(_stem(wanted))), _stem(path)))


def is_trial(path: str) -> bool:
    """Return whether a file's name says that it only tries the answers out."""
    return _stem(path).startswith("test_") or _stem(path) == "demos"


def misplaced_module(name: str, paths: Iterable[str]) -> str | None:
    """Return the path of the student's own module of this dotted name, which may have lost its folders or its name."""
    wanted = name.replace(".", "/") + ".py"
    found = [path for path in sorted(paths) if path.endswith(".py") and has_name_of(path, wanted)]
    # All of its folders must be among those that the name has.
    found = [path for path in found if _shared_folders(path, wanted) == path.count("/")]
    return max(reversed(found), key=lambda path: path.count("/"), default=None)


def place(files: Files, project: dict[str, ProjectFile], supplied: Files) -> Placement:
    """Return the upload's files as a copy of the hand-out would hold them, without its supplied files."""
    if not project:
        return Placement(files)
    files = files | {path: as_utf8(files[path]) for path in filter(CODE.search, files)}
    return _Search(files, project, supplied).run()


class _Search:
    """Carries out one call of `place`."""

    def __init__(self, files: Files, project: dict[str, ProjectFile], supplied: Files) -> None:
        self._files, self._project = files, project
        self._originals = {path: content for path, content in supplied.items() if path.endswith(".py")}
        self._originals |= {path: file["blank"] for path, file in project.items()}
        # By the hand-out's path: each file of the upload that could be it.
        self._candidates: dict[str, dict[str, _Likeness]] = defaultdict(dict)
        self._ambiguous: dict[str, list[str]] = {}  # the files that could as well be any of several
        self._placement = Placement({})

    def run(self) -> Placement:
        for path in sorted(filter(CODE.search, self._files)):
            self._consider(path)
        self._consider_left_over()
        for wanted in self._project:
            if self._candidates[wanted]:
                self._choose(wanted)
        self._undo_swaps()
        for supplied in sorted(self._originals.keys() - self._project.keys()):
            self._keep_additions(supplied)
        placement = self._placement
        for path, rivals in self._ambiguous.items():
            if any(rival in self._project and rival not in placement.origins for rival in rivals):
                placement.doubts.append(
                    f"{path} was NOT graded, because it could be {' or '.join(rivals)}. "
                    "Hand in a zip that keeps the folders."
                )
        placement.files = dict(self._own_files())
        placement.files |= {wanted: self._files[path] for wanted, path in placement.origins.items()}
        return placement

    def _undo_swaps(self) -> None:
        """Put back the files that have been saved under each other's names."""
        origins = self._placement.origins
        meant = {wanted: self._most_like(path, wanted) for wanted, path in origins.items()}
        swapped = {wanted: other for wanted, other in meant.items() if other != wanted}
        # A file that only began as a copy of another is no swap.
        swapped = {wanted: other for wanted, other in swapped.items() if other in swapped}
        if set(swapped.values()) == swapped.keys():
            origins |= {other: origins[wanted] for wanted, other in swapped.items()}
            for wanted in swapped:
                self._placement.notes.append(
                    f"{origins[wanted]} was graded as {wanted}, whose code it holds."
                )

    def _most_like(self, path: str, wanted: str) -> str:
        """Return the project's file that a file is most like by its content alone. In a tie, that is `wanted`."""
        names, lines = _defined_names(self._files[path]), _lines(self._files[path])

        def likeness(other: str) -> tuple[int, ...]:
            answers = {local.partition(".")[0] for local in self._project[other]["problems"]}
            return len(names & answers), len(lines & _lines(self._originals[other])), other == wanted

        return max(self._project, key=likeness)

    def _own_names(self, wanted: str) -> set[str]:
        """Return the top-level names of a file's answers, without those that other files share."""
        problems = self._project[wanted]["problems"]
        return {local.partition(".")[0] for local, name in problems.items() if local == name}

    def _consider(self, path: str) -> None:
        """Record which of the hand-out's files this one could be. Its name counts first, and then what it defines."""
        likeness = _Likeness.SAME_NAME
        rivals = [wanted for wanted in self._originals if has_name_of(path, wanted)]
        if not rivals:
            likeness = _Likeness.SIMILAR_NAME
            rivals = [wanted for wanted in self._project if self._has_similar_name(path, wanted)]
        if rivals:
            fits = {wanted: self._fit(path, wanted) for wanted in rivals}
            best = [wanted for wanted in rivals if fits[wanted] == max(fits.values())]
            if len(best) == 1:
                self._candidates[best[0]][path] = likeness
            else:
                self._ambiguous[path] = best
        elif not is_trial(path):
            self._consider_by_definitions(path)

    def _consider_by_definitions(self, path: str) -> None:
        """Record a file under any other name for each file whose answers it defines. One file may hold them all."""
        defined = _defined_names(self._files[path])
        for wanted in self._project:
            if self._own_names(wanted) & defined - {"main"}:  # any script may have a `main`
                self._candidates[wanted][path] = _Likeness.DEFINES_AN_ANSWER

    def _consider_left_over(self) -> None:
        """Look for missing programs under any other name, since a program defines nothing by which to know it."""
        missing = [
            wanted
            for wanted, file in self._project.items()
            if PROGRAM in file["problems"]
            and not any(
                _lines(self._files[path]) - _lines(file["blank"]) for path in self._candidates[wanted]
            )
        ]
        left_over = self._left_over() if missing else []
        if len(missing) == len(left_over) == 1:
            self._candidates[missing[0]][left_over[0]] = _Likeness.IS_LEFT_OVER
        elif left_over:
            self._placement.doubts.append(
                f"No work was found in {', '.join(missing)}. Is it in a file of another name, such as "
                f"{' or '.join(left_over[:3])}? That was NOT graded. Keep the hand-out's file names."
            )

    def _left_over(self) -> list[str]:
        """Return the files of code that are none of the hand-out's, and that no file imports."""
        code = [path for path in sorted(self._files) if CODE.search(path) and not is_checkpoint(path)]
        imports = b" ".join(line for path in code for line in _IMPORT_LINE.findall(self._files[path]))
        imported = set(re.findall(r"\w+", imports.decode().lower()))
        known = {*self._ambiguous, *(path for found in self._candidates.values() for path in found)}
        return [
            path
            for path in code
            if not (path in known or _stem(path) in imported or _NEVER_A_PROGRAM.fullmatch(_stem(path)))
        ]

    def _has_similar_name(self, path: str, wanted: str) -> bool:
        """Return whether a file such as ada_layers.py has the wanted name in its own, and could hold its answers."""
        stem = _stem(path)
        if stem.startswith("test_") or not _has_word(stem, _stem(wanted)):
            return False
        answers = {local.partition(".")[0] for local in self._project[wanted]["problems"]}
        answers &= _defined_names(self._originals[wanted])  # a program defines no answer
        return not answers or bool(answers & _defined_names(self._files[path]))

    def _fit(self, path: str, wanted: str) -> tuple[int, ...]:
        """Return a sort key that tells apart the hand-out's files of one name: by folder, and then by content."""
        content, original = self._files[path], self._originals[wanted]
        folders = _shared_folders(path, wanted)
        return (
            folders,
            _has_word(_stem(path), posixpath.basename(posixpath.dirname(wanted)).lower()),
            len(_defined_names(content) & _defined_names(original)),
            len(_lines(content) & _lines(original)),
            folders == wanted.count("/"),
        )

    def _choose(self, wanted: str) -> None:
        """Take the copy of one file that the student most likely meant, and tell them if that was a choice."""
        candidates, blank = self._candidates[wanted], _lines(self._originals[wanted])
        edited = [path for path in candidates if _lines(self._files[path]) - blank]

        def likelihood(path: str) -> tuple[int, ...]:
            age = is_checkpoint(path) + len(OLD_COPY.findall(path))  # such a word may be in every path
            is_exact = posixpath.basename(path) == posixpath.basename(wanted)
            folders = _shared_folders(path, wanted)
            # Students often give each program a folder of its name, as in fuel/fuel.py.
            has_own_folder = posixpath.basename(posixpath.dirname(path)).lower() == _stem(wanted)
            # A zip inside the student's folder is likely to be what `submit` once wrote.
            nearness = -len(_ARCHIVE.findall(path)), -path.count("/")
            return path in edited, candidates[path], -age, folders, is_exact, *nearness, has_own_folder

        # Of layers-1.py and layers-2.py, the second is the later.
        chosen = max(reversed(candidates), key=likelihood)
        placement = self._placement
        placement.origins[wanted] = chosen
        if is_checkpoint(chosen):
            placement.doubts.append(f"{wanted} was graded from Jupyter's automatic copy, {chosen}.")
        elif candidates[chosen] != _Likeness.SAME_NAME:
            placement.notes.append(f"{chosen} was graded as {wanted}. Keep the hand-out's file names.")
        for path in edited:
            is_copy = candidates[path] > _Likeness.DEFINES_AN_ANSWER and not is_checkpoint(path)
            if is_copy and _lines(self._files[path]) != _lines(self._files[chosen]):
                placement.notes.append(f"{chosen} was graded. Its other version, {path}, was NOT graded.")

    def _keep_additions(self, supplied: str) -> None:
        """Keep the helpers that the student has added to a supplied module, and say that other changes do not count."""
        original = self._originals[supplied]
        edited = [path for path in self._candidates[supplied] if self._is_an_edit(path, supplied)]
        if edited:
            path = max(
                edited,
                key=lambda path: (not is_checkpoint(path), _shared_folders(path, supplied), -len(path)),
            )
            self._placement.additions[supplied] = _added_code(self._files[path], original)
            self._placement.notes.append(
                f"You have changed {supplied}, which is supplied. The original was used. "
                "Only what you added outside its functions and classes was kept."
            )

    def _is_an_edit(self, path: str, supplied: str) -> bool:
        """Return whether a file is a changed copy of a supplied one, and not the student's own module of that name."""
        content, original = self._files[path], self._originals[supplied]
        is_copy = _shared_folders(path, supplied) or _defined_names(content) & _defined_names(original)
        return bool(is_copy and _lines(content) - _lines(original))

    def _own_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the student's own modules and data, by their paths from the root of the tree."""
        origins, root = self._placement.origins, ""
        if origins:
            wanted = max(origins, key=lambda wanted: _shared_folders(origins[wanted], wanted))
            parts = outside_checkpoints(origins[wanted]).split("/")
            root = "/".join(parts[: -1 - _shared_folders(origins[wanted], wanted)])
        namesakes = {
            path
            for found in self._candidates.values()
            for path in found
            if found[path] == _Likeness.SAME_NAME
        }
        # Where two files get one path, that in the tree wins.
        for path in sorted(self._files, key=lambda path: path.startswith(f"{root}/")):
            own = relative_path(path, root)
            # A namesake in a folder of the student's own may be a module of theirs.
            is_copy = path in namesakes and ("/" not in own or path in origins.values())
            if not (is_copy or own in self._originals or is_checkpoint(path)):
                yield own, self._files[path]


def _added_code(content: bytes, original: bytes) -> str:
    """Return the definitions, imports and assignments whose names the original never uses, each on its own lines.

    So none of them replaces any of the original's code.
    """
    try:
        text = read_cells(content)[0].text
        body = ast.parse(text).body
        definitions = {node: names_of(node).binds for node in body if isinstance(node, _MAY_BE_ADDED)}
    except (SyntaxError, ValueError, IndexError, Unreadable):
        return ""
    used = scan(compile(original, "<supplied>", "exec", dont_inherit=True))
    taken = used.binds | used.reads
    lines = text.split("\n")
    kept = [""] * len(lines)
    for node, binds in definitions.items():
        shares_a_line = node.col_offset or any(
            other.lineno == node.end_lineno for other in body if other is not node
        )
        could_replace = binds & taken if binds else taken  # a star import could bind any name
        if not (could_replace or shares_a_line):
            span = slice(first_line(node) - 1, node.end_lineno)
            kept[span] = lines[span]
    return "\n".join(kept)


def _stem(path: str) -> str:
    return CODE.sub("", posixpath.basename(path)).lower()


def _has_word(text: str, word: str) -> bool:
    return bool(word and re.search(rf"(?<![a-z\d]){re.escape(word)}(?![a-z\d])", text))


def _shared_folders(path: str, wanted: str) -> int:
    """Return how many of the folders above two files have the same names, counting from the nearest."""
    folders = (reversed(outside_checkpoints(one).lower().split("/")[:-1]) for one in (path, wanted))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*folders))))


def _defined_names(content: bytes) -> set[str]:
    """Return the top-level names of a script or a notebook, going by its text, which may not be valid Python."""
    return {(defined or assigned).decode() for defined, assigned in _DEFINED_NAME.findall(content)}


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.removeprefix(BOM_UTF8).splitlines()} - {b""}
