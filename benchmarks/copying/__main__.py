"""Grades a made-up PS1 class with planted copies, and counts those that come first in each tool's list."""

import argparse
import csv
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import machine
from benchmarks.copying.classes import DISGUISES, MadeUpClass, make_class
from benchmarks.environment import CHILDREN
from benchmarks.measure import run

REPOSITORY = Path(__file__).parents[2]
COPYDETECT = "copydetect==0.5.0"
GRADER = (sys.executable, "-m", "grader")


def measure(made: MadeUpClass, folder: Path, peer: bool) -> bool:
    """Print the figures, and say whether the targets are met."""
    graded, first = folder / "graded", len(made.planted) * 5 // 4
    grading = _grade(made, folder)
    cost = run(*GRADER, "similar", graded, "--export", folder / "code")
    with (graded / "similar.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    rankings = {"grader similar": [(row["student_a"], row["student_b"]) for row in rows]}
    if peer:
        rankings |= _copydetect(made, folder)
    print(
        f"{len(made.files)} made-up students, with {len(made.planted)} copies. Among the first {first} pairs:"
    )
    found = {}
    for tool, pairs in rankings.items():
        kinds = found[tool] = Counter(made.planted.get(frozenset(pair)) for pair in pairs[:first])
        missed = Counter(made.planted.values()) - kinds
        kinds.pop(None, None)
        print(
            f"  {tool}: {kinds.total()}. Missed: {'; '.join(f'{n} {kind}' for kind, n in missed.items()) or 'none'}"
        )
    above = [(row["student_a"], row["student_b"]) for row in rows if row["stands_out"] == "yes"]
    planted = sum(frozenset(pair) in made.planted for pair in above)
    print(f"{planted} planted pairs stand out, and {len(above) - planted} others.")
    print(f"CPU: {cost.cpu:.1f} s, against {grading:.1f} s for grading. Memory: {cost.peak_mb:.0f} MB.")
    return (
        found["grader similar"].total() >= 0.9 * len(made.planted)
        and cost.cpu < grading
        and cost.peak_mb < 1024
    )


def _grade(made: MadeUpClass, folder: Path) -> float:
    """Grade the class, and return the CPU seconds. A class that a kept folder already holds is not graded again."""
    stamp = folder / "grading.json"
    if not stamp.exists():
        (folder / "class").mkdir(parents=True)
        for student, text in made.files.items():
            (folder / "class" / f"{student}.py").write_text(text, encoding="utf-8")
        cost = run(*GRADER, "grade", "ps1", folder / "class", "--out", folder / "graded", cwd=REPOSITORY)
        stamp.write_text(json.dumps(cost.cpu))
    if {path.stem: path.read_text(encoding="utf-8") for path in (folder / "class").iterdir()} != made.files:
        sys.exit(f"{folder} holds another class. Give --keep a new folder.")
    return json.loads(stamp.read_text())


def _copydetect(made: MadeUpClass, folder: Path) -> dict[str, list[tuple[str, str]]]:
    """Rank the pairs with copydetect. It gets the hand-out's text, the files as handed in, and our export."""
    python, rankings = folder / "venv/bin/python", {}
    run(sys.executable, "-m", "venv", folder / "venv")
    run(python, "-m", "pip", "install", COPYDETECT)
    (folder / "blank.py").write_text(made.blank, encoding="utf-8")
    for name, title in (("class", "as handed in"), ("code", "exported")):
        run(python, CHILDREN / "call_copydetect.py", folder / name, folder / "blank.py", folder / "peer.json")
        for reading, pairs in json.loads((folder / "peer.json").read_text()).items():
            rankings[f"copydetect, {title}, by {reading}"] = pairs
    return rankings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.copying", description=__doc__)
    parser.add_argument("--honest", type=int, default=200)
    parser.add_argument("--copies", type=int, default=2 * len(DISGUISES))
    parser.add_argument("--seed", type=int, default=2026)
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the graded class for the next run"
    )
    parser.add_argument("--no-peer", action="store_true", help="leave copydetect out")
    options = parser.parse_args()
    if options.copies * 4 > options.honest:
        parser.error("give at least four honest students for each copy")
    print(machine.describe())
    with tempfile.TemporaryDirectory() as scratch:
        made = make_class(options.honest, options.copies, options.seed)
        if not measure(made, (options.keep or Path(scratch)).resolve(), not options.no_peer):
            sys.exit("A target was missed.")


main()
