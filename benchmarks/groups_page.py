"""The Groups page for a large class, beside the class report. The class is made of copies of a graded folder's."""

import argparse
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from benchmarks import machine
from grader.gradebook import Gradebook, groups, marking, results
from grader.marking.server import ReportRefresher, create_app
from grader.reports.overview import class_page


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.groups_page", description=__doc__)
    parser.add_argument("graded", type=Path, help="a folder of `grader grade`, which is not changed")
    parser.add_argument("--students", type=int, default=1000, metavar="N")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        Gradebook(shutil.copytree(options.graded, Path(name, "graded"))) as book,
    ):
        _enlarge(book, options.students)
        _measure(book)
    print(f"\n{machine.describe()}")


def _enlarge(book: Gradebook, size: int) -> None:
    """Add copies of the students, with their results, until the class has this size."""
    originals = {student: result for student in book.students() if (result := book.result(student))}
    with book.transaction():
        for number, student in zip(range(len(book.students()), size), cycle(originals)):
            book.db.execute(
                "INSERT INTO students (student, stem, details, attempt)"
                " SELECT :copy, :copy, details, attempt FROM students WHERE student = :student",
                {"copy": f"copy-{number}", "student": student},
            )
            results.store_result(book, f"copy-{number}", originals[student])


def _measure(book: Gradebook) -> None:
    client = create_app(ReportRefresher(book.folder), "token", "Sam", hide_names=False).test_client()
    found, _ = groups.all_groups(book)
    page = "/token/groups?list=" + ("explained" if found[0].is_explained else "unexplained")

    def save() -> None:
        revision = marking.current_revision(book).decision
        change = {"group": found[0].id, "revision": revision, "comment": f"{revision}", "score": None}
        assert not client.post("/token/api/group", json={"marker": "Sam", **change}).get_json()["refusal"]

    report = _seconds(lambda: class_page(book.outline(), book.outcomes(), book.grade, []))
    print(f"{len(book.students()):,} students in {len(found)} groups. The class report takes {report:.3f} s.")
    for label, seconds in (
        ("The Groups page", _seconds(lambda: client.get(page))),
        (f"Marking a group of {len(found[0].members)}", _seconds(save)),
    ):
        print(f"{label} takes {seconds:.3f} s, or {seconds / report:.2f} of that.")


def _seconds(action: Callable[[], object]) -> float:
    """Return the median CPU time of five runs."""
    times = []
    for _ in range(5):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return statistics.median(times)


if __name__ == "__main__":
    main()
