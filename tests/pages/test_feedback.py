import re
import subprocess
import sys

import pytest
from classroom import RIGHT, Desk
from pages.driving import class_page_of

from grader.gradebook import marking, results
from grader.grading.outputs import refresh, write_students
from grader.reports.feedback import feedback_page
from grader.reports.listing import MAX_LINES, listing
from grader.reports.rendering import opening
from grader.reports.text import feedback_text

both_forms = pytest.mark.parametrize("render", [feedback_page, feedback_text])


@both_forms
def test_score_then_hint_then_carried_credit(book, render):
    shown = render(book.grade("ben")).split("<body>")[-1]
    order = ["so far", "What to fix", "That is the unbiased estimate.", "Full marks, with a note"]
    assert [shown.index(words) for words in order] == sorted(shown.index(words) for words in order)
    assert "total_spread" in shown[shown.index(order[-1]) :][:200]


@both_forms
def test_the_most_valuable_repair_is_first(book, render):
    final = book.grade("ben")
    final["problems"][0] = book.grade("dee")["problems"][0]
    repairs = render(final).partition("What to fix")[2]
    assert repairs.index("spread") < repairs.index("centre")


@both_forms
def test_nothing_hidden_is_shown(book, render):
    marking.save_mark(book, "cy", "why", marker="THE-MARKER", points=1, revision=None)
    marking.set_override(book, "cy", "centre", 1, reason="Nearly.", by="THE-MARKER", revision=None)
    final = book.grade("cy")
    final["fault"], final["flags"] = "THE-FAULT", ["THE-FLAG"]
    cases = final["problems"][0]["cases"]
    assert "7654" in str(cases)
    # With the example passed, only the hidden case is left to show.
    for problem_cases in (cases, [case for case in cases if not case["public"]]):
        final["problems"][0]["cases"] = problem_cases
        shown = render(final)
        assert "Large numbers." in shown
        assert "7654" not in shown and "THE-" not in shown


@both_forms
def test_marks_overrides_voids_and_lateness(book, render):
    first, second = book.rubric("why")
    marking.save_mark(
        book, "ben", "why", marker="Sam", items=[first["id"]], comment="Show the gradient.", revision=None
    )
    marking.set_override(book, "ben", "spread", 3, reason="The lecture used N - 1.", by="Sam", revision=None)
    final = book.grade("ben")
    final["penalty"], final["kept"] = 0.85, 0.25
    final["lateness"].update(percent=10, note="1 day late.")
    shown = render(final)
    for words in ("+1.5", first["text"], "Show the gradient.", "from 0 to 3: The lecture used N - 1."):
        assert words in shown
    for words in ("Late penalty, 10%", "−0.85", "1 day late.", "+0.25"):
        assert words in shown
    assert "Sets the gradient" not in shown
    marking.decide(book, "", "void", "centre.secret", True, "Sam", "Unfair.", revision=None)
    assert "count as passed: “Large numbers.”" in render(book.grade("dee"))


@both_forms
@pytest.mark.parametrize("student, words", [("gus", "Could not be read"), ("hal", "Nothing handed in")])
def test_no_score_is_not_a_zero(book, render, student, words):
    shown = render(book.grade(student))
    assert words in shown and "/ 10" not in shown and "of 10" not in shown
    marking.set_override(book, student, "", 7, reason="Marked on paper.", by="Sam", revision=None)
    assert "Marked on paper." in render(book.grade(student))


def test_text_has_no_control_characters(book):
    final = book.grade("ben")
    final["name"] = "Ben\x1b[2J\nimport os"
    assert "Feedback for Ben[2J import os\n" in feedback_text(final)


