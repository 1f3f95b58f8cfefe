"""Who sent what: rosters, attempts, groups and namesakes."""

import pytest
from classroom import HALF, NEARLY, RIGHT, answered, zipped

from grader.errors import UsageError
from grader.grading import rosters
from grader.platforms.matching import new_person


def test_a_plain_folder_with_a_roster(desk):
    desk.write(
        {"class/007.py": RIGHT, "class/ada/ps1.py": NEARLY, "class/guest.py": HALF, "class/todo.md": "x"}
    )
    desk.write({"class/roster.csv": "student,name\n007,James\nada,=1+1\nbo,Bo\n"})
    summary = desk.grade(roster="class/roster.csv")
    assert desk.column("score") == {"007": "8", "ada": "5", "bo": "", "guest": "4"}
    assert desk.column("name")["ada"] == "'=1+1"
    assert (desk.result("bo")["status"], desk.result("bo")["score"]) == ("missing", None)
    assert desk.result("ada")["problems"][1]["mistake"] == "divides_by_n_minus_1"
    assert "guest: Not on the roster" in summary
    assert "todo.md: holds no code" in summary
    assert "todo.md" in (desk.out / "class.html").read_text()


def test_ids_are_kept_and_their_files_are_safe_and_distinct(desk):
    ids = ["ada", "Ada", "CON", "a:b", "../up", "x" * 300, "-rf"]
    desk.write({"class/ada.py": RIGHT, "roster.csv": "\n".join(["student", *ids])})
    desk.grade(roster="roster.csv")
    pages = [path.stem for path in (desk.out / "feedback").iterdir()]
    assert len({page.casefold() for page in pages}) == len(ids)
    assert not any(page == "CON" or ":" in page or page.startswith((".", "-")) for page in pages)
    assert {desk.result(page)["student"] for page in pages} == set(ids)
    assert desk.column("score")["ada"] == "8"


def test_the_latest_attempt_counts_unless_told_otherwise(desk):
    desk.set_late_policy()
    attempts = {"Feb 3, 2026 917 AM": HALF, "Feb 3, 2026 1004 PM": NEARLY, "Feb 10, 2026 100 AM": RIGHT}
    desk.write({f"class/1-2 - Mira Okafor - {time}/ps1.py": code for time, code in attempts.items()})
    desk.grade()
    row = desk.table()[0]
    assert (row["raw_score"], row["penalty"], row["score"], row["days_late"]) == ("8", "4", "4", "7")
    assert sorted(row["state"] for row in desk.table("files.csv")) == ["graded", "superseded", "superseded"]
    desk.grade(attempt="first")
    assert desk.column("score") == {"1": "4"}
    desk.grade(attempt="on-time")
    desk.grade()
    assert desk.column("score") == {"1": "5"}


def test_an_older_download_does_not_displace_a_resubmission(desk):
    desk.write({"monday.zip": zipped({"ada_1_10_ps1.py": HALF, "bo_2_11_ps1.py": HALF})})
    desk.write({"friday.zip": zipped({"ada_LATE_1_12_ps1-1.py": RIGHT})})
    for source in ("monday.zip", "friday.zip", "monday.zip"):
        desk.grade(source)
    assert desk.column("score") == {"1": "8", "2": "4"}
    assert desk.column("late") == {"1": "yes", "2": "no"}
    desk.write({"2.py": NEARLY})
    desk.grade("2.py")
    desk.grade("monday.zip")
    assert desk.column("score") == {"1": "8", "2": "5"}


def test_namesakes_are_never_guessed(desk):
    senders = {"1-9 - Wei Li": RIGHT, "2-9 - Wei Li": HALF, "3-9 - Zoë Müller": NEARLY}
    desk.write({f"class/{who} - Feb 3, 2026 917 PM - ps1.py": code for who, code in senders.items()})
    desk.write({"roster.csv": 'id,name\nwl1,Wei Li\nwl2,Wei Li\n1,"Muller, Zoe"\n'})
    assert "Two people have this name" in desk.grade(roster="roster.csv")
    assert desk.column("score") == {"1": "5", "2": "4", "brightspace-1": "8", "wl1": "", "wl2": ""}
    desk.write({"roster.csv": "id,name,platform id\nwl1,Wei Li,2\nwl2,Wei Li,1\nzm,Zoë Müller,\n"})
    desk.grade(roster="roster.csv")
    assert desk.column("score") == {"wl1": "4", "wl2": "8", "zm": "5"}


