"""A deadline on the course site: made-up PS1 notebooks, handed in at random moments, beside an idle site."""

import argparse
import csv
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, Request, build_opener, urlopen

import numpy as np
import psutil

from benchmarks import machine
from grader.gradebook import Gradebook

REPOSITORY = Path(__file__).parent.parent
GRADER = [sys.executable, "-m", "grader"]
IDLE_UPLOADS = 22
STARTING_UPLOADS = 2  # of those, which start the sandboxes and do not count
IDLE_SECONDS = 30
CHECK_SECONDS = 600
GRADING_SECONDS = 1800


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.site_load", description=__doc__)
    parser.add_argument("--students", type=int, default=1000, metavar="N")
    parser.add_argument("--seconds", type=float, default=600, metavar="S")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        notebooks, secrets = _prepare(folder, options.students + IDLE_UPLOADS)
        command = [*GRADER, "serve", folder / "term", "--port", "0"]
        with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                work = [
                    (f"{address}in/{secret}", notebooks[n % len(notebooks)] + b" " * n)
                    for n, secret in enumerate(secrets)
                ]
                _measure(psutil.Process(server.pid), address, work, options.seconds)
                _wait_for_grades(folder / "term" / "ps1", len(work))
            finally:
                server.terminate()
    print(f"\n{machine.describe()}")


def _prepare(folder: Path, count: int) -> tuple[list[bytes], list[str]]:
    (folder / "roster.csv").write_text(
        "student,name\n" + "".join(f"s{n},Made-up {n}\n" for n in range(count))
    )
    for words in (
        ["simulate", "ps1", "--students", "100", "--out", folder / "class"],
        [
            "links",
            folder / "term",
            "--roster",
            folder / "roster.csv",
            "--url",
            "http://127.0.0.1",
            "--out",
            folder / "links.csv",
        ],
        ["open", folder / "term", "ps1"],
    ):
        subprocess.run([*GRADER, *words], cwd=REPOSITORY, check=True, stdout=subprocess.DEVNULL)
    with (folder / "links.csv").open(encoding="utf-8-sig") as file:
        secrets = [row["link"].rpartition("/")[2] for row in csv.DictReader(file)]
    paths = sorted(path for path in folder.glob("class/*.ipynb") if "unreadable" not in path.name)
    return [path.read_bytes() for path in paths], secrets


def _measure(server: psutil.Process, address: str, work: list[tuple[str, bytes]], seconds: float) -> None:
    def rest() -> None:
        """Until the hidden cases have been graded too."""
        for _ in range(10):
            if psutil.cpu_percent(0.3) < 20:
                break

    idle_checks = [(_hand_in(*one), rest())[0] for one in work[:IDLE_UPLOADS]][STARTING_UPLOADS:]
    idle_pages, rng = _browse(address, work[0][0], IDLE_SECONDS), random.Random(0)
    moments, memory, sent = sorted(rng.uniform(0, seconds) for _ in work[IDLE_UPLOADS:]), [], []
    # The reader has a process of its own, so that it does not wait for the senders' threads.
    with ProcessPoolExecutor(1) as reader, ThreadPoolExecutor(200) as pool:
        browsing, started = reader.submit(_browse, address, work[0][0], seconds), time.monotonic()
        for moment, one in zip(moments, work[IDLE_UPLOADS:]):
            time.sleep(max(started + moment - time.monotonic(), 0))
            sent.append(pool.submit(_hand_in, *one))
            if len(sent) % 10 == 1:
                memory.append(sum(_resident(process) for process in [server, *server.children()]))
        checks, pages = [future.result() for future in sent if not future.exception()], browsing.result()
    print(f"{len(checks)} of {len(sent)} hand-ins in {seconds:g} s got a receipt and a check.\n")
    print("| 95th percentile | Idle, s | Under load, s | Ratio | Aim |\n|---|--:|--:|--:|---|")
    for label, idle, loaded, aim in (
        ("A page", idle_pages, pages, 3),
        ("Upload to check", idle_checks, checks, 10),
    ):
        before, after = np.percentile(idle, 95), np.percentile(loaded, 95)
        print(f"| {label} | {before:.3f} | {after:.3f} | {after / before:.1f} | at most {aim} |")
    thirds = ", ".join(f"{np.median(part) / 2**20:.0f}" for part in np.array_split(memory, 3))
    print(f"\nMB in the site and its workers, in each third of the run: {thirds}.")


def _browse(address: str, link: str, seconds: float) -> list[float]:
    """How long a student's page took, asked for about ten times a second."""
    browser, times = build_opener(HTTPCookieProcessor(CookieJar())), []
    browser.open(link).close()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(0.1)
        started = time.perf_counter()
        browser.open(f"{address}work/ps1").read()
        times.append(time.perf_counter() - started)
    return times


def _wait_for_grades(folder: Path, count: int) -> None:
    started = time.monotonic()
    while True:
        with Gradebook(folder) as book:
            graded = sum(row["status"] not in ("missing", "withheld") for row in book.rows())
        if graded == count or time.monotonic() - started > GRADING_SECONDS:
            break
        time.sleep(5)
    print(f"{graded} of {count} were graded in full {time.monotonic() - started:.0f} s after the last check.")


def _hand_in(link: str, notebook: bytes) -> float:
    started = time.perf_counter()
    request = Request(
        f"{link}/ps1?filename=ps1.ipynb", notebook, {"Content-Type": "application/octet-stream"}
    )
    attempt = json.load(urlopen(request))["receipt"]["attempt"]
    while not json.load(urlopen(f"{link}/ps1/{attempt}"))["check"]:
        if (waited := time.perf_counter() - started) > CHECK_SECONDS:
            raise TimeoutError
        time.sleep(min(max(waited / 4, 0.05), 2))
    return time.perf_counter() - started


def _resident(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


if __name__ == "__main__":
    main()
