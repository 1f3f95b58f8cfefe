"""Canvas's Download Submissions, its gradebook export, and Re-Upload Submissions."""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from grader.core.files import CODE
from grader.engine.archives import Entry
from grader.engine.unpack import ARCHIVE
from grader.gradebook.types import Grade
from grader.platforms.base import GradebookPlatform
from grader.platforms.exports.sheets import (
    Sheet,
    Wanted,
    choose,
    columns_like,
    decimal_mark,
    last_number,
    number_in,
)
from grader.platforms.matching import is_run_together
from grader.platforms.naming import Claim, Listing, Sender
from grader.platforms.table import Table, value
from grader.reports.feedback import feedback_page
from grader.reports.text import feedback_text

_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<user>anon_[A-Za-z0-9]+)_(?P<upload>\d+)_(?P<file>.+)")
_SENDER = r"(?P<name>[^ .]*?)(?P<late>_LATE|_late|-late)?_(?P<user>\d+)_"
_UPLOAD = re.compile(_SENDER + r"(?P<upload>\d+)_(?P<file>.+)")
_TEXT = re.compile(_SENDER + r"(?P<upload>)(?P<file>(text|link)\.html)")
_SPREAD = 100  # files that are handed in together get ids closer than this, but on the busiest sites
_ASSIGNMENT = r"\(\d+\)\s*$"
# Canvas checks these by position.
_IDS = (
    *("student", "lastname", "firstname", "id", "sisuserid", "sisloginid"),
    *("integrationid", "rootaccount", "section"),
)


class Canvas(GradebookPlatform):
    download_rank = 4  # other names look like its own most easily
    where_from = "Grades > Export"
    table_rank = 1
    student_is_name = takes_excusals = has_late_policy = spreads_group_scores = takes_feedback = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        claims, uploads, names = {}, set(), {}  # type: ignore[var-annotated]
        for path, entry in listing.top.items():
            match = _ANONYMOUS.fullmatch(path) or _UPLOAD.fullmatch(path)
            if not (match := match or _TEXT.fullmatch(path)):
                continue
            name, user, upload, file = (
                match.groupdict().get("name", ""),
                *match.group("user", "upload", "file"),
            )
            # A group called team_7 puts one more number before the two ids.
            while name and (more := re.fullmatch(r"(\d+)_(.+)", file)) and user not in listing.known_ids:
                if upload not in listing.known_ids and not len(user) < 3 < len(more[1]):
                    break
                name, user, upload, file = f"{name}_{user}", upload, more[1], more[2]
            if names.setdefault(user, name) != name or (upload and entry and (user, upload) in uploads):
                return {}  # Names such as ps1_2026_02_ada.py only look like Canvas's.
            uploads.add((user, upload if entry else ""))
            senders = (Sender(user, name),)
            claims[path] = Claim(
                senders, file if entry else "", late=bool(match["late"]), sequence=int(upload or 0)
            )
        _part_attempts(claims.values())
        return claims

    def restore_names(self, entries: dict[str, Entry], assignment: str) -> None:
        """Canvas calls a second upload of helpers.py helpers-1.py, which no import would find."""
        for name in list(entries) if len(entries) > 1 else []:
            match = re.fullmatch(r"(\w+)-\d+\.py", name)
            if match and match[1].lower() != assignment.lower() and f"{match[1]}.py" not in entries:
                entries[f"{match[1]}.py"] = entries.pop(name)

    def could_be(self, sent_as: str, name: str) -> bool:
        """A group's upload has one member's id, so the name must say more than it need elsewhere."""
        return is_run_together(sent_as, name) if sent_as and name else True

    def wrote(self, table: Table) -> bool:
        labels = set(table.labels)
        return {"id", "section"} <= labels and bool(
            columns_like(table, _ASSIGNMENT) or "sisloginid" in labels
        )

    def is_student(self, cells: dict[str, str], name: str) -> bool:
        """Not the rows for posting and points, nor the Student View account."""
        return bool(cells["id"]) and name not in ("Student, Test", "Test Student")

    def lay_out(self, table: Table, wanted: Wanted) -> Sheet:
        assignments, labels = columns_like(table, _ASSIGNMENT), table.labels
        column = choose(table, assignments, wanted, _ASSIGNMENT)
        mark = decimal_mark(table, assignments[0])
        # The row of points comes before the students, and its title is translated.
        ids = [labels.index(name) for name in _IDS if name in labels]
        above = [row for _, row in table.rows if not value(row[labels.index("id")]) and value(row[ids[0]])]
        maximum = number_in(above[0][column], mark) if above else None
        return Sheet(column, [*ids, column], maximum, mark, last_number(table.header[column]), above[:1])

    def feedback_name(self, upload_names: list[str]) -> str | None:
        uploads = [name for name in upload_names if not re.fullmatch(r".*?\D_\d+_(text|link)\.html", name)]
        return max(uploads, key=lambda name: bool(CODE.search(name)), default=None)

    def feedback_file(self, grade: Grade, name: str) -> str | bytes:
        """Canvas shows an attachment under the name of the student's own file, so it must be of that type."""
        suffix = name.lower().rpartition(".")[2]
        if suffix == "zip":
            inner = io.BytesIO()
            with zipfile.ZipFile(inner, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("feedback.html", feedback_page(grade))
            return inner.getvalue()
        if suffix in ("html", "htm"):
            return feedback_page(grade)
        text = feedback_text(grade)
        if suffix == "ipynb":
            cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": text}
            return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]})
        return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines()) if suffix == "py" else text


def _part_attempts(claims: Iterable[Claim]) -> None:
    """A download has one attempt of each student, but two downloads may be unpacked into one folder."""
    attempts: dict[tuple[Sender, ...], list[list[Claim]]] = defaultdict(lambda: [[]])
    for claim in sorted(claims, key=lambda claim: claim.sequence):
        theirs = attempts[claim.senders]
        if any(other.late != claim.late or _original(other) == _original(claim) for other in theirs[-1]):
            theirs.append([])
        theirs[-1].append(claim)
    for attempt in chain.from_iterable(attempts.values()):
        ids = [
            claim.sequence
            for claim in attempt
            if CODE.search(name := claim.file or "") or ARCHIVE.search(name)
        ]
        for claim in attempt:
            claim.label = str(attempt[-1].sequence)
            claim.mixed = bool(ids) and ids[-1] - ids[0] > _SPREAD


def _original(claim: Claim) -> str:
    """Without the numbers that Canvas and browsers add to a name that they have seen before."""
    return re.sub(r"( ?\(\d+\))?(-\d+)?(?=\.[^.]*$)", "", claim.file or "").lower()


PLATFORM = Canvas()
