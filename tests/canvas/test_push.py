"""`grader push`."""

import pytest
from classroom import HALF, NEARLY, RIGHT, SETTINGS, answered, zipped
from filelock import FileLock
from local_canvas import TEACHER

SCORES = {1: 8, 2: 5, 3: 5.6, 4: 8, 5: None}
ONE_EACH = [1, 1, 1, 1, 0]


def comments(desk):
    return [len(desk.canvas.pages(user)) for user in desk.canvas.users]


@pytest.mark.parametrize("confirms_by", [303, 201])
def test_it_shows_first_then_sends_and_can_be_repeated(graded, confirms_by):
    canvas = graded.canvas
    canvas.confirms_by = confirms_by
    shown = graded.command("push", graded.out)
    assert "  3 (Diaz, Cy): no score -> 5.6, feedback" in shown and "Nothing was sent" in shown
    assert "Left out, missing: 5 (Fox, Ed)" in shown and canvas.writes() == []
    assert "Canvas now has 4 scores and 4 comments" in graded.push()
    assert canvas.scores() == SCORES
    assert canvas.pages(2) == [(graded.out / "feedback/2.html").read_text(encoding="utf-8")]
    canvas.requests.clear()
    canvas.comment(2, "Is [feedback 00000000] mine?", author=2)
    assert "There is nothing to send" in graded.push()
    assert canvas.writes() == []
    graded.adjust("student,problem,score,status,reason\n2,total,6,,Regrade\n5,,,excused,Ill")
    assert "2 (Berg, Bo): 5 -> 6, feedback" in graded.push()
    assert (canvas.scores(), comments(graded)) == (SCORES | {2: 6, 5: "EX"}, [1, 2, 1, 1, 0])


@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_yes_is_to_what_was_shown(graded, monkeypatch, meanwhile):
    monkeypatch.setattr("grader.cli.canvas._confirm", lambda: not meanwhile or not graded.canvas.grade(1, 9))
    graded.command("push", graded.out, status=int(meanwhile))
    assert graded.canvas.scores() == (dict.fromkeys(SCORES) | {1: 9} if meanwhile else SCORES)


def test_a_score_that_was_changed_on_canvas_is_kept_and_listed(graded):
    canvas = graded.canvas
    canvas.grade(1, 10)
    canvas.submissions[4]["entered_score"] = 0.0  # by the policy for missing work, with no grader
    assert "changed on the platform and kept: 1 (King, Ada) 10 there and 8 here" in graded.push()
    assert (canvas.scores(), comments(graded)) == (SCORES | {1: 10}, [0, 1, 1, 1, 0])
    graded.adjust("student,problem,score,reason\n2,total,6,Regrade")
    graded.push()
    canvas.grade(2, 5)  # back to what an earlier push sent
    canvas.grade(3, "EX")
    assert "2 (Berg, Bo) 5 there and 6 here" in graded.push()
    graded.push("--include", "changed")
    assert canvas.scores() == SCORES | {2: 6, 3: "EX"}


def test_it_obeys_the_flags_and_statuses_of_an_export(graded):
    canvas = graded.canvas
    graded.adjust("student,problem,score,reason\n2,total,6,Regrade")
    canvas.hand_in(2, {"ps1-1.py": HALF})
    canvas.hand_in(1, {"ps1-2.py": answered(RIGHT)}, "2026-02-04T04:59:40Z")
    canvas.hand_in(4, {"essay.pdf": "%PDF"}, "2026-02-06T16:00:00Z")
    graded.pull()
    graded.grade()
    said = graded.push()
    assert "Left out, flagged stale_override" in said and "Left out, awaiting marks: 1" in said
    assert "Left out, flagged which_attempt" in said
    assert (canvas.scores(), comments(graded)) == (SCORES | {1: None, 2: None, 4: None}, [0, 0, 1, 0, 0])
    graded.command("accept", graded.out, "which_attempt", "--reason", "The PDF is an essay")
    graded.push()
    assert (canvas.scores(), comments(graded)) == (SCORES | {1: None, 2: None}, [0, 0, 1, 1, 0])
    graded.push("--no-feedback", *(f"--include={what}" for what in ("flagged", "awaiting_marks", "missing")))
    assert (canvas.scores(), comments(graded)) == (SCORES | {2: 6, 5: 0}, [0, 0, 1, 1, 0])


