"""Defines the course site's commands."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentArgument, CourseOption
from grader.core.terminal import printable
from grader.errors import UsageError

app = typer.Typer()

TermArgument = Annotated[Path, typer.Argument(metavar="DIR", help="Holds each assignment's graded folder.")]


@app.command(epilog="Example: grader serve term --port 8000")
def serve(
    folder: TermArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    url: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="As visitors reach it. Default: that of `grader links`."),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to grade on. Default: all, up to 8.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade the hidden cases on this Dask cluster.")
    ] = None,
    sign_on_header: Annotated[
        str | None, typer.Option(metavar="NAME", help="The header in which a --proxy says who has signed on.")
    ] = None,
    proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="Trust that header from here. May be repeated."),
    ] = None,
    max_upload_mb: Annotated[float, typer.Option(min=0.01, max=200, help="The largest upload.")] = 20,
    upload_rate: Annotated[
        str, typer.Option(metavar="RATE", help="How often one student may hand in.")
    ] = "10/minute;120/hour",
    title: Annotated[
        str, typer.Option(metavar="TEXT", help="The course's name, on every page.")
    ] = "Course site",
    course: CourseOption = None,
) -> None:
    """Serve the course site, for handing in, marking together and handing back."""
    from grader.site.web.options import SiteOptions

    options = SiteOptions(url, sign_on_header, proxy or [], max_upload_mb, upload_rate, title)
    options.check()  # First, since a low limit on memory can make the next import fail.
    from grader.site.web.server import serve

    serve(folder, course, host, port, jobs, scheduler, options)


@app.command("open", epilog='Example: grader open term ps1 --at "2026-01-27 09:00"')
def open_(
    folder: TermArgument,
    assignment: AssignmentArgument,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="In the zone of its due time. Default: now.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Show an assignment on the course site. Run it again after changing the assignment."""
    from grader.author.course import Course
    from grader.site.opening import open_assignment

    print(printable("\n".join(open_assignment(folder, Course.find(course).assignment(assignment), at))))


@app.command(epilog="Example: grader close term ps1")
def close(
    folder: TermArgument,
    assignment: AssignmentArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Let students hand in again.")] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Take it off the site and out of the totals. Nothing is deleted.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """End hand-in on the course site without showing feedback, or remove the assignment from the term."""
    from grader.site import opening

    if undo and remove:
        raise UsageError(
            "Give --undo or --remove, and not both. `grader open` brings a removed assignment back."
        )
    lines = opening.remove(folder, assignment) if remove else opening.close(folder, assignment, undo)
    print(printable("\n".join(lines)))


@app.command(epilog="Example: grader publish term ps1")
def publish(
    folder: TermArgument,
    assignment: AssignmentArgument,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Hide it again, and reopen hand-in.")] = False,
    course: CourseOption = None,
) -> None:
    """Show students their feedback on the course site, and close hand-in."""
    from grader.site.opening import publish

    print(printable("\n".join(publish(folder, assignment, withdraw))))


@app.command(
    epilog="Example: grader links term --roster roster.csv --url https://example.edu/ml --out links.csv"
)
def links(
    folder: TermArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV to write, for a mail merge.")],
    roster: Annotated[Path | None, typer.Option(metavar="FILE", help="The students to let in.")] = None,
    url: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="The site, as visitors reach it. Default: the last.")
    ] = None,
    staff: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help='Add a TA, as Sam or "Sam <sam@example.edu>".')
    ] = None,
    replace: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="End this person's link, and make a new one.")
    ] = None,
    replace_all: Annotated[bool, typer.Option("--replace-all", help="The same, for everyone.")] = False,
    remove: Annotated[list[str] | None, typer.Option(metavar="ID", help="Shut this person out.")] = None,
    renamed: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="The roster has a new name for this student, and not a new person."),
    ] = None,
    regroup: Annotated[
        list[str] | None,
        typer.Option(metavar="ASSIGNMENT", help="Give it the latest groups, even though it has begun."),
    ] = None,
    course: CourseOption = None,
) -> None:
    """Write each person's secret link to the course site. Those who have one keep it."""
    from grader.site.links import Changes, make_links

    changes = Changes(
        roster, staff or [], replace or [], replace_all, remove or [], renamed or [], regroup or []
    )
    print(printable("\n".join(make_links(folder, changes, url, out))))
