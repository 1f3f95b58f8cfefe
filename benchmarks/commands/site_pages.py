"""Lists a request to each route of the course site. Its marking pages are in marking_pages.py."""

import io
from collections.abc import Callable
from functools import partial

from benchmarks.commands import sites
from benchmarks.commands.fixtures import Fixtures
from benchmarks.commands.floors import ALL_RESULTS, ALL_ROWS, ONE_RESULT, gradebooks_in
from benchmarks.commands.pages import (
    ASSIGNMENTS,
    ATTEMPTS,
    NOTHING,
    Axis,
    Campus,
    Page,
    Request,
    add_pages,
    campus_for,
    hidden_fields,
    time_requests,
)
from benchmarks.commands.rows import Timing, row
from benchmarks.commands.sites import PAST, PROBLEM, QUESTION, TA, VISITOR
from benchmarks.measure import Cost
from grader.site import tables, uploads
from grader.term.store import TermStore

Prepare = Callable[[Campus], Request]
ANOTHER_PROBLEM = "bigram_counts"  # about which nobody has asked yet


def _as(person: str, **values: object) -> Prepare:
    return lambda campus: Request(campus.signed_in(person), values)


def _by_link(**values: object) -> Prepare:
    return lambda campus: Request(campus.site.test_client(), {"secret": campus.links[VISITOR], **values})


def _form(campus: Campus, person: str, values: dict[str, object], **typed: object) -> Request:
    client = campus.signed_in(person)
    return Request(client, values, {"data": hidden_fields(client, "/") | typed})


def _hand_in(campus: Campus) -> Request:
    name, text = campus.work
    return _form(campus, campus.someone_else(), {"name": "ps1"}, file=(io.BytesIO(text.encode()), name))


def _hand_in_by_program(campus: Campus) -> Request:
    name, text = campus.work
    values = {"secret": campus.links[campus.someone_else()], "name": "ps1", "filename": name}
    return Request(campus.site.test_client(), values, {"data": text})


def _add_photograph(campus: Campus) -> Request:
    file = io.BytesIO(sites.photograph()), "page.jpg"
    return _form(campus, campus.someone_else(), {"name": "ps1"}, question=QUESTION, file=file)


def _choose_pages(campus: Campus) -> Request:
    """Take back the visitor's last choice, which no worker is here to check, and prepare another."""
    with TermStore(campus.term) as site:
        site.db.execute("DELETE FROM uploads WHERE student = ? AND state = 'to_check'", (VISITOR,))
    client = campus.signed_in(VISITOR)
    return Request(client, {"name": "ps1"}, {"data": hidden_fields(client, "/work/ps1/pages")})


def _page_image(campus: Campus) -> Request:
    with TermStore(campus.term) as site:
        upload = next(one for one in uploads.of_student(site, VISITOR, "ps1") if one.has_work)
        report = uploads.report(site, upload)
    image = report and report["pages"][0]["image"]
    return Request(campus.signed_in(VISITOR), {"name": "ps1", "number": upload.number, "image": image})


def _ask_regrade(campus: Campus) -> Request:
    return _form(
        campus, campus.someone_else(), {"name": PAST}, problem=ANOTHER_PROBLEM, request="Please look again."
    )


def _reply(campus: Campus) -> Request:
    with TermStore(campus.term) as site:
        tables.store_request(site, campus.someone_else(), PAST, QUESTION, "Please look again.", 0)
    client = campus.signed_in(TA)
    typed = {"verdict": "change", "score": "1", "reply": "Agreed"}
    return Request(client, body={"data": hidden_fields(client, "/staff/regrades") | typed})


def _extend(campus: Campus) -> Request:
    client = campus.signed_in(TA)
    typed = {"assignment": "ps1", "student": campus.someone_else(), "length": "2 days", "reason": "Ill"}
    return Request(client, body={"data": hidden_fields(client, "/staff/extensions") | typed})


def _work_after_changes(campus: Campus) -> Request:
    """Prepare the worst case, in which every gradebook has just changed."""
    for book in gradebooks_in(campus.term):
        book.touch()
    return Request(campus.signed_in(VISITOR), {"name": "ps1"})


_ps1 = partial(_as, VISITOR, name="ps1")
_staff = partial(_as, TA)
WORK = Page("get:student.work", _ps1(), "Problem set 1")

