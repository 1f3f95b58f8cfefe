"""Defines the author's commands, and `doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from grader.cli.options import AssignmentArgument, CourseOption
from grader.core.terminal import count, printable
from grader.errors import AuthorError, UsageError

if TYPE_CHECKING:
    from grader.author.course import Assignment
    from grader.verify import Report

app = typer.Typer()


@app.command()
def verify(
    assignment: Annotated[str | None, typer.Argument(help="Default: every assignment.")] = None,
    mutate: Annotated[
        bool, typer.Option("--mutate", help="List every change to the reference that goes unnoticed.")
    ] = False,
    seeds: Annotated[int, typer.Option(min=1, help="How many sets of hidden inputs to try.")] = 3,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Prove every problem, even if it is unchanged.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Test that the checks separate right answers from wrong ones.

    Example: grader verify ps1
    """
    from grader.author.course import Course

    found = Course.find(course)
    names = [assignment] if assignment else found.names()
    if not names:
        raise UsageError(f"{found.root} has no assignment: add one with `grader new NAME`.")
    verified = [_verify_one(found.assignment(name), seeds, mutate, fresh) for name in names]
    if not all(verified):
        raise typer.Exit(1)


def _verify_one(assignment: "Assignment", seeds: int, mutate: bool, fresh: bool) -> bool:
    """Verify one assignment, print what was found, and return whether it has no fault."""
    from grader.author.verify.verdict import save_verdict, version_of
    from grader.verify import verify

    version = version_of(assignment)
    save_verdict(assignment, version, has_passed=False)
    try:
        report = verify(assignment, seeds, reuse=not fresh)
    except AuthorError as error:
        print(f"FAILED {assignment.name}: {error}")
        return False
    # A release is the cure for a hand-out that is out of date.
    if not any(found.is_fault and found.kind != "stale_handout" for found in report.all_findings()):
        save_verdict(assignment, version, has_passed=True)
    _print_margins(assignment.name, report)
    if mutate:
        _print_mutants(assignment, report)
    for warning in report.all_warnings():
        print(f"Warning: {printable(warning)}")
    faults = report.all_faults()
    for fault in faults:
        print(f"FAILED {printable(fault)}")
    outcome = count(len(faults), "fault") if faults else "verified"
    print(f"{assignment.name}: {outcome}, over {count(seeds, 'seed')}.\n")
    return not faults


def _print_margins(name: str, report: "Report") -> None:
    width = max(map(len, [name, *report.problems]))
    print(f"{name:{width}}  points  mistakes  worst right  nearest wrong  loop time  mutants caught")
    for p in report.problems.values():
        nearest = f"{p.nearest_wrong:.3g}" if p.mistakes else "-"
        margins = f"{p.worst_right:11.2g}  {nearest:>13}  {p.naive_share:9.1%}"
        tried = p.mutants_caught + p.mutants_missed
        mutants = f"{p.mutants_caught} of {tried}" if tried else "-"
        outcome = "FAILED" if p.faults else "ok"
        print(f"{p.name:{width}}  {p.points:6g}  {p.mistakes:8}  {margins}  {mutants:>14}  {outcome}")
    print(
        "Margins are in tolerances: below 1 passes. Mutants are small changes that make the reference wrong."
    )
    for p in report.problems.values():
        if p.estimated:
            errors = ", ".join(f"{mistake} {margin:.2g}" for mistake, margin in p.estimated.items())
            print(f"{p.name} tells apart, in tolerances: {errors}")
    if reused := sum(problem.is_reused for problem in report.problems.values()):
        print(f"Unchanged, and not proved again: {count(reused, 'problem')}. --fresh proves them all.")


def _print_mutants(assignment: "Assignment", report: "Report") -> None:
    """Try small changes to the reference, and print those that keep full marks."""
    from grader.author.verify.mutation import surviving_mutants

    if any(problem.faults for problem in report.problems.values()):
        print("No mutants were tried: fix the faults below first.")
        return
    survivors, tried = surviving_mutants(assignment)
    summary = f"{len(survivors)} of {count(tried, 'mutant')} kept full marks."
    if survivors:
        summary += " Each is equivalent, or needs a case."
    print(summary)
    for mutant in survivors:
        place = assignment.in_own_terms(f"{mutant.file}, line {mutant.line}")
        print(f"  {place}, {mutant.function}: {mutant.before}  ->  {mutant.after}")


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
    from grader.author.release.handout import check_destinations, handout_files, student_zip, write_handout
    from grader.author.verify.verdict import describe_verdict
    from grader.author.verify.whole import plans_to_release, release_warnings
    from grader.gradescope.package import gradescope_zip

    chosen = Course.find(course).assignment(assignment)
    check_destinations(chosen, zip_file, gradescope)
    with chosen.errors_in_own_terms(), chosen.releasing() as about_seed:
        whole, public = plans_to_release(chosen)
        files, warnings = handout_files(chosen, public), release_warnings(chosen, public)
    for line in about_seed:
        typer.echo(line)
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
    typer.echo(describe_verdict(chosen))


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")], course: CourseOption = None) -> None:
    """Start a course, with a small working assignment and a CI workflow.

    Example: grader init my-course
    """
    from grader.author.scaffold import init_course

    init_course(folder)
    print(f"Started a course in {folder}. Open solutions/example/example.ipynb there, or run: grader verify")


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="Such as ps2.")],
    files: Annotated[
        bool, typer.Option("--files", help="Write reference.py and checks.py instead of a notebook.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Add an assignment to the course, as a working notebook to edit.

    Example: grader new ps2
    """
    from grader.author.course import Course
    from grader.author.scaffold import new_assignment

    new_assignment(Course.find(course), name, files)
    if files:
        print(
            f"Wrote solutions/{name}/. After editing it, run: grader release {name} && grader verify {name}"
        )
    else:
        print(f"Wrote solutions/{name}/{name}.ipynb. Edit it in Jupyter, then run: grader verify {name}")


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


@app.command()
def doctor(course: CourseOption = None) -> None:
    """Try each protection with a canary, and say which hold on this machine.

    Example: grader doctor
    """
    from grader.author.course import Course
    from grader.sandbox.host.doctor import PROTECTIONS, examine

    try:
        private = [Course.find(course).root / "solutions"]
    except UsageError:
        if course:
            raise
        private = []
    held, exposed = examine(private)
    for name, action in PROTECTIONS.items():
        if held[name]:
            print(f"{name:11} holds  student code cannot {action}")
        else:
            print(f"{name:11} OPEN   student code can {action}")
    if exposed:
        print(
            f"It can read {exposed[0]}. Keep the course outside Python's own folders, and close it to other users."
        )
    if not (held["files"] and held["writing"]):
        print("`grader grade` will ask for --unconfined here. `grader check` needs no flag.")
    if not all(held.values()):
        raise typer.Exit(1)
