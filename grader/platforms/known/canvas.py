"""Reads Canvas's Download Submissions and gradebook export, and names files for Re-Upload Submissions."""

import io
import json
import re
import zipfile
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from grader.core.files import CODE
from grader.engine.archives import Entry
from grader.engine.paper_files import PAPER, is_pdf
from grader.gradebook.types import Grade
from grader.loader.project import has_name_of
from grader.platforms.base import Claim, GradebookPlatform, Listing, Sender, could_be_work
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
from grader.platforms.table import Table, value
from grader.reports.feedback import feedback_page
from grader.reports.printed import printed
from grader.reports.text import feedback_text

_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<user>anon_[A-Za-z0-9]+)_(?P<upload>\d+)_(?P<file>.+)")
_SENDER = r"(?P<name>[^ .]*?)(?P<late>_LATE|_late|-late)?_(?P<user>\d+)_"
_UPLOAD = re.compile(_SENDER + r"(?P<upload>\d+)_(?P<file>.+)")
_TEXT = re.compile(_SENDER + r"(?P<upload>)(?P<file>(text|link)\.html)")
_MAX_ID_GAP = 100  # Files that are handed in together get closer ids than this, except on the busiest sites.
_ASSIGNMENT = r"\(\d+\)\s*$"
# Canvas checks these columns by their position.
_IDS = (
    "student",
    "lastname",
    "firstname",
    "id",
    "sisuserid",
    "sisloginid",
    "integrationid",
    "rootaccount",
    "section",
)


class _Upload(NamedTuple):
    """The parts of a name such as okaformira_LATE_4417_90211_ps1.py."""

    name: str
    user: str
    attachment: str  # empty for a text entry or a link
    file: str
    late: bool


class Canvas(GradebookPlatform):
    download_rank = 4  # Other platforms' names are most easily mistaken for Canvas's.
    where_from = "Grades > Export"
    table_rank = 1
    student_is_name = True
    takes_excusals = True
    has_late_policy = True
    spreads_group_scores = True
    takes_feedback = True

    def claims(self, listing: Listing) -> dict[str, Claim]:
        uploads = {path: upload for path in listing.top if (upload := _read_name(path, listing.known_ids))}
        if not _are_consistent(uploads, listing):  # Names such as ps1_2026_02_ada.py only look like Canvas's.
            return {}
        claims = {}
        for path, upload in uploads.items():
            file = upload.file if listing.top[path] else ""
            sender = Sender(upload.user, upload.name)
            claims[path] = Claim((sender,), file, late=upload.late, sequence=int(upload.attachment or 0))
        for attempt in _split_into_attempts(claims.values(), listing.project):
            _label_attempt(attempt)
        return claims

    def restore_names(self, entries: dict[str, Entry], assignment: str) -> None:
        """Rename helpers-1.py, which is Canvas's name for a second helpers.py, so that an import finds it."""
        if len(entries) == 1:
            return
        for name in list(entries):
            match = re.fullmatch(r"(\w+)-\d+\.py", name)
            if match and match[1].lower() != assignment.lower() and f"{match[1]}.py" not in entries:
                entries[f"{match[1]}.py"] = entries.pop(name)

    def could_be(self, sent_as: str, name: str) -> bool:
        """Require more of the name than other platforms do, since a group's upload has one member's id."""
        return not sent_as or not name or is_run_together(sent_as, name)

    def wrote(self, table: Table) -> bool:
        labels = set(table.labels)
        return {"id", "section"} <= labels and bool(
            columns_like(table, _ASSIGNMENT) or "sisloginid" in labels
        )

    def is_student(self, cells: dict[str, str], name: str) -> bool:
        """Leave out the rows for posting and for points, and the Student View account."""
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
        return max(uploads, key=_suits_feedback, default=None)

    def feedback_file(self, grade: Grade, name: str) -> str | bytes:
        """Write feedback of the type that the student uploaded, since Canvas shows it under their file's name."""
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
        if suffix == "py":
            return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())
        if PAPER.search(name):
            return printed(text, suffix)
        return text


