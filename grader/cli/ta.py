"""Defines the TA's commands, from grading a class to exporting its scores."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from grader.cli import INTERRUPTED
from grader.cli.options import AssignmentArgument, CourseOption, Folder
from grader.core.result import Status
from grader.core.terminal import printable
from grader.errors import UsageError
from grader.platforms import known

app = typer.Typer()


if TYPE_CHECKING:
    from enum import Enum as Included
    from enum import Enum as Platform

    from grader.gradebook import Gradebook
else:
    Platform = Enum("Platform", {name: name for name in known.NAMES})
    _INCLUDED = (*get_args(Status), "flagged", "changed", "not_due")
    Included = Enum("Included", {name: name for name in _INCLUDED if name != "graded"})


class AttemptRule(str, Enum):
    latest = "latest"
    first = "first"
    on_time = "on-time"


FolderOrTerm = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="The --out folder of `grader grade`, or a term's, for its totals."),
]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who decided. Default: your login.")]
IncludeOption = Annotated[
    list[Included] | None,
    typer.Option(
        metavar="STATUS",
        help="Also send grades with this status: awaiting_marks sends the score so far, and missing, unreadable"
        " or withheld sends 0. Give flagged to ignore flags, changed to replace scores entered on the platform,"
        " or not_due to send results that students should not see yet.",
    ),
]
ScaleOption = Annotated[
    bool | None, typer.Option("--scale/--no-scale", help="Whether to convert to the column's points.")
]
RawScoresOption = Annotated[
    bool,
    typer.Option("--raw-scores", help="Leave the late penalty out, for the platform to apply its own."),
]
UnusedCourse = Annotated[
    Path | None, typer.Option("--course", metavar="DIR", help="Not needed: the gradebook holds everything.")
]


@app.command(epilog="Example: grader grade ps1 submissions.zip --out graded --roster gradebook.csv")
def grade(
    assignment: AssignmentArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the gradebook and the reports go.")],
    submissions: Annotated[
        Path | None,
        typer.Argument(
            help="A platform's download, a folder, or one file. Default: what --out holds already."
        ),
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A CSV or .xlsx file, such as a gradebook export. It is remembered."
        ),
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: one for each core.")] = None,
    attempt: Annotated[
        AttemptRule | None, typer.Option(help="Which attempt counts. Default: latest. It is remembered.")
    ] = None,
    platform: Annotated[Platform | None, typer.Option(help="Default: recognised by the file names.")] = None,
    keep_scores: Annotated[
        bool, typer.Option("--keep-scores", help="Let no score fall in this run.")
    ] = False,
    void: Annotated[
        list[str] | None, typer.Option(metavar="PROBLEM.CASE", help="Count a broken case as passed.")
    ] = None,
    unvoid: Annotated[list[str] | None, typer.Option(metavar="PROBLEM.CASE", help="Undo --void.")] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why a case is void.")] = "",
    by: By = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="STUDENT", help="Ignore their files from earlier downloads.")
    ] = None,
    renamed: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="The roster has a new name for this student, and not a new person."),
    ] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Run everything again, changed or not.")] = False,
    unconfined: Annotated[
        bool, typer.Option("--unconfined", help="Grade even where student code could read your files.")
    ] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Grade on a Dask cluster.")] = None,
    course: CourseOption = None,
) -> None:
    """Grade a class. Run it again into the same folder to regrade what changed."""
    from grader.author.course import Course
    from grader.grading.run import Options, grade_class
    from grader.term.following import follow

    options = Options(
        roster=roster,
        jobs=jobs,
        unconfined=unconfined,
        scheduler=scheduler,
        platform=platform.value if platform else None,
        attempt=attempt.value if attempt else None,
        keep_scores=keep_scores,
        afresh=afresh,
        void=void or [],
        unvoid=unvoid or [],
        forget=forget or [],
        renamed=renamed or [],
        reason=printable(reason),
        by=_author(by),
    )
    try:
        with progress_bar("Grading") as progress:
            found = Course.find(course)
            summary = grade_class(
                found.assignment(assignment),
                submissions,
                out,
                options,
                progress,
                lambda: follow(out, found.root),
            )
    except KeyboardInterrupt:
        print("Stopped. What was graded is saved, and the same command goes on from there.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    say(summary.lines)
    raise typer.Exit(1 if summary.statuses["withheld"] else 0)


@app.command(epilog="Example: grader show graded mokafor fit_gaussian")
def show(
    folder: Folder,
    student: Annotated[str, typer.Argument(help="Any of their ids, or their name.")],
    problem: Annotated[str | None, typer.Argument(help="Default: every problem that went wrong.")] = None,
    course: UnusedCourse = None,
) -> None:
    """Show the code that was graded, each failing input and both answers. It shows hidden cases."""
    from grader.grading.show import show_student

    with _checked(folder) as book:
        say(show_student(book, student, problem))


@app.command(epilog="Example: grader adjust graded adjustments.csv")
def adjust(
    folder: Folder,
    file: Annotated[
        Path,
        typer.Argument(
            help="A CSV or .xlsx file with the columns student, problem, score, extension, submitted, status,"
            " accept, comment, reason and by."
        ),
    ],
    by: By = None,
    revision: Annotated[
        int, typer.Option(metavar="N", help="Replace the decisions of others that an earlier run listed.")
    ] = 0,
    course: UnusedCourse = None,
) -> None:
    """Take marks, overrides, extensions, and who has dropped or is excused, with their reasons, from a table."""
    from grader.grading import adjustments
    from grader.term.following import follow

    with _checked(folder) as book:
        say(adjustments.adjust(book, file, _author(by), revision) + follow(folder))


@app.command(epilog='Example: grader accept graded unknown_time --reason "nobody was more than a day late"')
def accept(
    folder: Folder,
    flags: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FLAG]...", help="The kinds of flag to accept. With none, the flags are listed."
        ),
    ] = None,
    student: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Accept them only for this student. Default: all who have them."),
    ] = None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the grades are right.")] = "",
    revision: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Refuse if the flags have changed since this listing.")
    ] = None,
    by: By = None,
    course: UnusedCourse = None,
) -> None:
    """List the flags that hold grades back, or accept them so that those grades can be exported."""
    from grader.grading import accepting
    from grader.term.following import follow

    if not flags and (student or reason or revision):
        raise UsageError(
            "Name the flag to accept after the folder. With the folder alone, the flags are listed."
        )
    with _checked(folder) as book:
        if flags:
            say(accepting.accept_flags(book, flags, student or [], printable(reason), _author(by), revision))
            if lines := follow(folder):
                say(lines)
        else:
            say(accepting.list_flags(book))


@app.command(epilog="Example: grader export graded --to canvas --gradebook gradebook.csv --out upload.csv")
def export(
    folder: FolderOrTerm,
    to: Annotated[
        str, typer.Option(metavar="PLATFORM", help="Whose gradebook it is, such as canvas or moodle.")
    ],
    gradebook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The platform's own gradebook file, newly exported.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The filled-in file, to import.")] = None,
    feedback: Annotated[
        Path | None, typer.Option(metavar="ZIP", help="Pack feedback to upload to Canvas or Moodle.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one with the assignment's title.")
    ] = None,
    include: IncludeOption = None,
    scale: ScaleOption = None,
    raw_scores: RawScoresOption = False,
    course: CourseOption = None,
) -> None:
    """Fill in a platform's gradebook file, or pack feedback for it."""
    from grader.platforms.exports.upload import take_roster_excusals, write_uploads
    from grader.platforms.roster import read_people
    from grader.term.following import open_for_export

    if (gradebook is None) != (out is None) or not (out or feedback):
        raise UsageError("Give --gradebook FILE with --out FILE for scores, or --feedback ZIP, or all three.")
    statuses = [status.value for status in include or []]
    roster = read_people(gradebook) if gradebook else None
    with open_for_export(
        folder, course, say, lambda book: take_roster_excusals(book, roster), bool(feedback or raw_scores)
    ) as book:
        say(write_uploads(book, to, gradebook, out, feedback, column, statuses, scale, raw_scores))


