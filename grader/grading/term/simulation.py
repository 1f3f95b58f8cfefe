"""A made-up term, as a course of its own, so that a dry run leaves the real one alone."""

import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from grader.author.classmates import Classmate, classmates, copied_work, own_work
from grader.author.course import Assignment, Course
from grader.author.simulate import Maker, require_empty
from grader.core.errors import UsageError
from grader.core.settings import read_yaml
from grader.grading.outputs import as_csv, write_file
from grader.grading.term import POLICY_FILE
from grader.grading.term.policy import TermPolicy

FIRST_DUE = datetime(2026, 2, 3, 23, 59)
LATE = {"timezone": "America/New_York", "grace_minutes": 10, "percent_per_day": 10, "max_percent": 50}
STUDENTS_FOR_EACH_COPY = 12


def simulate_term(course: Course, names: list[str], students: int, out: Path, seed: int = 0) -> list[str]:
    """Gives the commands that grade it."""
    require_empty(out)
    for name in names:
        if course.assignment(name).notebooks:
            raise UsageError(
                f"{name} is kept as notebooks, which a made-up term cannot hold. Simulate it alone."
            )
    makers = [Maker(course.assignment(name)) for name in dict.fromkeys(names)]
    rng = random.Random(seed)
    people = classmates(students, makers, rng)
    policy = _policy(course, names, people)
    for folder in (course.root / "solutions", course.root / "datasets"):
        if folder.resolve() in out.resolve().parents:
            raise UsageError(f"{out} is inside {folder}: give --out a folder elsewhere.")
    _copy_course(course, names, out)
    write_file(out / POLICY_FILE, yaml.safe_dump(policy, sort_keys=False))
    planted, commands = [], []
    for week, maker in enumerate(makers):
        name = maker.assignment.name
        due = _due(maker.assignment, FIRST_DUE + timedelta(weeks=week), out)
        present = [one for one in people if one.way != "stops" or week < max(1, len(makers) - 2)]
        pairs = _hand_in(maker, present, out / "submissions" / name, rng)
        planted += [[name, source.login, copier.login] for source, copier in pairs]
        times = {one: (due + timedelta(minutes=one.minutes_late(rng))).isoformat(" ") for one in present}
        rows = ([one.login, one.name, f"{one.login}@example.edu", times.get(one, "")] for one in people)
        write_file(out / "rosters" / f"{name}.csv", as_csv(["student", "name", "email", "submitted"], rows))
        commands.append(
            f"grader grade {name} submissions/{name} --roster rosters/{name}.csv --out term/{name}"
        )
    write_file(out / "planted.csv", as_csv(["assignment", "student_a", "student_b"], planted))
    return [*commands, "grader term term", f"grader similar term/{names[-1]}"]


def _policy(course: Course, names: list[str], people: list[Classmate]) -> dict:
    """The course's own if it has one, without its real students."""
    policy: dict = {"format": 1, "slip_days": 3, "drop_lowest": int(len(names) > 2)}
    if (course.root / POLICY_FILE).exists():
        own = read_yaml(course.root / POLICY_FILE, TermPolicy)
        policy = own.model_dump(exclude_unset=True, exclude={"same_student", "weights"})
        policy["weights"] = {name: weight for name, weight in own.weights.items() if name in names}
    return policy | {"accommodations": {people[-1].login: "2 days"}}


def _copy_course(course: Course, names: list[str], out: Path) -> None:
    others = [name for name in course.names() if name not in names]
    for folder in ("solutions", "datasets"):
        if (top := course.root / folder).is_dir():
            shutil.copytree(top, out / folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in others:
        shutil.rmtree(out / "solutions" / name)


def _due(assignment: Assignment, made_up: datetime, out: Path) -> datetime:
    """The copy of an assignment that has no late policy is given one."""
    if policy := assignment.late_policy:
        return datetime.fromisoformat(policy["due"])
    settings = assignment.settings.model_dump(exclude_unset=True) | {"late": {"due": str(made_up), **LATE}}
    write_file(
        out / "solutions" / assignment.name / "assignment.yaml", yaml.safe_dump(settings, sort_keys=False)
    )
    return made_up


def _hand_in(
    maker: Maker, people: list[Classmate], folder: Path, rng: random.Random
) -> list[tuple[Classmate, Classmate]]:
    """Gives the pairs in which the second has copied from the first."""
    work = {one: own_work(maker, one, rng) for one in people}
    careful = [one for one in people if not one.habit]
    copies = min(len(careful) // 2, 1 + len(people) // STUDENTS_FOR_EACH_COPY, 5)
    chosen = rng.sample(careful, 2 * copies)
    pairs = list(zip(chosen[::2], chosen[1::2]))
    for pair in pairs:
        work |= {one: ("nearly-right", pieces) for one, pieces in zip(pair, copied_work(maker, rng))}
    for one, (kind, pieces) in work.items():
        suffix = rng.choice([".py", ".ipynb"])
        text = maker.file(pieces, kind, suffix, f"# Student {one.login}\n", rng)
        write_file(folder / (one.login + suffix), text)
    return pairs
