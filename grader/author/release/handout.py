"""Generates the files under assignments/<name>/, keeps them up to date, and packs them into a zip."""

import json
import zipfile
from collections.abc import Collection
from pathlib import Path

from grader.author.course import MANIFEST as DATA_MANIFEST
from grader.author.course import Assignment, form_of
from grader.author.planning import build_plan
from grader.author.release.leaks import require_no_leak
from grader.author.release.notebook import demos, notes, stub_notebook, stub_script, written_script
from grader.author.release.outline import Block, introduction
from grader.author.release.templates import render
from grader.core import layout
from grader.core.files import atomic_write
from grader.core.result import Files
from grader.engine.plan import Plan, same_frozen
from grader.engine.versions import differing, installed
from grader.errors import UsageError
from grader.loader.project import WRITTEN_ANSWERS
from grader.student.handout import FORMAT, MANIFEST, PUBLIC_CASES, Handout, file_digest

CHECKER_NEEDS = ("matplotlib>=3.8", "numpy>=1.26", "packaging>=23.0", "pillow>=11.1", "psutil>=6.0")
STUDENTS_NEED = (*CHECKER_NEEDS, "pytest>=8.0", "typer>=0.18")


def handout_files(assignment: Assignment, plan: Plan | None = None) -> Files:
    """Return every file of assignments/<name>/. Passing the public plan saves building it."""
    plan = plan or build_plan(assignment, public_only=True)
    texts = form_of(assignment).handout_texts(plan)
    if clashes := plan.supplied.keys() & {*texts, MANIFEST, PUBLIC_CASES}:
        root = assignment.reference_root if min(clashes) in assignment.reference else assignment.folder
        raise UsageError(f"{root / min(clashes)} has the name of a generated file. Rename it.")
    files = {path: text.encode() for path, text in texts.items()} | plan.supplied
    # The public cases get no checksum in the manifest, since their last digits differ between machines.
    files[MANIFEST] = _manifest(assignment, files)
    files[PUBLIC_CASES] = plan.to_json().encode()
    require_no_leak(assignment, files)
    return files


def _manifest(assignment: Assignment, files: Files) -> bytes:
    """Return handout.json, which has the versions that grading uses and a checksum of each file."""
    datasets = {path: file_digest(content) for path, content in assignment.datasets.items()}
    if DATA_MANIFEST in datasets:
        datasets[DATA_MANIFEST] = (
            ""  # The zip's copy lists only this assignment's data, so it is not the course's.
        )
    manifest = {
        "format": FORMAT,
        "assignment": assignment.name,
        "versions": installed(assignment.settings.packages),
        "files": {path: file_digest(content) for path, content in sorted(files.items())},
        "datasets": datasets,
    }
    return (json.dumps(manifest, indent=1) + "\n").encode()


def generated_texts(assignment: Assignment, plan: Plan) -> dict[str, str]:
    """Return the text of each file that is generated from the reference and handout.md."""
    name = assignment.name
    blocks = assignment.outline(plan)
    texts = {
        f"test_{name}.py": render("test.py"),
        # Its own configuration keeps pytest from the student's other files, and from a course's settings.
        "pytest.ini": f"[pytest]\ntestpaths = test_{name}.py\naddopts = -q --tb=short -rN\n",
        "requirements.txt": "\n".join([*STUDENTS_NEED, *plan.packages]) + "\n",
    }
    if assignment.has_text:
        texts["notes.md"] = notes(plan, blocks)
    if any(block.kind == "code" for block in blocks):
        texts["demos.py"] = demos(plan, blocks)
    work = _files_to_work_in(assignment, plan, blocks)
    if clashes := work.keys() & texts.keys():
        raise UsageError(
            f"{assignment.reference_root / min(clashes)} has the name of a generated file. Rename it."
        )
    texts |= work
    texts["README.md"] = render(
        "README.md",
        plan=plan,
        blocks=blocks,
        files=list(texts),
        work_files=list(work),
        datasets=assignment.settings.datasets,
        introduction="\n\n".join(block.text for block in introduction(blocks)),
    )
    return texts


def _files_to_work_in(assignment: Assignment, plan: Plan, blocks: list[Block]) -> dict[str, str]:
    """Return the files in which students write: those of a project, or else a script and a notebook."""
    if not assignment.is_project:
        name = assignment.name
        return {f"{name}.py": stub_script(assignment, plan), f"{name}.ipynb": stub_notebook(assignment, plan)}
    texts = {path: file["blank"].decode() for path, file in plan.project.items()}
    if plan.written:
        texts[WRITTEN_ANSWERS] = written_script(plan, blocks)
    return texts


