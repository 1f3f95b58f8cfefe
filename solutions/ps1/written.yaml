format: 1
questions:
  - name: why_blurry
    title: Why the samples are blurry
    points: 2
    question: >-
      The fitted Gaussian has the same mean and covariance as the real patches. Why do its samples
      still not look like pieces of photographs?
    model_answer: >-
      A Gaussian is fixed by its mean and covariance, so it learns that nearby pixels are alike and
      nothing beyond such pairwise, linear dependence. Real patches are a mixture of kinds: most are
      nearly flat, and a few hold a sharp edge or a texture, which takes many pixels changing together.
      One bell with light tails cannot choose between kinds. Each sample adds a little of every
      direction of variation at once, and so looks like a cloud.
    rubric:
      - text: Says that a Gaussian captures only means and pairwise (second-order) dependence
        points: 1
      - text: Names something in real patches that this misses, such as edges, heavy tails or several modes
        points: 1

  - name: why_smoothing
    title: Why a bigram model needs smoothing
    points: 2
    question: >-
      Fitted to the novel without smoothing, the bigram model gives "it was the best of times"
      probability 0, and the bag-of-words model does not. Why?
    model_answer: >-
      The bigram probability is a product with one factor for each adjacent pair. The pair "of times"
      is not in the training text, so its maximum-likelihood probability is 0, and one zero factor makes
      the product 0. The bag-of-words model ignores order and has one factor for each word. All six
      words occur in the text, so every factor is positive.
    rubric:
      - text: An unseen pair has estimate 0, and one zero factor makes the whole product 0
        points: 1
      - text: The bag-of-words model needs only that each word occurs somewhere, and each does
        points: 1

  - name: valid_distribution
    title: Why the bigram model is a distribution
    points: 2
    question: >-
      Take sentences of $T$ words from a vocabulary of $V$. Why is a table with one probability for
      each sentence impractical? And why do the bigram model's probabilities of these sentences sum to 1?
    model_answer: >-
      There are $V^T$ sentences: about $10^{33}$ for $V = 2000$ and $T = 10$. No memory holds that table,
      and no text is long enough to estimate it. The bigram model gives
      $p(w_1) \prod_{t=2}^{T} p(w_t \mid w_{t-1})$, which is never negative. Sum over $w_T$ first: it
      appears only in the last factor, a row of the table, which sums to 1. The same then holds for
      $w_{T-1}$, and so on, until only $\sum_{w_1} p(w_1) = 1$ is left.
    rubric:
      - text: The table has V to the power T entries, too many to store or to estimate
        points: 1
      - text: Each factor is a normalised conditional, so summing out the words from last to first gives 1
        points: 1

  - name: bow_derivation
    title: Deriving the bag-of-words estimate
    points: 4
    question: >-
      Word $w$ occurs $c_w$ times in a text of $N$ words. Use a Lagrange multiplier to derive the
      maximum-likelihood bag-of-words probabilities $\theta_w$.
    model_answer: >-
      We maximise the log likelihood $\sum_w c_w \log \theta_w$ subject to $\sum_w \theta_w = 1$.
      The Lagrangian is $L = \sum_w c_w \log \theta_w + \lambda (1 - \sum_w \theta_w)$. Setting
      $\partial L / \partial \theta_w = c_w / \theta_w - \lambda$ to 0 gives $\theta_w = c_w / \lambda$.
      The constraint then gives $\lambda = \sum_w c_w = N$, so $\theta_w = c_w / N$. The log likelihood
      is concave, so this is its maximum. A word with $c_w = 0$ adds nothing to the sum and gets 0.
    rubric:
      - text: Writes the log likelihood in terms of the counts
        points: 1
      - text: Forms the Lagrangian with the constraint that the probabilities sum to 1
        points: 1
      - text: Sets the derivative to 0 and finds each probability proportional to its count
        points: 1
      - text: Finds the multiplier from the constraint and concludes count / N
        points: 1
