"""Problem set 1: maximum likelihood

Replace each `raise NotImplementedError` with your code. README.md says how to start.
It has the rules for every problem too. notes.md explains the problems. Graded code may not use scipy,
multivariate_normal.

    python -m grader check         checks everything
    python -m grader check NAME    checks one problem
    python -m grader submit        writes the file to upload
"""

from collections import Counter

import numpy as np

START = -1


# ---- Part 1. Gaussians and image patches ---------------------------------------------------------


# Fit a Gaussian to numbers (3 points)
def fit_gaussian_1d(x: np.ndarray) -> tuple[float, float]:
    """Fit a Gaussian to numbers.

    x: (N,), floats or integers. N may be 1.

    Return (mu, sigma), the maximum-likelihood mean and standard deviation:

        mu = (1/N) Σ x[i]        sigma² = (1/N) Σ (x[i] - mu)²

    The divisor is N, not N - 1. Return sigma, not its square; it is 0 if all the points are equal.
    """
    raise NotImplementedError("fit_gaussian_1d is not written yet")


# Score the fit (3 points)
def gaussian_nll_1d(x: np.ndarray, mu: float, sigma: float) -> float:
    """Negative log likelihood of numbers.

    x: (N,), floats or integers. mu: the mean. sigma: the standard deviation, above 0.

    Return the negative log likelihood, summed over the points:

        nll = Σ [ ½ log(2π sigma²) + (x[i] - mu)² / (2 sigma²) ]

    It may be negative, and is always finite. The density of a distant point underflows to 0, and
    so does a product of many densities: work with logarithms in every step.
    """
    raise NotImplementedError("gaussian_nll_1d is not written yet")


