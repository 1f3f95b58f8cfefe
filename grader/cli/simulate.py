"""Defines `grader simulate`, which makes up students' work."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import CourseOption
from grader.core.terminal import count
from grader.errors import UsageError

app = typer.Typer()


@app.command()
def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the submissions, or the term.")],
    assignments: Annotated[
        list[str] | None, typer.Argument(help="Folders under solutions/, such as ps1. Several make a term.")
    ] = None,
    term: Annotated[
        bool, typer.Option("--term", help="Make a term, of the named assignments or else of all.")
    ] = False,
    students: Annotated[int, typer.Option(min=1, max=100_000)] = 20,
    seed: Annotated[int, typer.Option(help="The same seed gives the same class.")] = 0,
    course: CourseOption = None,
) -> None:
    """Write a made-up class, or a whole term with times, rosters and planted copies, for a dry run.

    Example: grader simulate ps1 --students 40 --out dry-run
    """
    from grader.author.course import Course

    found = Course.find(course)
    names = assignments or []
    if term and not names:
        names = found.names()
    if not names:
        raise UsageError("Name an assignment, such as ps1, or give --term for all that the course has.")
    if term or len(names) > 1:
        from grader.simulation.term import simulate_term

        commands = simulate_term(found, names, students, out, seed)
        print(f"Wrote a term of {count(students, 'made-up student')}. Next, in {out}:", *commands, sep="\n  ")
    else:
        from grader.simulation.cohort import simulate

        simulate(found.assignment(names[0]), students, out, seed)
        print(f"Wrote {count(students, 'made-up submission')}. Next: grader grade {names[0]} {out} --out DIR")
