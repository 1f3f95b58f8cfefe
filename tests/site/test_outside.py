"""The site as others reach it: from a hand-out's `submit`, and through the manual's nginx."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from serving import link_of, serving
from werkzeug import Request, Response
from werkzeug.serving import make_server

MANUAL = (Path(__file__).parents[2] / "docs/staff/site.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_submit_exits_0_only_with_a_receipt(campus, tmp_path):
    def submit(link):
        command = [sys.executable, "-m", "grader", "submit", "--to", link]
        done = subprocess.run(command, cwd=tmp_path / "spread", capture_output=True, text=True)
        assert link.rpartition("/")[2] not in done.stdout + done.stderr
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    zipfile.ZipFile(io.BytesIO(campus.visitor("ada").get("/work/spread/handout.zip").data)).extractall(
        tmp_path
    )
    (tmp_path / "spread/spread.py").write_text(campus.work.wrong)
    with serving(campus.root) as (_, address):
        status, said = submit(link := link_of(campus, "ada", address))
        assert status == 0 and "Handed in as attempt 1 of Ada" in said
        assert "wrong" in said.partition("On the grader's machine")[2]
        status, said = submit(link + "x")
        assert status == 1 and "Not handed in" in said
    status, said = submit(link)
    assert status == 1 and "No receipt came" in said
    assert submit("example.edu/ml-course")[0] == 2


@pytest.fixture
def sign_on_service():
    """Stands in for a university's sign-on: it knows people by a cookie. Gives its port."""
    sessions = {"a": "ada@example.edu", "k": "kim@example.edu", "nameless": ""}

    @Request.application
    def check(request):
        if (session := request.cookies.get("sign-on")) not in sessions:
            return Response(status=401)
        return Response(headers={"X-Auth-Request-Email": sessions[session]} if sessions[session] else {})

    server = make_server("127.0.0.1", 0, check)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield server.port
    server.shutdown()


@pytest.fixture
def nginx(tmp_path, sign_on_service):
    """Starts the manual's example, with sign-on, in front of a port. Gives its address."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed.")
    started = []

    def start(upstream):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        certify = (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem -subj /CN=test"
        )
        subprocess.run(
            [*certify.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
            cwd=tmp_path,
            check=True,
            capture_output=True,
        )
        server, sign_on = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
        server = re.sub(r"location /ml/ {.*?}", lambda _: sign_on, server, flags=re.DOTALL)
        server = server.replace(":4180", f":{sign_on_service}")
        server = server.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8000", f":{upstream}")
        server = re.sub("/etc/(ssl/example.edu|nginx)", str(tmp_path), server)
        folders = "".join(
            f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        settings = (
            f"daemon off; master_process off; pid pid; events {{}} "
            f"http {{ access_log access.log; {folders} {server} }}"
        )
        (tmp_path / "nginx.conf").write_text(settings)
        started.append(subprocess.Popen([program, "-p", tmp_path, "-e", "error.log", "-c", "nginx.conf"]))
        while not (tmp_path / "pid").exists():
            assert started[0].poll() is None
            time.sleep(0.02)
        return f"https://127.0.0.1:{port}/ml/"

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.nginx
def test_behind_nginx_with_sign_on(campus, nginx, tmp_path):
    options = "--url", "https://127.0.0.1/ml", "--sign-on-header", "X-Remote-User", "--proxy", "127.0.0.1"
    with serving(campus.root, *options) as (_, direct):
        address, trust = nginx(urlsplit(direct).port), {"verify": str(tmp_path / "fullchain.pem")}

        def get(path, session, **options):
            return requests.get(address + path, cookies={"sign-on": session}, **trust, **options)

        home = get("", "a")
        assert "Ada Ångström" in home.text and get("staff/", "k").ok
        for path in set(re.findall(r'(?:href|src)="(/[^"]*)"', home.text)):
            assert path.startswith("/ml/") and get(path[4:], "a").ok
        # nginx takes $remote_user from a client's own Authorization header, unless auth_basic has checked it.
        claims = dict.fromkeys(["X-Remote-User", "X_Remote_User", "X-Auth-Request-Email"], "kim@example.edu")
        as_kim = {"auth": ("kim@example.edu", "any password"), "headers": claims}
        statuses = [get("staff/", session, **as_kim).status_code for session in ("a", "nameless", "none")]
        assert statuses == [403, 403, 401]
        assert "Ada Ångström" in get("", "a", **as_kim).text
        # The path that needs no sign-on must not pass the claim on either.
        assert get("in/x/%2e%2e/%2e%2e/staff/", "none", **as_kim).status_code in (401, 403, 404)
        link = link_of(campus, "ben", address)
        assert (
            requests.post(f"{link}/spread?filename=spread.py", campus.work.right, **trust).status_code == 201
        )
        assert "Secure" in requests.get(link, allow_redirects=False, **trust).headers["Set-Cookie"]
        assert link.rpartition("/")[2] not in (tmp_path / "access.log").read_text()
        for source, is_trusted in (("127.0.0.1", True), ("127.0.0.2", False)):
            with socket.create_connection(
                ("127.0.0.1", urlsplit(direct).port), source_address=(source, 0)
            ) as line:
                line.sendall(b"GET /ml/staff/ HTTP/1.0\r\nX-Remote-User: kim@example.edu\r\n\r\n")
                assert (b" 200 " in line.recv(64)) == is_trusted
