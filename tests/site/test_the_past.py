"""Who took an assignment, with whom, and which of their work counts, change only when staff ask for that."""

import shutil

import pytest

from grader.author.course import Course
from grader.errors import UsageError
from grader.grading.run import Options, grade_class
from grader.site import opening, restoring
from grader.term.run import total_term

NEW_PAIRS = "student,group\nada,blue\nben,green\ncy,green\ndee,blue\n"
NUMBERED = "id,name,email\n1,Eli Fox,eli@x.edu\n2,Wei Li,wli@x.edu\n3,Wei Chen,wchen@x.edu\n"


def test_new_pairs_are_for_the_assignments_that_have_not_begun(weeks):
    weeks.hand_in("ada", weeks.work.wrong, days_late=0)
    weeks.hand_in("cy", weeks.work.right, days_late=0)
    weeks.settle()
    before = {"ada": 4, "ben": 4, "cy": 8, "dee": None}
    assert weeks.scores() == before

    assert "--regroup spread" in weeks.make_links(NEW_PAIRS)[0]
    weeks.hand_in("cy", weeks.work.right, name="second", days_late=0)
    weeks.settle()
    assert weeks.scores() == before
    assert weeks.scores("second") == {"ada": None, "ben": 8, "cy": 8, "dee": None}

    weeks.publish()
    weeks.make_links(weeks.pairs + "eli,Eli Fox,,red\n", remove=["ada"])
    weeks.settle()
    assert weeks.scores() == before | {"eli": None}
    assert weeks.grade("ada")["flags"] == [] and weeks.standing("ben").work.partner == "Ada Ångström"

    weeks.make_links(regroup=["second"])
    weeks.settle()
    assert weeks.scores("second") == {"ada": None, "ben": None, "cy": 8, "dee": None, "eli": None}


def test_a_newcomer_joins_a_group_while_the_assignment_is_open(weeks):
    weeks.hand_in("ada", weeks.work.wrong, days_late=0)
    weeks.make_links(weeks.pairs + "eli,Eli Fox,,red\n")
    weeks.settle()
    assert weeks.scores()["eli"] == 4
    assert {total.member.student: total.missed for total in total_term(weeks.term).totals}["dee"] == 2


def test_a_late_joiner_has_not_stopped_handing_in(weeks):
    weeks.make_links(weeks.pairs + "eli,Eli Fox,,\n")
    weeks.settle()
    missed = {total.member.student: total.missed for total in total_term(weeks.term).totals}
    assert (missed["dee"], missed["eli"]) == (2, 0)


@pytest.mark.parametrize(
    ("roster", "named"),
    [
        ("id,name,email\n1,Wei Li,wli@x.edu\n2,Wei Chen,wchen@x.edu\n", ["1", "2"]),
        ("id,name\n1,Eli Fox\n2,Wei Chen\n3,Wei Li\n", ["2", "3"]),
        ("id,email\n1,new@x.edu\n2,eli@x.edu\n3,wli@x.edu\n4,wchen@x.edu\n", ["1", "2", "3"]),
        ("id,name\n1,Eli Fox\n2,Wei Li\n3,Wei Zhang\n", ["3"]),
        ("id,name,email\n2,Wei Li,another@x.edu\n4,Wei Li,wli@x.edu\n", ["2"]),
    ],
)
def test_a_roster_that_gives_an_id_to_someone_else_is_refused(campus, roster, named):
    links = campus.make_links(NUMBERED)[1]
    campus.make_links(remove=["3"])
    with pytest.raises(UsageError) as refusal:
        campus.make_links(roster)
    assert [line.split()[0] for line in str(refusal.value).splitlines()[1:-1]] == named
    assert "Wei Li" in campus.visitor().get(links["2"], follow_redirects=True).text


def test_the_same_people_under_other_names_or_ids_keep_their_links(campus):
    links = campus.make_links(NUMBERED)[1]
    assert campus.make_links('id,name,email\n1,"Fox, Eli",e@x.edu\n2,Vivian Lee,WLI@x.edu\n')[1] == links
    assert campus.make_links("id,name,email\n903,Wei Chen,wchen@x.edu\n")[1] == links
    assert campus.make_links("id,name\n1,Sasha Gray\n", renamed=["1"])[1] == links


def test_a_shifted_roster_is_refused_by_grade_too(weeks):
    weeks.mail("cy", weeks.work.right)
    (roster := weeks.root / "shifted.csv").write_text("student,name\ncy,Dee Eze\ndee,Eli Fox\n")
    with pytest.raises(UsageError, match="cy was Cy Diaz"):
        grade_class(Course(weeks.root).assignment("spread"), None, weeks.term / "spread", Options(roster))
    assert weeks.grade("cy")["name"] == "Cy Diaz"


def test_a_roster_for_one_assignment_keeps_the_sites_class_and_pairs(weeks):
    weeks.hand_in("ada", weeks.work.wrong, days_late=0)
    weeks.settle()
    (roster := weeks.root / "lms.csv").write_text("id,name,email\n101,Ben Bold,ben@example.edu\n")
    grade_class(Course(weeks.root).assignment("spread"), None, weeks.term / "spread", Options(roster))
    assert weeks.scores() == {"101": 4, "ada": 4, "cy": None, "dee": None}
    weeks.publish()
    assert weeks.standing("ben").grade["student"] == "101"


