"""Serves the marking pages for `grader review`, on this machine only, until it is stopped.

A secret token is the first part of every path. A cookie would not do, since a browser sends it to every other
server on this machine, and with the requests that other sites make.
"""

import logging
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, request
from waitress.server import create_server
from werkzeug.exceptions import Forbidden

from grader.errors import GraderError, UsageError
from grader.gradebook import Gradebook
from grader.grading.outputs import refresh
from grader.marking.pages import MAX_REQUEST_BYTES, marking_blueprint
from grader.marking.workspace import Workspace

PAUSE_SECONDS = 0.5  # A burst of keys then costs one rewrite.


HOST = "127.0.0.1"
LOOPBACK_NAMES = (HOST, "localhost")
THREADS = 8


class ReportRefresher:
    """Rewrites grades.csv and the feedback in the background during a `with` block, so that no marker waits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.error = ""  # why the files are behind the gradebook
        self._changed = threading.Event()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._follow_changes, daemon=True)

    def __enter__(self) -> "ReportRefresher":
        self._changed.set()  # An earlier server may have been killed before it caught up.
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._changed.set()
        self._thread.join()

    def notify(self) -> None:
        """Ask for the files to be rewritten soon."""
        self._changed.set()

    def refresh_all(self) -> None:
        """Rewrite the files now, class.html included."""
        with Gradebook(self.folder) as book:
            refresh(book)

    def _follow_changes(self) -> None:
        """Rewrite the reports after each change until stopped. A failure is printed once and kept in `error`."""
        while not self._stopped.is_set():
            self._changed.wait()
            self._changed.clear()
            try:
                with Gradebook(self.folder) as book:
                    refresh(book, overview=False)
                self.error = ""
            except (GraderError, OSError) as error:
                if str(error) != self.error:
                    print(error, file=sys.stderr)
                self.error = str(error)
            self._stopped.wait(PAUSE_SECONDS)


def serve(folder: Path, marker: str, hide_names: bool, port: int, browser: bool) -> None:
    """Serve the marking pages at a private address until Ctrl-C, and then bring the reports up to date."""
    with Gradebook(folder) as book:
        book.check()
        title = book.outline()["title"]
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress").setLevel(logging.CRITICAL)  # Its lines may hold the token.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        listener = socket.create_server((HOST, port))
    except OSError:
        raise UsageError(
            f"Port {port} is taken or not allowed. Choose another, or leave out --port."
        ) from None
    with listener, ReportRefresher(folder) as refresher, suppress(KeyboardInterrupt):
        server = create_server(
            create_app(refresher, token, marker, hide_names),
            sockets=[listener],
            threads=THREADS,
            max_request_body_size=MAX_REQUEST_BYTES,
        )
        address = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        print(f"Marking {title} as {marker}. Keep this address private:\n\n  {address}\n")
        print("Each mark is saved at once. Press Ctrl-C to stop.", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run()
    refresher.refresh_all()
    print(f"\nThe grades, the feedback and class.html in {folder} are up to date.")


def create_app(refresher: ReportRefresher, token: str, marker: str, hide_names: bool) -> Flask:
    """Make the application that serves the marking pages only to requests that have the token."""
    app = Flask(__name__, static_folder=None)

    @app.before_request
    def require_token() -> None:
        """Check the token, the host name (against DNS rebinding) and the origin (against other sites' pages)."""
        origin = request.host_url.rstrip("/")
        has_token = secrets.compare_digest(request.path.split("/")[1].encode(), token.encode())
        is_local = urlsplit(origin).hostname in LOOPBACK_NAMES
        if not (has_token and is_local and request.headers.get("Origin", origin) == origin):
            raise Forbidden("Open the address that grader review printed. It changes each time it starts.")

    def open_workspace(key: str) -> Workspace:
        return Workspace(
            folder=refresher.folder,
            marker=marker,
            update_class_page=refresher.refresh_all,
            hide_names=hide_names,
            on_change=refresher.notify,
            file_error=refresher.error,
        )

    app.register_blueprint(marking_blueprint(open_workspace))
    return app
