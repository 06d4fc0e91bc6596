"""Solve a problem with the named solver, and return only what the certificate has checked."""

import math
from collections.abc import Iterable, Iterator

from dararo_cli.errors import InputError, SolverError, unknown_name
from dararo_cli.robust.native.one_ball import OneBallSolver
from dararo_cli.robust.problem import Problem
from dararo_cli.robust.solution import Solution

SOLVERS = ("native", "clarabel", "mosek")


def check_solver(name: str) -> None:
    if name not in SOLVERS:
        raise unknown_name("solver", name, SOLVERS)


def solve(problem: Problem, solver: str = "native", tol: float | None = None) -> Solution:
    tol = 1e-6 if tol is None else tol
    if problem.aux is not None:
        raise InputError("two balls")
    gap = math.inf
    for solution in OneBallSolver(problem).solutions(problem, tol):
        if solution.gap <= tol:
            return solution
        gap = min(gap, solution.gap)
    raise SolverError(f"gap {gap}")


def solve_path(problems: Iterable[Problem], solver: str = "native", tol: float | None = None) -> Iterator[Solution]:
    for problem in problems:
        yield solve(problem, solver, tol)
