"""Defines the options of `grader serve`, and the checks that need nothing else to be loaded."""

import ipaddress
import re
import sys
from typing import NamedTuple

from grader.core.limits import MEGABYTE
from grader.errors import UsageError

THREADS = 12
# In address space, of which little is ever used: the C library reserves a stack and a heap for each thread.
_BASE_BYTES = 512 * MEGABYTE
_THREAD_BYTES = 72 * MEGABYTE
_COPIES_OF_AN_UPLOAD = 3


class SiteOptions(NamedTuple):
    url: str | None = None
    header: str | None = None  # in which a proxy says who has signed on
    proxies: list[str] = []
    max_upload_mb: float = 20
    upload_rate: str = "10/minute;120/hour"
    title: str = "Course site"

    @property
    def most_bytes(self) -> int:
        return int(self.max_upload_mb * MEGABYTE)

    def check(self) -> None:
        """Refuse options that are unsafe, or that this process has too little memory for."""
        self._check_memory()
        self._check_sign_on()
        import limits

        try:
            limits.parse_many(self.upload_rate)
        except ValueError:
            raise UsageError(f"--upload-rate {self.upload_rate!r} is not like 10/minute;120/hour.") from None

    def _check_memory(self) -> None:
        """Raise UsageError if a `ulimit` on Linux leaves too little memory for every thread to hold an upload."""
        if sys.platform != "linux":
            return  # The site refuses to start there for want of a sandbox.
        import resource

        needed = _BASE_BYTES + THREADS * (_THREAD_BYTES + _COPIES_OF_AN_UPLOAD * self.most_bytes)
        for kind, flag in ((resource.RLIMIT_AS, "-v"), (resource.RLIMIT_DATA, "-d")):
            limit, _ = resource.getrlimit(kind)
            if limit != resource.RLIM_INFINITY and limit < needed:
                raise UsageError(
                    f"`ulimit {flag}` allows {limit // MEGABYTE:,} MB, and the site needs {needed // MEGABYTE:,} MB"
                    f" so as not to drop an upload. Raise it, such as with `ulimit {flag} {needed // 1024}`."
                )

    def _check_sign_on(self) -> None:
        """Refuse sign-on options that are malformed, or that would let a visitor claim to be anyone."""
        if bool(self.header) != bool(self.proxies):
            raise UsageError(
                "Give --sign-on-header and --proxy together: the header is trusted only from the proxy."
            )
        if self.header and not re.fullmatch(r"[A-Za-z0-9-]+", self.header):
            raise UsageError(f"--sign-on-header {self.header!r} may have only letters, digits and hyphens.")
        for proxy in self.proxies:
            try:
                network = ipaddress.ip_network(proxy)
            except ValueError as error:
                raise UsageError(f"--proxy needs an address such as 127.0.0.1: {error}.") from None
            if not network.prefixlen:
                raise UsageError(
                    f"--proxy {proxy} would let anyone say who they are. Give the proxy's address."
                )
