"""Problem set 1: maximum likelihood."""

from collections import Counter

import numpy as np

START = -1


def fit_gaussian_1d(x: np.ndarray) -> tuple[float, float]:
    """Fit a Gaussian to numbers.

    x: (N,), floats or integers. N may be 1.

    Return (mu, sigma), the maximum-likelihood mean and standard deviation:

        mu = (1/N) Σ x[i]        sigma² = (1/N) Σ (x[i] - mu)²

    The divisor is N, not N - 1. Return sigma, not its square; it is 0 if all the points are equal.
    """
    mu = x.mean()
    sigma = np.sqrt(np.mean((x - mu) ** 2))
    return mu, sigma


def gaussian_nll_1d(x: np.ndarray, mu: float, sigma: float) -> float:
    """Negative log likelihood of numbers.

    x: (N,), floats or integers. mu: the mean. sigma: the standard deviation, above 0.

    Return the negative log likelihood, summed over the points:

        nll = Σ [ ½ log(2π sigma²) + (x[i] - mu)² / (2 sigma²) ]

    It may be negative, and is always finite. The density of a distant point underflows to 0, and
    so does a product of many densities: work with logarithms in every step.
    """
    nll = np.sum(0.5 * np.log(2 * np.pi * sigma**2) + (x - mu) ** 2 / (2 * sigma**2))
    return nll


def extract_patches(image: np.ndarray, size: int, stride: int) -> np.ndarray:
    """Cut an image into patches.

    image: (H, W) floats, with H ≥ size and W ≥ size. size, stride: at least 1.

    Return (n, size²), one patch a row: every size × size patch that fits fully and whose top-left
    corner has both coordinates at multiples of stride. Order the patches left to right, then top
    to bottom, and flatten each row by row.

    A patch that ends exactly at the border fits; pixels left over are dropped. The stride may be
    smaller or larger than the size. A single patch still has shape (1, size²).
    """
    height, width = image.shape
    tops = range(0, height - size + 1, stride)
    lefts = range(0, width - size + 1, stride)
    patches = np.array(
        [image[top : top + size, left : left + size].ravel() for top in tops for left in lefts]
    )
    return patches


