"""The native solver for one ball."""

from collections.abc import Iterator

import numpy as np

from dararo_cli.robust.certificate.evidence import RowWitness
from dararo_cli.robust.certificate.one_ball import certify_one_ball
from dararo_cli.robust.native.basis import Basis
from dararo_cli.robust.native.interior import Iterate, centred_start, constraint_values, iterates
from dararo_cli.robust.native.row_cuts import RowCuts
from dararo_cli.robust.native.variables import INTERCEPT, Variables
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution

COUNT = [0, 0]


class OneBallSolver:
    """Solves problems that differ only in their radius and kappa, each from where the last one ended."""

    def __init__(self, problem: Problem) -> None:
        self.basis = Basis.of(problem)

    def solutions(self, problem: Problem, tol: float) -> Iterator[Solution]:
        """Checked solutions with ever smaller gaps."""
        variables = Variables(problem, self.basis.X.shape[1])
        cuts = RowCuts(problem, self.basis.X, variables)
        for at in iterates(problem, cuts, variables, self._cold_start(problem, cuts, variables)):
            COUNT[0] += 1
            if at.gap <= tol and at.bend <= 10 * tol:
                COUNT[1] += 1
                mass, slope = at.mass_and_slope()
                model = self.basis.model(at.point[variables.coef], at.point[INTERCEPT])
                witness = RowWitness(mass.reshape(cuts.labels, -1), slope.reshape(cuts.labels, -1))
                yield certify_one_ball(problem, model, witness, tol)

    def _cold_start(self, problem: Problem, cuts: RowCuts, variables: Variables) -> Iterate:
        margin = 1 / max(self.basis.spread, problem.attack.alpha, problem.epsilon)
        point = variables.inside(0.0, np.zeros(variables.features), (0.0, 0.0), margin)
        values = constraint_values(cuts, variables, point, np.zeros(len(problem.rows)))
        potentials = values[: cuts.shares.size].reshape(cuts.per_row, -1).max(axis=0) + 1 / cuts.per_row
        return centred_start(cuts, variables, point, potentials, 1.0)
