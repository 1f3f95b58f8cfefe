"""Does the work of `submit`, for a terminal or a notebook: checks the files, packs them, and says what it found."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.core.files import PAPER_FOLDER, RECEIPT_SUFFIX, atomic_write
from grader.core.limits import MEGABYTE
from grader.core.result import Files, Result
from grader.core.view import fails
from grader.engine import receipt
from grader.engine.flags import surprises
from grader.engine.paper import name_of
from grader.engine.versions import installed
from grader.student import cautions
from grader.student.boxes import Line
from grader.student.handout import Handout
from grader.student.text import checker_fault, not_written, tally

_LINKED_PICTURE = re.compile(r"!\[[^\]]{0,200}\]\((?!attachment:)([^)]{1,200})\)")


@dataclass
class Submitted:
    """What `submit` did."""

    result: Result
    archive: Path
    lines: list[Line]  # what to tell the student

    @property
    def checked(self) -> bool:
        """Whether the work could be read and checked. It is packed either way."""
        return bool(self.result["problems"])


def submit(handout: Handout, files: Files, state: str = "as last saved") -> Submitted:
    """Check the files and pack them, finished or not, with a receipt of what passed."""
    result = handout.check(files)
    packed = {name.removeprefix(PAPER_FOLDER): content for name, content in files.items()}
    closing = []
    if result["problems"]:
        lines = _findings(handout, result, files, state)
        versions = installed(handout.cases.packages)
        packed[handout.name + RECEIPT_SUFFIX] = receipt.write(result["problems"], versions).encode()
        closing = [
            Line(
                f"The checksum of {result['file']} is {result['checksum']}. Your feedback will show the same."
            )
        ]
    elif result["status"] == "withheld":
        lines = [Line(f"{checker_fault(result)} Your work was packed without a check.", "yellow")]
    else:
        lines = [Line(f"Warning: {' '.join(result['notes'])} As it is, this cannot be graded.", "red")]
    archive = handout.folder / f"{handout.name}-submission.zip"
    with atomic_write(archive) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in packed.items():
            zipped.writestr(name, content)
    listed = ", ".join(_with_size(name, content) for name, content in packed.items())
    return Submitted(result, archive, [*lines, Line(""), Line(f"Packed {listed}."), *closing])


def _findings(handout: Handout, result: Result, files: Files, state: str) -> list[Line]:
    """Return the lines on what passes, what fails and what is blank, and then the warnings."""
    problems = result["problems"]
    lines = [Line(f"{handout.cases.title}. Checked {result['file']}, {state}.")]
    lines += [Line(f"Note: {note}", "yellow") for note in result["notes"]]
    lines += [Line(""), Line(tally(problems))]
    if failing := [problem["name"] for problem in problems if fails(problem)]:
        lines.append(Line(f"Failing: {', '.join(failing)}."))
    if blank := not_written(problems):
        lines.append(Line(f"Blank: {', '.join(blank)}."))
    warnings = [*cautions.of_saved_work(handout, files), *_kernel_warnings(handout, result, files)]
    return lines + [Line(f"Warning: {text}", "yellow") for text in [*warnings, *_picture_warnings(result)]]


def _kernel_warnings(handout: Handout, result: Result, files: Files) -> Iterator[str]:
    """Yield a warning for each answer that may work in the running notebook, but fails from the saved file."""
    found = surprises(result, files, handout.cases.packages)
    causes = {surprise.problem["name"]: surprise.cause for surprise in found if surprise.passed}
    for problem in result["problems"]:
        name = problem["name"]
        if name in causes:
            yield f"{name} passed in the running notebook, but fails from the saved file. {causes[name]}"
        elif any("NameError" in (case["message"] or "") for case in problem["cases"]):
            yield (
                f"{name} uses a name that the saved file does not define. If it works for you, that is only "
                "because your running kernel or console still has the name."
            )


def _picture_warnings(result: Result) -> Iterator[str]:
    """Yield a warning for each picture in a written answer that is only a link."""
    for problem in result["problems"]:
        if answer := problem.get("answer"):
            on_paper = tuple(map(name_of, answer.get("pages", [])))
            for link in _LINKED_PICTURE.findall(answer["text"]):
                if link.replace("%20", " ").endswith(on_paper):
                    continue
                yield f"{problem['name']} links to {link}, which the marker will not see. Paste it into the notebook."


def _with_size(name: str, content: bytes) -> str:
    """Return a file's name, with its size if it is large enough for the student to care."""
    if len(content) < MEGABYTE:
        return name
    return f"{name} ({len(content) / MEGABYTE:.0f} MB)"
