"""Photographs and PDFs on the site: handing in apart from the code, choosing pages, marking and feedback."""

import io
import os
import re
import shutil
from pathlib import Path

import pytest
import scans
from classroom import zipped
from pages.driving import eventually, press, settled

from grader.author.course import Course
from grader.gradebook import Gradebook, marking, queue
from grader.site.links import Changes, make_links
from grader.site.opening import open_assignment

pytest.importorskip("pypdfium2")
pytest.importorskip("pillow_heif")

ROOT = Path(__file__).parents[2]
PAGES = "/work/spread/pages"
CODE = "def centre(X):\n    return X.mean(axis=0)\n"


def add(campus, client, *contents, name="image.jpg", question="why"):
    files = [(io.BytesIO(content), name) for content in contents]
    assert "/attempts/" in campus.post(client, PAGES, question=question, file=files).location
    campus.settle()


def choose(campus, client, **form):
    assert (
        "/attempts/"
        in campus.post(client, f"{PAGES}/choice", **campus.hidden_fields(client, PAGES), **form).location
    )
    campus.settle()


def pages_of(campus, student="ada"):
    return campus.grade(student)["problems"][-1]["answer"]["pages"]


def mark(campus):
    with Gradebook(campus.term / "spread") as book:
        marking.save_mark(book, "ada", "why", marker="Sam", points=2, revision=None)


def is_marked(campus):
    with Gradebook(campus.term / "spread") as book:
        return queue.answers(book, "why")[0].done


def test_code_and_photographs_are_handed_in_apart_and_neither_is_lost(campus):
    ada = campus.visitor("ada")
    campus.upload(ada, spread=CODE)
    add(campus, ada, scans.photograph("one"), scans.photograph("two"))
    score = campus.grade("ada")["raw_score"]
    assert score > 0 and len(pages_of(campus)) == 2
    mark(campus)

    campus.hand_in("ada", CODE + "# again\n")
    campus.settle()
    assert len(pages_of(campus)) == 2 and is_marked(campus) and not campus.grade("ada")["flags"]

    # Neither a blank nor a damaged file takes the place of work.
    campus.hand_in("ada", "def centre(X):\n    raise NotImplementedError\n")
    assert "why.pdf is damaged" in campus.hand_in("ada", b"%PDF-1.4 cut short", "why.pdf").json["error"]
    campus.settle()
    assert campus.standing("ada").counted.number == 3 and is_marked(campus)

    add(campus, ada, scans.photograph("three"))
    assert len(pages_of(campus)) == 3 and not is_marked(campus)
    campus.hand_in("ada", zipped({"Why.jpg": scans.photograph("four")}), "new.zip")
    campus.settle()
    assert len(pages_of(campus)) == 1 and campus.grade("ada")["problems"][0]["score"] == score


def test_a_student_chooses_pages_that_only_they_and_staff_can_fetch(campus):
    ada, ben, sam = map(campus.visitor, ("ada", "ben", "Sam"))
    add(campus, ada, scans.scanned(3), name="adaangstrom.pdf", question="")
    assert (
        campus.standing("ada").counted.number == 1 and "No work was found" not in ada.get("/work/spread").text
    )
    campus.upload(ada, spread=CODE)
    campus.settle()
    form = ada.get(PAGES).text
    keys, images = re.findall(r'name="(\w+-\d)"', form), re.findall(r'<img src="([^"]+)"', form)
    assert len(pages_of(campus)) == len(keys) == 3 and scans.is_upright(ada.get(images[0]).data)
    choose(campus, ada, **{keys[1]: "why"})
    assert [page["number"] for page in pages_of(campus)] == [2] and not campus.grade("ada")["flags"]

    add(campus, ben, scans.photograph())
    assert ben.get(images[0].replace("attempts/2", "attempts/1")).status_code == 404
    desk = campus.app.url_map.bind("").build("staff.marking.pages.start", {"workspace": "spread"})
    sam.set_cookie("names", "hidden")
    view = sam.get(f"{desk}api/answer?question=why&at=1")
    shown = view.json["paper"]["pages"]
    assert [page["is_own"] for page in shown] == [True, False, False]
    assert (
        scans.is_upright(sam.get(shown[0]["address"]).data)
        and ben.get(shown[0]["address"]).status_code == 403
    )
    mark(campus)
    feedback = sam.get(f"{desk}feedback/{view.json['alias']}.html").text
    assert feedback.count("data:image/webp") == 1
    whole = sam.get(f"{desk}student?id={view.json['alias']}").text
    assert "adaangstrom" not in view.text + feedback + whole

    choose(campus, ada, remove=pages_of(campus)[0]["file"])
    assert not campus.grade("ada")["problems"][-1]["answer"] and not is_marked(campus)


def test_choosing_pages_after_the_due_time_is_not_late_but_removing_a_file_is(weeks):
    work = zipped({"spread.py": CODE, "a.pdf": scans.scanned(2), "b.jpg": scans.photograph()})
    weeks.hand_in("cy", work, "work.zip", days_late=0)
    weeks.settle()
    cy = weeks.visitor("cy")
    keys = re.findall(r'name="(\w+-\d)"', cy.get(PAGES).text)
    for number in (2, 1):
        choose(weeks, cy, **{keys[number - 1]: "why"})
        assert [page["number"] for page in pages_of(weeks, "cy")] == [number]
        assert not weeks.grade("cy")["lateness"]["late"] and not weeks.grade("cy")["flags"]
    standing = weeks.standing("cy")
    assert (standing.counted.number, standing.work.days_late) == (3, 0)
    choose(weeks, cy, remove="work.zip/b.jpg")
    assert weeks.grade("cy")["lateness"]["late"]


