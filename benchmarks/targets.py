"""Measures the targets that need no peer, each through the real `grader grade` command."""

import argparse
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import machine
from benchmarks.graders.ours import command
from benchmarks.measure import Cost, run
from benchmarks.students import Student, hand_in, make_class, require_scores

REPOSITORY = Path(__file__).parent.parent
HARNESS_ROUNDS = 5


def harness(folder: Path, count: int = 200) -> None:
    """The CPU for one more PS1 submission, where every function at once returns a (wrong) number."""
    for suffix in (".py", ".ipynb"):
        costs, imports = [], []
        for turn in range(HARNESS_ROUNDS):  # in turns, since a shared machine's speed drifts
            imports += [run(sys.executable, "-c", "import numpy").cpu for _ in range(11)]
            few, many = (_instant_class(folder / f"{turn}-{n}{suffix}", n, suffix) for n in (4, 4 + count))
            costs.append((many.cpu - few.cpu) / count)
        each, numpy = statistics.median(costs), statistics.median(imports)
        detail = f"{each * 1000:.1f} ms of CPU for a {suffix} file, {numpy * 1000:.0f} ms to import numpy"
        _report("harness", each / numpy, "at most", 0.3, detail)


def cores(folder: Path, count: int = 360) -> None:
    """The wall time of one job pinned to one core, against two jobs on two."""
    one, two = (_grade(make_class(count), folder / str(n), _cores(n)) for n in (1, 2))
    detail = f"{count} students in {one.wall:.1f} s on one core, {two.wall:.1f} s on two"
    # More CPU for the same work means that the cores slow each other, not that one stood idle.
    detail += f"; {one.cpu:.1f} s and {two.cpu:.1f} s of CPU"
    _report("cores", one.wall / two.wall, "at least", 1.8, detail)


def straggler(folder: Path, count: int = 180) -> None:
    """The share of a loop's time that is added to a run: 0.5 if it takes one core of two, 1 if all wait."""
    rest, (right,) = make_class(count), make_class(1)
    loop = {"kl_discrete": "def kl_discrete(p, q):\n    while True:\n        pass"}
    looper = Student("a-looper", right.answers | loop, right.score - 1)  # by its name, it is graded first
    classes = {"right": [right], "looper": [looper], "rest": rest, "both": [looper, *rest]}
    wall = {name: _grade(students, folder / name, _cores(2)).wall for name, students in classes.items()}
    lost, added = wall["looper"] - wall["right"], wall["both"] - wall["rest"]
    detail = f"a loop of {lost:.1f} s added {added:.1f} s to the {wall['rest']:.1f} s of {count} students"
    _report("straggler", added / lost, "at most", 0.75, detail)


def regrade(folder: Path, count: int = 500) -> None:
    """The same command again, with nothing changed, against the first run."""
    students = make_class(count)
    first = _grade(students, folder)
    again, scores = command(folder / "submissions", folder / "out")
    require_scores("The regrade", students, scores)
    for unit, before, after in (("CPU", first.cpu, again.cpu), ("wall time", first.wall, again.wall)):
        detail = f"{count} students, {before:.1f} s of {unit} and then {after:.2f} s"
        _report("regrade", after / before, "at most", 0.1, detail)


def scale(folder: Path, count: int = 500) -> None:
    """The time a student and the memory of the largest process, in a class ten times the size."""
    small, large = (_grade(make_class(size), folder / str(size)) for size in (count, 10 * count))
    for unit, few, many in (("CPU", small.cpu, large.cpu), ("wall time", small.wall, large.wall)):
        before, after = 1000 * few / count, 1000 * many / (10 * count)
        detail = f"{before:.0f} ms of {unit} a student at {count}, {after:.0f} ms at {10 * count}"
        _report("scale", after / before, "at most", 1.1, detail)
    detail = f"MB in the largest process at {10 * count} students, {small.peak_mb:.0f} at {count}"
    _report("scale", large.peak_mb, "at most", 500, detail)


def _grade(students: list[Student], folder: Path, cores: list[int] | None = None) -> Cost:
    cost, scores = command(hand_in(students, folder / "submissions"), folder / "out", cores=cores)
    require_scores("pset-grader", students, scores)
    return cost


def _instant_class(folder: Path, count: int, suffix: str) -> Cost:
    blank = (REPOSITORY / "assignments" / "ps1" / f"ps1{suffix}").read_text(encoding="utf-8")
    (folder / "submissions").mkdir(parents=True)
    for number in range(count):
        text, stubs = re.subn(r"raise NotImplementedError\(.*?\)", f"return {1000 + number}.5", blank)
        (folder / "submissions" / f"student{number}{suffix}").write_text(text, encoding="utf-8")
    cost, _ = command(folder / "submissions", folder / "out", "ps1", REPOSITORY)
    for number in range(count):
        result = json.loads((folder / "out" / "results" / f"student{number}.json").read_bytes())
        if sum(problem["outcome"] == "wrong" for problem in result["problems"]) != stubs:
            sys.exit(f"Not all {stubs} functions of student{number}{suffix} were run and found wrong.")
    return cost


def _cores(count: int) -> list[int]:
    if len(machine.cores()) < count:
        sys.exit(f"This measurement needs {count} cores.")
    return machine.cores()[:count]


def _report(name: str, value: float, side: str, target: float, detail: str) -> None:
    met = value <= target if side == "at most" else value >= target
    print(f"| {name} | {value:.3g} | {side} {target} | {'yes' if met else 'NO'} | {detail} |", flush=True)


TARGETS = {target.__name__: target for target in (harness, cores, straggler, regrade, scale)}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.targets",
        description=__doc__,
        epilog="\n".join(f"{name:10} {target.__doc__}" for name, target in TARGETS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--students", type=int, metavar="N", help="another class size, for a quick look")
    options = parser.parse_args()
    for name in set(options.names) - TARGETS.keys():
        parser.error(f"there is no target {name}; choose from {', '.join(TARGETS)}")
    if options.students is not None and options.students < 1:
        parser.error("--students is at least 1")
    print("| Name | Measured | Target | Met | From |\n|---|--:|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        _grade(make_class(1), Path(folder))  # fills the disk cache and writes the bytecode
    for name in options.names or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            TARGETS[name](Path(folder), *([options.students] if options.students else []))
    print(f"\n{machine.describe()}")


if __name__ == "__main__":
    main()
