"""The Rockafellian relaxation of any problem with finitely many scenarios."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from dararo_cli.arrays import Floats
from dararo_cli.errors import InputError
from dararo_cli.rockafellian.feasible import Box, Finite, corners
from dararo_cli.rockafellian.penalties import find_penalty
from dararo_cli.rockafellian.weights import check_theta, probabilities, relaxed_value


@dataclass(frozen=True)
class Support:
    """Each of the scenarios' `points` may move by v, at the cost ½·price·‖v‖², up to `reach` in each coordinate."""

    points: ArrayLike
    price: float
    reach: float


@dataclass(frozen=True)
class Constraints:
    """The mean under p of `values` should be at most 0. An excess costs ½·price·‖excess‖².

    values: takes what `costs` takes, and gives a value for each scenario, or a row of them for several constraints.
    """

    values: Callable[..., ArrayLike]
    price: float


@dataclass(frozen=True, eq=False)
class Relaxed:
    """A decision x, with the `weights` q, the `moves` v and the constraints' `excess` that give it its `value`.

    scope: `global` when no decision is better by more than the tolerance, as a matter of proof. `local` when x is the
        best that the search found, and a better one may exist.
    """

    x: Any
    value: float
    scope: Literal["global", "local"]
    weights: Floats
    moves: Floats | None = None
    excess: Floats | None = None


def relax(
    costs: Callable[..., ArrayLike],
    p: ArrayLike,
    feasible: Finite | Box,
    *,
    base: Callable[[Any], float] | None = None,
    theta: float = 0.4,
    penalty: str = "l1",
    support: Support | None = None,
    constraints: Constraints | None = None,
    tol: float = 1e-4,
    seed: int = 0,
) -> Relaxed:
    """Minimise base(x) + ⟨q, costs(x)⟩ + θ·D(q, p) over x in `feasible` and over probability vectors q.

    costs: gives a cost for each scenario, which may be +inf. With `support`, it is called as costs(x, moved points).
    base: the cost that no scenario changes. +inf rules a decision out.
    theta, penalty: as in `reweight`. An infinite theta, like any infinite price, allows no perturbation of that kind.

    q is minimised out exactly for every x that is tried, because alternating between the two sticks at wrong answers.
    """
    prior = probabilities(p, np.size(p))
    check_theta(theta)
    find_penalty(penalty)
    if not isinstance(feasible, Finite | Box):
        raise InputError("the feasible set must be Finite(points) or Box(lower, upper)")
    check_prices(*(part.price for part in (support, constraints) if part))
    points = np.asarray(support.points, dtype=float) if support else None

    def at(x: Any, moves: Floats | None = None) -> Relaxed:
        arguments = (x,) if points is None else (x, points if moves is None else points + moves)
        value, q = relaxed_value(_for_each(costs(*arguments), prior, "costs"), prior, theta, penalty)
        value += float(np.asarray(base(x)).item()) if base else 0.0
        excess = None
        if support and moves is not None:
            value += quadratic_cost(moves, support.price)
        if constraints:
            excess = np.maximum(np.ravel(prior @ _for_each(constraints.values(*arguments), prior, "constraints")), 0)
            value += quadratic_cost(excess, constraints.price)
        if not value > -math.inf:
            raise InputError(f"the objective is {value} at x = {x}. Costs may be +inf, but not NaN or -inf")
        return Relaxed(x, value, "local", q, moves, excess)

    if support and points is not None and support.price < math.inf:
        best = _with_moves(at, feasible, np.full(points.shape, support.reach), tol, seed)
    else:
        found = feasible.search(lambda x: at(x).value, tol, seed)
        best = replace(at(found.x), scope="global" if found.gap <= tol else "local")
    if best.value == math.inf:
        raise InputError("no decision with a finite cost was found in the feasible set")
    return best


def quadratic_cost(amounts: Floats, price: float) -> float:
    """½·price·‖amounts‖², with ∞·0 = 0."""
    size = float(np.vdot(amounts, amounts))
    return size and price * size / 2


def check_prices(*prices: float) -> None:
    for price in prices:
        if not price > 0:
            raise InputError(f"a price must be above 0, not {price}")


def _for_each(values: ArrayLike, prior: Floats, name: str) -> Floats:
    array = np.asarray(values, dtype=float)
    if array.shape[:1] != prior.shape or (name == "costs" and array.size != prior.size):
        raise InputError(f"{name} gave shape {array.shape}, but there are {len(prior)} scenarios")
    return array.ravel() if name == "costs" else array


def _with_moves(
    at: Callable[[Any, Floats], Relaxed], feasible: Finite | Box, reach: Floats, tol: float, seed: int
) -> Relaxed:
    """The moves are further unknowns of the search: alone for each point of a list, or beside those of a box."""

    def best(decision: Callable[[Floats], Any], lower: Floats, upper: Floats) -> Relaxed:
        def unpacked(unknowns: Floats) -> Relaxed:
            return at(decision(unknowns[: len(lower)]), unknowns[len(lower) :].reshape(reach.shape))

        box = Box(np.r_[lower, -reach.ravel()], np.r_[upper, reach.ravel()])
        return unpacked(box.search(lambda unknowns: unpacked(unknowns).value, tol, seed).x)

    def best_at(x: Any) -> Relaxed:
        return best(lambda _: x, np.zeros(0), np.zeros(0))

    if isinstance(feasible, Finite):
        tried = list(map(best_at, feasible.points))
    else:
        lower, upper = map(np.ravel, np.broadcast_arrays(feasible.lower, feasible.upper))
        tried = [best(lambda x: x, lower, upper), *map(best_at, corners(1.0 * lower, upper, most=2))]
    # Moving nothing is always allowed, and a jump can hide that from the joint search.
    unmoved = at(feasible.search(lambda x: at(x, 0 * reach).value, tol, seed).x, 0 * reach)
    return min(unmoved, *tried, key=lambda relaxed: relaxed.value)
