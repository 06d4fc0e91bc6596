"""The worked examples of Royset, Chen and Eckstrand: each true problem, its perturbation by ν, and its relaxations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from dararo_cli.arrays import Floats
from dararo_cli.rockafellian import Box, Constraints, Finite, Relaxed, Support, relax

RATED = "relaxed: quadratic, θ of Theorem 4.3"
_FIXED = math.inf


@dataclass(frozen=True)
class Example:
    """`relaxed` starts with the relaxation that the paper proposes. `distance` is ‖pᵛ − p‖, where only p changes."""

    true: Relaxed
    perturbed: Relaxed
    relaxed: dict[str, Relaxed]
    distance: float | None = None


def run(example: Literal["2.1", "2.2", "2.3", "4.7"], nu: Annotated[int, Field(ge=9, le=10_000)]) -> dict[str, Any]:
    solved = EXAMPLES[example](nu)
    solutions = {"true": solved.true, "perturbed": solved.perturbed, **solved.relaxed}
    return {
        "example": example,
        "nu": nu,
        "solutions": [
            {"problem": name, "x": np.ravel(found.x).tolist(), "value": found.value, "scope": found.scope}
            for name, found in solutions.items()
        ],
        "distance": solved.distance,
        "perturbed_error": abs(solved.perturbed.value - solved.true.value),
        "relaxed_error": abs(next(iter(solved.relaxed.values())).value - solved.true.value),
        "rated_error": abs(solved.relaxed[RATED].value - solved.true.value) if solved.distance else None,
    }


def _of_probabilities(solve: Callable[..., Relaxed], p: Floats, wrong: Floats, others: dict[str, Relaxed]) -> Example:
    distance = float(np.linalg.norm(wrong - p))
    rated = solve(wrong, theta=distance ** (-4 / 3), penalty="quadratic")
    return Example(solve(p, theta=_FIXED), solve(wrong, theta=_FIXED), others | {RATED: rated}, distance)


def _far_outlier(nu: int) -> Example:
    """2.1: the cost ξx + (1 − x)/2 on [0, 1]. ξ is 0, but is thought to be ν with probability 1/ν."""

    def solve(p: Floats, **how: Any) -> Relaxed:
        return relax(lambda x: np.array([0, nu]) * x + (1 - x) / 2, p, Box(0, 1, lipschitz=nu), tol=1e-3, **how)

    wrong = np.array([1 - 1 / nu, 1 / nu])
    return _of_probabilities(solve, np.array([1.0, 0]), wrong, {"relaxed: l1, θ = 2": solve(wrong, theta=2)})


def _fair_svm(nu: int) -> Example:
    """2.2: a support vector machine x = (a, α) with a limit on covariance. A row at 1 is thought to be at ν."""
    features, labels, sensitive = np.array([-1.0, 1, nu]), np.array([-1, 1, 1]), np.array([-0.5, 0.5, 0.5])

    def solve(p: list[float], price: float, move_price: float = _FIXED, reach: float = 0) -> Relaxed:
        return relax(
            lambda x, at: np.maximum(0, 1 - labels * (x[0] * at + x[1])),
            p,
            Box([-2, -2], [2, 2]),
            base=lambda x: x[0] ** 2,
            theta=_FIXED,
            support=Support(features, move_price, reach),
            constraints=Constraints(lambda x, at: sensitive * (x[0] * at + x[1]) - 0.25, price),
        )

    wrong = [0.5, 0.5 - 1 / nu, 1 / nu]
    relaxed = {
        "relaxed: constraint, θ = ν": solve(wrong, nu),
        "relaxed: constraint and support, λ = ν": solve(wrong, nu, nu, reach=1),
        "relaxed: constraint and support, λ = 1/ν³": solve(wrong, nu, nu**-3.0, reach=2 * nu),
    }
    return Example(solve([0.5, 0.5, 0], _FIXED), solve(wrong, _FIXED), relaxed)


def _step_loss(nu: int) -> Example:
    """2.3: the cost (x − 1)²/4 + [ξ + x > 0] on [0, 1]. ξ is 0 or 1, but the 0 is thought to be 1/ν."""

    def solve(first: float, price: float) -> Relaxed:
        return relax(
            lambda x, at: at + x > 0,
            [0.5, 0.5],
            Box(0, 1),
            base=lambda x: (x[0] - 1) ** 2 / 4,
            theta=price,
            penalty="quadratic",
            support=Support([first, 1], price, reach=math.sqrt(2 / nu)),  # a longer move costs more than the step
        )

    return Example(solve(0, _FIXED), solve(1 / nu, _FIXED), {"relaxed: support, θ = λ = ν": solve(1 / nu, nu)})


def _newsvendor(nu: int) -> Example:
    """4.7: buy x papers at 1, sell at 2, never make a loss. Demand is 2 or 3, but is thought to be 1 on 1 day in ν."""
    demand = np.array([1, 2, 3])

    def unsold(x: int) -> Floats:
        return np.where(x <= 2 * demand, 2.0 * np.maximum(x - demand, 0), math.inf)

    solve = partial(relax, unsold, feasible=Finite(range(8)), base=lambda x: -x)
    wrong = np.array([1 / nu, 1 / 4 - 1 / nu, 3 / 4])
    return _of_probabilities(solve, np.array([0, 0.25, 0.75]), wrong, {"relaxed: l1, θ = 2": solve(wrong, theta=2)})


EXAMPLES = {"2.1": _far_outlier, "2.2": _fair_svm, "2.3": _step_loss, "4.7": _newsvendor}
