"""Defines the command that brings an assignment from nbgrader or Otter."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CourseOption
from grader.errors import UsageError

app = typer.Typer()


@app.command("import")
def import_(
    source: Annotated[Path, typer.Argument(help="An nbgrader source folder, or an Otter master notebook.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The assignment's name, such as ps1.")],
    course: CourseOption = None,
) -> None:
    """Add an assignment that was written for nbgrader or Otter. With no course here, it starts one.

    Example: grader import source/ps1 --name ps1
    """
    from grader.author.course import Course
    from grader.notebooks.importers.importing import import_assignment

    try:
        found = Course.find(course)
    except UsageError:
        found = Course((course or Path.cwd()).resolve())
    typer.echo(import_assignment(source, name, found))
