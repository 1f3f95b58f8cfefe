"""The platform's own file comes back with scores, and nothing that could overwrite a grade by accident."""

import csv
import io
import json
import zipfile

import openpyxl
import pytest
from classroom import HALF, NEARLY, RIGHT, Desk, answered, notebook

from grader.errors import UsageError
from grader.platforms.exports.upload import write_uploads

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Problem Set 1 (88),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,5.00,10.00,(read only)
"King, Ada",1,001,aking,A,4.00,,80.00
"Berg, Bo",2,002,bberg,A,4.00,,80.00
"Diaz, Cy",3,003,cdiaz,A,4.00,,80.00
"Eze, Di",4,004,deze,A,4.00,6.00,80.00
"Fox, Ed",5,005,efox,A,4.00,EX,80.00
"Student, Test",9,,3f9c,A,,,
"""
CANVAS_HEAD = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Problem Set 1 (88)\r\nPoints Possible,,,,,10.00\r\n"
)
MOODLE = """\
\ufeffIdentifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)","Feedback comments"
"Participant 2","Ada King",Submitted,,"10,00",-,Well done
"Participant 1","Bo Berg",Submitted,,"10,00",-,
"""
BLACKBOARD = (
    '"Last Name"\t"First Name"\t"Username"\t"Total [Total Pts: up to 15 Score] |1"'
    '\t"Problem Set 1 [Total Pts: 10 Score] |77"\n"King"\t"Ada"\t"aking"\t"4.00"\t"Needs Grading"\n'
)
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,Problem Set 1 Points Grade <Numeric MaxPoints:10>,"
    "End-of-Line Indicator\n#001,#aking,King,Ada,,#\n#004,#deze,Eze,Di,,#\n"
)


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    """Ada has 9.5, Bo has 5, Cy awaits marks, Di is missing, and Ed is excused on the platform."""
    desk = Desk(tmp_path_factory.mktemp("exports"))
    desk.write(
        {
            "class/kingada_1_11_ps1.py": answered(RIGHT),
            "class/bergbo_2_12_notes.md": "To do",
            "class/bergbo_2_13_ps1.ipynb": notebook(NEARLY),
            "class/diazcy_3_14_ps1.py": answered(HALF),
            "class/foxed_5_15_ps1.py": HALF,
            "roster.csv": CANVAS,
        }
    )
    desk.grade(roster="roster.csv")
    desk.adjust("student,problem,score\naking,why,1.5\n")
    return desk


@pytest.fixture
def graded(graded_once, desk):
    return desk.copy_from(graded_once)


def export(desk, platform, content, column=None, include=(), scale=None):
    desk.write({"platform.csv": content})
    given, out = desk.root / "platform.csv", desk.root / "upload.csv"
    with desk.book() as book:
        said = write_uploads(book, platform, given, out, None, column, include, scale)
    return out.read_bytes(), "\n".join(said)


def test_canvas_gets_only_final_scores(graded):
    content, said = export(graded, "canvas", CANVAS)
    assert content.decode() == CANVAS_HEAD + '"King, Ada",1,001,aking,A,9.5\r\n"Berg, Bo",2,002,bberg,A,5\r\n'
    assert "awaiting marks: 3 (Diaz, Cy)" in said
    assert "missing: 4 (Eze, Di)" in said
    assert "excused or not assigned on the platform: 5" in said
    assert graded.column("status")["5"] == "excused"


def test_a_gradebook_may_be_a_workbook(graded):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in csv.reader(CANVAS.splitlines()):
        book.active.append([float(cell) if cell.replace(".", "").isdigit() else cell for cell in row])
    book.save(data)
    assert export(graded, "canvas", data.getvalue())[0].decode().splitlines()[2:] == [
        '"King, Ada",1,1,aking,A,9.5',
        '"Berg, Bo",2,2,bberg,A,5',
    ]


def test_those_left_out_can_be_included_but_no_zero_replaces_a_score(graded):
    content, said = export(graded, "canvas", CANVAS, include=["awaiting_marks", "missing"])
    assert content.endswith(b"cdiaz,A,4\r\n")
    assert "with a score on the platform and none here: 4" in said
    content, _ = export(graded, "canvas", CANVAS.replace("6.00", ""), include=["missing"])
    assert content.endswith(b"deze,A,0\r\n")


@pytest.mark.parametrize("entered", ["7.00", "B+", "#DIV/0!"])
def test_the_first_export_keeps_what_was_entered_on_the_platform(graded, entered):
    content, said = export(graded, "canvas", CANVAS.replace("bberg,A,4.00,", f"bberg,A,4.00,{entered}"))
    assert b"bberg" not in content and f"(Berg, Bo) {entered.removesuffix('.00')} there" in said


def test_the_separator_and_the_decimal_mark_are_kept(graded):
    german = CANVAS.replace(",", ";").replace("; ", ", ").replace(".00", ",00")
    assert b"King, Ada;1;001;aking;A;9,5\r\n" in export(graded, "canvas", german)[0]


def test_another_maximum_needs_a_choice(graded):
    percent = CANVAS.replace("10.00", "100.00")
    with pytest.raises(UsageError, match="out of 100.*--scale"):
        export(graded, "canvas", percent)
    assert b"aking,A,95\r" in export(graded, "canvas", percent, scale=True)[0]
    assert b"aking,A,9.5\r" in export(graded, "canvas", percent, scale=False)[0]


def test_the_column_is_never_guessed(graded):
    renamed = CANVAS.replace("Problem Set 1", "Homework 1")
    with pytest.raises(UsageError, match=r"--column from 'Quiz \(7\)', 'Homework 1 \(88\)'"):
        export(graded, "canvas", renamed)
    for column in ("homework 1", "88"):
        assert b"Section,Homework 1 (88)\r" in export(graded, "canvas", renamed, column=column)[0]
    with pytest.raises(UsageError, match="Use --to canvas"):
        export(graded, "moodle", CANVAS)


def test_moodle_rows_are_not_matched_by_a_number_that_means_something_else(graded):
    assert export(graded, "moodle", MOODLE)[0].decode().splitlines() == [
        "\ufeffIdentifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)",
        'Participant 2,Ada King,Submitted,"9,5","10,00",-',
        'Participant 1,Bo Berg,Submitted,5,"10,00",-',
    ]


def test_blackboard_keeps_its_encoding_and_its_column_id(graded):
    assert export(graded, "blackboard", BLACKBOARD.encode("utf-16"))[0].decode("utf-16").splitlines() == [
        '"Last Name"\t"First Name"\t"Username"\t"Problem Set 1 [Total Pts: 10 Score] |77"',
        '"King"\t"Ada"\t"aking"\t"9.5"',
    ]


def test_brightspace_gets_ids_the_score_and_its_end_of_line(graded):
    assert export(graded, "brightspace", BRIGHTSPACE)[0].decode().splitlines() == [
        "OrgDefinedId,Username,Problem Set 1 Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator",
        "#001,#aking,9.5,#",
    ]


def pack(desk, platform):
    with desk.book() as book:
        said = write_uploads(book, platform, None, None, desk.root / "feedback.zip", None, [], None)
    with zipfile.ZipFile(desk.root / "feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}, "\n".join(said)


def test_canvas_feedback_is_of_the_type_that_was_handed_in(graded):
    files, said = pack(graded, "canvas")
    assert sorted(files) == ["bergbo_2_13_ps1.ipynb", "foxed_5_15_ps1.py", "kingada_1_11_ps1.py"]
    assert "unbiased" in json.loads(files["bergbo_2_13_ps1.ipynb"])["cells"][0]["source"]
    assert all(line.startswith("#") for line in files["kingada_1_11_ps1.py"].splitlines())
    assert "awaiting marks: 3" in said


def test_moodle_feedback_reuses_the_folder_names(desk):
    folders = ["Ada King_5_assignsubmission_file_", "Team A_7_assignsubmission_file"]
    roster = "id,name,group\n5,Ada King,\nbo,Bo Berg,Team A\ncy,Cy Diaz,Team A\n"
    desk.write({f"class/{folder}/ps1.py": RIGHT for folder in folders} | {"roster.csv": roster})
    desk.grade(roster="roster.csv")
    assert sorted(pack(desk, "moodle")[0]) == [f"{folder}/feedback.html" for folder in folders]
    desk.adjust("student,problem,score,reason\nbo,total,1,Did none of it\n")
    files, said = pack(desk, "moodle")
    assert len(files) == 1
    assert "grades differ: bo (Bo Berg), cy (Cy Diaz)" in said


def test_neither_a_score_nor_feedback_leaves_while_an_extension_runs(graded):
    graded.adjust("student,extension,reason\naking,2199-01-01,Ill\n")
    assert "kingada_1_11_ps1.py" not in pack(graded, "canvas")[0]
    content, said = export(graded, "canvas", CANVAS, include=["flagged"])
    assert b"aking" not in content and "can still hand in on time: 1 (King, Ada)" in said


def test_feedback_reports_a_change_only_from_a_score_that_has_left(graded):
    export(graded, "canvas", CANVAS.replace("bberg,A,4.00,,", "bberg,A,4.00,7.00,"))  # Only Ada's leaves.
    graded.write({"class/kingada_1_21_ps1.py": answered(HALF), "class/bergbo_2_22_ps1.ipynb": notebook(HALF)})
    graded.grade()
    assert [graded.result(student)["changes"][-1]["shown"] for student in "12"] == [9.5, None]


def test_a_problem_that_is_named_like_a_column_gets_another_heading(desk):
    desk.edit("written.yaml", "name: why", "name: score")
    desk.write({"class/ada.py": RIGHT + "score = 'It maximises the likelihood.'"})
    desk.grade()
    desk.adjust("student,problem,score\nada,score (problem),1\n")
    assert (desk.column("score"), desk.column("score (problem)")) == ({"ada": "9"}, {"ada": "1"})


def test_a_groups_file_waits_for_a_member_whose_grade_is_held_back(desk):
    folders = ["Ada King_5_assignsubmission_file", "Team A_7_assignsubmission_file"]
    roster = "id,name,group\n5,Ada King,\nbo,Bo Berg,Team A\ncy,Cy Diaz,Team A\n"
    desk.set_late_policy()
    desk.write({f"class/{folder}/ps1.py": RIGHT for folder in folders} | {"roster.csv": roster})
    desk.grade(roster="roster.csv")
    desk.adjust("student,accept,reason\n5,unknown_time,On time\nbo,unknown_time,On time\n")
    assert list(pack(desk, "moodle")[0]) == [f"{folders[0]}/feedback.html"]


def test_the_platform_file_is_not_overwritten(graded):
    roster = graded.root / "roster.csv"
    with graded.book() as book, pytest.raises(UsageError, match="would be overwritten"):
        write_uploads(book, "canvas", roster, roster, None, None, [], None)


@pytest.mark.parametrize(
    ("platform", "columns", "scale", "written"),
    [
        (
            "blackboard",
            ["Total [Total Pts: up to 1,000 Score] |1", "Problem Set 1 [Total Pts: 10 Score] |7"],
            None,
            "9.5",
        ),
        ("blackboard", ["Problem Set 1 [Week 3] [Total Pts: 10 Score] |7"], None, "9.5"),
        ("blackboard", ["Problem Set 1 [Total Pts: 1,000 Score] |7"], True, "950"),
        ("blackboard", ["Problem Set 1 [Total Pts: 1,000.00 Score] |7"], True, "950"),
        ("blackboard", ["Problem Set 1 [Gesamtpunkte: 1.001 Punkte] |7"], True, "950,95"),
        ("blackboard", ["Problem Set 1 [Total Pts: 12,5 Score] |7"], True, "11,88"),
        (
            "brightspace",
            ["Problem Set 1 [Week 3] Points Grade <Numeric MaxPoints:10 Weight:2.5>"],
            None,
            "9.5",
        ),
        ("brightspace", ["Problem Set 1 [Unit: 3] Points Grade <Numeric MaxPoints:1,000>"], True, "950"),
    ],
)
def test_only_the_platforms_own_part_of_a_heading_gives_the_points(graded, platform, columns, scale, written):
    header = ["Username" if platform == "blackboard" else "OrgDefinedId", *columns]
    content, _ = export(
        graded, platform, ",".join(f'"{heading}"' for heading in header) + "\naking\n", scale=scale
    )
    assert next(csv.reader(content.decode().splitlines()[1:]))[1] == written


def test_canvas_points_may_have_their_thousands_grouped(graded):
    assert b"aking,A,950\r" in export(graded, "canvas", CANVAS.replace("10.00", '"1,000.00"'), scale=True)[0]


def test_a_worksheets_columns_may_be_in_any_order(graded):
    backwards = "\n".join(";".join(row[::-1]) for row in csv.reader(MOODLE[1:].splitlines()))
    assert b"9,5;Submitted;Ada King;Participant 2" in export(graded, "moodle", backwards)[0]
