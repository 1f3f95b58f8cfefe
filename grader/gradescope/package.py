"""Builds the zip that an instructor uploads to Gradescope as the autograder."""

import json
from pathlib import Path

from grader.author.course import Assignment
from grader.author.planning import build_plan
from grader.author.release.handout import CHECKER_NEEDS, write_zip
from grader.author.release.templates import render
from grader.core import layout
from grader.core.result import Files
from grader.engine.plan import Plan
from grader.engine.versions import Versions, installed, minor
from grader.gradescope.autograder import PUBLIC_PLAN, WHOLE_PLAN
from grader.gradescope.results import no_grade
from grader.student.handout import PUBLIC_CASES

SCRIPTS = ("setup.sh", "run_autograder")
_FOR_PAPER = ("pillow-heif>=1.0", "pypdfium2>=5.0")
_CODE = (
    *layout.ENGINE,
    *("__init__.py", "student/__init__.py", "student/text.py"),
    *("gradebook/flags.py", "gradebook/types.py"),
    *(f"gradescope/{module}.py" for module in ("__init__", "autograder", "results")),
)


def gradescope_zip(assignment: Assignment, handout: Files, path: Path, plan: Plan | None = None) -> None:
    """Write the autograder, which holds the whole plan and so the solutions. Passing `plan` saves building it."""
    plan = plan or build_plan(assignment)
    versions = installed(plan.packages)
    values = {
        "stopped": json.dumps(no_grade("The autograder was stopped before it had finished.")),
        "python": minor(versions["Python"]),
        "torch": "torch" in versions,
    }
    files = {name: render(name, "grader.gradescope", **values).encode() for name in SCRIPTS}
    needs = [*CHECKER_NEEDS, *(_FOR_PAPER if plan.written else ()), *plan.packages]
    files["requirements.txt"] = "\n".join([*needs, *_pins(versions), ""]).encode()
    files[WHOLE_PLAN] = plan.dumps()
    files[PUBLIC_PLAN] = handout[PUBLIC_CASES]
    files["grader/gradebook/__init__.py"] = b""  # the real one imports the whole gradebook
    write_zip(path, files | layout.copy_of(_CODE), executable=SCRIPTS)


def _pins(versions: Versions) -> list[str]:
    """Return requirements for the hand-out's versions. They hold only on its Python: another may lack a build."""
    python = f'python_version == "{minor(versions["Python"])}"'
    return [f"{name}=={minor(version)}.*; {python}" for name, version in versions.items() if name != "Python"]
