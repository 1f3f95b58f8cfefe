"""What is taken out of a text when names are hidden, and that no reply of the server has a name."""

import re

import pytest
from pages.driving import mark_of, rewrite_answer

from grader.gradebook import marking
from grader.marking.redaction import NameFinder, Person

CLASS = [
    Person("Ada Ångström", ("aang", "ada.a@example.edu", "20251234")),
    Person("O'Neil, Will James", ("7", "max")),
    Person("Tom Bayes-Li", ("made-up-03",)),
    Person("王小明", ("wxm1",)),
    Person("Иван Петров", ()),
]
FINDER = NameFinder(CLASS, "Use Bayes' rule.")


@pytest.mark.parametrize(
    "text, hidden",
    [
        ("I worked with Ada Ångström.", "I worked with #."),
        ("angstrom, ada and A\u030angstro\u0308m", "# and #"),
        ("ada_angstrom_ps1.py AdaAngstrom.ipynb", "#_ps1.py #.ipynb"),
        ("Thanks, Ada! Tom's idea. O’Neil too", "Thanks, #! #'s idea. # too"),
        ("Will, see Li. Ask Will.", "#, see #. Ask #."),
        ("By aang (ada.a@example.edu, 20251234) and made-up-03", "By # (#, #) and #"),
        ("Tom Bayes uses Bayes' rule", "# uses Bayes' rule"),
        ("我和王小明讨论了。小明说", "我和#讨论了。#说"),
        ("Спасибо, Иван", "Спасибо, #"),
    ],
)
def test_names_and_ids_are_hidden(text, hidden):
    assert FINDER.replace(text, lambda name: "#") == hidden


@pytest.mark.parametrize(
    "text",
    [
        "Will it converge? It will. Take the max of 7, or 0.20251234.",
        r"Adam, Tomorrow, li = [], $\Li$",
        "![](data:image/png;base64,AA/Ada+Tom/aang=)",
    ],
)
def test_the_words_of_an_answer_stay(text):
    assert FINDER.replace(text, lambda name: "#") == text


def test_a_students_own_name_is_hidden_in_lower_case():
    assert FINDER.replace("nice, ada", lambda name: "#", about="Ada Ångström") == "nice, #"


@pytest.fixture
def named(site, book):
    """Ben's grade, with names in every text that it has."""
    site.hide_names = True
    rewrite_answer(
        book, "ben", "Ada Ångström helped. ![](attachment:Fay.png)", {"Fay.png": "data:image/png;base64,AAAA"}
    )
    item = marking.add_rubric_item(book, "why", "As Dee did", 0.5)
    marking.save_mark(
        book, "ben", "why", marker="Sam", items=[item], comment="Good, Ben. Tell Eli.", revision=None
    )
    marking.set_override(book, "ben", "spread", 1, reason="Ben and Gus asked.", by="Sam", revision=None)
    marking.set_override(book, "ben", "", 9, reason="Agreed with Hal.", by="Sam", revision=None)
    return site.client


def test_no_reply_has_a_name(named):
    paths = ["api/answer?question=why&at=2", "student?id=ben", "feedback/ben.html", "students", "mark/why"]
    replies = [named.get(f"/spread/{path}") for path in paths]
    assert [reply.status_code for reply in replies] == [200] * len(paths)
    change = {
        "marker": "Sam",
        "student": "hal",
        "problem": "why",
        "revision": "0::",
        "score": 1,
        "reason": "x",
    }
    replies.append(named.post("/spread/api/override", json=change))
    assert replies[-1].status_code == 400
    for reply in replies:
        assert not re.findall(r"(?i)\b(?:ada|ben|dee|eli|fay|gus|hal)\b|ngstr", reply.text)
    assert "<img" in replies[0].json["html"] and replies[0].json["mark"]["marker"] == "Sam"


def test_saving_a_text_puts_its_names_back(named, book):
    view = named.get("/spread/api/answer?question=why&student=ben").json
    item = view["rubric"][-1]
    edit = {"id": item["id"], "revision": item["revision"], "text": item["text"] + "!", "points": 1}
    assert (
        named.post("/spread/api/rubric", json={"marker": "Sam", "question": "why", **edit}).status_code == 200
    )
    assert book.rubric()[-1]["text"] == "As Dee did!"

    reason = view["total_override"]["reason"]
    change = {
        "student": "ben",
        "problem": "",
        "revision": f"{view['revision']}::",
        "score": 8,
        "reason": reason,
    }
    assert named.post("/spread/api/override", json={"marker": "Sam", **change}).status_code == 200
    assert book.grade("ben")["override"]["reason"] == "Agreed with Hal."


def test_a_hidden_name_that_is_pasted_for_another_student_is_refused(named, book):
    comment = named.get("/spread/api/answer?question=why&student=ben").json["mark"]["comment"]
    view = named.get("/spread/api/answer?question=why&student=cy").json
    change = {
        "marker": "Sam",
        "student": "cy",
        "question": "why",
        "mark": {"items": [], "points": 1, "comment": comment},
    }
    reply = named.post("/spread/api/mark", json=change | {key: view[key] for key in ("revision", "basis")})
    assert reply.status_code == 400 and mark_of(book, "cy") is None
