"""A term is backed up and restored whole, and a damaged store is never served."""

import resource
import shutil
import subprocess
import sys
import zipfile

import pytest
from filelock import FileLock

from grader.errors import UsageError
from grader.site import restoring
from grader.site.web import server
from grader.term.store import TermStore


@pytest.fixture
def asked(weeks):
    """Cy's work is published, and she has asked for a regrade."""
    weeks.hand_in("cy", weeks.work.wrong, days_late=0)
    weeks.settle()
    weeks.publish()
    weeks.post(weeks.visitor("cy"), "/work/spread/feedback", problem="spread", request="Please")
    return weeks


def restore(folder, backup=None):
    return "\n".join(restoring.restore(folder, backup))


def test_one_command_backs_a_term_up_and_one_restores_it_elsewhere(asked, tmp_path):
    asked.reply(score="3")
    asked.hand_in("dee", asked.work.right, name="second", days_late=1)
    backup = tmp_path / "copies/term.zip"
    assert asked.command("backup", "term", "--out", backup).returncode == 0
    shutil.rmtree(asked.term)
    assert asked.command("restore", "term", backup).returncode == 0
    asked.settle()
    assert (asked.scores()["cy"], asked.scores("second")["dee"]) == (7, 8)
    assert "from 0 to 3" in asked.visitor("cy").get("/work/spread/feedback").text
    assert (asked.term / "term.csv").exists() and (asked.term / "spread/feedback/cy.html").exists()
    copies = [backup, *asked.term.glob(".backups/*.sqlite"), *asked.term.glob("*/backups/*.sqlite")]
    assert len(copies) > 3 and not any(path.stat().st_mode & 0o077 for path in copies)


def test_going_back_lists_what_is_lost_and_lets_nobody_back_in(asked, tmp_path):
    restoring.back_up_term(asked.term, backup := tmp_path / "term.zip")
    old_links = dict(asked.links)
    with TermStore(asked.term):  # While it is open, the changes below stay in its log.
        asked.reply(score="3")
        asked.extend("dee", "2 days")
        asked.hand_in("ada", asked.work.right, name="second")
        asked.links = asked.make_links(replace=["Kim"], remove=["ben"])[1]
        log = (asked.term / "term.sqlite-wal").read_bytes()
    (asked.term / "term.sqlite-wal").write_bytes(log)  # A killed site leaves it so.
    said = restore(asked.term, backup)
    for lost in ("dee (Dee Eze): extension of 48 hours", "second, ada: attempt 1", "cy: reply on spread"):
        assert lost in said
    assert asked.scores()["cy"] == 4 and not asked.standing("ada", "second").attempts
    assert [asked.visitor().get(old_links[who]).status_code for who in ("Kim", "ben", "cy")] == [
        403,
        403,
        303,
    ]


def test_a_reply_and_an_extension_are_backed_up_at_once(asked):
    asked.reply(score="3")
    asked.extend("dee", "2 days")
    (asked.term / "spread/gradebook.sqlite").write_bytes(b"")
    restore(asked.term)
    assert (asked.scores()["cy"], asked.standing("dee").entry.extension) == (7, 48)


def test_a_reply_that_a_restore_undoes_waits_again(asked, tmp_path):
    older = shutil.copy(max(asked.term.glob("spread/backups/gradebook-*")), tmp_path)
    asked.reply(score="3")
    said = restore(asked.term / "spread", tmp_path / older)
    assert "override spread set to 3" in said and "wait for a reply again" in said
    assert [request.answered for request in asked.standing("cy").requests] == [None]


def zero_a_page(path):
    content = bytearray(path.read_bytes())
    middle = len(content) // 2 // 4096 * 4096
    content[middle + 100 : middle + 4000] = bytes(3900)
    path.write_bytes(content)


@pytest.mark.parametrize(
    "damage", [zero_a_page, lambda path: path.write_bytes(b""), lambda path: path.unlink()]
)
def test_a_damaged_store_is_refused_until_it_is_restored(asked, damage, monkeypatch, tmp_path):
    monkeypatch.setattr(server, "workers", None)  # A start would now fail, and not hang.
    damage(asked.term / "term.sqlite")
    with pytest.raises(UsageError, match="grader restore"):
        server.serve(asked.term, None, "127.0.0.1", 0, 1, None, server.SiteOptions())
    with pytest.raises(UsageError, match="grader restore"):
        restoring.back_up_term(asked.term, tmp_path / "term.zip")
    if damage is not zero_a_page:
        assert asked.visitor().get("/health").status_code == 503
    restore(asked.term)
    assert asked.standing("cy").grade["score"] == 4 and asked.visitor("cy").get("/health").status_code == 200


def test_a_restore_that_cannot_be_whole_changes_nothing(weeks, tmp_path):
    restoring.back_up_term(weeks.term, backup := tmp_path / "term.zip")
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-3000])
    for name, member in (("outside.zip", "../gradebook.sqlite"), ("wrong.zip", "spread/gradebook.sqlite")):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "not a database")
    for name in ("cut.zip", "outside.zip", "wrong.zip"):
        with pytest.raises(UsageError, match="not a whole backup"):
            restore(weeks.term, tmp_path / name)
    with pytest.raises(UsageError, match="Nothing in .* is damaged"):
        restore(weeks.term)
    with FileLock(weeks.term / ".serve.lock"), pytest.raises(UsageError, match="Stop it"):
        restore(weeks.term, backup)
    with pytest.raises(UsageError, match="not a backup of a term"):
        restoring.back_up_term(weeks.term, weeks.root / "roster.csv")
    assert not list(weeks.term.rglob("replaced-*"))


def test_the_site_does_not_start_with_too_little_memory(campus):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))

    command = [sys.executable, "-m", "grader", "serve", "term", "--port", "0"]
    done = subprocess.run(
        command, cwd=campus.root, preexec_fn=limit, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 2 and "ulimit -v" in done.stderr and "Traceback" not in done.stderr


def test_a_dropped_request_is_logged_without_its_link(campus, capsys):
    listener = server._listen(campus.app, "127.0.0.1", 0, "", 1000)
    try:
        listener.logger.error("Exception while serving /in/%s/spread", "c0ffee" * 7)
    finally:
        listener.task_dispatcher.shutdown()
        listener.close()
    assert capsys.readouterr().err == "Exception while serving /in/LINK/spread\n"
