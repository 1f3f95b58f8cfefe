"""From a link to a regraded total, in a real browser on a real `grader serve`."""

import csv
import hashlib
import io
import zipfile

import pytest
from pages.driving import eventually, press, settled

from grader.gradebook import Gradebook, marking

PHONE = 360


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def choose(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content.encode()})


def hand_in(page, content):
    choose(page, "spread.py", content)
    page.focus("#file")
    with page.expect_navigation():
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")


def submit(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button).first.click()
    assert fits(page)
    return page.inner_text("main")


@pytest.mark.slow
def test_a_student_and_two_tas(served, visit):
    ada = visit(served.browser_links["ada"], PHONE)
    assert ada.url == served.address and "3 slip days left" in ada.inner_text("main") and fits(ada)
    assert ada.evaluate("[document.cookie, document.referrer]") == ["", ""]
    ada.get_by_role("link", name="Spread").click()
    with ada.expect_download() as download:
        ada.get_by_text("Download the hand-out").click()
    assert {"spread/spread.ipynb", "spread/grader/__init__.py"} < set(
        zipfile.ZipFile(download.value.path()).namelist()
    )

    hand_in(ada, served.work.wrong)
    assert hashlib.sha256(served.work.wrong.encode()).hexdigest() in ada.inner_text("#receipt")
    check = ada.wait_for_selector("#check:not([data-waiting])", timeout=90_000).inner_text()
    assert "Problems that pass: 1 of 3. Written answers: 1 of 1." in check and "unbiased estimate" in check
    assert fits(ada)

    ada.get_by_text("Hand in again").click()
    hand_in(ada, "")
    assert "spread.py is empty" in ada.inner_text("[role=alert]") and fits(ada)
    choose(ada, "large.py", "#" * 200_000)
    assert "over the limit of 0.1 MB" in ada.inner_text("[role=alert]")
    assert "Attempt 1 Counts" in ada.inner_text("ol") and "2 left" in ada.inner_text("#limits")

    ben = visit(served.browser_links["ben"], PHONE)
    ben.goto(served.address + "work/spread")
    hand_in(ben, served.work.right)
    for student in ("ada", "ben"):
        eventually(lambda student=student: served.grade(student)["status"] == "awaiting_marks")

    sam, kim = visit(served.browser_links["Sam"]), visit(served.browser_links["Kim"], PHONE)
    for ta in (sam, kim):
        assert "0 of 2" in ta.inner_text("main") and fits(ta)
        ta.get_by_role("link", name="Mark", exact=True).click()
        settled(ta)
    press(sam, "1")
    press(kim, "f")
    marks = [served.grade(student)["problems"][-1]["mark"] for student in ("ada", "ben")]
    assert [(mark["marker"], mark["score"]) for mark in marks] == [("Sam", 1.5), ("Kim", 2)]

    for ta in (sam, kim):
        ta.get_by_role("link", name="Assignments").click()
    kim.get_by_role("link", name="Extensions").click()
    for label, text in {"Student": "ada@example.edu", "Length": "2", "Reason": "A power cut"}.items():
        kim.get_by_label(label).fill(text)
    assert "has no unit" in submit(kim, "Give")
    kim.get_by_label("Length").fill("2 days")
    assert "Kim: A power cut" in submit(kim, "Give")

    published = served.command("publish", "term", "spread")
    assert "feedback waits until it ends" in published.stdout and "ada (Ada" in published.stdout
    ada.goto(served.address)
    assert "with your extension" in ada.inner_text("main") and "is hidden until" in ada.inner_text("main")
    for label, text in {"Student": "ada", "Length": "remove", "Reason": "She has finished"}.items():
        kim.get_by_label(label).fill(text)
    submit(kim, "Give")

    ada.reload()
    ada.get_by_text("Read your feedback").click()
    assert ada.inner_text("#score") == "5.5 / 10" and "Sam" not in ada.inner_text("body")
    for problem in ("spread", "why"):
        ada.get_by_label("Problem", exact=True).select_option(problem)
        ada.get_by_label("What do you think").fill(f"<script>alert(1)</script> Look at {problem} again")
        assert "Waiting" in submit(ada, "Ask for a regrade")

    for ta in (sam, kim):
        ta.goto(served.address + "staff/regrades")
        ta.get_by_label("Your reason").first.fill("N - 1 was in the notes")
    sam.get_by_label("New score").first.fill("3,5")
    assert "went from 0 to 3.5" in submit(sam, "Change the score")
    assert "Sam has answered it already" in submit(kim, "Refuse")
    kim.get_by_label("Your reason").fill("The gradient is missing")
    assert "No request is waiting" in submit(kim, "Refuse")

    ada.reload()
    assert ada.inner_text("#score") == "9 / 10" and "The gradient is missing" in ada.inner_text("main")

    def totals():
        with (served.term / "term.csv").open(encoding="utf-8") as file:
            return [(row["total"], row["slip_days_left"]) for row in csv.DictReader(file)]

    eventually(lambda: totals() == [("90", "2"), ("100", "2"), ("0", "3")])
    sam.get_by_role("link", name="Term").click()
    sam.locator("a[href='spread/feedback/ada.html']").click()
    assert sam.inner_text("#score") == "9 / 10"


