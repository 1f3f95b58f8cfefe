"""Made-up answers to PS2, model-written, as bodies of its functions or values of its variables."""

JOINT = "j = np.array(log_joint(X, weights, means, covs)); t = np.array(log_sum_exp(j))[:, None]; "
STEP = "m_step(X, np.array(responsibilities(X, self.weights, self.means, self.covs)))"
DRAW = (
    "rows = self.means[k] + np.einsum('nij,nj->ni', np.linalg.cholesky(self.covs)[k], "
    "rng.normal(size=self.means[k].shape)); return rows"
)
CHOSEN = "rng.choice(len(self.weights), n, p=self.weights)"
START = "m = Mixture(np.ones(k) / k, {}, np.array([np.atleast_2d(np.cov(X.T))] * k)); "
STEPS = "[m.em_step(X) for _ in range({})]; return m.weights, m.means, m.covs"
ROWS = "X[rng.choice(len(X), k, replace=False)]"
THREE = "['species', 'bill_length_mm', 'flipper_length_mm']"
FLIPPERS = "complete.flipper_length_mm"
POINTS, MEANS = "plt.scatter(*X.T, c=labels); ", "plt.scatter(*means.T, c='r', marker='x'); "
K_MEANS = """
means = X[rng.choice(len(X), k, replace=False)]
for _ in range(20):
    nearest = ((X[:, None] - means) ** 2).sum(2).argmin(1)
    weights, means, covs = m_step(X, np.eye(k)[nearest])
return weights, means, covs
"""
STRATIFIED = (
    "[complete.groupby('species').sample(frac=1, replace=True).flipper_length_mm.mean() for _ in range(1000)]"
)
LABELS = "plt.xlabel('a'); plt.ylabel('b'); "

RIGHT = {
    "log_sum_exp": [
        "m = np.nan_to_num(A.max(1), neginf=0); return np.log(np.exp(A.T - m).sum(0)) + m",
        "import functools; return functools.reduce(np.logaddexp, A.T)",
    ],
    "m_step": [
        "return resp.mean(0), [np.average(X, 0, r) for r in resp.T], "
        "[np.atleast_2d(np.cov(X.T, aweights=r, bias=True)) for r in resp.T]",
    ],
    "lower_bound": [
        JOINT + "h = -np.nansum(q * np.log(q)); return t.sum(), (q * j).sum() + h, -h - (q * (j - t)).sum()",
    ],
    "Mixture.em_step": [
        f"self.weights[:], self.means[:], self.covs[:] = {STEP}",
        f"self.weights, self.means, self.covs = {STEP}; self.steps = 1; return self",
    ],
    "Mixture.sample": [
        f"k = np.searchsorted(np.cumsum(self.weights), rng.random(n)); {DRAW}.tolist()",
        f"k = np.sort({CHOSEN}); {DRAW}[rng.permutation(n)]",
        f"k = np.argmax(np.log(self.weights) + rng.gumbel(size=(n, len(self.weights))), 1); {DRAW}",
    ],
    "fit_mixture": [
        START.format(ROWS) + STEPS.format(100),
        START.format("X[:k]") + STEPS.format(50),
        "m = Mixture(*m_step(X, rng.dirichlet(np.ones(k), len(X)))); " + STEPS.format(150),
        START.format("rng.uniform(X.min(0), X.max(0), (k, X.shape[1]))") + STEPS.format(80),
    ],
    "complete": [
        f"penguins.dropna(subset={THREE})[{THREE}[::-1]].copy()",
        f"penguins.loc[penguins.bill_length_mm.notna(), {THREE}].astype({{'flipper_length_mm': int, "
        "'species': 'category'})",
        f"penguins[{THREE}].convert_dtypes().dropna()",
    ],
    "species_means": [
        "complete.groupby('species', sort=False).agg('mean')",
        f"pd.DataFrame({{s: g[{THREE}[1:]].mean() for s, g in complete.groupby('species')}}).T",
    ],
    "bootstrap_means": [
        f"[np.mean(__import__('random').choices(list({FLIPPERS}), k=342)) for _ in range(1000)]",
        f"pd.Series([{FLIPPERS}.sample(342, replace=True, random_state=i).mean() for i in range(1000)])",
        f"np.array([np.random.choice({FLIPPERS}, len(complete)).mean() for _ in range(1000)])",
    ],
    "cluster_table": [
        "return frame.groupby(['species', labels]).size().unstack().fillna(0)",
        "return frame.assign(k=labels).pivot_table(index='species', columns='k', aggfunc='size', fill_value=0)",
        "return pd.get_dummies(labels).groupby(frame.species.values).sum()[::-1]",
        "return pd.crosstab(labels, list(frame.species)).T",
        "return pd.DataFrame({k: frame.species[labels == k].value_counts() for k in set(labels)}).fillna(0)",
    ],
    "plot_clusters": [
        "fig, ax = plt.subplots(); [ax.scatter(*X[labels == k].T, label=k) for k in range(len(means))]; "
        "ax.plot(*means.T, 'kX'); ax.set(xlabel='a', ylabel='b'); ax.legend(); return fig",
        POINTS
        + "plt.colorbar(); plt.scatter(*means.T, c=range(len(means)), s=200); "
        + LABELS
        + "plt.show()",
        POINTS + "[plt.gca().add_patch(plt.Circle(m, 0.5)) for m in means]; plt.axis('equal'); " + LABELS,
        "import seaborn as sns; t = pd.DataFrame(X, columns=['a', 'b']).assign(k=labels); "
        "sns.jointplot(t, x='a', y='b', hue='k').ax_joint.scatter(*means.T)",
        "import seaborn as sns; sns.scatterplot(x=X[:, 0], y=X[:, 1], hue=labels); " + MEANS + LABELS,
    ],
    "more_components": ["'b'", "{'B'}", "' B '"],
}