@pytest.mark.parametrize(
    "name",
    [
        "teamheron_1_90_ps1.py",
        "Team Heron_3_assignsubmission_file/ps1.py",
        "PS1_Team Heron_attempt_2026-02-03-10-04-11_ps1.py",
        "ps1-team-heron/ps1.py",
    ],
)
def test_a_group_shares_its_grade(desk, name):
    roster = "id,name,group\n1,Ada King,Team Heron\n2,Bo Berg,Team Heron\n3,Cy Diaz,Other\n"
    desk.write({f"class/{name}": answered(RIGHT), "roster.csv": roster})
    desk.grade(roster="roster.csv")
    for student, mark, scores in [(1, 1, ["9", "9"]), (1, 2, ["10", "10"]), (2, 0, ["10", "8"])]:
        desk.adjust(f"student,problem,score\n{student},why,{mark}\n")
        assert list(desk.column("score").values()) == [*scores, ""]


def test_marks_follow_a_student_to_the_id_that_a_roster_gives(desk):
    desk.write(
        {"class/kingada_4417_90_ps1.py": answered(RIGHT), "roster.csv": "student,name\naking,Ada King\n"}
    )
    desk.grade()
    desk.adjust("student,problem,score\n4417,why,2\n")
    assert "nothing needed grading" in desk.grade(roster="roster.csv")
    assert desk.column("score") == {"aking": "10"}
    assert [path.name for path in (desk.out / "feedback").iterdir()] == ["aking.html"]


def test_a_file_that_leaves_the_folder_still_counts_until_it_is_forgotten(desk):
    desk.write({"class/adda.py": RIGHT})
    desk.grade()
    (desk.root / "class/adda.py").rename(desk.root / "class/ada.py")
    assert "adda: No longer in the download" in desk.grade()
    desk.grade(forget=["adda"])
    desk.grade()
    assert desk.column("score") == {"ada": "8"}
    with pytest.raises(UsageError, match="no student 'bo'"):
        desk.grade(forget=["bo"])


def test_a_worksheet_times_only_the_attempts_that_it_knew(desk):
    desk.set_late_policy()
    worksheet = (
        "Identifier,Full name,Status,Grade,Last modified (submission),Last modified (grade)\n"
        'Participant 5,Ada King,Submitted,,"Wednesday, 4 February 2026, 10:04 AM",-\n'
    )
    desk.write({"class/Ada King_5_assignsubmission_file/ps1.py": NEARLY, "worksheet.csv": worksheet})
    desk.grade()
    assert desk.flags() == {"5": ["unknown_time"]}
    desk.grade(roster="worksheet.csv")
    assert desk.column("score") == {"5": "4.5"}
    desk.write({"class/Ada King_5_assignsubmission_file/ps1.py": RIGHT})
    desk.grade()
    assert desk.flags() == {"5": ["unknown_time"]}


@pytest.mark.parametrize(("name", "text"), [("work.zip", "PK"), ("work.py", ""), ("work.py", "\0" * 99)])
def test_a_broken_file_beside_untouched_stubs_is_no_zero(desk, name, text):
    desk.write(
        {"class/ada/ps1.py": "def mean(x):\n    raise NotImplementedError\n", f"class/ada/{name}": text}
    )
    desk.grade()
    assert desk.column("status") == {"ada": "unreadable"}


