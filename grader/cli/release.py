"""Defines the command that makes what students and Gradescope get."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentArgument, CourseOption

app = typer.Typer()


@app.command()
def release(
    assignment: AssignmentArgument,
    zip_file: Annotated[
        Path | None, typer.Option("--zip", metavar="FILE", help="Also pack the hand-out for students.")
    ] = None,
    gradescope: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also pack the autograder, which holds the solutions.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Set aside edited files instead of stopping.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Regenerate an assignment's hand-out from its solutions.

    Example: grader release ps1 --zip ps1.zip
    """
    from grader.author.course import Course
    from grader.author.release.archives import check_destinations, student_zip
    from grader.author.release.handout import handout_files, write_handout
    from grader.author.verify.whole import plans_to_release, release_warnings
    from grader.gradescope.package import gradescope_zip

    chosen = Course.find(course).assignment(assignment)
    check_destinations(chosen, zip_file, gradescope)
    whole, public = plans_to_release(chosen)
    files, warnings = handout_files(chosen, public), release_warnings(chosen, public)
    changes = write_handout(chosen, force, files)
    typer.echo("\n".join([*changes, f"{chosen.handout} is up to date."]))
    if zip_file:
        student_zip(chosen, files, zip_file)
        typer.echo(
            f"Wrote {zip_file}, for students. It was scanned for solutions, hidden cases and the seed."
        )
    if gradescope:
        gradescope_zip(chosen, files, gradescope, whole)
        typer.echo(f"Wrote {gradescope}, for Gradescope. It holds the solutions: keep it from students.")
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)
