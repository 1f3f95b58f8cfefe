import copy
import shutil

import pytest
from classroom import HALF, NEARLY, RIGHT, Desk
from local_canvas import TOKEN, LocalCanvas
from typer.testing import CliRunner

from grader.canvas import connection, push
from grader.cli import build_app
from grader.errors import GraderError

THREE_DAYS_LATE = "2026-02-06T15:00:00Z"


class CanvasDesk(Desk):
    """The commands run in this process, so that they need not wait between tries."""

    def __init__(self, root, canvas):
        super().__init__(root)
        self.canvas = canvas
        self.set_late_policy()

    def command(self, *arguments, status=0):
        done = CliRunner().invoke(build_app(), list(map(str, arguments)))
        if done.exception and not isinstance(done.exception, GraderError | SystemExit):
            raise done.exception
        failed = isinstance(done.exception, GraderError)
        said = done.output + (str(done.exception) if failed else "")
        assert (done.exception.exit_status if failed else done.exit_code) == status, said
        assert TOKEN not in said and "verifier" not in said
        return said

    def pull(self, status=0):
        return self.command("pull", self.canvas.address, "--out", self.root / "class", status=status)

    def push(self, *options, status=0):
        return self.command("push", self.out, "--yes", *options, status=status)


@pytest.fixture(scope="package")
def server():
    canvas = LocalCanvas()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            connection.SITE: canvas.site,
            connection.TOKEN: TOKEN,
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        patch.setattr(connection, "RETRIES", 3)
        patch.setattr(connection, "BACKOFF_SECONDS", 0)
        patch.setattr(push, "JOB_PAUSES", (0, 0, 0))
        yield canvas, _state(canvas)
    canvas.close()


def _state(canvas):
    return copy.deepcopy({name: value for name, value in vars(canvas).items() if name != "_servers"})


def _reset(canvas, state):
    vars(canvas).update(copy.deepcopy(state))
    return canvas


@pytest.fixture
def desk(server, tmp_path):
    """Nobody is enrolled yet."""
    return CanvasDesk(tmp_path, _reset(*server))


@pytest.fixture(scope="package")
def graded_once(server, tmp_path_factory):
    desk = CanvasDesk(tmp_path_factory.mktemp("canvas"), canvas := _reset(*server))
    for user, name in enumerate(["King, Ada", "Berg, Bo", "Diaz, Cy", "Eze, Di", "Fox, Ed"], 1):
        canvas.enrol(user, name, name[-2:].lower() + "-login")
    canvas.submissions[4]["cached_due_date"] = "2026-02-07T04:59:59Z"
    canvas.hand_in(1, {"ps1.py": HALF})
    canvas.hand_in(1, {"ps1-1.py": RIGHT}, "2026-02-04T04:59:30Z")
    canvas.hand_in(2, {"ps1.py": NEARLY})
    canvas.hand_in(3, {"ps1.py": HALF})
    canvas.hand_in(3, {"ps1-1.py": RIGHT}, THREE_DAYS_LATE)
    canvas.hand_in(4, {"ps1.py": RIGHT}, THREE_DAYS_LATE)
    desk.pull()
    desk.grade()
    return desk.root, _state(canvas)


@pytest.fixture
def graded(server, graded_once, tmp_path):
    """Ada has 8, Bo 5, Cy 5.6 for being three days late, and Di 8 within an extension. Ed is missing."""
    desk = CanvasDesk(tmp_path, _reset(server[0], graded_once[1]))
    shutil.copytree(graded_once[0], tmp_path, dirs_exist_ok=True)
    return desk
