"""Serves the site with waitress, beside its workers, until it is stopped."""

import logging
import os
import re
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import WSGITask

from grader.author.course import Course
from grader.errors import UsageError
from grader.site.grading_worker import GradingWorker
from grader.site.links import site_address
from grader.site.opening import course_of, open_site
from grader.site.web.app import create_app
from grader.site.web.options import THREADS, SiteOptions
from grader.site.web.visit import ARRIVED
from grader.site.workers import log, require_sandbox, workers
from grader.term.schema import take_serve_lock
from grader.term.store import TermStore

MAX_CONNECTIONS = 500
MAX_JOBS = 8  # by default
OVERSIZE = 5  # up to this many times the limit, an upload is read, so that a browser shows the refusal


class _TimedTask(WSGITask):
    def get_environment(self) -> Any:
        """Note when a request's last byte came, which may be well before a thread is free for it."""
        environ: Any = super().get_environment()
        environ.setdefault(ARRIVED, self.channel.last_activity)
        return environ


class _TimedChannel(HTTPChannel):
    task_class = _TimedTask


class _Server(TcpWSGIServer):
    channel_class = _TimedChannel


class _LogWithoutLinks(logging.Handler):
    """Logs waitress's errors, such as a request that it had to drop, without the secret of any link."""

    def emit(self, record: logging.LogRecord) -> None:
        log(re.sub(r"/in/[^/\s]+", "/in/LINK", self.format(record)))


def serve(
    term: Path,
    course: Path | None,
    host: str,
    port: int,
    jobs: int | None,
    scheduler: str | None,
    options: SiteOptions,
) -> None:
    """Run the site until Ctrl-C or SIGTERM."""
    options.check()
    with ExitStack() as stack:
        # While this connection is open SQLite keeps its log's files, so pages can be read on a full disk.
        site = stack.enter_context(open_site(term, create=True))
        stack.enter_context(take_serve_lock(term, f"Another `grader serve` is serving {term}."))
        site.check()
        term, private = term.resolve(), _private_folders(site, course)
        require_sandbox(private)
        url = site.metadata("url") or ""
        if options.url:
            url = site_address(options.url)
        server = _listen(create_app(term, options._replace(url=url)), host, port, url, options.most_bytes)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        jobs = jobs or min(os.cpu_count() or 1, MAX_JOBS)
        stack.enter_context(workers(GradingWorker(term, private, jobs, scheduler), private, jobs))
        place = f"[{host}]" if ":" in host else host
        _announce(site, f"http://{place}:{server.effective_port}{urlsplit(url).path}/")
        server.run()


def _private_folders(site: TermStore, course: Path | None) -> list[Path]:
    """List what student code must not be able to read: the term, and the course's solutions."""
    root = Course.find(course).root if course else course_of(site)
    if root is None:
        with suppress(UsageError):
            root = Course.find().root
    if root and root.is_dir():
        return [site.folder.resolve(), root / "solutions"]
    return [site.folder.resolve()]


def _listen(app: Flask, host: str, port: int, url: str, most_bytes: int) -> Any:
    """Return a waitress server that is bound to the port, or raise UsageError with the reason why it cannot be."""
    logger = logging.getLogger("waitress")
    logger.setLevel(logging.ERROR)
    logger.handlers, logger.propagate = [_LogWithoutLinks()], False
    try:
        return _Server(
            app,
            host=host,
            port=port,
            url_prefix=urlsplit(url).path,
            url_scheme=urlsplit(url).scheme or "http",
            threads=THREADS,
            connection_limit=MAX_CONNECTIONS,
            asyncore_use_poll=True,
            max_request_body_size=max(OVERSIZE * most_bytes, 20 << 20),
            clear_untrusted_proxy_headers=False,  # Only the cookie's Secure flag is taken from them.
            log_socket_errors=False,  # They are visitors who have gone away.
            ident="",
        )
    except (OSError, ValueError):
        raise UsageError(f"Port {port} of {host} is taken or not allowed. Choose another.") from None
    except RuntimeError as error:
        raise UsageError(
            f"The site cannot start: {error}. Raise the limits that `ulimit -a` shows."
        ) from None


def _announce(site: TermStore, address: str) -> None:
    """Print where the site is being served, and which assignments are on it."""
    term, names = site.folder.resolve(), ", ".join(site.assignments())
    with suppress(OSError):  # The log may be on a full disk.
        print(f"Serving {term} at {address}")
        print(f"Opened: {names}." if names else f"Nothing is open yet: run `grader open {term} NAME`.")
        print("People come in by the links of `grader links`. Press Ctrl-C to stop.", flush=True)
