"""Carries over the settings of an Otter assignment: its seed and its files."""

from dataclasses import dataclass
from pathlib import Path

from grader.core.result import Files
from grader.notebooks.authoring.notebook import files_in
from grader.notebooks.importers.cells import Json
from grader.notebooks.importers.description import Description

_NOT_CARRIED_OVER = {
    "plugins": "plugins are not run",
    "environment": "the conda environment is not made",
    "points_possible": "scores are not scaled",
    "score_threshold": "there is no pass mark",
    "grade_from_log": "notebooks are graded, and not Otter's log",
}


@dataclass
class MasterSettings:
    """What of the assignment's config bears on how its cells are read."""

    has_test_functions: bool
    seed_variable: str | None
    students_seed: object
    strips_all_cells: bool


def apply_master_config(described: Description, config: Json) -> MasterSettings:
    """Take over what a master notebook's ASSIGNMENT CONFIG says."""
    generate, seed, tests = (_section(config, key) for key in ("generate", "seed", "tests"))
    grading = config | generate
    grading["seed"] = seed.get("autograder_value", generate.get("seed", config.get("seed")))
    grading["seed_variable"] = seed.get("variable") or generate.get("seed_variable")
    apply_grading_config(described, grading)
    if config.get("requirements"):
        described.changed.append(
            "The packages are those that the code imports, in the versions installed here."
        )
    described.supplied = _files(described, config, "files")
    described.private = _files(described, config, "autograder_files")
    described.beside_reference = _files(described, config, "student_files")
    return MasterSettings(
        has_test_functions=tests.get("ok_format") is False,
        seed_variable=grading["seed_variable"],
        students_seed=seed.get("student_value"),
        strips_all_cells=bool(config.get("strip_solutions_from_all_cells")),
    )


def apply_grading_config(described: Description, config: Json) -> None:
    """Take over the settings that Otter grades with, as its otter_config.json has them."""
    seed, variable = config.get("seed"), config.get("seed_variable")
    if type(seed) is int and variable:
        described.before_each_cell = f"{variable} = {seed}"
    elif type(seed) is int:
        described.before_each_cell = (
            f"__import__('numpy').random.seed({seed}); __import__('random').seed({seed})"
        )
    for key, consequence in _NOT_CARRIED_OVER.items():
        if config.get(key):
            described.left_out.append(f"The assignment's config has {key}: {consequence}.")


def _section(config: Json, key: str) -> Json:
    section = config.get(key)
    return section if isinstance(section, dict) else {}


def _files(described: Description, config: Json, key: str) -> Files:
    """Read the files and folders that the configuration lists under `key`, and note those that cannot be had."""
    folder, listed = described.source.resolve().parent, config.get(key) or []
    files: Files = {}
    for name in map(str, listed if isinstance(listed, list) else [listed]):
        path = folder / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            described.left_out.append(f"{name}, under {key}, is outside the notebook's folder.")
            described.missing_files.append(name)
        elif path.is_dir():
            files |= {(Path(name) / inner).as_posix(): content for inner, content in files_in(path).items()}
        elif path.is_file():
            files[Path(name).as_posix()] = path.read_bytes()
        else:
            described.left_out.append(f"{name}, under {key}, is missing.")
            described.missing_files.append(name)
    return files
