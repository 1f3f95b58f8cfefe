"""A small made-up class, really graded, and a real browser to read its pages."""

import base64
import io
import json
import shutil
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from flask import Flask
from PIL import Image
from werkzeug.exceptions import NotFound, ServiceUnavailable
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

from grader.gradebook import Gradebook
from grader.marking.pages import marking_blueprint
from grader.marking.server import ReportRefresher
from grader.marking.workspace import Workspace

LATENCY_SECONDS = 0.01
HOSTILE = "<img src=x onerror=alert(1)></script><script>alert(2)</script>"
SETTINGS = """\
title: Spread
seed: a-seed-for-the-pages
points: 10
"""
WRITTEN = r"""
questions:
  - name: why
    title: Why divide by N
    points: 2
    question: Why does the estimate divide by $N$?
    model_answer: THE-MODEL-ANSWER is $\frac{1}{N}$.
    rubric:
      - {text: Writes the likelihood, points: 1.5}
      - {text: Sets the gradient to $0$, points: 0.5}
"""
REFERENCE = '''\
import numpy as np


def centre(X):
    """The mean of the rows."""
    return X.mean(axis=0)


def spread(X):
    """The covariance of the rows.

    It is the maximum-likelihood estimate.
    """
    Z = X - X.mean(axis=0)
    cov = Z.T @ Z / len(X)
    return cov


def total_spread(X):
    """The trace of the covariance."""
    return np.trace(spread(X))
'''
CHECKS = '''\
import numpy as np
import reference

from grader import Problem

POINTS = np.array([[1.0, 2.0], [3.0, 8.0], [5.0, 2.0]])
centre, spread, total = Problem(reference.centre), Problem(reference.spread), Problem(reference.total_spread)
for problem in (centre, spread, total):
    problem.example("Three points.", X=POINTS)


@centre.case(points=2)
def secret(rng):
    """Large numbers."""
    return dict(X=np.array([[7654.0, 1.0], [7654.0, 4.0]]))


@spread.case(points=4)
def ordinary(rng):
    """Ordinary data."""
    return dict(X=rng.normal(size=(9, 3)))


@total.case(points=2)
def tall(rng):
    """Many rows."""
    return dict(X=rng.normal(size=(12, 2)))


@spread.mistake
def divides_by_n_minus_1(X):
    """That is the unbiased estimate."""
    return np.cov(X.T)


@spread.picture
def shades(arguments, answer):
    return {"Your covariance": np.abs(answer) / np.abs(answer).max()}
'''


def picture():
    file = io.BytesIO()
    Image.new("L", (7, 5)).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def notebook():
    script = "<script>alert(3)</script>"
    outputs = [
        {"output_type": "stream", "name": "stdout", "text": ["PRINTED ", HOSTILE]},
        {"output_type": "display_data", "data": {"image/png": picture()}, "metadata": {"width": HOSTILE}},
        {"output_type": "display_data", "data": {"text/html": script, "text/plain": "A TABLE"}},
        {"output_type": "display_data", "data": {"application/javascript": "alert(4)"}},
        {"output_type": "display_data", "data": {"image/svg+xml": "<svg onload='alert(5)'/>"}},
        {"output_type": "error", "traceback": ["\x1b[31mValueError\x1b[0m", HOSTILE]},
        "not an output",
    ]
    answer = rf"""### Why divide by N

Because $\hat\sigma^2 = \frac{{S}}{{N}}$. {HOSTILE}

![sketch](attachment:a.png) ![far](http://127.0.0.1:9/far.png)"""
    cells = [
        {"cell_type": "code", "source": REFERENCE, "outputs": outputs},
        {"cell_type": "raw", "source": script, "metadata": {"raw_mimetype": "text/html"}},
        {"cell_type": "markdown", "source": answer, "attachments": {"a.png": {"image/png": picture()}}},
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {"title": HOSTILE}, "cells": cells})


def submissions():
    def script(old, new, answer=""):
        return REFERENCE.replace(old, new) + f"\nwhy = {answer!r}\n"

    return {
        "ada.ipynb": notebook(),
        "ben.py": script("/ len(X)", "/ (len(X) - 1)", "It maximises the likelihood."),
        "cy.py": script("return X.mean(axis=0)", f"raise ValueError({HOSTILE!r} + str(X))", "I forget."),
        "dee.py": script("X.mean(axis=0)\n\n", "X[0] ** 2 + 1\n\n"),
        "eli.py": script("X.mean(axis=0)\n\n", "1 + X[0] * X[0]\n\n"),
        "fay.py": REFERENCE[: REFERENCE.index("def spread")],
        "gus.py": "",
        "stranger.pdf": "%PDF-1.4",
    }


def grade(root, out):
    command = ["grade", "spread", "in", "--out", str(out), "--roster", "roster.csv", "--jobs", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "grader", *command, "--unconfined"], cwd=root, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    names = {"ada": "Ada Ångström", "ben": "Ben", "cy": HOSTILE, "dee": "Dee", "eli": "Eli", "fay": "Fay"}
    roster = "student,name\n" + "".join(f"{id},{name}\n" for id, name in names.items()) + "gus,Gus\nhal,Hal\n"
    files = {
        "roster.csv": roster,
        "solutions/spread/assignment.yaml": SETTINGS,
        "solutions/spread/written.yaml": WRITTEN,
        "solutions/spread/reference.py": REFERENCE,
        "solutions/spread/checks.py": CHECKS,
        **{f"in/{name}": text for name, text in submissions().items()},
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    (root / "assignments").mkdir()
    (root / "datasets").mkdir()
    grade(root, root / "out")
    return SimpleNamespace(root=root, out=root / "out", hostile=HOSTILE, grade=grade)


@pytest.fixture
def out(course, tmp_path):
    """A copy of the graded class, to change."""
    return shutil.copytree(course.out, tmp_path / "out")


@pytest.fixture
def book(out):
    with Gradebook(out) as book:
        yield book


@pytest.fixture
def site(out):
    """The marking pages as a host would serve them: under a prefix, over a slow network.

    Requests wait while `gate` is cleared, and fail while `down` is set. `user` is who has signed in.
    """
    site = SimpleNamespace(gate=threading.Event(), down=False, user=None, hide_names=False)
    site.gate.set()

    def open_workspace(key):
        update = ReportRefresher(out).refresh_all
        return Workspace(
            out, site.user or "Sam", update, signed_in=bool(site.user), hide_names=site.hide_names
        )

    app = Flask(__name__)
    app.register_blueprint(marking_blueprint(open_workspace))
    mounted = DispatcherMiddleware(NotFound(), {"/course": app})

    def slowly(environ, respond):
        if "/api/" in environ["PATH_INFO"]:
            time.sleep(LATENCY_SECONDS)
        site.gate.wait(30)
        return (ServiceUnavailable() if site.down else mounted)(environ, respond)

    server = make_server("127.0.0.1", 0, slowly, threaded=True)
    site.address = f"http://127.0.0.1:{server.port}/course/spread/"
    site.client = app.test_client()
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    yield site
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("There is no Chromium on PATH. On Debian: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails if a page raises, shows a dialog or fetches from elsewhere."""
    contexts, faults = [], []

    def visit(address, width=1280):
        home = "/".join(address.split("/")[:3])
        context = browser.new_context(viewport={"width": width, "height": 900})
        contexts.append(context)
        context.set_default_timeout(20_000)
        context.on("request", lambda r: r.url.startswith((home, "data:")) or faults.append(r.url))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page = context.new_page()
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
