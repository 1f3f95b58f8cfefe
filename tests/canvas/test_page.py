"""docs/staff/canvas.md, run as it is written."""

import re
import shlex
import subprocess
from pathlib import Path

from classroom import HALF, NEARLY, RIGHT

PAGE = (Path(__file__).parents[2] / "docs/staff/canvas.md").read_text(encoding="utf-8")


def test_the_page(desk):
    canvas = desk.canvas
    canvas.enrol(4417, "Okafor, Mira", "mokafor")
    canvas.enrol(4418, "Berg, Jonas", "jberg")
    canvas.enrol(4419, "Silva, Ana", "asilva", due="2026-02-07T04:59:59Z")
    canvas.enrol(4420, "Li, Wei", "wli")
    canvas.hand_in(4417, {"ps1.py": HALF})
    canvas.hand_in(4417, {"ps1-1.py": RIGHT}, "2026-02-05T15:00:00Z")
    canvas.hand_in(4418, {"ps1.py": NEARLY})
    canvas.hand_in(4419, {"ps1.py": RIGHT}, "2026-02-05T15:00:00Z")
    canvas.grade(4418, 7)
    for block in re.findall(r"```console\n(.*?)```", PAGE, re.DOTALL):
        command, *shown = block.replace("https://canvas.example.edu", canvas.site).splitlines()
        output = desk.run(*shlex.split(command.removeprefix("$ grader ")), stdin=subprocess.DEVNULL)
        assert set(shown) <= set(output.splitlines()), output
    assert canvas.scores() == {4417: 6.4, 4418: 7, 4419: 8, 4420: None}