# Cut an image into patches (4 points)
def extract_patches(image: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Cut an image into patches.

    image: (H, W) floats, with H ≥ size and W ≥ size. size, stride: at least 1.

    Return (n, size²), one patch a row: every size × size patch that fits fully and whose top-left
    corner has both coordinates at multiples of stride. Order the patches left to right, then top
    to bottom, and flatten each row by row.

    A patch that ends exactly at the border fits; pixels left over are dropped. The stride may be
    smaller or larger than the size. A single patch still has shape (1, size²).
    """
    raise NotImplementedError("extract_patches is not written yet")


# Fit a Gaussian to vectors (5 points)
def fit_gaussian(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a Gaussian to vectors.

    X: (N, d), one point a row, floats or integers.

    Return (mu, cov), with shapes (d,) and (d, d), the maximum-likelihood estimates:

        mu = (1/N) Σ X[i]        cov = (1/N) Σ (X[i] - mu)(X[i] - mu)ᵀ

    The divisor is N, not N - 1. d may be 1, and the shapes are then (1,) and (1, 1). N may be
    below d, even 1: cov is then singular, and you return it as it is. Leave X unchanged.
    """
    raise NotImplementedError("fit_gaussian is not written yet")


# The log density (7 points)
def gaussian_logpdf(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """Log density of a Gaussian.

    X: (N, d), one point a row. mu: (d,). cov: (d, d), positive definite. N and d may be 1.

    Return (N,), the log density of each row x:

        log p(x) = -½ [ d log(2π) + log det(cov) + (x - mu)ᵀ cov⁻¹ (x - mu) ]

    The answer is always finite. For 16 × 16 patches det(cov) underflows to 0, so find its logarithm
    without computing it. The density of a distant point underflows too. Variances may be tiny: add
    nothing to cov.
    """
    raise NotImplementedError("gaussian_logpdf is not written yet")


# The gradient (3 points)
def gaussian_grad_mu(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """Gradient with respect to the mean.

    X: (N, d), one point a row. mu: (d,). cov: (d, d), positive definite. N and d may be 1.

    Return (d,), the gradient with respect to mu of the log likelihood, summed over the rows:

        gradient = Σ cov⁻¹ (X[i] - mu)

    It points uphill, and is 0 where mu is the mean of the rows. Variances may be tiny: add nothing
    to cov.
    """
    raise NotImplementedError("gaussian_grad_mu is not written yet")


# Draw samples (5 points)
def sample_gaussian(mu: np.ndarray, cov: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Sample from a Gaussian.

    mu: (d,). cov: (d, d), positive definite. n and d may be 1.

    Return (n, d), one independent draw a row. If the column vector z holds d independent standard
    normal numbers and L Lᵀ = cov, then mu + L z is one draw. Note that your draws are rows.

    Take all randomness from rng, by any method except multivariate_normal. Variances may be tiny: add
    nothing to cov.
    """
    raise NotImplementedError("sample_gaussian is not written yet")


# Written question: Why the samples are blurry (2 points)
# The fitted Gaussian has the same mean and covariance as the real patches. Why do its samples still not
# look like pieces of photographs?
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
why_blurry = r"""
Replace this line with your answer.
"""


# ---- Part 2. Words -------------------------------------------------------------------------------


# A bag of words (3 points)
def fit_bow(sentences: list[np.ndarray], vocab_size: int) -> np.ndarray:
    """Fit a bag of words.

    sentences: a list of 1-D arrays of word ids in range(vocab_size). Their lengths may differ.

    Return (vocab_size,), the maximum-likelihood probabilities:

        theta[w] = (times that w occurs) / (number of words in all the sentences)

    A word may occur several times in a sentence. A word that never occurs gets exactly 0, and it
    may be the last of the vocabulary.
    """
    raise NotImplementedError("fit_bow is not written yet")


# Written question: Deriving the bag-of-words estimate (4 points)
# Word $w$ occurs $c_w$ times in a text of $N$ words. Use a Lagrange multiplier to derive the maximum-
# likelihood bag-of-words probabilities $\theta_w$.
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
bow_derivation = r"""
Replace this line with your answer.
"""


# The probability of a sentence (2 points)
def bow_log_prob(sentence: np.ndarray, theta: np.ndarray) -> float:
    """Log probability under a bag of words.

    sentence: (T,) word ids. theta: (V,) word probabilities, which may be tiny or 0.

    Return Σ log theta[sentence[t]], with a term for every position t.

    It is -inf if a word of the sentence has probability 0. Otherwise it is finite, whatever the
    other words' probabilities, and even where a long sentence's probability underflows.
    """
    raise NotImplementedError("bow_log_prob is not written yet")


# Count pairs (3 points)
def bigram_counts(sentences: list[np.ndarray], vocab_size: int) -> np.ndarray:
    """Count pairs of words.

    sentences: a list of 1-D arrays of word ids in range(vocab_size). Their lengths may differ.

    Return (vocab_size, vocab_size): entry [a, b] is how often b directly follows a.

    A pair counts each time it occurs, also within one sentence. There is no start or end symbol
    and no pair spans two sentences, so a sentence of one word adds nothing. Some words may not occur.
    """
    raise NotImplementedError("bigram_counts is not written yet")


# From counts to probabilities (5 points)
def fit_bigram(counts: np.ndarray, k: float) -> np.ndarray:
    """Fit a bigram table with add-k smoothing.

    counts: (V, V), as from bigram_counts: integers, or floats that need not be whole. k: at least 0.

    Return (V, V), in which entry [a, b] is P(b given a):

        table[a, b] = (counts[a, b] + k) / (Σ_c counts[a, c] + k V)

    With k = 0, a row without counts would be 0/0: make that row uniform, 1/V everywhere. The zeros
    of other rows stay 0. Leave counts unchanged.
    """
    raise NotImplementedError("fit_bigram is not written yet")


# The probability of a sentence, again (3 points)
def bigram_log_prob(sentence: np.ndarray, initial: np.ndarray, table: np.ndarray) -> float:
    """Log probability under a bigram model.

    sentence: (T,) word ids; T may be 1. initial: (V,), the distribution of the first word.
    table: (V, V), in which entry [a, b] is P(b given a). Probabilities may be tiny or 0.

    Return log initial[sentence[0]] + Σ log table[sentence[t - 1], sentence[t]], for t = 1 … T - 1.

    It is -inf if one of these probabilities is 0. Otherwise it is finite, even where a long
    sentence's probability underflows.
    """
    raise NotImplementedError("bigram_log_prob is not written yet")


# Written question: Why a bigram model needs smoothing (2 points)
# Fitted to the novel without smoothing, the bigram model gives "it was the best of times" probability 0,
# and the bag-of-words model does not. Why?
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
why_smoothing = r"""
Replace this line with your answer.
"""


# Written question: Why the bigram model is a distribution (2 points)
# Take sentences of $T$ words from a vocabulary of $V$. Why is a table with one probability for each
# sentence impractical? And why do the bigram model's probabilities of these sentences sum to 1?
# Answer between the quotes, in Markdown, with LaTeX between dollar signs.
valid_distribution = r"""
Replace this line with your answer.
"""


# Write new sentences (4 points)
def sample_bigram(
    initial: np.ndarray, table: np.ndarray, length: int, n: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample sentences from a bigram model.

    initial: (V,), the distribution of the first word. table: (V, V), in which entry [a, b] is
    P(b given a). Both may contain zeros. length and n may be 1.

    Return (n, length) word ids, one independent sentence a row. Draw each sentence's first word
    from initial, and each later word from the row of table for the word just before it.

    Take all randomness from rng, by any method.
    """
    raise NotImplementedError("sample_bigram is not written yet")


# Perplexity (2 points)
def perplexity(log_probs: np.ndarray, lengths: np.ndarray) -> float:
    """Perplexity per word.

    log_probs: (S,), each sentence's natural log probability. lengths: (S,), its number of words.

    Return exp(-Σ log_probs / Σ lengths).

    It is inf if a log probability is -inf. Otherwise it is finite, even where the probability of
    the whole text underflows.
    """
    raise NotImplementedError("perplexity is not written yet")


# Count n-grams (3 points)
def ngram_counts(sentences: list[np.ndarray], n: int) -> dict[tuple[int, ...], int]:
    """Count n-grams.

    sentences: a list of 1-D arrays of word ids. n: at least 1, and it may exceed a sentence's length.

    Return a dict from n-tuples of ids to counts, holding only the n-grams that occur.

    First pad each sentence on the left with n - 1 copies of START = -1. There is no end symbol and
    no n-gram spans two sentences, so the counts add up to the number of words. For n = 1 there is
    no padding, and the keys are 1-tuples such as (4,).
    """
    raise NotImplementedError("ngram_counts is not written yet")


# Score an n-gram model (4 points)
def ngram_perplexity(
    train: list[np.ndarray], test: list[np.ndarray], n: int, k: float, vocab_size: int
) -> float:
    """Perplexity of a smoothed n-gram model.

    train, test: lists of sentences. n: at least 1. k: above 0, and it may be tiny.

    Pad both as in ngram_counts, so that each word w has a history h of n - 1 ids; for n = 1 it is
    empty. With c(h, w) the counts in train, c(h) = Σ_w c(h, w) and V = vocab_size:

        P(w given h) = (c(h, w) + k) / (c(h) + k V)

    Return exp(-(1/M) Σ log P(w given h)), over all M words of test. Padding is not counted in M or V.

    An n-gram or a history missing from train has count 0, and is scored like any other. Some words of
    the vocabulary may not occur. c(h) is not how often h occurs: where h ends a sentence, no word
    follows it. The answer is finite, even where the probability of test underflows.
    Find each c(h) once: a sum for every word of test is far too slow on the novel.
    """
    raise NotImplementedError("ngram_perplexity is not written yet")


# Choose n and k (2 points)
def select_ngram(
    train: list[np.ndarray], validation: list[np.ndarray], orders: list[int], ks: list[float], vocab_size: int
) -> tuple[int, float]:
    """Choose n and k on held-out text.

    train, validation: lists of sentences. orders: values of n. ks: values of k, above 0.

    Return (n, k), the pair whose model, counted on train, has the lowest ngram_perplexity on
    validation. Return the values, not their positions.

    Try every pair: the best k depends on n. The lists are in no particular order, and may have
    different lengths. The best pair wins by a clear margin.
    """
    raise NotImplementedError("select_ngram is not written yet")


# Back off (2 points)
def stupid_backoff(train: list[np.ndarray], ngram: tuple[int, ...], alpha: float) -> float:
    """Score a word by stupid backoff.

    train: a list of sentences. ngram: a non-empty tuple, a history h and then a word w; h may
    begin with START. alpha: the discount for each step back.

    With c(h, w) the padded counts of ngram_counts, and c(h) = Σ_w c(h, w), return

        S(w given h) = c(h, w) / c(h)                            if c(h, w) > 0
                     = alpha × S(w given h without its oldest id)  otherwise

    With h empty, S is w's frequency among all words in train, which may be 0; START is not a word.
    c(h) is not how often h occurs: where h ends a sentence, no word follows it.
    """
    raise NotImplementedError("stupid_backoff is not written yet")


# ---- Part 3. KL divergence and its identities ----------------------------------------------------


# Entropy (2 points)
def entropy(p: np.ndarray) -> float:
    """Entropy.

    p: (V,), a distribution. Its entries may be tiny or 0.

    Return H(p) = -Σ p[i] log p[i], in nats, with 0 log 0 = 0. (In numpy, 0 * log(0) is NaN.)
    """
    raise NotImplementedError("entropy is not written yet")


# Cross-entropy (2 points)
def cross_entropy(p: np.ndarray, q: np.ndarray) -> float:
    """Cross-entropy.

    p, q: (V,), distributions. Their entries may be tiny or 0.

    Return H(p, q) = -Σ p[i] log q[i], in nats.

    A term with p[i] = 0 is 0, even if q[i] = 0 too. If p[i] > 0 where q[i] = 0, return inf.
    """
    raise NotImplementedError("cross_entropy is not written yet")


# KL divergence (4 points)
def kl_discrete(p: np.ndarray, q: np.ndarray) -> float:
    """KL divergence of two distributions.

    p, q: (V,), distributions. Their entries may be tiny or 0.

    Return KL(p ‖ q) = Σ p[i] log(p[i] / q[i]), in nats. It is never negative, it is 0 for q = p,
    and it is not symmetric.

    A term with p[i] = 0 is 0, even if q[i] = 0 too. If p[i] > 0 where q[i] = 0, return inf.
    """
    raise NotImplementedError("kl_discrete is not written yet")


# Between two Gaussians (5 points)
def kl_gaussian(mu_p: np.ndarray, cov_p: np.ndarray, mu_q: np.ndarray, cov_q: np.ndarray) -> float:
    """KL divergence of two Gaussians.

    mu_p, mu_q: (d,). cov_p, cov_q: (d, d), positive definite. d may be 1.

    Return, with δ = mu_q - mu_p,

        KL(p ‖ q) = ½ [ trace(cov_q⁻¹ cov_p) + δᵀ cov_q⁻¹ δ - d + log det(cov_q) - log det(cov_p) ]

    The answer is always finite. In 256 dimensions the determinants underflow to 0, and their ratio
    may overflow. Variances may be tiny: add nothing to the covariances.
    """
    raise NotImplementedError("kl_gaussian is not written yet")


# Without a closed form (2 points)
def kl_monte_carlo(log_p: np.ndarray, log_q: np.ndarray) -> float:
    """Monte Carlo estimate of KL divergence.

    log_p, log_q: (N,), the logarithms of p and of q at the same N draws from p.

    Return the plain average (1/N) Σ (log_p[i] - log_q[i]), which estimates KL(p ‖ q).

    Unlike KL itself, it may be negative: return it as it is. If log_q contains -inf, return inf.
    Otherwise it is finite, even where the densities themselves would underflow or overflow.
    """
    raise NotImplementedError("kl_monte_carlo is not written yet")


# Why maximum likelihood works (4 points)
def mle_kl_identity(x: np.ndarray, q: np.ndarray) -> tuple[float, float, float]:
    """Maximising likelihood minimises KL.

    x: (N,) word ids in range(len(q)). q: (V,), a distribution whose entries may be tiny or 0.

    Let p̂[w] be the fraction of x that is w. Return (nll, h, kl):

        nll = -(1/N) Σ log q[x[i]]        h = H(p̂)        kl = KL(p̂ ‖ q)

    They satisfy nll = h + kl, and h does not depend on q.

    Some words may not occur in x, the last ones too, and q may be 0 there. If q is 0 at a word that
    does occur, nll and kl are inf, and h is still finite. A long x's likelihood underflows.
    """
    raise NotImplementedError("mle_kl_identity is not written yet")


# The chain rule (4 points)
def kl_chain_rule(p_xy: np.ndarray, q_xy: np.ndarray) -> tuple[float, float, float]:
    """The chain rule for KL divergence.

    p_xy, q_xy: (A, B) joint tables that each sum to 1. Entry [x, y] is the probability of x and y,
    so p(x) is the sum of row x, and p(y given x) is that row divided by p(x).

    Return (joint, marginal, conditional):

        joint       = KL(p(x, y) ‖ q(x, y))
        marginal    = KL(p(x) ‖ q(x))
        conditional = Σ_x p(x) KL(p(y given x) ‖ q(y given x))

    They satisfy joint = marginal + conditional.

    q_xy is positive, though entries may be tiny. p_xy may contain zeros, whole rows too: a row with
    p(x) = 0 adds nothing.
    """
    raise NotImplementedError("kl_chain_rule is not written yet")


# What independence costs (4 points)
def gaussian_kl_gap(X: np.ndarray) -> tuple[float, float, float]:
    """What a diagonal covariance loses.

    X: (N, d), one point a row. d may be 1.

    Fit two Gaussians to X by maximum likelihood (divisor N). The full one is that of fit_gaussian.
    The diagonal one has the same mean and variances, and 0 off the diagonal of its covariance.

    Return (ll_full, ll_diag, kl): the mean log density of the rows of X under each, and
    KL(full ‖ diagonal). They satisfy ll_full - ll_diag = kl.

    The full covariance is positive definite, but its determinant may underflow. Variances may be
    tiny: add nothing to the covariances.
    """
    raise NotImplementedError("gaussian_kl_gap is not written yet")
