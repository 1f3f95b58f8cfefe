"""Defines `grader review`, which opens the marking pages."""

from typing import Annotated

import typer

from grader.cli.options import CourseOption, Folder

app = typer.Typer()


@app.command(epilog="Example: grader review grades/ps1 --marker Sam --hide-names")
def review(
    folder: Folder,
    marker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Saved with each mark. Default: your login name.")
    ] = None,
    hide_names: Annotated[bool, typer.Option("--hide-names", help="Start with names hidden.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    course: CourseOption = None,
) -> None:
    """Serve the page for marking written answers and overriding scores."""
    import getpass

    from grader.marking.server import serve

    serve(folder, marker or getpass.getuser(), hide_names, port, browser)
