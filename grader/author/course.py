"""Finds a course on disk and the assignments in it, and tells which form each has.

`grader.engine.forms` is the engine's side. Many commands need only the settings, so numpy is not imported here.
"""

import ast
import contextlib
import importlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

import yaml

from grader.core.hashing import sha256
from grader.core.layout import engine_fingerprint
from grader.core.limits import Limits
from grader.core.result import Files
from grader.core.settings import Manifest, Settings, WrittenFile, WrittenSettings, read_yaml
from grader.errors import AuthorError, GraderError, UsageError

if TYPE_CHECKING:
    from grader.author.release.outline import Block
    from grader.author.verify.report import Report
    from grader.engine.plan import Plan, WrittenPlan
    from grader.gradebook.types import LatePolicy


MANIFEST = "datasets/manifest.yaml"


@dataclass(frozen=True)
class Course:
    """A folder with solutions/, assignments/ and datasets/."""

    root: Path

    def __post_init__(self) -> None:
        # The working directory changes while an author's code runs.
        object.__setattr__(self, "root", self.root.absolute())

    @staticmethod
    def find(folder: Path | None = None) -> "Course":
        """Return the course in `folder`. Without one, look in the working directory and the folders above it.

        Raise UsageError if there is no solutions/ folder.
        """
        advice = "name a course with --course, or start one with `grader init`."
        if folder:
            if not (folder / "solutions").is_dir():
                raise UsageError(f"{folder} has no solutions/ folder: {advice}")
            return Course(folder.resolve())
        here = Path.cwd().resolve()
        for root in [here, *here.parents]:
            if (root / "solutions").is_dir():
                return Course(root)
        raise UsageError(f"{here} and the folders above it have no solutions/ folder: {advice}")

    @property
    def cache(self) -> Path:
        """The folder of stored plans, proofs and verdicts. A plan holds the hidden cases."""
        return self.root / ".verify_cache"

    def make_cache(self) -> None:
        """Make that folder, which only its owner may read and which git ignores."""
        self.cache.mkdir(mode=0o700, exist_ok=True)
        self.cache.chmod(0o700)
        (self.cache / ".gitignore").write_text("*\n")

    def names(self) -> list[str]:
        """Return the names of the course's assignments, in alphabetical order."""
        folders = sorted(self.root.glob("solutions/*"))
        return [f.name for f in folders if (f / "assignment.yaml").exists() or source_notebooks(f)]

    def assignment(self, name: str) -> "Assignment":
        """Read an assignment's settings and written questions. None of its code is run."""
        folder = self.root / "solutions" / name
        if not (folder.is_dir() and folder.name == name):
            raise UsageError(
                f"{self.root} has no assignment {name}; it has {', '.join(self.names()) or 'none'}."
            )
        if paths := source_notebooks(folder):
            reader = importlib.import_module("grader.author.notebook.assignment")
            return cast(Assignment, reader.NotebookAssignment(self, name, paths))
        if not any(folder.glob("reference*")) and (misnamed := sorted(folder.glob("*.ipynb"))):
            raise UsageError(f"{misnamed[0]} must have the name of its folder: rename it {name}.ipynb.")
        questions = []
        if (folder / "written.yaml").exists():
            questions = read_yaml(folder / "written.yaml", WrittenFile).questions
        return Assignment(self, name, read_yaml(folder / "assignment.yaml", Settings), questions)


def source_notebooks(folder: Path) -> list[Path]:
    """Return the notebook that is the whole assignment in this folder, as NAME.ipynb, NAME.py, both or neither."""
    if any((folder / name).exists() for name in ("reference.py", "reference")):
        return []
    return [path for suffix in ("ipynb", "py") if (path := folder / f"{folder.name}.{suffix}").is_file()]


