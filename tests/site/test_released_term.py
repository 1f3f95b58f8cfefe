"""A term that the last release made opens whole. `released-term/` has a dump of each of its databases."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from grader.errors import UsageError
from grader.gradebook import published
from grader.term.run import total_term
from grader.term.store import TermStore

DUMPS = Path(__file__).with_name("released-term")
PLACES = {
    "site": "site.sqlite",
    "totals": ".term/gradebook.sqlite",
    "spread": "spread/gradebook.sqlite",
    "second": "second/gradebook.sqlite",
}
KEPT = {
    "people": "staff, id, name, keys, team, link",
    "uploads": "id, student, assignment, number, received, filename, size, sha256, found, state, checker,"
    " has_work, summary, report",
    "regrades": "*",
    "contents": "*",
    "assignments": "name, opens, published, handout, public_plan",
}


def read(path):
    with closing(sqlite3.connect(path)) as db:
        return [db.execute(f"SELECT {columns} FROM {table}").fetchall() for table, columns in KEPT.items()]


@pytest.fixture
def old_term(tmp_path):
    """Ada and Ben are partners, Dee has been removed, and Ben's upload for `second` is in the queue."""
    for dump, place in PLACES.items():
        (tmp_path / "term" / place).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(tmp_path / "term" / place)) as db:
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript((DUMPS / f"{dump}.sql").read_text(encoding="utf-8"))
    (tmp_path / "links.csv").write_bytes((DUMPS / "links.csv").read_bytes())
    (tmp_path / "course.yaml").write_text("slip_days: 1\n")
    return tmp_path / "term"


def test_it_keeps_every_link_upload_request_mark_and_score(old_term, campus_in):
    before = read(old_term / "site.sqlite")
    campus = campus_in(old_term.parent)
    assert all(before) and read(old_term / "term.sqlite") == before
    assert read(old_term / ".backups/format-1/site.sqlite") == before
    assert not (old_term / "site.sqlite").exists() and not (old_term / ".term").exists()
    with TermStore(old_term) as site:
        assert published.exported(site, "canvas 9") == {"3": ["85"]}

    scores = {"ada": 8.5, "ben": 5.5, "cy": 9, "dee": 7}
    assert campus.scores() == scores and (old_term / "spread/backups/format-2.sqlite").exists()
    feedback = campus.visitor("ada").get("/work/spread/feedback").text
    assert "So it was" in feedback and "Name the likelihood." in feedback
    assert "Please look again" in campus.visitor("Sam").get("/staff/regrades").text
    assert campus.visitor().get(campus.links["dee"]).status_code == 403
    assert campus.visitor("ada").get("/work/spread/attempts/1/file").text == campus.work.right

    campus.make_links("student,group\nada,blue\nben,green\ncy,blue\n")
    campus.settle()
    total_term(old_term)
    assert campus.scores() == scores
    assert campus.scores("second") == {"ada": 4, "ben": 4, "cy": 8}
    with (old_term / "term.csv").open(encoding="utf-8") as file:
        totals = {row["student"]: row["total"] for row in csv.DictReader(file)}
    assert totals == {"ada": "62.5", "ben": "47.5", "cy": "85", "dee": "35"}
    assert [request.after for request in campus.standing("ada").requests] == [3]


def test_the_released_submit_finds_all_that_it_reads_in_a_reply(old_term, campus_in):
    campus = campus_in(old_term.parent)
    receipt = campus.hand_in("cy", campus.work.wrong, name="second").json["receipt"]
    assert {"sha256", "attempt", "name", "student", "received", "late"} <= receipt.keys()
    campus.check()
    check = campus.visitor().get(f"{campus.links['cy']}/second/{receipt['attempt']}").json["check"]
    assert check["has_work"] and {"summary", "notes"} <= check.keys()
    failed = next(problem for problem in check["problems"] if problem["tone"] == "bad")
    assert failed["name"] == "spread" and failed["verdict"] and {len(row) for row in failed["rows"]} == {2}


def test_an_upgrade_waits_for_the_old_site_and_leaves_a_damaged_term_alone(old_term):
    with FileLock(old_term / ".serve.lock"), pytest.raises(UsageError, match="Stop it"):
        TermStore(old_term)
    (old_term / "site.sqlite").write_bytes(b"")
    with pytest.raises(UsageError, match="cannot be upgraded"):
        TermStore(old_term, create=True)
    assert (old_term / ".term/gradebook.sqlite").exists() and not list(old_term.glob("*term.sqlite*"))


def test_a_term_that_has_lost_its_site_is_not_upgraded(old_term):
    (old_term / "site.sqlite").unlink()
    with pytest.raises(UsageError, match=r"site\.sqlite.* is gone"):
        total_term(old_term)
    assert not (old_term / "term.sqlite").exists()


def test_the_attempt_that_counted_before_the_upgrade_goes_on_counting(old_term, campus_in):
    # Cy had also mailed other work. It came last, but the released version counted the site's upload.
    with closing(sqlite3.connect(old_term / "spread/gradebook.sqlite")) as db, db:
        db.execute(
            "INSERT INTO attempts SELECT NULL, 'cy', '0', digest, seen,"
            " json_set(details, '$.submitted', NULL, '$.tops', json('[]')), NULL"
            " FROM attempts WHERE id = 2"
        )
    campus = campus_in(old_term.parent)
    scores = campus.scores()
    campus.make_links("student\neve\n")
    campus.settle()
    assert campus.scores() == scores | {"eve": None}
    assert "which_attempt" in campus.grade("cy")["flag_kinds"].values()

    campus.publish(withdraw=True)
    campus.hand_in("cy", campus.work.worthless)
    campus.settle()
    assert campus.scores()["cy"] < scores["cy"]
