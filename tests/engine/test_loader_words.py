"""Checks the words in which a student is told of an untidy file. No other test of the loader looks at them."""

import forms
import pytest
from forms import DRAFT, FAULTS, FLAGGED, LEFTOVERS, REST, as_run
from workshop import CELLS, ENTROPY, MEAN, NUMPY, RIGHT, VARIANCE, notebook, problem

USES_K = ENTROPY.replace("-p", "K * p")

# The notes on a whole submission.
NOTES = {
    "defined twice": (LEFTOVERS["defined twice"], "mean is defined 2 times. The last one was graded"),
    "name reused": (LEFTOVERS["name reused by an import"], "Your answer at ps1.py, line 9 was graded"),
    "other arguments": ([*CELLS, "def entropy(a, b):\n    return a"], "does not take the arguments"),
    "two files": (LEFTOVERS["untouched script"], "ps1.ipynb was graded, because it has the most answers"),
    "split work": (
        {"ps1.py": NUMPY + MEAN, "ps1.ipynb": notebook(NUMPY, VARIANCE, ENTROPY)},
        "taken from ps1.py, because ps1.ipynb has no version of them that can be graded: mean.",
    ),
    "another version": (
        {"ps1.py": RIGHT, "ps1.ipynb": notebook(NUMPY, MEAN, DRAFT)},
        "ps1.ipynb has a different version of entropy. That version was NOT graded.",
    ),
    "line magics": (LEFTOVERS["line magics"], "Notebook commands"),
    "colab's script": (LEFTOVERS["colab's script"], "Colab had commented out"),
    "broken experiment": (
        LEFTOVERS["broken experiment"],
        "line 1 was skipped, because Python cannot read it",
    ),
    "empty beside untouched": (FLAGGED["empty beside untouched"][0], "ps1.ipynb is empty"),
    "damaged": (
        FLAGGED["damaged beside some work"][0],
        "ps1.ipynb was skipped, because it is a notebook that",
    ),
    "only in the checkpoint": (
        FLAGGED["only in the checkpoint"][0],
        "found only in Jupyter's automatic copy",
    ),
    "more in the checkpoint": (FLAGGED["more in the checkpoint"][0], "Only that copy has entropy."),
    "in a Markdown cell": (FLAGGED["in a Markdown cell"][0], "Code in a Markdown cell was graded"),
    "indented import": (FLAGGED["indented import"][0], "read without its indent (ps1.py, line 2)"),
    **forms.UNREADABLE,
}

# The notes on one problem.
PROBLEM_NOTES = {
    "outside variable": ([REST, "K = 2", USES_K], "It reads the variable K from outside the function"),
    "from the top": (LEFTOVERS["registering decorator"], "the file was run from the top"),
    "name reused": (
        [REST, "K = -1", USES_K, "K = 7"],
        "K is used again for something else, at ps1.ipynb, cell 4",
    ),
    "order of running": (
        as_run((REST, 1), (ENTROPY, 5), (DRAFT, 2)),
        "in the order in which you ran them, from ps1.ipynb, cell 2",
    ),
}

# The message for each of these faults.
MESSAGES = {
    "merge conflict": "a git merge conflict is not resolved",
    "merge conflict further down": "a git merge conflict is not resolved",
    "bracket left open": "never closed",
    "misspelt name": "there is entrpy. Did you mean entropy?",
    "indented def": "Its def line is indented, so it is inside variance.",
    "forbidden alias": "It uses scipy",
    "endless loop": "did not finish",
    "stuck constant": "stopped for taking too long",
    "os._exit": "ended Python",
    "segmentation fault": "Segmentation",
    "huge allocation": "256 MB",
    "printing gigabytes": "printed more",
    "endless generator": "far larger",
    "result inside itself": "contains itself",
}


@pytest.mark.parametrize("name", NOTES)
def test_note_on_the_submission(grade_quickly, name):
    files, words = NOTES[name]
    assert words in " ".join(grade_quickly(files)["notes"])


@pytest.mark.parametrize("name", PROBLEM_NOTES)
def test_note_on_a_problem(grade_quickly, name):
    files, words = PROBLEM_NOTES[name]
    assert words in " ".join(problem(grade_quickly(files), "entropy")["notes"])


@pytest.mark.parametrize("name", MESSAGES)
def test_message_for_a_fault(grade_quickly, name):
    assert MESSAGES[name] in problem(grade_quickly(FAULTS[name].script), "entropy")["message"]


def test_message_and_flag_for_a_broken_line_that_several_answers_need(grade_quickly):
    result = grade_quickly(RIGHT.replace("import numpy", "imprt numpy"))
    assert "ps1.py, line 1: SyntaxError" in problem(result, "entropy")["message"]
    assert result["flags"] == ["One line that is not Python costs 2 problems: ps1.py, line 1."]
