"""Defines the command that finds similar submissions."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CourseOption, Folder

app = typer.Typer()


@app.command(epilog="Example: grader similar grades/ps1 --against last-year/ps1")
def similar(
    folder: Folder,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="An earlier term's graded folder. May be repeated."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write each student's code for MOSS, JPlag or Dolos."),
    ] = None,
    course: CourseOption = None,
) -> None:
    """List the pairs of submissions that are worth a look, side by side. It changes no grade."""
    from grader.core.terminal import printable
    from grader.similarity.report import report_similar

    print(printable("\n".join(report_similar(folder, against or [], export))))
