"""Talking to Canvas: where the token may go, what is tried again, and each failure as a sentence."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from grader.core.errors import GraderError, UsageError
from grader.core.files import whole
from grader.core.terminal import one_line

try:
    import requests
    from canvasapi import exceptions
    from canvasapi.paginated_list import PaginatedList
    from canvasapi.requester import Requester
    from canvasapi.util import combine_kwargs
except ImportError:
    raise UsageError("This needs canvasapi. Install it with: pip install 'pset-grader[canvas]'") from None

SITE, TOKEN = "CANVAS_API_URL", "CANVAS_API_TOKEN"
PAUSES = (1, 2, 4, 8, 16, 32)  # in seconds, before each further try
TIMEOUT = 60
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class CanvasError(GraderError):
    """Canvas could not be reached, or did not finish. The same command may succeed later."""


class Refusal(UsageError):
    """Canvas will not do this for the token's owner, or has no such thing."""


class NotFound(Refusal):
    pass


class Connection:
    """To one assignment, given by the address that a browser shows."""

    def __init__(self, address: str) -> None:
        site, self._token = _site(), _token()
        found = re.fullmatch(r"(.*?)/courses/(\d+)/assignments/(\d+)([/?#].*)?", address.strip())
        if not found:
            raise UsageError(f"Give the assignment's address, such as {site}/courses/12/assignments/345.")
        if _origin(found[1]) != _origin(site):
            raise UsageError(
                f"The assignment is not on {site}, which {SITE} names, so the token was not sent."
            )
        self.course, self.assignment = f"courses/{found[2]}", f"courses/{found[2]}/assignments/{found[3]}"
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

    def ask(self, method: str, path: str, **fields: Any) -> Any:
        with self._explained(path):
            return self._api.request(method, path, _kwargs=combine_kwargs(**fields)).json()

    def every(self, path: str, **fields: Any) -> list[Any]:
        with self._explained(path):
            pages = PaginatedList(
                lambda _, item: item, self._api, "GET", path, _kwargs=combine_kwargs(**fields)
            )
            return list(pages)

    def download(self, url: str, size: int, path: Path) -> None:
        """In pieces, since canvasapi would hold all of it in memory."""
        with self._explained("a file"), whole(path, ".partial") as partial:
            for pause in (*PAUSES, None):
                with self._session.get(url, stream=True) as response, partial.open("wb") as file:
                    if not response.ok:
                        raise Refusal(f"status {response.status_code}")
                    try:
                        file.writelines(response.iter_content(1 << 20))
                        break
                    except requests.RequestException:
                        if pause is None:
                            raise
                time.sleep(pause)
            if partial.stat().st_size != size:  # such as a page that asks for a login
                raise Refusal("not of the size that Canvas lists")

    def upload(self, path: str, name: str, content: bytes) -> int:
        """Gives the file's id. Its content goes to a store that may be on another host."""
        ticket = self.ask("POST", path, name=name, size=len(content))
        with self._explained("the store of files"):
            reply = self._session.post(
                ticket["upload_url"], ticket["upload_params"], files={"file": (name, content)}
            )
            if reply.status_code == 201 and "Location" in reply.headers:
                reply = self._session.get(reply.headers["Location"])
            if not reply.ok:
                raise Refusal(f"The store of files answered with status {reply.status_code}.")
            return reply.json()["id"]

    def quoted(self, said: object) -> str:
        """Canvas's own words, fit to print."""
        return one_line(str(said)).replace(self._token, "(the token)")[:300]

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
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
            raise Refusal(f"Canvas refuses {what}: {self.quoted(error)}") from None
        except requests.JSONDecodeError:
            raise UsageError(f"The reply for {what} is not from Canvas's API. Check {SITE}.") from None
        except requests.exceptions.SSLError:
            raise UsageError(f"The certificate for {what} is not trusted. See REQUESTS_CA_BUNDLE.") from None
        except requests.RequestException:  # Its text may hold a file's signed address.
            raise CanvasError(f"The connection failed, for {what}. Run the same command again.") from None


class _Adapter(requests.adapters.HTTPAdapter):
    """Every request passes here, and so does each step of a redirect."""

    def __init__(self, site: str, token: str) -> None:
        super().__init__()
        self._site, self._token = site, token

    def send(self, request: Any, stream: bool = False, *_: Any, **options: Any) -> Any:
        request.headers.pop("Authorization", None)
        if _origin(request.url) == _origin(self._site):
            request.headers["Authorization"] = f"Bearer {self._token}"
        # A PUT adds a comment, and may have done so though its reply was lost. All else can be repeated.
        repeatable = request.method != "PUT"
        options["timeout"], pauses = TIMEOUT, iter(PAUSES)
        while True:
            pause = next(pauses, None)
            try:
                response = super().send(request, stream, **options)
                body = b"" if stream and response.ok else response.content
            except requests.RequestException as error:
                if pause is None or not repeatable or isinstance(error, requests.exceptions.SSLError):
                    raise
            else:
                status = response.status_code
                throttled = status == 429 or (status == 403 and b"rate limit exceeded" in body.lower())
                if not throttled and status < 500:
                    return self._checked(response)
                if pause is None or not (throttled or repeatable):
                    trouble = (
                        "is limiting this token's requests" if throttled else f"answers with status {status}"
                    )
                    raise CanvasError(f"Canvas {trouble}. Run the same command again later.")
                asked = response.headers.get("Retry-After", "")
                pause = min(int(asked), TIMEOUT) if asked.isdecimal() else pause
            time.sleep(pause)

    def _checked(self, response: Any) -> Any:
        following = response.links.get("next", {}).get("url")
        if following and not following.startswith(f"{self._site}/api/v1/"):
            host = one_line(urlsplit(following).hostname or "")
            raise UsageError(
                f"Canvas lists its next page on {host}, where the token may not go. Check {SITE}."
            )
        return response


def _origin(url: str) -> tuple[str, str | None, int | None] | None:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None


def _site() -> str:
    given = os.environ.get(SITE, "").strip()
    given = given if "://" in given else f"https://{given}"
    origin = _origin(given)
    if not origin or not origin[1]:
        raise UsageError(f"Set {SITE} to your Canvas's address, such as https://canvas.example.edu.")
    if origin[0] != "https" and not (origin[0] == "http" and origin[1] in _LOOPBACK):
        raise UsageError(f"{SITE} must start with https://, or others could read the token.")
    return f"{origin[0]}://{urlsplit(given).netloc.rpartition('@')[2].lower()}"


def _token() -> str:
    token = os.environ.get(TOKEN, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(
            f"Set {TOKEN} to a token, and nothing else. Canvas makes one under Account > Settings."
        )
    return token