@app.command(epilog="Example: grader rebuild graded")
def rebuild(folder: Folder, course: UnusedCourse = None) -> None:
    """Write every report again from gradebook.sqlite alone."""
    from grader.grading import outputs

    with _checked(folder) as book:
        outputs.rebuild(book)
    say([f"Rebuilt grades.csv, files.csv, class.html, results/ and feedback/ in {folder}."])


def say(lines: Iterable[str]) -> None:
    """Print lines, without any characters that a terminal would obey."""
    print(printable("\n".join(lines)), flush=True)


def _author(by: str | None) -> str:
    """Return who is deciding: the name that --by gives, or else the login."""
    import getpass

    try:
        return printable(by or getpass.getuser())
    except (KeyError, OSError):
        return "staff"


@contextmanager
def _checked(folder: Path) -> Iterator["Gradebook"]:
    """Open a gradebook, and refuse it if it is damaged."""
    from grader.gradebook import Gradebook

    with Gradebook(folder) as book:
        book.check()
        yield book


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar in a terminal. Yield a function to call with how many are done, and of how many."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = ("{task.description}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    # It must not start a thread to refresh itself, since workers may be forked while it is shown.
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Preparing", total=None)
        bar.refresh()

        def advance(done: int, total: int) -> None:
            bar.update(task, description=doing, completed=done, total=total)
            if done % (total // 200 + 1) == 0:
                bar.refresh()

        yield advance
