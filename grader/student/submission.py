"""`submit`, in a terminal or a notebook: what it says, and the file that it writes."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.core.files import RECEIPT_SUFFIX, whole
from grader.core.result import Files, Result
from grader.engine import receipt
from grader.engine.surprise import surprises
from grader.engine.versions import installed
from grader.loader.cells import checksum
from grader.student import cautions
from grader.student.handout import Handout
from grader.student.text import checker_fault, fails, not_passing, tally

_LINKED_PICTURE = re.compile(r"!\[[^\]]{0,200}\]\((?!attachment:)([^)]{1,200})\)")


@dataclass
class Submitted:
    result: Result
    archive: Path
    lines: list[tuple[str, str | None]]  # each with its colour

    @property
    def checked(self) -> bool:
        return bool(self.result["problems"])


def submit(handout: Handout, files: Files, state: str = "as it was last saved") -> Submitted:
    """Checks the files and packs them, finished or not, with a receipt of what passed."""
    result, packed = handout.check(files), dict(files)
    submitted = Submitted(result, handout.folder / f"{handout.name}-submission.zip", [])
    lines = submitted.lines
    if submitted.checked:
        lines.append((f"{handout.cases.title}. Checked {result['file']}, {state}.", None))
        lines += [(f"Note: {note}", "yellow") for note in result["notes"]]
        lines += [(text, None) for text in ("", tally(result["problems"]), *_unfinished(result))]
        warnings = [*cautions.of_saved_work(handout, files), *_warnings(handout, result, files)]
        lines += [(f"Warning: {warning}", "yellow") for warning in warnings]
        versions = installed(handout.cases.packages)
        packed[handout.name + RECEIPT_SUFFIX] = receipt.write(result["problems"], versions).encode()
    elif result["status"] == "withheld":
        lines.append((f"{checker_fault(result)} Your work is packed unchecked.", "yellow"))
    else:
        lines.append((f"Warning: {' '.join(result['notes'])} As it is, this cannot be graded.", "red"))
    pack(packed, submitted.archive)
    lines += [("", None), (f"Packed {', '.join(packed)}.", None)]
    if submitted.checked:
        graded = result["file"]
        same = f"The checksum of {graded} is {checksum(files[graded])}. Your feedback will show the same."
        lines.append((same, None))
    return submitted


def _unfinished(result: Result) -> Iterator[str]:
    for label, failing in (("Failing", True), ("Blank", False)):
        if left := [p["name"] for p in result["problems"] if not_passing([p]) and fails(p) == failing]:
            yield f"{label}: {', '.join(left)}."


def _warnings(handout: Handout, result: Result, files: Files) -> Iterator[str]:
    """What looks fine on the student's screen and will not be so for the marker."""
    causes = {
        s.problem["name"]: s.cause for s in surprises(result, files, handout.cases.packages) if s.passed
    }
    for problem in result["problems"]:
        name = problem["name"]
        if name in causes:
            yield f"{name} passed in the running notebook, but fails from the saved file. {causes[name]}"
        elif any("NameError" in (case["message"] or "") for case in problem["cases"]):
            yield (
                f"{name} uses a name that the saved file does not define. If it works for you, that is only "
                "because your running kernel or console still has the name."
            )
        answer = problem.get("answer")
        for link in _LINKED_PICTURE.findall(answer["text"] if answer else ""):
            yield f"{name} links to {link}, which the marker will not see. Paste it into the notebook."


def pack(files: Files, path: Path) -> None:
    with whole(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
