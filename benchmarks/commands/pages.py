"""Times one request to the site or the marking pages in this process, beside a bare Flask application."""

import json
import re
import resource
import shutil
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from flask import Flask, Response
from flask.testing import FlaskClient

from benchmarks.commands import floors, sites
from benchmarks.commands.classes import CLASS_SIZES, student_id, uploads
from benchmarks.commands.fixtures import Fixtures
from benchmarks.commands.floors import ONE_ROW, Reading
from benchmarks.commands.rows import ROWS, Row, Timing, require
from benchmarks.measure import Cost
from grader.marking import server as review
from grader.site.records import QUIET_SECONDS
from grader.site.web.app import create_app
from grader.site.web.options import SiteOptions

MAX_REQUESTS = 7
ENOUGH_SECONDS = 0.3
SLOW_SECONDS = 3
TOKEN = "token"
NOTHING = Reading("nothing", "")


class Axis(NamedTuple):
    """What grows from the small term to the large one. `unit` is a parameter of `sites.usual_term`."""

    unit: str
    sizes: tuple[int, ...]
    slip_days: int = 3


STUDENTS = Axis("students", CLASS_SIZES)
ASSIGNMENTS = Axis("assignments", (3, 30))
ATTEMPTS = Axis("attempts", (3, 30))


class Campus:
    """A copy of a term, with its site and the marking pages of its PS1. Requests may change it."""

    def __init__(self, fixtures: Fixtures, term: Path) -> None:
        self.term = Path(fixtures.open_things.enter_context(tempfile.TemporaryDirectory(dir=fixtures.made)))
        shutil.copytree(term, self.term, dirs_exist_ok=True)
        self.links = sites.links_in(self.term)
        self.site = create_app(self.term, SiteOptions(upload_rate="1000/minute"))
        self.review = review.create_app(review.ReportRefresher(self.term / "ps1"), TOKEN, sites.TA, False)
        self.work = next(uploads(fixtures, 1))  # the name and the text of a file
        self._turns = count()
        time.sleep(QUIET_SECONDS)  # The site reads a gradebook afresh for as long as it has just changed.

    def signed_in(self, person: str) -> FlaskClient:
        client = self.site.test_client()
        client.get(f"/in/{self.links[person]}")
        return client

    def someone_else(self) -> str:
        """Return the next student in turn, who is never the visitor. A write then leaves the visitor's pages alone."""
        return student_id(1 + next(self._turns) % (len(self.links) - 2))


@dataclass
class Request:
    """A request that is ready to be sent. `values` fill the route's address, and the rest go into its query."""

    client: FlaskClient
    values: dict[str, Any] = field(default_factory=dict)
    body: dict[str, Any] = field(default_factory=dict)  # arguments for the client, such as `json` or `data`


@dataclass(frozen=True)
class Page:
    name: str  # such as `get:student.work`, and after a hyphen what sets this row apart
    prepare: Callable[[Campus], Request]  # not timed
    expected: str | int  # some text of the reply or of its headers, or else the status of a redirect
    reading: Reading = ONE_ROW
    axis: Axis = STUDENTS
    reads_whole_term: bool = False


def add_pages(*pages: Page) -> None:
    for page in pages:
        floor = "Flask"
        if page.reading.query:
            floor += f" reads {page.reading.words}" + " of each assignment" * page.reads_whole_term + ","
        floor += " commits a row," * page.name.startswith("post:") + " returns as many bytes"
        ROWS.append(Row(page.name, partial(_time_page, page), page.axis.sizes, page.axis.unit, floor))


def hidden_fields(client: FlaskClient, path: str) -> dict[str, str]:
    """Return the hidden fields of a page. Where several have one name, the first counts."""
    return dict(reversed(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', client.get(path).text)))


@cache
def campus_of(fixtures: Fixtures, term: Path) -> Campus:
    return Campus(fixtures, term)


def campus_for(fixtures: Fixtures, axis: Axis, size: int) -> Campus:
    return campus_of(fixtures, sites.usual_term(fixtures, slip_days=axis.slip_days, **{axis.unit: size}))


def _time_page(page: Page, fixtures: Fixtures, size: int) -> Timing:
    campus = campus_for(fixtures, page.axis, size)
    seconds, length = time_requests(page, campus)
    books = [campus.term / "ps1/gradebook.sqlite"]
    if page.reads_whole_term:
        books = floors.gradebooks_in(campus.term)
    client = _bare_app(page, books, length, fixtures.scratch / "floor.sqlite").test_client()
    return Timing(Cost(seconds), _median(lambda: _cpu_of(lambda: client.get("/").data)))


def time_requests(page: Page, campus: Campus) -> tuple[float, int]:
    """Return the usual CPU seconds of a page, and the length of its reply."""
    method, endpoint = page.name.partition("-")[0].split(":")
    replies = []

    def visit() -> float:
        request = page.prepare(campus)
        path = request.client.application.url_map.bind("").build(endpoint, request.values, method.upper())
        send = partial(request.client.open, path, method=method.upper(), buffered=True, **request.body)
        seconds = _cpu_of(lambda: replies.append(send()))
        reply = replies[-1]
        text = f"{reply.headers}{reply.data.decode(errors='replace')}"
        if isinstance(page.expected, int):
            require(reply.status_code == page.expected, f"{reply.status}: {text[-1500:]}")
        else:
            require(reply.status_code < 400 and page.expected in text, f"{reply.status}: {text[-1500:]}")
        return seconds

    return _median(visit), len(replies[-1].data)


def _median(visit: Callable[[], float]) -> float:
    """Return the median of several visits. The first compiles templates, so it counts only if it is slow."""
    times = [visit()]
    if times[0] > SLOW_SECONDS:
        return times[0]
    times = [visit()]
    while len(times) < MAX_REQUESTS and sum(times) < ENOUGH_SECONDS:
        times.append(visit())
    return statistics.median(times)


def _cpu_of(action: Callable[[], object]) -> float:
    """Return the CPU seconds of an action, with those of the processes that it starts and waits for."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    before = used()
    action()
    return used() - before


def _bare_app(page: Page, books: list[Path], length: int, log: Path) -> Flask:
    app, content = Flask(__name__), bytes(length)

    @app.get("/")
    def serve() -> Response:
        for book in books if page.reading.query else []:
            with closing(sqlite3.connect(book)) as db:
                for (text,) in db.execute(page.reading.query):
                    json.loads(text)
        if page.name.startswith("post:"):
            with closing(sqlite3.connect(log)) as db:
                db.executescript("CREATE TABLE IF NOT EXISTS log (entry); INSERT INTO log VALUES (1)")
        return Response(content)

    return app
