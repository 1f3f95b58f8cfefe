"""The CPU time of a full `grader verify`, and of one after an edit to a single problem."""

import argparse
import ast
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import machine
from benchmarks.measure import Cost, run
from grader.author.checks import functions_and_methods, load_checks
from grader.author.course import Assignment, Course
from grader.author.release.handout import write_handout

REPOSITORY = Path(__file__).resolve().parents[1]
Edit = tuple[str, str, Path, str]  # the problem, what is edited, the file, and its new text


def _edits(assignment: Assignment) -> Iterator[Edit]:
    """Yield two edits for each problem: a statement more in its reference, and a case more in its checks."""
    reference = assignment.folder / "reference.py"
    for problem in load_checks(assignment).problems:
        lines = reference.read_text().split("\n")
        module = ast.parse(reference.read_text())
        if function := functions_and_methods(module).get(problem.name):
            last = function.body[-1]
            lines.insert(last.lineno - 1, " " * last.col_offset + "edited = True")
        else:
            (last,) = [node for node in module.body if ast.unparse(node).startswith(f"{problem.name} = ")]
            lines[(last.end_lineno or 1) - 1] += "  # edited"
        yield problem.name, "reference", reference, "\n".join(lines)
        checks = Path(problem.where.rpartition(", line ")[0])
        if variable := _variable_of(checks.read_text(), int(problem.where.rpartition(" ")[2])):
            case = f"\n\n@{variable}.property()\ndef edited({problem.name.partition('.')[0]}):\n    assert True\n"
            yield problem.name, "checks", checks, checks.read_text() + case


def _variable_of(source: str, line: int) -> str | None:
    """Return the name that is given to the problem which is declared on a line, if any."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and node.lineno <= line <= (node.end_lineno or line):
            return ast.unparse(node.targets[0])
    return None


def _verify(assignment: Assignment, *flags: str) -> Cost:
    command = sys.executable, "-m", "grader", "verify", assignment.name, *flags
    return run(*command, cwd=assignment.course.root, env={"PYTHONPATH": str(REPOSITORY)})


def measure(name: str, root: Path, every: int) -> None:
    """Print the cost of a full run, and of a run after each edit, which is made to a copy of the course."""
    for folder in f"solutions/{name}", "datasets":
        shutil.copytree(REPOSITORY / folder, root / folder, dirs_exist_ok=True)
    assignment = Course(root).assignment(name)
    write_handout(assignment)
    full = _verify(assignment)
    print(f"{name}: a full run takes {full.cpu:.1f} CPU s, and {full.wall:.1f} s on the clock.")
    print(f"{'nothing':35} {_verify(assignment).cpu / full.cpu:6.1%}")
    shares = []
    for number, (problem, part, path, text) in enumerate(_edits(assignment)):
        if number % every == 0:
            path.write_text(text)
            shares.append(_verify(assignment).cpu / full.cpu)
            print(f"{problem + ', ' + part:35} {shares[-1]:6.1%}")
    within = sum(share <= 0.1 for share in shares)
    print(f"Median {statistics.median(shares):.1%}; {within} of {len(shares)} edits cost a tenth or less.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", default=["ps1", "ps2"])
    parser.add_argument("--every", type=int, default=1, help="Make only every nth edit.")
    options = parser.parse_args()
    print(machine.describe())
    for name in options.assignments:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), options.every)


if __name__ == "__main__":
    main()
