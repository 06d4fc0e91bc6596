"""A primal-dual interior-point method with Mehrotra's corrector, for

    minimise  costᵀv + ½·ridge·‖β‖² + weightsᵀs   subject to  cuts(v, s) ≤ 0  and the norm constraints on v.

The cuts are smooth and convex, and are handled as they are, with a line search that watches their curvature.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.robust.native import cones
from dararo_cli.robust.native.newton import Solve
from dararo_cli.robust.native.variables import Variables
from dararo_cli.robust.problem import Problem

MAX_ITERATIONS = 300
TRACE = False


class Cuts(Protocol):
    """Constraints L(argument(v)) − toll(v) ≤ potentials, one for each cut and each piece of the loss."""

    shares: Floats  # of the barrier, a constraint
    slopes: Floats  # L′ and L″ at the last point evaluated, by piece and cut
    curvatures: Floats

    def evaluate(self, point: Floats, potentials: Floats, out: Floats) -> None: ...

    def factor(self, multiplier: Floats, weights: Floats, eta: float) -> Solve:
        """Eliminate the potentials from the Newton system, and factor what remains."""

    def reduce(self, estimate: Floats, rhs: Floats) -> None:
        """Add to `rhs` the cuts' pull on v under these multipliers, once the potentials have responded."""

    def expand(self, step: Floats, rise: Floats) -> tuple[Floats, Floats]:
        """Fill in each constraint's `rise` for a step in v. Return the steps of the potentials and the arguments."""


@dataclass(frozen=True, eq=False)
class Iterate:
    """slope_mass: multiplier times slope, by piece and cut, as the Newton step foresaw it. It is dual feasible
        long before the true slopes are.
    gap: slackᵀmultiplier. bend: the multiplier-weighted error of the last step's linear model.
    """

    point: Floats
    potentials: Floats
    slack: Floats
    multiplier: Floats
    slope_mass: Floats
    gap: float
    bend: float = 0.0
    infeasibility: float = 1.0

    def mass_and_slope(self) -> tuple[Floats, Floats]:
        """Each cut's multiplier and mean slope, over the pieces of the loss."""
        mass = self.multiplier[: self.slope_mass.size].reshape(self.slope_mass.shape).sum(axis=0)
        return mass, self.slope_mass.sum(axis=0) / mass


def constraint_values(cuts: Cuts, variables: Variables, point: Floats, potentials: Floats) -> Floats:
    count = cuts.shares.size
    values = np.empty(count + variables.shares.size)
    cuts.evaluate(point, potentials, values[:count])
    variables.apply(point, values[count:])
    return values


def centred_start(cuts: Cuts, variables: Variables, point: Floats, potentials: Floats, level: float) -> Iterate:
    """The iterate at a strictly feasible point whose products slack·multiplier are all level·share."""
    slack = -constraint_values(cuts, variables, point, potentials)
    shares, split = np.concatenate([cuts.shares, variables.shares]), cuts.shares.size + variables.linear
    multiplier = np.empty_like(slack)
    multiplier[:split] = level * shares[:split] / slack[:split]
    if split < slack.size:
        head, tail = slack[split], slack[split + 1 :]
        multiplier[split:] = slack[split:] * (-level * shares[split] / (head**2 - tail @ tail))
        multiplier[split] *= -1
    return Iterate(point, potentials, slack, multiplier, cuts.slopes, float(slack @ multiplier))


def iterates(problem: Problem, cuts: Cuts, variables: Variables, at: Iterate) -> Iterator[Iterate]:
    """Step until the caller is satisfied, or until rounding leaves no progress to make."""
    count, cost = cuts.shares.size, variables.cost(problem)
    split, shares = count + variables.linear, np.concatenate([cuts.shares, variables.shares])
    total_share, weights = shares.sum(), np.empty(shares.size)
    values = constraint_values(cuts, variables, at.point, at.potentials)

    def direction(estimate: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, float, float]:
        rhs = descent.copy()
        cuts.reduce(estimate[:count], rhs)
        variables.subtract_transposed(estimate[count:], rhs)
        step, rise = solve(rhs), np.empty(shares.size)
        variables.apply(step, rise[count:])
        potential_step, argument_step = cuts.expand(step, rise[:count])
        return step, potential_step, argument_step, rise, *cones.complete_step(*scaled, residual, estimate, rise)

    for _ in range(MAX_ITERATIONS):
        eta = cones.scale(at.slack, at.multiplier, split, weights)
        scaled = (at.slack, at.multiplier, weights, eta, split)
        solve = cuts.factor(at.multiplier, weights, eta)
        residual, descent = values + at.slack, -cost
        if problem.ridge:
            descent[variables.coef] -= problem.ridge * at.point[variables.coef]
        slopes, stiffness = cuts.slopes, cuts.curvatures * at.multiplier[:count].reshape(cuts.slopes.shape)

        estimate = cones.weigh(weights, eta, split, residual)
        _, _, argument_step, _, slack_step, multiplier_step, longest, _ = direction(estimate)
        length = min(1.0, longest)
        reachable = cones.gap_after(at.slack, at.multiplier, slack_step, multiplier_step, length)
        # The gap must not fall far below what the curved cuts have yet to gain, or later steps jam on the boundary.
        unsettled = length**2 * float((stiffness @ argument_step**2).sum())
        target = max(at.gap * min(1.0, reachable / at.gap) ** 3, min(at.gap, P["uns"] * unsettled))
        trust = 1.0 if length > P["trust"] else length
        cones.recentre(*scaled, shares, target / total_share, slack_step, multiplier_step, trust, estimate)
        step, potential_step, argument_step, rise, slack_step, multiplier_step, longest, energy = direction(estimate)

        slope_step = stiffness * argument_step
        energy += (slope_step @ argument_step).sum()
        length = min(1.0, longest * (1 - min(P["frac"], max(at.gap, 1e-4))))
        for _ in range(40):
            point, potentials = at.point + length * step, at.potentials + length * potential_step
            multiplier = at.multiplier + length * multiplier_step
            reached = constraint_values(cuts, variables, point, potentials)
            bend = float(multiplier[:count] @ (reached - values - length * rise)[:count])
            if bend <= P["e"] * length * energy + P["g"] * at.gap + 1e-14:
                break
            length /= 2
        else:
            return
        slack, values = at.slack + length * slack_step, reached
        slope_mass = multiplier[:count].reshape(slopes.shape) * slopes + length * slope_step
        at = Iterate(
            point, potentials, slack, multiplier, slope_mass, float(slack @ multiplier), bend,
            at.infeasibility * (1 - length),
        )  # fmt: skip
        if TRACE:
            print(f"   len {length:.3f}/{longest:.3f} gap {at.gap:.1e} bend {bend:.1e} uns {unsettled:.1e} inf {at.infeasibility:.1e}", point[:5].round(4))
        yield at
        if not (at.gap > 1e-14 or bend > 1e-14) or not at.gap > 0:
            return


P = {"uns": 0.01, "trust": 0.1, "frac": 0.01, "e": 0.9, "g": 0.1}
