"""A grade that rests on a guess is flagged, and an export holds it back."""

import shutil
from pathlib import Path
from typing import get_args

import pytest
from classroom import HALF, NEARLY, RIGHT, answered, canvas, notebook

from grader.core.result import FlagKind
from grader.errors import UsageError
from grader.gradebook.flags import RULES

HEAD = (
    "Identifier,Full name,Status,Due date,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade)\n"
)
TUESDAY, THURSDAY, FRIDAY = (
    f'"{day} February 2026, 11:59 PM"' for day in ("Tuesday, 3", "Thursday, 5", "Friday, 6")
)
EXTENDED = '"Submitted for grading - Extension granted until: Friday, 6 February 2026, 11:59 PM"'


def row(name, status="Submitted for grading", due=TUESDAY, changeable="Yes", time=THURSDAY):
    return f"Participant {ord(name[0])},{name},{status},{due},,10.00,{changeable},{time},-\n"


def on_moodle(name, code=RIGHT):
    return {f"class/{name}_{ord(name[0])}_assignsubmission_file/ps1.py": code}


@pytest.fixture
def desk(desk):
    desk.set_late_policy()
    desk.write({"roster.csv": canvas()})
    return desk


def test_the_table_has_the_engines_flags_and_the_manual_has_the_table():
    manual = (Path(__file__).parents[2] / "docs/staff/grading.md").read_text(encoding="utf-8")
    assert set(get_args(FlagKind)) <= set(RULES)
    for kind, rule in RULES.items():
        export = "held back" if rule.holds else "named"
        assert f"| `{kind}` | {rule.cause} | {export} | {rule.who} | {rule.clears} |" in manual


def test_a_time_belongs_to_one_attempt(desk):
    times = "student,submitted,reason\n1,2026-02-03 23:00,The upload stalled\n"
    desk.write({"class/kingada_LATE_1_10_ps1.py": NEARLY})
    desk.grade(roster="roster.csv")
    desk.adjust(times)
    assert (desk.column("score")["1"], desk.flags()) == ("5", {})
    desk.write({"later/kingada_LATE_1_20_ps1-1.py": RIGHT})
    desk.grade("later")
    desk.adjust(times)
    assert (desk.column("score")["1"], desk.flags()) == ("7.2", {"1": ["unknown_time"]})
    desk.grade(None, attempt="first")
    assert desk.column("score")["1"] == "5"


def test_a_time_that_is_given_early_goes_to_the_next_attempt_alone(desk):
    desk.write({"class/2.py": HALF, "1.py": NEARLY})
    desk.grade(roster="roster.csv")
    desk.adjust("student,submitted,reason\n1,2026-02-04 10:00,By email\n")
    desk.grade("1.py")
    assert (desk.column("score")["1"], "1" in desk.flags()) == ("4.5", False)
    desk.write({"1.py": RIGHT})
    desk.grade("1.py")
    assert desk.flags()["1"] == ["unknown_time"]


def test_canvas_lateness_is_named_whatever_is_done_about_it(desk):
    desk.write({"class/kingada_LATE_1_10_ps1.py": RIGHT, "class/bergbo_LATE_2_11_ps1.py": RIGHT})
    desk.grade(roster="roster.csv")
    assert "set to 1 hour\n" in desk.adjust("student,extension,reason\n2,1 hour,Bus\n") + "\n"
    scores, said = desk.export("canvas", canvas(), include=["flagged"])
    assert scores == {"Ada King": "7.2", "Bo Berg": "8"}
    assert "flagged unknown_time (Lateness is a guess): 1 (Ada King), 2 (Bo Berg)" in said
    assert "would deduct again (turn it off, or give --raw-scores): 1 (Ada King)\n" in said
    scores, said = desk.export("canvas", canvas(), include=["flagged"], raw=True)
    assert (scores["Ada King"], "deduct again" in said) == ("8", False)


