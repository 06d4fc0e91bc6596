"""The arithmetic of an interior-point step on slacks t and multipliers z.

Entries before `split` are non-negative numbers. The rest, if any, are one second-order cone, scaled as Nesterov and
Todd do. `weights` holds z/t for the first kind, and the cone's unit scaling point for the second, whose size is `eta`.
"""

import math

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.robust.compiled import compiled


@compiled
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for k in range(left.size):
        total += left[k] * right[k]
    return total


@compiled
def _depth(point: Floats) -> float:
    """√(head² − ‖tail‖²): how far inside the cone the point lies."""
    tail = math.sqrt(_dot(point[1:], point[1:]))
    return math.sqrt(max((point[0] - tail) * (point[0] + tail), 1e-30 * point[0] ** 2))


@compiled
def _boost(unit: Floats, sign: float, size: float, vector: Floats) -> Floats:
    """Apply the hyperbolic rotation of `unit` (sign 1) or its inverse (sign −1), times `size`."""
    inner = sign * _dot(unit[1:], vector[1:])
    along = sign * (vector[0] + inner / (1 + unit[0]))
    result = np.empty(vector.size)
    result[0] = size * (unit[0] * vector[0] + inner)
    for k in range(1, vector.size):
        result[k] = size * (vector[k] + along * unit[k])
    return result


@compiled
def scale(slack: Floats, multiplier: Floats, split: int, weights: Floats) -> float:
    """Fill `weights`, and return eta."""
    for k in range(split):
        weights[k] = multiplier[k] / slack[k]
    if split == slack.size:
        return 1.0
    t, z = slack[split:], multiplier[split:]
    t_depth, z_depth = _depth(t), _depth(z)
    norm = math.sqrt(2 + 2 * _dot(t, z) / (t_depth * z_depth))
    weights[split] = (z[0] / z_depth + t[0] / t_depth) / norm
    for k in range(1, t.size):
        weights[split + k] = (z[k] / z_depth - t[k] / t_depth) / norm
    return math.sqrt(t_depth / z_depth)


@compiled
def weigh(weights: Floats, eta: float, split: int, vector: Floats) -> Floats:
    """How the multipliers respond when the constraint values rise by `vector`."""
    result = np.empty(vector.size)
    for k in range(split):
        result[k] = weights[k] * vector[k]
    twice = 2 * _dot(weights[split:], vector[split:])
    for k in range(split, vector.size):
        result[k] = (twice * weights[k] + (-vector[k] if k == split else vector[k])) / eta**2
    return result


@compiled
def recentre(
    slack: Floats, multiplier: Floats, weights: Floats, eta: float, split: int, shares: Floats,
    level: float, slack_step: Floats, multiplier_step: Floats, trust: float, estimate: Floats,
) -> None:  # fmt: skip
    """Add to `estimate` what aims each product t·z at level·share, with `trust` times Mehrotra's second-order term."""
    for k in range(split):
        estimate[k] += (level * shares[k] - trust * slack_step[k] * multiplier_step[k]) / slack[k]
    if split == slack.size:
        return
    unit = weights[split:]
    point = _boost(unit, -1.0, eta, multiplier[split:])
    dt, dz = _boost(unit, 1.0, trust / eta, slack_step[split:]), _boost(unit, -1.0, eta, multiplier_step[split:])
    aim = np.empty(point.size)
    for k in range(1, aim.size):
        aim[k] = -dt[0] * dz[k] - dz[0] * dt[k]
    aim[0] = (point[0] * (level * shares[split] - _dot(dt, dz)) - _dot(point[1:], aim[1:])) / _depth(point) ** 2
    for k in range(1, aim.size):
        aim[k] = (aim[k] - aim[0] * point[k]) / point[0]
    aim = _boost(unit, 1.0, 1 / eta, aim)
    for k in range(aim.size):
        estimate[split + k] += aim[k]


@compiled
def _crowding(point: Floats, step: Floats, split: int) -> float:
    """1 over the longest multiple of `step` that keeps `point` in its cones; 0 if any multiple does."""
    worst = 0.0
    for k in range(split):
        if -step[k] > worst * point[k]:
            worst = -step[k] / point[k]
    if split < point.size:
        depth = _depth(point[split:])
        unit = np.empty(point.size - split)
        for k in range(unit.size):
            unit[k] = point[split + k] / depth
        turned = _boost(unit, -1.0, 1 / depth, step[split:])
        worst = max(worst, math.sqrt(_dot(turned[1:], turned[1:])) - turned[0])
    return worst


@compiled
def complete_step(
    slack: Floats, multiplier: Floats, weights: Floats, eta: float, split: int,
    residual: Floats, estimate: Floats, rise: Floats,
) -> tuple[Floats, Floats, float, float]:  # fmt: skip
    """The steps in t and z that go with a `rise` in the constraints, their longest multiple, and riseᵀ·W·rise."""
    slack_step, multiplier_step = np.empty(slack.size), weigh(weights, eta, split, rise)
    energy = _dot(rise, multiplier_step)
    for k in range(slack.size):
        slack_step[k] = -residual[k] - rise[k]
        multiplier_step[k] += estimate[k] - multiplier[k]
    crowding = max(_crowding(slack, slack_step, split), _crowding(multiplier, multiplier_step, split), 1e-9)
    return slack_step, multiplier_step, 1 / crowding, energy


@compiled
def gap_after(slack: Floats, multiplier: Floats, slack_step: Floats, multiplier_step: Floats, step: float) -> float:
    total = 0.0
    for k in range(slack.size):
        total += (slack[k] + step * slack_step[k]) * (multiplier[k] + step * multiplier_step[k])
    return total