def test_a_forms_uploads_are_matched_by_the_name_or_id_in_them(desk):
    roster = "id,name\nmokafor,Mira Okafor\n40417,Ana Silva\nasc,Ana Silva Costa\n1,Bo Berg\nwl1,Wei Li\nwl2,Wei Li\n"
    files = {"ps1-submission - Mira Okafor.zip": zipped({"ps1.py": RIGHT}), "hw_40417_final.py": NEARLY}
    files |= {"ps1 - Ana Silva Costa (1).py": HALF, "ps1 - Wei Li.py": HALF, "wl2 - Wei Li.py": RIGHT}
    desk.write({f"class/{name}": content for name, content in files.items()} | {"roster.csv": roster})
    desk.grade(roster="roster.csv")
    scores = {"mokafor": "8", "40417": "5", "asc": "4", "1": "", "wl1": "", "wl2": "8", "ps1 - Wei Li": "4"}
    assert (desk.column("score"), desk.flags()) == (scores, {"ps1 - Wei Li": ["not_on_roster"]})


@pytest.mark.parametrize(
    "worksheet",
    [
        "Identificativo,Nome completo,Indirizzo email,Stato,Valutazione,Valutazione massima,"
        "La valutazione può essere cambiata,Ultima modifica (consegna),Ultima modifica (valutazione),Commenti\n"
        'Partecipante 5,Ada King,a@example.edu,"Consegnato per la valutazione - Proroga concessa fino a:'
        ' mercoledì, 4 febbraio 2026, 23:59",,"10,00",Sì,"giovedì, 5 febbraio 2026, 10:04",-,COMMENT\n',
        "Identificatie,Volledige naam,Status,Cijfer,Maximaal cijfer,Cijfer kan gewijzigd worden,"
        "Laatst gewijzigd (inzending),Laatst gewijzigd (beoordeling),Feedback\n"
        'Deelnemer5,Ada King,"Ingestuurd - Extra tijd gegeven tot: woensdag, 4 maart 2026, 23:59",,"10,00",'
        'Ja,"donderdag, 5 maart 2026, 10:04",-,COMMENT\n',
    ],
    ids=["Italian", "Dutch"],
)
def test_a_worksheet_in_another_language(desk, worksheet):
    desk.set_late_policy()
    worksheet = worksheet.replace("COMMENT", "x" * 140_000)
    desk.write({"class/Ada King_5_assignsubmission_file/ps1.py": RIGHT, "worksheet.csv": worksheet})
    desk.grade(roster="worksheet.csv")
    assert list(desk.export("moodle", worksheet)[0].values()) == ["7,2"]
    assert "xxx" not in (desk.root / "upload.csv").read_text()


def test_no_later_namesake_or_new_name_takes_work_from_a_student(desk):
    first = "student,name\ns100,Sam Lee\n"
    desk.write({"class/leesam_11_501_ps1.py": RIGHT, "roster.csv": first})
    desk.grade(roster="roster.csv")
    desk.write({"later/leesam_13_503_ps1.py": HALF})
    desk.grade("later")
    assert desk.column("score") == {"s100": "8", "13": "4"}
    for roster in (first + "s200,Sam Lee\n", "student,name\ns100,Sam Lee-Park\n"):
        desk.write({"roster.csv": roster})
        desk.grade(None, roster="roster.csv", renamed=["s100"])
        assert desk.column("score")["s100"] == "8" and desk.flags()["s100"] == ["matched_by_name"]

    desk.write({"roster.csv": "student,name,platform id\ns100,Sam Lee-Park,13\ns200,Samuel Lee,11\n"})
    assert "8 -> 4" in desk.grade(None, roster="roster.csv")
    assert desk.column("score") == {"s100": "4", "s200": "8"}


def test_one_who_joins_the_site_does_not_get_a_classmates_file(desk):
    desk.write({"class/cydiaz.py": RIGHT, "roster.csv": "student,name\ncy,Cy Diaz\n"})
    desk.grade(roster="roster.csv")
    with desk.book() as book:
        rosters.take_site_class(book, [new_person(["cydiaz"], "Cynthia Diazo", line=rosters.FROM_SITE)])
        assert rosters.site_sender(book, "cydiaz") != "cydiaz"
    desk.grade(None)
    assert desk.column("score") == {"cy": "8", "cydiaz": ""}
    assert desk.flags() == {"cy": ["matched_by_name"]}
