"""Times `pull` and `push` against the tests' stand-in for Canvas, which listens on this machine only."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

from benchmarks.commands import classes
from benchmarks.commands.classes import CLASS_SIZES, student_id
from benchmarks.commands.fixtures import Fixtures
from benchmarks.commands.rows import Timing, grader, python, require, row
from benchmarks.environment import CHILDREN
from tests import local_canvas
from tests.local_canvas import LocalCanvas

FLOOR = "Python makes as many requests, and writes as many bytes"
PAGE = 100  # items in a reply, as on the real Canvas


@contextmanager
def _canvas(students: int) -> Iterator[LocalCanvas]:
    with closing(LocalCanvas()) as canvas, mock.patch.object(local_canvas, "PAGE", PAGE):
        canvas.assignment |= {"name": classes.TITLE, "points_possible": 100.0}
        for number in range(students):
            canvas.enrol(int(student_id(number)), "Up, Made", f"login{number}")
        yield canvas


def _time(fixtures: Fixtures, canvas: LocalCanvas, *words: str | Path) -> Timing:
    settings = {
        "CANVAS_API_URL": canvas.site,
        "CANVAS_API_TOKEN": local_canvas.TOKEN,
        "no_proxy": "127.0.0.1",
    }
    cost = grader(*words, cwd=fixtures.scratch, env=settings)
    job = urlsplit(canvas.site).port, len(canvas.requests), sum(map(len, canvas.files.values()))
    return Timing(cost, python(CHILDREN / "plain_requests.py", *map(str, job), cwd=fixtures.scratch).cpu)


@row("pull", CLASS_SIZES, "students", FLOOR)
def pull(fixtures: Fixtures, students: int) -> Timing:
    with _canvas(students) as canvas:
        for user, (name, text) in zip(canvas.users, classes.uploads(fixtures, students)):
            canvas.hand_in(user, {name: text})
        timing = _time(fixtures, canvas, "pull", canvas.address, "--out", "pulled")
    require(len(list(fixtures.scratch.glob("pulled/**/*ps1.*"))) == students, timing.cost.output)
    return timing


@row("push", CLASS_SIZES, "students", FLOOR)
def push(fixtures: Fixtures, students: int) -> Timing:
    folder = fixtures.copy(classes.graded_class(fixtures, students))
    with _canvas(students) as canvas:
        timing = _time(fixtures, canvas, "push", folder, canvas.address, "--yes")
    sent = [user for user, score in canvas.scores().items() if score is not None and canvas.pages(user)]
    require(len(sent) > students / 2, timing.cost.output)
    return timing
