"""An unpacked hand-out: its public cases, and the student's files in it."""

import dataclasses
import difflib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from grader.core import hashing
from grader.core.result import Files, Result
from grader.engine.forms import form_of
from grader.engine.plan import Plan
from grader.errors import UsageError
from grader.student.own_files import named_files
from grader.student.text import fails

FORMAT = 1
MANIFEST = "handout.json"
PUBLIC_CASES = "public_cases.json"
MAX_FILE_MB = 100
MAX_DATA_MB = 50


class Handout:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.left_out: list[str] = []
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise UsageError(
                    f"{folder / MANIFEST} was made by a newer grader. Use the one in the hand-out's zip."
                )
            self.name: str = manifest["assignment"]
            self.checksums: dict[str, str] = dict(manifest["files"])
            # The first release recorded neither.
            self.versions: dict[str, str] = dict(manifest.get("versions", {}))
            self._datasets: dict[str, str] | None = manifest.get("datasets")
        except (ValueError, KeyError, TypeError):
            raise _damaged(folder / MANIFEST) from None

    @classmethod
    def find(cls, near: Path | None = None) -> "Handout":
        """The hand-out at or above `near` or the working directory, or the one this package came in."""
        starts = [*([near.resolve()] if near else []), Path.cwd(), Path(__file__).resolve().parent]
        for start in starts:
            for folder in (start, *start.parents):
                if (folder / MANIFEST).is_file():
                    return cls(folder)
        raise UsageError(f"{Path.cwd()} is not a hand-out. Go to the folder that holds {MANIFEST}.")

    @cached_property
    def plan(self) -> Plan:
        data = {name: path.read_bytes() for name, path in self._dataset_paths.items()}
        return dataclasses.replace(self.cases, data=data)

    @cached_property
    def cases(self) -> Plan:
        """The plan without its data, which a notebook's functions read for themselves."""
        try:
            return Plan.from_json((self.folder / PUBLIC_CASES).read_text(encoding="utf-8-sig"))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise _damaged(self.folder / PUBLIC_CASES) from None

    @cached_property
    def _dataset_paths(self) -> dict[str, Path]:
        """In a course they lie two folders up, among those of other assignments."""
        folder = self.folder.resolve()
        in_course = folder.parent.name == "assignments" and not (folder / "datasets").is_dir()
        root = folder.parents[1] if in_course else folder
        names = self._datasets
        paths = sorted(root.glob("datasets/**/*")) if names is None else [root / name for name in names]
        return {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}

    def changed(self) -> list[str]:
        """The supplied modules and data that are not as they were handed out."""
        paths = {name: self.folder / name for name in self.cases.supplied} | self._dataset_paths
        original = self.checksums | (self._datasets or {})
        return [
            name
            for name, path in paths.items()
            if original.get(name) and path.is_file() and file_digest(path.read_bytes()) != original[name]
        ]

    def problem_names(self) -> list[str]:
        return [problem.name for problem in self.cases.problems]

    def named(self, names: Sequence[str]) -> list[str]:
        """The problems and questions that are meant. A class stands for its methods, and `bic` for `Mixture.bic`."""
        known, meant = [*self.problem_names(), *(question.name for question in self.cases.written)], []
        for name in names:
            meant += [name] if name in known else [k for k in known if name in k.split(".")] or [name]
        self.require_known(meant)
        return list(dict.fromkeys(meant))

    def require_known(self, names: Sequence[str]) -> None:
        known = [*self.problem_names(), *(question.name for question in self.cases.written)]
        for name in names:
            if name in known:
                continue
            if name.lower().endswith((".py", ".ipynb")):
                raise UsageError(f"{name} is a file, not a problem. To check a file, write --file {name}.")
            close = difflib.get_close_matches(name, known, n=1)
            mend = f"Did you mean {close[0]}?" if close else f"It has {', '.join(known)}."
            raise UsageError(f"{self.name} has no problem named {name}. {mend}")

    def work(self, file: Path | None = None) -> Files:
        """`file`, or else the edited script and notebook, with the student's own files that they name."""
        paths = [file] if file else [path for path in self._usual_files() if path.is_file()]
        if not paths:
            raise UsageError(
                f"{self.folder} has neither {self.name}.py nor {self.name}.ipynb. Name your file with --file."
            )
        paths = [
            path for path in paths if file_digest(read_work(path)) != self.checksums.get(path.name)
        ] or paths[:1]
        folder = paths[0].parent
        work = {path.name: read_work(path) for path in paths}
        modules = form_of(self.cases).edited_modules()
        work |= {name: read_work(folder / name) for name in modules if (folder / name).is_file()}
        return self.with_own_files(work, folder)

    def with_own_files(self, work: Files, folder: Path) -> Files:
        """Data past the limit are left out, the largest first, and named in `left_out`."""
        files, room, self.left_out = dict(work), MAX_DATA_MB * 2**20, []
        own = named_files(work, folder, self._is_supplied)
        for name, path in sorted(own.items(), key=lambda item: item[1].stat().st_size):
            room -= 0 if name.endswith(".py") else path.stat().st_size
            if room < 0 and not name.endswith(".py"):
                self.left_out.append(name)
            else:
                files[name] = path.read_bytes()
        return files

    def _is_supplied(self, name: str) -> bool:
        given = {*self.checksums, MANIFEST, PUBLIC_CASES, *self._dataset_paths} - {f"{self.name}.py"}
        return name in given or name.startswith("grader/")

    def other_copies(self) -> list[str]:
        """Files such as "ps1 (1).ipynb", where the work may be if the usual two are blank."""
        return sorted(
            path.name
            for path in self.folder.iterdir()
            if path.name not in self.checksums
            and self.name.lower() in path.name.lower()
            and {".py", ".ipynb"} & {suffix.lower() for suffix in path.suffixes}
        )

    def check(self, files: Files, only: Sequence[str] = ()) -> Result:
        """A problem in `only` that fails brings along the problems that it calls, which may be the cause."""
        from grader.engine import Engine  # Not needed in a notebook.

        with Engine(self.plan) as engine:
            result = engine.grade(files, only=only or None)
            callees = {name for p in result["problems"] if fails(p) for name in p.get("calls", [])}
            if only and not callees <= set(only):
                result = engine.grade(files, only={*only, *callees}, previous=result)
        return result

    def _usual_files(self) -> list[Path]:
        return [self.folder / name for name in form_of(self.cases).work_files()]


def file_digest(content: bytes) -> str:
    """Blind to line endings, which git and editors may change."""
    return hashing.sha256(content.replace(b"\r\n", b"\n"), 16)


def read_work(path: Path) -> bytes:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Name the script or notebook that holds your work.")
    if path.suffix.lower() == ".zip":
        raise UsageError(f"{path} is an archive. Name the script or notebook that holds your work.")
    if path.stat().st_size > MAX_FILE_MB * 2**20:
        raise UsageError(f"{path} is over {MAX_FILE_MB} MB. Clear its outputs and save it again.")
    return path.read_bytes()


def _damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is missing or damaged. Copy it from the hand-out's zip again.")
