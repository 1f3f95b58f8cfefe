"""Finds the answers of a project that are written in another file than their own.

Such an answer is graded where it is, among its own imports and helpers. Its own file then imports it from there, so
the rest of the project still finds it.
"""

import ast
import copy
import posixpath
import re
from collections.abc import Callable, Collection, Iterator

from grader.core.files import CODE
from grader.core.result import Files
from grader.core.text import as_utf8
from grader.loader.cells import Unreadable, read_cells
from grader.loader.code_file import CodeFile
from grader.loader.project import OLD_COPY, Placement, ProjectFile, is_trial, module_name
from grader.loader.statements import DEFINITIONS, first_line


class MovedAnswers:
    """Searches an upload for missing answers. It changes `placement`, and its own copy of the project, to suit."""

    def __init__(
        self, upload: Files, placement: Placement, project: dict[str, ProjectFile], supplied: Files
    ) -> None:
        self.project = copy.deepcopy(project)
        self._handout, self._placement, self._supplied = project, placement, supplied
        self._placed = {path: content for path, content in placement.files.items() if CODE.search(path)}
        self._placed |= {path: code.encode() for path, code in placement.additions.items()}
        # These are old versions and automatic copies, which are never graded in place of a file that was chosen.
        others = {path: as_utf8(content) for path, content in upload.items() if CODE.search(path)}
        self._others = {path: code for path, code in others.items() if code not in self._placed.values()}

    def follow(self, files: list[CodeFile], parse: Callable[..., CodeFile]) -> None:
        """Move or flag each answer that the project's `files` lack and another has. `parse` takes a path and cells."""
        for home in files:
            for name, path in self._follow_from(home, parse):
                # The import may close a circle, so a file that takes the name from `home` gets it directly too.
                for file in files:
                    if file is home or (file.path != path and _takes_from(file, home, name)):
                        added = self._placement.additions.get(file.path, "")
                        self._placement.additions[file.path] = (
                            f"{added}from {module_name(path)} import {name}\n"
                        )

    def _follow_from(self, home: CodeFile, parse: Callable[..., CodeFile]) -> Iterator[tuple[str, str]]:
        """Move or flag the answers that one file lacks. Yield the name and the new path of each that is moved."""
        missing = home.graded.keys() - home.answers.keys()
        for name in sorted({local.partition(".")[0] for local in missing}):
            own = {local for local in home.graded if local.partition(".")[0] == name}
            placed = self._holders(self._placed, home, name, own & missing, parse)
            # Any script may have a `main` or a variable of this name, and a class is not joined from two files.
            can_move = name != "main" and own <= missing and not any(home.graded[n].is_value for n in own)
            if can_move and (path := _only_choice(placed, home)):
                self._move(name, own, home.path, path)
                yield name, path
            elif holders := placed or self._holders(self._others, home, name, own & missing, parse):
                self._placement.doubts.append(
                    f"{home.path} lacks an answer in {name}. The {name} in {' and in '.join(holders[:3])} "
                    f"was NOT graded. If that is your answer, put it in {home.path}."
                )

    def _holders(
        self,
        files: Files,
        home: CodeFile,
        name: str,
        answers: Collection[str],
        parse: Callable[..., CodeFile],
    ) -> list[str]:
        """Return the files that have one of these answers, under a name that the hand-out does not give them."""
        defines = re.compile(rf'(^|")((def|class) +{name}\b|{name} *=)'.encode(), re.MULTILINE)
        found: dict[bytes, str] = {}  # one path for each content, since a file may have been placed twice
        originals = self._supplied | {path: file["blank"] for path, file in self._handout.items()}
        has_own = {path for path, original in originals.items() if defines.search(original)} | {home.path}
        namesakes = {self._placed.get(path) for path in has_own}
        for path, content in files.items():
            if content in namesakes or not defines.search(content):
                continue
            try:
                file = parse(home.path, read_cells(content))
            except Unreadable:
                continue
            attempts = [file.answers[local][-1] for local in answers if local in file.answers]
            if any(not (s.imported_name or s in file.misfits) for s in attempts):
                found[content] = path
        return sorted(found.values())

    def _move(self, name: str, answers: Collection[str], home: str, path: str) -> None:
        """Make `path` the file of one function or class, with its problems and its given code."""
        old, placement = self.project[home], self._placement
        new = self.project.setdefault(path, ProjectFile(blank=b"", given="", problems={}, classes={}))
        new["problems"] |= {local: old["problems"].pop(local) for local in sorted(answers)}
        new["classes"] = old["classes"] | new["classes"]
        new["given"] += _given_for(name, old["given"])
        for file in self.project.values():
            if file["classes"].get(name) == home:
                file["classes"][name] = path
        placement.files.setdefault(home, old["blank"])
        placement.files.setdefault(path, self._supplied.get(path, b""))
        placement.notes.append(f"{name} was graded from {path}. It belongs in {home}.")


def _takes_from(file: CodeFile, home: CodeFile, name: str) -> bool:
    """Return whether a file gets a name only by importing it from `home`, by name or with a star."""
    sources = file.assignments.get(name) or file.star_imports
    is_from_home = [module_name(home.path) in s.names.imports for s in sources if s.imported_name]
    return name in file.readers and any(is_from_home) and len(is_from_home) == len(sources)


def _only_choice(paths: list[str], home: CodeFile) -> str | None:
    """Return the module that `home` imports, or else the only one, unless that looks like a draft or a test."""
    modules = [path for path in paths if all(map(str.isidentifier, path.removesuffix(".py").split("/")))]
    words = {word for s in home.statements for module in s.names.imports for word in module.split(".")}
    imported = [path for path in modules if posixpath.basename(path).removesuffix(".py") in words]
    choices = imported or [path for path in modules if not (OLD_COPY.search(path) or is_trial(path))]
    return choices[0] if len(choices) == 1 else None


def _given_for(name: str, given: str) -> str:
    """Return a file's given code without its other functions and classes. Return "" if it has none for `name`."""
    definitions = [node for node in ast.parse(given).body if isinstance(node, DEFINITIONS)]
    if not any(node.name == name for node in definitions):
        return ""
    lines = given.split("\n")
    for node in reversed(definitions):
        if node.name != name:
            del lines[first_line(node) - 1 : node.end_lineno]
    return "\n" + "\n".join(lines)
