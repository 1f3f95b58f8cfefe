"""Talks to Canvas. It decides where the token may go and what is tried again, and explains each failure."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from grader.core.files import atomic_write
from grader.core.limits import MEGABYTE
from grader.core.terminal import one_line
from grader.errors import GraderError, UsageError

try:
    import requests
    from canvasapi import exceptions
    from canvasapi.paginated_list import PaginatedList
    from canvasapi.requester import Requester
    from canvasapi.util import combine_kwargs
    from urllib3 import BaseHTTPResponse, Retry
    from urllib3.exceptions import MaxRetryError
except ImportError:
    raise UsageError("This needs canvasapi. Install it with: pip install 'pset-grader[canvas]'") from None

SITE, TOKEN = "CANVAS_API_URL", "CANVAS_API_TOKEN"
RETRIES = 6
BACKOFF_SECONDS = 1  # It doubles with each try, so they take about a minute in all.
TIMEOUT_SECONDS = 60
_THROTTLED = (403, 429)
_REPEATABLE = ("GET", "POST")  # A PUT adds a comment, and may have done so though its reply was lost.
_CUT_OFF = (requests.exceptions.ChunkedEncodingError, requests.ConnectionError)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

T = TypeVar("T")
Json = Any  # course.py gives the types of the replies that are kept.


class CanvasError(GraderError):
    """Canvas could not be reached, or did not finish. The same command may succeed later."""


class Refusal(UsageError):
    """Canvas will not do this for the token's owner."""


class NotFound(Refusal):
    """Canvas has no such thing."""


class Connection:
    """A connection to one assignment, which is given by the address that a browser shows."""

    def __init__(self, address: str) -> None:
        """Prepare to call Canvas with the site and token of the environment. Nothing is sent yet.

        Raise UsageError if either is not set, or if `address` is not that of an assignment on that site.
        """
        site, self._token = _site(), _token()
        found = re.fullmatch(r"(.*?)/courses/(\d+)/assignments/(\d+)([/?#].*)?", address.strip())
        if not found:
            raise UsageError(f"Give the assignment's address, such as {site}/courses/12/assignments/345.")
        if _origin(found[1]) != _origin(site):
            raise UsageError(
                f"The assignment is not on {site}, which {SITE} names, so the token was not sent."
            )
        self.course = f"courses/{found[2]}"
        self.assignment = f"{self.course}/assignments/{found[3]}"
        self.address = f"{site}/{self.assignment}"
        # canvasapi would send its token to any address that a file has, so only the adapter holds ours.
        self._api = Requester(site, "")
        self._session = self._api._session
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, _Adapter(site, self._token))

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def ask(self, method: str, path: str, **fields: object) -> Json:
        """Make one request of the API, and return its reply."""
        with self._explained(path):
            reply = _until_complete(
                method, lambda: self._api.request(method, path, _kwargs=combine_kwargs(**fields))
            )
            return reply.json()

    def every(self, path: str, **fields: object) -> list[Json]:
        """Return the items of every page of a list."""

        def fetch() -> list[Json]:
            query = combine_kwargs(**fields)
            return list(PaginatedList(lambda _, item: item, self._api, "GET", path, _kwargs=query))

        with self._explained(path):
            return _until_complete("GET", fetch)

    def download(self, url: str, size: int, path: Path) -> None:
        """Save a file at `path`, or raise Refusal if it is refused or is not of this size.

        It is written piece by piece, since canvasapi would hold all of it in memory.
        """

        def fetch() -> None:
            with self._session.get(url, stream=True) as response, partial.open("wb") as file:
                if not response.ok:
                    raise Refusal(f"status {response.status_code}")
                file.writelines(response.iter_content(MEGABYTE))

        with self._explained("a file"), atomic_write(path, ".partial") as partial:
            _until_complete("GET", fetch)
            if partial.stat().st_size != size:  # It may be a page that asks for a login.
                raise Refusal("not of the size that Canvas lists")

    def upload(self, path: str, name: str, content: bytes) -> int:
        """Upload a file and return its id. The content goes to a store that may be on another host."""
        ticket = self.ask("POST", path, name=name, size=len(content))

        def store() -> int:
            files = {"file": (name, content)}
            reply = self._session.post(ticket["upload_url"], ticket["upload_params"], files=files)
            if reply.status_code == 201 and "Location" in reply.headers:
                reply = self._session.get(reply.headers["Location"])
            if not reply.ok:
                raise Refusal(f"The store of files answered with status {reply.status_code}.")
            return reply.json()["id"]

        with self._explained("the store of files"):
            return _until_complete("POST", store)

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        """Turn a library's error into a sentence. Its own text may hold the token, or a file's signed address."""
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise UsageError(
                f"Canvas does not accept {TOKEN}. Make a new token under Account > Settings."
            ) from None
        except (exceptions.Unauthorized, exceptions.Forbidden):
            raise Refusal(f"Canvas refuses {what} to the token's owner, who must teach the course.") from None
        except exceptions.ResourceDoesNotExist:
            raise NotFound(f"Canvas has no {what}. Check the address.") from None
        except exceptions.CanvasException as error:
            cause = one_line(str(error)).replace(self._token, "(the token)")[:300]
            raise Refusal(f"Canvas refuses {what}: {cause}") from None
        except requests.JSONDecodeError:
            raise UsageError(f"The reply for {what} is not from Canvas's API. Check {SITE}.") from None
        except requests.exceptions.SSLError:
            raise UsageError(f"The certificate for {what} is not trusted. See REQUESTS_CA_BUNDLE.") from None
        except requests.exceptions.RetryError:
            raise CanvasError(
                "Canvas is busy, or is limiting this token's requests. Run the same command again later."
            ) from None
        except (requests.RequestException, MaxRetryError):
            raise CanvasError(f"The connection for {what} failed. Run the same command again.") from None


