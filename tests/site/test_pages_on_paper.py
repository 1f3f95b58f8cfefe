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
    campus.post(ada, f"{PAGES}/choice", attempt=2, **{keys[1]: "why"})
    campus.settle()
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

    campus.post(ada, f"{PAGES}/choice", attempt=3, remove=pages_of(campus)[0]["file"])
    campus.settle()
    assert not campus.grade("ada")["problems"][-1]["answer"] and not is_marked(campus)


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
