"""Lists a request to each route of the marking pages, as `grader review` serves them.

The site serves the same routes. Two of them are timed there too, for what the site adds.
"""

from collections.abc import Callable

from benchmarks.commands.floors import ALL_ROWS, ONE_RESULT, Reading
from benchmarks.commands.pages import NOTHING, TOKEN, Campus, Page, Request, add_pages
from benchmarks.commands.sites import PROBLEM, QUESTION, TA, VISITOR
from grader.gradebook import Gradebook, groups, marking

Prepare = Callable[[Campus], Request]
ONE_QUESTION = Reading("one question's marks", f"SELECT value FROM decisions WHERE subject = '{QUESTION}'")


def _get(**values: object) -> Prepare:
    return lambda campus: Request(campus.review.test_client(), {"workspace": TOKEN, **values})


def _post(campus: Campus, **change: object) -> Request:
    return Request(campus.review.test_client(), {"workspace": TOKEN}, {"json": {"marker": TA, **change}})


def _on_site(prepare: Prepare) -> Prepare:
    return lambda campus: Request(campus.signed_in(TA), prepare(campus).values | {"workspace": "ps1"})


def _with_names_hidden(prepare: Prepare) -> Prepare:
    def hide(campus: Campus) -> Request:
        request = prepare(campus)
        request.client.set_cookie("names", "hidden")
        return request

    return hide


def _class_page_after_a_change(campus: Campus) -> Request:
    with Gradebook(campus.term / "ps1") as book:
        marking.set_override(book, campus.someone_else(), PROBLEM, 1, reason="Agreed", by=TA, revision=None)
    return _get()(campus)


def _image(campus: Campus) -> Request:
    with Gradebook(campus.term / "ps1") as book:
        image = book.grade(VISITOR)["paper"][0]["image"]
    return _get(student=VISITOR, question=QUESTION, image=image)(campus)


def _mark(campus: Campus) -> Request:
    query = {"question": QUESTION, "student": VISITOR}
    seen = campus.review.test_client().get(f"/{TOKEN}/api/answer", query_string=query).get_json()
    mark = {"items": [], "points": 1, "comment": f"Mark {seen['revision']}"}
    return _post(campus, **query, revision=seen["revision"], basis=seen["basis"], mark=mark)


def _edit_rubric(campus: Campus) -> Request:
    """Prepare to reword an item that most of the class holds."""
    with Gradebook(campus.term / "ps1") as book:
        item = book.rubric(QUESTION)[0]
    text = f"Wording {item['revision']}"
    return _post(
        campus, question=QUESTION, id=item["id"], revision=item["revision"], text=text, points=item["points"]
    )


def _override(campus: Campus) -> Request:
    student = campus.someone_else()
    with Gradebook(campus.term / "ps1") as book:
        revision = str(marking.revision_of(book, student))
    return _post(campus, student=student, problem="", revision=revision, score=12.5, reason="Agreed")


def _mark_group(campus: Campus) -> Request:
    with Gradebook(campus.term / "ps1") as book:
        found, revision = groups.all_groups(book)
    comment = f"Comment {revision.decision}"
    return _post(campus, group=found[0].id, revision=revision.decision, comment=comment, score=None)


def _note_reading(campus: Campus) -> Request:
    return _post(campus, reader="page", question=QUESTION, student=VISITOR)


_next_answer = _get(question=QUESTION, reader="page", marker=TA)

add_pages(
    Page("get:marking.pages.static", _get(filename="mark.js"), "javascript", NOTHING),
    Page("get:marking.pages.start", _get(), "/mark/", ONE_QUESTION),
    Page("get:marking.pages.mark", _get(name=QUESTION), QUESTION, ALL_ROWS),
    Page("get:marking.pages.students", _get(), VISITOR, ALL_ROWS),
    Page("get:marking.pages.student", _get(id=VISITOR), PROBLEM, ONE_RESULT),
    Page("get:marking.pages.student-hidden", _with_names_hidden(_get(id=VISITOR)), PROBLEM, ONE_RESULT),
    Page("get:marking.pages.submission", _get(id=VISITOR, file=1), PROBLEM, ONE_RESULT),
    Page("get:marking.pages.feedback", _get(stem=VISITOR), PROBLEM, ONE_RESULT),
    Page("get:marking.pages.wrong_answers", _get(list="explained"), "Explained by a hint", ALL_ROWS),
    Page("get:marking.pages.overview", _class_page_after_a_change, VISITOR, ALL_ROWS),
    Page("get:staff.marking.pages.overview", _on_site(_class_page_after_a_change), VISITOR, ALL_ROWS),
    Page("get:marking.paper.image", _image, "image/webp", ONE_RESULT),
    Page("get:marking.api.answer", _next_answer, '"rubric"', ONE_RESULT),
    Page("get:marking.api.answer-hidden", _with_names_hidden(_next_answer), '"rubric"', ONE_RESULT),
    Page("get:staff.marking.api.answer", _on_site(_next_answer), '"rubric"', ONE_RESULT),
    Page("get:marking.api.holders", _get(item=1), '"count"', ONE_QUESTION),
    Page("post:marking.api.reading", _note_reading, "application/json", NOTHING),
    Page("post:marking.api.mark", _mark, '"comment":"Mark ', ONE_RESULT),
    Page("post:marking.api.override", _override, '"score":12.5', ONE_RESULT),
    Page("post:marking.api.rubric", _edit_rubric, '"id"', ALL_ROWS),
    Page("post:marking.api.save_group", _mark_group, '"refusal":""', ALL_ROWS),
)
