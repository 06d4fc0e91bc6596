"""A linear classifier on encoded rows, and its exact behaviour under attack."""

from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Bools, Floats, Matrix
from dararo_cli.attack import Attack
from dararo_cli.losses import find_loss
from dararo_cli.norms import Norm, dual_length


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The score coefᵀx + intercept. Labels are ±1, and a score above 0 predicts +1."""

    coef: Floats
    intercept: float

    def scores(self, X: Matrix) -> Floats:
        return X @ self.coef + self.intercept

    def predict(self, X: Matrix) -> Floats:
        return np.where(self.scores(X) > 0, 1.0, -1.0)

    def margins(self, X: Matrix, y: Floats, attack: Attack) -> Floats:
        """Each row's label times its score, under its worst attack."""
        return y * (self.scores(X) + attack.drift(self.coef)) - attack.reach(self.coef)

    def errors(self, X: Matrix, y: Floats, attack: Attack) -> Bools:
        """Which rows the attack can bring onto the boundary or past it. With no reach, those that `predict` misses."""
        return self.margins(X, y, attack) <= 0 if attack.reach(self.coef) else self.predict(X) != y

    def losses(self, X: Matrix, y: Floats, attack: Attack, loss: str = "logistic") -> Floats:
        """Each row's loss under its worst attack."""
        return find_loss(loss)(-self.margins(X, y, attack))

    def attacked_rows(self, X: Floats, y: Floats, attack: Attack) -> Floats:
        moved = X - np.outer(y, attack.move(self.coef))
        return moved if attack.shift is None else moved + np.multiply(attack.shift, self.coef != 0)

    def radii(self, X: Matrix, norm: Norm) -> Floats:
        """How far each row is from the boundary. A constant model has none."""
        steepness = dual_length(self.coef, norm)
        return np.abs(self.scores(X)) / steepness if steepness else np.full(X.shape[0], np.inf)
