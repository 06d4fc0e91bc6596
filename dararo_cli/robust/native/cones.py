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


@compiled
def central_step(
    slack: Floats, multiplier: Floats, slack_step: Floats, multiplier_step: Floats, split: int,
    shares: Floats, step: float,
) -> float:  # fmt: skip
    """Shorten the step until no product t·z falls far below its share of the gap, unless it already was lower.

    The second-order cone is held closest to the centre. Near its curved boundary every later step would be short.
    """
    total_share, wanted = shares.sum(), 0.0
    for attempt in range(30):
        trial = step if attempt else 0.0
        least, gap = np.inf, gap_after(slack, multiplier, slack_step, multiplier_step, trial)
        for k in range(split):
            product = (slack[k] + trial * slack_step[k]) * (multiplier[k] + trial * multiplier_step[k])
            if product < 0.01 * least * shares[k]:
                least = product / (0.01 * shares[k])
        if split < slack.size:
            t, z = slack[split:].copy(), multiplier[split:].copy()
            for k in range(t.size):
                t[k] += trial * slack_step[split + k]
                z[k] += trial * multiplier_step[split + k]
            least = min(least, (_depth(t) * _depth(z)) ** 2 / _dot(t, z) / (0.2 * shares[split]))
        if attempt == 0:
            wanted = min(1.0, 0.9 * least * total_share / gap)
        elif least * total_share >= wanted * gap:
            break
        else:
            step *= 0.98 if attempt == 1 else 0.95 if attempt == 2 else 0.85
    return step


@compiled
def bold_step(
    slack: Floats, multiplier: Floats, slack_step: Floats, multiplier_step: Floats, count: int, split: int,
    safe: float, budget: float,
) -> float:  # fmt: skip
    """A step past `safe` at which the first `count` constraints overshoot their bounds by at most `budget`, or 0.

    Among thousands of cuts a few outliers would otherwise set the pace for all.
    """
    crowding = max(
        _crowding(slack[count:], slack_step[count:], split - count),
        _crowding(multiplier[count:], multiplier_step[count:], split - count),
    )
    step = min(1.0, 0.9 / crowding)
    while step > safe:
        overshoot = 0.0
        for k in range(count):
            t, z = slack[k] + step * slack_step[k], multiplier[k] + step * multiplier_step[k]
            overshoot += max(-t, 0.0) * max(z, multiplier[k]) + max(-z, 0.0) * max(t, slack[k])
        if overshoot <= budget * step:
            return step
        step *= 0.85
    return 0.0


@compiled
def advance(
    slack: Floats, multiplier: Floats, slack_step: Floats, multiplier_step: Floats, guarded: int, step: float
) -> tuple[Floats, Floats, float]:
    """Take the step. The first `guarded` entries keep a part of their value. Also returns the mass that adds."""
    t, z, kept, added = np.empty(slack.size), np.empty(slack.size), max(1 - step, 0.1), 0.0
    for k in range(slack.size):
        t[k], z[k] = slack[k] + step * slack_step[k], multiplier[k] + step * multiplier_step[k]
    for k in range(guarded):
        added += max(kept * multiplier[k] - z[k], 0.0)
        t[k], z[k] = max(t[k], kept * slack[k]), max(z[k], kept * multiplier[k])
    return t, z, added


@compiled
def centred(slack: Floats, split: int, shares: Floats, level: float) -> Floats:
    """The multipliers that make each product t·z equal to level·share."""
    multiplier = np.empty(slack.size)
    for k in range(split):
        multiplier[k] = level * shares[k] / slack[k]
    if split < slack.size:
        factor = level * shares[split] / _depth(slack[split:]) ** 2
        for k in range(split, slack.size):
            multiplier[k] = factor * (slack[k] if k == split else -slack[k])
    return multiplier


@compiled
def curved_energy(stiffness: Floats, argument_step: Floats) -> float:
    total = 0.0
    for piece in range(len(stiffness)):
        for k in range(argument_step.size):
            total += stiffness[piece, k] * argument_step[k] ** 2
    return total


@compiled
def bend(
    multiplier: Floats, multiplier_step: Floats, before: Floats, after: Floats, rise: Floats, count: int, step: float
) -> float:
    """How far the cuts rose above their linear model, weighted by the new multipliers."""
    total = 0.0
    for k in range(count):
        total += max(multiplier[k] + step * multiplier_step[k], 0.0) * (after[k] - before[k] - step * rise[k])
    return total
