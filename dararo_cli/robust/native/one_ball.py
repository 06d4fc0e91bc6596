"""The native solver for one ball."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from dararo_cli.arrays import Floats
from dararo_cli.robust.certificate.evidence import RowWitness
from dararo_cli.robust.certificate.one_ball import certify_one_ball
from dararo_cli.robust.native.basis import Basis
from dararo_cli.robust.native.interior import InteriorPoint, Iterate
from dararo_cli.robust.native.row_cuts import RowCuts
from dararo_cli.robust.native.variables import INTERCEPT, PRICE, Variables
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution

_WARM_ITERATIONS = 30  # after which a cold start is the better bet


class OneBallSolver:
    """Solves problems that differ only in their radius and kappa. Along a path of radii, each starts from the last."""

    def __init__(self, problem: Problem) -> None:
        self.basis = Basis.of(problem)
        self.path: list[tuple[Problem, Iterate]] = []

    def solutions(self, problem: Problem, tol: float) -> Iterator[Solution]:
        """Checked solutions with ever smaller gaps."""
        variables = Variables(problem, self.basis)
        cuts = RowCuts(problem, self.basis.X, variables)
        method = InteriorPoint(problem, cuts, variables)
        path = [(other, at) for other, at in self.path if _neighbours(other, problem)][-2:]

        def iterates() -> Iterator[Iterate]:
            if path:
                yield from islice(method.iterates(self._warm_start(problem, method, path), tol / 5), _WARM_ITERATIONS)
            yield from method.iterates(self._cold_start(problem, method), tol / 5)

        for at in iterates():
            if at.gap <= tol and at.bend <= 10 * tol:
                self.path = [*path, (problem, at)]
                mass, slope = at.mass_and_slope()
                model = self.basis.model(at.point[variables.coef], at.point[INTERCEPT])
                witness = RowWitness(mass.reshape(cuts.labels, -1), slope.reshape(cuts.labels, -1))
                yield certify_one_ball(problem, model, witness, tol)

    def _cold_start(self, problem: Problem, method: InteriorPoint) -> Iterate:
        """The constant model, with room for coefficients of the data's scale, and λ where the barrier would put it."""
        variables, level = method.variables, 3.0
        margin = 1.7 / max(self.basis.spread, variables.alpha, problem.epsilon)
        price = level / (2 * problem.epsilon) if problem.epsilon else 0.0
        point = variables.inside(0.0, np.zeros(variables.features), (price, 0.0), margin)
        return method.start(point, _potentials(problem, method, point, level), level)

    def _warm_start(self, problem: Problem, method: InteriorPoint, path: list[tuple[Problem, Iterate]]) -> Iterate:
        """Follow the path's direction, and step back from the boundary by as much as the optimum may have moved."""
        variables, (before, last) = method.variables, path[-1]
        point = last.point
        if len(path) == 2:
            first, middle, now = (math.sqrt(each.epsilon) for each in (path[0][0], before, problem))
            point = point + (point - path[0][1].point) * min(max((now - middle) / (middle - first), -1.0), 3.0)
        change = abs(problem.epsilon - before.epsilon) * max(last.point[PRICE], 0.1 / self.basis.spread)
        # Rows that change sides, at a flip or a corner of the loss, need more room than a smooth move does.
        flipped = last.multiplier[len(problem.rows) : method.count].sum()
        kinked = len(last.slope_mass) > 1 or flipped > 0.01 * before.epsilon / problem.kappa
        level = min(1.0, max(1e-6, change if kinked else change / 30))
        pressure = max([problem.epsilon, *last.multiplier[method.split : method.split + 1]])
        point = variables.inside(point[INTERCEPT], point[variables.coef], (point[PRICE], 0.0), level / (20 * pressure))
        held = np.append(last.multiplier[: method.count], np.zeros(variables.shares.size))
        return method.start(point, _potentials(problem, method, point, 3 * level), level, held)


def _neighbours(one: Problem, other: Problem) -> bool:
    return one.kappa == other.kappa and 0 < one.epsilon != other.epsilon > 0


def _potentials(problem: Problem, method: InteriorPoint, point: Floats, room: float) -> Floats:
    values = method.values(point, np.zeros(len(problem.rows)))[: method.count].reshape(-1, len(problem.rows))
    return values.max(axis=0) + room / len(values)