def test_moodles_own_extensions_drafts_and_locks(desk):
    rows = {
        "Ada": row("Ada", EXTENDED),
        "Bo": row("Bo", due=FRIDAY),
        "Cy": row("Cy"),
        "Di": row("Di", "Draft (not submitted)", time=TUESDAY),
        "Ed": row("Ed", changeable="No", time=TUESDAY),
        "Flo": row("Flo", '"Submitted - Extension granted until: 2026年2月6日"'),
    }
    worksheet = HEAD + "".join(rows.values())
    for name in rows:
        desk.write(on_moodle(name) | {"worksheet.csv": worksheet})
    desk.grade(roster="worksheet.csv")
    assert list(desk.column("score").values()) == ["8", "8", "6.4", "8", "8", "6.4"]
    assert desk.flags() == {"68": ["draft"], "70": ["unread_extension"]}
    scores, said = desk.export("moodle", worksheet)
    assert sorted(scores) == [f"Participant {n}" for n in (65, 66, 67)]
    assert "Filled in 3 scores" in said
    assert "Left out, flagged draft" in said
    assert "does not let the grade be changed: 69 (Ed)" in said
    assert "Participant 68" in desk.export("moodle", worksheet, include=["flagged"])[0]

    desk.adjust("student,accept,extension,reason\nDi,draft,,Forgot the button\nFlo,,3 days,As in Moodle\n")
    assert desk.flags() == {}
    fresh = worksheet.replace(rows["Cy"], row("Cy", EXTENDED)).replace(
        rows["Bo"], row("Bo", due=FRIDAY, time=FRIDAY)
    )
    scores, said = desk.export("moodle", fresh)
    assert sorted(scores) == [f"Participant {n}" for n in (65, 68, 70)]
    assert all(f"the platform now has {news}" in said for news in ("an extension", "a later upload"))

    desk.write({"worksheet.csv": fresh} | on_moodle("Di", NEARLY))
    desk.grade(None, roster="worksheet.csv")
    assert (desk.column("score")["67"], desk.flags()) == ("8", {"66": ["newer_upload"]})
    desk.write(on_moodle("Bo", HALF))
    desk.grade()
    assert desk.column("submitted")["66"].startswith("2026-02-06")
    assert desk.flags() == {"68": ["draft", "unknown_time"]}


def test_an_earlier_section_on_moodle_is_charged_from_its_own_date(desk):
    monday, time = '"Monday, 2 February 2026, 11:59 PM"', '"Tuesday, 3 February 2026, 9:00 AM"'
    rows = {
        name: row(name, due=due, time=time)
        for name, due in [("Ada", monday), ("Bo", TUESDAY), ("Cy", TUESDAY)]
    }
    for name in rows:
        desk.write(on_moodle(name) | {"worksheet.csv": HEAD + "".join(rows.values())})
    desk.grade(roster="worksheet.csv")
    assert (list(desk.column("score").values()), desk.flags()) == (["7.2", "8", "8"], {})


@pytest.mark.parametrize(
    "roster", ["id,name,group\nada,Ada,A\nbo,Bo,A\ncy,Cy,\n", "id,name,partner\nada,Ada,Bo\nbo,Bo,\ncy,Cy,\n"]
)
def test_a_pair_shares_what_one_of_them_uploads(desk, roster):
    desk.write({"class/ada.py": answered(RIGHT), "pairs.csv": roster})
    desk.grade()
    desk.adjust("student,problem,score,reason\nada,why,2,\nada,mean,3,Hers alone\n")
    desk.grade(None, roster="pairs.csv")
    assert (desk.column("score"), desk.flags()["bo"]) == (
        {"ada": "9", "bo": "10", "cy": ""},
        ["unknown_time"],
    )
    assert "handed in by Ada" in (desk.out / "feedback/bo.html").read_text()
    desk.adjust("student,submitted,reason\nbo,2026-02-04 10:00,From the log\n")
    assert desk.column("days_late") == {"ada": "1", "bo": "1", "cy": ""}
    desk.write({"class/bo.py": HALF})
    desk.grade()
    assert all("partners_differ" in desk.flags()[student] for student in ("ada", "bo"))
    with pytest.raises(UsageError, match=r"flagged partners_differ .*: ada \(Ada\), bo \(Bo\)"):
        desk.export("canvas", canvas().replace(",1,", ",ada,").replace(",2,", ",bo,"))
    desk.grade(None, forget=["bo"])
    assert (desk.column("raw_score")["bo"], desk.flags()) == ("10", {})


def test_a_section_is_not_a_team(desk):
    desk.write({"class/s0.py": RIGHT, "class/s1.py": HALF})
    desk.write({"roster.csv": "id,group\n" + "".join(f"s{n},Tuesday\n" for n in range(9))})
    assert "2 graded, 7 missing" in desk.grade(roster="roster.csv")
    assert desk.flags() == {"s0": ["unknown_time"], "s1": ["unknown_time"]}


@pytest.mark.parametrize("group", ["Team Heron", "King & Berg"])
def test_no_zero_goes_to_the_teammates_of_a_canvas_group(desk, group):
    name = "".join(filter(str.isalpha, group.lower()))
    desk.write({f"class/{name}_1_10_ps1.py": RIGHT})
    desk.grade(roster="roster.csv")
    with pytest.raises(UsageError, match=r"1 \(Ada King\) .* group-set CSV as --roster"):
        desk.export("canvas", canvas(), include=["missing"])
    assert not (desk.root / "upload.csv").exists()
    groups = "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
    groups += (
        f'"King, Ada",1,S1,aking,A,{group},7,\n"Berg, Bo",2,S2,bberg,A,{group},7,\n"Diaz, Cy",3,,cdiaz,A,,,\n'
    )
    desk.write({"groups.csv": groups})
    desk.grade(None, roster="groups.csv")
    assert desk.export("canvas", canvas(), include=["missing"])[0] == {
        "Ada King": "8",
        "Bo Berg": "8",
        "Cy Diaz": "0",
    }
    desk.adjust("student,problem,score,reason\nS2,total,5,Did less\n")
    assert "grades individually: S1 (King, Ada), S2 (Berg, Bo)" in desk.export("canvas", canvas())[1]


