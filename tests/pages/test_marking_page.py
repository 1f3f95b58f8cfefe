"""The marking page on a slow network, mounted under a path as a course site would."""

import re

import pytest
from pages.driving import eventually, mark_of, press, rewrite_answer, settled, strike

from grader.gradebook import marking, rubric_file

COMMENT = "a full mark? no: 0 for the sum, you must go on"  # nearly every letter is a shortcut


def two_markers(site, visit, path=""):
    sam, kim = settled(visit(site.address + path)), settled(visit(site.address + path))
    kim.fill("#marker", "Kim")
    press(kim, "Escape")
    return sam, kim


def test_a_comment_typed_into_a_conflict_stays_a_comment(site, visit, book):
    sam, kim = two_markers(site, visit, "mark/why?at=1")
    assert "Sam has this" not in kim.inner_text("body")  # both began as Sam
    press(sam, "f")
    press(kim, "1", "c", *COMMENT)
    assert "Sam gave 2" in kim.inner_text("#conflict") and kim.input_value("#comment") == COMMENT
    assert (mark_of(book, "ada")["marker"], mark_of(book, "ada")["score"]) == ("Sam", 2)
    press(kim, "Escape", "m")
    assert [mark_of(book, "ada")[key] for key in ("marker", "score", "comment")] == ["Kim", 1.5, COMMENT]
    assert "Sam has this answer open" in settled(kim.reload() and kim).inner_text("#others")

    # This text was for the next answer, which the conflict keeps from opening.
    site.gate.clear()
    strike(sam, "0", "Enter", "2", "c", *COMMENT[:20])
    site.gate.set()
    sam.wait_for_selector("#conflict")
    press(sam, *COMMENT[20:])
    assert sam.input_value("#ahead textarea") == COMMENT and "Not saved" in sam.inner_text("#ahead")
    press(sam, "Escape", "t")
    assert sam.inner_text("#score") == "1.5" and mark_of(book, "ada")["marker"] == "Kim"
    assert mark_of(book, "ben") is None


def test_two_markers_at_full_speed_are_given_different_answers(site, visit, book):
    sam, kim = two_markers(site, visit)
    assert (sam.input_value("#position"), kim.input_value("#position")) == ("1", "2")
    for keys in zip(["1", "c", *"from sam", "Control+Enter"], ["2", "c", *"from kim", "Control+Enter"]):
        strike(sam, keys[0])
        strike(kim, keys[1])
    places = {settled(page).input_value("#position"): page for page in (sam, kim)}
    assert len(places) == 2 and "3" in places
    assert [mark_of(book, student)["comment"] for student in ("ada", "ben")] == ["from sam", "from kim"]
    (idle,) = {sam, kim} - {places["3"]}
    assert "open on another marker's page" in idle.inner_text("#others")
    places["3"].goto("about:blank")
    eventually(lambda: press(idle, "Enter") or idle.input_value("#position") == "3")


def test_all_that_is_typed_ahead_reaches_its_own_answer(site, visit, book):
    page = settled(visit(site.address))
    site.gate.clear()
    strike(
        page, "1", "Enter", "c", *"fux", "Backspace", "n", "Enter", *"2 go", "Escape", "p", *"0,1", "Enter"
    )
    strike(page, "Enter", "a", *"a full proof", "Tab", *"0,25", "Enter", "g", "1", "Enter", "c", *"at l")
    site.gate.set()
    page.wait_for_selector("#ahead .card", state="detached")
    press(page, *"ast", "Escape")
    marks = [mark_of(book, student) for student in ("ada", "ben", "cy")]
    assert [(mark["score"], mark["comment"]) for mark in marks] == [
        (1.5, "at last"),
        (0.1, "fun\n2 go"),
        (0.25, ""),
    ]
    assert marks[2]["items"][0]["text"] == "a full proof"


def test_a_comment_alone_or_a_tick_taken_back_is_still_to_mark(site, visit, book):
    page = settled(visit(site.address))
    press(page, "1")
    press(page, "1", "Enter", "c", *"Ask Kim", "Escape")
    assert page.inner_text("#saved") == "Saved, but still to mark" and page.inner_text("#done") == "0 marked"
    assert {book.grade(student)["status"] for student in ("ada", "ben")} == {"awaiting_marks"}
    press(page, "0")
    assert book.grade("ben")["status"] == "graded" and mark_of(book, "ben")["comment"] == "Ask Kim"
    page.locator(".tick").first.focus()
    press(page, "Space", "Enter")
    assert mark_of(book, "ben")["score"] == 1.5 and page.input_value("#position") == "3"


def test_typed_points_outlive_a_reload_and_bad_ones_stop_the_page(site, visit, book):
    page = settled(visit(site.address))
    strike(page, "p", *"0,1")
    page.reload()
    assert settled(page).input_value("#points") == "0.1" and not page.is_visible("#conflict")
    assert mark_of(book, "ada")["score"] == 0.1
    press(page, "p", *"lots", "Enter", "Enter", "f")
    assert "must be a number" in page.inner_text("#error") and page.input_value("#position") == "1"
    assert mark_of(book, "ada")["score"] == 0.1


