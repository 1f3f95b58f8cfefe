"""Writes a made-up term as a course of its own, so that a dry run leaves the real course alone."""

import random
import shutil
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import yaml

from grader.author.course import Assignment, Course
from grader.core.settings import read_yaml
from grader.errors import UsageError
from grader.grading.outputs import as_csv, write_file
from grader.simulation.cohort import require_empty, write_folder
from grader.simulation.maker import KINDS, MAX_MISTAKES, Code, Maker, disguised, draw_in_turn
from grader.term import POLICY_FILE
from grader.term.policy import TermPolicy

FIRST_DUE = datetime(2026, 2, 3, 23, 59)
LATE_POLICY = {"timezone": "America/New_York", "grace_minutes": 10, "percent_per_day": 10, "max_percent": 50}
STUDENTS_PER_COPY = 12
MAX_COPIES = 5  # in one assignment
MAX_HABITS = 3  # in the class
# Students with one style share code word for word. If only two or three did, they would really be copies.
MIN_STUDENTS_PER_STYLE = 8
SHARED_STYLES = 2  # Any others are kept for the work that is copied, which must be its writer's own.

# How students keep time, and how common each way is. One who "stops" hands in nothing in the last two weeks.
_TIMEKEEPING = {"punctual": 70, "late": 25, "stops": 5}
_WEEKLY_KINDS = {
    kind: weight for kind, weight in KINDS.items() if kind not in ("blank", "unreadable", "looping")
}
_FIRST_NAMES = (
    "Mira Jonas Ana Wei Zoë Tomás Priya Kofi Ingrid Omar Yuki Lena Mateo Aisha Piotr Noor Sam Chen Iris Ravi"
)
_LAST_NAMES = (
    "Okafor Berg Silva Li Novak Haddad Rao Mensah Dubois Kim Costa Weber Tanaka Diaz Singh Olsen Rossi Khan"
)


class Student(NamedTuple):
    """A made-up student, who stays the same for the whole term."""

    login: str
    name: str
    timekeeping: str
    habit: str  # the name of a mistake that they make in every assignment that declares it
    style: int  # which of the author's solutions their code is built on

    def minutes_late(self, rng: random.Random) -> int:
        """Draw how late this week's work is. Early work has a negative number."""
        if rng.random() < 0.05 or self.timekeeping == "late":
            return rng.randint(20, 3 * 24 * 60)
        return -rng.randint(1, 2 * 24 * 60)


def simulate_term(course: Course, names: list[str], students: int, out: Path, seed: int = 0) -> list[str]:
    """Write a term of these assignments into the empty folder `out`, and return the commands that grade it."""
    _require_possible(course, names, out)
    makers = [Maker(course.assignment(name)) for name in dict.fromkeys(names)]
    rng = random.Random(seed)
    people = _make_up_class(students, makers, rng)
    policy = _policy(course, names, people)
    _copy_course(course, names, out)
    write_file(out / POLICY_FILE, yaml.safe_dump(policy, sort_keys=False))
    planted, commands = [], []
    for week, maker in enumerate(makers):
        name = maker.assignment.name
        due = _ensure_due_date(maker.assignment, FIRST_DUE + timedelta(weeks=week), out)
        present = people
        if week >= max(1, len(makers) - 2):
            present = [student for student in people if student.timekeeping != "stops"]
        pairs = _write_submissions(maker, present, out / "submissions" / name, rng)
        planted += [[name, source.login, copier.login] for source, copier in pairs]
        write_file(out / "rosters" / f"{name}.csv", _roster(people, present, due, rng))
        commands.append(
            f"grader grade {name} submissions/{name} --roster rosters/{name}.csv --out term/{name}"
        )
    write_file(out / "planted.csv", as_csv(["assignment", "student_a", "student_b"], planted))
    return [*commands, "grader term term", f"grader similar term/{names[-1]}"]


def _require_possible(course: Course, names: list[str], out: Path) -> None:
    """Raise UsageError, before anything is written, if the term cannot be made in `out`."""
    require_empty(out)
    for name in names:
        if course.assignment(name).notebooks:
            raise UsageError(
                f"{name} is kept as notebooks, which a made-up term cannot hold. Simulate it alone."
            )
    for folder in (course.root / "solutions", course.root / "datasets"):
        if folder.resolve() in out.resolve().parents:
            raise UsageError(f"{out} is inside {folder}: give --out a folder elsewhere.")


