"""`grader review`, as a real server with a real browser."""

import csv
import http.client
import json
import re
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from flask import Flask
from pages.driving import eventually, mark_of, press, rewrite_answer, settled
from terms import Term, Work, late_policy

from grader.gradebook import marking
from grader.marking.notebook import MAX_CELLS, MAX_OUTPUT, notebook_html
from grader.marking.pages import marking_blueprint
from grader.marking.workspace import Workspace

REVIEW = [sys.executable, "-m", "grader", "review"]


@pytest.fixture
def server(out):
    with subprocess.Popen([*REVIEW, out, "--marker", "Sam"], stdout=subprocess.PIPE, text=True) as process:
        process.address = next(line.strip() for line in process.stdout if "http://" in line)
        yield process
        process.terminate()


def ask(address, path="", change=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    body = None if change is None else json.dumps(change)
    headers = {"Content-Type": "application/json", **{k.replace("_", "-"): v for k, v in headers.items()}}
    connection.request("POST" if body else "GET", parts.path + path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def score_in_csv(out, student):
    rows = csv.DictReader((out / "grades.csv").read_text(encoding="utf-8-sig").splitlines())
    return next(row["score"] for row in rows if row["student"] == student)


def test_marking_a_question_from_the_keyboard(course, server, visit, book, out):
    page = settled(visit(server.address))
    assert page.inner_text("#name") == "Ada Ångström"
    assert course.hostile in page.inner_text("#answer")
    assert (
        page.is_visible("#answer mfrac")
        and page.is_visible("#answer img")
        and page.is_visible("#model mfrac")
    )
    press(page, "h")
    page.wait_for_selector("#name:has-text('Student')")
    assert "Ada" not in page.inner_text("body")

    press(page, "f", "Enter", "1", "2", "2", "Enter", "c", *"Full 0")
    press(page, "Escape", "p", *"0.5")
    press(page, "Enter")
    assert [mark_of(book, student)["score"] for student in ("ada", "ben", "cy")] == [2, 1.5, 0.5]
    assert (mark_of(book, "cy")["comment"], mark_of(book, "cy")["marker"]) == ("Full 0", "Sam")
    assert page.is_visible("#finished")
    eventually(lambda: score_in_csv(out, "cy") == "6.5")
    assert "Full 0" in (out / "feedback/cy.html").read_text(encoding="utf-8")

    press(page, "ArrowLeft", "u")
    assert mark_of(book, "ben") is None and page.inner_text("#done") == "2 marked"
    press(page, "0")
    server.terminate()
    assert server.wait() == 0
    assert 'id="unmarked"' not in (out / "class.html").read_text(encoding="utf-8")

    press(page, "1", "Enter")  # With the server gone, the mark stays on the screen.
    assert page.is_visible("#error") and page.inner_text("#score") == "1.5"


def test_a_changed_rubric_item_applies_to_everyone(site, visit, book):
    page = settled(visit(site.address, width=380))
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    press(page, "1")
    page.keyboard.press("a")
    page.fill("dialog [name=text]", "Sign <slip>")
    page.fill("dialog [name=points]", "-0.5")
    press(page, "Enter")
    press(page, "Enter", "1", "3")
    assert [mark_of(book, student)["score"] for student in ("ada", "ben")] == [1, 1]
    page.locator(".edit").last.click()
    page.fill("dialog [name=points]", "-1")
    page.wait_for_selector("#reach:has-text('2 so far')")
    press(page, "Enter")
    assert page.inner_text("#score") == "0.5"
    assert book.grade("ada")["score"] == 8.5
    page.locator(".edit").last.click()
    page.click("#delete")
    page.wait_for_selector("#loss:has-text('2 marks change by +1')")
    assert mark_of(book, "ada")["score"] == 0.5
    page.click("#really")
    settled(page)
    assert mark_of(book, "ada")["score"] == 1.5
    page.click("#deleted >> text=Restore")
    assert settled(page).inner_text("#score") == "0.5" and mark_of(book, "ada")["score"] == 0.5


def test_an_answer_that_a_regrade_changed_is_read_again(site, visit, book):
    marking.save_mark(book, "ben", "why", marker="Kim", points=1, revision=None)
    page = settled(visit(site.address + "mark/why?student=cy"))
    for student in ("ben", "cy"):
        rewrite_answer(book, student, "A second thought.")
    press(page, "f")
    assert "regrade" in page.inner_text("#conflict") and page.inner_text("#answer") == "A second thought."
    assert mark_of(book, "cy") is None
    press(page, "t", "ArrowLeft")
    assert page.is_visible("#stale")
    press(page, "y")
    assert not mark_of(book, "ben")["stale"]


def test_reading_a_notebook_and_overriding_a_score(course, site, visit, book):
    page = visit(site.address + "students?q=angstrom,+ada")
    page.click("text=Ada Ångström")
    file = page.frame_locator("iframe")
    shown = file.locator("main").inner_text()
    assert all(
        words in shown for words in ("def spread", f"PRINTED {course.hostile}", "A TABLE", "ValueError")
    )
    assert (file.locator("img").count(), file.locator("mfrac").count()) == (2, 1)
    assert file.locator("script, svg").count() == 0

    page.click("#p-spread summary")
    page.fill("#p-spread [name=score]", "1,0")
    page.fill("#p-spread [name=reason]", "Copied from the lecture.")
    page.keyboard.press("Enter")
    page.wait_for_selector("#score:text-is('5')")
    assert book.grade("ada")["problems"][1]["override"]["by"] == "Sam"
    assert "Copied from the lecture." in ask(site.address, "feedback/ada.html")[1]
    marking.set_override(book, "ada", "spread", 2, reason="Half.", by="Kim", revision=None)
    page.click("#p-spread >> text=Withdraw")
    assert "Kim" in page.wait_for_selector("#p-spread [role=alert]").inner_text()
    page.reload()
    page.click("#p-spread >> text=Withdraw")
    page.wait_for_selector("#score:text-is('8')")
    page.goto(site.address + "class.html")
    assert page.locator("#rows tr").count() == 8


def test_only_our_own_page_is_answered(server, book):
    address = server.address
    listening = [c.laddr.ip for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"]
    assert set(listening) == {"127.0.0.1"}
    basis = json.loads(ask(address, "api/answer?question=why&student=ben")[1])["basis"]
    draft = {"items": [], "points": 1, "comment": ""}
    change = {
        "marker": "Sam",
        "revision": 0,
        "student": "ben",
        "question": "why",
        "basis": basis,
        "mark": draft,
    }

    for stranger in (re.sub(r"[^/]+/$", "", address), address[:-2] + "/"):
        assert [ask(stranger, path)[0] for path in ("", "students", "static/mark.js")] == [403] * 3
    assert ask(address, "students", Host="rebound.example")[0] == 403
    assert ask(address, "api/mark", change, Origin="http://127.0.0.1:1")[0] == 403
    assert ask(address, "api/mark", change, Sec_Fetch_Site="cross-site")[0] == 403
    assert ask(address, "api/mark", change, Content_Type="text/plain")[0] == 415
    assert ask(address, "feedback/..%2Fclass.html")[0] == 404
    assert ask(address, "submission?id=ben&file=../grades.csv")[0] == 404
    for bad in ({"points": 3}, {"points": float("nan")}, {"items": "x"}, {"comment": "x" * 10_001}):
        assert ask(address, "api/mark", {**change, "mark": {**draft, **bad}})[0] == 400
    assert ask(address, "api/mark", {**change, "marker": " "})[0] == 400
    assert mark_of(book, "ben") is None
    assert ask(address, "api/mark", change)[0] == 200
    assert all(ask(address, f"student?id={student}")[0] == 200 for student in book.students())


def test_a_wrong_folder_or_a_taken_port_gets_one_sentence(out, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for arguments, words in (([tmp_path], "holds no gradebook"), ([out, "--port", port], "is taken")):
            done = subprocess.run([*REVIEW, *arguments], capture_output=True, text=True)
            assert done.returncode == 2 and words in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "content, words",
    [
        (b"def f(:\n  '<b>'", "&lt;b&gt;"),
        (b'{"cells": [{"cell_type": "co', "cut short"),
        (b'{"cells": [7, {"cell_type": "code", "source": "kept", "outputs": {}}]}', "kept"),
        (b'{"worksheets": [{"cells": [{"cell_type": "code", "input": "kept"}]}]}', "kept"),
        (b"x" + b"\n" * 100_000 + b"<kept>", "&lt;kept&gt;"),
        (json.dumps({"cells": [{"source": "a"}] * (MAX_CELLS + 2)}).encode(), "2 more cells"),
    ],
    ids=["script", "truncated", "malformed", "format 3", "blank lines", "many cells"],
)
def test_odd_files_are_shown_or_explained(content, words):
    assert words in notebook_html("work", content)


def test_a_progress_bar_shows_its_last_state_and_leaves_room_for_what_follows():
    printed = "first\r\n" + "\rstep so far" * MAX_OUTPUT + "\rstep done\r\nloss 0.25\n"
    output = {"output_type": "stream", "name": "stdout", "text": printed}
    notebook = {"cells": [{"cell_type": "code", "source": "train()", "outputs": [output]}]}
    shown = notebook_html("work", json.dumps(notebook).encode())
    assert "first\nstep done\nloss 0.25" in shown


def test_a_notebook_command_is_not_drawn_as_a_mistake(server, visit):
    page = visit(f"{server.address}submission?id=ada&file=1")
    body = notebook_html("work", b"!ls")
    page.eval_on_selector("main", "(main, body) => main.innerHTML = body", str(body))
    assert page.eval_on_selector(".err", "mark => getComputedStyle(mark).borderStyle") == "none"


def test_a_students_page_shows_the_late_penalty_that_lowers_the_total(tmp_path):
    term = Term(tmp_path)
    works = [
        Work("ada", "Ada", 8, "2026-03-02T12:00:00+00:00"),
        Work("ben", "Ben", 8, "2026-03-01T12:00:00+00:00"),
    ]
    term.fill("ps1", works, late_policy("2026-03-01T23:59"))
    app = Flask(__name__)
    app.register_blueprint(marking_blueprint(lambda key: Workspace(term.folder / key, "Sam", lambda: None)))
    late, on_time = (app.test_client().get(f"/ps1/student?id={name}").text for name in ("ada", "ben"))
    assert "A late penalty of 0.8 points" in late
    assert "Ben" in on_time and 'id="penalty"' not in on_time
