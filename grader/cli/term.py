"""Defines the commands for a whole term: term, backup and restore."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CourseOption
from grader.core.terminal import printable

app = typer.Typer()


@app.command(epilog="Example: grader term graded")
def term(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds each assignment's --out folder.")],
    course: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Holds course.yaml. Default: the nearest, or that of the last run."),
    ] = None,
) -> None:
    """Spend slip days and total the term, as course.yaml says. Writes term.csv and term.html."""
    from grader.term.policy import course_near
    from grader.term.run import total_term

    outcome = total_term(folder, course or course_near(folder.resolve()), back_up=True)
    print(printable("\n".join(outcome.lines())))


@app.command(epilog="Example: grader backup term --out /backup/term.zip")
def backup(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Holds each assignment's graded folder.")],
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The file to write. Only you can read it.")],
    course: CourseOption = None,
) -> None:
    """Copy a whole term into one zip: its gradebooks, uploads, links and requests. The site may be running."""
    from grader.site.restoring import back_up_term

    print(printable("\n".join(back_up_term(folder, out))))


@app.command(epilog="Examples: grader restore graded; grader restore term /backup/term.zip")
def restore(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="One assignment's graded folder, or a term's.")
    ],
    backup: Annotated[
        Path | None,
        typer.Argument(
            help="A zip from `grader backup`, or a copy of the database. Default: the newest automatic backup."
        ),
    ] = None,
    course: CourseOption = None,
) -> None:
    """Go back to a backup of an assignment or of a term. What is there now is set aside, not deleted."""
    from grader.site.restoring import restore

    print(printable("\n".join(restore(folder, backup))))
