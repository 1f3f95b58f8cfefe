"""Whole classes, through the command: on this machine's cores, and on a Dask cluster over loopback."""

import contextlib
import json
import os
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import forms
import psutil
import pytest
from classroom import write
from workshop import RIGHT, as_files

from grader.engine import Engine
from grader.engine.batch import Job, grade_all
from grader.engine.unpack import Upload
from grader.errors import UsageError
from grader.sandbox.host.backends import Backend

EVERY_FORM = [
    *((form, 6) for form in forms.LEFTOVERS.values()),
    *((form, 4) for form, *_ in forms.FAULTS.values()),
    *((form, 4) for form in forms.SHORTCUTS.values()),
    *((form, None) for form, _ in forms.UNREADABLE.values()),
]


def start_grading(assignment, folder, out, *options, **environment):
    command = [sys.executable, "-m", "grader", "grade", "ps1", folder, "--out", out, *options]
    return subprocess.Popen(command, cwd=assignment.course.root, env=os.environ | environment)


def results(out):
    return {path.stem: json.loads(path.read_text()) for path in (out / "results").glob("*.json")}


def marked_processes(mark):
    found = psutil.process_iter(["environ"])
    return [p for p in found if (p.info["environ"] or {}).get("LD_LIBRARY_PATH", "").endswith(mark)]


@pytest.mark.slow
def test_one_batch_of_every_form_ends_and_leaves_no_process(assignment, tmp_path):
    for number, (form, _) in enumerate(EVERY_FORM):
        write(tmp_path / "class" / str(number), as_files(form))
    mark = uuid.uuid4().hex  # in a variable that reaches the sandbox
    libraries = f"{os.environ.get('LD_LIBRARY_PATH', '')}:/{mark}"
    with start_grading(assignment, tmp_path / "class", tmp_path / "out", LD_LIBRARY_PATH=libraries) as run:
        while run.poll() is None and len(marked_processes(mark)) < 3:
            time.sleep(0.1)
        assert run.poll() is None, "the mark should find the workers and the sandbox"
    assert run.returncode == 0 and not marked_processes(mark)
    graded = results(tmp_path / "out")
    assert [graded[str(number)]["score"] for number in range(len(graded))] == [s for _, s in EVERY_FORM]
    assert all(result["notes"] for result in graded.values() if result["score"] is None)


def test_a_slow_submission_does_not_hold_up_the_others(plan):
    slow = "".join(f"def {name}(x):\n    while True: pass\n" for name in ("mean", "variance", "entropy"))
    jobs = [
        Job("slow", Upload(as_files(slow))),
        *(Job(f"quick {n}", Upload(as_files(RIGHT))) for n in range(3)),
    ]
    assert [key for key, _ in grade_all(plan, jobs, workers=2)][-1] == "slow"


def test_a_worker_that_dies_costs_only_its_own_job(plan, monkeypatch):
    grade_upload = Engine.grade_upload

    def dies_on_nothing(engine, upload, **options):
        if not upload.files:
            engine.close()
            os._exit(1)
        return grade_upload(engine, upload, **options)

    monkeypatch.setattr(Engine, "grade_upload", dies_on_nothing)
    jobs = [Job("fatal", Upload()), Job("right", Upload(as_files(RIGHT)))]
    graded = {key: (result["status"], result["score"]) for key, result in grade_all(plan, jobs, workers=1)}
    assert graded == {"fatal": ("withheld", None), "right": ("graded", 6)}


@pytest.mark.parametrize("spare", [0, 1])
def test_workers_take_a_core_each_unless_some_are_spare(plan, spare):
    everywhere = os.sched_getaffinity(0)
    cores = sorted(everywhere)[:2]
    if len(cores) < 2:
        pytest.skip("It takes two cores.")
    where = as_files("import os\ndef mean(x):\n    return sorted(os.sched_getaffinity(0))\n")
    os.sched_setaffinity(0, cores)
    try:
        graded = dict(grade_all(plan, [Job("a", Upload(where)), Job("b", Upload(where))], workers=2 - spare))
    finally:
        os.sched_setaffinity(0, everywhere)
    seen = {result["problems"][0]["cases"][0]["evidence"]["got"] for result in graded.values()}
    assert seen == ({str(cores)} if spare else {str([core]) for core in cores})


@pytest.mark.skipif(not os.path.exists("/proc/self/autogroup"), reason="Linux has no groups by session here.")
def test_a_sandbox_is_as_nice_as_its_judge(plan):
    def group_of_sandbox():
        os.nice(19)  # on Linux, of this thread alone
        with Engine(plan) as engine:
            return Path(f"/proc/{engine.backend.start()[1]}/autogroup").read_text()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(group_of_sandbox).result().split()[1:] == ["nice", "19"]


@pytest.fixture
def cluster(tmp_path):
    """A client of a real scheduler, and its two workers' processes."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        client = distributed.Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120)
        stack.enter_context(client).wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_local_results(assignment, cluster, tmp_path):
    client, workers = cluster
    unhurried = "import time\nPAUSE = time.sleep(0.1) or 0\n" + RIGHT.replace("/ len(x)", "/ len(x) + PAUSE")
    for number in range(16):
        wrong = unhurried.replace("np.log", "np.log2") if number % 2 else unhurried
        write(tmp_path / "class", {f"{number}.py": f"{wrong}# {number}\n"})
    options = "--scheduler", client.scheduler.address
    with start_grading(assignment, tmp_path / "class", tmp_path / "remote", *options) as run:
        victim = psutil.Process(workers[0].pid)
        while run.poll() is None and len(victim.children(recursive=True)) < 2:
            time.sleep(0.01)
        time.sleep(0.5)
        sandbox = victim.children(recursive=True)
        assert run.poll() is None and sandbox
        victim.kill()
    assert run.returncode == start_grading(assignment, tmp_path / "class", tmp_path / "local").wait() == 0
    assert len(results(tmp_path / "local")) == 16
    assert results(tmp_path / "remote") == results(tmp_path / "local")
    assert not [p for p in sandbox if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_a_scheduler_address_that_makes_no_sense(plan):
    with pytest.raises(UsageError, match="dask scheduler"):
        list(grade_all(plan, [Job("a", Upload(as_files(RIGHT)))], 1, scheduler="nonsense://"))


def test_workers_share_one_import_of_the_packages(plan, monkeypatch, tmp_path):
    launch = Backend._launch

    def counted(backend, forks):
        (tmp_path / f"{os.getpid()}-{len(list(tmp_path.iterdir()))}").touch()
        return launch(backend, forks)

    monkeypatch.setattr(Backend, "_launch", counted)
    before = set(psutil.Process().children(recursive=True))
    jobs = [Job(str(number), Upload(as_files(RIGHT))) for number in range(6)]
    assert [result["score"] for _, result in grade_all(plan, jobs, workers=3)] == [6] * 6
    assert len(list(tmp_path.iterdir())) == 1
    assert set(psutil.Process().children(recursive=True)) <= before


def test_the_run_goes_on_when_every_warm_process_is_killed(plan):
    before, scores = set(psutil.Process().children(recursive=True)), []
    for _, result in grade_all(plan, [Job(str(n), Upload(as_files(RIGHT))) for n in range(6)], workers=2):
        if not scores:
            for process in set(psutil.Process().children(recursive=True)) - before:
                with contextlib.suppress(psutil.Error):
                    if "-S" in process.cmdline():
                        process.kill()
        scores.append(result["score"])
    assert scores[-1] == 6 and set(scores) <= {6, None}
