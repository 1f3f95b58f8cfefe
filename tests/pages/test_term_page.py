import pytest
from terms import Term, Work, late_policy

from grader.gradebook import Gradebook, marking


@pytest.fixture(scope="module")
def address(course, tmp_path_factory):
    term = Term(tmp_path_factory.mktemp("term"))
    for week in range(1, 13):
        at = f"2026-03-{week + (week < 3):02}T12:00"
        works = [
            Work(
                "ada ada@x.edu",
                "Ada Ångström",
                9 if week > 1 else 2,
                at,
                mistake="sums" if week < 3 else None,
            ),
            Work("<b>cy</b>", course.hostile, 6, at, unmarked=week == 12),
            Work("ben", "Ben", 4 if week < 10 else None, at, mistake="sums" if week == 1 else None),
        ]
        term.fill(f"ps{week}", works, late_policy(f"2026-03-{week:02}T23:59"))
    with Gradebook(term.folder / "ps3") as book:
        marking.set_override(book, "ben", "", 4, reason="Agreed.", by="Sam", revision=None)
    with Gradebook(term.folder / "ps4") as book:
        marking.set_override(book, "ben", "fit", 4, reason="Agreed.", by="Sam", revision=None)
    term.total("slip_days: 1\ndrop_lowest: 1")
    return (term.folder / "term.html").as_uri()


def names(page):
    return page.locator("#rows tr:visible bdi").all_inner_texts()


def test_the_page_shows_who_stopped_what_returns_and_each_students_term(address, course, visit):
    page = visit(address)
    assert "Ben missed the last 3" in page.inner_text("#stopped")
    assert course.hostile in page.inner_text("#flag-provisional")
    returning = " ".join(page.inner_text("#returning").split())
    assert returning == "1 sums in fit Made by 2 in ps1, 1 in ps2. Ada Ångström"
    ada = page.locator("#rows tr", has_text="Ada")
    assert ada.locator("s").inner_text() == "2"
    assert " ".join(ada.inner_text().split()[3:]) == "2 1 slip 8.1 −0.9 late" + " 9" * 10 + " 0 89.18"

    page.select_option("#order", "lowest")
    assert names(page) == ["Ben", course.hostile, "Ada Ångström"]
    page.click("text=1 provisional")
    assert names(page) == [course.hostile]
    page.click("#stopped >> text=Ben")
    assert page.inner_text("tr:target bdi") == "Ben"
    page.fill("#search", "angstrom")
    ada.locator("a").first.click()
    assert "You spent 1 slip day" in page.inner_text("main")
    page.go_back()
    assert names(page) == ["Ada Ångström"]


def test_a_score_that_staff_set_is_marked(address, visit):
    page = visit(address)
    cells = page.locator("#rows td", has_text="set by staff").all()
    assert [cell.get_attribute("data-of") for cell in cells] == ["ps3", "ps4"]
    page.select_option("#show", "overridden")
    assert names(page) == ["Ben"]


def test_a_table_that_is_too_wide_says_so(address, visit):
    page = visit(address)
    assert not page.is_visible("#too-wide")
    page.set_viewport_size({"width": 762, "height": 900})
    page.wait_for_selector("#too-wide")


def test_a_phone_shows_every_score_without_scrolling_sideways(address, visit):
    page = visit(address, width=360)
    edges = page.eval_on_selector_all(
        "td, #rows th", "all => all.map(one => one.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#rows td a:visible").count() == 36
