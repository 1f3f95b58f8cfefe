"""The tests, as Otter had them. Each problem's run at its cell of the notebook in handout/."""

from grader import Tests

BEFORE_EACH_CELL = "__import__('numpy').random.seed(7); __import__('random').seed(7)"

q1 = Tests("q1", "Question 1. Write `halve`")
q1.public("test_1", """
    >>> halve(3) == 1.5
    True
""", points=1)
q1.public("test_2", """
    >>> halve(0.74)
    0.37
""", points=1)
q1.hidden("test_3", """
    >>> halve(-5.3)
    -2.65
""", points=2, failure="Mind the sign.")

q2 = Tests("q2", "Question 2. Set `x` to the dearest price", all_or_nothing=True)
q2.public("test_1", """
    >>> isinstance(x, float)
    True
""", points=0.5)
q2.hidden("test_2", "assert np.isclose(x, 9.5)", points=0.5)

q3 = Tests("q3", "Question 3. Set `x` to three uniform draws")
q3.public("test_1", """
    >>> x.shape
    (3,)
""", points=1)
q3.hidden("test_2", "assert abs(x[0] - 0.076308) < 1e-5", points=2)

q1.hidden("other_forms", """
    from nose.tools import assert_almost_equal
    assert halve(-2) == -1 or halve(None)
    assert halve(2) is not None and isinstance(halve(2), float) and halve(2)
    assert -1 in {halve(-2): 0}.keys()
    assert_almost_equal(halve(-3), -1.5)
""")
q1.mistake("doubles", "Divide by 2.", "halve = lambda x: 2 * x")
