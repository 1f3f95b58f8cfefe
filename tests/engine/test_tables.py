"""Tables and dates, from an author's case to a student's process and back."""

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.errors import AuthorError

SETTINGS = "format: 2\ntitle: Tables\nseed: the-secret-seed\npoints: 4\npackages: [pandas]\n"
REFERENCE = """
import pandas as pd

def since(trips, day):
    return trips[trips.day >= day].reset_index(drop=True)

def totals(trips, day):
    return since(trips, day).groupby("city").km.sum()
"""
CHECKS = """
import pandas as pd
import reference
from grader import AnyOrder, Problem

def trips(rng):
    days = pd.date_range("2024-01-01", periods=6)
    return pd.DataFrame({"city": list("abcbac"), "km": rng.random(6), "day": days})

since = Problem(reference.since)
since.case("some", "Some.", points=1, trips=trips, day=pd.Timestamp("2024-01-03"))
totals = Problem(reference.totals, AnyOrder())
totals.case("some", "Some.", points=2, trips=trips, day=pd.Timestamp("2024-01-02"))
"""
PROPERTY = """
@since.property(points=1)
def twice(since, rng):
    day = pd.Timestamp("2024-01-03")
    once = since(trips(rng), day)
    assert since(once, day).equals(once)
"""


def plan_of(folder, settings=SETTINGS, reference=REFERENCE, checks=CHECKS + PROPERTY):
    return build_plan(workshop.assignment(folder, settings=settings, reference=reference, checks=checks))


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with Engine(plan_of(tmp_path_factory.mktemp("course"))) as engine:
        yield lambda old="", new="": engine.grade(as_files(REFERENCE.replace(old, new)))


def test_rows_may_come_in_any_order_where_the_judge_says_so(grade):
    assert grade(".sum()", ".sum()[::-1]")["score"] == 4


def test_a_missed_reset_index_is_named(grade):
    assert problem(grade(".reset_index(drop=True)", ""), "since")["mistake"] == "index_not_reset"


def test_a_stand_in_takes_and_gives_tables(grade):
    totals = problem(grade(">=", "<"), "totals")
    assert (totals["score"], totals["carried"]) == (2, ["since"])


@pytest.mark.parametrize("change", ["trips['km'] *= 2", "trips.columns = list('xyz')", "trips.index += 1"])
def test_a_changed_table_is_noticed(grade, change):
    result = grade(
        "    return since(trips, day).g", f"    kept = since(trips, day)\n    {change}\n    return kept.g"
    )
    assert problem(result, "totals")["cases"][0]["step"] == "modified"


def test_a_table_past_the_size_limit_is_named(grade):
    result = problem(grade("trips[trips.day >= day]", "trips.iloc[[0] * 99_999]"), "since")
    assert "99,999 rows and 3 columns far larger" in result["cases"][0]["evidence"]["got"]


@pytest.mark.parametrize("format_line", ["format: 1\n", ""])
def test_labels_count_whatever_the_format_line_says(tmp_path, format_line):
    settings = SETTINGS.replace("format: 2\n", format_line).replace("points: 4", "points: 3")
    with Engine(plan_of(tmp_path, settings, checks=CHECKS)) as engine:
        assert engine.grade(as_files(REFERENCE))["score"] == 3
        result = engine.grade(as_files(REFERENCE.replace(".reset_index(drop=True)", "")))
    assert problem(result, "since")["score"] == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"reference": REFERENCE.replace(".km.sum()", "")}, "a groupby that is not aggregated: finish it"),
        (
            {"settings": SETTINGS + "limits: {result_mb: 0.0001}"},
            r"DataFrame of shape \(4, 3\).*raise result_mb",
        ),
        (
            {"checks": CHECKS.replace("=trips,", "=lambda rng: __import__('io').StringIO(),") + PROPERTY},
            "the argument trips .* an open file: use what it holds",
        ),
    ],
)
def test_the_author_is_told_what_cannot_cross(tmp_path, files, message):
    with pytest.raises(AuthorError, match=message):
        plan_of(tmp_path, **files)


def test_scikit_learn_finds_its_thread_pools_in_the_sandbox(tmp_path):
    reference = "def middle(x):\n    return x.mean(axis=0)\n"
    checks = "import numpy, reference, grader\n"
    checks += "grader.Problem(reference.middle).case('one', 'One.', points=1, x=numpy.eye(3))"
    answer = (
        "from sklearn.cluster import KMeans\ndef middle(x):\n    return KMeans(1).fit(x).cluster_centers_[0]"
    )
    with Engine(plan_of(tmp_path, SETTINGS.replace("pandas", "scikit-learn"), reference, checks)) as engine:
        assert engine.grade(as_files(answer))["score"] == 1
