"""Takes uploads from a program, such as `grader submit --to LINK`. The link identifies it, and never a cookie.

Every hand-out has its own copy of the grader, so a key that a reply once had must stay.
"""

from typing import Any

from flask import Blueprint, g, request

from grader.site import costs
from grader.site.tables import uploads
from grader.site.tables.uploads import Upload
from grader.site.web import visit
from grader.site.web.student import own_attempt, receive

program = Blueprint("program", __name__, url_prefix="/in/<secret>/<name>")


@program.get("")
def forecast(secret: str, name: str) -> dict[str, Any]:
    """Say whether an upload would be taken now, and what it would cost."""
    standing = visit.standing_in(name)
    warnings = []
    if standing.can_hand_in:
        warnings = costs.forecast(visit.term(), standing, visit.arrived())
    return {"can_hand_in": standing.can_hand_in, "warnings": warnings}


@program.post("")
def hand_in(secret: str, name: str) -> tuple[dict[str, Any], int]:
    files = {request.args.get("filename") or f"{name}.zip": request.get_data()}
    upload = receive(visit.standing_in(name), files)
    g.pop("term")  # It was read before this upload was stored.
    return _reply(upload), 201


@program.get("/<int:number>")
def attempt(secret: str, name: str, number: int) -> dict[str, Any]:
    return _reply(own_attempt(visit.standing_in(name), number))


def _reply(upload: Upload) -> dict[str, Any]:
    """Return the JSON reply about an upload: its receipt, and the report of its public check."""
    standing = visit.standing_in(upload.assignment)
    upload = own_attempt(standing, upload.number)
    outcome = [costs.whether_it_counts(standing, upload), *costs.on_receipt(visit.term(), standing, upload)]
    receipt = {
        "assignment": upload.assignment,
        "student": upload.student,
        "name": g.member.name,
        "attempt": upload.number,
        "received": upload.received,
        "filename": upload.filename,
        "size": upload.size,
        "sha256": upload.sha256,
        "found": upload.found,
        "counts": upload == standing.counted,
        "late": " ".join(outcome),
    }
    return {"receipt": receipt, "check": uploads.report(g.site, upload)}