add_pages(
    Page("get:static", _as(VISITOR, filename="site.css"), "text/css", NOTHING),
    Page("get:auth.enter", _by_link(), 303),
    Page("post:auth.leave", lambda campus: _form(campus, VISITOR, {}), 303, NOTHING),
    Page("get:auth.health", _as(VISITOR), "to_check", axis=ASSIGNMENTS, reads_whole_term=True),
    Page("get:auth.home", _as(VISITOR), PAST),
    Page("get:auth.home-assignments", _as(VISITOR), PAST, axis=ASSIGNMENTS, reads_whole_term=True),
    WORK,
    Page("get:student.work-assignments", _ps1(), "Problem set 1", axis=ASSIGNMENTS),
    Page("get:student.work-attempts", _ps1(), "Problem set 1", axis=ATTEMPTS),
    Page("get:student.handout", _ps1(), "ps1.zip", axis=ASSIGNMENTS),
    Page("get:student.attempt", _ps1(number=1), PROBLEM, ONE_RESULT, ASSIGNMENTS),
    Page("get:student.attempt_file", _ps1(number=1), "attachment", axis=ASSIGNMENTS),
    Page("get:student.feedback", _as(VISITOR, name=PAST), PROBLEM, ONE_RESULT, ASSIGNMENTS),
    Page("get:student.pages", _ps1(), QUESTION, ONE_RESULT, ASSIGNMENTS),
    Page("get:student.page_image", _page_image, "image/webp", axis=ASSIGNMENTS),
    Page("get:program.forecast", _by_link(name="ps1"), '"can_hand_in":true', axis=ASSIGNMENTS),
    Page("get:program.attempt", _by_link(name="ps1", number=1), PROBLEM, ONE_RESULT, ASSIGNMENTS),
    Page("post:student.hand_in", _hand_in, "/attempts/", axis=ASSIGNMENTS),
    Page("post:student.hand_in-students", _hand_in, "/attempts/"),
    Page("post:program.hand_in", _hand_in_by_program, "receipt", axis=ASSIGNMENTS),
    Page("post:student.add_pages", _add_photograph, "/attempts/", axis=ASSIGNMENTS),
    Page("post:student.choose_pages", _choose_pages, "/attempts/", axis=ATTEMPTS),
    Page("post:student.feedback", _ask_regrade, 303, ONE_RESULT, ASSIGNMENTS),
    Page("get:staff.home", _staff(), PAST, ALL_ROWS, reads_whole_term=True),
    Page("get:staff.home-assignments", _staff(), PAST, ALL_ROWS, ASSIGNMENTS, reads_whole_term=True),
    Page("get:staff.attempts", _staff(student=VISITOR), f"{QUESTION}.jpg"),
    Page("get:staff.attempt_file", _staff(name="ps1", number=1, student=VISITOR), "attachment"),
    Page("get:staff.regrades", _staff(), "Please look", ALL_ROWS),
    Page("get:staff.extensions", _staff(), "revision-ps1"),
    Page("get:staff.grades", _staff(name=PAST), VISITOR, ALL_ROWS),
    Page("get:staff.term", _staff(kind="html"), VISITOR, ALL_ROWS, reads_whole_term=True),
    Page("get:staff.similar", _staff(name=PAST, kind="html"), "<main>", ALL_RESULTS),
    Page("post:staff.regrades", _reply, 303, ONE_RESULT),
    Page("post:staff.extensions", _extend, 303),
)


def work_against_one(slip_days: int, fixtures: Fixtures, assignments: int) -> Timing:
    axis = Axis("assignments", (), slip_days)
    one, many = (campus_for(fixtures, axis, size) for size in (1, assignments))
    return Timing(Cost(time_requests(WORK, many)[0]), time_requests(WORK, one)[0])


for _name, _days in ("slip-days", 3), ("no-slip-days", 0):
    row(f"get:student.work-{_name}", (30,), "assignments", "The same page in a term of one assignment")(
        partial(work_against_one, _days)
    )

# It comes last, since it slows the pages that follow it.
add_pages(Page("get:student.work-all-changed", _work_after_changes, "Problem set 1", axis=ASSIGNMENTS))
