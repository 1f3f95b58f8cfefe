"""Trained results and slow statements."""

import io
import zipfile

import numpy as np
import pytest
from classroom import write
from workshop import as_files, problem

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.author.release.handout import handout_files
from grader.engine import Engine
from grader.engine.unpack import unpack_path
from grader.errors import AuthorError

LABELS = np.random.default_rng(0).integers(0, 3, 40)
TARGETS = np.random.default_rng(1).normal(size=40)
IDS = np.random.default_rng(2).permutation(40) + 95
CODE = "def double(x):\n    return 2 * x\n"
CHECKS = f"""\
import numpy as np
import reference
from grader import Problem, Trained

Problem(reference.double).inputs(points=1, x=lambda rng: rng.normal())
labels, targets = np.array({LABELS.tolist()}), np.array({TARGETS.tolist()})
classes = Trained("classes.csv", lambda got, labels: np.mean(got == labels), labels, at_least={{0.5: 1, 0.9: 3}})
classes.mistake("one_class", "It gives one class only.", answer=lambda: np.zeros(40, int))
Trained("prices.csv", lambda got, y: np.abs(got - y).mean(), targets, at_most={{0.1: 2}})
Trained("values.npy", lambda got, y: np.abs(got - y).mean(), targets, at_most={{0.1: 2, 0.5: 1}})
Trained("line.npz", lambda got, y: abs(got["w"].sum() + got["b"] - y), 7.0, at_most={{0.1: 1}})
"""


def table(*columns, head="", between=",", end="\n"):
    rows = [between.join(map(str, row)) for row in zip(*columns)]
    return end.join([head, *rows] if head else rows) + end


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def spoiled(count):
    return np.concatenate([(LABELS[:count] + 1) % 3, LABELS[count:]])


def with_commas(values):
    return [str(value).replace(".", ",") for value in values]


OWN = {
    "classes.csv": table(spoiled(2), head="species"),
    "prices.csv": table(IDS, TARGETS + 0.01, head="id,price"),
    "values.npy": saved(np.save, TARGETS + 0.01),
    "line.npz": saved(np.savez, w=np.ones(3), b=4.0),
}


def assignment(root, checks=CHECKS, reference=CODE, settings="", own=OWN):
    texts = {"assignment.yaml": f"title: T\nseed: hush-hush\npoints: 9\n{settings}"}
    write(root / "solutions/ps1", texts | {"reference.py": reference, "checks.py": checks})
    for name, content in as_files(own).items():
        (root / "solutions/ps1" / name).write_bytes(content)
    return Course(root).assignment("ps1")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return assignment(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="module")
def engine(made):
    with Engine(build_plan(made)) as engine:
        yield engine


def graded(engine, file, content):
    result = engine.grade(as_files({"ps1.py": CODE, file: content}))
    assert problem(result, "double")["score"] == 1
    return problem(result, file.rpartition("/")[2].lower().split(".")[0].split()[0].split("-")[0])


