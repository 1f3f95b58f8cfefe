"""Each platform's download is sorted into the right attempts, zipped or not."""

import pkgutil

import pytest
from classroom import write, zipped

from grader.errors import UsageError
from grader.platforms import known
from grader.platforms.download import open_download

RECEIPT = (
    "Name: Mira Okafor (m_okafor)\r\nAssignment: PS_1\r\n\r\nFiles:\r\n\tOriginal filename: my work.py\r\n"
    "\tFilename: PS_1_m_okafor_attempt_2026-02-03-10-04-11_my20work.py\r\n"
)
METADATA = """\
---
submission_11:
  :submitters:
  - :name: Mira Okafor
    :sid: 0044170
    :email: mokafor@example.edu
  - :name: !binary |-
      Sm9zw6k=
    :email: jose@example.edu
  :created_at: 2026-02-03 10:04:11.512345000 -08:00
  :results:
    output: |
      ...
  :history:
  - :created_at: 2026-01-01 10:04:11.512345000 Z
...
submission_12:
  :submitters:
  - :name: Jonas Berg
    :sid: '7'
  :created_at: 2026-02-04 01:00:00.000000000 Z
"""
# For each platform: its files, and each attempt as (senders' ids, time or late mark, the student's files).
DOWNLOADS = {
    "canvas": (
        [
            "okaformira_4417_90211_ps1-1.py",
            "okaformira_4417_90212_my_tools-2.py",
            "okaformira_LATE_4418_90213_ps1 (1).ipynb",
            "berg--jonas-late_12_90214_ps1.py",
            "team_7_4420_90215_ps1.py",
            "LATE_anon_k3Tq9_90216_ps1.py",
            "müllerzoë_4421_text.html",
        ],
        [
            (["4417"], False, ["my_tools.py", "ps1-1.py"]),
            (["4418"], True, ["ps1 (1).ipynb"]),
            (["12"], True, ["ps1.py"]),
            (["4420"], False, ["ps1.py"]),
            (["anon_k3Tq9"], True, ["ps1.py"]),
            (["4421"], False, ["text.html"]),
        ],
    ),
    "moodle": (
        [
            "Mira Okafor_58213_assignsubmission_file/src/ps1.py",
            "Mira Okafor_58213_assignsubmission_onlinetext/onlinetext.html",
            "Mira Okafor_58214_assignsubmission_file_/ps1.py",
            "Participant_58215_assignsubmission_file_my_ps1.py",
            "Default group_assignsubmission_file/ps1.py",
        ],
        [
            (["58213"], None, ["onlinetext.html", "src/ps1.py"]),
            (["58214"], None, ["ps1.py"]),
            (["58215"], None, ["my_ps1.py"]),
            (["Default group"], None, ["ps1.py"]),
        ],
    ),
    "blackboard": (
        {
            "PS_1_m_okafor_attempt_2026-02-03-10-04-11.txt": RECEIPT,
            "PS_1_m_okafor_attempt_2026-02-03-10-04-11_my20work.py": "",
            "PS_1_m_okafor_attempt_2026-02-04-09-00-00_ps1.py": "",
            "PS_1_j_berg_attempt_2026-02-01-00-00-00_notes.txt": "",
        },
        [
            (["m_okafor"], "2026-02-03T10:04:11", ["my work.py"]),
            (["m_okafor"], "2026-02-04T09:00:00", ["ps1.py"]),
            (["j_berg"], "2026-02-01T00:00:00", ["notes.txt"]),
        ],
    ),
    "brightspace": (
        [
            "index.html",
            "30418-77120 - Mira Okafor - Feb 3, 2026 1004 AM/ps1.py",
            "30522-77120 - Jonas Berg-Lund - Feb 3, 2026 917 PM - ps1 - final.py",
            "30523-77120 - 0044170 - Ana Silva- Feb 3, 2026 12_05 AM - ps1.py",
            "30524-77120 - Wei Li - 3 February 2026 2117/ps1.py",
        ],
        [
            (["30418"], "2026-02-03T10:04:00", ["ps1.py"]),
            (["30522"], "2026-02-03T21:17:00", ["ps1 - final.py"]),
            (["30523"], "2026-02-03T00:05:00", ["ps1.py"]),
            (["30524"], "2026-02-03T21:17:00", ["ps1.py"]),
        ],
    ),
    "gradescope": (
        {"submission_metadata.yml": METADATA, "submission_11/ps1.py": "", "submission_12/a/ps1.ipynb": ""},
        [
            (["0044170", "jose@example.edu"], "2026-02-03T10:04:11.512345-08:00", ["ps1.py"]),
            (["7"], "2026-02-04T01:00:00+00:00", ["a/ps1.ipynb"]),
        ],
    ),
}


def read(source, **options):
    with open_download(source, "ps1", **options) as download:
        return download


def attempts(download):
    found = [
        ([s.sender_id for s in a.senders], a.submitted or a.late, sorted(a.entries))
        for a in download.attempts
    ]
    return sorted(found, key=str)


