"""What `grader term` costs as a class grows. A few made-up students are really graded, and their results are dealt out."""

import argparse
import random
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

from benchmarks import machine
from benchmarks.measure import run
from grader.core.result import Result
from grader.gradebook import Gradebook, published, record, results
from grader.gradebook.types import AttemptDetails, LatePolicy, Outline
from grader.grading import enrolment
from grader.platforms.matching import new_person

REPOSITORY = Path(__file__).parent.parent
GRADER = (sys.executable, "-m", "grader")
POLICY = "slip_days: 3\ndrop_lowest: 2\nweights: {a0: 2, a5: 3}\naccommodations: {s1@example.edu: 2 days}\n"
FIRST_DUE = datetime(2026, 1, 13, 23, 59, tzinfo=timezone.utc)
LATE, MISSING = 0.1, 0.03  # of the submissions


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.term", description=__doc__)
    parser.add_argument("--students", type=int, nargs="+", default=[250, 500, 1000], metavar="N")
    parser.add_argument("--assignments", type=int, default=12, metavar="N")
    parser.add_argument("--like", default="ps1", metavar="NAME", help="the assignment whose results are used")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        outline, samples = _samples(Path(name), options.like)
    print("| Students | First run, CPU s | ms a grade | Next run, CPU s | ms a grade | Peak MB |")
    print("|--:|--:|--:|--:|--:|--:|")
    for students in options.students:
        with tempfile.TemporaryDirectory() as name:
            course, rng = Path(name), random.Random(students)
            weights = POLICY if options.assignments > 5 else POLICY.replace(", a5: 3", "")
            (course / "course.yaml").write_text(weights)
            for week in range(options.assignments):
                _fill(course / "term" / f"a{week}", week, students, outline, samples, rng)
            first, again = (run(*GRADER, "term", course / "term", "--course", course) for _ in range(2))
            if (rows := len((course / "term/term.csv").read_text().splitlines()) - 1) != students:
                sys.exit(f"term.csv has {rows} rows for {students} students.")
        each = 1000 / (students * options.assignments)
        costs = " | ".join(f"{cost.cpu:.1f} | {cost.cpu * each:.2f}" for cost in (first, again))
        print(f"| {students:,} | {costs} | {first.peak_mb:.0f} |", flush=True)
    print(machine.describe())


def _samples(folder: Path, assignment: str) -> tuple[Outline, list[Result]]:
    sent, out = folder / "sent", folder / "out"
    run(*GRADER, "simulate", assignment, "--term", "--students", "6", "--out", sent, cwd=REPOSITORY)
    run(
        *GRADER,
        "grade",
        assignment,
        sent / "submissions" / assignment,
        "--out",
        out,
        "--unconfined",
        cwd=sent,
    )
    with Gradebook(out) as book:
        return book.outline(), [result for student in book.students() if (result := book.result(student))]


def _fill(
    folder: Path, week: int, students: int, like: Outline, samples: list[Result], rng: random.Random
) -> None:
    """As from Moodle, with new ids each week. No feedback is written, but the gradebook takes it to be."""
    due = FIRST_DUE + timedelta(weeks=week)
    policy = LatePolicy(
        due=due.isoformat(), timezone=None, grace_minutes=0, percent_per_day=10, max_percent=50
    )
    ids = map(str, rng.sample(range(students), students))
    people = [new_person([key, f"s{at}@example.edu"], f"Made Up{at}") for at, key in enumerate(ids)]
    sent = [person for person in people if rng.random() > MISSING]
    folder.mkdir(parents=True)
    with Gradebook(folder, create=True) as book, book.transaction():
        outline = {**like, "assignment": folder.name, "policy": policy}
        facts = {"outline": outline, "roster": people, "roster_platform": "moodle", "fingerprint": "made up"}
        for key, value in (facts | {"runs": 1, "strays": {}}).items():
            book.set_metadata(key, value)
        for person in sent:
            time = due + timedelta(hours=rng.uniform(1, 72) if rng.random() < LATE else -1)
            record.store_attempt(book, person["id"], "", 1, _attempt(person["name"], time))
        enrolment.enrol(book)
        for person in sent:
            results.store_result(book, person["id"], rng.choice(samples))
        for student in book.students():
            published.note_written(book, book.grade(student), published.changes_behind(book, student))


def _attempt(name: str, time: datetime) -> AttemptDetails:
    return AttemptDetails(
        platform="moodle",
        source="",
        name=name,
        keys=[],
        submitted=time.isoformat(),
        late=None,
        sequence=0,
        files={},
        has_code=True,
        refusal=None,
        notes=[],
        tops=[],
        used=[],
        ignored={},
    )


if __name__ == "__main__":
    main()
