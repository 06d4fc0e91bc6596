"""The step in q: the best probabilities for fixed losses."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dararo_cli.arrays import Floats
from dararo_cli.errors import InputError
from dararo_cli.rockafellian.penalties import find_penalty

# These give no mass to a row of weight 0, whatever its loss.
_WITHIN_SUPPORT = ("kl", "j", "modified-chi2")


def reweight(
    losses: ArrayLike,
    p: ArrayLike | None = None,
    theta: float = 0.4,
    penalty: str = "l1",
    multiplier: ArrayLike | None = None,
) -> Floats:
    """The probability vector q that minimises ⟨q, losses⟩ + θ·D(q, p) − ⟨multiplier, q − p⟩.

    D is ‖q − p‖₁ for `l1`, ½‖q − p‖² for `quadratic`, and Σ pᵢΦ(qᵢ/pᵢ) for `kl`, `burg`, `j`, `chi2`, `modified-chi2`,
    `hellinger` and `variational`. p sums to 1, and is uniform by default. A row of infinite loss gets weight 0.
    Under `l1`, rows that tie for the least loss share the freed weight, and a row exactly 2θ above them keeps its own.
    """
    best = find_penalty(penalty).best
    costs = np.asarray(losses, dtype=float)
    if costs.ndim != 1 or not costs.size:
        raise InputError(f"losses must be a vector with a value for each row, not of shape {costs.shape}")
    prior = probabilities(p, len(costs))
    if multiplier is not None:
        tilt = np.asarray(multiplier, dtype=float)
        if tilt.shape != costs.shape or not np.isfinite(tilt).all():
            raise InputError("the multiplier needs one finite value for each loss")
        costs = costs - tilt
    check_theta(theta)
    least = costs.min()
    if not least > -math.inf:
        raise InputError("losses may be +inf, but not NaN or -inf")
    if theta == math.inf:
        return prior.copy()
    if costs.max() < math.inf:
        return best((costs - least) / theta, prior)
    finite = costs < math.inf
    if not finite.any() or (penalty in _WITHIN_SUPPORT and not prior[finite].any()):
        raise InputError("every row that could take weight has an infinite loss")
    q = np.zeros_like(prior)
    if prior[finite].any() or penalty == "quadratic":
        q[finite] = best((costs[finite] - least) / theta, prior[finite])
    else:
        q[costs.argmin()] = 1
    return q


def relaxed_value(losses: Floats, p: Floats, theta: float, penalty: str) -> tuple[float, Floats]:
    """The least value of ⟨q, losses⟩ + θ·D(q, p), with 0·∞ = 0, and the q that attains it."""
    if np.isposinf(losses[p > 0] if penalty in _WITHIN_SUPPORT else losses).all():
        return math.inf, p
    q = reweight(losses, p, theta, penalty)
    price = theta * find_penalty(penalty).distance(q, p) if theta < math.inf else 0.0
    return float(q[q > 0] @ losses[q > 0]) + price, q


def probabilities(p: ArrayLike | None, rows: int) -> Floats:
    """Check a probability vector, or make the uniform one."""
    if p is None:
        return np.full(rows, 1 / rows)
    prior = np.asarray(p, dtype=float)
    if prior.shape != (rows,):
        raise InputError(f"p has shape {prior.shape}, but there are {rows} rows")
    total = prior.sum()
    if not (prior.min() >= 0 and abs(total - 1) < 1e-5):
        raise InputError(f"p must be non-negative and sum to 1. Its least value is {prior.min():g}, its sum {total:g}")
    return prior if abs(total - 1) < 1e-12 else prior / total


def check_theta(theta: float) -> None:
    if not theta > 0:
        raise InputError(f"theta must be above 0, not {theta}")
