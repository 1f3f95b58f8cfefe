"""`grader pull`, and grading what it fetched."""

import json

import pytest
from classroom import HALF, RIGHT, SETTINGS
from local_canvas import TOKEN

from grader.errors import UsageError


def pulled(desk):
    folder = desk.root / "class"
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_lateness_is_no_guess(graded):
    assert graded.column("score") == {"1": "8", "2": "5", "3": "5.6", "4": "8", "5": ""}
    assert list(graded.column("days_late").values())[:4] == ["", "", "3", ""]
    assert graded.flags() == {}
    assert graded.column("other_ids")["2"] == "bo-login"
    extended = {user: graded.result(user)["extended_to"] for user in "245"}
    assert extended == {"2": None, "4": "2026-02-06T23:59:59-05:00", "5": None}
    graded.grade(None, attempt="on-time")
    assert graded.column("score")["3"] == "4"


def test_a_second_pull_fetches_only_what_is_new_and_follows_canvas(graded):
    canvas = graded.canvas
    canvas.hand_in(5, {}, body="<p>It is in my email.</p>")
    canvas.hand_in(2, {"ps1-1.py": RIGHT})
    canvas.submissions[3]["late_policy_status"] = "none"
    canvas.submissions[4]["cached_due_date"] = None
    canvas.grade(5, "EX")
    canvas.enrol(6, "Gil, Fe", "fe")
    del canvas.submissions[6], canvas.users[1]
    said = graded.pull()
    assert "4 students, 6 attempts, 1 new file." in said
    assert "Excused: 5 (Fox, Ed)" in said
    assert "not assigned to them: 6 (Gil, Fe)" in said
    assert "Unmatched" not in graded.grade()
    assert graded.column("score") == {"1": "8", "2": "8", "3": "8", "4": "8", "5": ""}
    assert graded.column("status")["5"] == "excused"
    assert "not_on_roster" in graded.flags()["1"]


def days_late(desk):
    desk.pull()
    desk.grade()
    return [int(days or 0) for days in desk.column("days_late").values()]


def test_days_late_are_those_that_canvas_counts(desk):
    canvas = desk.canvas
    for user, time in enumerate(["05T04:59:30", "05T05:00:00", *["09T12:00:00"] * 4, "03T12:00:00"], 1):
        canvas.enrol(user, f"Student {user}", f"s{user}")
        canvas.hand_in(user, {"ps1.py": HALF}, f"2026-02-{time}Z")
    canvas.set_days_late(3, 2)
    canvas.submissions[4]["custom_grade_status_id"] = 1
    canvas.submissions[5]["cached_due_date"] = None
    canvas.submissions[6]["late_policy_status"] = "missing"
    canvas.set_days_late(7, 1)
    assert days_late(desk) == [1, 2, 2, 0, 0, 0, 1]
    canvas.assignment["due_at"] = None  # Only its sections have dates.
    assert days_late(desk) == [1, 2, 2, 0, 0, 0, 1]
    canvas.hand_in(3, {"ps1-1.py": RIGHT}, "2026-02-09T13:00:00Z")
    assert days_late(desk)[2] == 6
    assert desk.flags() == {}


def test_a_course_with_no_dates_on_canvas_follows_its_own(graded):
    graded.canvas.assignment["due_at"] = None
    for submission in graded.canvas.submissions.values():
        submission["cached_due_date"] = None
    assert days_late(graded) == [0, 0, 3, 3, 0]


def test_an_earlier_section_is_charged_from_its_own_date(graded):
    graded.canvas.submissions[2]["cached_due_date"] = "2026-02-02T04:59:59Z"
    assert days_late(graded) == [0, 2, 3, 0, 0]
    assert (graded.column("score")["2"], graded.result("2")["extended_to"], graded.flags()) == ("4", None, {})
    graded.adjust("student,extension,reason\n2,1 day,Ill")
    assert graded.column("days_late")["2"] == "1"


def test_a_class_date_that_is_earlier_on_canvas_is_neither_charged_nor_ignored(graded):
    graded.edit("assignment.yaml", "2026-02-03", "2026-02-08")
    assert days_late(graded) == [0] * 5
    assert graded.flags() == {"3": ["earlier_due"]}


def test_without_a_policy_canvas_says_who_is_late(graded):
    graded.write({"solutions/ps1/assignment.yaml": SETTINGS})
    graded.grade()
    assert list(graded.column("late").values())[:4] == ["no", "no", "yes", "no"]


def test_a_roster_adds_its_ids_and_partners_and_they_outlast_a_pull(graded):
    graded.write({"pairs.csv": "student,name,login,pair\nA77,Bo Berg,bo-login,x\nA78,Ed Fox,ed-login,x\n"})
    graded.grade(roster="pairs.csv")
    graded.grade()
    assert graded.column("score") == {"1": "8", "2": "5", "3": "5.6", "4": "8", "5": "5"}
    assert "A78" in graded.column("other_ids")["5"]


@pytest.mark.parametrize("how", [403, 429, 502, "drop", "cut"])
def test_a_passing_fault_changes_nothing(graded, how):
    before = pulled(graded)
    (graded.root / "class").rename(graded.root / "before")
    for request, after in (("GET .*/users", 1), ("GET .*/submissions", 1), (r"GET /9\d+", 2)):
        graded.canvas.fail(request, how, times=2, after=after)
    graded.pull()
    assert pulled(graded) == before
    assert not any(fault["times"] for fault in graded.canvas.faults)


