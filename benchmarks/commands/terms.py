"""Times the commands for a whole term and for its site."""

import zipfile
from pathlib import Path

from benchmarks.commands import sites
from benchmarks.commands.classes import CLASS_SIZES
from benchmarks.commands.courses import problem_set
from benchmarks.commands.fixtures import Fixtures, fixture
from benchmarks.commands.floors import ALL_RESULTS, ALL_ROWS, ONE_ROW, beside_reading, words_for
from benchmarks.commands.rows import Timing, grader, require, row
from benchmarks.commands.sites import usual_term
from benchmarks.commands.staff import SERVER, read_table, visit_server
from grader.term.store import Opened, TermStore

WEEKS = 12
AGAIN = "The next run, which changes nothing"


def _total(fixtures: Fixtures, term: Path, students: int) -> Timing:
    timing = beside_reading(fixtures, ALL_ROWS, term, "term", term, "--course", sites.policy(fixtures, 3))
    require(len(read_table(term / "term.csv")) == students, timing.cost.output)
    return timing


@row("term", CLASS_SIZES, "students, 2 assignments", words_for(ALL_ROWS), shows_memory=True)
def term_by_students(fixtures: Fixtures, students: int) -> Timing:
    return _total(fixtures, fixtures.copy(usual_term(fixtures, students)), students)


@row("term-assignments", (3, 30), "assignments, 100 students", words_for(ALL_ROWS))
def term_by_assignments(fixtures: Fixtures, assignments: int) -> Timing:
    return _total(fixtures, fixtures.copy(usual_term(fixtures, assignments=assignments)), 100)


@row("term-first-large", (1000,), f"students, {WEEKS} assignments", AGAIN, shows_memory=True, is_heavy=True)
@row("term-first", (100,), f"students, {WEEKS} assignments", AGAIN, shows_memory=True)
def first_term(fixtures: Fixtures, students: int) -> Timing:
    term = fixtures.copy(sites.untotalled_term(fixtures, students, WEEKS, 3))
    first = _total(fixtures, term, students).cost
    return Timing(first, grader("term", term, "--course", sites.policy(fixtures, 3), cwd=term).cpu)


@row("backup", CLASS_SIZES, "students", words_for(ALL_RESULTS))
def backup(fixtures: Fixtures, students: int) -> Timing:
    term = usual_term(fixtures, students)
    timing = beside_reading(fixtures, ALL_RESULTS, term, "backup", term, "--out", "term.zip")
    with zipfile.ZipFile(fixtures.scratch / "term.zip") as archive:
        require("ps1/gradebook.sqlite" in archive.namelist(), timing.cost.output)
    return timing


@fixture
def backed_up(fixtures: Fixtures, folder: Path, students: int) -> None:
    grader("backup", usual_term(fixtures, students), "--out", "term.zip", cwd=folder)


@row("restore-term", CLASS_SIZES, "students", words_for(ALL_RESULTS))
def restore_term(fixtures: Fixtures, students: int) -> Timing:
    saved, term = backed_up(fixtures, students) / "term.zip", fixtures.scratch / "term"
    term.mkdir()
    timing = beside_reading(fixtures, ALL_RESULTS, term, "restore", term, saved)
    require(len(read_table(term / "ps1/grades.csv")) == students, timing.cost.output)
    return timing


@row("links", CLASS_SIZES, "students", "Python writes as many bytes")
def links(fixtures: Fixtures, students: int) -> Timing:
    term, roster = fixtures.copy(sites.empty_site(fixtures)), sites.write_roster(fixtures.scratch, students)
    words = "links", term, "--roster", roster, "--url", "http://localhost", "--out", term / "links.csv"
    timing = beside_reading(fixtures, ONE_ROW._replace(query="SELECT value FROM facts LIMIT 1"), term, *words)
    require(len(sites.links_in(term)) == students, timing.cost.output)
    return timing


def _ps1_on(term: Path) -> Opened:
    with TermStore(term) as site:
        return site.assignments()["ps1"]


@row("open", CLASS_SIZES, "students", words_for(ALL_ROWS))
def open_assignment(fixtures: Fixtures, students: int) -> Timing:
    course, term = problem_set(fixtures, "ps1"), fixtures.scratch / "term"
    roster = sites.write_roster(fixtures.scratch, students)
    grader(
        "links",
        term,
        "--roster",
        roster,
        "--url",
        "http://localhost",
        "--out",
        "links.csv",
        cwd=fixtures.scratch,
    )
    timing = beside_reading(fixtures, ALL_ROWS, term, "open", term, "ps1", "--course", course)
    require(
        _ps1_on(term).is_open and len(read_table(term / "ps1/grades.csv")) == students, timing.cost.output
    )
    return timing


@row("close", CLASS_SIZES, "students", words_for(ALL_ROWS))
def close(fixtures: Fixtures, students: int) -> Timing:
    term = fixtures.copy(usual_term(fixtures, students))
    timing = beside_reading(fixtures, ALL_ROWS, term, "close", term, "ps1")
    require(_ps1_on(term).closed, timing.cost.output)
    return timing


@row("publish", CLASS_SIZES, "students", words_for(ALL_ROWS))
def publish(fixtures: Fixtures, students: int) -> Timing:
    term = fixtures.copy(usual_term(fixtures, students))
    timing = beside_reading(fixtures, ALL_ROWS, term, "publish", term, "ps1")
    require(_ps1_on(term).published, timing.cost.output)
    return timing


@row("serve", CLASS_SIZES, "students", SERVER)
def serve(fixtures: Fixtures, students: int) -> Timing:
    """Time the site up to its first page. Its workers are still starting then, and site_load.py measures them."""
    term = fixtures.copy(usual_term(fixtures, students))
    return visit_server(fixtures, "health", "to_check", "serve", term, "--port", "0", "--jobs", "1")