def test_unmarked_feedback_needs_no_markdown_library(out):
    code = f"""
import pathlib, sys
from grader.gradebook import Gradebook
from grader.reports.feedback import feedback_page
with Gradebook(pathlib.Path({str(out)!r})) as book:
    assert "We found your answer" in feedback_page(book.grade("ben"))
    assert "math_core" not in sys.modules
    page = feedback_page(book.grade("ada"))
    assert "<mfrac>" in page and "frac{{" not in page
assert not {{"markdown_it", "pygments"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("line", [11, 13, 20, 300, 510])
def test_folding_long_code_keeps_the_marked_line_beside_its_number(line):
    lines = ["def f():", '    """Line 12', "    13", '    14"""', *(f"    x = {n}" for n in range(15, 511))]
    excerpt = {"file": "a.py", "cell": None, "line": 11, "text": "\n".join(lines)}
    shown = listing([excerpt], {"file": "a.py", "cell": None, "line": line})
    assert shown.count("data-n") < MAX_LINES + 8
    assert f"<mark data-n={line}>{lines[line - 11]}</mark>" in shown


def test_in_a_browser_the_line_is_marked_and_text_stays_text(course, visit):
    page = visit((course.out / "feedback/cy.html").as_uri())
    assert page.inner_text("#score") == "6 / 10 so far"
    assert page.inner_text("mark").strip().startswith(f"raise ValueError('{course.hostile}")
    assert page.inner_text("header bdi") == course.hostile
    assert page.locator("script, img[src=x]").count() == 0


def test_pictures_and_formulas_are_drawn_on_a_phone_and_in_print(book, visit):
    marking.save_mark(book, "ada", "why", marker="Sam", points=2, comment="Yes: $x^2$", revision=None)
    refresh(book)
    for student, drawn in (
        ("ada", ["mfrac", "msup", "img[alt=sketch]"]),
        ("ben", [".heat", ".pictures img"]),
    ):
        page = visit((book.folder / f"feedback/{student}.html").as_uri(), width=360)
        for medium in ("screen", "print"):
            page.emulate_media(media=medium)
            assert all(page.locator(selector).first.is_visible() for selector in drawn)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")


@both_forms
def test_a_total_override_says_from_what_to_what(book, render):
    marking.set_override(book, "ben", "", 9, reason="Agreed.", by="Sam", revision=None)
    shown = render(book.grade("ben"))
    assert "from 4 to 9" in shown and "+5" in shown and "to be marked" not in shown


@both_forms
@pytest.mark.parametrize("items, points, total, cap", [([1, 2], 1, "3", "−1"), ([2], -2, "−1.5", "+1.5")])
def test_a_capped_mark_says_so(book, render, items, points, total, cap):
    marking.save_mark(book, "ben", "why", marker="Sam", items=items, points=points, revision=None)
    assert re.search(
        rf"{re.escape(cap)}\D*add up to {total}, but a mark cannot go", render(book.grade("ben"))
    )


@both_forms
def test_an_unfinished_comment_is_not_shown(book, render):
    marking.save_mark(book, "ben", "why", marker="Sam", points=None, comment="Ask Kim", revision=None)
    assert "Ask Kim" not in render(book.grade("ben"))


@both_forms
@pytest.mark.parametrize(
    "steps, reported",
    [
        ([1], []),
        ([1, "shown"], []),
        (["shown", 1], [(4, 5)]),
        ([1, "shown", 2], [(5, 6)]),
        (["shown", 1, 2], [(4, 6)]),
        (["shown", 1, "shown", 2, "shown"], [(4, 5), (5, 6)]),
        (["shown", 1, 0], []),
        (["shown", "marked", 1], [(4, 7)]),
    ],
)
def test_only_a_change_from_a_score_that_was_shown_is_reported(book, render, steps, reported):
    """A number is a regrade that gives that score for `spread`."""
    for step in steps:
        if step == "shown":
            results.note_shown(book, "ben", book.grade("ben")["score"])
        elif step == "marked":
            marking.save_mark(book, "ben", "why", marker="Sam", points=2, revision=None)
            write_students(book)
        else:
            result = book.result("ben")
            result["problems"][1]["score"] = step
            results.commit_result(book, "ben", False, result)
    found = re.findall(r"changed from (\d+) to (\d+)", render(book.grade("ben")))
    assert [(int(before), int(after)) for before, after in found] == reported
    assert len(book.changes("ben")) == sum(isinstance(step, int) for step in steps)


def test_another_cases_exception_marks_no_line_and_every_helper_is_there(book):
    final = book.grade("cy")
    problem = final["problems"][0]
    assert problem["cases"][1]["place"]
    problem["place"] = None
    problem["code"] += [{**problem["code"][0], "line": 50 + n, "text": f"helper_{n} = 1"} for n in range(9)]
    page = feedback_page(final)
    assert "<mark" not in page and all(f"helper_{n}" in page for n in range(9))


def test_on_a_phone_code_is_whole_and_a_table_keeps_its_columns(book, visit):
    final = book.grade("ben")
    table = "\n".join(f"{name:>9}" * 9 for name in ("species", "Adelie", "Gentoo"))
    final["problems"][1]["value"] = table
    final["problems"][1]["code"][0]["text"] += "\n    total = " + "weights[index] + " * 9 + "1"
    path = book.folder / "phone.html"
    path.write_text(feedback_page(final), encoding="utf-8")
    page = visit(path.as_uri(), width=360)
    scrolls = "element => element.scrollWidth > element.clientWidth"
    assert not page.locator(".listing pre").first.evaluate(scrolls)
    assert page.locator("pre.aligned", has_text="Adelie").evaluate(scrolls)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@both_forms
@pytest.mark.parametrize("student", ["ben", "hal"])
def test_an_excused_student_awaits_nothing(book, render, student):
    marking.decide(book, student, "status", "", "excused", "Sam", "", revision=None)
    shown = render(book.grade(student))
    assert "Excused." in shown and "no score yet" not in shown and "to be marked" not in shown


def test_the_line_at_fault_is_marked_in_a_far_helper_or_else_named(book):
    final = book.grade("cy")
    problem, place = (
        final["problems"][0],
        {"file": "a.ipynb", "cell": 9, "line": 2, "landmark": "under Helpers"},
    )
    problem["place"] = place
    assert "See a.ipynb, cell 9 (under Helpers), line 2." in feedback_page(final)
    problem["code"] = problem["code"] * 6 + [
        {**place, "line": 1, "text": "def help():\n    while True: pass"}
    ]
    finals = [final, {**final, "problems": [dict(problem), *final["problems"][1:]]}]
    for each in finals:
        each["problems"][0]["mistake"] = None
    for page in (feedback_page(final), class_page_of(book, finals)):
        assert re.findall("<mark[^>]*>(.*?)</mark>", page) == ["    while True: pass"]
        assert "cell 9 (under Helpers)" in page


@pytest.mark.parametrize("lead", range(100, 130, 7))
def test_an_opening_never_cuts_a_formula(lead):
    shown = opening("a " * (lead // 2) + r"$\frac{1}{N} \sum_i x_i$ and so on" * 9)
    assert not set(shown) & set("$\\") and shown.endswith("…") and shown.count("<math") <= 2


def test_real_faults_are_marked_at_their_line_and_different_errors_are_not_grouped(tmp_path):
    desk = Desk(tmp_path)
    faults = {name: f"return {name}" for name in ("mu", "sigma", "total")} | {"loop": "while True: pass"}
    for name, line in faults.items():
        code = f"def helper(x):\n    n = len(x)\n    {line}\n\n\n" + RIGHT.replace("x.var()", "helper(x)")
        desk.write({f"class/{name}.py": code})
    desk.grade()
    for name, line in faults.items():
        page = (desk.out / f"feedback/{name}.html").read_text(encoding="utf-8")
        assert re.findall("<mark[^>]*>(.*?)</mark>", page) == [f"    {line}"]
    assert "The same wrong answer" not in (desk.out / "class.html").read_text(encoding="utf-8")
