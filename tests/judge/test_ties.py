"""Sorted answers in which rows tie."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import workshop

from grader import TiesInAnyOrder
from grader.author.planning import build_plan
from grader.core import wire
from grader.core.values.base import Keep
from grader.engine import Engine
from grader.judge.base import Trial
from grader.sandbox.guest.values import to_data

ROWS = [("the", 5), ("a", 3), ("of", 3), ("it", 1)]
TABLE = pd.DataFrame(ROWS, columns=["word", "count"])
# Each kind of answer: the judge, how to make the answer from an order of the rows, and the names of its parts.
ANSWERS = {
    "series": (TiesInAnyOrder(), lambda order: TABLE.iloc[order].set_index("word")["count"], ["top"]),
    "frame": (TiesInAnyOrder("count"), lambda order: TABLE.set_axis([9, 4, 7, 2]).iloc[order], ["top"]),
    "numbered frame": (
        TiesInAnyOrder(["count"]),
        lambda order: TABLE.iloc[order].reset_index(drop=True),
        ["top"],
    ),
    "frame that was sorted already": (TiesInAnyOrder("count"), lambda order: TABLE.iloc[order], ["top"]),
    "pairs": (TiesInAnyOrder(1), lambda order: [ROWS[i] for i in order], ["top"]),
    "dicts": (TiesInAnyOrder("count"), lambda order: TABLE.iloc[order].to_dict("records"), ["top"]),
    "parts": (
        TiesInAnyOrder("counts"),
        lambda order: ([ROWS[i][0] for i in order], np.array([ROWS[i][1] for i in order])),
        ["words", "counts"],
    ),
    "words": (
        TiesInAnyOrder(lambda word, arguments: arguments["counts"][word]),
        lambda order: [ROWS[i][0] for i in order],
        ["top"],
    ),
    "positions": (TiesInAnyOrder(lambda i, arguments: arguments["scores"][i]), np.array, ["top"]),
}


def sent(value):
    return wire.decode(wire.encode(to_data(value, 1 << 20, keep=Keep.LABELS)))


def passes(judge, got, expected, parts):
    arguments = {"counts": dict(ROWS), "scores": np.array([0.5, 0.3, 0.3, 0.1])}
    return not judge.compare(sent(got), Trial(arguments, judge.expect(sent(expected)), parts)).failure_kind


@pytest.mark.parametrize("kind", ANSWERS)
def test_only_tied_rows_may_change_places(kind):
    judge, answer, parts = ANSWERS[kind]
    orders = [*map(list, permutations(range(4))), [0, 1, 1, 3], [0, 1, 2]]
    accepted = [order for order in orders if passes(judge, answer(order), answer([0, 1, 2, 3]), parts)]
    assert accepted == [[0, 1, 2, 3], [0, 2, 1, 3]]


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("junk", [None, 3, "text", [1, 2], [None] * 4, {"a": 1}, TABLE[["word"]]])
def test_an_answer_of_another_form_fails(kind, junk):
    judge, answer, parts = ANSWERS[kind]
    assert not passes(judge, junk, answer([0, 1, 2, 3]), parts)


@pytest.mark.parametrize(("by", "answer"), [(None, TABLE), ("total", TABLE), (None, ROWS), (1, 2.5)])
def test_a_sort_key_that_does_not_fit_is_refused(by, answer):
    with pytest.raises(ValueError, match="TiesInAnyOrder"):
        TiesInAnyOrder(by).expect(sent(answer))


def test_the_manuals_example(tmp_path):
    files = workshop.files_in("authors/checks.md", tail=", of another assignment")
    settings = "title: Ties\nseed: the-secret-seed\npoints: 1\n"
    assignment = workshop.assignment(
        tmp_path, settings=settings, reference=files["reference.py"], checks=files["checks.py"]
    )
    answer = "def word_counts(words): return sorted({{(w, words.count(w)) for w in words}}, key=lambda p: {})"
    orders = ["(-p[1], p[0])", "(-p[1], -ord(p[0][0]))", "p[1]"]
    with Engine(build_plan(assignment)) as engine:
        assert [engine.grade(workshop.as_files(answer.format(order)))["score"] for order in orders] == [
            1,
            1,
            0,
        ]


def test_empty_parts_leave_the_other_parts_alone():
    trial = Trial({}, ([], [], 0.5), ["words", "counts", "share"])
    assert TiesInAnyOrder("counts").compare(([], [], 0.5), trial).failure_kind is None