WRONG = {
    "log_sum_exp": [
        "m = A.max(1); return m + np.log(np.exp(A - m[:, None]).sum(1))",
        "return np.logaddexp.reduce(A, 1, keepdims=True)",
        "return np.logaddexp.reduce(np.maximum(A, -1e300), 1)",
        "m = np.nan_to_num(A.max(1), neginf=0); A -= m[:, None]; return m + np.log(np.exp(A).sum(1))",
    ],
    "log_joint": [
        "return np.log(weights + 1e-300) + np.transpose([gaussian_logpdf(X, *p) for p in zip(means, covs)])",
        "return np.log(weights) + np.transpose([gaussian_logpdf(X, m, c + 1e-9 * np.eye(len(c))) "
        "for m, c in zip(means, covs)])",
        "return np.transpose([np.log(w) + gaussian_logpdf(X, m, c) for w, m, c in zip(weights, means, covs) if w])",
    ],
    "responsibilities": [
        JOINT + "p = np.exp(j); return p / (p.sum(1, keepdims=True) + 1e-300)",
        JOINT + "p = np.exp(j - j.max()); return p / p.sum(1, keepdims=True)",
        JOINT + "return np.exp(j - t.T)",
    ],
    "m_step": [
        "return resp.mean(0), [np.average(X, 0, r) for r in resp.T], [np.cov(X.T, aweights=r, bias=True) for r in resp.T]",
        "return resp.mean(0), [np.average(X, 0, r) for r in resp.T], "
        "[np.cov(X.T, aweights=r, bias=True) + 1e-10 * np.eye(X.shape[1]) for r in resp.T]",
    ],
    "lower_bound": [
        JOINT + "h = -np.nansum(q * np.log(q)); return t.sum(), (q * j).sum() + h, "
        "-h - (q * np.log(np.exp(j - t) + 1e-300)).sum()",
        JOINT + "h = -(q * np.log(q)).sum(); return t.sum(), (q * j).sum() + h, -h - (q * (j - t)).sum()",
        JOINT + "return t.sum(), t.sum(), 0.0",
    ],
    "Mixture.log_likelihood": [
        "return np.log(sum(w * np.exp(gaussian_logpdf(X, m, c)) for w, m, c in zip(*vars(self).values())))",
    ],
    "Mixture.em_step": [
        f"return Mixture(*{STEP})",
        f"self.weights, self.means, self.cov = {STEP}",
        f"self.weights, self.means, self.covs = {STEP}; self.weights, self.means, self.covs = {STEP}",
    ],
    "Mixture.sample": [
        f"k = np.repeat(range(len(self.weights)), rng.multinomial(n, self.weights)); {DRAW}",
        f"k = {CHOSEN}[[0] * n]; {DRAW}",
        f"k = np.random.choice(len(self.weights), n, p=self.weights); {DRAW}",
        f"k = {CHOSEN}; return rng.normal(self.means[k], np.sqrt(self.covs.diagonal(0, 1, 2))[k])",
        f"k = rng.permutation(np.repeat(range(len(self.means)), np.ceil(n * self.weights).astype(int)))[:n]; {DRAW}",
    ],
    "Mixture.bic": [
        "k, d = self.means.shape; return -2 * sum(self.log_likelihood(X)) + k * (1 + d + d * (d + 1) / 2) * np.log(len(X))",
        "k, d = self.means.shape; return -2 * sum(self.log_likelihood(X)) + (6 * k - 1) * np.log(len(X))",
    ],
    "fit_mixture": [
        START.format(ROWS) + STEPS.format(2),
        START.format("X[np.random.choice(len(X), k, replace=False)]") + STEPS.format(40),
        "rng.shuffle(X); " + START.format("X[:k]") + STEPS.format(40),
        START.format("np.array([X.mean(0)] * k)") + STEPS.format(5),
        START.format(ROWS) + STEPS.format(25) + " * np.eye(X.shape[1])",
        K_MEANS,
        START.format("X.mean(0) + 1e-4 * X[:k]") + STEPS.format(30),
    ],
    "complete": [
        f"penguins.dropna()[{THREE}]",
        f"penguins[{THREE}].dropna().reset_index(drop=True)",
        f"penguins[{THREE}].fillna(0)",
        f"penguins[{THREE}].dropna().sort_values('species')",
    ],
    "species_means": [
        "complete.groupby('species').sum()",
        "complete.groupby('species', as_index=False).mean()",
        "complete.groupby('species').mean().reset_index(drop=True)",
        "complete.groupby('species').bill_length_mm.mean()",
        "complete.groupby('species').mean().values",
    ],
    "bootstrap_means": [
        f"[{FLIPPERS}.sample(frac=1).mean() for _ in range(1000)]",
        f"[{FLIPPERS}.sample(1000, replace=True).mean() for _ in range(1000)]",
        f"[{FLIPPERS}.sample(342, replace=True, random_state=0).mean() for _ in range(1000)]",
        "[complete.bill_length_mm.sample(342, replace=True).mean() for _ in range(1000)]",
        f"np.sort(np.random.choice({FLIPPERS}, 1000))",
        STRATIFIED,
    ],
    "cluster_table": [
        "return frame.groupby(['species', labels]).size().unstack()",
        "frame['k'] = labels; return pd.crosstab(frame.species, frame.k)",
        "return pd.crosstab(frame.species, labels).set_axis(range(len(set(labels))), axis=1)",
        "return pd.crosstab(frame.species, labels).values",
        "return pd.crosstab(frame.species, pd.Series(labels))",
    ],
    "plot_clusters": [
        POINTS + LABELS,
        "plt.scatter(*X.T); " + MEANS + LABELS,
        POINTS + MEANS + "plt.xlabel('a'); plt.title('b')",
        "[plt.scatter(*X[labels == k].T) for k in range(labels.max())]; " + MEANS + LABELS,
        "plt.scatter(*X.T[::-1], c=labels); plt.scatter(*means.T[::-1]); " + LABELS,
    ],
    "more_components": ["'A'", "['B', 'C']", "'never'"],
}
