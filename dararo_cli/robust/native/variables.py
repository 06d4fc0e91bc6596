"""The model's variables, their cost, and the norm constraints between them.

The vector is [b, u, ρ, λ, λ̂, β, w], where ‖β‖ ≤ u in the attack's dual norm and ‖β‖ ≤ ρ ≤ λ + λ̂ in the metric's.
ρ serves for u when the norms agree. w ≥ |β| exists only when one dual norm is l1.
"""

import numpy as np

from dararo_cli.arrays import Floats, Ints
from dararo_cli.norms import DUAL, Norm
from dararo_cli.robust.compiled import compiled
from dararo_cli.robust.problem import Problem

INTERCEPT, ATTACK, STEEPNESS, PRICE, AUX_PRICE = range(5)
SCALARS = 5
_NORM_SHARE = 0.05  # of the barrier, for each norm; the cuts have 1 between them


class Variables:
    """The constraints are rows of G·v ≤ 0, in the order: those on w, other linear ones, the second-order cone."""

    def __init__(self, problem: Problem, features: int) -> None:
        self.features = n = features
        self.coef = slice(SCALARS, SCALARS + n)
        self.prices = [] if problem.epsilon == 0 else [PRICE] if problem.aux is None else [PRICE, AUX_PRICE]
        self.heads: dict[Norm, int] = {DUAL[problem.metric]: STEEPNESS} if self.prices else {}
        self.attack = self.heads.setdefault(DUAL[problem.attack.norm], ATTACK) if problem.attack.alpha else ATTACK
        self.size = SCALARS + (2 * n if "l1" in self.heads else n)
        self.unused = [k for k in range(1, SCALARS) if k not in (*self.heads.values(), *self.prices)]

        # Each block is (columns, coefficients, share of the barrier), with a line for each constraint.
        blocks: list[tuple[Ints, Floats, float]] = []
        coef = np.arange(SCALARS, SCALARS + n)
        if "l1" in self.heads:
            blocks += _within(coef, coef + n)
            blocks.append((np.append(coef + n, self.heads["l1"])[None], np.append(np.ones(n), -1.0)[None], 1.0))
        self.rows_on_w = 2 * n + 1 if blocks else 0
        if "linf" in self.heads:
            blocks += _within(coef, np.full(n, self.heads["linf"]))
        if self.prices:
            blocks.append((np.array([[STEEPNESS, *self.prices]]), np.array([[1.0, -1, -1][: 1 + len(self.prices)]]), 1))
        if len(self.prices) == 2:
            blocks.append((np.array([[PRICE], [AUX_PRICE]]), -np.ones((2, 1)), 1.0))
        self.linear = sum(len(columns) for columns, _, _ in blocks)
        if "l2" in self.heads:
            blocks.append((np.append(self.heads["l2"], coef)[:, None], -np.ones((n + 1, 1)), 1.0))

        self.columns = np.concatenate([np.zeros(0, np.int64), *(columns.ravel() for columns, _, _ in blocks)])
        self.entries = np.concatenate([[], *(entries.ravel() for _, entries, _ in blocks)])
        counts = [len(columns) for columns, _, _ in blocks]
        self.starts = np.zeros(sum(counts) + 1, np.int64)
        np.cumsum(np.repeat([columns.shape[1] for columns, _, _ in blocks], counts), out=self.starts[1:])
        self.shares = np.repeat([share * _NORM_SHARE for _, _, share in blocks], counts)
        self.shares[self.linear + 1 :] = 0

    def cost(self, problem: Problem) -> Floats:
        cost = np.zeros(self.size)
        cost[self.prices] = (problem.epsilon, problem.aux_epsilon)[: len(self.prices)]
        return cost

    def inside(self, intercept: float, coef: Floats, prices: tuple[float, float], margin: float) -> Floats:
        """A point with this model whose norm constraints have about `margin` to spare."""
        point = np.zeros(self.size)
        point[INTERCEPT], point[self.coef] = intercept, coef
        for norm, head in self.heads.items():
            if norm == "l1":
                point[self.coef.stop :] = np.abs(coef) + margin / self.features
                point[head] = point[self.coef.stop :].sum() + margin
            else:
                point[head] = (np.abs(coef).max() if norm == "linf" else np.sqrt(coef @ coef)) + margin
        if self.prices:
            given = np.maximum(prices[: len(self.prices)], margin / 2)
            point[self.prices] = given * max(1.0, (point[STEEPNESS] + margin) / given.sum())
        return point

    def subgradient(self, metric: Norm, multiplier: Floats) -> Floats:
        """The subgradient of the metric's dual norm at β that the constraints' multipliers describe."""
        n = self.features
        if metric == "l2":
            return -multiplier[self.linear + 1 :] / multiplier[self.linear]
        if metric == "linf":
            return (multiplier[:n] - multiplier[n : 2 * n]) / (multiplier[:n] + multiplier[n : 2 * n])
        return np.zeros(n)  # l1 cuts are single points, and need none

    def apply(self, point: Floats, out: Floats) -> None:
        _multiply(self.starts, self.columns, self.entries, point, out)

    def subtract_transposed(self, multiplier: Floats, out: Floats) -> None:
        _subtract_transposed(self.starts, self.columns, self.entries, multiplier, out)

    def add_curvature(self, weights: Floats, eta: float, first_row: int, hessian: Floats) -> None:
        _add_curvature(self.starts, self.columns, self.entries, weights, eta, first_row, self.linear, hessian)


def _within(entries: Ints, limits: Ints) -> list[tuple[Ints, Floats, float]]:
    """|v[entries]| ≤ v[limits], as the upper rows and then the lower."""
    columns = np.column_stack([entries, limits])
    return [(columns, np.tile([sign, -1.0], (len(entries), 1)), 1 / len(entries)) for sign in (1.0, -1.0)]


@compiled
def _multiply(starts: Ints, columns: Ints, entries: Floats, point: Floats, out: Floats) -> None:
    for row in range(out.size):
        out[row] = 0.0
        for k in range(starts[row], starts[row + 1]):
            out[row] += entries[k] * point[columns[k]]


@compiled
def _subtract_transposed(starts: Ints, columns: Ints, entries: Floats, multiplier: Floats, out: Floats) -> None:
    for row in range(multiplier.size):
        for k in range(starts[row], starts[row + 1]):
            out[columns[k]] -= entries[k] * multiplier[row]


@compiled
def _add_curvature(
    starts: Ints, columns: Ints, entries: Floats, weights: Floats, eta: float, first: int, linear: int, hessian: Floats
) -> None:
    for row in range(first, linear):
        for j in range(starts[row], starts[row + 1]):
            for k in range(starts[row], starts[row + 1]):
                hessian[columns[j], columns[k]] += weights[row] * entries[j] * entries[k]
    unit, cone = weights[linear:], columns[starts[linear] :]
    for j in range(unit.size):
        line, factor = hessian[cone[j]], 2 * unit[j] / eta**2
        line[cone[j]] += (1.0 if j else -1.0) / eta**2
        line[cone[0]] += factor * unit[0]
        for k in range(1, unit.size):
            line[SCALARS + k - 1] += factor * unit[k]
