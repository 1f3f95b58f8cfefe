"""Serves the site with waitress, beside its workers, until it is stopped."""

import ipaddress
import logging
import os
import re
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import limits
from filelock import FileLock, Timeout
from waitress.channel import HTTPChannel
from waitress.server import TcpWSGIServer
from waitress.task import WSGITask

from grader.author.course import Course
from grader.core.errors import UsageError
from grader.gradebook.site import assignments
from grader.grading.site.links import site_address
from grader.grading.site.opening import course_of, open_site
from grader.grading.site.workers import require_sandbox, workers
from grader.web.site.app import create_app
from grader.web.site.visit import ARRIVED, SiteOptions

THREADS = 12
MAX_CONNECTIONS = 500
MAX_JOBS = 8  # by default
OVERSIZE = 5  # up to this many times the limit, an upload is read, so that a browser shows the refusal


class _TimedTask(WSGITask):
    def get_environment(self) -> Any:
        """Notes when a request's last byte came, which may be well before a thread is free for it."""
        environ: Any = super().get_environment()
        environ.setdefault(ARRIVED, self.channel.last_activity)
        return environ


class _TimedChannel(HTTPChannel):
    task_class = _TimedTask


class _Server(TcpWSGIServer):
    channel_class = _TimedChannel


def serve(
    term: Path,
    course: Path | None,
    host: str,
    port: int,
    jobs: int | None,
    scheduler: str | None,
    options: SiteOptions,
) -> None:
    _check(options)
    with ExitStack() as stack:
        # While this connection is open SQLite keeps its log's files, so pages can be read on a full disk.
        site = stack.enter_context(open_site(term))
        try:
            stack.enter_context(FileLock(term / ".serve.lock").acquire(timeout=0))
        except Timeout:
            raise UsageError(f"Another `grader serve` is serving {term}.") from None
        term, root = term.resolve(), Course.find(course).root if course else course_of(site)
        with suppress(UsageError):
            root = root or Course.find().root
        private = [term, *([root / "solutions"] if root and root.is_dir() else [])]
        require_sandbox(private)
        url = site_address(options.url) if options.url else site.metadata("url") or ""
        prefix, names = urlsplit(url).path, ", ".join(assignments.opened(site))
        app = create_app(term, options._replace(url=url))
        logging.getLogger("waitress").setLevel(logging.CRITICAL)  # its lines may hold a link
        try:
            server: Any = _Server(
                app,
                host=host,
                port=port,
                url_prefix=prefix,
                url_scheme=urlsplit(url).scheme or "http",
                threads=THREADS,
                connection_limit=MAX_CONNECTIONS,
                asyncore_use_poll=True,
                max_request_body_size=max(OVERSIZE * options.most_bytes, 20 << 20),
                clear_untrusted_proxy_headers=False,  # only the cookie's Secure flag is taken from them
                ident="",
            )
        except (OSError, ValueError):
            raise UsageError(f"Port {port} of {host} is taken or not allowed. Choose another.") from None
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.enter_context(workers(term, private, jobs or min(os.cpu_count() or 1, MAX_JOBS), scheduler))
        place = f"[{host}]" if ":" in host else host
        with suppress(OSError):  # the log may be on a full disk
            print(f"Serving {term} at http://{place}:{server.effective_port}{prefix}/")
            print(f"Opened: {names}." if names else f"Nothing is open yet: run `grader open {term} NAME`.")
            print("People come in by the links of `grader links`. Press Ctrl-C to stop.", flush=True)
        server.run()


def _check(options: SiteOptions) -> None:
    if bool(options.header) != bool(options.proxies):
        raise UsageError(
            "Give --sign-on-header and --proxy together: the header is trusted only from the proxy."
        )
    if options.header and not re.fullmatch(r"[A-Za-z0-9-]+", options.header):
        raise UsageError(f"--sign-on-header {options.header!r} may have only letters, digits and hyphens.")
    try:
        for proxy in options.proxies:
            if not ipaddress.ip_network(proxy).prefixlen:
                raise UsageError(
                    f"--proxy {proxy} would let anyone say who they are. Give the proxy's address."
                )
    except ValueError as error:
        raise UsageError(f"--proxy needs an address such as 127.0.0.1: {error}.") from None
    try:
        limits.parse_many(options.upload_rate)
    except ValueError:
        raise UsageError(f"--upload-rate {options.upload_rate!r} is not like 10/minute;120/hour.") from None
