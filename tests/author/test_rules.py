"""The rules of `verify` and `release`, and the advice that they give."""

import pytest

from grader.hints.hint import Hint

LARGE_EXAMPLE = 'rows.example("Large scores.", z=np.array([[1000.0, 1000.0]]))'
UNSEEN = "softmax: The mistake overflows passes every public case"
NO_OTHER = "softmax: No file in alternatives/, apart from naive.py, has an independently written answer."
NEVER_FALLS = """
@loss.property(points=1)
def never_falls(log_loss):
    losses = [log_loss(np.array([[0.0, score]]), np.array([0])) for score in range(4)]
    assert losses == sorted(losses)
"""


def test_a_mistake_must_fail_a_public_case(author):
    author.edit("checks.py", LARGE_EXAMPLE, "")
    assert f"FAILED {UNSEEN}" in author.verify()
    author.edit("checks.py", '"overflows",', '"overflows", hidden_only=True,')
    assert "Warning" not in author.verify(status=0)
    author.edit("checks.py", "", LARGE_EXAMPLE)
    assert "Warning: softmax: The mistake overflows is marked hidden_only" in author.verify(status=0)


@pytest.mark.parametrize("older", ["format: 1", ""])
def test_the_rules_hold_whatever_the_format_line_says(author, older):
    author.edit("checks.py", LARGE_EXAMPLE, "")
    author.edit("assignment.yaml", "format: 2", older)
    author.write({"solutions/example/alternatives/other.py": (author.folder / "reference.py").read_text()})
    output = author.verify()
    assert f"FAILED {UNSEEN}" in output and f"FAILED {NO_OTHER}" in output


def test_a_check_that_names_another_mistake(author, monkeypatch):
    def first_hint(attempt):
        return Hint(*next(iter(attempt.problem.hints.items())))

    monkeypatch.setattr("grader.author.verify.wrong.diagnose", first_hint)
    assert "FAILED softmax: A student's check takes the mistake overflows for wrong_axis" in author.verify()


@pytest.mark.parametrize("original", ["reference.py", "alternatives/naive.py"])
def test_a_copy_is_not_independent(author, original):
    text = (author.folder / original).read_text().replace("weights", "w").replace("Turn each", "Make each")
    author.write({"solutions/example/alternatives/other.py": f"# My own work.\n{text}"})
    output = author.verify()
    assert f"alternatives/other.py is a copy of that in {original.split('/')[-1]}" in output
    assert f"FAILED {NO_OTHER}" in output


def test_a_property_that_a_constant_passes(author):
    author.edit("checks.py", "", NEVER_FALLS)
    author.edit("assignment.yaml", "points: 10", "points: 11")
    assert "earns the case never_falls: its assertions hold for an answer that ignores" in author.verify()
    author.edit("checks.py", "", "    assert losses[0] < losses[-1]\n")  # as it advises
    author.verify(status=0)


def test_release_warns_of_a_problem_without_points(author):
    assert "Warning" not in author.run("release", "example")
    author.edit("checks.py", "@loss.case(points=4)", "")
    output = author.run("release", "example")
    assert "Warning: log_loss: It has no hidden case" in output
    assert "Warning: The points add up to 6, and assignment.yaml says 10." in output