@pytest.mark.parametrize("width", [1280, 380])
def test_a_long_answer_is_whole_and_a_failed_save_is_in_sight(site, visit, book, width):
    pictures = book.grade("ada")["problems"][-1]["answer"]["pictures"]
    rows = r"\begin{aligned} L &= " + "p(x_i) + " * (width // 75) + r"1 \\ &= 2 \end{aligned}"
    wide = " + ".join(rf"\frac{{x_{{{n}}}}}{{N}}" for n in range(40))
    text = (
        f"$${wide}$$ $${rows}$$\n\n"
        + ("likelihood " * 100 + "\n\n") * 30
        + f"**End** ![](attachment:{min(pictures)})"
    )
    for student in ("ada", "ben"):
        rewrite_answer(book, student, text, pictures)
    page = settled(visit(site.address, width))
    assert page.inner_text("#answer strong") == "End" and page.is_visible("#answer img")
    overflows = "formulas => formulas.map(formula => formula.scrollWidth > formula.clientWidth)"
    assert page.locator("#answer .formula").evaluate_all(overflows) == [False, False]
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    def in_sight(selector):
        return 0 <= page.locator(selector).first.bounding_box()["y"] < 800

    page.locator("#answer img").scroll_into_view_if_needed()
    press(page, "1", "Enter")
    assert page.input_value("#position") == "2" and in_sight("#answer p")
    page.locator("#answer img").scroll_into_view_if_needed()
    site.down = True
    press(page, "2", "Enter")
    assert in_sight("#error") and page.inner_text("#saved") == "Not saved"
    site.down = False
    press(page, "f", "Enter")  # meant for an answer that never opened
    press(page, "r")
    assert mark_of(book, "ben")["score"] == 0.5 and not page.is_visible("#error")


def test_a_blank_resubmission_is_shown_beside_what_was_marked(site, visit, book):
    for student in ("ada", "ben", "cy"):
        marking.save_mark(book, student, "why", marker="Kim", points=2, revision=None)
    rewrite_answer(book, "ben", "")
    marking.set_override(book, "ben", "", 9, reason="Agreed.", by="Kim", revision=None)
    page = settled(visit(site.address))
    assert (page.inner_text("#name"), page.inner_text("#done")) == ("Ben", "2 marked")
    assert page.inner_text("#earlier") == "It maximises the likelihood." and page.is_visible("#stale")
    assert "does not change the grade" in page.inner_text("#overridden")
    press(page, "u")
    assert book.grade("ben")["problems"][-1]["score"] == 0 and page.is_visible("#finished")


def test_hidden_names_are_in_no_address_and_on_no_page(site, visit, book):
    rewrite_answer(book, "ada", "Ångström, Ada: it is the mean.")
    site.hide_names = True
    page = settled(visit(site.address))
    sent = []
    page.context.on("request", lambda request: sent.append(f"{request.url} {request.post_data}"))
    press(page, "1")
    assert page.inner_text("#answer") == "(name hidden): it is the mean."
    with page.expect_popup() as opened:
        press(page, "o")
    student = opened.value
    student.frame_locator("iframe").locator("main").wait_for()
    seen = [page.content(), *(frame.content() for frame in student.frames)]
    for link in ("Their feedback", "Mark this answer", "Students", "Class report"):
        other = page.context.new_page()
        other.goto(student.locator(f"a:has-text('{link}')").evaluate("link => link.href"))
        seen.append((settled(other) if "Mark" in link else other).content())
        other.close()
    assert "Names are hidden" in seen[-1]
    assert not re.search(r"(?i)\bada\b|ångström|\bben\b", " ".join(seen + sent))
    press(page, "h")
    page.wait_for_selector("#name:text-is('Ada Ångström')")
    student.wait_for_selector("h2 bdi:text-is('Ada Ångström')")


def test_a_site_says_who_is_marking(site, visit, book):
    site.user = "kim@example.edu"
    page = settled(visit(site.address))
    press(page, "f", "Enter")
    assert mark_of(book, "ada")["marker"] == "kim@example.edu"

    site.user = "sam@example.edu"  # Another TA has opened their link in the same browser.
    press(page, "f")
    assert "sam@example.edu" in page.inner_text("#error") and mark_of(book, "ben") is None
    site.user = "kim@example.edu"
    press(page, "r")
    assert mark_of(book, "ben")["marker"] == "kim@example.edu"


def test_a_comment_with_a_hidden_name_can_be_edited_and_keeps_the_name(site, visit, book):
    marking.save_mark(
        book, "ben", "why", marker="Sam", points=1, comment="Ben, this is Ada's answer.", revision=None
    )
    page = settled(visit(site.address + "mark/why?student=ben"))
    press(page, "h")
    eventually(lambda: not re.search("Ben|Ada", page.input_value("#comment")))
    press(page, "c", *" Yes?", "Escape")
    assert mark_of(book, "ben")["comment"] == "Ben, this is Ada's answer. Yes?"


@pytest.mark.parametrize("cause", ["server", "conflict", "points"])
def test_text_for_the_next_student_is_not_saved_on_this_one(site, visit, book, cause):
    page = settled(visit(site.address))
    site.down = cause == "server"
    if cause == "conflict":
        marking.save_mark(book, "ada", "why", marker="Kim", points=0, revision=None)
    press(page, "1")
    if cause == "points":
        press(page, "p", "x", "Escape")
    press(page, "Enter")
    press(page, "c", *"for Ben", "Escape", "p", *"0.25", "Escape")
    assert page.input_value("#ahead textarea") == "for Ben"
    site.down = False
    press(page, *{"server": "r", "conflict": "m", "points": ["r", "Backspace", "Escape"]}[cause])
    assert (mark_of(book, "ada")["score"], mark_of(book, "ada")["comment"]) == (1.5, "")
    press(page, "c", *"for Ada", "Escape")
    assert mark_of(book, "ada")["comment"] == "for Ada"


def test_a_new_hand_in_does_not_change_whom_a_reload_or_an_arrow_opens(site, visit, book):
    rewrite_answer(book, "ada", "")
    page, other = (settled(visit(site.address + "mark/why?at=1")) for _ in range(2))
    rewrite_answer(book, "ada", "A late answer.")
    page.reload()
    assert (settled(page).inner_text("#name"), page.input_value("#position")) == ("Ben", "2")
    press(other, "ArrowRight")
    assert other.inner_text("#answer") == "I forget."


def test_only_a_decision_confirms_a_stale_mark(site, visit, book):
    marking.save_mark(book, "ben", "why", marker="Kim", points=1, revision=None)
    rewrite_answer(book, "ben", "A second thought.")
    page = settled(visit(site.address + "mark/why?student=ben"))
    press(page, "c", "x", "Backspace", "Escape")
    press(page, "p", "End", ".", "5", "Backspace", "Backspace", "Escape", "c", *"Hm", "Escape")
    assert mark_of(book, "ben")["stale"] and mark_of(book, "ben")["comment"] == "Hm"
    assert page.is_visible("#stale") and page.inner_text("#earlier") == "It maximises the likelihood."
    press(page, "p", "2", "Escape")
    assert not mark_of(book, "ben")["stale"] and not page.is_visible("#stale")


def test_number_keys_stay_when_another_marker_deletes_an_item(site, visit, book):
    sam, kim = two_markers(site, visit)
    kim.locator(".edit").first.click()
    kim.click("#delete")
    kim.click("#really")
    assert not settled(kim).is_visible("#rubric-news")
    press(sam, "Enter")
    assert "Writes the likelihood" in sam.inner_text("#rubric-news")
    sam.reload()
    press(settled(sam), "1")
    assert mark_of(book, "cy") is None
    press(sam, "2")
    assert mark_of(book, "cy")["score"] == 0.5


def test_a_replaced_item_is_named_and_the_mark_can_stand(site, visit, book):
    marking.save_mark(book, "ada", "why", marker="Kim", items=[1], points=None, revision=None)
    rubric_file.adopt_rubric(book, {("why", "Is neat"): 1.5})
    page = settled(visit(site.address))
    assert "Writes the likelihood" in page.inner_text("#stale")
    press(page, "y")
    assert page.inner_text("#done") == "1 marked" and mark_of(book, "ada")["score"] == 1.5


def test_overrides_take_no_sign_keep_drafts_and_replace_nothing_unseen(site, visit, book):
    def fill(form, score):
        if sam.locator(form).get_attribute("open") is None:
            sam.click(f"{form} > summary")
        sam.fill(f"{form} [name=score]", score)
        sam.fill(f"{form} [name=reason]", "Agreed.")

    sam = visit(site.address + "student?id=ben")
    fill("#total", "9")
    for signed in ("+1", "-0", "−1"):
        fill("#p-spread", signed)
        sam.keyboard.press("Enter")
        sam.wait_for_selector(f"#p-spread [role=alert]:has-text('{signed} has a sign')")
    fill("#p-spread", "1")
    sam.keyboard.press("Enter")
    sam.wait_for_selector("#score:text-is('5')")
    sam.wait_for_load_state()
    assert sam.input_value("#total [name=score]") == "9"

    press(settled(visit(site.address + "mark/why?student=ben")), "f")
    sam.click("#total > summary")
    sam.click("#total .primary")
    sam.wait_for_selector("#total [role=alert]")
    assert (book.grade("ben")["score"], book.grade("ben")["override"]) == (7, None)
