"""Cutting patches, and fitting a Gaussian to them."""

import numpy as np
import ps1_data
import reference
from inputs import points

from grader import Part, Problem

# fmt: off
patches = Problem(reference.extract_patches)
patches.example("Overlapping patches.", image=np.arange(12.0).reshape(3, 4), size=2, stride=1)
patches.example("Gaps, and pixels left over.", image=np.arange(30.0).reshape(5, 6), size=2, stride=3)
patches.example("A single patch.", image=np.array([[0.5, -0.25], [1 / 3, 1.0]]), size=2, stride=2)

patches.case("overlapping", "Cuts overlapping patches, in order.", points=1.5,
    image=lambda rng: rng.random((8, 10)), size=3, stride=2)


@patches.case(points=1)
def photograph(rng):
    """Tiles part of a photograph with 16 × 16 patches."""
    top, left = rng.integers(400, size=2)
    image = ps1_data.photographs()["gravel"][top : top + 53, left : left + 37]
    return dict(image=image.copy(), size=16, stride=16)


patches.case("gaps", "Handles a stride larger than the size.", points=0.5,
    image=lambda rng: rng.normal(size=(13, 13)), size=2, stride=5)
patches.case("at_the_border", "Keeps patches that end exactly at the border.", points=0.5,
    image=lambda rng: rng.random((10, 7)), size=4, stride=3)


@patches.case(points=0.5)
def extreme_sizes(rng):
    """Cuts a patch as large as the image, and patches of one pixel."""
    yield dict(image=rng.random((3, 3)), size=3, stride=1)
    yield dict(image=rng.random((2, 3)), size=1, stride=1)


def cut(image, size, tops, lefts):
    return np.array([image[top : top + size, left : left + size].ravel() for top in tops for left in lefts])


patches.mistake("misses_the_border", answer=lambda image, size, stride:
        cut(image, size, *(range(0, side - size, stride) for side in image.shape)),
    hint="Patches that end exactly at the border are missing. What is the last corner at which a patch fits?")
patches.mistake("one_too_few", answer=lambda image, size, stride:
        cut(image, size, *(range(0, side - size + 1, stride)[:-1] for side in image.shape)),
    hint="The last row and the last column of patches are missing. Count the corners along one side: the one "
         "at 0 counts too.")


@patches.mistake
def columns_first(image, size, stride):
    """Your patches run top to bottom first. They should run left to right first."""
    tops, lefts = (range(0, side - size + 1, stride) for side in image.shape)
    return np.array([image[top : top + size, left : left + size].ravel() for left in lefts for top in tops])


patches.mistake("flattened_by_column", answer=lambda image, size, stride:
        not_flattened(image, size, stride).transpose(0, 2, 1).reshape(-1, size**2),
    hint="Each patch is flattened column by column. Flatten it row by row.")
patches.mistake("transposed_image", given=lambda image: dict(image=image.T),
    hint="These are the patches of the transposed image. The first index runs down, and the second across.")
not_flattened = patches.mistake("not_flattened", result=lambda right, size: right.reshape(-1, size, size),
    hint="The patches are right, but still square. Each should be one row of size² numbers.")
patches.mistake("steps_by_size", given=lambda size: dict(stride=size),
    hint="Your corners are size apart. They should be stride apart.")
patches.mistake("steps_by_one", given=dict(stride=1),
    hint="Your corners are one pixel apart. They should be stride apart.")


@patches.mistake
def assumes_square(image, size, stride):
    """Your patches go as far across as they go down. The image's width may differ from its height."""
    corners = range(0, len(image) - size + 1, stride)
    return cut(image, size, corners, corners)


patches.mistake("overhangs",
    answer=lambda image, size, stride: cut(image, size, *(range(0, side, stride) for side in image.shape)),
    hint="Some of your patches go over the border, and so are smaller. Keep only those that fit completely.")
