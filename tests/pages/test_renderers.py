"""The words of each renderer of a problem's result. Other tests assert on kinds and scores.

After a deliberate change of words, run this file with UPDATE_SNAPSHOTS=1 and read the difference.
"""

import html
import json
import os
import re
from pathlib import Path

import pytest

from grader.gradescope import results as gradescope
from grader.grading import show
from grader.reports.feedback import feedback_body
from grader.reports.text import feedback_text
from grader.student import boxes, text

MESSAGE = "It returns 7, and the right answer is 4.667."
PLACE = {"file": "ps.py", "cell": None, "line": 4}


def case(name, title, points, message=None):
    evidence = {
        "input": "x = [1, 2, 6]",
        "got": "7",
        "expected": "4.667",
        "message": message,
        "printed": "hello",
    }
    if points:
        evidence = dict.fromkeys(evidence, "SECRET")
    return {
        "name": name,
        "title": title,
        "public": not points,
        "disclosed": not points,
        "passed": not message,
        "score": 0 if message else points,
        "max_score": points,
        "step": message and "close",
        "message": message,
        "place": None,
        "evidence": message and evidence | {"grid": None},
    }


PROBLEM = {
    "name": "spread",
    "title": "The variance",
    "kind": "code",
    "score": 1,
    "max_score": 3,
    "outcome": "wrong",
    "mistake": "unbiased",
    "hint": "You divide by N - 1.",
    "message": MESSAGE,
    "place": PLACE,
    "notes": ["It changes its argument."],
    "calls": ["centre"],
    "code": [PLACE | {"line": 3, "text": "def spread(x):\n    return sum(centre(x) ** 2) / (len(x) - 1)"}],
    "cases": [
        case("example_1", "Three numbers.", 0, MESSAGE),
        case("example_2", "One number.", 0, "It returns NaN."),
        case("equal", "Equal numbers.", 1),
        case("many", "Many numbers.", 2, "It is too large."),
    ],
}
GRADED = PROBLEM | {"carried": ["centre"]}
CHECKED = PROBLEM | {"cases": PROBLEM["cases"][:2]}
CALLED = [PROBLEM | {"name": "centre"}]


def words_of(page):
    lines = html.unescape(re.sub(r"<[^>]*>", " ", re.sub(r"</(div|p|li|h\d|b)>", "\n", page))).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


def from_the_repairs(feedback):
    return feedback[feedback.index("What to fix") :]


RENDERERS = {
    "terminal": lambda grade: f"{text.verdict(CHECKED)}\n{text.as_text(text.explain(CHECKED, CALLED))}",
    "notebook": lambda grade: words_of(boxes.report(CHECKED, CALLED)._repr_html_()),
    "gradescope": lambda grade: json.dumps(gradescope._scored_row(GRADED), indent=1).replace("\\n", "\n"),
    "feedback-text": lambda grade: from_the_repairs(feedback_text(grade)),
    "feedback-page": lambda grade: from_the_repairs(words_of(str(feedback_body(grade)))),
    "show": lambda grade: "\n".join(show._problem(GRADED)),
}


@pytest.mark.parametrize("renderer", RENDERERS)
def test_the_words(book, renderer):
    grade = book.grade("ben") | {"problems": [GRADED], "notes": [], "file": ""}
    shown = RENDERERS[renderer](grade).strip("\n") + "\n"
    snapshot = Path(__file__).with_name("snapshots") / f"{renderer}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(shown, encoding="utf-8")
    assert shown == snapshot.read_text(encoding="utf-8")
    assert ("SECRET" in shown) == (renderer == "show")  # Only staff see a hidden case's values.