@pytest.mark.parametrize(
    ("how", "status", "tries"), [("forbid", 2, 1), (403, 1, 4), (503, 1, 4), ("cut", 1, 4), ("drop", 1, 4)]
)
def test_a_lasting_fault_is_tried_a_few_times_and_a_refusal_once(desk, how, status, tries):
    desk.canvas.fail("GET", how, times=99)
    desk.pull(status=status)
    assert len(desk.canvas.requests) == tries


def test_a_pull_that_is_cut_off_is_not_graded_and_the_next_finishes_it(graded):
    before = pulled(graded)
    (graded.root / "class").rename(graded.root / "before")
    graded.canvas.fail("GET /files", "drop", times=99, after=2)
    assert "Run the same command again" in graded.pull(status=1)
    with pytest.raises(UsageError, match="was cut off"):
        graded.grade()
    graded.canvas.faults.clear()
    assert "4 new files" in graded.pull()
    assert pulled(graded) == before


@pytest.mark.parametrize("status", [404, 200])
def test_a_file_that_does_not_come_costs_no_marks_and_stops_nobody(graded, status):
    file = graded.canvas.hand_in(2, {"ps1-1.py": RIGHT, "helpers.py": "x = 1"})[0]
    graded.canvas.fail(f"GET /{file['id']}", status)
    assert "Not fetched: ps1-1.py" in graded.pull(status=1)
    assert "could not be fetched whole from Canvas" in graded.grade()
    assert graded.column("status")["2"] == "unreadable"
    graded.pull()
    graded.grade()
    assert (graded.column("score")["2"], graded.flags()) == ("8", {})


def test_names_of_files_and_people_stay_text(desk):
    desk.canvas.enrol(1, "\x1b[2JKing,\nAda", "ada", due="2026-03-01T00:00:00Z")
    names = ["../../up.py", "..", "C:\\x.py", "CON.py", "é" * 300 + ".py", "PS1.py", "ps1.py", ""]
    desk.canvas.hand_in(1, {name: f"# {number}" for number, name in enumerate(names)})
    assert "Due later: 1 ([2JKing, Ada)" in desk.pull()
    files = {path: content for path, content in pulled(desk).items() if path != "canvas-pull.json"}
    assert len(set(files.values())) == len(names)
    assert all(path.startswith("1-1/") and "/." not in path for path in files)
    assert sum(path.endswith(".py") for path in files) == 6


def test_it_fills_only_a_folder_of_its_own(graded):
    address = graded.canvas.address
    assert "holds other files" in graded.command("pull", address, "--out", graded.out, status=2)
    assert "was pulled from" in graded.command(
        "pull", address + "6", "--out", graded.root / "class", status=2
    )
    manifest = graded.root / "class/canvas-pull.json"
    for text, cause in ((json.dumps({"format": 2}), "Upgrade the grader"), ("[", "is damaged")):
        manifest.write_text(text)
        with pytest.raises(UsageError, match=cause):
            graded.grade()


def test_the_token_is_never_stored_and_never_leaves_canvas(graded):
    looks = (
        "\nimport os\nif any('made-up' + '-token' in text for text in os.environ.values()):\n    del mean\n"
    )
    graded.canvas.hand_in(5, {"ps1.py": HALF + looks})[0]["url"] = f"{graded.canvas.store}/90007"
    graded.pull()
    graded.grade()
    graded.push()
    assert graded.canvas.scores()[5] == 4
    seen = graded.canvas.store_headers
    assert len(seen) == 12 and not any("authorization" in text.lower() or TOKEN in text for text in seen)
    stored = b"".join(path.read_bytes() for path in graded.root.rglob("*") if path.is_file())
    assert TOKEN.encode() not in stored and b"verifier" not in stored


def test_neither_an_address_nor_a_next_page_takes_the_token_elsewhere(graded):
    canvas = graded.canvas
    canvas.store_headers.clear()
    elsewhere = canvas.address.replace(canvas.site, canvas.store)
    assert "the token was not sent" in graded.command("push", graded.out, elsewhere, status=2)
    canvas.links_to = canvas.store
    assert "where the token may not go" in graded.pull(status=2)
    assert canvas.store_headers == []


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("CANVAS_API_TOKEN", "", "Set CANVAS_API_TOKEN"),
        ("CANVAS_API_TOKEN", f"{TOKEN}\n{TOKEN}", "Set CANVAS_API_TOKEN"),
        ("CANVAS_API_TOKEN", "expired", "does not accept CANVAS_API_TOKEN"),
        ("CANVAS_API_URL", "", "Set CANVAS_API_URL"),
        ("CANVAS_API_URL", "ftp://127.0.0.1", "must start with https"),
    ],
)
def test_a_wrong_setting_is_named(desk, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    assert cause in desk.pull(status=2)
    assert not (desk.root / "class").exists()


def test_a_wrong_address_is_named(desk):
    out, site = desk.root / "class", desk.canvas.site
    assert "/courses/12/assignments/345." in desk.command(
        "pull", f"{site}/courses/12", "--out", out, status=2
    )
    assert "Check the address" in desk.command(
        "pull", f"{site}/courses/1/assignments/2", "--out", out, status=2
    )
    desk.command("pull", f"{desk.canvas.address}?module_item_id=4", "--out", out)
