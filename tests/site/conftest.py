"""A made-up course that is really opened, with its site in this process or served by `grader serve`."""

import csv
import io
import re
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest
from pages.conftest import CHECKS, REFERENCE, SETTINGS, WRITTEN, browser, visit  # noqa: F401

from grader.author.course import Course
from grader.gradebook import Gradebook
from grader.grading.run import Options, grade_class
from grader.site import people
from grader.site.grading_worker import GradingWorker
from grader.site.links import Changes, make_links
from grader.site.opening import open_assignment, publish
from grader.site.standing import term_of
from grader.site.web.app import create_app
from grader.site.web.options import SiteOptions
from grader.site.web.visit import ARRIVED
from grader.site.workers import Checker
from grader.term.store import TermStore

ROSTER = "student,name,email\nada,Ada Ångström,ada@example.edu\nben,Ben <b>Bold,ben@example.edu\ncy,Cy,\n"
PAIRS = """\
student,name,email,group
ada,Ada Ångström,ada@example.edu,red
ben,Ben Bold,ben@example.edu,red
cy,Cy Diaz,cy@example.edu,
dee,Dee Eze,dee@example.edu,
"""
_FIRST_DUE = datetime.now(timezone.utc).replace(second=59, microsecond=0) - timedelta(days=10, hours=12)
DUE = {"spread": _FIRST_DUE, "second": _FIRST_DUE + timedelta(days=7)}
"""Work that is handed in now is 11 days late for the first, and 4 days late for the second."""
RIGHT = REFERENCE + '\nwhy = "It maximises the likelihood."\n'
WORK = SimpleNamespace(
    right=RIGHT,
    wrong=RIGHT.replace("/ len(X)", "/ (len(X) - 1)"),
    wrong_in_secret=RIGHT.replace("return X.mean(axis=0)", "return X.mean(axis=0) + (X.max() > 1000)"),
    worthless="def centre(X):\n    return [3, 4]\n",
)


def links_in(path):
    with path.open(encoding="utf-8") as file:
        return {row["student"] or row["name"]: row["link"] for row in csv.DictReader(file)}


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def make_course(root, roster, due_times):
    """Write a course with three slip days, give its class their links, and open each assignment."""
    write(root, {"roster.csv": roster, "course.yaml": "slip_days: 3\n"})
    changes = Changes(root / "roster.csv", ["Sam", "Kim <kim@example.edu>"])
    make_links(root / "term", changes, "http://localhost", root / "links.csv")
    for name, due in due_times.items():
        late = f"late: {{due: '{due:%F %T%z}', percent_per_day: 10}}\n"
        files = {
            "assignment.yaml": SETTINGS.replace("Spread", name.title()) + late,
            "written.yaml": WRITTEN,
            "reference.py": REFERENCE,
            "checks.py": CHECKS,
        }
        write(root / "solutions" / name, files)
        open_assignment(root / "term", Course(root).assignment(name), None)
    return root


@pytest.fixture(scope="session")
def opened_course(tmp_path_factory):
    """One assignment that was due an hour ago, so that all work is a day late."""
    due = datetime.now(timezone.utc) - timedelta(hours=1)
    return make_course(tmp_path_factory.mktemp("site"), ROSTER, {"spread": due})


@pytest.fixture(scope="session")
def two_week_course(tmp_path_factory):
    """Two assignments, due a week apart. Ada and Ben are partners."""
    return make_course(tmp_path_factory.mktemp("weeks"), PAIRS, DUE)


@pytest.fixture(scope="session")
def checker(opened_course):
    """One for all tests, since starting a sandbox costs more than a check."""
    with closing(Checker(opened_course / "term", [opened_course], 0)) as checker:
        yield checker


