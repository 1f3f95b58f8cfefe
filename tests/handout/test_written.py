"""Written answers are found however the student typed them in."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.loader.cells import Cell, read_cells
from grader.loader.written import END, PLACEHOLDER, find_answers

QUESTIONS = [
    {"name": "why", "title": "The reason", "question": "Why is $x$ so?"},
    {"name": "why_not", "title": "The other side", "question": "And why not?"},
]
ASKED = "### Written question: The reason (`why`, 2 points)\n\nWhy is $x$ so?"
LABEL = "**Your answer** (`why`)"
BLANK = f"{LABEL}\n\n*{PLACEHOLDER}*"
RULE = f"{END}\n\n---"
NEXT = "### Entropy (`entropy`, 2 points)\n\nThe mean surprise."
ANSWER = r"Since $\xi \neq \frac12$."


def texts(cells):
    return {name: answer["text"] for name, answer in find_answers(cells, QUESTIONS).items()}


def notebook(*sources):
    cells = [source if isinstance(source, Cell) else Cell("markdown", source, 1) for source in sources]
    return [*cells, Cell("markdown", NEXT, 1), Cell("code", "def entropy(p): ...", 1)]


@pytest.mark.parametrize(
    "sources",
    [
        pytest.param([ASKED, f"{LABEL}\n\n{ANSWER}", RULE], id="as asked"),
        pytest.param([ASKED, f"{LABEL} {ANSWER}", RULE], id="on the label's line"),
        pytest.param([ASKED, f"{BLANK}\n{ANSWER}", RULE], id="placeholder left"),
        pytest.param([ASKED, ANSWER, RULE], id="label overwritten"),
        pytest.param([ASKED, BLANK, ANSWER, RULE], id="a new cell"),
        pytest.param([f"{ASKED}\n\n{ANSWER}", BLANK, RULE], id="in the question's cell"),
        pytest.param([f"{LABEL}\n{ANSWER}", RULE], id="question deleted"),
        pytest.param([ASKED, f"{LABEL}\n{ANSWER}"], id="end mark deleted"),
        pytest.param([ASKED, BLANK, f"{RULE}\n{ANSWER}"], id="in the end mark's cell"),
        pytest.param([ASKED, BLANK, RULE, ANSWER], id="below the end mark"),
        pytest.param(
            [ASKED.replace("so?", "thus?"), f"{LABEL}\n{ANSWER}", RULE], id="question reworded since"
        ),
        pytest.param([f"## The reason\n{ANSWER}"], id="own heading"),
        pytest.param([f"**why**: {ANSWER}"], id="own bold name"),
        pytest.param([ASKED, f"{LABEL}\n{ANSWER}", RULE, ASKED, BLANK, RULE], id="blank copy below"),
        pytest.param([ASKED, f"{LABEL}\nAt first.", RULE, ASKED, f"{LABEL}\n{ANSWER}", RULE], id="twice"),
        pytest.param([Cell("code", f'why = r"""{ANSWER}"""', 1), ASKED, BLANK, RULE], id="the script's way"),
    ],
)
def test_notebook(sources):
    assert texts(notebook(*sources)) == {"why": ANSWER}


@pytest.mark.parametrize(
    "source",
    [
        f'why = r"""\n{ANSWER}\n"""',
        f'why = """\n{PLACEHOLDER}\n{ANSWER}\n"""',
        f"why: str = '''\n    {ANSWER}\n'''",
        f'why = "{ANSWER}"\n"a string of its own"',
        f'why = (\n    "Since "\n    r"{ANSWER[6:]}"\n)',
        'why = "' + ANSWER.replace("\\", "\\\\") + '"',
        f'def broken(:\nwhy = r"""{ANSWER}',
        f'"""{ASKED}\n\n{LABEL}\n\n{ANSWER}\n\n{RULE}\n\n{NEXT}\n"""\nx = 1',
        "\n".join(f"# {line}" for line in f"{ASKED}\n\n{LABEL}\n\n{ANSWER}\n\n{RULE}\n\n{NEXT}".split("\n")),
    ],
    ids=["raw", "not raw", "indented", "one line", "pieces", "escaped", "unclosed", "Colab", "Jupyter"],
)
def test_script(source):
    assert texts([Cell("code", f"{source}\n", None)]) == {"why": ANSWER}


def test_blank_answers_are_left_out():
    script = f'# Written question: The reason (2 points)\n# Why is $x$ so?\nwhy = r"""\n{PLACEHOLDER}\n"""\n'
    assert texts([Cell("code", script, None)]) == {}
    assert texts(notebook(ASKED, BLANK, Cell("code", "", 1), RULE)) == {}
    assert texts(notebook(ASKED.replace("so?", "thus?"), BLANK, RULE)) == {}


def test_prose_that_mentions_a_name_is_no_answer():
    assert texts(notebook("### See why it works\n\nProse.", "**Note** why this is so.\n\nMore.")) == {}


def test_answers_keep_their_own_headings_and_code():
    cells = notebook(ASKED, f"{LABEL}\nOne.", "## Step 2\nTwo.", Cell("code", "3 + 4", 1), RULE)
    assert texts(cells) == {"why": "One.\n\n## Step 2\nTwo.\n\n```\n3 + 4\n```"}


def test_an_answer_does_not_run_into_the_next_question():
    other = "### Written question: The other side (`why_not`, 1 point)\n\nAnd why not?"
    assert texts(notebook(ASKED, "One.", other, "Two.", RULE)) == {"why": "One.", "why_not": "Two."}


def test_pasted_pictures():
    def pasted(data):
        return Cell("markdown", "![](attachment:image.png)", 1, {"image.png": {"image/png": data}})

    cells = notebook(
        ASKED, BLANK, pasted("AAAA"), pasted(["BB\n", "BB"]), "![](data:image/gif;base64,CCCC)", RULE
    )
    answer = find_answers(cells, QUESTIONS)["why"]
    shown = [answer["pictures"][line[len("![](attachment:") : -1]] for line in answer["text"].split()]
    assert shown == ["data:image/png;base64,AAAA", "data:image/png;base64,BBBB", "data:image/gif;base64,CCCC"]


PIECES = st.sampled_from([ASKED, BLANK, RULE, "why", " = ", '"""', "'", "(", "\n", "# ", "**", "\\", "x"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["code", "markdown"]), st.lists(PIECES).map("".join)), max_size=4))
def test_any_text_gives_answers_that_are_not_blank(sources):
    assert all(text.strip() for text in texts([Cell(kind, text, None) for kind, text in sources]).values())


def drawing(source, number=7):
    outputs = [{"text": "printed"}, {"data": {"text/plain": "<Figure>", "image/png": ["iVBO\n", "Rw==\n"]}}]
    cell = {"cell_type": "code", "source": source, "outputs": outputs}
    return read_cells(json.dumps({"cells": [{"source": ""}] * (number - 1) + [cell]}).encode())[-1]


@pytest.mark.parametrize("below_the_end_mark", [False, True])
def test_a_cells_saved_figure_is_part_of_the_answer(below_the_end_mark):
    own = [drawing("plt.plot(x)"), RULE][:: -1 if below_the_end_mark else 1]
    answer = find_answers(notebook(ASKED, BLANK, *own, drawing("demo(see_it)", 8)), QUESTIONS)["why"]
    assert answer["pictures"] == {"output-7-1.png": "data:image/png;base64,iVBORw=="}
    assert answer["text"].endswith("plt.plot(x)\n```\n\n![Figure](attachment:output-7-1.png)")
