"""Rosters, settings and times, as people really save them."""

import io
from datetime import date, datetime

import openpyxl
import pytest
from classroom import LATE, SETTINGS

from grader.core.parsing import parse_time
from grader.core.settings import Settings, read_yaml
from grader.core.terminal import printable
from grader.errors import UsageError
from grader.gradebook.lateness import judge_lateness
from grader.platforms.matching import Directory
from grader.platforms.roster import people_in, read_people
from grader.platforms.table import read_table

ROSTER = 'student,name,email\n007,"Müller, Zoë",zoe@example.edu\nada,Ada King,ada@example.edu\n'


def save(tmp_path, content, name="file"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    "content",
    [
        ROSTER,
        ROSTER.encode("utf-8-sig"),
        ROSTER.encode("cp1252"),
        ROSTER.replace(",", "\t").replace("\t Z", ", Z").encode("utf-16"),
        "sep=;\r\n" + ROSTER.replace(",", ";").replace("; Z", ", Z").replace("\n", ";;\r\n"),
        ROSTER.replace("\n", "\r"),
        "Class list, spring\n,,\n\n" + ROSTER.replace("\n", "\n,,\n"),
        ROSTER.replace("student,name,email", " Student ID , Full Name,E-mail").replace(
            "007,", '"=""007""", '
        ),
        ROSTER + ROSTER,
        ROSTER + "Total,2,\n",
        'Student,ID\n"Müller, Zoë",007\nAda King,ada\n',
    ],
)
def test_a_roster_reads_the_same_however_it_is_saved(tmp_path, content):
    people = people_in(read_people(save(tmp_path, content)))
    assert [(p["id"], p["name"]) for p in people] == [("007", "Müller, Zoë"), ("ada", "Ada King")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("007,Zoe\nada,Ada\n", "no header row"),
        ("student,name\n", "lists no students"),
        ("student,name\n7,Zoe\n7,Ada\n", "line 3: the id 7 is also on line 2"),
        ("student,name\n7,King, Ada\n", "line 2: it has more cells"),
        ('student,name\n7,"Zoe\n8,Ada\n', "line 2: a quotation mark is never closed"),
        ("student,name\n,Ada\n", "line 2: there is no id"),
        ("student\n1.23457E+11\n", "rounded the id"),
        ("student,submitted\n7,02/03/2026 10:00\n", "day or the month first"),
        (b"PK\x03\x04\x14\x00", "is not an .xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\1", "Save it again as .xlsx"),
        ("student,name\n#N/A,Ada\n", "line 2: there is no id"),
    ],
)
def test_an_unusable_roster_is_explained(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        people_in(read_people(save(tmp_path, content)))


@pytest.mark.parametrize("text", ["N−1", "σ²", "é", "≤ 5°", "“x”", "Łukasz", "王", "→"])
def test_valid_utf_8_is_utf_8(tmp_path, text):
    table = read_table(save(tmp_path, f"student,comment\n7,Divide by {text}\n"), "student".__eq__, "")
    assert table.rows == [(2, ["7", f"Divide by {text}"])]


@pytest.mark.parametrize("typed", ["44,170", "44.170", "44 170", "0044170"])
def test_an_id_is_found_however_a_spreadsheet_has_formatted_it(tmp_path, typed):
    people = people_in(read_people(save(tmp_path, f'id,name\n"{typed}",Ada\n4417,Bo\n')))
    assert Directory(people).find(["44170"]).by_id["name"] == "Ada"


def workbook(rows, change=None):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if change:
        change(book.active)
    book.save(data)
    return data.getvalue()


def test_a_workbook_is_read_as_it_looks(tmp_path):
    def change(sheet):
        sheet["B4"].number_format = "0000000"
        sheet.merge_cells("D4:D5")
        sheet["G5"] = "Ask Sam about this"
        sheet["XFD1048576"].number_format = "0.00"
        sheet.parent.create_sheet("Notes", 0)["A1"] = "Name"

    rows = [
        ["Class list"],
        [],
        [None, "Student ID", "Name", "Team", "Submitted"],
        [None, 44170, "Müller, Zoë", "Heron", datetime(2026, 2, 3, 23, 59, 30)],
        [None, 123456789012, "Ada King", None, date(2026, 2, 3)],
        [None, 7.0, "Bo Berg", "N/A", datetime(2026, 2, 4)],
    ]
    people = people_in(read_people(save(tmp_path, workbook(rows, change))))
    assert [(p["id"], p["name"], p["group"], p["submitted"]) for p in people] == [
        ("0044170", "Müller, Zoë", "Heron", "2026-02-03T23:59:30"),
        ("123456789012", "Ada King", "Heron", "2026-02-03T23:59:59"),
        ("7", "Bo Berg", "", "2026-02-04T00:00:00"),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: sheet.parent.copy_worksheet(sheet), "several sheets"),
        (lambda sheet: sheet.append(["=A2+1", "Bo"]), "formula in cell A3"),
        (lambda sheet: sheet.append([12345678901234567890, "Bo"]), "row 3: a spreadsheet has rounded"),
    ],
)
def test_an_ambiguous_workbook_is_refused(tmp_path, change, message):
    with pytest.raises(UsageError, match=message):
        people_in(read_people(save(tmp_path, workbook([["id", "name"], [1, "Ada"]], change))))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-02-03 21:04", "2026-02-03T21:04:00"),
        ("Tuesday, 3 February 2026, 9:04 PM", "2026-02-03T21:04:00"),
        ("03.02.2026 21:04", "2026-02-03T21:04:00"),
        ("13/02/2026 21:04", "2026-02-13T21:04:00"),
        ("2/13/26 9:04 pm", "2026-02-13T21:04:00"),
        ("Feb 3, 2026", "2026-02-03T23:59:59"),
        ("2026-02-03T21:04Z", "2026-02-03T21:04:00+00:00"),
        ("2026-02-03 21:04 UTC+1", "2026-02-03T21:04:00+01:00"),
    ],
)
def test_times(text, expected):
    assert parse_time(text).isoformat() == expected