def _make_up_class(size: int, makers: list[Maker], rng: random.Random) -> list[Student]:
    """Make up the students. In a large class some share a name, as in a real one."""
    habits = _recurring_mistakes(makers)
    habits = rng.sample(habits, min(MAX_HABITS, len(habits)))
    names = [f"{first} {last}" for first in _FIRST_NAMES.split() for last in _LAST_NAMES.split()]
    rng.shuffle(names)
    styles = min(SHARED_STYLES, max(1, size // MIN_STUDENTS_PER_STYLE))
    people = []
    for index, timekeeping in enumerate(draw_in_turn(_TIMEKEEPING, size, rng)):
        habit = ""
        if habits and index % 3 == 1:
            habit = rng.choice(habits)
        login = f"made-up-{index + 1:0{len(str(size))}}"
        people.append(Student(login, names[index % len(names)], timekeeping, habit, index % styles))
    return people


def _recurring_mistakes(makers: list[Maker]) -> list[str]:
    """Return the names of the mistakes that more than one assignment declares."""
    assignments: Counter[str] = Counter()
    for maker in makers:
        assignments.update({name for problem in maker.problems for name in problem.mistakes})
    return sorted(name for name, count in assignments.items() if count > 1)


def _policy(course: Course, names: list[str], people: list[Student]) -> dict[str, object]:
    """Return the term's policy: the course's own if it has one, without its real students."""
    policy: dict[str, object] = {"format": 1, "slip_days": 3, "drop_lowest": int(len(names) > 2)}
    if (course.root / POLICY_FILE).exists():
        own = read_yaml(course.root / POLICY_FILE, TermPolicy)
        policy = own.model_dump(exclude_unset=True, exclude={"same_student", "weights"})
        policy["weights"] = {name: weight for name, weight in own.weights.items() if name in names}
    return policy | {"accommodations": {people[-1].login: "2 days"}}


def _copy_course(course: Course, names: list[str], out: Path) -> None:
    """Copy the course's data, and the solutions of the named assignments."""
    for folder in ("solutions", "datasets"):
        if (course.root / folder).is_dir():
            ignore = shutil.ignore_patterns(".*", "__pycache__")
            shutil.copytree(course.root / folder, out / folder, ignore=ignore)
    for name in course.names():
        if name not in names:
            shutil.rmtree(out / "solutions" / name)


def _ensure_due_date(assignment: Assignment, default: datetime, out: Path) -> datetime:
    """Return when the assignment is due. If it has no late policy, give one to its copy in `out`."""
    if policy := assignment.late_policy:
        return datetime.fromisoformat(policy["due"])
    settings = assignment.settings.model_dump(exclude_unset=True)
    settings["late"] = {"due": str(default), **LATE_POLICY}
    path = out / "solutions" / assignment.name / "assignment.yaml"
    write_file(path, yaml.safe_dump(settings, sort_keys=False))
    return default


def _roster(people: list[Student], present: list[Student], due: datetime, rng: random.Random) -> str:
    """Return a roster of the whole class as CSV, with a time for each student who handed in."""
    times = {one: (due + timedelta(minutes=one.minutes_late(rng))).isoformat(" ") for one in present}
    rows = [[one.login, one.name, f"{one.login}@example.edu", times.get(one, "")] for one in people]
    return as_csv(["student", "name", "email", "submitted"], rows)


def _write_submissions(
    maker: Maker, people: list[Student], folder: Path, rng: random.Random
) -> list[tuple[Student, Student]]:
    """Write each student's work, and return the pairs in which the second has copied from the first."""
    work = {student: _own_work(maker, student, rng) for student in people}
    # A copy would replace a student's habit, so only those without one take part.
    candidates = [student for student in people if not student.habit]
    copies = min(len(candidates) // 2, 1 + len(people) // STUDENTS_PER_COPY, MAX_COPIES)
    chosen = rng.sample(candidates, 2 * copies)
    pairs = list(zip(chosen[::2], chosen[1::2]))
    for source, copier in pairs:
        code = _unusual_work(maker, rng)
        work[source] = "nearly-right", code
        work[copier] = "nearly-right", disguised(code)
    for student, (kind, code) in work.items():
        suffix = ".py" if maker.assignment.is_project else rng.choice([".py", ".ipynb"])
        text = maker.file(code, kind, suffix, f"# Student {student.login}\n", rng)
        if maker.assignment.is_project:
            write_folder(folder / student.login, maker.project(text, kind, rng))
        else:
            write_file(folder / (student.login + suffix), text)
    return pairs


def _own_work(maker: Maker, student: Student, rng: random.Random) -> tuple[str, Code]:
    """Return what kind of work a student hands in this week, and its code."""
    (kind,) = rng.choices(list(_WEEKLY_KINDS), list(_WEEKLY_KINDS.values()))
    code = maker.with_faults(maker.blend(student.style, rng), kind, rng)
    for problem in maker.problems:
        if student.habit in problem.mistakes:
            return kind, maker.with_mistake(code, problem, student.habit)
    return kind, code


def _unusual_work(maker: Maker, rng: random.Random) -> Code:
    """Return code with some rare mistakes, so that a copy of it stands out."""
    spare_styles = range(SHARED_STYLES, len(maker.styles))
    code = maker.blend(rng.choice(spare_styles or [0]), rng)
    for problem in maker.problems_to_get_wrong(MAX_MISTAKES, rng):
        code = maker.with_mistake(code, problem, list(problem.mistakes)[-1])
    return code
