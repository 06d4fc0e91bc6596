"""The prices of moving probability from p to q, each with its exact minimiser for fixed losses.

Every `best` takes gaps = (losses − their minimum)/θ, all finite, and weights p that may hold zeros and sum to less than
1, and returns the probability vector q that minimises ⟨q, gaps⟩ + distance(q, p).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.errors import SolverError, unknown_name

_MAX_NEWTON_STEPS = 500


@dataclass(frozen=True)
class Penalty:
    best: Callable[[Floats, Floats], Floats]
    distance: Callable[[Floats, Floats], float]


def _best_l1(gaps: Floats, p: Floats) -> Floats:
    q = p * (gaps <= 2)
    least = np.flatnonzero(gaps == 0)
    q[least] += max(0.0, 1 - q.sum()) / len(least)
    return q


def _fill(floors: Floats, widths: Floats) -> Floats:
    """widths·max(0, level − floors), at the level where that sums to 1 (Michelot's iteration)."""
    floors = floors - floors[widths > 0].min()
    wet_floors, wet_widths = floors, widths
    while True:
        level = (1 + wet_widths @ wet_floors) / wet_widths.sum()
        wet = np.flatnonzero(wet_floors < level)
        if len(wet) == len(wet_floors):
            q = widths * np.maximum(level - floors, 0)
            return q / q.sum()
        wet_floors, wet_widths = wet_floors[wet], wet_widths[wet]


def _best_kl(gaps: Floats, p: Floats) -> Floats:
    q = p * np.exp(np.minimum(gaps[p > 0].min() - gaps, 0))
    return q / q.sum()


def _by_multiplier(
    ratio: Callable[[Floats], tuple[Floats, Floats]], inverse: Callable[[float], float], pole: float
) -> Callable[[Floats, Floats], Floats]:
    """The minimiser q = p·t(z + gaps), where t inverts 1 − Φ' and the multiplier z makes q sum to 1.

    `ratio` gives t and −t'/t, and `inverse` undoes t. As t is log-convex and falls, Newton's method on log Σq rises to
    the root from any start below it. t is infinite at `pole`: only there can a row of weight 0 take mass.
    """

    def best(gaps: Floats, p: Floats) -> Floats:
        held = p > 0
        weights, offset = p[held], gaps[held].min()
        excess = gaps[held] - offset
        total, floor = weights.sum(), pole + offset
        z = max(floor, inverse(1 / weights[excess.argmin()]), inverse(1 / total) - weights @ excess / total)
        for _ in range(_MAX_NEWTON_STEPS):
            t, decay = ratio(z + excess)
            masses = weights * t
            mass = masses.sum()
            if mass < 1 + 1e-12:
                break
            z += math.log(mass) * mass / (masses @ decay)
        else:
            raise SolverError("the multiplier of the reweighting step did not converge")
        q = np.zeros_like(p)
        q[held] = masses
        if z == floor and mass < 1:
            q[gaps.argmin()] += 1 - mass
        return q / q.sum()

    return best


def _power(k: float) -> Callable[[Floats, Floats], Floats]:
    return _by_multiplier(lambda x: (x**-k, k / x), lambda t: t ** (-1 / k), pole=0.0)


def _j_ratio(x: Floats) -> tuple[Floats, Floats]:
    from scipy.special import wrightomega

    omega = wrightomega(x)
    return 1 / omega, 1 / (1 + omega)


def _divergence(phi: Callable[[Floats], Floats], far_slope: float) -> Callable[[Floats, Floats], float]:
    """Σ pᵢΦ(qᵢ/pᵢ). Mass on a row of weight 0 costs the limit of Φ(t)/t."""

    def distance(q: Floats, p: Floats) -> float:
        held = p > 0
        stray = q[~held].sum()
        with np.errstate(divide="ignore"):
            return float(p[held] @ phi(q[held] / p[held]) + (far_slope * stray if stray else 0))

    return distance


_L1 = Penalty(_best_l1, lambda q, p: float(np.abs(q - p).sum()))

PENALTIES = {
    "l1": _L1,
    "quadratic": Penalty(lambda gaps, p: _fill(gaps - p, np.ones_like(p)), lambda q, p: float((q - p) @ (q - p)) / 2),
    "kl": Penalty(_best_kl, _divergence(lambda t: t * np.log(np.where(t > 0, t, 1)) - t + 1, math.inf)),
    "burg": Penalty(_power(1), _divergence(lambda t: t - 1 - np.log(t), 1)),
    "j": Penalty(
        _by_multiplier(_j_ratio, lambda t: 1 / t - math.log(t), pole=-math.inf),
        _divergence(lambda t: (t - 1) * np.log(t), math.inf),
    ),
    "chi2": Penalty(_power(0.5), _divergence(lambda t: (t - 1) ** 2 / t, 1)),
    "modified-chi2": Penalty(lambda gaps, p: _fill(gaps, p / 2), _divergence(lambda t: (t - 1) ** 2, math.inf)),
    "hellinger": Penalty(_power(2), _divergence(lambda t: (np.sqrt(t) - 1) ** 2, 1)),
    "variational": _L1,
}


def find_penalty(name: str) -> Penalty:
    if name not in PENALTIES:
        raise unknown_name("penalty", name, PENALTIES)
    return PENALTIES[name]
