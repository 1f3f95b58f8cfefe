"""Measures by the clock how well `grader grade` uses two cores. It needs an idle machine."""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import machine
from benchmarks.graders.ours import command
from benchmarks.measure import Cost
from benchmarks.students import Student, hand_in, make_class, require_scores


def second_core(folder: Path, count: int) -> str:
    """Compare one job on one core with two jobs on two."""
    one, two = (_grade(make_class(count), folder / str(cores), cores) for cores in (1, 2))
    # More CPU for the same work means that the cores slow each other, not that one stood idle.
    return (
        f"Two cores are {one.wall / two.wall:.2f} times as fast as one: {count} students take {two.wall:.1f} s"
        f" and {one.wall:.1f} s, with {two.cpu:.1f} s and {one.cpu:.1f} s of CPU."
    )


def endless_loop(folder: Path, count: int) -> str:
    """Find the share of a loop's time that is added to a run: 0.5 if it takes one core of two, 1 if all wait."""
    rest, (right,) = make_class(count), make_class(1)
    loop = {"kl_discrete": "def kl_discrete(p, q):\n    while True:\n        pass"}
    looper = Student("a-looper", right.answers | loop, right.score - 1)  # by its name, it is graded first
    classes = {"right": [right], "looper": [looper], "rest": rest, "both": [looper, *rest]}
    wall = {name: _grade(students, folder / name, 2).wall for name, students in classes.items()}
    lost, added = wall["looper"] - wall["right"], wall["both"] - wall["rest"]
    return (
        f"An endless loop adds {added / lost:.2f} of its {lost:.1f} s to the {wall['rest']:.1f} s"
        f" of {count} students."
    )


def _grade(students: list[Student], folder: Path, cores: int) -> Cost:
    sent = hand_in(students, folder / "submissions")
    cost, scores = command(sent, folder / "out", cores=machine.cores()[:cores])
    require_scores("pset-grader", students, scores)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cores", description=__doc__)
    parser.add_argument("--students", type=int, default=180, metavar="N", help="default: %(default)s")
    options = parser.parse_args()
    if options.students < 1:
        parser.error("--students is at least 1")
    if len(machine.cores()) < 2:
        sys.exit("This measurement needs 2 cores.")
    with tempfile.TemporaryDirectory() as name:
        _grade(make_class(1), Path(name, "warm"), 1)  # It fills the disk cache and writes the bytecode.
        for measure in second_core, endless_loop:
            print(measure(Path(name), options.students), flush=True)
    print(machine.describe())


if __name__ == "__main__":
    main()