patches.mistake("corners_not_scaled", answer=lambda image, size, stride:
        cut(image, size, *(range((side - size) // stride + 1) for side in image.shape)),
    hint="You have the right number of patches, but their corners are one pixel apart, not stride apart.")
patches.mistake("count_rounded_down", answer=lambda image, size, stride:
        cut(image, size, *(range(0, (side - size + 1) // stride * stride, stride) for side in image.shape)),
    hint="With a stride above 1, your last row or column of patches can be missing. Count the corners along "
         "one side: the one at 0, and then one for each whole stride that still fits.")


fit = Problem(reference.fit_gaussian)
fit.example("Four points in the plane, as integers.", X=np.array([[0, 1], [2, 1], [2, 3], [6, 5]]))
fit.example("One dimension.", X=np.array([[1.0], [2.0], [6.0]]))
fit.example("Fewer points than dimensions.", X=np.array([[1.0, 0.0, 2.0], [3.0, -4.0, 2.0]]))
fit.example("A single point.", X=np.array([[1.0, 2.0]]))

fit.case("mean_of_rows", "Finds the mean.", points=1.5, judge=Part("mu"), X=lambda rng: points(rng, 7, 4))
fit.case("correlated_rows", "Fits correlated data.", points=2, X=lambda rng: points(rng, 9, 3))
# Three nested loops take 65 ms a row.
fit.case("real_patches", "Fits a few 16 × 16 patches: fewer points than dimensions.",
    points=0.5, time_factor=4, X=lambda rng: ps1_data.patches(3, seed=rng))
fit.case("one_dimension", "Keeps the shapes for d = 1, and adds nothing to a small variance.", points=0.5,
    X=lambda rng: points(rng, 6, 1) / 100)
fit.case("one_point", "Fits a single point.", points=0.25, X=lambda rng: rng.normal(size=(1, 3)))
fit.case("integer_rows", "Fits integers, with as many points as dimensions.", points=0.25,
    X=lambda rng: np.vstack([4 * rng.integers(-9, 9, (3, 4)), [1, 2, 3, 5]]))  # No mean is whole.

fit.mistake("divides_by_n_minus_1", result=lambda right, X: (right[0], right[1] * len(X) / (len(X) - 1)),
    hint="Your covariance is divided by N - 1, which gives the unbiased estimate. "
         "Which divisor maximises the likelihood?")
fit.mistake("np_cov_divisor", answer=lambda X: (X.mean(axis=0), np.cov(X, rowvar=False)),
    hint="Your covariance divides by N - 1, as np.cov does by default; the maximum-likelihood one divides by "
         "N. Check its shape for d = 1 too.")
fit.mistake("rows_as_variables", answer=lambda X: (X.mean(axis=0), np.cov(X, bias=True)),
    hint="Your covariance is N × N: it compares points, not coordinates. (np.cov does so by default.)")
fit.mistake("np_cov_defaults", answer=lambda X: (X.mean(axis=0), np.cov(X)),
    hint="Your covariance is N × N, as np.cov gives with its defaults. "
         "Check what a row means to np.cov, and what it divides by.")
fit.mistake("scalar_for_one_dimension", result=lambda right: (right[0], right[1].squeeze()),
    hint="For d = 1, your covariance is a single number, as np.cov gives. It should still be a 1 × 1 matrix.")
fit.mistake("second_moment", answer=lambda X: (X.mean(axis=0), X.T @ X / len(X)),
    hint="Your covariance measures the spread around the origin. It should measure the spread around the "
         "mean.")


@fit.mistake
def centred_on_one_number(X):
    """Your covariance centres every column on the mean of all of X. Each column has its own mean."""
    centred = X - X.mean()
    return X.mean(axis=0), centred.T @ centred / len(X)


fit.mistake("scatter_matrix", result=lambda right, X: (right[0], right[1] * len(X)),
    hint="Your covariance is N times too large: the outer products are summed but not averaged.")
fit.mistake("divides_by_d", result=lambda right, X: (right[0], right[1] * len(X) / X.shape[1]),
    hint="Your covariance is divided by the number of columns. Which axis of X counts the points?")
fit.mistake("variances_only", answer=lambda X: (X.mean(axis=0), np.diag(X.var(axis=0))),
    hint="Your covariance is 0 off the diagonal. Those entries say how two coordinates vary together.")


@fit.mistake
def outer_the_wrong_way(X):
    """Your covariance is N × N: the product of the centred data with itself is the wrong way round."""
    centred = X - X.mean(axis=0)
    return X.mean(axis=0), centred @ centred.T / len(X)


fit.mistake("vector_of_variances", answer=lambda X: (X.mean(axis=0), X.var(axis=0)),
    hint="Your cov is a vector of variances. It should be a matrix, with an entry for each pair of "
         "coordinates.")
fit.mistake("correlations", answer=lambda X: (X.mean(axis=0), np.atleast_2d(np.corrcoef(X.T))),
    hint="Your matrix contains correlations: its diagonal is 1. A covariance keeps the scale of the data.")
fit.mistake("columns_as_points", given=lambda X: dict(X=X.T),
    hint="Your fit treats each column as a point, so mu has N entries. The points are the rows.")
fit.mistake("adds_jitter", result=lambda right, X: (right[0], right[1] + 1e-6 * np.eye(X.shape[1])),
    hint="The diagonal of your covariance is slightly too large. Add nothing to it, even where it is "
         "singular.")
