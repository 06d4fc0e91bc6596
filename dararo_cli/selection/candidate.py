"""One point of a grid, and the problem that it poses on a set of rows."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dararo_cli.attack import Attack
from dararo_cli.robust.problem import Problem, Sample
from dararo_cli.selection.rows import ClassWeight, Rows, reweigh
from dararo_cli.selection.settings import Settings


@dataclass(frozen=True)
class Candidate:
    """Hyperparameters. A radius of None follows W, the distance between the two sets, so that the balls meet."""

    epsilon: float | None = 0.0
    kappa: float = math.inf
    aux_weight: float = 0.0
    aux_epsilon: float | None = math.inf
    aux_share: float = 0.0
    slack: float = 0.0

    @property
    def two_balls(self) -> bool:
        return self.aux_epsilon != math.inf

    def radii(self, distance: float) -> tuple[float, float]:
        if self.epsilon is None:
            if self.aux_epsilon is None:
                return self.aux_share * distance + self.slack, (1 - self.aux_share) * distance + self.slack
            return max(distance - self.aux_epsilon, 0) + 2 * self.slack, self.aux_epsilon
        if self.aux_epsilon is None:
            return self.epsilon, max(distance - self.epsilon, 0) + 2 * self.slack
        return self.epsilon, self.aux_epsilon


class Problems:
    """Poses candidates on one set of rows. Candidates that share a sample get the same object, so work is reused."""

    def __init__(self, rows: Rows, aux: Rows | None, attack: Attack, settings: Settings) -> None:
        rows = _reweighed(rows, settings.class_weight)
        aux = aux and _reweighed(aux, settings.class_weight)
        self._rows, self._aux, self.settings = rows, aux, settings
        self._attack = attack if settings.recipe.attack else Attack(attack.norm)
        self._sample = Sample.of(rows.X, rows.signs, rows.weights)
        self._aux_sample = None if aux is None else Sample.of(aux.X, aux.signs, aux.weights)
        self._mixed = 0.0, self._sample

    def distance(self, kappa: float) -> float:
        from dararo_cli.robust.transport import wasserstein

        assert self._aux_sample is not None
        return wasserstein(self._sample, self._aux_sample, kappa, self.settings.metric)

    def pose(self, candidate: Candidate) -> Problem:
        settings = self.settings
        epsilon, aux_epsilon = candidate.radii(self.distance(candidate.kappa) if candidate.two_balls else 0.0)
        return Problem(
            self._mixture(candidate.aux_weight),
            self._attack,
            epsilon,
            candidate.kappa,
            settings.metric,
            settings.loss,
            self._aux_sample if candidate.two_balls else None,
            aux_epsilon,
            settings.relaxation,
        )

    def _mixture(self, aux_weight: float) -> Sample:
        if not aux_weight or self._aux is None:
            return self._sample
        if self._mixed[0] != aux_weight:
            rows, aux = self._rows, self._aux
            stack = sparse.vstack if sparse.issparse(rows.X) or sparse.issparse(aux.X) else np.vstack
            weights = np.r_[rows.weights, aux_weight * aux.weights]
            self._mixed = aux_weight, Sample.of(stack([rows.X, aux.X]), np.r_[rows.signs, aux.signs], weights)
        return self._mixed[1]


def _reweighed(rows: Rows, class_weight: ClassWeight) -> Rows:
    return Rows(rows.X, rows.y, reweigh(rows.y, rows.weights, class_weight))
