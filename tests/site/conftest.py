"""A made-up course that is really opened, with its site in this process or served by `grader serve`."""

import csv
import io
import re
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from pages.conftest import CHECKS, REFERENCE, SETTINGS, WRITTEN, browser, visit  # noqa: F401

from grader.author.course import Course
from grader.gradebook import Gradebook
from grader.gradebook.site import Site
from grader.grading.site.checker import Checker
from grader.grading.site.keeper import Keeper
from grader.grading.site.links import Changes, make_links
from grader.grading.site.opening import open_assignment, publish
from grader.web.site.app import create_app
from grader.web.site.visit import SiteOptions

ROSTER = "student,name,email\nada,Ada Ångström,ada@example.edu\nben,Ben <b>Bold,ben@example.edu\ncy,Cy,\n"
RIGHT = REFERENCE + '\nwhy = "It maximises the likelihood."\n'
WORK = SimpleNamespace(
    right=RIGHT,
    wrong=RIGHT.replace("/ len(X)", "/ (len(X) - 1)"),
    wrong_in_secret=RIGHT.replace("return X.mean(axis=0)", "return X.mean(axis=0) + (X.max() > 1000)"),
)


def links_in(path):
    with path.open(encoding="utf-8") as file:
        return {row["student"] or row["name"]: row["link"] for row in csv.DictReader(file)}


@pytest.fixture(scope="session")
def opened_course(tmp_path_factory):
    """Due an hour ago, so that all work is a day late."""
    root, due = tmp_path_factory.mktemp("site"), datetime.now(timezone.utc) - timedelta(hours=1)
    files = {
        "roster.csv": ROSTER,
        "course.yaml": "slip_days: 3\n",
        "solutions/spread/assignment.yaml": f"{SETTINGS}late: {{due: '{due:%F %T%z}', percent_per_day: 10}}\n",
        "solutions/spread/written.yaml": WRITTEN,
        "solutions/spread/reference.py": REFERENCE,
        "solutions/spread/checks.py": CHECKS,
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    changes = Changes(root / "roster.csv", ["Sam", "Kim <kim@example.edu>"], [], False, [])
    make_links(root / "term", changes, "http://localhost", root / "links.csv")
    open_assignment(root / "term", Course(root).assignment("spread"), None)
    return root


@pytest.fixture(scope="session")
def checker(opened_course):
    """One for all tests, since starting a sandbox costs more than a check."""
    with closing(Checker(opened_course / "term", [opened_course], 0)) as checker:
        yield checker


class Campus:
    """A copy of the course. Its workers take a step only when they are told to."""

    work = WORK

    def __init__(self, root, checker):
        self.root, self.term, self.checker = root, root / "term", checker
        self.links = links_in(root / "links.csv")
        self.serve()

    def serve(self, **options):
        self.app = create_app(self.term, SiteOptions(**options))

    def visitor(self, who=None):
        client = self.app.test_client()
        assert not who or client.get(self.links[who]).status_code == 303
        return client

    def post(self, client, path, **form):
        """As a form on one of our pages would."""
        page = client.get("/", follow_redirects=True).text
        token = re.search(r'name="csrf_token" value="([^"]+)"', page)
        return client.post(path, data={"csrf_token": token[1] if token else "", **form})

    def hand_in(self, who, content, filename="spread.py"):
        return self.visitor().post(
            f"{self.links[who]}/spread", data=content, query_string={"filename": filename}
        )

    def upload(self, client, **files):
        chosen = [(io.BytesIO(text.encode()), f"{name}.py") for name, text in files.items()]
        return self.post(client, "/work/spread", file=chosen)

    def check(self):
        with Site(self.term) as site:
            while self.checker.step(site):
                pass

    def settle(self):
        self.check()
        with Site(self.term) as site:
            Keeper(self.term, [self.root], 1, None).step(site)

    def publish(self, withdraw=False):
        return "\n".join(publish(self.term, "spread", withdraw))

    def grade(self, student):
        with Gradebook(self.term / "spread") as book:
            return book.grade(student)

    def make_links(self, roster=None, staff=(), replace=(), remove=(), out="links.csv"):
        changes = Changes(roster, list(staff), list(replace), False, list(remove))
        said = make_links(self.term, changes, None, self.root / out)
        return "\n".join(said), links_in(self.root / out)

    def command(self, *words):
        command = [sys.executable, "-m", "grader", *words]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, timeout=300)


@pytest.fixture
def campus(opened_course, checker, tmp_path):
    return Campus(shutil.copytree(opened_course, tmp_path / "course"), checker)


@pytest.fixture
def served(campus):
    """The same course from `grader serve`, under a prefix."""
    command = [sys.executable, "-m", "grader", "serve", "term", "--port", "0", "--jobs", "1"]
    command += ["--url", "http://127.0.0.1/ml", "--max-upload-mb", "0.1"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=campus.root, **output) as server:
        try:
            campus.address = re.search(r"http://\S+", server.stdout.readline())[0]
            campus.links = {
                k: v.replace("http://localhost/", campus.address) for k, v in campus.links.items()
            }
            yield campus
        finally:
            server.terminate()
        log = server.stdout.read()
    assert server.returncode == 0 and len(log.splitlines()) == 2, log
