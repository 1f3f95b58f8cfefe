"""`submit --to` posts work only to the course site itself, and only after saying what that will cost."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import quote

import pytest

from grader.errors import GraderError, UsageError
from grader.student.sending import require_link, send

SECRET = "0123456789abcdef" * 2 + "01234567"
LINK = f"https://grader.example.edu/cs229/in/{SECRET}"


@pytest.mark.parametrize(
    "wrapped",
    [
        f"https://filter.example/v3/__{LINK}__;!!AbC!dEf$",
        f"https://filter.example/v3/__{LINK}",
        f"https://filter.example/?url={quote(LINK, safe='')}&data=05",
        f"https://filter.example/1aBc/{quote(LINK, safe='')}",
        f"https://filter.example/1aBc/{quote(LINK)}",
        f"https://filter.example/click/{LINK.removeprefix('https://')}",
        f"https://filter.example/click/example.ac.uk/in/{SECRET}",
        f"https://filter.example/#{LINK}",
        f"https://grader.example.edu@filter.example/in/{SECRET}",
        "https://filter.example/s/AbCd?domain=grader.example.edu",
    ],
)
def test_a_wrapped_link_is_refused_without_being_shown(wrapped):
    for plain in (
        LINK,
        f"{LINK}/",
        f"http://127.0.0.1:8000/in/{SECRET}",
        f"https://example.edu/~sam/6.036/in/{SECRET}",
    ):
        require_link(plain)
    with pytest.raises(UsageError) as refusal:
        require_link(wrapped)
    assert SECRET not in str(refusal.value)


class Listener(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = (
            (200, {"can_hand_in": True, "warnings": []}) if self.path == "/site" else self.server.reply
        )
        self.send_response(status)
        self.send_header("Location", "/site")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(201)
        self.end_headers()

    def log_message(self, *_):
        pass


class Terminal(io.StringIO):
    def isatty(self):
        return True


COSTLY = 200, {"can_hand_in": True, "warnings": ["This costs 10%."]}


@pytest.mark.parametrize(
    ("reply", "typed", "is_posted"),
    [
        ((200, "<html>Checking this link</html>"), None, False),
        ((302, ""), None, False),
        ((405, ""), None, True),
        (COSTLY, None, True),
        (COSTLY, "y\n", True),
        (COSTLY, "\n", False),
    ],
)
def test_work_is_posted_only_to_a_site_and_with_consent(tmp_path, monkeypatch, reply, typed, is_posted):
    for name, value in {"no_proxy": "127.0.0.1", "MPLBACKEND": "agg"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.stdin", Terminal(typed) if typed else io.StringIO())
    (tmp_path / "ps1.zip").write_bytes(b"work")
    said = []
    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        server.reply, server.posted = reply, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(GraderError):  # This listener never gives a receipt.
            for line in send(
                f"http://127.0.0.1:{server.server_port}/in/{SECRET}", "ps1", tmp_path / "ps1.zip"
            ):
                said.append(line)
        server.shutdown()
    assert server.posted == ([b"work"] if is_posted else [])
    assert said == (["This costs 10%."] if reply == COSTLY else [])
