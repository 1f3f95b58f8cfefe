"""docs/staff/grading.md, and the repairs that it links to, run as they are written."""

import re
import shlex

from classroom import NEARLY, RIGHT, SETTINGS, answered, notebook, zipped
from workshop import DOCS

PAGES = "".join((DOCS / page).read_text("utf-8") for page in ("staff/grading.md", "staff/results.md"))
GRADEBOOK = """\
Student,ID,SIS Login ID,Section,Problem Set 1 (88213)
    Points Possible,,,,10.00
"Okafor, Mira",4417,mokafor,A,
"Berg, Jonas",4418,jberg,A,
"Silva, Ana",4419,asilva,A,
"Li, Wei",4420,wli,A,
"""
SUBMISSIONS = {
    "okaformira_4417_90211_ps1.py": answered(RIGHT),
    "bergjonas_4418_90212_ps1.py": RIGHT.replace("sum(x) / len(x)", "round(sum(x) / len(x), 5)"),
    "silvaana_4419_90213_ps1.ipynb": notebook(NEARLY),
}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES, re.DOTALL)


def test_the_week(desk):
    desk.write(
        {
            "solutions/ps1/assignment.yaml": SETTINGS + blocks("yaml")[0],
            "adjustments.csv": blocks("csv")[0],
            "gradebook.csv": GRADEBOOK,
            "submissions.zip": zipped(SUBMISSIONS),
            "late.zip": zipped({"liwei_LATE_4420_90300_ps1.py": RIGHT}),
        }
    )
    for block in blocks("console"):
        command, *shown = block.splitlines()
        output = desk.run(*shlex.split(command.removeprefix("$ grader ")))
        assert set(shown) <= set(output.splitlines()), output
        if "grader show" in command:
            assert all(part in output for part in ("round(sum(x)", "input:", "student:", "reference:"))
            desk.edit("checks.py", "import Problem", "import Close, Problem")
            desk.edit("checks.py", "reference.mean)", "reference.mean, Close(rtol=1e-4, atol=1e-5))")
    scores = [line.rpartition(",")[2] for line in (desk.root / "upload.csv").read_text().splitlines()[2:]]
    assert scores == ["9.5", "8", "7", "8"]
