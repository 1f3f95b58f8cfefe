"""Every write by staff names the revision that it saw, and is refused if it would replace something unseen."""

import pytest
from pages.driving import rewrite_answer

from grader.gradebook import marking
from grader.gradebook.marking import Conflict, Revision


def mark(book, value, by, revision=None):
    if value is None:
        marking.clear_mark(book, "ben", "why", marker=by, revision=revision)
    else:
        marking.save_mark(book, "ben", "why", marker=by, points=value, revision=revision)


def override(problem):
    def write(book, value, by, revision=None):
        marking.set_override(book, "ben", problem, value, reason="Agreed.", by=by, revision=revision)

    return write


def decide(kind, subject=""):
    def write(book, value, by, revision=None):
        marking.decide(book, "ben", kind, subject, value, by, "Agreed.", revision=revision)

    return write


# Each kind of write, with the problem that its page shows.
WRITES = {
    "mark": (mark, "why"),
    "override": (override("why"), "why"),
    "code override": (override("spread"), "spread"),
    "total": (override(""), ""),
    "extension": (decide("extension"), ""),
    "accept": (decide("accept", "surprise"), ""),
}
CLASHES = {
    ("mark", "override"),
    ("override", "mark"),
    ("mark", "total"),
    ("override", "total"),
    ("code override", "total"),
}


def opened(book, problem):
    """Return the revision as a form sends it back."""
    return Revision.parse(str(marking.revision_of(book, "ben", problem)))


@pytest.mark.parametrize("second", WRITES)
@pytest.mark.parametrize("first", WRITES)
def test_a_write_is_refused_only_if_it_would_replace_or_hide_an_unseen_one(book, first, second):
    write, problem = WRITES[second]
    seen = opened(book, problem)
    WRITES[first][0](book, 1, "Alex")
    if first == second or (first, second) in CLASHES:
        with pytest.raises(Conflict, match="Alex"):
            write(book, 2, "Sam", seen)
        assert [event["by"] for event in book.log("ben")] == ["Alex"]
        seen = opened(book, problem)
    write(book, 2, "Sam", seen)
    assert [event["by"] for event in book.log("ben")] == ["Alex", "Sam"]


@pytest.mark.parametrize("kind", WRITES)
def test_a_withdrawal_counts_as_a_change(book, kind):
    write, _ = WRITES[kind]
    write(book, 1, "Alex")
    seen = marking.current_revision(book)
    write(book, None, "Alex")
    with pytest.raises(Conflict):
        write(book, 2, "Sam", seen)


@pytest.mark.parametrize("kind", ["mark", "override"])
def test_a_score_is_refused_for_an_answer_that_has_changed(book, kind):
    seen = opened(book, "why")
    rewrite_answer(book, "ben", "A second thought.")
    with pytest.raises(Conflict):
        WRITES[kind][0](book, 2, "Sam", seen)


def test_a_rubric_edit_stops_an_override_and_a_second_edit(book):
    item = book.rubric()[0]
    marking.save_mark(book, "ben", "why", marker="Alex", items=[item["id"]], points=None, revision=None)
    seen = opened(book, "why")
    marking.edit_rubric_item(book, item["id"], item["text"], 1, item["revision"])
    with pytest.raises(Conflict):
        override("why")(book, 2, "Sam", seen)
    with pytest.raises(Conflict):
        marking.edit_rubric_item(book, item["id"], "Mine", 2, item["revision"])
    for write in (marking.delete_rubric_item, marking.restore_rubric_item):
        with pytest.raises(Conflict):
            write(book, item["id"], item["revision"])


@pytest.mark.parametrize("text", ["", "7", "x::", "99::"])
def test_a_revision_that_this_gradebook_never_had_is_refused(book, text):
    with pytest.raises(Conflict):
        mark(book, 1, "Sam", Revision.parse(text))