def fit_gaussian(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a Gaussian to vectors.

    X: (N, d), one point a row, floats or integers.

    Return (mu, cov), with shapes (d,) and (d, d), the maximum-likelihood estimates:

        mu = (1/N) Σ X[i]        cov = (1/N) Σ (X[i] - mu)(X[i] - mu)ᵀ

    The divisor is N, not N - 1. d may be 1, and the shapes are then (1,) and (1, 1). N may be
    below d, even 1: cov is then singular, and you return it as it is. Leave X unchanged.
    """
    mu = X.mean(axis=0)
    centred = X - mu
    cov = centred.T @ centred / len(X)
    return mu, cov


def gaussian_logpdf(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """Log density of a Gaussian.

    X: (N, d), one point a row. mu: (d,). cov: (d, d), positive definite. N and d may be 1.

    Return (N,), the log density of each row x:

        log p(x) = -½ [ d log(2π) + log det(cov) + (x - mu)ᵀ cov⁻¹ (x - mu) ]

    The answer is always finite. For 16 × 16 patches det(cov) underflows to 0, so find its logarithm
    without computing it. The density of a distant point underflows too. Variances may be tiny: add
    nothing to cov.
    """
    centred = X - mu
    _, log_det = np.linalg.slogdet(cov)
    distances = np.sum(centred * np.linalg.solve(cov, centred.T).T, axis=1)
    log_density = -0.5 * (len(mu) * np.log(2 * np.pi) + log_det + distances)
    return log_density


def gaussian_grad_mu(X: np.ndarray, mu: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """Gradient with respect to the mean.

    X: (N, d), one point a row. mu: (d,). cov: (d, d), positive definite. N and d may be 1.

    Return (d,), the gradient with respect to mu of the log likelihood, summed over the rows:

        gradient = Σ cov⁻¹ (X[i] - mu)

    It points uphill, and is 0 where mu is the mean of the rows. Variances may be tiny: add nothing
    to cov.
    """
    gradient = np.linalg.solve(cov, np.sum(X - mu, axis=0))
    return gradient


def sample_gaussian(mu: np.ndarray, cov: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Sample from a Gaussian.

    mu: (d,). cov: (d, d), positive definite. n and d may be 1.

    Return (n, d), one independent draw a row. If the column vector z holds d independent standard
    normal numbers and L Lᵀ = cov, then mu + L z is one draw. Note that your draws are rows.

    Take all randomness from rng, by any method except multivariate_normal. Variances may be tiny: add
    nothing to cov.
    """
    z = rng.standard_normal((n, len(mu)))
    samples = mu + z @ np.linalg.cholesky(cov).T
    return samples


def fit_bow(sentences: list[np.ndarray], vocab_size: int) -> np.ndarray:
    """Fit a bag of words.

    sentences: a list of 1-D arrays of word ids in range(vocab_size). Their lengths may differ.

    Return (vocab_size,), the maximum-likelihood probabilities:

        theta[w] = (times that w occurs) / (number of words in all the sentences)

    A word may occur several times in a sentence. A word that never occurs gets exactly 0, and it
    may be the last of the vocabulary.
    """
    words = np.concatenate(sentences)
    theta = np.bincount(words, minlength=vocab_size) / len(words)
    return theta


def bow_log_prob(sentence: np.ndarray, theta: np.ndarray) -> float:
    """Log probability under a bag of words.

    sentence: (T,) word ids. theta: (V,) word probabilities, which may be tiny or 0.

    Return Σ log theta[sentence[t]], with a term for every position t.

    It is -inf if a word of the sentence has probability 0. Otherwise it is finite, whatever the
    other words' probabilities, and even where a long sentence's probability underflows.
    """
    log_prob = np.sum(_log(theta[sentence]))
    return log_prob


def bigram_counts(sentences: list[np.ndarray], vocab_size: int) -> np.ndarray:
    """Count pairs of words.

    sentences: a list of 1-D arrays of word ids in range(vocab_size). Their lengths may differ.

    Return (vocab_size, vocab_size): entry [a, b] is how often b directly follows a.

    A pair counts each time it occurs, also within one sentence. There is no start or end symbol
    and no pair spans two sentences, so a sentence of one word adds nothing. Some words may not occur.
    """
    counts = np.zeros((vocab_size, vocab_size), dtype=int)
    for sentence in sentences:
        for a, b in zip(sentence, sentence[1:]):
            counts[a, b] += 1
    return counts


def fit_bigram(counts: np.ndarray, k: float) -> np.ndarray:
    """Fit a bigram table with add-k smoothing.

    counts: (V, V), as from bigram_counts: integers, or floats that need not be whole. k: at least 0.

    Return (V, V), in which entry [a, b] is P(b given a):

        table[a, b] = (counts[a, b] + k) / (Σ_c counts[a, c] + k V)

    With k = 0, a row without counts would be 0/0: make that row uniform, 1/V everywhere. The zeros
    of other rows stay 0. Leave counts unchanged.
    """
    smoothed = counts + k
    smoothed[smoothed.sum(axis=1) == 0] = 1
    table = smoothed / smoothed.sum(axis=1, keepdims=True)
    return table


def bigram_log_prob(sentence: np.ndarray, initial: np.ndarray, table: np.ndarray) -> float:
    """Log probability under a bigram model.

    sentence: (T,) word ids; T may be 1. initial: (V,), the distribution of the first word.
    table: (V, V), in which entry [a, b] is P(b given a). Probabilities may be tiny or 0.

    Return log initial[sentence[0]] + Σ log table[sentence[t - 1], sentence[t]], for t = 1 … T - 1.

    It is -inf if one of these probabilities is 0. Otherwise it is finite, even where a long
    sentence's probability underflows.
    """
    log_prob = _log(initial[sentence[0]]) + np.sum(_log(table[sentence[:-1], sentence[1:]]))
    return log_prob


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
    sentences = np.zeros((n, length), dtype=int)
    cumulative = np.cumsum(initial)
    for t in range(length):
        # The word drawn is the first whose cumulative probability exceeds a uniform number.
        sentences[:, t] = np.argmax(cumulative > rng.random((n, 1)), axis=1)
        cumulative = np.cumsum(table[sentences[:, t]], axis=1)
    return sentences


def perplexity(log_probs: np.ndarray, lengths: np.ndarray) -> float:
    """Perplexity per word.

    log_probs: (S,), each sentence's natural log probability. lengths: (S,), its number of words.

    Return exp(-Σ log_probs / Σ lengths).

    It is inf if a log probability is -inf. Otherwise it is finite, even where the probability of
    the whole text underflows.
    """
    return np.exp(-np.sum(log_probs) / np.sum(lengths))


def ngram_counts(sentences: list[np.ndarray], n: int) -> dict[tuple[int, ...], int]:
    """Count n-grams.

    sentences: a list of 1-D arrays of word ids. n: at least 1, and it may exceed a sentence's length.

    Return a dict from n-tuples of ids to counts, holding only the n-grams that occur.

    First pad each sentence on the left with n - 1 copies of START = -1. There is no end symbol and
    no n-gram spans two sentences, so the counts add up to the number of words. For n = 1 there is
    no padding, and the keys are 1-tuples such as (4,).
    """
    counts: Counter[tuple[int, ...]] = Counter()
    for sentence in sentences:
        padded = [START] * (n - 1) + [int(word) for word in sentence]
        counts.update(tuple(padded[t : t + n]) for t in range(len(sentence)))
    return counts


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
    counts = ngram_counts(train, n)
    totals: Counter[tuple[int, ...]] = Counter()
    for ngram, count in counts.items():
        totals[ngram[:-1]] += count
    log_prob = 0.0
    for ngram, times in ngram_counts(test, n).items():
        log_prob += times * np.log((counts.get(ngram, 0) + k) / (totals[ngram[:-1]] + k * vocab_size))
    return np.exp(-log_prob / sum(len(sentence) for sentence in test))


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
    _, n, k = min((ngram_perplexity(train, validation, n, k, vocab_size), n, k) for n in orders for k in ks)
    return n, k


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
    counts = ngram_counts(train, len(ngram))
    if ngram not in counts:
        return alpha * stupid_backoff(train, ngram[1:], alpha) if len(ngram) > 1 else 0.0
    score = counts[ngram] / sum(count for other, count in counts.items() if other[:-1] == ngram[:-1])
    return score


def entropy(p: np.ndarray) -> float:
    """Entropy.

    p: (V,), a distribution. Its entries may be tiny or 0.

    Return H(p) = -Σ p[i] log p[i], in nats, with 0 log 0 = 0. (In numpy, 0 * log(0) is NaN.)
    """
    support = p > 0
    h = -np.sum(p[support] * np.log(p[support]))
    return h


def cross_entropy(p: np.ndarray, q: np.ndarray) -> float:
    """Cross-entropy.

    p, q: (V,), distributions. Their entries may be tiny or 0.

    Return H(p, q) = -Σ p[i] log q[i], in nats.

    A term with p[i] = 0 is 0, even if q[i] = 0 too. If p[i] > 0 where q[i] = 0, return inf.
    """
    support = p > 0
    h = -np.sum(p[support] * _log(q[support]))
    return h


def kl_discrete(p: np.ndarray, q: np.ndarray) -> float:
    """KL divergence of two distributions.

    p, q: (V,), distributions. Their entries may be tiny or 0.

    Return KL(p ‖ q) = Σ p[i] log(p[i] / q[i]), in nats. It is never negative, it is 0 for q = p,
    and it is not symmetric.

    A term with p[i] = 0 is 0, even if q[i] = 0 too. If p[i] > 0 where q[i] = 0, return inf.
    """
    support = p > 0
    kl = np.sum(p[support] * (np.log(p[support]) - _log(q[support])))
    return kl


def kl_gaussian(mu_p: np.ndarray, cov_p: np.ndarray, mu_q: np.ndarray, cov_q: np.ndarray) -> float:
    """KL divergence of two Gaussians.

    mu_p, mu_q: (d,). cov_p, cov_q: (d, d), positive definite. d may be 1.

    Return, with δ = mu_q - mu_p,

        KL(p ‖ q) = ½ [ trace(cov_q⁻¹ cov_p) + δᵀ cov_q⁻¹ δ - d + log det(cov_q) - log det(cov_p) ]

    The answer is always finite. In 256 dimensions the determinants underflow to 0, and their ratio
    may overflow. Variances may be tiny: add nothing to the covariances.
    """
    shift = mu_q - mu_p
    trace = np.trace(np.linalg.solve(cov_q, cov_p))
    distance = shift @ np.linalg.solve(cov_q, shift)
    _, log_det_p = np.linalg.slogdet(cov_p)
    _, log_det_q = np.linalg.slogdet(cov_q)
    kl = 0.5 * (trace + distance - len(shift) + log_det_q - log_det_p)
    return kl


def kl_monte_carlo(log_p: np.ndarray, log_q: np.ndarray) -> float:
    """Monte Carlo estimate of KL divergence.

    log_p, log_q: (N,), the logarithms of p and of q at the same N draws from p.

    Return the plain average (1/N) Σ (log_p[i] - log_q[i]), which estimates KL(p ‖ q).

    Unlike KL itself, it may be negative: return it as it is. If log_q contains -inf, return inf.
    Otherwise it is finite, even where the densities themselves would underflow or overflow.
    """
    estimate = np.mean(log_p - log_q)
    return estimate


def mle_kl_identity(x: np.ndarray, q: np.ndarray) -> tuple[float, float, float]:
    """Maximising likelihood minimises KL.

    x: (N,) word ids in range(len(q)). q: (V,), a distribution whose entries may be tiny or 0.

    Let p̂[w] be the fraction of x that is w. Return (nll, h, kl):

        nll = -(1/N) Σ log q[x[i]]        h = H(p̂)        kl = KL(p̂ ‖ q)

    They satisfy nll = h + kl, and h does not depend on q.

    Some words may not occur in x, the last ones too, and q may be 0 there. If q is 0 at a word that
    does occur, nll and kl are inf, and h is still finite. A long x's likelihood underflows.
    """
    empirical = fit_bow([x], len(q))
    nll = -bow_log_prob(x, q) / len(x)
    h = entropy(empirical)
    kl = kl_discrete(empirical, q)
    return nll, h, kl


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
    p_x, q_x = p_xy.sum(axis=1), q_xy.sum(axis=1)
    joint = kl_discrete(p_xy.ravel(), q_xy.ravel())
    marginal = kl_discrete(p_x, q_x)
    conditional = sum(p_x[x] * kl_discrete(p_xy[x] / p_x[x], q_xy[x] / q_x[x]) for x in np.flatnonzero(p_x))
    return joint, marginal, conditional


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
    mu, full = fit_gaussian(X)
    diagonal = np.diag(np.diag(full))
    ll_full = gaussian_logpdf(X, mu, full).mean()
    ll_diag = gaussian_logpdf(X, mu, diagonal).mean()
    kl = kl_gaussian(mu, full, mu, diagonal)
    return ll_full, ll_diag, kl


def _log(probabilities: np.ndarray) -> np.ndarray:
    """np.log without its warning at 0, where -inf is the right answer."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
