"""The native solver for one ball."""

from collections.abc import Iterator

import numpy as np

from dararo_cli.robust.certificate.evidence import RowWitness
from dararo_cli.robust.certificate.one_ball import certify_one_ball
from dararo_cli.robust.native.basis import Basis
from dararo_cli.robust.native.interior import COUNT, P, InteriorPoint, Iterate
from dararo_cli.robust.native.row_cuts import RowCuts
from dararo_cli.robust.native.variables import INTERCEPT, Variables
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution

P.update(L=3, m=1.7, lam=0.5, cb=10)


class OneBallSolver:
    """Solves problems that differ only in their radius and kappa, each from where the last one ended."""

    def __init__(self, problem: Problem) -> None:
        self.basis = Basis.of(problem)

    def solutions(self, problem: Problem, tol: float) -> Iterator[Solution]:
        """Checked solutions with ever smaller gaps."""
        variables = Variables(problem, self.basis.X.shape[1])
        cuts = RowCuts(problem, self.basis.X, variables)
        method = InteriorPoint(problem, cuts, variables)
        for at in method.iterates(self._cold_start(problem, method)):
            if at.gap <= tol and at.bend <= P["cb"] * tol:
                COUNT[1] += 1
                mass, slope = at.mass_and_slope()
                model = self.basis.model(at.point[variables.coef], at.point[INTERCEPT])
                witness = RowWitness(mass.reshape(cuts.labels, -1), slope.reshape(cuts.labels, -1))
                yield certify_one_ball(problem, model, witness, tol)

    def _cold_start(self, problem: Problem, method: InteriorPoint) -> Iterate:
        variables, level = method.variables, P["L"]
        margin = P["m"] / max(self.basis.spread, problem.attack.alpha, problem.epsilon)
        price = P["lam"] * level / problem.epsilon if problem.epsilon else 0.0
        point = variables.inside(0.0, np.zeros(variables.features), (price, 0.0), margin)
        values = method.values(point, np.zeros(len(problem.rows)))[: method.count].reshape(-1, len(problem.rows))
        return method.start(point, values.max(axis=0) + level / len(values), level)