def test_what_came_since_the_pull_holds_a_grade_back(graded):
    canvas = graded.canvas
    canvas.hand_in(2, {"ps1-1.py": RIGHT}, "2026-02-03T21:00:00Z")
    canvas.hand_in(5, {"ps1.py": RIGHT})
    canvas.submissions[3]["cached_due_date"] = "2026-02-09T04:59:59Z"
    canvas.enrol(6, "Gil, Fe", "fe")
    said = graded.push("--include", "missing")
    assert "a later upload (pull and grade again): 2 (Berg, Bo), 5 (Fox, Ed)" in said
    assert "an extension (pull and grade again): 3 (Diaz, Cy)" in said
    assert "only on Canvas: 6 (Gil, Fe)" in said
    assert [user for user, score in canvas.scores().items() if score is not None] == [1, 4]


def test_lateness_is_never_charged_twice(graded):
    canvas = graded.canvas
    canvas.late_percent = 5
    assert "own late policy would deduct too (turn it off, or give --raw-scores): 3" in graded.push()
    assert canvas.scores() == SCORES | {3: None}
    assert "Canvas's late policy took: 3 (Diaz, Cy) 1.5" in graded.push("--raw-scores")
    assert canvas.scores() == SCORES | {3: 6.5}
    again = graded.push("--raw-scores")
    assert "nothing to send" in again and "changed on the platform" not in again


def test_where_the_late_policy_cannot_be_read_or_is_off_that_is_said(graded):
    assert "and the platform will take none: 3" in graded.command("push", graded.out, "--raw-scores")
    assert "would deduct" not in graded.command("push", graded.out)
    graded.canvas.fail("GET .*/late_policy", 401)
    assert "would deduct again" in graded.command("push", graded.out)


def test_lateness_that_changed_since_the_pull_holds_a_grade_back(graded):
    graded.canvas.submissions[2]["cached_due_date"] = "2026-02-02T04:59:59Z"
    graded.canvas.set_days_late(3, 1)
    graded.push()
    assert graded.canvas.scores() == SCORES | {2: None, 3: None}
    graded.pull()
    graded.grade()
    graded.push()
    assert graded.canvas.scores() == SCORES | {2: 4, 3: 7.2}


def test_nothing_is_sent_while_an_extension_runs(graded):
    canvas = graded.canvas
    graded.write({"pairs.csv": "login,pair\nbo-login,x\ned-login,x\n"})
    graded.grade(roster="pairs.csv")
    graded.adjust("student,extension,reason\n5,2199-01-01,Ill")  # Bo's partner
    canvas.submissions[1]["cached_due_date"] = "2199-01-01T00:00:00Z"  # given since the pull
    graded.push(*(f"--include={what}" for what in ("flagged", "changed", "missing")))
    assert (canvas.scores(), comments(graded)) == (SCORES | {1: None, 2: None}, [0, 0, 1, 1, 0])
    graded.adjust("student,extension,reason\n5,remove,Finished")
    graded.push()
    assert (canvas.scores(), comments(graded)) == (SCORES | {1: None, 5: 5}, [0, 1, 1, 1, 1])


def test_a_scheme_whose_grades_are_numbers_gets_points(graded):
    graded.canvas.assignment["grading_type"] = "letter_grade"
    graded.canvas.scheme = {"8": 94, "5": 74}
    graded.push()
    assert graded.canvas.scores() == pytest.approx(SCORES)
    assert "nothing to send" in graded.push()


def test_it_says_who_sees_a_score_at_once(graded):
    canvas = graded.canvas
    canvas.assignment["post_manually"] = True
    assert "which students see once you post the grades" in graded.push()
    assert canvas.score_seen_by(2) is None
    canvas.post_grades()
    canvas.submissions[3]["posted_at"] = None
    graded.adjust("student,problem,score,reason\n2,total,6,Regrade\n3,total,7,Regrade")
    assert "see theirs at once: 2 (Berg, Bo)." in graded.push()
    assert (canvas.score_seen_by(2), canvas.score_seen_by(3)) == (6, None)


def test_rewording_posts_no_comment_again(graded):
    graded.push()
    graded.edit("checks.py", "That is the unbiased estimate.", "You divide by N - 1.")
    graded.grade()
    assert "You divide by N - 1." in (graded.out / "feedback/2.html").read_text(encoding="utf-8")
    assert "nothing to send" in graded.push()


