"""Working the marking page, reading what it saved, and drawing the class page of any grades."""

import time

from grader.gradebook import results
from grader.gradebook.scoring import outcomes_of, row_of
from grader.reports.overview import class_page


def class_page_of(book, grades):
    grades = list(grades)
    students = [(row_of(grade), outcomes_of(grade)) for grade in grades]
    return class_page(book.outline(), students, {grade["student"]: grade for grade in grades}.get, [])


def settled(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def strike(page, *keys):
    """As fast as the browser takes them, with no waiting in between."""
    for key in keys:
        page.keyboard.press(key)


def press(page, *keys):
    strike(page, *keys)
    settled(page)


def mark_of(book, student):
    return book.grade(student)["problems"][-1].get("mark")


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def rewrite_answer(book, student, text, pictures=None):
    """As a regrade of a new upload would, but quicker."""
    result = book.result(student)
    result["problems"][-1].update(
        answer={"text": text, "pictures": pictures or {}} if text else None,
        outcome="unmarked" if text else "not_attempted",
    )
    results.store_result(book, student, result)
