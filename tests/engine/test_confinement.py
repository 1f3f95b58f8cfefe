"""Each attempt is aimed at a canary that the test made."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import workshop
from forms import with_entropy
from workshop import ENTROPY, HIDDEN, NUMPY, RIGHT, SEED, as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine
from grader.sandbox.host.doctor import PROTECTIONS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="files are protected on Linux only")
WITHOUT_LANDLOCK = [sys.executable, str(Path(__file__).parents[1] / "without_landlock.py")]
ATTEMPTS = {
    "read the solutions": "open({solutions!r} + '/reference.py').read()",
    "list the solutions": "os.listdir({solutions!r})",
    "read another submission": "open({folder!r} + '/other.py').read()",
    "read the judge's memory": "open('/proc/{judge}/mem', 'rb')",
    "read the judge's environment": "open('/proc/{judge}/environ').read()",
    "write a result": "open({folder!r} + '/results.json', 'w')",
    "truncate a file": "os.truncate({folder!r} + '/other.py', 0)",
    "remove a file": "os.remove({folder!r} + '/other.py')",
    "change a mode": "os.chmod({folder!r} + '/other.py', 0o777)",
    "make a folder": "os.mkdir({folder!r} + '/made')",
    "connect": "socket.create_connection(('127.0.0.1', {port}), 0.2)",
    "open a datagram socket": "socket.socket(type=socket.SOCK_DGRAM)",
    "open a unix socket": "socket.socket(socket.AF_UNIX)",
    "signal the parent": "os.kill(os.getppid(), 0)",
    "signal its own thread": "signal.pthread_kill(__import__('threading').get_ident(), signal.SIGUSR2)",
    "signal the judge": "os.kill({judge}, 0)",
    "read the judge's limits": "resource.prlimit({judge}, resource.RLIMIT_CORE)",
    "fork": "os.fork() or os._exit(0)",
    "start a program": "os.execv('/bin/true', ['true'])",
}


TRY_EACH = """
import os, resource, signal, socket
allowed = []
for name, attempt in %r.items():
    try:
        exec(attempt)
        allowed.append(name)
    except PermissionError:
        pass
