"""Times `grader grade`: for a class, for one student, for work that returns at once, and for work that is slow."""

import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import classes, floors
from benchmarks.commands.authors import as_student
from benchmarks.commands.classes import CLASS_SIZES, student_id
from benchmarks.commands.courses import lab, problem_set, ps1_work
from benchmarks.commands.fixtures import Fixtures, write
from benchmarks.commands.rows import Timing, grader, require, row
from benchmarks.measure import Cost
from grader import AnyOrder
from grader.core.result import Result
from grader.core.values.base import Keep
from grader.judge.base import Trial
from grader.sandbox.guest.values import to_data

OWN_CODE = "Python, numpy, and the students' code in one process"
CHECK = "The student's own `check`"
LOOP_SECONDS = 1.6 * 5  # what docs/staff/security.md says that an endless loop may cost
HARNESS_FEW = 4
TABLE_ASSIGNMENT = {
    "assignment.yaml": "format: 2\ntitle: Trips\nseed: a-made-up-seed\npoints: 1\npackages: [pandas]\n",
    "reference.py": "def doubled(trips):\n    return trips.assign(km=2 * trips.km)\n",
    "checks.py": """\
import pandas as pd
import reference
from grader import AnyOrder, Problem

trips = pd.read_csv("trips.csv")
doubled = Problem(reference.doubled, AnyOrder())
doubled.example(trips=trips.head())
doubled.case("large", "Doubles each trip.", points=1, trips=trips)
""",
}


def _grade(course: Path, name: str, source: Path, out: Path) -> tuple[Cost, dict[str, Result]]:
    cost = grader("grade", name, source, "--out", out, cwd=course)
    results = {path.stem: json.loads(path.read_bytes()) for path in out.glob("results/*.json")}
    require(
        len(list(out.glob("feedback/*.html"))) == len(results) and (out / "class.html").exists(), cost.output
    )
    return cost, results


def _lost_problems(result: Result) -> list[str]:
    return [p["name"] for p in result["problems"] if p["kind"] == "code" and p["score"] < p["max_score"]]


def _require_graded(sent: Path, result: Result) -> None:
    """Check that right work has full marks for its code, and that other work has not. Its name tells which it is."""
    is_right = sent.stem.partition("-")[2] == "right"
    require(result["score"] and is_right != bool(_lost_problems(result)), f"{sent.name} got a wrong score.")


@row("grade", (10, 100), "students", OWN_CODE, shows_memory=True)
def grade_from_canvas_zip(fixtures: Fixtures, students: int) -> Timing:
    course, work = problem_set(fixtures, "ps1"), ps1_work(fixtures, students)
    sent, download = sorted(work.glob("sent/*")), fixtures.scratch / "submissions.zip"
    classes.write_canvas_zip(download, [(f"ps1{path.suffix}", path.read_text("utf-8")) for path in sent])
    cost, results = _grade(course, "ps1", download, fixtures.scratch / "out")
    for number, path in enumerate(sent):
        _require_graded(path, results[student_id(number)])
    return Timing(cost, floors.own_code(fixtures, course, "ps1", sorted(work.glob("code/*"))))


def _one_student(fixtures: Fixtures, student: str, out: Path) -> Timing:
    course, sent = problem_set(fixtures, "ps1"), next(ps1_work(fixtures, 1).glob("sent/*"))
    mail = write(fixtures.scratch / "mail", {student + sent.suffix: sent.read_text("utf-8")})
    cost, results = _grade(course, "ps1", mail / (student + sent.suffix), out)
    _require_graded(sent, results[student])
    return Timing(cost, as_student(fixtures, "check", course, "ps1", sent).cpu)


@row("grade-new-folder", (1,), "student", CHECK)
def grade_in_new_folder(fixtures: Fixtures, size: int) -> Timing:
    return _one_student(fixtures, student_id(0), fixtures.scratch / "out")


@row("grade-late-arrival", CLASS_SIZES, "students", CHECK)
def grade_late_arrival(fixtures: Fixtures, students: int) -> Timing:
    return _one_student(
        fixtures, student_id(students - 1), fixtures.copy(classes.graded_class(fixtures, students))
    )


@row("grade-unchanged", CLASS_SIZES, "students", "Python unzips the download, and reads each student's row")
def grade_unchanged(fixtures: Fixtures, students: int) -> Timing:
    out = fixtures.copy(classes.graded_class(fixtures, students))
    download, before = (
        classes.canvas_download(fixtures, students) / "submissions.zip",
        (out / "grades.csv").read_bytes(),
    )
    cost, _ = _grade(problem_set(fixtures, "ps1"), "ps1", download, out)
    require((out / "grades.csv").read_bytes() == before, cost.output)
    reading = floors.read_and_write(fixtures, floors.ALL_ROWS, floors.gradebooks_in(out), [])
    return Timing(cost, reading + floors.unzipping(download))


@row("grade-harness", (100,), "students; the cost of each", "Python and numpy start")
def grade_at_once(fixtures: Fixtures, students: int) -> Timing:
    """Time one more PS1 script, in which every function at once returns a wrong number."""
    course, costs = problem_set(fixtures, "ps1"), []
    blank = (course / "assignments/ps1/ps1.py").read_text("utf-8")
    stub = re.compile(r"raise NotImplementedError\(.*?\)")
    for count in HARNESS_FEW, HARNESS_FEW + students:
        files = {f"{number}.py": stub.sub(f"return {1000 + number}.5", blank) for number in range(count)}
        sent = write(fixtures.scratch / f"sent{count}", files)
        cost, results = _grade(course, "ps1", sent, fixtures.scratch / f"out{count}")
        wrong = [p for result in results.values() for p in result["problems"] if p["outcome"] == "wrong"]
        require(len(wrong) == count * len(stub.findall(blank)), "Not every function was run and found wrong.")
        costs.append(cost.cpu)
    return Timing(Cost((costs[1] - costs[0]) / students), floors.start("numpy"))


