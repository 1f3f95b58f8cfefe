"""What is taken and what is refused, the queue, and the commands beside the site."""

import io
import json
import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from filelock import FileLock
from pages.driving import eventually

from grader.author.course import Course
from grader.errors import UsageError
from grader.gradebook import Gradebook
from grader.grading.folder import borrowed, restore, sole_use
from grader.grading.run import Options, grade_class
from grader.sandbox.host import doctor
from grader.site import grading_worker, uploads
from grader.site.opening import open_assignment
from grader.site.web import server
from grader.site.web.visit import ARRIVED
from grader.term.store import TermStore


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_a_wrong_file_is_refused_with_its_cause(campus):
    campus.serve(max_upload_mb=0.1, upload_rate="100/minute")
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": campus.work.right}]})
    assert campus.hand_in("ada", notebook, "spread (1).ipynb").json["receipt"]["found"] == [
        "spread (1).ipynb"
    ]
    for filename, content, status, cause in [
        ("spread.py", "", 400, "is empty"),
        ("spread.py", " \n", 400, "is empty"),
        ("spread.pdf", "%PDF-1.4 and so on", 400, "PDF"),
        ("spread.ipynb", notebook[:-30], 400, "cut short"),
        ("spread.ipynb", "<!DOCTYPE html><html>", 400, "saved web page"),
        ("ps2.py", "def other():\n    return 1\n", 400, "No answer to spread"),
        ("spread.zip", zipped({"spread.py": campus.work.right})[:-40], 400, "damaged"),
        ("spread.zip", zipped({}), 400, "No .py or .ipynb"),
        ("spread.zip", zipped({"spread.py": campus.work.right + "#" * 600_000}), 400, "Unpacked"),
        ("spread.py", campus.work.right + "#" * 110_000, 413, "limit of 0.1 MB"),
    ]:
        reply = campus.hand_in("ada", content, filename)
        assert (reply.status_code, cause in reply.json["error"]) == (status, True), reply.json
        assert reply.json["error"].endswith("Any earlier attempt still counts.")
    assert "limit of 0.1 MB" in campus.upload(campus.visitor("ada"), spread="#" * 200_000).text
    with TermStore(campus.term) as site:
        assert len(uploads.of_student(site, "ada", "spread")) == 1


def test_the_latest_work_counts_and_an_untouched_hand_out_does_not(campus):
    ada = campus.visitor("ada")
    campus.hand_in("ada", campus.work.wrong)
    campus.settle()
    campus.upload(ada, spread="from helper import *\n", helper=campus.work.right)
    campus.hand_in("ada", ada.get("/work/spread/handout.zip").data, "spread.zip")
    campus.settle()
    assert (campus.grade("ada")["score"], campus.grade("ada")["changes"]) == (8, [])
    for path in "/", "/work/spread", "/work/spread/attempts/3":
        above_the_receipt = ada.get(path).text.partition('id="receipt"')[0]
        assert "No work was found in attempt 3" in above_the_receipt
        assert "Attempt 2</a> is the one that counts" in above_the_receipt
    assert "No work" not in ada.get("/work/spread/attempts/2").text
    sam = campus.visitor("Sam")
    assert "spread, attempt 3" in sam.get("/staff/attempts?student=angstrom, ada").text
    assert '<a href="/staff/">← Assignments</a>' in sam.get("/staff/spread/class.html").text
    assert ada.get(f"{campus.links['ada']}/spread/3").json["check"]["has_work"] is False


def test_a_command_says_that_it_waits_for_the_site(campus, capsys):
    def command():
        with sole_use(campus.term / "spread", "spread") as book:
            return book.outline()["assignment"]

    with ThreadPoolExecutor(1) as pool:
        with borrowed(campus.term / "spread"):
            waiting = pool.submit(command)
            eventually(lambda: "The course site is grading" in capsys.readouterr().err)
            assert not waiting.done()
        assert waiting.result() == "spread"


def test_a_receipt_has_the_time_of_arrival(campus):
    reply = campus.visitor().post(
        f"{campus.links['ada']}/spread?filename=a.py",
        data=campus.work.right,
        environ_overrides={ARRIVED: 1e9},
    )
    campus.settle()
    assert reply.json["receipt"]["received"] == "2001-09-09T01:46:40+00:00"
    assert campus.grade("ada")["lateness"]["late"] is False


