"""Defines what the marking pages share with the application that hosts them: the request's workspace, and headers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from flask import Response, g, send_from_directory

from grader.gradebook import Gradebook

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
    " connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
REPORT_POLICY = "frame-ancestors 'none'"  # A report carries the rest of its policy itself.
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _PAGE_POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Workspace:
    """An assignment's graded folder, and who is marking it."""

    folder: Path
    marker: str
    update_class_page: Callable[[], object]
    signed_in: bool = False  # The host vouches for `marker`, so the page cannot change it.
    hide_names: bool = False  # until the marker chooses otherwise
    home: str | None = None  # the address of the host's list of assignments
    on_change: Callable[[], object] = lambda: None  # called after each write
    file_error: str = ""  # why grades.csv and the feedback are behind the gradebook


def current_workspace() -> Workspace:
    return g.marking_workspace


def current_book() -> Gradebook:
    return g.marking_book


def add_security_headers(response: Response) -> Response:
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def send_report(folder: Path, name: str) -> Response:
    """Send a page or a CSV that a command has written into a folder."""
    response = send_from_directory(folder.resolve(), name, as_attachment=name.endswith(".csv"))
    response.headers.update({"Content-Security-Policy": REPORT_POLICY, "Cache-Control": "no-store"})
    return response
