"""Hints on wrong attempts at PS1: each names the true fault, in grading and in the student's check."""

from pathlib import Path

import pytest

from grader.author.course import Course
from grader.author.planning import build_plan
from grader.engine import Engine

NGRAMS = """
def ngram_counts(sentences, n):
    padded = [[-1] * (n - 1) + list(map(int, s)) for s in sentences]
    return Counter(tuple(p[i : i + n]) for p in padded for i in range(len(p) - n + 1))
def ngram_perplexity(train, test, n, k, vocab_size):
    counts, tested, totals = ngram_counts(train, n), ngram_counts(test, n), Counter()
    for ngram, count in counts.items():
        totals[ngram[:-1]] += count
    logs = [c * np.log((counts[g] + k) / (totals[g[:-1]] + k * vocab_size)) for g, c in tested.items()]
    return np.exp(-sum(logs) / sum(tested.values()))
"""
SELECT = f"""{NGRAMS}
def select_ngram(train, validation, orders, ks, vocab_size):
    return max((ngram_perplexity(train, validation, n, k, vocab_size), n, k) for n in orders for k in ks)[1:]
"""
KL = """
def kl_gaussian(mu_p, cov_p, mu_q, cov_q):
    inverse = np.linalg.inv(cov_q)
    shift = mu_q - mu_p
    logs = np.linalg.slogdet(cov_q)[1] - np.linalg.slogdet(cov_p)[1]
    return (np.trace(inverse @ cov_p) + shift @ inverse @ shift - len(shift) + logs) / 2
"""
GRADIENT = """
def gaussian_grad_mu(X, mu, cov):
    total = 0
    for x in X:
        total += np.linalg.inv(cov) @ (x - mu)
    return total
"""
SKIPS = """
def cross_entropy(p, q):
    kept = {}
    if (p[q == 0] > 0).any():
        return np.inf
    return -np.sum(p[kept] * np.log(q[kept]))
"""
ATTEMPTS = {
    # The general pattern that is true of it: its problem, and the code.
    "infinity_sign": (
        "bow_log_prob",
        "def bow_log_prob(s, theta): return np.log(theta[s]).sum() if theta[s].all() else np.inf",
    ),
    "infinity_sign in a mean": (
        "kl_monte_carlo",
        "def kl_monte_carlo(p, q): return np.mean(p - q) if np.isfinite(q).all() else -np.inf",
    ),
    "infinite_too_often": (
        "kl_discrete",
        "def kl_discrete(p, q): return np.inf if any((p == 0) != (q == 0)) else np.nansum(p * np.log(p / q))",
    ),
    "choice_without_p": (
        "sample_bigram",
        """
def sample_bigram(initial, table, length, n, rng):
    rows = [[int(rng.choice(initial))] for _ in range(n)]
    for _ in range(length - 1):
        for row in rows:
            row.append(np.searchsorted(table[row[-1]].cumsum(), rng.random()))
    return rows
""",
    ),
    "distinct_for_total": ("ngram_perplexity", NGRAMS.replace("sum(tested.values())", "len(tested)")),
    "epsilon": (
        "kl_discrete",
        "def kl_discrete(p, q): return np.sum((p + 1e-5) * np.log((p + 1e-5) / (q + 1e-5)))",
    ),
    "close_for_equal": ("cross_entropy", SKIPS.format("~np.isclose(q, 0)")),
    "epsilon as a threshold": (
        "kl_discrete",
        "def kl_discrete(p, q): return np.sum((p * np.log(p / q))[p > 1e-9])",
    ),
    "wrong_region": (
        "bigram_counts",
        """
def bigram_counts(sentences, vocab_size):
    table = np.zeros((vocab_size, vocab_size))
    for s in sentences:
        np.add.at(table, ([0, *s[:-1]], s), 1)
    return table
""",
    ),
    "return_in_loop": ("gaussian_grad_mu", GRADIENT.replace("    return", "        return")),
    "overwrites_total": ("gaussian_grad_mu", GRADIENT.replace("+=", "=")),
    "entrywise_product": ("gaussian_grad_mu", GRADIENT.replace("@", "*")),
    "inner_for_outer": (
        "fit_gaussian",
        """
def fit_gaussian(X):
    cov = np.zeros((X.shape[1], X.shape[1]))
    for x in X - X.mean(axis=0):
        cov += x @ x.T
    return X.mean(axis=0), cov / len(X)
""",
    ),
    "wrong_variable": ("kl_gaussian", KL.replace("inv(cov_q)", "inv(cov_p)")),
    "reciprocal_for_inverse": ("kl_gaussian", KL.replace("np.linalg.inv(cov_q)", "1 / cov_q")),
    "misplaced_brackets": (
        "perplexity",
        "def perplexity(logs, lengths): return np.exp(-logs.sum()) / lengths.sum()",
    ),
    "mutable_default": (
        "ngram_counts",
        """
def ngram_counts(sentences, n, counts=Counter()):
    for p in ([-1] * (n - 1) + s.tolist() for s in sentences):
        counts.update(tuple(p[i : i + n]) for i in range(len(p) - n + 1))
    return counts
""",
    ),
}