def test_a_comment_of_the_last_release_stands_until_the_grade_changes(graded):
    for user in (1, 2, 3, 4):
        graded.canvas.grade(user, SCORES[user])
        graded.canvas.comment(
            user, "Your feedback is attached. [feedback 3fa94c1e]", at="2026-02-10T00:00:00Z"
        )
    assert "nothing to send" in graded.push()
    graded.adjust("student,problem,score,reason\n2,total,6,Regrade\n1,mean,4,Checked again")
    graded.push()
    assert comments(graded) == [1, 1, 0, 0, 0]


def test_an_excusal_on_canvas_is_followed_both_ways(graded):
    canvas = graded.canvas
    canvas.grade(2, "EX")
    graded.push()
    assert (canvas.scores()[2], graded.column("status")["2"]) == ("EX", "excused")
    graded.grade()  # The pulled folder is older than the excusal.
    assert graded.column("status")["2"] == "excused"
    canvas.submissions[2]["excused"] = False
    graded.push()
    assert (canvas.scores()[2], graded.column("status")["2"]) == (5, "graded")


def test_a_group_score_never_spreads_over_another(desk):
    canvas = desk.canvas
    for user in range(1, 8):
        canvas.enrol(user, f"Student {'ABCDEFG'[user - 1]}x", f"s{user}")
    for members, code in (((1, 2), RIGHT), ((3, 4), NEARLY), ((5, 6, 7), HALF)):
        canvas.group("Team", *members)
        canvas.hand_in(members[0], {"ps1.py": code})
    assert "7 students in 3 groups, 7 attempts, 3 new files" in desk.pull()
    desk.grade()
    desk.adjust("student,problem,score,status,reason\n4,total,2,,Did little\n7,,,excused,Ill")
    assert "(let it grade individually): 3 (Student Cx), 4 (Student Dx)" in desk.push()
    assert list(canvas.scores().values()) == [8, 8, None, None, 4, 4, "EX"]
    assert [len(canvas.pages(user, in_speed_grader=True)) for user in canvas.users] == [1, 1, 0, 0, 1, 1, 1]
    assert comments(desk) == [1, 1, 0, 0, 1, 1, 1] and "Student Ax" not in canvas.pages(2)[0]
    assert "nothing to send" in desk.push()
    canvas.assignment["grade_group_students_individually"] = True
    desk.push()
    assert list(canvas.scores().values()) == [8, 8, 5, 2, 4, 4, "EX"]
    assert comments(desk) == [1] * 6 + [2] and "Did little" not in canvas.pages(3)[0]
    canvas.grade(2, 10)
    canvas.assignment["grade_group_students_individually"] = False
    desk.adjust("student,problem,score,reason\n1,total,9,Regrade\n2,total,9,Regrade")
    desk.push()
    assert list(canvas.scores().values()) == [8, 10, 5, 2, 4, 4, "EX"]
    canvas.assignment["group_category_id"] = None
    desk.pull()
    desk.grade()
    assert desk.result("1")["group"] == ""


def test_a_group_comment_never_tells_one_member_of_anothers_feedback(desk):
    canvas = desk.canvas
    canvas.enrol(1, "King, Ada", "ada")
    canvas.enrol(2, "Berg, Bo", "bo")
    canvas.group("Team", 1, 2)
    canvas.hand_in(1, {"ps1.py": RIGHT})
    desk.pull()
    desk.grade()
    desk.adjust("student,problem,score,reason\n1,total,8,Ada had an accident")
    assert "SpeedGrader hides" in desk.push()
    assert comments(desk) == [1, 1] and "accident" not in canvas.pages(2)[0]


def test_a_closed_grading_period_keeps_only_that_students_score_out(graded):
    graded.canvas.closed = {2}
    assert "grading period may be closed: 2 (Berg, Bo)\n" in graded.push(status=1)
    assert (graded.canvas.scores(), comments(graded)) == (SCORES | {2: None}, [1, 0, 1, 1, 0])
    graded.canvas.closed = set()
    graded.push()
    assert (graded.canvas.scores(), comments(graded)) == (SCORES, ONE_EACH)