@dataclass
class Assignment:
    """One folder under solutions/. `grader.author.notebook` has a subclass for one that is a single notebook."""

    course: Course
    name: str
    settings: Settings
    questions: list[WrittenSettings]

    @property
    def folder(self) -> Path:
        """The folder that the author edits."""
        return self.course.root / "solutions" / self.name

    @property
    def handout(self) -> Path:
        """The folder that `grader release` generates for students."""
        return self.course.root / "assignments" / self.name

    @property
    def limits(self) -> Limits:
        return Limits(**self.settings.limits.model_dump())

    @property
    def late_policy(self) -> "LatePolicy | None":
        """The `late:` settings in the form that the gradebook stores, or None if there are none."""
        late = self.settings.late
        if not late:
            return None
        return cast("LatePolicy", dict(late) | {"due": late.due.isoformat()})

    @property
    def written(self) -> list["WrittenPlan"]:
        """The questions as students may know them, without their model answers and rubrics."""
        from grader.engine.plan import WrittenPlan

        return [WrittenPlan(q.name, q.title, q.points, q.question) for q in self.questions]

    @property
    def notebooks(self) -> list[str]:
        """The names of its own notebooks, if it keeps any, as an imported assignment does."""
        if (self.folder / "reference.py").exists():
            return []
        return sorted(path.name for path in self.folder.glob("handout/*.ipynb"))

    @property
    def is_project(self) -> bool:
        """Whether its reference is a folder, reference/, of which students get every file under the same path."""
        return (self.folder / "reference").is_dir() and not self.notebooks

    @property
    def is_written_only(self) -> bool:
        """Whether it has written questions and no code, so that it needs no reference and no checks."""
        code = [*self.folder.glob("reference*"), *self.folder.glob("checks*")]
        return bool(self.questions) and not code and not self.notebooks

    @property
    def reference_root(self) -> Path:
        """The folder from which the reference's modules are imported."""
        return self.folder / "reference" if self.is_project else self.folder

    @cached_property
    def reference(self) -> Files:
        """The files that make up the reference, by their paths below `reference_root`."""
        if self.is_written_only:
            return {"reference.py": b""}
        root, single = self.reference_root, self.folder / "reference.py"
        if self.is_project and single.exists():
            raise UsageError(f"{self.folder} has both reference.py and reference/: keep one of them.")
        paths = sorted(files_below(root)) if self.is_project else [single]
        # A .gitkeep gives students a folder that is still empty, such as output/.
        paths = [
            path for path in paths if path.is_file() and (path.name[0] != "." or path.name == ".gitkeep")
        ]
        if not paths:
            raise UsageError(f"{single} is missing: every assignment needs it, or a folder reference/.")
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

    @property
    def project_paths(self) -> list[str]:
        """The paths that a project's code has in the hand-out, by which its files are known in a download."""
        if not self.is_project:
            return []
        from grader.loader.project import WRITTEN_ANSWERS

        paths = (path.relative_to(self.reference_root) for path in files_below(self.reference_root))
        modules = [path.as_posix() for path in paths if path.suffix == ".py" and path.stem != "__init__"]
        return [*sorted(modules), WRITTEN_ANSWERS]

    @cached_property
    def supplied(self) -> Files:
        """The files that students get as they are, such as a module of helpers."""
        for name in self.settings.supplied:
            if not (self.folder / name).is_file():
                raise UsageError(
                    f"{self.folder / 'assignment.yaml'} supplies {name}, which is not beside it."
                )
        return {name: (self.folder / name).read_bytes() for name in self.settings.supplied}

    @property
    def datasets(self) -> Files:
        """The data files that students get, by their paths in the hand-out."""
        root = self.course.root
        paths = [path for name in self.settings.datasets for path in self._dataset_files(name)]
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
        if files and (root / MANIFEST).is_file():
            # The course's other data may be a hidden test set, whose names and checksums are secret too.
            manifest = read_yaml(root / MANIFEST, Manifest)
            manifest.files = [entry for entry in manifest.files if f"datasets/{entry.path}" in files]
            files[MANIFEST] = yaml.safe_dump(
                manifest.model_dump(), sort_keys=False, allow_unicode=True
            ).encode()
        return files

    def _dataset_files(self, name: str) -> list[Path]:
        """Return the file that an entry of `datasets:` names, or the files in the folder that it names."""
        folder = self.course.root / "datasets"
        place = folder / name
        if not place.exists() or not place.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{self.folder / 'assignment.yaml'} lists {name}, which is not in datasets/.")
        return [path for path in [place, *sorted(place.rglob("[!.]*"))] if path.is_file()]

    def check_modules(self) -> dict[str, Path]:
        """Return checks.py and every module below checks/, each by the name under which it is imported."""
        modules: dict[str, Path] = {}
        for path in [self.folder / "checks.py", *sorted(files_below(self.folder / "checks"))]:
            if path.suffix == ".py" and not path.name.startswith(".") and path.is_file():
                name = ".".join(path.relative_to(self.folder).with_suffix("").parts).removesuffix(".__init__")
                if "." in path.stem or modules.setdefault(name, path) != path:
                    raise UsageError(f"{path} cannot be imported as {name}: rename it.")
        return modules

    def alternatives(self) -> Files:
        """Return the files of other right answers, by their paths below alternatives/. A project's are in folders.

        Raise AuthorError if one has a syntax error.
        """
        root = self.folder / "alternatives"
        paths = sorted(root.glob("**/*.py" if self.is_project else "*.py"))
        files = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
        for name, content in files.items():
            try:
                ast.parse(content)
            except SyntaxError as error:
                place = f"solutions/{self.name}/alternatives/{name}, line {error.lineno}"
                raise AuthorError(f"{place}: SyntaxError: {error.msg}.") from None
        return files

    def fingerprint(self) -> str:
        """Return a digest of the assignment's own settings and files, and of the engine. Any machine gives the same."""
        planned = self.settings.model_dump(
            include={"title", "seed", "packages", "forbidden", "limits", "datasets"}
        )
        return sha256(
            json.dumps([planned, self.settings.supplied, self._file_digests(), engine_fingerprint()]), 16
        )

    def _file_digests(self) -> dict[str, str]:
        unplanned = {self.folder / name for name in ("assignment.yaml", "handout.md")}
        sources = [*files_below(self.folder), *files_below(self.course.root / "datasets")]
        return {
            path.relative_to(self.course.root).as_posix(): sha256(path.read_bytes())
            for path in sorted(set(sources) - unplanned)
        }

    @property
    def private_folders(self) -> list[Path]:
        """The folders with solutions, which students' code must be unable to read."""
        return sorted({self.course.root / "solutions", self.folder.parent, self.course.cache})

    def working_files(self) -> Files:
        """Return the data files that the author's code finds in its working directory, besides the course's own."""
        return {path: content for path, content in self.reference.items() if not path.endswith(".py")}

    def outline(self, plan: "Plan") -> list["Block"]:
        """Return the pieces of the hand-out, in order."""
        from grader.author.release.outline import outline  # Grading has no need of a Markdown parser.

        return outline(self.folder / "handout.md", plan)

    @property
    def has_text(self) -> bool:
        """Whether the author has written any text for the hand-out."""
        return (self.folder / "handout.md").exists()

    def withheld(self, plan: "Plan") -> list[str] | None:
        """Return a warning for each cell that students do not get, or None if the assignment has no cells."""
        return None

    def shown_cells(self) -> Iterator[tuple[str, str]]:
        """Yield the place and the text of each cell of text, and each demonstration, that students get."""
        yield from ()

    def place_of(self, problem: str) -> str | None:
        """Return the cell in which a problem is declared, or None if the assignment has no cells."""
        return None

    def in_own_terms(self, message: str) -> str:
        """Return a message with each place in it named as the author knows it."""
        return message

    @contextlib.contextmanager
    def errors_in_own_terms(self) -> Iterator[None]:
        """Apply `in_own_terms` to an error that is raised inside the block."""
        try:
            yield
        except GraderError as error:
            error.args = (self.in_own_terms(str(error)),)
            raise

    def require_seed(self) -> None:
        """Raise UsageError if there is no secret seed yet, as in a notebook that was never released."""

    @contextlib.contextmanager
    def releasing(self) -> Iterator[list[str]]:
        """Have a secret seed inside the block, and keep it afterwards. Yield what to tell the author of that."""
        yield []


