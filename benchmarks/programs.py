"""Times a class of made-up students, each with four programs: the floor, this grader, pytest and check50."""

import argparse
import json
import os
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from benchmarks import machine
from benchmarks.environment import CHILDREN, install_apart, installed_version
from benchmarks.graders import ours
from benchmarks.graders.with_pytest import PYTEST
from benchmarks.measure import Cost, run
from benchmarks.students import Scores
from benchmarks.workloads import SIX
from grader.author.checks import load_checks
from grader.author.course import Assignment, Course
from grader.author.planning import build_plan
from grader.author.program import Program
from grader.judge.transcript import Transcript

# check50 has an environment of its own, so that its pins do not bear on the other peers.
VENV = Path(os.environ.get("CHECK50_VENV") or Path(__file__).parent / ".venv-check50")
ASSIGNMENT = "scripts"


def write_class(assignment: Assignment, students: int, folder: Path) -> None:
    """Write each student's programs: in one of two right styles or with a mistake, and no two files alike."""
    rng = random.Random(0)
    for program in load_checks(assignment).problems:
        assert isinstance(program, Program)
        right = [
            (assignment.folder / style / program.file).read_text()
            for style in ("reference", "alternatives/other")
        ]
        wrong = list(program.wrong_sources().values())
        for number in range(students):
            path = folder / f"student{number:03}" / program.file
            path.parent.mkdir(parents=True, exist_ok=True)
            source = rng.choice(wrong if rng.random() < 0.25 else right)
            path.write_text(f"{source}\nSTUDENT = {number}\n")


def write_checks(assignment: Assignment, folder: Path) -> None:
    """Write the hidden cases for the peers, one test each. This is not timed, though our own planning is."""
    cases = [
        {"file": problem.file, "stdin": trial.arguments["stdin"], "args": trial.arguments["args"]}
        | {"printed": Transcript(trial.expected).printed}
        for problem in build_plan(assignment).problems
        for case in problem.cases
        for trial in case.trials
        if not case.public
    ]
    (folder / "cases.json").write_text(json.dumps(cases))
    tests, checks = "from program_checks import *\n", "import check50\nfrom program_checks import *\n"
    for index in range(len(cases)):
        tests += f"def test_{index}():\n    with_subprocess(CASES[{index}])\n"
        checks += (
            f'@check50.check()\ndef case_{index}():\n    "Case {index}"\n    with_check50(CASES[{index}])\n'
        )
    (folder / "test_programs.py").write_text(tests)
    (folder / "checks").mkdir()
    (folder / "checks/__init__.py").write_text(checks)
    (folder / "checks/.cs50.yml").write_text("check50: true\n")


def _variables(folder: Path) -> dict[str, str]:
    return {
        "CASES": str(folder / "cases.json"),
        "PYTHONPATH": str(CHILDREN),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def floor(folder: Path) -> tuple[Cost, Scores]:
    run(sys.executable, CHILDREN / "program_checks.py", folder / "class", env=_variables(folder))
    seconds, scores = json.loads((folder / "floor.json").read_text())
    return Cost(seconds, seconds), scores


def with_grader(folder: Path) -> tuple[Cost, Scores]:
    return ours.command(folder / "class", folder / "graded", ASSIGNMENT, cores=machine.cores()[:1])


def with_pytest(folder: Path) -> tuple[Cost, Scores]:
    cost, scores = Cost(), Scores()
    for student in sorted((folder / "class").iterdir()):
        command = VENV / "bin/python", *PYTEST, folder / "test_programs.py"
        cost += run(*command, cwd=student, env=_variables(folder), cores=machine.cores()[:1], statuses=(0, 1))
        scores[student.name] = sum(
            not len(test) for test in ElementTree.parse(student / "report.xml").iter("testcase")
        )
        (student / "report.xml").unlink()
    return cost, scores


def with_check50(folder: Path) -> tuple[Cost, Scores]:
    """Run check50 with --dev, which makes it work offline and on this machine alone."""
    cost, scores, report = Cost(), Scores(), folder / "report.json"
    for student in sorted((folder / "class").iterdir()):
        command = VENV / "bin/check50", folder / "checks", "--dev", "-o", "json", "--output-file", report
        cost += run(*command, cwd=student, env=_variables(folder), cores=machine.cores()[:1], statuses=(0, 1))
        scores[student.name] = sum(result["passed"] for result in json.loads(report.read_text())["results"])
    return cost, scores


GRADERS: dict[str, Callable[[Path], tuple[Cost, Scores]]] = {
    "floor": floor,
    "grader": with_grader,
    "pytest": with_pytest,
    "check50": with_check50,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.programs", description=__doc__)
    parser.add_argument("--students", type=int, default=100, metavar="N", help="default: %(default)s")
    parser.add_argument("--peers", nargs="*", choices=["pytest", "check50"], default=["pytest", "check50"])
    options = parser.parse_args()
    if options.peers and "CHECK50_VENV" not in os.environ:
        install_apart(VENV, ["pytest", "check50"])
    assignment = Course(SIX.course).assignment(ASSIGNMENT)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_class(assignment, options.students, folder / "class")
        write_checks(assignment, folder)
        results = {grader: GRADERS[grader](folder) for grader in ["floor", "grader", *options.peers]}
    (least, expected), (own, _) = results["floor"], results["grader"]
    print("| Grader | CPU s | Wall s | CPU, × the floor | CPU, × pset-grader |\n|---|--:|--:|--:|--:|")
    for grader, (cost, scores) in results.items():
        if scores != expected:
            sys.exit(f"The scores of {grader} differ from those of the floor.")
        print(
            f"| {grader} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.cpu / least.cpu:.1f} | {cost.cpu / own.cpu:.2f} |"
        )
    print(f"\n{options.students} students with 20 cases each, on one core. All gave the same scores.")
    print(*(f"{peer} {installed_version(peer, VENV)}." for peer in options.peers), machine.describe())


if __name__ == "__main__":
    main()