def test_a_job_that_is_slow_cannot_overwrite_a_later_push(graded):
    graded.canvas.jobs_run = False
    assert "has not finished" in graded.push(status=1)
    graded.adjust("student,problem,score,reason\n2,total,6,Regrade")
    graded.push(status=1)
    assert len(graded.canvas.jobs) == 1
    graded.canvas.jobs_run = True
    assert "5 -> 6" in graded.push()
    assert (graded.canvas.scores(), comments(graded)) == (SCORES | {2: 6}, ONE_EACH)


@pytest.mark.parametrize(
    ("how", "status"), [(403, 0), (429, 0), ("lose", 0), ("cut", 0), ("drop", 1), (504, 1)]
)
def test_no_fault_posts_a_comment_twice(graded, how, status):
    for request in ("POST .*/update_grades", "GET .*/progress", "POST /upload", "PUT"):
        graded.canvas.fail(request, how)
    graded.push(status=status)
    assert not any(fault["times"] for fault in graded.canvas.faults)
    graded.push()
    assert (graded.canvas.scores(), comments(graded)) == (SCORES, ONE_EACH)


def test_a_push_that_is_killed_is_finished_by_the_next(graded):
    graded.canvas.fail("PUT", lambda: process.kill(), after=1)
    with graded.start("push", "graded", "--yes") as process:
        process.communicate()
    assert comments(graded) == [1, 1, 0, 0, 0]
    assert "To send: 0 scores and 2 comments" in graded.push()
    assert (graded.canvas.scores(), comments(graded)) == (SCORES, ONE_EACH)


def test_a_teacher_who_is_also_enrolled_as_a_student_knows_their_own_comments(graded):
    graded.canvas.enrol(TEACHER, "Hale, Sam", "sam")
    graded.push()
    assert "nothing to send" in graded.push()


def test_two_pushes_do_not_run_at_once(graded):
    with FileLock(graded.out / ".push.lock"):
        assert "Another `grader push`" in graded.push(status=2)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"points_possible": 100}, "Give --scale"),
        ({"grading_type": "pass_fail"}, "does not take points"),
        ({"published": False}, "not published"),
        ({"moderated_grading": True}, "moderated"),
        ({"anonymize_students": True}, "anonymous grading"),
    ],
)
def test_an_assignment_that_cannot_take_the_scores_gets_none(graded, setting, cause):
    graded.canvas.assignment |= setting
    assert cause in graded.push(status=2)
    assert graded.canvas.writes() == []


def test_a_folder_that_was_graded_from_a_zip_is_pushed_to_an_address(desk):
    canvas, files = desk.canvas, {}
    for user, name, work in ((1, "King, Ada", "ps1.py"), (2, "Berg, Bo", "ps1.py"), (3, "Diaz, Cy", "a.pdf")):
        canvas.enrol(user, name, f"s{user}")
        content = RIGHT if work == "ps1.py" else "%PDF"
        files[
            f"{name.replace(', ', '').lower()}_{user}_{canvas.hand_in(user, {work: content})[0]['id']}_{work}"
        ] = content
    canvas.hand_in(2, {"ps1-1.py": HALF})
    canvas.assignment["points_possible"] = 100
    desk.write({"class.zip": zipped(files), "solutions/ps1/assignment.yaml": SETTINGS})
    desk.grade("class.zip")
    assert "Give the assignment's address" in desk.push(status=2)
    assert "later upload (pull and grade again): 2" in desk.push(canvas.address, "--scale")
    assert (canvas.scores(), comments(desk)) == ({1: 80, 2: None, 3: None}, [1, 0, 1])


def test_slip_days_and_a_terms_totals_are_pushed(graded):
    canvas, term = graded.canvas, graded.root / "term"
    graded.write({"course.yaml": "slip_days: 3"})
    term.mkdir()
    graded.out = graded.out.rename(term / "ps1")
    graded.command("term", term, "--course", graded.root)
    graded.push()
    assert canvas.scores() == SCORES | {3: 8}
    canvas.assignment |= {"id": 346, "name": "Term total", "points_possible": 100}
    for user in SCORES:
        canvas.enrol(user, canvas.users[user]["name"], canvas.users[user]["login_id"], due=None)
    graded.command("push", term, canvas.address, "--yes")
    assert canvas.scores() == {1: 80, 2: 50, 3: 80, 4: 80, 5: None} and not any(comments(graded))
    canvas.grade(2, 55)
    assert "55 there and 50 here" in graded.command("push", term, canvas.address, "--yes")
