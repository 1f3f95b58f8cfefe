"""Reads the settings of an Otter assignment, and carries over its seed and its files."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from grader.core.result import Files
from grader.errors import UsageError
from grader.notebooks.authoring.notebook import files_in
from grader.notebooks.importers.description import Description, Json

CONFIG = "otter_config.json"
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
    """Copy the seed and the files of a master notebook's ASSIGNMENT CONFIG into `described`.

    Return the settings that bear on how its cells are read.
    """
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
    """Copy the seed in Otter's grading settings into `described`, and note each setting that is left behind."""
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


def config_in(text: str, where: str) -> Json:
    """Return the YAML settings in a text. Raises UsageError if it is anything else."""
    try:
        config = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(
            f"{where}: its settings are not valid YAML: {getattr(error, 'problem', error)}."
        ) from None
    if not isinstance(config, dict):
        raise UsageError(f"{where}: its settings should be lines of `key: value`.")
    return config


def read_grading_config(folder: Path) -> Json:
    """Return the otter_config.json beside the notebook, or else the one in the autograder's zip."""
    source = folder / CONFIG
    try:
        if source.is_file():
            return dict(json.loads(source.read_bytes()))
        for source in sorted(folder.glob("*autograder*.zip"), reverse=True):
            with zipfile.ZipFile(source) as archive:
                if CONFIG in archive.namelist():
                    return dict(json.loads(archive.read(CONFIG)))
    except (ValueError, TypeError, zipfile.BadZipFile):
        raise UsageError(f"{source} is damaged, and holds the seed. Fix it, or move it away.") from None
    return {}
