"""Defines the student's two commands."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.core.result import ProblemResult, Result, is_blank
from grader.core.terminal import one_line
from grader.core.view import fails, not_passing
from grader.errors import GraderError, UsageError
from grader.student.text import WIDTH, as_text, checker_fault, explain, tally, verdict

if TYPE_CHECKING:
    from grader.student.handout import Handout

app = typer.Typer()

FileOption = Annotated[
    Path | None,
    typer.Option("--file", metavar="FILE", help="Your script or notebook. Default: the one with your work."),
]


@app.command()
def check(
    problems: Annotated[
        list[str] | None, typer.Argument(metavar="[PROBLEM]...", help="Default: all.")
    ] = None,
    file: FileOption = None,
) -> None:
    """Try your saved work on the public cases.

    Example: python -m grader check entropy
    """
    from grader.engine.forms import form_of
    from grader.student import cautions
    from grader.student.handout import Handout

    handout = Handout.find(file)
    problems = handout.named(problems or [])
    files = handout.work(file)
    result = handout.check(files, problems)
    if result["status"] == "unreadable":
        raise UsageError(one_line(" ".join(result["notes"])))
    if result["status"] == "withheld":
        raise GraderError(checker_fault(result))
    shown = [problem for problem in result["problems"] if not problems or problem["name"] in problems]

    _say(f"{handout.plan.title}. Checked {result['file']}, as last saved.")
    for note in result["notes"]:
        _say(f"Note: {note}", "yellow")
    _suggest_other_copies(handout, result, file)
    _print_problems(shown, result)
    typer.echo()
    for caution in cautions.of_saved_work(handout, files, problems):
        _say(f"Warning: {caution}", "yellow")
    _say(tally(shown))
    _say(form_of(handout.plan).note_on_hidden_cases)
    if not_passing(shown):
        raise typer.Exit(1)
    if not problems:
        _say("To hand in, run: python -m grader submit")


@app.command()
def submit(
    file: FileOption = None,
    to: Annotated[
        str | None, typer.Option(metavar="LINK", help="Also hand it in, by your link to the course site.")
    ] = None,
) -> None:
    """Check your saved work, and write the file to upload.

    Example: python -m grader submit --file "Copy of ps1.ipynb"
    """
    from grader.student import sending, submission
    from grader.student.handout import Handout

    if to is not None:
        sending.require_link(to)
    handout = Handout.find(file)
    submitted = submission.submit(handout, handout.work(file))
    for text, colour in submitted.lines:
        _say(text, colour)
    _suggest_other_copies(handout, submitted.result, file)
    if to:
        for line in sending.send(to, handout.name, submitted.archive):
            typer.echo(line)
        return
    typer.secho(f"Nothing has been sent yet. Upload this file:\n  {submitted.archive}", bold=True)
    if not submitted.checked:
        raise typer.Exit(1)


def _say(text: str, colour: str | None = None) -> None:
    """Print a paragraph, wrapped to the terminal's usual width."""
    lines = textwrap.fill(one_line(text), WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    typer.secho(lines, fg=colour)


def _suggest_other_copies(handout: "Handout", result: Result, file: Path | None) -> None:
    """Name the files that may hold the work, if the usual ones are blank."""
    if not file and is_blank(result):
        for copy in handout.other_copies():
            _say(f'Note: if your work is in {copy}, add --file "{copy}".', "yellow")


def _print_problems(problems: list[ProblemResult], result: Result) -> None:
    """Print a table of these problems, and then the details of each that fails or has a note."""
    width = max(len(problem["name"]) for problem in problems)
    typer.secho(f"\n  {'Problem':{width}}  Worth  Result", dim=True)
    for problem in problems:
        row = f"  {problem['name']:{width}}  {problem['max_score']:5g}  "
        typer.echo(row + typer.style(verdict(problem), fg=_colour(problem)))
    for problem in problems:
        if rows := explain(problem, result["problems"]):
            typer.secho(f"\n{problem['name']}: {verdict(problem)}", bold=True, fg=_colour(problem))
            typer.echo(as_text(rows))


def _colour(problem: ProblemResult) -> str | None:
    """Return the colour of a problem's verdict: red if it fails, None if not attempted, or else green."""
    if fails(problem):
        return "red"
    if problem["outcome"] == "not_attempted":
        return None
    return "green"