def _suits_feedback(name: str) -> tuple[bool, bool, bool]:
    """Rank an upload by how well a file of its type shows feedback."""
    return bool(CODE.search(name)), name.lower().endswith(".zip"), is_pdf(name)


def _read_name(path: str, known_ids: Container[str]) -> _Upload | None:
    """Split a file's name into its parts, or return None if Canvas did not make it."""
    if found := _ANONYMOUS.fullmatch(path):
        return _Upload("", found["user"], found["upload"], found["file"], bool(found["late"]))
    found = _UPLOAD.fullmatch(path) or _TEXT.fullmatch(path)
    if not found:
        return None
    upload = _Upload(found["name"], found["user"], found["upload"], found["file"], bool(found["late"]))
    while shifted := _with_number_in_name(upload, known_ids):
        upload = shifted
    return upload


def _with_number_in_name(upload: _Upload, known_ids: Container[str]) -> _Upload | None:
    """Return the upload with its first number read as part of the name, if that is likelier; or else None.

    A group called team_7 gives such a name.
    """
    rest = re.fullmatch(r"(?P<attachment>\d+)_(?P<file>.+)", upload.file)
    if not rest or not upload.name or upload.user in known_ids:
        return None
    is_too_short_for_an_id = len(upload.user) < 3 and len(rest["attachment"]) > 3
    if upload.attachment not in known_ids and not is_too_short_for_an_id:
        return None
    return _Upload(
        f"{upload.name}_{upload.user}", upload.attachment, rest["attachment"], rest["file"], upload.late
    )


def _are_consistent(uploads: dict[str, _Upload], listing: Listing) -> bool:
    """Say whether each user has one name, and each of their files its own attachment id."""
    users = {upload.user for upload in uploads.values()}
    named_users = {(upload.user, upload.name) for upload in uploads.values()}
    files = [
        (one.user, one.attachment) for path, one in uploads.items() if one.attachment and listing.top[path]
    ]
    return len(named_users) == len(users) and len(set(files)) == len(files)


def _split_into_attempts(claims: Iterable[Claim], project: Sequence[str]) -> list[list[Claim]]:
    """Separate a student's attempts. A download has one, but two downloads may be unpacked into one folder."""
    attempts: list[list[Claim]] = []
    latest: dict[tuple[Sender, ...], list[Claim]] = {}
    for claim in sorted(claims, key=lambda claim: claim.sequence):
        earlier = latest.get(claim.senders)
        if earlier is None or _starts_an_attempt(claim, earlier, project):
            latest[claim.senders] = []
            attempts.append(latest[claim.senders])
        latest[claim.senders].append(claim)
    return attempts


def _starts_an_attempt(claim: Claim, earlier: list[Claim], project: Sequence[str]) -> bool:
    """Say whether a file is of a later attempt than these: its label for lateness differs, or its name repeats."""
    if claim.late != earlier[0].late:
        return True
    file = claim.file or ""
    repeats = [other for other in earlier if _original_name(other) == _original_name(claim)]
    # One attempt at q1/main.py and q2/main.py has two files of one name.
    if namesakes := sum(has_name_of(file, path) for path in project):
        return len(repeats) >= namesakes
    # proof-1.jpg and proof-2.jpg are two pages, and each folder of a project may have an __init__.py.
    if project or PAPER.search(file):
        return any(claim.sequence - other.sequence > _MAX_ID_GAP for other in repeats)
    return bool(repeats)


def _label_attempt(attempt: list[Claim]) -> None:
    """Label an attempt by its last attachment's id, and note if its files were uploaded far apart."""
    ids = [claim.sequence for claim in attempt if could_be_work(claim.file or "")]
    for claim in attempt:
        claim.label = str(attempt[-1].sequence)
        claim.mixed = bool(ids) and ids[-1] - ids[0] > _MAX_ID_GAP


def _original_name(claim: Claim) -> str:
    """Remove the numbers that Canvas and browsers add to a name that they have seen before."""
    return re.sub(r"( ?\(\d+\))?(-\d+)?(?=\.[^.]*$)", "", claim.file or "").lower()


PLATFORM = Canvas()
