"""Writes the two zips: the hand-out for students, and the autograder for Gradescope."""

import json
import zipfile
from pathlib import Path

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release import autograder
from grader.author.release.handout import CHECKER_NEEDS
from grader.author.release.leaks import require_no_leak
from grader.author.release.templates import render
from grader.core import layout
from grader.core.files import whole
from grader.core.result import Files
from grader.engine.versions import Versions, installed, minor
from grader.errors import UsageError
from grader.student.handout import PUBLIC_CASES

SCRIPTS = ("setup.sh", "run_autograder")


def check_destinations(
    assignment: Assignment, for_students: Path | None, for_gradescope: Path | None
) -> None:
    """Refuse, before any work is done, a path that would lose a file or publish the solutions."""
    for path in filter(None, (for_students, for_gradescope)):
        if path.exists() and not zipfile.is_zipfile(path):
            raise UsageError(
                f"{path} exists and is not a zip file. Name a new file, such as {assignment.name}.zip."
            )
    if for_gradescope and for_students and for_gradescope.resolve() == for_students.resolve():
        raise UsageError(f"{for_students} is named for both --zip and --gradescope. Give each its own file.")
    if for_gradescope and assignment.handout.parent.resolve() in for_gradescope.resolve().parents:
        raise UsageError(f"{for_gradescope} would put the solutions among the hand-outs. Write it elsewhere.")


def student_zip(assignment: Assignment, handout: Files, path: Path) -> None:
    """Write the hand-out with its data and a copy of the checker, after scanning it all for secrets."""
    files = handout | layout.copy_of(layout.FOR_STUDENTS) | assignment.datasets
    require_no_leak(assignment, files)
    _write(path, {f"{assignment.name}/{name}": content for name, content in files.items()})


def gradescope_zip(assignment: Assignment, handout: Files, path: Path) -> None:
    """Write the autograder, which holds the whole plan and so the solutions."""
    plan = build_plan(assignment)
    stopped = json.dumps(autograder.no_grade("The autograder was stopped before it had finished."))
    versions = installed(plan.packages)
    python = minor(versions["Python"])
    files = {
        name: render(name, stopped=stopped, python=python, torch="torch" in versions).encode()
        for name in SCRIPTS
    }
    files["requirements.txt"] = "\n".join([*CHECKER_NEEDS, *plan.packages, *_pins(versions), ""]).encode()
    files[autograder.WHOLE_PLAN] = plan.dumps()
    files[autograder.PUBLIC_PLAN] = handout[PUBLIC_CASES]
    _write(path, files | layout.copy_of(layout.FOR_GRADESCOPE))


def _pins(versions: Versions) -> list[str]:
    """Return requirements for the hand-out's versions. They hold only on its Python: another may lack a build."""
    python = f'python_version == "{minor(versions["Python"])}"'
    return [f"{name}=={minor(version)}.*; {python}" for name, version in versions.items() if name != "Python"]


def _write(path: Path, files: Files) -> None:
    """Write a zip whose entries carry no time, so that the same files give the same bytes."""
    with whole(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in SCRIPTS else 0o100644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
