"""Marking groups of equal wrong answers on the course site."""

import os
import re

import pytest
from pages.conftest import HOSTILE

from grader.term.run import total_term

COMMENT = f"Add the `1` later. {HOSTILE}"


def slip(campus, expression):
    return campus.work.right.replace("return X.mean(axis=0)", f"return {expression}")


def test_a_later_upload_gets_the_mark_and_students_read_it_only_once_it_is_published(campus):
    campus.hand_in("ada", slip(campus, "X[0] ** 2 + 1"))
    campus.hand_in("ben", slip(campus, "1 + X[0] * X[0]  # by Ben"))
    campus.settle()
    sam = campus.visitor("Sam")
    sam.set_cookie("names", "hidden")
    page = sam.get("/staff/spread/groups").text
    assert "2 students" in page and "7654" in page and "Ada" not in page and "Ben" not in page
    group, revision = re.search(r'data-group="(.*?)" data-revision="(.*?)"', page).groups()
    change = {"marker": "Sam", "group": group, "revision": revision, "comment": COMMENT, "score": 1.5}
    assert campus.visitor("ada").get("/staff/spread/groups").status_code in (403, 404)
    assert campus.visitor("ada").post("/staff/spread/api/group", json=change).status_code in (403, 404)
    assert sam.post("/staff/spread/api/group", json=change | {"marker": "Kim"}).status_code == 403
    assert sam.post("/staff/spread/api/group", json=change).json["refusal"] == ""

    campus.hand_in("cy", slip(campus, "np.square(X[0]) + 1"))
    campus.settle()
    assert campus.scores() == {"ada": 7.5, "ben": 7.5, "cy": 7.5}

    def read():
        paths = ("/", "/work/spread", "/work/spread/attempts/1", "/work/spread/feedback")
        return "".join(campus.visitor("cy").get(path).text for path in paths)

    assert "later. &lt;img" not in read()
    campus.publish()
    assert campus.standing("cy").grade["raw_score"] == 7.5
    assert (
        next(total for total in total_term(campus.term).totals if total.member.student == "cy")
        .cells[0]
        .row["score"]
        == 7.5
    )
    assert "later. &lt;img" in read() and HOSTILE not in read()


@pytest.mark.slow
def test_two_tas_mark_groups_by_keyboard_and_on_a_phone(served_weeks, visit, tmp_path):
    campus, shots = served_weeks, os.environ.get("SCREENSHOTS", tmp_path)
    for student, expression in {"ada": "X[0] ** 2 + 1", "cy": "1 + X[0] * X[0]", "dee": "X[0]"}.items():
        campus.mail(student, slip(campus, expression).replace("np.trace(", "np.trace_of("))
    sam, kim = visit(campus.browser_links["Sam"]), visit(campus.browser_links["Kim"], width=375)
    for page in sam, kim:
        page.goto(f"{campus.address}staff/spread/students")
        page.click("text=Groups")
    assert sam.locator(".group h2").all_inner_texts() == [
        "4 students in total_spread",
        "3 students in centre",
    ]

    def centre():
        problem = campus.grade("cy")["problems"][0]
        return problem["score"], problem.get("group_mark", {}).get("comment")

    sam.keyboard.press("c")
    sam.keyboard.type("It is called np.trace.")
    sam.keyboard.press("Control+Enter")
    sam.keyboard.type(COMMENT)
    sam.keyboard.press("Tab")
    sam.keyboard.type("1,5\n")
    sam.locator(".given").nth(1).wait_for()
    assert centre() == (1.5, COMMENT) and sam.locator("[name=score]").count() == 1
    sam.screenshot(path=f"{shots}/groups-saved.png", full_page=True)

    card = kim.locator(".group").nth(1)
    card.locator("textarea").fill("Average every row.")
    card.locator("[name=score]").fill("1")
    card.get_by_text("Save", exact=True).click()
    card.get_by_text("Sam has changed").wait_for()
    assert HOSTILE in card.inner_text() and centre() == (1.5, COMMENT)
    assert kim.evaluate("document.documentElement.scrollWidth") == 375
    kim.screenshot(path=f"{shots}/groups-conflict-phone.png", full_page=True)
    card.get_by_text("Replace it").click()
    card.get_by_text("This lowers the score of 3 students, from 1.5 to 1.").wait_for()
    assert centre() == (1.5, COMMENT)
    card.get_by_text("Lower the score").click()
    card.locator(".given", has_text="Kim").wait_for()
    assert centre() == (1, "Average every row.")

    # Sam's page is out of date, so the undo first shows what it would remove.
    sam.keyboard.press("Tab")
    sam.keyboard.press("Tab")
    for warning in ("Kim has changed", "from 1 to 0"):
        sam.keyboard.press("Enter")
        sam.get_by_text(warning).wait_for()
        sam.screenshot(path=f"{shots}/groups-undo.png")
        sam.keyboard.press("Tab")
    sam.keyboard.press("Enter")
    sam.get_by_text("Sam undid the mark").wait_for()
    assert centre() == (0, None)

    # A refusal that comes after Kim has moved on is not missed, and a reload keeps the text.
    kim.locator("textarea").first.fill("Mine")
    kim.keyboard.press("Control+Enter")
    kim.wait_for_selector("#alarm")
    kim.reload()
    assert kim.locator("textarea").first.input_value() == "Mine"
    kim.goto(f"{campus.address}staff/spread/feedback/cy.html")
    assert "It is called np.trace." in kim.inner_text("#p-total_spread")
    kim.screenshot(path=f"{shots}/groups-feedback-phone.png", full_page=True)
