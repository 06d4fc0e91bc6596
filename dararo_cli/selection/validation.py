"""Out-of-fold scores, and the choice between models that they support."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Bools, Floats, Ints
from dararo_cli.attack import Attack
from dararo_cli.linear import LinearModel
from dararo_cli.losses import find_loss
from dararo_cli.selection import metrics
from dararo_cli.selection.rows import Fold


@dataclass(frozen=True, eq=False)
class Validation:
    """The scores that several linear models gave to rows that they had not seen.

    y, weights, fold: a value for each validation row.
    scores: models by rows. reaches: models by folds, the most that the attack moves a score.
    score, loss: what `best` minimises.
    """

    y: Ints
    weights: Floats
    fold: Ints
    scores: Floats
    reaches: Floats
    score: str = "loss"
    loss: str = "logistic"

    def best(self, among: Bools | None = None) -> int:
        return int(np.argmin(self.criteria(among)))

    def criteria(self, among: Bools | None = None) -> Floats:
        keep = slice(None) if among is None else among
        y, weights = self.y[keep], self.weights[keep]
        shortfalls = self.reaches[:, self.fold[keep]] - (2 * y - 1) * self.scores[:, keep]
        return np.array([metrics.mean(find_loss(self.loss)(row), weights) for row in shortfalls])


def validate(folds: Iterable[Fold], fit: Callable[[Fold], Iterable[LinearModel]], attack: Attack) -> Validation:
    """Score each fold's validation rows with every model that `fit` makes from its other rows."""
    y, weights, scores, reaches = [], [], [], []
    for fold in folds:
        models = list(fit(fold))
        y.append(fold.valid.y)
        weights.append(fold.valid.weights)
        scores.append([model.scores(fold.valid.X) for model in models])
        reaches.append([attack.reach(model.coef) for model in models])
    numbers = np.repeat(np.arange(len(y)), [len(labels) for labels in y])
    return Validation(np.concatenate(y), np.concatenate(weights), numbers, np.hstack(scores), np.array(reaches).T)
