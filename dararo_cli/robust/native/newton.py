"""The dense Newton system in the model's variables, once the cuts have eliminated their potentials."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from dararo_cli.arrays import Floats
from dararo_cli.robust.native.variables import SCALARS, Variables

Solve = Callable[[Floats], Floats]


def factor_system(hessian: Floats, variables: Variables, weights: Floats, eta: float, ridge: float) -> Solve:
    """Add the norm constraints to the cuts' `hessian`, of which only the upper triangle is read, and factor it."""
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    diagonal[variables.coef] += ridge
    for unused in variables.unused:
        diagonal[unused] = 1.0
    if len(hessian) == variables.size:
        variables.add_curvature(weights, eta, 0, hessian)
        return cholesky(hessian)

    # No cut uses w. Its block is diagonal plus rank one, so eliminating it halves the system.
    variables.add_curvature(weights, eta, variables.rows_on_w, hessian)
    n = variables.features
    above, below = weights[:n], weights[n : 2 * n]
    total = above + below
    diagonal[SCALARS:] += 4 * above * below / total
    coupling = np.zeros(len(hessian))
    coupling[variables.heads["l1"]], coupling[SCALARS:] = 1.0, (below - above) / total
    strength = 1 / (1 / weights[2 * n] + (1 / total).sum())
    solve_reduced = cholesky(blas.dsyr(strength, coupling, a=hessian.T, lower=1, overwrite_a=1).T)

    def solve(rhs: Floats) -> Floats:
        rhs_w = rhs[len(hessian) :]
        pressure = (rhs_w / total).sum()
        reduced = rhs[: len(hessian)] + strength * pressure * coupling
        reduced[SCALARS:] -= coupling[SCALARS:] * rhs_w
        step = solve_reduced(reduced)
        step_w = (rhs_w - strength * (pressure - coupling @ step)) / total - coupling[SCALARS:] * step[SCALARS:]
        return np.concatenate([step, step_w])

    return solve


def cholesky(matrix: Floats) -> Solve:
    factor = cholesky_factor(matrix)
    return lambda rhs: lapack.dpotrs(factor, rhs, lower=1)[0]


def cholesky_factor(matrix: Floats) -> Floats:
    """The lower factor, from the upper triangle. The diagonal is raised just enough to outweigh rounding."""
    factor, failed = lapack.dpotrf(matrix.T, lower=1, clean=0)
    lift = 1e-15
    while failed and lift < 1e3:
        diagonal = np.abs(matrix.diagonal())
        lifted = matrix + np.diag(lift * (diagonal + 1e-12 * diagonal.mean()) + 1e-100)
        factor, failed = lapack.dpotrf(lifted.T, lower=1, clean=0, overwrite_a=1)
        lift *= 100
    return factor