def test_one_student_is_held_to_the_rate_and_delays_nobody(campus):
    campus.serve(upload_rate="4/minute")
    assert [campus.hand_in("ada", campus.work.right).status_code for _ in range(5)] == [201] * 4 + [429]
    assert "limit of 4 per 1 minute" in campus.upload(campus.visitor("ada"), spread=campus.work.right).text
    for student in ("ben", "cy"):
        assert campus.hand_in(student, campus.work.right).status_code == 201
    with TermStore(campus.term) as site:

        def turn(checker):
            return (upload := uploads.take_turn(site, checker, checker == 0)) and upload[1:4:2]

        first = uploads.take_turn(site, 0, True)
        assert (first.student, first.number, turn(1)) == ("ada", 4, ("ben", 1))
        uploads.store_report(site, first, {"has_work": True, "summary": "."}, was_slow=True)
        assert [turn(0), turn(2)] == [("cy", 1), None]
        uploads.release_turns(site)
        assert turn(3) == ("ben", 1)


def test_a_rush_is_graded_once_it_ends(campus, monkeypatch):
    def to_admit_after(many):
        for _ in range(many):
            assert campus.hand_in("ada", campus.work.right).status_code == 201
        campus.settle()
        return campus.visitor().get("/health").json["to_admit"]

    monkeypatch.setattr(grading_worker, "RUSH_SECONDS", 1000)
    monkeypatch.setattr(grading_worker, "RUSH_STARTS", 3)
    assert [to_admit_after(many) for many in (1, 1, 1, 2)] == [0, 0, 1, 3]
    monkeypatch.setattr(grading_worker, "RUSH_SECONDS", 0)
    assert to_admit_after(0) == 0


def test_publishing_closes_hand_in_until_it_is_withdrawn(campus):
    campus.hand_in("ada", campus.work.right)
    assert "In the queue" in campus.publish()
    assert "You will get yours" in campus.visitor("ada").get("/work/spread").text
    assert campus.visitor("ada").get("/work/spread/feedback").status_code == 404
    assert "hand-in is closed" in campus.hand_in("ben", campus.work.right).json["error"]
    assert "Nothing handed in" in campus.visitor("ben").get("/work/spread/feedback").text
    campus.publish(withdraw=True)
    assert campus.visitor("ben").get("/work/spread/feedback").status_code == 404
    assert campus.hand_in("ben", campus.work.right).status_code == 201


def test_regrade_requests_and_replies_are_held_to_their_limits(campus):
    campus.hand_in("ada", campus.work.wrong)
    campus.settle()
    campus.publish()
    ada = campus.visitor("ada")

    def ask(problem="spread", request="Please"):
        return campus.post(ada, "/work/spread/feedback", problem=problem, request=request).status_code

    assert {ask("why"), ask("other"), ask(request=" "), ask(request="x" * 2001)} == {400}
    assert [ask(), ask()] == [303, 400]
    for form, cause in [
        ({"score": "5"}, "out of 4"),
        ({"score": "+1"}, "sign"),
        ({"reply": ""}, "reason"),
        ({}, "number"),
        ({"score": "1", "verdict": "refuse"}, "Clear the score"),
        ({"score": "1", "revision": ""}, "out of date"),
    ]:
        assert cause in campus.reply(**form).text.partition('role="alert"')[2][:200]
    assert [campus.reply(verdict="refuse").status_code, ask()] == [303, 303]
    assert [campus.reply(score="1").status_code, ask()] == [303, 400]
    assert campus.grade("ada")["problems"][1]["override"]["by"] == "Sam"


def test_an_assignment_is_not_seen_before_its_time(campus):
    spread = Course(campus.root).assignment("spread")
    assert "opens to students on 2099-01-02 00:00" in open_assignment(campus.term, spread, "2 Jan 2099")[0]
    ada = campus.visitor("ada")
    assert "Spread" not in ada.get("/").text and ada.get("/work/spread/handout.zip").status_code == 404
    assert campus.hand_in("ada", campus.work.right).status_code == 404
    with pytest.raises(UsageError, match="not open"):
        campus.publish()


