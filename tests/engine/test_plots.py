"""The plots of docs/authors/values.md, graded in the sandbox."""

import base64
import re
from pathlib import Path

import pytest
import workshop
from workshop import as_files, problem

from grader.author.planning import build_plan
from grader.engine import Engine

PAGE = (Path(__file__).parents[2] / "docs/authors/values.md").read_text(encoding="utf-8")
SECTION = PAGE.partition("\n## Plots\n")[2]
FILES = dict(zip(["settings", "reference", "checks"], re.findall(r"```\w+\n(.*?)```", SECTION, re.DOTALL)))
START = "import matplotlib.pyplot as plt\nimport pandas as pd\nimport seaborn as sns\n"
LABELS = "plt.xlabel('$x_1$'); plt.ylabel('y')"


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with Engine(build_plan(workshop.assignment(tmp_path_factory.mktemp("course"), **FILES))) as engine:
        yield lambda body: problem(
            engine.grade(as_files(f"{START}def plot_groups(x, y, groups):\n    {body}\n")), "plot_groups"
        )


@pytest.mark.parametrize(
    "body",
    [
        f"sns.set_theme(); sns.scatterplot(x=x, y=y, hue=groups); {LABELS}; plt.tight_layout(); plt.show()",
        "return pd.DataFrame(dict(x=x, y=y, g=groups)).plot.scatter('x', 'y', c='g', cmap='jet')",
        f"import IPython; plt.switch_backend('agg'); plt.scatter(x, y, c=groups); {LABELS}; plt.savefig('a.png')",
    ],
)
def test_right_answers_draw_while_confined(grade, body):
    result = grade(body)
    assert (result["score"], result["message"]) == (2, None)
    assert [base64.b64decode(picture["png"])[1:4] for picture in result["pictures"]] == [b"PNG", b"PNG"]


@pytest.mark.parametrize(
    ("body", "mistake"),
    [
        (f"plt.scatter(y, x, c=groups); {LABELS}", "plot_swapped"),
        ("plt.scatter(x, y, c=groups)", "plot_no_x"),
        (f"for i in range(len(y)): plt.plot(i, y[i], 'o'); {LABELS}", "against_position"),
    ],
)
def test_wrong_answers_are_named(grade, body, mistake):
    result = grade(body)
    assert (result["score"], result["mistake"], len(result["pictures"])) == (0, mistake, 2)
    assert not re.search(r"\d", result["cases"][-1]["message"])


def test_a_hidden_case_is_never_pictured(grade):
    result = grade(f"if len(x) > 4: plt.scatter(x, y, c=groups); {LABELS}")
    assert [picture["caption"] for picture in result["pictures"]] == ["Expected, in any style"]


def test_without_matplotlib_a_stray_plot_does_nothing_and_the_judge_says_why(tmp_path):
    files = FILES | {"settings": FILES["settings"].replace("matplotlib, pandas, seaborn", "pandas")}
    files["reference"] += "def double(x):\n    return 2 * x\n"
    files["checks"] += "Problem(reference.double).case('two', 'Two.', points=1, x=2)"
    stray = f"{START}def double(x):\n    pd.Series([x]).plot.bar().set_title('x')\n    return x + x\n"
    with Engine(build_plan(workshop.assignment(tmp_path, **files))) as engine:
        result = engine.grade(as_files(FILES["reference"] + stray))
    assert problem(result, "double")["score"] == 1
    assert "list matplotlib under packages" in problem(result, "plot_groups")["message"]
