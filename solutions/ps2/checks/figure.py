"""The picture of a clustering, and the choice."""

import matplotlib.pyplot as plt
import numpy as np
import reference

from grader import Choice, Plot, Problem


# fmt: off
def clustering(rng, k, used=None, offset=0.0):
    """No point lies on a mean, and the means are not those of the points."""
    means = offset + 8 * np.column_stack([np.arange(k), rng.permutation(k)]) * [1, 2] + rng.normal(size=(k, 2))
    labels = rng.permutation(np.repeat(used or range(k), 8))
    angles, radii = rng.uniform(0, 2 * np.pi, len(labels)), rng.uniform(1, 3, (len(labels), 1))
    return dict(X=means[labels] + radii * np.column_stack([np.cos(angles), np.sin(angles)]), labels=labels, means=means)


plot = Problem(reference.plot_clusters, Plot(colours=True, extras=True))
SHOWN = clustering(np.random.default_rng(3), 4, [0, 1, 3])
plot.example("Three clusters, and a mean with no points.", **{name: a.round(1) for name, a in SHOWN.items()})
plot.case("three_clusters", "Draws points by colour, means and labels.", lambda rng: clustering(rng, 3), points=2)
plot.case("unused_mean", "Draws five means far from the origin, one of them with no points.",
    lambda rng: clustering(rng, 5, [0, 2, 3, 4], offset=-200), points=1)

plot.mistake("no_means", given=lambda means: dict(means=means[:0]),
    hint="All the points are drawn, but no mean is. Mark each row of means too.")
plot.mistake("only_used_means", given=lambda labels, means: dict(means=means[np.unique(labels)]),
    hint="A mean that has no points is missing. Loop over the means, not over the labels that occur.")
plot.mistake("means_recomputed", hint="You mark the average of each cluster's points. Mark the means that are given.",
    given=lambda X, labels: dict(means=np.array([X[labels == k].mean(axis=0) for k in np.unique(labels)])))
plot.mistake("means_by_rows", given=lambda means: dict(means=means[:2].T),
    hint="You use the first row of means as x and the second row as y. Each row is one mean.")


@plot.mistake
def means_swapped(X, labels, means):
    """The points are right, but each mean has its x and y swapped."""
    reference.plot_clusters(X, labels, means[:, ::-1])
    plt.show()


Choice("more_components", points=1, title="As K grows, the best training likelihood",
    options={"A": "can fall", "B": "never falls", "C": "stays the same"},
    hints={"A": "One run of EM can give a worse fit, but the best fit cannot be worse. "
                "Can K + 1 components copy a fit with K?",
           "C": "Could one more component improve the fit where the others fit badly?"})