def stale_files(assignment: Assignment, files: Files | None = None) -> list[str]:
    """Return the files that no longer follow from the solutions, whatever versions this machine has."""
    files = files or handout_files(assignment)
    changed = _changed_files(assignment.handout, files)
    if MANIFEST not in changed:
        return changed
    try:
        excused = _changed_only_by_versions(assignment.handout, files)
    except (OSError, ValueError, LookupError, TypeError):  # A released file is missing or damaged.
        return changed
    return [name for name in changed if name not in excused]


def _changed_only_by_versions(folder: Path, files: Files) -> set[str]:
    """Return the released files that differ from `files` only because other versions made them."""
    old, new = json.loads((folder / MANIFEST).read_bytes()), json.loads(files[MANIFEST])
    excused = set()
    if old | {"versions": None} == new | {"versions": None}:
        excused.add(MANIFEST)
    # How a mistake fails, down to the text of its error, depends on the versions.
    if differing(new["versions"], old.get("versions", {})):
        old_cases = _without_mistakes((folder / PUBLIC_CASES).read_bytes())
        if same_frozen(old_cases, _without_mistakes(files[PUBLIC_CASES])):
            excused.add(PUBLIC_CASES)
    return excused


def _without_mistakes(public_cases: bytes) -> str:
    """Return public_cases.json without its record of how each mistake fails."""
    plan = Plan.from_json(public_cases.decode())
    for problem in plan.problems:
        for case in problem.cases:
            for trial in case.trials:
                trial.mistakes = {}
    return plan.to_json()


def write_handout(assignment: Assignment, force: bool = False, files: Files | None = None) -> list[str]:
    """Bring assignments/<name>/ up to date, and return a line about each file that changed.

    A file that someone has edited stops the release. With `force`, that file is set aside under another name.
    """
    files = files or handout_files(assignment)
    folder = assignment.handout
    changed = _changed_files(folder, files)
    edited = _edited_by_hand(folder, changed)
    if edited and not force:
        raise UsageError(
            f"{folder} holds edits that a release would overwrite, in {', '.join(edited)}. "
            "Nothing was written. Move the edits into solutions/, or add --force to set those files aside."
        )
    report = [f"Kept the edited {name} as {_set_aside(folder / name).name}" for name in edited]
    # The manifest goes last, so that an interrupted release is not mistaken for someone's edits.
    for name in sorted(changed, key=lambda name: name == MANIFEST):
        if name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(files[name])
            report.append(f"Wrote {name}")
        else:
            (folder / name).unlink(missing_ok=True)
            report.append(f"Removed {name}")
    return report


def _changed_files(folder: Path, files: Files) -> list[str]:
    """Return the files that a release would write or remove."""
    obsolete = [
        name for name in _released_checksums(folder) if name not in files and (folder / name).exists()
    ]
    outdated = [name for name, content in files.items() if not _is_current(folder / name, content)]
    return sorted(obsolete + outdated)


def _edited_by_hand(folder: Path, names: list[str]) -> list[str]:
    """Return those of the files that are not as the last release wrote them."""
    released = _released_checksums(folder)
    existing = [name for name in names if name not in (MANIFEST, PUBLIC_CASES) and (folder / name).exists()]
    return [name for name in existing if file_digest((folder / name).read_bytes()) != released.get(name)]


def _released_checksums(folder: Path) -> dict[str, str]:
    """Return the checksum of each file that the last release wrote."""
    if not (folder / MANIFEST).exists():
        return {}
    # A file that is listed may be removed, so a path that leads out of the folder is ignored.
    checksums = Handout(folder).checksums
    return {
        name: value
        for name, value in checksums.items()
        if folder.resolve() in (folder / name).resolve().parents
    }


def _is_current(path: Path, content: bytes) -> bool:
    """Return whether the file has this content, apart from line endings and the last digits of public cases."""
    if not path.is_file():
        return False
    old = path.read_bytes()
    if file_digest(old) == file_digest(content):
        return True
    try:
        return path.name == PUBLIC_CASES and same_frozen(old.decode(), content.decode())
    except ValueError:
        return False


def _set_aside(path: Path) -> Path:
    """Rename a file to the first free name such as `ps1.py.edited-1`, and return its new path."""
    number = 1
    while (backup := path.with_name(f"{path.name}.edited-{number}")).exists():
        number += 1
    return path.rename(backup)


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
    write_zip(path, {f"{assignment.name}/{name}": content for name, content in files.items()})


def write_zip(path: Path, files: Files, executable: Collection[str] = ()) -> None:
    """Write a zip whose entries carry no time, so that the same files give the same bytes."""
    with atomic_write(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
