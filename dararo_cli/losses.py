"""The losses, each a function L(t) of minus the margin. A new loss needs only an entry here.

A loss must be convex and non-negative, with slopes that run from 0 to 1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.errors import unknown_name

Pieces: TypeAlias = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class Loss:
    """One loss, in the three forms that the solvers and the certificate use.

    pieces: smooth convex functions whose maximum is L. For a vector t it returns their values, first derivatives and
        second derivatives, each of shape (pieces, len(t)).
    slope, offset: the tangents. L(t) is the maximum over θ in [0, 1] of offset(θ) + θt, and θ = slope(t) attains it.
        Both take one float, and numba must be able to compile them.
    cone: L as a cvxpy expression, given the cvxpy module.
    """

    pieces: Callable[[Floats], Pieces]
    slope: Callable[[float], float]
    offset: Callable[[float], float]
    cone: Callable[[ModuleType, Any], Any]

    def __call__(self, t: Floats) -> Floats:
        return self.pieces(t)[0].max(axis=0)


def _logistic_pieces(t: Floats) -> Pieces:
    decay = np.exp(-np.abs(t))
    upper = 1 / (1 + decay)
    lower = decay * upper
    return (np.maximum(t, 0) + np.log1p(decay))[None], np.where(t > 0, upper, lower)[None], (upper * lower)[None]


def _logistic_slope(t: float) -> float:
    return 1 / (1 + math.exp(min(-t, 700.0)))


def _entropy(theta: float) -> float:
    return -theta * math.log(theta) - (1 - theta) * math.log1p(-theta) if 0 < theta < 1 else 0.0


def _hinge_pieces(t: Floats) -> Pieces:
    values, slopes, curvatures = np.zeros((3, 2, t.size))
    values[1], slopes[1] = 1 + t, 1
    return values, slopes, curvatures


def _hinge_slope(t: float) -> float:
    return 1.0 if t > -1 else 0.0


def _hinge_offset(theta: float) -> float:
    return theta


LOSSES = {
    "logistic": Loss(_logistic_pieces, _logistic_slope, _entropy, lambda cp, t: cp.logistic(t)),
    "hinge": Loss(_hinge_pieces, _hinge_slope, _hinge_offset, lambda cp, t: cp.pos(1 + t)),
}


def find_loss(name: str) -> Loss:
    if name not in LOSSES:
        raise unknown_name("loss", name, LOSSES)
    return LOSSES[name]
