"""Reads an unpacked hand-out: its public cases, and the student's files in it."""

import dataclasses
import difflib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from grader.core import hashing
from grader.core.limits import MEGABYTE
from grader.core.result import Files, Result
from grader.core.view import fails
from grader.engine.forms import form_of
from grader.engine.paper_files import question_names
from grader.engine.plan import Plan
from grader.errors import UsageError
from grader.loader.project import WRITTEN_ANSWERS, has_name_of
from grader.student.own_files import named_files
from grader.student.paper import with_paper

FORMAT = 1
MANIFEST = "handout.json"
PUBLIC_CASES = "public_cases.json"
MAX_FILE_MB = 100
MAX_DATA_MB = 50


class Handout:
    """The folder that a student unpacked from the hand-out's zip."""

    def __init__(self, folder: Path) -> None:
        """Read the folder's handout.json. Raise UsageError if it is damaged, or was made by a newer grader."""
        self.folder = folder
        self.left_out: list[str] = []  # the data files that `with_own_files` had no room for
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise UsageError(
                    f"{folder / MANIFEST} was made by a newer grader. Use the one in the hand-out's zip."
                )
            self.name: str = manifest["assignment"]
            self.checksums: dict[str, str] = dict(manifest["files"])
            # A handout.json of the first release has neither of these.
            self.versions: dict[str, str] = dict(manifest.get("versions", {}))
            self._datasets: dict[str, str] | None = manifest.get("datasets")
        except (ValueError, KeyError, TypeError):
            raise _damaged(folder / MANIFEST) from None

    @classmethod
    def find(cls, near: Path | None = None) -> "Handout":
        """Return the hand-out at or above `near` or the working directory, or the one that this package came in."""
        starts = [Path.cwd(), Path(__file__).resolve().parent]
        if near:
            starts.insert(0, near.resolve())
        for start in starts:
            for folder in (start, *start.parents):
                if (folder / MANIFEST).is_file():
                    return cls(folder)
        raise UsageError(f"{Path.cwd()} is not a hand-out. Go to the folder that holds {MANIFEST}.")

    @cached_property
    def plan(self) -> Plan:
        """The public plan, with the data files that graded code may read."""
        data = {name: path.read_bytes() for name, path in self._dataset_paths.items()}
        return dataclasses.replace(self.cases, data=data)

    @cached_property
    def cases(self) -> Plan:
        """The public plan without the data files, which a notebook's functions read for themselves."""
        try:
            return Plan.from_json((self.folder / PUBLIC_CASES).read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise _damaged(self.folder / PUBLIC_CASES) from None

    @cached_property
    def _dataset_paths(self) -> dict[str, Path]:
        """The assignment's data files, by their paths in the zip."""
        root = self.folder.resolve()
        # Inside a course the data is two folders up, among that of other assignments.
        if root.parent.name == "assignments" and not (root / "datasets").is_dir():
            root = root.parents[1]
        paths = [root / name for name in self._datasets or ()]
        if self._datasets is None:
            paths = sorted(root.glob("datasets/**/*"))
        return {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}

    def changed(self) -> list[str]:
        """Return the supplied modules and data files that are not as they were handed out."""
        paths = {name: self.folder / name for name in self.cases.supplied} | self._dataset_paths
        original = self.checksums | (self._datasets or {})
        return [
            name
            for name, path in paths.items()
            if original.get(name) and path.is_file() and file_digest(path.read_bytes()) != original[name]
        ]

    def problem_names(self) -> list[str]:
        """Return the names of the problems that are answered in code."""
        return [problem.name for problem in self.cases.problems]

    def named(self, names: Sequence[str]) -> list[str]:
        """Return the problems and questions that these names mean. Raise UsageError for a name that means none.

        A class stands for its methods, `bic` for `Mixture.bic`, and a project's file for its problems.
        """
        known = [*self.problem_names(), *(question.name for question in self.cases.written)]
        meant = []
        for name in names:
            if name in known:
                meant.append(name)
            elif matching := [other for other in known if f".{name}." in f".{other}."] or self._in_file(name):
                meant += matching
            else:
                raise self._unknown_name(name, known)
        return list(dict.fromkeys(meant))

    def _in_file(self, name: str) -> list[str]:
        """Return the problems of the project's files that have this path, name or module, if any do."""
        ending = (
            "/" + name.replace("\\", "/").removeprefix("./").removesuffix(".py").replace(".", "/") + ".py"
        )
        if self.cases.project and ending == f"/{WRITTEN_ANSWERS}":
            return [question.name for question in self.cases.written]
        files = [file for path, file in self.cases.project.items() if f"/{path}".endswith(ending)]
        return [problem for file in files for problem in file["problems"].values()]

    def _unknown_name(self, name: str, known: list[str]) -> UsageError:
        if name.lower().endswith((".py", ".ipynb")) and not self.cases.project:
            return UsageError(f"{name} is a file, not a problem. To check a file, write --file {name}.")
        if close := difflib.get_close_matches(name, known, n=1):
            return UsageError(f"{self.name} has no problem named {name}. Did you mean {close[0]}?")
        return UsageError(f"{self.name} has no problem named {name}. It has {', '.join(known)}.")

    def work(self, file: Path | None = None) -> Files:
        """Return `file`, or else the edited script and notebook, with the student's own files that they name."""
        if self.cases.project:
            return self.with_own_files(self._project_files(file), self.folder)
        paths = [file] if file else self._edited_files()
        folder = paths[0].parent
        work = {path.name: read_work(path) for path in paths}
        modules = form_of(self.cases).edited_modules()
        work |= {name: read_work(folder / name) for name in modules if (folder / name).is_file()}
        return self.with_own_files(work, folder)

    def _project_files(self, file: Path | None) -> Files:
        """Return the files of a project in which the student works. `file` replaces the one whose name it has."""
        paths = {name: self.folder / name for name in form_of(self.cases).work_files()}
        # Helpers that the student has added to a supplied module count too.
        paths |= {name: self.folder / name for name in self.changed() if name.endswith(".py")}
        if file and file.resolve() not in [path.resolve() for path in paths.values()]:
            paths = {name: path for name, path in paths.items() if not has_name_of(file.name, name)}
            paths[file.name] = file
        work = {name: read_work(path) for name, path in paths.items() if path.is_file() or path == file}
        if not work:
            raise UsageError(
                f"{self.folder} has none of {', '.join(paths)}. Unpack the hand-out's zip again."
            )
        return work

    def _edited_files(self) -> list[Path]:
        """Return the usual files that the student has edited, or the first of them if none is edited."""
        usual = [self.folder / name for name in form_of(self.cases).work_files()]
        paths = [path for path in usual if path.is_file()]
        if not paths:
            raise UsageError(
                f"{self.folder} has neither {self.name}.py nor {self.name}.ipynb. Name your file with --file."
            )
        edited = [path for path in paths if file_digest(read_work(path)) != self.checksums.get(path.name)]
        return edited or paths[:1]

    def with_own_files(self, work: Files, folder: Path) -> Files:
        """Return the work with the modules and data files in `folder` that it names.

        If the data is past the limit, the largest files are left out and named in `left_out`.
        """
        files = dict(work)
        self.left_out = []
        data_bytes = 0
        results = self.result_paths(folder)
        named = named_files(work, folder, self._is_supplied) | results
        for name, path in sorted(
            named.items(), key=lambda item: (item[0] not in results, item[1].stat().st_size)
        ):
            if not name.endswith(".py"):
                data_bytes += path.stat().st_size
                if data_bytes > MAX_DATA_MB * MEGABYTE:
                    self.left_out.append(name)
                    continue
            files[name] = path.read_bytes()
        return self.with_paper(files, folder)

    def with_paper(self, files: Files, folder: Path) -> Files:
        """Return the files with the PDFs and photographs in `folder` that answer written questions."""
        is_home = folder.resolve() == self.folder.resolve()
        return with_paper(files, folder, question_names(self.cases), self._is_supplied, is_home)

    def result_paths(self, folder: Path) -> dict[str, Path]:
        """Return the files of trained results that the student has saved in `folder` or in the hand-out, by name."""
        names = self.cases.result_files.values()
        return {
            name: home / name for home in (self.folder, folder) for name in names if (home / name).is_file()
        }

    def _is_supplied(self, name: str) -> bool:
        """Return whether a file came in the zip. The script does not count, since a notebook may import it."""
        given = {*self.checksums, MANIFEST, PUBLIC_CASES, *self._dataset_paths} - {f"{self.name}.py"}
        return name in given or name.startswith("grader/")

    def other_copies(self) -> list[str]:
        """Return files such as "ps1 (1).ipynb", where the work may be if the usual two are blank."""
        return sorted(
            path.name
            for path in self.folder.iterdir()
            if path.name not in self.checksums
            and self.name.lower() in path.name.lower()
            and {".py", ".ipynb"} & {suffix.lower() for suffix in path.suffixes}
        )

    def check(self, files: Files, only: Sequence[str] = ()) -> Result:
        """Grade the files on the public cases, of all problems or of those in `only`.

        If one of those fails, the problems that it calls are graded too, since they may be the cause.
        """
        from grader.engine import Engine  # It is slow to import, and a notebook's check does without it.

        with Engine(self.plan) as engine:
            result = engine.grade(files, only=only or None)
            callees = {name for p in result["problems"] if fails(p) for name in p.get("calls", [])}
            if only and not callees <= set(only):
                result = engine.grade(files, only={*only, *callees}, previous=result)
        return result


def file_digest(content: bytes) -> str:
    """Return a file's checksum. It ignores line endings, which git and editors may change."""
    return hashing.sha256(content.replace(b"\r\n", b"\n"), 16)


def read_work(path: Path) -> bytes:
    """Return the content of a script or notebook. Raise UsageError if the path cannot be one."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Name the script or notebook that holds your work.")
    if path.suffix.lower() == ".zip":
        raise UsageError(f"{path} is an archive. Name the script or notebook that holds your work.")
    if path.stat().st_size > MAX_FILE_MB * MEGABYTE:
        raise UsageError(f"{path} is over {MAX_FILE_MB} MB. Clear its outputs and save it again.")
    return path.read_bytes()


def _damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is missing or damaged. Copy it from the hand-out's zip again.")