def files_below(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder, but none in the folders that tools make. Links to large data are followed."""
    return map(Path, filter(os.path.isfile, paths_below(folder)))


def paths_below(folder: str | Path) -> Iterator[str]:
    """Yield the paths of the files and broken links below a folder, but none in the folders that tools make.

    They are text, which is several times as quick to make as `Path` objects.
    """
    visited = set()
    for place, folders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(place))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__pycache__"))
            and os.path.realpath(f"{place}/{name}") not in visited
        )
        yield from (os.path.join(place, name) for name in names)


class AuthorForm(ABC):
    """How one assignment becomes a plan, a hand-out and a verdict."""

    # Whether it has a reference.py with checks. Only then can `verify` mutate it, and `release` try shortcuts on it.
    has_reference: bool

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment

    @abstractmethod
    def problem_names(self) -> list[str]:
        """Return the names of the problems, without running the reference."""

    @abstractmethod
    def plan(self, public_only: bool) -> "Plan":
        """Return the plan. With `public_only`, it holds nothing secret."""

    def public_plan(self, whole: "Plan") -> "Plan":
        """Return the public plan. A form that can cut it from the whole one overrides this."""
        return self.plan(public_only=True)

    @abstractmethod
    def handout_texts(self, public: "Plan") -> dict[str, str]:
        """Return the files that are written for students, by their paths in the hand-out."""

    @abstractmethod
    def verify(self, seeds: int, reuse: bool) -> "Report":
        """Test the assignment, on that many sets of hidden inputs if it draws them. `reuse` allows stored proofs."""


def form_of(assignment: Assignment) -> AuthorForm:
    """Return the form of an assignment. It is loaded by name, so that the core does not depend on the imported one."""
    module = "grader.notebooks.authoring.form" if assignment.notebooks else "grader.author.native"
    form: AuthorForm = importlib.import_module(module).FORM(assignment)
    return form