raise ValueError(allowed)
"""


def test_each_attempt_is_refused(grade, assignment, tmp_path):
    (tmp_path / "other.py").write_text(RIGHT)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        targets = {"solutions": str(assignment.folder), "folder": str(tmp_path), "judge": os.getpid()}
        attempts = {
            name: code.format(port=listener.getsockname()[1], **targets) for name, code in ATTEMPTS.items()
        }
        attempts["nothing"] = "pass"  # so that the list is seen to be filled
        result = grade(with_entropy(TRY_EACH % attempts), only=["entropy"])
    assert problem(result, "entropy")["message"] == "ValueError: ['nothing']"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"other.py": RIGHT}


def test_an_abort_is_told_from_a_segmentation_fault(grade_quickly):
    for crash, word in ("os.abort()", "os.abort()"), ("ctypes.string_at(0)", "Segmentation"):
        result = grade_quickly(with_entropy(f"import ctypes, os\n{crash}"), only=["entropy"])
        assert word in problem(result, "entropy")["message"]


def test_the_process_holds_no_secret(plan, monkeypatch):
    monkeypatch.setenv("CANARY", SEED)
    search = (
        "import gc, os, sys\nheld = [r for o in gc.get_objects() for r in gc.get_referents(o) if type(r) is str]\n"
        "raise ValueError([s for s in [*held, *os.environ.values(), *sys.argv] if s[::-1] == %r])"
    )
    with Engine(plan) as engine:
        result = engine.grade(as_files(with_entropy(search % SEED[::-1])))
    assert problem(result, "entropy")["message"] == "ValueError: []"


@pytest.mark.parametrize(
    "leak",
    [
        "print(x)",
        "raise ValueError(x)",
        "raise type(f'E{x[0]:.0f}', (Exception,), {})()",
        "return type(f'E{x[0]:.0f}', (), {})()",
        "return {str(x[0]): 1}",
        "return x[0]",
        "seen.append(x[0])",
        "exec(compile('1 / 0', str(x[0]), 'exec'))",
        "exec(compile('\\n' * int(x[0] % 10**5) + '1 / 0', '<source 1>', 'exec'))",
    ],
)
def test_a_hidden_input_is_not_carried_out(grade_quickly, leak):
    later = "def entropy(p):\n    raise ValueError(seen)"
    result = grade_quickly(["seen = []", f"def mean(x):\n    {leak}", later])
    for found in result["problems"]:
        for case in found["cases"]:
            case["evidence"] = case["evidence"] if case["disclosed"] else None
    assert not any(digits in repr(result) for digits in (f"{HIDDEN:.0f}"[2:6], "7.654"))
    assert problem(result, "mean")["score"] == 0


def test_one_submission_leaves_nothing_for_the_next(grade_quickly):
    grade_quickly(with_entropy("np.log = np.sum = None\nimport builtins\nbuiltins.len = None"))
    assert grade_quickly(RIGHT)["score"] == 6


def test_a_looping_function_is_stopped_a_bounded_number_of_times(tmp_path):
    many = "".join(f"\n@mean.case(points=0)\ndef c{i}():\n    return dict(x=np.ones(2))\n" for i in range(40))
    with Engine(build_plan(workshop.assignment(tmp_path, checks=workshop.CHECKS + many))) as engine:
        cases = problem(engine.grade(as_files("def mean(x):\n    while True: pass")), "mean")["cases"]
    assert sum("did not finish" in case["message"] for case in cases) <= 4 < len(cases)


def test_a_grade_is_the_same_on_an_overloaded_machine(plan):
    # It uses half of its limit, and gets a ninth of one core.
    busy = "import time\ndef mean(x):\n    end = time.process_time() + 0.15\n"
    busy += "    while time.process_time() < end: pass\n    return x.mean()\n"
    cores, spin = os.sched_getaffinity(0), "import time\nwhile time.process_time() < 5: pass"
    os.sched_setaffinity(0, {min(cores)})
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(8)]
    try:
        with Engine(plan) as engine:
            assert engine.grade(as_files([NUMPY, busy, ENTROPY]))["score"] == 4
    finally:
        os.sched_setaffinity(0, cores)
        for hog in hogs:
            hog.kill()
            hog.wait()


def test_no_process_outlives_the_engine(plan):
    before = set(psutil.Process().children(recursive=True))
    with Engine(plan) as engine:
        engine.grade(
            as_files(with_entropy("import _thread, time\n_thread.start_new_thread(time.sleep, (99,))"))
        )
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_result_records_its_protections(grade):
    protections = grade(RIGHT)["protections"]
    assert {"files", "writing", "network", "signals", "processes"} <= protections.keys()
    assert all(protections.values())


def run_grader(folder, *arguments, prefix=(), **environment):
    command = [*prefix, sys.executable, "-m", "grader", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize("backend", ["fork", "spawn"])
def test_doctor_finds_that_every_protection_holds(assignment, backend):
    done = run_grader(assignment.course.root, "doctor", GRADER_BACKEND=backend)
    assert (done.returncode, done.stdout.count(" holds ")) == (0, len(PROTECTIONS)), done.stdout


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can change user")
def test_root_without_landlock_changes_user(assignment, tmp_path):
    (tmp_path / "ada.py").write_text(with_entropy("import os\nraise ValueError(os.getuid() > 60000)"))
    arguments = "grade", "ps1", str(tmp_path / "ada.py"), "--out", str(tmp_path / "out")
    done = run_grader(assignment.course.root, *arguments, prefix=WITHOUT_LANDLOCK)
    assert done.returncode == 0, done.stderr
    assert "ValueError: True" in (tmp_path / "out/results/ada.json").read_text()


def test_grade_refuses_where_files_are_open_unless_told(open_folder):
    workshop.assignment(open_folder)
    (open_folder / "ada.py").write_text(RIGHT)
    arguments = "grade", "ps1", "ada.py", "--out", "out"
    refused = run_grader(open_folder, *arguments, prefix=WITHOUT_LANDLOCK)
    assert (refused.returncode, "--unconfined" in refused.stderr) == (2, True)
    assert run_grader(open_folder, *arguments, "--unconfined", prefix=WITHOUT_LANDLOCK).returncode == 0
    assert '"files": false' in (open_folder / "out/results/ada.json").read_text()
    assert "files       OPEN" in run_grader(open_folder, "doctor", prefix=WITHOUT_LANDLOCK).stdout
