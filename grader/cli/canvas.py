"""Defines the commands that talk to Canvas: pull and push."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CourseOption
from grader.cli.ta import FolderOrTerm, IncludeOption, RawScoresOption, ScaleOption, progress_bar, say
from grader.errors import UsageError

app = typer.Typer()
ADDRESS = "The assignment's address, as the browser shows it."
NEEDS = "Set CANVAS_API_URL and CANVAS_API_TOKEN first."


@app.command(
    epilog=f"{NEEDS} Example: grader pull https://canvas.example.edu/courses/12/assignments/345 --out pulled"
)
def pull(
    address: Annotated[str, typer.Argument(help=ADDRESS)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to fill, or to bring up to date.")],
) -> None:
    """Fetch the class, its groups and due dates, and every attempt with its time from Canvas."""
    from grader.canvas import connection, pull

    with connection.Connection(address) as canvas, progress_bar("Fetching") as progress:
        lines, is_complete = pull.pull(canvas, out, progress)
    say([*lines, f"Give {out} to `grader grade` as the download. It needs no --roster."])
    raise typer.Exit(0 if is_complete else 1)


@app.command(epilog=f"{NEEDS} Example: grader push graded")
def push(
    folder: FolderOrTerm,
    address: Annotated[
        str | None, typer.Argument(help=f"{ADDRESS} Default: the one that was pulled.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Send the changes without asking.")] = False,
    feedback: Annotated[bool, typer.Option(help="Whether to post each student's page as a comment.")] = True,
    include: IncludeOption = None,
    scale: ScaleOption = None,
    raw_scores: RawScoresOption = False,
    course: CourseOption = None,
) -> None:
    """Show what would change on Canvas, then post the scores and the feedback. It is safe to repeat."""
    from grader.canvas import connection, plan, push
    from grader.term.following import open_for_export

    options = plan.PushOptions([status.value for status in include or []], scale, raw_scores, feedback)
    with open_for_export(folder, course, say, plan.fetch_excusals, raw_scores) as book:
        address = address or book.metadata("address")
        if not address:
            raise UsageError(f"{folder} does not come from one pull. Give the assignment's address after it.")
        with connection.Connection(address) as canvas:
            finished = push.push(canvas, book, options, say, None if yes else _confirm, progress_bar)
    raise typer.Exit(0 if finished else 1)


def _confirm() -> bool:
    return sys.stdin.isatty() and typer.confirm("Send it?")
