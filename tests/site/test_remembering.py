"""What the site remembers of a gradebook gives the pages that a fresh reading does."""

import re
import time
from contextlib import ExitStack

from grader.gradebook import Gradebook, marking
from grader.grading import folder
from grader.site import records

PAGES = ("/", "/work/spread", "/work/second", "/work/second/attempts/1")
QUIET_SECONDS = 0.03


def pages(client, monkeypatch, quiet_seconds):
    monkeypatch.setattr(records, "QUIET_SECONDS", quiet_seconds)
    time.sleep(2 * QUIET_SECONDS)
    return [re.sub(r'csrf_token" value="[^"]+', "", client.get(path).text) for path in PAGES]


def test_each_change_reaches_the_pages(weeks, monkeypatch):
    weeks.hand_in("cy", weeks.work.right, name="second", days_late=2)
    weeks.settle()
    cy, path, still_open = weeks.visitor("cy"), weeks.term / "spread/gradebook.sqlite", ExitStack()

    def override_in_the_log():
        book = still_open.enter_context(Gradebook(path.parent))
        marking.set_override(book, "cy", "", 1.25, reason="Agreed", by="Sam", revision=None)

    changes = [
        lambda: weeks.hand_in("cy", weeks.work.right, days_late=3),
        weeks.settle,
        lambda: weeks.extend("cy", "1 day"),
        weeks.publish,
        override_in_the_log,
        lambda: (still_open.close(), folder.restore(path.parent, None)),
        lambda: weeks.extend("cy", "30 days"),
        lambda: path.write_bytes(bytes(path.stat().st_size)),
    ]
    before = pages(cy, monkeypatch, QUIET_SECONDS)
    for change in changes:
        change()
        remembered = pages(cy, monkeypatch, QUIET_SECONDS)
        assert remembered == pages(cy, monkeypatch, float("inf")) != before
        before = pages(cy, monkeypatch, QUIET_SECONDS)


def test_a_page_opens_only_the_gradebooks_that_it_needs(weeks, monkeypatch):
    pages(weeks.visitor("cy"), monkeypatch, QUIET_SECONDS)
    opened, dee = [], weeks.visitor("dee")
    monkeypatch.setattr(records, "Gradebook", lambda path: opened.append(path.name) or Gradebook(path))
    assert dee.get("/work/second").status_code == 200 and opened == ["second"]
    pages(dee, monkeypatch, QUIET_SECONDS)
    assert opened == ["second", "spread"]
