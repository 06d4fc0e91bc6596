"""Optimal transport between the rows and the auxiliary rows, by column generation.

A plan uses few pairs. So the network simplex runs on a short list, and a pass over all pairs finds what the list lacks.
That pass also makes the potentials feasible, so the bound holds whatever the simplex returned.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dararo_cli.arrays import Bools, Floats, Ints
from dararo_cli.errors import SolverError
from dararo_cli.robust.compiled import compiled

_LISTED = 4  # pairs for each row, and for each auxiliary row, that one pass proposes


class Gains(Protocol):
    """What each pair earns. A pair is numbered row·(auxiliary rows) + auxiliary row."""

    bounds: Floats  # rows by auxiliary rows; never below the truth

    def exact(self, pairs: Ints) -> Floats: ...

    def tighten(self, potentials: Floats, aux_potentials: Floats) -> None:
        """Sharpen the bounds that exceed the sum of their potentials."""


@dataclass(frozen=True, eq=False)
class Plan:
    """No plan earns more than `bound`. `listed` holds the plan's pairs and the nearest misses, in order."""

    pairs: Ints
    mass: Floats
    bound: float
    potentials: Floats
    aux_potentials: Floats
    listed: Ints
    shortfalls: Floats  # how far each listed pair's gain is below the sum of its potentials

    def nearest(self, per_row: int, per_aux_row: int) -> Ints:
        """The plan's pairs, and those of each row and each auxiliary row that come closest to joining it."""
        row, aux_row = np.divmod(self.listed, len(self.aux_potentials))
        order = np.argsort(self.shortfalls)
        close = _first_of_each(row[order], per_row) | _first_of_each(aux_row[order], per_aux_row)
        return merge(self.pairs, self.listed[order[close]])


def merge(*lists: Ints) -> Ints:
    """The sorted union. Sorting is several times faster here than the hashing in `np.unique`."""
    pairs = np.sort(np.concatenate(lists))
    return pairs[np.append(True, pairs[1:] != pairs[:-1])]


def best_plan(gains: Gains, weights: Floats, aux_weights: Floats, start: Plan | None, accuracy: float) -> Plan:
    """The plan that earns the most, to within `accuracy`."""
    from ot.lp.emd_wrap import emd_c_sparse  # `ot.emd` drops warm potentials when the costs are sparse

    width = len(aux_weights)
    if start is None:
        potentials, aux_potentials = np.zeros(len(weights)), gains.bounds.max(axis=0)
        pairs = merge(_corner_plan(weights, aux_weights), _price(gains.bounds, potentials, aux_potentials)[0])
    else:
        pairs, potentials, aux_potentials = start.nearest(_LISTED, _LISTED), start.potentials, start.aux_potentials
    values = gains.exact(pairs)
    while True:
        row, aux_row = np.divmod(pairs, width)
        ceiling = values.max()  # the simplex wants non-negative costs
        sources, targets, mass, _, low, aux_low, status = emd_c_sparse(
            weights, aux_weights, row.astype(np.uint64), aux_row.astype(np.uint64), ceiling - values, 2**62,
            ceiling - potentials, -aux_potentials,
        )  # fmt: skip
        if status != 1:
            raise SolverError(f"the transport solver ended with status {status}", "transport failed")
        potentials, aux_potentials = ceiling - low - aux_low.mean(), aux_low.mean() - aux_low
        gains.tighten(potentials, aux_potentials)
        proposed, excess = _price(gains.bounds, potentials, aux_potentials)
        fresh = proposed[pairs[np.minimum(np.searchsorted(pairs, proposed), len(pairs) - 1)] != proposed]
        if fresh.size:
            fresh = merge(fresh)
            order = np.argsort(pairs := np.concatenate([pairs, fresh]), kind="stable")
            pairs, values = pairs[order], np.concatenate([values, gains.exact(fresh)])[order]
        if weights @ excess <= accuracy or not fresh.size:
            break
    row, aux_row = np.divmod(pairs, width)
    potentials = potentials + excess
    bound = float(weights @ potentials + aux_weights @ aux_potentials)
    used = sources.astype(np.int64) * width + targets.astype(np.int64)
    return Plan(
        used, mass, bound, potentials, aux_potentials, pairs, potentials[row] + aux_potentials[aux_row] - values
    )


def _corner_plan(weights: Floats, aux_weights: Floats) -> Ints:
    """Pairs that carry some feasible plan, and connect every row."""
    order = np.argsort(np.concatenate([np.cumsum(weights)[:-1], np.cumsum(aux_weights)[:-1]]), kind="stable")
    return np.cumsum(np.append(0, np.where(order < len(weights) - 1, len(aux_weights), 1)))


@compiled
def _price(bounds: Floats, potentials: Floats, aux_potentials: Floats) -> tuple[Ints, Floats]:
    """The pairs that most exceed their potentials in each row and each column, and each row's largest excess."""
    rows, width = bounds.shape
    best = np.full((_LISTED, rows + width), -np.inf)
    pairs = np.zeros((_LISTED, rows + width), np.int64)
    floors = best[_LISTED - 1, rows:]
    for i in range(rows):
        line, own, floor = bounds[i], potentials[i], -np.inf
        for j in range(width):
            excess = line[j] - own - aux_potentials[j]
            if excess > floor:
                _insert(best, pairs, i, excess, i * width + j)
                floor = best[_LISTED - 1, i]
            if excess > floors[j]:
                _insert(best, pairs, rows + j, excess, i * width + j)
    return pairs.ravel(), best[0, :rows]


@compiled
def _insert(best: Floats, pairs: Ints, owner: int, excess: float, pair: int) -> None:
    place = _LISTED - 1
    while place > 0 and excess > best[place - 1, owner]:
        best[place, owner], pairs[place, owner] = best[place - 1, owner], pairs[place - 1, owner]
        place -= 1
    best[place, owner], pairs[place, owner] = excess, pair


@compiled
def _first_of_each(owners: Ints, count: int) -> Bools:
    seen, first = np.zeros(owners.max() + 1, np.int64), np.empty(owners.size, np.bool_)
    for k in range(owners.size):
        first[k] = seen[owners[k]] < count
        seen[owners[k]] += 1
    return first
