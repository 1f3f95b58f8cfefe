"""Equal wrong answers to an imported assignment."""

from importing.sources import filled, named, notebook

from grader.gradebook.groups import group_id


def test_answers_are_grouped_by_the_values_that_the_tests_compare(lab):
    def halving(expression):
        cells = filled(lab.assignment.handout / "lab.ipynb", {"halve": f"def halve(x): return {expression}"})
        return named(lab.grade({"lab.ipynb": notebook(cells).encode()}), "q1")

    problems = [halving(expression) for expression in ("x // 2", "np.floor(x / 2)", "int(x / 2)", "0")]
    ids = [group_id(problem, str(student)) for student, problem in enumerate(problems)]
    assert [ids.index(own) for own in ids] == [0, 0, 2, 3]
    assert [problem["likeness"] for problem in problems] == ["values", "values", "values", "symptoms"]