@pytest.mark.parametrize("text", ["02/03/2026", "Feb 3", "23:59", "46056", "2026-02-03 10:00 CST", "soon"])
def test_an_ambiguous_time_is_refused(text):
    with pytest.raises(ValueError, match="Write it like"):
        parse_time(text)


def test_settings_as_people_type_them(tmp_path):
    typed = (SETTINGS + LATE).replace("title", "Title").replace("grace_minutes", "Grace minutes")
    typed = typed.replace("0.5", "0,5").replace("50", "50%").replace("America/New_York", "america/new york")
    clean = read_yaml(save(tmp_path, SETTINGS + LATE), Settings)
    assert read_yaml(save(tmp_path, (typed + "packages:\n").encode("utf-16")), Settings) == clean
    odd = read_yaml(save(tmp_path, "title: No\nseed: 00001234\npoints: 010\nforbidden: a, b"), Settings)
    assert (odd.title, odd.seed, odd.points, odd.forbidden) == ("No", "00001234", 10, ["a", "b"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fix title: it is missing"),
        (SETTINGS + "format: 99", "Upgrade the grader"),
        (SETTINGS + "points: 5", "line 6.*points is given twice"),
        (SETTINGS + "pakages: []", "Did you mean packages"),
        (SETTINGS.replace("  cpu", "\tcpu"), "spaces, not tabs"),
        (SETTINGS + "late: {due: 2026-02-03 23:59}", "has no zone"),
        (SETTINGS + LATE.replace("America/New_York", "Eastern"), "not a time zone"),
        (SETTINGS + LATE.replace("50", "150"), "late.max_percent"),
    ],
)
def test_bad_settings_get_one_line(tmp_path, text, message):
    with pytest.raises(UsageError, match=message) as raised:
        read_yaml(save(tmp_path, text), Settings)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("submitted", "marked", "extension", "late", "percent"),
    [
        ("2026-03-08T00:09:59.900", None, None, False, 0),
        ("2026-03-08T00:10:00", None, None, True, 10),
        ("2026-03-08T05:00:00+00:00", None, None, False, 0),
        ("2026-03-08T23:59:59", None, None, True, 10),
        ("2026-03-09T00:30:00", None, None, True, 20),  # The clocks went forward on the 8th.
        ("2026-04-01T00:00:00", None, None, True, 50),
        ("2026-03-09T23:00:00", None, 48, False, 0),
        ("2026-03-10T13:00:00", None, "2026-03-10T12:00:00", True, 10),
        ("2026-03-07T10:00:00", True, None, False, 0),
        (None, True, None, True, 10),
        (None, True, 24, None, 0),
        (None, None, None, None, 0),
    ],
)
def test_lateness(submitted, marked, extension, late, percent):
    policy = {"due": "2026-03-07T23:59:00", "timezone": "America/New_York", "grace_minutes": 10}
    policy |= {"percent_per_day": 10, "max_percent": 50}
    lateness = judge_lateness(policy, submitted, marked, extension)
    assert (lateness["late"], lateness["percent"]) == (late, percent)


@pytest.mark.parametrize(
    ("due", "submitted", "days"),
    [
        ("23:59:00", "03T23:59:30", 0),
        ("23:59:00", "04T00:00:00", 1),
        ("23:59:00", "04T23:59:30", 1),
        ("23:59:00", "05T00:00:00", 2),
        ("23:59:20", "03T23:59:30", 1),
    ],
)
def test_a_time_that_is_given_to_the_minute_lasts_that_minute(due, submitted, days):
    policy = {"due": f"2026-02-03T{due}", "timezone": "America/New_York", "grace_minutes": 0}
    policy |= {"percent_per_day": 10, "max_percent": 50}
    assert judge_lateness(policy, f"2026-02-{submitted}", None, None)["days"] == days
    assert judge_lateness(policy, f"2026-02-{submitted}", None, f"2026-02-03T{due}")["days"] == days


def test_plain_text_cannot_steer_a_terminal():
    assert printable("a\x1b[2J\r\x9b\u202e\udc80b\n\té") == "a[2Jb\n\té"
