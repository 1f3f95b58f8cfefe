"""One student is one row."""

import shutil

import pytest
from classroom import HALF, RIGHT
from terms import Work

from grader.errors import UsageError


def totals(term, policy=""):
    term.total(policy)
    return term.column("total")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("4420 wli", "wli"),
        ("0044170", "44170"),
        ("wli", "WLi@example.edu"),
        ("1 w@example.edu", "2 W@example.edu"),
        ("ps0-wli", "ps1-wli"),
    ],
)
def test_an_id_joins_a_student_whose_name_changed(term, earlier, later):
    term.fill("ps0", [Work(earlier, "Wei Li", 8)], roster=" " in earlier)
    term.fill("ps1", [Work(later, "Wei Chen", 4)], roster=" " in later)
    assert list(totals(term).values()) == ["60"]
    assert [(row["name"], row["notes"]) for row in term.table().values()] == [("Wei Chen", "")]


@pytest.mark.parametrize("platform", ["moodle", "plain"])
def test_a_number_that_is_given_out_again_joins_nobody(term, platform):
    term.fill("ps0", [Work("1 a@x.edu", "Wei Li", 8), Work("2 b@x.edu", "Wei Li", 2)], platform=platform)
    term.fill("ps1", [Work("2 a@x.edu", "Wei Li", 6), Work("1 b@x.edu", "Wei Li")], platform=platform)
    assert totals(term) == {"a@x.edu": "70", "b@x.edu": "10"}


def test_with_no_ids_a_name_that_only_one_has_joins_and_says_so(term):
    term.fill("ps0", [Work("1", "Ana Silva", 8), Work("2", "Li, Wei", 2)], platform="moodle", roster=False)
    term.fill("ps1", [Work("1", "Wei Li", 4), Work("2", "Ana Silva", 6)], platform="moodle", roster=False)
    term.fill("ps2", [Work("77", "silvaana", 7)], platform="canvas", roster=False)
    assert "by name" in term.total("")
    assert term.column("total") == {"77": "70", "ps0/2": "20"}
    assert "Not in the gradebook of ps2" in term.column("notes")["ps0/2"]


def test_namesakes_with_no_ids_are_never_guessed(term):
    term.fill("ps0", [Work("1", "Wei Li", 8), Work("2", "Wei Li", 2)], platform="moodle", roster=False)
    assert totals(term) == {"ps0/1": "80", "ps0/2": "20"}
    term.fill("ps1", [Work("1", "Wei Li", 4)], platform="moodle", roster=False)
    with pytest.raises(
        UsageError, match=r"ps0/1 \(Wei Li\).*ps1/1 \(Wei Li\) cannot be told apart.*same_student"
    ):
        term.total()
    assert totals(term, "same_student: [[ps0/2, ps1/1]]") == {"ps0/1": "40", "ps0/2": "30"}


def test_one_name_with_two_addresses_is_two_rows_until_staff_say_otherwise(term):
    term.fill("ps0", [Work("old@x.edu", "Wei Li", 8)])
    term.fill("ps1", [Work("new@x.edu", "Wei Li", 4)])
    assert "have one name and other ids" in term.total("")
    assert len(term.table()) == 2
    assert totals(term, "same_student:\n- old@x.edu, new@x.edu") == {"new@x.edu": "60"}


def test_an_id_that_joins_two_unlike_names_is_named(term):
    term.fill("ps0", [Work("7", "Wei Li", 8)])
    term.fill("ps1", [Work("7", "Ana Silva", 4)])
    assert "An id joins the names Wei Li and Ana Silva" in term.total("")


def test_a_placeholder_for_an_address_joins_nobody(term):
    for name in ("ps0", "ps1"):
        term.fill(name, [Work("a none@x.edu", "Ana", 8), Work("b none@x.edu", "Bo", 2)])
    assert totals(term) == {"a": "80", "b": "20"}


def test_one_student_twice_in_an_assignment_is_refused_until_one_is_dropped(term):
    term.fill("ps0", [Work("wli", "", 2), Work("4420", "", 8)], roster=False)
    term.fill("ps1", [Work("4420 wli", "Wei Li", 4)])
    with pytest.raises(UsageError, match=r"ps0/4420 and ps0/wli cannot be told apart|ps0/wli and ps0/4420"):
        term.total("")
    term.adjust("ps0", "student,status,reason\nwli,dropped,Sent twice")
    assert totals(term) == {"4420": "60"}


def test_a_term_from_moodles_own_files_and_back(desk):
    people = [("Wei Li", "wli@x.edu"), ("Wei Li", "wli2@x.edu"), ("Ana Silva", "ana@x.edu")]

    def worksheet(numbers, time="-"):
        head = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission)"
        rows = (f"Participant {n},{name},{mail},,,100.00,{time}" for n, (name, mail) in zip(numbers, people))
        return "\n".join([head, *rows])

    desk.set_late_policy()
    shutil.copytree(desk.root / "solutions/ps1", desk.root / "solutions/ps0")
    for name, numbers in {"ps0": (11, 12, 13), "ps1": (13, 11, 12)}.items():
        for number, (person, _), code in zip(numbers, people, (RIGHT, HALF)):
            desk.write({f"{name}/{person}_{number}_assignsubmission_file/work.py": code})
        desk.write({"sheet.csv": worksheet(numbers, '"Thursday, 5 February 2026, 9:00 AM"')})
        desk.call("grade", name, name, "--roster", "sheet.csv", "--out", f"term/{name}")
        if name == "ps0":
            desk.write({"course.yaml": "slip_days: 3"})
            desk.call("term", "term")
    desk.out = desk.root / "term"
    assert {row["student"]: row["total"] for row in desk.table("term.csv")} == {
        "ana@x.edu": "0",
        "wli2@x.edu": "38",
        "wli@x.edu": "76",
    }
    desk.write({"sheet.csv": worksheet((12, 13, 11))})
    desk.call("export", "term", "--to", "moodle", "--gradebook", "sheet.csv", "--out", "term/upload.csv")
    sent = {row["Identifier"]: row["Grade"] for row in desk.table("upload.csv")}
    assert sent == {"Participant 12": "76", "Participant 13": "38"}


def test_a_namesake_who_comes_later_does_not_undo_a_match_by_name(term):
    term.fill("ps0", [Work("1", "Wei Li", 8)], platform="moodle", roster=False)
    term.fill("ps1", [Work("wli@x.edu", "Wei Li", 4)])
    assert totals(term) == {"wli@x.edu": "60"}
    term.fill("ps2", [Work("wli@x.edu", "Wei Li", 6), Work("wli2@x.edu", "Wei Li", 9)])
    assert totals(term) == {"wli@x.edu": "60", "wli2@x.edu": "30"}
