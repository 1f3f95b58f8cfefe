"""The files under assignments/<name>/, and how they are kept up to date."""

import json
from pathlib import Path

from grader.author.course import MANIFEST as DATA_MANIFEST
from grader.author.course import Assignment
from grader.author.notebooks.handout import own_notebooks
from grader.author.planning import build_plan
from grader.author.release.leaks import require_no_leak
from grader.author.release.notebook import demos, notes, stub_notebook
from grader.author.release.outline import introduction, outline
from grader.author.release.stubs import stub_script
from grader.author.release.templates import render
from grader.core.errors import UsageError
from grader.core.result import Files
from grader.engine.plan import Plan, same_frozen
from grader.engine.versions import differing, installed
from grader.student.handout import FORMAT, MANIFEST, PUBLIC_CASES, Handout, file_digest

CHECKER_NEEDS = ("numpy>=1.26", "pillow>=10.0", "psutil>=6.0")
STUDENTS_NEED = (*CHECKER_NEEDS, "matplotlib>=3.8", "pytest>=8.0", "typer>=0.18")


def handout_files(assignment: Assignment, plan: Plan | None = None) -> Files:
    """Everything under assignments/<name>/. `plan`, if given, is the public one."""
    plan = plan or build_plan(assignment, public_only=True)
    texts = own_notebooks(assignment, plan) if assignment.notebooks else _generated(assignment, plan)
    for clash in plan.supplied.keys() & {*texts, MANIFEST, PUBLIC_CASES}:
        raise UsageError(f"{assignment.folder / clash} has the name of a generated file. Rename it.")
    files = {path: text.encode() for path, text in texts.items()} | plan.supplied
    # The public cases get no checksum, since their last digits differ between machines.
    checksums = {path: file_digest(content) for path, content in sorted(files.items())}
    manifest = {
        "format": FORMAT,
        "assignment": assignment.name,
        "versions": installed(plan.packages),
        "files": checksums,
        "datasets": {
            path: "" if path == DATA_MANIFEST else file_digest(content)  # the zip has only its share of that
            for path, content in assignment.datasets.items()
        },
    }
    files[MANIFEST] = (json.dumps(manifest, indent=1) + "\n").encode()
    files[PUBLIC_CASES] = plan.to_json().encode()
    require_no_leak(assignment, files)
    return files


def _generated(assignment: Assignment, plan: Plan) -> dict[str, str]:
    name = assignment.name
    blocks = outline(assignment.folder / "handout.md", plan)
    texts = {
        f"{name}.py": stub_script(assignment, plan),
        f"{name}.ipynb": stub_notebook(assignment, plan),
        f"test_{name}.py": render("test.py"),
        # Its own configuration keeps pytest from the student's other files, and from a course's settings.
        "pytest.ini": f"[pytest]\ntestpaths = test_{name}.py\naddopts = -q --tb=short -rN\n",
        "requirements.txt": "\n".join([*STUDENTS_NEED, *plan.packages]) + "\n",
    }
    if (assignment.folder / "handout.md").exists():
        texts["notes.md"] = notes(plan, blocks)
    if any(block.kind == "code" for block in blocks):
        texts["demos.py"] = demos(plan, blocks)
    texts["README.md"] = render(
        "README.md",
        plan=plan,
        blocks=blocks,
        files=list(texts),
        datasets=assignment.settings.datasets,
        introduction="\n\n".join(block.text for block in introduction(blocks)),
    )
    return texts


def stale_files(assignment: Assignment, files: Files | None = None) -> list[str]:
    """The files that no longer follow from the solutions, whatever versions this machine has."""
    files, folder = files or handout_files(assignment), assignment.handout
    changed = _changed(folder, files)
    if MANIFEST not in changed:
        return changed
    try:
        old, new = (json.loads(text) for text in ((folder / MANIFEST).read_bytes(), files[MANIFEST]))
        same = {MANIFEST} if old | {"versions": None} == new | {"versions": None} else set()
        # How a mistake fails, down to its error's text, is up to the versions.
        if PUBLIC_CASES in changed and differing(new["versions"], old.get("versions", {})):
            plans = (folder / PUBLIC_CASES).read_bytes(), files[PUBLIC_CASES]
            same |= {PUBLIC_CASES} if same_frozen(*map(_without_failures, plans)) else set()
    except (OSError, ValueError, LookupError, TypeError):
        return changed
    return [name for name in changed if name not in same]


def write_handout(assignment: Assignment, force: bool = False, files: Files | None = None) -> list[str]:
    """Brings assignments/<name>/ up to date, and returns a line for each file that it changed.

    A file that someone has edited stops it. With `force`, that file is set aside under another name.
    """
    files = files or handout_files(assignment)
    folder = assignment.handout
    stale, released = _changed(folder, files), _released(folder)
    edited = [
        name
        for name in stale
        if name not in (MANIFEST, PUBLIC_CASES)
        and (folder / name).exists()
        and file_digest((folder / name).read_bytes()) != released.get(name)
    ]
    if edited and not force:
        raise UsageError(
            f"{folder} holds edits that a release would overwrite, in {', '.join(edited)}. "
            "Nothing was written. Move the edits into solutions/, or add --force to set those files aside."
        )
    report = [f"Kept the edited {name} as {_set_aside(folder / name).name}" for name in edited]
    # The manifest goes last, so that an interrupted release is not mistaken for someone's edits.
    for name in sorted(stale, key=lambda name: name == MANIFEST):
        if name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(files[name])
        else:
            (folder / name).unlink(missing_ok=True)
        report.append(f"{'Wrote' if name in files else 'Removed'} {name}")
    return report


def _changed(folder: Path, files: Files) -> list[str]:
    obsolete = [name for name in _released(folder) if name not in files and (folder / name).exists()]
    return sorted([*obsolete, *(name for name in files if not _is_current(folder / name, files[name]))])


def _without_failures(frozen: bytes) -> str:
    plan = Plan.from_json(frozen.decode())
    for trial in (trial for problem in plan.problems for case in problem.cases for trial in case.trials):
        trial.mistakes = {}
    return plan.to_json()


def _released(folder: Path) -> dict[str, str]:
    checksums = Handout(folder).checksums if (folder / MANIFEST).exists() else {}
    return {
        name: value
        for name, value in checksums.items()
        if folder.resolve() in (folder / name).resolve().parents
    }


def _is_current(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    if file_digest(old := path.read_bytes()) == file_digest(content):
        return True
    try:
        return path.name == PUBLIC_CASES and same_frozen(old.decode(), content.decode())
    except ValueError:
        return False


def _set_aside(path: Path) -> Path:
    number = 1
    while (backup := path.with_name(f"{path.name}.edited-{number}")).exists():
        number += 1
    return path.rename(backup)