class _CanvasRetry(Retry):
    """A retry policy that also repeats a request that Canvas has throttled, which is safe whatever its method."""

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code in _THROTTLED or super().is_retry(method, status_code, has_retry_after)

    def increment(  # type: ignore[override]
        self, method: str, url: str, response: BaseHTTPResponse | None = None, **details: Any
    ) -> Retry:
        # Canvas answers 403 both to throttle and to forbid, and only the body tells which.
        if response is not None and response.status == 403 and b"rate limit" not in response.data.lower():
            raise exceptions.Forbidden("Forbidden")
        return super().increment(method, url, response, **details)

    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), TIMEOUT_SECONDS)


def _new_retry() -> _CanvasRetry:
    return _CanvasRetry(
        total=RETRIES,
        other=0,  # such as a certificate that is not trusted
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=range(500, 600),
        allowed_methods=_REPEATABLE,
    )


def _until_complete(method: str, request: Callable[[], T]) -> T:
    """Return what `request` returns, and call it again if the reply to a GET or a POST breaks off.

    The adapter's retries end once the headers have arrived.
    """
    retry: Retry = _new_retry()
    while True:
        try:
            return request()
        except requests.RequestException as error:
            # The adapter's own failures name their request. It has used up its retries on them.
            is_cut_off = isinstance(error, _CUT_OFF) and error.request is None
            if not is_cut_off or method not in _REPEATABLE:
                raise
        retry = retry.increment(method, "")
        retry.sleep()


class _Adapter(requests.adapters.HTTPAdapter):
    """Adds the token to requests for Canvas itself. Every request passes here, and so does each redirect."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__(max_retries=_new_retry())
        self._site = site
        self._token = token

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:  # type: ignore[override]
        """Send a request, with the token only if it goes to Canvas. Refuse a server error, or a next page elsewhere."""
        request.headers.pop("Authorization", None)
        if _origin(request.url or "") == _origin(self._site):
            request.headers["Authorization"] = f"Bearer {self._token}"
        options["timeout"] = TIMEOUT_SECONDS
        response = super().send(request, **options)
        if response.status_code >= 500:  # It is the reply to a PUT, which was not repeated.
            raise CanvasError(
                f"Canvas answers with status {response.status_code}. Run the same command again later."
            )
        next_page = response.links.get("next", {}).get("url")
        if next_page and not next_page.startswith(f"{self._site}/api/v1/"):
            host = one_line(urlsplit(next_page).hostname or "")
            raise UsageError(
                f"Canvas lists its next page on {host}, where the token may not go. Check {SITE}."
            )
        return response


def _origin(url: str) -> tuple[str, str | None, int | None] | None:
    """Return an address's scheme, host and port, or None if it cannot be read."""
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None


def _site() -> str:
    """Return Canvas's origin from the environment. Plain http is refused, except on this machine."""
    given = os.environ.get(SITE, "").strip()
    if "://" not in given:
        given = f"https://{given}"
    scheme, host, _ = _origin(given) or ("", None, None)
    if not host:
        raise UsageError(f"Set {SITE} to your Canvas's address, such as https://canvas.example.edu.")
    if scheme != "https" and not (scheme == "http" and host in _LOOPBACK):
        raise UsageError(f"{SITE} must start with https://, or others could read the token.")
    return f"{scheme}://{urlsplit(given).netloc.rpartition('@')[2].lower()}"


def _token() -> str:
    """Return the token from the environment. Raise UsageError if it is not set, or is not safe in a header."""
    token = os.environ.get(TOKEN, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(
            f"Set {TOKEN} to a token, and nothing else. Canvas makes one under Account > Settings."
        )
    return token
