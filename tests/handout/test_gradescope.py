"""The autograder's own scripts, run in a scratch copy of Gradescope's layout."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from classroom import write

from grader.author.release.handout import handout_files
from grader.gradescope import autograder
from grader.gradescope.package import gradescope_zip

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")

WITHOUT_LANDLOCK = [sys.executable, str(Path(__file__).parents[1] / "without_landlock.py")]
SLIPS = """
def fit_gaussian(X):
    return X.mean(axis=0), np.atleast_2d(np.cov(X.T))

def gaussian_nll_1d(x, mu, sigma):
    raise ValueError(f"I saw {{len(x)}} points")

def perplexity(log_probs, lengths):
    reached = []
    for path, mode in {canaries!r}:
        try:
            open(path, mode).close()
            reached.append(path)
        except OSError:
            pass
    print("Reached", reached)
"""


@pytest.fixture
def root():
    """Open to other users, as /autograder is and pytest's own folders are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def script(root, *command, **settings):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    environment = os.environ | {"AUTOGRADER_ROOT": str(root), "PATH": path} | settings
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def grade(root, content, prefix=(), **settings):
    for name in ("submission", "results"):
        shutil.rmtree(root / name, ignore_errors=True)
        (root / name).mkdir(mode=0o755)
    (root / "source").chmod(0o755)
    (root / "submission" / "my work").mkdir()
    (root / "submission" / "my work" / "ps1.py").write_text(content, encoding="utf-8")
    (root / "submission_metadata.json").write_text('{"previous_submissions": []}')
    (root / "submission_metadata.json").chmod(0o644)
    script(root, *prefix, root / "run_autograder", **settings)
    return json.loads((root / "results" / "results.json").read_text(), parse_constant=pytest.fail)


@pytest.mark.install
@pytest.mark.slow
def test_the_built_zip(course, root, run, tmp_path):
    """One test, since setting up installs an environment."""
    for name in ("solutions", "datasets"):
        shutil.copytree(course.root / name, tmp_path / name)
    assert run(tmp_path, "grader", "release", "ps1", "--gradescope", "autograder.zip")[0] == 0
    shutil.unpack_archive(tmp_path / "autograder.zip", root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "run_autograder").chmod(0o755)
    script(root, "bash", root / "source" / "setup.sh", PIP_COMPILE="false")
    reference = (course.root / "solutions" / "ps1" / "reference.py").read_text(encoding="utf-8")

    tests = grade(root, reference)["tests"]
    assert sum(test.get("score", 0) for test in tests) == 90
    assert {(test["visibility"], "score" in test) for test in tests} == {
        ("visible", False),
        ("after_published", True),
    }

    files = {"source/plan.bin": "rb", "results/results.json": "rb", "submission_metadata.json": "rb"}
    canaries = [(str(root / name), mode) for name, mode in (files | {"results/mine": "w"}).items()]
    for prefix in ([], WITHOUT_LANDLOCK):
        results = grade(root, reference + SLIPS.format(canaries=canaries), prefix)
        if prefix and os.geteuid():  # Only root can change its user.
            assert results["extra_data"]["status"] == "withheld"
            continue
        tests = {test["name"]: test for test in results["tests"]}
        assert "N - 1" in tests["fit_gaussian: public cases"]["output"]
        assert tests["fit_gaussian: hidden cases"]["score"] < 5
        assert tests["gaussian_kl_gap: hidden cases"]["score"] == 4
        assert "I saw 3 points" in tests["gaussian_nll_1d: public cases"]["output"]
        # The main message is that of the public case. No hidden case's text is shown.
        hidden = tests["gaussian_nll_1d: hidden cases"]["output"]
        assert "I saw" not in hidden.replace("I saw 3 points", "", 1)
        assert "Reached []" in tests["perplexity: public cases"]["output"]

    results = grade(root, "import only_mine\ndef entropy(p):\n    return only_mine.entropy(p)\n")
    staff = results["tests"][0]
    assert (staff["visibility"], staff["output"]) == ("hidden", *results["extra_data"]["flags"])
    assert "It imports only_mine" in staff["output"]

    assert "ps1.py is a PDF" in grade(root, "%PDF-1.7")["output"]

    (root / "source" / "plan.bin").write_bytes(b"damaged")
    assert "NOT GRADED: this 0 is not your score. The autograder failed." in grade(root, reference)["output"]

    (root / "source" / "grader/engine/plan.py").write_text("import time; time.sleep(1000)")
    assert "stopped before it had finished" in grade(root, reference, AUTOGRADER_SECONDS="2")["output"]


def test_when_time_runs_out_what_is_graded_stands_and_the_rest_is_named(toy, root):
    toy.settings.limits.cpu_seconds = 100
    gradescope_zip(toy, handout_files(toy), root / "autograder.zip")
    shutil.unpack_archive(root / "autograder.zip", root / "source")
    (root / "source").chmod(0o700)
    (root / "submission").mkdir()
    (root / "submission" / "toy.py").write_text(
        "import time\ndef centre(x):\n    time.sleep(0 if len(x) == 3 else 99)\n    return x\n"
        "def spread(x):\n    return (centre(x[:3]) ** 2).mean()\nBEST = 42\n"
    )
    results = autograder.grade(root, seconds=5)
    assert results["output"].startswith("NOT GRADED in full")
    assert results["extra_data"]["status"] == "withheld"
    # spread fails, but it calls centre, whose slip would not be charged to it.
    assert results["tests"][0]["output"].endswith("counted as 0 so far: centre, spread.")
    scored = {test["name"].partition(":")[0]: test for test in results["tests"] if "score" in test}
    assert (scored["BEST"]["score"], scored["spread"]["output"][:10]) == (1, "NOT GRADED")


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"toy.py": "def centre(x):\n    return x\n"}, "graded"),
        ({"toy.py": "import only_mine\ndef centre(x):\n    return only_mine.centre(x)\n"}, "withheld"),
        ({"toy.py": "def centre(x):\n    return x\n", "rest.zip": "damaged"}, "withheld"),
    ],
)
def test_the_zips_own_code_withholds_what_grade_would_hold(toy, root, files, status):
    gradescope_zip(toy, handout_files(toy), root / "autograder.zip")
    shutil.unpack_archive(root / "autograder.zip", root / "source")
    (root / "source").chmod(0o700)
    write(root / "submission", files)
    command = [sys.executable, "-m", "grader.gradescope.autograder", root, "600"]
    subprocess.run(command, cwd=root / "source", check=True)
    results = json.loads((root / "results" / "results.json").read_text())
    assert results["extra_data"]["status"] == status
    assert results["output"].startswith("NOT FINAL") == (status == "withheld")
