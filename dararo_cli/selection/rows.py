"""Encoded, labelled rows, and one fold of them."""

from dataclasses import dataclass

import numpy as np

from dararo_cli.arrays import Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Rows:
    """y numbers the classes from 0, and 1 is the positive class of two. A plain row has weight 1."""

    X: Matrix
    y: Ints
    weights: Floats

    @classmethod
    def of(cls, X: Matrix, y: Ints, weights: Floats | None = None) -> "Rows":
        return cls(X, np.asarray(y, dtype=np.int64), np.ones(len(y)) if weights is None else weights)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def signs(self) -> Floats:
        return 2.0 * self.y - 1

    def take(self, positions: Ints) -> "Rows":
        return Rows(self.X[positions], self.y[positions], self.weights[positions])


@dataclass(frozen=True, eq=False)
class Fold:
    """`train` and `aux` owe nothing to `valid`, the rows at `positions` among all the training rows."""

    train: Rows
    aux: Rows | None
    valid: Rows
    positions: Ints
