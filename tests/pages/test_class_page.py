import re
import shutil
import subprocess

import pytest
from pages.driving import class_page_of

from grader.gradebook import marking, results
from grader.gradebook.scoring import outcomes_of, row_of
from grader.grading import outputs
from grader.reports import words
from grader.reports.overview import Tally, class_page


def crowd(book, **counts):
    for student, count in counts.items():
        final = book.grade(student)
        for number in range(count):
            yield dict(final, student=f"{student}{number}", name="", stem=f"{student}{number}")


def tally_of(book, grades):
    tally = Tally(book.outline(), {grade["student"]: grade for grade in grades}.get)
    for grade in grades:
        tally.add(row_of(grade), outcomes_of(grade))
    return tally


def test_what_needs_a_person_comes_first(course, visit):
    page = visit((course.out / "class.html").as_uri())
    assert page.locator("h2").first.inner_text() == "Needs attention"
    assert "Gus" in page.inner_text("#unreadable")
    assert "stranger.pdf" in page.inner_text("#unmatched")
    assert "why 3" in page.inner_text("#unmarked")
    assert "Hal" in page.inner_text("#missing")
    assert page.inner_text(".mistake").split()[:3] == ["1", "spread", "divides_by_n_minus_1"]
    assert "50%" in page.inner_text("#p-centre summary")
    alike = page.inner_text(".alike")
    assert "2 students return this for centre" in alike and "1 + X[0] * X[0]" in alike
    assert course.hostile in page.inner_text("#rows")
    page.click("#rows >> text=Ada")
    assert page.inner_text("header bdi") == "Ada Ångström"


def test_the_table_sorts_searches_and_filters(course, visit):
    page = visit((course.out / "class.html").as_uri(), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    def column(number):
        return page.locator(f"#rows td:nth-child({number})").all_text_contents()

    assert page.is_visible("#rows td:first-child >> text=/^ada$/") and page.is_visible(".key .good")
    page.click("[data-sort=score]")
    assert column(6) == ["2", "4", "6", "6", "6", "8", "–", "–"]
    page.click("[data-sort=score]")
    assert column(6) == ["8", "6", "6", "6", "4", "2", "–", "–"]
    page.fill("#search", "ANGSTROM")
    assert column(2) == ["ada"]
    page.click(".mistake .count")
    assert column(2) == ["ben"]
    page.select_option("#show", label="centre")
    assert sorted(column(2)) == ["cy", "dee", "eli"]


def test_a_large_class_needs_few_whole_grades_and_is_drawn_a_page_at_a_time(book, visit, tmp_path):
    grades, read = {one["student"]: one for one in crowd(book, ada=1000, ben=500, dee=500)}, []
    students = [(row_of(grade), outcomes_of(grade)) for grade in grades.values()]
    text = class_page(book.outline(), students, lambda student: read.append(student) or grades[student], [])
    assert len(read) <= 5
    (tmp_path / "class.html").write_text(text, encoding="utf-8")
    page = visit((tmp_path / "class.html").as_uri())
    assert page.inner_text("#shown") == "The first 100 of 2000"
    page.click("#more")
    assert page.locator("#rows tr").count() == 600
    page.fill("#search", "dee499")
    assert page.locator("#rows a").get_attribute("href") == "feedback/dee499.html"


@pytest.mark.parametrize(
    "counts, expected",
    [
        ({"dee": 8, "ada": 2, "ben": 20}, [(True, 8, 10)]),
        ({"dee": 3, "ada": 20, "ben": 20}, []),
        ({"dee": 2}, []),
    ],
)
def test_a_case_is_suspect_when_strong_students_fail_it(book, counts, expected):
    tally = tally_of(book, list(crowd(book, **counts)))
    found = tally.problems["centre"].suspects()
    assert [("secret" in cases, *numbers) for _, cases, *numbers in found] == expected


def test_a_withheld_grade_shows_its_cause(book):
    final = {**book.grade("hal"), "status": "withheld", "fault": "checks.py, line 12: <oops>"}
    page = class_page_of(book, [final])
    assert "checks.py, line 12: &lt;oops&gt;" in page and "No one has a score yet." in page


def test_a_long_traceback_is_folded_under_its_error(book, visit):
    frames = '  File "engine.py", line 1, in grade\n    step()\n' * 30
    fault = f"Traceback (most recent call last):\n{frames}KeyError: 'mu'\n"
    page = open_page(visit, book, [{**book.grade("hal"), "status": "withheld", "fault": fault}])
    assert "Hal KeyError: 'mu'" in page.inner_text("#withheld") and "engine.py" not in page.inner_text(
        "#withheld"
    )
    page.click("#withheld summary")
    assert page.inner_text("#withheld pre").count("engine.py") == 30


def test_a_long_name_does_not_squeeze_the_ids(book, visit):
    grades = [
        {**book.grade("dee"), "student": "made-up-0001", "name": name} for name in ("Dee", "Wolfe " * 40)
    ]
    page = open_page(visit, book, grades)
    page.set_viewport_size({"width": 800, "height": 900})
    assert all(cell.bounding_box()["height"] < 30 for cell in page.locator("#rows .id").all())
    assert page.evaluate("document.documentElement.scrollWidth") <= 800


def test_classes_of_none_and_one(book):
    assert "0 students." in class_page_of(book, [])
    assert "Every submission is graded." in class_page_of(book, [book.grade("dee")])


def test_the_stored_outcomes_give_the_page_that_whole_grades_do(book):
    item = marking.add_rubric_item(book, "why", "Sound", 1)
    changes = [
        lambda: marking.set_override(book, "ben", "spread", 0.5, reason="Agreed.", by="Sam", revision=None),
        lambda: marking.save_mark(book, "ada", "why", marker="Sam", items=[item], revision=None),
        lambda: marking.edit_rubric_item(book, item, "Sound", 0.5, 1),
        lambda: marking.decide(book, "", "void", "centre.secret", True, "Sam", "Unfair", revision=None),
        lambda: marking.decide(book, "cy", "status", "", "dropped", "Sam", "", revision=None),
        lambda: results.store_result(book, "dee", book.result("ben")),
    ]
    pages = {class_page_of(book, book.grades())}
    for change in changes:
        change()
        fresh = class_page_of(book, book.grades())
        assert class_page(book.outline(), book.outcomes(), book.grade, []) == fresh
        outputs.write_students(book)
        assert class_page(book.outline(), book.outcomes(), book.grade, []) == fresh
        pages.add(fresh)
    assert len(pages) == 1 + len(changes)


def open_page(visit, book, finals):
    path = book.folder / "class.html"
    path.write_text(class_page_of(book, finals), encoding="utf-8")
    return visit(path.as_uri())


def test_back_finds_the_page_as_it_was_left(course, visit):
    page = visit((course.out / "class.html").as_uri())
    page.click("[data-sort=pass]")
    page.click("#p-spread summary")
    page.click("nav >> text=Students")
    page.select_option("#show", label="Awaiting marks")
    page.dblclick("[data-sort=score]")
    page.fill("#search", "n")

    def seen():
        controls = [page.input_value(name) for name in ("#search", "#show")]
        texts = [
            page.locator(part).all_inner_texts()
            for part in ("#rows td:nth-child(2)", "[aria-sort]", ".problem")
        ]
        return controls, texts

    left = seen()
    assert left[1][0] == ["ada", "cy", "ben"]
    shares = [
        int(share)
        for share in re.findall(r"(\d+)%", " ".join(page.locator("summary.rate").all_inner_texts()))
    ]
    assert shares == sorted(shares) and len(set(shares)) > 1
    page.click("#rows >> text=Ada")
    page.wait_for_selector("#score")
    page.go_back()
    assert seen() == left


def test_search_finds_names_typed_on_any_keyboard(book, visit):
    sought = {
        "lukasz": "Łukasz Żak",
        "o'brien": "Pat O’Brien",
        "Li, Wei": "Wei Li",
        "soren GROSS": "Søren Groß",
    }
    page = open_page(visit, book, [{**book.grade("dee"), "name": name} for name in sought.values()])
    for query, name in sought.items():
        page.fill("#search", query)
        assert page.locator("#rows a").all_inner_texts() == [name]
        assert [other for other in sought.values() if words.matches(query, other)] == [name]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="On Debian: apt-get install poppler-utils")
