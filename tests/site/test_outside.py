"""The site as others reach it: from a hand-out's `submit`, and through the manual's nginx."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from serving import link_of, serving

MANUAL = (Path(__file__).parents[2] / "docs/server.md").read_text(encoding="utf-8")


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
def nginx(tmp_path):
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
        (tmp_path / "ml.passwords").write_text("ada@example.edu:{PLAIN}a\nkim@example.edu:{PLAIN}k\n")
        server, sign_on = re.findall(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)
        server = server.replace("location /ml/ {", "location /ml/ {" + sign_on)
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
        ada, kim, forged = (
            ("ada@example.edu", "a"),
            ("kim@example.edu", "k"),
            {"X-Remote-User": "kim@example.edu"},
        )
        home = requests.get(address, auth=ada, **trust)
        assert "Ada Ångström" in home.text
        for path in set(re.findall(r'(?:href|src)="(/[^"]*)"', home.text)):
            assert path.startswith("/ml/") and requests.get(address + path[4:], auth=ada, **trust).ok
        assert requests.get(f"{address}staff/", auth=kim, **trust).ok
        assert requests.get(f"{address}staff/", auth=ada, headers=forged, **trust).status_code == 403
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