@pytest.mark.parametrize("order", [1, -1])
def test_one_partner_hands_in_the_code_and_the_other_the_pages(weeks, order):
    def hand_in(*upload, days_late=0):
        weeks.hand_in(*upload, days_late=days_late)
        weeks.settle()
        grades = [weeks.grade(student) for student in ("ada", "ben")]
        return [(grade["raw_score"], len(grade.get("paper", [])), bool(grade["flags"])) for grade in grades]

    uploads = [("ada", weeks.work.worthless), ("ben", scans.photograph("one"), "why.jpg")]
    assert [hand_in(*upload) for upload in uploads[::order]][-1] == [(0, 1, False)] * 2
    ada, ben = hand_in("ada", CODE)
    assert ada == ben == (ada[0], 1, False) and ada[0] > 0
    client = weeks.visitor("ben")
    assert client.get(re.search(r'<img src="([^"]+)"', client.get(PAGES).text)[1]).status_code == 200
    assert "<img" not in weeks.visitor("cy").get(PAGES).text
    choose(weeks, client)
    assert not weeks.grade("ben")["lateness"]["late"] and not weeks.grade("ben")["flags"]

    # A late page does not make the partner late: staff decide.
    hand_in("ben", scans.photograph("two"), "more.jpg", days_late=12)
    assert not weeks.grade("ada")["lateness"]["late"] and weeks.standing("ada").entry.partners_differ


DERIVATION = """Maximise sum c_w log t_w

L = sum c_w log t_w + l (1 - sum t_w)

dL/dt_w = c_w / t_w - l = 0

so t_w = c_w / l, and l = N

t_w = c_w / N"""


@pytest.mark.slow
def test_ps1s_derivation_is_photographed_and_marked(tmp_path, campus_in, serve_campus, visit):
    """Set SCREENSHOTS to a folder to keep a picture of each step."""

    def look(page, step):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{step}.png", full_page=True)

    def size(page):
        box = page.locator("#paper-image").bounding_box()
        return round(box["width"]), round(box["height"])

    (tmp_path / "roster.csv").write_text("student,name\nada,Ada King\n")
    changes = Changes(tmp_path / "roster.csv", ["Sam"])
    make_links(tmp_path / "term", changes, "http://localhost", tmp_path / "links.csv")
    for folder in ("solutions/ps1", "assignments/ps1", "datasets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    open_assignment(tmp_path / "term", Course(tmp_path).assignment("ps1"), None)
    with serve_campus(campus_in(tmp_path)) as site:
        site.hand_in("ada", 'why_blurry = "A Gaussian has one mode."\n', "ps1.py", "ps1")
        ada = visit(site.browser_links["ada"], 360)
        ada.goto(site.address + "work/ps1")
        ada.get_by_text("Hand in work on paper").click()
        ada.select_option("#question", "bow_derivation")
        photograph = scans.photograph(DERIVATION, "HEIF", width=900)
        ada.set_input_files(
            "#file", {"name": "IMG_2041.HEIC", "mimeType": "image/heic", "buffer": photograph}
        )
        ada.get_by_role("button", name="Hand in these pages").click()
        assert "2 of 4" in ada.wait_for_selector("#check:not([data-waiting])", timeout=90_000).inner_text()
        look(ada, "phone-receipt")
        ada.get_by_text("See, add or choose pages").click()
        ada.locator(".sheet img").scroll_into_view_if_needed()
        ada.wait_for_selector("input[value=bow_derivation]:checked")
        look(ada, "phone-pages")
        eventually(lambda: "paper" in site.grade("ada", "ps1"))

        for width, step in ((1280, "laptop"), (360, "phone")):
            sam = visit(site.browser_links["Sam"], width)
            sam.goto(
                sam.locator("a[href$='/ps1/']").first.evaluate("link => link.href") + "mark/bow_derivation"
            )
            settled(sam).wait_for_selector("#paper-image")
            across, down = size(sam)
            assert width / 2 < across < down
            if step == "laptop":
                press(sam, "1", "2", "3")
            else:
                sam.locator(".tick").nth(3).click()
            look(settled(sam), f"{step}-marking")
            press(sam, "x")
            assert size(sam)[1] < size(sam)[0] == across
            press(sam, "+", "+", "l")
            assert size(sam)[0] == pytest.approx(2 * across, abs=2)
            assert sam.locator("#paper-frame").evaluate("frame => frame.scrollLeft") > 0
            look(sam, f"{step}-turned")
            sam.close(run_before_unload=True)
        assert site.grade("ada", "ps1")["problems"][-1]["score"] == 4

        with Gradebook(site.term / "ps1") as book:
            marking.save_mark(book, "ada", "why_blurry", marker="Sam", points=1, revision=None)
            marking.set_override(book, "ada", "", 5, reason="No code.", by="Sam", revision=None)
        site.publish(name="ps1")
        ada.goto(site.address + "work/ps1/feedback")
        assert ada.locator(".sheets img").evaluate("image => image.naturalHeight > image.naturalWidth")
        look(ada, "phone-feedback")
