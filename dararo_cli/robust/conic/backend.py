"""Run the cone models on Clarabel or MOSEK, and hand their answers to the certificate."""

import warnings
from collections.abc import Iterator
from typing import Any

import cvxpy as cp

from dararo_cli.errors import InputError, SolverError, import_extra
from dararo_cli.robust.certificate.one_ball import certify_one_ball
from dararo_cli.robust.certificate.two_balls import TwoBallCertificate
from dararo_cli.robust.conic.models import OneBallModel, TwoBallModel
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution

MAX_GIGABYTES = 8

_PRECISE = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
# Tried in turn until the certificate is satisfied. Shorter steps get Clarabel past most stalls on exponential cones.
_ATTEMPTS: dict[str, list[dict[str, Any]]] = {
    "clarabel": [{}, {**_PRECISE, "max_step_fraction": 0.9}, {**_PRECISE, "max_step_fraction": 0.7, "max_iter": 500}],
    "mosek": [
        {},
        {"mosek_params": {f"MSK_DPAR_INTPNT_CO_TOL_{name}": 1e-11 for name in ("REL_GAP", "PFEAS", "DFEAS")}},
    ],
}


def check_mosek() -> None:
    mosek = import_extra("mosek", "mosek")
    try:
        with mosek.Env() as environment:
            environment.checkoutlicense(mosek.feature.pts)
    except mosek.Error as error:
        raise InputError(
            f"MOSEK found no valid licence (its error {int(error.errno)}). Get one at https://www.mosek.com, where "
            "academic and trial licences are free, and save it as ~/mosek/mosek.lic. The native solver needs none"
        ) from error


class ConicSolver:
    def __init__(self, name: str) -> None:
        self.name = name

    def solutions(self, problem: Problem, tol: float) -> Iterator[Solution]:
        _check_size(problem)
        model = OneBallModel(problem) if problem.aux is None else TwoBallModel(problem)
        statuses = []
        for options in _ATTEMPTS[self.name]:
            statuses.append(self._run(model.program, options))
            if statuses[-1] not in cp.settings.SOLUTION_PRESENT:
                continue
            if isinstance(model, OneBallModel):
                yield certify_one_ball(problem, model.linear_model(), model.witness(), tol)
            else:
                certificate = TwoBallCertificate(problem, tol)
                certificate.appraise(model.candidate(), tol / 20)
                certificate.weigh(model.witness())
                yield certificate.solution()
        if not set(statuses) & set(cp.settings.SOLUTION_PRESENT):
            raise SolverError(f"{self.name} ended with the status {statuses[-1]}. Use the native solver", statuses[-1])

    def _run(self, program: cp.Problem, options: dict[str, Any]) -> str:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the certificate decides that
            try:
                program.solve(solver=self.name.upper(), warm_start=False, **options)
            except cp.SolverError:
                return cp.SOLVER_ERROR
        return program.status


def _check_size(problem: Problem) -> None:
    """Bytes for each entry of the data, or of the pairs' vectors z, are rounded up from measurements with Clarabel."""
    if problem.aux is None:
        size = 600 * problem.rows.X.size + 8000 * len(problem.rows)
    else:
        size = 2 * len(problem.rows) * len(problem.aux) * (3000 * problem.features + 8000)
    if size > MAX_GIGABYTES * 1e9:
        raise InputError(
            f"this cone model would need about {size / 1e9:,.0f} GB of memory, and the limit is {MAX_GIGABYTES} GB. "
            "Use the native solver"
        )
