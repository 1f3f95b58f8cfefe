"""Made-up students for an assignment, and the score that each has earned."""

import json
import random
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.workloads import SIX, Workload

Cell = dict[str, Any]
Scores = dict[str, float]
SHARE_WITH_OWN_DRAWS = 0.9  # of the students: nobody else's sampler returns the same numbers


@dataclass
class Student:
    name: str
    answers: dict[str, str]
    score: float
    workload: Workload = field(default_factory=lambda: SIX)
    knock_on: int = 0  # points that a grader without carry-forward takes too

    def script(self) -> str:
        return "\n\n\n".join([self.workload.imports, *self.answers.values()]) + "\n"

    def notebook(self) -> str:
        return notebook(
            [cell("imports", self.workload.imports), *(cell(*answer) for answer in self.answers.items())]
        )


def make_class(count: int, workload: Workload = SIX, seed: int = 0) -> list[Student]:
    """Make students who each mix the workload's right answers. Every third has one wrong answer."""
    rng = random.Random(seed)
    return [_make_student(number, workload, rng) for number in range(1, count + 1)]


def _make_student(number: int, workload: Workload, rng: random.Random) -> Student:
    answers = {name: rng.choice(sources) for name, sources in workload.right_answers.items()}
    score, knock_on = len(answers), 0
    if number % 3 == 0:
        slip = list(workload.slips)[number // 3 % len(workload.slips)]
        answers[slip] = workload.reference[slip].replace(*workload.slips[slip])
        score -= 1
        if slip in workload.spreading_slips:
            knock_on = sum(f"{slip}(" in source for name, source in answers.items() if name != slip)
    if rng.random() < SHARE_WITH_OWN_DRAWS:
        # A few samplers stand in for the many ways in which real ones use up their random numbers.
        heading, _, body = answers[workload.sampler].partition("\n")
        answers[workload.sampler] = f"{heading}\n    {workload.spare_draws.format(count=number)}\n{body}"
    # No two students have a function in common, even once it is parsed.
    own_name = rf"\1answer_{number} = \2\n\1return answer_{number}"
    answers = {name: re.sub(r"( +)return (.+)", own_name, source) for name, source in answers.items()}
    return Student(f"student{number:05}", answers, score, workload, knock_on)


def hand_in(students: list[Student], folder: Path, suffix: str = ".ipynb") -> Path:
    folder.mkdir(parents=True)
    for student in students:
        text = student.notebook() if suffix == ".ipynb" else student.script()
        (folder / f"{student.name}{suffix}").write_text(text, "utf-8")
    return folder


def require_scores(grader: str, students: list[Student], scores: Scores, carries: bool = True) -> None:
    """No grader may be fast by failing."""
    for student in students:
        if scores.get(student.name) != (due := student.score - (0 if carries else student.knock_on)):
            sys.exit(f"{grader} gave {student.name} {scores.get(student.name)}, and not {due}.")


def cell(name: str, source: str, **metadata: Any) -> Cell:
    return {
        "cell_type": "code",
        "id": name,
        "metadata": metadata,
        "source": source,
        "execution_count": None,
        "outputs": [],
    }


def notebook(cells: list[Cell]) -> str:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    )
