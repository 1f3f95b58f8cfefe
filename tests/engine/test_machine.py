"""A fault of the machine withholds a grade, and never lowers it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import venv
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import workshop
from forms import with_entropy
from workshop import CELLS, RIGHT, as_files, notebook

import grader
from grader.author.planning import build_plan
from grader.engine import Engine
from grader.sandbox.host import process
from grader.sandbox.host.calls import Request
from grader.sandbox.host.session import Session

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's own calls")
ANSWER = "return -p[p > 0] @ np.log(p[p > 0])"
GRADE = """
import sys, pathlib
from grader.author.course import Course
from grader.author.planning import build_plan
from grader.engine import Engine
with Engine(build_plan(Course.find().assignment("ps1"))) as engine:
    result = engine.grade({"ps1.py": sys.argv[1].encode()})
print(result["status"], result["score"], result.get("fault"))
"""


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    settings = workshop.SETTINGS.replace("cpu_seconds: 0.3", "cpu_seconds: 1")
    return build_plan(workshop.assignment(tmp_path_factory.mktemp("course"), settings=settings))


@pytest.mark.parametrize(
    ("backend", "kills", "outcome"), [("fork", 1, ("graded", 6)), ("spawn", 2, ("withheld", None))]
)
def test_a_kill_from_outside_is_tried_again_and_then_withheld(patient, monkeypatch, backend, kills, outcome):
    monkeypatch.setenv("GRADER_BACKEND", backend)
    waits = with_entropy(
        f"import time\nopen('waiting', 'w').close()\ntime.sleep(0.3 * (len(p) == 2))\n{ANSWER}"
    )
    with Engine(patient) as engine:
        start, started = engine.backend.start, []
        monkeypatch.setattr(engine.backend, "start", lambda: started.append(start()) or started[-1])

        def kill():
            seen, deadline = set(), time.monotonic() + 60
            while len(seen) < kills and time.monotonic() < deadline:
                for marker in set(Path(engine.backend.folders.root).glob("*/waiting")) - seen:
                    seen.add(marker)
                    os.kill(started[-1][1], signal.SIGKILL)
                time.sleep(0.01)

        (killer := threading.Thread(target=kill)).start()
        result = engine.grade(as_files(waits))
        killer.join()
    assert (result["status"], result["score"]) == outcome


@pytest.mark.parametrize("limit", ["-v 2000000", "-t 30"])
def test_a_shell_limit_below_the_assignments_is_refused_by_name(tmp_path, limit):
    workshop.assignment(tmp_path, settings=workshop.SETTINGS.replace("0.3", "40").replace("256", "4000"))
    (tmp_path / "ada.py").write_text(RIGHT)
    command = f"ulimit {limit}; exec {sys.executable} -m grader grade ps1 ada.py --out out"
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, f"`ulimit {limit[:2]}`" in done.stderr) == (2, True), done.stderr


def test_work_in_a_thread_is_not_charged_for_a_busy_core(patient):
    spin = "def spin():\n    end = time.thread_time() + 0.4 * (len(p) == 2)\n    while time.thread_time() < end: pass"
    threaded = with_entropy(
        f"import threading, time\n{spin}\nt = threading.Thread(target=spin)\nt.start()\nt.join()\n{ANSWER}"
    )
    cores = os.sched_getaffinity(0)
    with Engine(patient) as engine:
        os.sched_setaffinity(0, {min(cores)})
        engine.grade(as_files(RIGHT))
        hogs = [
            subprocess.Popen([sys.executable, "-S", "-c", "for _ in range(10**9): pass"]) for _ in range(4)
        ]
        try:
            result = engine.grade(as_files(threaded))
        finally:
            os.sched_setaffinity(0, cores)
            for hog in hogs:
                hog.kill()
                hog.wait()
    assert all(case["passed"] for case in result["problems"][2]["cases"])


def test_sleep_is_charged_where_the_system_does_not_report_it(grade_quickly, monkeypatch):
    monkeypatch.setattr(process, "sys", type("Elsewhere", (), {"platform": "darwin"}))
    monkeypatch.setattr(psutil.Process, "status", lambda self: psutil.STATUS_RUNNING)
    result = grade_quickly(with_entropy(f"import time\ntime.sleep(2)\n{ANSWER}"))
    assert result["problems"][2]["outcome"] == "timeout"


def test_saved_outputs_take_none_of_an_answers_memory(grade_quickly):
    hungry = with_entropy(f"room = bytes(230 << 20)\n{ANSWER}")
    saved = notebook(hungry, cell={"outputs": ["x" * 20_000_000 + "EMOJI"]}).replace("EMOJI", "\N{ROCKET}")
    assert grade_quickly({"ps1.ipynb": saved})["score"] == grade_quickly([*CELLS, hungry])["score"] == 6


def test_packages_that_are_installed_as_links_can_be_imported(assignment, tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    packages = Path(np.__file__).parents[1]
    for name in ("numpy", "numpy.libs"):
        if (packages / name).exists():
            shutil.copytree(packages / name, site / name, copy_function=os.symlink)
    others = tmp_path / "others"  # the judge needs them, and the sandbox is not given them
    others.symlink_to(packages)
    (site / "others.pth").write_text(f"{Path(grader.__file__).parents[1]}\n{others}\n")
    command = [
        tmp_path / "venv/bin/python",
        "-c",
        GRADE,
        with_entropy(f"np.testing.assert_equal(1, 1)\n{ANSWER}"),
    ]
    assert subprocess.check_output(command, cwd=assignment.course.root, text=True).split()[:2] == [
        "graded",
        "6.0",
    ]


WITHOUT_SETUID = """
import ctypes, os, sys
for capability in (6, 7):
    assert ctypes.CDLL(None).prctl(24, capability, 0, 0, 0) == 0
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="it takes root")
def test_root_with_neither_landlock_nor_the_right_to_change_user_can_still_check(assignment):
    without = [Path(__file__).parents[1] / "without_landlock.py", sys.executable, "-c", GRADE, RIGHT]
    said = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_SETUID, *without], cwd=assignment.course.root, text=True
    )
    assert said.split()[:2] == ["graded", "6.0"]


def test_a_library_that_the_sandbox_cannot_read_withholds_the_grade(plan):
    with Engine(plan) as engine:
        packages = os.path.realpath(Path(np.__file__).parents[1])
        readable = engine.backend._setup["readable"]
        readable[:] = [path for path in readable if not packages.startswith(os.path.realpath(path))]
        assert engine.grade(as_files(RIGHT))["score"] == 6
        assert (
            engine.grade(as_files(with_entropy(f"import numpy.polynomial\n{ANSWER}")))["status"] == "withheld"
        )


def test_a_write_that_fails_at_the_shells_limit_withholds_the_grade(assignment):
    writes = with_entropy(f"open('kept', 'wb').write(bytes(5 << 20))\n{ANSWER}")
    command = ["bash", "-c", 'ulimit -f 2000; exec "$@"', "-", sys.executable, "-c", GRADE, writes]
    said = subprocess.check_output(command, cwd=assignment.course.root, text=True)
    assert said.startswith("withheld") and "`ulimit -f`" in said


def test_a_judge_that_is_kept_from_its_core_costs_the_student_no_time(plan):
    with (
        Engine(plan) as engine,
        closing(Session(engine.backend, engine.loader_spec, as_files(RIGHT))) as session,
    ):
        request = Request("mean", [[1.0, 3.0]], 1000)
        session.send_ahead([request])
        process = session._process
        process.allow(0.05)
        time.sleep(0.3)  # the reply comes, and the process sleeps until the next call
        assert process.receive(1 << 20)["value"] == 2
