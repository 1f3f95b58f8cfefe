"""`grader similar` on a small made-up class that is really graded, and its page in a real browser."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from classroom import Desk, answered, notebook

HOSTILE = "<img src=x onerror=alert(1)></script>"
MEAN = "def mean(x):\n    return sum(x) / len(x)\n\n\n"
LONG_WAY = f'''\
def squares(values, centre):
    total = 0
    for i in range(len(values)):
        total += (values[i] - centre) ** 2  # {HOSTILE}
    return total


def variance(x):
    """The maximum-likelihood variance of the numbers in x."""
    ordered = sorted(x)
    if ordered[0] == ordered[-1]:
        return 0.0
    return squares(ordered, mean(ordered)) / len(ordered)
'''
DISGUISED = """\
def variance(data):
    # All my own.
    unused = 3
    s = sorted(data)
    if s[-1] != s[0]:
        m = mean(s)
        out = sum([(s[j] - m) * (s[j] - m) for j in range(0, len(s))]) / len(s)
    else:
        out = 0
    return out
"""
TEAM = "def variance(x):\n    return sum((a - b) ** 2 for a in x for b in x) / (2 * len(x) ** 2)\n"
LAST_YEAR = "def variance(x):\n    gaps = x[:, None] - x[None, :]\n    return (gaps * gaps).trace() + (gaps**2).mean() / 2\n"
ESSAY = f"Setting the slope of my log likelihood to zero leaves one {HOSTILE} term for each of the points."
CLASS = {
    **{f"plain{n}.py": MEAN + "def variance(x):\n    return x.var()\n" for n in range(8)},
    **{f"unbiased{n}.py": MEAN + "def variance(x):\n    return x.var(ddof=1)\n" for n in range(5)},
    **{
        f"idle{n}.py": f"def mean(x):\n    return 0\n\n\ndef variance(x):\n    return 0  # {n}\n"
        for n in range(2)
    },
    "ada.py": answered(MEAN + LONG_WAY, ESSAY),
    "bo.ipynb": notebook(DISGUISED + "\n\n" + MEAN),
    "cy.py": MEAN + "def variance(x):\n    return x.var() * 1.37 + x.max()\n",
    "di.py": MEAN + "def variance(v):\n    return sorted(v)[-1] + 137 * v.std() ** 2 / 100\n",
    "ed.py": MEAN + TEAM,
    "flo.py": MEAN + TEAM,
    "gus.py": MEAN + LAST_YEAR,
    "hal.py": answered(MEAN, f"I think so. {ESSAY}"),
    "torn.ipynb": notebook(MEAN)[:40],
}
ROSTER = "\n".join(
    ["id,name,group", f"ada,=1+1 {HOSTILE},", "ed,Ed,Owls", "flo,Flo,Owls", "ivy,Ivy,Owls"]
    + [f"{Path(file).stem},,Tuesday" for file in CLASS if Path(file).stem not in ("ada", "ed", "flo")]
)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    desk = Desk(tmp_path_factory.mktemp("similar"))
    desk.write({f"class/{name}": text for name, text in CLASS.items()} | {"roster.csv": ROSTER})
    desk.write({f"old/{name}.py": MEAN + LAST_YEAR + f"# {name}" for name in ("yan", "zed")})
    desk.grade("old")
    shutil.move(desk.out, desk.root / "last-year")
    desk.grade(roster="roster.csv")
    desk.before = {path: path.read_bytes() for path in desk.out.rglob("*.*") if path.is_file()}
    manual = (Path(__file__).parents[2] / "docs/staff/copying.md").read_text(encoding="utf-8")
    desk.said = desk.run(*shlex.split(re.search(r"^\$ grader (.*)", manual, re.MULTILINE)[1]))
    return desk


@pytest.fixture(scope="module")
def pairs(desk):
    return {(row["student_a"], row["student_b"]): row for row in desk.table("similar.csv")}


def test_rare_code_words_and_wrong_outputs_come_first(pairs):
    wanted = {("ada", "bo"), ("cy", "di"), ("ada", "hal"), ("gus", "last-year/yan"), ("gus", "last-year/zed")}
    assert set(list(pairs)[:5]) == wanted
    scores = [float(row["score"]) for row in pairs.values()]
    assert scores == sorted(scores, reverse=True)
    assert pairs["cy", "di"]["same_wrong_output"] == "variance"
    assert pairs["ada", "hal"]["problems"] == "why"


def test_partners_earlier_pairs_and_common_or_empty_answers_are_no_match(desk, pairs):
    assert not [pair for pair in pairs if re.match("ed|flo|ivy|last-year|idle|plain", pair[0])]
    assert "unbiased" not in desk.said


def test_no_grade_changes(desk):
    assert {path: path.read_bytes() for path in desk.before} == desk.before


def test_a_name_is_no_formula(pairs):
    assert pairs["ada", "bo"]["name_a"] == f"'=1+1 {HOSTILE}"


def test_the_export_holds_graded_code_without_the_hand_outs_words(desk):
    code = (desk.root / "code/ada.py").read_text()
    compile(code, "ada.py", "exec")
    assert "def squares" in code
    assert "likelihood" not in code
    assert "def variance(data)" in (desk.root / "code/bo.py").read_text()
    assert (desk.root / "code/last-year=yan.py").exists()


def test_an_export_replaces_only_an_export(desk, tmp_path):
    from grader.errors import UsageError
    from grader.similarity.report import report_similar

    graded, code = (shutil.copytree(desk.root / name, tmp_path / name) for name in ("graded", "code"))
    report_similar(graded, export=code)
    assert {path.name for path in code.glob("[al]*")} == {"ada.py"}
    with pytest.raises(UsageError, match="not from an export"):
        report_similar(graded, export=desk.root / "class")
    assert (desk.root / "class/ada.py").read_text() == CLASS["ada.py"]


@pytest.mark.parametrize(
    ("against", "cause"), [("graded", "the class itself"), ("old", "holds no gradebook")]
)
def test_a_wrong_earlier_term_is_named(desk, against, cause):
    assert cause in desk.run("similar", "graded", "--against", against, status=2)


def test_a_shared_wrong_output_comes_first_and_one_pair_prints_alone(desk, visit):
    page = visit((desk.out / "similar.html").as_uri())
    assert page.locator(".pair[open]").count() == sum(
        row["stands_out"] == "yes" for row in desk.table("similar.csv")
    )
    pair = page.locator(".pair", has_text="1.37")
    if pair.get_attribute("open") is None:
        pair.locator("summary").first.click()
    assert pair.locator(".match").first.locator(".callout").is_visible()
    pair.locator(".alone").click()
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    assert "1.37" in printed and not re.search(r"\b(ada|gus|torn|hal)\b", printed)
    page.emulate_media(media="screen")
    pair.locator(".everyone").click()
    assert "gus" in page.inner_text("body")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page(desk, visit, width):
    page = visit((desk.out / "similar.html").as_uri(), width)
    pair = page.locator(".pair", has_text="All my own")
    if pair.get_attribute("open") is None:
        pair.locator("summary").first.press("Enter")
    assert HOSTILE in pair.locator(".who").inner_text()
    marked = pair.locator("mark").all_inner_texts()
    assert any(HOSTILE in line for line in marked)
    assert any("sorted(data)" in line for line in marked)
    assert not any("unused" in line for line in marked)
    left, right = (side.bounding_box() for side in pair.locator(".sides > div").all()[:2])
    assert (left["y"] == right["y"]) == (width > 760)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not page.locator("img, script").count()
    assert "maximum-likelihood" not in pair.locator(".sides").first.inner_text()
    text = page.inner_text("main")
    assert "torn" in page.inner_text("footer")
    assert not re.search("cheat|plagiar|guilt|suspect|copied", text + desk.said, re.IGNORECASE)
