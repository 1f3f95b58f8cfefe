"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

CourseOption = Annotated[
    Path | None,
    typer.Option("--course", metavar="DIR", help="The course. Default: the nearest one at or above here."),
]
AssignmentArgument = Annotated[str, typer.Argument(help="A folder under solutions/, such as ps1.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `grader grade`.")]
