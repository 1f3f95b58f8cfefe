"""A plan that the second release stored still grades. That release made released/plan-2.json from `crossing.kinds`."""

from pathlib import Path

import pytest
from crossing import kinds
from workshop import as_files

from grader.engine import Engine
from grader.engine.plan import Plan
from grader.errors import UsageError

STORED = (Path(__file__).with_name("released") / "plan-2.json").read_text()


@pytest.mark.torch
def test_every_kind_of_answer_is_still_judged():
    plan = Plan.from_json(STORED)
    stored = [kind for kind in kinds.NATIVE if kind.problem in {problem.name for problem in plan.problems}]
    with Engine(plan) as engine:
        for slips, score in (False, 1), (True, 0):
            code = "\n\n".join([kinds.IMPORTS, *(kind.answer(slips=slips) for kind in stored)])
            result = engine.grade(as_files(code))
            assert {p["name"]: p["score"] for p in result["problems"]} == {
                kind.problem: score for kind in stored
            }
    assert len(stored) == 9


def test_a_plan_from_a_later_release_is_refused():
    with pytest.raises(UsageError):
        Plan.from_json(STORED.replace('"format": 2', '"format": 99', 1))
