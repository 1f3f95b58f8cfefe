"""The pages on regions, random estimates and trained results, run as they are written."""

import hashlib
import io

import numpy as np
import pytest
from classroom import write
from workshop import as_files, files_in, problem, scores

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.engine import Engine
from grader.verify import verify

LABELS = "0\n1\n1\n0\n1\n" * 4
TRAIN = "1,0\n2,1\n5,0\n" * 5
MANIFEST = f"""\
files:
  - {{path: train.csv, source: made up, credit: none, licence: none, sha256: {hashlib.sha256(TRAIN.encode()).hexdigest()}}}
"""


def course(root, page, points, *tails, more="", files=()):
    own = {"assignment.yaml": f"title: T\nseed: hush-hush\npoints: {points}\n{more}"}
    for tail in ("", *tails):
        for name, text in files_in(f"authors/{page}.md", tail=tail).items():
            own[name] = own.get(name, "") + text
    write(root / "solutions/ps1", own | dict(files))
    return Course(root).assignment("ps1")


def trained(root, points, tail, more="", files=()):
    write(root / "datasets", {"train.csv": TRAIN, "manifest.yaml": MANIFEST})
    own = {"test_labels.txt": LABELS, "predictions.csv": LABELS} | dict(files)
    return course(root, "trained", points, tail, more=f"datasets: [train.csv]\n{more}", files=own)


def test_regions(tmp_path):
    assignment = course(tmp_path, "regions", 2)
    assert verify(assignment, seeds=1).all_faults() == []
    script = handout_files(assignment)["ps1.py"].decode()
    assert '    # BEGIN SOLUTION\n    raise NotImplementedError("softmax is not written yet")\n' in script


def test_estimates(tmp_path):
    assert verify(course(tmp_path, "estimates", 2), seeds=1).all_faults() == []


def test_predictions_and_a_search(tmp_path):
    assert verify(trained(tmp_path, 4, ", for a search"), seeds=1).all_faults() == []


@pytest.mark.torch
def test_weights(tmp_path):
    import torch

    def saved(value):
        file = io.BytesIO()
        torch.save(value, file)
        return file.getvalue()

    right = {"weight": torch.tensor([[2.0, -1.0]]), "bias": torch.zeros(1)}
    assignment = trained(tmp_path, 4, ", for weights", "packages: [torch]", {"line.pt": saved(right)})
    blank = handout_files(assignment)["ps1.py"]
    with Engine(build_plan(assignment)) as engine:

        def grade(value):
            result = engine.grade(
                as_files({"ps1.py": blank, "line.pt": saved(value), "predictions.csv": LABELS})
            )
            assert problem(result, "predictions")["score"] == 3
            return problem(result, "line")["score"], problem(result, "line")["cases"][0]["step"]

        wrapped = {f"module.{name}": tensor.bfloat16() for name, tensor in right.items()}
        assert grade({"epoch": 3, "model_state_dict": wrapped}) == (1, None)
        assert grade(right | {"bias": torch.ones(1)}) == (0, None)
        assert grade(right | {"bias": torch.tensor([np.nan])}) == (0, "finite")
        assert grade(right | {"extra.bias": torch.ones(1)}) == (0, "keys")
        assert grade(torch.nn.Linear(2, 1)) == (0, "type")
        assert scores(
            engine.grade(as_files({"ps1.py": '"""Only a docstring."""', "line.pt": saved(right)}))
        ) == [0, 1]