@pytest.mark.parametrize(
    ("file", "content", "score"),
    [
        ("classes.csv", table(LABELS, head="species"), 3),
        ("classes.csv", table(spoiled(4)), 3),
        ("classes.csv", table(spoiled(5)), 1),
        ("classes.csv", table(spoiled(21)), 0),
        ("classes.csv", table(LABELS, head="0"), 3),
        ("classes.csv", table(range(40), LABELS, head=",0"), 3),
        ("classes.csv", "\ufeff" + table(range(40), LABELS, head="Index;Mine", between=";", end="\r\n"), 3),
        ("classes.csv", saved(np.savetxt, LABELS, header="guess"), 3),
        ("out/Classes (1).csv", table(LABELS), 3),
        ("classes-2.csv", table(LABELS), 3),
        ("prices.csv", table(TARGETS[::-1], IDS[::-1], head="Price,ID"), 2),
        ("prices.csv", table(range(40), IDS * 1.0, TARGETS, head=",id,price"), 2),
        ("prices.csv", table(IDS, TARGETS[::-1], head="id,price"), 0),
        ("prices.csv", table(IDS, with_commas(TARGETS), head="id;price", between=";"), 2),
        ("prices.csv", table(IDS, [f'"{text}"' for text in with_commas(TARGETS)]), 2),
        ("prices.csv", saved(np.savetxt, np.c_[IDS, TARGETS], header="id,price"), 2),
        ("prices.csv", table(range(40), IDS, TARGETS, head=",House,y") + ",,\n", 2),
        ("prices.csv", table(IDS, TARGETS, between="\t").encode("utf-16"), 2),
        ("prices.csv", ("\ufeff" + table(IDS, TARGETS)).encode("utf-16-be"), 2),
        ("prices.csv", table(IDS, TARGETS, head="id,price in €").encode("cp1252"), 2),
        ("classes.csv", table(with_commas(LABELS * 1.0), head="guess"), 3),
        ("classes.csv", table(range(1, 41), LABELS), 3),
        ("classes.csv.csv", table(LABELS), 3),
        ("classes-final.csv", table(LABELS), 3),
        ("values.npy", saved(np.save, TARGETS[:, None].astype(np.float32)), 2),
        ("values.npy", saved(np.save, TARGETS + 0.3), 1),
        ("line.npz", saved(np.savez, b=[1], w=[1, 2, 3], history=[0.5]), 1),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_earns_its_steps_however_it_is_saved(engine, file, content, score):
    result = graded(engine, file, content)
    assert result["cases"][0]["passed"]
    assert result["score"] == score


@pytest.mark.parametrize(
    ("file", "content", "kind"),
    [
        ("classes.csv", "", "type"),
        ("classes.csv", b"\xff\x00PK", "type"),
        ("classes.csv", table(LABELS[1:], head="species"), "shape"),
        ("classes.csv", table(LABELS, LABELS, LABELS), "shape"),
        ("classes.csv", table(LABELS / 3), "type"),
        ("classes.csv", table(["cat"] * 40), "type"),
        ("prices.csv", table(IDS, [*TARGETS[1:], ""], head="id,price"), "finite"),
        ("prices.csv", table(IDS + 1, TARGETS, head="id,price"), "keys"),
        ("prices.csv", table(IDS, ['"1,234"'] * 40, head="id,price"), "type"),
        ("prices.csv", table(IDS, with_commas(TARGETS), head="id,price"), "shape"),
        ("classes.csv", table(with_commas(LABELS * 1.0)), "shape"),
        ("values.npy", OWN["values.npy"][:-9], "type"),
        ("values.npy", saved(np.save, np.array([{}, 1])), "type"),
        ("values.npy", saved(np.save, np.zeros((20, 2))), "shape"),
        ("line.npz", saved(np.savez, np.ones(3), 4.0), "keys"),
        ("line.npz", OWN["values.npy"], "type"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_faulty_file_fails_the_public_case_and_costs_only_its_problem(engine, file, content, kind):
    result = graded(engine, file, content)
    assert (result["score"], result["cases"][0]["step"]) == (0, kind)
    assert result["message"].startswith(file)


def test_a_missing_file_is_named(engine):
    files = {"ps1.py": CODE + "classes = [1]\n", "train_classes.csv": table(LABELS)}
    result = problem(engine.grade(as_files(files)), "classes")
    assert result["outcome"] == "not_attempted"
    assert "classes.csv" in result["notes"][0]


def test_of_two_versions_the_one_that_is_not_graded_is_named(engine):
    files = {"ps1.py": CODE, "classes.csv": table(LABELS), "classes (1).csv": table(spoiled(30))}
    result = problem(engine.grade(as_files(files)), "classes")
    assert result["score"] == 3
    assert "classes (1).csv" in result["notes"][0]


def test_a_file_without_code_is_graded_and_flagged(engine, tmp_path):
    write(tmp_path, {"classes.csv": table(LABELS * 1.0, head="x" * 100, end=" " * 200 + "\n"), "x.csv": "1"})
    result = engine.grade_upload(unpack_path(tmp_path / "classes.csv"))
    assert (result["score"], list(result["flag_kinds"].values())) == (3, ["no_work"])
    assert engine.grade_upload(unpack_path(tmp_path / "x.csv"))["status"] == "unreadable"


def test_a_declared_mistake_gets_its_hint(engine):
    assert graded(engine, "classes.csv", table([0] * 40))["mistake"] == "one_class"


def test_a_file_that_the_code_never_names_gets_through_a_zip(engine, tmp_path):
    with zipfile.ZipFile(tmp_path / "work.zip", "w") as archive:
        for name, content in (OWN | {"ps1.py": CODE}).items():
            archive.writestr(f"work/{name}", content)
    assert engine.grade_upload(unpack_path(tmp_path / "work.zip"))["score"] == 9


def test_neither_the_hand_out_nor_a_request_depends_on_the_labels(made, engine, tmp_path):
    checks = CHECKS.replace("np.array([", "-np.array([").replace(
        "labels, targets = -", "labels, targets = 2 - "
    )
    own = OWN | {
        "classes.csv": table(2 - spoiled(2), head="species"),
        "prices.csv": table(IDS, -TARGETS, head="id,price"),
        "values.npy": saved(np.save, -TARGETS),
    }
    other = assignment(tmp_path, checks, own=own)
    assert handout_files(other) == handout_files(made)

    def requests(plan):
        trials = [(p, trial) for p in plan.problems for case in p.cases for trial in case.trials]
        return [bytes(request.message) for p, trial in trials for request in trial.requests(p)]

    assert requests(build_plan(other)) == requests(engine.plan)


@pytest.mark.parametrize("own", [{"classes.csv": table(spoiled(9))}, {"values.npy": "damaged"}])
def test_the_authors_own_file_must_earn_every_step(tmp_path, own):
    with pytest.raises(AuthorError, match="checks.py, line"):
        build_plan(assignment(tmp_path, own=OWN | own))


@pytest.mark.parametrize(
    ("key", "name", "content", "is_refused"),
    [
        ("datasets", "test.csv", table(IDS, LABELS * 1.0, IDS, head="id,y,x"), True),
        ("datasets", "all.npz", saved(np.savez, y=np.r_[TARGETS / 2, TARGETS]), True),
        ("supplied", "sample.txt", table(spoiled(2)), True),
        ("supplied", "start.npz", OWN["line.npz"], True),
        ("datasets", "train.csv", table(IDS, LABELS[::-1], TARGETS[::-1], head="id,y,x"), False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_labels_among_the_files_stop_a_release_and_not_grading(tmp_path, key, name, content, is_refused):
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets" / name).write_bytes(as_files({name: content})[name])
    made = assignment(tmp_path, settings=f"{key}: [{name}]\n", own=OWN | {name: content})
    assert build_plan(made).max_score == 9
    if is_refused:
        with pytest.raises(AuthorError, match=f"{name} would give away"):
            handout_files(made)
    else:
        assert handout_files(made)


def test_a_long_table_is_within_the_default_limits(tmp_path):
    checks = (
        "from grader import Trained\nTrained('p.csv', lambda got, y: (got == y).mean(), 1, at_least={1: 9})\n"
    )
    own = {"p.csv": table(*[[1] * 100_000] * 2)}
    with Engine(build_plan(assignment(tmp_path, checks, reference="", own=own))) as engine:
        assert engine.grade({"p.csv": saved(np.savetxt, np.ones((100_000, 2)))})["score"] == 9
        wrong = engine.grade({"p.csv": saved(np.savetxt, np.zeros((100_000, 2)))})["problems"][0]
    assert [case["step"] for case in wrong["cases"]] == [None, "close"]


SEARCH = """\
import time

stop = time.process_time() + {}
best = next(7 for _ in iter(int, 1) if time.process_time() > stop)
"""


def test_a_slow_statement_gets_its_limit_from_the_reference(tmp_path):
    checks = "from grader import Variable\nVariable('best', points=9, slow=True)\n"
    made = assignment(tmp_path, checks, SEARCH.format(0.2), "limits: {cpu_seconds: 0.1}\n", own={})
    with Engine(build_plan(made)) as engine:
        assert engine.grade(as_files(SEARCH.format(1.3)))["score"] == 9
        stopped = engine.grade(as_files(SEARCH.format(30)))
    assert stopped["problems"][0]["outcome"] == "timeout"
    assert list(stopped["flag_kinds"].values()) == ["sandbox"]  # It passes the student's check.


def test_in_a_project_a_score_may_use_a_model_that_looks_up_its_parts(tmp_path):
    files = {
        "assignment.yaml": "title: T\nseed: hush-hush\npoints: 2\n",
        "reference/nets/__init__.py": "from . import small\n",
        "reference/nets/small.py": "def layer(x):\n    return 2 * x\n",
        "reference/model.py": "import nets\n\ndef run(x):\n    return getattr(nets, 'small').layer(x)\n",
        "checks.py": "import model\nfrom grader import Problem, Trained\n"
        "Problem(model.run).inputs(points=1, x=lambda rng: rng.normal())\n"
        "Trained('w.csv', lambda w, y: abs(model.run(w).sum() - y), 6, at_most={0.1: 1})\n",
        "w.csv": "1\n2\n",
    }
    write(tmp_path / "solutions/ps1", files)
    with Engine(build_plan(Course(tmp_path).assignment("ps1"))) as engine:
        work = {"mine/model.py": files["reference/model.py"], "mine/w.csv": "3\n0\n"}
        assert engine.grade(as_files(work))["score"] == 2
