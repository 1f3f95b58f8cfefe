"""Marks through changes to written.yaml, to the rubric and to the class."""

import shutil

import pytest
from pages.driving import mark_of

from grader.gradebook import marking, queue, rubric_file

LIKELIHOOD, GRADIENT = "Writes the likelihood", "Sets the gradient to $0$"


def adopt(book, items):
    rubric_file.adopt_rubric(book, {("why", text): points for text, points in items.items()})
    return {item["text"]: item["points"] for item in book.rubric()}


@pytest.fixture
def marked(book):
    marking.save_mark(
        book, "ben", "why", marker="Sam", items=[book.rubric()[0]["id"]], points=None, revision=None
    )
    return book


@pytest.mark.parametrize(
    "items, held, score",
    [
        ({"Writes the log-likelihood": 1.5, GRADIENT: 0.5}, "Writes the log-likelihood", 1.5),
        ({"Writes down the liklihood": 1.5, GRADIENT: 0.5}, "Writes down the liklihood", 1.5),
        ({"Writes the likelihood.": 1, GRADIENT: 1}, "Writes the likelihood.", 1),
        ({"Is neat": 1.5, "Writes a likelihood": 1.5}, "Writes a likelihood", 1.5),
    ],
)
def test_a_reworded_item_is_one_item(marked, items, held, score):
    assert adopt(marked, items) == items and len(marked.rubric()) == 2
    assert (mark_of(marked, "ben")["items"][0]["text"], mark_of(marked, "ben")["score"]) == (held, score)
    before = marked.rubric()
    adopt(marked, items)
    assert marked.rubric() == before


@pytest.mark.parametrize(
    "text",
    ["Is neat", "Writes the posterior", "Never writes the likelihood", "Writes the likelihood - 1"],
)
def test_ticks_do_not_move_to_an_item_that_replaces_theirs(marked, text):
    marking.save_mark(
        marked, "cy", "why", marker="Sam", items=[marked.rubric()[1]["id"]], points=None, revision=None
    )
    for _ in range(2):
        assert adopt(marked, {text: 1.5, GRADIENT: 0.5}) == {LIKELIHOOD: 1.5, GRADIENT: 0.5, text: 1.5}
        assert [item["text"] for item in mark_of(marked, "ben")["items"]] == [LIKELIHOOD]
        assert queue.answers(marked, "why")[1:] == [("ben", False), ("cy", True)]
        assert list(marked.grade("ben")["flag_kinds"].values()) == ["stale_mark"]
        assert not marked.grade("cy")["flags"]
    marking.save_mark(
        marked, "ben", "why", marker="Sam", items=[marked.rubric()[2]["id"]], points=None, revision=None
    )
    assert ("ben", True) in queue.answers(marked, "why")


def test_a_replacement_that_is_undone_leaves_nothing_to_mark_again(marked):
    adopt(marked, {"Is neat": 1.5})
    assert adopt(marked, {LIKELIHOOD: 1.5}) == {LIKELIHOOD: 1.5}
    assert ("ben", True) in queue.answers(marked, "why")


def test_an_item_in_use_outlives_the_file_and_is_not_taken_for_a_later_one(marked):
    assert adopt(marked, {}) == {LIKELIHOOD: 1.5}
    assert adopt(marked, {"Is neat": 1.5}) == {LIKELIHOOD: 1.5, "Is neat": 1.5}
    adopt(marked, {"Is neat": 1.5, LIKELIHOOD: 1})
    assert len(marked.rubric()) == 2 and mark_of(marked, "ben")["score"] == 1


def test_a_markers_edits_and_deletions_stand(marked):
    first, second = marked.rubric()
    marking.edit_rubric_item(marked, first["id"], "Has it", 1, first["revision"])
    marking.delete_rubric_item(marked, second["id"], second["revision"])
    assert adopt(marked, {LIKELIHOOD: 1.5, GRADIENT + ".": 0.5}) == {"Has it": 1}
    assert adopt(marked, {"Has it": 1}) == {"Has it": 1} and ("ben", True) in queue.answers(marked, "why")


def test_a_deletion_is_undone_even_after_a_new_comment(marked):
    item = marked.rubric()[0]["id"]
    marking.delete_rubric_item(marked, item, 1)
    assert marked.grade("ben")["status"] == "awaiting_marks" and ("ben", False) in queue.answers(
        marked, "why"
    )
    marking.save_mark(marked, "ben", "why", marker="Sam", points=None, comment="Good.", revision=None)
    marking.restore_rubric_item(marked, item, 2)
    assert mark_of(marked, "ben")["score"] == 1.5 and ("ben", True) in queue.answers(marked, "why")


def test_new_points_send_a_mark_back_to_the_queue(course, marked, out, tmp_path):
    root = shutil.copytree(course.root, tmp_path / "course")
    for name, old, new in (("written", "points: 2", "points: 3"), ("assignment", "points: 10", "points: 11")):
        path = root / f"solutions/spread/{name}.yaml"
        path.write_text(path.read_text().replace(old, new))
    course.grade(root, out)
    assert ("ben", False) in queue.answers(marked, "why") and list(
        marked.grade("ben")["flag_kinds"].values()
    ) == ["stale_mark"]
    marking.save_mark(marked, "ben", "why", marker="Sam", points=3, revision=None)
    assert ("ben", True) in queue.answers(marked, "why") and not marked.grade("ben")["flags"]


def test_the_queue_leaves_out_who_dropped_and_goes_on_during_a_regrade(book):
    marking.decide(book, "ada", "status", "", "dropped", "Sam", "", revision=None)
    book.set_metadata("fingerprint", "of a run that has just begun")
    assert book.grade("ben")["status"] == "withheld"
    marking.save_mark(book, "ben", "why", marker="Sam", points=1, revision=None)
    assert queue.answers(book, "why") == [("ben", True), ("cy", False)]


def test_a_hold_lapses(book, monkeypatch):
    queue.hold(book, "one", "why", "ben", "Sam")
    assert queue.held_by_others(book, "two", "why") == {"ben": "Sam"}
    monkeypatch.setattr(queue, "HOLD_SECONDS", 0)
    queue.hold(book, "one", "why", "ben", "Sam")
    assert not queue.held_by_others(book, "two", "why")
