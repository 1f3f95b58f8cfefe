"""docs/staff/term.md's walk, run as it is written."""

import csv
import re
import shlex
import shutil
from pathlib import Path

from classroom import LATE, NEARLY, RIGHT, SETTINGS, answered, zipped

from grader.core.settings import read_yaml
from grader.term.policy import TermPolicy

PAGE = (Path(__file__).parents[2] / "docs/staff/term.md").read_text(encoding="utf-8")
WALK = "".join(part for part in PAGE.split("\n## ") if part.startswith(("Totals", "A dry run")))
PEOPLE = {"mokafor": "Mira Okafor", "jberg": "Jonas Berg", "wli": "Wei Li"}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", WALK, re.DOTALL)


def roster(*days):
    rows = [f"{id},{name},{id}@example.edu,{day}" for (id, name), day in zip(PEOPLE.items(), days)]
    return "\n".join(["student,name,email,submitted", *rows])


def test_the_term(desk):
    shutil.copytree(desk.root / "solutions/ps1", desk.root / "solutions/ps0")
    rows = [f"{name},{number},{id},A," for number, (id, name) in enumerate(PEOPLE.items(), 4417)]
    desk.write(
        {
            "solutions/ps0/assignment.yaml": SETTINGS + LATE,
            "solutions/ps1/assignment.yaml": SETTINGS + LATE.replace("02-03", "02-10"),
            "course.yaml": blocks("yaml")[0],
            "same.yaml": blocks("yaml")[1],
            "ill.csv": blocks("csv")[1],
            "ps0.csv": roster("2026-02-02", "2026-02-05 09:00", ""),
            "ps1.csv": roster("2026-02-09", "2026-02-12 09:00", "2026-02-11 09:00"),
            "ps0.zip": zipped({"mokafor.py": NEARLY, "jberg.py": RIGHT}),
            "ps1.zip": zipped({"mokafor.py": answered(RIGHT), "jberg.py": RIGHT, "wli.py": RIGHT}),
            "gradebook.csv": "\n".join(
                ["Student,ID,SIS Login ID,Section,Term total (90001)", "Points Possible,,,,100", *rows]
            ),
        }
    )
    for step in "".join(blocks("console")).split("$ grader ")[1:]:
        command, *shown = step.splitlines()
        output = desk.call(*shlex.split(command))
        assert set(shown) <= set(output.splitlines()), output
        if command == "term term":
            lines = (desk.root / "term/term.csv").read_text().splitlines()
            assert [",".join(line.split(",")[:7]) for line in lines] == blocks("csv")[0].splitlines()
    scores = [line.rpartition(",")[2] for line in (desk.root / "upload.csv").read_text().splitlines()[2:]]
    assert scores == ["80", "53.33"]
    assert len(read_yaml(desk.root / "same.yaml", TermPolicy).same_student) == 2

    desk.root /= "dry-run"
    for command in output.splitlines()[1:4]:
        desk.call(*command.split()[1:])
    with (desk.root / "term/term.csv").open(encoding="utf-8") as file:
        rows = {row["student"]: row for row in csv.DictReader(file)}
    assert len(rows) == 6
    assert any("slip day" in row["notes"] for row in rows.values())
    assert any("ps1 is missing" in row["notes"] for row in rows.values())
    for line in (desk.root / "planted.csv").read_text().splitlines()[1:]:
        assignment, *pair = line.split(",")
        desk.out = desk.root / "term" / assignment
        source, copy = ([(p["score"], p["mistake"]) for p in desk.result(one)["problems"]] for one in pair)
        assert source == copy and any(mistake for _, mistake in copy)
