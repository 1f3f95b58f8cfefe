"""Properties of the loader, over submissions that are put together at random."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workshop import CELLS, RIGHT, STUBS, as_files, notebook, scores

from grader.loader.analysis import analyse
from grader.loader.submission import Submission

LEFTOVERS = st.sampled_from(
    [
        *("%matplotlib inline", "!pip install torch", "import torch", "from google.colab import drive"),
        *("print(mean([1, 2]))", "x = input()", "while True: pass", "import sys; sys.exit()", "1 / 0"),
        *("entropy = entropy(np.ones(2))", "from statistics import mean", "np.log?", "len = 3", "TODO: ask"),
        *("def scratch(:\n    pass", "x = (1 +", "for i in range(3)\n    print(i)", "print('unclosed)"),
        *("data = np.loadtxt('gone.txt')", "assert variance(1) == 2", "# π ≈ 3", STUBS),
    ]
)
TOKENS = st.sampled_from(
    [
        *"()[]:=,@\\#%!?\"'\t\n\f\0é",
        "\n    ",
        "\r",
        '"""',
        "def ",
        "class ",
        "mean",
        "x",
        "return ",
        "lambda ",
    ]
    + ["import ", "from ", "*", ".", "if ", "else", "try", "%%time\n", "global ", "del ", "why", "# %%"]
)
JSON = st.recursive(
    st.sampled_from([None, 1, "code", "markdown", RIGHT]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["cells", "worksheets", "cell_type", "source", "attachments"]), inner
        )
    ),
)


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(LEFTOVERS, max_size=6).flatmap(lambda extra: st.permutations(CELLS + extra)), st.booleans())
def test_right_answers_survive_any_leftovers_in_any_order(grade_quickly, cells, as_script):
    assert scores(grade_quickly("\n".join(cells) if as_script else list(cells))) == [2, 2, 2]


def is_analysed(plan, files):
    found = analyse(Submission(as_files(files), plan.loader_spec([])))
    return "unreadable" in found or found["file"] in files


@given(st.lists(st.tuples(st.integers(0, len(RIGHT)), st.integers(0, 9), TOKENS), max_size=6))
def test_a_mangled_file_never_breaks_the_loader(plan, edits):
    text = RIGHT
    for at, removed, token in edits:
        text = text[:at] + token + text[at + removed :]
    assert is_analysed(plan, {"ps1.py": text}) and is_analysed(plan, {"ps1.ipynb": notebook(text, RIGHT)})


@given(st.lists(TOKENS).map("".join) | st.binary() | JSON.map(lambda cells: json.dumps({"cells": cells})))
def test_rubbish_never_breaks_the_loader(plan, content):
    assert is_analysed(plan, {"ps1.ipynb": content})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_code_means_the_same_however_it_is_saved(grade_quickly, encoding):
    code = RIGHT.replace("np.sum(x) /", "np.sum(x) * ('é “€”' == '\\xe9 \\u201c\\u20ac\\u201d') /")
    assert code != RIGHT
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": code}]}, ensure_ascii=False)
    for name, text in ("answers.py", code), ("answers.ipynb", notebook):
        assert scores(grade_quickly({name: text.encode(encoding)})) == [2, 2, 2]