def test_the_commands_and_the_grading_worker_share_a_folder(campus):
    out = campus.term / "spread"
    campus.hand_in("ada", campus.work.wrong)
    with FileLock(out / ".lock"):  # as `grader grade` does
        campus.settle()
    assert campus.grade("ada")["status"] == "missing"
    campus.settle()
    restore(out, min((out / "backups").glob("*.sqlite"), key=lambda path: path.stat().st_mtime))
    assert campus.grade("ada")["status"] == "missing"
    campus.settle()
    grade_class(Course(campus.root).assignment("spread"), None, out)
    assert (campus.grade("ada")["score"], campus.grade("ada")["flags"]) == (4, [])


def test_a_folder_from_a_download_is_handed_back_to_the_right_people(campus):
    spread, out, roster = (
        Course(campus.root).assignment("spread"),
        campus.term / "spread",
        campus.root / "lms.csv",
    )
    (campus.root / "in").mkdir()
    for student in ("101", "ben"):
        (campus.root / "in" / f"{student}.py").write_text(campus.work.wrong)
    roster.write_text(
        "student,name,email\n101,Ada Lovelace,ADA@example.edu\nben,Benedict Other,bo@example.edu\n"
    )
    grade_class(spread, campus.root / "in", out, Options(roster=roster, jobs=1))
    with pytest.raises(UsageError, match=r"ben \(Ben <b>Bold\) is Benedict Other"):
        open_assignment(campus.term, spread, None)
    campus.hand_in("ben", campus.work.right)
    campus.make_links(campus.root / "roster.csv")
    with pytest.raises(UsageError, match="their uploads wait"):
        campus.settle()
    campus.settle()
    assert campus.scores() == {"101": 4, "ben": 4, "cy": None}
    campus.publish()
    assert "<b>4</b> / 10" in campus.visitor("ada").get("/work/spread/feedback").text
    assert campus.visitor("ben").get("/work/spread/feedback").status_code == 404


def test_the_site_does_not_start_unsafely(campus, monkeypatch):
    def refusal(**options):
        with pytest.raises(UsageError) as caught:
            server.serve(campus.term, None, "127.0.0.1", 0, 1, None, server.SiteOptions(**options))
        return str(caught.value)

    monkeypatch.setattr(server, "workers", None)  # so that a start would fail, and not hang
    assert "together" in refusal(header="X-Who")
    assert "anyone" in refusal(header="X-Who", proxies=["0.0.0.0/0"])
    assert "not like" in refusal(upload_rate="often")
    with FileLock(campus.term / ".serve.lock"):
        assert "Another `grader serve`" in refusal()
    monkeypatch.setattr(doctor, "probe", lambda *_: doctor.Probe({"files": False}, ["term"], True))
    assert "could read term, and the site never runs it unconfined" in refusal()


def test_links_are_hashed_kept_replaced_and_removed(campus):
    old, ada, ben = dict(campus.links), campus.visitor("ada"), campus.visitor("ben")
    stored = b"".join(path.read_bytes() for path in campus.term.glob("term.sqlite*"))
    assert not any(link[-40:].encode() in stored for link in old.values())
    assert not any(
        path.stat().st_mode & 0o077 for path in (campus.root / "links.csv", campus.term / "term.sqlite")
    )

    (roster := campus.root / "more.csv").write_text("Student ID;Name\nada;Ada A\nben;Ben\n\ndee;=Dee\n")
    said, new = campus.make_links(roster, replace=["ADA"], remove=["Sam"])
    assert (
        "2 new" in said
        and "until you --remove them" in said
        and "'=Dee" in (campus.root / "links.csv").read_text()
    )
    assert {who for who in new if new[who] == old.get(who)} == {"ben", "cy", "Kim"}
    assert [client.get("/").status_code for client in (ada, ben)] == [403, 200]
    assert [ada.get(link).status_code for link in (old["ada"], old["Sam"], new["ada"])] == [403, 403, 303]
    assert campus.make_links(roster, out="again.csv")[1] == {}
    campus.settle()
    with Gradebook(campus.term / "spread") as book:
        assert [row["name"] for row in book.rows()] == ["Ada A", "Ben", "Cy", "=Dee"]

    for mistake, cause in [
        ({"out": "more.csv"}, "not a file of links"),
        ({"replace": ["ben", "eve"]}, "nobody here"),
    ]:
        with pytest.raises(UsageError, match=cause):
            campus.make_links(**mistake)
    assert ben.get("/").status_code == 200


def test_a_newer_store_is_left_alone(campus):
    with closing(sqlite3.connect(campus.term / "term.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(UsageError, match="Upgrade the grader"):
        TermStore(campus.term)