def test_print_has_every_row_and_headings_on_every_sheet(book, visit):
    page = open_page(visit, book, crowd(book, ada=130))
    text = subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=page.pdf(), capture_output=True
    ).stdout.decode()
    assert len(re.findall(r"ada\d+ +ada\d+", text)) == 130
    sheets = [sheet for sheet in text.split("\f") if re.search(r"ada\d+ +ada", sheet)]
    assert sheets[1:] and all(re.search("Name +Id +Status.*Score", sheet) for sheet in sheets)
    assert page.inner_text("#shown") == "The first 100 of 130"


def test_flags_moves_overrides_and_students_set_aside(book, visit):
    marking.set_override(book, "ben", "", 9.25, reason="Agreed.", by="Sam", revision=None)
    marking.decide(book, "fay", "status", "", "dropped", "Sam", "", revision=None)
    ben, dee, fay = map(book.grade, ("ben", "dee", "fay"))
    dee.update(flags=["A <draft>."], flag_kinds={"A <draft>.": "draft"}, kept=1, score=7.25)
    dee["changes"] = [
        {"before": 7.25, "after": 6.25, "why": "`centre` lost a case.", "at": "2026-02-05T10:00:00"}
    ]
    page = open_page(visit, book, [ben, dee, fay])
    flag = page.inner_text("#flag-draft")
    assert all(
        words in flag
        for words in ("never submitted", "Held back", "instructor", "worksheet", "Dee A <draft>.")
    )
    assert "Dee from 7.25 to 6.25 on 2026-02-05: centre lost a case." in page.inner_text("#moved + section")
    assert page.locator("#rows td:last-child").all_inner_texts() == [
        "9.25\nSet by staff, from 4",
        "7.25\n1 kept",
        "–",
    ]
    assert page.inner_text(".scores dd") == "8.25" and "1 dropped" in page.inner_text("header")
    assert "Fay" not in page.inner_text("#needs") and page.locator(".bar .idle").count() == 1


def test_a_named_mistake_of_strong_students_is_told_once(book):
    tally = tally_of(book, list(crowd(book, ben=9)))
    assert tally.problems["spread"].suspects() == [("divides_by_n_minus_1", [], 9, 9)]


def test_errors_are_grouped_only_with_the_same_message(book):
    finals = [book.grade("cy") for _ in range(4)]
    for final, name in zip(finals, ("mu", "sigma", "n", "n")):
        final["problems"][0].update(mistake=None, digest="same", message=f"NameError: {name}")
    tally = tally_of(book, finals)
    assert [(group.text, group.members) for group in tally.outputs.values()] == [("NameError: n", [2, 3])]
