"""Starts a course, or another assignment in one, from the templates beside this file."""

import re
import secrets
import sys
from pathlib import Path

from grader.author.course import Course
from grader.errors import UsageError

_HERE = Path(__file__).parent
# The name of each template of a course, and the path of the file that it becomes.
_COURSE = {
    "README.md": "README.md",
    "manifest.yaml": "datasets/manifest.yaml",
    "verify.yml": ".github/workflows/verify.yml",
    "pytest.ini": "pytest.ini",
    "gitignore": ".gitignore",
    "gitattributes": ".gitattributes",
}


def init_course(folder: Path, as_files: bool = False) -> None:
    """Start a course with one example assignment. Files that are already there, such as a README, are kept."""
    if (folder / "solutions").exists():
        raise UsageError(f"{folder} is already a course: add an assignment to it with `grader new NAME`.")
    new_assignment(Course(folder.resolve()), "example", as_files)
    for template, name in _COURSE.items():
        if not (folder / name).exists():
            _write(folder / name, (_HERE / "course" / f"{template}.txt").read_text("utf-8"))


def require_free_name(course: Course, name: str) -> None:
    """Raise UsageError unless a new assignment can have this name."""
    if not re.fullmatch(r"[A-Za-z][\w-]{0,40}", name, re.ASCII):
        raise UsageError(f"{name!r} cannot name an assignment: use letters, digits, - and _, as in ps2.")
    if name in {*sys.stdlib_module_names, "numpy", "grader", "pytest"}:
        raise UsageError(f"The students' {name}.py would hide Python's own {name}: choose another name.")
    for folder in (course.root / "solutions" / name, course.root / "assignments" / name):
        if folder.exists():
            raise UsageError(f"{folder} already exists: choose another name.")


def new_assignment(course: Course, name: str, as_files: bool = False) -> None:
    """Add a working example under this name: a notebook, or else files with a new seed, which are also released."""
    require_free_name(course, name)
    if not as_files:
        text = (_HERE / "notebook.ipynb.txt").read_text("utf-8")
        _write(course.root / "solutions" / name / f"{name}.ipynb", text.replace("$name", name))
        return
    from grader.author.release.handout import write_handout  # It is slow to import.

    templates = _HERE / "assignment"
    for template in templates.rglob("*.txt"):
        text = template.read_text("utf-8")
        text = text.replace("$name", name).replace("$seed", secrets.token_hex(16))
        _write(course.root / "solutions" / name / template.relative_to(templates).with_suffix(""), text)
    write_handout(course.assignment(name))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