def test_every_zero_is_named_and_none_is_given_during_an_extension(desk):
    desk.write({"class/kingada_1_10_ps1.py": RIGHT, "class/foxed_9_11_ps1.py": RIGHT})
    desk.grade(roster="roster.csv")
    desk.adjust("student,extension,reason\n2,2199-01-01,Ill\n3,1 day,Bus\n")
    scores, said = desk.export("canvas", canvas(), include=["missing"])
    assert scores == {"Ada King": "8", "Cy Diaz": "0"}
    assert "Given 0, missing: 3 (Cy Diaz)" in said
    assert "can still hand in on time: 2 (Bo Berg)" in said
    assert "May be the work of someone who was given 0: 9 (foxed)" in said


def test_another_assignments_download_is_refused_and_nothing_is_stored(desk):
    other = "import numpy as np\n\ndef spread(x):\n    mean = np.mean(x)\n    return x - mean\n"
    desk.write({"ps0/a_1_10_ps0.py": other, "ps0/b_2_11_ps0.ipynb": notebook(other)})
    assert "No answer to ps1 is in any file" in desk.call("grade", "ps1", "ps0", "--out", "graded", status=2)
    assert not desk.out.exists()
    desk.write({"class/a_1_5_ps1.ipynb": notebook(RIGHT)})
    desk.grade()
    with pytest.raises(UsageError, match="nothing was stored"):
        desk.grade("ps0")
    desk.grade(None)
    assert desk.column("score") == {"1": "8"}


def test_a_score_that_was_changed_on_the_platform_is_kept(desk):
    desk.write(
        {
            "class/kingada_1_10_ps1.py": NEARLY,
            "class/bergbo_2_11_ps1.py": NEARLY,
            "class/diazcy_3_12_ps1.py": answered(HALF),
        }
    )
    desk.grade(roster="roster.csv")
    assert desk.export("canvas", canvas(bo="2.00"))[0] == {"Ada King": "5"}  # even on the first export
    assert desk.export("canvas", canvas(bo="2.00"), include=["changed"])[0] == {
        "Ada King": "5",
        "Bo Berg": "5",
    }
    desk.adjust("student,problem,score,reason\n2,mean,3,Late fix\n3,why,1,\n")
    changed = canvas(ada="9.00", bo="5.00", cy="7.00")
    for _ in range(2):
        scores, said = desk.export("canvas", changed)
        assert scores == {"Bo Berg": "4"}
        assert (
            "changed on the platform and kept: 1 (Ada King) 9 there and 5 here, 3 (Cy Diaz) 7 there" in said
        )
    desk.export("canvas", canvas(ada="9.00", bo="4.00"))
    assert "2 (Bo Berg) 5 there and 4 here" in desk.export("canvas", canvas(bo="5.00"))[1]
    assert "1 (Ada King) A- there" in desk.export("canvas", canvas(ada="A-"))[1]
    assert desk.export("canvas", changed, include=["changed"])[0]["Ada King"] == "5"


def test_of_two_canvas_downloads_in_one_folder_the_later_counts(desk):
    files = {"kingada_1_90000_ps1.py": answered(RIGHT), "kingada_1_90500_ps1-1.py": HALF}
    files |= {"bergbo_2_90001_ps1.py": RIGHT, "bergbo_LATE_2_90002_final.py": HALF}
    files |= {"diazcy_3_90003_ps1.py": RIGHT, "diazcy_3_90600_mine.py": HALF}
    desk.write({f"class/{name}": code for name, code in files.items()})
    desk.grade()
    assert [desk.column("raw_score")[student] for student in "12"] == ["4", "4"]
    assert all("which_attempt" in desk.flags()[student] for student in "123")


def test_the_on_time_rule_heeds_a_later_extension(desk):
    attempts = {"Feb 3, 2026 917 AM": HALF, "Feb 4, 2026 100 PM": RIGHT}
    desk.write({f"class/1-2 - Ada King - {time}/ps1.py": code for time, code in attempts.items()})
    desk.grade(attempt="on-time")
    assert "grader grade" in desk.adjust("student,extension,reason\n1,1 day,Ill\n")
    assert "4 -> 8" in desk.grade(None)


def test_one_file_of_other_work_is_refused_only_if_it_is_named_for_another_assignment(desk):
    shutil.copytree(desk.root / "solutions/ps1", desk.root / "solutions/ps2")
    other_work = "import numpy as np\n\ndef spread(x):\n    mean = np.mean(x)\n    return x - mean\n"
    desk.write({"ada_ps2.py": other_work, "ada.py": other_work})
    with pytest.raises(UsageError, match="named for ps2"):
        desk.grade("ada_ps2.py")
    assert not desk.out.exists()
    desk.grade("ada.py")
    assert desk.column("status") == {"ada": "unreadable"}
