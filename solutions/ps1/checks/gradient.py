"""The gradient of the Gaussian log likelihood."""

import numpy as np
import reference

from checks.densities import ON_PATCHES, ROWS, patches_and_model, rows_and_model
from grader import Problem

# fmt: off
grad = Problem(reference.gaussian_grad_mu)
grad.example("Three points in the plane.", X=ROWS, mu=np.array([0.0, 1.0]), cov=np.array([[2.0, 1], [1, 4]]))
grad.example("One point, a tiny variance.", X=np.array([[3e-6]]), mu=np.zeros(1), cov=np.array([[1e-12]]))

grad.case("summed_over_rows", "Sums over the rows, under a correlated Gaussian.",
    lambda rng: rows_and_model(rng, 7, 3), points=1.5)
grad.case("on_patches", "Finds the gradient for 8 × 8 patches.",
    lambda rng: patches_and_model(rng, 4, 8), points=0.75, judge=ON_PATCHES)
grad.case("one_dimension", "Keeps the shape for d = 1.", lambda rng: rows_and_model(rng, 3, 1), points=0.5)
grad.case("one_narrow_row", "Works for one row, and tiny variances without adding an epsilon.",
    lambda rng: rows_and_model(rng, 1, 2, scale=1e-6), points=0.25)

grad.mistake("points_downhill", result=lambda right: -right,
    hint="Your gradient has the wrong sign. The log likelihood rises as mu moves towards the data.")
grad.mistake("averages", result=lambda right, X: right / len(X),
    hint="This is the gradient of the mean log likelihood. The problem asks for the gradient of the sum.")
grad.mistake("multiplies_by_cov", answer=lambda X, mu, cov: cov @ np.sum(X - mu, axis=0),
    hint="Your gradient uses cov itself where its inverse belongs.")
grad.mistake("ignores_cov", answer=lambda X, mu: np.sum(X - mu, axis=0),
    hint="Your gradient does not depend on cov. It should be larger in a direction with a small variance.")
grad.mistake("divides_by_variances", answer=lambda X, mu, cov: np.sum(X - mu, axis=0) / np.diag(cov),
    hint="Your gradient uses only the diagonal of cov. The coordinates are correlated.")
grad.mistake("inverts_each_entry", answer=lambda X, mu, cov: (1 / cov) @ np.sum(X - mu, axis=0),
    hint="Your gradient uses the reciprocal of each entry of cov. That is not the inverse of the matrix.")
grad.mistake("subtracts_mu_once", answer=lambda X, mu, cov: np.linalg.solve(cov, X.sum(axis=0) - mu),
    hint="Your gradient subtracts mu once from the sum of the rows. Subtract mu from every row.")
grad.mistake("one_gradient_a_row", answer=lambda X, mu, cov: np.linalg.solve(cov, (X - mu).T).T,
    hint="These are the gradients of the single rows. The problem asks for the gradient of their sum.")
grad.mistake("ignores_mu", given=lambda mu: dict(mu=0 * mu),
    hint="Your gradient does not depend on mu. It should be 0 when mu is the mean of the rows.")
