"""`verify` warns where the order of labelled rows is judged and students are not told so."""

from classroom import write

from grader.author.course import Course
from grader.verify import verify

NOTEBOOK = '''
# %% [markdown]
# # Orders

# %%
import pandas as pd

# %% [markdown]
# Set `means` to the mean of the orders of each shop.

# %%
means = pd.Series([1.3, 2.9, 4.7], ["b", "a", "b"]).groupby(level=0).mean()

# %% [markdown]
# Now three functions.

# %%
def stated(x):
    """Return x and its square, by name.

    Sort the names.
    """
    return pd.Series({"plain": x, "square": x * x})

def free(x):
    """Return x and its square, by name."""
    return pd.Series({"plain": x, "square": x * x})

def filtered(x):
    """Return the positive entries of x, -x and the square of x."""
    return pd.Series([x, -x, x * x]).loc[lambda values: values > 0]

# %%
# checks
from grader import AnyOrder, Problem, Variable

Variable("means", points=1)
for problem in Problem(stated), Problem(free, AnyOrder()), Problem(filtered):
    problem.inputs(points=1, x=lambda rng: rng.uniform(1, 2))
'''


def warned(root, notebook):
    write(root / "solutions/lab", {"lab.py": notebook.lstrip()})
    findings = verify(Course(root).assignment("lab"), seeds=1).all_findings()
    return [finding.problem for finding in findings if finding.kind == "order_not_stated"]


def test_the_warning_lasts_until_the_text_states_the_order(tmp_path):
    assert warned(tmp_path, NOTEBOOK) == ["means"]
    assert warned(tmp_path, NOTEBOOK) == ["means"]  # The proof is now a stored one.
    assert warned(tmp_path, NOTEBOOK.replace("each shop.", "each shop, in alphabetical order.")) == []
