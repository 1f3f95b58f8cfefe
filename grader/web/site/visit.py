"""Who is asking. The session holds their link's secret, so replacing a link ends it, and the store cannot forge one."""

import ipaddress
import time
from datetime import datetime, timezone
from typing import NamedTuple
from urllib.parse import urlsplit

from flask import Flask, current_app, g, request, session
from flask.sessions import SecureCookieSessionInterface
from werkzeug.exceptions import Forbidden, NotFound

from grader.core.limits import MEGABYTE
from grader.gradebook.site import people
from grader.gradebook.site.people import Member
from grader.grading.site.standing import Standing, term_of

ARRIVED = "grader.arrived"


class SiteOptions(NamedTuple):
    url: str | None = None
    header: str | None = None
    proxies: list[str] = []
    max_upload_mb: float = 20
    upload_rate: str = "10/minute;120/hour"
    title: str = "Course site"

    @property
    def most_bytes(self) -> int:
        return int(self.max_upload_mb * MEGABYTE)


class Cookies(SecureCookieSessionInterface):
    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"

    def get_cookie_secure(self, app: Flask) -> bool:
        public = urlsplit(options().url or "")
        is_public_https = (public.scheme, public.netloc) == ("https", request.host)
        return is_public_https or request.headers.get("X-Forwarded-Proto") == "https"


def options() -> SiteOptions:
    return current_app.config["OPTIONS"]


def arrived() -> str:
    moment = request.environ.get(ARRIVED) or time.time()
    return datetime.fromtimestamp(moment, timezone.utc).isoformat(timespec="seconds")


def by_link(secret: str) -> Member:
    if member := people.with_secret(g.site, secret):
        return member
    raise Forbidden("This link does not work. It may be cut short, or replaced. Ask the staff for a new one.")


def signed_in() -> Member:
    if login := _signed_on():
        if member := people.with_login(g.site, login):
            return member
        if "link" not in session:
            raise Forbidden(f"You are signed on as {login[:100]}, who is not in this course. Tell the staff.")
    if "link" in session:
        return by_link(session["link"])
    raise Forbidden("To come in, open the link that the course's staff sent you.")


def standing_in(name: str) -> Standing:
    """The visitor's own. No route takes a student's id, so none can ask for another's."""
    standings, g.slip_days, unusable = term_of(g.site, g.member)
    if name in unusable:
        raise unusable[name]
    for standing in standings:
        if standing.opened.name == name:
            return standing
    raise NotFound("There is no such assignment, or it is not open yet.")


def _signed_on() -> str:
    header, proxies = options().header, options().proxies
    if not header or not request.remote_addr:
        return ""
    peer = ipaddress.ip_address(request.remote_addr)
    peer = getattr(peer, "ipv4_mapped", None) or peer
    return request.headers.get(header, "") if any(peer in ipaddress.ip_network(p) for p in proxies) else ""