class Campus:
    """A copy of the course. Its workers take a step only when they are told to."""

    work, due, pairs = WORK, DUE, PAIRS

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

    def hand_in(self, who, content, filename="spread.py", name="spread", days_late=None):
        """Hand in as a program does: now, or an hour before it would be more than `days_late` days late."""
        environ = {}
        if days_late is not None:
            environ[ARRIVED] = (DUE[name] + timedelta(days=days_late, hours=-1)).timestamp()
        return self.visitor().post(
            f"{self.links[who]}/{name}",
            data=content,
            query_string={"filename": filename},
            environ_overrides=environ,
        )

    def upload(self, client, **files):
        """Hand in as a browser does, and follow the redirect."""
        chosen = [(io.BytesIO(text.encode()), f"{name}.py") for name, text in files.items()]
        return client.get(self.post(client, "/work/spread", file=chosen).location)

    def mail(self, who, content, name="spread"):
        """Grade a file that came by email, as the manual says."""
        write(self.root, {f"mail/{who}.py": content})
        assignment = Course(self.root).assignment(name)
        grade_class(assignment, self.root / f"mail/{who}.py", self.term / name, Options(jobs=1))

    def hidden_fields(self, client, path):
        """Return the hidden fields of a page's first form, apart from the token."""
        found = re.findall(r'type="hidden" name="(?!csrf)([^"]+)" value="([^"]*)"', client.get(path).text)
        return dict(reversed(found))

    def extend(self, who, length, name="spread", by="Sam"):
        client, path = self.visitor(by), "/staff/extensions"
        typed = {"assignment": name, "student": who, "length": length, "reason": "Ill"}
        return self.post(client, path, **self.hidden_fields(client, path), **typed)

    def reply(self, by="Sam", **typed):
        """Answer the oldest regrade request."""
        client, path = self.visitor(by), "/staff/regrades"
        return self.post(client, path, **{**self.hidden_fields(client, path), "reply": "Agreed", **typed})

    def check(self):
        with TermStore(self.term) as site:
            while self.checker.step(site):
                pass

    def settle(self):
        self.check()
        with TermStore(self.term) as site:
            GradingWorker(self.term, [self.root], 1, None).step(site)

    def publish(self, withdraw=False, name="spread"):
        return "\n".join(publish(self.term, name, withdraw))

    def grade(self, student, name="spread"):
        with Gradebook(self.term / name) as book:
            return book.grade(student)

    def scores(self, name="spread"):
        with Gradebook(self.term / name) as book:
            return {row["student"]: row["score"] for row in book.rows()}

    def standing(self, student, name="spread"):
        with TermStore(self.term) as site:
            (member,) = people.matching(people.students(site, removed_too=True), student)
            term = term_of(site, member)
        return next(standing for standing in term.standings if standing.name == name)

    def make_links(self, roster=None, out="links.csv", **changes):
        """Run `grader links`. A roster may be given as its text."""
        if isinstance(roster, str):
            write(self.root, {"new.csv": roster})
            roster = self.root / "new.csv"
        said = make_links(self.term, Changes(roster, **changes), None, self.root / out)
        return "\n".join(said), links_in(self.root / out)

    def command(self, *words):
        command = [sys.executable, "-m", "grader", *words]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, timeout=300)


@pytest.fixture
def campus(opened_course, checker, tmp_path):
    return Campus(shutil.copytree(opened_course, tmp_path / "course"), checker)


@pytest.fixture
def weeks(two_week_course, checker, tmp_path):
    return Campus(shutil.copytree(two_week_course, tmp_path / "weeks"), checker)


@pytest.fixture
def campus_in(checker):
    """Gives a function that makes a Campus of any course's folder."""
    return lambda root: Campus(root, checker)


@pytest.fixture
def served(campus):
    yield from serve(campus)


@pytest.fixture(scope="module")
def served_weeks(two_week_course, checker, tmp_path_factory):
    """One site for a file's tests, so each must keep to students or an assignment of its own."""
    yield from serve(
        Campus(shutil.copytree(two_week_course, tmp_path_factory.mktemp("served") / "weeks"), checker)
    )


@pytest.fixture
def serve_campus():
    """Gives a function that serves any Campus during a `with` block."""
    return contextmanager(serve)


def serve(campus):
    """Serve a course with `grader serve`, under a prefix. It must log nothing."""
    command = [sys.executable, "-m", "grader", "serve", "term", "--port", "0", "--jobs", "1"]
    command += ["--url", "http://127.0.0.1/ml", "--max-upload-mb", "0.1"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=campus.root, **output) as server:
        try:
            campus.address = re.search(r"http://\S+", server.stdout.readline())[0]
            campus.browser_links = {
                k: v.replace("http://localhost/", campus.address) for k, v in campus.links.items()
            }
            yield campus
        finally:
            server.terminate()
        log = server.stdout.read()
    assert server.returncode == 0 and len(log.splitlines()) == 2, log
