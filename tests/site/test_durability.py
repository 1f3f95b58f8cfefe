"""Nothing that the site has acknowledged is lost, to `kill -9` or to a full disk. Set SITE_KILLS to try more kills."""

import contextlib
import itertools
import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from pages.driving import eventually
from serving import link_of, mark, serving, wait_for_queue

from grader.gradebook import Gradebook

NUMBERS = itertools.count()
KILLS = int(os.environ.get("SITE_KILLS", 6))


class Load:
    """Hands in and marks, and keeps what the site acknowledged."""

    def __init__(self, campus):
        self.campus, self.uploads, self.comments = campus, {}, []
        campus.hand_in("cy", campus.work.right)
        campus.settle()

    def hand_in(self, address, who, padding=0):
        text = f"{self.campus.work.right}# {next(NUMBERS)} {random.randbytes(padding).hex()}\n"
        reply = requests.post(
            f"{link_of(self.campus, who, address)}/spread?filename=spread.py", text.encode()
        )
        if reply.status_code == 201:
            assert self.uploads.setdefault((who, reply.json()["receipt"]["attempt"]), text) == text
        return reply

    def mark(self, address):
        with requests.Session() as session:
            session.get(link_of(self.campus, "Sam", address))
            if mark(session, address, "cy", comment := f"Comment {next(NUMBERS)}."):
                self.comments.append(comment)

    def require_nothing_lost(self, address, term):
        wait_for_queue(address)
        for who in ("ada", "ben"):
            with requests.Session() as session:
                session.get(link := link_of(self.campus, who, address))
                for (owner, number), text in self.uploads.items():
                    if owner == who:
                        assert (
                            session.get(f"{address}work/spread/attempts/{number}/file").content
                            == text.encode()
                        )
                        assert session.get(f"{link}/spread/{number}").json()["check"]["has_work"]
        with Gradebook(term / "spread") as book:
            book.check()
            log = " ".join(event["value"] for event in book.log("cy"))
            assert self.comments and [comment for comment in self.comments if comment not in log] == []
            deadline = time.monotonic() + 60
            while len({row["raw_score"] for row in book.rows() if row["student"] != "cy"} - {None}) != 1:
                assert time.monotonic() < deadline, "the hidden cases were not graded"
                time.sleep(0.1)


def until_cut_off(step):
    with contextlib.suppress(requests.RequestException):
        for _ in range(200):
            step()
            time.sleep(0.1)


@pytest.mark.slow
def test_kills_under_load(campus):
    load, rng = Load(campus), random.Random(0)
    for turn in range(KILLS):
        with ThreadPoolExecutor() as pool, serving(campus.root) as (_, address):
            steps = [
                lambda: load.hand_in(address, "ada"),
                lambda: load.hand_in(address, "ben"),
                lambda: load.mark(address),
            ]
            before = len(load.uploads)
            running = [pool.submit(until_cut_off, step) for step in steps]
            eventually(lambda before=before: len(load.uploads) > before)
            time.sleep(rng.uniform(0.05, 2 if turn % 3 == 0 else 0.5))  # the workers take a moment to start
        for done in running:
            done.result()
    with serving(campus.root) as (_, address):
        load.mark(address)
        assert len(load.uploads) >= KILLS
        load.require_nothing_lost(address, campus.term)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("It takes the right to mount a file system.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(campus, small_disk):
    load = Load(campus)
    term = shutil.copytree(campus.term, small_disk / "term")
    with serving(campus.root, term=term) as (_, address):
        assert load.hand_in(address, "ada").ok and load.hand_in(address, "ben").ok
        with contextlib.suppress(OSError):
            (small_disk / "filler").write_bytes(bytes(24 << 20))
        replies = [load.hand_in(address, "ada", padding=100_000) for _ in range(8)]
        load.mark(address)
        assert (replies[-1].status_code, "Nothing was handed in" in replies[-1].json()["error"]) == (
            503,
            True,
        )
        (small_disk / "filler").unlink()
        assert load.hand_in(address, "ben").ok
        load.mark(address)
        load.require_nothing_lost(address, term)
