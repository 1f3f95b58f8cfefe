"""A tiny course and a made-up class, for tests of the TA's commands."""

import csv
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

SETTINGS = """\
title: Problem Set 1
seed: a-secret-for-tests
points: 10
limits:
  cpu_seconds: 0.5
"""
LATE = """\
late:
  due: 2026-02-03 23:59
  timezone: America/New_York
  grace_minutes: 10
  percent_per_day: 10
  max_percent: 50
"""
REFERENCE = '''\
import numpy as np


def mean(x):
    """The mean of the numbers in x."""
    return np.mean(x)


def variance(x):
    """The maximum-likelihood variance of the numbers in x."""
    return np.var(x)
'''
CHECKS = '''\
import numpy as np
import reference

from grader import Problem

mean = Problem(reference.mean)
mean.example(x=np.array([1.0, 2.0, 6.0]))


@mean.case(points=4)
def ordinary(rng):
    """Averages some numbers."""
    return dict(x=rng.normal(size=5))


variance = Problem(reference.variance)
variance.example(x=np.array([1.0, 3.0]))


@variance.case(points=3)
def spread(rng):
    """Measures spread."""
    return dict(x=rng.normal(size=5))


@variance.case(points=1)
def constant(rng):
    """Equal numbers have none."""
    return dict(x=np.full(3, 2.0))


@variance.mistake
def divides_by_n_minus_1(x):
    """That is the unbiased estimate."""
    return np.var(x, ddof=1)
'''
WRITTEN = """\
questions:
  - name: why
    title: Why divide by N
    points: 2
    question: Why does the estimate divide by N?
    model_answer: It maximises the likelihood.
    rubric:
      - {text: Names the likelihood, points: 1.5}
      - {text: Mentions bias, points: 0.5}
"""

RIGHT = "def mean(x):\n    return sum(x) / len(x)\n\n\ndef variance(x):\n    return x.var()\n"  # 8 points
NEARLY = RIGHT.replace("x.var()", "x.var(ddof=1)")  # 5 points
HALF = RIGHT.partition("def variance")[0]  # 4 points


def answered(code, answer="It maximises the likelihood."):
    return f'{code}\n\nwhy = """{answer}"""\n'


def notebook(code):
    cell = {"cell_type": "code", "metadata": {}, "source": code, "outputs": [], "execution_count": None}
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})


def canvas(**scores):
    """A gradebook export of Ada, Bo and Cy, whose ids are 1, 2 and 3."""
    people = enumerate(["Ada King", "Bo Berg", "Cy Diaz"], 1)
    rows = [f"{name},{n},A,{scores.get(name.split()[0].lower(), '')}" for n, name in people]
    return "\n".join(["Student,ID,Section,Problem Set 1 (88)", "Points Possible,,,10.00", *rows])


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


class Desk:
    """A TA's working folder, which is also the course."""

    def __init__(self, root: Path):
        self.root, self.out = root, root / "graded"
        files = {"assignment.yaml": SETTINGS, "reference.py": REFERENCE, "checks.py": CHECKS}
        write(root / "solutions/ps1", files | {"written.yaml": WRITTEN})
        for folder in ("assignments", "datasets"):
            (root / folder).mkdir()

    def copy_from(self, other):
        """Take all the files of a desk that several tests share."""
        shutil.copytree(other.root, self.root, dirs_exist_ok=True)
        return self

    def write(self, files):
        write(self.root, files)

    def edit(self, name, old, new, times=-1):
        path = self.root / "solutions/ps1" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, times))

    def set_late_policy(self):
        self.write({"solutions/ps1/assignment.yaml": SETTINGS + LATE})

    def grade(self, source="class", **options):
        """In this process, which is quicker than the command. Gives the summary.

        Students' code is sandboxed as ever. Only the sandbox's test of itself is skipped, which `run` makes.
        """
        from grader.author.course import Course
        from grader.grading.run import Options, grade_class
        from grader.term.following import follow

        if "roster" in options:
            options["roster"] = self.root / options["roster"]
        assignment = Course.find(self.root).assignment("ps1")
        summary = grade_class(
            assignment,
            source and self.root / source,
            self.out,
            Options(**{"jobs": 1, "by": "sam", "unconfined": True} | options),
            follow_up=lambda: follow(self.out, self.root),
        )
        return "\n".join(summary.lines)

    def adjust(self, text):
        from grader.grading.adjustments import adjust
        from grader.term.following import follow

        self.write({"adjustments.csv": text})
        with self.book() as book:
            return "\n".join(adjust(book, self.root / "adjustments.csv", "sam") + follow(book.folder))

    def export(self, platform, content, include=(), scale=None, raw=False):
        """Gives each written row's score, by its first cell, and what was said."""
        from grader.platforms.exports.upload import write_uploads

        self.write({"platform.csv": content})
        given, out = self.root / "platform.csv", self.root / "upload.csv"
        with self.book() as book:
            said = write_uploads(book, platform, given, out, None, None, include, scale, raw)
        header, *rows = csv.reader(out.read_text(encoding="utf-8-sig").splitlines())
        at = next(
            at
            for at, heading in enumerate(header)
            if re.match("Problem Set|Grade$|Valutazione$|Cijfer$", heading)
        )
        return {row[0]: row[at] for row in rows if row[0] != "Points Possible"}, "\n".join(said)

    def flags(self):
        with self.book() as book:
            return {row["student"]: sorted(row["flag_kinds"].values()) for row in book.rows() if row["flags"]}

    def book(self):
        from grader.gradebook import Gradebook

        return Gradebook(self.out)

    def start(self, *arguments, **popen):
        command = [sys.executable, "-m", "grader", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.root, **pipes, **popen)

    def run(self, *arguments, status=0, **popen):
        with self.start(*arguments, **popen) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output
        assert "Traceback" not in output
        return output

    def call(self, name, *arguments, status=0):
        """As `run`, but in this process and on one core, which is quicker."""
        from typer.testing import CliRunner

        from grader.cli import build_app
        from grader.errors import GraderError

        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.root)
            jobs = ["--jobs", "1"] if name == "grade" else []
            try:
                done = CliRunner().invoke(build_app(), [name, *arguments, *jobs], catch_exceptions=False)
                said, exit_status = done.output, done.exit_code
            except GraderError as error:
                if not status:
                    raise
                said, exit_status = str(error), error.exit_status
        assert exit_status == status, said
        return said

    def table(self, name="grades.csv"):
        with (self.out / name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, name):
        return {row["student"]: row[name] for row in self.table()}

    def result(self, stem):
        return json.loads((self.out / "results" / f"{stem}.json").read_text())