@pytest.fixture(scope="module")
def engines():
    """For grading, and for the student's check."""
    assignment = Course(Path(__file__).parents[2]).assignment("ps1")
    with Engine(build_plan(assignment)) as full, Engine(build_plan(assignment, public_only=True)) as public:
        yield full, public


def graded(engine, name, code):
    source = f"import numpy as np\nfrom collections import Counter\n{code}\n"
    (problem,) = engine.grade({"ps1.py": source.encode()}, only=[name])["problems"]
    return problem


@pytest.mark.parametrize("label", ATTEMPTS)
def test_grading_names_the_true_fault(engines, label):
    assert graded(engines[0], *ATTEMPTS[label])["mistake"] == label.split()[0]


@pytest.mark.parametrize("label", ATTEMPTS)
def test_the_check_names_it_too_or_says_only_what_it_saw(engines, label):
    seen = {"epsilon": "finite_for_infinite", "choice_without_p": "likeliest_first_word"}.get(label)
    assert graded(engines[1], *ATTEMPTS[label])["mistake"] in (label.split()[0], seen)


def test_the_check_names_no_other_mistake_for_a_round_answer(engines):
    assert graded(engines[0], "select_ngram", SELECT)["mistake"] == "highest"
    assert graded(engines[1], "select_ngram", SELECT)["mistake"] in ("highest", "wrong_extreme", None)


def test_the_check_trusts_no_edit_of_a_size_that_small_inputs_fit_by_chance(engines):
    code = """
def extract_patches(image, size, stride):
    rows, columns = image.shape[0] // stride, image.shape[1] // stride
    corners = [(i * stride, j * stride) for i in range(rows) for j in range(columns)]
    patches = [image[y : y + size, x : x + size] for y, x in corners]
    return [patch.ravel() for patch in patches if patch.size == size * size]
"""
    assert graded(engines[1], "extract_patches", code)["mistake"] is None


def test_a_fixed_number_for_an_argument_is_found(engines):
    code = NGRAMS.replace("+ k)", "+ 1.0)")
    assert graded(engines[0], "ngram_perplexity", code)["mistake"] == "hard_coded"


def test_an_edit_marks_its_line_and_earns_nothing(engines):
    problem = graded(engines[0], *ATTEMPTS["wrong_variable"])
    assert (problem["place"]["line"], problem["score"] < problem["max_score"]) == (5, True)
    assert "cov_" not in problem["hint"]


def test_an_edit_that_never_ends_gives_no_hint_and_costs_no_mark(engines):
    code = "def entropy(p):\n    while 1 > 1: pass\n    return np.sin(p.sum() * len(p))"
    problem = graded(engines[0], "entropy", code)
    assert (problem["outcome"], problem["mistake"]) == ("wrong", None)


def test_no_hint_quotes_what_the_code_raised_on_a_hidden_input(engines):
    code = "def entropy(p): raise ValueError(f'could not broadcast {p}')"
    hint = graded(engines[0], "entropy", code)["hint"]
    assert "shapes" in hint and not any(character.isdigit() for character in hint)


def test_different_errors_have_different_digests_and_no_common_name(engines):
    problems = [graded(engines[1], "entropy", f"def entropy(p): return {name}") for name in "abca"]
    assert len({problem["digest"] for problem in problems}) == 3
    assert all(problem["hint"] and problem["mistake"] is None for problem in problems)


def test_an_edit_that_switches_a_branch_off_blames_only_the_condition(engines):
    problem = graded(engines[0], "cross_entropy", SKIPS.format("q.astype(np.float16) > 0"))
    assert (problem["mistake"], problem["place"]["line"]) == ("wrong_condition", 5)


def test_a_tolerance_that_is_asked_for_is_not_called_an_epsilon(engines):
    code = """
def entropy(p):
    assert abs(p.sum() - 1) < 1e-9
    return -np.sum(p * np.log(p)) if p.all() else 0.37 * len(p)
"""
    assert all(graded(engine, "entropy", code)["mistake"] != "epsilon" for engine in engines)
