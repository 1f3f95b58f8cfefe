"""A comment and a score for a whole group of equal wrong answers, through uploads, regrades and restores."""

import pytest
from classroom import RIGHT, Desk, canvas
from ta.test_released_formats import load

from grader.errors import UsageError
from grader.gradebook import groups, marking
from grader.grading import outputs
from grader.reports.text import feedback_text

COMMENT = "Square <b>first</b>,\nthen average."


def with_variance(expression):
    return RIGHT.replace("x.var()", expression)


SLIP = with_variance("abs(x - x.mean()).mean() * 1.7")  # 5 points
SAME_SLIP = with_variance("sum(1.7 * abs(v - sum(x) / len(x)) for v in x) / len(x)")
# No case has more than five numbers.
SLIP_AND_MORE = with_variance("abs(x - x.mean()).mean() * 1.7 + (len(x) > 5)")
CRASH = with_variance("x.variance()")


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("groups"))
    work = {"1": SLIP, "2": SAME_SLIP, "3": SLIP_AND_MORE, "4": CRASH, "5": CRASH + "\n", "6": RIGHT}
    desk.write({f"class/{student}.py": code for student, code in work.items()})
    desk.grade()
    return desk


@pytest.fixture
def graded(desk, graded_once):
    return desk.copy_from(graded_once)


def listed(desk):
    with desk.book() as book:
        return groups.all_groups(book)[0]


def give(desk, score, comment=COMMENT, member="1", **options):
    group = next(group for group in listed(desk) if member in group.members)
    with desk.book() as book:
        groups.save(book, group.id, comment, score, **{"by": "Sam", "revision": None} | options)
        outputs.refresh(book)


def scores(desk):
    """Return the scores for `variance` as one text, in order of id."""
    return "".join(desk.column("variance").values())


def commented(desk):
    return "".join(sorted(p.stem for p in desk.out.glob("feedback/*") if "Square" in p.read_text("utf-8")))


def test_every_member_gets_the_mark_and_so_does_a_later_upload(graded):
    assert [group.members for group in listed(graded)] == [["1", "2", "3"], ["4", "5"]]
    sent, _ = graded.export("canvas", canvas())
    give(graded, 3)
    assert (scores(graded), commented(graded)) == ("333004", "123")
    assert "Square &lt;b&gt;first" in (graded.out / "feedback/2.html").read_text("utf-8")
    assert "\n    then average." in feedback_text(graded.result("2"))
    shown = graded.call("show", "graded", "2")
    assert "scored with its group" in shown and "by Sam" in shown.partition("History")[2]
    assert "Sam" not in graded.call("show", "graded", "4")
    assert set(sent.values()) == {"5"}
    assert set(graded.export("canvas", canvas(ada=5, bo=5, cy=5))[0].values()) == {"7"}

    graded.write({"class/2.py": RIGHT, "class/3.py": CRASH, "class/6.py": SLIP, "class/7.py": SAME_SLIP})
    assert "6: 8 -> 7" in graded.grade()
    assert (scores(graded), commented(graded), graded.flags()) == ("3400033", "167", {})


def test_an_override_comes_first_and_no_score_falls_unseen(graded):
    graded.adjust("student,problem,score,reason\n3,variance,2,Agreed")
    give(graded, 4)
    assert (scores(graded), commented(graded)) == ("442004", "123")
    assert graded.result("3")["problems"][1]["automatic_score"] == 1
    for score in (0.5, 5, float("nan")):
        with pytest.raises(UsageError, match="must be from 1"):
            give(graded, score, lowers=3)
    for score, comment in ((3, COMMENT), (None, "")):
        with pytest.raises(groups.Lowers) as refusal:
            give(graded, score, comment, lowers=1)
        assert refusal.value.students == 2 and listed(graded)[0].mark.value["score"] == 4
    give(graded, None, "", lowers=2)
    assert (scores(graded), commented(graded)) == ("112004", "")


def test_a_void_that_gives_more_is_not_lowered(graded):
    give(graded, 2)
    with graded.book() as book:
        marking.decide(book, "", "void", "variance.spread", True, "Sam", "Unfair", revision=None)
        assert book.grade("1")["score"] == 8


def test_work_that_only_crashes_alike_gets_a_comment_and_no_score(graded):
    with pytest.raises(UsageError, match="no score"):
        give(graded, 3, member="4")
    give(graded, None, member="4")
    assert (scores(graded), commented(graded)) == ("111004", "45")


