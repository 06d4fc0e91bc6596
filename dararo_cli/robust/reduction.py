"""Bring a problem to the simplest form with the same optimum, and check that its balls meet."""

import math
from dataclasses import dataclass, replace

from dararo_cli.attack import Attack
from dararo_cli.errors import InputError
from dararo_cli.robust.problem import Problem

# Where the balls only touch, the prices λ and λ̂ need not stay finite, and no gap can be certified.
_LEAST_OVERLAP = 1e-6


@dataclass(frozen=True, eq=False)
class Reduction:
    """An equivalent problem. `distance` is W, and `around_aux` says that only the auxiliary ball was left."""

    problem: Problem
    distance: float | None = None
    around_aux: bool = False


def reduce_problem(problem: Problem) -> Reduction:
    """The attack's shift adds the same to every score, so it is dropped. Callers move the intercept instead."""
    attack = problem.attack
    if attack.budgets is not None and not any(attack.budgets):
        problem = replace(problem, attack=Attack(attack.norm))
    elif attack.shift is not None:
        problem = replace(problem, attack=replace(attack, shift=None))
    if problem.aux is None:
        return Reduction(problem)
    from dararo_cli.robust.transport import wasserstein

    distance = wasserstein(problem.rows, problem.aux, problem.kappa, problem.metric)
    radius, aux_radius, inner = problem.epsilon, problem.aux_epsilon, distance * (1 - 1e-12)
    if aux_radius >= inner + radius:
        return Reduction(replace(problem, aux=None, aux_epsilon=math.inf), distance)
    if radius >= inner + aux_radius:
        alone = replace(problem, rows=problem.aux, epsilon=aux_radius, aux=None, aux_epsilon=math.inf)
        return Reduction(alone, distance, around_aux=True)

    needed = distance * (1 + _LEAST_OVERLAP)
    if radius + aux_radius < needed and (problem.relaxation != "static" or min(radius, aux_radius) == 0):
        raise InputError(
            f"the two balls do not overlap: the sets are W = {distance:.6g} apart, and the radii {radius:g} and "
            f"{aux_radius:g} must add up to more than that. The smallest that work are epsilon "
            f"{_rounded_up(needed - aux_radius)} with this aux_epsilon, or aux_epsilon {_rounded_up(needed - radius)} "
            "with this epsilon"
        )
    return Reduction(replace(problem, rows=problem.rows.dense(), aux=problem.aux.dense()), distance)


def _rounded_up(value: float) -> str:
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return f"{math.ceil(value / unit) * unit:.4g}"