@pytest.mark.slow
def test_two_tas_answer_requests_at_once(served_weeks, visit):
    site = served_weeks
    for student in ("cy", "dee"):
        site.hand_in(student, site.work.wrong, days_late=0)
    eventually(lambda: site.scores()["cy"] == site.scores()["dee"] == 4)
    site.publish()
    for student, problem in (("cy", "spread"), ("dee", "spread"), ("dee", "centre")):
        site.post(site.visitor(student), "/work/spread/feedback", problem=problem, request="Please")
    sam, kim = visit(site.browser_links["Sam"]), visit(site.browser_links["Kim"])
    sam.get_by_role("link", name="Regrades").click()
    cards = sam.locator("form.card")
    for at, (reason, score) in enumerate([("For Cy", "3"), ("For Dee", "2"), ("No", "1")]):
        cards.nth(at).get_by_label("Your reason").fill(reason)
        cards.nth(at).get_by_label("New score").fill(score)

    # Kim changes Dee's score while Sam answers Cy. What Sam typed for Dee stays, and cannot replace Kim's unseen.
    with Gradebook(site.term / "spread") as book:
        marking.set_override(book, "dee", "spread", 4, reason="In office hours", by="Kim", revision=None)
    assert "from 0 to 3" in submit(sam, "Change the score")
    assert cards.first.get_by_label("Your reason").input_value() == "For Dee"
    assert "Kim has changed" in submit(sam, "Change the score") and site.scores()["dee"] == 8
    assert "from 4 to 2" in submit(sam, "Change the score") and site.scores()["dee"] == 6
    assert "Clear the score" in submit(sam, "Refuse")
    assert cards.first.get_by_label("New score").input_value() == "1"

    for ta, length in ((sam, "1 day"), (kim, "2 days")):
        ta.get_by_role("link", name="Extensions").click()
        ta.get_by_label("Assignment", exact=True).select_option("second")
        for label, text in {"Student": "dee", "Length": length, "Reason": "Ill"}.items():
            ta.get_by_label(label).fill(text)
    submit(sam, "Give")
    assert "Sam has changed" in submit(kim, "Give") and site.standing("dee", "second").entry.extension == 24
    submit(kim, "Give")
    assert site.standing("dee", "second").entry.extension == 48


@pytest.mark.slow
def test_a_student_sees_the_cost_and_can_go_back_after_a_refusal(served_weeks, visit):
    site = served_weeks
    cy = visit(site.browser_links["cy"], PHONE)
    cy.get_by_role("link", name="Second").click()
    assert "late penalty is 10%" in cy.inner_text("#cost") and fits(cy)
    hand_in(cy, "")
    assert "is empty" in cy.inner_text("[role=alert]")
    hand_in(cy, site.work.right)
    assert "This attempt counts" in cy.inner_text("#outcome") and "10%" in cy.inner_text("#outcome")
    cy.go_back()
    assert cy.locator("#hand-in").is_visible()

    # Until it is checked, the untouched hand-out seems to count. The receipt then corrects itself.
    handout = cy.request.get(site.address + "work/second/handout.zip").body()
    stubs = zipfile.ZipFile(io.BytesIO(handout)).read("second/second.py").decode()
    hand_in(cy, stubs)
    cy.wait_for_selector("#warning p", timeout=90_000)
    assert cy.inner_text("#outcome") == "" and fits(cy)