def test_the_last_work_to_arrive_counts_by_whichever_route(weeks):
    weeks.hand_in("cy", weeks.work.wrong, days_late=0)
    weeks.hand_in("dee", weeks.work.wrong, days_late=0)  # This one is still in the queue when the mail comes.
    weeks.mail("dee", weeks.work.right)
    weeks.settle()
    weeks.mail("cy", weeks.work.right)
    assert [weeks.grade(student)["raw_score"] for student in ("cy", "dee")] == [8, 8]
    assert set(weeks.grade("cy")["flag_kinds"].values()) == {"unknown_time"}
    assert weeks.standing("cy").counted is None

    weeks.hand_in("cy", weeks.work.wrong_in_secret)
    weeks.settle()
    assert weeks.grade("cy")["raw_score"] == 6


def test_the_same_work_handed_in_again_keeps_its_first_receipt(weeks):
    for student in ("ada", "cy"):
        weeks.hand_in(student, weeks.work.right, days_late=0)
    receipt = weeks.hand_in("cy", weeks.work.right, days_late=9).json["receipt"]
    assert not receipt["counts"] and weeks.standing("cy").counted.number == 1
    weeks.hand_in("cy", weeks.work.right, "spread (1).py", days_late=9)
    weeks.hand_in("ben", weeks.work.right, days_late=9)
    weeks.settle()
    assert [weeks.grade(student)["lateness"]["days"] for student in ("ada", "ben", "cy")] == [0, 0, 0]
    assert weeks.standing("cy").counted.number == 1


def test_closing_ends_hand_in_and_shows_no_feedback(weeks):
    weeks.hand_in("cy", weeks.work.right)
    weeks.settle()
    opening.close(weeks.term, "spread")
    weeks.extend("dee", "30 days")
    assert [weeks.hand_in(student, weeks.work.wrong).status_code for student in ("cy", "dee")] == [403, 201]
    assert weeks.visitor("cy").get("/work/spread/feedback").status_code == 404
    opening.close(weeks.term, "spread", undo=True)
    assert weeks.hand_in("cy", weeks.work.wrong).status_code == 201


def test_a_removed_assignment_leaves_the_site_and_the_totals_until_it_is_opened_again(weeks):
    weeks.hand_in("cy", weeks.work.right, days_late=0)
    weeks.settle()
    weeks.hand_in("dee", weeks.work.wrong, days_late=0)
    opening.remove(weeks.term, "spread")
    assert weeks.hand_in("cy", weeks.work.right).status_code == 404
    assert weeks.visitor().get("/health").json == {"to_check": 0, "to_admit": 0}
    assert [column.name for column in total_term(weeks.term).columns] == ["second"]
    opening.open_assignment(weeks.term, Course(weeks.root).assignment("spread"), None)
    weeks.settle()
    assert weeks.scores() == {"ada": None, "ben": None, "cy": 8, "dee": 4}


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: folder.rename(folder.with_name("hw1"))])
def test_a_deleted_or_renamed_folder_breaks_no_page_and_changes_no_total(weeks, lose):
    weeks.hand_in("cy", weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.publish()
    cy, sam = weeks.visitor("cy"), weeks.visitor("Sam")
    weeks.post(cy, "/work/spread/feedback", problem="spread", request="Please")
    lose(weeks.term / "spread")
    for path in ("/staff/", "/staff/regrades", "/staff/extensions", "/staff/attempts?student=cy"):
        assert sam.get(path).status_code == 200
    assert "spread --remove" in sam.get("/staff/").text
    assert [cy.get(path).status_code for path in ("/", "/work/second", "/health")] == [200, 200, 503]
    assert "not in their place" in weeks.hand_in("cy", weeks.work.right).json["error"]
    with pytest.raises(UsageError, match="its folder .* is gone"):
        total_term(weeks.term)
    opening.remove(weeks.term, "spread")
    assert cy.get("/health").status_code == 200


def test_a_newcomer_whose_id_names_a_mailed_file_does_not_get_that_work(weeks):
    weeks.mail("cydiaz", weeks.work.right)  # The file is named for Cy Diaz.
    assert weeks.scores()["cy"] == 8
    weeks.links |= weeks.make_links(weeks.pairs + "cydiaz,Cyrus Yael Diaz,eli@example.edu,\n")[1]
    weeks.settle()
    assert (weeks.scores()["cy"], weeks.scores()["cydiaz"]) == (8, None)
    weeks.hand_in("cydiaz", weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.mail("cydiaz", weeks.work.right)  # The same folder of mail is graded again.
    assert (weeks.scores()["cy"], weeks.scores()["cydiaz"]) == (8, 4)
    assert weeks.standing("cydiaz").counted.number == 1
    restoring.restore(weeks.term / "spread", max(weeks.term.glob("spread/backups/gradebook-*")))
    assert weeks.visitor().get("/health").json["to_admit"] == 0  # Their upload is known to be there.