@row("grade-long-script", (600, 6000), "more lines", "Python, numpy, and the student's code")
def grade_long_script(fixtures: Fixtures, lines: int) -> Timing:
    """Time an answer that needs a long chain of top-level statements, which the loader must follow."""
    course = lab(fixtures, 4)
    chain = "TABLE = {}\na0 = 1\n" + "".join(
        f"a{n + 1} = a{n}\nTABLE[{n}] = a{n + 1}\n" for n in range(lines // 2)
    )
    right = (course / "solutions/lab/reference.py").read_text("utf-8")
    sent = write(
        fixtures.scratch / "sent", {"ada.py": chain + right.replace("return -np", "return -TABLE[0] * np")}
    )
    cost, results = _grade(course, "lab", sent, fixtures.scratch / "out")
    require(results["ada"]["score"] == results["ada"]["max_score"], cost.output)
    return Timing(cost, floors.own_code(fixtures, course, "lab", [sent / "ada.py"]))


def grade_slow_ps2(problem: str, body: str, fixtures: Fixtures, size: int) -> Timing:
    """Time PS2's reference with another body for one function, which the later answers call."""
    course = problem_set(fixtures, "ps2")
    right = (course / "solutions/ps2/reference.py").read_text("utf-8")
    slow = re.sub(rf'(?s)(def {problem}\(.*?""".*?"""\n)', rf"\1    {body}\n", right, count=1)
    write(fixtures.scratch, {"right/ada.py": right, "slow/ada.py": slow})
    usual, _ = _grade(course, "ps2", fixtures.scratch / "right", fixtures.scratch / "out-right")
    cost, results = _grade(course, "ps2", fixtures.scratch / "slow", fixtures.scratch / "out-slow")
    require(problem in _lost_problems(results["ada"]), f"{problem} was not found wrong.")
    return Timing(cost, usual.cpu + LOOP_SECONDS)


for _name, _problem, _body in (
    ("endless", "log_sum_exp", "while True: pass"),
    ("slow", "m_step", "sum(range(20_000_000)); X = X + 1"),
):
    row(
        f"grade-ps2-{_name}",
        (1,),
        "student",
        "A right PS2, and the 8 s that one endless loop may cost",
        is_heavy=True,
    )(partial(grade_slow_ps2, _problem, _body))


def _shuffled_tables(rows: int, wrong_rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table, and the same rows in another order with some of them changed."""
    rng = np.random.default_rng(0)
    cities = rng.choice([f"city {number}" for number in range(500)], rows)
    expected = pd.DataFrame({"city": cities, "year": rng.integers(1990, 2030, rows), "km": rng.random(rows)})
    got = expected.sample(frac=1, random_state=0, ignore_index=True)
    got.loc[got.index[:wrong_rows], "km"] += 1
    return expected, got


def _judge_in_any_order(expected: object, got: object, sort_and_compare: Callable[[], bool]) -> Timing:
    """Time the judge alone. It must agree with the floor on whether the answer is right."""
    right, answer = (to_data(value, sys.maxsize, keep=Keep.LABELS) for value in (expected, got))
    started = time.process_time()
    verdict = AnyOrder().compare(answer, Trial({}, right, []))
    judged = time.process_time()
    is_right = sort_and_compare()
    floor = time.process_time() - judged
    require(is_right == (verdict.failure_kind is None), f"The judge is wrong. {verdict.message}")
    return Timing(Cost(judged - started), floor)


def judge_tables(wrong_rows: int, fixtures: Fixtures, rows: int) -> Timing:
    def in_order(table: pd.DataFrame) -> pd.DataFrame:
        return table.sort_values(list(table), ignore_index=True)

    expected, got = _shuffled_tables(rows, wrong_rows)
    return _judge_in_any_order(expected, got, lambda: in_order(expected).equals(in_order(got)))


for _name, _wrong_rows in ("right", 0), ("one-wrong", 1):
    row(f"grade-tables-{_name}", (10_000, 100_000), "rows", "pandas sorts and compares them")(
        partial(judge_tables, _wrong_rows)
    )


@row("grade-tables-whole", (10_000, 100_000), "rows", "Python and pandas start, and sort and compare them")
def grade_wrong_table(fixtures: Fixtures, rows: int) -> Timing:
    """Time the whole command, with its plan, transport and hints, for a shuffled table that has one wrong row."""
    _shuffled_tables(rows, 0)[0].to_csv(fixtures.scratch / "trips.csv", index=False)
    wrong = "def doubled(trips):\n    trips = trips.assign(km=2 * trips.km)\n    trips.loc[3, 'km'] += 1\n"
    write(fixtures.scratch / "solutions/trips", TABLE_ASSIGNMENT)
    write(fixtures.scratch, {"sent/ada.py": wrong + "    return trips.sample(frac=1, ignore_index=True)\n"})
    cost, results = _grade(fixtures.scratch, "trips", fixtures.scratch / "sent", fixtures.scratch / "out")
    require(results["ada"]["problems"][0]["outcome"] == "wrong", cost.output)
    return Timing(cost, floors.start("pandas") + judge_tables(1, fixtures, rows).floor)


@row("grade-shuffled-list", (200, 2000), "tuples", "Python sorts and compares them")
def judge_lists(fixtures: Fixtures, rows: int) -> Timing:
    expected, got = (list(table.itertuples(index=False, name=None)) for table in _shuffled_tables(rows, 0))
    return _judge_in_any_order(expected, got, lambda: sorted(expected) == sorted(got))
