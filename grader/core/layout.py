"""Lists which of this package's files make up the engine, and which are copied for students and for Gradescope."""

from pathlib import Path

from grader.core.hashing import sha256
from grader.core.result import Files

PACKAGE = Path(__file__).resolve().parents[1]
MARK_OF_A_COPY = "grader/cli/student.py"  # every hand-out has had this file

ENGINE = (
    "errors.py",
    *(f"{package}/**/*.py" for package in ("core", "loader", "sandbox", "judge", "hints", "engine")),
    *("notebooks/*.py", "notebooks/grading/*.py", "notebooks/guest/*.py"),
)
DECIDES_RESULTS = (
    *ENGINE,
    "author/planned.py",
    "author/planning.py",
    "author/program.py",
    "author/shortcuts.py",
    "author/trials.py",
    "author/objects/*.py",
    "notebooks/authoring/*.py",
)
FOR_STUDENTS = (
    *ENGINE,
    *("__init__.py", "__main__.py", "student/*.py", "cli/__init__.py", "cli/student.py"),
    "pytest_plugin.py",  # where the package is installed too, pytest looks for its plugin in this copy
)
NEVER_COPIED = ("engine/batch.py", "engine/cluster.py", "core/settings.py", "core/parsing.py")


def sources(patterns: tuple[str, ...]) -> Files:
    """Return the package's files that match these patterns. A pattern that matches nothing is an error."""
    found: Files = {}
    for pattern in patterns:
        if not (paths := sorted(PACKAGE.glob(pattern))):
            raise FileNotFoundError(f"The package has no {pattern}.")
        found |= {f"grader/{path.relative_to(PACKAGE).as_posix()}": path.read_bytes() for path in paths}
    return found


def engine_fingerprint() -> str:
    """Return a hash that changes with any of this package's code that could change a result."""
    return sha256(repr({path: sha256(content) for path, content in sources(DECIDES_RESULTS).items()}), 16)


def copy_of(patterns: tuple[str, ...]) -> Files:
    """Return the files for a copy of the package that goes to students or to Gradescope."""
    left_out = sources(NEVER_COPIED)
    return {path: content for path, content in sources(patterns).items() if path not in left_out}