def test_a_mark_that_its_author_has_not_seen_is_not_replaced(graded):
    with graded.book() as book:
        seen = groups.all_groups(book)[1]
    give(graded, 2, by="Kim", revision=seen)
    give(graded, None, member="4", revision=seen)
    with pytest.raises(marking.Conflict, match="Kim"):
        give(graded, 3, revision=seen)


def test_a_regrade_that_changes_no_failure_changes_nothing(graded):
    give(graded, 3)
    graded.edit("checks.py", "Measures spread.", "Measures the spread.")
    graded.write({"class/7.py": SLIP})
    graded.grade(afresh=True)
    assert (scores(graded), graded.flags()) == ("3330043", {})


def test_going_back_to_the_old_cases_does_not_bring_back_an_older_mark(graded):
    give(graded, 2)
    graded.edit("assignment.yaml", "a-secret", "another-secret")
    graded.grade()
    give(graded, 3)
    graded.edit("assignment.yaml", "another-secret", "a-secret")
    graded.grade()
    assert (scores(graded), graded.flags()) == ("333004", dict.fromkeys("123", ["stale_group"]))
    assert list(listed(graded)[0].stale) == ["1", "2", "3"]
    give(graded, 2, lowers=3)
    assert (scores(graded), graded.flags()) == ("222004", {})


def test_after_other_cases_the_same_work_keeps_its_mark_until_staff_look_again(graded):
    give(graded, 3)
    graded.edit(
        "checks.py",
        'spread."""\n    return dict(x=rng.normal(size=5',
        'spread."""\n    return dict(x=rng.normal(size=9',
    )
    graded.write({"class/7.py": SLIP, "class/2.py": SAME_SLIP + "\nnote = 1\n"})
    graded.grade()
    assert (scores(graded), commented(graded)) == ("3330041", "123")
    assert graded.flags() == dict.fromkeys("123", ["stale_group"])
    assert [(group.members, list(group.stale)) for group in listed(graded) if group.stale] == [
        (["1", "2", "7"], ["1", "2"]),
        (["3"], ["3"]),
    ]
    graded.edit("assignment.yaml", "a-secret", "another-secret")
    graded.grade()
    assert scores(graded) == "3330041"

    give(graded, 3)
    give(graded, None, "", member="3", lowers=1)
    assert (scores(graded), commented(graded), graded.flags()) == ("3310043", "127", {})
    (empty,) = (group for group in listed(graded) if not group.members)
    with graded.book() as book:
        with pytest.raises(UsageError, match="no work"):
            groups.save(book, empty.id, COMMENT, 4, by="Sam", revision=None)
        groups.save(book, empty.id, "", None, by="Sam", revision=None)
        assert book.grade("1")["score"] == 7


def test_a_backup_holds_the_mark_and_a_restore_names_a_later_one(graded):
    give(graded, 3)
    with graded.book() as book:
        groups.save(book, listed(graded)[0].id, "Later", 4, by="Kim", revision=None)
    assert "Kim" in graded.call("restore", "graded")
    assert (scores(graded), commented(graded)) == ("333004", "123")


def test_the_mark_follows_a_sender_to_the_id_that_a_roster_gives(desk):
    desk.write({"class/ada.py": SLIP, "class/bo.py": SAME_SLIP})
    desk.grade()
    give(desk, 3, member="ada")
    desk.write({"roster.csv": "student,name,email\n1,Ada King,ada@example.edu\n2,Bo Berg,bo@example.edu\n"})
    desk.grade(roster="roster.csv")
    assert desk.column("variance") == {"1": "3", "2": "3"}


def test_the_results_of_the_first_release_are_grouped(desk):
    load(desk, "gradebook-1-week.sql")
    assert [group.members for group in listed(desk)] == [["1", "2", "3", "4", "5", "9"]]
    with pytest.raises(UsageError, match="no score"):  # [1, 1, 1] is all that was kept
        give(desk, 1)
    give(desk, None)
    with desk.book() as book:
        assert groups.likeness_of(book.result("2")["problems"][1]) == "values"
    desk.set_late_policy()
    desk.edit("checks.py", "dict(x=rng.normal(size=5))", "dict(x=np.ones((2, 3)))", 1)
    desk.grade(None)
    assert commented(desk) == "123459"
