import shutil
import sys

import pytest
from classroom import write

from grader.author.course import Course
from grader.author.scaffold import init_course
from grader.cli import main
from grader.verify import verify


class Author:
    """At work on the assignment that `grader new --files` writes. Commands run in this process, which is quicker."""

    def __init__(self, root, monkeypatch, capsys):
        self.root, self._monkeypatch, self._capsys = root, monkeypatch, capsys
        self.folder = root / "solutions/example"

    def write(self, files):
        write(self.root, files)

    def edit(self, name, old, new):
        """Replace `old` by `new`, or append `new` if `old` is empty. Return the number of the last line."""
        text = (self.folder / name).read_text()
        assert old in text
        text = text.replace(old, new) if old else text + new
        (self.folder / name).write_text(text)
        return len(text.splitlines())

    def run(self, *arguments, status=0):
        self._monkeypatch.setattr(sys, "argv", ["grader", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        output = "".join(self._capsys.readouterr())
        assert stop.value.code == status, output
        return output

    def findings(self):
        """What `verify` finds, apart from the hand-out that every edit outdates."""
        found = verify(Course(self.root).assignment("example"), seeds=1).all_findings()
        return [finding for finding in found if finding.kind != "stale_handout"]

    def kinds(self):
        return {(finding.problem, finding.kind) for finding in self.findings()}


@pytest.fixture(scope="session")
def new_course(tmp_path_factory):
    """A course with what `grader new --files` writes. Each test edits a copy."""
    folder = tmp_path_factory.mktemp("new-course")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("secrets.token_hex", same_seed)
        init_course(folder, as_files=True)
    return folder


@pytest.fixture
def author(new_course, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("secrets.token_hex", same_seed)
    shutil.copytree(new_course, tmp_path, dirs_exist_ok=True)
    return Author(tmp_path, monkeypatch, capsys)


def same_seed(size):
    return "the-same-seed-each-time"
