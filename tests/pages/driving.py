"""Working the marking page, and reading what it saved."""

import time

from grader.gradebook import results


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