@pytest.mark.parametrize("platform", DOWNLOADS)
@pytest.mark.parametrize("form", ["zip", "folder", "wrapped zip", "wrapped folder", "zip in a folder"])
def test_platforms_are_recognised(tmp_path, platform, form):
    names, expected = DOWNLOADS[platform]
    files = {**(names if isinstance(names, dict) else dict.fromkeys(names, "")), "stray.pdf": ""}
    wrapper = "export 2/" if "wrapped" in form else ""
    files = {wrapper + name: content for name, content in files.items()} | {
        "__MACOSX/._x": "",
        ".DS_Store": "",
    }
    write(tmp_path, {"download.zip": zipped(files)} if "zip" in form else files)
    download = read(tmp_path / "download.zip" if form.endswith("zip") else tmp_path)
    assert download.platform == platform
    assert attempts(download) == sorted(expected, key=str)
    assert list(download.unmatched) == [wrapper + "stray.pdf"]
    accounted = {e.path for a in download.attempts for e in a.entries.values()} | set(download.ignored)
    assert accounted | set(download.unmatched) == set(files) - {"__MACOSX/._x"} | {"__MACOSX"}


def test_in_a_plain_folder_each_file_or_folder_is_a_student(tmp_path):
    names = ["007.py", "ada.py", "ada.ipynb", "j.smith/ps1.py", "bo.ipynb.json", "cy.py.txt", "di.tar.gz"]
    write(tmp_path, dict.fromkeys([*names, "eve/.git/HEAD", "graded/grades.csv"], ""))
    (tmp_path / "empty").mkdir()
    download = read(tmp_path, leave_out=[tmp_path / "graded"])
    ids = [attempt.senders[0].sender_id for attempt in download.attempts]
    assert ids == ["007", "ada", "bo", "cy", "di", "empty", "eve", "j.smith"]


def test_a_folder_with_one_student_is_not_taken_for_a_wrapper(tmp_path):
    write(tmp_path, {"ada/ps1.py": "", "ada/tools.py": ""})
    assert attempts(read(tmp_path)) == [(["ada"], None, ["ps1.py", "tools.py"])]


@pytest.mark.parametrize(
    ("inside", "students"),
    [
        (["ps1/ps1.ipynb", "ps1/plots.py", "ps1/datasets/a.png"], ["ada"]),
        (["mine.py"], ["ada"]),
        (["class/bo.py", "class/cy/ps1.py"], ["bo", "cy"]),
        (["bo/ps1.py", "cy/ps1.py"], ["bo", "cy"]),
    ],
)
def test_a_zip_is_one_student_or_a_class(tmp_path, inside, students):
    write(tmp_path, {"ada.zip": zipped(dict.fromkeys(inside, ""))})
    assert [attempt.senders[0].sender_id for attempt in read(tmp_path / "ada.zip").attempts] == students


def test_names_that_only_look_like_canvas_do_not_merge_students(tmp_path):
    write(tmp_path, {"ps1_2026_02_ada.py": "", "ps1_2026_02_bo.py": ""})
    assert read(tmp_path).platform == "plain"


def test_the_roster_settles_a_numbered_canvas_group(tmp_path):
    write(tmp_path, {"team_2026_4417_90211_ps1.py": ""})
    assert attempts(read(tmp_path, known_ids={"4417"})) == [(["4417"], False, ["ps1.py"])]


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "nowhere", "not a file or a folder"),
        ({".DS_Store": ""}, ".", "holds no submissions"),
        ({"a.zip": zipped({"a.py": "x"})[:-30]}, "a.zip", "damaged or incomplete. Download it again"),
        ({"submission_metadata.yml": "a:\n  :submitters: [\n"}, ".", "not as Gradescope writes it"),
    ],
)
def test_an_unusable_download_is_explained(tmp_path, files, source, message):
    with pytest.raises(UsageError, match=message):
        read(write(tmp_path, files) / source)


NEW_PLATFORM = """
from grader.platforms.base import Platform
from grader.platforms.base import Claim, Sender


class Pigeon(Platform):
    def claims(self, listing):
        within = listing.assignment + "/"
        return {
            name: Claim((Sender(name.removeprefix("loft-")),), "", within=within)
            for name, inside in listing.under.items()
            if name.startswith("loft-") and any(path.startswith(within) for path in inside)
        }


PLATFORM = Pigeon()
"""


def test_a_new_platform_is_one_file(tmp_path, monkeypatch):
    write(tmp_path, {"known/pigeon.py": NEW_PLATFORM})
    write(tmp_path / "class", {f"loft-{who}/{ps}/{ps}.py": "x = 1" for who in "ab" for ps in ("ps0", "ps1")})
    monkeypatch.setattr(known, "__path__", [*known.__path__, str(tmp_path / "known")])
    monkeypatch.setattr(known, "NAMES", tuple(module.name for module in pkgutil.iter_modules(known.__path__)))
    with open_download(tmp_path / "class", "ps1") as download:
        assert (download.platform, download.source) == ("pigeon", "a Pigeon download")
        assert [(a.senders[0].sender_id, *a.entries) for a in download.attempts] == [
            ("a", "ps1.py"),
            ("b", "ps1.py"),
        ]
        assert sorted(download.ignored) == ["loft-a/ps0/ps0.py", "loft-b/ps0/ps0.py"]
