"""Decides whether an upload can be graded as this assignment's work. Every route decides it here.

An upload that cannot be graded gets no score, and never a 0. `Engine.grade_upload` gives it the status
`unreadable`, the site refuses it, and `grader grade` refuses a download that holds nothing else.
"""

import contextlib
from dataclasses import dataclass

from grader.engine.forms import form_of
from grader.engine.plan import Plan
from grader.engine.unpack import Upload
from grader.loader.analysis import StaticAnalysis
from grader.sandbox.host.backends import open_backend
from grader.sandbox.host.libraries import import_names
from grader.sandbox.host.session import Session


@dataclass
class Refusal:
    """Why an upload cannot be graded."""

    cause: str  # for the student
    is_other_work: bool = False  # it is readable code, but not for this assignment


def find_refusal(upload: Upload, analysis: StaticAnalysis) -> Refusal | None:
    """Return why the upload cannot be graded, given the loader's analysis of its files; None if it can."""
    if "unreadable" in analysis:
        return Refusal(analysis["unreadable"], analysis.get("is_other_work", False))
    has_work = analysis["written"] or any(entry["attempted"] for entry in analysis["problems"].values())
    if upload.notes and not has_work:
        # Beside an untouched hand-out, the file that could not be opened is probably the work.
        return Refusal("No work was found.")
    return None


class Inspector:
    """Tells at once whether an upload can be graded. Threads may share one.

    It parses the files in the sandbox and runs none of their code, so it loads none of the assignment's packages.
    """

    def __init__(self, plan: Plan) -> None:
        form = form_of(plan)
        self._spec = form.loader_spec(import_names(plan.packages))
        self._backend = open_backend(plan.limits, [], {}, form.reader)

    def refusal(self, upload: Upload) -> Refusal | None:
        """Return why the upload cannot be graded, or None if it can."""
        if upload.refusal:
            return Refusal(upload.refusal)
        with contextlib.closing(
            Session(self._backend, self._spec, upload.files, analysis_only=True)
        ) as session:
            return find_refusal(upload, session.open())

    def close(self) -> None:
        self._backend.close()
